"""What a player's header says about its questions, and whether this version can ask them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import is_unset
from pacbench.errors import PacbenchError, UsageError
from pacbench.game.referee import ANSWER, Referee
from pacbench.game.replay.fields import is_too_deep
from pacbench.game.replay.parameters import OWN_FIELDS, could_be_settled
from pacbench.game.replay.player_info import (
    BOT,
    ENFORCED,
    HUGGING_FACE,
    HUMAN,
    IN_WORDS,
    MAX_PLAYER_BYTES,
    STORED_SETTINGS,
    PlayerInfo,
)
from pacbench.game.replay.records import show
from pacbench.player_settings import (
    HISTORY,
    HTTP_PROTOCOLS,
    MAX_TEMPERATURE,
    NO_MEMORY,
    NOTES,
    Generation,
    Prompting,
    Requests,
    checked_wording,
)
from pacbench.prompts.questions import memory
from pacbench.prompts.questions.memory import Question
from pacbench.prompts.questions.prompts import (
    DEFAULT_PROMPT,
    JSON_PROMPT,
    OWN_PROMPT,
    PROMPTS,
    PROMPTS_WITH_NOTES,
    Prompt,
    fault_in,
    filled,
)
from pacbench.prompts.questions.views import FULL, LANGUAGE_WORDING, VIEWS, WORDINGS, View, view_in

Message = dict[str, Any]  # As chat completions have it. With a picture, its content is in parts.

PNG_URL = "data:image/png;base64,"


def view_of(player: PlayerInfo) -> View:
    return view_in(player.wording_number, player.view or FULL)


def shown_to(player: PlayerInfo) -> str | None:
    """Returns which of SHOWN the player's view is, or None for an unknown view."""
    return VIEWS[player.view or FULL].shown if player.view in (None, *VIEWS) else None


def wording_of(player: PlayerInfo) -> int | None:
    """Returns the wording that a model was asked in. A bot or a person has none."""
    return None if player.protocol in (BOT, HUMAN) else player.wording_number


def prompt_of(player: PlayerInfo) -> Prompt:
    prompts = PROMPTS | PROMPTS_WITH_NOTES if player.memory == NOTES else PROMPTS
    return OWN_PROMPT if player.template else prompts[player.prompt or DEFAULT_PROMPT]


def another_prompt(player: PlayerInfo) -> int:
    """Returns the prompt to advise if the player's own gets no usable answer."""
    if player.memory == NOTES:
        return 2 if player.prompt == JSON_PROMPT else JSON_PROMPT
    return 2 if player.prompt == 1 else 1


def header_for(
    player: PlayerInfo,
    settings: Prompting,
    default_prompt: int = DEFAULT_PROMPT,
    default_wording: int = LANGUAGE_WORDING,
) -> PlayerInfo:
    """Returns the player with the settings that its header stores.

    Raises UsageError if they make no sense together, or if a header could not hold them.
    """
    groups = [group for group in PlayerInfo.__bases__ if isinstance(settings, group)]
    player = player.with_settings(settings, *groups)
    empty: dict[str, Any] = {key: None for key in STORED_SETTINGS if is_unset(getattr(player, key))}
    default_prompt = JSON_PROMPT if settings.memory == NOTES else default_prompt
    prompt = default_prompt if settings.prompt is None else settings.prompt
    player = with_prompt(replace(player, **empty), settings.view or FULL, prompt)
    player = with_memory(with_wording(player, settings.wording, default_wording), settings.memory)
    if is_too_deep(player.extra_body, 16):
        raise UsageError(f"{option('extra_body')} must be a plain JSON object, with less nesting")
    if own := [key for key in OWN_FIELDS if key in (player.extra_body or ())]:
        raise UsageError(f'{option("extra_body")} cannot set "{own[0]}", which pacbench decides')
    if len(orjson.dumps(player.header())) > MAX_PLAYER_BYTES:
        raise UsageError("the prompts and the other stored settings must come to less than 64 KiB")
    return player


