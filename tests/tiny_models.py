"""Hugging Face models with random weights, built here. Without the extra, their tests skip."""

import pytest

import pacbench

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

SMALL = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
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
