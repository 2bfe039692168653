"""What an entry's model was told: its settings, its author's texts, and one real question."""

from dataclasses import replace
from typing import NamedTuple

import orjson

from pacbench._util.settings import details_of, is_unset
from pacbench.game.replay.player_info import STORED_SETTINGS, PlayerInfo
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.prompts.questions.messages import chat_turns, picture_and_text, view_of
from pacbench.prompts.questions.views import IMAGE, OUTLINED
from pacbench.ranking.entries import Entry
from pacbench.web.repeating import OWN_FOLDER, OWN_SERVER, repeating_command
from pacbench.web.requests import body_of, has_known_requests


class Briefing(NamedTuple):
    facts: dict[str, object]
    texts: dict[str, str]
    seed: int
    question: str | None
    picture: str | None  # A PNG in base64.
    command: str | None
    command_note: str


def briefing_of(entry: Entry) -> Briefing:
    player, seed = entry.settings.player, min(entry.endings)
    facts = {
        "Model": player.model,
        "Revision": player.revision,
        "Provider": player.provider,
        "Its server named it": ", ".join(entry.totals.served_by),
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
        if is_unset(value) or (name == "prompt" and not _is_in_words(player)):
            continue
        if details.is_long:
            texts[label] = value if isinstance(value, str) else _indented(value)
        else:
            facts[label] = (
                "yes" if value is True else f"{value:,}" if type(value) is int else str(value)
            )
    if player.parameters:
        texts["Limits and switches that the warm-up settled on"] = _indented(player.parameters)
    command = repeating_command(entry)
    notes = {
        OWN_SERVER: "A replay holds no address, so put the model's own in place of this one.",
        OWN_FOLDER: "It was loaded from a folder, so put your copy of that in place of ./FOLDER.",
    }
    return Briefing(
        {label: fact for label, fact in facts.items() if fact},
        {label: text for label, text in texts.items() if isinstance(text, str) and text},
        seed,
        *_first_question(entry, seed),
        command,
        " ".join(note for stand_in, note in notes.items() if stand_in in (command or "")),
    )


def _is_in_words(player: PlayerInfo) -> bool:
    protocol = PROTOCOLS.get(player.protocol)
    return protocol.is_text if protocol else player.is_prompted


def _indented(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def _field(key: str, value: object) -> str:
    """A line for each pellet would bury the rest."""
    return orjson.dumps(value).decode() if "pellets" in key else _indented(value)


def _first_question(entry: Entry, seed: int) -> tuple[str | None, str | None]:
    player, referee = entry.settings.player, entry.settings.referee(seed)
    if not has_known_requests(player):
        return None, None
    if _is_in_words(player):
        picture, text = picture_and_text(chat_turns(referee.game, player)[0])
        return text, picture
    body = body_of(referee, replace(player, view=OUTLINED) if player.view == IMAGE else player)
    fields = (f"{_indented(key)}: {_field(key, value)}" for key, value in body.items())
    text = "{\n  " + ",\n".join(fields).replace("\n", "\n  ") + "\n}"
    return text, view_of(player).picture(referee.game)
