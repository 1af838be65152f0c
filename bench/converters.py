"""Vehicles from all over the range of `nexus new vehicle`: each must fly a mission with no tuning.

python bench/converters.py [--vehicles N] [--first SEED] [--px4]

--px4 flies the real PX4 in place of pid, so run that where loopback is the only network interface.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from data_sheets import EXTREMES, TRIP, generate, new


def fly(path: Path, px4: bool) -> tuple[str, float]:
    """Gives what went wrong, and how far from the last waypoint it landed."""
    with tempfile.TemporaryDirectory() as folder:
        words = [os.environ.get("NEXUS_COMMAND", "nexus"), "run", "--vehicle", path, "--scene", "empty", *TRIP]
        words += ["--run-dir", f"{folder}/run", "--stats-json", f"{folder}/stats", "--max-steps", "30000"]
        done = subprocess.run(words + ["--controller", "pid"] * (not px4), capture_output=True, text=True, check=False)
        if done.returncode:
            return (done.stderr or done.stdout).strip()[-300:], 0
        stats = json.loads(Path(folder, "stats").read_text())
    fault = "it never finished" if stats["control_steps"] == 30000 else done.stderr.strip()[-300:]
    return fault, float(np.hypot(*np.subtract(stats["final_position"][:2], (10, -6))))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--vehicles", type=int, default=40)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--px4", action="store_true")
    args = parser.parse_args()
    faults, misses, start = 0, [], time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in [*(EXTREMES if not args.first else ()), *range(args.first, args.first + args.vehicles)]:
            path = Path(folder, f"v_{case}.usda")
            sheet, told = (EXTREMES[case], new(path, **EXTREMES[case])) if case in EXTREMES else generate(path, case)
            fault, miss = (told.error, 0) if told.code else fly(path, args.px4)
            misses.append(miss)
            if fault:
                faults += 1
                print(f"{case}: {sheet}\n  {told.out.partition(chr(10))[0]}\n  {fault}", flush=True)
    print(f"{len(misses) - faults} of {len(misses)} flew, in {time.perf_counter() - start:.0f} s")
    print(f"The worst landed {max(misses):.2f} m from its goal")
    assert not faults


if __name__ == "__main__":
    main()
