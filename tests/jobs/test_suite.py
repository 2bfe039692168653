"""`suite`: its file, its cells and its report."""

import json
import sys
import time
from pathlib import Path

import pytest
from playing import ROOT, contents, lines_of
from servers import WARM_UP, Response, first_legal
from suites import named, report, write
from writers import CHAT, may_think

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.jobs.suite.reading import read_suite

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.slow
def test_each_cell_is_an_ordinary_run_and_only_what_is_new_is_asked(cli, serve):
    server = serve(first_legal)
    both = {"rules": ["classic-1", "wild-1"]}
    write("bot:greedy", named(server, "Ours"), **both, quiz=8)
    cli("suite", "s.toml", "-o", "out").expect(0, out="Wrote       report.md")
    cells = [f"{who}-{rules}" for who in ("bot-greedy", "ours-routes") for rules in both["rules"]]
    assert sorted(path.name for path in Path("out").glob("*/")) == cells
    alone = pacbench.record(server.url, "alone", seeds=range(2), view="routes", clock="paused")
    assert float(report()["ours-routes-classic-1"]["mean"]) == alone.mean
    assert len(pacbench.leaderboard("out").unranked) == 4
    cli("review", "out/ours-routes-wild-1.quiz-wild-1.jsonl").expect(0)

    asked, before = len(server.requests), contents(Path("out/ours-routes-wild-1"))
    cli("suite", "s.toml", "-o", "out").expect(0)
    assert len(server.requests) == asked
    write("bot:greedy", named(server, "Ours"), **both, quiz=8, views=["routes", "maze"])
    cli("suite", "s.toml", "-o", "out").expect(0)
    in_routes = sum("routes" in request.body for request in server.requests[asked:])
    assert in_routes == 2 * WARM_UP + QUESTIONS + QUESTIONS // 2  # Only in the two checks.
    assert contents(Path("out/ours-routes-wild-1")) == before
    greedy = Path("out/report.md").read_text("utf-8").splitlines()[2].split(" | ")
    assert greedy[3].split()[0] == greedy[4].split()[0] != greedy[1].split()[0]


def test_changed_settings_are_neither_mixed_in_nor_reported(cli, serve):
    server = serve(first_legal)
    write(named(server, "Ours", model="a"))
    cli("suite", "s.toml", "-o", "out").expect(0)
    asked, before = len(server.requests), contents(Path("out/ours-routes-classic-1"))
    write(named(server, "Ours", model="b"))
    cli("suite", "s.toml", "-o", "out").expect(3, out='model is "a", not "b"')
    assert (len(server.requests), contents(Path("out/ours-routes-classic-1"))) == (asked, before)
    assert report()["ours-routes-classic-1"]["status"] == "missing"


def test_a_failed_cell_stops_no_other_and_resumes(cli, serve):
    broken = serve(lambda request: Response(status=401))
    write(named(broken, "Broken"), named(serve(first_legal), "Well"))
    found = json.loads(cli("suite", "s.toml", "-o", "out", "--json").expect(3).out)
    assert "401" in found["failures"]["broken-routes-classic-1"]
    assert [cell["games"] for cell in found["cells"]] == [0, 2]
    assert "| Broken | missing |" in Path("out/report.md").read_text("utf-8")
    broken.behaviour = first_legal
    assert pacbench.suite("s.toml", "out").failures == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('players = [{player = "URL", top_k = 1}]', "max_tokens, extra_body"),
        ('players = [{player = "URL", prompt = "mine.txt"}]', "takes @FILE only"),
        ('players = [{player = "URL", extra_body = "{a}"}]', "`extra_body` is not valid JSON"),
        ('players = ["URL"]\nveiws = ["maze"]', 'no key "veiws" here. Did you mean "views"?'),
        ('players = ["URL", {player = "URL", max-tokens = 3}]', 'Did you mean "max_tokens"?'),
        ('players = ["URL", "bot:gredy"]', "player 2: there is no bot:gredy"),
        (
            'players = ["URL", {player = "bot:greedy", think = "low"}]',
            "`think` is for endpoints, not for a bot",
        ),
        ('players = ["URL", "URL"]', "give it a name"),
        ('players = [{player = "URL", api_key = "sk-secret"}]', "does not belong in a file"),
        ('players = ["URL"]\nviews = ["mase"]', "not 'mase'"),
        ('players = ["URL"]\nseeds = 30', 'seeds must be text, as in "0-29"'),
        ('players = ["URL"]\nmax_cost = "20"', "max_cost"),
        ('players = ["URL"]\nquiz = 5000', "the quiz has 2,000"),
        ("players = [URL]", "not valid TOML"),
        (f"players = {'[' * 5000}", "not valid TOML"),
        ('players = ["URL"]\nseeds = "9-1"', "`seeds` 9-1 runs backwards"),
        ('players = ["URL"]\nallow = "all"', "`allow` must be"),
        (
            'players = [{player = "URL", name = "A"}, {player = "bot:greedy", name = "A"}]',
            "another model is also called",
        ),
        (
            '[[players]]\nplayer = "URL"\n[[players]]\nplayer = "URL/b"\nmax_cost = 1',
            "nothing limits endpoint",
        ),
        ('views = ["maze"]', "it needs a list of players"),
    ],
    ids=lambda text: text[:50],
)
def test_a_mistake_is_refused_before_anything_is_bought(cli, serve, text, message):
    server = serve(first_legal)
    Path("s.toml").write_text(text.replace("URL", server.url))
    ran = cli("suite", "s.toml", "-o", "out").expect(2, err=message)
    assert (server.requests, Path("out").exists(), "sk-secret" in ran.err) == ([], False, False)


