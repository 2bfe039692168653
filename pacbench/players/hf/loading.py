"""Loads a checkpoint with the libraries' own loaders, and refuses one that they load in part."""

import gc
import re
import sys
from collections.abc import Callable
from itertools import filterfalse
from typing import Any

import torch
import transformers

from pacbench._util.options import option
from pacbench._util.text import listing
from pacbench.players.hf.borrowing import kept_random_state
from pacbench.players.hf.failures import is_out_of_memory
from pacbench.players.hf.prompting import Reader, takes_pictures
from pacbench.players.hf.shortcuts import is_alike
from pacbench.players.hf.source import FLOAT32, Checkpoint, Source
from pacbench.players.hf.weight_files import require_one_set_of_weights

# These are no weights: transformers 4 stored each layer's causal mask among them.
_OLD_MASK = re.compile(r"\.(masked_bias|causal_mask|(attn|attention)\.bias)$")


def usual_device() -> str:
    """Returns the default device. With `auto`, accelerate spreads the layers over the GPUs."""
    if torch.cuda.device_count() > 1:
        return "auto"
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_config(checkpoint: Checkpoint) -> Any:
    whole = checkpoint.base or checkpoint.model
    if whole.folder and not (whole.folder / "config.json").exists():
        inner = sorted({path.parent.name for path in whole.folder.glob("*/*config.json")})
        choice = f". Name one of its folders: {listing(inner, 'or')}" if inner else ""
        raise ValueError(f"{whole.folder} has neither a config.json nor an adapter{choice}")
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
    with kept_random_state(_accelerators() if device != "cpu" else []):
        state_before = torch.default_generator.manual_seed(0).get_state()
        module = _load_once(checkpoint, config, device)
        first = probe(module)
        if checkpoint.base or not torch.get_rng_state().equal(state_before):  # It drew some.
            del module  # There may be no room for two.
            gc.collect()
            module = _load_once(checkpoint, config, device)
            if not is_alike(probe(module), first):
                raise ValueError(
                    "two loads of it give different odds, so some of its weights are drawn at "
                    "random. Save it again with all that it was trained with, or merge it"
                )
    return module


def _accelerators() -> list[Any]:
    kind = torch.accelerator.current_accelerator(check_available=True)
    return (
        [torch.device(kind.type, n) for n in range(torch.accelerator.device_count())]
        if kind
        else []
    )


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
        use_kernels=False,  # On a GPU it would fetch code that no replay pins, and fail offline.
        output_loading_info=True,
        **_files_of(whole),
    )
    unused = list(filterfalse(_OLD_MASK.search, report["unexpected_keys"]))
    if is_for_words:  # The trainer left the weights for pictures out too.
        unused = [key for key in unused if "language_model" in key]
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
    made_for = " ".join(config.architectures or []) or "a model"
    if "ForMaskedLM" in made_for:
        raise ValueError(f"it is {made_for}, which cannot go on with a text")
    if missing:  # It would guess with random weights.
        stored = f" It has {unused[0]} instead." if unused else ""
        raise ValueError(
            f"it is {made_for}, and lacks weights that a language model needs, such as "
            f"{missing[0]}.{stored} Save the whole model with save_pretrained"
        )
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
    if getattr(settings, "adapters", None):  # As X-LoRA's does.
        raise ValueError("it loads other adapters, which no replay could pin. Use `pacbench serve`")
    if getattr(settings, "megatron_config", None):
        settings.megatron_config = None  # It would import a module that the adapter names.
    if size := _vocabulary_in_training(module, adapter, weights):
        module.resize_token_embeddings(size)
    how = {"revision": adapter.commit, "torch_device": "cpu", "strict_adapter_check": "ignore"}
    remedy = f"If it was trained on another model, name that with {option('base')}"
    try:
        tuned = peft.PeftModel.from_pretrained(module, adapter.place, config=settings, **how)
        report = tuned.load_adapter(adapter.place, "default", **how)  # Only this call gives one.
    except (RuntimeError, ValueError, KeyError) as error:
        if is_out_of_memory(error):
            raise
        raise ValueError(
            f"the adapter does not fit its base model. {remedy}. PEFT says: {error}"
        ) from error

    def is_in_use(key: str) -> bool:  # PEFT stores some layers twice, and then reads one copy.
        layer, stored = key.rsplit(".", 2)[0], weights.get(key)
        own = (each for name, each in tuned.named_parameters() if name.startswith(f"{layer}."))
        return stored is not None and any(each.equal(stored.to(each)) for each in own)

    faults = [f"has no place for {key}" for key in filterfalse(is_in_use, report.unexpected_keys)]
    if faults := faults + [f"needs {key}, which the adapter lacks" for key in report.missing_keys]:
        raise ValueError(f"the adapter does not fit its base model, which {faults[0]}. {remedy}")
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
