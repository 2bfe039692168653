from pathlib import Path

import click

from pacbench._util.console import remark
from pacbench._util.text import count
from pacbench.cli.options import force_option
from pacbench.cli.player_flags import prompt_option
from pacbench.jobs.reviewing.export import RANKED_SEEDS_IN_TRAINING, export
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.prompts.questions.views import VIEWS


@click.command()
@click.argument("run")
@click.option("--out", "-o", required=True, type=Path, help="A JSON Lines file, or - for stdout.")
@click.option(
    "--protocol", type=click.Choice(list(PROTOCOLS)), help="[default: the run's, or odds]"
)
@click.option("--view", type=click.Choice(VIEWS), help="[default: the run's, or full]")
@prompt_option("[default: the run's, or 1]")
@click.option(
    "--messages-only",
    is_flag=True,
    help="Write chat `messages` and nothing else, as fine-tuning services want.",
)
@click.option(
    "--allow",
    type=click.Choice([RANKED_SEEDS_IN_TRAINING]),
    help="Export a folder's games on the leaderboard's seeds too.",
)
@force_option
def command(
    run: str,
    out: Path,
    protocol: str | None,
    view: str | None,
    prompt: int | str | None,
    messages_only: bool,
    allow: str | None,
    force: bool,
) -> None:
    """Write training rows from verified games.

    A row holds a request, the move, the odds and what happened next. Backup moves are left out.
    """
    rows, games, ranked = export(
        run,
        out,
        protocol=protocol,
        view=view,
        prompt=prompt,
        messages_only=messages_only,
        allow=allow,
        force=force,
    )
    remark(f"Wrote {count(rows, 'row')} from {count(games, 'game')} to {out}.")
    if ranked:
        remark(
            f"Warning: the leaderboard's seeds (0-99) are in {count(ranked, 'game')} here, and a "
            "model trained on them may have memorised its test. Record with --seeds 1000-1099."
        )
