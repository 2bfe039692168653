"""A player's settings are defined once, and everything else follows from that."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playing import ROOT, lines_of
from writers import CHAT, writer

import pacbench
from pacbench.game.replay.player_info import STORED_SETTINGS

NEW_FIELD = '    top_p: float | None = setting("Nucleus sampling.", limits=(0, 1))\n'
USES_IT = """
import sys, pacbench
from pathlib import Path
from pacbench.cli import run
from pacbench.web.briefing import Briefing
from pacbench.ranking.entries import load_entries

url = sys.argv[1]
flags = ["--seeds", "1", "--view", "routes", "--clock", "paused"]
assert run(["record", url, "-o", "replays/flag", "--top-p", "0", *flags]) == 0
assert run(["record", url, "-o", "refused", "--top-p", "2", *flags]) == 2
assert run(["record", "bot:greedy", "-o", "refused", "--top-p", "0"]) == 2
assert run(["record", url, "-o", "refused", "--protocol", "odds", "--top-p", "0"]) == 2
player = pacbench.endpoint(url, view="routes", top_p=0.25)
pacbench.record(player, "keyword", seeds=[1], clock="paused")
Path("s.toml").write_text(
    f'seeds = "1"\\nclock = "paused"\\n[[players]]\\nplayer = "{url}"\\nname = "m"\\ntop_p = 0.5'
)
sys.modules["matplotlib"] = None  # Figures take seconds.
assert run(["suite", "s.toml", "-o", "suite"]) == 0
briefing = Briefing(load_entries(Path("replays"), print)[0])
print(briefing.facts, briefing.command)
print(pacbench.endpoint(url).with_settings_of(player.info))
"""


def test_one_new_field_reaches_the_flags_the_library_suites_headers_and_the_site(serve):
    shutil.copytree(Path(pacbench.__file__).parent, "pacbench")
    model = Path("pacbench/player_settings.py")
    model.write_text(model.read_text().replace("    max_tokens: ", f"{NEW_FIELD}    max_tokens: "))
    command = [sys.executable, "-c", USES_IT, serve(writer()).url + CHAT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    folders = {"replays/flag": 0, "keyword": 0.25, "suite/m-full-classic-1": 0.5}
    for folder, value in folders.items():
        assert lines_of(f"{folder}/seed-001.zst")[0]["player"]["top_p"] == value
    assert "--top-p must be a number from 0 to 1" in done.stderr
    assert "--top-p is for endpoints, not for a bot" in done.stderr
    assert "--top-p is for the chat protocol" in done.stderr
    for shown in ("'Top p': '0.0'", "--top-p 0.0", "top_p=0.25"):
        assert shown in done.stdout


def test_a_suite_takes_json_as_text_since_toml_has_no_null(serve):
    server = serve(writer())
    table = f"player = '{server.url + CHAT}', extra_body = '{{\"temperature\": null}}'"
    Path("s.toml").write_text(f"players = [{{{table}}}]")
    pacbench.suite("s.toml", "out", dry_run=True)
    assert {"temperature" in request.body for request in server.requests} == {False}


@pytest.mark.parametrize("typed", ["2", "@mine", "mine.txt"])
def test_a_number_or_a_files_name_is_never_sent_as_the_template(typed):
    with pytest.raises(pacbench.UsageError, match="a number or a template's text"):
        pacbench.chat_player(print, view="image", prompt=typed)


def test_a_stored_setting_defaults_to_what_an_older_header_means():
    assert {each.default for each in STORED_SETTINGS.values()} == {None}


@pytest.mark.parametrize(
    ("make", "first", "own", "foreign"),
    [
        (pacbench.endpoint, "url", "api_key", "dtype"),
        (pacbench.hf_player, "name", "dtype", "price"),
        (pacbench.chat_player, "function", "price", "think"),
        (pacbench.agent_player, "make", "system", "stream"),
    ],
)
def test_help_shows_the_keywords_that_each_player_takes(make, first, own, foreign):
    shown = inspect.signature(make).parameters
    assert (next(iter(shown)), own in shown, foreign in shown) == (first, True, False)
    with pytest.raises(TypeError, match=rf"^{make.__name__}\(\) .* '{foreign}'"):
        make("x", **{foreign: None})


@pytest.mark.slow
def test_a_type_checker_sees_the_keywords():
    Path("user.py").write_text(
        "import pacbench\n"
        "pacbench.record(pacbench.endpoint(url='x', think=5, patience=1.5), 'run')\n"
        "pacbench.chat_player(lambda messages: messages[0]['content'], prompt=2)\n"
        "pacbench.endpoint('x', max_tokens='5')\n"
        "pacbench.hf_player('x', price=(1, 2))\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", Path("user.py").resolve()]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    assert [line.split(":")[1] for line in found if ": error:" in line] == ["4", "5"], found
