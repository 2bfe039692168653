"""Fine-tunes a small language model with LoRA to copy bot:hints. docs/training.md explains it."""

import argparse
from pathlib import Path

from datasets import Dataset
from peft import LoraConfig
from torch.nn.functional import cross_entropy
from transformers import set_seed
from trl import SFTConfig, SFTTrainer

from pacbench.hf import TrainerCallback

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", nargs="?", default="models/rows.jsonl", help="from `pacbench export`")
parser.add_argument("--model", default="EleutherAI/pythia-14m")
parser.add_argument("--steps", type=int, default=1600)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--out", default="models/lora")
settings = parser.parse_args()
if not Path(settings.rows).exists():
    parser.error(f"{settings.rows} is missing: export it first, as docs/training.md shows")


class QuickTrainer(SFTTrainer):
    """On a CPU, TRL computes logits for the prompts too, which is most of a tiny model's work."""

    def compute_loss(self, model, inputs, return_outputs=False, **_):
        states = model.get_decoder()(inputs["input_ids"], use_cache=False).last_hidden_state
        labels = inputs["labels"][:, 1:]
        logits = model.get_output_embeddings()(states[:, :-1][labels >= 0])
        loss = cross_entropy(logits, labels[labels >= 0])
        return (loss, {}) if return_outputs else loss


set_seed(settings.seed)
rows = Dataset.from_json(settings.rows).train_test_split(test_size=100, seed=settings.seed)
trainer = QuickTrainer(
    settings.model,
    SFTConfig(
        settings.out,
        max_steps=settings.steps,
        per_device_train_batch_size=16,
        learning_rate=5e-4,
        lr_scheduler_type="cosine",
        warmup_steps=0.04,
        adam_beta2=0.98,
        bf16=False,
        gradient_checkpointing=False,
        model_init_kwargs={"dtype": "float32"},
        seed=settings.seed,
        eval_strategy="steps",
        eval_steps=1 / 8,
        save_steps=1 / 8,
        logging_steps=1 / 8,
        eval_on_start=True,
        metric_for_best_model="pacbench_accuracy",
        load_best_model_at_end=True,
    ),
    train_dataset=rows["train"],
    eval_dataset=rows["test"],
    peft_config=LoraConfig(r=32, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
    callbacks=[TrainerCallback(questions=200, games=10, view="routes", wording=1)],
)
trainer.train()
trainer.save_model()

print(" Step  Accuracy  Score")
for row in trainer.state.log_history:
    if accuracy := row.get("eval_pacbench_accuracy"):
        print(f"{row['step']:5}  {accuracy:8.1%}  {row['eval_pacbench_score']:5,.0f}")
print(f"{settings.out} holds the best checkpoint, from step {trainer.state.best_global_step}.")
