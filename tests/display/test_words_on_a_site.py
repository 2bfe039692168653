"""A site keeps a model's thoughts once, in its replays, and the browser unpacks those."""

import base64
import random
import shutil
from pathlib import Path

import pytest
import zstandard
from playing import KNOWN, ROOT, cycling, lines_of, write_games
from playwright.sync_api import expect

from pacbench.cli import run
from pacbench.web.scripts import joined_modules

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


def test_thoughts_add_little_more_to_a_site_than_to_the_replays(root):
    in_replays = size(root / "replays") - size(root / "without")
    assert size(root / "site") - size(root / "plain-site") < 1.3 * in_replays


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


def test_from_a_disk_it_says_how_to_read_the_words(page, root):
    page.goto((root / "site/entries/wordy/seed-000.html").as_uri())
    expect(page.locator("#words")).to_contain_text("run: pacbench watch seed-000.zst")


def test_the_words_of_another_game_are_not_shown(page, root, host, tmp_path):
    entry = Path(shutil.copytree(root / "site", tmp_path / "site"), "entries/wordy")
    shutil.copy(entry / "seed-003.zst", entry / "seed-000.zst")
    page.goto(f"{host(tmp_path)}/site/entries/wordy/seed-000.html")
    expect(page.locator("#words")).to_contain_text("that file is another game")


def test_the_browser_unpacks_whatever_zstandard_packs(page):
    dice = random.Random(0)
    texts = [
        b"a",
        b"a" * 300_000,
        dice.randbytes(140_000),
        bytes(dice.choices(b"abc", [20, 3, 1], k=200_000)),
        bytes(dice.choices(range(12), k=900)),
        b"".join(b"%d," % number for number in range(60_000)),
        *(" ".join(dice.choices(WORDS, k=words)).encode() for words in (5, 40, 300, 70_000)),
        (KNOWN / "time-cap-a.jsonl").read_bytes(),
    ]
    cases = []
    for text in texts:
        for level in (-3, 1, 12, 19):
            stream = zstandard.ZstdCompressor(level, write_checksum=True).compressobj()
            streamed = stream.compress(text) + stream.flush()
            cases.append([text, streamed if level % 2 else zstandard.compress(text, level)])
    differing = page.evaluate(
        f"""(cases) => {{{joined_modules("zstd/frame.js")}
        const bytesOf = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
        return [...cases.keys()].filter((number) => {{
          const [text, packed] = cases[number].map(bytesOf);
          const found = unpackReplay(packed);
          return found.length !== text.length || found.some((byte, at) => byte !== text[at]);
        }});}}""",
        [[base64.b64encode(each).decode() for each in case] for case in cases],
    )
    assert differing == []
