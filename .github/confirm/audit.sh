#!/usr/bin/env bash
# Audits replays/$ENTRY against $PLAYER, and puts the fresh games and a report in the folder $1.
# The folder $2 holds what the audit has done so far, for the next run.
set -euo pipefail
out=$1 progress=$2
fresh=replays/$ENTRY/fresh

refuse() {
  echo "::error::$1"
  exit 2
}

[[ $ENTRY =~ ^[a-z0-9][a-z0-9.-]*$ && -d replays/$ENTRY ]] || refuse "replays/ has no such entry."
[[ $MINUTES =~ ^[1-9][0-9]{0,2}$ && $MINUTES -le 330 ]] || refuse "minutes must be from 1 to 330."
flags=(--fresh 100 --keep "--by=$GITHUB_ACTOR")
if [[ $PLAYER =~ ^hf/[A-Za-z0-9][A-Za-z0-9._/@-]*$ ]]; then
  [ ! -e "${PLAYER#hf/}" ] || refuse "The model must be on the Hub, and not a folder."
elif [[ $PLAYER =~ ^[a-z]+/[A-Za-z0-9][A-Za-z0-9._/:@-]*$ && -n $KEY ]]; then
  flags+=(--api-key-env KEY "--max-cost=$MAX_COST")
  [ -z "$WORKSPACE" ] || flags+=(--header-env anthropic-workspace-id=WORKSPACE)
  [ "$SEND_EXTRA_BODY" != true ] || flags+=(--send-extra-body)
else
  refuse "The player must be hf/NAME, or PROVIDER/MODEL with that provider's key among the secrets."
fi

mkdir -p "$out" "$progress/state"
export XDG_STATE_HOME=$progress/state
if [ -d "$progress/fresh" ]; then
  cp -R "$progress/fresh" "replays/$ENTRY/"
  git checkout --quiet -- "replays/$ENTRY" # What has been merged since then counts.
fi
new_games() { git ls-files --others -- "$fresh/seed-*.zst" | wc -l; }
restored=$(new_games)
# The audit prints words of the entry's and the model's, which must not be taken for commands.
pause=$(python3 -c 'import secrets; print(secrets.token_hex())')
echo "::stop-commands::$pause"
status=0
timeout "${MINUTES}m" pacbench audit "replays/$ENTRY" "$PLAYER" "${flags[@]}" 2>&1 |
  tee "$out/report.txt" || status=$?
echo "::$pause::"

# Whatever stopped it, the games that were paid for are kept. A failed audit is a result too.
if [ -d "$fresh" ]; then
  rm -rf "$progress/fresh"
  cp -R "$fresh" "$progress/"
  cp -R "$fresh" "$out/"
fi
if [ "$status" = 0 ]; then restored=0; fi # With a pass, earlier runs' games are worth proposing too.
[ "$(new_games)" -gt "$restored" ] || refuse "The audit added no fresh game. The log above says why."
echo "The audit's exit code was $status." | tee -a "$out/report.txt"
