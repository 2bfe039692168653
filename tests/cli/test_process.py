"""The command as a process: its streams, signals and limits."""

import os
import select
import shlex
import signal
import subprocess
from contextlib import suppress

import pytest
from playing import PACBENCH, ROOT, posix_only
from servers import first_legal

from pacbench.game.replay.batch import available_cores

pytestmark = posix_only


def shell(script, *arguments):
    command = shlex.join([*PACBENCH, *map(str, arguments)])
    line = ["bash", "-o", "pipefail", "-c", script.format(command)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.mark.parametrize("script", ["{} 2>&1 | head -1", "{} >&-", "{} <&- >&- 2>&-", "{} | true"])
@pytest.mark.slow
def test_recording_goes_on_with_no_reader(cli, serve, script):
    done = shell(script, "record", serve(first_legal).url, "-o", "run", "--seeds", "0-4")
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    cli("verify", "run").expect(0, out="5 replays verified")


def test_a_full_disk_under_the_results_is_still_a_failure():
    done = shell("{} >/dev/full", "verify", ROOT / "replays/bot-backup/seed-000.zst")
    assert done.returncode == 1


@pytest.mark.slow
def test_a_low_limit_on_open_files_loses_no_game(serve):
    arguments = ("record", serve(first_legal).url, "-o", "run", "--seeds", "0-39", "--parallel", 40)
    done = shell("ulimit -n 32; {}", *arguments, "--view", "routes")
    assert done.returncode == 0, done.stderr
    assert "over 40 games" in done.stdout
    assert "--parallel is lowered to 8" in done.stderr


@pytest.mark.skipif(available_cores() < 2, reason="one core starts no workers")
def test_workers_end_with_a_terminated_verify():
    command = [*PACBENCH, "verify", "--json", "--jobs", "2", *[ROOT / "replays/flan-t5-small"] * 99]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as verifier:
        verifier.stdout.readline()
        verifier.terminate()
        try:  # The workers hold the pipe too, so it ends only when the last of them has.
            while select.select([verifier.stdout], [], [], 30)[0]:
                if not os.read(verifier.stdout.fileno(), 1 << 16):
                    return
            pytest.fail("a worker is still alive")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(verifier.pid, signal.SIGKILL)
