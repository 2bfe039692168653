import random
import shutil

from playing import ODDS_PLAYER, ROOT, play, relabel
from servers import Response, except_at, first_legal, nearest_pellet

from pacbench.referee import ANSWER, Reply
from pacbench.seeds import file_name


def test_it_passes_the_endpoint_that_made_the_run(cli, serve):
    url = serve(first_legal).url
    cli("record", url, "-o", "run", "--seeds", "0-9")
    ran = cli("audit", "run", url, "--sample", 50, "--fresh", 10, "--seed", 1)
    ran.expect(0, out="100.0% of 50 questions (95% interval 92.9% to 100.0%); chance is 3")
    assert "claimed median" in ran.out
    assert "on 10 unseen seeds" in ran.out


def test_it_fails_search_games_under_an_endpoints_name(cli, serve, tmp_path):
    (tmp_path / "run").mkdir()
    for seed in range(2):
        shutil.copy(ROOT / "replays" / "bot-search" / file_name(seed), "run")
    relabel(tmp_path / "run", player=ODDS_PLAYER)
    cli("verify", "run").expect(0)
    ran = cli("audit", "run", serve(nearest_pellet).url)
    ran.expect(1, out="agreement is clearly below 90%")


def test_fresh_seeds_expose_a_best_of_five_run(cli, serve, tmp_path):
    dice = random.Random(0)

    def best_of_five(seed):
        def ask(referee):
            return Reply(ANSWER, 1, {dice.choice(referee.legal()): 1.0})

        return max((play(seed, ask) for _ in range(5)), key=lambda replay: replay.ending.score)

    (tmp_path / "run").mkdir()
    for seed in range(25):
        (tmp_path / "run" / file_name(seed)).write_bytes(best_of_five(seed).to_bytes())
    url = serve(lambda request: {dice.choice(request.body["legal"]): 1}).url
    command = ("audit", "run", url, "--sample", 20, "--min-agreement", 0, "--seed", 0)
    cli(*command).expect(0)
    ran = cli(*command, "--fresh", 30)
    ran.expect(1, out="unseen seeds score clearly less")


def test_a_broken_endpoint_is_a_stop_and_no_accusation(cli, serve):
    cli("record", serve(first_legal).url, "-o", "game.zst")
    ran = cli("audit", "game.zst", serve(except_at(range(999), lambda _: Response(b"?"))).url)
    assert (ran.code, ran.out) == (3, "")


def test_a_newer_prompt_is_named(cli, serve, tmp_path):
    url = serve(first_legal).url
    cli("record", url, "-o", "game.zst")
    relabel(tmp_path, player=ODDS_PLAYER | {"prompt": 7})
    assert "whose prompt is 7" in cli("audit", "game.zst", url).err
