"""Joins the JavaScript modules into one script, as a page opened from disk can import nothing."""

import posixpath
import re
from functools import cache
from importlib.resources import files

import orjson

from pacbench import __version__
from pacbench.prompts.drawing import artwork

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
