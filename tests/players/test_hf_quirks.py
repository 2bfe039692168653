"""Checkpoints as trainers save them. Each tiny model follows a script, so its meaning is known."""

import json
from pathlib import Path

import pytest
from playing import lines_of
from tiny_models import save, save_scripted, transformers

import pacbench

pytestmark = pytest.mark.slow

TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}"
CHATML = ["<|im_start|>", "<|im_end|>"]


def chatml(opening=""):
    return TURNS + "{% if add_generation_prompt %}<|im_start|>assistant\n" + opening + "{% endif %}"


def chain(*pieces):
    return dict(zip(("", *pieces), pieces, strict=False))


def answers(cli, *flags, player="hf/scripted"):
    """To the first positions of the quiz where Pac-Man can go both left and right."""
    cli("quiz", player, "--view", "routes", "--questions", 8, *flags, "-o", "q.jsonl").expect(0)
    from pacbench.jobs.quizzing.sets import positions

    found = [
        line
        for line in lines_of("q.jsonl")[1:]
        if {"l", "r"} <= set(positions("quiz-1")[line["position"]].legal)
    ]
    assert len(found) > 2
    return found


def moves(cli, *flags):
    return {line["move"] for line in answers(cli, *flags)}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("[THINK]", "[/THINK]"),
        ("<think>", "</think>"),
        ("<|channel>thought", "<channel|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
    ],
)
def test_a_thought_in_special_tokens_is_not_the_answer(cli, opening, closing):
    script = chain(opening, "Answer: right.", closing, "Left", "<|im_end|>")
    save_scripted(script, chatml(), [*CHATML, opening, closing])
    found = answers(cli, "--max-tokens", 20)
    assert {(line["move"], line["thought"]) for line in found} == {("left", "Answer: right.")}


def test_marks_that_we_do_not_know_are_no_reason_to_guess(cli):
    script = chain("<hmm>", "Answer: right.", "<aha>", "Left", "<|im_end|>")
    save_scripted(script, chatml(), [*CHATML, "<hmm>", "<aha>"])
    cli("quiz", "hf/scripted", "--max-tokens", 20, "-o", "q.jsonl").expect(3, err="unclear which")


def test_special_tokens_around_one_answer_are_dropped(cli):
    script = chain("<|START_RESPONSE|>", "Left", "<|END_RESPONSE|>", "<|im_end|>")
    save_scripted(script, chatml(), [*CHATML, "<|START_RESPONSE|>", "<|END_RESPONSE|>"])
    assert moves(cli, "--max-tokens", 20) == {"left"}


@pytest.mark.parametrize(
    ("template", "end", "special"),
    [
        (chatml(), "<|im_end|>", CHATML),
        (chatml().replace("<|im_end|>", "<over>"), "<over>", ["<|im_start|>", "<over>"]),
        ("{% for m in messages %}<{{ m.role }}>{{ m.content }}{% endfor %}", "<user>", ["<user>"]),
        ("{% for m in messages %}\n@ {{ m.role }}\n{{ m.content }}{% endfor %}", "\n@ user", []),
    ],
)
def test_a_reply_ends_where_the_template_ends_a_turn(cli, template, end, special):
    save_scripted(chain("Left", end, "Answer: right.", "</s>"), template, special)
    found = answers(cli, "--max-tokens", 20)
    assert {(line["move"], line["tokens_out"]) for line in found} == {("left", 2)}


THINKER = {
    "<think>": {"Well": 20, "Right": 8},
    "Well": "</think>",
    "</think>": "Left",
    "Left": "</s>",
}


def test_odds_are_taken_after_a_thought_that_the_template_opens(cli):
    save_scripted(THINKER, chatml("<think>"), CHATML)
    found = answers(cli)
    assert {(line["move"], line["legal_mass"] > 0.99) for line in found} == {("left", True)}


def test_odds_are_taken_after_a_thought_that_the_model_opens(cli):
    save_scripted(THINKER | {"": {"<think>": 20, "Right": 8}}, chatml(), CHATML)
    assert moves(cli) == {"left"}


def test_odds_are_taken_in_the_channel_for_answers(cli):
    template = (
        "{% for m in messages %}<|start|>{{ m.role }}"
        "{{ '<|channel|>final' if m.role == 'assistant' }}<|message|>{{ m.content }}"
        "{{ '<|return|>' if m.role == 'assistant' and loop.last else '<|end|>' }}{% endfor %}"
        "{{ '<|start|>assistant' if add_generation_prompt }}"
    )
    special = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"]
    save_scripted({"": {"<|channel|>": 20, "Right": 8}, "<|message|>": "Left"}, template, special)
    assert moves(cli) == {"left"}


def test_a_cut_off_thought_that_the_template_opened_is_not_the_answer(cli):
    script = {"<think>": "Answer: right.", "Answer: right.": "\n", "\n": "\n"}
    save_scripted(script, chatml("<think>"), CHATML)
    cli("quiz", "hf/scripted", "--max-tokens", 4, "-o", "q.jsonl").expect(3, err="out of room")


