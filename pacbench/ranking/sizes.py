"""How large a whole entry may be. Thoughts are all that can bring one near the limits."""

MOST_PACKED_BYTES = 50_000_000
MOST_UNPACKED_BYTES = 150_000_000


def excess_of(packed: int, unpacked: int) -> str | None:
    if packed > MOST_PACKED_BYTES:
        return _text(packed, "", MOST_PACKED_BYTES)
    return (
        _text(unpacked, " unpacked", MOST_UNPACKED_BYTES)
        if unpacked > MOST_UNPACKED_BYTES
        else None
    )


def _text(size: int, how: str, limit: int) -> str:
    return f"{size / 1e6:,.1f} MB{how}, where an entry may have {limit / 1e6:,.0f} MB"


def how_to_trim(folder: str) -> str:
    return (
        f"`pacbench trim {folder} --keep-thoughts 1000 -o NEW` makes a copy with shorter thoughts."
    )
