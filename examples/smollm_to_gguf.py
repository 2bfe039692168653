"""Converts SmolLM2-135M-Instruct to the 8-bit GGUF file that its leaderboard entry was served from.

python examples/smollm_to_gguf.py models/smollm2.gguf
"""

import argparse
import json
from pathlib import Path

import gguf
import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUANTISATION = gguf.GGMLQuantizationType.Q8_0


def download_json(name: str) -> dict:
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    for add, key in [
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_eos_token_id, "eos_token_id"),
    ]:
        add(config[key])


def add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    ids = range(len(tokenizer))
    control = {id_ for id_, token in tokenizer.added_tokens_decoder.items() if token.special}
    merges = download_json("tokenizer.json")["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types(
        [gguf.TokenType["CONTROL" if id_ in control else "NORMAL"] for id_ in ids]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)


def interleave_halves(weight: torch.Tensor, head_size: int) -> torch.Tensor:
    """Rotary embeddings pair row i of a head with i + half here, but with i + 1 in llama.cpp."""
    first, second = weight.unflatten(0, (-1, head_size)).chunk(2, dim=1)
    return torch.stack([first, second], dim=2).flatten(0, 2)


def add_weights(writer: gguf.GGUFWriter, config: dict) -> None:
    head_size = config["hidden_size"] // config["num_attention_heads"]
    name_map = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weight in load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        is_rotated = name.endswith(("q_proj.weight", "k_proj.weight"))
        values = (interleave_halves(weight, head_size) if is_rotated else weight).float().numpy()
        gguf_name = name_map.get_name(name, try_suffixes=[".weight"])
        if values.ndim == 1:
            writer.add_tensor(gguf_name, values)
        else:
            quantised = gguf.quantize(values, QUANTISATION)
            writer.add_tensor(gguf_name, quantised, raw_dtype=QUANTISATION)


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Convert {MODEL} to GGUF.")
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.parent.mkdir(parents=True, exist_ok=True)
    config = download_json("config.json")
    writer = gguf.GGUFWriter(out, "llama")
    add_architecture(writer, config)
    add_tokenizer(writer)
    add_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