def test_a_space_at_the_end_of_the_template_goes_with_the_word(cli):
    template = "{{ messages[0].content }}\nReply:{{ ' ' }}"
    save_scripted({":": " Left", " ": {"7": 20, "Right": 8}}, template)
    assert moves(cli) == {"left"}


def test_odds_of_a_model_that_answers_in_another_form_are_refused(cli):
    script = chain("**", "Left", "**.", "</s>") | {"": {"**": 20, "Right": 8}}
    save_scripted(script, chatml(), CHATML)
    cli("quiz", "hf/scripted", "-o", "q.jsonl").expect(3, err="another form: **Left**.")
    assert moves(cli, "--max-tokens", 20) == {"left"}


def test_review_reports_how_much_probability_the_directions_held(cli):
    save_scripted({"": {"Well": 20, "Left": 18}, "Well": "Well"}, chatml(), CHATML)
    assert [line["legal_mass"] for line in answers(cli)][:2] == pytest.approx([0.119] * 2, abs=1e-3)
    cli("review", "q.jsonl").expect(0, out="Would rather write something else")
    (review,) = json.loads(cli("review", "q.jsonl", "--json").out)["runs"]
    assert 0.05 < review["legal_mass"] < 0.12


@pytest.mark.parametrize(
    "generation",
    [
        {"repetition_penalty": 5.0},
        {"use_cache": False},
        {"min_new_tokens": 5},
        {"do_sample": True, "temperature": 50.0},
        {"sequence_bias": [[[0], -100.0]]},
    ],
    ids=str,
)
def test_a_checkpoints_own_way_of_decoding_is_ignored(cli, generation):
    # The question has the first of these words, so a penalty for repeats would choose the second.
    script = {"": {" left": 20, "Right": 19}, " left": "</s>", "Right": "</s>"}
    save_scripted(script, chatml(), CHATML, **generation)
    found = answers(cli, "--max-tokens", 20)
    assert {(line["move"], line["tokens_out"]) for line in found} == {("left", 2)}


def test_the_level_of_thinking_reaches_the_template(cli):
    template = chatml("{{ '<hard>' if reasoning_effort == 'high' else '<easy>' }}")
    save_scripted({"<hard>": "Left", "<easy>": "Right"}, template, [*CHATML, "<hard>", "<easy>"])
    assert moves(cli, "--think", "high") == {"left"}
    Path("q.jsonl").unlink()
    assert moves(cli, "--think", "low") == {"right"}
    save_scripted(chain("Left", "</s>"), chatml(), CHATML)
    found = pacbench.quiz(pacbench.hf_player("scripted", think="high"), "plain.jsonl", 4)
    assert "has no reasoning_effort" in " ".join(found.to_dict()["warnings"])


@pytest.mark.parametrize(
    ("template", "flags", "message"),
    [
        ("{{ messages[0].value }}Reply:", [], "leaves out all or part of the user message"),
        ("{{ messages[0].content[:200] }}", [], "leaves out all or part of the user message"),
        ("{{ messages[-1].content }}", ["--system", "Be bold."], "part of the system message"),
        ("{{ raise_exception('no roles') }}", [], "refuses the question: no roles"),
    ],
)
def test_a_template_that_loses_the_question_is_refused(cli, template, flags, message):
    save_scripted(chain("Left", "</s>"), template)
    cli("record", "hf/scripted", *flags, "-o", "run").expect(3, err=message)


def test_a_template_that_wants_its_text_in_parts_gets_that(cli):
    template = "{% for m in messages %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endfor %}"
    save_scripted(chain("Left", "</s>"), template)
    assert min(line["tokens_in"] for line in answers(cli)) > 100


@pytest.mark.parametrize("kind", ["gpt2", "chat"])
def test_a_folder_with_no_tokenizer_is_refused(cli, kind):
    save(kind)
    for path in [*Path(kind).glob("tokenizer*"), Path(kind, "chat_template.jinja")]:
        path.unlink()
    cli("record", f"hf/{kind}", "-o", "run").expect(3, err="--tokenizer")


def test_another_models_tokenizer_is_refused(cli):
    _, words = save("chat")
    words.add_tokens(["Pac-Man"])
    words.save_pretrained("other")
    cli("record", "hf/chat", "--tokenizer", "other", "-o", "run").expect(3, err="knows only")


def test_an_end_of_text_that_the_tokenizer_adds_is_left_off(cli):
    from tokenizers.processors import TemplateProcessing

    save_scripted({":": "Left", "</s>": "Right"}, None)
    words = transformers.AutoTokenizer.from_pretrained("scripted")
    words.backend_tokenizer.post_processor = TemplateProcessing("$A </s>", None, [("</s>", 0)])
    words.save_pretrained("scripted")
    assert moves(cli) == {"left"}


def test_a_template_that_prints_the_date_gets_the_same_one_every_day(cli):
    template = chatml("{{ '<then>' if strftime_now('%d %b %Y') == '01 Jan 2025' else '<now>' }}")
    save_scripted({"<then>": "Left", "<now>": "Right"}, template, [*CHATML, "<then>", "<now>"])
    assert moves(cli) == {"left"}
