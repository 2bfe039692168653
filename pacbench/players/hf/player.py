"""The player `hf/NAME`. A job loads and checks its model in the warm-up, and then asks it."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.portal import in_callers_thread
from pacbench._util.settings import takes
from pacbench._util.text import count, listing, printable, shorten
from pacbench.errors import EndpointError, PacbenchError, UsageError
from pacbench.game.referee import ANSWER, PAUSED, Referee, Reply
from pacbench.game.replay.fresh import FILES, WEIGHTS
from pacbench.game.replay.overrides import THINKING_OFF
from pacbench.game.replay.player_info import HUGGING_FACE, Fields, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.player_settings import Generation, HfSettings, Weights, think_level
from pacbench.players.calling import header_name
from pacbench.players.chat import read_writing
from pacbench.players.hf.batching import Batcher
from pacbench.players.hf.sampling import luck_of, sampled_move
from pacbench.players.hf.source import FLOAT32, PREFIX, Checkpoint, Source, is_commit
from pacbench.players.http.presets import OFF
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import (
    chat_messages,
    header_for,
    with_prompt_of,
    with_temperature_apart,
)
from pacbench.prompts.questions.prompts import PROMPTS
from pacbench.prompts.questions.views import IMAGE

if TYPE_CHECKING:
    from pacbench.players.hf.model import LoadedModel

_THINKING_KEYS = ("enable_thinking", "thinking")  # As chat templates name them.
_KEYWORD_GROUPS = ("chat_template_kwargs", "mm_processor_kwargs")  # vLLM's names for them.
_USUAL_TOKEN_LIMIT = 2048
_EXTRA = ("torch", "transformers", "huggingface_hub", "peft", "accelerate")


@takes(HfSettings)
def hf_player(settings: HfSettings) -> Player:
    """Returns a player that runs a Hugging Face model here. It is loaded when a job uses it.

    `name` is its name on the Hub, perhaps with `@REVISION`, or a folder. It gives each legal
    direction its likelihood as the reply. It writes the reply instead if `prompt` is 2 or 3, or if
    you give `max_tokens` or a `think` level. With a `temperature`, it samples, and gives the same
    reply whenever it is asked that turn of that game.

    A LoRA adapter loads on the model that it names, or on `base`. `tokenizer` takes the tokenizer
    and its chat template from another model. `dtype` is "float32", "bfloat16", "float16", or "auto"
    for the checkpoint's own. `device` is one of PyTorch's, or "auto" to spread it over all the
    GPUs. The other settings are those of `endpoint`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    source = Source.named(options.text("name", settings.name))
    info = header_for(PlayerInfo(HUGGING_FACE, header_name(source.name)), settings)
    info = with_temperature_apart(info)
    _keywords(info)  # So that a mistake in them is refused now.
    others = settings.base, settings.tokenizer
    base, tokenizer = (None if name is None else Source.named(name) for name in others)
    return HfPlayer(info, Checkpoint(source, base, tokenizer, settings.dtype), settings)


def _keywords(info: PlayerInfo) -> Fields:
    """Returns the keywords for the chat template and the processor."""
    given = info.extra_body or {}
    # An audit takes them from a stranger's header, so they may hold no text, such as a template.
    for group, keywords in given.items():
        if group not in _KEYWORD_GROUPS or not _are_switches(keywords):
            raise UsageError(
                f"{option('extra_body')} takes only {listing(list(_KEYWORD_GROUPS))} here, "
                "each an object of numbers, true and false"
            )
    level = think_level(info.think) or OFF
    thinking: dict[str, object] = dict.fromkeys(_THINKING_KEYS, level != OFF)
    if level.isdigit():
        thinking["thinking_budget"] = int(level)
    elif level != OFF:
        thinking["reasoning_effort"] = level
    return {**given, "chat_template_kwargs": thinking | given.get("chat_template_kwargs", {})}


def _are_switches(keywords: object) -> bool:
    return isinstance(keywords, dict) and all(
        isinstance(value, int | float) or _are_switches(value) for value in keywords.values()
    )


