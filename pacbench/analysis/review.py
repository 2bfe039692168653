"""What a run's judged moves add up to."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from pacbench.analysis.game_review import JudgedGame, Move, judge_file
from pacbench.analysis.judge import DODGE, SKILLS, TRAP
from pacbench.analysis.rates import Rate
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import Ending
from pacbench.game.replay.batch import map_files
from pacbench.game.replay.records import Settings

SURE = 0.9

_WORST_MOVES = 5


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
    games: int = 0  # None of these is for a quiz.
    points: int = 0
    backups: int = 0
    deaths: Counter[str] = field(default_factory=Counter)
    files: dict[int, str] = field(default_factory=dict)  # By seed.
    settings: Settings | None = None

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
        """Of the times that one of these exits is open and wrong."""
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
        """None for a model that puts everything on its move, as that says nothing more."""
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
        """Those that cost a life, the surest and earliest first, and then the most points."""

        def harm(move: Move) -> tuple[float, ...]:
            is_fatal = move.judgement.skill in (DODGE, TRAP)
            sureness = round(move.odds.get(move.way or "", 1), 2)
            return move.cost_a_life, is_fatal, move.judgement.lead, sureness, -move.decision

        wrong = [
            move for move in self.judged if move.way and not (move.is_right or move.is_too_late)
        ]
        return sorted(wrong, key=harm, reverse=True)[:_WORST_MOVES]


def _rate(moves: Iterable[Move], is_hit: Callable[[Move], bool]) -> Rate:
    return Rate.of((move.seed, is_hit(move)) for move in moves)


def sample_of(endings: Mapping[str, Ending], questions: int | None) -> list[str]:
    """The first files that together hold no more questions than that, and at least one."""
    files: list[str] = []
    total = 0
    for file, ending in endings.items():
        total += ending.decisions
        if questions is not None and total > questions and files:
            break
        files.append(file)
    return files


def review_games(
    run_id: str, files: list[str], on_game: Callable[[], None] = lambda: None
) -> Review:
    review = Review(run_id, [])
    for game in map_files(judge_file, files, is_slow_work=True):
        review.add(game)
        on_game()
    return review
