"""Checks in the warm-up that a model gets the question, and answers where pacbench reads it."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean

from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.text import printable, shorten
from pacbench.errors import EndpointError, UnusableAnswerError
from pacbench.game.referee import ANSWER, MAX_SEED, Reply
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.game.replay.records import Settings
from pacbench.player_settings import NOTES
from pacbench.players.hf.model import LoadedModel, Question
from pacbench.players.hf.prompting import closing
from pacbench.players.http.presets import OFF
from pacbench.players.warmup import longest_question
from pacbench.prompts.questions.messages import chat_messages
from pacbench.prompts.questions.views import FOG, FULL, MAZE
from pacbench.prompts.reading import read_move
from pacbench.prompts.reading.thoughts import before_any_mark, open_thought

_SOME_MAZE = "#.#  o#\n#-   P#"
_MOST, _ALMOST_NOTHING = 0.5, 0.01  # Of the probability.
_TOKENS_IN_A_TAG, _TOKENS_IN_A_SHORT_REPLY = 8, 24


def _trial_questions(settings: Settings, info: PlayerInfo) -> list[Question]:
    """Returns the shortest and the longest question from the start of an unranked game."""
    referee = settings.referee(MAX_SEED)
    found: list[Question] = []
    while len(found) < 6 and not referee.game.is_over():
        found.append(Question(chat_messages(referee, info), referee.legal()))
        referee.play(Reply(ANSWER, choice=referee.legal()[0]))
    found.sort(key=lambda question: len(question.legal))
    return [found[0], found[-1]]


def fit(
    model: LoadedModel,
    settings: Settings,
    info: PlayerInfo,
    notifier: Notifier,
    *,
    token_limit: int,
    is_settled: bool,
) -> None:
    """Settles how the model's prompt ends. With a token limit it writes, and otherwise gives odds.

    Raises EndpointError if it cannot work.
    """
    writes = token_limit > 0
    questions, prompter = _trial_questions(settings, info), model.prompter
    template, model.has_notes = prompter.template, info.memory == NOTES
    if template and not info.prefill:
        prompter.lead_in = template.lead_in(may_think=writes and info.think != OFF)
        model.opened_thought = template.thought_opened(prompter.lead_in) or ""
    elif info.prefill and writes:
        model.opened_thought = open_thought(info.prefill) or ""
    prompter.require_whole(questions[-1].messages)
    kept = prompter.decoded(prompter.tokens(_SOME_MAZE))
    if info.view in (FULL, MAZE, FOG) and _SOME_MAZE not in kept:
        notifier.warn("its tokenizer drops spaces or line ends, so it gets a warped maze.")
    keyword = "thinking_budget" if (info.think or "").isdigit() else "reasoning_effort"
    if info.think not in (None, OFF) and not (template and template.takes(keyword)):
        notifier.warn(
            f"its chat template has no {keyword}, so {option('think', info.think)} can only "
            "switch thinking on."
        )
    longest = longest_question(settings._replace(player=info))
    trial = [*questions, Question(chat_messages(longest, info), longest.legal())]
    model.choose_shortcuts(trial, token_limit)
    if not writes and not info.prefill:
        _find_the_answer(model, questions)
    if not writes:
        _check_mass(model, questions, notifier, is_settled=is_settled)


def _mass(model: LoadedModel, questions: Sequence[Question]) -> float:
    return fmean(odds.legal_mass for odds in model.odds(questions))


def _find_the_answer(model: LoadedModel, questions: Sequence[Question]) -> None:
    """Drops the prompt's last space, or closes a thought that the model opens, if need be."""
    prompter = model.prompter
    if _mass(model, questions) > _MOST:
        return
    if prompter.text(questions[0].messages).endswith(" "):
        prompter.drops_last_space = True
        prompter.drops_last_space = _mass(model, questions) > _MOST
    start = model.write_plainly(questions[0], _TOKENS_IN_A_TAG).raw
    lead = before_any_mark(start)
    tags = (open_thought(start[:end]) for end in range(len(start) + 1))
    if not lead.strip() and (tag := next(filter(None, tags), None)):
        opened = lead + tag + "\n" * start.startswith("\n", len(lead + tag))
        prompter.lead_in += opened + closing(tag, opened)


def _check_mass(
    model: LoadedModel, questions: Sequence[Question], notifier: Notifier, *, is_settled: bool
) -> None:
    """Warns or raises if the legal directions have so little probability that odds mislead."""
    if (mass := _mass(model, questions)) >= _ALMOST_NOTHING:
        return
    held = f"the legal directions hold only {mass:.2%} of the model's probability"
    remedy = f"To let it write its reply, add {option('max_tokens', 2048)}"
    with suppress(UnusableAnswerError):
        for question in [] if is_settled else questions:
            written = model.write_plainly(question, _TOKENS_IN_A_SHORT_REPLY)
            read_move(written.writing, question.legal)
            if question is questions[-1] and not written.writing.is_cut_off:
                example = shorten(printable(written.raw.strip()), 80)
                raise EndpointError(f"{held}, as it answers in another form: {example}. {remedy}")
    notifier.warn(f"{held}, so their odds may mean little. {remedy}.")
