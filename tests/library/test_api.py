import copy
import pickle

import pytest
from playing import KNOWN, ROOT, lines_of, played
from writers import CHAT, writer

import pacbench


def first_legal(question):
    return question["legal"][0]


def test_the_public_names():
    released = {
        "EndpointError",
        "Game",
        "PacbenchError",
        "ReplayError",
        "Result",
        "record",
        "verify",
    }
    assert released <= set(pacbench.__all__)
    assert [getattr(pacbench, name).__name__ for name in pacbench.__all__] == pacbench.__all__


def test_every_error_is_exported_and_documented():
    documented = (ROOT / "docs/api.md").read_text("utf-8")
    for name, kind in vars(pacbench.errors).items():
        if isinstance(kind, type) and issubclass(kind, Exception):
            assert name in pacbench.__all__
            assert f"| `{name}` |" in documented
    for mistake in (lambda: pacbench.Game(-1), lambda: pacbench.Game().answer("north")):
        with pytest.raises(pacbench.PacbenchError) as caught:
            mistake()
        assert isinstance(caught.value, ValueError)


def finish(game, way=0):
    while not game.over:
        game.answer(game.question()["legal"][way], latency_ms=600)
    return game.result()


@pytest.mark.parametrize(
    "duplicate",
    [pacbench.Game.copy, copy.copy, copy.deepcopy, lambda game: pickle.loads(pickle.dumps(game))],
    ids=["method", "copy", "deepcopy", "pickle"],
)
def test_a_copy_is_whole_and_independent(duplicate):
    """The contract of both builds: CI runs it on each."""
    game = pacbench.Game(5, name="mine")
    for latency_ms in (0, 900, 2500, 0):
        game.answer(dict.fromkeys(game.question()["legal"], 1), latency_ms)
    question, twin, other = game.question(), duplicate(game), duplicate(game)
    assert twin.question() == question
    astray = finish(other, -1)
    assert game.question() == question
    assert finish(twin) == finish(game) != astray
    duplicate(twin).save("twin.zst")
    game.save("game.zst")
    assert lines_of("twin.zst") == lines_of("game.zst")


def test_stepping_recording_and_verifying_agree():
    game = pacbench.Game(3)
    while not game.over:
        game.answer({first_legal(game.question()): 0.5})
    game.save("stepped.zst")
    (recorded,) = pacbench.record(first_legal, "run", seeds=[3], clock="paused")
    assert game.result() == recorded == pacbench.verify("stepped.zst")
    assert lines_of("run/seed-003.zst")[0]["player"] == {
        "protocol": "python",
        "model": "first_legal",
    }
    with pytest.raises(pacbench.PacbenchError, match="exists"):
        game.save("stepped.zst")
    with pytest.raises(pacbench.PacbenchError, match="is over"):
        game.question()


def test_an_illegal_answer_leaves_the_question_open():
    game = pacbench.Game(0)
    question = game.question()
    with pytest.raises(ValueError, match="not a legal direction"):
        game.answer("down")
    assert game.question() == question
    assert game.answer("right", latency_ms=2001) == "left"


def test_a_function_that_raises_loses_no_finished_game(tmp_path):
    def fragile(question):
        if (tmp_path / "run" / "seed-000.zst").exists():
            raise KeyError("mine")
        return first_legal(question)

    with pytest.raises(KeyError, match="mine"):
        pacbench.record(fragile, "run", seeds=range(2), name="it")
    assert [each.seed for each in pacbench.record(first_legal, "run", seeds=[0, 1], name="it")] == [
        0,
        1,
    ]


def test_a_function_that_never_answers_stops_the_run():
    with pytest.raises(pacbench.EndpointError, match="10 questions in a row"):
        pacbench.record(lambda question: None, "run")


def test_verify_names_the_file():
    assert pacbench.verify(KNOWN / "time-cap-a.jsonl").end == "time"
    with pytest.raises(pacbench.ReplayError, match=r"nowhere\.zst"):
        pacbench.verify("nowhere.zst")


@pytest.mark.parametrize(("prompt", "view"), [(1, "full"), (2, "routes")])
def test_messages_are_what_record_sends(cli, serve, prompt, view):
    server = serve(writer())
    flags = ("--prompt", prompt, "--view", view, "--system", "Be brave.")
    cli("record", server.url + CHAT, "-o", "game.zst", *flags).expect(0)
    game = pacbench.Game(0)
    for request in played(server):
        assert (
            game.messages(prompt=prompt, view=view, system="Be brave.") == request.body["messages"]
        )
        game.answer(first_legal(game.question()))
    assert game.over


def test_a_reply_is_read_as_record_reads_it():
    assert pacbench.read_reply("<think>up?</think>Left is a trap. Go **Right**.") == "right"
    for arguments, options in [
        (["Not up."], {}),
        (["up", ["left"]], {}),
        (["Go up"], {"cut_off": True}),
    ]:
        with pytest.raises(pacbench.UnusableAnswerError):
            pacbench.read_reply(*arguments, **options)


def test_a_question_is_the_callers_own():
    game = pacbench.Game(0)
    before = copy.deepcopy(game.question())
    spoilt = game.question()
    spoilt["pellets"][0]["x"] = spoilt["pacman"]["x"] = -1
    spoilt["legal"].clear()
    assert game.question() == before
