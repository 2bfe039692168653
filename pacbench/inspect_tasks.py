"""The benchmark as Inspect tasks: `inspect eval pacbench/games` and `inspect eval pacbench/quiz`.

Inspect imports this through an entry point. It owns the keys, the retries and the limits, so an
outage fails a sample there, and is never scored.
"""

import math
import re
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import click
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
    ContentImage,
    ContentReasoning,
    ContentText,
    Model,
    ModelOutput,
    get_model,
)
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver

from pacbench._util.options import text_in_file
from pacbench._util.settings import checked
from pacbench.errors import PacbenchError, UnusableAnswerError, UsageError
from pacbench.game.referee import PAUSED, Referee, Reply
from pacbench.game.replay.player_info import PYTHON, PlayerInfo
from pacbench.game.replay.records import LONGEST_RANKED_DEADLINE_MS, Settings
from pacbench.game.replay.verification import load_replay
from pacbench.game.rulebook import DEFAULT_RULES, new_referee
from pacbench.game.seeds import WARM_UP_SEEDS, file_name, parse_seeds
from pacbench.jobs.quizzing import sets
from pacbench.jobs.recording.job import record_async
from pacbench.jobs.stepping import read_reply
from pacbench.player_settings import Prompting, think_level
from pacbench.players.blame import past_blanks
from pacbench.players.calling import header_name
from pacbench.players.chat import ChatReply, is_blank, read_written
from pacbench.players.local import LocalSession
from pacbench.players.player import JobContext, Player, PlayerSession, settings_of
from pacbench.prompts.questions.messages import (
    PNG_URL,
    Message,
    chat_messages,
    header_for,
    picture_and_text,
)
from pacbench.prompts.questions.prompts import DEFAULT_PROMPT
from pacbench.prompts.questions.views import FULL

_IN_THE_HEADER = (
    "system_message",
    "reasoning_effort",
    "reasoning_tokens",
    "max_tokens",
    "temperature",
)
_SAMPLING = ("top_p", "top_k", "frequency_penalty", "presence_penalty")  # Stored as the extra body.


@task
def games(
    seeds: str | int | list[str | int] = "0-99",
    out: str | None = None,
    prompt: int | str | None = None,
    view: str = FULL,
    system: str | list[str] | None = None,
    clock: str = PAUSED,
    deadline_ms: int | None = None,
    rules: str = DEFAULT_RULES,
    wording: int | None = None,
    memory: str | None = None,
) -> Task:
    """Plays a sample for each seed, and saves its game as a replay in the folder `out`."""
    if clock == PAUSED and deadline_ms is None:
        deadline_ms = LONGEST_RANKED_DEADLINE_MS
    player = _header(view, prompt, wording, system, memory)
    settings = settings_of(player, clock, deadline_ms, rules)
    if not isinstance(seeds, str | int):  # Inspect splits a `-T` value at its commas.
        seeds = ",".join(map(str, seeds))
    samples = [
        Sample(f"The game on seed {seed}", id=f"seed-{seed:03}", metadata={"seed": seed})
        for seed in parse_seeds(str(seeds))
    ]
    started = datetime.now().strftime("%Y-%m-%dT%H-%M-%S")
    return Task(samples, solver=_play(settings, out and str(out), started), scorer=score())


@task
def quiz(
    questions: int = sets.USUAL_QUESTIONS,
    prompt: int | str = DEFAULT_PROMPT,
    view: str = FULL,
    system: str | list[str] | None = None,
    rules: str = DEFAULT_RULES,
    hard: bool = False,
    wording: int | None = None,
) -> Task:
    """Asks a sample for each of the quiz's first positions."""
    player, name = _header(view, prompt, wording, system), sets.quiz_for(rules, hard)
    sets.require_fit_for_a_quiz(player)
    size = sets.checked_size("questions", questions, sets.LEAST_QUESTIONS, name)
    # A retry reuses samples by their ids, and must not mix two wordings.
    wording_tag = f"-wording-{player.wording}" if player.wording else ""
    samples = [
        Sample(
            _messages(position.referee(name), player),
            target=list(sets.spelt_out(position.right)),
            id=f"position-{number:04}{wording_tag}",
            metadata={"skill": position.skill, "legal": sets.spelt_out(position.legal)},
        )
        for number, position in enumerate(sets.positions(name)[:size])
    ]
    return Task(samples, solver=_answer(), scorer=right_move())


