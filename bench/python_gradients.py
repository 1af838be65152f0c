"""Print the gradient examples' times, and the gradient's throughput through Python beside Crazyflow's, on one core."""

import contextlib
import importlib
import io
import json
import os
import resource
import subprocess
import sys
import time
import timeit

import numpy as np

from nexus_uav import Sim, Term
from rivals import SCRIPTS, _python_with

REPEATS = 5


def example_seconds(name: str) -> str:
    """The best of each. A process includes starting Python and importing NumPy; main() includes building the Sim."""
    wall, cpu = [], []
    for _ in range(REPEATS):
        before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, "-m", "nexus_uav.examples", name], check=True, stdout=subprocess.DEVNULL)
        wall.append(time.perf_counter() - began)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    main = importlib.import_module(f"nexus_uav.examples.{name}").main
    with contextlib.redirect_stdout(io.StringIO()):
        inside = min(timeit.repeat(main, number=1, repeat=REPEATS))
    return f"{name}: {inside:.3f} s in main(); {min(wall):.3f} s as a process, {min(cpu):.3f} s of it on the CPU"


def world_ticks_per_s(worlds: int, ticks: int) -> float:
    """Of the last position under `pid`, against the first velocity and each tick's setpoint."""
    with Sim(
        "quad", scene="empty", controller="pid", guidance="external", worlds=worlds, device="cpu", threads=1
    ) as sim:
        goals = np.random.default_rng(0).uniform((0, 0, 20), (1, 1, 21), (worlds, 3)).astype(np.float32)
        sim.signal("setpoint").write(goals)
        sim.step(250)
        flight = sim.rollout(ticks, ["state/velocity", Term("setpoint", every=1)], "state/position")
        inputs = {"state/velocity": sim.state("state/velocity"), "setpoint": np.tile(goals, (ticks, 1, 1))}
        if not np.abs(flight.gradient(inputs).gradients["setpoint"]).max() > 0:
            sys.exit("the flight has no gradient, so its timing is void")
        return worlds * ticks / min(timeit.repeat(lambda: flight.gradient(inputs), number=1, repeat=20 + 2000 // ticks))


def crazyflow_best() -> float:
    command = [str(_python_with("crazyflow")), "-IB", str(SCRIPTS / "crazyflow_gradient.py")]
    return float(max(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout).values()))


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # which children inherit
    for name in ("gain_tuning", "mass_recovery"):
        print(example_seconds(name))
    theirs = crazyflow_best()
    print(f"Crazyflow, 10 ticks, best batch: {theirs / 1e6:.2f} M world-ticks/s")
    for worlds, ticks in ((1, 1000), (1024, 10), (64, 1000)):
        ours = world_ticks_per_s(worlds, ticks)
        print(f"{worlds} worlds, {ticks} ticks: {ours / 1e6:.2f} M world-ticks/s, {ours / theirs:.1f} x")


if __name__ == "__main__":
    main()
