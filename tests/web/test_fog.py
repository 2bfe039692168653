"""Fog on pages and in pictures: a shade for spectators, and opaque for the one who plays."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image, ImageColor, ImageSequence
from playing import cycling, lines_of, settings_of, write_games, write_manifest
from playwright.sync_api import expect
from web.at_the_keys import SCREEN, download, finish, run_for

from pacbench.analysis.review_text import JUDGED_WITH_FULL_SIGHT
from pacbench.game.replay.verification import load_replay
from pacbench.prompts.drawing.artwork import FOG_COLOUR
from pacbench.prompts.questions import fog
from pacbench.ranking.labels import SHADE
from pacbench.web.rendering import joined_modules

IN_FOG = settings_of(view="fog")._replace(rules="wild-1")
CLEAR = settings_of(view="maze")._replace(rules="wild-1")
TILES = {(x, y) for x in range(28) for y in range(31)}

# The same moments, once as they were and once with all that is hidden changed.
PAINT_TWINS = """
const canvas = document.querySelector("canvas");
const painter = makePainter(canvas, { isFogOpaque: true });
const match = new Match(3, "wild-1", "fog");
while (!match.isFinished) match.tick();
const pictureOf = (frame) => {
  painter.paint({ frames: [frame], events: [], rests: new Map(), isInFog: true }, 0, 1, () => {});
  return canvas.toDataURL();
};
return match.film.decisions.map(({ frame: number, x, y }) => {
  const frame = match.film.frames[number];
  const isHidden = (column, row) => Math.max(Math.abs(column - x), Math.abs(row - y)) > 7;
  const { layout, pellets } = frame.maze;
  const flipped = layout.map((text, row) =>
    [...text].map((was, column) => (isHidden(column, row) ? (was === "#" ? "_" : "#") : was)));
  const place = { x: (x < 14 ? x + 8 : x - 8) * 8 + (x < 14 ? 1 : 8), y: y * 8 + 4, direction: 0 };
  const twin = {
    ...frame,
    maze: { layout: flipped, pellets, isEnergizer: (tile) => frame.maze.isEnergizer(tile) },
    fruit: isHidden(13, 17) ? "cherry" : frame.fruit,
    pellets: pellets.map((tile, at) => frame.pellets[at] ^ isHidden(columnOf(tile), rowOf(tile))),
    ghosts: [...frame.ghosts, { place, look: "blue" }],
  };
  return pictureOf(frame) === pictureOf(twin);
});
"""


@pytest.fixture
def replays(cli, tmp_path):
    """The same moves on seed 0, by one entry in fog and by one without."""
    for name, settings in (("Foggy", IN_FOG), ("Clear", CLEAR)):
        folder = write_games(tmp_path / "replays" / name.lower(), [0], cycling(0), settings)
        write_manifest(folder, name, None)
    return tmp_path / "replays/foggy/seed-000.zst", tmp_path / "replays/clear/seed-000.zst"


def hidden_at_each_question(path):
    rows = (fog.request(referee, True)["maze"] for referee, _ in load_replay(str(path)).questions())
    return [{(x, y) for x, y in TILES if maze[y][x] == "?"} for maze in rows]


def picture_of(canvas):
    data = canvas.evaluate("canvas => canvas.toDataURL()").partition(",")[2]
    return Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")


def centres(picture):
    """The colour in the middle of each tile."""
    side = picture.width / 28
    return {
        (x, y): picture.getpixel((int((x + 0.5) * side), int((y + 0.5) * side))) for x, y in TILES
    }


def differing_tiles(*pictures):
    one, other = map(centres, pictures)
    return {tile for tile in TILES if one[tile] != other[tile]}


def test_the_shade_covers_the_requests_question_marks_and_nothing_else(page, cli, replays):
    hidden = dict(list(enumerate(hidden_at_each_question(replays[0])))[::5])
    pictures = {number: [] for number in hidden}
    for path in reversed(replays):
        cli("watch", path, "-o", f"{path.parent.name}.html").expect(0)
        for number in hidden:
            page.goto(f"{Path(f'{path.parent.name}.html').resolve().as_uri()}#decision={number}")
            expect(page.locator("#decision")).to_have_text(str(number))
            pictures[number].append(picture_of(page.locator("#maze")))
        expect(page.locator("#fog")).to_have_count(int(path == replays[0]))
    assert {number: differing_tiles(*pair) for number, pair in pictures.items()} == hidden
    assert len({centres(pictures[0][1])[tile] for tile in hidden[0]}) > 2  # It shows through.
    expect(page.locator("#fog")).to_have_text(f"{SHADE} {JUDGED_WITH_FULL_SIGHT}")


def test_side_by_side_only_the_game_in_fog_is_shaded(page, cli, replays):
    cli("watch", *replays, "-o", "both.html").expect(0)
    page.goto(Path("both.html").resolve().as_uri())
    expect(page.locator("h2")).to_have_text(["Foggy in fog", "Clear"])
    expect(page.locator("#fog")).to_be_visible()
    pictures = map(picture_of, page.locator("canvas").all())
    assert differing_tiles(*pictures) == hidden_at_each_question(replays[0])[0]


@pytest.mark.parametrize(
    ("out", "flags", "number"), [("a.png", ["--decision", 9], 9), ("a.gif", ["--to", 0.1], 0)]
)
def test_a_png_and_a_gif_shade_the_same_tiles(cli, replays, out, flags, number):
    mazes = []
    for path in replays:
        cli("watch", path, "-o", out, "--force", *flags).expect(0)
        with Image.open(out) as picture:
            mazes.append(ImageSequence.Iterator(picture)[0].convert("RGB").crop((0, 30, 448, 526)))
    assert differing_tiles(*mazes) == hidden_at_each_question(replays[0])[number]


def test_nothing_that_is_hidden_changes_a_pixel_for_the_one_who_plays(page):
    page.set_content("<canvas style='width: 301px'></canvas>")
    are_alike = page.evaluate(f"() => {{ {joined_modules('play/match.js')} {PAINT_TWINS} }}")
    assert len(are_alike) > 10
    assert all(are_alike)


@pytest.fixture
def game(page, cli, replays, tmp_path):
    cli("play", "--seed", 0, "--rules", "wild-1", "--view", "fog", "-o", "play.html").expect(0)
    page.add_init_script(SCREEN)
    page.goto((tmp_path / "play.html").as_uri())
    return page


def fogged_tiles(page):
    colours = centres(picture_of(page.locator("#maze")))
    return {tile for tile in TILES if colours[tile] == ImageColor.getrgb(FOG_COLOUR)}


@pytest.mark.firefox
def test_a_game_in_fog_verifies_and_is_compared_with_its_like_first(game, cli, replays, tmp_path):
    assert len(fogged_tiles(game) & hidden_at_each_question(replays[0])[0]) > 600
    for key in ["ArrowRight", "ArrowDown", "a", "ArrowUp"] * 2:
        game.keyboard.press(key)
        run_for(game, 0.9)
        assert len(fogged_tiles(game)) > 600  # Also while he waits.
    run_for(game, 600)
    path = download(game, tmp_path)
    assert lines_of(path)[0]["player"] == {"protocol": "human", "view": "fog"}
    cli("verify", path).expect(0, out=f"score {game.inner_text('#score')}.")
    outcome = game.inner_text("#outcome")
    assert outcome.index("of 1 entry that played in fog") < outcome.index("that had no fog")
    for name, count in (("You", 1), ("Foggy", 1), ("Clear", 0)):
        row = game.locator("#standings li", has_text=name)
        expect(row.get_by_text("in fog", exact=True)).to_have_count(count)
    cli("watch", path, "-o", "mine.html").expect(0)
    game.goto((tmp_path / "mine.html").as_uri())
    expect(game.locator("#fog")).to_be_visible()
    expect(game.locator("#sent")).to_have_count(0)  # A person is sent nothing.


def test_the_control_and_the_address_choose_fog_and_each_view_keeps_its_own_scores(game):
    assert game.url.endswith("#seed=0&rules=wild-1&view=fog")
    finish(game)
    expect(game.locator("#history h2")).to_have_text("Your high scores in fog", use_inner_text=True)
    game.select_option("#view", "full")
    assert (game.url.endswith("#seed=0&rules=wild-1"), fogged_tiles(game)) == (True, set())
    expect(game.locator("#history")).to_be_hidden()
    game.keyboard.press("ArrowRight")
    game.select_option("#view", "fog")
    expect(game.locator("#switch")).to_be_visible()  # The game under way is not thrown away.
    finish(game)
    game.evaluate("location.hash = 'seed=0&view=fog'")
    expect(game.locator("#view")).to_have_value("fog")
    expect(game.locator("#games li")).to_have_count(1)
    game.get_by_role("button", name="Watch").click()
    assert fogged_tiles(game)
    game.evaluate("location.hash = 'seed=0&view=mist'")
    expect(game.locator("#trouble")).to_contain_text("The link's view is unknown")