@solver
def _play(settings: Settings, out: str | None, started: str) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        seed, model = state.metadata["seed"], get_model()
        folder = Path(out or f"runs/inspect/{started}-{re.sub(r'[^A-Za-z0-9.]+', '-', str(model))}")
        if state.epoch > 1:  # A folder holds each seed once.
            folder = folder / f"epoch-{state.epoch}"
        path = folder / file_name(seed)
        if path.exists():  # Its score would be passed off as this model's.
            raise PacbenchError(f"{path} exists already: choose another folder with -T out=FOLDER")
        await record_async(
            _InspectPlayer(settings.player, model),
            path,
            seeds=[seed],
            clock=settings.clock,
            deadline_ms=settings.deadline_ms,
            rules=settings.rules,
        )
        state.metadata["replay"] = str(path)
        return state

    return solve


@solver
def _answer() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state.output = await _generate(get_model(), state.messages)
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics={"points": [mean(), stderr()], "backup_rate": [mean()]})
def score() -> Scorer:
    """Scores a game from its saved replay, which is verified first."""

    async def verified(state: TaskState, target: Target) -> Score:
        if "replay" not in state.metadata:
            raise PacbenchError(  # Long games meet a limit first, so the rest would score too low.
                "a limit stopped this game before its end, so there is no fair mean: raise the "
                "limit, and run the evaluation again"
            )
        ending = load_replay(state.metadata["replay"]).ending
        figures = {"points": ending.score, "backup_rate": ending.backups / ending.decisions}
        return Score(value=figures, explanation=state.metadata["replay"], metadata=ending._asdict())

    return verified


@scorer(metrics=[grouped(mean(), "skill", all="groups", all_label="mark"), stderr()])
def right_move() -> Scorer:
    """Scores a quiz reply. An unreadable one is wrong."""

    async def judged(state: TaskState, target: Target) -> Score:
        written = _written(state.output)
        try:
            move = read_reply(written.text, state.metadata["legal"], cut_off=written.cut_off)
        except UnusableAnswerError as error:
            return Score(value=0, explanation=str(error))
        return Score(value=int(move in target.target), answer=move)

    return judged


class _InspectPlayer(Player):
    """An Inspect model as a player. Its header also has the model's own options."""

    may_change_in_a_job = False  # Each game is a job, and a check would cost half as much again.

    def __init__(self, asked: PlayerInfo, model: Model) -> None:
        self.model, self.own_system = model, asked.system  # Inspect adds its own before this.
        config = model.config
        self.info = replace(
            asked,
            model=header_name(str(model)),
            system="\n\n".join(filter(None, [config.system_message, asked.system])) or None,
            think=think_level(config.reasoning_effort or config.reasoning_tokens),
            max_tokens=config.max_tokens,
            temperature=config.temperature,
            extra_body=config.model_dump(include=set(_SAMPLING), exclude_none=True) or None,
            is_temperature_implied=True,
        )

    def session(self, context: JobContext) -> PlayerSession:
        return _InspectSession(self, context)


class _InspectSession(LocalSession):
    def __init__(self, player: _InspectPlayer, context: JobContext) -> None:
        super().__init__(player.info, context)
        self._model, self._system = player.model, player.own_system

    async def _answer(self, referee: Referee) -> tuple[Reply, bool]:
        messages = _messages(referee, replace(self.info, system=self._system))
        output = await _generate(self._model, messages)
        if not self.answers:
            _require_the_models_options(self._model)
        reply = read_written(_written(output), referee, self.info)
        reply.latency_ms = math.ceil((output.time or 0) * 1000)  # Without queueing and retries.
        return reply, False

    async def _tokens_read(self, referee: Referee, info: PlayerInfo) -> int | None:
        system = info.system and self._system
        output = await self._model.generate(_messages(referee, replace(info, system=system)))
        return None if output.empty or output.error else _written(output).tokens_in

    async def is_well(self) -> bool:
        return True  # Inspect raises its outages, so every reply is the model's own.


