"""Ways to rank 1 without skill, each in a real git repository, and what a reader then sees."""

import csv
import html
import io
import itertools
import json
import re
import shutil
from pathlib import Path

import pytest
from playing import cycling, lines_of, relabel, write_games, write_manifest
from repositories import commit, git, start_pull_request
from servers import Response, first_legal
from writers import CHAT, writer

import pacbench
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.bots import bot
from pacbench.ranking.entries import assistance

FORMATS = ("table", "markdown", "latex")


class Board:
    def __init__(self, cli, replays):
        self.cli, self.folder = cli, replays
        shutil.rmtree(start_pull_request(replays))
        git("config", "core.excludesFile", ".git/ignored")
        Path(".git/ignored").write_text("/site")

    def merge(self, author):
        commit()
        who = ["--author", author, "--maintainer", "carol"]
        ran = self.cli("gate", "--base", "main", "--head", "pull", *who).expect(0)
        git("branch", "--force", "main")
        return ran.out

    def enter(self, name, url, *flags):
        credits = ["--by", "alice", "--untrained", "--name", name.title()]
        self.cli("record", url, *flags, "-o", self.folder / name, *credits).expect(0)
        return self.merge("alice")

    def audit(self, name, url, games):
        flags = ["--sample", 5, "--fresh", games, "--keep", "--by", "carol"]
        ran = self.cli("audit", self.folder / name, url, *flags)
        self.merge("carol")
        return ran

    def row(self, name):
        return next(row for row in pacbench.leaderboard().to_dict()["entries"] if row["id"] == name)

    def texts(self):
        board = pacbench.leaderboard()
        return [" ".join(board.text(each).replace("\\", "").split()) for each in FORMATS]

    def refuses(self, author, cause):
        commit()
        who = ["--author", author, "--maintainer", "carol"]
        self.cli("gate", "--base", "main", "--head", "pull", *who).expect(1, out=cause)

    def front_row(self, name):
        """Builds the site, and returns the words of an entry's row in its ranking."""
        self.cli("site", "replays", "-o", "site").expect(0)
        pages = [path.read_text("utf-8") for path in Path("site/rankings").iterdir()]
        rows = re.findall(r"(?s)<tr class=.*?</tr>", "".join(pages))
        row = next(row for row in rows if f"entries/{name}/index" in row)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", row)).split())


@pytest.fixture
def board(cli, replays):
    return Board(cli, replays)


def memorising(seeds, teacher):
    """It repeats a better player's answers on those seeds, and otherwise takes the first exit."""
    stored = {}

    def key(question):
        return json.dumps([question[part] for part in ("tick", "score", "pacman", "ghosts")])

    for seed in seeds:
        game = pacbench.Game(seed)
        while not game.over:
            move = bot(teacher)(game._referee).choice
            game.answer(stored.setdefault(key(game.question("routes")), move))
    return lambda request: {stored.get(key(request.body), request.body["legal"][0]): 1}


@pytest.mark.slow
def test_a_few_memorised_seeds_gain_nothing_once_it_is_confirmed(board, serve):
    url = serve(memorising(range(2), "greedy")).url
    assert "It would take rank 1" in board.enter("few", url, "--view", "routes")
    claimed = board.row("few")
    assert (claimed["ranked_on"], claimed["own_mean"]) == ("own", claimed["mean"])
    board.audit("few", url, 100).expect(0, out="make the entry confirmed")
    row = board.row("few")
    assert (row["status"], row["ranked_on"], row["own_mean"]) == (
        "confirmed",
        "fresh",
        claimed["mean"],
    )
    assert (row["mean"], row["margin"]) == (row["fresh"]["mean"], row["fresh"]["margin"])
    assert all(f"{row['mean']:,.0f}" in text for text in board.texts())

    note = board.folder / "few/fresh/audit.json"
    sound = note.read_text()
    note.write_text(json.dumps(json.loads(sound) | {"model_changed": True}))
    assert board.row("few")["status"] == "self-reported"
    note.write_text(sound)
    worst = min((board.folder / "few/fresh").glob("*.zst"))
    worst.unlink()
    assert (board.row("few")["status"], board.row("few")["ranked_on"]) == ("self-reported", "own")


