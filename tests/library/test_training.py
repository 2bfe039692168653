"""Positions to train on, and the reward."""

import pacbench
from pacbench.game.engine.packing import pack_state
from pacbench.game.referee import ANSWER, Reply
from pacbench.game.rulebook import new_referee, start_game
from pacbench.game.seeds import TRAINING_SEEDS
from pacbench.jobs.quizzing import sets
from pacbench.jobs.training import unseen_test


def test_the_quizs_positions_are_the_questions_that_it_asks():
    asked = []

    def player(question):
        asked.append(question)
        return question["legal"][0]

    result = pacbench.quiz(player, "a.jsonl", 8)
    games = pacbench.positions(8)
    assert [game.question() for game in games] == asked[:8]
    rewards = [pacbench.reward(game, game.question()["legal"][0]) for game in games]
    assert sum(rewards) / 8 == result.accuracy


def test_fresh_positions_are_judged_repeatable_and_of_other_seeds():
    games, again, other = (pacbench.positions(3, fresh=True, seed=seed) for seed in (0, 0, 1))
    assert [game.question() for game in games] == [game.question() for game in again]
    assert games[0].seed != other[0].seed
    assert all(game.seed in TRAINING_SEEDS and game.judge().skill for game in games + other)


def test_another_seed_that_plays_out_alike_is_not_fresh():
    is_unseen = unseen_test("classic-1")
    ranked = {pack_state(start_game(seed)) for seed in range(100)}
    twin = next(seed for seed in TRAINING_SEEDS if pack_state(start_game(seed)) in ranked)
    referee = new_referee(twin, "paused", 30_000)
    for _ in range(9):
        referee.play(Reply(ANSWER, choice=referee.legal()[-1]))
    assert not is_unseen(referee)
    assert not is_unseen(sets.positions("quiz-1")[0].referee("quiz-1"))


def test_the_reward_tells_right_from_wrong_from_unreadable():
    (game,) = pacbench.positions(1)  # Up and down are safe, left is not, and right is a wall.
    before = game.question()
    replies = ["Go up.", "left", "right", "Not up.", [{"role": "assistant", "content": "down"}]]
    assert [pacbench.reward(game, reply) for reply in replies] == [1, 0, -1, -1, 1]
    assert pacbench.reward(game, "Go up", cut_off=True) == -1
    assert game.question() == before
