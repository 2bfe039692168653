"""Times the Action's own steps, install included, on a board with one new entry."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
NEW_ENTRY = "search-imitator"


def time_action(entries: int) -> float:
    """The base has that many entries, which are copies of the leaderboard's others."""
    others = [path for path in sorted(ROOT.glob("replays/*/")) if path.name != NEW_ENTRY]
    with tempfile.TemporaryDirectory() as board, tempfile.TemporaryDirectory() as runner:

        def git(*arguments: str) -> None:
            author = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
            subprocess.run(["git", "-C", board, *author, *arguments], check=True)

        def commit(sources: dict[str, Path], by: str) -> None:
            for name, source in sources.items():
                manifest = {"name": name, "by": by, "url": None, "recorded": "2026-12-25"}
                folder = shutil.copytree(
                    source, Path(board, "replays", name), ignore=shutil.ignore_patterns("fresh")
                )
                (folder / "submission.json").write_text(json.dumps(manifest))
            git("add", "--all")
            git("commit", "--quiet", "--message", "Add entries")

        git("init", "--quiet", "--initial-branch", "main")
        commit({f"entry-{n}": others[n % len(others)] for n in range(entries)}, "bob")
        commit({"new": ROOT / "replays" / NEW_ENTRY}, "alice")
        inputs = {"BASE": "HEAD~", "HEAD": "HEAD", "AUTHOR": "alice", "DIR": "replays"}
        runner_variables = {"RUNNER_TEMP": runner, "GITHUB_ACTION_PATH": str(ROOT)}
        steps = re.findall(r"run: \|\n((?: {8}.*\n)+)", (ROOT / "action.yml").read_text())
        started = time.perf_counter()
        for step in steps:
            subprocess.run(
                ["bash", "-ec", textwrap.dedent(step)],
                cwd=board,
                env=os.environ | inputs | runner_variables,
                check=True,
                capture_output=True,
            )
        return time.perf_counter() - started
