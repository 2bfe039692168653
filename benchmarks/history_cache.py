"""Prints how much of a history llama.cpp takes from its cache, by its count, for docs/memory.md.

python benchmarks/history_cache.py http://127.0.0.1:8080

The requests are those of a bot's games. A small model dies before any turn is dropped.
"""

import json
import subprocess
import sys
import tempfile
from urllib.request import Request, urlopen

import pacbench

SEEDS = range(1000, 1003)
SHAPE = ["--protocol", "chat", "--prompt", "3", "--view", "fog", "--memory", "history"]


def usage_of(body: dict) -> dict:
    data = json.dumps({"messages": body["messages"], "max_tokens": 1}).encode()
    headers = {"Content-Type": "application/json"}
    with urlopen(Request(f"{sys.argv[1]}/v1/chat/completions", data, headers)) as reply:
        return json.load(reply)["usage"]


for seed in SEEDS:
    with tempfile.TemporaryDirectory() as folder:
        pacbench.record("bot:fog", folder, seeds=[seed], rules="wild-1")
        export = [sys.executable, "-m", "pacbench", "export", folder, "-o", "-", *SHAPE]
        rows = subprocess.run(export, check=True, capture_output=True).stdout.splitlines()
    usages = [usage_of(json.loads(row)["request"]) for row in rows]
    read = [each["prompt_tokens"] for each in usages]
    cached = sum(each["prompt_tokens_details"]["cached_tokens"] for each in usages)
    print(
        f"Seed {seed}: {len(read)} requests of {sum(read) / len(read):,.0f} tokens, "
        f"and at most {max(read):,}. {cached / sum(read):.0%} of the tokens were cached.",
        flush=True,
    )
