"""A second rulebook is an addition: a maze and a policy, which everything else then follows."""

import json

import pytest
from playing import STANDARD, cycling, play

from pacbench.game.engine.arcade import ARCADE_MAZE, ARCADE_POLICY
from pacbench.game.engine.geometry import tile_at
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.state import GhostPolicy
from pacbench.game.replay.verification import verify_bytes
from pacbench.game.rulebook import RULEBOOKS, Rulebook, new_referee
from pacbench.prompts.drawing.scene import still
from pacbench.prompts.questions.features import grid_planes
from pacbench.prompts.questions.views import observe

# The top corridor runs straight through, which adds two pellets.
OPENED = Maze((ARCADE_MAZE.layout[0], "#" + "." * 26 + "#", *ARCADE_MAZE.layout[2:]))
STRAIGHT_ON = GhostPolicy(
    lambda game, ghost: game.maze.way_onward(ghost.next_tile, ghost.direction), scatters=False
)


@pytest.fixture(autouse=True)
def _more_rules(monkeypatch):
    monkeypatch.setitem(RULEBOOKS, "opened-1", Rulebook(OPENED, ARCADE_POLICY, "", ""))
    monkeypatch.setitem(RULEBOOKS, "straight-1", Rulebook(ARCADE_MAZE, STRAIGHT_ON, "", ""))


@pytest.mark.parametrize("rules", ["opened-1", "straight-1"])
def test_a_replay_is_played_by_the_rules_that_it_names(cli, tmp_path, rules):
    other, classic = (
        play(0, cycling(900), STANDARD._replace(rules=r)) for r in (rules, "classic-1")
    )
    assert other.ending.digest != classic.ending.digest
    assert verify_bytes(other.to_bytes()).ending == other.ending
    (tmp_path / "game.zst").write_bytes(other.to_bytes())
    rows = cli("export", "game.zst", "-o", "-").expect(0).out.splitlines()
    assert json.loads(rows[0])["next"]["points_to_end"] == other.ending.score


def test_requests_and_pictures_show_the_games_own_maze():
    classic, opened = (new_referee(0, "paused", 2000, rules) for rules in ("classic-1", "opened-1"))
    for referee in (classic, opened):
        referee.game.pacman.tile = tile_at(6, 1)
    seen = [observe(referee) for referee in (classic, opened)]
    assert [len(each["pellets"]) for each in seen] == [240, 242]
    assert [each["routes"]["right"]["length"] for each in seen] == [10, 6]
    assert [grid_planes(each)[36 + 13] for each in seen] == [255, 0]
    assert still(classic.game).getpixel((224, 62)) != still(opened.game).getpixel((224, 62))


def test_ghosts_that_never_scatter_always_chase():
    referee = new_referee(0, "paused", 2000, "straight-1")
    while not referee.game.is_over():
        assert observe(referee)["mode"] == "chase"
        referee.play(cycling(0)(referee))
    assert referee.game.tick > 420
