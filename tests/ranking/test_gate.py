import os
import random
import shutil

import pytest
from playing import (
    ODDS_PLAYER,
    ROOT,
    cycling,
    lines_of,
    relabel,
    rewrite,
    settings_of,
    write_games,
    write_manifest,
)
from repositories import commit, git, replace_games, start_pull_request
from servers import first_legal

from pacbench.game.referee import Reply
from pacbench.ranking import entries


@pytest.fixture
def entry(replays):
    return start_pull_request(replays)


@pytest.fixture
def gate(cli):
    return lambda *flags: cli(
        "gate", "--base", "main", "--head", "pull", "--author", "Alice", *flags
    )


@pytest.fixture
def summary(monkeypatch, tmp_path_factory):
    path = tmp_path_factory.mktemp("runner") / "summary.md"
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    return lambda: path.read_text("utf-8")


def test_a_good_submission_gets_its_score_and_rank(gate, entry, summary):
    commit()
    git("switch", "--quiet", "main")  # It reads objects, not the working tree.
    ran = gate()
    assert (ran.code, ran.out.splitlines()[-1]) == (0, "Passed.")
    for text in (ran.out, summary()):
        assert "over 100 verified games. It would take rank 1" in text
        assert "cannot prove who or what chose the moves" in text


def test_a_pull_request_without_replays_passes(gate, entry):
    shutil.rmtree(entry)
    (entry.parent.parent / "code.py").write_text("raise SystemExit")
    commit()
    ran = gate()
    ran.expect(0, out="Nothing under replays/ changed")


def forge_score(entry):
    rewrite(entry / "seed-007.zst", lambda lines: lines[-1].update(score=99_999))


def other_deadline(entry):
    relabel(entry, deadline_ms=5000)


def mix_settings(entry):
    write_games(entry, [0], cycling(1400), settings_of(model="b"))


def copy_bobs_games(entry):
    for seed in range(51):
        shutil.copy(entry.parent / "slower" / f"seed-{seed:03}.zst", entry)


def bobs_games_until(share, bob):
    """Then they turn another way, so that no game ends as Bob's does."""

    def copy(entry):
        for seed in range(100):
            bobs = lines_of(entry.parent / "slower" / f"seed-{seed:03}.zst")[1:-1]
            turn = int((len(bobs) - 1) * share)

            def ask(referee, bobs=bobs, turn=turn):
                reply = bob(referee)
                if len(referee.decisions) == turn:
                    other = next(way for way in referee.legal() if way != bobs[turn]["move"])
                    reply.odds = {other: 1.0}
                return reply

            write_games(entry, [seed], ask)

    return copy


def take_over_bobs_entry(entry):
    replace_games(entry.parent / "slower", entry)
    write_manifest(entry.parent / "slower", "Slower", "alice")
    shutil.rmtree(entry)


def remove_bobs_entry(entry):
    shutil.rmtree(entry)
    shutil.rmtree(entry.parent / "slower")


def nest_a_game(entry):
    write_games(entry / "more", [0], cycling(1400))


def add_to_line(number, **fields):
    return lambda entry: rewrite(entry / "seed-000.zst", lambda lines: lines[number].update(fields))


def postdate(entry):
    path = entry / "submission.json"
    path.write_text(path.read_text().replace("2026-12-25", "2099-01-01"))


