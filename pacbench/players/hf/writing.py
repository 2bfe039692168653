"""Written replies, for several questions at once. They are greedy, so an audit gets the same."""

import threading
from collections.abc import Sequence
from typing import Any

import torch
import transformers

from pacbench.players.hf.endings import Endings
from pacbench.players.hf.network import Network, can_mask_gaps
from pacbench.players.hf.prompting import Prompt

# Finished replies stay in a batch until they have wasted this many steps for each unfinished one.
# That is about what it costs to start again without them.
_STEPS_TO_START_AGAIN = 64


class Draft:
    def __init__(self, prompt: Prompt, room: int) -> None:
        self.prompt, self.room = prompt, room
        self.tokens: list[int] = []
        self.has_ended = False

    @property
    def is_open(self) -> bool:
        return not self.has_ended and len(self.tokens) < self.room


class Writer:
    def __init__(self, network: Network, endings: Endings) -> None:
        self._network, self._endings = network, endings
        self.is_abandoned = threading.Event()
        # None of the checkpoint's own ways of decoding is kept, such as a penalty for repeats.
        own = network.module.generation_config
        starts = ("decoder_start_token_id", "forced_bos_token_id") if network.is_seq2seq else ()
        network.module.generation_config = transformers.GenerationConfig(
            **{key: getattr(own, key, None) for key in starts},
            bos_token_id=own.bos_token_id,
            do_sample=False,
            use_cache=True,
        )

    def finish(self, drafts: Sequence[Draft]) -> None:
        while (
            rest := [each for each in drafts if each.is_open]
        ) and not self.is_abandoned.is_set():
            rest = rest if self._network.shortcuts.batches else rest[:1]
            is_new = self._network.is_seq2seq
            prompts = [each.prompt.followed_by([] if is_new else each.tokens) for each in rest]
            room = min(each.room - len(each.tokens) for each in rest)
            self._generate(prompts, room, stopping_criteria=[TokenCollector(self, rest)])

    def first_steps(self, prompts: Sequence[Prompt]) -> Any:
        """The log-likelihoods of the best tokens, for a proof: alone, and in a batch if it can."""
        alone = [[prompt] for prompt in prompts]
        # The lone one comes last, to show anything that a batch leaves behind.
        groups = [*([prompts] if self._network.shortcuts.batches else alone), *alone[:1]]
        outputs = (
            self._generate(group, 2, output_logits=True, return_dict_in_generate=True)
            for group in groups
        )
        logits = torch.cat([torch.stack(output.logits, 1) for output in outputs])
        return logits.log_softmax(-1).topk(8).values

    def _generate(self, prompts: Sequence[Prompt], room: int, **options: Any) -> Any:
        network = self._network
        cache, known = network.known_start(prompts)
        if len(prompts) > 1 and not can_mask_gaps(cache):
            cache, known = None, 0
        inputs = network.inputs(prompts, None if network.is_seq2seq else known)
        inputs |= {"cache": cache} if known else {}
        return network.module.generate(**inputs, max_new_tokens=room, **options)

    def has_ended(self, tokens: list[int]) -> bool:
        return self._endings.has_ended(tokens)

    def is_wasteful(self, wasted_steps: int, unfinished: int) -> bool:
        return not self._network.is_seq2seq and wasted_steps > _STEPS_TO_START_AGAIN * unfinished


class TokenCollector:
    """As `generate`'s stopping criterion, it takes down each token."""

    def __init__(self, writer: Writer, drafts: Sequence[Draft]) -> None:
        self._writer, self._drafts = writer, drafts
        self._wasted_steps = 0

    def __call__(self, rows: Any, *_: object, **__: object) -> Any:
        for draft, token in zip(self._drafts, rows[:, -1].tolist(), strict=True):
            if draft.is_open:
                draft.tokens.append(token)
                draft.has_ended = self._writer.has_ended(draft.tokens)
            else:
                self._wasted_steps += 1
        unfinished = sum(draft.is_open for draft in self._drafts)
        is_over = (
            not unfinished
            or self._writer.is_wasteful(self._wasted_steps, unfinished)
            or self._writer.is_abandoned.is_set()
        )
        return torch.full((len(rows),), is_over, device=rows.device)
