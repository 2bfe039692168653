"""Games played by calling tools: through the MCP SDK's own client, and as TRL does."""

import asyncio
import base64
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import Implementation
from playing import PACBENCH, contents, first_legal_ending, lines_of, posix_only
from servers import Response
from writers import completion

import pacbench


def with_server(session, *flags, name="ours"):
    arguments = ["-m", "pacbench", "mcp", "-o", "run", *flags]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def connect():
        async with Client(server, client_info=Implementation(name=name, version="1")) as client:
            return await session(client)

    return asyncio.run(connect())


def first_way(text):
    return re.search(r"Call move with (\w+)", text)[1]


async def said(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return "Error: " * result.is_error + result.content[-1].text


async def play_on(client, text, moves=10**6):
    for _ in range(moves):
        if "The game is over" in text:
            break
        text = await said(client, "move", direction=first_way(text))
    return text


@pytest.mark.slow
def test_an_assistant_plays_a_game_and_no_restart_rids_it_of_one(cli):
    async def first(client):
        assert [t.name for t in (await client.list_tools()).tools] == ["new_game", "look", "move"]
        assert "Call new_game" in await said(client, "move", direction="up")
        opening = await said(client, "new_game")
        (wall,) = {"up", "left", "down", "right"} - set(pacbench.Game(0).question()["legal"])
        for bad, fault in [(wall, f"There is a wall {wall}"), ("north", "'north' is no direction")]:
            refusal = await said(client, "move", direction=bad)
            assert re.match(f"Error: .*{fault}, so nothing has moved. Call move with", refusal)
        assert await said(client, "look") == opening
        assert "Your mean is" in await play_on(client, opening)
        await play_on(client, await said(client, "new_game"), moves=5)
        cli("mcp", "-o", "run").expect(1, err="another pacbench is writing")
        return await said(client, "look")

    async def second(client):
        assert "already under way" in client.instructions
        assert await said(client, "look") == left_at
        assert "and that counts" in await said(client, "new_game")
        assert "No games are left" in await said(client, "new_game")
        assert (await said(client, "new_game")).startswith("Error: ")

    left_at = with_server(first, "--seeds", "0-2")
    cli("mcp", "-o", "run", "--view", "maze").expect(1, err="other settings")
    with_server(second, "--seeds", "0-2")
    cli("verify", "run").expect(0, out="3 replays verified")
    assert pacbench.verify("run/seed-000.zst").digest == first_legal_ending(0)["digest"]
    header, *decisions, end = lines_of("run/seed-001.zst")
    assert (header["player"]["agent"], end["backups"]) == (True, len(decisions) - 5)
    assert not list(Path("run").glob(".*"))
    cli("site", ".", "-o", "../mcp-site").expect(0)


@pytest.mark.parametrize("moves", [3, 10**6], ids=["unfinished", "finished"])
@pytest.mark.slow
def test_a_second_assistant_cannot_add_to_a_folder(moves):
    async def first(client):
        await play_on(client, await said(client, "new_game"), moves)

    async def second(client):
        return [await said(client, "new_game"), await said(client, "move", direction="left")]

    with_server(first)
    before = contents(Path("run"))
    assert all("holds the games of ours" in each for each in with_server(second, name="theirs"))
    assert contents(Path("run")) == before


@posix_only
@pytest.mark.slow
def test_a_signal_stops_the_server_while_its_client_is_still_there():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PACBENCH, "mcp", "-o", "run"], **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        server.stdout.readline()
        server.terminate()
        assert server.wait(30) == -signal.SIGTERM


@pytest.mark.slow
def test_the_picture_is_the_one_that_record_sends():
    async def session(client):
        return (await client.call_tool("new_game", {})).content

    picture, words = with_server(session, "--view", "image", "--rules", "wild-1", "--seeds", "4321")
    sent = pacbench.Game(4321, rules="wild-1").question("image")["image"]
    assert (picture.mime_type, base64.b64decode(picture.data)) == (
        "image/png",
        base64.b64decode(sent),
    )
    assert "hunt as a pack" in words.text
    assert "4321" not in words.text


def test_the_training_environment_plays_the_benchmarks_game():
    environment = pacbench.ToolEnvironment()
    text = environment.reset(seed=3, prompt=[])
    with pytest.raises(pacbench.UnusableAnswerError, match="Call move with"):
        environment.move(None)
    while "The game is over" not in text:
        text = environment.move(first_way(text).title())
    assert environment.get_reward() == first_legal_ending(3)["score"]
    openings = [
        [each.reset() for _ in range(3)] for each in (environment, pacbench.ToolEnvironment())
    ]
    assert (openings[0], len(set(openings[0]))) == (openings[1], 3)


CALL = {"id": "1", "type": "function", "function": {"name": "move", "arguments": '{"way":"up"}'}}
TOOL_CALLS = {
    "/v1/chat/completions": completion(None, finish="tool_calls", tool_calls=[CALL]),
    "/stream/chat/completions": [
        {"choices": [{"delta": {"tool_calls": [CALL]}}]},
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
    ],
    "/v1/messages": {"content": [{"type": "tool_use", "name": "move"}], "stop_reason": "tool_use"},
    "/v1/responses": {"status": "completed", "output": [{"type": "function_call", "name": "move"}]},
    "/v1beta/models/m:generateContent": {
        "candidates": [
            {"content": {"parts": [{"functionCall": {"name": "move"}}]}, "finishReason": "STOP"}
        ]
    },
}


@pytest.mark.parametrize("path", TOOL_CALLS)
def test_a_reply_that_only_calls_a_tool_is_called_that(cli, serve, path):
    url = serve(lambda request: Response(TOOL_CALLS[path])).url + path
    ran = cli("record", url, "--model", "m", "-o", "run").expect(3, err="the model called a tool")
    assert "--prompt" not in ran.err
    assert pacbench.reward(pacbench.Game(), [{"role": "assistant", "tool_calls": [CALL]}]) == -1


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("fault", ["a kill", "a failed write"])
@pytest.mark.slow
def test_the_server_loses_no_move_and_makes_none_that_it_cannot_keep(fault):
    import resource

    async def first(client):
        await play_on(client, await said(client, "new_game"), moves=5)
        text = await said(client, "look")
        (pid,) = running_servers()
        if fault == "a kill":
            os.kill(pid, signal.SIGKILL)
            return text
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert re.match(
            "Error: .*cannot write", await said(client, "move", direction=first_way(text))
        )
        assert await said(client, "look") == text
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await play_on(client, text, moves=5)
        return await said(client, "look")

    async def second(client):
        text = await said(client, "look")
        assert text == left_at
        await play_on(client, text)

    left_at = with_server(first, "--seeds", "0")
    with_server(second, "--seeds", "0")
    assert lines_of("run/seed-000.zst")[-1] == first_legal_ending(0)


def running_servers():
    children = (
        pid
        for task in Path("/proc/self/task").iterdir()
        for pid in (task / "children").read_text().split()
    )
    return [int(pid) for pid in children if b"\0mcp\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]
