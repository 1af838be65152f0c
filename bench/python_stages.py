"""Print what one drag model adds to a world-tick, written in C and in Python, as one world and as a batch."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from nexus_uav import Sim

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from twin_stages import TWINS, build_twins, sail  # type: ignore[import-not-found]

ROUNDS = 40


def nanoseconds(models: list[dict[str, Any]], worlds: int, ticks: int) -> list[float]:
    """The least CPU time of a world-tick with each model. They take turns, so that all meet the same machine."""
    common = {"scene": "empty", "controller": "pid", "waypoints": [(0, 0, 2), (50, 0, 2)], "keep_rows": 1}
    sims = [Sim("quad", worlds=worlds, threads=1, device="cpu", **common | each).__enter__() for each in models]
    best = [float("inf")] * len(sims)
    for _ in range(ROUNDS):
        for index, sim in enumerate(sims):
            sim.reset()
            began = time.process_time_ns()
            sim.step(ticks)
            best[index] = min(best[index], (time.process_time_ns() - began) / worlds / ticks)
    for sim in sims:
        sim.stop()
    return best


def main() -> None:
    print("| Worlds | Without, ns | C adds, ns | Python adds, ns |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        in_c = {"libraries": build_twins(Path(scratch)), "layer": TWINS / "sail.usda"}
        for worlds, ticks in ((1, 2000), (4096, 100)):
            without, c, python = nanoseconds([{}, in_c, {"components": [sail]}], worlds, ticks)
            print(f"| {worlds} | {without:.2f} | {c - without:.2f} | {python - without:.2f} |", flush=True)


if __name__ == "__main__":
    main()
