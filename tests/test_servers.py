"""Real model servers. `make test-servers` runs these, and `make test` does not."""

import json
import subprocess
import time
from pathlib import Path

import pytest
import real_servers
from playing import PACBENCH, lines_of
from real_servers import MODEL, PROXY_KEY
from remembering import play_twice_with_a_kill

pytestmark = [pytest.mark.servers, pytest.mark.timeout(1800)]

BRIEF = ("--view", "routes")  # A third of the tokens, for a machine with no GPU.
PAUSED = ("--clock", "paused", "--deadline-ms", 120_000)
PREFILL = ("--prefill", "Pac-Man should go")


def use_it(cli, player, *flags, verdicts=("passed",)):
    """A quiz, a game, its verification and its audit. Gives the game's lines."""
    cli("quiz", player, "-o", "quiz.jsonl", "--questions", 4, *flags).expect(0, out="Accuracy")
    cli("record", player, "-o", "game.zst", *PAUSED, *flags).expect(0)
    cli("verify", "game.zst").expect(0)
    ran = cli("audit", "game.zst", player, "--sample", 4, "--seed", 0, "--json")
    assert json.loads(ran.out)["verdict"] in verdicts, ran
    return lines_of("game.zst")


def test_ollama_with_too_short_a_context(cli, monkeypatch):
    with real_servers.ollama(context_tokens=256) as server:
        real_servers.give_ollama_the_model(server)
        address = f"{server.url}/v1/chat/completions"
        ran = cli("quiz", address, "--model", "smol", "-o", "cut.jsonl", *BRIEF)
        ran.expect(3, err="reads only 256 tokens")
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
        _, *decisions, ending = use_it(cli, "ollama/smol", *BRIEF)
    assert ending["backups"] == 0
    assert max(each["tokens_in"] for each in decisions) > 256


def test_ollama_with_its_usual_context(cli, monkeypatch):
    with real_servers.ollama(context_tokens=4096) as server:
        real_servers.give_ollama_the_model(server)
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.port}")
        header, *_, ending = use_it(cli, "ollama/smol", *BRIEF)
    assert (header["player"]["schema"], ending["backups"]) == ("enforced", 0)


def test_llama_cpp_chat_is_killed_in_the_middle_of_a_game(cli, monkeypatch):
    # Its cache rounds differently from a whole pass, and a new server has none.
    with real_servers.llama_cpp("--no-cache-prompt") as server:
        monkeypatch.setenv("LLAMACPP_BASE_URL", server.url)
        unbroken = use_it(cli, "llamacpp/smol", *BRIEF)
        command = [*PACBENCH, "record", "llamacpp/smol", "-o", "killed.zst", *BRIEF, *PAUSED]
        with subprocess.Popen(list(map(str, command))) as recorder:
            while sum(path.read_text().count("\n") for path in Path().glob(".*journal")) < 6:
                assert recorder.poll() is None
                time.sleep(0.05)
            server.kill()
            time.sleep(2)
            server.start()
    killed = lines_of("killed.zst")
    assert (killed[-1], killed[-1]["backups"]) == (unbroken[-1], 0)
    assert any("retries" in line for line in killed)


@pytest.mark.parametrize("protocol", ["anthropic", "responses"])
def test_llama_cpp_on_its_other_endpoints(cli, monkeypatch, protocol):
    """They ignore a schema, so this small model rambles, or soon gives the reason to stop."""
    with real_servers.llama_cpp("--temp", 0) as server:
        monkeypatch.setenv("LLAMACPP_BASE_URL", server.url)
        flags = ("--protocol", protocol, *BRIEF)
        ran = cli("quiz", "llamacpp/smol", "-o", "first.jsonl", "--questions", 4, *flags)
        assert ran.code == 0 or "run on" in ran.err or "no usable answer" in ran.err, ran
        path = {"anthropic": "messages", "responses": "responses"}[protocol]
        Path("ask.txt").write_text("$hints\nChoose one of $legal. Reply with that word alone.")
        brief = ("--model", "smol", "--max-tokens", 16, "--prompt", "@ask.txt", *BRIEF)
        header, *_ = use_it(cli, f"{server.url}/v1/{path}", *brief)
    assert header["player"]["protocol"] == protocol


def test_litellm_with_a_key_a_rate_limit_and_a_budget(cli, monkeypatch):
    limits = {
        "open": {},
        "paced": {"rpm": 6},
        "capped": {"max_budget": 0.04, "budget_duration": "1d"},
    }
    with real_servers.llama_cpp() as upstream, real_servers.litellm(upstream, **limits) as proxy:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{proxy.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "sk-a-wrong-one-0123456789")
        cli("quiz", "openai/open", "-o", "a.jsonl").expect(3, err="key in OPENAI_API_KEY was sent")
        monkeypatch.setenv("OPENAI_API_KEY", PROXY_KEY)
        assert use_it(cli, "openai/open", *BRIEF)[-1]["backups"] == 0

        flags = ("--questions", 8, "--patience", 150, *BRIEF)
        cli("quiz", "openai/paced", "-o", "paced.jsonl", *flags).expect(0, out="Invalid     0")
        assert any("retries" in line for line in lines_of("paced.jsonl"))

        ran = cli("record", "openai/capped", "-o", "run", *PAUSED, *BRIEF)
        ran.expect(3, err="needs credit").expect(3, err="Kept ")
    (journal,) = Path("run").glob(".*journal")
    assert {line["outcome"] for line in lines_of(journal)[1:]} == {"answer"}


def test_transformers_serve(cli):
    with real_servers.transformers_serve() as server:
        Path("ask.txt").write_text("$hints\nChoose one of $legal. Reply with that word alone.")
        flags = ("--model", MODEL, "--max-tokens", 16, "--prompt", "@ask.txt", "--stream", *BRIEF)
        _, first, *_ = use_it(cli, f"{server.url}/v1/chat/completions", *flags)
    assert first["tokens_in"] > 50


def test_a_model_with_notes_is_killed_and_resumes_to_the_same_game(cli, monkeypatch):
    flags = ("--memory", "notes", "--max-tokens", 96, "--rules", "wild-1", *BRIEF, *PAUSED)
    # At temperature 0 it writes the same note at every turn.
    sampling = ("--temperature", 0.7, "--extra-body", '{"seed": 1}')
    with real_servers.llama_cpp("--no-cache-prompt", "--threads", 1) as server:
        monkeypatch.setenv("LLAMACPP_BASE_URL", server.url)
        whole = play_twice_with_a_kill(cli, "llamacpp/smol", *flags, *sampling, after=3)
    assert len({line.get("notes") for line in whole}) > 2
    assert sum("retries" in line for line in whole) < len(whole) / 2
