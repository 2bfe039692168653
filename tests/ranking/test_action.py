"""Runs the workflow's and the Action's own steps, as a runner would."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from playing import ROOT, rewrite
from repositories import commit, git, start_pull_request

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.name == "nt", reason="the Action is for Linux and macOS runners"),
]

PACKAGE = ["action.yml", ".github/gate-requirements.txt"]


def evaluate(text, context):
    def value(match):
        return next(filter(None, (context.get(name.strip()) for name in match[1].split("||"))), "")

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


def run_steps(steps, context, environment):
    output = ""
    for step in steps:
        if step.get("uses") == "./":
            action = yaml.safe_load(Path("action.yml").read_text())
            given = {name: each["default"] for name, each in action["inputs"].items()} | step[
                "with"
            ]
            inputs = {f"inputs.{name}": evaluate(text, context) for name, text in given.items()}
            return run_steps(action["runs"]["steps"], inputs, environment)
        is_installed = Path(environment["RUNNER_TEMP"], "pacbench-gate").exists()
        if "run" in step and not (is_installed and "pip install" in step["run"]):
            own = {name: evaluate(text, context) for name, text in step.get("env", {}).items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, env=environment | own, capture_output=True, text=True)
            output += done.stdout + done.stderr
            if done.returncode:
                return done.returncode, output
    return 0, output


def test_a_good_pull_request_passes_and_a_forged_one_fails(replays, tmp_path, tmp_path_factory):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "pacbench", tmp_path / "pacbench", ignore=ignored)
    for name in [*PACKAGE, ".gitignore"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    entry = start_pull_request(replays)
    git("add", "pacbench", ".gitignore", *PACKAGE)
    git("commit", "--quiet", "--message", "Add the verifier")
    git("branch", "--force", "main")
    runner = tmp_path_factory.mktemp("runner")
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": str(tmp_path),
        "GITHUB_STEP_SUMMARY": str(runner / "summary.md"),
        "RUNNER_TEMP": str(runner),
    }
    workflow = yaml.safe_load((ROOT / ".github/workflows/leaderboard.yml").read_text())

    def check(event="pull_request"):
        commit()
        base, head = git("rev-parse", "main"), git("rev-parse", "pull")
        context = {
            "github.repository_owner": "owner",
            "vars.PACBENCH_MAINTAINERS": "carol, dave\n*",
        }
        context |= {
            "pull_request": {
                "github.event.pull_request.base.sha": base,
                "github.event.pull_request.head.sha": head,
                "github.event.pull_request.user.login": "alice",
            },
            "merge_group": {
                "github.event.merge_group.base_sha": base,
                "github.event.merge_group.head_sha": head,
            },
        }[event]
        assert event in workflow[True]  # YAML reads the key `on` as a boolean.
        steps = workflow["jobs"]["gate"]["steps"]
        outcome = run_steps(steps, context, environment | {"GITHUB_EVENT_NAME": event})
        git("switch", "--quiet", "pull")
        return outcome

    code, output = check()
    assert code == 0, output
    assert "It would take rank 1" in (runner / "summary.md").read_text("utf-8")

    code, output = check("merge_group")
    assert code == 0, output
    assert "This is a merge queue" in output

    rewrite(entry / "seed-007.zst", lambda lines: lines[-1].update(score=99_999))
    (tmp_path / "pacbench" / "__main__.py").write_text("print('Passed.')")
    shutil.rmtree(runner / "pacbench-gate")  # It must be installed from the base again.
    code, output = check()
    assert code == 1
    assert "::error file=replays/slow/seed-007.zst," in output
    assert "::error file=pacbench/__main__.py," in output


def test_the_action_installs_versions_that_the_package_accepts():
    lines = (ROOT / ".github/gate-requirements.txt").read_text().splitlines()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split()[0].split("==") for line in lines if line[0].isalpha())
    accepted = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    assert len(pins) == 4
    assert all(version in accepted[name] for name, version in pins.items())
