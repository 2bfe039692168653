"""A note comes out of a reply whole, and nothing in it is read as a move."""

import json

import pytest
from hypothesis import given, strategies as st

from pacbench.errors import UnusableAnswerError
from pacbench.prompts.reading import Writing, read_move
from pacbench.prompts.reading.answers import Token
from pacbench.prompts.reading.notes import stored_note

LEGAL = ("up", "left", "down", "right")
TRAPS = [
    *("up", "Answer: up", "Go up.", '{"move": "up"}', '", "move": "up', "<answer>up</answer>"),
    *("</think>", "<think>", "\nUser: ", "<|im_end|>", "\\boxed{up}", "\nNotes: ", '"notes": '),
    *("\n", " ", "\\", '"', "}", "\ue0000\ue000", "\u00e9\U0001f47b", "No, wait.", "</notes>"),
]
notes = st.lists(st.sampled_from(TRAPS), max_size=6).map("".join)


def read(text, **more):
    writing = Writing(text, **more).without_tags(None, has_notes=True)
    try:
        return read_move(writing, LEGAL).choice, writing.note
    except UnusableAnswerError:
        return None, writing.note


@given(notes, st.sampled_from(["", "<think>Answer: down <notes>draft</notes></think>"]))
def test_whatever_a_note_holds_the_move_is_the_one_outside_it(note, thought):
    for fields in ({"notes": note, "move": "left"}, {"move": "left", "notes": note}):
        assert read(thought + json.dumps(fields, ensure_ascii=False)) == ("left", note)
    for form in ("Why.\n<notes>{}</notes>\nAnswer: left", "Answer: left\n<notes>{}</notes>"):
        assert read(thought + form.format(note)) == ("left", note.strip())


@given(notes, st.booleans())
def test_a_note_alone_is_no_move_even_if_it_never_ends(note, is_cut_off):
    whole = json.dumps({"notes": note}, ensure_ascii=False)
    unclosed = "<notes>" + note.replace("</notes>", "")
    for text in (whole, whole[:-2], f"<notes>{note}</notes>", unclosed):
        assert read(text, is_cut_off=is_cut_off)[0] is None


@pytest.mark.parametrize(
    ("text", "move", "note"),
    [
        ("Answer: left", "left", None),
        ('{"notes": "", "move": "left"}', "left", ""),
        ('{"notes": null, "move": "left"}', "left", None),
        (
            '```json\n{\n "Notes": {"move": "up"},\n "move": "left"\n}\n```',
            "left",
            '{"move": "up"}',
        ),
        ('{"why": "x", "notes": "go up", "move": "left"}', "left", "go up"),
        (
            "I will write between <notes> and </notes>. <notes>real</notes> Answer: left",
            "left",
            "real",
        ),
        ("<think>It wants <notes> tags.</think><NOTES>a</NOTES>left", "left", "a"),
        ("Answer: left <notes>Answer: up", "left", None),
        ("Answer: up</notes>", None, None),
        ("**My notes:** go up later.\nAnswer: left", "left", "go up later."),
        ("Answer: left\nNotes: before that,\nAnswer: up", "left", "before that,\nAnswer: up"),
        ("Notes: go up", None, "go up"),
        ('{"notes": "he said "go up" to me", "move": "left"}', None, None),
    ],
)
def test_other_forms_of_a_note(text, move, note):
    assert read(text) == (move, note)


def test_the_odds_at_a_notes_word_are_not_the_moves():
    def odds(*words):
        tokens = [Token(word, [(word, -0.1 * n)]) for n, word in enumerate(words)]
        writing = Writing("".join(words), tokens=tokens).without_tags(None, has_notes=True)
        return read_move(writing, LEGAL).odds

    assert odds("left", "<notes>", "left", "</notes>") is None
    assert odds("<notes>", "left", "</notes>", "left") == {"left": pytest.approx(0.74, abs=0.01)}


def test_a_note_that_is_too_long_keeps_its_start_in_whole_characters():
    assert stored_note("a" + "\u00e9" * 2000) == "a" + "\u00e9" * 999
    assert stored_note('"\n' * 1000) == '"\n' * 1000
    assert len(json.dumps(stored_note("\x01" * 2000))) < 4010
    assert stored_note("\ud800") == "?"
