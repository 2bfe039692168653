import random
from pathlib import Path

import click

from pacbench._util.console import command_line, remark
from pacbench.cli.browser import deliver
from pacbench.cli.options import force_option, rules_option
from pacbench.errors import ManifestError, ReplayError, UsageError
from pacbench.game.referee import MAX_SEED
from pacbench.game.replay.manifest import MANIFEST_NAME, read_manifest
from pacbench.game.replay.verification import load_replay
from pacbench.game.seeds import RANKED_SEEDS, file_name
from pacbench.prompts.questions.views import FOG, FULL


@click.command()
@click.option("--seed", type=click.IntRange(0, MAX_SEED), help="[default: one of 0-99, at random]")
@click.option("--out", "-o", type=Path, help="Write a .html file, and open nothing.")
@click.option(
    "--dir",
    "folder",
    type=Path,
    help="The entries to play against. [default: replays, if it is there]",
)
@rules_option
@click.option(
    "--view",
    type=click.Choice([FULL, FOG]),
    default=FULL,
    show_default=True,
    help="In fog, you see only the tiles within seven columns and rows of Pac-Man.",
)
@force_option
def command(
    seed: int | None, rules: str, view: str, out: Path | None, folder: Path | None, force: bool
) -> None:
    """Play a game yourself, in the browser, under the models' rules."""
    from pacbench.web.viewer import opponent, play_page

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out} must end in .html")
    if folder and not folder.is_dir():
        raise UsageError(f"--dir {folder} is no folder")
    seed = random.choice(RANKED_SEEDS) if seed is None else seed
    opponents = []
    for path in sorted((folder or Path("replays")).glob(f"*/{file_name(seed)}")):
        try:
            replay, name = load_replay(str(path)), read_manifest(path.with_name(MANIFEST_NAME)).name
        except (ReplayError, ManifestError) as error:
            remark(f"Warning: {path.parent} is left out: {error}")
            continue
        scores, watch = {replay.seed: replay.ending.score}, command_line("watch", path)
        opponents.append(opponent(name, replay.settings, scores, command=watch))
    if folder and not opponents:
        example = folder / "NAME" / file_name(seed)
        remark(f"Warning: no entry in {folder} has seed {seed}, as in {example}.")
    deliver(play_page(opponents, seed, rules, view), out, "play.html", force=force)
