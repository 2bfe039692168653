"""Renders the templates, with their scripts inside. Everything that they are given is escaped."""

import posixpath
import re
from functools import cache
from importlib.resources import files
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pacbench import __version__
from pacbench._util.text import count, listing, minutes, share_text
from pacbench.analysis.review_text import JUDGED_WITH_FULL_SIGHT
from pacbench.analysis.totals import percent_text
from pacbench.game.engine.arcade import ARCADE_MAZE, ARCADE_POLICY
from pacbench.game.engine.geometry import FRUIT_TILE
from pacbench.game.engine.lattice import wild_layout
from pacbench.game.engine.pack import PACK_POLICY
from pacbench.game.rulebook import DEFAULT_RULES, RULEBOOKS
from pacbench.game.seeds import file_name
from pacbench.prompts.drawing import artwork
from pacbench.prompts.questions import fog
from pacbench.ranking import formats, labels
from pacbench.ranking.board import TableKey
from pacbench.web import addresses, charts, models

# The mazes and ghost policies that static/rulebook.js implements, with its names for them.
_PORTED = {
    ARCADE_MAZE: "arcade",
    wild_layout: "lattice",
    ARCADE_POLICY: "arcade",
    PACK_POLICY: "pack",
}
PLAYABLE_RULES = {
    rules: (_PORTED[row.maze], _PORTED[row.policy])
    for rules, row in RULEBOOKS.items()
    if row.maze in _PORTED and row.policy in _PORTED
}
# A script that names one of these constants gets it.
_CONSTANTS = {
    "RELEASE": __version__,
    "RULE_PARTS": PLAYABLE_RULES,
    "ART": {
        "door": artwork.DOOR,
        "house": artwork.HOUSE,
        "fruitSpot": artwork.FRUIT_SPOT,
        "colours": artwork.COLOURS,
        "ghostColours": artwork.GHOST_COLOURS,
        "fruitColours": artwork.FRUIT_COLOURS,
        "fog": {"colour": artwork.FOG_COLOUR, "opacity": artwork.FOG_OPACITY},
    },
    "FOG": {"sight": fog.SIGHT, "fruitTile": FRUIT_TILE},
}
_IMPORT = re.compile(r'^import \{[^}]*\} from "([^"]+)";\n', re.MULTILINE)


def _static_text(name: str) -> str:
    return files("pacbench.web").joinpath("static", *name.split("/")).read_text("utf-8")


def joined_modules(entry: str) -> str:
    """Joins a JavaScript module with its imports. They share a scope, so names must differ."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = _static_text(name)
            for imported in _IMPORT.findall(source):
                add(posixpath.normpath(posixpath.join(posixpath.dirname(name), imported)))
            sources[name] = re.sub(r"(?m)^export ", "", _IMPORT.sub("", source))

    add(entry)
    code = "\n".join(sources.values())
    used = (name for name in _CONSTANTS if re.search(rf"\b{name}\b", code))
    return "".join(f"const {n} = {orjson.dumps(_CONSTANTS[n]).decode()};\n" for n in used) + code


@cache
def asset(name: str) -> Markup:
    """Returns a style sheet, or a script in a strict block, where a repeated name is an error."""
    if name.endswith(".js"):
        return Markup(f'"use strict";\n{{\n{joined_modules(name)}}}\n')
    return Markup(_static_text(name))


_ENVIRONMENT = Environment(
    loader=PackageLoader("pacbench.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
_ENVIRONMENT.globals |= {
    "asset": asset,
    "art": artwork,
    "addresses": addresses,
    "charts": charts,
    "formats": formats,
    "labels": labels,
    "models": models,
    "file_name": file_name,
    "key_of": TableKey.of,
    "default_rules": DEFAULT_RULES,
    "other_rules": {rules: row for rules, row in RULEBOOKS.items() if rules != DEFAULT_RULES},
    "judged_with_full_sight": JUDGED_WITH_FULL_SIGHT,
    "version": __version__,
}
_ENVIRONMENT.filters |= {
    "number": "{:,.0f}".format,
    "minutes": minutes,
    "percent": percent_text,
    "counted": count,
    "listing": listing,
    "share": share_text,
}


def render(template: str, **values: Any) -> bytes:
    return _ENVIRONMENT.get_template(template).render(values).encode(errors="replace")
