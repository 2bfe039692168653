"""Generates written replies in batches, greedily or from a seed, so an audit gets the same ones."""

import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from pacbench.game.engine.chance import draw
from pacbench.players.hf.borrowing import changed
from pacbench.players.hf.network import Network, can_mask_gaps
from pacbench.players.hf.prompting import Prompt, Prompter
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.words import directions_in

# Finished replies stay in a batch until they have wasted this many steps for each unfinished one.
# That is about what it costs to start again without them.
_STEPS_TO_START_AGAIN = 64


class Endings:
    """Finds where a reply ends, and which part of it is the answer."""

    def __init__(self, prompter: Prompter, configs: Iterable[Any]) -> None:
        self._prompter = prompter
        tokenizer = prompter.tokenizer
        # Trainers often change one of the places that name the last token, and not the others.
        named = [getattr(config, "eos_token_id", None) for config in (*configs, tokenizer)]
        self._last_tokens = {
            token for each in named for token in (each if isinstance(each, list) else [each])
        }
        added = {n: e for n, e in tokenizer.added_tokens_decoder.items() if e.content.strip()}
        after = prompter.template.after_an_answer if prompter.template else ""
        ends = [n for n in prompter.tokens(after) if n in added and n != tokenizer.unk_token_id]
        self._last_tokens.update(ends[:1])
        # A template may part the turns with plain words. Mere punctuation could be in a reply.
        worded = (line.strip() for line in after.splitlines() if re.search(r"\w", line))
        self._last_words = "" if ends else next(worded, "")
        special = [e.content for e in added.values() if e.special and not e.content.isalpha()]
        special.sort(key=len, reverse=True)
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")

    def has_ended(self, tokens: Sequence[int]) -> bool:
        if tokens[-1] in self._last_tokens:
            return True
        words = self._last_words
        return bool(words) and words in self._prompter.decoded(tokens[-len(words) - 1 :])

    def text(self, tokens: Sequence[int]) -> str:
        """Decodes a reply. It keeps the special tokens, which may delimit a thought."""
        text = self._prompter.decoded([token for token in tokens if token not in self._last_tokens])
        return text.partition(self._last_words)[0] if self._last_words else text

    def read(self, text: str, *, is_cut_off: bool, has_notes: bool = False) -> Writing:
        split = Writing(text, is_cut_off=is_cut_off).without_tags(None, has_notes=has_notes)
        said, thought, is_cut_off = split.text, split.thought, split.is_cut_off
        # A special token that is left may mark a thought in some way of the model's own.
        parts = self._special.split(said)
        named = {frozenset(ways) for part in parts if (ways := directions_in(part.lower()))}
        is_unclear = len(named) > 1 or (is_cut_off and len(parts) > 1 and not parts[0].strip())
        refusal = "special tokens leave it unclear which part of the reply is the answer"
        return Writing(
            "\n".join(filter(None, map(str.strip, parts))),
            self._special.sub(" ", thought).strip() or thought,
            is_cut_off=is_cut_off,
            refusal=refusal if is_unclear else None,
            open_note=split.open_note,
            note=split.note and self._special.sub(" ", split.note),  # Or they would act as tokens.
        )


@dataclass
class Draft:
    """A reply that is being written."""

    prompt: Prompt
    token_limit: int
    temperature: float = 0
    luck: int = 0
    tokens: list[int] = field(default_factory=list)
    has_ended: bool = False

    @property
    def is_open(self) -> bool:
        return not self.has_ended and len(self.tokens) < self.token_limit

    def with_noise(self, scores: Any) -> Any:
        """Returns scores whose highest is a sample of the next token, by the Gumbel-max trick."""
        dice = torch.Generator().manual_seed(draw(self.luck, f"token:{len(self.tokens)}", 1 << 32))
        uniform = torch.rand(len(scores), generator=dice, dtype=torch.float64)
        return scores - self.temperature * uniform.log().neg().log().float().to(scores.device)


class Writer:
    def __init__(self, network: Network, endings: Endings) -> None:
        self._network, self._endings = network, endings
        self.is_abandoned = threading.Event()
        # None of the checkpoint's own ways of decoding is kept, such as a penalty for repeats.
        own = network.core.generation_config
        starts = ("decoder_start_token_id", "forced_bos_token_id") if network.is_seq2seq else ()
        self._decoding = transformers.GenerationConfig(
            **{key: getattr(own, key, None) for key in starts},
            bos_token_id=own.bos_token_id,
            do_sample=False,
            use_cache=True,
        )

    def finish(self, drafts: Sequence[Draft]) -> Sequence[Draft]:
        """Writes until every draft has ended or reached its token limit."""
        while not self.is_abandoned.is_set() and (rest := [d for d in drafts if d.is_open]):
            self._extend(rest if self._network.shortcuts.batches else rest[:1])
        return drafts

    def _extend(self, drafts: Sequence[Draft]) -> None:
        """Writes on in one batch, until it is cheaper to start again without the finished ones."""
        is_seq2seq, wasted_steps = self._network.is_seq2seq, 0

        def collect(rows: Any, *_: object, **__: object) -> Any:
            nonlocal wasted_steps
            for draft, token in zip(drafts, rows[:, -1].tolist(), strict=True):
                if draft.is_open:
                    draft.tokens.append(token)
                    draft.has_ended = self._endings.has_ended(draft.tokens)
                else:
                    wasted_steps += 1
            unfinished = sum(draft.is_open for draft in drafts)
            is_wasteful = not is_seq2seq and wasted_steps > _STEPS_TO_START_AGAIN * unfinished
            is_over = not unfinished or is_wasteful or self.is_abandoned.is_set()
            return torch.full((len(rows),), is_over, device=rows.device)

        def sample(_: Any, scores: Any) -> Any:
            return torch.stack(list(map(Draft.with_noise, drafts, scores)))

        prompts = [each.prompt.followed_by([] if is_seq2seq else each.tokens) for each in drafts]
        token_limit = min(each.token_limit - len(each.tokens) for each in drafts)
        samplers = [sample] if any(draft.temperature for draft in drafts) else []
        self._generate(prompts, token_limit, stopping_criteria=[collect], logits_processor=samplers)

    def first_steps(self, prompts: Sequence[Prompt]) -> Any:
        """Returns the log-likelihoods of the best first tokens, for checking the shortcuts."""
        alone = [[prompt] for prompt in prompts]
        # The lone one comes last, to show anything that a batch leaves behind.
        groups = [*([prompts] if self._network.shortcuts.batches else alone), *alone[:1]]
        outputs = (
            self._generate(group, 2, output_logits=True, return_dict_in_generate=True)
            for group in groups
        )
        logits = torch.cat([torch.stack(output.logits, 1) for output in outputs])
        return logits.log_softmax(-1).topk(8).values

    def _generate(self, prompts: Sequence[Prompt], token_limit: int, **options: Any) -> Any:
        network = self._network
        cache, known = network.cached_prefix(prompts)
        if len(prompts) > 1 and not can_mask_gaps(cache):
            cache, known = None, 0
        inputs = network.inputs(prompts, None if network.is_seq2seq else known)
        inputs |= {"cache": cache} if known else {}
        with changed(
            (each, "generation_config", self._decoding) for each in (network.core, network.module)
        ):
            return network.module.generate(**inputs, max_new_tokens=token_limit, **options)
