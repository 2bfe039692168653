"""Pictures and tables for a paper."""

import re

from playing import cycling, write_games, write_manifest

NAME = r"[50% & $x_1$ #{\input}~^"
ESCAPED = r"{[}50\% \& \$x\_1\$ \#\{\textbackslash{}input\}\textasciitilde{}\textasciicircum{}"


def cells(table):
    rows = [line for line in table.splitlines() if line.endswith(r" \\")]
    (alignments,) = re.findall(r"\\begin\{tabular\}\{(\w+)\}", table)
    found = [row.removesuffix(r" \\").split(" & ") for row in rows]
    assert {len(row) for row in found} == {len(alignments)}
    return found


def test_the_leaderboard_in_latex_escapes_names(cli, replays):
    write_manifest(replays / "slow", NAME, "alice")
    table = cli("leaderboard", "--format", "latex").expect(0).out
    assert f"{ESCAPED} (self-reported)" in [row[1] for row in cells(table)]
    assert table.isascii()


def test_a_comparison_in_latex_has_a_row_for_each_pair(cli, tmp_path):
    for name, latency_ms in [("a_1", 0), ("b&c", 900), ("100%", 2000)]:
        write_games(tmp_path / name, range(4), cycling(latency_ms))
    table = cli("compare", "a_1", "b&c", "100%", "--format", "latex").expect(0).out
    names = [set(row[:2]) for row in cells(table)[1:]]
    assert sorted(map(sorted, names)) == [
        [r"100\%", r"a\_1"],
        [r"100\%", r"b\&c"],
        [r"a\_1", r"b\&c"],
    ]
    assert "Holm" in table
