"""Writes a report as Markdown, LaTeX and CSV. Names stay text in each."""

import io
import math
import re
from collections.abc import Iterator
from typing import Any

from pacbench._util.latex import escaped
from pacbench.analysis.judge import SKILLS
from pacbench.jobs.reporting.results import RunResult
from pacbench.jobs.reporting.row_files import write_csv
from pacbench.jobs.reporting.rows import run_row
from pacbench.jobs.reporting.study import SAW_MORE, TIED, ReportTable, Study, TableCell
from pacbench.ranking.formats import markdown_text

_DIFFERENCES = "The runs differ in these settings"
_NO_DIFFERENCE = "No two models differ in any setting."

# In points, for \footnotesize in the class `article`, whose page is narrower than most papers'.
_PAGE, _CHARACTER, _GAP, _NARROWEST_NAMES, _WIDEST_NAMES = 345, 4.7, 6, 90, 170
_LINES_A_PAGE = 46
_LATEX_MARKS = {TIED: r"\dagger", SAW_MORE: r"\ddagger"}


def as_markdown(study: Study) -> str:
    def text(cell: TableCell) -> str:
        figure = markdown_text(cell.text)
        return f"{f'**{figure}**' if cell.is_bold else figure} {cell.marks}".rstrip()

    parts = []
    for table in study.tables():
        headings = (markdown_text(", ".join(filter(None, each))) for each in table.headings)
        rows = [["Player", *headings], [":---", *["---:"] * len(table.headings)]]
        rows += [[markdown_text(name), *map(text, cells)] for name, cells in table.rows]
        parts += ["\n".join(f"| {' | '.join(row)} |" for row in rows), table.caption]
    lines = [
        f"- {markdown_text(key)}: {markdown_text(each)}" for key, each in study.difference_lines()
    ]
    parts += [f"{_DIFFERENCES}:", "\n".join(lines)] if lines else [_NO_DIFFERENCE]
    return "\n\n".join(parts) + "\n"


def as_latex(study: Study) -> str:
    lines = ["% A pacbench report. A name that is not in Latin letters needs XeLaTeX or LuaLaTeX."]
    for table in study.tables():
        pages = list(_pages(table))
        for number, page in enumerate(pages, 1):
            caption = (
                f"{table.caption} Part {number} of {len(pages)}."
                if len(pages) > 1
                else table.caption
            )
            label = f"tab:pacbench-{table.name}" + f"-{number}" * (number > 1)
            lines += [r"\begin{table}[htbp]", rf"\caption{{{escaped(caption)}}}\label{{{label}}}"]
            lines += [r"\medskip\centering\footnotesize\setlength{\tabcolsep}{3pt}", *page]
            lines += [r"\end{table}", ""]
    said = [
        rf"\textit{{{_breakable(key)}}}: {_breakable(each)}.\par"
        for key, each in study.difference_lines()
    ]
    lead = rf"\noindent {_DIFFERENCES}:\par" if said else rf"\noindent {_NO_DIFFERENCE}\par"
    return "\n".join([*lines, r"{\footnotesize\raggedright", lead, *said, "}", ""])


def _breakable(text: str) -> str:
    """Escapes text, and lets a long word such as a model's name or a hash break across lines."""

    def word(found: re.Match[str]) -> str:
        pieces = (
            re.findall(r"[^/_=-]{1,12}[/_=-]?|.", found[0]) if len(found[0]) > 16 else [found[0]]
        )
        return r"\allowbreak{}".join(map(escaped, pieces))

    return re.sub(r"\S+", word, text)


def _pages(table: ReportTable) -> Iterator[list[str]]:
    """Stacks the columns in as many blocks as the page's width needs, and yields each page's."""
    texts = [cell.text + cell.marks for _, cells in table.rows for cell in cells]
    column = _GAP + _CHARACTER * max(map(len, [*texts, *(p for h in table.headings for p in h)]))
    names = min(
        _WIDEST_NAMES, _CHARACTER * (2 + max(len("Player"), *(len(n) for n, _ in table.rows)))
    )
    across = max(1, int((_PAGE - min(names, _NARROWEST_NAMES)) // column))
    across = math.ceil(len(table.headings) / math.ceil(len(table.headings) / across))
    names = min(names, _PAGE - across * column)
    page: list[str] = []
    used = 0
    for start in range(0, len(table.headings), across):
        headings = table.headings[start : start + across]
        heights = [math.ceil(_CHARACTER * (len(name) + 2) / names) for name, _ in table.rows]
        if page and used + len(headings[0]) + sum(heights) > _LINES_A_PAGE:
            yield page
            page, used = [], 0
        body: list[str] = []
        for (name, cells), height in zip(table.rows, heights, strict=True):
            if body and used + len(headings[0]) + height > _LINES_A_PAGE:
                yield page + _block(headings, body, names)
                page, body, used = [], [], 0
            shown = map(_latex_cell, cells[start : start + across])
            body.append(" & ".join([rf"\raggedright {_breakable(name)}", *shown]) + r" \\")
            used += height
        page += _block(headings, body, names)
        used += len(headings[0]) + 1
    yield page


def _block(headings: list[list[str]], body: list[str], names_width: float) -> list[str]:
    lines = [parts for parts in zip(*headings, strict=True) if any(parts)]
    firsts = [""] * (len(lines) - 1) + ["Player"]
    head = (
        " & ".join(map(escaped, [first, *parts])) + r" \\"
        for first, parts in zip(firsts, lines, strict=True)
    )
    width = rf"\ifdim\linewidth<{_PAGE}pt {names_width / 2:.0f}\else {names_width:.0f}\fi pt"
    columns = f"@{{}}p{{\\pacbenchnames}}{'r' * len(headings)}@{{}}"
    return [
        rf"\edef\pacbenchnames{{{width}}}% Half as wide in a paper with two columns.",
        rf"\begin{{tabular}}{{{columns}}} \hline",
        *head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}\par\medskip",
    ]


def _latex_cell(cell: TableCell) -> str:
    text = escaped(cell.text).replace(r"\textasciitilde{}", r"$\sim$")
    marks = "".join(_LATEX_MARKS[mark] for mark in cell.marks)
    return (rf"\textbf{{{text}}}" if cell.is_bold else text) + f"$^{{{marks}}}$" * bool(marks)


def csv_rows(study: Study) -> Iterator[dict[str, Any]]:
    """Yields each result's row of `rows`, with how it stands in the report, and its skills."""
    for grid in study.grids:
        for result in grid.results:
            own = [square for square in grid.squares.values() if square.result is result]
            yield run_row(result) | {
                "status": "done" if result.values else "missing",
                "best": any(square.is_best for square in own),
                "tied": any(square.is_tied for square in own),
                **_skills(result, study),
            }


def _skills(result: RunResult, study: Study) -> dict[str, float | None]:
    rates = (
        {name: rate for name, (rate, _) in result.review.skills.items()}
        if study.has_skills(result)
        else {}
    )
    return {name: rates[name].share if rates and rates[name].questions else None for name in SKILLS}


def as_csv(study: Study) -> str:
    write_csv(csv_rows(study), data := io.BytesIO())
    return data.getvalue().decode()


TABLES = {"report.md": as_markdown, "report.csv": as_csv, "report.tex": as_latex}
