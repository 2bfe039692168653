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
from pacbench.game.replay.player_info import BOT
from pacbench.ranking import labels
from pacbench.ranking.board import Board, Standing, Table, TableKey
from pacbench.ranking.entries import BASELINE, FRESH, Entry
from pacbench.ranking.labels import LABELS, VIA_LABELS


class Column(NamedTuple):
    heading: str
    cell: Callable[[Entry], str]


def backups_text(entry: Entry) -> str:
    causes = entry.totals.backup_causes_text
    return percent_text(entry.totals.backup_rate) + (f" ({causes})" if causes else "")


def retries_text(entry: Entry) -> str:
    return percent_text(entry.totals.retry_rate) + (" high" if entry.totals.high_retry_rate else "")


def cost_text(entry: Entry) -> str:
    cost = entry.totals.cost_per_game_usd
    return "unknown" if cost is None else money(cost, is_estimate=entry.totals.cost_is_estimate)


def status_text(entry: Entry) -> str:
    if entry.kind == BASELINE and not entry.confirmation:
        return "-"
    notes = []
    if fresh := entry.confirmation:
        notes += [f"author's mean {own_mean_text(entry)}" if fresh.is_ranked_on else fresh.text]
        notes += [VIA_LABELS[fresh.note.via]] if fresh.note.via else []
    return entry.status + (f" ({', '.join(notes)})" if notes else "")


def own_mean_text(entry: Entry) -> str:
    return f"{entry.own.totals.mean:,.0f}" if entry.ranked_on == FRESH else ""


def short_status_text(entry: Entry) -> str:
    via = entry.confirmation and entry.confirmation.note.via
    return status_text(entry).split()[0] + (f" ({VIA_LABELS[via]})" if via else "")


