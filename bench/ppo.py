"""Check the method ppo against its targets. It needs the extra `torch`.

It runs the command once, and then every training in this process, which loads PyTorch and opens the device only once.
"""

import argparse
import gc
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import nexus_uav
from training import LEAST_SUCCESS, SEEDS, train

MOST_SECONDS = {"cpu": 45, "cuda": 9}  # of training
TARGETS = {"cpu": ["rates"], "cuda": ["rates", "motors"]}
OTHERS = [("hexa", "goto", "motors"), ("quad", "track", "rates"), ("quad", "race", "rates"), ("hexa", "race", "motors")]


def check_command(policy: Path, device: str, models: Path | None) -> bool:
    flown, flags = models / "quad.nxm" if models else "quad", ("--method", "ppo", "--device", device)
    try:
        success, whole, training = train(policy, flown, "goto", "rates", *flags, timeout=60 + 3 * MOST_SECONDS[device])
    except subprocess.SubprocessError as error:
        print(f"the command failed: {error}", flush=True)
        return False
    print(
        f"the command, from empty caches: {success}% in {training} s of training, and {whole:.1f} s in all", flush=True
    )
    return success >= LEAST_SUCCESS and training <= MOST_SECONDS[device]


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
        policy = Path(folder) / "policy.safetensors"

        def measure(vehicle: str, task: str, action: str, seed: int) -> tuple[float, float]:
            """Its success in %, and its seconds of training."""
            flight: dict[str, Any] = (
                {"model": asked.models / f"{vehicle}.nxm"} if asked.models else {"vehicle": vehicle}
            )
            flight |= {"task": task, "set": {f"{task}.nexus:action": action}, "seed": seed, "device": asked.device}
            gc.collect()  # the last training's CUDA graphs must not be freed while this one captures its own
            began = time.perf_counter()
            facts = nexus_uav.train(output=policy, method="ppo", overwrite=True, **flight)
            success, whole = 100 * facts.successes / facts.episodes, time.perf_counter() - began
            result = f"{success}% in {facts.seconds:.2f} s of training, and {whole:.1f} s in all"
            print(f"{vehicle}, {task}, {action}, seed {seed}: {result}", flush=True)
            return success, facts.seconds

        met = {"the command": check_command(policy, asked.device, asked.models)}
        for action in TARGETS[asked.device]:
            success, seconds = np.transpose([measure("quad", "goto", action, seed) for seed in SEEDS[: asked.seeds]])
            print(f"{action}: at least {success.min()}%, in {seconds.min():.2f} to {seconds.max():.2f} s", flush=True)
            met[action] = success.min() >= LEAST_SUCCESS and seconds.max() <= MOST_SECONDS[asked.device]
        for vehicle, task, action in [] if asked.targets_only else OTHERS:
            least = 90 if task == "race" else LEAST_SUCCESS
            met[f"{vehicle} {task} {action}"] = measure(vehicle, task, action, 1)[0] >= least
    assert all(met.values()), f"missed: {[name for name, passed in met.items() if not passed]}"


if __name__ == "__main__":
    main()
