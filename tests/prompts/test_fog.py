"""Nothing beyond Pac-Man's sight reaches a player in fog."""

import random
import re

import pytest
from playing import lines_of, play
from servers import first_legal

import pacbench
from pacbench.game.engine.actors import BLINKY
from pacbench.game.engine.geometry import FRUIT_TILE, column_of, row_of
from pacbench.game.engine.maze import Maze
from pacbench.game.engine.tables import GHOST_NAMES
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.players.bots import bot
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.prompts.questions.observation import place
from pacbench.prompts.questions.views import view_in

EVERY_PLACEHOLDER = "$situation $goal $legal $counters $legend $maze $actors $x $y $heading"


@pytest.fixture(scope="module", params=["classic-1", "wild-1"])
def questions(request):
    """Some with fruit, with ghosts that are to turn back, and with a Blinky that has sped up."""
    settings = Settings("paused", 30_000, PlayerInfo("odds"), request.param)
    games = (play(seed, bot("flood"), settings) for seed in (1000, 1001, 1002))
    return [referee.clone() for game in games for referee, _ in game.questions()]


def is_near(game, x, y):
    pacman = place(game.pacman)
    return max(abs(x - pacman["x"]), abs(y - pacman["y"])) <= 7


def is_seen(game, ghost):
    return is_near(game, place(ghost)["x"], place(ghost)["y"])


def masked(game, rows):
    return [
        "".join(cell if is_near(game, x, y) else "?" for x, cell in enumerate(row))
        for y, row in enumerate(rows)
    ]


def all_that_is_sent(referee, before):
    sent = [
        PROTOCOLS[name].request(referee, PlayerInfo(name, view="fog", wording=wording, **more))
        for wording in (1, 2)
        for name, more in [
            *((name, {}) for name in PROTOCOLS),
            ("odds", {"agent": True}),
            ("chat", {"template": EVERY_PLACEHOLDER}),
            ("chat", {"memory": "notes", "prompt": 3}),
            ("chat", {"memory": "history"}),
        ]
    ]
    return sent + [view_in(n, "fog").situation_after(before, referee.game) for n in (1, 2)]


def changed_out_of_sight(referee, others, dice):
    """Returns a copy with other pellets, fruit and ghosts wherever he cannot see."""
    twin = referee.clone()
    game = twin.game
    for index, tile in enumerate(game.maze.pellets):
        if not is_near(game, column_of(tile), row_of(tile)):
            game.pellets[index] = dice.randrange(2)
    if not is_near(game, column_of(FRUIT_TILE), row_of(FRUIT_TILE)):
        game.fruit_timer = dice.choice([0, 1, 500])
    for ghost in [each for each in game.ghosts() if not is_seen(game, each)]:
        elsewhere = (other.game.ghosts()[ghost.who] for other in dice.sample(others, len(others)))
        moved = next(each for each in elsewhere if not is_seen(game, each)).clone()
        moved.reverse = bool(dice.randrange(2))
        setattr(game, GHOST_NAMES[ghost.who], moved)
        game.elroy = dice.randrange(3) if ghost.who == BLINKY else game.elroy
    if twin.decisions and twin.decisions[-1].events.caught_by >= 0:
        last = twin.decisions[-1]
        twin.decisions[-1] = type(last)(last.tick, last.state, last.reply, last.move, last.wait)
        twin.decisions[-1].position = referee.position_at(len(twin.decisions) - 1)
        events = twin.decisions[-1].events
        for name in ("ticks", "points", "dots", "energizers", "ghosts", "fruits"):
            setattr(events, name, getattr(last.events, name))
        events.caught_by, events.caught_at = dice.randrange(4), dice.choice(game.maze.pellets)
    return twin


def test_games_that_differ_only_out_of_sight_give_the_same_requests(questions):
    dice = random.Random(39)
    after_deaths = [q for q in questions if q.decisions and q.decisions[-1].events.caught_by >= 0]
    assert after_deaths
    for referee in [*dice.sample(questions, 40), *after_deaths]:
        twin, before = changed_out_of_sight(referee, questions, dice), dice.choice(questions).game
        assert all_that_is_sent(twin, before) == all_that_is_sent(referee, before)
        assert view_in(1, "maze").request(twin, True) != view_in(1, "maze").request(referee, True)


