import gzip
import json
import os
import subprocess
import sys

import pytest
import zstandard
from playing import (
    KNOWN,
    RELEASED_ENTRIES,
    as_text,
    cycling,
    games_of,
    lines_of,
    play,
    rewrite,
    write_games,
)

from pacbench.errors import ReplayError
from pacbench.game.build import IS_COMPILED
from pacbench.game.replay.verification import verify_bytes

GOOD = play(0, cycling(1500)).to_bytes()
TEXT = zstandard.decompress(GOOD)
SCORE = lines_of(GOOD)[-1]["score"]


def streamed(data, level):
    stream = zstandard.ZstdCompressor(level=level).compressobj()
    return stream.compress(data) + stream.flush()


def with_window(bits):
    parameters = zstandard.ZstdCompressionParameters(window_log=bits)
    stream = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    return stream.compress(TEXT) + stream.flush()


READABLE = {
    "decompressed": TEXT,
    "zstd --long": with_window(27),
    "no content size": streamed(TEXT, 19),
    "CRLF and a BOM": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "a BOM inside the frame": zstandard.compress(b"\xef\xbb\xbf" + TEXT),
    "UTF-16 from PowerShell": TEXT.decode().encode("utf-16"),
    "blank lines": TEXT.replace(b"\n", b"\n\r\n"),
    "no last newline": TEXT.rstrip(),
    "reformatted": as_text([dict(sorted(line.items())) for line in lines_of(GOOD)]),
    "unknown keys": as_text([line | {"later": "\u2028"} for line in lines_of(GOOD)]),
}
UNREADABLE = {
    "empty": (b"", "empty"),
    "cut in half": (GOOD[: len(GOOD) // 2], "cut off"),
    "no checksum": (GOOD[:-4], "cut off"),
    "cut text": (TEXT[:-30], "cut off"),
    "no end line": (as_text(lines_of(GOOD)[:-1]), "no end line"),
    "two frames": (GOOD + GOOD, "trailing data"),
    "one more byte": (GOOD + b"\x28", "trailing data"),
    "a skippable frame": (GOOD + b"\x50\x2a\x4d\x18\0\0\0\0", "trailing data"),
    "two games": (TEXT + TEXT, "trailing data"),
    "a bad checksum": (GOOD[:-1] + bytes([GOOD[-1] ^ 1]), "damaged"),
    "a huge window": (with_window(30), "window of over 128 MiB"),
    "gzip": (gzip.compress(TEXT), "gzip"),
    "LFS": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    "a bomb": (streamed(bytes(64 << 20), 1), "more than 4 MiB"),
    "too large": (TEXT + b" " * (1 << 20), "larger than 1 MiB"),
    "deep": (b'{"pacbench":' + b"[" * 5000 + b"]" * 5000 + b"}", "not valid JSON"),
    "fairly deep": (b'{"pacbench":' + b"[" * 500 + b"]" * 500 + b"}", "deeply nested"),
    "pretty": (json.dumps(lines_of(GOOD)[0], indent=2).encode(), "jq -c"),
    "prose": (b"hello", "not a replay"),
    "other JSON": (b'{"name": "x"}', "not a replay"),
    "newer": (TEXT.replace(b'"pacbench":1', b'"pacbench":2'), "newer format 2"),
    "true for 1": (TEXT.replace(b'"pacbench":1', b'"pacbench":true'), "pacbench is true"),
    "other rules": (TEXT.replace(b"classic-1", b"classic-9"), 'unknown rules "classic-9"'),
    "another seed": (TEXT.replace(b'"seed":0', b'"seed":1'), "decision 0, tick 0: "),
    "a huge seed": (TEXT.replace(b'"seed":0', b'"seed":4294967296'), "seed is 4294967296"),
}


@pytest.mark.parametrize("form", READABLE)
def test_it_reads_what_users_really_have(form):
    assert verify_bytes(READABLE[form]).ending.score == SCORE


@pytest.mark.parametrize("form", UNREADABLE)
def test_it_names_what_it_cannot_read(form):
    data, cause = UNREADABLE[form]
    with pytest.raises(ReplayError, match=cause):
        verify_bytes(data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"latency_ms": 2001}, "past the deadline"),
        ({"latency_ms": -1}, "latency_ms is -1"),
        ({"latency_ms": 1500.0}, "whole number"),
        ({"outcome": "timeout", "odds": None}, "a timeout comes at the deadline"),
        ({"outcome": "error"}, "cannot have odds"),
        ({"outcome": "great"}, "outcome is"),
        ({"odds": None}, "neither odds nor a choice"),
        ({"odds": {"up": -1, "left": 1}}, "up is -1"),
        ({"odds": {"left": True}}, "left is true"),
        ({"odds": {"down": 1}}, "no legal direction"),
        ({"choice": "down"}, "not a legal direction"),
        ({"cost_usd": -0.1}, "cost_usd is -0.1"),
        ({"retries": -1}, "retries is -1"),
        ({"detail": "x" * 201}, "longer than 200"),
        ({"tick": False}, "tick is recorded as false"),
    ],
)
def test_it_refuses_inputs_that_no_recording_can_hold(change, cause):
    lines = lines_of(GOOD)
    lines[1] |= change
    with pytest.raises(ReplayError, match=f"decision 0, tick 0: .*{cause}"):
        verify_bytes(as_text(lines))


