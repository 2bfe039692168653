"""Post-mortems in words."""

from dataclasses import asdict
from typing import Any

from pacbench._util.text import listing, share_text
from pacbench.analysis.postmortem import Death, post_mortems
from pacbench.game.engine.tables import TICKS_PER_SECOND
from pacbench.game.referee import ANSWER, Decision
from pacbench.game.replay.records import Replay


def seconds_text(ticks: int, digits: int) -> str:
    """Halves round up, as they do in the viewer."""
    units = (ticks * 10**digits + TICKS_PER_SECOND // 2) // TICKS_PER_SECOND
    return f"{units / 10**digits:.{digits}f} s"


def death_reports(replay: Replay) -> list[dict[str, Any]]:
    """Each post-mortem's fields, and a `summary` for people."""
    return [
        asdict(death) | {"summary": _summary(death, replay.decisions[death.decision])}
        for death in post_mortems(replay)
    ]


def _summary(death: Death, last: Decision) -> str:
    escape = death.escape
    text = f"{death.ghost.title()} caught him at ({death.x},{death.y})"
    if death.waiting and last.reply.outcome == ANSWER:
        text += f" while he waited for an answer that took {last.reply.latency_ms:,} ms"
    elif death.waiting:
        text += f" while he waited for the backup move ({last.reply.outcome})"
    if escape is None:
        return f"{text}. With answers this late, no other exit would have saved him."
    mover = "he went" if escape.outcome == ANSWER else "the backup rule sent him"
    text += (
        f". Last chance: decision {escape.decision} at ({escape.x},{escape.y}), "
        f"{seconds_text(death.tick - escape.tick, 1)} earlier, where {mover} "
        f"{escape.move}. He could have survived by going {listing(escape.exits, 'or')}"
    )
    if escape.probability is None:
        return f"{text}."
    return f"{text}; the model put {share_text(escape.probability)} on {escape.exit}."
