"""Check `mpc` against its targets: the slalom for 100 seeds, its speed on one core and on a GPU, and other vehicles."""

import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from flights import ROOT
from nexus_uav import Mpc, Sim
from nexus_uav.examples._common import path
from nexus_uav.examples.sampling_mpc import LINE, QUAD_REACH, START, WAYPOINTS, clearance, length

SEEDS, LONGEST, REAL_TIMES = 100, 1.2, 25
MANY = {"samples": 1 << 21, "steps": 25, "horizon": 1.0}
SLALOM: dict[str, Any] = {"scene": "slalom", "start": START, "waypoints": WAYPOINTS}


def fly(vehicle: Path | str, reach: float, **options: Any) -> tuple[float, float, float]:
    """Its path over the line, its clearance in m, and sim seconds for each second of CPU."""
    with Sim(vehicle, controller="mpc", threads=1, **SLALOM, **options) as sim:
        began = time.process_time()
        sim.run()
        spent = time.process_time() - began
    flown = path(sim)
    assert np.linalg.norm(flown[-1] - WAYPOINTS[-1]) < 0.05, f"{vehicle} ended at {flown[-1]}"
    assert clearance(flown, reach) > 0, f"{vehicle} touched a pole with {options}"
    return length(flown) / LINE, clearance(flown, reach), 0.004 * (len(flown) - 1) / spent


def check_seeds() -> None:
    ratios, clearances, speeds = np.transpose([fly("quad", QUAD_REACH, seed=seed) for seed in range(SEEDS)])
    print(f"quad, {SEEDS} seeds: {ratios.min():.3f} to {ratios.max():.3f} x the line, {clearances.min():.3f} m clear")
    print(f"one core: {np.median(speeds):.0f} x real time (at least {REAL_TIMES})")
    assert ratios.max() <= LONGEST
    assert np.median(speeds) >= REAL_TIMES


def check_vehicles(folder: Path) -> None:
    sys.path.insert(0, str(ROOT / "tests"))
    tiny, _ = __import__("test_pid").multirotor(folder / "tiny.usda", mass=0.03)
    for name, vehicle, reach, longest in (("hexa", "hexa", 0.4 + 0.178, 1.4), ("30 g", tiny, 0.074, 1.1)):
        ratio, clear, _ = fly(vehicle, reach)
        print(f"{name}: {ratio:.3f} x the line, {clear:.3f} m clear")
        assert ratio <= longest, name


def check_gpu() -> None:
    try:
        with Sim("quad", controller="mpc", device="cuda", **SLALOM):
            pass
    except ValueError as error:
        if not str(error).startswith("--device cuda: this machine"):
            raise
        print(f"GPU: skipped ({error})")
        return
    with Sim("quad", controller=Mpc(**MANY), device="auto", **SLALOM) as sim:
        began = time.perf_counter()
        sim.run()
        rate = (len(path(sim)) - 1) / 5 / (time.perf_counter() - began)
    print(f"GPU: {MANY['samples']:,} samples of {MANY['steps']} steps at {rate:.0f} Hz (at least 50)")
    with Sim("quad", controller=Mpc(**MANY), device="cpu", **SLALOM) as on_cpu:
        on_cpu.step(25)
    assert np.array_equal(path(on_cpu), path(sim)[:26]), "the GPU's flight is not the CPU's"
    assert rate >= 50


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEXUS_CACHE_DIR"] = folder
        check_seeds()
        check_vehicles(Path(folder))
        check_gpu()


if __name__ == "__main__":
    main()
