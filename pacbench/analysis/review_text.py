"""Reviews as text and as JSON."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from pacbench._util.text import listing, printable, share_text, shorten
from pacbench.analysis.findings import findings, mass_text
from pacbench.analysis.game_review import BACKUP, CAUSES, OTHER, WAITING, WRONG_EXIT, Move
from pacbench.analysis.judge import DODGE, SKILLS, TRAP
from pacbench.analysis.rates import Rate
from pacbench.analysis.review import SURE, Review, Skill
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.replay.player_info import BOT, HUMAN
from pacbench.game.replay.records import Settings
from pacbench.prompts.questions.views import FULL

SKILL_NOTES = {
    "dodge": "avoids a ghost",
    "trap": "sees a trap coming",
    "graze": "finds the pellets",
    "hunt": "takes a big prize",
}
CAUSE_NAMES = {
    WRONG_EXIT: "a wrong exit",
    WAITING: "waiting",
    BACKUP: "a backup move",
    OTHER: "other",
}


def rate_fields(rate: Rate) -> dict[str, Any]:
    low, high = rate.interval()
    figures = {"rate": rate.share, "low": low, "high": high}
    return {"questions": rate.questions} | (figures if rate.questions else dict.fromkeys(figures))


class SkillScore(NamedTuple):
    """How often it was right, with a 95% interval. With no questions, the rest are None."""

    questions: int
    rate: float | None
    low: float | None
    high: float | None
    chance: float | None


def skill_scores(review: Review) -> dict[str, SkillScore]:
    return {
        name: SkillScore(**rate_fields(rate), chance=chance if rate.questions else None)
        for name, (rate, chance) in review.skills.items()
    }


def setup_fields(settings: Settings | None) -> dict[str, str | None]:
    """A bot has no view."""
    player = settings.player if settings else None
    has_a_view = player and player.protocol not in (BOT, HUMAN)
    return {
        "view": (player.view or FULL) if player and has_a_view else None,
        "rules": settings.rules if settings else None,
    }


def review_fields(review: Review) -> dict[str, Any]:
    odds = review.odds
    return {
        "id": review.id,
        **setup_fields(review.settings),
        "questions": len(review.moves),
        "judged": len(review.judged),
        "games": review.games,
        "skills": {name: score._asdict() for name, score in skill_scores(review).items()},
        "findings": [finding._asdict() for finding in findings(review)],
        "wrong_exits_taken": {way: rate_fields(rate) for way, rate in review.biases.items()},
        "dithering": rate_fields(review.dithering) if review.games else None,
        "deaths": {cause: review.deaths[cause] for cause in CAUSES} if review.games else None,
        "odds": odds and odds._asdict() | {"when_sure": rate_fields(odds.when_sure)},
        "legal_mass": review.legal_mass,
        "worst_moves": [
            {
                "file": review.files.get(move.seed),
                "decision": move.decision,
                "skill": move.judgement.skill,
                "move": move.way,
                "right": move.judgement.right,
            }
            for move in review.worst_moves
        ],
    }


def skill_text(skill: Skill) -> str:
    if not skill.rate.questions:
        return "no questions"
    low, high = (share_text(end) for end in skill.rate.interval())
    share, chance = share_text(skill.rate.share), share_text(skill.chance)
    return f"{share} ({low[:-1]}-{high}) of {skill.rate.questions:,}, chance {chance}"


def move_text(move: Move) -> str:
    judgement = move.judgement
    sureness = move.odds.get(move.way or "") if move.sureness is None else move.sureness
    odds = "" if sureness is None else f" ({share_text(sureness)} sure)"
    losses = {
        DODGE: "straight into a ghost's path",
        TRAP: "to where the ghosts could corner him",
    }
    loss = losses.get(judgement.skill or "", f"which gave up {judgement.lead:,} points or more")
    end = ", and lost a life" if move.cost_a_life else ""
    return f"went {move.way}{odds} instead of {listing(list(judgement.right), 'or')}, {loss}{end}"


def table_lines(reviews: list[Review]) -> Iterator[str]:
    """The reviews side by side."""
    rows = [
        ["", *(review.id for review in reviews)],
        *([label, *map(cell, reviews)] for label, cell in _rows(reviews)),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "   ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()


def _rows(reviews: list[Review]) -> Iterator[tuple[str, Callable[[Review], str]]]:
    setups = [setup_fields(review.settings) for review in reviews]
    for key in ("view", "rules"):
        if len({each[key] for each in setups}) > 1:
            yield key.title(), partial(_setup_cell, key)
    if sum(review.games > 0 for review in reviews) > 1:
        yield (
            "Mean score",
            lambda review: f"{review.points / review.games:,.0f}" if review.games else "-",
        )
    yield "Moves", lambda review: f"{len(review.moves):,}, of which {len(review.judged):,} judged"
    yield "Right (95% interval)", lambda review: ""
    for name in SKILLS:
        yield f"  {name}: {SKILL_NOTES[name]}", partial(_skill_cell, name)
    yield "Taken when wrong", lambda review: ""
    for way in DIRECTION_NAMES:
        yield f"  {way}", partial(_bias_cell, way)
    if any(review.games for review in reviews):
        yield "Back and forth", lambda review: _rate_text(review.dithering) if review.games else "-"
        yield "Deaths by", lambda review: ""
        for cause in CAUSES:
            yield f"  {CAUSE_NAMES[cause]}", partial(_deaths_cell, cause)
    if any(review.odds for review in reviews):
        yield "Odds on fatal exits", _fatal_odds_cell
        yield f"Right when {share_text(SURE)} sure", _sure_cell
    if any(review.legal_mass is not None for review in reviews):
        yield "Probability on legal moves", _mass_cell


def _setup_cell(key: str, review: Review) -> str:
    return printable(shorten(setup_fields(review.settings)[key] or "-", 40))


def _rate_text(rate: Rate) -> str:
    return f"{share_text(rate.share)} of {rate.questions:,}" if rate.questions else "-"


def _skill_cell(name: str, review: Review) -> str:
    return skill_text(review.skills[name])


def _bias_cell(way: str, review: Review) -> str:
    return _rate_text(review.biases[way])


def _deaths_cell(cause: str, review: Review) -> str:
    return f"{review.deaths[cause]:,}" if review.games else "-"


def _fatal_odds_cell(review: Review) -> str:
    odds = review.odds
    if not odds or odds.on_fatal_exits is None or odds.even_split is None:
        return "-"
    return f"{share_text(odds.on_fatal_exits)}, an even split {share_text(odds.even_split)}"


def _sure_cell(review: Review) -> str:
    odds = review.odds
    return _rate_text(odds.when_sure) if odds else "-"


def _mass_cell(review: Review) -> str:
    return "-" if (mass := review.legal_mass) is None else mass_text(mass)
