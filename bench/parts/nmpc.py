"""The tracking, the solutions and the speed of `nmpc`, beside CasADi."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import subjects
from flights import DT, costs, tour
from nexus_uav import MinSnap, Nmpc, Sim
from nexus_uav.examples.nmpc import START, WAYPOINTS
from rivals import ask
from rows import PYTHON, REAL_TIME, Rival, Row, counted
from test_pid import multirotor
from timing import ROOT, scratch, seconds, tries
from vehicles import RPM, ring, write_vehicle

UNCUT = 1000  # passes: in a race, every solve must run to its end
KEPT_TICKS = (1000, 2000, 3000)
HEAVY = {"vary": {"/quad/airframe.physics:mass": (1.66, 1.66)}}
WINDY = {"set": {"scene.nexus:wind": (6, 3, 0)}}
HARD = HEAVY | WINDY | {"estimator": "ekf"}


def eight(size: float) -> dict[str, Any]:
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 2
    points = [(size * np.sin(turn), 0.45 * size * np.sin(2 * turn), 3) for turn in turns]
    guidance = MinSnap(waypoints=points, repeat=True, max_speed=10.4, max_acceleration=15)
    return {"guidance": guidance, "start": points[0], "max_steps": 12500}


def on_the_path(vehicle: Any = "quad", controller: Nmpc | None = None, **options: Any) -> Sim:
    flight: dict[str, Any] = {"guidance": MinSnap(waypoints=WAYPOINTS, duration=12.6), "start": START} | options
    return Sim(vehicle, scene="empty", controller=controller or Nmpc(), **flight)


def track(case: str, most: float, vehicle: Any = "quad", top_speed: float = 0, **options: Any) -> Row:
    """Behind the filter, the error that counts is the estimate's."""
    with on_the_path(vehicle, **options) as sim:
        sim.run()
    reference, pose = (
        sim[key].history() for key in ("guidance/Guidance/reference", "vehicle/estimators/Estimator/estimate")
    )
    assert sim.outcomes()["ending"][0] in ("finished", "flying") and not sim.results()["nmpc_failed_solves"]
    assert np.linalg.norm(pose["linear_velocity"], axis=1).max() > top_speed
    errors = np.linalg.norm(pose["position"] - reference["position"], axis=1)[reference["passage"] > 0]
    return Row("RMS error", case, {PYTHON: float(np.sqrt(np.mean(errors**2)))}, "m", most=most)


def tracking() -> Iterator[Row]:
    yield track("the example's path", 0.01)
    yield track("20% heavier than it knows", 0.01, **HEAVY)
    yield track("in a wind of 6.7 m/s", 0.02, **WINDY)
    yield track("both, behind `ekf`", 0.05, **HARD)
    yield track("hexa", 0.01, "hexa")
    yield track("30 g", 0.01, multirotor(scratch("small.usda"), mass=0.03, ratio=2, lag=0.05)[0])
    yield track("DC motors", 0.01, ROOT / "examples/vehicles/dc_quad.usda")
    yield track("a figure of eight of 32 m, at 10 m/s", 0.05, top_speed=10, **eight(16))
    yield track("one of 64 m, heavier, in wind, behind `ekf`", 0.2, top_speed=10, **eight(32), **HARD)


@contextmanager
def upside_down(**attributes: Any) -> Iterator[Sim]:
    """A flight at the limits, for as long as it takes to right itself."""
    with Sim("quad", scene="empty", controller=Nmpc(**attributes), start=(0, 0, 10)) as sim:
        sim.set_state("state/attitude", (0, 0, 0, 1))
        yield sim


def each_tick(begin: Callable[[], AbstractContextManager[Sim]], ticks: int) -> Any:
    """Flights repeat bit for bit, so each tick's least time leaves the machine's noise out."""

    def fly() -> list[float]:
        with begin() as sim:
            return [seconds(sim.step) for _ in range(ticks)]

    return np.min(tries(fly), axis=0)


