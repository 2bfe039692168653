"""Hands a page or a picture to the user."""

import os
import sys
import tempfile
import webbrowser
from pathlib import Path

from pacbench._util.console import remark, result
from pacbench.jobs.saving import save_as


def deliver(data: bytes, out: Path | None, name: str, *, force: bool) -> None:
    """Saves the data as `out`. With no `out`, it opens a temporary file called `name`."""
    path = out or Path(tempfile.mkdtemp(prefix="pacbench-"), name)
    save_as(path, data, force=force)
    result(str(path))
    is_desktop = sys.platform in ("darwin", "win32")
    has_display = is_desktop or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if out is None and not (has_display and webbrowser.open(path.as_uri())):
        remark("No browser could be opened here: open that file in one.")
