"""Training rows from verified games."""

from collections.abc import Iterator
from typing import Any

from pacbench.providers.protocols import PROTOCOLS
from pacbench.referee import ANSWER
from pacbench.replay.player_info import PlayerInfo
from pacbench.replay.records import Replay


def training_rows(replay: Replay, player: PlayerInfo) -> Iterator[dict[str, Any]]:
    """A row for each move that the player chose itself, with requests shaped for `player`."""
    referee = replay.settings.referee(replay.seed)
    game, protocol = referee.game, PROTOCOLS[player.protocol]
    for index, decision in enumerate(replay.decisions):
        if decision.reply.outcome != ANSWER:
            referee.play(decision.reply)
            continue
        request = protocol.request(referee, player)
        messages = protocol.conversation(referee, player, decision.move)
        before = game.clone()
        referee.play(decision.reply)
        row = {
            "seed": replay.seed,
            "decision": index,
            "tick": decision.tick,
            "request": request,
            "move": decision.move,
            "odds": decision.reply.odds or {decision.move: 1.0},
            "next": {
                "points": game.score - before.score,
                "ticks": game.tick - before.tick,
                "pellets": game.pellets_eaten - before.pellets_eaten,
                "ghosts_eaten": game.ghosts_eaten - before.ghosts_eaten,
                "died": game.lives < before.lives,
                "cleared_level": game.level.number > before.level.number,
                "game_over": game.is_over(),
                "points_to_end": replay.ending.score - before.score,
            },
        }
        yield row | {"messages": messages} if messages else row
