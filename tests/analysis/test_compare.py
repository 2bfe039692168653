import json

import pytest
from playing import cycling, write_games

from pacbench.analysis.comparison import difference_of


def scores(values, first_seed=0):
    return dict(enumerate(values, first_seed))


def test_shared_seeds_are_paired():
    """Differences 1, 2, 3, 4, 5: mean 3, standard error 0.7071, and t(4) is 2.776 at 97.5%."""
    found = difference_of(scores([101, 202, 303, 404, 505]), scores([100, 200, 300, 400, 500]))
    assert (found.paired, found.difference, found.is_real) == (True, 3, True)
    assert found.interval == pytest.approx((3 - 1.9632, 3 + 1.9632), abs=1e-3)
    assert found.p_value == pytest.approx(0.01324, abs=1e-4)


def test_other_seeds_are_not():
    found = difference_of(scores([110, 210, 310, 410, 510]), scores([100, 200, 300, 400, 500], 50))
    assert (found.paired, found.is_real) == (False, False)
    assert found.interval == pytest.approx((10 - 230.6, 10 + 230.6), abs=0.1)
    assert found.games_to_settle == pytest.approx(7.849 * 50_000 / 100, abs=4)


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ("replays/slow", "replays/slower", "replays/slow is better than replays/slower"),
        ("replays/slower", "replays/slow", "replays/slow is better than replays/slower"),
        ("replays/slow", "replays/slow", "identical"),
        ("replays/slow/seed-000.zst", "replays/slower", "A single game"),
        ("few", "replays/slower", "games each would settle it"),
    ],
)
def test_the_verdict_is_in_plain_words(cli, replays, a, b, verdict):
    write_games(replays.parent / "few", range(200, 203), cycling(2000))
    ran = cli("compare", a, b)
    ran.expect(0, out=verdict)
    assert ran.err == ""
    assert "nan" not in ran.out
    assert verdict in json.loads(cli("compare", a, b, "--json").out)["verdict"]


def test_a_folder_of_entries_is_not_a_run(cli, replays):
    ran = cli("compare", "replays", "replays/slow")
    ran.expect(1, err="name one run's folder")


def test_runs_under_other_rules_are_never_paired_or_called_better(cli):
    for name, flags in {"a": (), "wild": ("--rules", "wild-1"), "b": ("--clock", "paused")}.items():
        cli("record", "bot:greedy", "-o", name, "--seeds", "0-39", *flags).expect(0)
    cli("compare", "a", "b", "wild").expect(2, err="add --allow other-rules")
    found = json.loads(cli("compare", "a", "wild", "--allow", "other-rules", "--json").out)
    assert (found["paired"], "under other rules" in found["verdict"]) == (False, True)
    assert 'rules is "classic-1", not "wild-1"' in found["warnings"][0]
    assert "clock" in json.loads(cli("compare", "a", "b", "--json").out)["warnings"][0]
