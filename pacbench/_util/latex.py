"""Tables for a paper. They need no package, and other people's text stays text in them."""

from collections.abc import Sequence

from pacbench._util.text import printable

_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # At the start of a row, these two would belong to the line break before.
        "*": "{*}",
        "±": r"$\pm$",
        "\u2013": "--",
    }
)


def escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def tabular(
    title: str, alignments: str, rows: Sequence[Sequence[str]], notes: Sequence[str] = ()
) -> str:
    """Returns a LaTeX table whose first row has the headings."""
    heading, *body = (" & ".join(map(escaped, row)) + r" \\" for row in rows)
    lines = [f"% {title}", rf"\begin{{tabular}}{{{alignments}}}", r"\hline", heading, r"\hline"]
    across = rf"\multicolumn{{{len(alignments)}}}{{p{{0.9\linewidth}}}}"
    foot = (rf"{across}{{\footnotesize {escaped(n)}}} \\" for n in notes)
    return "\n".join([*lines, *body, r"\hline", *foot, r"\end{tabular}", ""])
