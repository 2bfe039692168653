"""`hf/NAME` during one job: it is loaded and proved in the warm-up, and then asked."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from pacbench._util.blocking import pause
from pacbench._util.options import option
from pacbench._util.text import count, listing, printable, shorten
from pacbench.errors import EndpointError, PacbenchError, UsageError
from pacbench.game.referee import ANSWER, PAUSED, Referee, Reply
from pacbench.game.replay.fresh import FILES, WEIGHTS
from pacbench.game.replay.overrides import THINKING_OFF
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.player_settings import HfSettings
from pacbench.players.chat import read_writing
from pacbench.players.hf.batching import Batcher
from pacbench.players.hf.checkpoint import FLOAT32, Checkpoint
from pacbench.players.hf.source import PREFIX
from pacbench.players.http.presets import OFF
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext
from pacbench.players.warmup import WarmUp
from pacbench.prompts.questions.messages import chat_messages
from pacbench.prompts.questions.prompts import PROMPTS
from pacbench.prompts.questions.views import IMAGE

if TYPE_CHECKING:
    from pacbench.players.hf.model import LoadedModel

THINKING_SWITCHES = ("enable_thinking", "thinking")  # As chat templates name them.

_USUAL_ROOM = 2048
_EXTRA = ("torch", "transformers", "huggingface_hub", "peft", "accelerate")


class Setup(NamedTuple):
    checkpoint: Checkpoint
    settings: HfSettings
    keywords: Fields
    audited: PlayerInfo | None  # The recorded player that it is to repeat.
    model_cache: dict[object, Any] | None


class HubSession(LocalSession):
    shares_its_time = True
    _model: "LoadedModel"  # From the first warm-up on.

    def __init__(self, info: PlayerInfo, setup: Setup, context: JobContext) -> None:
        super().__init__(info, context._replace(at_once=1))
        self._setup, self._unsettled = setup, info
        self._parallel = context.at_once if context.is_parallel_chosen else None
        is_reasoning = info.prompt is not None and PROMPTS[info.prompt].invites_reasoning
        self._writes = bool(is_reasoning or info.max_tokens or info.think not in (None, OFF))
        self._batcher = Batcher(self._replies)
        self._most_in_a_batch = 1
        self._ms_a_token_alone = 0.0
        self._is_timed = False

    async def __aexit__(self, *_: object) -> None:
        await super().__aexit__()
        if hasattr(self, "_model"):
            self._model.writer.is_abandoned.set()
        self._batcher.close()
        vars(self).pop("_model", None)  # A traceback would keep it on the GPU.

    async def warm_up(self, settings: Settings, *, is_timed: bool = True) -> WarmUp:
        if not hasattr(self, "_model"):
            earlier = None if settings.player == self._unsettled else settings.player
            self._load(earlier)
            self._fit(settings, is_settled=bool(earlier or self._setup.audited))
        self.at_once = 1
        found = await self._warm_up_in_words(settings)
        self._ms_a_token_alone = min(r.latency_ms / (r.tokens_out or 1) for r in found.replies)
        self.at_once = self._most_in_a_batch = self._batch_size(settings)
        self._is_timed = is_timed
        return found

    def _load(self, earlier: PlayerInfo | None) -> None:
        setup = self._setup
        with loading_errors(setup.checkpoint):
            from pacbench.players.hf.model import LoadedModel

            checkpoint = setup.checkpoint.pinned(earlier or setup.audited)
            if earlier:  # Before the slow part.
                checkpoint.require_as(earlier, self.info)
            has_pictures = self.info.view == IMAGE
            model = LoadedModel(
                checkpoint, setup.keywords, setup.settings.device, has_pictures, setup.model_cache
            )
        checkpoint = checkpoint._replace(dtype=model.dtype)
        if earlier:
            checkpoint.require_as(earlier, self.info)
        self._model, self.info = model, checkpoint.described(self.info)
        self.via = WEIGHTS if checkpoint.is_on_the_hub else FILES

    def _fit(self, settings: Settings, *, is_settled: bool) -> None:
        from pacbench.players.hf import fitting

        model, info = self._model, self.info
        name = f"{info.model}, an adapter on {info.base}," if info.base else info.model
        how = "writes its replies" if self._writes else "scores the legal directions"
        self.notifier.say(f"{name} runs on {listing(model.devices)} in {model.dtype}, and {how}.")
        template, switches = model.prompter.template, self._setup.keywords["chat_template_kwargs"]
        if template and any(template.takes(key) and not switches[key] for key in THINKING_SWITCHES):
            self.overrides.note([THINKING_OFF])
        questions = fitting.trial_questions(settings, info)
        with self._failing_plainly():
            for warning in fitting.fit(model, questions, info, writes=self._writes):
                self.notifier.warn(warning)
            if not self._writes:
                fitting.check_mass(model, questions, self.notifier, is_settled=is_settled)

    def _batch_size(self, settings: Settings) -> int:
        wanted = self._parallel or self._model.usual_batch
        if wanted == 1:
            return 1
        if settings.clock != PAUSED:
            hindrance = "the realtime clock times each alone"
        elif self._writes and self._model.dtype != FLOAT32:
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
        return await self._reply(referee), False  # No provider stands between, to drop its words.

    async def _reply(self, referee: Referee) -> Reply:
        if self.at_once == 1:
            await pause(0)  # So that Ctrl-C is heard, if there is an event loop.
            return self._replies([referee])[0]
        reply = await self._batcher.together(referee)
        # Company must neither cause a timeout nor hide one, as an audit asks each question alone.
        alone_ms = self._ms_a_token_alone * (reply.tokens_out or 1)
        if self._is_timed and max(alone_ms, reply.latency_ms) > referee.deadline_ms:
            return await self._batcher.alone(referee)
        return reply

    def _replies(self, referees: Sequence[Referee]) -> list[Reply]:
        from pacbench.players.hf.model import is_out_of_memory

        replies: list[Reply] = []
        with self._failing_plainly():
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
        """Each one's latency is its share of the time."""
        from pacbench.players.hf.model import Question

        asked = [Question(chat_messages(each.game, self.info), each.legal()) for each in referees]
        started, replies = time.perf_counter(), []
        if self._writes:
            written = self._model.write(asked, self.info.max_tokens or _USUAL_ROOM)
            for referee, each in zip(referees, written, strict=True):
                reply = read_writing(
                    each.writing, referee, self.info.prefill, self._setup.settings.keep_thoughts
                )
                reply.tokens_in, reply.tokens_out = each.tokens_in, each.tokens_out
                replies.append(reply)
        else:
            for odds in self._model.odds(asked):
                replies.append(reply := Reply(ANSWER))
                reply.odds, reply.legal_mass, reply.tokens_in = odds
        ms_a_token = (
            1000 * (time.perf_counter() - started) / sum(r.tokens_out or 1 for r in replies)
        )
        for reply in replies:
            reply.latency_ms = math.ceil(ms_a_token * (reply.tokens_out or 1))
        return replies

    @contextmanager
    def _failing_plainly(self) -> Iterator[None]:
        try:
            yield
        except PacbenchError:
            raise
        except Exception as error:  # Such as a lack of memory, which is no move of the model's.
            raise EndpointError(f"{self.info.model} failed: {_first_words(error)}") from error


@contextmanager
def loading_errors(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except PacbenchError:
        raise
    except Exception as error:  # The Hub, the file formats and each model raise their own.
        raise _loading_error(checkpoint.model.place, error) from error


def _loading_error(place: str, error: Exception) -> PacbenchError:
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
        return UsageError(
            f'{PREFIX} needs {error.name}: in a clone of pacbench, run `pip install ".[hf]"`'
        )
    if "trust_remote_code" in str(error):
        cause = (
            "it needs code of its own, which pacbench never runs. Put it behind `pacbench serve`"
        )
    else:
        cause = _first_words(error)
    return EndpointError(f"cannot load {place}: {cause}")


def _first_words(error: Exception) -> str:
    return shorten(printable(" ".join(str(error).split())), 300) or type(error).__name__
