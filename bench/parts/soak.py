"""The checks on the CPU that take minutes."""

from collections.abc import Iterator

import numpy as np

from data_sheets import EXTREMES, TRIP, generate, new
from fit_flights import TRUTH, WIND, misses, record, write_csv
from flights import stats_of
from nexus_uav.fit.fitting import Request, fit
from parts.gradients import FITTED
from parts.learning import SEEDS, ppo_rows
from parts.planners import slalom
from parts.recording import ten_hours
from parts.starting import script_on_both
from parts.sweeps import million
from rows import COMMAND, PYTHON, Row, counted
from timing import scratch

CORES = 2
SLALOMS, DRAWN_VEHICLES, FITS = 100, 40, 30


def cold_rival() -> Iterator[Row]:
    yield script_on_both("nothing cached", WARP_CACHE_PATH=scratch("warp"))


def ppo_seeds() -> Iterator[Row]:
    yield from ppo_rows(SEEDS, "--device", "cpu", most=45)


def mpc_seeds() -> Iterator[Row]:
    longest = max(slalom(seed=seed) for seed in range(SLALOMS))
    yield Row(
        "`mpc`'s path over the line, clear of every pole", counted(SLALOMS, "seed"), {PYTHON: longest}, "×", most=1.2
    )


def data_sheets() -> Iterator[Row]:
    """Vehicles from all over the range of `nexus new vehicle` fly a mission with no tuning."""
    landings = []
    for case in [*EXTREMES, *range(DRAWN_VEHICLES)]:
        path = scratch("vehicle.usda")
        new(path, **EXTREMES[case]) if case in EXTREMES else generate(path, case)
        stats = stats_of({"vehicle": path, "scene": "empty", "controller": "pid", "max_steps": 30_000}, *TRIP)
        assert stats["ending"] == "finished", (case, stats)
        landings.append(float(np.hypot(*np.subtract(stats["final_position"][:2], (10, -6)))))
    yield Row(
        "A new vehicle's landing, from its goal", counted(len(landings), "vehicle"), {COMMAND: max(landings)}, "m"
    )


def fit_intervals() -> Iterator[Row]:
    for air, turbulence in (("steady air", 0), ("turbulence of 0.4 m/s", 0.4)):
        flights = (
            record(TRUTH | WIND | {"scene.nexus:turbulence": turbulence}, 60, seed, estimator="ekf")
            for seed in range(FITS)
        )
        fits = (fit(Request(write_csv(scratch("flight.csv"), each), FITTED, {"vehicle": "quad"})) for each in flights)
        miss, interval, _ = np.abs(list(map(misses, fits))).transpose(1, 0, 2)
        held = {PYTHON: 100 * (miss < interval).mean()}
        yield Row(f"`nexus fit`'s intervals that hold the truth, in {air}", counted(FITS, "flight"), held, "%")


BENCHES = (million, cold_rival, ppo_seeds, mpc_seeds, data_sheets, fit_intervals, ten_hours)
