"""Loads a model, which can then score the directions as replies, or write a reply of its own.

A checkpoint that would load only in part is refused.
"""

import sys
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
import transformers

from pacbench._util.options import option
from pacbench.errors import EndpointError
from pacbench.game.replay.player_info import Fields
from pacbench.players.hf.network import Network, Shortcuts, log_likelihoods
from pacbench.players.hf.prompting import Prompter, files_of, takes_pictures
from pacbench.players.hf.source import FLOAT32, Checkpoint, Source
from pacbench.players.hf.writing import Draft, Endings, Writer
from pacbench.prompts.questions.messages import Message
from pacbench.prompts.questions.views import MAZE
from pacbench.prompts.reading import Writing

_LARGE = 1_000_000_000  # weights
_LEAST_WEIGHTS_FOR_ONEDNN = 100_000  # In a layer. Smaller ones gain less than a call costs.
_MOST_WEIGHTS_TO_COPY = 1_000_000_000  # In a model.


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
    def __init__(
        self,
        checkpoint: Checkpoint,
        fields: Fields,
        device: str | None,
        has_pictures: bool,
        model_cache: dict[object, Any] | None = None,
    ) -> None:
        whole = checkpoint.base or checkpoint.model
        config = transformers.AutoConfig.from_pretrained(whole.place, **files_of(whole))
        if has_pictures and not takes_pictures(config):
            name = checkpoint.model.name
            raise EndpointError(f"{name} takes no pictures: use {option('view', MAZE)}")
        self.prompter = Prompter(checkpoint, config, fields, has_pictures)
        model_cache = {} if model_cache is None else model_cache
        module, generation = _cached(model_cache, checkpoint, config, device or _usual_device())
        self.network = Network(module)
        self._endings = Endings(self.prompter, (generation, config.get_text_config()))
        self.writer = Writer(self.network, self._endings)
        self.opened_thought = ""  # The tag of a thought that the prompt leaves open.
        self.has_notes = False  # Whether its replies are to hold a note.
        self.dtype = str(module.dtype).removeprefix("torch.")
        places = getattr(module, "hf_device_map", None) or {"": module.device}
        self.devices = sorted({f"cuda:{p}" if type(p) is int else str(p) for p in places.values()})

    @property
    def usual_batch(self) -> int:
        """The default batch size. It is small on a CPU, where a lack of memory kills a process."""
        if self.network.module.device.type != "cpu":
            return 64
        return 4 if self.network.module.num_parameters() > _LARGE else 16

    @torch.inference_mode()
    def choose_shortcuts(self, questions: Sequence[Question], *, writes: bool) -> None:
        """Tries the cache and batches on these questions, and keeps what changes no result."""
        prompts = [self.prompter.prompt(question.messages) for question in questions]
        if not writes:
            spell, tail = self.prompter.spellings, prompts[0].tail
            replies = sorted((s for way in questions[0].legal for s in spell(tail, way)), key=len)
            some = [*replies[:2], *[each for each in replies if len(each) > 1][:1], replies[-1]]
            trial = partial(log_likelihoods, self.network, prompts, some, is_trial=True)
            self.network.choose_shortcuts(trial)
        elif self.network.is_exact:  # At half precision, rounding could change a long reply.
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
        rows = log_likelihoods(self.network, prompts, replies)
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

    @torch.inference_mode()
    def write(self, questions: Sequence[Question], token_limit: int) -> list[Written]:
        drafts = []
        for question in questions:
            prompt, context = self.prompter.prompt(question.messages), self.prompter.context
            used = 0 if self.network.is_seq2seq else len(prompt.tokens)
            limit = min(token_limit, context - used) if context else token_limit
            drafts.append(Draft(prompt, limit, question.temperature, question.luck))
        self.writer.finish(drafts)
        return list(map(self._read, drafts))

    def write_plainly(self, question: Question, token_limit: int) -> Written:
        """Writes a reply with no shortcuts, as those were checked only for the odds."""
        checked, self.network.shortcuts = self.network.shortcuts, Shortcuts()
        written: Written = self.write([question], token_limit)[0]
        self.network.shortcuts = checked
        return written

    def _read(self, draft: Draft) -> Written:
        raw = self._endings.text(draft.tokens)
        writing = self._endings.read(
            self.opened_thought + raw, is_cut_off=not draft.has_ended, has_notes=self.has_notes
        )
        return Written(writing, raw, len(draft.prompt.tokens), len(draft.tokens))


def _cached(
    cache: dict[object, tuple[Any, Any]], checkpoint: Checkpoint, config: Any, device: str
) -> tuple[Any, Any]:
    """Returns the network and its original generation config. The cache holds one network."""
    weights = checkpoint._replace(tokenizer=None)
    if (weights, device) not in cache:
        cache.clear()
        module = load_network(checkpoint, config, device)
        # A resumed job names the dtype that a new one leaves open.
        named = weights._replace(dtype=str(module.dtype).removeprefix("torch."))
        cache[weights, device] = cache[named, device] = module, module.generation_config
    return cache[weights, device]


