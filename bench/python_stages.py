"""Print what one drag model adds to a world-tick, written in C and in Python, as one world and as a batch."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from nexus_uav import Sim

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from twin_stages import TWINS, build_twins, sail  # type: ignore[import-not-found]

BUILDS, ROUNDS = 150, 5  # where a run lies in memory matters as much as a drag does, so each is built many times


def nanoseconds(models: list[dict[str, Any]], worlds: int, ticks: int) -> list[float]:
    """The least CPU time of a world-tick with each model. They take turns, so that all meet the same machine."""
    common = {"scene": "empty", "controller": "pid", "start": (0, 0, 5), "waypoints": [(50, 0, 5)], "keep_rows": 1}
    sims = [Sim("quad", worlds=worlds, threads=1, device="cpu", **common | each).__enter__() for each in models]
    times: list[list[float]] = [[] for _ in sims]
    for _ in range(ROUNDS):
        for index, sim in enumerate(sims):
            sim.reset()
            began = time.process_time_ns()
            sim.step(ticks)
            times[index].append((time.process_time_ns() - began) / worlds / ticks)
    for sim in sims:
        sim.stop()
    return list(map(min, times))


def main() -> None:
    print("| Worlds | Without, ns | C adds, ns | Python adds, ns |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        in_c = {"libraries": build_twins(Path(scratch)), "layer": TWINS / "sail.usda"}
        for worlds, ticks in ((1, 1000), (4096, 25)):
            models: list[dict[str, Any]] = [{}, in_c, {"components": [sail]}]
            without, *others = zip(*(nanoseconds(models, worlds, ticks) for _ in range(BUILDS)), strict=True)
            c, python = (median(a - b for a, b in zip(each, without, strict=True)) for each in others)
            print(f"| {worlds} | {median(without):.1f} | {c:.2f} | {python:.2f} |", flush=True)


if __name__ == "__main__":
    main()
