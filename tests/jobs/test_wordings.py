"""Which wording each job asks in, and that stored answers keep their own."""

import json
import pickle
from pathlib import Path

import pytest
import suites
from playing import ROOT, lines_of, rewrite
from servers import first_legal
from writers import CHAT, writer

import pacbench
from pacbench.jobs.quizzing.answers import read_answers

RULES = "Ghosts never stop"
QUIZ = "This is a quiz"


def wording_in(path):
    return lines_of(path)[0]["player"].get("wording", 1)


def told(server, words=RULES):
    """Whether each request so far held the words. It then forgets those requests."""
    found = {words in json.dumps(request.body) for request in server.requests}
    server.requests.clear()
    return found


def any_protocol(request):
    if "questions" in request.body:
        choice = next(iter(request.body["questions"]["pacman"]["criteria"]))
        return {"answers": {"pacman": {"choice": choice}}}
    return writer()(request) if "messages" in request.body else first_legal(request)


@pytest.mark.parametrize(
    ("path", "flags", "default"),
    [
        (CHAT, [], 2),
        (CHAT, ["--prompt", "@mine.txt"], 1),
        ("", [], 1),
        ("", ["--agent"], 1),
        ("/systemone", [], 1),
    ],
)
@pytest.mark.parametrize("chosen", [None, 1, 2])
def test_each_protocol_has_its_default_and_can_be_told(cli, serve, path, flags, default, chosen):
    Path("mine.txt").write_text("$situation\nWhich way should he go? $legal")
    server, wording = serve(any_protocol), chosen or default
    flags = [server.url + path, *flags, *(["--wording", chosen] if chosen else [])]
    cli("record", *flags, "-o", "game.zst").expect(0)
    assert told(server, QUIZ) == {False}
    cli("quiz", *flags, "-o", "quiz.jsonl", "--questions", 4).expect(0)
    assert (QUIZ in json.dumps(server.requests[-1].body)) == (wording == 2)
    assert told(server) == {wording == 2}
    for stored in ("game.zst", "quiz.jsonl"):
        assert lines_of(stored)[0]["player"].get("wording") == (2 if wording == 2 else None)


class Listener:
    def __init__(self, most=10**6):
        self.heard, self.most = [], most

    def __call__(self, messages):
        if len(self.heard) == self.most:
            raise KeyboardInterrupt
        self.heard.append(messages[-1]["content"])
        return self.heard[-1].rpartition("word: ")[2].split()[0].strip(",")

    def player(self, kind="chat", **settings):
        if kind == "chat":
            return pacbench.chat_player(self, model="m", **settings)
        return pacbench.agent_player(
            lambda: lambda turn: self(turn.messages), model="m", **settings
        )

    @property
    def wordings(self):
        return {1 + (RULES in text) for text in self.heard}


JOBS = {
    "record": lambda player: pacbench.record(player, "out", seeds=range(2), clock="paused"),
    "quiz": lambda player: pacbench.quiz(player, "out.jsonl", 60),
}


@pytest.mark.parametrize("kind", ["chat", "agent"])
@pytest.mark.parametrize(("job", "most"), [("record", 10), ("record", 40), ("quiz", 20)])
def test_a_resume_keeps_its_wording_and_refuses_another(job, most, kind):
    with pytest.raises(KeyboardInterrupt):
        JOBS[job](Listener(most).player(kind, wording=1))
    with pytest.raises(pacbench.PacbenchError, match="wording is 1, not 2"):
        JOBS[job](Listener().player(kind, wording=2))
    JOBS[job]((resumed := Listener()).player(kind))
    assert resumed.wordings == {1}
    stored = [*Path().glob("out/*.zst"), *Path().glob("out.jsonl")]
    assert set(map(wording_in, stored)) == {1}


def test_a_function_is_told_only_when_asked_and_its_resume_follows():
    def decide(question):
        heard.add("rules" in question)
        return question["legal"][0]

    for seeds, wording in [([0], 2), ([0, 1], None)]:
        heard = set()
        pacbench.record(decide, "out", seeds=seeds, wording=wording)
        assert heard == {True}
    assert pacbench.audit("out", decide, sample=5).verdict == "passed"
    assert heard == {True}


@pytest.mark.parametrize("wording", [1, 2])
def test_an_audit_asks_in_the_runs_wording(cli, serve, wording):
    JOBS["record"](Listener().player(wording=wording))
    auditor, server = Listener(), serve(writer())
    assert pacbench.audit("out", auditor.player(), sample=5, fresh=2).verdict == "passed"
    assert auditor.wordings == {wording}
    cli("audit", "out", server.url + CHAT, "--sample", 5).expect(0)
    assert told(server) == {wording == 2}


@pytest.mark.slow
@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_suite_goes_on_in_the_wording_that_it_was_begun_in(cli, serve, no_figures, is_renamed):
    old, new, chosen = serve(writer()), serve(writer()), serve(writer())
    player = {"player": old.url + CHAT, "name": "old"}
    suites.write(player | {"wording": 1}, seeds="0")
    cli("suite", "s.toml", "-o", "out").expect(0)
    suites.write(
        {"player": new.url + CHAT, "name": "new"},
        player | ({"name": "renamed"} if is_renamed else {}),
        {"player": chosen.url + CHAT, "name": "chosen", "wording": 2},
        views=("routes", "maze"),
        quiz=4,
    )
    cli("suite", "s.toml", "-o", "out", "--dry-run").expect(0)
    cli("suite", "s.toml", "-o", "out").expect(0, err="is now renamed" * is_renamed)
    assert (told(old), told(new), told(chosen)) == ({False}, {False}, {True})
    cli("suite", "s.toml", "-o", "fresh").expect(0)
    assert told(old) == told(new) == {True}


