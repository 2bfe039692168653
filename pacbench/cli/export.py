import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click
import orjson

from pacbench.analysis.asking import player_like
from pacbench.analysis.export import training_rows
from pacbench.cli.console import remark
from pacbench.errors import ReplayError, UsageError
from pacbench.files import writing
from pacbench.providers.protocols import PROTOCOLS
from pacbench.questions.prompts import PROMPTS
from pacbench.questions.views import VIEWS
from pacbench.replay.batch import is_replay_name, summarise_file
from pacbench.replay.runs import run_files
from pacbench.replay.verification import load_replay
from pacbench.seeds import RANKED_SEEDS
from pacbench.text import count


@click.command()
@click.argument("run")
@click.option("--out", "-o", required=True, type=Path, help="A JSON Lines file, or - for stdout.")
@click.option(
    "--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: the run's, or odds]"
)
@click.option("--view", type=click.Choice(VIEWS), help="[default: the run's, or full]")
@click.option("--prompt", type=click.Choice(list(PROMPTS)), help="[default: the run's, or 1]")
@click.option(
    "--messages-only",
    is_flag=True,
    help="Write chat `messages` and nothing else, as fine-tuning services want.",
)
def command(
    run: str,
    out: Path,
    protocol: str | None,
    view: str | None,
    prompt: int | None,
    messages_only: bool,
) -> None:
    """Write training rows from verified games.

    A row holds a request, the move, the odds and what happened next. Backup moves are left out.
    """
    if messages_only:
        protocol = protocol or "chat"
        if not PROTOCOLS[protocol].is_text:
            raise UsageError("--messages-only is for a text protocol, such as chat")
    files = run_files(run)
    _protect_replays(out, Path(run))
    rows = ranked = 0
    with nullcontext(sys.stdout.buffer) if str(out) == "-" else writing(out) as stream:
        for file in files:
            replay = load_replay(file)
            ranked += replay.seed in RANKED_SEEDS
            player = player_like(replay.settings.player, protocol)
            player = replace(player, view=view or player.view, prompt=prompt or player.prompt)
            for row in training_rows(replay, player):
                kept = {"messages": row["messages"]} if messages_only else row
                stream.write(orjson.dumps(kept, option=orjson.OPT_APPEND_NEWLINE))
                rows += 1
    remark(f"Wrote {count(rows, 'row')} from {count(len(files), 'game')} to {out}.")
    if ranked:
        remark(
            f"Warning: the leaderboard's seeds (0-99) are in {count(ranked, 'game')} here, and a "
            "model trained on them may have memorised its test. Record with --seeds 1000-1099."
        )


def _protect_replays(out: Path, run: Path) -> None:
    if out.suffix == ".zst" or _holds_a_replay(out):
        raise UsageError(f"{out} is a replay, or named like one: write the rows to a .jsonl file")
    if is_replay_name(out.name) and out.resolve().parent == run.resolve():
        raise UsageError(f"{out} would be taken for a game of that run: write it elsewhere")


def _holds_a_replay(path: Path) -> bool:
    return path.is_file() and not isinstance(summarise_file(str(path)), ReplayError)
