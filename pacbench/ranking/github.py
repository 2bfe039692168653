"""A verdict as GitHub Actions shows one: annotations and a job summary."""

from pacbench._util.text import listing, printable, shorten
from pacbench.game.replay.overrides import OVERRIDES
from pacbench.prompts.questions.views import SHOWN
from pacbench.ranking.board import Standing, TableKey
from pacbench.ranking.entries import BASELINE, FRESH, Problem
from pacbench.ranking.formats import PLAY, SERVICE, Section, markdown_table, markdown_text
from pacbench.ranking.gate import Verdict

MOST_ANNOTATIONS = 10  # GitHub shows no more for one step.
MOST_PROBLEMS = 30
LIMITS = (
    "Verified means that the recorded answers earn exactly these scores. The files cannot prove "
    "who or what chose the moves, how fast, or how many attempts were thrown away: "
    "an entry is self-reported until a maintainer tests those with `pacbench audit --keep`."
)


def _message(text: str) -> str:
    return printable(shorten(text, 1000)).replace("%", "%25")


def annotation(problem: Problem) -> str:
    file = _message(problem.path).replace(":", "%3A").replace(",", "%2C")
    return f"::error file={file},title=Submission refused::{_message(str(problem))}"


def standing_line(standing: Standing) -> str:
    entry = standing.entry
    place = f"It would take rank {standing.rank_text}" if standing.rank else "It takes no rank"
    place += " (provisional)" * standing.is_provisional
    status = f" It is {'a baseline' if entry.kind == BASELINE else entry.status}"
    if fresh := entry.confirmation:
        status += f": {fresh.note.by} got {fresh.text}, and {fresh.reason}. "
        status += f"For those, {fresh.note.who_ran_it}"
    rules, shown, clock, is_agent = TableKey.of(entry.settings)
    place += " among agents," * is_agent
    remarks = " Its retry rate is high." if entry.totals.high_retry_rate else ""
    if entry.assistance:
        remarks += f" It is assisted, by {listing(entry.assistance)}."
    remarks += "".join(f" {OVERRIDES[name].meaning}" for name in entry.totals.overrides)
    if entry.ranked_on == FRESH:
        place = f"It is ranked on its fresh games, at {entry.score.text}. {place}"
    own = entry.own.totals
    return (
        f"{entry.name} ({entry.id}) scores {own.score_text} over {own.games} "
        f"verified games. {place} on the {clock} clock, under {rules}, {SHOWN[shown]}."
        f"{status}.{remarks}"
    )


def job_summary(verdict: Verdict) -> str:
    blocks = ["## Submission refused" if verdict.problems else "## Leaderboard check passed"]
    if verdict.problems:
        shown = [shorten(str(problem), 1000) for problem in verdict.problems[:MOST_PROBLEMS]]
        blocks.append("\n".join(f"- {markdown_text(line)}" for line in shown))
    if len(verdict.problems) > MOST_PROBLEMS:
        blocks.append(f"... and {len(verdict.problems) - MOST_PROBLEMS:,} more.")
    blocks += [f"**Entry:** {markdown_text(standing_line(each))}" for each in verdict.standings]
    if verdict.standings:
        blocks += [markdown_table(Section("", each, verdict.standings)) for each in (PLAY, SERVICE)]
        blocks.append(LIMITS)
    blocks += [markdown_text(note) for note in verdict.notes]
    return "\n\n".join(blocks) + "\n"
