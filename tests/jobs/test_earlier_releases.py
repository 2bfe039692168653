"""Jobs that release 0.1.0 left unfinished, each after 50 answers of a chat function."""

import shutil
from pathlib import Path

import pytest
from checkpoints import Checkpoint
from playing import DATA, first_legal_ending, lines_of
from servers import WARM_UP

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
    monkeypatch.setattr("pacbench.jobs.auditing.log.user_state_path", Path("state").joinpath)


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
    assert "Resuming after 50 answers." in caplog.messages
    assert not list(Path("state/pacbench").iterdir())


def test_only_new_games_name_this_release(cli):
    JOBS["record"](Checkpoint().as_player("chat function", None))
    cli("trim", "out", "-o", "copy", "--keep-thoughts", 0).expect(0)
    for run in ("out", "copy"):
        old, new = (lines_of(f"{run}/seed-00{seed}.zst") for seed in (0, 1))
        assert (old[0].get("release"), new[0]["release"]) == (None, pacbench.__version__)
        assert new[-1] == first_legal_ending(1)
