"""Runs the confirm workflow's own steps, against a stand-in provider and a real git remote."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from playing import ROOT
from repositories import commit, git
from servers import Response
from writers import writer

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="it runs on a Linux runner"),
]

WORKFLOW = yaml.safe_load((ROOT / ".github/workflows/confirm.yml").read_text())
SECRETS = {"OPENAI_API_KEY": "sk-for-openai-alone", "ANTHROPIC_API_KEY": "sk-for-anthropic-alone"}
SECRETS |= {"HF_TOKEN": "hf_for-the-hub-alone", "ANTHROPIC_WORKSPACE_ID": "wrkspc_of-anthropic"}
GH = """#!/bin/sh
[ "$1" = pr ] || exit 0
{ echo "$@"; cat; } >"$RUNNER_TEMP/pull-request"
"""


def evaluate(text, inputs):
    """GitHub's `a && b || c` is Python's `a and b or c`."""

    def value(match):
        code = " ".join(match[1].split()).replace("&&", "and").replace("||", "or")
        code = re.sub(r"\b(inputs|secrets|github)\.(\w+)", r"\1.get('\2', '')", code)
        names = {"inputs": inputs, "secrets": SECRETS, "github": {}, "startsWith": str.startswith}
        return str(eval(code, names))

    return re.sub(r"(?s)\$\{\{(.*?)\}\}", value, text)


@pytest.fixture
def provider(cli, serve, monkeypatch, tmp_path):
    server = serve(lambda request: writer()(request) | {"usage": {"cost": 0.0001}})
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-authors-own")
    flags = ["--prompt", 1, "--view", "routes", "--clock", "paused", "--by", "alice", "--untrained"]
    cli("record", "openai/gpt-4o-mini", *flags, "--seeds", "0-1", "-o", "replays/mine").expect(0)
    monkeypatch.delenv("OPENAI_API_KEY")
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/confirm").symlink_to(ROOT / ".github/confirm")
    git("init", "--quiet", "--initial-branch", "main")
    commit()
    return server


@pytest.fixture
def run_workflow(tmp_path_factory):
    runner = tmp_path_factory.mktemp("runner")
    (runner / "gh").write_text(GH)
    (runner / "gh").chmod(0o755)

    def run(**given):
        if not (runner / "remote.git").exists():
            git("clone", "--quiet", "--bare", ".", runner / "remote.git")
            git("remote", "add", "origin", runner / "remote.git")
        declared = WORKFLOW[True]["workflow_dispatch"]["inputs"]
        inputs = {name: each.get("default") for name, each in declared.items()} | given
        environment = os.environ | {
            "PATH": os.pathsep.join([str(runner), str(Path(sys.executable).parent), os.defpath]),
            "RUNNER_TEMP": str(runner),
            "GITHUB_ACTOR": "carol",
            "GITHUB_REF_NAME": "main",
            "XDG_STATE_HOME": str(tmp_path_factory.mktemp("lost-with-the-runner")),
            "GITHUB_RUN_ID": "7",
            "GITHUB_RUN_ATTEMPT": "1",
        }
        output = ""
        for job in WORKFLOW["jobs"].values():
            git("clean", "--quiet", "-dxf")
            for step in job["steps"]:
                if "pip install" not in step.get("run", "pip install"):
                    own = WORKFLOW["env"] | step.get("env", {})
                    own = {name: evaluate(text, inputs) for name, text in own.items()}
                    done = subprocess.run(
                        ["bash", "-c", step["run"]], env=environment | own, capture_output=True
                    )
                    output += (done.stdout + done.stderr).decode()
                    if done.returncode:
                        return output, None
        return output, (runner / "pull-request").read_text()

    return run


def test_one_run_opens_a_pull_request_with_a_hundred_fresh_games(cli, provider, run_workflow):
    asked = len(provider.requests)
    output, pull_request = run_workflow(entry="mine", player="openai/gpt-4o-mini")
    assert "--head confirm/mine-7-1 --base main" in (pull_request or output)
    assert "    Kept: its fresh games make the entry confirmed" in pull_request
    keys = {request.headers["Authorization"] for request in provider.requests[asked:]}
    assert keys == {"Bearer sk-for-openai-alone"}
    assert "sk-for" not in output + pull_request
    added = git("diff", "--name-only", "main", "origin/confirm/mine-7-1").split()
    assert (len(added), {str(Path(path).parent) for path in added}) == (101, {"replays/mine/fresh"})
    assert json.loads(Path("replays/mine/fresh/audit.json").read_text())["by"] == "carol"


def test_a_second_run_buys_no_answer_again(provider, run_workflow):
    restore, save = (s["with"] for s in WORKFLOW["jobs"]["audit"]["steps"] if "cache" in str(s))
    assert restore["path"] == save["path"] == "${{ runner.temp }}/progress"
    given = {"entry": "mine", "player": "openai/gpt-4o-mini"}
    assert run_workflow(**given, max_cost="0.005")[1] is None
    output, pull_request = run_workflow(**given)
    assert re.search(r"Resuming after [34]\d answers", output), output
    assert "make the entry confirmed" in pull_request
    git("switch", "--quiet", "main")
    provider.behaviour = lambda request: Response(status=401)
    output, pull_request = run_workflow(**given)
    assert (pull_request, "added no fresh game" in output) == (None, True)


def test_each_player_gets_only_its_own_secrets():
    (audit,) = (s["env"] for s in WORKFLOW["jobs"]["audit"]["steps"] if "KEY" in s.get("env", {}))

    def secrets_for(player):
        given = {evaluate(text, {"player": player}) for text in audit.values()}
        return sorted(name for name, secret in SECRETS.items() if secret in given)

    assert secrets_for("hf/meta-llama/gated") == ["HF_TOKEN"]
    assert secrets_for("anthropic/m") == ["ANTHROPIC_API_KEY", "ANTHROPIC_WORKSPACE_ID"]
    assert secrets_for("openai/m") == ["OPENAI_API_KEY"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"entry": "../mine"}, "no such entry"),
        ({"player": "http://127.0.0.1:1/v1"}, "must be hf/NAME, or PROVIDER/MODEL"),
        ({"player": "groq/no-key-for-it"}, "must be hf/NAME, or PROVIDER/MODEL"),
        ({"player": "hf/replays/mine"}, "must be on the Hub"),
        ({"max_cost": "0.001"}, "added no fresh game"),
    ],
    ids=str,
)
def test_it_opens_nothing_when_it_cannot_audit(provider, run_workflow, inputs, message):
    output, pull_request = run_workflow(
        **{"entry": "mine", "player": "openai/gpt-4o-mini"} | inputs
    )
    assert (pull_request, message in output) == (None, True), output
