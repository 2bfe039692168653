"""What a score is worth: fresh games, the status that they give, and who may touch them."""

import json
import random
import shutil
from pathlib import Path

import pytest
from playing import ROOT, contents, cycling, lines_of, relabel, rewrite, write_games, write_manifest
from repositories import commit, git, start_pull_request
from servers import Response, first_legal

import pacbench
from pacbench.game.replay.verification import load_replay
from pacbench.ranking.status import CONFIRMED, CONTRADICTED, status_of


@pytest.fixture
def gate(cli):
    def judge(author):
        commit()
        return cli(
            "gate", "--base", "main", "--head", "pull", "--author", author, "--maintainer", "carol"
        )

    return judge


def merge():
    git("branch", "--force", "main")


def undo():
    git("reset", "--quiet", "--hard", "main")


def row_of(cli, entry):
    rows = json.loads(cli("leaderboard", "--json").expect(0).out)["entries"]
    return next(row for row in rows if row["id"] == entry)


def nearest(question):
    routes = question["routes"]
    return min(routes, key=lambda way: routes[way]["nearest_pellet"] or 99)


def look_up_table():
    """It knows a better player's answers on the ranked seeds, and is lost anywhere else."""
    stored = {}

    def key(question):
        return json.dumps([question[part] for part in ("tick", "score", "pacman", "ghosts")])

    for seed in range(100):
        game = pacbench.Game(seed)
        while not game.over:
            question = game.question("routes")
            game.answer(stored.setdefault(key(question), nearest(question)))
    return lambda request: {stored.get(key(request.body), request.body["legal"][0]): 1}


@pytest.mark.slow
def test_a_look_up_table_passes_the_gate_and_ends_contradicted(
    cli, serve, gate, replays, monkeypatch
):
    shutil.rmtree(start_pull_request(replays))
    entry, url = replays / "table", serve(look_up_table()).url
    cli(
        "record",
        url,
        "--view",
        "routes",
        "-o",
        entry,
        "--name",
        "Table",
        "--by",
        "alice",
        "--untrained",
    ).expect(0)
    gate("alice").expect(0, out="It would take rank 1").expect(0, out="It is self-reported.")
    merge()
    cli("audit", entry, url, "--sample", 10).expect(0, out="Not tested: whether it scores as well")

    keep = ("audit", entry, url, "--sample", 10, "--fresh", 30, "--keep", "--by", "carol")
    cli(*keep).expect(1, out="make the entry contradicted")
    gate("alice").expect(1, out="only maintainers may add fresh games")
    summary = Path.cwd().parent / f"{Path.cwd().name}.md"
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    gate("carol").expect(0, out="It takes no rank").expect(0, out="It is contradicted: carol got")
    merge()
    row = row_of(cli, "table")
    fresh = [lines_of(path)[-1]["score"] for path in entry.glob("fresh/*.zst")]
    assert (row["status"], row["rank"], row["trained"]) == (CONTRADICTED, None, False)
    assert (row["fresh"]["games"], row["fresh"]["mean"]) == (30, pytest.approx(sum(fresh) / 30))
    assert (
        f"contradicted ({row['fresh']['mean']:,.0f} in 30 fresh games, author"
        in summary.read_text()
    )
    assert (row_of(cli, "slower")["rank"], row_of(cli, "slower")["status"]) == (1, "self-reported")

    def rename():
        shutil.rmtree(entry / "fresh")
        entry.rename(replays / "other")

    def change_one_game():
        shutil.rmtree(entry / "fresh")
        write_games(entry, [0], cycling(0), load_replay(str(entry / "seed-001.zst")).settings)

    def enter_on_the_other_clock():
        other = shutil.copytree(entry, replays / "other", ignore=shutil.ignore_patterns("fresh"))
        relabel(other, clock="paused", deadline_ms=30_000)

    kept = "only a maintainer may change or remove its games"
    for shed, cause in [
        (rename, "one pull request for each entry"),
        (lambda: shutil.rmtree(entry), kept),
        (lambda: shutil.rmtree(entry / "fresh"), kept),
        (lambda: next(entry.glob("fresh/*.zst")).unlink(), kept),
        (change_one_game, kept),
        (lambda: relabel(entry, player={"protocol": "odds", "model": "b"}), kept),
        (enter_on_the_other_clock, "same digests as the entry table"),
    ]:
        shed()
        gate("alice").expect(1, out=cause)
        undo()

    write_games(entry, range(100), cycling(1400))
    gate("carol").expect(1, out="played for games that the entry no longer has")
    shutil.rmtree(entry / "fresh")
    gate("carol").expect(0, out="It is self-reported.")


