"""What a script pays: a call a tick, arrays of all worlds, snapshots, and stages of its own."""

import time
import timeit
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any

import numpy as np

import subjects
from flights import ONE_CORE, Launch, by_python, c_api, cost_of, sim_of, tour
from nexus_uav import Component, PoseTwist, Signal, Sim, Stage
from rivals import ask_once, mujoco
from rows import PYTHON, C, Rival, Row, counted
from timing import Settings, scratch, tries
from twin_stages import TWINS, build_twins, sail

GOAL = (0.0, 0.0, 1.0)  # m
BUILDS = 12  # for each repeat: where a run lies in memory matters as much as a drag does


def stepper(sim: Sim) -> Callable[[], object]:
    return sim.step


def looper(sim: Sim) -> Callable[[], object]:
    setpoints, positions = sim.signal("setpoint"), sim.signal(f"vehicle/body/{sim.base_body}", "position")
    goals = np.tile(np.float32(GOAL), (setpoints.shape[0], 1))

    def loop() -> Any:
        setpoints.write(goals)
        sim.step()
        return positions.read()

    loop()
    sim.sleep(3)
    assert np.allclose(loop(), GOAL, atol=0.1), "the worlds did not hold their setpoint"
    return loop


def restorer(sim: Sim) -> Callable[[], object]:
    sim.step()
    return lambda: sim.restore(sim.snapshot())


CALLERS = {"step": stepper, "loop": looper, "snapshot": restorer}  # by the name of the same work in c_api.c


def in_python(work: str, launch: Launch, calls: int, **options: Any) -> float:
    with sim_of(launch, **options) as sim:
        spent = timeit.timeit(CALLERS[work](sim), number=calls)
        assert (sim.outcomes()["ending"] == "flying").all()
    return spent / calls


def call_seconds(work: str, launch: Launch, calls: int) -> dict[str, float]:
    both = tries(lambda: (c_api(work, launch, calls)["seconds"] / calls, in_python(work, launch, calls)))
    return dict(zip((C, PYTHON), map(min, zip(*both, strict=True)), strict=True))


def a_call_a_tick() -> Iterator[Row]:
    launch = tour(subjects.plain(), ticks=200_000)
    ours = call_seconds("step", launch, 100_000)
    yield Row("A call a tick", counted(1), ours, "s", mujoco("quad"))
    keeping = min(tries(lambda: in_python("step", launch, 100_000, keep_rows=None)))
    for work, each in (("keeping no rows", ours[PYTHON]), ("keeping every signal", keeping)):
        yield Row(f"`step()` beyond the C call, {work}", counted(1), {PYTHON: each - ours[C]}, "s", most=0.3e-6)


def arrays() -> Iterator[Row]:
    for work, sensors in (("Write, step and read", False), ("The same with four sensors", True)):
        for worlds in (1, 3, 17, 64, 4096, 40_960) if not sensors else (1, 64, 4096):
            launch = ONE_CORE | subjects.plain(sensors) | {"controller": "pid", "guidance": "external", "vary": []}
            ours = call_seconds("loop", launch | {"worlds": worlds}, min(20_000, 2_000_000 // worlds))
            rival = Rival("Crazyflow", ask_once("crazyflow", "loop", worlds))
            yield Row(work, counted(worlds), ours, "s", rival, times=10 if worlds in (1, 64, 4096) else None)


def snapshots() -> Iterator[Row]:
    for worlds in (1, 4096, 40_960):
        ours = call_seconds("snapshot", tour(subjects.quad(), worlds), 3 + 1000 // worlds)
        yield Row("Snapshot and restore", counted(worlds), ours, "s")


def tick_seconds(launch: Launch, **options: Any) -> float:
    return cost_of(launch, tries(lambda: by_python(launch, **options)))


def histories() -> Iterator[Row]:
    for ticks in (25_000, 250_000, 2_500_000):
        kept, bare = (tick_seconds(tour(subjects.plain(), ticks=ticks), keep_rows=rows) for rows in (None, 0))
        yield Row("Keeping every signal, over keeping none", counted(ticks, "tick"), {PYTHON: kept / bare}, "×", most=2)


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


def host_stage() -> Iterator[Row]:
    launch = ONE_CORE | subjects.plain() | {"controller": "pid", "max_steps": 50_000}
    yield Row("A tick with a host stage", counted(1), {PYTHON: tick_seconds(launch, guidance=Echo())}, "s", most=3e-6)


def device_stage() -> Iterator[Row]:
    """One drag, written in C and in Python."""
    flight = ONE_CORE | {"scene": "empty", "controller": "pid", "start": (0, 0, 5), "waypoints": [(50, 0, 5)]}
    drags = [{}, {"libraries": build_twins(scratch("twins")), "layer": TWINS / "sail.usda"}, {"components": [sail]}]

    def world_tick(worlds: int, ticks: int, drag: Launch) -> float:
        with Sim("quad", worlds=worlds, keep_rows=1, **flight, **drag) as sim:
            spent = min(timeit.repeat(lambda: sim.step(ticks), timer=time.process_time, number=1))
            assert not sim.over
        return spent / worlds / ticks

    for worlds, ticks in ((1, 400), (4096, 25)):
        builds = [[world_tick(worlds, ticks, drag) for drag in drags] for _ in range(BUILDS * Settings.repeats)]
        ours = {name: median(each[i] - each[0] for each in builds) for i, name in enumerate((C, PYTHON), 1)}
        yield Row("What a drag as a device stage adds to a world-tick", counted(worlds), ours, "s")
    yield Row("That of Python's over that of C's", counted(worlds), {PYTHON: ours[PYTHON] / ours[C]}, "×", most=2)


BENCHES = (a_call_a_tick, arrays, snapshots, histories, host_stage, device_stage)
