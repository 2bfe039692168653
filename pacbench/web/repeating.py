"""The command that repeats a run. A stranger wrote the header, and a visitor will paste this."""

import re
import shlex
from collections.abc import Iterator

import orjson

from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.manifest import ENTRY_ID
from pacbench.game.replay.player_info import BOT, HTTP_PROTOCOLS, HUGGING_FACE, PlayerInfo
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.game.seeds import RANKED_SEEDS, format_seeds
from pacbench.players.hf.source import is_commit
from pacbench.players.http.presets import preset_of
from pacbench.players.overrides import ALLOWABLE
from pacbench.prompts.questions.messages import unknown_setting
from pacbench.ranking.entries import Entry

OWN_SERVER, OWN_FOLDER = "http://127.0.0.1:8787", "./FOLDER"

Flag = tuple[str, object]


def repeating_command(entry: Entry) -> str | None:
    """For a POSIX shell. None if no command line can name its player."""
    settings, player = entry.settings, entry.settings.player
    if (named := _player(player)) is None or unknown_setting(player):
        return None
    name, flags = named
    files = []
    for flag, text in [("system", player.system), ("prompt", player.template)]:
        if text and (flag == "prompt" or text.startswith("@")):  # It would name a file to send.
            files.append(f"printf %s {_quoted(text)} > pacbench-{flag}.txt\n")
            text = f"@pacbench-{flag}.txt"
        flags.append((flag, text))
    is_usual_deadline = settings.deadline_ms == DEFAULT_DEADLINE_MS[settings.clock]
    seeds = format_seeds(entry.endings)
    seeds = ",".join(map(str, entry.endings)) if seeds.endswith("...") else seeds
    flags += [
        ("rules", settings.rules if settings.rules != DEFAULT_RULES else None),
        ("clock", settings.clock),
        ("deadline-ms", None if is_usual_deadline else settings.deadline_ms),
        *(("allow", name) for name in entry.totals.overrides if name in ALLOWABLE),
        ("seeds", None if set(entry.endings) == set(RANKED_SEEDS) else seeds),
        ("out", f"runs/{entry.id if ENTRY_ID.fullmatch(entry.id) else 'repeat'}"),
    ]
    words = [f"pacbench record {_quoted(name)}", *_written(flags)]
    return "".join(files) + " \\\n  ".join(words)


def _player(player: PlayerInfo) -> tuple[str, list[Flag]] | None:
    if player.protocol == BOT:
        return f"bot:{player.model}", []
    flags: list[Flag] = [
        ("view", player.view),
        ("prompt", player.prompt),
        ("think", player.think),
        ("max-tokens", player.max_tokens),
        ("prefill", player.prefill),
        ("extra-body", player.extra_body and orjson.dumps(player.extra_body).decode()),
        ("agent", player.agent),
    ]
    if player.protocol == HUGGING_FACE:
        parts: list[Flag] = [
            ("base", player.base and _pinned(player.base, player.base_revision)),
            (
                "tokenizer",
                player.tokenizer and _pinned(player.tokenizer, player.tokenizer_revision),
            ),
            ("dtype", player.dtype or "float32"),
        ]
        return f"hf/{_pinned(player.model, player.revision)}", parts + flags
    if player.protocol not in HTTP_PROTOCOLS:
        return None
    if player.model and (prefixes := preset_of(player.provider).prefixes):
        is_own = player.protocol == preset_of(player.provider).protocol
        return f"{prefixes[0]}/{player.model}", [
            ("protocol", not is_own and player.protocol),
            *flags,
        ]
    return OWN_SERVER, [("protocol", player.protocol), ("model", player.model), *flags]


def _pinned(name: str | None, revision: str | None) -> str:
    is_on_the_hub = is_commit(revision) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name or "")
    return f"{name}@{revision}" if is_on_the_hub else OWN_FOLDER


def _written(flags: list[Flag]) -> Iterator[str]:
    for flag, value in flags:
        if value:
            yield f"--{flag}" if value is True else f"--{flag} {_quoted(str(value))}"


def _quoted(text: str) -> str:
    """What cannot be seen is spelt out, so that no terminal acts on it."""
    if text.replace("\n", "").isprintable():
        return shlex.quote(text)

    def spelt(char: str) -> str:
        is_plain = char.isprintable() and not re.match(r"[\\'!]", char)
        return char if is_plain else "".join(f"\\x{byte:02x}" for byte in char.encode())

    return f"$'{''.join(map(spelt, text))}'"
