"""A site keeps a model's thoughts in its replays, and packed in their pages."""

import random

import pytest
from playing import ROOT, cycling, lines_of, write_games
from playwright.sync_api import expect

from pacbench.cli import run

WORDS = (ROOT / "LICENSE").read_text("utf-8").split()
ENDING = "so é <img src=x onerror=alert(1)>"


def thinking(referee):
    dice = random.Random(referee.game.seed * 1000 + referee.game.tick)
    reply = cycling(700)(referee)
    reply.thought = " ".join([*dice.choices(WORDS, k=330), ENDING])
    reply.said = f"Move {len(referee.decisions)}."
    return reply


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("wordy")
    write_games(root / "replays" / "wordy", (0, 3, 4), thinking)
    write_games(root / "without" / "wordy", (0, 3, 4), cycling(700))
    for folder, site in [("replays", "site"), ("without", "plain-site")]:
        assert run(["site", str(root / folder), "-o", str(root / site)]) == 0
    return root


def size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_thoughts_add_under_four_times_as_much_to_a_site_as_to_the_replays(root):
    in_replays = size(root / "replays") - size(root / "without")
    assert size(root / "site") - size(root / "plain-site") < 4 * in_replays


@pytest.mark.usefixtures("screen")
def test_a_worst_move_has_the_models_words_and_opens_the_viewer_there(page, root, host):
    page.goto(f"{host(root)}/site/entries/wordy/index.html")
    move = page.locator("#worst-moves li").first
    seed, decision = (int(word.strip(",")) for word in move.locator("a").inner_text().split()[1::2])
    expect(move).to_contain_text(f"{ENDING} It said: Move {decision}.")
    move.locator("a").click()
    expect(page.locator("#decision")).to_have_text(str(decision))
    expect(page.locator("#note")).to_contain_text("Wrong (")
    line = lines_of(root / f"replays/wordy/seed-00{seed}.zst")[decision + 1]
    expect(page.locator("#words")).to_have_text(
        f"It thought: {line['thought']}It said: {line['said']}"
    )


def test_the_words_are_there_from_a_disk_too(page, root):
    page.goto((root / "site/entries/wordy/seed-000.html").as_uri())
    expect(page.locator("#words")).to_contain_text(f"{ENDING}It said: Move 0.")
