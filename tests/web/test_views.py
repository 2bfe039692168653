import json
import re
from pathlib import Path

import pytest
from PIL import Image, ImageChops, ImageDraw, ImageSequence
from playing import KNOWN, lines_of, rewrite, write_games, write_manifest

from pacbench.game.referee import ANSWER, Reply
from pacbench.game.replay.verification import load_replay
from pacbench.prompts.drawing.frames import film_of

GAME = KNOWN / "mixed-a.jsonl"


@pytest.mark.parametrize("name", ["mixed-a", "all-timeouts", "time-cap-a"])
def test_frames_cover_every_tick_and_end_on_the_verified_score(name):
    replay = load_replay(str(KNOWN / f"{name}.jsonl"))
    film = film_of(replay)
    assert {frame.tick for frame in film.frames} == set(range(replay.ending.ticks + 1))
    assert (film.frames[-1].score, film.frames[-1].lives) == (
        replay.ending.score,
        replay.ending.lives,
    )
    assert sum(event.points for event in film.events) == replay.ending.score
    for frame, (referee, decision) in zip(film.question_frames, replay.questions(), strict=True):
        shown, pacman = film.frames[frame], referee.game.pacman
        assert (shown.tick, shown.x, shown.y) == (decision.tick, pacman.x + 1, pacman.y)


def test_inspect_gives_the_odds_of_the_exit_not_taken(cli, tmp_path):
    def ask(referee):
        first, second = referee.legal()[:2]
        return Reply(ANSWER, 1, {first: 75.0, second: 25.0})

    path = write_games(tmp_path, [0], ask) / "seed-000.zst"
    report = json.loads(cli("inspect", path, "--json").out)
    assert [row["move"] for row in report["decisions"]] == [d["move"] for d in lines_of(path)[1:-1]]
    assert report["score"] == lines_of(path)[-1]["score"]
    assert [death["waiting"] for death in report["deaths"]] == [False] * 3
    assert 0.25 in [death["escape"]["probability"] for death in report["deaths"]]
    assert re.search(
        r"Death \d at .* caught him .* the model put 25% on ", cli("inspect", path).out
    )


def test_inspect_says_when_he_died_waiting(cli):
    ran = cli("inspect", KNOWN / "all-timeouts.jsonl")
    assert "while he waited for the backup move (timeout)" in ran.out


def test_a_five_minute_page_is_under_1_mb(cli):
    cli("watch", KNOWN / "time-cap-a.jsonl", "-o", "game.html")
    assert 10_000 < Path("game.html").stat().st_size < 1_000_000


def test_without_a_display_watch_prints_the_path(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("webbrowser.open", lambda address: False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert "<canvas" in Path(cli("watch", GAME).out.strip()).read_text("utf-8")


def test_a_gif_shows_the_seconds_asked_for(cli):
    cli("watch", GAME, "-o", "game.gif", "--from", 2, "--to", 6).expect(0)
    with Image.open("game.gif") as gif:
        pictures = [
            (each.convert("RGB"), each.info["duration"]) for each in ImageSequence.Iterator(gif)
        ]
    assert sum(duration for _, duration in pictures[:-1]) == pytest.approx(4000, abs=100)
    assert ImageChops.difference(pictures[0][0], pictures[-1][0]).getbbox()
    assert Path("game.gif").stat().st_size < 300_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "game.mp4"], ".html, .gif or .png"),
        (["-o", "game.png"], "add --decision"),
        (["-o", "game.png", "--decision", 9999], "past the end"),
        ([GAME, "-o", "game.gif"], "two games make a .html page"),
        ([KNOWN / "mixed-b.jsonl"], "they must be the same"),
        (["-o", "game.gif", "--from", 500], "lasts 115.2 seconds"),
        (["-o", "game.gif", "--from", 5, "--to", 5], "later than"),
        (["--from", 5], "for a GIF"),
    ],
)
def test_wrong_usage(cli, flags, cause):
    ran = cli("watch", GAME, *flags)
    ran.expect(2, err=cause)


@pytest.mark.parametrize(
    "command",
    [
        ["watch", "-o", "out.html"],
        ["watch", "-o", "out.gif"],
        ["watch", GAME, "-o", "out.html"],
        ["inspect"],
    ],
)
def test_a_forged_game_is_never_shown(cli, tmp_path, command):
    forged = tmp_path / "forged.zst"
    forged.write_bytes(GAME.read_bytes())
    rewrite(forged, lambda lines: lines[-1].update(score=99_999))
    ran = cli(*command, forged)
    assert (ran.code, ran.out, list(tmp_path.iterdir())) == (1, "", [forged])


@pytest.fixture
def lettered(monkeypatch):
    """Every text that is drawn, in order."""
    texts, draw = [], ImageDraw.ImageDraw.text
    monkeypatch.setattr(
        ImageDraw.ImageDraw,
        "text",
        lambda self, at, text, *rest, **named: (
            texts.append(text),
            draw(self, at, text, *rest, **named),
        ),
    )
    return texts


def test_a_gif_prints_no_odds_on_walls_no_boxes_and_ends_with_game_over(
    cli, tmp_path, monkeypatch, lettered
):
    def ask(referee):
        walls = {way: 5.0 for way in ("up", "left", "down", "right") if way not in referee.legal()}
        return Reply(ANSWER, 1, walls | {referee.legal()[0]: 3.0})

    monkeypatch.setattr("pacbench.prompts.drawing.scene._SYSTEM_FONTS", ())
    path = write_games(tmp_path, [0], ask) / "seed-000.zst"
    write_manifest(tmp_path, "Zoë 模型", None)
    cli("watch", path, "-o", "game.gif", "--from", 28).expect(0)
    assert {text for text in lettered if "%" in text} <= {"38%", "100%"}
    assert "38%" in lettered  # Three eighths: a half rounds up.
    assert "Zoe ??, seed 0" in lettered
    assert lettered[-1] == "GAME OVER"


def test_a_png_draws_one_decision_with_its_odds_even_if_it_came_late(cli, tmp_path, lettered):
    def ask(referee):
        first, second = referee.legal()[:2]
        return Reply(ANSWER, 1500, {first: 0.7, second: 0.3})

    path = write_games(tmp_path, [0], ask) / "seed-000.zst"
    cli("watch", path, "-o", "moment.png", "--decision", 2).expect(0)
    assert [text for text in lettered if "%" in text] == ["70%", "30%"]
    assert any(text.endswith("seed 0, decision 2") for text in lettered)
    with Image.open("moment.png") as picture:
        assert picture.format == "PNG"
