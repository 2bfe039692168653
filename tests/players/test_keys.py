"""Where keys come from, and what a user is told when one is refused."""

import os
from pathlib import Path

import pytest
from servers import Response, first_legal

KEY = "sk-MARKER-0123456789"


@pytest.mark.parametrize(
    "saved",
    [
        f"PACBENCH_API_KEY={KEY}".encode(),
        f'# Mine\r\n\r\nexport PACBENCH_API_KEY = "{KEY}"  # new\r\nEMPTY=\r\n'.encode("utf-8-sig"),
        f"PACBENCH_API_KEY='{KEY}'\r\n".encode("utf-16"),
    ],
)
def test_an_env_file_gives_the_key_for_one_command(cli, serve, monkeypatch, saved):
    monkeypatch.setenv("PACBENCH_API_KEY", "a-stale-one")
    Path("keys.env").write_bytes(saved)
    server = serve(first_legal)
    for job in [
        ("record", server.url, "-o", "g.zst"),
        ("audit", "g.zst", server.url, "--sample", 2, "--api-key-env", "PACBENCH_API_KEY"),
    ]:
        cli(*job, "--env-file", "keys.env").expect(0)
    assert {request.headers["Authorization"] for request in server.requests} == {f"Bearer {KEY}"}
    assert os.environ["PACBENCH_API_KEY"] == "a-stale-one"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read keys.env"),
        (f"\n\nA=1\n\n{KEY}\n", "line 5 of keys.env is not of the form NAME=VALUE"),
        (f'OPENAI_API_KEY="{KEY}\n', "line 1 of keys.env"),
        (f"OPENAI_API_KEY: {KEY}\n", "line 1 of keys.env"),
    ],
)
def test_a_bad_env_file_is_named_and_never_shown(cli, text, cause):
    if text:
        Path("keys.env").write_text(text)
    ran = cli("quiz", "openai/m", "-o", "a.jsonl", "--env-file", "keys.env").expect(2, err=cause)
    assert "MARKER" not in ran.err


@pytest.mark.parametrize("key", [KEY, f'"{KEY}"', f"{KEY} # mine", "sk-ant-MARKER-0123456789"])
def test_a_refused_key_is_described_and_not_shown(cli, serve, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    monkeypatch.setenv("OPENAI_BASE_URL", serve(lambda _: Response(status=401)).url)
    ran = cli("record", "openai/m", "-o", "run")
    ran.expect(3, err=f"the key in OPENAI_API_KEY was sent, and has {len(key)} characters")
    assert not any(word in ran.err.lower() for word in ("marker", "put ", "set "))


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"\u201c{KEY}\u201d"])
def test_a_key_that_no_header_can_carry_is_never_sent(cli, serve, monkeypatch, key):
    server = serve(first_legal)
    monkeypatch.setenv("PACBENCH_API_KEY", key)
    ran = cli("record", server.url, "-o", "run").expect(2, err="that no header can carry")
    assert ("MARKER" in ran.err, server.requests) == (False, [])


@pytest.mark.parametrize(
    ("player", "in_shell", "in_file"),
    [
        ("openai/m", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("ollama/m", "OLLAMA_BASE_URL", "OLLAMA_HOST"),
        ("xai/m", "XAI_API_BASE", "GROK_API_BASE"),
    ],
)
def test_the_file_beats_the_shell_under_any_name(
    cli, serve, monkeypatch, player, in_shell, in_file
):
    wanted, other = (serve(lambda request: Response(status=401)) for _ in range(2))
    for name, value in {in_shell: other.url, "XAI_API_KEY": "from-the-shell"}.items():
        monkeypatch.setenv(name, value)
    keys = (f"{name}_API_KEY=from-the-file\n" for name in ("OPENAI", "OLLAMA", "GROK"))
    Path("keys").write_text(f"{in_file}={wanted.url}\n{''.join(keys)}")
    cli("record", player, "--env-file", "keys", "-o", "run").expect(3, err="401")
    assert (wanted.requests[0].headers["Authorization"], other.requests) == (
        "Bearer from-the-file",
        [],
    )
    assert os.environ[in_shell] == other.url


@pytest.mark.parametrize("flags", [(), ("--dry-run",), ("--fresh", 2, "--keep", "--by", "ada")])
def test_an_audit_sends_a_url_only_a_key_that_is_named(cli, serve, monkeypatch, flags):
    server = serve(first_legal)
    cli("record", server.url, "-o", "run", "--seeds", "0-1").expect(0)
    monkeypatch.setenv("PACBENCH_API_KEY", KEY)
    audit = ("audit", "run", server.url, "--sample", 5, *flags)
    cli(*audit).expect(0)
    server.behaviour = lambda request: Response(status=401)
    assert "PACBENCH" not in cli(*audit).expect(3, err="Name the variable").err
    assert not any("Authorization" in request.headers for request in server.requests)
    cli(*audit, "--api-key-env", "PACBENCH_API_KEY").expect(3)
    assert server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
