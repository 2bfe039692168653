"""The library's results and errors, beside the commands'."""

import inspect
import json
import pickle

import pytest
from playing import ROOT
from servers import first_legal, nearest_pellet
from writers import CHAT, may_think

import pacbench


def test_each_result_is_what_its_command_prints(cli, serve):
    url, other = serve(first_legal).url, serve(nearest_pellet).url
    a, b, c = (
        pacbench.record(player, f"runs/{name}", seeds=range(2), clock="paused")
        for name, player in {"a": url, "b": other, "c": "bot:backup"}.items()
    )
    marks = pacbench.quiz("bot:greedy", "greedy.jsonl", questions=8)
    for result, command in [
        (a, ["record", url, "-o", "runs/a", "--seeds", "0-1", "--clock", "paused"]),
        (marks, ["quiz", "bot:greedy", "-o", "again.jsonl", "--questions", 8]),
        (pacbench.review(c, marks, sample=8), ["review", "runs/c", "greedy.jsonl", "--sample", 8]),
        (pacbench.compare(a, b), ["compare", "runs/a", "runs/b"]),
        (pacbench.compare(a, b, c), ["compare", "runs/a", "runs/b", "runs/c"]),
        (
            pacbench.audit(c, "bot:backup", sample=5, seed=3),
            ["audit", "runs/c", "bot:backup", "--sample", 5, "--seed", 3],
        ),
        (pacbench.leaderboard("runs"), ["leaderboard", "runs"]),
    ]:
        assert result.to_dict() == json.loads(cli(*command, "--json").expect(0).out)
        assert cli(*command).out.startswith(f"{result!r}\n")
    assert [game.to_dict() for game in a] == a.to_dict()["results"]
    assert a.mean == (a[0].score + a[1].score) / 2 == pacbench.compare(a, b).pairs[0].mean_a
    assert pickle.loads(pickle.dumps(a)).to_dict() == a.to_dict()
    assert {row.id for row in pacbench.leaderboard("runs").unranked} == {"a", "b", "c"}
    expected = json.loads(cli("record", url, "--dry-run", "--json").expect(0).out)
    assert expected["questions"] == pacbench.forecast(url).to_dict()["questions"] == [2000, 36_000]


def test_the_leaderboard_is_text_in_a_notebook_too(monkeypatch):
    kernel = type("ZMQInteractiveShell", (), {})()
    monkeypatch.setattr("builtins.get_ipython", lambda: kernel, raising=False)
    pacbench.record("bot:backup", "runs/mine", seeds=[0])
    assert "mine (baseline)" in repr(pacbench.leaderboard("runs"))


def test_the_library_is_quiet_but_for_warnings(capsys, caplog):
    answers = iter(["nowhere", *["left", "up", "right"] * 999])
    games = pacbench.record(lambda question: next(answers), "run", seeds=[0])
    assert capsys.readouterr() == ("", "")
    assert caplog.messages == [f"Warning: {warning}" for warning in games.warnings] != []


def test_a_result_keeps_what_the_warm_up_changed(serve, caplog):
    url = serve(may_think).url + CHAT
    with pytest.raises(pacbench.EndpointError, match="allow='thinking-off'"):
        pacbench.record(url, "game.zst")
    off = {"allow": "thinking-off"}
    results = [pacbench.record(url, "game.zst", **off), pacbench.quiz(url, "a.jsonl", 4, **off)]
    results += [pacbench.forecast(url, **off)]
    for result in results:
        assert "turned thinking off" in result.to_dict()["warnings"][0]
        assert f"Warning: {result.warnings[0]}" in caplog.messages
        assert any("reasoning_effort" in note for note in result.notes)


def test_every_public_name_has_a_docstring_and_every_function_states_its_errors():
    for name in pacbench.__all__:
        value = getattr(pacbench, name)
        assert not (value.__doc__ or name + "(").startswith(name + "("), name
        assert "Raises" in value.__doc__ or not inspect.isfunction(value), name
    assert all(each.__doc__ for name, each in vars(pacbench.Game).items() if name[0] != "_")


def chat(messages):
    return "left"


URL = "http://127.0.0.1:1/v1/chat/completions"  # Nothing is sent to it.
RUN = ROOT / "replays" / "bot-backup" / "seed-000.zst"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: pacbench.Game(name=5),
        lambda: pacbench.Game("0"),
        lambda: pacbench.Game().messages(system=5),
        lambda: pacbench.Game().reply(None),
        lambda: pacbench.read_reply(None),
        lambda: pacbench.endpoint(5),
        lambda: pacbench.endpoint(URL, model=5),
        lambda: pacbench.endpoint(URL, think=True),
        lambda: pacbench.endpoint(URL, price="1,2"),
        lambda: pacbench.endpoint(URL, header_env=["X=Y"]),
        lambda: pacbench.chat_player("chat"),
        lambda: pacbench.ChatReply(5),
        lambda: pacbench.record(5, "run"),
        lambda: pacbench.record(chat, "run", name=5),
        lambda: pacbench.record("bot:backup", "run", parallel=1.5),
        lambda: pacbench.record("bot:backup", "run", max_cost="5"),
        lambda: pacbench.quiz("bot:backup", "a.jsonl", "400"),
        lambda: pacbench.review(5),
        lambda: pacbench.compare(RUN, None),
        lambda: pacbench.positions(1.5),
        lambda: pacbench.reward("game", "left"),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_type_error(mistake, tmp_path):
    with pytest.raises(TypeError):
        mistake()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: pacbench.endpoint(URL, view="board"), "`view` must be 'full', 'routes', "),
        (lambda: pacbench.endpoint(URL, patience=float("nan")), "`patience` must be a number"),
        (lambda: pacbench.endpoint(URL, extra_body={"a": object()}), "`extra_body` must be"),
        (lambda: pacbench.endpoint(URL, api_key_env="UNSET_KEY"), "`api_key_env` names"),
        (lambda: pacbench.endpoint(URL, protocol="odds", think="low"), "`think` is for the chat"),
        (lambda: pacbench.chat_player(chat, prompt=0), "`prompt` must be 1"),
        (lambda: pacbench.record("bot:backup", "run", clock="slow"), "`clock` must be"),
        (lambda: pacbench.record("bot:backup", "run", max_cost=0), "`max_cost` must be more"),
        (lambda: pacbench.quiz("bot:backup", "a.jsonl", 2001), "`questions` is 2,001"),
        (lambda: pacbench.audit(RUN, "bot:backup", fresh=2), "`fresh` compares scores"),
        (lambda: pacbench.forecast("bot:backup"), "for endpoints and chat functions"),
        (lambda: pacbench.positions(4, seed=1), "needs `fresh=True`"),
        (pacbench.review, "at least one run"),
    ],
)
def test_the_library_names_its_own_arguments_and_no_flag(mistake, cause):
    with pytest.raises(pacbench.UsageError, match=cause) as caught:
        mistake()
    assert "--" not in str(caught.value)
