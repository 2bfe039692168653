"""The rules in JavaScript give the digests that the rules in Python gave."""

import json
import random

import pytest
from playing import KNOWN, RELEASED_ENTRIES, games_of, lines_of

from pacbench.game.engine.lattice import wild_layout
from pacbench.game.referee import ANSWER, MAX_SEED, TIMEOUT, Reply
from pacbench.game.replay.records import decision_fields
from pacbench.game.rulebook import new_referee
from pacbench.players.bots import bot
from pacbench.web.rendering import PLAYABLE_RULES, joined_modules

PLAY_ALL = """
return JSON.parse(games).map(([header, ...lines]) => {
  const referee = new Referee(header.seed, header.clock, header.deadline_ms, header.rules);
  const isSame = lines.slice(0, -1).every(({ outcome, latency_ms, odds, choice, ...claimed }) => {
    const decision = referee.play({ outcome, latency_ms, odds, choice });
    return ["tick", "state", "move", "wait"].every((key) => decision[key] === claimed[key]);
  });
  return isSame && referee.ending();
});
"""


def assert_same_games(page, games):
    endings = page.evaluate(
        f"(games) => {{{joined_modules('referee.js')}{PLAY_ALL}}}", json.dumps(games)
    )
    assert endings == [game[-1] for game in games]


@pytest.mark.firefox
def test_the_known_games_and_every_tenth_stored_game(page):
    stored = [path for entry in RELEASED_ENTRIES for path in games_of(entry)[::10]]
    assert len(stored) > 200
    assert_same_games(page, [lines_of(path) for path in [*KNOWN.glob("*.jsonl"), *stored]])


def generated(number, rules):
    """Mostly greedy play, so that games get far, with slips, waits and backups mixed in."""
    dice, greedy = random.Random(number), bot("greedy")
    header = {"seed": dice.randint(0, MAX_SEED), "clock": "realtime", "deadline_ms": 2000}
    header["rules"] = rules
    referee, slips = new_referee(*header.values()), dice.random() ** 2
    while not referee.game.is_over():
        if dice.random() > slips:
            referee.play(greedy(referee))
        elif dice.random() > 0.15:
            odds = {way: dice.randint(1, 3) for way in referee.legal()}  # With ties.
            referee.play(Reply(ANSWER, dice.randint(0, 1200), odds))
        else:
            referee.play(dice.choice([Reply(TIMEOUT, 2000), Reply("invalid", 5)]))
    return [header, *map(decision_fields, referee.decisions), referee.ending()._asdict()]


def test_1000_mazes(page):
    seeds = random.Random(0).sample(range(MAX_SEED), 1000)
    script = f"(seeds) => {{{joined_modules('engine/lattice.js')} return seeds.map(wildLayout);}}"
    assert page.evaluate(script, seeds) == [list(wild_layout(seed)) for seed in seeds]


@pytest.mark.parametrize("rules", PLAYABLE_RULES)
def test_200_generated_games(page, rules):
    games = [generated(number, rules) for number in range(200)]
    assert sum(game[-1]["backups"] > 0 for game in games) > 100
    assert_same_games(page, games)