@pytest.mark.slow
def test_memorised_seeds_move_no_confirmed_rank_and_a_contradiction_stays(board, serve):
    honest = serve(lambda request: {request.body["legal"][-1]: 1}).url
    board.enter("honest", honest, "--view", "routes")
    board.audit("honest", honest, 100).expect(0)
    before = board.row("honest")
    url = serve(memorising(range(8), "greedy")).url
    assert "provisional" in board.enter("many", url, "--view", "routes")
    board.audit("many", url, 30).expect(0, out="Not tested: its score")
    row = board.row("many")
    assert (row["status"], row["rank"], row["provisional"]) == ("self-reported", 1, True)
    assert (board.row("honest"), before["rank"], before["worst_rank"]) == (before, 1, 1)
    assert row["mean"] > before["mean"]
    assert all("1 provisional" in text for text in board.texts())
    assert board.front_row("many").startswith("1 provisional Many by alice self-reported")

    board.audit("many", url, 200).expect(1, out="make the entry contradicted")
    assert (board.row("many")["rank"], board.row("many")["ranked_on"]) == (None, "fresh")
    assert board.front_row("many").startswith("Many by alice contradicted")
    write_manifest(board.folder / "many", "Another", "alice")
    board.refuses("alice", "only a maintainer may rename it")


@pytest.mark.slow
def test_only_a_maintainer_can_throw_away_an_unlucky_draw(board, serve):
    url = serve(first_legal).url
    board.enter("unlucky", url, "--view", "routes")
    board.audit("unlucky", url, 3).expect(0)
    entry, refusal = board.folder / "unlucky", "only a maintainer may change or remove its games"
    write_manifest(entry, "A famous model", "alice")
    board.refuses("alice", "only a maintainer may rename it")
    git("reset", "--quiet", "--hard", "main")
    write_games(entry, range(1), cycling(1400))
    shutil.rmtree(entry / "fresh")
    board.refuses("alice", refusal)
    git("reset", "--quiet", "--hard", "main")
    entry.rename(board.folder / "moved")
    board.refuses("alice", "one pull request for each entry")
    shutil.rmtree(board.folder / "moved")
    board.refuses("alice", refusal)
    assert "The entry unlucky is removed" in board.merge("carol")


@pytest.mark.slow
def test_a_server_that_forgets_a_bad_game_does_not_get_it_again(board, serve):
    forgotten = set()

    def agent(request):
        turn = request.body["agent"]
        has_died = any(event["kind"] == "death" for event in turn["events"])
        if is_audited and has_died and len(forgotten) < 40:
            forgotten.add(turn["game"])
            return Response(status=410)
        return first_legal(request)

    url, is_audited = serve(agent).url, False
    board.enter("forgetful", url, "--view", "routes", "--agent")
    is_audited = True
    board.audit("forgetful", url, 100).expect(0)
    row = board.row("forgetful")
    assert (row["status"], row["new_agents"]) == ("confirmed", 40)
    for path in (board.folder / "forgetful/fresh").glob("*.zst"):
        header, *_, ending = lines_of(path)
        game = pacbench.Game(header["seed"])
        while not game.over:
            game.answer(game.question()["legal"][0])
        assert game.score == ending["score"]
    assert all("memory lost 40 times" in text for text in board.texts())
    assert "memory lost 40 times" in board.front_row("forgetful")


@pytest.mark.slow
def test_a_server_that_fails_to_gain_time_is_not_confirmed(board, serve):
    asked = itertools.count()

    def stalling(request):
        if is_audited and next(asked) % 9 == 8:
            return None  # It drops the connection.
        return first_legal(request)

    url, is_audited = serve(stalling).url, False
    board.enter("stalling", url, "--view", "routes")
    is_audited = True
    board.audit("stalling", url, 100).expect(0, out="were retried, which is too many")
    row = board.row("stalling")
    assert (row["status"], row["ranked_on"]) == ("self-reported", "own")
    assert "self-reported many retries" in board.front_row("stalling")
    assert "were retried" in Path("site/entries/stalling/index.html").read_text("utf-8")


@pytest.mark.slow
def test_a_reader_is_told_that_anything_could_be_behind_a_url(board, serve, cli):
    """Nothing can tell a search behind a chat endpoint from a model, so the board says so."""
    url = serve(writer()).url + CHAT
    board.enter("hidden", url, "--view", "maze")
    board.audit("hidden", url, 100).expect(0, out="anything could be behind that")
    assert json.loads((board.folder / "hidden/fresh/audit.json").read_text())["via"] == "url"
    assert board.row("hidden")["fresh"]["via"] == "url"
    assert all("author's URL" in text for text in board.texts())
    assert "author's URL" in board.front_row("hidden")


