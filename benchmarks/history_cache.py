"""Prints how much of a history a server takes from its cache, by its own count, for docs/memory.md.

    python benchmarks/history_cache.py llamacpp/MODEL

The model plays two games under wild-1 in each view, one at a time.
"""

import sys
import tempfile
from pathlib import Path

import pacbench
from pacbench.game.replay.verification import load_replay

for view in ("fog", "maze"):
    player = pacbench.endpoint(sys.argv[1], view=view, memory="history", patience=600)
    games = {"rules": "wild-1", "seeds": [1000, 1001], "clock": "paused", "deadline_ms": 600_000}
    with tempfile.TemporaryDirectory() as folder:
        pacbench.record(player, folder, **games, parallel=1, allow="changing-model")
        replays = [load_replay(str(file)) for file in Path(folder).glob("*.zst")]
    replies = [decision.reply for replay in replays for decision in replay.decisions]
    read = sum(reply.tokens_in for reply in replies)
    cached = sum(reply.tokens_cached or 0 for reply in replies)
    print(
        f"{view}: {len(replies)} requests of {read / len(replies):,.0f} tokens on average and "
        f"{max(reply.tokens_in for reply in replies):,} at most, {cached / read:.0%} cached",
        flush=True,
    )
