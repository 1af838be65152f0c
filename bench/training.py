"""Check bptt and the controller `policy` against their targets. Usage: training.py [--gpu MODEL_OF_QUAD]."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from flights import COMMAND
from nexus_uav import Sim
from nexus_uav.examples._common import path
from nexus_uav.examples.goto_policy import WAYPOINTS
from rivals import SCRIPTS, _python_with

SEEDS, LEAST_SUCCESS, MOST_SECONDS, TIMES_FASTER, FINAL_ERROR = range(1, 9), 99, 1, 5, 0.01
GUSTY_ERROR = 0.25  # m, most of which is the estimate's own
GUSTY: dict[str, Any] = {
    "estimator": "ekf",
    "set": {"scene.nexus:wind": (3, 0, 0)},
    "vary": {"/quad/airframe.physics:mass": (1.51, 1.5101)},  # 10% of the whole vehicle more
}


def train(
    policy: Path, vehicle: str | Path, task: str, action: str, *flags: object, timeout: float = 60
) -> tuple[float, float, float]:
    """Its success in %, and the seconds of the whole command and of its training."""
    files = ["--model" if isinstance(vehicle, Path) else "--vehicle", vehicle]
    words = ["train", *files, "--task", task, "--set", f"{task}.nexus:action={action}", *flags]
    began = time.perf_counter()
    said = subprocess.check_output([COMMAND, *map(str, words), "-o", policy, "--overwrite"], text=True, timeout=timeout)
    seconds = time.perf_counter() - began
    training, success = re.findall(r"in ([\d.]+)(?: s|%)", said)
    return float(success), seconds, float(training)


def final_error(policy: Path | None, **options: Any) -> float:
    """In m, of the true position. The mission must finish."""
    with Sim("quad", scene="empty", controller="policy", policy=policy, waypoints=WAYPOINTS, **options) as sim:
        sim.run()
        assert sim.signal("world", "ending").read() == 1, f"it did not arrive with {options}"
    return float(np.linalg.norm(path(sim)[-1] - WAYPOINTS[-1]))


def check_bundled() -> None:
    error, gusty = final_error(None), final_error(None, **GUSTY)
    print(f"the bundled policy's final error: {error:.4f} m; behind the EKF, heavy and in wind, {gusty:.3f} m")
    assert error < FINAL_ERROR
    assert gusty < GUSTY_ERROR


def check_goto(policy: Path) -> tuple[float, float]:
    """Gives the median seconds of the command and of its training."""
    train(policy, "quad", "goto", "rates", "--iterations", 1)  # which caches the model
    rows = [
        (*train(policy, "quad", "goto", "rates", "--seed", s), final_error(policy), final_error(policy, **GUSTY))
        for s in SEEDS
    ]
    success, whole, training, error, gusty = np.transpose(rows)
    print(f"goto, {len(SEEDS)} seeds: at least {success.min()}%, in {whole.min():.2f} to {whole.max():.2f} s")
    print(f"final error: at most {error.max():.4f} m; behind the EKF, heavy and in wind, {gusty.max():.3f} m")
    assert success.min() >= LEAST_SUCCESS
    assert whole.max() <= MOST_SECONDS
    assert error.max() < FINAL_ERROR
    assert gusty.max() < GUSTY_ERROR
    return float(np.median(whole)), float(np.median(training))


def check_rival(whole: float, training: float) -> None:
    command: list[Path | str] = [_python_with("crazyflow"), "-I", SCRIPTS / "crazyflow_training.py"]
    began = time.perf_counter()
    theirs = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
    seconds = time.perf_counter() - began
    trained = theirs["training_s"]
    print(f"Crazyflow: {100 * theirs['success']:.1f}% in {trained:.2f} s once compiled, and {seconds:.1f} s in all")
    print(f"that training is {trained / training:.1f} x ours, and {trained / whole:.1f} x our whole command")
    assert 100 * theirs["success"] >= LEAST_SUCCESS, "Crazyflow did not learn, so its timing is void"
    assert trained >= TIMES_FASTER * whole


def check_others(policy: Path) -> None:
    for vehicle, task, action in [
        (v, t, a) for v in ("quad", "hexa") for t in ("goto", "track", "race") for a in ("rates", "motors")
    ]:
        success, whole, _ = train(policy, vehicle, task, action)
        print(f"{vehicle}, {task}, {action}: {success}% in {whole:.2f} s")
        assert success >= (90 if task == "race" else LEAST_SUCCESS)


def check_gpu(**files: str) -> None:
    flight: dict[str, Any] = {**files, "controller": "policy", "keep_rows": 0}
    for more in ({"task": "goto", "randomise": 0.2}, {"waypoints": WAYPOINTS}):
        states = []
        for device in ("cuda", "cpu"):
            with Sim(worlds=1000, device=device, **flight, **more) as sim:
                sim.step(1000)
                states.append(sim.state("state").tobytes())
        assert states[0] == states[1], f"the GPU's flight is not the CPU's with {more}"
    with Sim(worlds=1 << 20, device="cuda", task="goto", **flight) as sim:
        sim.step(100)
        began = time.perf_counter()
        sim.step(2000)
        print(f"GPU: the CPU's bits, and {2000 * (1 << 20) / (time.perf_counter() - began) / 1e9:.1f} G world-ticks/s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEXUS_CACHE_DIR"] = folder
        if "--gpu" in sys.argv:
            check_gpu(model=sys.argv[-1])
            return
        policy = Path(folder) / "policy.safetensors"
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        check_bundled()
        check_rival(*check_goto(policy))
        check_others(policy)


if __name__ == "__main__":
    main()
