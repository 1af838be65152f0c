"""Time flights of the `nexus` command and of the C API."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(os.environ.get("NEXUS_COMMAND", ROOT / ".venv/bin/nexus"))
C_API = Path(os.environ.get("NEXUS_C_API_BENCH", ROOT / "build/main/bench/c_api"))
TOUR = [flag for point in ("0,0,2", "4,0,2", "4,4,3", "0,4,2") for flag in ("--waypoint", point)]
REPEATS = 5


@dataclass(frozen=True)
class Vehicle:
    label: str
    file: str
    root: str  # its root prim, whose child `airframe` carries Imu, Mag, Baro and Gps
    mass: float  # kg, of the airframe

    def without_sensors(self, folder: Path) -> Path:
        layer = folder / f"{self.root}_without_sensors.usda"
        sensors = "".join(f'over "{name}" (active = false) {{}}\n' for name in ("Imu", "Mag", "Baro", "Gps"))
        layer.write_text(f'#usda 1.0\nover "{self.root}" {{\nover "airframe" {{\n{sensors}}}\n}}\n')
        return layer


class NoDeviceError(Exception):
    """This machine lacks what the flight asked for."""


def run(command: Iterable[object], cores: set[int], env: dict[str, str] | None = None) -> str:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)  # which the child inherits
    try:
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False, env=env)
    finally:
        os.sched_setaffinity(0, allowed)
    if done.returncode != 0:
        lacking = done.stderr.startswith(("nexus: --device cuda: this machine", "nexus: --lanes"))
        raise (NoDeviceError if lacking else RuntimeError)(done.stderr.strip())
    return done.stdout


def tour(vehicle: Vehicle, *flags: object) -> list[object]:
    """From the ground, round and round four waypoints, each world with a mass of its own."""
    masses = f"/{vehicle.root}/airframe.physics:mass={0.8 * vehicle.mass:g}:{1.2 * vehicle.mass:g}"
    files = ["--vehicle", vehicle.file, "--scene", "empty"]
    return [COMMAND, "run", *files, "--controller", "pid", *TOUR, "--repeat", "--vary", masses, *flags]


def world_ticks_per_s(vehicle: Vehicle, cores: set[int], worlds: int, ticks: int, *flags: object) -> float:
    """The best of several flights, in each of which every world must fly to the end."""
    rates = []
    with tempfile.NamedTemporaryFile() as report:
        for _ in range(REPEATS):
            run(tour(vehicle, "--worlds", worlds, "--max-steps", ticks, "--stats-json", report.name, *flags), cores)
            stats = json.loads(Path(report.name).read_text())
            ended = sum(stats[ending] for ending in ("finished", "crashed", "diverged", "stalled", "escaped"))
            if ended or stats["control_steps"] != ticks or stats["reached"] < 4:
                raise RuntimeError(f"{vehicle.label} did not fly its tour: {stats}")
            rates.append(float(stats["world_ticks_per_s"]))
    return max(rates)


def seconds_to_first_tick(vehicle: Vehicle, cores: set[int], *, cached: bool) -> float:
    """The median time of the whole command, exit included."""
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as empty:
            began = time.perf_counter()
            run(tour(vehicle, "--max-steps", 1), cores, None if cached else {**os.environ, "NEXUS_CACHE_DIR": empty})
            times.append(time.perf_counter() - began)
    return sorted(times)[REPEATS // 2]


def c_api(vehicle: Vehicle, cores: set[int], worlds: int, ticks: int) -> dict[str, float]:
    """The least of each figure that bench/c_api.c prints."""
    runs: list[Any] = [json.loads(run([C_API, vehicle.file, "empty", worlds, ticks], cores)) for _ in range(REPEATS)]
    return {name: min(figures[name] for figures in runs) for name in runs[0]}
