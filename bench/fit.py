"""`nexus fit`: its time on two minutes of flight, and how often its intervals hold the truth.

python bench/fit.py [--flights N] [--px4]

--px4 flies the real PX4 too, so run that where loopback is the only network interface.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from fit_flights import DRAG, INERTIA, KD, MASS, TRUTH, WIND, misses, record, write_csv
from fit_px4 import DEFAULT_TOPICS, as_a_real_vehicle_logs, fly_px4
from nexus_uav.fit.fitting import Request, fit

FITTED = [MASS, INERTIA, KD, DRAG]


def time_command(flight: Path) -> None:
    words = [os.environ.get("NEXUS_COMMAND", "nexus"), "fit", "--vehicle", "quad", "--flight", flight, "--fit", *FITTED]
    start, before = time.perf_counter(), os.times()
    subprocess.run([*words, "-o", flight.with_suffix(".usda")], check=True)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"\n{flight.name}: {time.perf_counter() - start:.2f} s, and {processor:.2f} s of CPU\n", flush=True)


def count_coverage(folder: Path, flights: int, turbulence: float) -> None:
    weather, rows = TRUTH | WIND | {"scene.nexus:turbulence": turbulence}, []
    for seed in range(flights):
        path = write_csv(folder / "seeded.csv", record(weather, 60, seed, estimator="ekf"))
        rows.append(misses(fit(Request(path, FITTED, {"vehicle": "quad"}))))
    miss, interval, scatter = np.abs(rows).transpose(1, 0, 2)
    print(f"Turbulence {turbulence} m/s: {(miss < interval).mean():.1%} of {miss.size} intervals hold the truth,")
    print(f"  and {(miss < scatter).mean():.1%} of the jackknife's alone. For mass, inertia, kd and drag, in %:")
    print("  RMS miss", (100 * np.sqrt(np.mean(miss**2, axis=0))).round(1))
    print("  median interval", (100 * np.median(interval, axis=0)).round(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=30)
    parser.add_argument("--px4", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        time_command(write_csv(folder / "pid.csv", record(TRUTH | WIND, 120)))
        for label, profile, more in (("default", 1, {}), ("identification", 9, {"actuator_motors": 0})) * args.px4:
            whole = fly_px4(folder / label, TRUTH | WIND, 110, profile=profile)
            time_command(as_a_real_vehicle_logs(whole, folder / f"{label}.ulg", DEFAULT_TOPICS | more))
        for turbulence in (0, 0.4):
            count_coverage(folder, args.flights, turbulence)


if __name__ == "__main__":
    main()
