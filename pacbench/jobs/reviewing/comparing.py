"""`compare`: whether the differences between runs are real, or could be luck."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from pacbench._util import options
from pacbench._util.latex import tabular
from pacbench._util.progress import Notifier
from pacbench._util.report import Report
from pacbench._util.text import count, listing, path_text
from pacbench.analysis import comparison
from pacbench.analysis.comparison import SIGNIFICANCE, Difference, difference_of, p_text
from pacbench.analysis.review import view_of
from pacbench.analysis.totals import total
from pacbench.errors import ReplayError, UsageError
from pacbench.game.replay.batch import load_run, run_paths
from pacbench.game.replay.overrides import OVERRIDES
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.jobs.asking.recorded import names_in, providers_in
from pacbench.jobs.quizzing.answers import read_answers
from pacbench.jobs.quizzing.recognising import is_quiz_file
from pacbench.jobs.reporting.settings import by_value, differences, run_facts, value_texts
from pacbench.prompts.questions.messages import shown_to, wording_of
from pacbench.prompts.questions.views import HINTS

OTHER_RULES = "other-rules"


class _Units(NamedTuple):
    noun: str
    shared: str
    figure: str  # A format, without its sign.
    results: str


_GAMES = _Units("game", "seeds", ",.0f", "scores")
_QUIZ = _Units("question", "positions", ".1%", "accuracies")


class _Run(NamedTuple):
    id: str
    results: dict[int, int]  # By seed, or by position.
    settings: Settings
    facts: dict[str, Any]

    @property
    def mean(self) -> float:
        return fmean(self.results.values())

    @property
    def view(self) -> str | None:
        return view_of(self.settings.player)


@dataclass(frozen=True, kw_only=True)
class Pair(Difference):
    """Run `a` less run `b`. The interval and the verdict are adjusted for all the pairs."""

    a: str
    b: str
    adjusted_p_value: float | None
    unadjusted_interval: tuple[float, float] | None
    verdict: str
    views: tuple[str | None, str | None]
    worth_of_hints: float | None  # For one model, if just one of the two runs had hints.

    @property
    def is_real(self) -> bool:
        return self.adjusted_p_value is not None and self.adjusted_p_value < SIGNIFICANCE


class Comparison(Report):
    """What `compare` returns. `pairs` has an item for each two runs.

    A pair has `a`, `b`, the `difference` of their means, its 95% `interval`, a `p_value`, `is_real`
    and a `verdict` in words. Of two runs, `a` is the first. Of more, it is the better. A pair also
    has its `views`, and where one model played with hints and without, their `worth_of_hints`.
    Its `detectable_difference` is the smallest that such runs show four times in five.
    `differences` has each setting in which the runs differ, with its value in each run, and
    `warnings` says where that makes the comparison unfair.
    """

    def __init__(self, runs: list[_Run], units: _Units, warnings: list[str]) -> None:
        self.warnings = warnings
        self._runs = sorted(runs, key=lambda run: -run.mean) if len(runs) > 2 else runs
        self._units = units
        self.pairs = list(_pairs(self._runs, units))
        self.differences = differences({run.id: run.facts for run in self._runs})

    def _fields(self) -> dict[str, Any]:
        pairs = list(map(asdict, self.pairs))
        remarks = {"differences": self.differences, "warnings": self.warnings}
        if len(pairs) == 1:
            of_many = ("a", "b", "adjusted_p_value", "unadjusted_interval")
            pair = {key: value for key, value in pairs[0].items() if key not in of_many}
            return pair | remarks
        runs = [
            {"id": run.id, "mean": run.mean, "games": len(run.results), "view": run.view}
            for run in self._runs
        ]
        return {"runs": runs, "comparisons": pairs} | remarks

    def latex(self) -> str:
        """Returns a LaTeX table with a row for each pair."""
        figure = self._units.figure
        rows = [["A", "B", "Mean of A", "Mean of B", "Difference", "95% interval", "p"]]
        for pair in self.pairs:
            means = (f"{mean:{figure}}" for mean in (pair.mean_a, pair.mean_b))
            interval = " to ".join(f"{end:+{figure}}" for end in pair.interval or ()) or "-"
            p = "-" if pair.adjusted_p_value is None else p_text(pair.adjusted_p_value)
            difference = f"{pair.difference:+{figure}}"
            rows.append([pair.a, pair.b, *means, difference, interval, p.lstrip("p =")])
        corrected = ", corrected by Holm's method" if len(self.pairs) > 1 else ""
        title = f"A less B, with intervals and two-sided p-values{corrected}"
        return tabular(title, "llrrrrr", rows, list(self._difference_lines()))

    def _difference_lines(self, names: Mapping[str, str] = {}) -> Iterator[str]:
        for key, values in self.differences.items():
            groups = by_value({names.get(run, run): value for run, value in values.items()})
            texts = value_texts([value for value, _ in groups])
            parts = (
                f"{text} in {listing(runs)}" for text, (_, runs) in zip(texts, groups, strict=True)
            )
            yield f"{key}: {'; '.join(parts)}"

    def _settings_lines(self, names: Mapping[str, str] = {}) -> Iterator[str]:
        lines = list(self._difference_lines(names)) or ["all the same"]
        return (f"{'' if number else 'Settings':<12}{line}" for number, line in enumerate(lines))

    def _lines(self) -> Iterator[str]:
        runs, figure, noun = self._runs, self._units.figure, self._units.noun
        views = {run.view for run in runs} - {None}
        labels = [f"{r.id} ({r.view} view)" if r.view and len(views) > 1 else r.id for r in runs]
        if len(self.pairs) == 1:
            (pair,), (a, b) = self.pairs, labels
            yield f"A           {pair.mean_a:{figure}} over {count(pair.games_a, noun)} in {a}"
            yield f"B           {pair.mean_b:{figure}} over {count(pair.games_b, noun)} in {b}"
            yield from self._settings_lines({pair.a: "A", pair.b: "B"})
            yield from [f"Difference  {_difference_text(pair, self._units)}", pair.verdict]
            yield from _hints_lines(pair, self._units)
            return
        for run, label in zip(runs, labels, strict=True):
            yield f"{run.mean:>10{figure}} over {count(len(run.results), noun)} in {label}"
        yield from ["", *self._settings_lines()]
        for pair in self.pairs:
            line = f"{pair.a} less {pair.b}: {_difference_text(pair, self._units)}"
            yield from ["", line, f"  {pair.verdict}"]
            yield from (f"  {each}" for each in _hints_lines(pair, self._units))
        yield ""
        yield (
            f"Each p is corrected for {len(self.pairs)} comparisons, by Holm's method. "
            "Each interval is widened to agree with it."
        )


def compare(
    *runs: str | os.PathLike[str], allow: str | Iterable[str] = (), verbose: bool = False
) -> Comparison:
    """Tell whether two or more runs really differ.

    Each is a folder of games or a single game, or else each is a quiz file. Runs under different
    rules are compared only with `allow="other-rules"`, and are then never paired.

    Raises ReplayError if a run cannot be read or does not verify, or if the quiz files share no
    position. Raises UsageError for fewer than two runs, or a mix of kinds or of rules. Raises
    TypeError for a run that is no path.
    """
    paths = run_paths(runs)
    quizzes = list(filter(is_quiz_file, paths))
    if len(paths) < 2:
        raise UsageError("name at least two runs to compare")
    if 0 < len(quizzes) < len(paths):
        raise UsageError(f"{quizzes[0]} is a quiz file, which compares only with other quiz files")
    allowed = options.some_of("allow", allow, [OTHER_RULES])
    notifier = Notifier(verbose)
    found = _quiz_results(paths) if quizzes else _scores(paths, allowed, notifier)
    wordings = {run.id: number for run in found if (number := wording_of(run.settings.player))}
    if len(set(wordings.values())) > 1:
        told = [f"{run} had wording {number}" for run, number in wordings.items()]
        notifier.warn(f"{listing(told)}, so they were not told the same.")
    return Comparison(found, _QUIZ if quizzes else _GAMES, notifier.warnings)


def _scores(paths: list[str], allowed: set[str], notifier: Notifier) -> list[_Run]:
    runs = []
    for path in paths:
        games = list(load_run(path).values())
        scores = {game.seed: game.ending.score for game in games}
        settings, totals = games[0].settings, total(games)
        facts = run_facts(settings, scores, totals.served_by, totals.providers)
        runs.append(_Run(path_text(path), scores, settings, facts))
        for name in totals.overrides:
            notifier.warn(f"{runs[-1].id}: {OVERRIDES[name].meaning}")
    first, *others = runs
    for other in others:
        if other.settings.rules != first.settings.rules and OTHER_RULES not in allowed:
            raise UsageError(
                f"{first.id} was played under {first.settings.rules}, and {other.id} under "
                f"{other.settings.rules}, so their scores cannot show which player is better. To "
                f"measure the gap between the rules, add {options.option('allow', OTHER_RULES)}"
            )
        mine, theirs = (run.settings._replace(player=PlayerInfo("any")) for run in (first, other))
        if difference := mine.difference(theirs):
            both = f"{first.id} and {other.id}"
            notifier.warn(f"{both} were not played alike: in the first, {difference}.")
    return runs


def _quiz_results(paths: list[str]) -> list[_Run]:
    """Scores only the positions that all have answered, so that every pair is compared alike."""
    files = [read_answers(path) for path in paths]
    shared = set.intersection(*(set(answers.replies) for answers in files))
    if len({answers.quiz for answers in files}) > 1 or not shared:
        raise ReplayError("these quiz files have no position in common")
    runs = []
    for path, answers in zip(paths, files, strict=True):
        moves = [move for move in answers.review("").moves if move.decision in shared]
        results = {move.decision: int(move.is_right) for move in moves}
        replies = answers.replies.values()
        facts = run_facts(answers.settings, (), names_in(replies), providers_in(replies))
        runs.append(_Run(path_text(path), results, answers.settings, facts))
    return runs


def _pairs(runs: list[_Run], units: _Units) -> Iterator[Pair]:
    pairs = [(a, b, _difference(a, b)) for a, b in combinations(runs, 2)]
    p_values = [alone.p_value for *_, alone in pairs]
    adjustments = zip(comparison.holm(p_values), comparison.holm_factors(p_values), strict=True)
    for (a, b, alone), (p_value, factor) in zip(pairs, adjustments, strict=True):
        found = _difference(a, b, factor) if factor > 1 else alone
        # The estimate of games is for one comparison alone.
        judged = replace(found, p_value=p_value, games_to_settle=None) if len(pairs) > 1 else found
        # A lone difference would have the lowest p, which Holm's method holds to the full factor.
        strictest = _difference(a, b, len(pairs)) if len(pairs) > 1 else alone
        found, judged = (
            replace(each, detectable_difference=strictest.detectable_difference)
            for each in (found, judged)
        )
        yield Pair(
            **vars(found),
            a=a.id,
            b=b.id,
            adjusted_p_value=p_value,
            unadjusted_interval=alone.interval,
            verdict=_verdict(judged, a, b, units),
            views=(a.view, b.view),
            worth_of_hints=_worth_of_hints(a, b, found),
        )


def _difference(a: _Run, b: _Run, widening: float = 1) -> Difference:
    may_pair = a.settings.rules == b.settings.rules  # Under other rules a seed is another game.
    return difference_of(a.results, b.results, widening, may_pair=may_pair)


def _worth_of_hints(a: _Run, b: _Run, found: Difference) -> float | None:
    """Returns what the hints add, if the headers show no other difference between the runs."""
    hinted = [shown_to(run.settings.player) == HINTS for run in (a, b)]
    first, second = (
        run.settings._replace(player=replace(run.settings.player, view=None, parameters=None))
        for run in (a, b)
    )
    if first != second or hinted[0] == hinted[1]:
        return None
    return found.difference if hinted[0] else -found.difference


def _hints_lines(pair: Pair, units: _Units) -> Iterator[str]:
    if (worth := pair.worth_of_hints) is None:
        return
    if not pair.is_real:
        yield f"If both are one model, these {units.noun}s do not show that the hints help it."
    elif worth < 0:
        yield "If both are one model, it does better without the hints."
    else:
        whole = max(pair.mean_a, pair.mean_b)
        part = f"{worth:{units.figure}} of its {whole:{units.figure}}, or {worth / whole:.0%}"
        yield f"If both are one model, the hints account for {part}."


def _difference_text(found: Pair, units: _Units) -> str:
    text = f"{found.difference:+{units.figure}}"
    if found.interval is None or found.adjusted_p_value is None:
        return text
    low, high = (f"{end:+{units.figure}}" for end in found.interval)
    shared = f"{found.games_a} shared {units.shared}"
    method = f"paired on {shared}" if found.paired else "unpaired (Welch)"
    return f"{text}, 95% interval {low} to {high}, {p_text(found.adjusted_p_value)}, {method}"


def _verdict(found: Difference, a: _Run, b: _Run, units: _Units) -> str:
    one, many = units.noun, f"{units.noun}s"
    if found.interval is None:
        return (
            f"A single {one} says nothing about luck, so there is no verdict: record more {many}."
        )
    if found.interval == (0, 0):
        return f"The {units.results} are identical, so more {many} are unlikely to tell them apart."
    if found.is_real:
        better, worse = (a, b) if found.difference > 0 else (b, a)
        if a.settings.rules != b.settings.rules:
            return (
                f"{better.id} scores more than {worse.id}, but under other rules, so it may not be "
                "the better player."
            )
        return f"{better.id} is better than {worse.id}: these {many} settle it."
    reach = _reach_text(found, units)
    if not found.difference:
        return f"No difference shows: the means are equal. {reach}"
    verdict = f"Too close to call: the difference could be luck. {reach}"
    if found.games_to_settle is None:
        return verdict
    return (
        f"{verdict} If this one is real, about {found.games_to_settle:,} {many} each would settle "
        "it, four times in five."
    )


def _reach_text(found: Difference, units: _Units) -> str:
    least, lower = found.detectable_difference or 0, min(found.mean_a, found.mean_b)
    share = f", or {least / lower:.0%} of the lower mean," if units is _GAMES and lower else ""
    return (
        f"These {units.noun}s would find a difference of {least:{units.figure}}{share} four times "
        "in five, and may well miss a smaller one."
    )
