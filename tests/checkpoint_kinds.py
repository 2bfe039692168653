"""Checkpoints as real trainers and quantizers save them. Each maker saves one as `made`."""

import json
import shutil
from pathlib import Path

from tiny_models import SMALL, TEMPLATE, Library, tokenizer, torch, transformers

peft, trl, datasets = Library("peft"), Library("trl"), Library("datasets")
tensors, compressed = Library("safetensors.torch"), Library("compressed_tensors")

WIDE = SMALL | {"hidden_size": 256, "intermediate_size": 512}  # For oneDNN, and blocks of 64.


def base(kind="llama", folder="base", seed=0, **settings):
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    words = tokenizer()
    words.chat_template = TEMPLATE
    sizes = {"vocab_size": len(words), "max_position_embeddings": 4096, "initializer_range": 0.1}
    ends = dict.fromkeys(["eos_token_id", "bos_token_id", "pad_token_id"], 0)
    config = transformers.AutoConfig.for_model(kind, **(WIDE | sizes | ends | settings))
    network = transformers.AutoModelForCausalLM.from_config(config)
    network.save_pretrained(folder)
    words.save_pretrained(folder)
    return loaded(folder), words


def loaded(folder, **how):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype="float32", **how)


def adapt(network, config=None, **settings):
    usual = {"target_modules": ["q_proj", "up_proj"], "task_type": "CAUSAL_LM"}
    tuned = peft.get_peft_model(network, config or peft.LoraConfig(**(usual | settings)))
    for weight in tuned.parameters():  # In place of training.
        if weight.requires_grad:
            weight.data += 0.05 * torch.randn_like(weight)
    tuned.save_pretrained("made")
    return tuned


def train(model, rows=None, folder="made", peft_config=None, callbacks=None, held=None, **settings):
    """Runs a real SFTTrainer for a few steps."""
    rows = rows or [{"prompt": f"Way {n}?", "completion": " left" * (n % 3 + 1)} for n in range(8)]
    usual = {"max_steps": 2, "bf16": False, "learning_rate": 0.01, "use_cpu": True}
    usual |= {"per_device_train_batch_size": 2, "save_strategy": "no", "disable_tqdm": True}
    data = datasets.Dataset.from_list(rows)
    trainer = trl.SFTTrainer(
        model,
        trl.SFTConfig(folder, **(usual | settings)),
        train_dataset=data,
        eval_dataset=held(data) if held else data,
        peft_config=peft_config,
        callbacks=callbacks,
    )
    trainer.train()
    return trainer


def edit(path, **changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def with_weights(path, more):
    tensors.save_file({k: v.clone() for k, v in tensors.load_file(path).items()} | more, path)


def with_a_token(network, words, word="Pac-Man", **how):
    words.add_tokens([word])
    network.resize_token_embeddings(len(words), **how)
    words.save_pretrained("made")
    return network


def in_bits(bits, folder, **settings):
    config = transformers.BitsAndBytesConfig(**{f"load_in_{bits}bit": True}, **settings)
    _, words = base()
    loaded("base", quantization_config=config, device_map="cpu").save_pretrained(folder)
    words.save_pretrained(folder)
    return loaded(folder, device_map="cpu")


def in_compressed_tensors(scheme, folder="made"):
    """Rounds each weight to the nearest, as llm-compressor does with no data."""
    from compressed_tensors import quantization
    from compressed_tensors.quantization.utils import calculate_qparams

    network, words = base()
    config = quantization.QuantizationConfig(config_groups={scheme: ["Linear"]}, ignore=["lm_head"])
    quantization.apply_quantization_config(network, config)
    for layer in network.modules():
        if hasattr(layer, "weight_scale"):
            groups = layer.weight.data.view(*layer.weight_scale.shape, -1)
            how = layer.quantization_scheme.weights
            layer.weight_scale.data = calculate_qparams(groups.amin(-1), groups.amax(-1), how)[0]
    compressor = compressed.ModelCompressor.from_pretrained_model(network)
    compressor.compress_model(network)
    network.save_pretrained(folder)
    compressor.update_config(folder)
    words.save_pretrained(folder)


def trl_with_added_tokens():
    _, words = base()
    words.add_tokens(["<turn>"], special_tokens=True)
    words.chat_template = TEMPLATE.replace("</s>", "<turn></s>")
    words.save_pretrained("template")
    chat = [{"role": "user", "content": "Which way?"}, {"role": "assistant", "content": "left"}]
    lora = peft.LoraConfig(target_modules=["q_proj"], task_type="CAUSAL_LM")
    rows = [{"messages": chat}] * 4
    train("base", rows, peft_config=lora, chat_template_path="template").save_model()


def trainers_checkpoint():
    base()
    train("base", folder="run", save_strategy="steps", save_steps=2)
    shutil.copytree("run/checkpoint-2", "made")


def with_a_copy_as_a_pickle():
    network, _ = base(folder="made", tie_word_embeddings=True)
    torch.save(network.state_dict(), "made/pytorch_model.bin")


def in_shards():
    network, words = base()
    network.save_pretrained("made", max_shard_size="1MB")
    words.save_pretrained("made")


def long_rope():
    """Its positions change when a text passes 640 tokens, which only some questions do."""
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 64, "long_factor": [8.0] * 64}
    rope |= {"original_max_position_embeddings": 640, "rope_theta": 10000.0}
    base("phi3", "made", rope_parameters=rope, original_max_position_embeddings=640)


