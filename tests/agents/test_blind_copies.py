import pickle

import pytest

import pacbench


def played_out(game):
    while not game.over:
        game.answer(game.question("routes")["legal"][0])
    return game.result().digest


@pytest.mark.parametrize("rules", ["classic-1", "wild-1"])
def test_a_blind_copy_stands_at_the_same_question_and_has_a_future_of_its_own(rules):
    game = pacbench.Game(1234, rules=rules)
    assert game.blind_copy().question() == game.question()
    futures = [played_out(game.blind_copy()) for _ in range(5)]
    assert len({played_out(game.copy()), *futures}) == 6
    assert played_out(game.blind_copy(1)) == futures[0]
    assert game.blind_copy(0).seed == pacbench.Game(99).blind_copy(0).seed


def test_blue_ghosts_turn_otherwise_in_it():
    def ghosts_a_little_later(game):
        for _ in range(3):
            game.answer(game.question("routes")["legal"][0])
        return str(game.question("routes")["ghosts"])

    game = next(g for g in pacbench.positions(400) if g.question()["frightened_ticks"] > 300)
    assert len({ghosts_a_little_later(game.copy()) for _ in range(8)}) == 1
    assert len({ghosts_a_little_later(game.blind_copy()) for _ in range(8)}) > 1


def test_it_cannot_pass_for_a_real_game():
    played_out(blind := pacbench.Game(7).blind_copy().copy())
    for keep in (pickle.dumps, lambda game: game.save("game.zst")):
        with pytest.raises(pacbench.PacbenchError, match="a blind copy cannot be"):
            keep(blind)