def test_a_twin_of_a_player_with_a_chosen_wording_gets_the_default(cli, serve, no_figures):
    player = {"player": serve(writer()).url + CHAT}
    for twin in ([], [player | {"name": "twin"}]):
        suites.write(player | {"name": "one", "wording": 1}, *twin, seeds="0")
        cli("suite", "s.toml", "-o", "out").expect(0)
    assert [wording_in(path) for path in sorted(Path("out").glob("*/*.zst"))] == [1, 2]
    assert "- wording: 1 (one); 2 (twin)" in Path("out/report.md").read_text("utf-8")


def test_a_suite_can_choose_one_wording_for_all(cli, serve, no_figures):
    server = serve(writer())
    suites.write(server.url + CHAT, "bot:greedy", wording=1, seeds="0")
    cli("suite", "s.toml", "-o", "out").expect(0)
    assert told(server) == {False}


def test_a_file_that_joins_a_run_takes_its_wording():
    pacbench.record(Listener().player(wording=1), "out", seeds=[0], clock="paused")
    for name, view in [("seed-001.zst", "full"), ("seed-002.zst", "maze"), ("other.zst", "full")]:
        seed = int(name[5:8]) if name.startswith("seed") else 3
        pacbench.record(Listener().player(view=view), f"out/{name}", seeds=[seed], clock="paused")
    assert [wording_in(path) for path in sorted(Path("out").glob("*.zst"))] == [2, 1, 1, 2]


def test_a_run_in_a_later_wording_is_not_resumed():
    JOBS["record"](Listener().player())
    for path in Path("out").glob("*.zst"):
        rewrite(path, lambda lines: lines[0]["player"].update(wording=3))
    with pytest.raises(pacbench.PacbenchError, match="wording is 3, not 2"):
        JOBS["record"](Listener().player())


@pytest.mark.parametrize(
    ("entry", "flags", "wording"),
    [
        ("bot-greedy", ["--messages-only"], 2),
        ("bot-greedy", ["--messages-only", "--wording", 1], 1),
        ("bot-greedy", ["--messages-only", "--prompt", "@mine.txt"], 1),
        ("bot-greedy", [], 1),
        ("bot-greedy", ["--wording", 2], 2),
        ("ppo", ["--messages-only"], 2),
        ("pythia-14m-lora", ["--messages-only"], 1),
        ("smollm2-135m-instruct", [], 1),
        ("smollm2-135m-instruct", ["--wording", 2], 2),
    ],
)
def test_export_uses_a_language_models_own_wording(cli, entry, flags, wording):
    Path("mine.txt").write_text("$situation")
    rows = cli("export", ROOT / "replays" / entry / "seed-000.zst", "-o", "-", *flags).expect(0).out
    assert {RULES in row for row in rows.splitlines()} == {wording == 2}


def test_positions_are_asked_as_the_quiz_asks_them():
    pacbench.quiz((listener := Listener()).player(), "out.jsonl", 4)
    games = pacbench.positions(4)
    assert {game.messages()[0]["content"] for game in games} <= set(listener.heard)
    for game in [
        games[0].copy(),
        pickle.loads(pickle.dumps(games[0])),
        *pacbench.positions(1, fresh=True),
    ]:
        assert QUIZ in game.messages()[0]["content"]
        assert QUIZ not in game.messages(wording=1)[0]["content"]
        game.answer(game.judge().right[0])
        assert QUIZ not in game.messages()[0]["content"]


def test_bot_hints_reads_the_new_hints_when_told(cli):
    cli("quiz", "bot:hints", "--wording", 2, "-o", "a.jsonl", "--questions", 4).expect(0)
    assert read_answers("a.jsonl").player.model == "hints-2"
    cli("quiz", "bot:greedy", "--wording", 2, "-o", "b.jsonl").expect(2, err="not for a bot")


def test_an_unknown_wording_is_refused(cli):
    cli("record", "http://127.0.0.1:1", "--wording", 3, "-o", "run").expect(2, err="1 or 2, not 3")
    for refused in (
        lambda: pacbench.Game().messages(wording=0),
        lambda: pacbench.Game().question(wording=3),
        lambda: pacbench.ToolEnvironment(wording=3),
        lambda: pacbench.record(Listener().player(), "run", wording=1),
    ):
        with pytest.raises(pacbench.UsageError, match="wording"):
            refused()


def test_compare_says_that_two_models_had_other_wordings():
    for wording in (1, 2):
        pacbench.record(Listener().player(wording=wording), f"run{wording}", seeds=range(2))
        pacbench.quiz(Listener().player(wording=wording), f"quiz{wording}.jsonl", 4)
    for runs in [("run1", "run2"), ("quiz1.jsonl", "quiz2.jsonl")]:
        (warning,) = pacbench.compare(*runs).warnings
        assert "wording 1" in warning
        assert "wording 2" in warning