def setup_text(entry: Entry) -> str:
    player, deadline_ms = entry.settings.player, entry.settings.deadline_ms
    prompt = f"v{player.prompt}" if player.prompt else player.template and "own prompt"
    is_usual_deadline = deadline_ms == DEFAULT_DEADLINE_MS[entry.settings.clock]
    parts = [
        " ".join(filter(None, [player.protocol, player.view, prompt])),
        f"wording {player.wording}" if player.wording else None,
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
_PLAIN = [PLAY[0], Column("Author's mean", own_mean_text)]
_LEGEND = (
    "A score is the mean of at least 100 games, with its 95% margin. Where margins overlap, the "
    "rank is a range, which means a tie. An entry that a maintainer has confirmed is scored on "
    "fresh games, on seeds that nobody could foresee."
)
_LEGEND_OF_DETAILS = (
    "Survived, Pellets and Ghosts are means per game, and Level is the best. "
    f"Retries are high above {HIGH_RETRY_RATE:.0%}. Trained is the author's word on whether the "
    "model learnt from this game. Status also says how the maintainer reached the model. Anything "
    "could be behind an author's URL."
)
_TERMINAL_WIDTH = 100
_EMPTY = "There are no entries yet."
# A CSV is also read by position, so a new column goes at the end.
_LAST_CSV_COLUMNS = (
    "reason,worst_rank,think,system,deadline_ms,cost_is_estimate,tokens_in,tokens_out,shown,"
    "revision,trained,status,fresh_games,fresh_mean,fresh_margin,fresh_by,ranked_on,own_mean,"
    "own_margin,assisted,fresh_via,replaced,agent,overrides,wording,memory,"
    "provisional,new_agents,providers"
)
_EMPTY_CSV = "id,name,kind,rules,clock,rank,games,mean,margin\n"


class Section(NamedTuple):
    title: str
    columns: list[Column]
    standings: list[Standing]
    notes: Sequence[str] = ()
    marks_for: TableKey | None = None  # A plain table marks a row, and the others label it in full.


def _plain_sections(board: Board) -> Iterator[Section]:
    for table in board.tables:
        has_own_means = any(own_mean_text(row.entry) for row in table.standings)
        columns = _PLAIN if has_own_means else _PLAIN[:1]
        yield Section(labels.condition_name(table.key), columns, table.standings, (), table.key)
    yield from _unranked_section(board)


def _sections(board: Board, first: list[Column], *others: list[Column]) -> Iterator[Section]:
    """Yields each table once for each set of columns, and then the unranked entries."""
    for table in board.tables:
        yield Section(labels.condition_name(table.key), first, table.standings, table.notes)
        yield from (Section("", columns, table.standings) for columns in others)
    yield from _unranked_section(board)


def _unranked_section(board: Board) -> list[Section]:
    return [Section("Not ranked", UNRANKED, board.unranked)] if board.unranked else []


def _columns(*headings: str) -> list[Column]:
    return [column for column in [*PLAY, *SERVICE] if column.heading in headings]


def _rows(section: Section) -> Iterator[list[str]]:
    """Yields the headings, and then each entry's rank, labelled name and cells."""
    yield ["Rank", "Entry", *(column.heading for column in section.columns)]
    for row in section.standings:
        cells = (column.cell(row.entry) for column in section.columns)
        yield [_rank_text(row), row.entry.title + _labels(row.entry, section), *cells]


def _rank_text(row: Standing) -> str:
    return row.rank_text + " provisional" * row.is_provisional


def _label_keys(entry: Entry, section: Section) -> list[str]:
    kind = ["baseline"] * (entry.kind == BASELINE) + labels.memory_labels(entry.settings.player)
    table = section.marks_for
    return kind + (labels.marks_of(entry, table) if table else labels.caution_labels(entry))


def _labels(entry: Entry, section: Section) -> str:
    texts = [labels.text_of(key, entry) for key in _label_keys(entry, section)]
    return f" ({', '.join(texts)})" if texts else ""


def _legend(sections: Sequence[Section], details: bool) -> list[str]:
    """Returns the paragraphs that explain the tables, and each label that is in them."""
    if not sections:
        return [_EMPTY]
    used = {key for s in sections for row in s.standings for key in _label_keys(row.entry, s)}
    meanings = [f"{each.title}: {each.meaning}" for key, each in LABELS.items() if key in used]
    if any(row.is_provisional for section in sections for row in section.standings):
        meanings.insert(0, "Provisional: The place that it would take among the confirmed entries.")
    return [_LEGEND, *[_LEGEND_OF_DETAILS] * details, *meanings]


def as_table(board: Board, details: bool = False) -> str:
    """Fits the board into 100 columns of a terminal. Long words wrap, and figures never do."""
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
    scores = _columns("Score", "High", "Trained", "Status")
    play = _columns("Survived", "Longest", "Pellets", "Ghosts", "Level", "Backups", "Waits")
    service = _columns("Retries", "Median ms", "p95 ms", "Cost/game", "Tokens", "Protocol")
    sections = list(_sections(board, scores, play, service) if details else _plain_sections(board))
    for section in sections:
        title, columns, standings, notes, _ = section
        if columns is service:
            standings = [each for each in standings if each.entry.settings.player.protocol != BOT]
        # Only the titled section of a table has the ranks.
        headings, *rows = (
            row if title else row[1:] for row in _rows(section._replace(standings=standings))
        )
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for heading in headings:
            if heading in ("Entry", "Backups", "Tokens", "Protocol", "Reason", "Status"):
                table.add_column(heading, overflow="fold")
            else:
                table.add_column(heading, justify="right", no_wrap=True)
        for row in rows:
            table.add_row(*map(printable, row))
        if rows:
            console.print(*([title, "\n"] if title else []), table, "")
        for note in notes:
            console.print(printable(note), "\n")
    console.print("\n".join(_legend(sections, details)))
    return "".join(f"{printable(line).rstrip()}\n" for line in text.getvalue().splitlines())


def markdown_text(text: str) -> str:
    return html.escape(re.sub(r"([\\`*_{}\[\]|!~$@:#])", r"\\\1", printable(text)), quote=False)


def markdown_table(section: Section) -> str:
    rows = [next(_rows(section)), ["---:", ":---", *["---:"] * len(section.columns)]]
    for standing in section.standings:
        entry = standing.entry
        name = markdown_text(entry.title)
        if entry.url:
            name = f"[{name}]({quote(entry.url, safe=':/?#&=%+@,;')})"
        # A colon between digits, as in 1:05, starts neither a link nor an emoji.
        texts = (markdown_text(column.cell(entry)) for column in section.columns)
        cells = [re.sub(r"(?<=\d)\\:(?=\d)", ":", text) for text in texts]
        rows.append([_rank_text(standing), name + _labels(entry, section), *cells])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def as_markdown(board: Board, details: bool = False) -> str:
    sections = list(_sections(board, PLAY, SERVICE) if details else _plain_sections(board))
    blocks = [
        (f"### {section.title}\n\n" if section.title else "")
        + markdown_table(section)
        + "".join(f"\n{markdown_text(note)}\n" for note in section.notes)
        for section in sections
    ]
    return "\n".join([*blocks, *(f"{paragraph}\n" for paragraph in _legend(sections, details))])


def as_latex(board: Board, details: bool = False) -> str:
    """Writes only as many columns as fit a page."""
    few = [*_columns("Score", "High", "Survived", "Trained"), Column("Status", short_status_text)]
    tables = []
    for section in _sections(board, few) if details else _plain_sections(board):
        title, rows = section.title, list(_rows(section))
        if section.columns is UNRANKED:
            tables.append(tabular(title, r"lrrp{0.4\linewidth}", [row[1:] for row in rows]))
        else:
            layout = "rlrrrll" if details else "rlrr"[: len(rows[0])]
            tables.append(tabular(title, layout, rows, section.notes))
    return "\n".join(tables) or f"% {_EMPTY}\n"


def csv_cell(value: Any) -> Any:
    if isinstance(value, list):
        value = " ".join(value)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs a cell that starts with one of these, and may split cells at a semicolon.
    text = re.sub(r';(?=[\s"]*[=+\-@])', ";'", printable(value))
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(tuple("=+-@"))
    return f"'{text}" if is_formula else text


def _csv_row(standing: Standing) -> dict[str, Any]:
    fields: dict[str, Any] = standing.fields() | {"reason": standing.entry.unranked_because}
    fields |= {f"{cause}_rate": rate for cause, rate in fields.pop("backup_rates").items()}
    fields["replaced"] = len(fields["replaced"])
    fresh = fields.pop("fresh") or {}
    fields |= {f"fresh_{key}": fresh.get(key) for key in ("games", "mean", "margin", "by", "via")}
    last = {key: fields.pop(key) for key in _LAST_CSV_COLUMNS.split(",")}
    return {key: csv_cell(value) for key, value in (fields | last).items()}


def as_csv(board: Board) -> str:
    rows = list(map(_csv_row, [*board.standings, *board.unranked]))
    if not rows:
        return _EMPTY_CSV
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([rows[0], *map(dict.values, rows)])
    return text.getvalue()


def board_fields(board: Board) -> dict[str, Any]:
    return {
        "entries": [standing.fields() for standing in board.standings],
        "unranked": [s.fields() | {"reason": s.entry.unranked_because} for s in board.unranked],
        "tables": list(map(_table_fields, board.tables)),
    }


def _table_fields(table: Table) -> dict[str, Any]:
    entries = [standing.entry for standing in table.standings]
    above = [each.id for each in entries if each.bot and each.bot.saw_more(table.key.shown)]
    return table.key._asdict() | {"entries": [each.id for each in entries], "saw_more": above}


def as_json(board: Board) -> str:
    return json_text(board_fields(board), indent=True)


# Each takes the board, and whether to give the details. The last two always give them.
FORMATS: dict[str, Callable[[Board, bool], str]] = {
    "table": as_table,
    "markdown": as_markdown,
    "latex": as_latex,
    "csv": lambda board, _: as_csv(board),
    "json": lambda board, _: as_json(board),
}
