"""A suite's sweeps, checkpoints and functions, and one that asks the quiz alone."""

import json
from pathlib import Path

import pytest
from playing import lines_of
from suites import priced, report, write
from writers import CHAT, writer

import pacbench
from pacbench.jobs.suite.reading import read_suite

pytestmark = pytest.mark.usefixtures("no_figures")


def cells():
    return read_suite(Path("s.toml")).cells


def test_each_combination_gets_a_row_and_a_longer_sweep_plays_only_what_is_new(cli, serve):
    server = serve(writer(thought="Hmm."))
    player = {"player": server.url + CHAT, "name": "Ours"}
    write(player | {"sweep": {"temperature": [0, 0.5], "think": ["low", "high"]}}, seeds="0")
    found = json.loads(cli("suite", "s.toml", "-o", "out", "--json").expect(0).out)
    names = [f"Ours, temperature={t}, think={level}" for t in (0, 0.5) for level in ("low", "high")]
    assert [cell["player"] for cell in found["cells"]] == names
    header = lines_of("out/ours-temperature-0.5-think-low-routes-classic-1/seed-000.zst")[0]
    assert (header["player"]["temperature"], header["player"]["think"]) == (0.5, "low")
    assert set(found["differences"]) == {"temperature", "think", "parameters.reasoning_effort"}
    server.requests.clear()
    write(player | {"sweep": {"think": ["low", "high"], "temperature": [0, 0.5, 1]}}, seeds="0")
    cli("suite", "s.toml", "-o", "out").expect(0)
    assert {request.body["temperature"] for request in server.requests} == {1}


def test_the_rows_of_a_sweep_share_their_players_budget(serve):
    player = {"player": serve(priced).url + CHAT, "max_cost": 0.3}
    again = {"player": player["player"], "view": "maze", "sweep": {"temperature": [3, 0]}}
    write(player | {"sweep": {"temperature": [0, 1, 2]}}, again, seeds="0-9")
    assert pacbench.suite("s.toml", "out").spent_usd < 0.32


def test_a_suites_own_sweep_is_for_those_that_can_use_it():
    fixed = {"player": "vllm/b", "temperature": 2}
    odds = {"player": "http://127.0.0.1:1", "name": "odds"}
    write("bot:greedy", odds, "vllm/a", fixed, sweep={"temperature": [0, 1], "deadline_ms": [100]})
    assert [(cell.row, cell.settings.player.temperature) for cell in cells()] == [
        ("bot:greedy", None),
        ("odds, deadline_ms=100", None),
        ("vllm/a, temperature=0, deadline_ms=100", 0),
        ("vllm/a, temperature=1, deadline_ms=100", 1),
        ("vllm/b, deadline_ms=100", 2),
    ]


@pytest.mark.parametrize(
    ("sweep", "labels"),
    [
        ({"memory": ["none", "notes"]}, ["m", "m with notes"]),
        ({"model": ["a/b", "c"]}, ["a/b", "c"]),
        ({"system": ["Be brave. " * 9, "Be brave. " * 10]}, ["m, system 1", "m, system 2"]),
        ({"system": ["Go", "GO"]}, ["m, system 1", "m, system 2"]),
        ({"extra_body": ({"bias": -1}, {"bias": 1})}, ["m, bias=-1", "m, bias=1"]),
        ({"view": ["maze", "fog"]}, ["m, view=maze", "m, view=fog"]),
    ],
)
def test_any_setting_can_be_swept(sweep, labels):
    model = {} if "model" in sweep else {"model": "m"}
    write({"player": f"http://127.0.0.1:1{CHAT}", "sweep": sweep} | model)
    assert [cell.row for cell in cells()] == labels