def is_out_of_memory(error: BaseException) -> bool:
    phrases = ("out of memory", "allocate memory", "not enough memory")
    says_so = isinstance(error, RuntimeError) and any(each in str(error) for each in phrases)
    return says_so or isinstance(error, MemoryError | torch.OutOfMemoryError)


def _usual_device() -> str:
    """Returns the default device. With `auto`, accelerate spreads the layers over the GPUs."""
    if torch.cuda.device_count() > 1:
        return "auto"
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_network(checkpoint: Checkpoint, config: Any, device: str) -> Any:
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    whole = checkpoint.base or checkpoint.model
    adapter = _adapter_weights(checkpoint.model) if checkpoint.base else {}
    # Most CPUs are far slower at the half precision that checkpoints come in.
    is_cpu = device == "cpu" or (device == "auto" and not torch.accelerator.is_available())
    network, report = _model_class(config, adapter).from_pretrained(
        whole.place,
        dtype=checkpoint.dtype or (FLOAT32 if is_cpu else "auto"),
        device_map=None if device == "cpu" else device,
        output_loading_info=True,
        **files_of(whole),
    )
    made_for = " ".join(config.architectures or [])
    if report["missing_keys"] or "ForMaskedLM" in made_for:  # It would guess with random weights.
        raise ValueError(f"it is {made_for or 'a model'} with no whole set of weights for writing")
    if any("lora_" in key for key in report["unexpected_keys"]):
        raise ValueError(
            "its weights hold LoRA layers, which would be left out. Save the adapter with PEFT's "
            "save_pretrained, or merge it first"
        )
    if checkpoint.base:
        network = _adapted(network, checkpoint.model, adapter)
    if device == "cpu" and network.dtype == torch.float32 and torch.backends.mkldnn.is_available():
        _multiply_with_onednn(network)
    return network.eval()


def _model_class(config: Any, adapter: dict[str, Any]) -> Any:
    """Picks the class to load. A vision model's adapter may fit only its language model."""
    is_for_words = adapter and not any("language_model" in key for key in adapter)
    if takes_pictures(config) and not (
        is_for_words and type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    ):
        return transformers.AutoModelForImageTextToText
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    return transformers.AutoModelForCausalLM


def _adapter_weights(adapter: Source) -> dict[str, Any]:
    import peft

    return dict(peft.load_peft_weights(adapter.place, device="cpu", revision=adapter.commit))


def _adapted(network: Any, adapter: Source, weights: dict[str, Any]) -> Any:
    import peft

    settings = peft.PeftConfig.from_pretrained(adapter.place, revision=adapter.commit)
    if not isinstance(settings, peft.LoraConfig) or settings.alora_invocation_tokens:
        raise ValueError("it is not a plain LoRA adapter. Merge it, or use `pacbench serve`")
    settings.megatron_config = None  # It would import a module that the adapter names.
    embeddings = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embeddings)
    for key, weight in weights.items():  # A trainer that added tokens saves all the embeddings.
        if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")):
            network.resize_token_embeddings(len(weight), mean_resizing=False)
    tuned = peft.PeftModel(network, settings)
    report = tuned.load_adapter(adapter.place, "default", revision=adapter.commit)
    if odd := report.unexpected_keys + report.missing_keys:
        raise ValueError(
            f"the adapter does not fit its base model, at {odd[0]}. Name the right base with "
            f"{option('base')}"
        )
    # Half precision would round away much of what a merge adds. And PEFT's merge changes both
    # sides of tied embeddings, though training changed one.
    layers = (network.get_input_embeddings(), network.get_output_embeddings())
    is_tied_layer_tuned = any(hasattr(layer, "lora_A") for layer in layers)
    if network.dtype != torch.float32 or is_tied_layer_tuned:
        return tuned.get_base_model()
    return tuned.merge_and_unload()


def _multiply_with_onednn(network: Any) -> None:
    """Replaces PyTorch's MKL with oneDNN, which is twice as fast on AMD processors."""
    may_copy = network.num_parameters() <= _MOST_WEIGHTS_TO_COPY
    for layer in network.modules():
        if type(layer) is torch.nn.Linear and layer.weight.numel() >= _LEAST_WEIGHTS_FOR_ONEDNN:
            weight = layer.weight.detach()
            if may_copy:
                weight = torch.ops.mkldnn._reorder_linear_weight(weight, None)
            layer.forward = partial(_linear, weight, layer.bias)


def _linear(weight: Any, bias: Any, states: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
