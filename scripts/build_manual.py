"""Builds docs/ into a site with Zensical, and fails on any broken link.

python scripts/build_manual.py build/manual
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
OUTSIDE_PAGES = ("CHANGELOG.md", "SECURITY.md")
LINK_TO_A_FILE = re.compile(r"\]\((?!https?:)([^)#]+)")


def gather(docs: Path) -> Iterator[str]:
    """Copies the pages, and the files that they link to. Yields each fault that it finds."""
    shutil.copytree(ROOT / "docs", docs)
    listed = (ROOT / "zensical.toml").read_text("utf-8")
    for page in docs.glob("*.md"):
        text = page.read_text("utf-8")
        if f'"{page.name}"' not in listed:
            yield f"zensical.toml does not list {page.name}."
        for link in sorted(set(LINK_TO_A_FILE.findall(text))):
            path = link.removeprefix("../")
            if not (ROOT / "docs" / link).is_file():
                yield f"{page.name} links to {link}, which is no file."
            elif path in OUTSIDE_PAGES:
                text = text.replace(f"]({link}", f"]({path}")
            elif path != link:
                copy = f"source/{path.lstrip('.')}.txt"  # So that a browser shows it.
                (docs / copy).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / path, docs / copy)
                text = text.replace(f"]({link})", f"]({copy})")
        page.write_text(text, "utf-8")
    for name in OUTSIDE_PAGES:
        (docs / name).write_text((ROOT / name).read_text("utf-8").replace("](docs/", "]("), "utf-8")


def main(out: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        faults = list(gather(Path(folder, "docs")))
        shutil.copy(ROOT / "zensical.toml", folder)
        build = [sys.executable, "-m", "zensical", "build", "--strict"]
        if faults or subprocess.run(build, cwd=folder).returncode:
            print(*faults, "The manual was not built.", sep="\n", file=sys.stderr)
            return 1
        shutil.copytree(Path(folder, "site"), out, dirs_exist_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
