"""Adds up a run's judged moves into rates, which show its skills, biases and worst moves."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple, Self

from pacbench.analysis.game_review import JudgedGame, Move, judge_file
from pacbench.analysis.judge import DODGE, SKILLS, TRAP
from pacbench.analysis.totals import errors_in_a_margin, wilson_interval
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import Ending
from pacbench.game.replay.batch import map_files
from pacbench.game.replay.player_info import BOT, HUMAN, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.prompts.questions.views import FULL

SURE = 0.9

_WORST_MOVES = 5
_LIKENESS_IN_ONE_GAME = 2  # A single game cannot show it, so two questions count as one.


class Rate(NamedTuple):
    """A share of questions, whose interval allows for those of one game being alike."""

    hits: Counter[int]  # Both by game.
    tries: Counter[int]

    @classmethod
    def of(cls, outcomes: Iterable[tuple[int, bool]]) -> Self:
        """Counts pairs of a game's seed and whether its question was a hit."""
        pairs = list(outcomes)
        hits = Counter(game for game, is_hit in pairs if is_hit)
        return cls(hits, Counter(game for game, _ in pairs))

    @property
    def questions(self) -> int:
        return self.tries.total()

    @property
    def share(self) -> float:
        return self.hits.total() / max(1, self.questions)

    @property
    def effective_size(self) -> float:
        """The number of independent questions that these are worth, at most their own number."""
        games, number, share = len(self.tries), self.questions, self.share
        if games < 2:
            return number / _LIKENESS_IN_ONE_GAME
        spread = sum((self.hits[game] - share * tries) ** 2 for game, tries in self.tries.items())
        variance = spread / number**2 * games / (games - 1)
        return min(number, share * (1 - share) / variance) if variance > 1e-12 else number

    def interval(self, strictness: float = 1) -> tuple[float, float]:
        """Returns Wilson's 95% interval. At a strictness of 1.6, each end errs once in 1,000."""
        if not self.questions:
            return 0, 1
        # With very few games t would say nothing at all, and the size is capped anyway.
        z = strictness * errors_in_a_margin(max(5, len(self.tries)))
        return wilson_interval(self.share, self.effective_size, z)

    def errors_above(self, other: "Rate") -> float:
        """Returns the number of standard errors by which this share exceeds another."""
        if not self.questions or not other.questions:
            return 0
        pooled = (self.hits + other.hits).total() / (self.questions + other.questions)
        variance = pooled * (1 - pooled) * (1 / self.effective_size + 1 / other.effective_size)
        return (self.share - other.share) / math.sqrt(variance) if variance else 0


class Skill(NamedTuple):
    rate: Rate
    chance: float


class Confidence(NamedTuple):
    on_fatal_exits: float | None  # The mean, where some exits are fatal and some are not,
    even_split: float | None  # and what odds that knew nothing would put there.
    when_sure: Rate  # Of being right.


@dataclass
class Review:
    id: str
    moves: list[Move]
    games: int = 0  # A quiz leaves this field and the next four empty.
    points: int = 0
    backups: int = 0
    deaths: Counter[str] = field(default_factory=Counter)
    files: dict[int, str] = field(default_factory=dict)  # By seed.
    settings: Settings | None = None
    quiz_file: str | None = None

    def add(self, game: JudgedGame) -> None:
        self.moves += game.moves
        self.games += 1
        self.points += game.score
        self.settings = game.settings
        self.backups += game.backups
        self.deaths += game.deaths
        self.files |= {move.seed: game.file for move in game.moves[:1]}
        for cached in ("judged", "skills", "biases"):
            vars(self).pop(cached, None)

    @cached_property
    def judged(self) -> list[Move]:
        return [move for move in self.moves if move.judgement.skill]

    @cached_property
    def skills(self) -> dict[str, Skill]:
        found = {}
        for name in SKILLS:
            moves = [move for move in self.judged if move.judgement.skill == name]
            chances = [len(move.judgement.right) / len(move.legal) for move in moves]
            found[name] = Skill(_rate(moves, lambda move: move.is_right), fmean(chances or [0]))
        return found

    def wrongly_taken(self, ways: Iterable[str]) -> Rate:
        """Returns how often one of these exits is taken when it is open and wrong."""
        rates = [self.biases[way] for way in ways]
        return Rate(*(sum(counts, Counter()) for counts in zip(*rates, strict=True)))

    @cached_property
    def biases(self) -> dict[str, Rate]:
        return {
            way: Rate.of(
                (move.seed, move.way == way)
                for move in self.judged
                if move.way and way in move.legal and move.judgement.is_wrong(way)
            )
            for way in DIRECTION_NAMES
        }

    @property
    def dithering(self) -> Rate:
        return _rate(self.moves, lambda move: move.is_dithering)

    @property
    def odds(self) -> Confidence | None:
        """How well its odds are placed, or None if it always puts everything on its move."""
        moves = [move for move in self.judged if move.odds]
        if all(max(move.odds.values()) == 1 for move in moves):
            return None
        risky = [move for move in moves if move.judgement.skill in (DODGE, TRAP)]
        fatal = [[m.odds[way] for way in m.legal if m.judgement.is_wrong(way)] for m in risky]
        even = [len(odds) / len(move.legal) for odds, move in zip(fatal, risky, strict=True)]
        sure = [move for move in moves if move.odds[move.way or ""] >= SURE]
        return Confidence(
            fmean(map(sum, fatal)) if risky else None,
            fmean(even) if risky else None,
            _rate(sure, lambda move: move.is_right),
        )

    @property
    def legal_mass(self) -> float | None:
        """The mean probability that the legal directions held before they were scaled up."""
        known = [move.legal_mass for move in self.moves if move.legal_mass is not None]
        return fmean(known) if known else None

    @property
    def worst_moves(self) -> list[Move]:
        """The moves that cost a life, surest and earliest first, then those that cost points."""

        def harm(move: Move) -> tuple[float, ...]:
            is_fatal = move.judgement.skill in (DODGE, TRAP)
            sureness = round(move.odds.get(move.way or "", 1), 2)
            return move.cost_a_life, is_fatal, move.judgement.lead, sureness, -move.decision

        wrong = [m for m in self.judged if m.way and not (m.is_right or m.is_too_late)]
        return sorted(wrong, key=harm, reverse=True)[:_WORST_MOVES]


def _rate(moves: Iterable[Move], is_hit: Callable[[Move], bool]) -> Rate:
    return Rate.of((move.seed, is_hit(move)) for move in moves)


def view_of(player: PlayerInfo) -> str | None:
    """Returns the view that a player was shown. A bot or a person has none, except in fog."""
    return player.view or (None if player.protocol in (BOT, HUMAN) else FULL)


def sample_of(endings: Mapping[str, Ending], questions: int | None) -> list[str]:
    """Returns the first files that together hold no more questions than that, at least one."""
    totals = accumulate(ending.decisions for ending in endings.values())
    fitting = sum(questions is None or total <= questions for total in totals)
    return list(endings)[: max(1, fitting)]


def review_games(name: str, files: list[str], on_game: Callable[[], None] = lambda: None) -> Review:
    review = Review(name, [])
    for game in map_files(judge_file, files, is_slow_work=True):
        review.add(game)
        on_game()
    return review
