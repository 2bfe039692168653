"""A model in memory plays as its checkpoint does, and a trainer's callback scores it."""

import math
import random
from pathlib import Path

import numpy
import pytest
from checkpoint_kinds import PLAYABLE, adapt, base, largest_difference, loaded, peft, train
from playing import lines_of
from tiny_models import Library, save, save_scripted, torch, transformers

import pacbench
from pacbench.game.rulebook import RULEBOOKS
from pacbench.game.seeds import TRAINING_SEEDS
from pacbench.jobs import training
from pacbench.jobs.quizzing import sets

pytestmark = pytest.mark.slow
hf = Library("pacbench.hf")
events = Library("tensorboard.backend.event_processing.event_accumulator")

ASKING = {"view": "routes", "wording": 1}
BRIEF = {"prompt": "Pac-Man can go $legal. Which way?"}
EACH_STEP = {"eval_strategy": "steps", "eval_steps": 1}


def everything_about(network):
    peft_sets = {"prepare_inputs_for_generation": None}  # To what it meant already, when it writes.
    layers = [(layer.training, vars(layer) | peft_sets) for layer in network.modules()]
    weights = [(each.tolist(), each.requires_grad) for each in network.parameters()]
    dice = random.getstate(), str(numpy.random.get_state()), torch.get_rng_state().tolist()
    return layers, weights, dice, network.generation_config.to_dict(), torch.is_grad_enabled()


def test_a_model_in_memory_is_left_as_it_was_found():
    network, words = base(attention_dropout=0.5)
    tuned = adapt(network, lora_dropout=0.5).train()
    tuned.get_input_embeddings().eval()
    tuned.generation_config = transformers.GenerationConfig(repetition_penalty=3.0)
    before = everything_about(tuned)
    pacbench.quiz(pacbench.hf_player(tuned, tokenizer=words, **ASKING), "q.jsonl", 4)
    with pytest.raises(pacbench.EndpointError, match="no usable answer"):
        pacbench.quiz(pacbench.hf_player(tuned, tokenizer=words, max_tokens=2, **BRIEF), "w.jsonl")
    assert everything_about(tuned) == before
    assert largest_difference("q.jsonl", tuned.eval(), words, **ASKING) < 0.001


def test_each_job_takes_the_weights_as_they_are_and_never_mixes_two_sets():
    network, words = base()
    player = pacbench.hf_player(network, tokenizer=words, **ASKING)
    pacbench.quiz(player, "q.jsonl", 4)
    pacbench.quiz(player, "q.jsonl", 5)
    assert lines_of("q.jsonl")[0]["player"]["model"] == "base in memory"
    network.lm_head.weight.data *= -1
    with pytest.raises(pacbench.ChangedModelError, match="other weights"):
        pacbench.quiz(player, "q.jsonl", 6)
    pacbench.quiz(player, "new.jsonl", 4)
    assert largest_difference("new.jsonl", network, words, **ASKING) < 0.001


def test_a_live_adapters_own_way_of_decoding_is_ignored():
    save_scripted({"": {" left": 20, "Right": 19}, " left": "</s>", "Right": "</s>"}, None)
    tuned = peft.get_peft_model(loaded("scripted"), peft.LoraConfig(task_type="CAUSAL_LM"))
    tuned.generation_config = transformers.GenerationConfig(repetition_penalty=5.0)
    words = transformers.AutoTokenizer.from_pretrained("scripted")
    pacbench.quiz(pacbench.hf_player(tuned, tokenizer=words, max_tokens=4, **ASKING), "q.jsonl", 8)
    assert {line["move"] for line in lines_of("q.jsonl")[1:]} - {None} == {"left"}


def test_a_model_that_unpacks_itself_can_resume():
    PLAYABLE["compressed-tensors, W4A16"]()
    words = transformers.AutoTokenizer.from_pretrained("made")
    player = pacbench.hf_player(loaded("made"), tokenizer=words, **BRIEF)
    assert [pacbench.quiz(player, "q.jsonl", n).questions for n in (4, 5)] == [4, 5]


