"""What an entry's model was told, and the command that repeats its run.

A stranger wrote the header and a visitor will paste the command, so every value in it is quoted.
"""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import orjson

from pacbench._util.settings import details_of, is_unset, settings_in
from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.manifest import ENTRY_ID
from pacbench.game.replay.player_info import BOT, HUGGING_FACE, MCP, STORED_SETTINGS, PlayerInfo
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import RANKED_SEEDS, format_seeds
from pacbench.player_settings import HTTP_PROTOCOLS, EndpointSettings, HfSettings
from pacbench.players.hf.source import is_commit
from pacbench.players.http.presets import preset_of
from pacbench.players.http.protocols import is_language_model
from pacbench.players.overrides import ALLOWABLE
from pacbench.players.requests import indented, readable_question
from pacbench.prompts.questions.messages import (
    unknown_setting,
    wording_of,
)
from pacbench.ranking.entries import Entry

Flag = tuple[str, object]

OWN_SERVER, OWN_FOLDER = "http://127.0.0.1:8787", "./FOLDER"
_WORDINGS = {
    1: "1, which leaves out the rules, and whose hints ignore the way that ghosts face",
    2: "2, which states the rules, and whose hints follow the way that ghosts face",
}
_STAND_IN_NOTES = {
    OWN_SERVER: "A replay holds no address, so put the model's own in place of this one.",
    OWN_FOLDER: "It was loaded from a folder, so put your copy of that in place of ./FOLDER.",
}


class Briefing:
    """An entry's settings, its author's texts, one real question, and its command."""

    def __init__(self, entry: Entry) -> None:
        self.facts, self.texts = _facts_and_texts(entry)
        self.seed = min(entry.ranked.endings)
        self.question, self.picture = readable_question(
            entry.settings.referee(self.seed), entry.settings.player
        )
        self.command = repeating_command(entry) or ""
        self.needs_a_server = OWN_SERVER in self.command
        notes = (note for stand_in, note in _STAND_IN_NOTES.items() if stand_in in self.command)
        self.command_note = " ".join(notes)


def _facts_and_texts(entry: Entry) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the short settings and the long ones, by label. Some may be empty."""
    player = entry.settings.player
    named_by = "Its client program" if player.protocol == MCP else "Its server named it"
    facts = {
        "Model": player.model,
        "Revision": player.revision,
        "Provider": player.provider,
        named_by: ", ".join(entry.totals.served_by),
        "Providers behind its router": ", ".join(entry.totals.providers),
        "The base's revision": player.base_revision,
        "The tokenizer's revision": player.tokenizer_revision,
        "Protocol": player.protocol,
        "JSON schema": player.schema,
        "Deadline": f"{entry.settings.deadline_ms / 1000:g} seconds",
    }
    texts = {"Its own prompt": player.template}
    for name, each in STORED_SETTINGS.items():
        details, value = details_of(each), getattr(player, name)
        label = details.label or name.replace("_", " ").capitalize()
        value = _WORDINGS.get(wording_of(player) or 0) if name == "wording" else value
        if is_unset(value) or (name == "prompt" and not is_language_model(player)):
            continue
        if details.is_long:
            texts[label] = value if isinstance(value, str) else indented(value)
        else:
            facts[label] = (
                "yes" if value is True else f"{value:,}" if type(value) is int else str(value)
            )
    if player.parameters:
        texts["Limits and switches that the warm-up settled on"] = indented(player.parameters)
    return facts, texts


def repeating_command(entry: Entry) -> str | None:
    """Returns the command for a POSIX shell, or None if no command line can repeat the run."""
    settings, player = entry.settings, entry.settings.player
    if (named := _player(player)) is None or unknown_setting(player):
        return None
    name, flags = named
    files = []
    for key, each in STORED_SETTINGS.items():
        text = player.template if key == "prompt" else flags.get(key)
        # Text that starts with @ would name a file to send, and a template must be in one.
        takes_file = details_of(each).takes_file
        if takes_file and isinstance(text, str) and (key == "prompt" or text.startswith("@")):
            if text != text.strip() or "\r" in text:  # A file would not give that text back.
                return None
            files.append(f"printf %s {_quoted(text)} > pacbench-{key}.txt\n")
            flags[key] = f"@pacbench-{key}.txt"
    is_usual_deadline = settings.deadline_ms == DEFAULT_DEADLINE_MS[settings.clock]
    seeds = format_seeds(entry.own.endings)
    seeds = ",".join(map(str, entry.own.endings)) if seeds.endswith("...") else seeds
    of_the_run: list[Flag] = [
        ("rules", settings.rules if settings.rules != DEFAULT_RULES else None),
        ("clock", settings.clock),
        ("deadline_ms", None if is_usual_deadline else settings.deadline_ms),
        *(("allow", name) for name in entry.own.totals.overrides if name in ALLOWABLE),
        ("seeds", None if set(entry.own.endings) == set(RANKED_SEEDS) else seeds),
        ("out", f"runs/{entry.id if ENTRY_ID.fullmatch(entry.id) else 'repeat'}"),
    ]
    words = [f"pacbench record {_quoted(name)}", *_written([*flags.items(), *of_the_run])]
    return "".join(files) + " \\\n  ".join(words)


def _player(player: PlayerInfo) -> tuple[str, dict[str, object]] | None:
    """Returns the player's name on a command line, and its settings."""
    if player.protocol == BOT:
        return f"bot:{player.model}", {}
    own = settings_in(HfSettings if player.protocol == HUGGING_FACE else EndpointSettings)
    flags = {key: getattr(player, key) for key in STORED_SETTINGS if key in own}
    if is_language_model(player):  # Without the flag, it would be asked in wording 2.
        flags["wording"] = player.wording_number
    if player.protocol == HUGGING_FACE:
        return f"hf/{_pinned(player.model, player.revision)}", flags | {
            "base": player.base and _pinned(player.base, player.base_revision),
            "tokenizer": player.tokenizer and _pinned(player.tokenizer, player.tokenizer_revision),
            "dtype": player.dtype or "float32",
        }
    if player.protocol not in HTTP_PROTOCOLS:
        return None
    if player.model and (preset := preset_of(player.provider)).prefixes:
        protocol = None if player.protocol == preset.protocol else player.protocol
        return f"{preset.prefixes[0]}/{player.model}", {"protocol": protocol} | flags
    return OWN_SERVER, {"protocol": player.protocol, "model": player.model} | flags


def _pinned(name: str | None, revision: str | None) -> str:
    is_on_the_hub = is_commit(revision) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name or "")
    return f"{name}@{revision}" if is_on_the_hub else OWN_FOLDER


def _written(flags: list[Flag]) -> Iterator[str]:
    for key, value in flags:
        flag = f"--{key.replace('_', '-')}"
        text = orjson.dumps(value).decode() if isinstance(value, dict) else str(value)
        if not is_unset(value):
            yield flag if value is True else f"{flag} {_quoted(text)}"


def _quoted(text: str) -> str:
    """Quotes text for a shell. Unprintable characters are escaped, so no terminal acts on them."""
    if text.replace("\n", "").isprintable():
        return shlex.quote(text)

    def spelt(char: str) -> str:
        is_plain = char.isprintable() and not re.match(r"[\\'!]", char)
        return char if is_plain else "".join(f"\\x{byte:02x}" for byte in char.encode())

    return f"$'{''.join(map(spelt, text))}'"
