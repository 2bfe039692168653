# Compiled with mypyc: annotations are checked at run time.
"""The zstd frame around a replay's lines."""

from typing import Final

import zstandard

from pacbench._util.text import as_utf8
from pacbench.errors import ReplayError, reason

MAX_FILE_BYTES: Final = 1 << 20
MAX_TEXT_BYTES: Final = 4 << 20

_MAGIC: Final = b"\x28\xb5\x2f\xfd"
_MAX_WINDOW_BYTES: Final = 128 << 20  # What `zstd --ultra -22` and `--long` ask for.
_PIECE_BYTES: Final = 256  # Expands to 8 MiB at most, so a bomb is caught as it starts.
_LOOKALIKES: Final = [
    (b"version https://git-lfs", "a Git LFS pointer: run `git lfs pull`, or commit the replay"),
    (b"\x1f\x8b", "a gzip file, and replays are zstd: unpack it with `gzip -d`"),
    (b"PK\x03\x04", "a zip archive: unpack it first"),
    (b"\x50\x2a\x4d\x18", "split into frames, as by pzstd: recompress it with `zstd`"),
]


def compress(text: bytes) -> bytes:
    return zstandard.ZstdCompressor(level=12, write_checksum=True).compress(text)


def read_file(path: str) -> bytes:
    """Returns a file's bytes, up to one more than a replay may have."""
    try:
        with open(path, "rb") as file:
            # Most replays fit the first read, which spares allocating the limit for each.
            data = file.read(1 << 16)
            if len(data) == 1 << 16:
                data += file.read(MAX_FILE_BYTES + 1 - len(data))
            return data
    except OSError as error:
        raise ReplayError(f"cannot read it: {reason(error)}") from None


def unpack(data: bytes) -> bytes:
    """Returns the UTF-8 text of a replay, whether it is compressed or not."""
    if not data:
        raise ReplayError("the file is empty")
    if len(data) > MAX_FILE_BYTES:
        raise ReplayError("the file is larger than 1 MiB, the limit for a replay")
    if _MAGIC.startswith(data[:4]):
        return as_utf8(_decompress(data))
    for start, description in _LOOKALIKES:
        if data.startswith(start):
            raise ReplayError(f"this is {description}")
    return as_utf8(data)


def _decompress(data: bytes) -> bytes:
    # The one-shot readers accept cut-off files and trailing data, and do not stop a bomb.
    stream = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES).decompressobj()
    pieces: list[bytes] = []
    size = 0
    for start in range(0, len(data), _PIECE_BYTES):
        try:
            piece: bytes = stream.decompress(data[start : start + _PIECE_BYTES])
        except zstandard.ZstdError as error:
            cause = str(error).rpartition(": ")[2]
            if "too much memory" in cause:
                raise ReplayError(
                    "it was compressed with a window of over 128 MiB, the limit for a replay: "
                    "unpack it with `zstd -d --long=31`, and compress it without --long"
                ) from None
            raise ReplayError(f"the zstd data is damaged ({cause})") from None
        size += len(piece)
        if size > MAX_TEXT_BYTES:
            raise ReplayError("the file unpacks to more than 4 MiB, the limit for a replay")
        pieces.append(piece)
        if stream.eof:
            if stream.unused_data or start + _PIECE_BYTES < len(data):
                raise ReplayError("there is trailing data after the zstd frame")
            return b"".join(pieces)
    raise ReplayError("the file is cut off: its zstd frame does not end")
