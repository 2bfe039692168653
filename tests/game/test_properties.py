import itertools
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, strategies as st
from playing import KNOWN, as_text, cycling, lines_of, play, settings_of

from pacbench.errors import ManifestError, ReplayError
from pacbench.game.engine import state
from pacbench.game.engine.actors import EATEN, EYES, ROAMING, Actor
from pacbench.game.engine.game import take_turn
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.referee import ANSWER, MAX_SEED, TIMEOUT, Reply
from pacbench.game.replay.manifest import parse_manifest
from pacbench.game.replay.verification import load_replay, verify_bytes

seeds = st.integers(0, MAX_SEED)
inputs = st.lists(
    st.tuples(
        st.sampled_from(["odds", "odds", "odds", "choice", "timeout", "error", "invalid"]),
        st.integers(0, 2000),
        st.lists(st.floats(1e-300, 1e300), min_size=4, max_size=4),
        st.text(max_size=20),
    ),
    min_size=1,
    max_size=30,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=5,
)
GOOD = play(0, cycling(1500)).to_bytes()
DECISIONS = len(lines_of(GOOD)) - 2
indexes = st.integers(0, DECISIONS - 1)


def scripted(script):
    steps = itertools.cycle(script)

    def ask(referee):
        kind, latency, weights, detail = next(steps)
        if kind == "odds":
            return Reply(ANSWER, latency, dict(zip(DIRECTION_NAMES, weights, strict=True)))
        if kind == "choice":
            return Reply(ANSWER, latency, choice=referee.legal()[latency % len(referee.legal())])
        return Reply(kind, 2000 if kind == TIMEOUT else latency, detail=detail)

    return ask


@given(seeds, st.sampled_from(["realtime", "paused"]), inputs)
def test_any_inputs_record_round_trip_and_verify(seed, clock, script):
    recorded = play(seed, scripted(script), settings_of(clock, 2000))
    verified = verify_bytes(recorded.to_bytes())
    assert verified.ending == recorded.ending
    assert verified.to_bytes() == recorded.to_bytes()


@given(seeds, inputs)
def test_nobody_enters_a_wall_and_the_score_adds_up(seed, script):
    points = {
        state.ATE_DOT: {10},
        state.ATE_ENERGIZER: {50},
        state.ATE_GHOST: {200, 400, 800, 1600},
    }
    points[state.ATE_FRUIT] = {100, 300, 500, 700}
    events = []

    def check_places(game):
        in_maze = [ghost for ghost in game.ghosts() if ghost.state in (ROAMING, EATEN, EYES)]
        for actor in [game.pacman, *in_maze]:
            assert game.maze.exits[actor.y // 8 * 32 + actor.x // 8]
            assert actor.x % 8 == 3 or actor.y % 8 == 4
        for ghost in set(game.ghosts()) - set(in_maze):
            assert (ghost.x == 111 and 92 <= ghost.y <= 120) or (
                95 <= ghost.x <= 127 and 112 <= ghost.y <= 120
            )

    referee = settings_of("paused", 2000).referee(seed)
    game, ask = referee.game, scripted(script)
    game.on_tick = check_places
    game.on_event = lambda _, kind, worth, ghost: events.append((kind, worth))
    while not game.is_over():
        referee.play(ask(referee))
    assert all(worth in points.get(kind, {0}) for kind, worth in events)
    assert game.score == sum(worth for _, worth in events)
    eaten = sum(kind in (state.ATE_DOT, state.ATE_ENERGIZER) for kind, _ in events)
    assert eaten == 244 * game.level.number - sum(game.pellets)


def everything_in(thing):
    fields = {name: getattr(thing, name) for name in dir(thing) if not name.startswith("_")}
    return {
        name: everything_in(value) if isinstance(value, Actor) else value
        for name, value in fields.items()
        if not callable(value)
    }


def test_a_clone_is_whole_and_independent():
    for referee, _ in load_replay(str(KNOWN / "mixed-b.jsonl")).questions():
        before = everything_in(referee.game) | {"pellets": bytes(referee.game.pellets)}
        clone = referee.game.clone()
        assert everything_in(clone) == before
        take_turn(clone, referee.exits()[0], 0)
        assert everything_in(referee.game) == before


def refusal(lines):
    with pytest.raises(ReplayError) as caught:
        verify_bytes(as_text(lines))
    return str(caught.value)


def altered(value):
    return value + 1 if isinstance(value, int) else value[::-1] + "0"


@given(indexes, st.sampled_from(["tick", "state", "move", "wait"]))
def test_a_changed_decision_field_is_refused_at_its_place(index, field):
    lines = lines_of(GOOD)
    tick = lines[index + 1]["tick"]
    lines[index + 1][field] = altered(lines[index + 1][field])
    assert refusal(lines).startswith(f"decision {index}, tick {tick}: {field} is recorded as ")


@pytest.mark.parametrize("field", lines_of(GOOD)[-1])
def test_a_changed_end_field_is_refused(field):
    lines = lines_of(GOOD)
    lines[-1][field] = altered(lines[-1][field])
    assert f": {field} is recorded as " in refusal(lines)
    assert refusal(lines).startswith("end line")


@given(indexes)
def test_a_dropped_decision_is_refused_at_its_place(index):
    lines = lines_of(GOOD)
    del lines[index + 1]
    assert refusal(lines).startswith(f"decision {index},")


@given(indexes)
def test_an_added_decision_is_refused_at_its_place(index):
    lines = lines_of(GOOD)
    lines.insert(index + 1, lines[index + 1])
    assert refusal(lines).startswith(f"decision {index + 1},")


@given(st.lists(indexes, min_size=2, max_size=2, unique=True))
def test_reordered_decisions_are_refused_at_the_first(pair):
    lines = lines_of(GOOD)
    first, second = pair[0] + 1, pair[1] + 1
    lines[first], lines[second] = lines[second], lines[first]
    assert refusal(lines).startswith(f"decision {min(pair)},")


def assert_refused_or_unchanged(data):
    with suppress(ReplayError):
        assert verify_bytes(data).ending._asdict() == lines_of(GOOD)[-1]


@given(st.binary(), st.booleans())
def test_no_bytes_crash_the_reader(data, is_compressed):
    with pytest.raises(ReplayError):
        verify_bytes(zstandard.compress(data) if is_compressed else data)


@given(st.integers(0, len(GOOD) - 1), st.integers(0, 7))
def test_no_flipped_bit_changes_a_verified_game(place, bit):
    data = bytearray(GOOD)
    data[place] ^= 1 << bit
    assert_refused_or_unchanged(bytes(data))


@pytest.mark.parametrize("line", [0, 1, -1])
@given(st.data(), json_values)
def test_no_value_in_any_field_crashes_the_reader(line, data, value):
    lines = lines_of(GOOD)
    notes = ["choice", "detail", "retries", "tokens_in", "cost_usd", "served_by"]
    lines[line][data.draw(st.sampled_from([*lines[line], *notes]))] = value
    assert_refused_or_unchanged(as_text(lines))


@given(st.sampled_from(["name", "by", "url", "recorded"]), json_values | st.text())
def test_a_manifest_is_refused_or_survives_rewriting(field, value):
    fields = {"name": "A", "by": "a", "url": None, "recorded": "2026-12-25", field: value}
    with suppress(ManifestError):
        manifest = parse_manifest(as_text([fields]))
        assert parse_manifest(manifest.to_bytes()) == manifest
