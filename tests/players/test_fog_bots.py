"""The two baselines that see only the fog view."""

import random
import shutil

import pytest
from playing import ROOT, lines_of, relabel

import pacbench
from pacbench.game.engine.actors import PacMan
from pacbench.game.engine.geometry import centre_of
from pacbench.game.referee import PAUSED, Referee
from pacbench.game.replay.player_info import MCP, PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.game.rulebook import RULEBOOKS, new_referee
from pacbench.jobs.agents.mcp_run import _baselines
from pacbench.players import fog_bots
from pacbench.players.bots import bot
from pacbench.players.fog_bots import FOG_BOTS
from pacbench.prompts.questions import fog, observation


def questions(name, seed, rules="wild-1"):
    """Returns a referee at each question of a bot's game, and the bot's moves."""
    referee, asked = new_referee(seed, PAUSED, 1000, rules), []
    while not referee.game.is_over():
        asked.append(referee.clone())
        referee.play(bot(name)(referee))
    return asked, [decision.move for decision in referee.decisions]


def changed_out_of_sight(game, chance):
    """Returns a game with other hidden pellets, and with its hidden ghosts in other places."""
    other, rows = game.clone(), fog.maze_rows(game)
    hidden = [
        (index, tile)
        for index, tile in enumerate(game.maze.pellets)
        if rows[observation.row_of(tile)][observation.column_of(tile)] == fog.HIDDEN
    ]
    pellets = bytearray(game.pellets)
    for index, _ in hidden:
        pellets[index] = chance.randrange(2)
    other.pellets = pellets
    for name, ghost in zip(observation.GHOST_NAMES, other.ghosts(), strict=True):
        if name not in fog.actors(game):
            ghost.tile = chance.choice(hidden)[1]
    return other


@pytest.mark.parametrize(("name", "is_blind"), [("fog", True), ("fog-map", True), ("flood", False)])
def test_only_what_the_fog_shows_decides_a_move(name, is_blind):
    chance, (asked, moves) = random.Random(0), questions(name, 1001)
    for referee in asked:
        referee.game = changed_out_of_sight(referee.game, chance)
    for decision, referee in zip(asked[-1].decisions, asked, strict=False):
        decision.position = referee.game  # The past differs too.
    fog_bots._memories.clear()
    assert ([bot(name)(referee).choice for referee in asked] == moves) == is_blind


@pytest.mark.parametrize(("name", "remembers"), [("fog", False), ("fog-map", True)])
def test_only_the_map_depends_on_earlier_questions(name, remembers):
    asked, moves = questions(name, 1001)
    alone = [bot(name)(Referee(each.game, PAUSED, 1000)).choice for each in asked]
    assert (alone != moves) == remembers


@pytest.mark.parametrize("rules", RULEBOOKS)
def test_questions_may_come_in_any_order_and_from_several_games(rules, monkeypatch):
    games = [questions("fog-map", seed, rules) for seed in (1002, 1003)]
    pairs = [pair for game in games for pair in zip(*game, strict=True)]
    random.Random(0).shuffle(pairs)
    monkeypatch.setattr(fog_bots, "_MOST_MEMORIES_KEPT", 60)
    assert all(bot("fog-map")(referee).choice == move for referee, move in pairs[:15])


def test_the_map_takes_in_each_question_only_once(monkeypatch):
    looks, request = [], fog.request
    monkeypatch.setattr(fog, "request", lambda *a, **k: looks.append(a) or request(*a, **k))
    fog_bots._memories.clear()
    _, moves = questions("fog-map", 1001)
    assert len(looks) == 2 * len(moves) - 1  # Once while it is open, and once afterwards.


def test_a_new_level_keeps_only_the_walls_and_a_death_loses_the_ghosts():
    asked = questions("fog-map", 1001)[0]
    known = fog_bots._memory_of_earlier_questions(asked[10])
    blind = {"maze": [], "level": known.level, "lives": known.lives}
    assert known.expected
    assert known.after_seeing(blind) == known
    assert known.after_seeing(blind | {"lives": 1}) == known._replace(expected=(), lives=1)
    refilled = known._replace(expected=(), last_seen={}, level=2)
    assert known.after_seeing(blind | {"level": 2}) == refilled


@pytest.mark.parametrize("seed", range(1000, 1020))
def test_the_guessed_floor_fits_what_is_seen_from_every_junction(seed):
    referee = new_referee(seed, PAUSED, 1000, "wild-1")
    maze, known = referee.game.maze, fog_bots._Memory()
    for junction in maze.junctions:
        referee.game.pacman = PacMan(*centre_of(junction))
        alone = fog_bots._guess(referee, fog_bots._Memory())[0]
        mapped, known = fog_bots._guess(referee, known)
        assert alone.exits() == mapped.exits() == referee.exits()
    assert mapped.maze.exits == maze.exits


@pytest.mark.parametrize("rules", RULEBOOKS)
@pytest.mark.parametrize("name", FOG_BOTS)
def test_they_answer_the_questions_of_another_players_game(name, rules):
    assert all(
        bot(name)(each).choice in each.legal() for each in questions("hints", 1004, rules)[0]
    )


def test_the_commands_take_their_games(cli):
    for seeds in ("1000", "1000-1001"):
        cli("record", "bot:fog", "-o", "run", "--seeds", seeds, "--view", "fog").expect(0)
    assert lines_of("run/seed-1001.zst")[0]["player"]["view"] == "fog"
    cli("review", "run").expect(0, out="sight")
    assert "???" in cli("export", "run", "-o", "-").expect(0).out


def test_they_stand_only_in_the_tables_for_fog(replays):
    for name in ("bot-flood-wild", "bot-fog-wild", "bot-fog-map-wild"):
        shutil.copytree(ROOT / "replays" / name, replays / name)

    def wild_tables():
        tables = pacbench.leaderboard().to_dict()["tables"]
        return {each["shown"]: each for each in tables if each["rules"] == "wild-1"}

    tables = wild_tables()
    assert tables.keys() == {"hints", "fog"}
    assert tables["hints"]["entries"] == tables["fog"]["saw_more"] == ["bot-flood-wild"]
    assert len(tables["fog"]["entries"]) == 3
    assert pacbench.leaderboard().text("markdown").count("Search in fog, with a map") == 1

    shutil.copytree(replays / "bot-fog-wild", replays / "model")
    relabel(replays / "model", player={"protocol": "odds", "model": None, "view": "fog"})
    tables = wild_tables()
    assert (tables.keys(), len(tables["fog"]["entries"])) == ({"fog"}, 4)


@pytest.mark.parametrize("view", ["fog", "maze"])
def test_an_assistant_is_told_the_baselines_of_its_own_sight(view):
    told = _baselines(Settings(PAUSED, 1000, PlayerInfo(MCP, view=view), "wild-1"))
    assert ("bot:fog-map" in told, "bot:flood" in told) == (view == "fog", view != "fog")