@pytest.mark.parametrize(
    "advice", [{"prefill": "Away from ghosts, I go"}, {"extra_body": {"user": "Flee the ghosts."}}]
)
@pytest.mark.slow
def test_advice_is_labelled_in_every_format(board, advice):
    entry = board.folder / "advised"
    write_games(entry, range(100), cycling(1400))
    relabel(entry, player={"protocol": "chat", "model": "m", "view": "full", "prompt": 1} | advice)
    write_manifest(entry, "Advised", "alice")
    assert "It is assisted, by" in board.merge("alice")
    assert (board.row("advised")["assisted"], board.row("slower")["assisted"]) == (True, False)
    assert all("Advised (self-reported, assisted)" in text for text in board.texts())
    rows = csv.DictReader(io.StringIO(pacbench.leaderboard().text("csv")))
    assert {row["id"]: row["assisted"] for row in rows} == {"advised": "True", "slower": "False"}
    assert "assisted" in board.front_row("advised")
    page = html.unescape(Path("site/entries/advised/index.html").read_text("utf-8"))
    assert re.search("Away from ghosts|Flee the ghosts", page)


@pytest.mark.parametrize(
    ("extra_body", "is_assisted"),
    [
        ({"temperature": 0.2, "chat_template_kwargs": {"enable_thinking": False}}, False),
        ({"logit_bias": {"17": -5}, "stop_token_ids": [1, 2], "seed": None}, False),
        ({"parallel_tool_calls": False}, False),
        ({"stop": ["Always go left"]}, True),
        ({"chat_template_kwargs": {"always go left": True}}, True),
        ({"web_search_options": {}}, True),
        ({"tools": [{"codeExecution": {}}]}, True),
        ({"context": list(range(100))}, True),
    ],
    ids=str,
)
def test_only_numbers_and_switches_are_no_help(extra_body, is_assisted):
    assert bool(assistance(PlayerInfo("chat", extra_body=extra_body))) == is_assisted


@pytest.mark.slow
def test_a_new_entry_must_say_whether_it_was_trained(board, cli, serve):
    entry = board.folder / "quiet"
    record = ["record", serve(first_legal).url, "--view", "routes", "-o", entry, "--by", "alice"]
    cli(*record).expect(0, err="with --trained or --untrained")
    commit()
    gate = ["gate", "--base", "main", "--head", "pull", "--author", "alice"]
    cli(*gate).expect(1, out="does not say whether the model was trained")
    cli(*record, "--untrained").expect(0)
    board.merge("alice")


@pytest.mark.parametrize("limit", ["MOST_PACKED_BYTES", "MOST_UNPACKED_BYTES"])
def test_the_size_limits_hold_outside_the_gate(cli, replays, monkeypatch, limit):
    monkeypatch.setattr(f"pacbench.ranking.entries.{limit}", 1000)
    cli("leaderboard").expect(1, err="it is too large")
    cli("site", "replays", "-o", "site").expect(1, err="it is too large")


@pytest.mark.parametrize(
    ("player", "variables", "via"),
    [
        ("openai/a", {}, "provider"),
        ("https://api.anthropic.com/v1/messages", {}, "provider"),
        ("openai/a", {"OPENAI_BASE_URL": "https://api.openai.com.example.org"}, "url"),
        ("ollama/a", {}, "url"),
    ],
)
def test_only_a_providers_own_address_counts_as_the_provider(monkeypatch, player, variables, via):
    from pacbench._util.progress import Notifier
    from pacbench.jobs.asking.job import Job, terms_of

    for name, value in ({"OPENAI_API_KEY": "sk-none-at-all"} | variables).items():
        monkeypatch.setenv(name, value)
    job = Job(pacbench.endpoint(player), Notifier(False), terms_of(1, None, (), False))
    assert job.session.via == via  # No request.


def test_a_table_says_which_baselines_saw_more(replays):
    for name in ("habit", "greedy"):
        pacbench.record(f"bot:{name}", replays / name)
    relabel(replays / "slow", player={"protocol": "odds", "model": None, "view": "maze"})
    board = pacbench.leaderboard()
    tables = {table["shown"]: table["saw_more"] for table in board.to_dict()["tables"]}
    assert tables == {"hints": [], "maze": ["greedy"]}
    for each in FORMATS:
        text = " ".join(board.text(each).replace("\\", "").split())
        assert text.count("Nearest pellet (baseline, saw more)") == 1
        assert "had the hints" in " ".join(board.text(each, details=True).split())
