"""Adds rows to RULEBOOKS, and then uses each in every way, in the current folder.

It is a program, as the rows must be there before the rest of pacbench is imported. It writes the
exit code and the output of each command to ran.json.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from itertools import islice
from pathlib import Path

from pacbench.game.engine.arcade import ARCADE_MAZE
from pacbench.game.engine.lattice import wild_layout
from pacbench.game.engine.pack import PACK_POLICY
from pacbench.game.engine.state import GhostPolicy
from pacbench.game.rulebook import RULEBOOKS, Rulebook

STRAIGHT_ON = GhostPolicy(
    lambda game, ghost: game.maze.way_onward(ghost.next_tile, ghost.direction),
    scatters=False,
    hunting="The ghosts go straight on.",
)
# The first only recombines what exists. The second has ghosts that the browser lacks, and no quiz.
RULEBOOKS["pack-1"] = Rulebook(
    ARCADE_MAZE, PACK_POLICY, "pack hunts", "the pack is in the arcade's maze", quiz="quiz-pack-1"
)
RULEBOOKS["straight-1"] = Rulebook(wild_layout, STRAIGHT_ON, "calm mazes", "no ghost aims")


def store_a_quiz():
    import orjson
    from build_quiz import position, quiz_positions

    from pacbench.game.seeds import QUIZ_SEEDS
    from pacbench.jobs.quizzing import sets

    solved = islice(quiz_positions(QUIZ_SEEDS, "pack-1"), 4)
    own, stored = b"\n".join(orjson.dumps(tuple(position(*each))) for each in solved), sets._stored
    sets._stored = lambda name: own if name == "quiz-pack-1.jsonl" else stored(name)


def enter_a_model():
    """Makes a full entry under each of the rules, and keeps the site from judging all of that."""
    from playing import STANDARD, cycling, write_games, write_manifest

    from pacbench.analysis.judge import Judgement
    from pacbench.web import entry_pages

    for rules in ("classic-1", "pack-1", "straight-1"):
        folder = Path("replays", rules)
        write_games(folder, range(100), cycling(2000), STANDARD._replace(rules=rules))
        write_manifest(folder, "Slow", "alice")
    unjudged = Judgement(None, (), ())
    entry_pages.cached_judgements = lambda _, replay: [unjudged] * len(replay.decisions)
    entry_pages.map_files = lambda work, files, **_: map(work, files)


def commands(rules, url):
    for name, quiz in [("games", ""), ("asked", "quiz = 4")]:
        player = '[[players]]\nplayer = "bot:habit"'
        Path(f"{name}.toml").write_text(f'seeds = "0-1"\nrules = "{rules}"\n{quiz}\n{player}')
    run, game = f"{rules}/run", f"{rules}/run/seed-000.zst"
    return {
        "record": f"record {url} --rules {rules} --clock paused --seeds 0-1 -o {run}",
        "record a bot": f"record bot:habit --rules {rules} --seeds 0-1 -o {rules}/bot",
        "verify": f"verify {run}",
        "review": f"review {game}",
        "compare": f"compare {run} {rules}/bot",
        "export": f"export {game} -o -",
        "watch": f"watch {game} -o {rules}/watch.html",
        "gif": f"watch {game} --to 1 -o {rules}/game.gif",
        "play": f"play --rules {rules} --seed 0 -o {rules}/play.html",
        "quiz": f"quiz bot:habit --rules {rules} --questions 4 -o {rules}/quiz.jsonl",
        "hard quiz": f"quiz bot:habit --rules {rules} --hard -o {rules}/hard.jsonl",
        "suite": f"suite games.toml -o {rules}/games",
        "suite with a quiz": f"suite asked.toml -o {rules}/asked",
        "audit": f"audit {run} {url}",
    }


def ran(command):
    from pacbench.cli import run

    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(output), redirect_stderr(output):
        code = run(command.split())
    return code, output.buffer.getvalue().decode()


def from_python(rules):
    import gymnasium

    import pacbench

    env = gymnasium.make("pacbench.gym:PacBench-v0", rules=rules)
    env.reset(seed=0)
    env.step(0)
    try:
        fixed = len(pacbench.positions(4, rules=rules))
    except pacbench.UsageError as error:
        fixed = str(error)
    return {
        "gym": env.unwrapped.game.rules,
        "prompt": pacbench.Game(rules=rules).messages()[0]["content"],
        "fresh": [game.rules for game in pacbench.positions(2, fresh=True, rules=rules)],
        "fixed": fixed,
    }


def main(url):
    sys.modules["matplotlib"] = None  # A suite's figures take seconds to draw.
    store_a_quiz()
    enter_a_model()
    results = {name: ran(name) for name in ("leaderboard", "site -o site", "record --help")}
    for rules in ("pack-1", "straight-1"):
        results[rules] = {name: ran(command) for name, command in commands(rules, url).items()}
        results[rules]["python"] = from_python(rules)
    Path("ran.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(sys.argv[1])
