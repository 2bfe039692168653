"""The one reader of written replies. When in doubt it refuses: a guess would be scored."""

from collections.abc import Sequence
from typing import NamedTuple

from pacbench.errors import UnusableAnswerError
from pacbench.game.referee import ANSWER, Reply
from pacbench.prompts.reading.answers import Token, odds_behind, odds_of_only_word
from pacbench.prompts.reading.notes import NotedReply, split_noted_reply
from pacbench.prompts.reading.thoughts import split_reply
from pacbench.prompts.reading.words import bare_direction, directions_in, sentences, tidy

# Replays store these, and an agent is told them on its next turn, so their wording is fixed.
HIT_TOKEN_LIMIT = "the reply ran out of room before its answer"  # Agents' prompts quote it.
CALLED_A_TOOL = "the model called a tool, and wrote no answer"

_LONGEST_READ = 20_000  # characters


class Writing(NamedTuple):
    """A model's written reply, in the same form for every protocol."""

    text: str
    thought: str = ""
    has_thought: bool = False  # Also where the server shows none of it.
    is_cut_off: bool = False
    refusal: str | None = None
    tokens: Sequence[Token] = ()
    has_tool_call: bool = False
    note: str | None = None  # For its next turn.
    may_hold_a_note: bool = False  # In a form of its own, so only a stated answer counts.
    open_note: str = ""  # All from the start of a note that has no proper end.

    def without_tags(self, prefill: str | None, *, has_notes: bool = False) -> "Writing":
        """Leaves only the answer in the text: no thought, note, invented turn or prefill."""
        whole = self.text.removeprefix(prefill or "")
        split = split_noted_reply(whole) if has_notes else NotedReply(split_reply(whole), None)
        text, thought, run_on = split.parts
        has_tokens = split.ends_in_its_move and not directions_in(run_on.lower())
        return self._replace(
            text=text,
            thought="\n".join(filter(None, [self.thought.strip(), thought])),
            has_thought=self.has_thought or bool(self.thought.strip()) or bool(thought),
            is_cut_off=self.is_cut_off and not run_on,
            tokens=self.tokens if has_tokens else (),
            note=self.note if split.note is None else split.note,
            may_hold_a_note=has_notes and "note" in text.lower(),
            open_note=split.unread or self.open_note,
        )

    @property
    def is_bare(self) -> bool:
        return bare_direction(self.text) is not None


def read_move(
    writing: Writing, legal: Sequence[str], prefill: str | None = None, *, is_sampled: bool = False
) -> Reply:
    """Returns the move. Raises UnusableAnswerError unless the model plainly meant just one.

    A sampled reply means the move that it wrote, whichever its odds favour.
    """
    if writing.refusal:
        raise UnusableAnswerError(writing.refusal)
    if writing.has_tool_call and not writing.text.strip():
        raise UnusableAnswerError(CALLED_A_TOOL)
    is_one_word = len(writing.text.split()) == 1 and (writing.is_bare or writing.is_cut_off)
    is_preceded = writing.has_thought or writing.note is not None  # Its first tokens are those.
    if is_one_word and not (is_preceded or is_sampled):
        odds = odds_of_only_word(writing.tokens, writing.text, legal)
        if odds:  # The reply is no more than its odds, so they decide.
            return Reply(ANSWER, odds=odds)
    move = _written_move(writing, prefill)
    odds = odds_behind(move, writing.tokens, writing.text, is_preceded, legal)
    is_favoured = odds and max(legal, key=lambda way: odds.get(way, 0)) == move
    return Reply(ANSWER, odds=(odds or None) if is_favoured or is_sampled else None, choice=move)


def opening_move(writing: Writing) -> str | None:
    """Returns the move that a reply opens with, if its first words would have been enough."""
    from pacbench.prompts.reading import prose

    if writing.has_thought:
        return None
    text = tidy(writing.text[:_LONGEST_READ]) + ("" if writing.is_cut_off else "\n")
    return bare_direction(writing.text) or prose.plain_move(text, is_cut_off=True)


def _written_move(writing: Writing, prefill: str | None) -> str:
    # Its patterns are slow to compile, and most players never write.
    from pacbench.prompts.reading import prose

    text, is_cut_off = writing.text, writing.is_cut_off
    if move := bare_direction(text) or prose.stated_move(text[-_LONGEST_READ:], is_cut_off):
        return move
    if text and len(text) <= _LONGEST_READ and not writing.may_hold_a_note:
        if not is_cut_off and (move := prose.labelled_move(tidy(text))):
            return move
        others = set(prose.labelled_moves(list(sentences(tidy(text)))).values())
        for reading in [text, f"{prefill.strip()} {text}"] if prefill else [text]:
            if (move := prose.plain_move(tidy(reading), is_cut_off)) and others <= {move}:
                return move
    if is_cut_off:
        raise UnusableAnswerError(f"{HIT_TOKEN_LIMIT}: {text or 'empty'}")
    if writing.open_note:
        raise UnusableAnswerError(
            f"the note has no proper end, so it hides any answer: {writing.open_note}"
        )
    if not text:
        raise UnusableAnswerError("the model wrote no answer")
    raise UnusableAnswerError(f"the reply names no single direction: {text}")
