import errno
import json
import os
import signal
import ssl
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest
import trustme
from playing import PACBENCH, ROOT, contents, lines_of, posix_only
from servers import WARM_UP, first_legal

import pacbench
from pacbench.jobs.asking.same_model import QUESTIONS
from pacbench.players.bots import BOTS
from pacbench.players.fog_bots import FOG_BOTS


def test_the_example_endpoint_records_and_verifies(cli, tmp_path):
    example = ROOT / "examples" / "endpoint.py"
    assert len(example.read_text().splitlines()) <= 34
    with subprocess.Popen([sys.executable, example, "0"], stdout=subprocess.PIPE, text=True) as app:
        try:
            url = app.stdout.readline().split()[-1]
            ran = cli("record", url, "-o", "run", "--seeds", "1,5-6", "--name", "Zoë", "--by", "@z")
        finally:
            app.kill()
    ran.expect(0, err="3/3 games, mean ")
    for line in ("± ", "High score", "Backups     0%", "Latency", "pacbench verify run"):
        assert line in ran.out
    assert sorted(contents(tmp_path / "run")) == [
        *(f"seed-00{seed}.zst" for seed in (1, 5, 6)),
        "submission.json",
    ]
    assert lines_of("run/seed-005.zst")[0] == {
        "pacbench": 1,
        "rules": "classic-1",
        "seed": 5,
        "clock": "realtime",
        "deadline_ms": 2000,
        "player": {"protocol": "odds", "model": None, "view": "full", "prompt": 1},
        "release": pacbench.__version__,
    }
    manifest = json.loads((tmp_path / "run" / "submission.json").read_bytes())
    assert (manifest["name"], manifest["by"]) == ("Zoë", "z")
    cli("verify", "run").expect(0)


