"""A review in plain words. A fault is claimed only where the figures leave little doubt."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pacbench._util.text import listing, share_text
from pacbench.analysis.game_review import BACKUP, WAITING, Move
from pacbench.analysis.judge import DODGE, GRAZE, HUNT, TRAP
from pacbench.analysis.review import SURE, Rate, Review, Skill
from pacbench.game.engine.geometry import DIRECTION_NAMES

JUDGED_WITH_FULL_SIGHT = (
    "It played in fog, but its moves are judged with full sight, so it may have had no way to know."
)
SKILL_NOTES = {
    "dodge": "avoids a ghost",
    "trap": "sees a trap coming",
    "graze": "finds the pellets",
    "hunt": "takes a big prize",
}

_MOST_FINDINGS = 5
_STRICT = 1.6  # A review makes about twenty checks, so each errs about once in a thousand.
_BIAS_RATIO = 1.5
_BIAS_ERRORS = 3.09  # p < 0.001
_LEAST_CASES = 8
_BY_ROTE = 0.9
_LITTLE_MASS = 0.5


class _SkillWords(NamedTuple):
    """A skill's phrases. Each names its situation, so that no two findings seem to overlap."""

    blind: str
    weak: str
    when: str
    does: str
    weight: float  # How much of a score hangs on it.


_SKILLS = {
    DODGE: _SkillWords(
        "Does not see ghosts close by",
        "Walks into ghosts close by",
        "an exit would run Pac-Man into a ghost before the next junction",
        "avoids that exit",
        0.9,
    ),
    GRAZE: _SkillWords(
        "Does not see pellets",
        "Passes up pellets",
        "every exit is safe and one has more pellets",
        "takes that one",
        0.7,
    ),
    TRAP: _SkillWords(
        "Does not see traps",
        "Walks into traps",
        "an exit looks clear but the ghosts would corner him a few seconds later",
        "avoids that exit",
        0.4,
    ),
    HUNT: _SkillWords(
        "Does not see big prizes",
        "Passes up big prizes",
        "a blue ghost, the fruit or the level's last pellets are safely in reach",
        "goes for them",
        0.4,
    ),
}


class Finding(NamedTuple):
    kind: str
    subject: str
    text: str


Weighed = Iterator[tuple[float, Finding]]


class SkillScore(NamedTuple):
    """A skill's accuracy, with a 95% interval. With no questions, the other fields are None."""

    questions: int
    rate: float | None
    low: float | None
    high: float | None
    chance: float | None


def rate_fields(rate: Rate) -> dict[str, Any]:
    low, high = rate.interval()
    figures = {"rate": rate.share, "low": low, "high": high}
    return {"questions": rate.questions} | (figures if rate.questions else dict.fromkeys(figures))