def test_checkpoints_come_in_the_order_of_their_steps_and_from_the_suites_folder(tmp_path):
    for name in ("checkpoint-1000", "checkpoint-90", "checkpoint-200"):
        (tmp_path / "study [1]" / "sft" / name).mkdir(parents=True)
    (tmp_path / "study [1]" / "sft" / "checkpoint-5.log").touch()
    write("hf/./sft/checkpoint-*")
    found = read_suite(Path("s.toml").rename("study [1]/s.toml")).cells
    assert [cell.row for cell in found] == [f"sft, checkpoint-{n}" for n in (90, 200, 1000)]
    assert found[0].id == "sft-checkpoint-90-routes-classic-1"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"sweep": {"temperature": 1}}, "a list of values for temperature"),
        ({"sweep": {"temperature": []}}, "a list of values for temperature"),
        ({"sweep": {"temperature": [0, 0.0]}}, "twice"),
        ({"sweep": {"temperature": [0, -1]}}, "from 0 to 100"),
        ({"sweep": {"seeds": ["0"]}}, '"seeds" is none'),
        ({"sweep": {"temperature": [0]}, "temperature": 1}, "both set and swept"),
        ({"sweep": {key: list(range(1, 40)) for key in ("temperature", "think")}}, "combinations"),
        ({"sweep": [1]}, "must be a table"),
        ({"player": "hf/./absent/checkpoint-*"}, "no folder matches"),
        ({"player": "absent.py:decide"}, "no such file"),
        ({"player": "json:dumps", "prompt": 2}, "unless it has chat = true"),
        ({"player": "json:dumps", "chat": "yes"}, "true or false"),
        ({"player": "math:floor", "chat": True, "temperature": 1}, "would ignore"),
        ({"chat": True}, "chat is for a function"),
        ({"games": False}, "nothing would be asked"),
        ({"games": 20}, "write seeds"),
    ],
)
def test_a_mistake_names_its_cause(cli, table, cause):
    write({"player": "vllm/m"} | table)
    cli("suite", "s.toml", "-o", "out").expect(2, err=cause)


def test_a_model_with_a_tag_is_no_function():
    write("ollama/qwen3:instruct", "http://127.0.0.1:1/a.py:b", "bot:greedy")
    assert [cell.player.info.protocol for cell in cells()] == ["chat", "odds", "bot"]


FUNCTIONS = """
def decide(question):
    return question["legal"][0]

async def chat(messages, temperature=0):
    return messages[-1]["content"].rpartition("word: ")[2].replace(",", " ").split()[0]

def make():
    return lambda turn: decide(turn.question)

def make_broken():
    return lambda turn: 1 / 0
"""


def test_functions_play_as_they_would_be_served_and_an_exception_fails_one_cell(cli):
    Path("mine.py").write_text(FUNCTIONS)
    write(
        {"player": "mine.py:decide", "max_cost": 1},
        {"player": "mine.py:make_broken", "agent": True},
        {"player": "mine.py:chat", "chat": True, "sweep": {"temperature": [1]}},
        {"player": "mine:make", "agent": True},
    )
    cli("suite", "s.toml", "--dry-run").expect(3, out="a function, which has no forecast")
    ran = cli("suite", "s.toml", "-o", "out").expect(3, out="raised ZeroDivisionError")
    assert "1 / 0" in ran.err
    rows = list(report().values())
    assert [row["status"] for row in rows] == ["done", "missing", "done", "done"]
    assert rows[0]["mean"] == rows[2]["mean"] == rows[3]["mean"]
    assert "make (agent) |" in Path("out/report.md").read_text("utf-8")


def test_an_edited_function_does_not_keep_the_old_ones_score(cli):
    write("mine.py:decide")
    for code, status in [
        (FUNCTIONS, 0),
        (f"{FUNCTIONS}# The same.", 0),
        (FUNCTIONS.replace("[0]", "[-1]"), 3),
    ]:
        Path("mine.py").write_text(code)
        cli("suite", "s.toml", "-o", "out").expect(status)


def test_a_suite_can_ask_the_quiz_alone_and_its_report_can_be_written_again(cli):
    write("bot:hints", "bot:random", games=False, quiz=12)
    pacbench.suite("s.toml", "out")
    write("bot:hints", {"player": "bot:greedy", "name": "Greedy"}, games=False, quiz=8)
    found = pacbench.suite("s.toml", "out")
    assert (found.runs, list(Path("out").glob("*/"))) == ({}, [])
    text = Path("out/report.md").read_text("utf-8")
    assert "Accuracy in the quiz over 8 positions" in text
    assert "Mean score" not in text
    cli("report", "out", "-o", "again").expect(0)
    for name in ("report.md", "report.csv", "report.tex"):
        assert Path("again", name).read_bytes() == Path("out", name).read_bytes()


def test_a_folder_stands_for_what_its_suite_last_reported_which_says_what_it_has_dropped():
    write("bot:hints", "bot:greedy", seeds="0-3")
    pacbench.suite("s.toml", "out")
    write("bot:hints", seeds="1-2")
    found = pacbench.suite("s.toml", "out")
    assert ["no longer has bot-greedy-classic-1." in each for each in found.warnings] == [True]
    assert [row["seed"] for row in pacbench.rows(found, "game")] == [1, 2]
    assert {row["seed"] for row in pacbench.rows(found, "move")} == {1, 2}
    assert next(pacbench.rows("out/bot-hints-classic-1"))["games"] == 4