def with_temperature_apart(player: PlayerInfo) -> PlayerInfo:
    """Returns the player with a temperature from its extra body as the setting itself."""
    given = player.extra_body or {}
    nested = given.get("generationConfig")  # Gemini has it there.
    is_nested = isinstance(nested, dict) and "temperature" in nested
    holder: Any = nested if is_nested else given
    if "temperature" not in holder:
        return player
    found = holder["temperature"]
    if found is None and player.temperature is None:  # A null asks for none to be sent.
        return player
    if found is not None and not (type(found) in (int, float) and 0 <= found <= MAX_TEMPERATURE):
        raise UsageError(
            f"the temperature in {option('extra_body')} must be from 0 to {MAX_TEMPERATURE}"
        )
    if player.temperature not in (None, found):
        raise UsageError(
            f"{option('extra_body')} has another temperature than {option('temperature')}: "
            "give only one"
        )
    rest = {key: value for key, value in holder.items() if key != "temperature"}
    if is_nested:
        others = {key: value for key, value in given.items() if key != "generationConfig"}
        rest = others | ({"generationConfig": rest} if rest else {})
    apart = replace(player, temperature=float(found), extra_body=rest or None)
    return replace(apart, is_temperature_implied=player.temperature is None, given_extra_body=given)


def with_prompt(player: PlayerInfo, view: str, prompt: int | str) -> PlayerInfo:
    """Returns the player with this view and prompt, which is a number or a template's text."""
    player = replace(player, view=options.one_of("view", view, VIEWS), prompt=None, template=None)
    if not isinstance(prompt, str):
        return replace(player, prompt=options.one_of("prompt", prompt, PROMPTS))
    if fault := fault_in(prompt, view):
        raise UsageError(f"the template in {option('prompt')} {fault}")
    return replace(player, template=options.stored_text("prompt", prompt))


def with_wording(
    player: PlayerInfo, wording: int | None, default: int = LANGUAGE_WORDING
) -> PlayerInfo:
    """Returns the player with this wording. With none, a resume may still replace the default."""
    default = 1 if player.template else default  # A template may explain wording 1's hints.
    number = default if wording is None else checked_wording(wording)
    return replace(player, wording=None if number == 1 else number, may_reword=wording is None)


def with_memory(player: PlayerInfo, kind: str | None) -> PlayerInfo:
    """Returns the player with this memory. Raises UsageError if its other settings rule it out."""
    player = replace(player, memory=None if kind == NO_MEMORY else kind)
    if conflict := _conflict_with_memory(player):
        raise UsageError(f"{option('memory', kind)} {conflict}")
    return player


def _conflict_with_memory(player: PlayerInfo) -> str | None:
    if player.memory and player.agent:
        return "is for a model that has no memory of its own, and an agent has"
    if player.memory and player.template:
        return "does not work with a template, so use a numbered prompt"
    if player.memory == NOTES and player.prompt not in PROMPTS_WITH_NOTES:
        return f"needs {option('prompt', 2)} or 3, as one word has no room for a note"
    if player.memory == NOTES and player.prefill:
        return f"does not work with {option('prefill')}, as the reply must start with the note"
    return None


def unknown_setting(player: PlayerInfo) -> tuple[str, str] | None:
    """Returns the key and value of the first setting that this version cannot rebuild."""
    is_known = {
        "protocol": player.protocol in (*HTTP_PROTOCOLS, HUGGING_FACE) or player.is_in_process,
        "view": player.view in (None, *VIEWS),
        "prompt": player.prompt in (None, *PROMPTS),
        "wording": player.wording in (None, *WORDINGS),
        "memory": player.memory in (None, HISTORY, NOTES) and not _conflict_with_memory(player),
        "temperature": 0 <= (player.temperature or 0) <= MAX_TEMPERATURE,
        "template": not (player.template and fault_in(player.template, player.view or FULL)),
        "parameters": could_be_settled(player.protocol, player.parameters or {}),
        "extra_body": not set(player.extra_body or ()) & set(OWN_FIELDS),
        "schema": player.schema in (None, ENFORCED, IN_WORDS),
    }
    keys = [*(key for key in is_known if not is_known[key]), *player.misshapen_keys()]
    return (keys[0], show(player.header()[keys[0]])) if keys else None


def _require_known(recorded: PlayerInfo) -> None:
    if unknown := unknown_setting(recorded):
        whose = " is ".join(unknown)
        raise PacbenchError(f"this pacbench cannot rebuild the requests of a run whose {whose}")