def test_choices_may_be_in_capitals_and_many_seeds_take_little_memory():
    write(
        *({"player": "bot:greedy", "name": f"b{n}"} for n in range(2)),
        clock="PAUSED",
        seeds="0-999999",
    )
    cells = read_suite(Path("s.toml")).cells
    assert {cell.settings.clock for cell in cells} == {"paused"}
    assert sum(sys.getsizeof(cell.seeds) for cell in cells) < 9e6


def test_messages_name_the_files_keys_and_an_override_is_in_the_report(cli, serve):
    player = {"player": serve(may_think).url + CHAT, "name": "Ours"}
    write(player, quiz=4)
    ran = cli("suite", "s.toml", "-o", "out").expect(3, out='add `allow = "thinking-off"`')
    assert "--" not in ran.out + ran.err
    write(player, quiz=4, allow="thinking-off")
    cli("suite", "s.toml", "-o", "out").expect(0, out="thinking off")
    assert report()["ours-routes-classic-1"]["overrides"] == "thinking-off"
    assert "| Ours (thinking off) |" in Path("out/report.md").read_text("utf-8")


@pytest.mark.parametrize(("clock", "overlaps"), [("paused", True), ("realtime", False)])
def test_endpoints_run_at_once_unless_time_is_scored(serve, clock, overlaps):
    order = []

    def noting(name):
        return lambda request: order.append(name) or time.sleep(0.002) or first_legal(request)

    write(*(named(serve(noting(name)), name) for name in "ab"), clock=clock, seeds="0")
    pacbench.suite("s.toml", "out")
    assert (order != sorted(order)) == overlaps


@pytest.mark.slow
def test_a_local_model_is_loaded_once_and_new_weights_are_noticed(cli, monkeypatch):
    from tiny_models import save

    from pacbench.players.hf import model

    save("chat")
    load, loads = model.load_module, []
    monkeypatch.setattr(model, "load_module", lambda *how: loads.append(how) or load(*how))
    write("hf/chat", seeds="0", rules=["classic-1", "wild-1"], quiz=4)
    cli("suite", "s.toml", "-o", "out").expect(0)
    cli("suite", "s.toml", "-o", "out").expect(0)
    assert len(loads) == 1
    assert lines_of("out/chat-routes-wild-1/seed-000.zst")[0]["player"]["model"] == "chat"
    save("chat", seed=1)
    cli("suite", "s.toml", "-o", "out").expect(3, out="the earlier answers are from revision")


def test_someone_elses_report_is_not_written_over(cli):
    write("bot:greedy")
    Path("out").mkdir()
    Path("out/report.tex").write_text(r"\documentclass{article}")
    cli("suite", "s.toml", "-o", "out").expect(1, err="report.tex is in the way")
    Path("out/report.tex").unlink()
    cli("suite", "s.toml", "-o", "out").expect(0)
    edited = Path("out/report.md").read_bytes() + b"My remarks."
    Path("out/report.md").write_bytes(edited)
    cli("suite", "s.toml", "-o", "out").expect(1, err="report.md is in the way")
    assert Path("out/report.md").read_bytes() == edited


def test_the_example_finds_its_adapter_from_any_folder():
    assert len(read_suite(ROOT / "examples/study.toml").cells) == 12
