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
    '<notes>{"notes": "a", "move": "up"}</notes>',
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
    if "</notes>" in note.partition("<notes>")[0] and "<notes>" in note:
        return  # That is two notes.
    for form in ("Why.\n<notes>{}</notes>\nAnswer: left", "Answer: left\n<notes>{}</notes>"):
        move, kept = read(thought + form.format(note))
        assert (move, kept.strip()) == ("left", note.strip())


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
        ("### Notes\nGo up.", None, "Go up."),
        ('{notes: "plan. Answer: right"}', None, "plan. Answer: right"),
        (r'{"notes": "map:\n\_/", "move": "up"}', "up", "map:\n\\_/"),
        ("<notes>\n   ##\n#  ##\n</notes>\nAnswer: up", "up", "   ##\n#  ##"),
        ("<notes>real</notes> is in <notes></notes>.\nAnswer: up", "up", "real"),
        ("Note to self: go up", None, None),
        ("[notes]Go up.[/notes]", None, None),
        ("<new_notes>Answer: up</new_notes>", None, "Answer: up"),
        ("Go left. <notes>a</notes>", "left", "a"),
        ('<notes>last reply was {"notes": "a", "move": "up"}', None, None),
        ("<notes>The form is <notes>x</notes>\nAnswer: up\nand so", None, None),
        ("<notes><notes>old</notes> new</notes> Answer: left", "left", "<notes>old</notes> new"),
        ("<notes>x</notes>\nAnswer: left\nIt is between <notes> and </notes>.", "left", "x"),
        ("From my notes: a ghost was near.\nAnswer: left", "left", None),
        ('{"notes": "he said "go up" to me", "move": "left"}', None, None),
    ],
)
def test_other_forms_of_a_note(text, move, note):
    assert read(text) == (move, note)


def test_a_note_with_no_end_is_given_as_the_reason():
    writing = Writing('{"notes": "a "b" c", "move": "up"}').without_tags(None, has_notes=True)
    with pytest.raises(UnusableAnswerError, match=r'no proper end.*"a "b" c", "move": "up"'):
        read_move(writing, LEGAL)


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