GREEDY_FOR_TOKENS = {"protocol": "chat", "parameters": {"model": "huge", "n": 8}}
HUGE = "x" * 1_200_000
ALWAYS = {
    "a forged score": (forge_score, "seed-007.zst: it does not verify: end line"),
    "a missing seed": (lambda e: (e / "seed-050.zst").unlink(), "missing seeds 50. Run the same"),
    "an extra seed": (lambda e: write_games(e, [100], cycling(1400)), "extra seeds 100. Remove"),
    "a repeat": (lambda e: shutil.copy(e / "seed-001.zst", e / "seed-002.zst"), "repeats seed 1"),
    "a wrong name": (lambda e: (e / "seed-005.zst").rename(e / "5.zst"), "Rename it to seed-005"),
    "mixed settings": (mix_settings, 'seed-000.zst: the settings are mixed: its model is "b"'),
    "another deadline": (other_deadline, "a deadline of 5000 ms, not 2000"),
    "an unknown protocol": (lambda e: relabel(e, player={"protocol": "x"}), "unknown protocol"),
    "an unknown prompt": (lambda e: relabel(e, player=ODDS_PLAYER | {"prompt": 7}), "prompt 7"),
    "an unknown view": (lambda e: relabel(e, player=ODDS_PLAYER | {"view": "x" * 9999}), "view"),
    "a huge header": (add_to_line(0, player=ODDS_PLAYER | {"view": HUGE}), "over 64 KiB"),
    "a huge note": (add_to_line(1, served_by=HUGE), "a note of 1,200,000 characters"),
    "a huge unknown field": (add_to_line(1, later=HUGE), "fields that pacbench does not know"),
    "macOS metadata": (lambda e: (e / "._seed-000.zst").write_text("x"), "Remove it with `git rm`"),
    "a bad manifest": (lambda e: (e / "submission.json").write_text("{\n x"), "line 2, column 2"),
    "no manifest": (lambda e: (e / "submission.json").unlink(), "no submission.json"),
    "a bad id": (lambda e: e.rename(e.parent / "My_Model"), "not a valid id"),
    "a device's id": (lambda e: e.rename(e.parent / "aux.v2"), "Windows reserves"),
    "a dot at the end": (lambda e: e.rename(e.parent / "mine."), "not a valid id"),
    "a taken name": (lambda e: write_manifest(e, "SLOW er", "alice"), "already taken"),
    "a Cyrillic twin": (lambda e: write_manifest(e, "Sl\u043ewer", "alice"), "already taken"),
    "a padded twin": (lambda e: write_manifest(e, "Slower\u3164", "alice"), "already taken"),
    "a blank name": (lambda e: write_manifest(e, "\u2800\u3164", "alice"), "it is invisible"),
    "a label": (lambda e: write_manifest(e, "bot:search (baseline)", "alice"), 'says "baseline"'),
    "a status": (lambda e: write_manifest(e, "Mine C0NF\u0406RMED", "alice"), 'says "confirmed"'),
    "a day to come": (postdate, "2099-01-01, which has not come yet"),
    "chosen parameters": (lambda e: relabel(e, player=GREEDY_FOR_TOKENS), "unknown parameters"),
    "a stray file": (lambda e: (e / "notes.txt").write_text("hi"), "notes.txt: it is a stray"),
    "a stray folder": (nest_a_game, "more/seed-000.zst: it is a stray"),
    "a loose file": (lambda e: (e.parent / "x.zst").write_text("hi"), "x.zst: it is a stray"),
    "a huge blob": (lambda e: (e / "seed-001.zst").write_bytes(bytes(2**20 + 1)), "too large"),
}
UNLESS_MAINTAINER = {
    "other changes": (lambda e: (e.parent.parent / "README.md").unlink(), "outside the entry's"),
    "two entries": (lambda e: write_manifest(e.parent / "slower", "B", "bob"), "for each entry"),
    "a baseline": (lambda e: relabel(e, player={"protocol": "bot"}), "it is a baseline"),
    "a copy": (copy_bobs_games, "games have the same digests as the entry slower"),
    "another's login": (lambda e: write_manifest(e, "Slow", "eve"), '"by" is eve'),
    "no login": (lambda e: write_manifest(e, "Slow", None), "with --by Alice"),
    "a takeover": (take_over_bobs_entry, "the entry is by bob, not Alice"),
    "a removal": (remove_bobs_entry, "the entry is by bob, not Alice"),
}


