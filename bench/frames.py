"""Print what frames cost a run apart from their rendering, and check that ticks between frames cost nothing more."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from camera_rig import Rig, camera  # type: ignore[import-not-found]

ROUNDS = 40
DOT = ("int nexus:width = 1", "int nexus:height = 1", "bool nexus:color = 0", "bool nexus:depth = 1")


def seconds(rig: Rig, rates: list[float | None], worlds: int, ticks: int) -> list[float]:
    """The least CPU time of a flight with a one-pixel camera at each rate, or with none. They take turns."""
    sensors = [[camera(*DOT, f"float nexus:rate = {rate}")] if rate else [] for rate in rates]
    sims = [rig(*each, worlds=worlds, threads=1, device="cpu", keep_rows=0).__enter__() for each in sensors]
    least = [float("inf")] * len(sims)
    for _ in range(ROUNDS):
        for index, sim in enumerate(sims):
            sim.reset()
            began = time.process_time()
            sim.step(ticks)
            least[index] = min(least[index], time.process_time() - began)
    for sim in sims:
        sim.stop()
    return least


def main() -> None:
    print("| Worlds | A world-tick, ns | Between frames, ns | A world's frame of one pixel, ns |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for worlds, ticks in ((1, 25_000), (4096, 250)):
            without, between, framed = seconds(Rig(Path(scratch)), [None, 0.001, 10], worlds, ticks)
            tick = 1e9 / worlds / ticks
            print(f"| {worlds} | {without * tick:.1f} | {between * tick:.1f} | {(framed - between) * tick * 25:.0f} |")
            assert between < 1.05 * without


if __name__ == "__main__":
    main()
