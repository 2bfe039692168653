import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from playing import KNOWN, lines_of, played
from servers import first_legal

import pacbench
from pacbench.game.engine.lattice import wild_layout
from pacbench.game.seeds import QUIZ_SEEDS
from pacbench.gym import ACTIONS, encode
from pacbench.jobs import training

NAME = "pacbench.gym:PacBench-v0"
both = pytest.mark.parametrize("observation", ["routes", "grid"])


@both
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes(observation):
    check_env(gymnasium.make(NAME, observation=observation, render_mode="rgb_array").unwrapped)


@pytest.mark.parametrize("latency_ms", [0, 700, 2500])
def test_rewards_add_up_to_the_verified_score(latency_ms):
    env = gymnasium.make(NAME, latency_ms=latency_ms)
    _, info = env.reset(seed=1)
    env.action_space.seed(1)
    steps = []
    while not env.unwrapped.game.over:
        action = env.action_space.sample()
        is_legal = info["action_mask"][action]
        observation, reward, terminated, truncated, info = env.step(action)
        assert info["backup"] == (not is_legal or latency_ms > 2000)
        assert observation in env.observation_space
        steps.append((reward, info["died"], info["backup"], terminated, truncated))
    env.unwrapped.game.save("game.zst")
    result = pacbench.verify("game.zst")
    assert [sum(column) for column in zip(*steps, strict=True)] == [
        result.score,
        3,
        result.backups,
        1,
        0,
    ]
    assert any(
        line["wait"] for line in lines_of("game.zst")[1:-1] if line["outcome"] == "answer"
    ) == (latency_ms == 700)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_the_time_cap_truncates():
    header, *decisions, end = lines_of(KNOWN / "time-cap-a.jsonl")
    env = gymnasium.make(NAME)
    env.reset(options={"game": header["seed"]})
    *_, last = (env.step(ACTIONS.index(decision["move"])) for decision in decisions)
    assert (last[2], last[3], last[4]["score"]) == (False, True, end["score"])


@both
def test_a_served_policy_sees_what_it_was_trained_on(cli, serve, observation):
    server = serve(first_legal)
    cli("record", server.url, "-o", "game.zst", "--seeds", 7).expect(0)
    env = gymnasium.make(NAME, observation=observation)
    seen, _ = env.reset(options={"game": 7})
    for request in played(server):
        assert np.array_equal(encode(request.body, observation), seen)
        mask = env.unwrapped.action_masks()
        assert [way for way, is_open in zip(ACTIONS, mask, strict=True) if is_open] == request.body[
            "legal"
        ]
        seen, *_ = env.step(int(mask.argmax()))


def test_the_grid_shows_the_maze():
    question = pacbench.Game(0).question()
    walls, pellets, power, _, pacman, dangerous, *_ = encode(question, "grid") > 0
    assert (pellets.sum(), power.sum(), (walls & pellets).sum()) == (240, 4, 0)
    assert np.argwhere(pacman).tolist() == [[question["pacman"]["y"], question["pacman"]["x"]]]
    assert dangerous[question["ghosts"][0]["y"], question["ghosts"][0]["x"]]


def test_seeded_resets_repeat_and_avoid_the_tests():
    def games(env):
        return [env.reset(seed=5)[1]["game"], *(env.reset()[1]["game"] for _ in range(50))]

    drawn = games(gymnasium.make(NAME))
    assert drawn == games(gymnasium.make(NAME))
    assert len(set(drawn)) == 51
    assert 99 < min(drawn) < max(drawn) < QUIZ_SEEDS.start


def test_sync_and_async_vectors_agree():
    def rewards(mode):
        envs = gymnasium.make_vec(NAME, 2, vectorization_mode=mode)
        _, info = envs.reset(seed=3)
        found = []
        for _ in range(80):  # Past the end of a game.
            _, reward, *_, info = envs.step(info["action_mask"].argmax(1))
            found.append(reward.tolist())
        envs.close()
        return found

    assert rewards("sync") == rewards("async")


def test_a_pickled_environment_goes_on_alike():
    env = gymnasium.make(NAME, render_mode="ansi")
    env.reset(seed=2)
    env.step(1)
    twin = pickle.loads(pickle.dumps(env))
    assert [twin.step(way)[1] for way in (0, 1, 2, 3)] == [env.step(way)[1] for way in (0, 1, 2, 3)]
    assert twin.render() == env.render()
    assert env.render().count("P") == 1


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: gymnasium.make(NAME, observation="pixels"),
        lambda: gymnasium.make(NAME, latency_ms=-1),
        lambda: gymnasium.make(NAME).reset(options={"seed": 7}),
        lambda: gymnasium.make(NAME).unwrapped.step(-1),
        lambda: encode(pacbench.Game().question("routes"), "grid"),
    ],
)
def test_a_mistake_is_named(mistake):
    with pytest.raises(pacbench.UsageError):
        mistake()


def test_without_the_extra_it_says_what_to_install():
    script = "import sys; sys.modules['gymnasium'] = None; import pacbench.gym"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert 'pip install ".[gym]"' in done.stderr


def test_each_wild_episode_has_a_new_maze_and_never_a_reserved_one(monkeypatch):
    env = gymnasium.make("pacbench.gym:PacBench-v0", rules="wild-1", observation="grid")
    first, info = env.reset(seed=0)
    walls = {first[0].tobytes(), *(env.reset()[0][0].tobytes() for _ in range(19))}
    assert (len(walls), env.unwrapped.game.rules) == (20, "wild-1")
    reserved = training._reserved_walls("wild-1", wild_layout)
    assert all(training._walls(wild_layout(seed)) in reserved for seed in (0, 99, 3_000_000_000))
    first_walls = training._walls(wild_layout(info["game"]))
    monkeypatch.setattr(training, "_reserved_walls", lambda *_: {first_walls})
    assert env.reset(seed=0)[1]["game"] != info["game"]
