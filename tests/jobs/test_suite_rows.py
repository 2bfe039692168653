"""One row of a suite's report is one model, whatever its name."""

import shutil
from pathlib import Path

import pytest
from playing import contents, lines_of
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from suites import named, report, write

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS

pytestmark = pytest.mark.usefixtures("no_figures")

CHECK = WARM_UP + QUESTIONS


def means():
    found = pacbench.suite("s.toml", "out")
    return {
        cell["id"].removesuffix("-classic-1"): cell["mean"] for cell in found.to_dict()["cells"]
    }


def test_another_address_is_checked_once_and_another_model_gets_no_old_score(serve):
    old, moved, other = serve(first_legal), serve(first_legal), serve(nearest_pellet)
    more = {"rules": ["classic-1", "wild-1"], "quiz": 8}
    write(named(old, "Ours"), **more)
    first = means()
    write(named(other, "Ours"), **more)
    assert set(means().values()) == {None}
    assert report()["ours-routes-classic-1.quiz-1.jsonl"]["accuracy"] == ""
    write(named(moved, "Ours"), **more)
    assert (means(), means(), len(moved.requests)) == (first, first, CHECK)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_new_model_at_the_same_address_joins_no_row_under_any_name(serve, is_named):
    server = serve(lambda request: first_legal(request) | {"model": "one"})
    write(named(server, "Ours"))
    assert means() == {"ours-routes": 620}
    new = (lambda r: first_legal(r) | {"model": "two"}) if is_named else nearest_pellet
    server.behaviour = new
    write(named(server, "Ours"), views=["routes", "full"])
    assert means() == {"ours-routes": 620, "ours-full": None}
    write(named(server, "New"))  # As the message advises.
    assert means()["new-routes"]
    assert Path("out/ours-routes-classic-1/seed-000.zst").exists()
    assert lines_of("out/new-routes-classic-1/seed-000.zst")[1].get("served_by") != "one"


def test_cells_that_were_never_checked_together_are_not_put_in_one_row(serve):
    server = serve(first_legal)
    write(named(server, "Ours"))
    means()
    server.behaviour = nearest_pellet
    write(named(server, "Ours"), views="full")
    assert means()["ours-full"] != 620
    write(named(server, "Ours"), views=["routes", "full"])
    assert None in means().values()


def test_a_player_is_checked_twice_however_many_cells_it_has(serve):
    server = serve(first_legal)
    cells = {"views": ["routes", "full", "maze"], "rules": ["classic-1", "wild-1"]}
    write(named(server, "Ours"), **cells)
    means()
    server.requests.clear()
    write(named(server, "Ours"), **cells, seeds="0-2")
    means()
    new = sum(lines_of(path)[-1]["decisions"] for path in Path("out").glob("*/seed-002.zst"))
    assert len(server.requests) == CHECK + 6 * WARM_UP + new + CHECK


def test_players_take_their_games_along_to_a_new_name(cli, serve):
    poor, good = serve(first_legal), serve(nearest_pellet)
    write(named(poor, "A"), named(good, "B"), "bot:greedy", quiz=4)
    first, asked = list(means().values()), len(poor.requests + good.requests)
    for names in ("XYZ", "ABC"):
        bot = {"player": "bot:greedy", "name": names[2]}
        write(named(poor, names[0]), named(good, names[1]), bot, quiz=4)
        before = contents_of_out()
        cli("suite", "s.toml", "-o", "out", "--dry-run").expect(0, out="In all      $0")
        assert contents_of_out() == before
        assert list(means().values()) == first
        assert {row.name for row in pacbench.leaderboard("out").unranked} == set(names)
    assert len(poor.requests + good.requests) == asked


def contents_of_out():
    return {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}


def test_a_name_that_is_taken_over_brings_no_games_and_loses_none(serve):
    poor, good = serve(first_legal), serve(nearest_pellet)
    write(named(poor, "A"), named(good, "B"))
    first, games = means(), contents(Path("out/b-routes-classic-1"))
    write(named(poor, "B"), named(serve(nearest_pellet), "A"))
    assert means() == {"b-routes": first["a-routes"], "a-routes": first["b-routes"]}
    assert contents(*Path("out").glob("former-*-b-routes-classic-1")) == games


