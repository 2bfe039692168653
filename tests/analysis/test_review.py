import json
import os
import random
import shlex
from collections import Counter

import pytest
from playing import ROOT, cycling, write_games

from pacbench.analysis.game_review import Move
from pacbench.analysis.judge import Judgement
from pacbench.analysis.review import Rate, Review
from pacbench.analysis.review_text import findings
from pacbench.game.referee import ANSWER, Reply
from pacbench.jobs.quizzing.sets import positions, spelt_out
from pacbench.prompts.questions.views import observe

SOLVED = positions("quiz-1")


def review_of(choose, asked=SOLVED):
    return Review("it", [each.move(number, choose(each)) for number, each in enumerate(asked)])


def found_in(review):
    return [finding[:2] for finding in findings(review)]


def fair(skill, dice):
    return lambda each: dice.choice(spelt_out(each.right if dice.random() < skill else each.legal))


def test_a_planted_bias_is_named_first():
    dice = random.Random(0)
    good = fair(0.7, dice)
    review = review_of(
        lambda each: "left" if "l" in each.legal and dice.random() < 0.3 else good(each)
    )
    assert found_in(review)[0] == ("bias", "left")
    assert findings(review)[0].text.startswith(
        "Has a habit of going left. When left is a wrong move, it still goes that way 3"
    )


def test_two_habits_are_told_as_an_order_of_preference():
    def choose(each):
        return next(
            (way for way in ("down", "up") if way[0] in each.legal), spelt_out(each.right)[0]
        )

    review = review_of(choose)
    assert [each.text.partition(".")[0] for each in findings(review) if each.kind == "bias"] == [
        "Has a habit of going down",
        "Where it does not go down, it tends to go up",
    ]


@pytest.mark.parametrize(
    ("blind_to", "lead"),
    [(("dodge", "trap"), "Does not see ghosts"), (("graze", "hunt"), "Does not see pellets")],
)
def test_planted_blindness_is_named_and_the_other_skills_are_not(blind_to, lead):
    dice = random.Random(0)
    review = review_of(lambda each: fair(0 if each.skill in blind_to else 0.95, dice)(each))
    assert found_in(review) == [("skill", skill) for skill in blind_to]
    assert findings(review)[0].text.startswith(lead)


@pytest.mark.slow
def test_false_findings_are_rare_among_fair_players():
    """None has a bias or is below chance, and the good ones have no fault at all."""
    false = 0
    for seed in range(150):
        dice, skill = random.Random(seed), [0, 0.5, 0.85][seed % 3]
        found = findings(review_of(fair(skill, dice), dice.sample(SOLVED, 400)))
        false += any(
            kind != "skill" or "more than" in text or skill > 0.75 for kind, _, text in found
        )
    assert false <= 3


def test_intervals_allow_for_games_that_differ():
    dice, covered = random.Random(0), Counter()
    for _ in range(400):
        forms = [dice.uniform(0.2, 1) for _ in range(20)]
        outcomes = [
            (game, dice.random() < form) for game, form in enumerate(forms) for _ in range(30)
        ]
        as_if_apart = [(number, is_hit) for number, (_, is_hit) in enumerate(outcomes)]
        for name, each in [("by game", outcomes), ("apart", as_if_apart)]:
            low, high = Rate.of(each).interval()
            covered[name] += low <= 0.6 <= high
    assert covered["apart"] < 0.7 * 400 < 0.92 * 400 < covered["by game"]


def test_confidence_that_is_not_earned_is_named():
    judgement = Judgement("dodge", ("up",), ("up",))
    moves = [
        Move(seed, 0, ("up", "left"), judgement, way, {"up": 0.05, "left": 0.05} | {way: 0.95})
        for seed, way in enumerate(["up", "up", "left"] * 40)
    ]
    review = Review("it", moves)
    assert ("confidence", "overconfident") in found_in(review)
    assert review.odds[:2] == pytest.approx((0.35, 0.5))


def run_of(cli, *arguments):
    return json.loads(cli("review", *arguments, "--json").expect(0).out)["runs"][0]


def test_a_slow_players_deaths_are_put_down_to_waiting(cli, tmp_path):
    def careful_but_slow(referee):
        routes = observe(referee, "routes")["routes"]
        way = max(routes, key=lambda way: routes[way]["nearest_ghost"] or 99)
        return Reply(ANSWER, 2000, choice=way)

    run = run_of(cli, write_games(tmp_path / "slow", range(5), careful_but_slow))
    assert ("slowness", "waiting") in [(each["kind"], each["subject"]) for each in run["findings"]]
    assert sum(run["deaths"].values()) == 15


def test_backup_moves_are_not_the_models(cli, tmp_path):
    def ask(referee):
        return cycling(0)(referee) if len(referee.decisions) == 3 else Reply("timeout", 2000)

    run = run_of(cli, write_games(tmp_path / "absent", [0], ask))
    assert (run["questions"], run["findings"][0]["kind"]) == (1, "backups")
    assert run["skills"]["trap"] == dict.fromkeys(("rate", "low", "high", "chance")) | {
        "questions": 0
    }


def test_real_entries_side_by_side_with_commands_that_work(cli):
    entries = [ROOT / "replays" / name for name in ("flan-t5-small", "bot-random")]
    ran = cli("review", *entries, "--sample", 70).expect(
        0, out="Goes back and forth without eating"
    )
    assert ran.out.startswith("flan-t5-small\n  1. ")
    assert "Has a habit" not in ran.out.partition("\nbot-random\n")[2]
    command = shlex.split(ran.out.splitlines()[-1], posix=os.name != "nt")
    cli(*command[1:], "-o", "worst.html").expect(0)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["none"], 1, "none: cannot read it"),
        (["."], 1, "holds no replay"),
        ([".", "--sample", 0], 2, "--sample"),
    ],
)
def test_bad_input_gets_one_sentence(cli, arguments, code, cause):
    assert len(cli("review", *arguments).expect(code, err=cause).err.splitlines()) == 1
