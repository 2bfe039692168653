"""Where things are: on the site, and around it."""

import hashlib
import re
from typing import NamedTuple

from pacbench.game.replay.fresh import FRESH_FOLDER
from pacbench.game.replay.manifest import ENTRY_ID, name_key
from pacbench.game.seeds import file_name
from pacbench.ranking.board import TableKey
from pacbench.ranking.entries import FRESH, Entry


class SiteUrls(NamedTuple):
    """The addresses around a site. Each is None where it is not known."""

    repository: str | None = None
    source: str | None = None  # The repository that pacbench is installed from, if another.
    site: str | None = None  # It ends in a slash.
    folder: str = "replays"  # Where the repository keeps the entries.
    manual: str | None = None  # It may also be a path from the site's own folder.

    def manual_from(self, top: str) -> str | None:
        """Returns the manual's address, for a page from which `top` leads to the site's folder."""
        return self.manual and (self.manual if "://" in self.manual else top + self.manual)

    def own_entries_page(self, top: str) -> str | None:
        """Returns the address of the page that says how pacbench's own entries are served."""
        if manual := self.manual_from(top):
            return f"{re.sub(r'/([^/]*[.]html)?$', '', manual)}/entries.html"
        return self.repository and f"{self.repository}/blob/HEAD/docs/entries.md"


def github_pages_of(repository: str) -> str | None:
    found = re.fullmatch(r"https://github\.com/([\w-]+)/([\w.-]+?)(?:\.git)?/?", repository)
    if not found:
        return None
    host = f"{found[1].lower()}.github.io"
    return f"https://{host}/" if found[2].lower() == host else f"https://{host}/{found[2]}/"


def fork_of(repository: str) -> str:
    """Returns the address that a visitor's fork of the repository will have."""
    name = repository.rsplit("/", 2)
    return f"{name[0]}/my-login/{name[-1]}"


def address(entry: Entry) -> str:
    """Returns an entry's folder on the site. A name that is unsafe in a link is hashed."""
    is_safe = ENTRY_ID.fullmatch(entry.id)
    return f"entries/{entry.id if is_safe else hashlib.sha256(entry.id.encode()).hexdigest()[:12]}"


def ranking_address(key: TableKey) -> str:
    return f"rankings/{'-'.join(key[:3])}{'-agents' * key.agent}.html"


def identity(entry: Entry) -> tuple[str, str, str]:
    """Returns what the entries of one model share. The gate checks `by`, so none is an impostor."""
    return entry.kind, (entry.by or "").lower(), name_key(entry.name)


def model_address(entry: Entry) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", name_key(entry.name))[:40].strip("-") or "model"
    return f"models/{words}-{hashlib.sha256(ascii(identity(entry)).encode()).hexdigest()[:12]}.html"


def replay_file(entry: Entry, seed: int) -> str:
    """Returns the path of one of the games that an entry is ranked on, from its own folder."""
    return f"{FRESH_FOLDER}/" * (entry.ranked_on == FRESH) + file_name(seed)


def game_page(seed: int) -> str:
    return file_name(seed).removesuffix(".zst") + ".html"