@pytest.mark.parametrize("fault", [*ALWAYS, *UNLESS_MAINTAINER])
def test_each_refusal_says_what_to_do(gate, entry, summary, fault):
    spoil, message = (ALWAYS | UNLESS_MAINTAINER)[fault]
    spoil(entry)
    commit()
    ran = gate("--maintainer", "carol")
    annotations = [line for line in ran.out.splitlines() if line.startswith("::error file=")]
    ran.expect(1)
    assert any(message in line for line in annotations), ran.out
    assert summary().startswith("## Submission refused")
    assert len(summary() + ran.out) < 50_000
    assert gate("--maintainer", "carol", "--maintainer", "ALICE").code == (fault in ALWAYS)


@pytest.mark.parametrize("path", ["replays/slow/seed-000.zst", "replays/other"])
@pytest.mark.parametrize(
    ("mode", "cause"), [("120000", "symlink"), ("160000", "submodule"), ("100755", "executable")]
)
def test_only_plain_files_pass(gate, entry, path, mode, cause):
    commit()
    oid = git("rev-parse", "HEAD" if cause == "submodule" else "HEAD:README.md")
    git("update-index", "--add", "--cacheinfo", f"{mode},{oid},{path}")
    git("commit", "--quiet", "--message", "Change")
    ran = gate("--maintainer", "alice")
    ran.expect(1, out=f"{path}: it is").expect(1, out=cause)


def test_an_author_may_update_and_remove_their_own_entry(gate, entry):
    commit()
    for change in [
        lambda: write_manifest(entry, "Renamed", "alice"),
        lambda: shutil.rmtree(entry),
    ]:
        git("branch", "--force", "main")
        change()
        commit()
        gate().expect(0)


def move_the_base(change):
    commit()
    git("switch", "--quiet", "main")
    change()
    commit()


def test_later_commits_on_the_base_are_not_blamed_on_the_pull_request(gate, entry):
    def change():
        (entry.parent.parent / "README.md").write_text("Newer")
        write_manifest(entry.parent / "slower", "Renamed", "bob")

    move_the_base(change)
    gate().expect(0)


@pytest.mark.parametrize(("memory", "code"), [("notes", 0), ("history", 1)])
def test_an_author_may_use_one_name_for_each_memory(gate, entry, memory, code):
    def enter_it_with_history():
        relabel(entry.parent / "slower", player={"protocol": "chat", "memory": "history"})
        write_manifest(entry.parent / "slower", "Slow", "alice")

    relabel(entry, player={"protocol": "chat", "prompt": 3, "memory": memory})
    move_the_base(enter_it_with_history)
    gate().expect(code, out="already taken" * code)


def test_a_name_taken_since_the_branch_point_is_refused(gate, entry):
    move_the_base(lambda: write_manifest(entry.parent / "slower", "Slow", "bob"))
    assert "already taken" in gate().out


@pytest.mark.parametrize(("by", "cause"), [("bob", "id is taken"), ("alice", "Update your branch")])
def test_an_id_taken_since_the_branch_point_is_refused(gate, entry, by, cause):
    move_the_base(lambda: write_manifest(shutil.copytree(entry.parent / "slower", entry), "X", by))
    assert cause in gate().out


@pytest.mark.parametrize("branches", ["--no-single-branch", "--single-branch"])
def test_a_shallow_history_is_named(cli, entry, tmp_path, monkeypatch, branches):
    move_the_base(lambda: None)
    git("clone", "--quiet", "--depth", 1, branches, tmp_path.as_uri(), "clone")
    monkeypatch.chdir("clone")
    ran = cli("gate", "--base", "origin/main", "--head", "origin/pull")
    ran.expect(1, err="too shallow").expect(1, err="fetch-depth: 0")


def test_another_folder_from_a_subdirectory(gate, entry, monkeypatch):
    forge_score(entry)
    (entry.parent.parent / "data").mkdir()
    shutil.move(entry, "data/board-entry")
    commit()
    monkeypatch.chdir("replays")
    gate().expect(0)
    assert "data/board-entry/seed-007.zst: it does not verify" in gate("--dir", "./data/").out


