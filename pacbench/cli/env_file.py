"""`--env-file`: keys and addresses from a file, for as long as the command runs."""

import io
import os
from collections.abc import Iterator

import click

from pacbench._util.options import text_in_file
from pacbench.errors import UsageError
from pacbench.players.http.presets import PRESETS


def _names_of_one_setting() -> Iterator[list[str]]:
    for preset in PRESETS:
        yield from (preset.key_variables, preset.address_variables)
    for kind in ("http", "https", "all", "no"):
        yield [f"{kind}_proxy", f"{kind.upper()}_PROXY"]
    yield ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]


def _load(context: click.Context, _: click.Parameter, file: str | None) -> None:
    if file is None:
        return
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = text_in_file("env_file", file, keeps_lines=True)
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None) or "\0" in line.original.string:
            earlier = line.original.string.removesuffix(line.original.string.lstrip())
            number = line.original.line + earlier.count("\n")
            raise UsageError(f"line {number} of {file} is not of the form NAME=VALUE")
    before = dict(os.environ)
    given = dotenv_values(stream=io.StringIO(text))
    values = {name: os.fsdecode(value.encode()) for name, value in given.items() if value}
    for names in _names_of_one_setting():
        if values.keys() & names:  # Or the shell's value could win under another name.
            for name in names:
                os.environ.pop(name, None)
    os.environ.update(values)

    @context.call_on_close
    def restore() -> None:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


env_file_option = click.option(
    "--env-file",
    metavar="FILE",
    callback=_load,
    expose_value=False,
    help="Read keys and addresses from this file of NAME=VALUE lines.",
)
