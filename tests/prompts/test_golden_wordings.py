"""No character of a wording ever changes. Never regenerate the hashes to make this pass."""

import hashlib
import json
from itertools import pairwise

import pytest
from playing import DATA, KNOWN, ROOT

from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.verification import load_replay
from pacbench.jobs.quizzing import sets
from pacbench.players.http.protocols import PROTOCOLS
from pacbench.prompts.questions.views import OUTLINED, WORDINGS, view_in

GAMES = {
    "quiz-1": KNOWN / "mixed-b.jsonl",
    "quiz-wild-1": ROOT / "replays/bot-flood-wild/seed-000.zst",
}
CASES = [
    (quiz, wording, view)
    for quiz in GAMES
    for wording in WORDINGS
    for view in ("full", "routes", "maze", OUTLINED, "fog")
]


def digest_of(quiz, wording, view):
    """Hashes a game's requests and later turns, and the requests of some quiz positions."""
    game = [referee.clone() for referee, _ in load_replay(str(GAMES[quiz])).questions()]
    asked = [*game[::3], *(position.referee(quiz) for position in sets.positions(quiz)[:20])]
    sent = [
        PROTOCOLS[protocol].request(referee, PlayerInfo(protocol, view=view, wording=wording))
        for protocol in ("odds", "systemone", "chat")
        for referee in asked
    ]
    later = view_in(wording, view).situation_after
    sent += [later(before.game, now.game) for before, now in pairwise(game)]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()[:16]


@pytest.mark.parametrize(("quiz", "wording", "view"), CASES)
def test_a_wording_never_changes(quiz, wording, view):
    golden = json.loads((DATA / "golden-wordings.json").read_bytes())
    assert digest_of(quiz, wording, view) == golden[f"{quiz}, wording {wording}, {view}"]


MEMORIES = [("history", 1), ("history", 2), ("history", 3), ("notes", 2), ("notes", 3)]


def digest_with(memory, prompt):
    """Hashes the requests of a game with deaths, backup moves, and turns that leave no note."""
    replay = load_replay(str(GAMES["quiz-1"]))
    for turn, decision in enumerate(replay.decisions):
        decision.reply.notes = f'Turn "{turn}"\n' if turn % 3 else None
    asked = [referee.clone() for referee, _ in replay.questions()]
    sent = [
        PROTOCOLS[protocol].request(
            referee, PlayerInfo(protocol, view=view, wording=wording, memory=memory, prompt=prompt)
        )
        for protocol, view, wording in [("chat", "fog", 2), ("anthropic", "routes", 1)]
        for referee in asked[:12] + asked[12::4]
    ]
    return hashlib.sha256(json.dumps(sent).encode()).hexdigest()[:16]


@pytest.mark.parametrize(("memory", "prompt"), MEMORIES)
def test_a_memory_never_changes(memory, prompt):
    golden = json.loads((DATA / "golden-wordings.json").read_bytes())
    assert digest_with(memory, prompt) == golden[f"{memory}, prompt {prompt}"]
