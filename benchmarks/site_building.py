"""Rows of docs/performance.md: how long a site takes to build, and how large thoughts make it."""

import random
import shutil
import tempfile
from pathlib import Path

from measuring import PACBENCH, measure, row

from pacbench.game.replay.records import Replay
from pacbench.game.replay.verification import load_replay

ROOT = Path(__file__).parent.parent
SITE = (PACBENCH, "site")
NEW_ENTRY = "search-imitator"


def times(scratch: Path) -> None:
    board = shutil.copytree(ROOT / "replays", scratch / "board")
    build = (*SITE, board, "-o", scratch / "site", "--cache", scratch / "cache")
    alone = scratch / "alone"
    shutil.move(board / NEW_ENTRY, alone / NEW_ENTRY)
    entries = len(list(board.iterdir()))
    cold, warm = measure(*build).wall, measure(*build).wall
    row(
        f"`site`, {entries} entries, with an empty cache and a full one",
        f"{cold:.0f} and {warm:.0f} s ({warm / cold:.2f} times)",
    )
    own = measure(*SITE, alone, "-o", scratch / "own-site").wall
    shutil.move(alone / NEW_ENTRY, board)
    row(
        "The same, with one new entry",
        f"{measure(*build).wall:.0f} s; that entry alone takes {own:.0f} s",
    )


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def size(scratch: Path) -> None:
    """The games of an entry, with words drawn from the docs as a thought at every move."""
    words = " ".join(page.read_text("utf-8") for page in sorted(ROOT.glob("docs/*.md"))).split()
    dice, folder = random.Random(0), scratch / "wordy" / "entry"
    folder.mkdir(parents=True)
    for path in sorted((ROOT / "replays" / NEW_ENTRY).glob("*.zst")):
        played = load_replay(str(path))
        referee = played.settings.referee(played.seed)
        for decision in played.decisions:
            decision.reply.thought = " ".join(dice.choices(words, k=500))[:2000]
            referee.play(decision.reply)
        (folder / path.name).write_bytes(Replay(played.settings, referee).to_bytes())
    measure(*SITE, folder.parent, "-o", scratch / "wordy-site", "--cache", scratch / "cache")
    stored, shown = megabytes(folder), megabytes(scratch / "wordy-site")
    row(
        "An entry with 2,000 characters of thought a move",
        f"{stored:.1f} MB of replays, and {shown:.1f} MB as a whole site",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        times(Path(temporary))
        size(Path(temporary))
