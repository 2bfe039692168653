"""`serve --agent`: turns each request into a turn for the host, and its answer into a reply."""

from typing import Any

from pacbench.errors import UnusableAnswerError
from pacbench.jobs.agents.hosting import AgentHost, MakeAgent, Turn
from pacbench.jobs.stepping import read_reply
from pacbench.players.chat import ChatReply, is_blank
from pacbench.players.player import ForgottenGameError
from pacbench.players.serving import RefusedError, usage_fields
from pacbench.prompts.reading.answers import dig


class ServedAgent:
    def __init__(self, make: MakeAgent) -> None:
        self._host = AgentHost(make)

    async def __call__(self, request: dict[str, Any]) -> object:
        told = request.pop("agent", None)
        game, number = dig(told, "game"), dig(told, "turn")
        if not isinstance(game, str) or not isinstance(number, int):
            raise RefusedError(400, "this is an agent: record it with --agent")
        if request.get("temperature"):
            raise RefusedError(400, "an agent chooses its own temperature")
        messages = request.get("messages", [])
        question, events = {} if messages else request, told.get("events", [])
        try:
            answer, _ = await self._host.play(
                game, Turn(messages, question, events, number, bool(told.get("warm_up")))
            )
        except ForgottenGameError as error:
            raise RefusedError(410, str(error)) from None
        if isinstance(answer, ChatReply):
            return answer if messages else _as_odds(answer) | {"usage": usage_fields(answer)}
        if messages:
            raise RefusedError(404, "this agent gives odds, so serve it without --chat")
        return answer


def _as_odds(written: ChatReply) -> dict[str, object]:
    """Reads a written reply as it would be read in Python. The `odds` protocol has no words."""
    if is_blank(written):
        return {"error": "the agent's reply was blank"}
    try:
        return {read_reply(written.text, cut_off=written.cut_off): 1}
    except UnusableAnswerError:
        return {}
