"""Renders the templates. Everything that they are given is escaped."""

import posixpath
import re
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pacbench import __version__
from pacbench._util.text import count, minutes, share_text
from pacbench.analysis.totals import percent_text
from pacbench.prompts.drawing import artwork
from pacbench.web import addresses, labels

_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def static_text(name: str) -> str:
    return files("pacbench.web").joinpath("static", *name.split("/")).read_text("utf-8")


def joined_modules(entry: str) -> str:
    """Each after those that it imports. They share one scope, so their names must differ."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = static_text(name)
            for imported in _IMPORT.findall(source):
                add(posixpath.normpath(posixpath.join(posixpath.dirname(name), imported)))
            sources[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(sources.values())


@cache
def script(entry: str) -> str:
    """In a strict block, where a name that two modules declare is an error."""
    source = joined_modules(entry)
    art = f"const ART = {orjson.dumps(_art()).decode()};\n" if "ART." in source else ""
    release = f'const RELEASE = "{__version__}";\n' if "RELEASE" in source else ""
    return f'"use strict";\n{{\n{release}{art}{source}}}\n'


def _art() -> dict[str, object]:
    return {
        "door": artwork.DOOR,
        "house": artwork.HOUSE,
        "fruitSpot": artwork.FRUIT_SPOT,
        "colours": artwork.COLOURS,
        "ghostColours": artwork.GHOST_COLOURS,
        "fruitColours": artwork.FRUIT_COLOURS,
    }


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
        "marks": labels,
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
