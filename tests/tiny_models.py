"""Hugging Face models with random weights, built here. Without the extra, their tests skip."""

from importlib.util import find_spec

import pytest

import pacbench


class Library:
    """Imports a library at its first use, so that collecting the slow tests costs nothing."""

    def __init__(self, name):
        if find_spec(name) is None:
            pytest.skip(f"{name} is not installed", allow_module_level=True)
        self._name = name

    def __getattr__(self, key):
        if key.startswith(("_", "pytest")):  # pytest looks for these in all that a module holds.
            raise AttributeError(key)
        return getattr(pytest.importorskip(self._name), key)


torch, transformers = Library("torch"), Library("transformers")

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
OTHER_NETWORKS = {
    "gpt2": {},  # Each position has weights of its own.
    "mistral": {"sliding_window": 32, "num_key_value_heads": 2},
    "mamba": {"state_size": 4},
    "rwkv": {"num_hidden_layers": 2, "attention_hidden_size": 16, "context_length": 4096},
    "qwen2": {
        "hidden_size": 256,
        "num_key_value_heads": 2,
        "initializer_range": 0.1,
    },  # For oneDNN.
}
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}:\n{% if turn.content is string %}{{ turn.content }}"
    "{% else %}{% for part in turn.content %}{{ part.text or '<image>' }}{% endfor %}{% endif %}"
    "</s>{% endfor %}{% if add_generation_prompt %}assistant:\n{% endif %}"
)


def tokenizer():
    """Most words take several tokens in it."""
    from tokenizers import ByteLevelBPETokenizer

    trained = ByteLevelBPETokenizer()
    text = pacbench.Game(0).messages()[0]["content"]
    trained.train_from_iterator(
        [text], 420, show_progress=False, special_tokens=["</s>", "<image>"]
    )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=trained, eos_token="</s>")


def build(kind):
    words = tokenizer()
    size = {
        "vocab_size": len(words),
        "eos_token_id": 0,
        "bos_token_id": 0,
        "initializer_range": 0.5,
    }
    llama = transformers.LlamaConfig(**SMALL, **size, max_position_embeddings=4096)
    if kind == "seq2seq":
        config = transformers.T5Config(
            vocab_size=len(words),
            d_model=16,
            d_kv=8,
            d_ff=16,
            num_layers=1,
            num_heads=2,
            decoder_start_token_id=0,
        )
        return transformers.T5ForConditionalGeneration(config), words
    if kind == "vision":
        eyes = transformers.CLIPVisionConfig(**SMALL, image_size=32, patch_size=8)
        config = transformers.LlavaConfig(
            vision_config=eyes, text_config=llama, image_token_index=1
        )
        pictures = transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
        processor = transformers.LlavaProcessor(
            pictures, words, 8, "default", TEMPLATE, num_additional_image_tokens=1
        )
        return transformers.LlavaForConditionalGeneration(config), processor
    if kind in OTHER_NETWORKS:
        config = transformers.AutoConfig.for_model(kind, **(SMALL | size | OTHER_NETWORKS[kind]))
        words.chat_template = TEMPLATE
        return transformers.AutoModelForCausalLM.from_config(config), words
    if kind == "qwen3.5":  # It sees, it has recurrent layers, and its processor needs torchvision.
        linear = {f"linear_{part}_head_dim": 8 for part in ("key", "value")}
        linear |= {f"linear_num_{part}_heads": 2 for part in ("key", "value")}
        layers = {"num_hidden_layers": 2, "layer_types": ["linear_attention", "full_attention"]}
        config = transformers.Qwen3_5Config(
            text_config=SMALL | size | linear | layers | {"num_key_value_heads": 2},
            vision_config={"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 16},
        )
        words.chat_template = TEMPLATE
        return transformers.Qwen3_5ForConditionalGeneration(config), words
    if kind == "classifier":
        return transformers.LlamaForSequenceClassification(llama), words
    words.chat_template = TEMPLATE if kind == "chat" else None
    return transformers.LlamaForCausalLM(llama), words


def save(kind, seed=0):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    network, reader = build(kind)
    network.save_pretrained(kind)
    reader.save_pretrained(kind)
    return network.eval(), reader


def save_scripted(script, template, special=(), **generation):
    """Each token of the script is followed by the one that it maps to, and any other by its "".

    A token may map to several, each with its logit. The model is saved as `scripted`.
    """
    words = tokenizer()
    words.add_tokens(list(special), special_tokens=True)
    script = {
        key: value if isinstance(value, dict) else {value: 20} for key, value in script.items()
    }
    pieces = sorted({*script, *(piece for row in script.values() for piece in row)} - {""})
    words.add_tokens([piece for piece in pieces if len(words.encode(piece)) > 1])
    words.chat_template = template
    sizes = {"hidden_size": 16, "vocab_size": len(words), "max_position_embeddings": 4096}
    config = transformers.LlamaConfig(**(SMALL | sizes), eos_token_id=0, bos_token_id=None)
    network = transformers.LlamaForCausalLM(config).requires_grad_(False)
    embeddings, head = network.get_input_embeddings().weight, network.lm_head.weight
    for weights in [*network.model.layers.parameters(), embeddings, head]:
        weights.zero_()
    embeddings[:, 0] = 1
    for state, key in enumerate(sorted({"", *script})):
        if key:
            embeddings[words.encode(key)[0]] = torch.eye(16)[state]
        for piece, logit in script.get(key, {"</s>": 20}).items():
            head[words.encode(piece)[0], state] = logit / 4  # The last norm multiplies by 4.
    network.generation_config.update(**generation)
    network.save_pretrained("scripted")
    words.save_pretrained("scripted")


@torch.no_grad()
def plain_likelihoods(network, words, text, legal):
    """With no cache and no batch, and a whole pass for each spelling."""

    def likelihood(word):
        start = words.encode(text)
        if network.config.is_encoder_decoder:
            reply = words.encode(word)
            logits = network(torch.tensor([start]), labels=torch.tensor([reply])).logits[0]
        else:
            reply = words.encode(text + word)[len(start) :]
            logits = network(input_ids=torch.tensor([start + reply])).logits[
                0, -len(reply) - 1 : -1
            ]
        return logits.double().log_softmax(1)[range(len(reply)), reply].sum().exp().item()

    return {
        way: sum(likelihood(gap + word) for gap in ("", " ") for word in (way, way.title()))
        for way in legal
    }


def plain_odds(network, words, text, legal):
    sums = plain_likelihoods(network, words, text, legal)
    return {way: value / sum(sums.values()) for way, value in sums.items()}
