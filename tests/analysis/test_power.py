"""The smallest difference that `compare` says it would find is found four times in five."""

import json
import random
from pathlib import Path
from statistics import fmean

import pytest
from playing import cycling, games_of, lines_of, write_games

from pacbench.analysis.comparison import difference_of


@pytest.mark.slow
@pytest.mark.parametrize(("games", "is_paired"), [(5, True), (20, True), (20, False), (100, True)])
def test_a_difference_of_that_size_is_found_four_times_in_five(games, is_paired):
    dice, scores = (
        random.Random(games),
        [lines_of(each)[-1]["score"] for each in games_of("bot-hints")],
    )

    def trial(gain):
        a, b = ({seed: dice.choice(scores) + more for seed in range(games)} for more in (gain, 0))
        return difference_of(a, b, may_pair=is_paired)

    claimed = fmean(trial(0).detectable_difference ** 2 for _ in range(100)) ** 0.5
    assert fmean(trial(round(claimed)).is_real for _ in range(400)) == pytest.approx(0.8, abs=0.07)


def test_compare_says_it_and_holds_many_runs_to_a_stricter_test(cli):
    runs = [write_games(Path(f"{ms}"), range(6), cycling(ms)) for ms in (500, 550, 600)]
    pair = json.loads(cli("compare", *runs[:2], "--json").out)
    least = pair["detectable_difference"]
    assert f"would find a difference of {least:,.0f}, or " in pair["verdict"]
    many = json.loads(cli("compare", *runs, "--json").out)["comparisons"]
    same = next(each for each in many if {each["a"], each["b"]} == {"500", "550"})
    assert same["detectable_difference"] > least


def test_two_quizzes_that_are_nearly_alike_promise_no_more_than_they_could_find():
    same = dict.fromkeys(range(400), 0)
    claimed = difference_of(same | {0: 1}, same | {1: 1}).detectable_difference
    dice = random.Random(0)
    better = ({n: int(dice.random() < claimed) for n in same} for _ in range(200))
    assert fmean(difference_of(each, same).is_real for each in better) >= 0.8