def skill_scores(review: Review) -> dict[str, SkillScore]:
    return {
        name: SkillScore(**rate_fields(rate), chance=chance if rate.questions else None)
        for name, (rate, chance) in review.skills.items()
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
    losses = {DODGE: "straight into a ghost's path", TRAP: "to where the ghosts could corner him"}
    loss = losses.get(judgement.skill or "", f"which gave up {judgement.lead:,} points or more")
    end = ", and lost a life" if move.cost_a_life else ""
    return f"went {move.way}{odds} instead of {listing(list(judgement.right), 'or')}, {loss}{end}"


def strengths(skills: dict[str, Skill]) -> list[str]:
    """Describes the skills at which it is clearly over three quarters of the way to perfect."""
    return [
        f"When {words.when}, it {words.does} {share_text(skill.rate.share)} of the time, where "
        f"chance gives {share_text(skill.chance)}."
        for name, words in _SKILLS.items()
        if (skill := skills[name]).rate.questions >= _LEAST_CASES
        and skill.rate.interval()[0] > (3 + skill.chance) / 4
    ]


def findings(review: Review) -> list[Finding]:
    """Returns the faults, worst first. A cause, such as a bias, comes before its weak skills."""
    checks = (_habit, _biases, _skills, _slowness, _backups, _dithering, _confidence, _low_mass)
    weighed = sorted((each for check in checks for each in check(review)), reverse=True)
    return [finding for _, finding in weighed[:_MOST_FINDINGS]]


def _habit(review: Review) -> Weighed:
    clues: dict[str, Callable[[Move], object]] = {
        "The legal exits": lambda move: move.legal,
        "The legal exits and its heading": lambda move: (move.legal, move.heading),
    }
    for name, clue in clues.items():
        rate = _predictability([move for move in review.judged if move.way], clue)
        if rate.interval()[0] > _BY_ROTE:
            text = (
                f"Its moves do not depend on the board. {name} alone predict "
                f"{share_text(rate.share)} of those that were judged. Its score is the luck of "
                "that habit, as bot:habit's is."
            )
            yield 3, Finding("habit", "board", text)
            return


def _predictability(judged: list[Move], clue: Callable[[Move], object]) -> Rate:
    """Returns how often a move is the player's usual one at its other questions with that clue.

    Only judged moves count, as the board matters there. Going round in circles shows no habit.
    """
    seen: defaultdict[object, Counter[str | None]] = defaultdict(Counter)
    for move in judged:
        seen[clue(move)][move.way] += 1

    def is_predicted(move: Move) -> bool:
        counts = seen[clue(move)]
        others = (times for way, times in counts.items() if way != move.way)
        return counts[move.way] - 1 > max(others, default=0)

    return Rate.of((move.seed, is_predicted(move)) for move in judged)


def _biases(review: Review) -> Weighed:
    habits = []
    for way, rate in review.biases.items():
        others = review.wrongly_taken(other for other in DIRECTION_NAMES if other != way)
        is_large = rate.share >= _BIAS_RATIO * others.share and rate.hits.total() >= _LEAST_CASES
        if is_large and rate.errors_above(others) > _BIAS_ERRORS:
            habits.append((0.5 + rate.share - others.share, way, rate.share, others.share))
    lead = "Has a habit of going"
    for weight, way, share, usual in sorted(habits, reverse=True):
        text = (
            f"{lead} {way}. When {way} is a wrong move, it still goes that way "
            f"{share_text(share)} of the time, against {share_text(usual)} for the other "
            "directions."
        )
        yield weight, Finding("bias", way, text)
        lead = f"Where it does not go {way}, it tends to go"  # Or the two would seem at odds.


def _skills(review: Review) -> Weighed:
    for name, (rate, chance) in review.skills.items():
        words, high = _SKILLS[name], rate.interval(_STRICT)[1]
        # How far from chance to perfect it is, at the very most.
        reach = (high - chance) / (1 - chance)
        if rate.questions < _LEAST_CASES or reach > 0.75:
            continue
        if high < chance:
            lead = f"{words.weak} more than a guess would"
        else:
            lead = words.blind if reach < 0.35 and rate.interval()[0] <= chance else words.weak
        text = (
            f"{lead}. When {words.when}, it {words.does} {share_text(rate.share)} of the time. "
            f"Guessing would get {share_text(chance)}."
        )
        shortfall = min(1, (1 - rate.share) / (1 - chance))
        yield words.weight * shortfall, Finding("skill", name, text)


def _share_of_deaths(review: Review, cause: str) -> float:
    """Returns the share of deaths with that cause, or 0 unless it is clearly above one in 20."""
    deaths = review.deaths.total()
    rate = Rate.of((number, number < review.deaths[cause]) for number in range(deaths))
    return rate.share if rate.interval(_STRICT)[0] > 0.05 else 0


def _slowness(review: Review) -> Weighed:
    if share := _share_of_deaths(review, WAITING):
        text = (
            f"Answers too slowly. In {review.deaths[WAITING]} of its {review.deaths.total()} "
            "deaths, its choice of exit was not to blame: the ghosts closed in while Pac-Man stood "
            "waiting for it."
        )
        yield 0.5 + share, Finding("slowness", WAITING, text)


def _backups(review: Review) -> Weighed:
    share = review.backups / max(1, review.backups + len(review.moves))
    if share >= 0.05 or _share_of_deaths(review, BACKUP):
        text = (
            f"Gives a late or unusable answer at {share_text(share)} of junctions, where a backup "
            f"rule sends Pac-Man straight on if it can. That cost {review.deaths[BACKUP]} of its "
            f"{review.deaths.total()} lives."
        )
        yield 0.5 + share, Finding("backups", BACKUP, text)


def _dithering(review: Review) -> Weighed:
    rate = review.dithering
    if rate.interval(_STRICT)[0] > 0.15:  # Random play does it on about a tenth of its moves.
        text = f"Goes back and forth without eating on {share_text(rate.share)} of its moves."
        yield 0.4 + rate.share, Finding("dithering", "moves", text)


def _confidence(review: Review) -> Weighed:
    rate = odds.when_sure if (odds := review.odds) else None
    if rate and rate.questions >= _LEAST_CASES and rate.interval(_STRICT)[1] < SURE:
        text = (
            f"Is too sure of itself: when it puts {share_text(SURE)} or more on a move, that "
            f"move is right {share_text(rate.share)} of the time."
        )
        yield SURE - rate.share, Finding("confidence", "overconfident", text)


def _low_mass(review: Review) -> Weighed:
    if (mass := review.legal_mass) is not None and mass < _LITTLE_MASS:
        text = (
            f"Would rather write something else. The legal directions hold {mass_text(mass)} of "
            "its probability, and its odds are scaled up from that."
        )
        yield 1 - mass, Finding("legal_mass", "odds", text)


def mass_text(mass: float) -> str:
    return share_text(mass) if mass >= 0.01 else "under 1%"
