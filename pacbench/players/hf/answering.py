"""Puts a game's questions to a loaded model, for a job and for a trainer's callback alike."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import count, listing
from pacbench.errors import UsageError
from pacbench.game.referee import ANSWER, PAUSED, Referee, Reply
from pacbench.game.replay.player_info import Fields, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.player_settings import think_level
from pacbench.players.chat import read_writing
from pacbench.players.hf.failures import is_out_of_memory, plain_errors
from pacbench.players.hf.sampling import luck_of, sampled_move
from pacbench.players.hf.source import FLOAT32
from pacbench.players.http.presets import OFF
from pacbench.players.warmup import longest_question
from pacbench.prompts.questions.messages import chat_messages
from pacbench.prompts.questions.prompts import PROMPTS

if TYPE_CHECKING:
    from pacbench.players.hf.model import LoadedModel

_THINKING_KEYS = ("enable_thinking", "thinking")  # As chat templates name them.
_KEYWORD_GROUPS = ("chat_template_kwargs", "mm_processor_kwargs")  # vLLM's names for them.
_USUAL_TOKEN_LIMIT = 2048


def keywords_of(info: PlayerInfo) -> Fields:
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


class Answerer:
    def __init__(
        self, model: "LoadedModel", info: PlayerInfo, thought_length: int, notifier: Notifier
    ) -> None:
        self.model, self.info = model, info
        self.most_in_a_batch = 1
        self._thought_length, self._notifier = thought_length, notifier
        is_reasoning = info.prompt is not None and PROMPTS[info.prompt].invites_reasoning
        self._writes = bool(is_reasoning or info.max_tokens or info.think not in (None, OFF))
        self._token_limit = (info.max_tokens or _USUAL_TOKEN_LIMIT) if self._writes else 0

    @property
    def has_thinking_off(self) -> bool:
        template = self.model.prompter.template
        switches = keywords_of(self.info)["chat_template_kwargs"]
        return any(template and template.takes(key) and not switches[key] for key in _THINKING_KEYS)

    def check_prompts(self, settings: Settings) -> None:
        """Raises EndpointError if a question cannot reach the model whole. It does not run it."""
        messages = chat_messages(longest_question(settings), self.info)
        self.model.prompter.require_whole(messages)
        self.model.network.require_known([self.model.prompter.prompt(messages)])

    def fit(self, settings: Settings, *, is_settled: bool) -> None:
        from pacbench.players.hf.fitting import fit

        model, info, notifier = self.model, self.info, self._notifier
        name = f"{info.model}, an adapter on {info.base}," if info.base else info.model
        how = "writes its replies" if self._writes else "scores the legal directions"
        notifier.say(f"{name} runs on {listing(model.devices)} in {model.dtype}, and {how}.")
        with plain_errors(f"{info.model} failed"):
            fit(
                model,
                settings,
                info,
                notifier,
                token_limit=self._token_limit,
                is_settled=is_settled,
            )

    def batch_size(self, clock: str, parallel: int | None) -> int:
        wanted = parallel or self.model.usual_batch
        if wanted == 1:
            return 1
        if clock != PAUSED:
            hindrance = "the realtime clock times each alone"
        elif (self._writes or self.info.temperature) and self.model.dtype != FLOAT32:
            hindrance = (
                f"a batch would change its replies in {self.model.dtype}, and an audit could not "
                f"repeat them. With {option('dtype', FLOAT32)} it can take many"
            )
        elif not self.model.shortcuts.batches:
            hindrance = "a batch changes this model's answers"
        else:
            self._notifier.say(f"It answers up to {wanted} questions at once.")
            return wanted
        if parallel or clock == PAUSED:
            self._notifier.say(f"It answers one question at a time, as {hindrance}.")
        return 1

    def replies(self, referees: Sequence[Referee]) -> list[Reply]:
        replies: list[Reply] = []
        with plain_errors(f"{self.info.model} failed"):
            while batch := referees[len(replies) :][: self.most_in_a_batch]:
                try:
                    replies += self._timed_replies(batch)
                except Exception as error:
                    if len(batch) == 1 or not is_out_of_memory(error):
                        raise
                    self.most_in_a_batch = len(batch) // 2
                    fewer = count(self.most_in_a_batch, "question")
                    self._notifier.say(f"Memory ran out, so it now answers {fewer} at once.")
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
            written = self.model.write(asked, self._token_limit)
            for referee, each in zip(referees, written, strict=True):
                reply = read_writing(each.writing, referee, self.info, self._thought_length)
                reply.tokens_in, reply.tokens_out = each.tokens_in, each.tokens_out
                replies.append(reply)
        else:
            for question, odds in zip(asked, self.model.odds(asked), strict=True):
                replies.append(reply := Reply(ANSWER))
                reply.odds, reply.legal_mass, reply.tokens_in = odds
                if temperature:
                    reply.choice = sampled_move(odds.shares, temperature, question.luck)
        whole_ms = 1000 * (time.perf_counter() - started)
        ms_a_token = whole_ms / sum(reply.tokens_out or 1 for reply in replies)
        for reply in replies:
            reply.latency_ms = math.ceil(ms_a_token * (reply.tokens_out or 1))
        return replies
