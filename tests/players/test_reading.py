import math

import pytest
import yaml
from hypothesis import given, settings, strategies as st
from playing import DATA

from pacbench.errors import UnusableAnswerError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.prompts.reading import Writing, read_move
from pacbench.prompts.reading.answers import Token

CASES = yaml.safe_load((DATA / "written-replies.yaml").read_text("utf-8"))


def read(text, tokens=(), legal=DIRECTION_NAMES, prefill=None, **facts):
    listed = [
        Token(next(iter(top)), [(word, math.log(odds)) for word, odds in top.items()])
        for top in tokens
    ]
    return read_move(Writing(text, tokens=listed, **facts).without_tags(prefill), legal, prefill)


def move_of(text, **facts):
    try:
        return read(text, **facts).choice
    except UnusableAnswerError:
        return "invalid"


@pytest.mark.parametrize("kind", CASES)
def test_the_kept_cases(kind):
    expected = {text: move for move, texts in CASES[kind].items() for text in texts}
    found = {text: move_of(text, is_cut_off=kind == "cut off") for text in expected}
    assert {text: move for text, move in found.items() if move != expected[text]} == {}


REJECTIONS = [
    *("Not {}", "Never {}", "Don't go {}", "Do not turn {}", "Avoid {}", "Avoid going {}"),
    *("I won't go {}", "He should not go {}", "I wouldn't pick {}", "He cannot move {}"),
    *("{} is a trap", "{} is out", "{} would be fatal", "Going {} means death", "{}? No"),
    *("{}: too dangerous", "{} - bad idea", "{} (blocked)", "{} has a ghost", "No to {}"),
    *("Anything but {}", "The worst move is {}", "Wrong answer: {}", "The answer is not {}"),
    *("Go {} and he dies", "If he goes {}, he dies", "Rule out {}", "Forget {}", "{} is no good"),
    *("{} is not the best move", "Stay away from {}", "It would be a mistake to go {}"),
    *("{}, no way", "I doubt that {} is best", "Only a fool would go {}", "{} loses"),
    *("{} is the best direction to avoid", "{} is the best exit to stay away from right now"),
    *("{} is the best way to avoid, as Blinky is there", "{} is the best way to get eaten"),
    *("Rejected move: {}", "Blinky's move: {}", "Move to avoid: {}", "Previous direction: {}"),
    *("Worst choice: {}", "Tempting move: {}", "Not my move: {}", "Unsafe direction - {}"),
]
ways = st.sampled_from(DIRECTION_NAMES)
styles = st.sampled_from(["{}", "**{}**", '"{}"', "`{}`"])


@settings(max_examples=1500)
@given(
    st.lists(st.tuples(st.sampled_from(REJECTIONS), ways, styles), min_size=1, max_size=3),
    st.sampled_from(["", "OK. ", "Well, ", "<think>Go up.</think>", "Let me see.\n"]),
    st.sampled_from([". ", ".\n", "\n", "; ", "! "]),
    st.sampled_from(["", "Go {}.", "Answer: {}", "So the best move is {}.", "Planned move: {}"]),
    ways,
    st.booleans(),
)
@pytest.mark.slow
def test_no_template_that_rejects_a_direction_yields_it(
    rejections, opening, joint, ending, meant, is_cut_off
):
    rejected = {way for _, way, _ in rejections}
    parts = [template.format(style.format(way)) for template, way, style in rejections]
    parts += [ending.format(meant)] if meant not in rejected else []
    text = opening + joint.join(part[:1].upper() + part[1:] for part in parts)
    allowed = {meant} - rejected if ending else set()
    assert move_of(text, is_cut_off=is_cut_off) in {"invalid", *allowed}, text


LABELS = [
    "Chosen move",
    "Intended move",
    "**Preferred direction**",
    "- Move taken",
    "My top choice",
]


@pytest.mark.parametrize("label", LABELS)
@pytest.mark.parametrize(
    ("reply", "move"),
    [
        ("{}: right", "right"),
        ("Left - 3 pellets, safe\n{}: right", "right"),
        ("Up (clear, but empty)\nLeft has a ghost.\n{} - RIGHT, to eat the pellet.", "right"),
        ("Previous move: left\n{}: go right\nBackup move: up", "invalid"),
        ("Previous move: left\n{}: go right", "right"),
        ("{}: right\nWhimsical move: left", "invalid"),
        ("Go left.\n{}: right", "invalid"),
        ("Answer: left\n{}: right", "invalid"),
        ("{}: right\nAnswer: left", "left"),
        ("Right is a trap.\n{}: right", "invalid"),
        ("{}: right or left", "invalid"),
        ("{}: right. No, wait.", "invalid"),
    ],
)
def test_any_label_marks_a_move_unless_the_reply_is_against_it(label, reply, move):
    assert move_of(reply.format(label)) == move


@pytest.mark.parametrize(
    ("text", "tokens", "facts", "odds", "choice"),
    [
        ("**Left", [{"**": 1}, {"Left": 0.5, " up": 0.25}], {}, {"left": 0.5, "up": 0.25}, None),
        ("Go up", [{"Go": 0.99, "right": 2e-9}], {}, None, "up"),
        ("Go up", [{"Go": 0.4, "left": 0.6}, {" up": 0.9}], {}, {"up": 0.9}, "up"),
        ("Left is bad. Go up.", [{"Left": 0.9}], {}, None, "up"),
        ("<think>up?</think>\nright", [{"up": 1}], {}, None, "right"),
        ("right", [{"up": 1}], {"thought": "up?"}, None, "right"),
        ("up?</think>up", [{"up": 0.2, "left": 0.8}, {"up": 0.7}], {}, {"up": 0.7}, "up"),
        ("Go up", [{"Go": 1}, {" up": 0.3, " left": 0.7}], {}, None, "up"),
        ("up", [{"up": 0.01, "left": 0.02}], {}, None, "up"),
        (
            " to",
            [{" to": 0.35, " up": 0.3, " left": 0.25}],
            {"is_cut_off": True},
            {"up": 0.3, "left": 0.25},
            None,
        ),
    ],
)
def test_logprobs_count_only_at_the_answers_own_token(text, tokens, facts, odds, choice):
    reply = read(text, tokens, **facts)
    assert (reply.odds, reply.choice) == (odds and pytest.approx(odds), choice)


def test_the_odds_of_an_invented_turn_are_not_the_answers():
    reply = read("Answer: up\nUser: Now?\nAssistant: up", [{"up": 0.6}, {"Now": 1}, {"up": 0.9}])
    assert (reply.choice, reply.odds) == ("up", None)


def test_directions_with_no_real_mass_are_no_answer():
    with pytest.raises(UnusableAnswerError, match="ran out of room"):
        read("To", [{"To": 0.9, "up": 0.08}], is_cut_off=True)
    assert read("up", [{"up": 0.999, "left": 1e-6}], legal=["left", "down"]).choice == "up"


@pytest.mark.parametrize("text", ["Never up; go left", " left", " to the left.", " left and eat"])
def test_a_prefill_is_not_the_models_word_but_leads_up_to_it(text):
    assert read(text, prefill="Never up; go").choice == "left"


@pytest.mark.parametrize(
    "piece",
    [
        "go up, ",
        "{",
        '{"a":',
        "answer: ",
        " ",
        "<think",
        "so ",
        "up\n",
        "\n",
        "<plan>x</plan>",
        "#\n",
    ],
)
def test_a_flood_of_text_is_read_to_its_end(piece):
    assert move_of(piece * 100_000 + "\nAnswer: left") == "left"
