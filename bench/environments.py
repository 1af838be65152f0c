"""Print environment steps a second through Gymnasium with random actions, beside Crazyflow's, and on a GPU if any.

Both fly 5 ticks of 2 ms a step, on all the cores that the process may use. Ours is randomised by 20%.
"""

import importlib
import json
import subprocess
import timeit
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import nexus_uav.gym  # noqa: F401
from rivals import SCRIPTS, _python_with

STEPS = {64: 1000, 4096: 100, 65536: 10}  # of one timing, by the number of worlds
OPTIONS: dict[str, Any] = {"randomise": 0.2, "dt": 0.002, "set": {"goto.nexus:rate": 100}}
WARM_UP = 300  # steps, so that episodes end at their usual pace


def steps_per_s(worlds: int, steps: int, device: str = "cpu", **options: Any) -> float:
    envs = gymnasium.make_vec("nexus/Goto-v0", worlds, device=device, **OPTIONS | options)
    envs.reset(seed=0)
    actions: Any = np.random.default_rng(0).uniform(-1, 1, (16, worlds, 4)).astype(np.float32)
    if device == "cuda":
        actions = importlib.import_module("torch").from_numpy(actions).cuda()
    actions = list(actions)

    def fly(count: int = steps) -> int:
        for number in range(count):
            result = envs.step(actions[number % len(actions)])
        return int(result[2].sum())  # which waits for a GPU

    fly(WARM_UP)
    seconds = min(timeit.repeat(fly, number=1, repeat=4))
    assert any(fly(1) for _ in range(100)), "no episode ended, so the timing has no resets"
    return worlds * steps / seconds


def on_the_gpu(**options: Any) -> None:
    for copy in (True, False):
        rate = steps_per_s(1 << 20, 200, "cuda", copy=copy, **options)
        print(f"1,048,576 worlds on the GPU, copy={copy}: {rate / 1e9:.2f} G steps/s; the target on an H100 is 1 G")


def main() -> None:
    command = [str(_python_with("crazyflow")), "-IB", str(SCRIPTS / "crazyflow_gym.py"), json.dumps(STEPS)]
    rival = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    ratios = []
    for worlds, steps in STEPS.items():
        ours, theirs = steps_per_s(worlds, steps), rival[str(worlds)]
        ratios.append(ours / theirs)
        print(f"{worlds:,} worlds: {ours / 1e6:.2f} M steps/s; Crazyflow {theirs / 1e6:.3f} M; {ours / theirs:.1f} x")
    if Path("/dev/nvidiactl").exists():
        on_the_gpu()
    assert min(ratios) >= 10, "the target is 10 x"


if __name__ == "__main__":
    main()
