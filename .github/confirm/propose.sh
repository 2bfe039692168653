#!/usr/bin/env bash
# Opens a pull request that adds the fresh games in the folder $1 to replays/$ENTRY.
set -euo pipefail
found=$1
fresh=replays/$ENTRY/fresh
branch=confirm/$ENTRY-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT

mkdir -p "$fresh"
cp "$found"/fresh/audit.json "$found"/fresh/seed-*.zst "$fresh"
git switch --quiet --create "$branch"
git add -- "$fresh"
git -c user.name='github-actions[bot]' \
  -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Add fresh games to $ENTRY"
git -c credential.helper='!gh auth git-credential' push --quiet origin "$branch"

{
  echo "@$GITHUB_ACTOR had the model play these fresh games. Read the verdict before you merge."
  echo
  # An indented block is plain text in Markdown, whatever it holds.
  tail -n 40 "$found/report.txt" | tr -d '\r' | cut -c 1-1000 | sed 's/^/    /'
} | gh pr create --head "$branch" --base "$GITHUB_REF_NAME" \
  --title "Add fresh games to $ENTRY" --body-file -