def problem_after(ticks: int, flight: AbstractContextManager[Sim]) -> Any:
    with flight as sim:
        sim.step(ticks)
    assert not sim.results()["nmpc_failed_solves"]
    return json.loads(Path(str(sim.artifacts()["nmpc_problem"])).read_text())


def quickest(problems: list[Any]) -> Rival:
    races = [ask("casadi", "race", problem) for problem in problems]
    assert all(min(each["error"] for each in race.values()) < 1e-6 for race in races), "no solver agrees with nmpc"
    mean, name = min((np.mean([race[name]["seconds"] for race in races]), name) for name in races[0])
    return Rival(f"CasADi's {name.split()[0].upper()}", float(mean))


def solves() -> Iterator[Row]:
    gentle, size = each_tick(on_the_path, 3150), counted(20, "node")
    rival = quickest([problem_after(ticks, on_the_path("quad", Nmpc(keep_problem=True))) for ticks in KEPT_TICKS])
    yield Row("The mean tick on the path", size, {PYTHON: gentle.mean()}, "s", rival, times=2, most=65e-6)
    yield Row("The worst tick on the path", size, {PYTHON: gentle.max()}, "s", rival, times=2, most=65e-6)
    hard = each_tick(lambda: upside_down(max_passes=UNCUT), 250)
    rival = quickest([problem_after(1 + int(hard.argmax()), upside_down(keep_problem=True, max_passes=UNCUT))])
    yield Row("The worst tick from upside down, uncut", size, {PYTHON: hard.max()}, "s", rival)


def flights() -> Iterator[Row]:
    for work, vehicle, nodes in (
        *(("The tour", subjects.quad(), nodes) for nodes in (5, 20, 100)),
        ("The tour, with 12 rotors", subjects.twelve_rotors(), 20),
    ):
        flight = {
            "controller": "nmpc",
            "guidance": "min_snap",
            "start": (0, 0, 2),
            "set": [f"nmpc.nexus:nodes={nodes}"],
        }
        speeds = {name: DT / cost for name, cost in costs(tour(vehicle, ticks=2500, vary=[], **flight)).items()}
        yield Row(
            work, counted(nodes, "node"), speeds, REAL_TIME, least=50 if (work, nodes) == ("The tour", 20) else None
        )


def hand_model(path: Path) -> dict[str, Any]:
    """Writes a vehicle that the rival has a model of, and describes it."""
    rotors, base = ring(inertia=6e-5), np.array([0.02, 0.025, 0.04])
    write_vehicle(path, 2, base, rotors=rotors)
    rotor, arms = rotors[0], np.array([each.position for each in rotors])
    inertia = np.diag(base + 2 * rotor.inertia * np.array([1, 1, 0]))
    inertia += rotor.mass * (np.sum(arms**2) * np.eye(3) - arms.T @ arms)
    body = {"mass": 2 + 4 * rotor.mass, "inertia": inertia.tolist(), "arms": arms.tolist()}
    motor = {"wheel": rotor.inertia, "cd": rotor.cd, "kd": rotor.kd, "top_speed": rotor.top_speed}
    return body | motor | {"axes": [each.axis for each in rotors], "thrust_factor": rotor.ct * RPM**2}


def convergence() -> Iterator[Row]:
    vehicle = hand_model(path := scratch("plain.usda"))
    own = {name: row["value"] for name, row in on_the_path(path).describe().items() if "/Controller.nexus:" in name}
    weights = {name.split(":")[1]: float(value) for name, value in own.items() if "keepProblem" not in name}
    problems = [problem_after(ticks, on_the_path(path, Nmpc(keep_problem=True))) for ticks in KEPT_TICKS]
    gap = max(max(ask("casadi", "converge", problem, vehicle, weights).values()) for problem in problems)
    yield Row("From IPOPT's nonlinear solution, in commands or m", counted(20, "node"), {PYTHON: gap}, "", most=1e-3)


BENCHES = (solves, flights, tracking, convergence)
