"""Time what --log costs."""

import importlib.util
import json
import statistics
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
