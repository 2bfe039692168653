"""A run as three tools of the Model Context Protocol, over stdio."""

import base64
import signal
from collections.abc import Callable
from typing import Annotated

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from pacbench import __version__
from pacbench.errors import PacbenchError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.jobs.agents.mcp_run import McpRun

_INSTRUCTIONS = (
    "Play Pac-Man for the highest mean score. Call new_game, and then call move at each junction "
    "until the game is over. The ghosts wait while you think. Every game that you begin counts."
)
_UNDER_WAY = " A game is already under way: call look to go on with it."

# A capital letter is no mistake, so the schema lists the directions and does not enforce them.
Direction = Annotated[str, Field(json_schema_extra={"enum": [*DIRECTION_NAMES]})]


def serve(run: McpRun) -> None:
    """Until the client closes the connection."""
    instructions = _INSTRUCTIONS + _UNDER_WAY * run.is_under_way
    server = MCPServer(
        "pacbench", instructions=instructions, version=__version__, log_level="ERROR"
    )

    def result_of(context: Context, act: Callable[[], str]) -> list[str | Image]:
        client = context.session.client_params
        try:
            run.admit(client.client_info.name if client else None)
            text = act()
        except PacbenchError as error:
            raise ToolError(str(error)) from None
        picture = run.picture()
        return [Image(data=base64.b64decode(picture), format="png"), text] if picture else [text]

    # They are async so that they take turns: the SDK runs plain functions in threads.
    async def new_game(context: Context) -> list[str | Image]:
        """Start the next game of Pac-Man, and see its first junction.

        If a game is under way, this gives it up. A weak rule then finishes it, and it still counts.
        """
        return result_of(context, run.new_game)

    async def look(context: Context) -> list[str | Image]:
        """See the game that is under way, with its rules. Nothing moves."""
        return result_of(context, run.look)

    async def move(direction: Direction, context: Context) -> list[str | Image]:
        """Send Pac-Man down one open exit, and see what happens up to the next junction."""
        return result_of(context, lambda: run.move(direction))

    server.add_tool(new_game, structured_output=False)
    server.add_tool(look, annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
    server.add_tool(move, structured_output=False)
    # The SDK would wait for stdin before it stopped, and each move is already in a journal.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    server.run("stdio")
