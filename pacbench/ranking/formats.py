"""The leaderboard as a terminal table, Markdown, CSV, JSON and LaTeX. Names stay text in each."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from pacbench._util.latex import tabular
from pacbench._util.text import json_text, minutes, money, printable, shorten
from pacbench.analysis.totals import HIGH_RETRY_RATE, percent_text
from pacbench.game.referee import DEFAULT_DEADLINE_MS
from pacbench.game.replay.fresh import FILES, PROVIDER, URL, WEIGHTS
from pacbench.game.replay.overrides import OVERRIDES, in_order, labels_of
from pacbench.game.replay.player_info import BOT
from pacbench.ranking.board import Board, Standing, Table, saw_more
from pacbench.ranking.entries import BASELINE, Entry


class Column(NamedTuple):
    heading: str
    cell: Callable[[Entry], str]


VIA_LABELS = {
    WEIGHTS: "public weights",
    PROVIDER: "provider's API",
    FILES: "local files",
    URL: "author's URL",
}


def backups_text(entry: Entry) -> str:
    causes = entry.totals.backup_causes_text
    return percent_text(entry.totals.backup_rate) + (f" ({causes})" if causes else "")


def retries_text(entry: Entry) -> str:
    return percent_text(entry.totals.retry_rate) + (" high" if entry.totals.high_retry_rate else "")


def cost_text(entry: Entry) -> str:
    cost = entry.totals.cost_per_game_usd
    return "unknown" if cost is None else money(cost, is_estimate=entry.totals.cost_is_estimate)


def status_text(entry: Entry) -> str:
    if entry.kind == BASELINE and not entry.check:
        return "-"
    notes = []
    if check := entry.check:
        notes += [f"own mean {entry.totals.mean:,.0f}" if check.is_ranked_on else check.text]
        notes += [via_text(entry)] if check.note.via else []
    notes += ["contradicted before"] if entry.replaced else []
    return entry.status + (f" ({', '.join(notes)})" if notes else "")


def via_text(entry: Entry) -> str:
    return VIA_LABELS.get((entry.check and entry.check.note.via) or "", "")


def setup_text(entry: Entry) -> str:
    player, deadline_ms = entry.settings.player, entry.settings.deadline_ms
    prompt = f"v{player.prompt}" if player.prompt else player.template and "own prompt"
    is_usual_deadline = deadline_ms == DEFAULT_DEADLINE_MS[entry.settings.clock]
    parts = [
        " ".join(filter(None, [player.protocol, player.view, prompt])),
        f"think {player.think}" if player.think else None,
        "system prompt" if player.system else None,
        None if is_usual_deadline else f"{deadline_ms / 1000:g} s deadline",
    ]
    return ", ".join(shorten(part, 60) for part in parts if part)


PLAY = [
    Column("Score", lambda entry: entry.score.text),
    Column("High", lambda entry: f"{entry.totals.high_score:,}"),
    Column("Survived", lambda entry: minutes(entry.totals.survival_seconds)),
    Column("Longest", lambda entry: minutes(entry.totals.longest_seconds)),
    Column("Pellets", lambda entry: f"{entry.totals.pellets:,.0f}"),
    Column("Ghosts", lambda entry: f"{entry.totals.ghosts_eaten:.1f}"),
    Column("Level", lambda entry: str(entry.totals.best_level)),
    Column("Trained", lambda entry: {True: "yes", False: "no", None: "-"}[entry.trained]),
    Column("Status", status_text),
]
SERVICE = [
    Column("Backups", backups_text),
    Column("Retries", retries_text),
    Column("Waits", lambda entry: percent_text(entry.totals.wait_rate)),
    Column("Median ms", lambda entry: f"{entry.totals.latency_median_ms:,}"),
    Column("p95 ms", lambda entry: f"{entry.totals.latency_p95_ms:,}"),
    Column("Cost/game", cost_text),
    Column("Tokens", lambda entry: entry.totals.tokens_text or "unknown"),
    Column("Protocol", setup_text),
]
UNRANKED = [
    PLAY[0],
    Column("Games", lambda entry: str(entry.totals.games)),
    Column("Reason", lambda entry: entry.unranked_because),
]
_LEGEND = (
    "Score is the mean ± a 95% margin, and Rank the range that those margins allow. Survived, "
    "Pellets and Ghosts are means per game; Level is the best. "
    f"Retries are high above {HIGH_RETRY_RATE:.0%}. Trained is the author's word on whether the "
    "model learnt from this game. An assisted entry had its author's own text, or tools. Fresh "
    "games are those that a maintainer played on unseen seeds. An entry with 100 takes its Score "
    "from them, and is confirmed unless they contradict its own mean. Any other is self-reported. "
    "Status also says how the maintainer reached the model. Anything could be behind an author's "
    "URL."
)
_TERMINAL_WIDTH = 100
_EMPTY = "There are no entries yet."
# A CSV is also read by position, so a new column goes at the end.
_LATER_COLUMNS = (
    "worst_rank",
    "think",
    "system",
    "deadline_ms",
    "cost_is_estimate",
    "tokens_in",
    "tokens_out",
    "shown",
    "revision",
    "trained",
    "status",
)
_LAST_COLUMNS = ("ranked_on", "own_mean", "own_margin", "assisted")
_FIRST_COLUMNS = ("id", "name", "kind", "rules", "clock", "rank", "games", "mean", "margin")


class Section(NamedTuple):
    title: str
    columns: list[Column]
    standings: list[Standing]
    notes: Sequence[str] = ()


def _sections(board: Board) -> list[Section]:
    sections = []
    for table in board.tables:
        sections += [
            Section(table.contest.title, PLAY, table.standings, table.notes),
            Section("", SERVICE, table.standings),
        ]
    return (
        [*sections, Section("Not ranked", UNRANKED, board.unranked)] if board.unranked else sections
    )


def _legend(board: Board) -> str:
    entries = [standing.entry for standing in [*board.standings, *board.unranked]]
    shown = (OVERRIDES[name] for name in in_order(n for each in entries for n in each.overrides))
    meanings = (f"{label.capitalize()}: {meaning}" for label, meaning in shown)
    return " ".join([_LEGEND, *meanings]) if entries else _EMPTY


def _marks(entry: Entry) -> str:
    marks = ["baseline"] * (entry.kind == BASELINE) + ["assisted"] * bool(entry.assistance)
    marks += ["agent"] * bool(entry.settings.player.agent) + labels_of(entry.overrides)
    return f" ({', '.join(marks)})" if marks else ""


def as_table(board: Board) -> str:
    """Within 100 columns. Long words wrap, and figures never do."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    text = io.StringIO()
    console = Console(
        file=text,
        width=_TERMINAL_WIDTH,
        color_system=None,
        markup=False,
        emoji=False,
        highlight=False,
        force_jupyter=False,  # In a notebook it would show the table, and not write it.
    )
    for title, columns, standings, notes in _terminal_sections(board):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        first = 0 if title else 1  # Only a contest's first table has the ranks.
        for heading in ["Rank", "Entry", *(column.heading for column in columns)][first:]:
            if heading in ("Entry", "Backups", "Tokens", "Protocol", "Reason", "Status"):
                table.add_column(heading, overflow="fold")
            else:
                table.add_column(heading, justify="right", no_wrap=True)
        for standing in standings:
            entry = standing.entry
            cells = [entry.name + _marks(entry), *(each.cell(entry) for each in columns)]
            table.add_row(*[standing.rank_text, *map(printable, cells)][first:])
        if standings:
            console.print(*([title, "\n"] if title else []), table, "")
        for note in notes:
            console.print(printable(note), "\n")
    console.print(_legend(board))
    return "".join(f"{printable(line).rstrip()}\n" for line in text.getvalue().splitlines())


