"""What earlier releases stored. 0.1.0 left each job after 50 answers of a chat function."""

import shutil
from pathlib import Path

import pytest
from checkpoints import Checkpoint
from playing import DATA, first_legal_ending, lines_of
from servers import WARM_UP, first_legal

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS

JOBS = {
    "record": lambda player: list(pacbench.record(player, "out", seeds=range(2), clock="paused")),
    "quiz": lambda player: pacbench.quiz(player, "out.jsonl", 60).accuracy,
    "audit": lambda player: pacbench.audit("entry", player, sample=20, fresh=2).seed,
}


@pytest.fixture(autouse=True)
def _unfinished_jobs(tmp_path, monkeypatch):
    shutil.copytree(DATA / "release-0.1.0", tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr("pacbench.jobs.auditing.storage.user_state_path", Path("state").joinpath)


@pytest.mark.parametrize("job", ["record", "quiz"])
def test_they_resume_to_the_result_of_an_unbroken_job(job, monkeypatch):
    resumed, unbroken = Checkpoint(), Checkpoint()
    result = JOBS[job](resumed.as_player("chat function", None))
    monkeypatch.chdir("state")
    assert result == JOBS[job](unbroken.as_player("chat function", None))
    assert resumed.calls == unbroken.calls - 50 + QUESTIONS > WARM_UP


def test_an_audit_resumes_with_the_sample_that_it_had(caplog):
    caplog.set_level("INFO")
    assert JOBS["audit"](Checkpoint().as_player("chat function", None)) == 0
    assert {"Resuming after 28 answers.", "Resuming 1 game after 22 answers."} < {*caplog.messages}
    assert not list(Path("state/pacbench").iterdir())


def test_only_new_games_name_this_release(cli):
    JOBS["record"](Checkpoint().as_player("chat function", None))
    cli("trim", "out", "-o", "copy", "--keep-thoughts", 0).expect(0)
    for run in ("out", "copy"):
        old, new = (lines_of(f"{run}/seed-00{seed}.zst") for seed in (0, 1))
        assert (old[0].get("release"), new[0]["release"]) == (None, pacbench.__version__)
        assert new[-1] == first_legal_ending(1)


def test_a_suite_of_0_2_0_is_adopted_after_one_check(cli, serve, no_figures):
    shutil.rmtree("out")
    shutil.copytree(DATA / "release-0.2.0/study", "out")
    before = {path: path.read_bytes() for path in Path("out").rglob("*.[zj]*")}
    server = serve(last_legal)
    Path("s.toml").write_text(
        f'players = [{{player = "{server.url}", name = "Ours"}}, "bot:greedy"]\n'
        'views = ["routes", "maze"]\nseeds = "0-1"\nclock = "paused"\nquiz = 8'
    )
    cli("suite", "s.toml", "-o", "out").expect(3, out="seem to be another model's")
    server.behaviour, asked = first_legal, len(server.requests)
    for _ in range(2):
        cells = pacbench.suite("s.toml", "out").to_dict()["cells"]
        assert [cell["mean"] for cell in cells] == [620, 620, 3315]
        assert len(server.requests) - asked == 2 * WARM_UP + QUESTIONS
    assert {path: path.read_bytes() for path in before} == before


def last_legal(request):
    return {request.body["legal"][-1]: 1}


@pytest.mark.parametrize(
    ("run", "options", "seed", "mean"),
    [("entry", {"sample": 20}, 73191922731806, 710), ("agent", {}, 103002776910981, 770)],
)
def test_an_audit_of_0_2_0_resumes_to_the_same_result(run, options, seed, mean):
    def make():
        return lambda turn: turn.question["legal"][0]

    shutil.rmtree("entry")
    shutil.copytree(DATA / "release-0.2.0", ".", dirs_exist_ok=True)
    model = Checkpoint().as_player("chat function", None)
    player = pacbench.agent_player(make) if run == "agent" else model
    found = pacbench.audit(run, player, fresh=4, **options)
    assert (found.verdict, found.seed, found.fresh.fresh.mean) == ("passed", seed, mean)
