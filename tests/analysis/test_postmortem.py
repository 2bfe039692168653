from playing import KNOWN, STANDARD, position, put_ghost

from pacbench.analysis.lookahead import Search
from pacbench.game.engine.actors import BLINKY
from pacbench.game.engine.geometry import DOWN, UP
from pacbench.game.referee import ANSWER, Reply
from pacbench.game.replay.verification import load_replay
from pacbench.jobs.reviewing.inspection import post_mortems
from pacbench.players.bots import bot

GAME = load_replay(str(KNOWN / "mixed-a.jsonl"))


def test_survival_depends_on_the_exit_and_on_the_wait():
    game = position(6, 20)
    put_ghost(game, BLINKY, 6, 17, DOWN)
    assert not Search().survives(game, UP, 0, 180)
    assert Search().survives(game, DOWN, 0, 180)
    assert not Search().survives(game, DOWN, 60, 180)


def test_a_known_games_deaths_and_last_chances():
    assert [
        (death.ghost, death.decision, death.waiting, death.escape.decision, death.escape.exits)
        for death in post_mortems(GAME)
    ] == [
        ("blinky", 40, True, 39, ["down", "right"]),
        ("pinky", 68, True, 67, ["up", "left"]),
        ("inky", 112, False, 111, ["up"]),
    ]


def test_a_good_player_who_takes_the_named_exit_outlives_the_death():
    """Played through the referee by a bot that knows nothing of the post-mortem's search."""
    for death in post_mortems(GAME):
        referee, search = STANDARD.referee(GAME.seed), bot("search")
        for decision in GAME.decisions[: death.escape.decision]:
            referee.play(decision.reply)
        lives = referee.game.lives
        latency_ms = GAME.decisions[death.escape.decision].reply.latency_ms
        referee.play(Reply(ANSWER, latency_ms, choice=death.escape.exit))
        while referee.game.tick <= death.tick:
            referee.play(search(referee))
        assert referee.game.lives == lives