def test_https_plays_four_games_at_once_to_the_same_scores(cli, serve, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    all_four = threading.Barrier(4, timeout=60)

    def behaviour(request):
        if WARM_UP <= request.number < WARM_UP + 4:
            all_four.wait()
        return first_legal(request)

    flags = ["--seeds", "0-3", "--clock", "paused"]
    command = [*PACBENCH, "record", serve(behaviour, tls=context).url, "-o", "tls", *flags]
    subprocess.run(command, env=os.environ | {"SSL_CERT_FILE": "ca.pem"}, check=True)
    cli("record", serve(first_legal).url, "-o", "plain", *flags)
    assert lines_of("tls/seed-003.zst")[0]["deadline_ms"] == 30_000
    assert lines_of("tls/seed-003.zst")[-1] == lines_of("plain/seed-003.zst")[-1]


@pytest.mark.parametrize("name", BOTS)
def test_a_bot_plays_its_published_game_again(cli, name):
    rules, suffix = ("wild-1", "-wild") if name in FOG_BOTS else ("classic-1", "")
    cli("record", f"bot:{name}", "-o", "game.zst", "--seeds", 7, "--rules", rules).expect(0)
    header, *lines = lines_of(ROOT / "replays" / f"bot-{name}{suffix}" / "seed-007.zst")
    assert lines_of("game.zst") == [header | {"release": pacbench.__version__}, *lines]


@contextmanager
def recorder_stuck_in_its_third_game(serve):
    stuck, starts = threading.Event(), []

    def behaviour(request):
        starts.extend([request] * (request.body["tick"] == 0))
        if len(starts) > WARM_UP + 2:
            stuck.set()
            return server.closing.wait() and None
        return first_legal(request)

    server = serve(behaviour)
    command = [*PACBENCH, "record", server.url, "-o", "run", "--seeds", "0-3"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
        try:
            assert stuck.wait(60)
            yield recorder
        finally:
            recorder.kill()


@posix_only
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_same_command_resumes_after_a_signal(cli, serve, tmp_path, name, code):
    # If the tests run in the background of a shell, the recorder would inherit an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with recorder_stuck_in_its_third_game(serve) as recorder:
        for _ in range(2):  # People press Ctrl-C twice.
            recorder.send_signal(getattr(signal, name))
            time.sleep(0.001)
        said = recorder.communicate()[1]
    assert recorder.returncode == code, said
    assert "Traceback" not in said
    assert name == "SIGKILL" or "Kept 2 finished games" in said
    before = contents(tmp_path / "run")
    assert (before.pop(".pacbench-lock", None) is not None) == (name == "SIGKILL")
    assert sorted(before) == ["seed-000.zst", "seed-001.zst", "submission.json"]
    (tmp_path / "run" / ".seed-002.zst.1.pacbench-partial").write_bytes(b"half")
    server = serve(first_legal)
    ran = cli("record", server.url, "-o", "run", "--seeds", "0-3")
    after = contents(tmp_path / "run")
    assert "Reused 2 games" in ran.err
    assert "Warning" not in ran.err
    assert "over 4 games" in ran.out
    assert (len(after), after | before) == (5, after)
    played = sum(lines_of(f"run/seed-00{seed}.zst")[-1]["decisions"] for seed in (2, 3))
    assert len(server.requests) == WARM_UP + QUESTIONS + played + QUESTIONS


def test_a_full_disk_loses_nothing(cli, serve, tmp_path, monkeypatch):
    def fsync(handle):
        if (tmp_path / "run" / "seed-001.zst").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command = ("record", serve(first_legal).url, "-o", "run", "--seeds", "0-3")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        ran = cli(*command)
    ran.expect(1, err="seed-002.zst: no space left on device")
    assert len(list(tmp_path.glob("run/seed-*"))) == 2
    cli(*command).expect(0, err="Reused 2 games").expect(0, err="Resuming 1 game")


def test_a_disk_that_cannot_sync_still_takes_games(cli, monkeypatch):
    def fsync(handle):
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr(os, "fsync", fsync)
    cli("record", "bot:backup", "-o", "run", "--seeds", 0).expect(0)
    cli("verify", "run").expect(0)


@posix_only
def test_a_disk_that_takes_no_bytes_fails_before_the_first_request(serve):
    server = serve(first_legal)
    command = [
        "sh",
        "-c",
        'ulimit -f 0; exec "$@"',
        "sh",
        *PACBENCH,
        "record",
        server.url,
        "-o",
        "r",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, server.requests) == (1, [])
    assert done.stderr == "Error: cannot write to r: file too large\n"


@pytest.mark.parametrize("out", ["file", "file/run", "file/game.zst"])
def test_an_unwritable_output_fails_before_the_first_request(cli, serve, tmp_path, out):
    (tmp_path / "file").write_text("mine")
    server = serve(first_legal)
    ran = cli("record", server.url, "-o", out)
    ran.expect(1, err="cannot write")
    assert server.requests == []


def test_credits_can_be_filled_in_after_the_server_has_gone(cli, serve, tmp_path):
    server = serve(first_legal)
    command = ("record", server.url, "-o", "my-run", "--seeds", 0, "--patience", 0)
    manifest = tmp_path / "my-run" / "submission.json"
    cli(*command[:-2])
    first = json.loads(manifest.read_bytes())
    assert (first["name"], first["by"], first["url"]) == ("my-run", None, None)
    server.close()
    cli(*command, "--by", "ada").expect(3, err="add --reuse")
    cli(*command, "--by", "ada", "--name", "Mine", "--reuse").expect(0, err="no check shows that")
    assert json.loads(manifest.read_bytes()) == first | {"name": "Mine", "by": "ada"}


@pytest.mark.parametrize(
    ("damage", "arguments", "cause"),
    [
        ({}, ["bot:random"], 'its model is "backup", not "random"'),
        ({}, ["bot:backup", "--clock", "paused"], 'its clock is "realtime", not "paused"'),
        ({"seed-001.zst": b"\x28\xb5"}, ["bot:backup"], "seed-001.zst: the file is cut off"),
        ({"submission.json": b"{,"}, ["bot:backup"], "line 1, column 2"),
        ({"seed-005.zst": None}, ["bot:backup"], "seed-005.zst holds seed 0"),
    ],
)
def test_a_folder_is_never_mixed_or_overwritten(cli, tmp_path, damage, arguments, cause):
    cli("record", "bot:backup", "-o", "run", "--seeds", 0)
    for name, data in damage.items():
        (tmp_path / "run" / name).write_bytes(data or (tmp_path / "run/seed-000.zst").read_bytes())
    before = contents(tmp_path / "run")
    ran = cli("record", *arguments, "-o", "run", "--seeds", "0-2")
    ran.expect(1, err=cause)
    assert contents(tmp_path / "run") == before


def test_a_file_that_appears_during_the_game_is_not_overwritten(cli, serve, tmp_path):
    def behaviour(request):
        (tmp_path / "game.zst").write_text("mine")
        return first_legal(request)

    cli("record", serve(behaviour).url, "-o", "game.zst").expect(1)
    assert contents(tmp_path)["game.zst"] == b"mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["bot:clever"], "bot:fair and bot:search"),
        (["localhost:8787"], "must start with http://"),
        (["http://127.0.0.1:99999"], "port"),
        (["http://[::1"], "host"),
        (["http://127.0.0.1 :1"], "name a host"),
        (["bot:backup", "--seeds", "9-1"], "runs backwards"),
        (["bot:backup", "--seeds", "1..5"], "cannot read '1..5'"),
        (["bot:backup", "--seeds", "4294967296"], "too large"),
        (["bot:backup", "--seeds", "0-4294967295"], "more than"),
        (["bot:backup", "--seeds", "0-1", "-o", "game.zst"], "one game"),
        (["bot:backup", "--url", "javascript:alert(1)"], "https://"),
        (["bot:backup", "--by", "Ada Lovelace"], "GitHub login"),
        (["bot:backup", "--model", "x"], "not for a bot"),
        (["bot:backup", "--patience", "nan"], "--patience"),
        (["bot:backup", "--parallel", "0"], "--parallel"),
        (["bot:backup", "--dry-run"], "not for a bot"),
        (["http://127.0.0.1:1", "--think", "high"], "--think is for the chat protocol"),
        (["http://127.0.0.1:1", "--prompt", "2"], "--prompt is for the chat protocol"),
        (["http://127.0.0.1:1/responses", "--prefill", "Go"], "this is responses"),
        (["http://127.0.0.1:1/responses", "--think", "a lot"], "--think takes off"),
        (["http://127.0.0.1:1/responses", "--system", "@none.txt"], "cannot read none.txt"),
        (["http://127.0.0.1:1", "--price", "1,5,10"], "as in 1.25,10"),
        (["http://127.0.0.1:1", "--max-cost", "0"], "--max-cost"),
        (["http://127.0.0.1:1", "--prefill", "Go"], "chat protocol"),
        (["http://127.0.0.1:1", "--extra-body", "{'a': 1}"], "not valid JSON at column 2"),
        (["http://127.0.0.1:1", "--extra-body", '{"stream": true}'], "cannot set"),
        (["http://127.0.0.1:1", "--api-key-env", "UNSET_KEY"], "UNSET_KEY, which is empty"),
    ],
)
def test_wrong_usage_gets_one_sentence(cli, tmp_path, arguments, cause):
    ran = cli("record", "-o", "run", *arguments)
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert cause in ran.err
    assert not list(tmp_path.iterdir())
