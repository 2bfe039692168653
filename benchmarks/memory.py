"""Prints what sight and memory are worth to a search under wild-1, for docs/performance.md."""

import tempfile

import pacbench

SEEDS = range(6000, 6500)  # The bots were tuned on others.
BOTS = {
    "bot:fog": "What is in sight",
    "bot:fog-map": "All that has been in sight",
    "bot:fair": "The whole maze",
}

print("| Bot | What it knows | Score | Gain over `bot:fog` |\n| --- | --- | ---: | ---: |")
with tempfile.TemporaryDirectory() as folder:
    runs = []
    for name, knowledge in BOTS.items():
        run = pacbench.record(name, f"{folder}/{len(runs)}", rules="wild-1", seeds=SEEDS)
        gain = ""
        if runs:
            (pair,) = pacbench.compare(run, runs[0]).pairs
            low, high = pair.interval
            share = pair.difference / runs[0].mean
            gain = f"{pair.difference:+,.0f} ({low:+,.0f} to {high:+,.0f}), or {share:+.0%}"
        runs.append(run)
        print(f"| `{name}` | {knowledge} | {run.mean:,.0f} ± {run.margin:,.0f} | {gain} |")
