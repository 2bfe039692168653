"""No command destroys a file that is not its own, or leaves anything behind when it is killed."""

import errno
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playing import KNOWN, PACBENCH, ROOT, contents, posix_only, relabel
from servers import first_legal

from pacbench._util.locks import locked

GAME = KNOWN / "all-timeouts.jsonl"
WRITERS = {
    "rows.jsonl": ("export", KNOWN / "test-player-700ms.jsonl"),
    "game.html": ("watch", GAME),
    "game.png": ("watch", GAME, "--decision", 1),
    "game.gif": ("watch", GAME, "--to", 1),
    "play.html": ("play",),
}
RECORDED = [
    b'{"pacbench_quiz":1,"quiz":"quiz-1","player":{"protocol":"odds"}}\n',
    GAME.read_bytes(),
    GAME.read_bytes()[:300],
    (ROOT / "replays/bot-hints/seed-000.zst").read_bytes(),
]
LOOKALIKES = [b'{"messages":[]}', b"\x89PNG", b"GIF89a", b"<!doctype html>\n<title>Mine</title>"]


@pytest.mark.parametrize("name", WRITERS)
def test_only_force_replaces_a_file_and_nothing_replaces_a_replay(cli, name):
    out, command = Path(name), (*WRITERS[name], "-o", name, "--force")
    for data in RECORDED:
        out.write_bytes(data)
        cli(*command).expect(2, err="never replaced")
        assert contents(Path()) == {name: data}
    out.write_bytes(b"")
    cli(*command[:-1]).expect(0)
    written = out.read_bytes()
    for data in [*LOOKALIKES, written]:
        out.write_bytes(data)
        cli(*command[:-1]).expect(2, err="add --force")
        assert contents(Path()) == {name: data}
    out.write_bytes(LOOKALIKES[0])
    cli(*command).expect(0)
    assert out.read_bytes()[:100] == written[:100]
    out.chmod(0o444)
    before = out.stat()
    cli(*command).expect(1, err="it is read-only")
    assert (out.stat().st_ino, list(contents(Path()))) == (before.st_ino, [name])


@pytest.mark.parametrize(
    ("first", "protected", "then"),
    [
        (("quiz", "bot:greedy", "-o", "a.jsonl", "--questions", 4), "a.jsonl", ("--questions", 8)),
        (("record", "bot:backup", "-o", "r", "--seeds", 0), "r/submission.json", ("--by", "ada")),
        (("site", "empty", "-o", "s"), "s/index.html", ("--repo", "https://example.com/a/b")),
    ],
)
def test_no_job_replaces_a_read_only_file(cli, first, protected, then):
    Path("empty").mkdir()
    cli(*first).expect(0)
    Path(protected).chmod(0o444)
    before = Path(protected).read_bytes()
    cli(*first, *then).expect(1, err="it is read-only")
    assert Path(protected).read_bytes() == before


def test_a_site_has_one_builder_at_a_time(cli):
    Path("empty").mkdir()
    with locked(Path("site"), is_folder=True):
        cli("site", "empty", "-o", "site").expect(1, err="another pacbench is writing to site")
    cli("site", "empty", "-o", "site").expect(0)


@posix_only
def test_a_killed_trim_can_be_run_again(cli):
    command = ["trim", str(ROOT / "replays/bot-hints"), "-o", "copy", "--keep-thoughts", "0"]
    with subprocess.Popen([*PACBENCH, *command]) as trimming:
        while not list(Path().glob(".*/*.zst")) and trimming.poll() is None:
            time.sleep(0.002)
        trimming.kill()
    assert not Path("copy").exists()
    cli(*command).expect(0)
    assert ([path.name for path in Path().iterdir()], len(contents(Path("copy")))) == (
        ["copy"],
        101,
    )


@posix_only
def test_a_killed_export_leaves_nothing(tmp_path):
    (tmp_path / "run").mkdir()
    subprocess.run(["mkfifo", "run/seed-000.zst"], check=True)
    with (
        subprocess.Popen(
            [*PACBENCH, "export", "run/seed-000.zst", "-o", "rows.jsonl"]
        ) as exporting,
        open("run/seed-000.zst", "wb"),  # It opens once the export has begun to read.
    ):
        exporting.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_exported_rows_hold_no_raw_control_character(cli, serve, tmp_path):
    cli("record", "bot:backup", "-o", "game.zst").expect(0)
    system = "\x1b[2J\x7f\x9b31m\u202e\u2028##[error]"
    relabel(tmp_path, player={"protocol": "chat", "view": "routes", "system": system})
    for line in cli("export", "game.zst", "-o", "-").expect(0).out.split("\n")[:-1]:
        assert (line.isprintable(), "##[" in line) == (True, False)
        assert json.loads(line)["messages"][0]["content"] == system


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("job", [("record", "-o", "run"), ("quiz", "-o", "a.jsonl")])
def test_a_terminated_job_says_what_it_kept_and_spent(serve, job, name):
    def behaviour(request):
        if request.number == 13:
            process.send_signal(getattr(signal, name))
            return server.closing.wait() and None
        return first_legal(request) | {"usage": {"cost": 0.01}}

    server = serve(behaviour)
    command = [*PACBENCH, job[0], server.url, *job[1:], "--parallel", "1"]
    heeds = {"preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)}  # Under nohup too.
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **heeds) as process:
        said = process.communicate()[1]
    assert process.returncode == -getattr(signal, name)
    assert all(part in said for part in ("Kept 10 answers", "Spent       $0.14")), said


@pytest.mark.skipif(sys.platform == "win32", reason="It has no flock.")
@pytest.mark.parametrize("code", [errno.ENOLCK, 524])
def test_a_file_system_with_no_locks_is_named_and_can_be_used(cli, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks")

    monkeypatch.setattr("fcntl.flock", refuse)
    record = ["record", "bot:greedy", "--seeds", 0, "-o", "run"]
    cli(*record).expect(1, err="has no file locks. If no other pacbench is writing there, set")
    monkeypatch.setenv("PACBENCH_NO_LOCKS", "1")
    cli(*record).expect(0)
