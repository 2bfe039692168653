"""Prints how much of a history a server takes from its cache, by its own count, for docs/memory.md.

python benchmarks/history_cache.py llamacpp/MODEL
"""

import sys
import tempfile

import pacbench

player = pacbench.endpoint(sys.argv[1], view="fog", memory="history", patience=600)
game = {"rules": "wild-1", "seeds": [1000], "clock": "paused", "deadline_ms": 600_000}
with tempfile.TemporaryDirectory() as folder:
    run = pacbench.record(player, folder, **game, allow="changing-model")  # No check is needed.
    moves = list(pacbench.rows(run, per="move"))
read, cached = (sum(move[key] or 0 for move in moves) for key in ("tokens_in", "tokens_cached"))
longest = max(move["tokens_in"] for move in moves)
print(f"{len(moves)} requests of {read / len(moves):,.0f} tokens, and at most {longest:,}.")
print(f"{cached / read:.0%} of them were cached, and {sum(m['retries'] for m in moves)} retried.")