@pytest.mark.slow
def test_an_honest_model_ends_confirmed(cli, serve, gate, replays):
    shutil.rmtree(start_pull_request(replays))
    entry, url = replays / "honest", serve(first_legal).url
    cli("record", url, "--view", "routes", "-o", entry, "--by", "alice", "--trained").expect(0)
    gate("alice").expect(0)
    merge()
    keep = ("audit", entry, url, "--sample", 10, "--keep", "--by", "carol", "--fresh")
    cli(*keep, 5).expect(0, out="self-reported, as they are fewer than 100")
    first = contents(entry / "fresh")
    cli(*keep, 100).expect(0, out="make the entry confirmed")
    assert all(contents(entry / "fresh")[name] == first[name] for name in first if ".zst" in name)
    gate("carol").expect(0, out="It would take rank").expect(0, out="It is confirmed")
    merge()
    assert (row_of(cli, "honest")["status"], row_of(cli, "honest")["trained"]) == (CONFIRMED, True)
    assert [row.id for row in pacbench.leaderboard(entry).entries] == ["honest"]
    write_manifest(entry, "honest", "alice", trained=False)
    gate("alice").expect(1, out="call it untrained")
    write_manifest(entry, "honest", "alice", "https://example.org", trained=True)
    gate("alice").expect(0, out="It is confirmed")
    rewrite(next(entry.glob("fresh/*.zst")), lambda lines: lines[-1].update(score=99_999))
    gate("carol").expect(1, out="it does not verify")
    cli("leaderboard").expect(1, err="it does not verify")


@pytest.fixture
def run(cli, serve):
    cli(
        "record", serve(first_legal).url, "--model", "big", "--seeds", "0-3", "-o", "replays/a"
    ).expect(0)
    return Path("replays/a")


def test_a_stopped_audit_resumes_with_the_same_seeds(cli, serve, run):
    server = serve(
        lambda request: Response(status=401) if request.number > 70 else first_legal(request)
    )
    keep = (
        "audit",
        run,
        server.url,
        "--sample",
        4,
        "--fresh",
        6,
        "--keep",
        "--by",
        "carol",
        "--seed",
        1,
    )
    cli(*keep).expect(3, err="to resume")
    note, first = json.loads((run / "fresh/audit.json").read_text()), list(run.glob("fresh/*.zst"))
    assert (note["by"], len(note["seeds"]), 0 < len(first) < 6) == ("carol", 6, True)
    server.behaviour = first_legal
    cli(*keep).expect(0, err=f"Reused {len(first)} game")
    assert sorted(contents(run / "fresh")) == sorted(
        ["audit.json", *(f"seed-{s}.zst" for s in note["seeds"])]
    )
    cli(*keep[:-3], "dave").expect(1, err="were run by carol")


def test_headers_say_what_was_asked_and_other_settings_decide_nothing(cli, serve, run):
    flags = ("--model", "tiny", "--sample", 4, "--fresh", 2, "--keep", "--by", "carol")
    cli("audit", run, serve(first_legal).url, *flags).expect(0, out='model is "tiny", not "big"')
    assert {lines_of(path)[0]["player"]["model"] for path in run.glob("fresh/*.zst")} == {"tiny"}


@pytest.mark.parametrize(
    "flags", [["--keep"], ["--keep", "--fresh", 30], ["--keep", "--by", "a"], ["--by", "a"]]
)
def test_keeping_needs_games_and_a_login(cli, run, flags):
    cli("audit", run, "http://127.0.0.1:1", *flags).expect(2, err="--keep")
    assert not (run / "fresh").exists()


def test_a_status_is_never_read_from_a_claim(cli, run):
    manifest = json.loads((run / "submission.json").read_text()) | {"status": CONFIRMED}
    (run / "submission.json").write_text(json.dumps(manifest))
    (row,) = json.loads(cli("leaderboard", "--json").out)["unranked"]
    assert (row["status"], row["fresh"], row["trained"]) == ("self-reported", None, None)


def scores_of(entry):
    return [lines_of(path)[-1]["score"] for path in sorted(ROOT.glob(f"replays/{entry}/*.zst"))]


@pytest.mark.parametrize("games", [30, 100])
@pytest.mark.slow
def test_fewer_than_one_honest_entry_in_a_hundred_is_contradicted(games):
    dice, statuses = random.Random(0), []
    for scores in map(scores_of, ["bot-random", "bot-search-wild", "smollm2-135m-instruct"]):
        statuses += [
            status_of(dice.choices(scores, k=100), dice.choices(scores, k=games))[0]
            for _ in range(700)
        ]
    assert statuses.count(CONTRADICTED) < 0.01 * len(statuses)
    assert (statuses.count(CONFIRMED) > 0.98 * len(statuses)) == (games == 100)


def test_a_few_borrowed_games_are_not_confirmed():
    own, borrowed = scores_of("bot-random"), scores_of("bot-search")
    assert status_of(own[:83] + borrowed[:17], own[-40:])[0] == CONTRADICTED
    assert status_of(own[:97] + borrowed[:3], own[-30:])[0] != CONFIRMED
