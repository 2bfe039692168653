"""`export`: training rows from verified games."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pacbench._util.console import remark
from pacbench._util.options import option
from pacbench._util.text import count, json_text
from pacbench.errors import ReplayError, UsageError
from pacbench.game.engine.state import NOBODY
from pacbench.game.referee import ANSWER
from pacbench.game.replay.batch import read_claims, run_files
from pacbench.game.replay.container import read_file
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Replay
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import RANKED_SEEDS
from pacbench.jobs.saving import export_stream
from pacbench.player_settings import HISTORY, NOTES
from pacbench.players.http.protocols import PROTOCOLS, is_language_model
from pacbench.prompts.questions.messages import (
    Message,
    as_endpoint,
    with_memory,
    with_prompt,
    with_wording,
)
from pacbench.prompts.questions.plain_text import plain_text
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.questions.views import FULL, IMAGE, LANGUAGE_WORDING

RANKED_SEEDS_IN_TRAINING = "ranked-seeds"


def export(
    run: str,
    out: Path,
    *,
    protocol: str | None,
    view: str | None,
    prompt: int | str | None,
    wording: int | None,
    memory: str | None,
    messages_only: bool,
    prompt_completion: bool,
    allow: str | None,
    force: bool,
) -> None:
    """Writes the rows as JSON Lines, and says how many. An `out` of `-` is stdout."""
    if messages_only and prompt_completion:
        raise UsageError(f"give either {option('messages_only')} or {option('prompt_completion')}")
    if messages_only or prompt_completion:
        protocol = protocol or "chat"
        if not PROTOCOLS[protocol].is_text:
            flag = option("messages_only" if messages_only else "prompt_completion")
            raise UsageError(f"{flag} is for a text protocol, such as chat")
    files = run_files(run)
    if Path(run).is_dir() and allow != RANKED_SEEDS_IN_TRAINING and any(map(_is_ranked, files)):
        raise UsageError(
            f"{run} has games on the leaderboard's seeds (0-99), and a model that trains on them "
            f"may memorise its test. Record with {option('seeds', '1000-1099')}, or add "
            f"{option('allow', RANKED_SEEDS_IN_TRAINING)} to export them anyway"
        )
    rows = ranked = 0
    with export_stream(out, [run], force=force) as stream:
        for replay in map(load_replay, files):
            ranked += replay.seed in RANKED_SEEDS
            player = _asked_as(replay.settings.player, protocol, view, prompt, wording)
            player = _remembering(player, replay.settings.player, memory)
            for row in training_rows(replay, player):
                if messages_only:
                    row = {"messages": row["messages"]}
                elif prompt_completion:
                    row = _prompt_and_completion(row["messages"], player)
                stream.write(json_text(row).encode())
                rows += 1
    remark(f"Wrote {count(rows, 'row')} from {count(len(files), 'game')} to {out}.")
    if ranked:
        remark(
            f"Warning: the leaderboard's seeds (0-99) are in {count(ranked, 'game')} here, and a "
            "model trained on them may have memorised its test. Record with --seeds 1000-1099."
        )


def _prompt_and_completion(messages: list[Message], player: PlayerInfo) -> dict[str, str]:
    """Returns the text that `hf/` gives a model with no chat template, and what should follow."""
    if player.view == IMAGE:
        raise UsageError(
            f"{option('prompt_completion')} has no place for a picture: use "
            f"{option('messages_only')}, or another {option('view')}"
        )
    *asked, reply = messages
    if not player.prefill:
        return {"prompt": plain_text(asked), "completion": f" {reply['content']}"}
    begun = plain_text([*asked, {"role": "assistant", "content": player.prefill}])
    return {"prompt": begun, "completion": reply["content"].removeprefix(player.prefill.strip())}


def _asked_as(
    recorded: PlayerInfo,
    protocol: str | None,
    view: str | None,
    prompt: int | str | None,
    wording: int | None,
) -> PlayerInfo:
    """Returns the header that the rows' requests are built from."""
    player = as_endpoint(recorded, protocol)
    is_text = PROTOCOLS[player.protocol].is_text
    if isinstance(prompt, str) and not is_text:
        raise UsageError(f"a template is for a text protocol: add {option('protocol', 'chat')}")
    if prompt not in (None, player.prompt):
        player = replace(player, schema=None)
    own_prompt = player.template or player.prompt or DEFAULT_PROMPT
    player = with_prompt(
        player, view or player.view or FULL, own_prompt if prompt is None else prompt
    )
    if wording is None and is_text:  # The rows must be what the trained model will be asked.
        wording = recorded.wording_number if is_language_model(recorded) else None
    return with_wording(player, wording, LANGUAGE_WORDING if is_text else player.wording_number)


def _remembering(player: PlayerInfo, recorded: PlayerInfo, memory: str | None) -> PlayerInfo:
    is_text = PROTOCOLS[player.protocol].is_text
    if memory in (HISTORY, NOTES) and not is_text:
        raise UsageError(f"a memory is for a text protocol: add {option('protocol', 'chat')}")
    if memory == NOTES and recorded.memory != NOTES:
        raise UsageError(f"these games have no notes, as they lack {option('memory', NOTES)}")
    return with_memory(player, (memory or recorded.memory) if is_text else None)


def _is_ranked(file: str) -> bool:
    with suppress(ReplayError):  # The file is verified later, which names its fault.
        return read_claims(read_file(file)).seed in RANKED_SEEDS
    return False


def training_rows(replay: Replay, player: PlayerInfo) -> Iterator[dict[str, Any]]:
    """Yields a row for each move that the player chose, with requests shaped for `player`."""
    referee = replay.settings.referee(replay.seed)
    game, protocol = referee.game, PROTOCOLS[player.protocol]
    for index, decision in enumerate(replay.decisions):
        if decision.reply.outcome != ANSWER:
            referee.play(decision.reply)
            continue
        referee.note_who_answers(decision.reply)
        request = protocol.request(referee, player)
        messages = protocol.conversation(referee, player, decision)
        points_to_end = replay.ending.score - game.score
        events = referee.play(decision.reply).events
        row = {
            "seed": replay.seed,
            "decision": index,
            "tick": decision.tick,
            "request": request,
            "move": decision.move,
            "odds": decision.reply.odds or {decision.move: 1.0},
            "next": {
                "points": events.points,
                "ticks": events.ticks,
                "pellets": events.dots + events.energizers,
                "ghosts_eaten": events.ghosts,
                "died": events.caught_by != NOBODY,
                "cleared_level": events.has_cleared,
                "game_over": game.is_over(),
                "points_to_end": points_to_end,
            },
        }
        yield row | {"messages": messages} if messages else row
