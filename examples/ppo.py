"""Trains a policy by reinforcement learning, on a CPU, and plays it.

python examples/ppo.py              # writes models/ppo.pt
pacbench serve examples/ppo.py:decide
pacbench record http://127.0.0.1:8787 -o runs/ppo
"""

import argparse
import os
import sys
from functools import cache
from pathlib import Path
from statistics import fmean

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from pacbench.gym import ACTIONS, encode

ENVIRONMENT = "pacbench.gym:PacBench-v0"
WEIGHTS = Path(os.environ.get("PPO_WEIGHTS", "models/ppo.pt"))
PUBLISHED = Path(__file__).parent / "weights" / "ppo.pt"
HELD_OUT_GAMES = range(1000, 1060)  # The leaderboard's 0-99 play no part in the choice.
EXIT_FEATURES = 19
CHECKPOINTS = 6
torch.set_num_threads(1)


class Shaped(gymnasium.Wrapper):
    """Small rewards, in which a ghost does not drown out the dots, and a price on dying."""

    def step(self, action):
        observation, points, *ended, info = self.env.step(action)
        return observation, min(points, 600) / 200 - 2 * info["died"], *ended, info


class Exits(BaseFeaturesExtractor):
    """One network reads all four exits, so what it learns of one holds for the others."""

    def __init__(self, space):
        super().__init__(space, 4 * 16 + space.shape[0] - 4 * EXIT_FEATURES)
        inputs = space.shape[0] - 2 * EXIT_FEATURES
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(inputs, 64), torch.nn.ReLU(), torch.nn.Linear(64, 16), torch.nn.ReLU()
        )

    def forward(self, observations):
        exits = observations[:, : 4 * EXIT_FEATURES].unflatten(1, (4, EXIT_FEATURES))
        game = observations[:, 4 * EXIT_FEATURES :]
        context = torch.cat([exits.mean(1), game], 1)[:, None].expand(-1, 4, -1)
        return torch.cat([self.layers(torch.cat([exits, context], 2)).flatten(1), game], 1)


def mean_score(model: MaskablePPO) -> float:
    env, scores = gymnasium.make(ENVIRONMENT), []
    for game in HELD_OUT_GAMES:
        observation, info = env.reset(options={"game": game})
        while not env.unwrapped.game.over:
            action, _ = model.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, *_, info = env.step(action)
        scores.append(info["score"])
    return fmean(scores)


def new_model(environments: int) -> MaskablePPO:
    return MaskablePPO(
        "MlpPolicy",
        make_vec_env(lambda: Shaped(gymnasium.make(ENVIRONMENT)), n_envs=environments, seed=0),
        n_steps=64,
        batch_size=8 * environments,
        n_epochs=3,
        gamma=0.97,
        gae_lambda=0.85,
        ent_coef=0.01,
        policy_kwargs={"features_extractor_class": Exits, "net_arch": {"pi": [64], "vf": [128]}},
        seed=0,
        device="cpu",
    )


def train(steps: int) -> None:
    model, best = new_model(128), 0.0
    model.lr_schedule = lambda _: 1e-3 * max(0, 1 - model.num_timesteps / steps) + 5e-5
    for _ in range(CHECKPOINTS):
        model.learn(steps // CHECKPOINTS, reset_num_timesteps=False)
        score = mean_score(model)
        print(f"{model.num_timesteps:,} steps: {score:,.0f} on held-out games", flush=True)
        if score > best:
            best = score
            WEIGHTS.parent.mkdir(parents=True, exist_ok=True)
            torch.save(model.policy.state_dict(), WEIGHTS)


@cache
def trained() -> MaskablePPO:
    model = new_model(1)
    weights = WEIGHTS if WEIGHTS.exists() or "PPO_WEIGHTS" in os.environ else PUBLISHED
    print(f"Playing with {weights}.", file=sys.stderr)
    model.policy.load_state_dict(torch.load(weights, weights_only=True))
    return model


@torch.inference_mode()
def decide(request: dict) -> dict[str, float]:
    observation = torch.as_tensor(encode(request))[None]
    legal = [[way in request["legal"] for way in ACTIONS]]
    odds = trained().policy.get_distribution(observation, legal).distribution.probs[0]
    return dict(zip(ACTIONS, odds.tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a policy with MaskablePPO.")
    parser.add_argument("--steps", type=int, default=3_000_000)
    train(parser.parse_args().steps)
