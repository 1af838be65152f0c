"""Stable-Baselines3's PPO, unmodified, learns to fly to a goal."""

import argparse
import importlib
from typing import Any


def train(steps: int) -> tuple[float, float]:
    """What an episode earns, before and after."""
    try:
        sb3: Any = importlib.import_module("stable_baselines3")
    except ImportError:
        raise NotImplementedError("it needs Stable-Baselines3; pip install stable-baselines3") from None
    importlib.import_module("torch").set_num_threads(1)  # the network is too small to share
    importlib.import_module("nexus_uav.gym")  # which registers the environments

    flight = {"randomise": 0.1, "render_mode": None}
    envs = sb3.common.env_util.make_vec_env("nexus/Goto-v0", n_envs=32, seed=0, env_kwargs=flight)
    envs = sb3.common.vec_env.VecNormalize(envs, norm_obs=False, gamma=0.98)
    options = {"n_steps": 64, "batch_size": 256, "learning_rate": 1e-3, "gamma": 0.98}
    model = sb3.PPO("MlpPolicy", envs, seed=0, device="cpu", policy_kwargs={"log_std_init": -1}, **options)

    def earned() -> float:
        return float(sb3.common.evaluation.evaluate_policy(model, envs, n_eval_episodes=32)[0])

    before = earned()
    model.learn(steps)
    return before, earned()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=300_000, help="environment steps to learn from")
    before, after = train(parser.parse_args().steps)
    print(f"An episode earned {before:.0f} before training, and {after:.0f} after. Sitting on the goal earns 1450.")
    assert after > before, "it did not learn"
