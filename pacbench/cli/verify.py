import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from pacbench._util.console import remark, result
from pacbench._util.text import count, json_text
from pacbench.errors import ReplayError
from pacbench.game.replay.batch import find_replays, map_files
from pacbench.game.replay.container import read_file
from pacbench.game.replay.verification import verify_bytes

_FIGURES = ("score", "ticks", "decisions", "backups")


def _files(paths: tuple[str, ...]) -> Iterator[str]:
    for path in paths:
        found = find_replays(path) if os.path.isdir(path) else iter(())
        yield next(found, path)
        yield from found


def _verdict(path: str) -> dict[str, Any]:
    name = os.fsencode(path).decode(errors="backslashreplace")
    try:
        replay = verify_bytes(read_file(path))
    except ReplayError as error:
        is_empty_folder = os.path.isdir(path) and os.access(path, os.R_OK)
        cause = "no replay (.zst or .jsonl) was found in this folder" if is_empty_folder else error
        return {"file": name, "ok": False, "error": str(cause)}
    figures = {key: getattr(replay.ending, key) for key in _FIGURES}
    return {"file": name, "ok": True, "seed": replay.seed} | figures


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each file.")
@click.option("--jobs", "-j", type=click.IntRange(1), help="Processes to use. [default: all cores]")
def command(paths: tuple[str, ...], as_json: bool, jobs: int | None) -> int:
    """Re-simulate replays and check every figure in them.

    A PATH is a file, or a folder to search recursively.
    """
    passed = failed = points = 0
    for verdict in map_files(_verdict, _files(paths), jobs):
        if verdict["ok"]:
            passed += 1
            points += verdict["score"]
        else:
            failed += 1
        if as_json:
            sys.stdout.write(json_text(verdict))
        elif not verdict["ok"]:
            result(f"FAIL {verdict['file']}: {verdict['error']}")
    if failed:
        (remark if as_json else result)(f"{passed:,} verified, {failed:,} failed.")
    elif not as_json:
        score = f"mean score {points / passed:,.0f}" if passed > 1 else f"score {points:,}"
        result(f"{count(passed, 'replay')} verified: {score}.")
    return 1 if failed else 0
