"""A real git repository with a leaderboard in it."""

import shutil
import subprocess


def git(*arguments):
    settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"]
    # For speed: no housekeeping after each commit, and a folder's games go into a single pack.
    settings += ["maintenance.auto=false", "core.fsync=none", "core.bigFileThreshold=1"]
    options = [word for setting in settings for word in ("-c", setting)]
    done = subprocess.run(["git", *options, *map(str, arguments)], capture_output=True, check=True)
    return done.stdout.decode().strip()


def commit():
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", "Change")


def start_pull_request(replays):
    """`main` has bob's entry. The branch `pull` is checked out, with alice's not yet committed."""
    (replays.parent / "README.md").write_text("A leaderboard")
    git("init", "--quiet", "--template=", "--initial-branch", "main")
    git("add", "README.md", "replays/slower")
    git("commit", "--quiet", "--message", "Start")
    git("switch", "--quiet", "--create", "pull")
    return replays / "slow"


def replace_games(folder, source):
    for path in source.glob("*.zst"):
        shutil.copy(path, folder)