def test_mazes_that_differ_only_out_of_sight_give_the_same_requests(questions):
    for referee in questions[::25]:
        game, twin = referee.game, referee.clone()
        rows = [list(row) for row in game.maze.layout]
        far = [(x, y) for y in range(2, 29) for x in range(2, 26) if not is_near(game, x, y)]
        x, y = next(
            (x, y)
            for x, y in far
            if rows[y][x - 1 : x + 2] == list("###") and 11 < x < 16 and not 11 < y < 17
        )
        rows[y][x] = "_"
        twin.game.maze = Maze(tuple(map("".join, rows)))
        assert all_that_is_sent(twin, game) == all_that_is_sent(referee, game)
        assert view_in(1, "maze").state(twin.game) != view_in(1, "maze").state(game)


def test_all_that_is_in_sight_is_as_in_the_maze_view(questions):
    fruit_in_sight = set()
    for referee in questions:
        game = referee.game
        whole, fog = (view_in(2, view).request(referee, True) for view in ("maze", "fog"))
        expected = whole | {
            key: [spot for spot in whole[key] if is_near(game, spot["x"], spot["y"])]
            for key in ("pellets", "power_pellets", "ghosts")
        }
        expected["maze"] = masked(game, whole["maze"])
        names = [ghost["name"] for ghost in expected["ghosts"]]
        expected["turning_back"] = [name for name in whole["turning_back"] if name in names]
        expected["fruit"] = whole["fruit"] if is_near(game, 13, 17) else None
        if "blinky" not in names:
            expected["rules"] = whole["rules"].partition(" As few pellets")[0]
        assert fog == expected
        rows = masked(game, view_in(1, "maze").state(game)["maze"])
        for view in (view_in(1, "fog"), view_in(2, "fog")):
            assert view.state(game)["maze"] == rows
            assert "\n".join(["", *rows, ""]) in (text := view.situation(game))
        assert re.findall(r"(?m)^(\w+) is at", text) == [name.title() for name in names]
        assert ("has sped up" in text) == bool(game.elroy and "blinky" in names)
        assert ("No fruit is in sight." in text) == (expected["fruit"] is None)
        fruit_in_sight |= {bool(fog["fruit"])} if whole["fruit"] else set()
    assert fruit_in_sight == {True, False}


def test_an_agent_in_fog_can_neither_look_ahead_nor_learn_where_it_died(tmp_path):
    deaths = []

    def play_turn(turn):
        with pytest.raises(pacbench.UsageError, match="in fog"):
            turn.blind_copy()
        deaths.extend(event for event in turn.events if event["kind"] == "death")
        return turn.question["legal"][0]

    pacbench.record(pacbench.agent_player(lambda: play_turn, view="fog"), tmp_path, seeds=[0])
    told = {"ghost": None, "x": None, "y": None, "text": "A ghost caught him. Lives left: 2."}
    assert deaths[0] == {"kind": "death", "lives": 2, **told}


def test_a_model_that_trains_with_tools_sees_only_fog():
    environment = pacbench.ToolEnvironment("fog", "wild-1")
    texts = [environment.reset(1000)]
    while "game is over" not in texts[-1]:
        texts.append(environment.move(re.findall(r"Call move with (\w+)", texts[-1])[0]))
    assert all("?" * 28 in text for text in texts[:-1])
    assert "A ghost caught him. Lives left: 0." in texts[-1]


def test_the_view_changes_no_move_and_a_review_says_how_it_judges(cli, serve):
    url = serve(first_legal).url
    for view in ("fog", "maze"):
        flags = ("--view", view, "--rules", "wild-1", "--clock", "paused")
        cli("record", url, *flags, "-o", f"{view}.zst").expect(0)
        for command in ("review", "inspect"):
            assert ("full sight" in cli(command, f"{view}.zst").out) == (view == "fog")
    assert lines_of("fog.zst")[-1] == lines_of("maze.zst")[-1]


@pytest.mark.parametrize(
    ("setting", "cause"), [("view=fog", "cannot be asked in fog"), ("memory=notes", "stands alone")]
)
def test_no_way_to_the_quiz_takes_fog_or_a_memory(cli, serve, tmp_path, setting, cause):
    server, (key, value) = serve(first_legal), setting.split("=")
    url = f"{server.url}/v1/chat/completions"
    for output in (["-o", "quiz.jsonl"], ["--dry-run"]):
        cli("quiz", url, f"--{key}", value, *output).expect(2, err=cause)
    (tmp_path / "s.toml").write_text(
        f'quiz = true\n[[players]]\nplayer = "{url}"\n{key} = "{value}"'
    )
    cli("suite", "s.toml", "-o", "study").expect(2, err=cause)
    assert not server.requests


def test_a_position_to_train_on_cannot_be_asked_in_fog():
    (position,) = pacbench.positions(1)
    for ask in (position.question, position.messages):
        with pytest.raises(pacbench.UsageError, match="in fog"):
            ask(view="fog")