@dataclass(repr=False)
class HfPlayer(Player):
    info: PlayerInfo
    checkpoint: Checkpoint
    settings: HfSettings
    audited: PlayerInfo | None = None  # The recorded player that it is to repeat.
    model_cache: dict[object, Any] | None = None

    may_change_in_a_job = False  # Its weights are in memory.

    def __post_init__(self) -> None:
        places = (
            (each.folder.resolve() if each.folder else each) if isinstance(each, Source) else each
            for each in self.checkpoint
        )
        self.source_tag = tag_of(ascii(list(places)))

    def session(self, context: JobContext) -> PlayerSession:
        if context.budget.is_limited and not context.budget.is_a_part:
            flag = option("max_cost")
            raise UsageError(f"{flag} is for endpoints, not for a model that runs here")
        return _HfSession(self, context)

    def pinned(self, earlier: PlayerInfo | None) -> Checkpoint:
        """Returns its pinned checkpoint. Raises ChangedModelError if that is not the earlier."""
        with _plain_errors(f"cannot load {self.checkpoint.model.place}"):
            checkpoint = self.checkpoint.pinned(earlier or self.audited)
        if earlier:
            checkpoint.require_as(earlier, self.info)
        return checkpoint

    def require_same_files(self, earlier: PlayerInfo) -> None:
        self.pinned(earlier)

    def with_cache(self, model_cache: dict[object, Any]) -> Player:
        return replace(self, model_cache=model_cache)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        info = with_prompt_of(self.info, recorded)
        if recorded.protocol != HUGGING_FACE:
            return replace(self, info=info)
        is_on_the_hub = self.checkpoint.model == Source(recorded.model or "")
        info = replace(
            info.with_settings(recorded, Generation, Weights),
            revision=recorded.revision if is_on_the_hub and is_commit(recorded.revision) else None,
        )
        return replace(self, info=info, audited=recorded)