def with_old_masks():
    base("gpt2", "made")
    with_weights("made/model.safetensors", {"transformer.h.0.attn.masked_bias": torch.tensor(-1e4)})


def with_a_word_that_it_lacks():
    _, words = base(folder="made")
    words.add_tokens(["Zebra"])
    words.save_pretrained("made")


SAVED = {"modules_to_save": ["embed_tokens", "lm_head"]}
CAUSAL = {"task_type": "CAUSAL_LM"}
NF4 = {"bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True}
EXPERTS = {"num_local_experts": 4, "num_key_value_heads": 2}

PLAYABLE = {
    "A trainer's checkpoint": trainers_checkpoint,
    "Shards": in_shards,
    "Safetensors beside a copy as a pickle": with_a_copy_as_a_pickle,
    "Masks that transformers 4 stored": with_old_masks,
    "A tokenizer with a word that the model lacks": with_a_word_that_it_lacks,
    "A sliding window": lambda: base("mistral", "made", sliding_window=600, num_key_value_heads=2),
    "Positions that change with the length": long_rope,
    "LoRA": lambda: adapt(base()[0]),
    "DoRA": lambda: adapt(base()[0], use_dora=True),
    "PiSSA": lambda: adapt(base()[0], init_lora_weights="pissa"),
    "LoRA on tied embeddings": lambda: adapt(
        base(tie_word_embeddings=True)[0], target_modules=["embed_tokens", "q_proj"]
    ),
    "LoRA on experts": lambda: adapt(base("mixtral", **EXPERTS)[0], target_modules="all-linear"),
    "LoRA with saved embeddings": lambda: adapt(base(tie_word_embeddings=True)[0], **SAVED),
    "LoRA with saved embeddings and a new token": lambda: adapt(with_a_token(*base()), **SAVED),
    "LoRA with a new token, from TRL": trl_with_added_tokens,
    "IA3": lambda: adapt(base()[0], peft.IA3Config(**CAUSAL)),
    "Prompt tuning": lambda: adapt(
        base()[0], peft.PromptTuningConfig(num_virtual_tokens=4, **CAUSAL)
    ),
    "Prefix tuning": lambda: adapt(
        base()[0], peft.PrefixTuningConfig(num_virtual_tokens=4, **CAUSAL)
    ),
    "bitsandbytes, 4 bits": lambda: in_bits(4, "made", **NF4),
    "bitsandbytes, 8 bits": lambda: in_bits(8, "made"),
    "LoRA on 4 bits": lambda: adapt(in_bits(4, "small", **NF4)),
    "LoRA on 4 bits, computed in bfloat16": lambda: adapt(
        in_bits(4, "small", bnb_4bit_compute_dtype="bfloat16", **NF4)
    ),
    "LoRA on 8 bits": lambda: adapt(in_bits(8, "small")),
    "compressed-tensors, FP8": lambda: in_compressed_tensors("FP8_DYNAMIC"),
    "compressed-tensors, W8A8": lambda: in_compressed_tensors("W8A8"),
    "compressed-tensors, W4A16": lambda: in_compressed_tensors("W4A16"),
    "LoRA on compressed-tensors": lambda: (
        in_compressed_tensors("W8A8", "small"),
        adapt(loaded("small")),
    ),
}


def modelopt():
    base(folder="made")
    edit("made/config.json", quantization_config={"quant_method": "modelopt", "quant_algo": "FP8"})


def scales_with_no_config():
    base(folder="made")
    scale = {"model.layers.0.mlp.up_proj.weight_scale": torch.ones(())}
    with_weights("made/model.safetensors", scale)


def whole_over_an_adapter():
    adapt(base()[0])
    base(folder="made", seed=1)


def whole_over_shards():
    in_shards()
    base(folder="other", seed=1)
    shutil.copy("other/model.safetensors", "made")


def pickle_over_safetensors():
    base(folder="made")
    torch.save(base(seed=1)[0].state_dict(), "made/pytorch_model.bin")


def embeddings_beside_an_adapter():
    adapt(base()[0])
    tensors.save_file({"input_embeddings": torch.ones(2, 256)}, "made/new_embeddings.safetensors")


def lora_layers_in_a_whole_model():
    tuned = adapt(base(folder="whole")[0])
    shutil.rmtree("made")
    shutil.copytree("whole", "made")
    tensors.save_file(tuned.get_base_model().state_dict(), "made/model.safetensors")


def fewer_layers_than_stored():
    base(folder="made", num_hidden_layers=2)
    edit("made/config.json", num_hidden_layers=1)


def copies_under_other_names():
    adapt(base()[0])
    stored = tensors.load_file(path := "made/adapter_model.safetensors")
    copies = {k.replace("q_proj", "k_proj"): v.clone() for k, v in stored.items() if "q_proj" in k}
    with_weights(path, copies)


REFUSED = {
    "A trainer's whole folder": (lambda: base(folder="made/checkpoint-5"), "folders: checkpoint-5"),
    "An adapter with weights for another layer": (copies_under_other_names, "has no place for"),
    "FP8 from modelopt": (modelopt, "cannot read its quantization, modelopt"),
    "Scales that no config names": (scales_with_no_config, "such as model.layers.0.mlp.up_proj"),
    "More layers than its config has": (fewer_layers_than_stored, "leave out 9 of its weights"),
    "LoRA layers in a whole model": (lora_layers_in_a_whole_model, "hold LoRA layers"),
    "A whole model over an adapter": (whole_over_an_adapter, "unclear which are meant"),
    "One file over shards": (whole_over_shards, "unclear which are meant"),
    "A pickle over safetensors": (pickle_over_safetensors, "unclear which are meant"),
    "Embeddings beside an adapter": (embeddings_beside_an_adapter, "new_embeddings.safetensors"),
    "PiSSA with a random start": (
        lambda: adapt(base()[0], init_lora_weights="pissa_niter_1"),
        "two loads of it give different odds",
    ),
}


def as_the_libraries_load_it(folder="made", dtype="float32"):
    is_adapter = Path(folder, "adapter_config.json").exists()
    loader = peft.AutoPeftModelForCausalLM if is_adapter else transformers.AutoModelForCausalLM
    network = loader.from_pretrained(folder, dtype=dtype).eval()
    has_words = Path(folder, "tokenizer.json").exists()
    return network, transformers.AutoTokenizer.from_pretrained(folder if has_words else "base")


def largest_difference(quiz_file, network, words, **asking):
    """Between the odds in a quiz file and those of whole passes through the plain model."""
    from playing import lines_of
    from tiny_models import plain_odds

    import pacbench

    answers, differences = lines_of(quiz_file)[1:], []
    for line, game in zip(answers, pacbench.positions(len(answers)), strict=True):
        how = {"tokenize": False, "add_generation_prompt": True}
        text = words.apply_chat_template(game.messages(**asking), **how)
        plain = plain_odds(network, words, text, game.question()["legal"])
        differences += [abs(line["odds"][way] - plain[way]) for way in plain]
    return max(differences)
