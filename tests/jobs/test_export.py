import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from playing import KNOWN, contents, lines_of, played
from servers import nearest_pellet


def rows_of(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def test_rows_hold_the_very_requests_and_what_came_next(cli, serve):
    server = serve(nearest_pellet)
    cli("record", server.url, "-o", "game.zst")
    ran = cli("export", "game.zst", "-o", "-")
    rows, (_, *decisions, end) = rows_of(ran), lines_of("game.zst")
    assert [row["request"] for row in rows] == [each.body for each in played(server)]
    assert [(row["move"], row["odds"]) for row in rows] == [
        (d["move"], d["odds"]) for d in decisions
    ]
    assert sum(row["next"]["points"] for row in rows) == end["score"]
    assert sum(row["next"]["died"] for row in rows) == 3
    assert "leaderboard's seeds" in ran.err


@pytest.mark.parametrize(
    ("protocol", "key"),
    [("odds", "routes"), ("systemone", "state"), ("decisions", "input"), ("chat", "messages")],
)
def test_any_protocol_and_no_backup_moves(cli, protocol, key):
    ran = cli("export", KNOWN / "mixed-a.jsonl", "-o", "-", "--protocol", protocol)
    assert [key in row["request"] for row in rows_of(ran)] == [True] * (113 - 2)
    assert "Warning" not in ran.err


def test_messages_only_is_what_fine_tuning_takes(cli, tmp_path):
    cli("export", KNOWN / "mixed-a.jsonl", "-o", "rows.jsonl", "--messages-only")
    ((key, (question, answer)),) = lines_of(tmp_path / "rows.jsonl")[0].items()
    assert (key, question["role"]) == ("messages", "user")
    assert answer == {"role": "assistant", "content": "right"}


def test_a_folders_ranked_seeds_are_exported_only_on_request(cli, tmp_path):
    cli("record", "bot:backup", "-o", "run", "--seeds", "99-100").expect(0)
    (tmp_path / "run/seed-099.zst").rename("run/z.zst")  # It is known by its header, not its name.
    for out in ("rows.jsonl", "-"):
        assert cli("export", "run", "-o", out).expect(2, err="leaderboard's seeds").out == ""
    assert not (tmp_path / "rows.jsonl").exists()
    ran = cli("export", "run", "-o", "-", "--allow", "ranked-seeds").expect(0, err="Warning")
    assert {row["seed"] for row in rows_of(ran)} == {99, 100}


def test_a_bad_game_or_a_bad_output_loses_nothing(cli, tmp_path):
    cli("record", "bot:backup", "-o", "run", "--seeds", 100)
    before = contents(tmp_path / "run")
    cli("export", "run", "-o", "run/seed-100.zst").expect(2)
    cli("export", "run", "-o", "run/rows.jsonl").expect(2)
    assert contents(tmp_path / "run") == before
    (tmp_path / "run" / "seed-001.zst").write_bytes(b"bad")
    (tmp_path / "rows.jsonl").write_text('{"messages":[]}')
    cli("export", "run", "-o", "rows.jsonl", "--force").expect(1)
    assert (tmp_path / "rows.jsonl").read_text() == '{"messages":[]}'


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_is_written_to_and_not_replaced(cli, tmp_path):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as reader:
        received = reader.submit((tmp_path / "pipe").read_bytes)
        cli("export", KNOWN / "mixed-a.jsonl", "-o", "pipe").expect(0)
    assert (len(received.result().splitlines()), (tmp_path / "pipe").is_fifo()) == (111, True)
