"""Language models for the tests of memory. Each answers from what its request holds."""

import json
import re
import subprocess
import time
import zlib
from pathlib import Path

from playing import PACBENCH, lines_of
from writers import completion

WAY = "up|left|down|right"


def text_of(message):
    content = message.get("content") or message.get("parts")
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def messages_in(body):
    turns = body.get("messages") or body.get("contents") or body["input"]
    return [{"role": "user", "content": turns}] if isinstance(turns, str) else turns


def legal_in(messages):
    return re.findall(rf"\b(?:{WAY})\b", text_of(messages[-1]).rpartition("go? ")[2])


def note_in(messages):
    found = re.search(r"(?s)Your notes:\n<notes>\n(.*)\n</notes>\n", text_of(messages[-1]))
    return found[1] if found else ""


def move_for(messages):
    """Any change to the request changes the game."""
    legal = legal_in(messages)
    return legal[zlib.crc32("".join(map(text_of, messages)).encode()) % len(legal)]


def reply_to(messages):
    """Does as the prompt asks. Each note counts the turns, and names the move."""
    move, asked = move_for(messages), text_of(messages[-1])
    note = f"{int(re.match(r'[0-9]*', note_in(messages))[0] or 0) + 1} went {move}"
    if '"notes"' in asked:
        return json.dumps({"notes": note, "move": move})
    if "<notes> and" in asked:
        return f"Hmm. <notes>{note}</notes>\nAnswer: {move}"
    return json.dumps({"move": move}) if "JSON" in asked else move


def tokens_in(messages):
    return sum(len(text_of(each)) // 3 + 4 for each in messages)


def chat_server(read=lambda messages: messages, count=tokens_in):
    """`read` returns the messages that fit its context."""

    def behaviour(request):
        messages = request.body["messages"]
        usage = {"prompt_tokens": count(read(messages)), "completion_tokens": 10}
        usage["total_tokens"] = sum(usage.values())
        return completion(reply_to(messages) if legal_in(messages) else "", usage=usage)

    return behaviour


def play_twice_with_a_kill(cli, *arguments, after):
    """Returns a game's lines, once a recording that was killed has resumed to the same ones."""
    cli("record", *arguments, "-o", "whole.zst").expect(0)
    command = ["record", *map(str, arguments), "-o", "killed.zst"]
    with subprocess.Popen([*PACBENCH, *command]) as recorder:
        while sum(path.read_bytes().count(b"\n") for path in Path().glob(".*journal")) <= after:
            assert recorder.poll() is None
            time.sleep(0.05)
        recorder.kill()
    cli(*command).expect(0, err="Resuming 1 game")
    whole, killed = lines_of("whole.zst"), lines_of("killed.zst")
    assert killed[-1] == whole[-1]
    assert [line.get("notes") for line in killed] == [line.get("notes") for line in whole]
    return whole
