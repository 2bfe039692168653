"""submission.json: who entered a run, and under what name."""

import json
import re
import unicodedata
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pacbench._util.text import JOINERS
from pacbench.errors import ManifestError, reason

MANIFEST_NAME = "submission.json"
MAX_MANIFEST_BYTES = 16_384
MAX_NAME_LENGTH = 80
# Windows cannot check out a folder that is named like a device, or that ends in a dot.
ENTRY_ID = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[a-z0-9][a-z0-9.-]{0,63}(?<!\.)")
ENTRY_ID_RULE = (
    "up to 64 lower-case letters, digits, dots and hyphens, starting with a letter or a digit, "
    "not ending in a dot, and not a name that Windows reserves, such as con or aux"
)

_LOGIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}(\[bot\])?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Manifest:
    name: str
    by: str | None
    url: str | None
    recorded: str
    trained: bool | None = None  # On pacbench, by the author's word.

    def to_bytes(self) -> bytes:
        fields = asdict(self)
        if self.trained is None:
            del fields["trained"]
        return json.dumps(fields, indent=2, ensure_ascii=False).encode() + b"\n"


def read_manifest(path: Path) -> Manifest:
    return parse_manifest(small_file(path))


def small_file(path: Path) -> bytes:
    """Returns a file's bytes, up to one more than a manifest may have."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_MANIFEST_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"cannot read it: {reason(error)}") from None


def parse_manifest(data: bytes) -> Manifest:
    fields = parse_object(data, '"name", "by", "url" and "recorded"')
    if not isinstance(fields.get("trained"), bool | None):
        raise ManifestError('"trained" must be true, false or null, without quotation marks')
    return Manifest(
        check_name(fields.get("name")),
        check_login(fields.get("by")),
        check_url(fields.get("url")),
        check_date(fields.get("recorded")),
        fields.get("trained"),
    )


def parse_object(data: bytes, keys: str) -> dict[str, Any]:
    if len(data) > MAX_MANIFEST_BYTES:
        raise ManifestError(f"it is larger than {MAX_MANIFEST_BYTES // 1024} KiB")
    try:
        fields = json.loads(data, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ManifestError(f"line {line} is not UTF-8: save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise ManifestError(f"it is not valid JSON at {where} ({error.msg})") from None
    except (ValueError, RecursionError):
        raise ManifestError("it is nested too deeply, or holds too long a number") from None
    if not isinstance(fields, dict):
        raise ManifestError(f"it must be an object with {keys}")
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key, as a reviewer reads the first and a parser takes the last."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ManifestError("it has the same key twice: keep one")
    return fields


def check_name(name: object) -> str:
    if not isinstance(name, str) or not name_key(name):
        raise ManifestError('"name" must be the name to show, such as "My Model"')
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if len(name) > MAX_NAME_LENGTH:
        raise ManifestError(f'"name" must be {MAX_NAME_LENGTH} characters at most')
    if any(unicodedata.category(char) in ("Cc", "Cf", "Cs") for char in set(name) - set(JOINERS)):
        raise ManifestError('"name" must have no control or invisible characters')
    return name


def name_key(name: str) -> str:
    """Returns a key that ignores case, spacing and invisible characters in a name."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "CZM")


def check_login(login: object) -> str | None:
    if login is None:
        return None
    if isinstance(login, str) and _LOGIN.fullmatch(bare := login.strip().removeprefix("@")):
        return bare
    raise ManifestError('"by" must be a GitHub login, such as "octocat"')


def check_url(url: object) -> str | None:
    if url is None:
        return None
    if isinstance(url, str):
        url = url.strip()
        try:
            parts = urlsplit(url)
            is_web_page = parts.scheme == "https" and parts.hostname and "@" not in parts.netloc
        except ValueError:
            is_web_page = False
        if is_web_page and len(url) <= 300 and url.isprintable() and " " not in url:
            return url
    raise ManifestError('"url" must be null or an https:// address of 300 characters at most')


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def check_date(recorded: object) -> str:
    try:
        if isinstance(recorded, str) and _DATE.fullmatch(recorded.strip()):
            return date.fromisoformat(recorded.strip()).isoformat()
    except ValueError:
        pass
    raise ManifestError('"recorded" must be a date written as YYYY-MM-DD')
