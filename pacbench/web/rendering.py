"""Renders the templates. Everything that they are given is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pacbench import __version__
from pacbench._util.text import count, minutes, share_text
from pacbench.analysis.totals import percent_text
from pacbench.prompts.drawing import artwork
from pacbench.web import addresses, marks
from pacbench.web.scripts import script, static_text


@cache
def _asset(name: str) -> Markup:
    """Styles and scripts go inside a page, so that one file is enough to share."""
    return Markup(script(name) if name.endswith(".js") else static_text(name))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pacbench.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals |= {
        "asset": _asset,
        "art": artwork,
        "address": addresses.address,
        "model_address": addresses.model_address,
        "ranking_address": addresses.ranking_address,
        "game_page": addresses.game_page,
        "marks": marks,
        "version": __version__,
    }
    environment.filters |= {
        "number": "{:,.0f}".format,
        "minutes": minutes,
        "percent": percent_text,
        "counted": count,
        "share": share_text,
    }
    return environment


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(values).encode(errors="replace")
