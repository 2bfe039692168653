"""Loads a checkpoint with the libraries' own loaders, and refuses one that they load in part."""

import gc
import sys
from collections.abc import Callable
from itertools import filterfalse
from typing import Any

import torch
import transformers

from pacbench._util.options import option
from pacbench.players.hf.borrowing import kept_random_state
from pacbench.players.hf.failures import is_out_of_memory
from pacbench.players.hf.prompting import Reader, takes_pictures
from pacbench.players.hf.shortcuts import is_alike
from pacbench.players.hf.source import FLOAT32, Checkpoint, Source
from pacbench.players.hf.weight_files import require_one_set_of_weights


def usual_device() -> str:
    """Returns the default device. With `auto`, accelerate spreads the layers over the GPUs."""
    if torch.cuda.device_count() > 1:
        return "auto"
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_config(checkpoint: Checkpoint) -> Any:
    whole = checkpoint.base or checkpoint.model
    return transformers.AutoConfig.from_pretrained(whole.place, **_files_of(whole))


def load_reader(checkpoint: Checkpoint, config: Any, *, has_pictures: bool) -> Reader:
    """Loads the tokenizer and the like. An adapter has its own if its trainer changed it."""
    whole = checkpoint.base or checkpoint.model
    source = checkpoint.tokenizer or (
        checkpoint.model if _has_a_tokenizer(checkpoint.model) else whole
    )
    tokenizer, processor = _tokenizer(source), None
    if has_pictures:  # Some processors need more libraries, which text can do without.
        processor = transformers.AutoProcessor.from_pretrained(whole.place, **_files_of(whole))
        processor.tokenizer = tokenizer
    template = tokenizer.chat_template
    if takes_pictures(config):
        template = _processors_template(source) or template or _processors_template(whole)
    return Reader(tokenizer, template, processor)


def load_module(
    checkpoint: Checkpoint, config: Any, device: str, probe: Callable[[Any], Any]
) -> Any:
    """Returns the model, or raises ValueError. `probe` returns some of a model's output."""
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    require_one_set_of_weights(checkpoint.model, is_adapter=bool(checkpoint.base))
    if checkpoint.base:
        require_one_set_of_weights(checkpoint.base, is_adapter=False)
    kind = None if device == "cpu" else torch.accelerator.current_accelerator(check_available=True)
    number = torch.accelerator.device_count() if kind else 0
    with kept_random_state(torch.device(kind.type, n) for n in range(number) if kind):
        unused = torch.default_generator.manual_seed(0).get_state()
        module = _load_once(checkpoint, config, device)
        first = probe(module)
        if checkpoint.base or not torch.get_rng_state().equal(unused):  # It drew random numbers.
            del module  # There may be no room for two.
            gc.collect()
            module = _load_once(checkpoint, config, device)
            if not is_alike(probe(module), first):
                raise ValueError(
                    "two loads of it give different odds, so some of its weights are drawn at "
                    "random. Save it again with all that it was trained with, or merge it"
                )
    return module


def _load_once(checkpoint: Checkpoint, config: Any, device: str) -> Any:
    whole = checkpoint.base or checkpoint.model
    adapter = _adapter_weights(checkpoint.model) if checkpoint.base else {}
    # An adapter for a vision model may have been trained with its language model alone.
    is_for_words = (
        bool(adapter)
        and takes_pictures(config)
        and not any("language_model" in key for key in adapter)
        and type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    )
    loader = transformers.AutoModelForCausalLM
    if takes_pictures(config) and not is_for_words:
        loader = transformers.AutoModelForImageTextToText
    elif config.is_encoder_decoder:
        loader = transformers.AutoModelForSeq2SeqLM
    # Most CPUs are far slower at the half precision that checkpoints come in.
    is_cpu = device == "cpu" or (device == "auto" and not torch.accelerator.is_available())
    module, report = loader.from_pretrained(
        whole.place,
        dtype=checkpoint.dtype or (FLOAT32 if is_cpu else "auto"),
        device_map=device,
        output_loading_info=True,
        **_files_of(whole),
    )
    unused = [key for key in report["unexpected_keys"] if not is_for_words or "language" in key]
    _require_whole(module, config, sorted(report["missing_keys"]), sorted(unused))
    return _adapted(module, checkpoint.model, adapter) if checkpoint.base else module


