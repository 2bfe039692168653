import csv
import io
import json
import pickle
import re
import shutil
import statistics

import pytest
from playing import (
    ODDS_PLAYER,
    ROOT,
    cycling,
    lines_of,
    relabel,
    rewrite,
    settings_of,
    write_games,
    write_manifest,
)

from pacbench.analysis.totals import Score
from pacbench.errors import ManifestError
from pacbench.game.referee import Reply
from pacbench.game.replay.batch import summarise_file
from pacbench.game.replay.manifest import parse_manifest
from pacbench.ranking.board import rank_range


def board(cli):
    return json.loads(cli("leaderboard", "--format", "json").out)


def ranges(scores):
    field = [Score(*each) for each in scores]
    return [rank_range(score, field) for score in field]


def ranks(scores):
    return [best for best, _ in ranges(scores)]


def test_jevmans_published_results_rank_with_ties():
    published = [(2750, 109), (2568, 75), (2538, 60), (2476, 65), (1506, 45), (639, 12)]
    assert ranks([(mean, 2 * error) for mean, error in published]) == [1, 1, 1, 1, 5, 6]


def test_ties_are_not_transitive():
    assert ranks([(130, 10), (115, 10), (100, 10)]) == [1, 1, 2]
    assert ranks([(120, 10), (100, 10)]) == [1, 1]


def test_the_figures_follow_from_the_games(cli, replays):
    best, second = board(cli)["entries"]
    games = [lines_of(path) for path in sorted((replays / "slow").glob("*.zst"))]
    scores = [game[-1]["score"] for game in games]
    waits = [decision["wait"] > 0 for game in games for decision in game[1:-1]]
    assert best["mean"] > second["mean"]
    assert best == best | {
        "id": "slow",
        "name": "Slow",
        "kind": "model",
        "clock": "realtime",
        "rank": 1,
        "games": 100,
        "mean": statistics.fmean(scores),
        "margin": pytest.approx(statistics.stdev(scores) / 5),
        "high_score": max(scores),
        "longest_seconds": max(game[-1]["ticks"] for game in games) / 60,
        "backup_rate": 0,
        "wait_rate": statistics.fmean(waits),
        "latency_median_ms": 1400,
        "cost_per_game_usd": None,
        "protocol": "odds",
        "view": "full",
        "prompt": 1,
    }


def test_backups_retries_and_cost(cli, tmp_path):
    def ask(referee):
        reply = Reply("invalid", 5) if len(referee.decisions) == 1 else cycling(1500)(referee)
        reply.retries, reply.cost_usd = 1, 0.25
        return reply

    write_games(tmp_path / "replays" / "a", [0], ask)
    (entry,) = board(cli)["unranked"]
    questions = entry["questions"]
    assert entry["backup_rates"] == {"timeout": 0, "error": 0, "invalid": 1 / questions}
    assert (entry["retry_rate"], entry["high_retry_rate"], entry["margin"]) == (1, True, None)
    assert entry["cost_per_game_usd"] == questions / 4


def test_baselines_take_no_rank_and_push_nobody_down(cli, replays):
    relabel(replays / "slow", player={"protocol": "bot", "model": "x"})
    assert [(row["kind"], row["rank"]) for row in board(cli)["entries"]] == [
        ("baseline", None),
        ("model", 1),
    ]


def test_each_clock_has_its_own_table(cli, replays):
    shutil.rmtree(replays / "slow")
    paused = settings_of("paused", 30_000)
    write_games(replays / "calm", range(100), lambda referee: Reply("error", 1), paused)
    write_manifest(replays / "calm", "Calm", "carol")
    rows = [(row["clock"], row["rank"]) for row in board(cli)["entries"]]
    assert rows == [("realtime", 1), ("paused", 1)]


def test_a_run_that_is_no_full_entry_is_listed_apart(cli, replays):
    (replays / "slow" / "seed-042.zst").unlink()
    (replays / "slower" / "submission.json").unlink()
    write_games(replays / "Hasty", [100], cycling(900), settings_of("realtime", 999))
    found = board(cli)
    reasons = {row["id"]: row["reason"] for row in found["unranked"]}
    assert found["entries"] == []
    assert (reasons["slow"], reasons["slower"]) == ("missing seeds 42", "no submission.json")
    assert "extra seeds 100; a deadline of 999 ms, not 2000" in reasons["Hasty"]
    for form in ("table", "markdown", "csv"):
        assert "missing seeds 42" in cli("leaderboard", "--format", form).out