@pytest.mark.parametrize("flags", [("--head", "nowhere"), ("--head=--all",), ("--dir", "../x")])
def test_wrong_usage(gate, entry, flags):
    gate(*flags).expect(2)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot hold such a file name")
def test_a_file_name_cannot_issue_workflow_commands(gate, entry, summary):
    (entry / "a,b\n::add-mask::x ##[group]%0A<img src=x>").write_text("")
    commit()
    ran = gate()
    (command,) = [line for line in ran.out.splitlines() if line.lstrip().startswith("::")]
    assert command.startswith(
        "::error file=replays/slow/a%2Cb %3A%3Aadd-mask%3A%3Ax ## [group]%250A"
    )
    assert "##[" not in ran.out
    assert "<img" not in summary()


def test_entries_on_the_base_are_ranked_at_their_word_and_not_simulated(gate, entry):
    def raise_bobs_scores():
        for path in (entry.parent / "slower").glob("*.zst"):
            rewrite(path, lambda lines: lines[-1].update(score=99_999))

    move_the_base(raise_bobs_scores)
    gate().expect(0, out="It would take rank 2")


def test_an_unreadable_entry_on_the_base_blocks_nobody(gate, entry):
    move_the_base(lambda: (entry.parent / "slower" / "seed-000.zst").write_text("?"))
    gate().expect(0, out="leaves out a broken entry of the base")


def test_a_copy_with_other_last_moves_is_refused(gate, entry):
    """Bob's games are played promptly here, so that each last move matters."""
    write_games(entry.parent / "slower", range(100), cycling(0))
    git("add", "replays/slower")
    git("commit", "--quiet", "--message", "Speed up")
    git("branch", "--force", "main")
    bobs_games_until(1, cycling(0))(entry)
    commit()
    gate().expect(1, out=" decisions of slower. Submit your own")
    gate("--maintainer", "alice").expect(0, out="Worth a look")


def test_half_shared_openings_are_only_remarked_on(gate, entry):
    bobs_games_until(0.6, cycling(2000))(entry)
    commit()
    gate().expect(0, out="Worth a look, in slow: ")


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_maintainers_are_read_from_the_base_and_not_from_the_head(gate, entry, tmp_path, end):
    relabel(entry, player={"protocol": "bot"})
    listing = tmp_path / ".github" / "pacbench-maintainers.txt"
    listing.parent.mkdir()
    listing.write_bytes(f"# Not bob{end}carol, @ALICE{end}".encode("utf-8-sig"))
    commit()
    gate().expect(1, out="it is a baseline")
    git("switch", "--quiet", "main")
    git("checkout", "pull", "--", ".github")
    commit()
    gate().expect(0, out="The author is a maintainer")
    gate("--author", "bob").expect(1)


def test_a_merge_queue_checks_games_and_names_but_no_author(cli, entry):
    queue = ("gate", "--base", "main", "--head", "pull", "--merge-queue")
    (entry.parent.parent / "README.md").write_text("From another pull request in the queue")
    commit()
    cli(*queue).expect(0)
    write_manifest(entry, "Slower", "alice")
    commit()
    cli(*queue).expect(1, out="already taken")


@pytest.mark.parametrize("is_staged", [False, True])
def test_an_entry_that_is_not_committed_is_mentioned(gate, entry, is_staged):
    if is_staged:
        git("add", "--all")
    gate().expect(0, out="replays/slow has files that are not committed yet")


@pytest.mark.slow
def test_the_documented_way_to_update_an_entry_passes(cli, gate, serve, entry):
    commit()
    git("branch", "--force", "main")
    command = ("record", serve(first_legal).url, "-o", entry, "--name", "Slow v2", "--by", "alice")
    cli(*command).expect(1, err=f"move {entry} away and run the same command")
    git("rm", "--quiet", "-r", entry)
    cli(*command, "--trained").expect(0)
    commit()
    gate().expect(0, out="Slow v2 (slow) scores")


