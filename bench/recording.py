"""Time what --log costs. As a program, print the writer's memory over a long flight."""

import argparse
import contextlib
import importlib.util
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from flights import COMMAND, REPEATS, TOUR, Vehicle, run, tour

PX4_PIN = "NEXUS_PX4_SITL_REF"
TEN_MINUTES = 150_000  # ticks


def has_rerun() -> bool:
    return importlib.util.find_spec("rerun") is not None


def pid_seconds(vehicle: Vehicle, cores: set[int]) -> float:
    """The median time of the whole command, which ends once the file is whole."""
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            run(tour(vehicle, "--max-steps", TEN_MINUTES, "--log", "--run-dir", folder), cores)
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def px4_rtf(cores: set[int], *flags: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        stats = Path(folder, "stats.json")
        flight = ["--vehicle", "quad", "--scene", "empty", *TOUR, "--repeat", "--max-steps", TEN_MINUTES // 5]
        run([COMMAND, "run", *flight, "--run-dir", Path(folder, "run"), "--stats-json", stats, *flags], cores)
        return float(json.loads(stats.read_text())["rtf"])


def px4_rtfs(cores: set[int]) -> tuple[float, float]:
    """The best speed of a two-minute mission without --log and with it, flown in turns."""
    bare, logged = zip(*((px4_rtf(cores), px4_rtf(cores, "--log")) for _ in range(REPEATS)), strict=True)
    return max(bare), max(logged)


def writer_megabytes(hours: float) -> list[float]:
    """Its resident memory, twice a second. It does all its work, but the file goes to /dev/null: an hour is 1.3 GB."""
    found = []
    with tempfile.TemporaryDirectory() as folder:
        flags = "--max-steps", round(6 * hours * TEN_MINUTES), "--rrd-out", os.devnull, "--run-dir", folder
        words = tour(Vehicle("the bundled quad", "quad", "quad", 1.45), *flags)
        with subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL) as flight:
            while flight.poll() is None:
                with contextlib.suppress(OSError, IndexError):  # it has not begun, or has ended
                    writer = Path(f"/proc/{flight.pid}/task/{flight.pid}/children").read_text().split()[0]
                    status = Path(f"/proc/{writer}/status").read_text()
                    found.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6)
                time.sleep(0.5)
    if flight.returncode:
        raise RuntimeError("the flight failed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10, help="of sim time")
    found = writer_megabytes(parser.parse_args().hours)
    quarters = (found[: 1 + len(found) * quarter // 4] for quarter in (1, 2, 3, 4))
    print("The writer's peak by the end of each quarter:", ", ".join(f"{max(each):.0f} MB" for each in quarters))


if __name__ == "__main__":
    main()
