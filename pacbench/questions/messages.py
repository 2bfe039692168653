"""What a player's header says about its questions, and whether this version can ask them."""

from pacbench.engine.state import GameState
from pacbench.questions.prompts import DEFAULT_PROMPT, PROMPTS, Prompt
from pacbench.questions.views import FULL, VIEWS, View
from pacbench.replay.player_info import HTTP_PROTOCOLS, PlayerInfo
from pacbench.replay.records import show


def view_of(player: PlayerInfo) -> View:
    return VIEWS[player.view or FULL]


def prompt_of(player: PlayerInfo) -> Prompt:
    return PROMPTS[player.prompt or DEFAULT_PROMPT]


def unknown_setting(player: PlayerInfo) -> tuple[str, str] | None:
    """The key and value of the first setting that keeps its requests from being rebuilt."""
    is_known = {
        "protocol": player.protocol in HTTP_PROTOCOLS,
        "view": player.view in (None, *VIEWS),
        "prompt": player.prompt in (None, *PROMPTS),
    }
    keys = [*(key for key in is_known if not is_known[key]), *player.misshapen_keys()]
    return (keys[0], show(player.header()[keys[0]])) if keys else None


def chat_messages(game: GameState, player: PlayerInfo) -> list[dict[str, str]]:
    """The system prompt, if there is one, and the question."""
    system = [{"role": "system", "content": player.system}] if player.system else []
    content = f"{view_of(player).situation(game)}\n{prompt_of(player).question(game)}"
    return [*system, {"role": "user", "content": content}]