def test_every_broken_entry_fails_the_command_by_name(cli, replays):
    rewrite(replays / "slow" / "seed-003.zst", lambda lines: lines[-1].update(score=99_999))
    (replays / "slower" / "submission.json").write_text("{")
    ran = cli("leaderboard")
    assert (ran.code, ran.out) == (1, "")
    assert "slow/seed-003.zst: it does not verify" in ran.err
    assert "slower/submission.json: it is not valid JSON" in ran.err


def test_a_submitters_text_stays_text(cli, replays):
    name = "=1+1;@A1 | <b>[red]x[/red] [a](b) :smile: ##[error]"
    write_manifest(replays / "slow", name, "alice", "https://example.com/a)|<b>")
    outputs = {
        f: cli("leaderboard", "--format", f).out for f in ("table", "markdown", "csv", "json")
    }
    assert not any("##[" in output for output in outputs.values())
    assert all(word in outputs["table"] for word in name.replace("##[", "## [").split())
    assert next(csv.DictReader(io.StringIO(outputs["csv"])))["name"].startswith("'=1+1;'@A1")
    assert json.loads(outputs["json"])["entries"][0]["name"] == name
    heading, _, row = outputs["markdown"].splitlines()[2:5]
    assert len(re.findall(r"(?<!\\)\|", row)) == heading.count("|")
    assert r"\@A1 \| &lt;b&gt;\[red\]x" in row
    assert "(https://example.com/a%29%7C%3Cb%3E)" in row


def test_the_table_fits_100_columns_and_a_wrapped_name_starts_no_command(cli, replays):
    write_manifest(replays / "slow", "::error::abcdefghij " * 3 + "z" * 20, "alice")
    lines = cli("leaderboard").expect(0).out.splitlines()
    assert max(map(len, lines)) <= 101, "one more where a line's start is escaped"
    assert not [line for line in lines if line.lstrip().startswith("::") or "…" in line]


def test_joined_emoji_in_a_name_are_shown_whole(cli, replays):
    write_manifest(replays / "slow", "Lab \U0001f468\u200d\U0001f52c", "alice")
    assert "Lab \U0001f468\u200d\U0001f52c" in cli("leaderboard", "--format", "csv").out


def test_a_header_cannot_write_to_the_terminal(cli, replays):
    relabel(replays / "slow", player=ODDS_PLAYER | {"think": "\x1b[2J\n::error::x"})
    assert "\\x1b[2J ::error::x" in cli("leaderboard", "--details").out


CLEAN = '{\n "name": "Zoë Müller",\n "by": "zoe",\n "url": null,\n "recorded": "2026-12-25"\n}\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("ë", "e\u0308").encode(),
        CLEAN.replace('"zoe"', '" @zoe "').encode(),
    ],
)
def test_a_manifest_from_another_editor_reads_the_same(saved):
    assert parse_manifest(saved) == parse_manifest(CLEAN.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (CLEAN.replace('"zoe",', '"zoe"').encode(), "line 4, column 2"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (CLEAN.replace('"url": null', '"by": "eve"').encode(), "same key twice"),
        (CLEAN.replace("null", '"http://a.b"').encode(), "https://"),
        (CLEAN.replace("12-25", "02-30").encode(), "YYYY-MM-DD"),
        (CLEAN.replace("Zoë", "\\u001b").encode(), "control"),
        (CLEAN.replace("Zoë", "\\ud800").encode(), "control"),
        (b"[" * 10_000, "nested too deeply|not valid JSON"),
        (b"[]", "must be an object"),
    ],
)
def test_a_bad_manifest_names_its_fault(data, cause):
    with pytest.raises(ManifestError, match=cause):
        parse_manifest(data)


def test_the_readmes_rows_are_what_the_games_score(cli, tmp_path):
    """Only the listed entries are read, and ranks are not compared: a new entry changes neither."""
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\|[^|]*\| \[[^]]+\]\(replays/([^)]+)\)[^|]*\| ([^|]+) \|", readme)
    assert len(rows) >= 4
    for games, score in rows:
        # The end lines stand for the games, which `pacbench verify replays` checks in CI.
        folder = ROOT / "replays" / games
        scores = [lines_of(path)[-1]["score"] for path in folder.glob("*.zst")]
        assert score == f"{statistics.fmean(scores):,.0f} ± {statistics.stdev(scores) / 5:,.0f}"
        assert len(scores) == 100


