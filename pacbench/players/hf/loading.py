"""Puts a checkpoint's weights on a device, and refuses any that would load only in part."""

import sys
from functools import partial
from typing import Any

import torch
import transformers

from pacbench._util.options import option
from pacbench.players.hf.checkpoint import FLOAT32, Checkpoint
from pacbench.players.hf.source import Source

_LEAST_WEIGHTS_FOR_ONEDNN = 100_000  # In a layer. Smaller ones gain less than a call costs.
_MOST_WEIGHTS_TO_COPY = 1_000_000_000  # In a model.


def files_of(source: Source) -> dict[str, Any]:
    return {"revision": source.commit, "trust_remote_code": False}


def sees(config: Any) -> bool:
    return type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING


def usual_device() -> str:
    """With `auto`, accelerate spreads the layers over the GPUs."""
    if torch.cuda.device_count() > 1:
        return "auto"
    return str(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_config(checkpoint: Checkpoint) -> Any:
    whole = checkpoint.base or checkpoint.model
    return transformers.AutoConfig.from_pretrained(whole.place, **files_of(whole))


def load_network(checkpoint: Checkpoint, config: Any, device: str) -> Any:
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()
    whole = checkpoint.base or checkpoint.model
    adapter = _adapter_weights(checkpoint.model) if checkpoint.base else {}
    # Most CPUs are far slower at the half precision that checkpoints come in.
    is_cpu = device == "cpu" or (device == "auto" and not torch.accelerator.is_available())
    network, report = _kind(config, adapter).from_pretrained(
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


def _kind(config: Any, adapter: dict[str, Any]) -> Any:
    """An adapter for a vision model may have been trained on its language model alone."""
    is_for_words = adapter and not any("language_model" in key for key in adapter)
    if sees(config) and not (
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
    """PyTorch multiplies with MKL, which runs at half of oneDNN's speed on AMD processors."""
    has_room = network.num_parameters() <= _MOST_WEIGHTS_TO_COPY
    for layer in network.modules():
        if type(layer) is torch.nn.Linear and layer.weight.numel() >= _LEAST_WEIGHTS_FOR_ONEDNN:
            weight = layer.weight.detach()
            if has_room:
                weight = torch.ops.mkldnn._reorder_linear_weight(weight, None)
            layer.forward = partial(_linear, weight, layer.bias)


def _linear(weight: Any, bias: Any, states: Any) -> Any:
    return torch.ops.mkldnn._linear_pointwise(states, weight, bias, "none", [], "")
