"""`mpc` through the slalom, and the references that guidance plans."""

import math
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

import subjects
from flights import DT, ONE_CORE, costs, file_of, relative, tour
from nexus_uav import JerkLimited, Sim
from nexus_uav.examples._common import path
from nexus_uav.examples.sampling_mpc import LINE, QUAD_REACH, START, WAYPOINTS, clearance, length
from rivals import ask
from rows import COMMAND, PYTHON, REAL_TIME, Row, counted
from test_pid import multirotor
from timing import NEXUS, scratch, warm_seconds

SLALOM: dict[str, Any] = {"controller": "mpc", "start": START, "waypoints": WAYPOINTS}
MOVES, HIGH_UP = 100, (0, 0, 200)
RANGES = [(0.5, 100), (0.5, 8), (0.5, 4), (0.5, 10)]  # distance, speed, acceleration, jerk: all within the quad's reach


def slalom(vehicle: Any = "quad", reach: float = QUAD_REACH, seed: int = 0) -> float:
    """Its path over the line through the waypoints. It must arrive, and touch no pole."""
    with Sim(vehicle, scene="slalom", seed=seed, **SLALOM) as sim:
        sim.run()
    flown = path(sim)
    assert np.linalg.norm(flown[-1] - WAYPOINTS[-1]) < 0.05 and clearance(flown, reach) > 0, (vehicle, seed)
    return length(flown) / LINE


def mpc_speed() -> Iterator[Row]:
    for work, vehicle, samples, more in (
        *(("`mpc`", "quad", samples, {}) for samples in (16, 64, 640)),
        ("`mpc`, AVX2", "quad", 64, {"lanes": 8}),
        ("`mpc`, with 12 rotors and no obstacles", subjects.twelve_rotors()["vehicle"], 64, {"scene": "empty"}),
    ):
        launch = {"vehicle": vehicle, "scene": "slalom", "set": [f"mpc.nexus:samples={samples}"], "max_steps": 1000}
        speeds = {name: DT / cost for name, cost in costs(ONE_CORE | SLALOM | launch | more).items()}
        yield Row(
            work, counted(samples, "sample"), speeds, REAL_TIME, least=25 if (work, samples) == ("`mpc`", 64) else None
        )


def mpc_paths() -> Iterator[Row]:
    tiny, _ = multirotor(scratch("tiny.usda"), mass=0.03)
    for name, vehicle, reach, most in (
        ("quad", "quad", QUAD_REACH, 1.2),
        ("hexa", "hexa", 0.578, 1.4),
        ("30 g", tiny, 0.074, 1.1),
    ):
        yield Row("`mpc`'s path over the line", name, {PYTHON: slalom(vehicle, reach)}, "×", most=most)


def following() -> Iterator[Row]:
    for worlds in (1, 1024):
        mission, tracking = (costs(tour(subjects.quad(), worlds, guidance=name)) for name in ("mission", "min_snap"))
        yield Row(
            "A tick under `min_snap`, over one under `mission`", counted(worlds), relative(tracking, mission), "×"
        )


def planning() -> Iterator[Row]:
    for guidance in ("min_snap", "jerk_limited"):
        for count in (4, 25, 250):
            points = np.random.default_rng(0).uniform((-20, -20, 2), (20, 20, 10), (count, 3)).tolist()
            file = file_of(tour(subjects.quad(), ticks=1, guidance=guidance, waypoints=points))
            spent = warm_seconds(NEXUS, "run", "--launch", file)
            yield Row(f"The first tick under `{guidance}`", counted(count, "waypoint"), {COMMAND: spent}, "s")


def flight_time(move: list[float], draw: random.Random) -> float:
    """Of the reference as it is flown, in a random direction, to a millisecond."""
    distance, speed, acceleration, jerk = move
    way = [draw.gauss(0, 1) for _ in HIGH_UP]
    end = [start + distance * part / math.hypot(*way) for start, part in zip(HIGH_UP, way, strict=True)]
    guidance = JerkLimited(waypoints=[end], max_speed=speed, max_acceleration=acceleration, max_jerk=jerk)
    with Sim("quad", scene="empty", start=HIGH_UP, dt=0.001, controller="pid", guidance=guidance) as sim:
        sim.run()
        return float(sim["guidance/Guidance/reference"].history()["ticks"].max() * sim.dt)


def flight_times() -> Iterator[Row]:
    draw = random.Random(0)
    moves = [[low * (high / low) ** draw.random() for low, high in RANGES] for _ in range(MOVES)]
    gap = max(abs(flight_time(move, draw) / ask("ruckig", "flight_time", *move) - 1) for move in moves)
    yield Row("`jerk_limited`'s flight time, from Ruckig's", counted(MOVES, "move"), {PYTHON: 100 * gap}, "%", most=1)


BENCHES = (mpc_speed, mpc_paths, following, planning, flight_times)
