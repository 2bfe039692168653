"""Prints how far the odds of `hf/` are from those of the plain libraries, for many checkpoints.

pip install ".[dev,hf,trainers]"
python benchmarks/kinds_of_checkpoint.py
"""

import contextlib
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from checkpoint_kinds import PLAYABLE, as_the_libraries_load_it, largest_difference

import pacbench
from pacbench.players.hf.model import LoadedModel

QUESTIONS, ASKING = 12, {"view": "routes", "wording": 1}
odds, used = LoadedModel.odds, []
LoadedModel.odds = lambda model, asked: used.append(model.shortcuts) or odds(model, asked)

print("| Checkpoint | Largest difference | Shortcuts |\n| --- | ---: | --- |")
for kind, make in PLAYABLE.items():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with contextlib.redirect_stdout(sys.stderr):
            make()
        pacbench.quiz(pacbench.hf_player("made", **ASKING), "q.jsonl", QUESTIONS)
        difference = largest_difference("q.jsonl", *as_the_libraries_load_it(), **ASKING)
    names = [name for name, is_used in used[-1]._asdict().items() if is_used]
    print(f"| {kind} | {difference:.0e} | {', '.join(names) or 'None'} |", flush=True)
