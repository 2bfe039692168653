import hashlib
import json
import os
import re
import shutil

import pytest
from playing import cycling, rewrite, write_games


@pytest.fixture
def runs(tmp_path):
    for name in ("one", "Two #2"):
        write_games(tmp_path / "replays" / name, range(3), cycling(1500))
    return tmp_path / "replays"


def test_every_link_is_relative_and_leads_somewhere(cli, runs, tmp_path):
    cli("site", "-o", "site").expect(0)
    pages = list(tmp_path.glob("site/**/*.html"))
    assert len(pages) == 1 + 2 * 4
    for page in pages:
        for link in re.findall(r'(?:href|src)="([^"#]+)', page.read_text("utf-8")):
            assert link.startswith("data:") or (page.parent / link).is_file()
            assert not link.startswith("/")
    downloaded = tmp_path / "site/entries/one/seed-001.zst"
    assert downloaded.read_bytes() == (runs / "one/seed-001.zst").read_bytes()


def test_a_rebuild_removes_only_its_own_stale_files(cli, runs, tmp_path):
    cli("site", "-o", "site")
    mine = [
        tmp_path / "site/CNAME",
        tmp_path / "site/entries/one/seed-000.zst",
        tmp_path / "outside",
    ]
    for path in mine:
        path.write_text("mine")
    ledger = tmp_path / "site/.pacbench-site.json"
    hash_of_mine = hashlib.sha256(b"mine").hexdigest()
    ledger.write_text(json.dumps(json.loads(ledger.read_text()) | {"../outside": [hash_of_mine]}))
    shutil.rmtree(runs / "one")
    cli("site", "-o", "site").expect(0)
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert os.listdir("site/entries/one") == ["seed-000.zst"]


def test_it_does_not_overwrite_anothers_page(cli, runs, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    ran = cli("site", "-o", ".")
    ran.expect(1, err="index.html is in the way")
    assert sorted(os.listdir()) == ["index.html", "replays"]


def test_a_forged_game_stops_the_build(cli, runs):
    rewrite(runs / "one/seed-001.zst", lambda lines: lines[-1].update(score=99_999))
    assert (cli("site", "-o", "site").code, os.listdir()) == (1, ["replays"])