class _HfSession(LocalSession):
    shares_its_time = True
    _model: "LoadedModel"  # From the first warm-up on.

    def __init__(self, player: HfPlayer, context: JobContext) -> None:
        super().__init__(info := player.info, context._replace(at_once=1))
        self._player, self._keywords = player, _keywords(info)
        self._parallel = context.at_once if context.is_parallel_chosen else None
        is_reasoning = info.prompt is not None and PROMPTS[info.prompt].invites_reasoning
        self._writes = bool(is_reasoning or info.max_tokens or info.think not in (None, OFF))
        self._batcher = Batcher(self._replies_in_the_thread)
        self._thread = ThreadPoolExecutor(1)  # So that Ctrl-C is heard in the middle of a batch.
        self._most_in_a_batch = 1
        self._ms_a_token_alone = 0.0
        self._is_timed = False

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if hasattr(self, "_model"):
            self._model.writer.is_abandoned.set()
        self._batcher.close()
        self._thread.shutdown(cancel_futures=True)
        vars(self).pop("_model", None)  # A traceback would keep it on the GPU.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        if not hasattr(self, "_model"):
            earlier = None if settings.player == self.info else settings.player
            is_settled = bool(earlier or self._player.audited)
            await in_callers_thread(lambda: self._load(earlier))  # Where Ctrl-C can interrupt it.
            await in_callers_thread(lambda: self._fit(settings, is_settled=is_settled))
        self.at_once = 1
        found = await self._warm_up_in_words(settings)
        self._ms_a_token_alone = min(r.latency_ms / (r.tokens_out or 1) for r in found.replies)
        self.at_once = self._most_in_a_batch = self._batch_size(settings)
        self._is_timed = is_timed
        return found

    def _load(self, earlier: PlayerInfo | None) -> None:
        player, is_image = self._player, self.info.view == IMAGE
        with _plain_errors(f"cannot load {player.checkpoint.model.place}"):
            from pacbench.players.hf.model import LoadedModel

            checkpoint, device = player.pinned(earlier), player.settings.device
            model = LoadedModel(checkpoint, self._keywords, device, is_image, player.model_cache)
        checkpoint = checkpoint._replace(dtype=model.dtype)
        if earlier:  # Only now is it known what the dtype `auto` means.
            checkpoint.require_as(earlier, self.info)
        self._model, self.info = model, checkpoint.described(self.info)
        self.via = FILES if checkpoint.folders else WEIGHTS

    def _fit(self, settings: Settings, *, is_settled: bool) -> None:
        from pacbench.players.hf.fitting import fit

        model, info = self._model, self.info
        name = f"{info.model}, an adapter on {info.base}," if info.base else info.model
        how = "writes its replies" if self._writes else "scores the legal directions"
        self.notifier.say(f"{name} runs on {listing(model.devices)} in {model.dtype}, and {how}.")
        template, switches = model.prompter.template, self._keywords["chat_template_kwargs"]
        if template and any(template.takes(key) and not switches[key] for key in _THINKING_KEYS):
            self.overrides.note([THINKING_OFF])
        with _plain_errors(f"{info.model} failed"):
            fit(model, settings, info, self.notifier, writes=self._writes, is_settled=is_settled)

    def _batch_size(self, settings: Settings) -> int:
        wanted = self._parallel or self._model.usual_batch
        if wanted == 1:
            return 1
        if settings.clock != PAUSED:
            hindrance = "the realtime clock times each alone"
        elif (self._writes or self.info.temperature) and self._model.dtype != FLOAT32:
            hindrance = (
                f"a batch would change its replies in {self._model.dtype}, and an audit could not "
                f"repeat them. With {option('dtype', FLOAT32)} it can take many"
            )
        elif not self._model.network.shortcuts.batches:
            hindrance = "a batch changes this model's answers"
        else:
            self.notifier.say(f"It answers up to {wanted} questions at once.")
            return wanted
        if self._parallel or settings.clock == PAUSED:
            self.notifier.say(f"It answers one question at a time, as {hindrance}.")
        return 1

    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        """Answers one question. The reply never counts as blank, as no provider can drop it."""
        if self.at_once == 1:
            return await in_callers_thread(lambda: self._replies([referee])[0]), False
        reply = await self._batcher.ask(referee)
        # An audit asks each question alone, so only its time alone may decide a timeout.
        alone_ms = self._ms_a_token_alone * (reply.tokens_out or 1)
        if self._is_timed and max(alone_ms, reply.latency_ms) > referee.deadline_ms:
            (reply,) = await self._replies_in_the_thread([referee])
        return reply, False

    async def _replies_in_the_thread(self, referees: Sequence[Referee]) -> list[Reply]:
        return await asyncio.wrap_future(self._thread.submit(self._replies, referees))

    def _replies(self, referees: Sequence[Referee]) -> list[Reply]:
        from pacbench.players.hf.model import is_out_of_memory

        replies: list[Reply] = []
        with _plain_errors(f"{self.info.model} failed"):
            while batch := referees[len(replies) :][: self._most_in_a_batch]:
                try:
                    replies += self._timed_replies(batch)
                except Exception as error:
                    if len(batch) == 1 or not is_out_of_memory(error):
                        raise
                    self._most_in_a_batch = len(batch) // 2
                    fewer = count(self._most_in_a_batch, "question")
                    self.notifier.say(f"Memory ran out, so it now answers {fewer} at once.")
        return replies

    def _timed_replies(self, referees: Sequence[Referee]) -> list[Reply]:
        """Answers one batch. Each reply's latency is its share of the time."""
        from pacbench.players.hf.model import Question

        temperature = self.info.temperature or 0
        asked = [
            Question(chat_messages(each, self.info), each.legal(), temperature, luck_of(each))
            for each in referees
        ]
        started, replies = time.perf_counter(), []
        if self._writes:
            written = self._model.write(asked, self.info.max_tokens or _USUAL_TOKEN_LIMIT)
            kept_length = self._player.settings.keep_thoughts
            for referee, each in zip(referees, written, strict=True):
                reply = read_writing(each.writing, referee, self.info, kept_length)
                reply.tokens_in, reply.tokens_out = each.tokens_in, each.tokens_out
                replies.append(reply)
        else:
            for question, odds in zip(asked, self._model.odds(asked), strict=True):
                replies.append(reply := Reply(ANSWER))
                reply.odds, reply.legal_mass, reply.tokens_in = odds
                if temperature:
                    reply.choice = sampled_move(odds.shares, temperature, question.luck)
        whole_ms = 1000 * (time.perf_counter() - started)
        ms_a_token = whole_ms / sum(reply.tokens_out or 1 for reply in replies)
        for reply in replies:
            reply.latency_ms = math.ceil(ms_a_token * (reply.tokens_out or 1))
        return replies


@contextmanager
def _plain_errors(what_failed: str) -> Iterator[None]:
    """Turns a library's error, such as a lack of memory, into one that stops the job unscored."""
    try:
        yield
    except PacbenchError:
        raise
    except Exception as error:  # The Hub, the file formats and each model raise their own.
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
            remedy = 'in a clone of pacbench, run `pip install ".[hf]"`'
            raise UsageError(f"{PREFIX} needs {error.name}: {remedy}") from error
        why = shorten(printable(" ".join(str(error).split())), 300) or type(error).__name__
        if "trust_remote_code" in str(error):
            why = "it needs code of its own, which pacbench never runs. "
            why += "Put it behind `pacbench serve`"
        raise EndpointError(f"{what_failed}: {why}") from error
