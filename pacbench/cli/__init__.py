"""The `pacbench` command. Each subcommand is a module, imported only when it runs."""

import gc
import math
import signal
import sys
import time
from importlib import import_module

import click

from pacbench import __version__
from pacbench._util.console import remark, set_up_streams, write_or_give_up
from pacbench._util.options import IS_COMMAND_LINE
from pacbench.errors import PacbenchError, reason

COMMANDS = [
    "record",
    "verify",
    "inspect",
    "watch",
    "play",
    "review",
    "quiz",
    "compare",
    "suite",
    "report",
    "leaderboard",
    "site",
    "gate",
    "audit",
    "export",
    "trim",
    "serve",
    "mcp",
]
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"pacbench.cli.{cmd_name}").command
        return command


def _show_version(context: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        from pacbench.game.build import IS_COMPILED
        from pacbench.game.rulebook import RULEBOOKS

        engine = "compiled" if IS_COMPILED else "pure Python"
        click.echo(f"pacbench {__version__} (rules {', '.join(RULEBOOKS)}, {engine} engine)")
        context.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, and which engine runs.",
)
def cli() -> None:
    """A Pac-Man benchmark for AI models whose every score anyone can check."""


def run(arguments: list[str] | None = None) -> int:
    """Runs a command, and turns whatever stops it into a message and an exit code."""
    on_command_line = IS_COMMAND_LINE.set(True)
    try:
        return int(cli.main(arguments, prog_name="pacbench", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        remark(f"Error: {' '.join(error.format_message().split())}")
        return error.exit_code
    except PacbenchError as error:
        for line in (f"Error: {error}", *getattr(error, "__notes__", ())):
            remark(line)
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        remark("Interrupted.")
        return INTERRUPTED
    except OSError as error:
        remark(f"Error: {reason(error)}" + (f": {error.filename}" if error.filename else ""))
        return 1
    finally:
        IS_COMMAND_LINE.reset(on_command_line)


class _Interrupter:
    """Makes a scheduler's SIGTERM, or a closed terminal, stop a job as Ctrl-C does."""

    def __init__(self) -> None:
        self.number: int = signal.SIGINT
        self._last = -math.inf
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                signal.signal(number, self._interrupt)

    def _interrupt(self, number: int, _frame: object) -> None:
        # A second signal right after the first would cut short the report of what was kept.
        if time.monotonic() > self._last + 1:
            self.number, self._last = number, time.monotonic()
            raise KeyboardInterrupt


def main() -> None:
    set_up_streams()
    interrupter = _Interrupter()
    gc.set_threshold(50_000)  # Games make many objects and no cycles: collecting often is waste.
    code = run()
    if code == INTERRUPTED:  # Python puts the system's own handler back as it exits.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    is_heard = write_or_give_up(sys.stdout)
    if interrupter.number != signal.SIGINT:  # Whoever sent it sees the status that it expects.
        signal.signal(interrupter.number, signal.SIG_DFL)
        signal.raise_signal(interrupter.number)
    sys.exit(code if is_heard else code or 1)
