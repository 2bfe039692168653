"""Prints how fast `hf/` answers the quiz, beside lm-evaluation-harness on the same prompts.

pip install ".[hf]" lm-eval
python benchmarks/hugging_face.py [MODEL]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

import pacbench
from pacbench.jobs.quizzing.job import QuizRunner
from pacbench.players.hf.model import LoadedModel, Question
from pacbench.players.hf.source import Checkpoint, Source

MODEL = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
QUESTIONS, TOKEN_LIMIT, ROUNDS = 16, 64, 3
model_cache = {}
harness = HFLM(MODEL, device=DEVICE, dtype="float32")


def in_a_quiz(view):
    """Questions a second, without the loading and the warm-up."""
    ask, seconds = QuizRunner.ask, []

    async def timed(runner, job):
        started = time.perf_counter()
        await ask(runner, job)
        seconds.append(time.perf_counter() - started)

    QuizRunner.ask = timed
    with tempfile.TemporaryDirectory() as folder:
        player = pacbench.hf_player(MODEL, dtype="float32", view=view, wording=1)
        pacbench.quiz(player.with_cache(model_cache), Path(folder, "q.jsonl"), QUESTIONS)
    QuizRunner.ask = ask
    return QUESTIONS / seconds[0]


def written(batch, **asking):
    """Without a quiz, whose warm-up would stop a small model that never comes to its answer."""
    checkpoint = Checkpoint(Source(MODEL), dtype="float32").pinned(None)
    model = LoadedModel.of(checkpoint, {"chat_template_kwargs": {}}, None, False, model_cache)
    games = pacbench.positions(max(batch, 4))
    asked = [
        Question(game.messages(wording=1, **asking), game.question()["legal"]) for game in games
    ]
    model.choose_shortcuts(asked[:2], TOKEN_LIMIT)
    started = time.perf_counter()
    for first in range(0, len(asked), batch):
        model.write(asked[first : first + batch], TOKEN_LIMIT)
    return len(asked) / (time.perf_counter() - started)


def theirs(batch, writes, **asking):
    requests = []
    for game in pacbench.positions(QUESTIONS):
        text = harness.apply_chat_template(game.messages(wording=1, **asking))
        words = [
            gap + w
            for way in game.question()["legal"]
            for w in (way, way.title())
            for gap in ("", " ")
        ]
        tails = [{"max_gen_toks": TOKEN_LIMIT, "do_sample": False}] if writes else words
        requests += [Instance("any", {}, (text, tail), 0) for tail in tails]
    harness.batch_size_per_gpu, started = batch, time.perf_counter()
    if writes:
        harness.generate_until(requests, disable_tqdm=True)
    else:  # Its own splitting would move the prompt's last line end into each word.
        encode = harness.tok_encode
        split = [(each.args, encode(each.args[0]), encode(each.args[1])) for each in requests]
        harness._loglikelihood_tokens(split, disable_tqdm=True)
    return QUESTIONS / (time.perf_counter() - started)


def medians(*measures):
    """The rounds take turns, so that a busy neighbour slows each alike."""
    return map(median, zip(*([each() for each in measures] for _ in range(ROUNDS)), strict=True))


own, *others = medians(
    lambda: in_a_quiz("routes"),
    *(lambda batch=batch: theirs(batch, False, view="routes") for batch in (1, 8)),
)
print(f"| Odds | {own:.2f} | {max(others):.2f} | {own / max(others):.1f} |", flush=True)

asking = {"view": "routes", "prompt": 2}
alone, together, other = medians(
    lambda: written(1, **asking),
    lambda: written(16, **asking),
    lambda: theirs(16, True, **asking),
)
print(f"| Written, one at a time | {alone:.2f} | | |")
print(f"| Written, 16 at once | {together:.2f} | {other:.2f} | {together / other:.1f} |")
print(f"Sixteen at once is {together / alone:.1f} times as fast as one.")