def test_a_replay_is_one_frame_with_a_checksum():
    assert zstandard.get_frame_parameters(GOOD).has_checksum


def test_a_rewritten_known_game_has_the_same_lines():
    data = (KNOWN / "mixed-a.jsonl").read_bytes()
    assert lines_of(verify_bytes(data).to_bytes()) == lines_of(data)


def test_one_bad_file_hides_no_other_verdict(cli, tmp_path):
    folder = write_games(tmp_path / "a" / "b", range(3), cycling(1500))
    rewrite(folder / "seed-001.zst", lambda lines: lines[-1].update(score=99_999))
    ran = cli("verify", "a", "missing.zst", "--json")
    rows = [json.loads(line) for line in ran.out.splitlines()]
    assert (ran.code, [row["ok"] for row in rows]) == (1, [True, False, True, False])
    assert list(rows[0]) == ["file", "ok", "seed", "score", "ticks", "decisions", "backups"]
    assert rows[0]["score"] == SCORE
    assert "score is recorded as 99999, but recomputed as" in rows[1]["error"]
    assert rows[3] == {
        "file": "missing.zst",
        "ok": False,
        "error": "cannot read it: no such file or directory",
    }


def test_finding_no_replay_is_a_failure(cli):
    ran = cli("verify", ".")
    ran.expect(1, out="no replay")


def test_jobs_give_the_same_verdicts_in_the_same_order(cli, full_entries):
    one, two = (cli("verify", full_entries / "slower", "--json", "-j", jobs) for jobs in (1, 2))
    assert one == two
    assert len(one.out.splitlines()) == 100


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, check=True)


def test_processes_with_different_hash_seeds_agree(tmp_path):
    for seed in "12":
        python("-m", "pacbench", "record", "bot:greedy", "-o", f"{seed}.zst", PYTHONHASHSEED=seed)
    assert (tmp_path / "1.zst").read_bytes() == (tmp_path / "2.zst").read_bytes()
    assert b"verified" in python("-m", "pacbench", "verify", "1.zst", PYTHONHASHSEED="3").stdout


def test_verify_loads_no_heavy_library():
    script = "import sys, pacbench.cli as c; c.run(['verify', sys.argv[1]]); print(*sys.modules)"
    loaded = set(python("-c", script, KNOWN / "all-timeouts.jsonl").stdout.decode().split())
    assert "zstandard" in loaded
    assert not loaded & {
        "scipy",
        "aiohttp",
        "jinja2",
        "PIL",
        "rich",
        "asyncio",
        "gymnasium",
        "numpy",
    }


@pytest.mark.parametrize("entry", RELEASED_ENTRIES)
def test_released_games_still_verify(cli, entry):
    games = games_of(entry)[:: 1 if IS_COMPILED else 20]
    cli("verify", "--jobs", 1, *games).expect(0, out=f"{len(games)} replays verified")
