"""`rows` and `export --per`: runs as flat data."""

import json
from pathlib import Path

import pytest
from playing import KNOWN, cycling, lines_of, relabel, settings_of, write_games, write_manifest

import pacbench

MIXED = KNOWN / "mixed-b.jsonl"


@pytest.fixture
def study():
    player = {"protocol": "chat", "model": "=m", "parameters": {"temperature": 0}}
    for name, latency_ms in {"run-10": 700, "run-9": 0}.items():
        run = write_games(Path("study", name), range(3), cycling(latency_ms), settings_of(**player))
        write_manifest(run, f"Mod\u00e8le {name}", "someone")
    pacbench.quiz("bot:hints", "study/hints.jsonl", 8)
    return "study"


@pytest.mark.parametrize("per", ["run", "game", "move"])
def test_every_row_is_flat_and_has_the_same_keys(study, per):
    rows = list(pacbench.rows([study, MIXED], per, judge=per == "move"))
    assert len({tuple(row) for row in rows}) == 1
    assert {type(value) for row in rows for value in row.values()} <= {
        str,
        int,
        float,
        bool,
        type(None),
    }
    ours = [row for row in rows if row["model"] == "=m"]
    assert list(dict.fromkeys(row["player"] for row in ours)) == [
        "Mod\u00e8le run-9",
        "Mod\u00e8le run-10",
    ]
    assert {(row["temperature"], row["parameters"]) for row in ours} == {(0, '{"temperature":0}')}
    assert any(row["quiz"] for row in rows) == (per != "game")


def test_the_moves_add_up_to_the_game_and_match_inspect(cli):
    (game,), moves = pacbench.rows(MIXED, "game"), list(pacbench.rows(MIXED, "move", judge=True))
    ending = lines_of(MIXED)[-1]
    assert (
        game["score"]
        == ending["score"]
        == moves[0]["score"] + sum(each["points"] for each in moves)
    )
    assert sum(each["died"] for each in moves) == 3 - ending["lives"]
    for row, told in zip(
        moves, json.loads(cli("inspect", MIXED, "--json").out)["decisions"], strict=True
    ):
        for key in ("x", "y", "move", "outcome", "latency_ms", "skill", "cost_usd", "tokens_in"):
            assert row[key] == told.get(key)
        assert row["legal"].split() == told["legal"]
        assert (row["odds_left"] or 0) == told["probabilities"].get("left", 0)
        is_judged = told["skill"] and told["outcome"] == "answer"
        assert row["is_right"] == (told["move"] in told["right"] if is_judged else None)


@pytest.mark.slow
def test_pandas_takes_the_rows_and_both_files_alike(cli, study):
    import pandas

    frame = pandas.DataFrame(pacbench.rows(study, per="game"))
    assert (
        frame.groupby("run").score.mean()["study/run-9"]
        == next(pacbench.rows("study/run-9"))["mean"]
    )
    for file, read in {
        "a.csv": pandas.read_csv,
        "a.jsonl": lambda f: pandas.read_json(f, lines=True),
    }.items():
        cli("export", "study/run-9", "study/run-10", "--per", "game", "-o", file).expect(
            0, err="6 rows"
        )
        assert read(file)[["player", "seed", "score"]].equals(frame[["player", "seed", "score"]])
    assert set(pandas.read_csv("a.csv").model) == {"'=m"}


def test_rows_come_one_file_at_a_time_and_a_bad_file_leaves_no_export(cli, study):
    Path("study/run-9/seed-002.zst").write_bytes(b"broken")
    rows = pacbench.rows("study/run-9", "move")
    assert next(rows)["seed"] == 0
    with pytest.raises(pacbench.ReplayError, match="seed-002"):
        list(rows)
    cli("export", study, "--per", "move", "-o", "moves.csv").expect(1, err="seed-002")
    assert not Path("moves.csv").exists()


def test_a_folder_that_mixes_settings_is_refused(study):
    relabel(Path("study/run-10"), deadline_ms=1999)
    Path("study/run-10/seed-002.zst").replace("study/run-9/seed-002.zst")
    for per in ("run", "game", "move"):
        with pytest.raises(pacbench.ReplayError, match="mixes settings"):
            list(pacbench.rows("study/run-9", per))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["study", "--per", "run", "-o", "a.xlsx"], "must end in .csv or .jsonl"),
        (["study", "--per", "run", "--judge", "-o", "-"], "is for --per move"),
        (["study", "--per", "run", "--view", "maze", "-o", "-"], "is for training rows"),
        (["study/hints.jsonl", "--per", "game", "-o", "-"], "a quiz has no games"),
        (["study", "--per", "run", "-o", "study/hints.jsonl", "--force"], "never replaced"),
        (["study", "--per", "run", "-o", "study/run-9/rows.jsonl"], "taken for a game"),
        (["study/run-9", "-o", "a.csv"], "add --per"),
    ],
)
def test_a_mistake_names_its_cause(cli, study, arguments, cause):
    cli("export", *arguments).expect(2, err=cause)


def test_csv_can_go_to_stdout(cli, study):
    ran = cli("export", study, "--per", "run", "--format", "csv", "-o", "-").expect(0)
    assert (ran.out.startswith("run,player,"), ran.out.count("\n")) == (True, 4)
