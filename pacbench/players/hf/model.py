"""A model in memory, which can score the directions as replies, or write a reply of its own."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import torch

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.engine.geometry import DIRECTION_NAMES
from pacbench.game.replay.player_info import Fields
from pacbench.players.hf.borrowing import changed, kept_random_state
from pacbench.players.hf.likelihoods import log_likelihoods
from pacbench.players.hf.loading import load_config, load_module, load_reader, usual_device
from pacbench.players.hf.network import PLAIN, Network
from pacbench.players.hf.prompting import Prompt, Prompter, takes_pictures
from pacbench.players.hf.shortcuts import proven_shortcuts
from pacbench.players.hf.source import Checkpoint
from pacbench.players.hf.writing import Draft, Endings, Writer
from pacbench.prompts.questions.messages import Message
from pacbench.prompts.questions.views import MAZE
from pacbench.prompts.reading import Writing

_LARGE = 1_000_000_000  # weights
_STRETCH = 1.5  # Of the trial's longest question, as a game may have longer ones.
_TOKENS_TO_SPARE = 16  # Of the context, for the trial's replies.
_MOST_ADDED_TOKENS = 50

Result = TypeVar("Result")


class Question(NamedTuple):
    messages: list[Message]
    legal: Sequence[str]
    temperature: float = 0
    luck: int = 0  # Seeds its sampling.


class Odds(NamedTuple):
    shares: dict[str, float]  # They add up to 1.
    legal_mass: float  # What they added up to before that.
    tokens_in: int


class Written(NamedTuple):
    writing: Writing
    raw: str
    tokens_in: int
    tokens_out: int


class LoadedModel:
    def __init__(self, module: Any, prompter: Prompter) -> None:
        self.prompter, self.network = prompter, Network(module)
        configs = (self.network.core.generation_config, module.config.get_text_config())
        self._endings = Endings(prompter, configs)
        self.writer = Writer(self.network, self._endings)
        self.shortcuts = PLAIN  # Those that have matched the plain model,
        self._proven_length = 0  # on prompts of up to this many tokens.
        self.opened_thought = ""  # The tag of a thought that the prompt leaves open.
        self.has_notes = False  # Whether its replies are to hold a note.
        self.dtype = _dtype_of(module)
        places = getattr(module, "hf_device_map", None) or {"": module.device}
        self.devices = sorted({f"cuda:{p}" if type(p) is int else str(p) for p in places.values()})

    @classmethod
    def of(
        cls,
        checkpoint: Checkpoint,
        fields: Fields,
        device: str | None,
        has_pictures: bool,
        model_cache: dict[object, Any] | None = None,
    ) -> Self:
        """Loads a checkpoint, unless it is in the cache, which holds one."""
        config = load_config(checkpoint)
        if has_pictures:
            require_sight(checkpoint.model.name, config)
        reader = load_reader(checkpoint, config, has_pictures=has_pictures)
        prompter, device = Prompter(reader, config, fields), device or usual_device()
        cache = {} if model_cache is None else model_cache
        weights = checkpoint._replace(tokenizer=None)
        if (weights, device) not in cache:
            cache.clear()
            module = load_module(checkpoint, config, device, partial(probe, prompter))
            # A resumed job names the dtype that a new one leaves open.
            named = weights._replace(dtype=_dtype_of(module))
            cache[weights, device] = cache[named, device] = module
        return cls(cache[weights, device], prompter)

    @property
    def usual_batch(self) -> int:
        """The default batch size. It is small on a CPU, where a lack of memory kills a process."""
        if self.network.module.device.type != "cpu":
            return 64
        return 4 if self.network.size > _LARGE else 16

    def choose_shortcuts(self, questions: Sequence[Question], token_limit: int = 0) -> None:
        """Tries each shortcut on a short question, and on one longer than any with its reply.

        A token limit means that it writes its replies.
        """
        network, prompter, writes = self.network, self.prompter, token_limit > 0
        if writes and not network.is_exact:  # Rounding could change a long reply.
            return
        short, *_, long = sorted(
            (prompter.prompt(question.messages) for question in questions),
            key=lambda prompt: len(prompt.tokens),
        )
        prompts = [
            short,
            long.stretched(self._reach(int(_STRETCH * len(long.tokens)), token_limit)),
        ]
        spelt = (prompter.spellings(short.tail, way) for way in questions[0].legal)
        replies = sorted((reply for each in spelt for reply in each), key=len)
        some = [*replies[:2], *[each for each in replies if len(each) > 1][:1], replies[-1]]
        trial: Callable[[], Any] = partial(log_likelihoods, network, prompts, some)
        if writes:
            trial = partial(self.writer.first_steps, prompts)
        with kept_random_state(network.devices):
            self.shortcuts = proven_shortcuts(network, trial)
        self._proven_length = len(prompts[-1].tokens)

    def _reach(self, prompt_length: int, token_limit: int) -> int:
        """Returns how long a text may grow, but for the last few tokens of the context."""
        length = prompt_length + (0 if self.network.is_seq2seq else token_limit)
        return min(length, (self.prompter.context or sys.maxsize) - _TOKENS_TO_SPARE)

    def _run(
        self,
        work: Callable[[list[int]], Sequence[Result]],
        prompts: Sequence[Prompt],
        token_limit: int = 0,
    ) -> list[Result]:
        """Gives `work` the prompts' numbers. Any that are longer than the trial's run plainly."""
        found: dict[int, Result] = {}
        is_proven = [
            self._reach(len(each.tokens), token_limit) <= self._proven_length for each in prompts
        ]
        for shortcuts, wanted in [(self.shortcuts, True), (PLAIN, False)]:
            if rows := [row for row, each in enumerate(is_proven) if each is wanted]:
                with kept_random_state(self.network.devices), self.network.running(shortcuts):
                    found.update(zip(rows, work(rows), strict=True))
        return [found[row] for row in range(len(prompts))]

    def odds(self, questions: Sequence[Question]) -> list[Odds]:
        prompts = [self.prompter.prompt(question.messages) for question in questions]
        spelt = [
            {way: self.prompter.spellings(prompt.tail, way) for way in question.legal}
            for prompt, question in zip(prompts, questions, strict=True)
        ]
        replies = sorted({reply for ways in spelt for each in ways.values() for reply in each})
        found = []
        rows: list[Any] = self._run(
            lambda rows: log_likelihoods(self.network, [prompts[n] for n in rows], replies), prompts
        )
        for prompt, ways, row in zip(prompts, spelt, rows, strict=True):
            columns = ([replies.index(reply) for reply in each] for each in ways.values())
            totals = torch.stack([row[each].logsumexp(0) for each in columns])
            if not (shares := totals.softmax(0)).isfinite().all():
                cause = "its weights may be broken"
                if self.dtype == "float16":
                    cause = f"float16 may be too narrow for it, so try {option('dtype', 'float32')}"
                raise EndpointError(f"the model's likelihoods are not numbers: {cause}")
            mass = float(f"{min(1.0, totals.double().exp().sum().item()):.4g}")
            by_way = dict(zip(ways, shares.tolist(), strict=True))
            found.append(Odds(by_way, mass, len(prompt.tokens)))
        return found

    def write(self, questions: Sequence[Question], token_limit: int) -> list[Written]:
        drafts = []
        for question in questions:
            prompt, context = self.prompter.prompt(question.messages), self.prompter.context
            used = 0 if self.network.is_seq2seq else len(prompt.tokens)
            limit = min(token_limit, context - used) if context else token_limit
            drafts.append(Draft(prompt, limit, question.temperature, question.luck))
        prompts = [draft.prompt for draft in drafts]
        finished = self._run(
            lambda rows: self.writer.finish([drafts[n] for n in rows]), prompts, token_limit
        )
        return list(map(self._read, finished))

    def write_plainly(self, question: Question, token_limit: int) -> Written:
        """Writes a reply with no shortcuts, as those were checked only for the odds."""
        with changed([(self, "shortcuts", PLAIN)]):
            return self.write([question], token_limit)[0]

    def _read(self, draft: Draft) -> Written:
        raw = self._endings.text(draft.tokens)
        writing = self._endings.read(
            self.opened_thought + raw, is_cut_off=not draft.has_ended, has_notes=self.has_notes
        )
        return Written(writing, raw, len(draft.prompt.tokens), len(draft.tokens))


def require_sight(name: str, config: Any) -> None:
    if not takes_pictures(config):
        raise EndpointError(f"{name} takes no pictures: use {option('view', MAZE)}")


def _dtype_of(module: Any) -> str:
    return str(module.dtype).removeprefix("torch.")


def probe(prompter: Prompter, module: Any) -> Any:
    """Returns the directions' log-odds after a short question that has the newest added words."""
    network, tokens = Network(module), prompter.tokenizer.added_tokens_decoder.items()
    added = [each.content for n, each in tokens if n < network.known_tokens and not each.special]
    text = " ".join([*added[-_MOST_ADDED_TOKENS:], "Which way should Pac-Man go?"])
    prompt = prompter.prompt([{"role": "user", "content": text}])
    replies = [prompter.spellings(prompt.tail, way)[0] for way in DIRECTION_NAMES]
    with network.running(PLAIN):
        return log_likelihoods(network, [prompt], replies).log_softmax(-1)
