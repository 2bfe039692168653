"""An entry's page judges every game, and a cache spares the next build that work."""

import html
import json
import re
from pathlib import Path

import pytest
from playing import contents, cycling, rewrite, write_games

from pacbench.analysis.game_review import judgements
from pacbench.game.replay import batch
from pacbench.web import caching

PAGE = Path("site/entries/one/index.html")


@pytest.fixture
def judged(tmp_path, monkeypatch):
    """The seeds of the games that are judged, and not read from the cache."""
    write_games(tmp_path / "replays" / "one", (0, 3, 4), cycling(2000))
    seeds, judge = [], caching.judgements
    monkeypatch.setattr(batch, "available_cores", lambda: 1)
    monkeypatch.setattr(
        caching, "judgements", lambda replay: seeds.append(replay.seed) or judge(replay)
    )
    return seeds


def build(cli):
    return cli("site", "-o", "site", "--cache", "cache")


def test_the_page_finds_what_review_finds(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "judgements", judgements)
    monkeypatch.setattr("pacbench.web.entry_pages.map_files", batch.map_files)
    write_games(tmp_path / "replays" / "one", range(2), cycling(700))
    build(cli).expect(0)
    (review,) = json.loads(cli("review", "replays/one", "--json").out)["runs"]
    page = html.unescape(PAGE.read_text("utf-8"))
    assert review["findings"]
    assert re.findall(r"<li>([^<]+)</li>", page) == [each["text"] for each in review["findings"]]
    assert f"At {review['judged']} junctions" in page
    links = re.findall(r'href="(seed-\d+).html#decision=(\d+)">Seed', page)
    assert links
    assert links == [(Path(m["file"]).stem, str(m["decision"])) for m in review["worst_moves"]]


def test_only_new_games_and_a_new_judge_cost_any_judging(cli, judged, tmp_path, monkeypatch):
    build(cli).expect(0)
    cold = contents(PAGE.parent)
    build(cli).expect(0)
    assert (judged, contents(PAGE.parent)) == ([0, 3, 4], cold)
    write_games(tmp_path / "replays" / "two", [4], cycling(1000))
    build(cli).expect(0)
    assert judged[3:] == [4]
    monkeypatch.setattr(caching, "JUDGE_VERSION", 0)
    build(cli).expect(0)
    assert sorted(judged[4:]) == [0, 3, 4, 4]


def test_a_damaged_cache_is_ignored(cli, judged):
    build(cli).expect(0)
    page = PAGE.read_bytes()
    cut_off, flipped, misplaced = Path("cache").glob("*.judged")
    data = flipped.read_bytes()
    misplaced.write_bytes(data)
    flipped.write_bytes(data[:60] + bytes([data[60] ^ 1]) + data[61:])
    cut_off.write_bytes(cut_off.read_bytes()[:-9])
    build(cli).expect(0)
    assert (judged, PAGE.read_bytes()) == ([0, 3, 4] * 2, page)


def test_a_cached_game_is_still_verified(cli, judged):
    build(cli).expect(0)
    rewrite(Path("replays/one/seed-004.zst"), lambda lines: lines[5].update(wait=99))
    build(cli).expect(1, err="seed-004.zst")
