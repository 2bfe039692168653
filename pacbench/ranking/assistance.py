"""Whether an entry's author has put words of their own, or tools, before the model."""

import re

from pacbench.game.replay.player_info import PlayerInfo

_PLAIN_KEY = re.compile(r"[\w.-]{1,40}", re.ASCII)
# Several providers switch a tool on with no text at all, as in {"web_search_options": {}}.
_TOOL_KEY = re.compile(r"tool|search|plugin|function|mcp|code_?(?:exec|interp)", re.IGNORECASE)
_MOST_IN_A_LIST = 16  # More numbers could be a text's tokens.


def assistance(player: PlayerInfo) -> list[str]:
    """Each kind of help that it had."""
    kinds = {
        "a system prompt": player.system,
        "a prefill": player.prefill,
        "a prompt of its own": player.template,
        "a chat template from elsewhere": player.tokenizer,
        "text or tools in its extra body": not _is_numbers_and_switches(player.extra_body),
    }
    return [kind for kind, is_given in kinds.items() if is_given]


def _is_numbers_and_switches(value: object) -> bool:
    if isinstance(value, dict):
        return all(
            _PLAIN_KEY.fullmatch(key)
            and (each in (None, False) or not _TOOL_KEY.search(key))
            and _is_numbers_and_switches(each)
            for key, each in value.items()
        )
    if isinstance(value, list):
        return len(value) <= _MOST_IN_A_LIST and all(map(_is_numbers_and_switches, value))
    return not isinstance(value, str)
