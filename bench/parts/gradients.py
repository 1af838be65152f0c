"""Gradients of the last position under `pid`, against the first velocity and each tick's setpoint."""

import contextlib
import importlib
import io
import sys
from collections.abc import Iterator

import numpy as np

import subjects
from fit_flights import DRAG, INERTIA, KD, MASS, TRUTH, WIND, record, write_csv
from flights import ONE_CORE, Launch, c_api, cost_row, sim_of
from nexus_uav import Term
from rivals import ask_once
from rows import COMMAND, PYTHON, C, Rival, Row
from timing import best, nexus, pinned, run, scratch

FITTED = [MASS, INERTIA, KD, DRAG]
HOLDING = {"controller": "pid", "estimator": "ground_truth", "guidance": "external", "start": (0, 0, 2), "vary": []}


def in_python(launch: Launch, ticks: int) -> float:
    with sim_of(launch) as sim:
        goals = np.random.default_rng(0).uniform((0, 0, 2), (1, 1, 3), (launch["worlds"], 3)).astype(np.float32)
        sim.signal("setpoint").write(goals)
        sim.step(250)
        flight = sim.rollout(ticks, ["state/velocity", Term("setpoint", every=1)], "state/position")
        inputs = {"state/velocity": sim.state("state/velocity"), "setpoint": np.tile(goals, (ticks, 1, 1))}
        assert np.abs(flight.gradient(inputs).gradients["setpoint"]).max() > 0, "the flight has no gradient"
        return min(best(flight.gradient, inputs) for _ in range(1 + 100_000 // (ticks * launch["worlds"])))


def row(name: str, vehicle: Launch, worlds: int, ticks: int, rival: Rival | None = None, **more: float) -> Row:
    launch = ONE_CORE | vehicle | HOLDING | {"worlds": worlds}
    ours = {C: c_api("gradient", launch, ticks)["seconds"], PYTHON: in_python(launch, ticks)}
    costs = {interface: spent / worlds / ticks for interface, spent in ours.items()}
    return cost_row(f"{name}, {ticks:,} ticks", worlds, costs, rival, **more)


def throughput() -> Iterator[Row]:
    quad = subjects.quad()
    rival = Rival("Crazyflow's best", min(ask_once("crazyflow", "gradient", worlds, 10) for worlds in (64, 256, 1024)))
    for worlds in (1024, 10_240, 100_003):
        yield row("Bundled quad", quad, worlds, 10, rival, times=10)
    yield row("Bundled quad", quad, 1, 1000, Rival("Crazyflow", ask_once("crazyflow", "gradient", 1, 1000)))
    for worlds in (3, 17):
        yield row("Bundled quad", quad, worlds, 1000)
    yield row("Bundled quad", quad, 64, 1000, rival, times=10)
    yield row("Bundled quad, AVX2", quad | {"lanes": 8}, 1024, 10, rival)


def other_vehicles() -> Iterator[Row]:
    yield row("12 rotors", subjects.twelve_rotors(), 1024, 10)
    yield row("20 joints", subjects.arm(20), 1024, 10)


def examples() -> Iterator[Row]:
    for name, most in (("gain_tuning", 1), ("mass_recovery", 0.1)):
        with contextlib.redirect_stdout(io.StringIO()):
            inside = best(importlib.import_module(f"nexus_uav.examples.{name}").main)
        yield Row(f"The example `{name}`", "its `main()`", {PYTHON: inside}, "s", most=most)
        whole = best(run, sys.executable, "-m", "nexus_uav.examples", name)
        yield Row(f"The example `{name}`", "a whole process", {PYTHON: whole}, "s")


def fit_seconds(flight: object) -> float:
    words = "fit", "--vehicle", "quad", "--flight", flight, "--fit", *FITTED
    with pinned(2):
        return best(lambda: nexus(*words, "-o", scratch("fitted.usda")))


def fitting() -> Iterator[Row]:
    for length in (30, 120, 900):  # s, which the battery lasts
        spent = fit_seconds(write_csv(scratch("flight.csv"), record(TRUTH | WIND, length)))
        yield Row("`nexus fit` of eight numbers, on two cores", f"{length} s of flight", {COMMAND: spent}, "s")


BENCHES = (throughput, other_vehicles, examples, fitting)
