import asyncio
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pacbench.analysis.quiz import DEFAULT_QUIZ, baseline_marks, mark_of, positions
from pacbench.analysis.quiz_file import Answers
from pacbench.analysis.review_text import SKILL_NOTES, skill_fields, skill_text
from pacbench.cli.connecting import asking_options, connect
from pacbench.cli.console import command_line, remark, result
from pacbench.cli.progress import Status, showing
from pacbench.cli.shaping import bot_named, bot_player
from pacbench.errors import PacbenchError, UsageError
from pacbench.files import require_writable
from pacbench.players.bots import bot
from pacbench.recording.forecast import forecast_quiz
from pacbench.recording.quizzing import Sitting
from pacbench.recording.recheck import ChangedModelError
from pacbench.text import count, json_text, money

if TYPE_CHECKING:
    from pacbench.providers.endpoint import Endpoint


@click.command()
@click.argument("player")
@click.option("--out", "-o", type=Path, help="The .jsonl file for the answers.")
@click.option(
    "--questions", type=click.IntRange(4), default=400, show_default=True, help="Up to 2,000."
)
@click.option(
    "--parallel",
    type=click.IntRange(1, 400),
    help="Requests at once. [default: 4 for http, 16 for https]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the marks as JSON.")
@asking_options
def command(player: str, out: Path | None, questions: int, as_json: bool, **flags: Any) -> None:
    """Ask fixed, solved positions, for a first look at a model.

    PLAYER is as for `record`. Time is not scored. Run the same command again to resume.
    """
    if out is None and not flags["dry_run"]:
        raise UsageError("Missing option '--out' / '-o'.")
    if out and out.suffix.lower() != ".jsonl":
        raise UsageError(f"{out} must end in .jsonl")
    if questions > (size := len(positions(DEFAULT_QUIZ))):
        raise UsageError(f"--questions is {questions:,}, but {DEFAULT_QUIZ} has {size:,} positions")
    if name := bot_named(player):
        ask, described = bot(name), bot_player(name, flags)
    else:
        endpoint, described = connect(player, flags, over_http=4, over_https=16)
    sitting = Sitting(out, described, questions)
    if out is None or flags["dry_run"]:
        asyncio.run(_dry_run(sitting, endpoint))
        return
    require_writable(out.parent, out)
    _sit(
        sitting,
        out,
        lambda: sitting.sit_in_process(ask) if name else asyncio.run(sitting.sit(endpoint)),
    )
    _report(sitting.answers, questions, out, as_json)


async def _dry_run(sitting: Sitting, endpoint: "Endpoint") -> None:
    async with endpoint:
        warm = await sitting.warm_up(endpoint)
    for line in forecast_quiz(endpoint, warm, len(sitting.to_ask)):
        result(line)


def _sit(sitting: Sitting, out: Path, ask_all: Callable[[], None]) -> None:
    replies, total = sitting.answers.replies, len(sitting.to_ask)
    if reused := len(replies):
        remark(f"Reused {count(reused, 'answer')} from {out}; {total:,} left to ask.")

    def status() -> Status:
        return Status(len(replies) - reused, f"{len(replies) - reused:,}/{total:,} answers")

    try:
        with showing(total, status) as report:
            sitting.on_answer = lambda: report(False)
            ask_all()
    except (PacbenchError, KeyboardInterrupt) as error:
        kept = f"Kept {count(len(replies), 'answer')} in {out}. Run the same command to resume."
        if replies and isinstance(error, KeyboardInterrupt):
            remark(kept)
        elif replies and not isinstance(error, ChangedModelError):
            error.add_note(kept)
        raise


def _report(answers: Answers, questions: int, out: Path, as_json: bool) -> None:
    review, replies = (
        answers.review(out.name, questions),
        [answers.replies[n] for n in range(questions)],
    )
    mark, baselines = mark_of(review), baseline_marks(answers.quiz, range(questions))
    invalid = sum(move.way is None for move in review.moves)
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    cost = sum(costs) if len(costs) >= max(1, questions - invalid) else None
    is_estimate = cost is not None and any(reply.is_cost_estimated for reply in replies)
    if as_json:
        fields = {
            "quiz": answers.quiz,
            **mark._asdict(),
            "questions": questions,
            "invalid": invalid,
        }
        fields |= {"skills": skill_fields(review), "baselines": baselines}
        sys.stdout.write(
            json_text(fields | {"cost_usd": cost, "cost_is_estimate": is_estimate}, indent=True)
        )
        return
    result(
        f"Mark        {mark.accuracy:.1%} ± {mark.margin:.1%} on {questions:,} positions of "
        f"{answers.quiz}; chance is {mark.chance:.1%}"
    )
    for name, skill in review.skills.items():
        result(f"  {name:<10}{skill_text(skill)}: {SKILL_NOTES[name]}")
    result(f"Invalid     {count(invalid, 'answer')}, counted as wrong")
    result(f"For scale   {', '.join(f'{name} {share:.1%}' for name, share in baselines.items())}")
    if cost is not None:
        result(f"Cost        {money(cost, is_estimate=is_estimate)}")
    result(f"Next        {command_line('review', out)}")