@pytest.mark.parametrize("swapped", ["names", "ports"])
def test_after_a_swap_each_model_keeps_its_own_games(serve, swapped):
    first, second = serve(first_legal), serve(nearest_pellet)
    write(named(first, "A"), named(second, "B"), quiz=4)
    poor, good = means().values()
    games = {path.read_bytes() for path in Path("out").glob("*/*.zst")}
    if swapped == "ports":
        first.behaviour, second.behaviour = second.behaviour, first.behaviour
    write(named(second, "A"), named(first, "B"), quiz=4)
    assert list(means().values()) == ([poor, good] if swapped == "ports" else [good, poor])
    assert {path.read_bytes() for path in Path("out").glob("*/*.zst")} == games
    assert len(list(Path("out").glob("*/"))) == 2


def test_of_two_models_from_one_address_a_renamed_player_gets_its_own(serve):
    server = serve(first_legal)
    write(named(server, "Old"))
    means()
    server.behaviour = nearest_pellet
    write(named(server, "Old"), named(server, "New"))
    new = means()["new-routes"]
    write(named(server, "Newer"))
    assert means() == {"newer-routes": new}


def test_an_agent_that_changes_after_its_quiz_is_caught(serve):
    def changing(request):
        is_late = request.number > 60 and request.body["agent"]["turn"] >= 5
        return {request.body["legal"][is_late]: 1}

    write(named(serve(changing), "Agent", agent=True), clock="realtime", quiz=8, seeds="0-2")
    (why,) = pacbench.suite("s.toml", "out").failures.values()
    assert "seems to have changed during this call" in why


def test_a_newly_named_model_costs_no_finished_game(serve):
    def naming(last):
        return lambda r: first_legal(r) | {"model": "one" if r.number < last else "two"}

    write(named(server := serve(naming(80)), "Ours"), views=["routes", "full"])
    assert set(means().values()) == {None}
    games, server.behaviour = contents(Path("out/ours-routes-classic-1")), naming(10**6)
    assert (set(means().values()), len(games)) == ({620}, 3)
    assert contents(Path("out/ours-routes-classic-1")) == games


def test_unfinished_games_follow_a_new_name_too(serve):
    server = serve(except_at([20], lambda _: Response(status=402)))
    write(named(server, "A"), seeds="0")
    means()
    write(named(server, "B"), seeds="0")
    assert means() == {"b-routes": 540}
    assert [path.name for path in Path("out").glob("*/")] == ["b-routes-classic-1"]


@pytest.mark.slow
def test_new_weights_under_a_new_name_are_a_new_player():
    from tiny_models import save

    for seed in (0, 1):
        save("chat", seed=seed)
        write({"player": "hf/chat", "name": f"step {seed}"}, seeds="0")
        assert pacbench.suite("s.toml", "out").failures == {}
    assert (
        len({lines_of(path)[0]["player"]["revision"] for path in Path("out").glob("*/*.zst")}) == 2
    )


@pytest.mark.parametrize("damage", ["games", "index"])
def test_what_was_changed_by_hand_is_checked_again(serve, damage):
    server = serve(first_legal)
    write(named(server, "Ours"))
    means()
    shutil.rmtree(folder := "out/ours-routes-classic-1")
    pacbench.record(serve(nearest_pellet).url, folder, seeds=[0, 1], view="routes", clock="paused")
    if damage == "index":
        Path("out/.pacbench-suite.json").write_text('{"format": 1, "outputs": [')
    assert means() == {"ours-routes": None}


def test_reuse_goes_on_without_the_check_and_the_report_says_so(cli, serve):
    write(named(serve(first_legal), "Ours"))
    means()
    write(named(serve(lambda _: Response(status=401)), "Ours"))
    cli("suite", "s.toml", "-o", "out").expect(3, out="add --reuse")
    cli("suite", "s.toml", "-o", "out", "--reuse").expect(0, out="resumed unchecked")
    cli("suite", "s.toml", "-o", "out").expect(0, out="resumed unchecked")


def test_a_new_player_at_a_moved_players_address_gets_none_of_its_games(serve):
    old, new = serve(nearest_pellet), serve(nearest_pellet)
    write(named(old, "Strong"))
    strong, old.behaviour = means()["strong-routes"], first_legal
    write(named(new, "Strong"), named(old, "Weak"))
    assert means() == {"strong-routes": strong, "weak-routes": 620}
    assert len(new.requests) == CHECK