def _require_whole(module: Any, config: Any, missing: list[str], unused: list[str]) -> None:
    quantization = getattr(config, "quantization_config", None)
    if quantization and not getattr(module, "hf_quantizer", None):
        raise ValueError(
            f"transformers cannot read its quantization, {quantization.get('quant_method')}. "
            "Serve it with a program that can, such as vLLM"
        )
    if any("lora_" in key for key in unused):
        raise ValueError(
            "its weights hold LoRA layers, which would be left out. Save the adapter with PEFT's "
            "save_pretrained, or merge it first"
        )
    made_for = " ".join(config.architectures or [])
    if missing or "ForMaskedLM" in made_for:  # It would guess with random weights.
        raise ValueError(f"it is {made_for or 'a model'} with no whole set of weights for writing")
    if unused:
        raise ValueError(
            f"transformers would leave out {len(unused):,} of its weights, such as {unused[0]}. "
            "Save the model without them, or put it behind `pacbench serve`"
        )


def _adapter_weights(adapter: Source) -> dict[str, Any]:
    import peft

    return dict(peft.load_peft_weights(adapter.place, device="cpu", revision=adapter.commit))


def _adapted(module: Any, adapter: Source, weights: dict[str, Any]) -> Any:
    """Does what `AutoPeftModel` does, which cannot take a base that is pinned or has moved."""
    import peft

    settings = peft.PeftConfig.from_pretrained(adapter.place, revision=adapter.commit)
    if getattr(settings, "megatron_config", None):
        settings.megatron_config = None  # It would import a module that the adapter names.
    if size := _vocabulary_in_training(module, adapter, weights):
        module.resize_token_embeddings(size)
    how = {"revision": adapter.commit, "torch_device": "cpu", "strict_adapter_check": "ignore"}
    misfit = f"the adapter does not fit its base model. Name the right one with {option('base')}"
    try:
        tuned = peft.PeftModel.from_pretrained(module, adapter.place, config=settings, **how)
        report = tuned.load_adapter(adapter.place, "default", **how)  # Only this call gives one.
    except (RuntimeError, ValueError, KeyError) as error:
        if is_out_of_memory(error):
            raise
        raise ValueError(f"{misfit}. PEFT says: {error}") from error

    def is_in_use(key: str) -> bool:  # PEFT stores some weights twice, and then reads one copy.
        stored = weights.get(key)
        alike = (w for w in tuned.parameters() if stored is not None and w.shape == stored.shape)
        return any(each.equal(weights[key].to(each)) for each in alike)

    if odd := [*filterfalse(is_in_use, report.unexpected_keys), *report.missing_keys]:
        raise ValueError(f"{misfit}. They differ at {odd[0]}")
    return tuned


def _vocabulary_in_training(module: Any, adapter: Source, weights: dict[str, Any]) -> int | None:
    """Returns the number of tokens that the adapter was trained with, if the base has another."""
    size = module.config.get_text_config().vocab_size
    layers = (module.get_input_embeddings(), module.get_output_embeddings())
    names = [name for name, each in module.named_modules() if each in layers]
    endings = tuple(f".{name}{inner}.weight" for name in names for inner in ("", ".base_layer"))
    if stored := [len(weight) for key, weight in weights.items() if key.endswith(endings)]:
        return stored[0] if stored[0] != size else None
    if _has_a_tokenizer(adapter):
        return words if (words := len(_tokenizer(adapter))) > size else None
    return None


def _tokenizer(source: Source) -> Any:
    try:
        return transformers.AutoTokenizer.from_pretrained(source.place, **_files_of(source))
    except Exception as error:  # Its message wrongly blames a missing library.
        if _has_a_tokenizer(source):
            raise
        raise ValueError(
            f"{source.place} has no tokenizer files. Name the model that it was trained from with "
            f"{option('tokenizer')}"
        ) from error


def _has_a_tokenizer(source: Source) -> bool:
    names = ("tokenizer_config.json", "tokenizer.json")
    return any(transformers.utils.has_file(source.place, n, revision=source.commit) for n in names)


def _processors_template(source: Source) -> Any:
    read = transformers.ProcessorMixin.get_processor_dict
    return read(source.place, revision=source.commit)[0].get("chat_template")


def _files_of(source: Source) -> dict[str, Any]:
    return {"revision": source.commit, "trust_remote_code": False}
