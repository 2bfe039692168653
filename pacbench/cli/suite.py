import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from pacbench.cli.env_file import env_file_option
from pacbench.cli.options import json_option, report_text
from pacbench.cli.player_flags import reuse_option
from pacbench.errors import EndpointError
from pacbench.jobs.suite.job import suite


@click.command()
@click.argument("file", type=Path)
@click.option("--out", "-o", type=Path, help="The folder for the runs and the report.")
@click.option("--ray", metavar="ADDRESS", help="Play bots and hf/ models on this Ray cluster.")
@click.option("--dry-run", is_flag=True, help="Warm up, say what to expect, and write nothing.")
@reuse_option
@env_file_option
@json_option
def command(
    file: Path, out: Path | None, ray: str | None, dry_run: bool, reuse: bool, as_json: bool
) -> int:
    """Run a whole study from one TOML file.

    Each player plays with each view under each set of rules, and the folder gets a report. Run the
    same command again to resume, or after you have added to the file.
    """
    with redirect_stdout(sys.stderr):  # Ray prints there when a node dies, which would spoil JSON.
        found = suite(file, out, ray=ray, reuse=reuse, dry_run=dry_run, verbose=True)
    sys.stdout.write(report_text(found, as_json))
    return EndpointError.exit_code if found.failures else 0
