"""One loaded model, which can weigh the directions as replies, or write a reply of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import Fields
from pacbench.players.hf.checkpoint import Checkpoint
from pacbench.players.hf.endings import Endings
from pacbench.players.hf.loading import load_config, load_network, sees, usual_device
from pacbench.players.hf.network import Network, Shortcuts
from pacbench.players.hf.prompting import Prompter
from pacbench.players.hf.scoring import log_likelihoods
from pacbench.players.hf.writing import Draft, Writer
from pacbench.prompts.questions.messages import Message
from pacbench.prompts.questions.views import MAZE
from pacbench.prompts.reading import Writing

_LARGE = 1_000_000_000  # weights


class Question(NamedTuple):
    messages: list[Message]
    legal: Sequence[str]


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
    def __init__(
        self,
        checkpoint: Checkpoint,
        fields: Fields,
        device: str | None,
        has_pictures: bool,
        model_cache: dict[object, Any] | None = None,
    ) -> None:
        config = load_config(checkpoint)
        if has_pictures and not sees(config):
            name = checkpoint.model.name
            raise EndpointError(f"{name} takes no pictures: use {option('view', MAZE)}")
        self.prompter = Prompter(checkpoint, config, fields, has_pictures)
        model_cache = {} if model_cache is None else model_cache
        module, generation = _cached(model_cache, checkpoint, config, device or usual_device())
        self.network = Network(module)
        configs = (generation, config.get_text_config())
        self._endings = Endings(self.prompter, configs)
        self.writer = Writer(self.network, self._endings)
        self.opened_thought = ""  # The mark of one that the prompt leaves open.
        self.dtype = str(module.dtype).removeprefix("torch.")
        places = getattr(module, "hf_device_map", None) or {"": module.device}
        self.devices = sorted({f"cuda:{p}" if type(p) is int else str(p) for p in places.values()})

    @property
    def usual_batch(self) -> int:
        """A GPU says when its memory runs out, but on a CPU the system may kill the process."""
        if self.network.module.device.type != "cpu":
            return 64
        return 4 if self.network.module.num_parameters() > _LARGE else 16

    @torch.inference_mode()
    def choose_shortcuts(self, questions: Sequence[Question], *, writes: bool) -> None:
        prompts = [self.prompter.prompt(question.messages) for question in questions]
        if not writes:
            spell, tail = self.prompter.spellings, prompts[0].tail
            replies = sorted((s for way in questions[0].legal for s in spell(tail, way)), key=len)
            some = [*replies[:2], *[each for each in replies if len(each) > 1][:1], replies[-1]]
            self.network.choose_shortcuts(
                lambda: log_likelihoods(self.network, prompts, some, is_proof=True)
            )
        elif self.network.is_exact:  # With less, any rounding could turn a long reply elsewhere.
            self.network.choose_shortcuts(lambda: self.writer.first_steps(prompts))

    @torch.inference_mode()
    def odds(self, questions: Sequence[Question]) -> list[Odds]:
        prompts = [self.prompter.prompt(question.messages) for question in questions]
        spelt = [
            {way: self.prompter.spellings(prompt.tail, way) for way in question.legal}
            for prompt, question in zip(prompts, questions, strict=True)
        ]
        replies = sorted({reply for ways in spelt for each in ways.values() for reply in each})
        found = []
        for prompt, ways, row in zip(
            prompts, spelt, log_likelihoods(self.network, prompts, replies), strict=True
        ):
            columns = ([replies.index(reply) for reply in each] for each in ways.values())
            totals = torch.stack([row[each].logsumexp(0) for each in columns])
            if not (shares := totals.softmax(0)).isfinite().all():
                cause = "its weights may be broken"
                if self.dtype == "float16":
                    cause = f"float16 may be too narrow for it, so try {option('dtype', 'float32')}"
                raise EndpointError(f"the model's likelihoods are not numbers: {cause}")
            mass = float(f"{min(1.0, totals.double().exp().sum().item()):.4g}")
            found.append(
                Odds(dict(zip(ways, shares.tolist(), strict=True)), mass, len(prompt.tokens))
            )
        return found

    @torch.inference_mode()
    def write(self, questions: Sequence[Question], most_tokens: int) -> list[Written]:
        drafts = []
        for question in questions:
            prompt, context = self.prompter.prompt(question.messages), self.prompter.context
            used = 0 if self.network.is_seq2seq else len(prompt.tokens)
            drafts.append(
                Draft(prompt, min(most_tokens, context - used) if context else most_tokens)
            )
        self.writer.finish(drafts)
        return list(map(self._read, drafts))

    def write_plainly(self, question: Question, most_tokens: int) -> Written:
        """For a model whose shortcuts were proved for its odds alone."""
        proved, self.network.shortcuts = self.network.shortcuts, Shortcuts()
        written: Written = self.write([question], most_tokens)[0]
        self.network.shortcuts = proved
        return written

    def _read(self, draft: Draft) -> Written:
        raw = self._endings.text(draft.tokens)
        writing = self._endings.read(self.opened_thought + raw, is_cut_off=not draft.has_ended)
        return Written(writing, raw, len(draft.prompt.tokens), len(draft.tokens))


def _cached(
    model_cache: dict[object, Any], checkpoint: Checkpoint, config: Any, device: str
) -> tuple[Any, Any]:
    """The network, and its own settings for generating. The cache holds one at a time."""
    key = checkpoint._replace(tokenizer=None), device
    if key not in model_cache:
        model_cache.clear()
        module = load_network(checkpoint, config, device)
        dtype = str(module.dtype).removeprefix("torch.")
        # A resumed job names the dtype that a new one leaves open.
        model_cache[key] = model_cache[key[0]._replace(dtype=dtype), device] = (
            module,
            module.generation_config,
        )
    module, generation = model_cache[key]
    return module, generation


def is_out_of_memory(error: BaseException) -> bool:
    is_told = isinstance(error, RuntimeError) and any(
        words in str(error) for words in ("out of memory", "allocate memory", "not enough memory")
    )
    return is_told or isinstance(error, MemoryError | torch.OutOfMemoryError)
