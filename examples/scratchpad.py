"""An agent that gives a language model a scratchpad. docs/agents.md explains it.

OPENAI_BASE_URL=http://127.0.0.1:11434/v1 OPENAI_API_KEY=none python examples/scratchpad.py qwen3
"""

import re
import sys

from openai import OpenAI

import pacbench

ADVICE = "Before you answer, put what you want to remember between <notes> and </notes>."


def scratchpad(client, model):
    notes = "(empty)"

    def play(turn):
        nonlocal notes
        news = " ".join(event["text"] for event in turn.events) or "The game begins."
        memory = {"role": "system", "content": f"{ADVICE}\nYour notes: {notes}\nNews: {news}"}
        choice = client.chat.completions.create(model=model, messages=[memory, *turn.messages])
        text, stop = choice.choices[0].message.content or "", choice.choices[0].finish_reason
        if written := re.search(r"(?s)<notes>(.*?)</notes>", text):
            notes, text = written[1][-1000:], text.replace(written[0], "")
        return pacbench.ChatReply(text, thought=notes, cut_off=stop == "length")

    return play


if __name__ == "__main__":
    client, model = OpenAI(), sys.argv[1]
    player = pacbench.agent_player(lambda: scratchpad(client, model), model=model, prompt=2)
    games = {"rules": "wild-1", "seeds": range(10), "clock": "paused"}
    print(pacbench.record(player, "runs/scratchpad", **games, verbose=True))
