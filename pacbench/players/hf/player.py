"""`hf/NAME`: its settings, and its part in a job."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.text import listing, printable, shorten
from pacbench.errors import ChangedModelError, EndpointError, PacbenchError, UsageError
from pacbench.game.referee import ANSWER, Referee, Reply
from pacbench.game.replay.player_info import HUGGING_FACE, Fields, PlayerInfo
from pacbench.game.replay.records import MAX_THOUGHT_LENGTH, USUAL_THOUGHT_LENGTH, Settings
from pacbench.players import warmup
from pacbench.players.calling import header_name
from pacbench.players.chat import read_written
from pacbench.players.hf.source import PREFIX, Source
from pacbench.players.http.presets import OFF
from pacbench.players.http.settings import checked_extra_body, checked_max_tokens, think_level
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext, Player, PlayerSession
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import (
    Message,
    chat_messages,
    require_room,
    worded,
    worded_like,
)
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT, PROMPTS
from pacbench.prompts.questions.views import FULL, IMAGE, MAZE

if TYPE_CHECKING:
    from pacbench.players.hf.model import LoadedModel

_USUAL_ROOM = 2048
_KEYWORD_GROUPS = ("chat_template_kwargs", "mm_processor_kwargs")  # vLLM's names for them.
_A_PIECE_OF_MAZE = "#.#  o#\n#-   P#"


def hf_player(
    name: str,
    *,
    view: str | None = None,
    prompt: int | str | None = None,
    system: str | None = None,
    think: str | int | None = None,
    max_tokens: int | None = None,
    prefill: str | None = None,
    extra_body: Mapping[str, Any] | None = None,
    keep_thoughts: int = USUAL_THOUGHT_LENGTH,
) -> Player:
    """A player that is a Hugging Face model, run here. Nothing is loaded until a job uses it.

    `name` is its name on the Hub, perhaps with `@REVISION`, or a folder. It gives each legal
    direction its likelihood as the reply. It writes the reply instead if `prompt` is 2 or 3, or if
    you give `max_tokens` or a `think` level. The settings are those of `endpoint`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    source = Source.named(options.text("name", name))
    info = PlayerInfo(
        HUGGING_FACE,
        header_name(source.name),
        extra_body=checked_extra_body(extra_body),
        think=think_level(think),
        max_tokens=checked_max_tokens(max_tokens),
    )
    info = worded(info, view or FULL, DEFAULT_PROMPT if prompt is None else prompt, system, prefill)
    require_room(info)
    _keywords(info)
    thought_length = options.whole_number("keep_thoughts", keep_thoughts, 0, MAX_THOUGHT_LENGTH)
    return _HubPlayer(info, source, thought_length)


def _keywords(info: PlayerInfo) -> Fields:
    """An audit takes them from a stranger's header, so they hold no text, such as a template."""
    given = info.extra_body or {}
    for group, keywords in given.items():
        if group not in _KEYWORD_GROUPS or not _are_switches(keywords):
            raise UsageError(
                f"{option('extra_body')} takes only {listing(list(_KEYWORD_GROUPS))} here, "
                "each an object of numbers, true and false"
            )
    thinking = {"enable_thinking": info.think not in (None, OFF)}
    return {**given, "chat_template_kwargs": thinking | given.get("chat_template_kwargs", {})}


def _are_switches(keywords: object) -> bool:
    return isinstance(keywords, dict) and all(
        isinstance(value, int | float) or _are_switches(value) for value in keywords.values()
    )


@dataclass(repr=False)
class _HubPlayer(Player):
    info: PlayerInfo
    source: Source
    thought_length: int

    def session(self, context: JobContext) -> PlayerSession:
        if context.max_cost is not None:
            raise UsageError(
                f"{option('max_cost')} is for endpoints, not for a model that runs here"
            )
        return _HubSession(self, context)

    def like(self, recorded: PlayerInfo) -> Player:
        info = worded_like(self.info, recorded)
        if recorded.protocol == HUGGING_FACE:
            is_on_the_hub = self.source == Source(recorded.model or "")
            is_commit = re.fullmatch("[0-9a-f]{40}", recorded.revision or "")
            info = replace(
                info,
                think=recorded.think,
                max_tokens=recorded.max_tokens,
                extra_body=recorded.extra_body,
                revision=recorded.revision if is_on_the_hub and is_commit else None,
            )
        return replace(self, info=info)


