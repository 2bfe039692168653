# Compiled with mypyc: annotations are checked at run time.
"""The only source of chance: a hash of the seed and of what is being drawn."""

from hashlib import sha256


def draw(seed: int, label: str, choices: int) -> int:
    digest = sha256(f"{seed}:{label}".encode()).digest()
    return (digest[0] << 24 | digest[1] << 16 | digest[2] << 8 | digest[3]) % choices