def test_early_stopping_finds_the_figures_and_a_test_set_has_its_own_names():
    base()
    callbacks = [transformers.EarlyStoppingCallback(1), hf.TrainerCallback(4, **BRIEF)]
    how = {"metric_for_best_model": "pacbench_accuracy", "max_steps": 6, "learning_rate": 0}
    trainer = train("base", callbacks=callbacks, **EACH_STEP | how)
    assert trainer.state.global_step == 2
    assert "test_pacbench_accuracy" in trainer.evaluate(metric_key_prefix="test")


def test_a_game_played_in_memory_passes_an_audit_of_the_saved_model_and_back():
    network, words = save("chat")
    live = pacbench.hf_player(network, tokenizer=words, view="routes")
    pacbench.record(live, "live.zst", clock="paused")
    pacbench.record("hf/chat", "saved.zst", view="routes", clock="paused")
    assert pacbench.audit("live.zst", "hf/chat", sample=10).verdict == "passed"
    assert pacbench.audit("saved.zst", live, sample=10).verdict == "passed"


def test_a_vision_model_in_memory_takes_its_processor():
    network, processor = save("vision")
    pacbench.quiz(pacbench.hf_player(network, tokenizer=processor, view="image"), "live.jsonl", 4)
    pacbench.quiz("hf/vision", "saved.jsonl", 4, view="image")
    for live, saved in zip(lines_of("live.jsonl")[1:], lines_of("saved.jsonl")[1:], strict=True):
        assert live["odds"] == pytest.approx(saved["odds"], abs=1e-5)


def test_senseless_arguments_are_refused_at_once():
    network, words = save("chat")
    with pytest.raises(TypeError, match="needs its own tokenizer"):
        pacbench.hf_player(network)
    with pytest.raises(TypeError, match="a transformers model that can write, not LlamaModel"):
        pacbench.hf_player(network.model, tokenizer=words)
    with pytest.raises(pacbench.UsageError, match="this one is loaded"):
        pacbench.hf_player(network, tokenizer=words, dtype="float16")
    with pytest.raises(pacbench.UsageError, match="`questions=0`"):
        hf.TrainerCallback(view="fog")
    with pytest.raises(pacbench.UsageError, match="`questions` must be"):
        hf.TrainerCallback(0)


@pytest.mark.parametrize("kind", ["whole", "mixed precision", "LoRA", "LoRA on 4 bits"])
def test_a_run_with_the_callback_trains_the_same_weights(kind):
    base(attention_dropout=0.3)
    if kind == "LoRA on 4 bits":
        PLAYABLE["bitsandbytes, 4 bits"]()

    def weights_after(*callbacks):
        torch.manual_seed(1)
        lora = peft.LoraConfig(lora_dropout=0.3, task_type="CAUSAL_LM") if "LoRA" in kind else None
        how = EACH_STEP | {"peft_config": lora, "bf16": kind == "mixed precision", "max_steps": 3}
        network = loaded("made" if "bits" in kind else "base")
        trainer = train(network, folder="run", callbacks=list(callbacks), **how)
        found = [row.get("eval_pacbench_accuracy") for row in trainer.state.log_history]
        assert sum(0 <= each <= 1 for each in found if each is not None) == 3 * len(callbacks)
        return list(trainer.model.parameters())

    plain, scored = weights_after(), weights_after(hf.TrainerCallback(4, **BRIEF))
    assert all(map(torch.equal, plain, scored))