class _HubSession(LocalSession):
    _model: "LoadedModel"  # From the first warm-up on.

    def __init__(self, player: _HubPlayer, context: JobContext) -> None:
        super().__init__(player.info, context._replace(at_once=1))
        self._player = player
        info = player.info
        is_reasoning = info.prompt is not None and PROMPTS[info.prompt].invites_reasoning
        self._writes = bool(is_reasoning or info.max_tokens or info.think not in (None, OFF))

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        vars(self).pop("_model", None)  # A traceback would keep it on the GPU.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        if not hasattr(self, "_model"):
            self._load(settings.player.revision)
            self._introduce()
        found = await self._warm_up_in_words(settings, is_timed)
        if is_timed and not self.is_timing_chosen and settings.player.revision is None:
            warmup.require_speed(found, settings)
        return found

    def _introduce(self) -> None:
        name, view = self.info.model, self.info.view
        if view == IMAGE and not self._model.sees:
            raise EndpointError(f"{name} takes no pictures: use {option('view', MAZE)}")
        how = "writes its replies" if self._writes else "scores the legal directions"
        self.notifier.say(f"{name} runs on {self._model.device}, and {how}.")
        if view in (FULL, MAZE) and not self._model.keeps(_A_PIECE_OF_MAZE):
            self.notifier.warn("its tokenizer drops spaces or line ends, so it gets a warped maze.")

    def _load(self, settled: str | None) -> None:
        source, keywords = self._player.source, _keywords(self.info)
        try:
            from pacbench.players.hf.model import LoadedModel

            revision = source.revision(settled)
            if settled not in (None, revision):
                raise ChangedModelError(
                    f"the earlier answers are from revision {shorten(settled or '', 80)} of "
                    f"{self.info.model}, and this is {revision}: choose another output"
                )
            commit = None if source.folder else revision
            self._model = LoadedModel(str(source.folder or source.name), commit, keywords)
        except PacbenchError:
            raise
        except Exception as error:  # The Hub, the file formats and each model raise their own.
            raise _loading_error(source, error) from error
        self.info = replace(self.info, revision=revision)

    async def _answer(self, referee: Referee) -> Reply:
        messages = chat_messages(referee.game, self.info)
        started = time.perf_counter()
        try:
            reply = self._reply(messages, referee)
        except PacbenchError:
            raise
        except Exception as error:  # Such as a lack of memory, which is no move of the model's.
            raise EndpointError(f"{self.info.model} failed: {_first_words(error)}") from error
        reply.latency_ms = math.ceil((time.perf_counter() - started) * 1000)
        return reply

    def _reply(self, messages: list[Message], referee: Referee) -> Reply:
        if self._writes:
            written = self._model.write(messages, self.info.max_tokens or _USUAL_ROOM)
            return read_written(written, referee, self.info.prefill, self._player.thought_length)
        reply = Reply(ANSWER)
        reply.odds, reply.tokens_in = self._model.odds(messages, referee.legal())
        return reply


def _loading_error(source: Source, error: Exception) -> PacbenchError:
    if isinstance(error, ModuleNotFoundError) and error.name in ("torch", "transformers"):
        return UsageError(
            f'{PREFIX} needs {error.name}: in a clone of pacbench, run `pip install ".[hf]"`'
        )
    if "trust_remote_code" in str(error):
        cause = (
            "it needs code of its own, which pacbench never runs. Put it behind `pacbench serve`"
        )
    else:
        cause = _first_words(error)
    return EndpointError(f"cannot load {source.folder or source.name}: {cause}")


def _first_words(error: Exception) -> str:
    return shorten(printable(" ".join(str(error).split())), 300) or type(error).__name__
