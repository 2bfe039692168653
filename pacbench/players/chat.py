"""A Python function that takes chat messages, and returns the written reply."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import takes
from pacbench._util.text import last_part
from pacbench.errors import BudgetError, UnusableAnswerError, UsageError
from pacbench.game.referee import Referee, Reply, choose_move
from pacbench.game.replay.player_info import PYTHON, PlayerInfo
from pacbench.game.replay.records import MAX_SAID_LENGTH, Settings
from pacbench.player_settings import NOTES, USUAL_THOUGHT_LENGTH, ChatSettings
from pacbench.players.calling import CallingSession, header_name, invalid_reply, name_of
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.prices import Usage, dollars, tokens
from pacbench.players.secrets import without_keys
from pacbench.players.spending import Meter
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import Message, chat_messages, header_for, with_prompt_of
from pacbench.prompts.reading import Writing, read_move
from pacbench.prompts.reading.notes import stored_note

_PLAIN_PLAYER = PlayerInfo(PYTHON)


@dataclass(frozen=True)
class ChatReply:
    """What a chat function may return in place of bare text, when it knows more.

    Set `cut_off` if the model ran out of tokens, so that half a sentence is not taken for its
    answer. A budget needs `cost_usd`, or else the tokens and a price. A `text` or a `thought` that
    is not a string raises TypeError.
    """

    text: str
    _: KW_ONLY
    thought: str = ""
    cut_off: bool = False
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None

    def __post_init__(self) -> None:
        options.text("text", self.text)
        options.text("thought", self.thought)


def is_blank(written: ChatReply) -> bool:
    """Whether a reply shows no sign that the model tried, so that its provider may have failed."""
    has_tried = written.text or written.thought or tokens(written.tokens_out)
    return (written.text.isspace() or not has_tried) and not written.cut_off


Written = str | ChatReply | None
ChatFunction = Callable[[list[Message]], Written | Awaitable[Written]]


@dataclass(frozen=True, repr=False, eq=False)
class _FunctionSettings(ChatSettings):
    function: ChatFunction


@takes(_FunctionSettings)
def chat_player(settings: _FunctionSettings) -> Player:
    """Makes a player from a function that takes chat messages, and returns the written reply.

    The function may be sync or async, and may return a `ChatReply`. It gets the messages that a
    chat endpoint would get, and its reply is read in the same way. What it raises stops the job,
    and is never scored. `model` names it in the replays, and is the function's name by default.
    A `temperature` is passed to it as a keyword. The other settings are those of `endpoint`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    info = function_info("function", settings.function, settings)
    return ChatPlayer(settings.function, info, settings, ChatSession)


def function_info(argument: str, function: object, settings: ChatSettings) -> PlayerInfo:
    """Returns the header for a function, which the user gave as the argument of this name."""
    if not callable(function):
        raise options.wrong_type(argument, function, "a function")
    name = header_name(settings.model or name_of(function))
    return header_for(PlayerInfo(PYTHON, name), settings)


@dataclass(repr=False, eq=False)
class ChatPlayer(Player):
    """A chat function, or a function that makes agents, with the session that knows its use."""

    function: Callable[..., Any]
    info: PlayerInfo
    settings: ChatSettings
    session_class: type["ChatSession"]

    def __post_init__(self) -> None:
        can_take_it = not self.info.agent and takes_a_temperature(self.function)
        if self.info.temperature is not None and not can_take_it:
            raise UsageError(
                f"{self.info.model} would ignore {option('temperature')}: that is for a chat "
                "function with a parameter of that name"
            )

    def session(self, context: JobContext) -> PlayerSession:
        return self.session_class(self, context)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        return replace(self, info=with_prompt_of(self.info, recorded))


class ChatSession(CallingSession):
    def __init__(self, player: ChatPlayer, context: JobContext) -> None:
        meter = Meter(None, player.settings.price, context.budget)
        super().__init__(player.info, context, meter, player.function)
        self._thought_length = player.settings.keep_thoughts
        if (temperature := player.info.temperature) is not None:
            self._function = partial(player.function, temperature=temperature)

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        return await self._warm_up_in_words(settings)

    async def _answer(self, referee: Referee, info: PlayerInfo | None = None) -> tuple[Reply, bool]:
        info = info or self.info
        async with self.meter.reserving():
            returned, latency_ms = await self._call_at(referee, info)
            reply, was_blank = self._read(returned, referee, info)
            self.meter.charge(reply, Usage(reply.tokens_in, reply.tokens_out), info.model)
        reply.latency_ms = latency_ms
        return reply, was_blank

    async def _call_at(self, referee: Referee, info: PlayerInfo) -> tuple[object, int]:
        return await self._call(chat_messages(referee, info))

    def _read(self, returned: object, referee: Referee, info: PlayerInfo) -> tuple[Reply, bool]:
        written = as_chat_reply(returned)
        return read_written(written, referee, info, self._thought_length), is_blank(written)

    async def _tokens_read(self, referee: Referee, info: PlayerInfo) -> int | None:
        try:
            return (await self._answer(referee, info))[0].tokens_in
        except BudgetError:
            raise
        except Exception:  # The function owes an answer only to a real question.
            return None


def takes_a_temperature(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind([], temperature=0)
    except (TypeError, ValueError):
        return False
    return True


def as_chat_reply(returned: object) -> ChatReply:
    """Checks what a chat function returned. SDKs give None when a model wrote nothing."""
    if isinstance(returned, ChatReply):
        return returned
    if returned is None or isinstance(returned, str):
        return ChatReply(returned or "")
    raise TypeError(
        "a chat function must return the reply's text or a pacbench.ChatReply, "
        f"not {type(returned).__name__}"
    )


def read_written(
    written: ChatReply,
    referee: Referee,
    player: PlayerInfo = _PLAIN_PLAYER,
    thought_length: int = USUAL_THOUGHT_LENGTH,
) -> Reply:
    raw = Writing(written.text, written.thought, is_cut_off=bool(written.cut_off))
    reply = read_writing(raw, referee, player, thought_length)
    reply.tokens_in, reply.tokens_out = tokens(written.tokens_in), tokens(written.tokens_out)
    reply.cost_usd = dollars(written.cost_usd)
    return reply


def read_writing(raw: Writing, referee: Referee, player: PlayerInfo, thought_length: int) -> Reply:
    """Reads a model's words as `record` does. The reply is invalid unless they mean one move."""
    writing = raw.without_tags(player.prefill, has_notes=player.memory == NOTES)
    try:
        reply = read_move(writing, referee.legal(), player.prefill)
        choose_move(reply, referee.exits())
        reply.notes = None if writing.note is None else stored_note(without_keys(writing.note))
    except UnusableAnswerError as error:
        reply = invalid_reply(error)
    reply.said = None if writing.is_bare else _stored_end(writing.text, MAX_SAID_LENGTH)
    reply.thought = _stored_end(writing.thought, thought_length)
    return reply


def _stored_end(words: str, limit: int) -> str | None:
    end = last_part(without_keys(words), limit)
    return end.encode(errors="replace").decode() or None  # No lone surrogates.