def test_an_entry_that_nobody_could_audit_is_not_ranked(cli, replays):
    relabel(replays / "slow", player=ODDS_PLAYER | {"prompt": 7, "view": "made-up"})
    assert [row["reason"] for row in board(cli)["unranked"]] == ['the unknown view "made-up"']


@pytest.mark.parametrize("length", [60_000, 1_200_000])
def test_only_a_bounded_part_of_any_text_is_kept_or_printed(cli, tmp_path, length):
    def swell(lines):
        lines[0]["player"] |= {"view": "v" * length}
        for number, line in enumerate(lines[1:-1]):
            line["served_by"] = f"{number}" + "s" * 50_000

    game = write_games(tmp_path / "replays" / "a", [0], cycling(1500)) / "seed-000.zst"
    rewrite(game, swell)
    assert len(pickle.dumps(summarise_file(str(game)))) < 80_000
    for form in ("table", "markdown", "csv", "json"):
        assert len(cli("leaderboard", "--format", form).expect(0).out) < 5000
    cli("site", "-o", "site").expect(0)
    assert max(page.stat().st_size for page in tmp_path.glob("site/**/*.html")) < 200_000


def test_folders_with_no_games_block_nothing(cli, replays):
    for name in ("__MACOSX", "stopped", "slow/logs"):
        (replays / name).mkdir()
    (replays / "__MACOSX" / "._seed-000.zst").write_text("metadata")
    write_manifest(replays / "stopped", "Stopped", "carol")
    cli("leaderboard").expect(0, out="Slower", err="no games in them: __MACOSX, stopped.")
    cli("leaderboard", "replays/slow").expect(0, out="Slow")


def test_with_few_games_the_margin_is_students(cli, tmp_path):
    folder = write_games(tmp_path / "replays" / "a", range(3), cycling(1500))
    scores = [lines_of(path)[-1]["score"] for path in folder.iterdir()]
    margin = 4.3027 * statistics.stdev(scores) / 3**0.5  # t with 2 degrees of freedom, at 97.5%
    assert board(cli)["unranked"][0]["margin"] == pytest.approx(margin, rel=1e-4)


def test_overlapping_intervals_give_a_range_of_ranks(cli, replays):
    scores = [(1993, 153), (1900, 113), (1693, 125), (900, 50)]
    assert ranges(scores) == [(1, 2), (1, 3), (2, 3), (4, 4)]
    write_manifest(shutil.copytree(replays / "slow", replays / "twin"), "Twin", "alice")
    assert [(row["rank"], row["worst_rank"]) for row in board(cli)["entries"]] == [
        (1, 2),
        (1, 2),
        (3, 3),
    ]
    for form in ("table", "markdown"):
        cli("leaderboard", "--format", form).expect(0, out="1\u20132 ")
    cli("leaderboard", "--format", "csv").expect(0, out="worst_rank")


def test_csv_columns_keep_their_places(cli, replays):
    released = (
        "id,name,kind,rules,clock,rank,games,mean,margin,high_score,survival_seconds,"
        "longest_seconds,pellets,ghosts_eaten,best_level,questions,backup_rate,retry_rate,"
        "high_retry_rate,wait_rate,latency_median_ms,latency_p95_ms,cost_per_game_usd,served_by,"
        "protocol,model,view,prompt,by,url,recorded,timeout_rate,error_rate,invalid_rate,reason,"
        "worst_rank,think,system,deadline_ms,cost_is_estimate,tokens_in,tokens_out,shown,revision,"
        "trained,status,fresh_games,fresh_mean,fresh_margin,fresh_by,ranked_on,own_mean,own_margin,"
        "assisted,fresh_via,replaced,agent,overrides,wording,memory,"
    )
    assert cli("leaderboard", "--format", "csv").out.startswith(released)


def test_what_was_shown_is_ranked_apart_with_the_bots_in_each_table(cli, replays):
    bare = shutil.copytree(replays / "slower", replays / "bare")
    relabel(bare, player=ODDS_PLAYER | {"view": "maze"})
    relabel(replays / "slower", player={"protocol": "bot", "model": "random"})
    rows = [(row["id"], row["shown"], row["rank"]) for row in board(cli)["entries"]]
    assert rows == [("slow", "hints", 1), ("slower", "hints", None), ("bare", "maze", 1)]
    first, second = cli("leaderboard").out.split("Arcade maze, ")[1:]
    assert (first.startswith("with hints"), second.startswith("bare text")) == (True, True)
    assert "(baseline)" in first
    assert "(baseline)" in second