def as_endpoint(recorded: PlayerInfo, protocol: str | None, fallback: str = "odds") -> PlayerInfo:
    """Returns an endpoint's header that asks as the recorded one did, if its protocol allows."""
    _require_known(recorded)
    takes_odds = not recorded.is_prompted or (recorded.agent and (protocol or fallback) == "odds")
    if recorded.is_in_process and takes_odds:
        wording = None if recorded.is_prompted else recorded.wording  # As in an agent's `question`.
        return PlayerInfo(
            protocol or fallback, view=recorded.view, wording=wording, agent=recorded.agent
        )
    if recorded.protocol not in HTTP_PROTOCOLS:  # It took chat messages.
        model = recorded.model if recorded.protocol == HUGGING_FACE else None
        recorded = replace(recorded.settled_like(None), protocol="chat", model=model)
        protocol = protocol or (None if fallback == "odds" else fallback)
    if protocol in (None, recorded.protocol):
        return recorded
    portable = replace(recorded, prefill=None, extra_body=None)  # These suit one protocol only.
    other = PlayerInfo(protocol or fallback, recorded.model, template=recorded.template)
    return other.with_settings(portable, Prompting, Generation, Requests)


def with_prompt_of(player: PlayerInfo, recorded: PlayerInfo) -> PlayerInfo:
    """Returns a chat player with the view and the prompt of the recorded one."""
    _require_known(recorded)
    if not recorded.is_prompted:
        return replace(player, view=recorded.view or player.view, wording=recorded.wording)
    asked = player.with_settings(recorded, Prompting)
    return replace(asked, template=recorded.template, may_reword=False)


def schema_for(player: PlayerInfo, moves: Sequence[str]) -> dict[str, Any] | None:
    """Returns the JSON schema to send with the question, if there is one."""
    if player.schema != ENFORCED and (player.schema is not None or not prompt_of(player).is_json):
        return None
    keys: dict[str, Any] = {"notes": {"type": "string"}} if player.memory == NOTES else {}
    keys["move"] = {"type": "string", "enum": list(moves)}
    schema = {"type": "object", "properties": keys}
    return schema | {"required": list(keys), "additionalProperties": False}


def chat_turns(referee: Referee, player: PlayerInfo) -> list[Message]:
    """Returns the turns that it remembers, the question, and any prefill that starts the reply."""
    view, prompt = view_of(player), prompt_of(player)
    turns: list[Message] = []
    if player.memory == HISTORY:
        past, question = memory.history(referee, view, prompt)
        for asked, decision in past:
            failed = {"role": "assistant", "content": memory.NO_ANSWER}
            is_its_own = decision.reply.outcome == ANSWER
            turns += [
                _user_message(asked),
                answer_message(player, decision.move) if is_its_own else failed,
            ]
    elif player.memory == NOTES:
        question = memory.question_with_notes(referee, view, prompt)
    elif player.template:
        text = filled(player.template, referee, view, WORDINGS[player.wording_number])
        question = Question(text, view.picture(referee.game))
    else:
        text = f"{view.situation_at(referee)}\n{prompt.text(referee.game)}"
        question = Question(text, view.picture(referee.game))
    turns.append(_user_message(question))
    if player.padding:
        picture, text = picture_and_text(turns[0])
        turns[0] = _user_message(Question(f"{player.padding}\n{text}", picture))
    prefill = [{"role": "assistant", "content": player.prefill}] if player.prefill else []
    return [*turns, *prefill]


def _user_message(question: Question) -> Message:
    if question.picture is None:
        return {"role": "user", "content": question.text}
    image = {"type": "image_url", "image_url": {"url": PNG_URL + question.picture}}
    return {"role": "user", "content": [image, {"type": "text", "text": question.text}]}


def answer_message(player: PlayerInfo, move: str, note: str = "") -> Message:
    """Returns a reply that gives this move in the form that the player is asked for."""
    answer = prompt_of(player).reply(move, note)
    if player.prefill:
        answer = f"{player.prefill.rstrip()} {move}".lstrip()
    return {"role": "assistant", "content": answer}


def chat_messages(referee: Referee, player: PlayerInfo) -> list[Message]:
    """Returns the chat turns, after the system prompt if there is one."""
    system = [{"role": "system", "content": player.system}] if player.system else []
    return [*system, *chat_turns(referee, player)]


def picture_and_text(message: Message) -> tuple[str | None, str]:
    """Returns a message's picture, as a PNG in base64 or None, and its text."""
    if isinstance(content := message["content"], str):
        return None, content
    image, text = content
    return image["image_url"]["url"].removeprefix(PNG_URL), text["text"]
