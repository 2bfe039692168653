import os
import posixpath

import click

from pacbench._util.console import remark, result
from pacbench._util.text import count, shorten
from pacbench.errors import UsageError, reason
from pacbench.ranking import github
from pacbench.ranking.gate import judge


@click.command()
@click.option("--base", required=True, metavar="REV", help="The branch to merge into.")
@click.option("--head", required=True, metavar="REV", help="The pull request's last commit.")
@click.option("--author", metavar="LOGIN", help="Who opened the pull request.")
@click.option(
    "--maintainer", metavar="LOGIN", multiple=True, help="May change any entry. Repeatable."
)
@click.option(
    "--dir", "root", default="replays", show_default=True, help="From the repository's top."
)
@click.option(
    "--merge-queue", is_flag=True, help="Check the games and names, but not who may send them."
)
def command(
    base: str,
    head: str,
    author: str | None,
    maintainer: tuple[str, ...],
    root: str,
    merge_queue: bool,
) -> int:
    """Judge a leaderboard pull request from git objects.

    Nothing from the head is run. Under GitHub Actions it also writes annotations and a summary.
    """
    root = posixpath.normpath(root.replace("\\", "/"))
    if root.split("/")[0] in ("", ".", ".."):
        raise UsageError("--dir must be a folder inside the repository, named from its top")
    if author is not None and not author.strip():
        raise UsageError("--author is empty: give the login of the pull request's author")
    maintainers = [login.removeprefix("@") for login in maintainer]
    author = author and author.removeprefix("@")
    verdict = judge(base, head, root, author, maintainers, is_merge_queue=merge_queue)
    problems = verdict.problems
    for problem in problems[: github.MOST_PROBLEMS]:
        result(f"FAIL {shorten(str(problem), 1000)}")
    for line in [*map(github.standing_line, verdict.standings), *verdict.notes]:
        result(f"- {line}")
    if verdict.standings:
        result(github.LIMITS)
    result(f"Refused: {count(len(problems), 'problem')}." if problems else "Passed.")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for problem in problems[: github.MOST_ANNOTATIONS]:
            print(github.annotation(problem))
    if summary_path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary_path, "a", encoding="utf-8") as summary:
                summary.write(github.job_summary(verdict))
        except OSError as error:
            remark(f"Warning: cannot write the job summary: {reason(error)}")
    return 1 if problems else 0