def test_a_copy_of_two_entries_is_refused(gate, entry):
    carols = shutil.copytree(entry, entry.parent / "other")
    write_manifest(carols, "Other", "carol")
    git("add", carols)
    git("commit", "--quiet", "--message", "Add another")
    git("branch", "--force", "main")
    for seed in range(50):
        shutil.copy(entry.parent / "slower" / f"seed-{seed:03}.zst", entry)
    commit()
    gate().expect(1, out="100% of its decisions lie in openings that it shares with")


def merge():
    commit()
    git("branch", "--force", "main")


def test_ones_own_games_are_ranked_once_a_clock_and_may_keep_their_name(gate, entry):
    write_games(entry, range(100), lambda referee: Reply("answer", 1, None, referee.legal()[0]))
    merge()
    again = shutil.copytree(entry, entry.parent / "again")
    write_manifest(again, "Again", "alice")
    commit()
    gate().expect(1, out="same digests as the entry slow")
    write_manifest(again, "Slow", "alice")
    relabel(again, clock="paused", deadline_ms=30_000)
    commit()
    gate().expect(0, out="rank 1 on the paused clock")
    write_manifest(again, "Theirs", "eve")
    commit()
    gate("--author", "eve").expect(1, out="same digests as the entry slow")


@pytest.mark.parametrize(("source", "taken", "code"), [("bot-greedy", 4, 1), ("bot-random", 4, 0)])
def test_several_long_games_of_a_baseline_are_refused_and_short_ones_not(
    gate, entry, source, taken, code
):
    shutil.copytree(ROOT / "replays" / source, entry.parent / source)
    git("add", entry.parent / source)
    git("commit", "--quiet", "--message", "Add a baseline")
    git("branch", "--force", "main")
    paused = settings_of("paused", 30_000)
    write_games(
        entry, range(100), lambda referee: Reply("answer", 1, None, referee.legal()[0]), paused
    )
    by_length = sorted((entry.parent / source).glob("*.zst"), key=lambda path: len(lines_of(path)))
    for path in by_length[48 : 48 + taken]:
        shutil.copy(path, entry)
    relabel(entry, clock="paused", deadline_ms=30_000, player=ODDS_PLAYER)
    commit()
    gate().expect(code, out="4 long games are those of bot-greedy" if code else "Passed")


@pytest.mark.parametrize("damage", ["", '{"name": "Slow", "by": "alice",}'])
def test_only_its_author_may_mend_a_damaged_manifest(gate, entry, damage):
    merge()
    (entry / "submission.json").write_text(damage)
    merge()
    for login, code in [("eve", 1), ("alice", 0)]:
        write_manifest(entry, "Slow", login)
        commit()
        gate("--author", login).expect(code, out="is by alice" if code else "Passed")


@pytest.mark.parametrize("limit", ["MOST_PACKED_BYTES", "MOST_UNPACKED_BYTES"])
def test_an_entry_that_is_too_large_passes_once_it_is_trimmed(cli, gate, entry, monkeypatch, limit):
    thought = random.Random(0).randbytes(20_000).hex()
    for path in sorted(entry.glob("*.zst"))[:60]:
        rewrite(path, lambda lines: lines[1].update(thought=thought))
    monkeypatch.setattr(entries, limit, 1_000_000)
    commit()
    gate().expect(1, out="where an entry may have 1 MB. `pacbench trim replays/slow")
    cli("trim", entry, "--keep-thoughts", 100, "-o", "trimmed").expect(0)
    assert lines_of("trimmed/seed-000.zst")[1]["thought"] == thought[-100:]
    assert lines_of("trimmed/seed-000.zst")[-1] == lines_of(entry / "seed-000.zst")[-1]
    shutil.rmtree(entry)
    shutil.move("trimmed", entry)
    commit()
    gate().expect(0)
