"""Chat messages as one text, for a model that has no chat template."""

from pacbench.prompts.questions.messages import Message

_CUE = "Answer:"


def plain_text(messages: list[Message], *, has_cue: bool = True) -> str:
    """Joins the messages. A reply follows a cue, which also ends a question that is still open."""
    lines = [
        f"{_CUE} {each['content']}" if each["role"] == "assistant" else each["content"]
        for each in messages[:-1]
    ]
    text = "\n".join([*lines, messages[-1]["content"]]).rstrip()
    return f"{text}\n{_CUE}" if has_cue and messages[-1]["role"] != "assistant" else text
