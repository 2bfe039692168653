"""Intervals that a reviewer would check."""

import json
import runpy

import pytest
from playing import ROOT

import pacbench


def test_with_many_runs_each_interval_agrees_with_its_p_value(cli):
    for first in range(0, 28, 4):
        for name in ("greedy", "random") if first < 8 else ("greedy",):
            pacbench.record(f"bot:{name}", f"{name}{first}", seeds=range(first, first + 4))
    runs = [f"greedy{first}" for first in range(0, 28, 4)] + ["random0", "random4"]
    pairs = json.loads(cli("compare", *runs, "--json").out)["comparisons"]

    def excludes_zero(interval):
        return interval[0] * interval[1] > 0

    assert all(excludes_zero(p["interval"]) == (p["adjusted_p_value"] < 0.05) for p in pairs)
    assert any(
        excludes_zero(p["unadjusted_interval"]) > excludes_zero(p["interval"]) for p in pairs
    )


@pytest.mark.parametrize("questions", [20, 40])
@pytest.mark.parametrize("rate", [0.5, 0.7])
def test_the_quizs_margin_covers_the_true_mark(questions, rate):
    coverage = runpy.run_path(str(ROOT / "benchmarks/quiz_coverage.py"))["coverage"]
    assert coverage([rate] * 4, questions, 1500) >= 0.94