def test_a_tracker_gets_the_figures_once_and_the_best_checkpoint_is_chosen_by_them():
    base()
    best = {"metric_for_best_model": "pacbench_score", "load_best_model_at_end": True}
    best |= {"save_strategy": "steps", "save_steps": 1, "max_steps": 3}
    trainer = train(
        "base",
        [{"prompt": "Which way?</s>assistant:\n", "completion": "down"}] * 4,
        callbacks=[hf.TrainerCallback(8, games=2, **BRIEF)],
        held=lambda rows: {"one": rows, "two": rows},
        report_to="tensorboard",
        eval_on_start=True,
        **EACH_STEP | best,
    )
    (file,) = Path("made").rglob("events.out.*")
    logged = events.EventAccumulator(str(file)).Reload()
    scores = {each.step: each.value for each in logged.Scalars("eval/pacbench_score")}
    assert [each.step for each in logged.Scalars("eval/pacbench_accuracy")] == [0, 1, 2, 3]
    assert len(set(scores.values())) > 1
    del scores[0]  # No checkpoint is saved then.
    assert trainer.state.best_global_step == max(scores, key=scores.get)
    assert trainer.evaluate()["eval_pacbench_score"] == max(scores.values())
    seeds = training.validation_seeds(2, "classic-1")
    saved = pacbench.hf_player(trainer.state.best_model_checkpoint, **BRIEF)
    assert pacbench.record(saved, "run", seeds=seeds, clock="paused").mean == max(scores.values())


def test_a_model_that_cannot_be_scored_does_not_end_its_training(caplog):
    network, _ = base()
    network.lm_head.weight.data[:] = math.nan
    trainer = train(network, callbacks=[hf.TrainerCallback(4, **BRIEF)], **EACH_STEP)
    assert trainer.state.global_step == 2
    assert math.isnan(trainer.evaluate()["eval_pacbench_accuracy"])
    assert caplog.text.count("no figures for this evaluation") == 1


def test_a_question_that_can_never_fit_is_refused_before_the_first_step():
    base(max_position_embeddings=64)
    with pytest.raises(pacbench.EndpointError, match="reads 64 at most"):
        train("base", callbacks=[hf.TrainerCallback()], **EACH_STEP)


@pytest.mark.parametrize("rules", ["classic-1", "wild-1"])
def test_the_callback_asks_nothing_that_is_ranked_quizzed_or_trained_on(rules):
    asked = training.validation_positions(10, rules)
    skills = sorted(judgement.skill for _, judgement in asked)
    assert sorted(map(skills.count, set(skills))) == [2, 2, 3, 3]
    seeds = {referee.game.seed for referee, _ in asked} | {*training.validation_seeds(20, rules)}
    assert all(seed in TRAINING_SEEDS for seed in seeds)
    assert not seeds & {game.seed for game in pacbench.positions(40, fresh=True, rules=rules)}
    quizzes = RULEBOOKS[rules].quiz, RULEBOOKS[rules].hard_quiz
    quizzed = {position.moves for quiz in quizzes for position in sets.positions(quiz)}
    assert not quizzed & {sets.letters(d.move for d in referee.decisions) for referee, _ in asked}


@pytest.mark.parametrize(
    "flags",
    [[], ["--system", "Be bold.", "--memory", "history"], ["--prefill", "He goes "]],
    ids=str,
)
def test_exported_prompts_are_what_a_model_with_no_template_is_asked(cli, monkeypatch, flags):
    from pacbench.players.hf.prompting import Prompter

    save("plain")
    prompt, asked = Prompter.prompt, set()
    monkeypatch.setattr(Prompter, "prompt", lambda p, m: asked.add((x := prompt(p, m)).tokens) or x)
    game = ["--view", "routes", "--wording", 1, "--clock", "paused", "--seeds", 1000]
    cli("record", "hf/plain", *game, *flags, "-o", "run").expect(0)
    cli("export", "run", "--prompt-completion", "-o", "rows.jsonl").expect(0)
    rows, moves = lines_of("rows.jsonl")[:3], lines_of("run/seed-1000.zst")[1:4]
    assert [row["completion"] for row in rows] == [f" {each['move']}" for each in moves]
    trained_on = train("plain", rows, max_steps=1, max_length=None).train_dataset
    assert len(trained_on) == 3
    for row in trained_on:
        assert tuple(row["input_ids"][: row["labels"].count(-100)]) in asked