def _terminal_sections(board: Board) -> Iterator[Section]:
    def columns(*headings: str) -> list[Column]:
        return [column for column in [*PLAY, *SERVICE] if column.heading in headings]

    play = columns("Survived", "Longest", "Pellets", "Ghosts", "Level", "Backups", "Waits")
    service = columns("Retries", "Median ms", "p95 ms", "Cost/game", "Tokens", "Protocol")
    for table in board.tables:
        standings = table.standings
        first = columns("Score", "High", "Trained", "Status")
        yield Section(table.contest.title, first, standings, table.notes)
        yield Section("", play, standings)
        served = [each for each in standings if each.entry.settings.player.protocol != BOT]
        yield Section("", service, served)
    yield Section("Not ranked", UNRANKED, board.unranked)


def markdown_text(text: str) -> str:
    return html.escape(re.sub(r"([\\`*_{}\[\]|!~$@:#])", r"\\\1", printable(text)), quote=False)


def markdown_table(columns: list[Column], standings: list[Standing]) -> str:
    rows = [
        ["Rank", "Entry", *(column.heading for column in columns)],
        ["---:", ":---", *["---:"] * len(columns)],
    ]
    for standing in standings:
        entry = standing.entry
        name = markdown_text(entry.name)
        if entry.url:
            name = f"[{name}]({quote(entry.url, safe=':/?#&=%+@,;')})"
        # A colon between digits, as in 1:05, starts neither a link nor an emoji.
        cells = [re.sub(r"(?<=\d)\\:(?=\d)", ":", markdown_text(c.cell(entry))) for c in columns]
        rows.append([standing.rank_text, name + _marks(entry), *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_markdown(board: Board) -> str:
    blocks = [
        (f"### {title}\n\n" if title else "")
        + markdown_table(columns, standings)
        + "".join(f"\n{markdown_text(note)}\n" for note in notes)
        for title, columns, standings, notes in _sections(board)
    ]
    return "\n".join([*blocks, f"{_legend(board)}\n"])


def as_latex(board: Board) -> str:
    """With few enough columns for a page."""
    columns = [each for each in PLAY if each.heading in ("Score", "High", "Survived", "Trained")]
    tables = []
    for table in board.tables:
        rows = [["Rank", "Entry", *(column.heading for column in columns), "Status"]]
        for standing in table.standings:
            entry = standing.entry
            name, status = entry.name + _marks(entry), status_text(entry).split()[0]
            status += f" ({via_text(entry)})" if via_text(entry) else ""
            rows.append([standing.rank_text, name, *(each.cell(entry) for each in columns), status])
        tables.append(tabular(table.contest.title, "rlrrrll", rows, table.notes))
    if board.unranked:
        rows = [["Entry", *(column.heading for column in UNRANKED)]]
        for entry in (standing.entry for standing in board.unranked):
            rows.append([entry.name + _marks(entry), *(each.cell(entry) for each in UNRANKED)])
        tables.append(tabular("Not ranked", r"lrrp{0.4\linewidth}", rows))
    return "\n".join(tables) or "% There are no entries yet.\n"


def csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that starts with one of these, and may split cells at a semicolon.
    text = re.sub(r';(?=[\s"]*[=+\-@])', ";'", printable(value))
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@"))
    return f"'{text}" if is_formula else text


def as_csv(board: Board) -> str:
    rows = []
    for standing in [*board.standings, *board.unranked]:
        fields = standing.fields()
        fields |= {f"{cause}_rate": rate for cause, rate in fields.pop("backup_rates").items()}
        fields["reason"] = standing.entry.unranked_because
        fields |= {key: fields.pop(key) for key in _LATER_COLUMNS}
        fresh = fields.pop("fresh") or {}
        fields |= {f"fresh_{key}": fresh.get(key) for key in ("games", "mean", "margin", "by")}
        fields |= {key: fields.pop(key) for key in _LAST_COLUMNS}
        fields |= {"fresh_via": fresh.get("via"), "replaced": len(fields.pop("replaced"))}
        fields |= {key: fields.pop(key) for key in ("agent", "overrides")}
        rows.append({key: csv_cell(value) for key, value in fields.items()})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0] if rows else _FIRST_COLUMNS), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def board_fields(board: Board) -> dict[str, Any]:
    unranked = [each.fields() | {"reason": each.entry.unranked_because} for each in board.unranked]
    entries = [standing.fields() for standing in board.standings]
    return {
        "entries": entries,
        "unranked": unranked,
        "tables": list(map(_table_fields, board.tables)),
    }


def _table_fields(table: Table) -> dict[str, Any]:
    entries = [standing.entry for standing in table.standings]
    above = [each.id for each in entries if saw_more(each.settings.player, table.contest.shown)]
    return table.contest._asdict() | {"entries": [each.id for each in entries], "saw_more": above}


def as_json(board: Board) -> str:
    return json_text(board_fields(board), indent=True)


FORMATS = {
    "table": as_table,
    "markdown": as_markdown,
    "csv": as_csv,
    "json": as_json,
    "latex": as_latex,
}