def _require_the_models_options(model: Model) -> None:
    """Refuses options that the last request took from elsewhere, as the header lacks those."""
    used = next(each for each in reversed(transcript().events) if isinstance(each, ModelEvent))
    own, api = model.config.model_copy(), model.api
    own.max_tokens = own.max_tokens or api.max_tokens_for_config(own) or api.max_tokens()
    for name in (*_IN_THE_HEADER, *_SAMPLING):
        if getattr(used.config, name) != getattr(own, name):
            raise UsageError(
                f"a replay cannot record `{name}` unless it is the model's own: give it on "
                "Inspect's command line, or in get_model(config=...)"
            )


async def _generate(model: Model, messages: list[ChatMessage]) -> ModelOutput:
    """Asks the model, and asks again after a provider's blank reply, which Inspect passes on."""

    async def ask(asked: list[ChatMessage]) -> tuple[ModelOutput, bool]:
        output = await model.generate(asked)
        return output, output.stop_reason != "content_filter" and is_blank(_written(output))

    async def answers_control() -> bool:
        question = new_referee(WARM_UP_SEEDS[-1], PAUSED, LONGEST_RANKED_DEADLINE_MS)
        return not (await ask(_messages(question, PlayerInfo(PYTHON))))[1]

    return (await past_blanks(partial(ask, messages), answers_control, str(model)))[0]


def _system_text(system: str | list[str] | None) -> str | None:
    """Returns the text of `-T system=...`, unless Inspect has changed it by reading it as YAML."""
    text = (
        ",".join(map(str, system)) if isinstance(system, list) else system
    )  # It splits at commas.
    command = click.get_current_context(silent=True)
    given = dict(pair.partition("=")[::2] for pair in (command and command.params.get("t")) or ())
    typed = given.get("system", "").strip()
    if typed and typed[0] not in "\"'" and typed != text:
        raise UsageError(
            "Inspect has read the system prompt as YAML, which changed it. Give it with "
            """--system-message, or quote it twice, as in -T 'system="Rule #1: be brave"'"""
        )
    return text


def _header(
    view: str,
    prompt: int | str | None,
    wording: int | None,
    system: str | list[str] | None,
    memory: str | None = None,
) -> PlayerInfo:
    if isinstance(prompt, str):  # Inspect reads a `-T` value as YAML, which refuses `@FILE`.
        prompt = text_in_file("prompt", prompt)
    asked = Prompting(
        view=view, prompt=prompt, wording=wording, memory=memory, system=_system_text(system)
    )
    return header_for(PlayerInfo(PYTHON), checked(asked))


def _messages(referee: Referee, player: PlayerInfo) -> list[ChatMessage]:
    return list(map(_message, chat_messages(referee, player)))


def _message(message: Message) -> ChatMessage:
    picture, text = picture_and_text(message)
    if message["role"] == "system":
        return ChatMessageSystem(content=text)
    if message["role"] == "assistant":
        return ChatMessageAssistant(content=text)
    if picture is None:
        return ChatMessageUser(content=text)
    return ChatMessageUser(content=[ContentImage(image=PNG_URL + picture), ContentText(text=text)])


def _written(output: ModelOutput) -> ChatReply:
    if output.empty or output.error:
        raise PacbenchError(f"the model gave no reply: {output.error or 'it had no choices'}")
    parts, usage = output.message.content, output.usage
    thoughts = [
        part.summary or "" if part.redacted else part.reasoning
        for part in parts
        if isinstance(part, ContentReasoning)
    ]
    cached = usage and (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return ChatReply(
        "" if output.stop_reason == "content_filter" else output.completion,
        thought="\n".join(thoughts),
        cut_off=output.stop_reason in ("max_tokens", "model_length"),
        tokens_in=usage.input_tokens + (cached or 0) if usage else None,
        tokens_out=usage.output_tokens if usage else None,
        cost_usd=usage.total_cost if usage else None,
    )
