"""What a finished run says about itself."""

from pacbench.analysis.totals import Totals, percent_text
from pacbench.referee import TIMEOUT
from pacbench.replay.records import Settings
from pacbench.text import count, money

_FREQUENT_BACKUPS = 0.02
_FREQUENT_WAITS = 0.10


def result_lines(totals: Totals, settings: Settings) -> list[str]:
    causes = totals.backup_causes_text
    lines = [
        f"Mean score  {totals.score_text} over {count(totals.games, 'game')}",
        f"High score  {totals.high_score:,}",
        f"Backups     {percent_text(totals.backup_rate)} of {count(totals.questions, 'move')}"
        + (f" ({causes})" if causes else ""),
    ]
    if not settings.player.is_in_process:
        lines.append(
            f"Latency     median {totals.latency_median_ms:,} ms, p95 {totals.latency_p95_ms:,} ms;"
            f" {percent_text(totals.wait_rate)} of questions made him wait"
        )
    if totals.retry_rate:
        lines.append(f"Retries     {percent_text(totals.retry_rate)} of questions were asked again")
    if totals.tokens_text:
        lines.append(f"Tokens      {totals.tokens_text}")
    if (cost := totals.cost_per_game_usd) is not None:
        each = money(cost) if 0 < cost < 1e-4 else f"${cost:.4f}"
        whole = money(cost * totals.games, is_estimate=totals.cost_is_estimate)
        lines.append(f"Cost        {each} a game, and in all {whole}")
    return lines


def warnings(
    totals: Totals, parallel: int, warm_latency_ms: int | None, last_failure: str | None
) -> list[str]:
    """Each names a likely cause of lost points, and its remedy."""
    found = []
    median = totals.latency_median_ms
    if parallel > 1 and warm_latency_ms is not None and median > 1.5 * warm_latency_ms + 20:
        found.append(
            f"Parallel games seem to be queueing at the server: an answer took {warm_latency_ms} "
            f"ms alone, and {median} ms with {parallel} games at once. Queueing counts as "
            "thinking time, so record into a new folder with --parallel 1."
        )
    timeouts = totals.backup_rates[TIMEOUT]
    if timeouts >= _FREQUENT_BACKUPS:
        found.append(
            f"{percent_text(timeouts)} of answers missed the deadline, so the backup rule moved. "
            "Serve the model faster, shorten its input with --view routes, or use --clock paused "
            "and a longer --deadline-ms."
        )
    if (mistakes := totals.backup_rate - timeouts) >= _FREQUENT_BACKUPS:
        example = f" (the last: {last_failure})" if last_failure else ""
        found.append(
            f"{percent_text(mistakes)} of answers were errors or unusable{example}, so the backup "
            "rule moved. Each must give a legal direction; `pacbench inspect` lists them."
        )
    if totals.wait_rate - totals.backup_rate >= _FREQUENT_WAITS:
        found.append(
            f"He stood waiting at {percent_text(totals.wait_rate)} of junctions, because answers "
            "took longer than the corridor before. Answers within 300 ms never wait; "
            "--clock paused scores judgement apart from speed."
        )
    if totals.high_retry_rate:
        found.append(
            f"{percent_text(totals.retry_rate)} of questions had to be asked again, which the "
            "leaderboard flags. If the server limits the rate, pace the run with --max-rpm."
        )
    if len(totals.served_by) > 1:
        found.append(
            f"More than one model answered ({', '.join(totals.served_by)}): "
            "name a fixed version with --model."
        )
    return found
