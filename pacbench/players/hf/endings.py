"""Where a model's reply ends, and which part of its tokens is the answer."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from pacbench.players.hf.prompting import Prompter
from pacbench.prompts.reading import Writing
from pacbench.prompts.reading.thoughts import split_reply
from pacbench.prompts.reading.words import directions_in


class Endings:
    """Trainers often change one of the places that name the last token, and not the others."""

    def __init__(self, prompter: Prompter, configs: Iterable[Any]) -> None:
        self._prompter = prompter
        tokenizer = prompter.tokenizer
        named = [getattr(config, "eos_token_id", None) for config in (*configs, tokenizer)]
        self._last_tokens = {
            token for each in named for token in (each if isinstance(each, list) else [each])
        }
        added = {
            n: each for n, each in tokenizer.added_tokens_decoder.items() if each.content.strip()
        }
        after = prompter.template.after_an_answer if prompter.template else ""
        ends = [n for n in prompter.tokens(after) if n in added and n != tokenizer.unk_token_id]
        self._last_tokens.update(ends[:1])
        # A template may part the turns with plain words. Mere punctuation could be in a reply.
        worded = (line.strip() for line in after.splitlines() if re.search(r"\w", line))
        self._last_words = "" if ends else next(worded, "")
        marks = [each.content for each in added.values() if each.special]
        longest_first = sorted(
            (mark for mark in marks if not mark.isalpha()), key=len, reverse=True
        )
        self._marks = re.compile("|".join(map(re.escape, longest_first)) or "(?!)")

    def has_ended(self, tokens: Sequence[int]) -> bool:
        if tokens[-1] in self._last_tokens:
            return True
        words = self._last_words
        return bool(words) and words in self._prompter.decoded(tokens[-len(words) - 1 :])

    def text(self, tokens: Sequence[int]) -> str:
        """With its special tokens, which may mark a thought."""
        text = self._prompter.decoded([token for token in tokens if token not in self._last_tokens])
        return text.partition(self._last_words)[0] if self._last_words else text

    def read(self, text: str, *, is_cut_off: bool) -> Writing:
        said, thought, run_on = split_reply(text)
        is_cut_off = is_cut_off and not run_on
        # A special token that is left may mark a thought in some way of the model's own.
        parts = self._marks.split(said)
        named = {frozenset(ways) for part in parts if (ways := directions_in(part.lower()))}
        is_unclear = len(named) > 1 or (is_cut_off and len(parts) > 1 and not parts[0].strip())
        refusal = "special tokens leave it unclear which part of the reply is the answer"
        return Writing(
            "\n".join(filter(None, map(str.strip, parts))),
            self._marks.sub(" ", thought).strip() or thought,
            is_cut_off=is_cut_off,
            refusal=refusal if is_unclear else None,
        )
