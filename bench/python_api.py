"""Time the Python package. bench/run.py prints these figures."""

import os
import sys
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from flights import REPEATS, Vehicle, run
from nexus_uav import Component, Mission, PoseTwist, Signal, Sim, Stage

TOUR = Mission(waypoints=[(0, 0, 2), (4, 0, 2), (4, 4, 3), (0, 4, 2)], repeat=True)  # that of c_api.c
GOAL = (0.0, 0.0, 1.0)  # m


@contextmanager
def pinned(core: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def best_seconds(vehicle: Vehicle, prepare: Callable[[Sim], Callable[[], object]], calls: int, **options: Any) -> float:
    """Of one call of what `prepare` gives, in the best of several fresh runs."""
    times = []
    for _ in range(REPEATS):
        with Sim(vehicle.file, scene="empty", device="cpu", threads=1, **options) as sim:
            times.append(timeit.timeit(prepare(sim), number=calls) / calls)
            if (sim.outcomes()["ending"] != "flying").any():
                raise RuntimeError(f"{vehicle.label}: a world ended, so the timing is void")
    return min(times)


def import_seconds(core: int) -> float:
    script = "import time; began = time.perf_counter(); import nexus_uav; print(time.perf_counter() - began)"
    return sorted(float(run([sys.executable, "-c", script], {core})) for _ in range(REPEATS))[REPEATS // 2]


def step_seconds(vehicle: Vehicle, keep_rows: int | None) -> float:
    return best_seconds(vehicle, lambda sim: sim.step, 250_000, controller="pid", guidance=TOUR, keep_rows=keep_rows)


def tick_seconds(vehicle: Vehicle, ticks: int = 250_000, **options: Any) -> float:
    options = {"controller": "pid", "guidance": TOUR, **options}
    return best_seconds(vehicle, lambda sim: lambda: sim.step(ticks), 1, **options) / ticks


class Echo(Component):
    """A guidance that reads one signal and writes one."""

    def __init__(self) -> None:
        self.estimate = Signal("pose", PoseTwist, shape=(1,))
        self.setpoint = Signal("setpoint", np.float32, shape=(1, 3))
        self.goal = np.array([GOAL], np.float32)

    def stages(self) -> list[Stage]:
        return [Stage("echo", "host", self.echo, reads=(self.estimate,), writes=(self.setpoint,))]

    def echo(self, tick: object) -> None:
        self.estimate.read()
        self.setpoint.write(self.goal)


def host_stage_seconds(vehicle: Vehicle) -> float:
    """The whole tick, physics included."""
    return tick_seconds(vehicle, 50_000, guidance=Echo(), keep_rows=0)


def loop_seconds(vehicle: Vehicle, worlds: int, **options: Any) -> float:
    """Writes every world's setpoint, flies one tick, and reads every world's position."""
    goals = np.tile(np.array(GOAL, np.float32), (worlds, 1))

    def prepare(sim: Sim) -> Callable[[], object]:
        setpoints, positions = sim.signal("setpoint"), sim.signal(f"vehicle/body/{sim.base_body}", "position")

        def loop() -> Any:
            setpoints.write(goals)
            sim.step()
            return positions.read()

        loop()
        sim.sleep(5)
        if not np.allclose(loop(), GOAL, atol=0.1):
            raise RuntimeError(f"{vehicle.label}: {worlds} worlds did not hold their setpoint, so the timing is void")
        return loop

    return best_seconds(vehicle, prepare, 2000, worlds=worlds, controller="pid", guidance="external", **options)
