"""Check the method ppo against its targets. It needs the extra `torch`."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from training import LEAST_SUCCESS, SEEDS, train

MOST_SECONDS = {"cpu": 45, "cuda": 9}  # of training
TARGETS = {"cpu": ["rates"], "cuda": ["rates", "motors"]}
OTHERS = [("hexa", "goto", "motors"), ("quad", "track", "rates"), ("quad", "race", "rates"), ("hexa", "race", "motors")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=MOST_SECONDS, default="cpu")
    parser.add_argument("--seeds", type=int, default=len(SEEDS), help="how many of them")
    parser.add_argument("--models", type=Path, help="a folder with quad.nxm and hexa.nxm, where USD is not installed")
    parser.add_argument("--targets-only", action="store_true", help="leave out the other tasks and vehicles")
    asked = parser.parse_args()
    if asked.device == "cpu":
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEXUS_CACHE_DIR"] = folder

        def measure(vehicle: str, task: str, action: str, seed: int) -> tuple[float, float, float]:
            flown = asked.models / f"{vehicle}.nxm" if asked.models else vehicle
            flags = "--method", "ppo", "--device", asked.device, "--seed", seed
            success, whole, training = train(Path(folder) / "policy.safetensors", flown, task, action, *flags)
            print(f"{vehicle}, {task}, {action}, seed {seed}: {success}% in {training} s of {whole:.1f} s", flush=True)
            return success, whole, training

        for action in TARGETS[asked.device]:
            success, whole, training = np.transpose([measure("quad", "goto", action, s) for s in SEEDS[: asked.seeds]])
            print(
                f"{action} on {asked.device}: at least {success.min()}%, in {training.min()} to {training.max()} s of "
                f"training, and {whole.min():.1f} to {whole.max():.1f} s for the command, whose caches start empty"
            )
            assert success.min() >= LEAST_SUCCESS
            assert training.max() <= MOST_SECONDS[asked.device]
        for vehicle, task, action in [] if asked.targets_only else OTHERS:
            assert measure(vehicle, task, action, 1)[0] >= (90 if task == "race" else LEAST_SUCCESS)


if __name__ == "__main__":
    main()
