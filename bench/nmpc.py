"""Check nmpc's tracking, its solutions and its speed, beside CasADi in the same run. docs/nmpc.md gives the method."""

import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flights import ROOT, run
from nexus_uav import MinSnap, Nmpc, Sim
from nexus_uav.examples.nmpc import START, WAYPOINTS
from rivals import SCRIPTS, _python_with

sys.path.append(str(ROOT / "tests"))
from test_pid import multirotor
from vehicles import RPM, ring, write_vehicle

REPEATS = 5
UNCUT = 1000  # passes: in a race, every solve must run to its end
HEAVY = {"vary": {"/quad/airframe.physics:mass": (1.66, 1.66)}}
WINDY = {"set": {"/empty/PhysicsScene.nexus:wind": (6, 3, 0)}}


def eight(size: float) -> dict[str, Any]:
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False) + np.pi / 2
    points = [(size * np.sin(turn), 0.45 * size * np.sin(2 * turn), 3) for turn in turns]
    guidance = MinSnap(waypoints=points, repeat=True, max_speed=10.4, max_acceleration=15)
    return {"guidance": guidance, "start": points[0], "max_steps": 12500}


def sim_of(vehicle: Any = "quad", controller: Nmpc | None = None, **options: Any) -> Sim:
    flight: dict[str, Any] = {"guidance": MinSnap(waypoints=WAYPOINTS, duration=12.6), "start": START} | options
    return Sim(vehicle, scene="empty", controller=controller or Nmpc(), **flight)


def track(name: str, most: float, vehicle: Any = "quad", **options: Any) -> float:
    """Prints a row, and gives the top speed. Behind the filter, the error that counts is the estimate's."""
    with sim_of(vehicle, **options) as sim:
        sim.run()
    reference, body = sim["guidance/Guidance/reference"].history(), sim[f"vehicle/body/{sim.base_body}"].history()
    under_way, results = reference["passage"] > 0, sim.results()
    true, steered = (
        np.linalg.norm(pose["position"] - reference["position"], axis=1)[under_way]
        for pose in (body, sim["vehicle/estimators/Estimator/estimate"].history())
    )
    speed = float(np.linalg.norm(body["linear_velocity"], axis=1).max())
    errors = [1e3 * np.sqrt(np.mean(each**2)) for each in (true, steered)]
    print(
        f"| {name} | {under_way.sum() * sim.dt:.1f} | {speed:.1f} | {errors[0]:.1f} | {1e3 * true.max():.1f} "
        f"| {errors[1]:.1f} | {results['nmpc_passes'] / results['nmpc_solves']:.2f} |"
    )
    assert sim.outcomes()["ending"][0] in ("finished", "flying") and not results["nmpc_failed_solves"], name
    assert errors[1] < 1e3 * most, name
    return speed


def tracking(scratch: Path) -> None:
    print("| Flight | s | Top m/s | RMS, mm | Worst, mm | RMS of the estimate, mm | Passes a solve |")
    print("|---|---|---|---|---|---|---|")
    track("The example's path, quad", 0.01)
    track("20% heavier than it knows", 0.01, **HEAVY)
    track("In a wind of 6.7 m/s", 0.02, **WINDY)
    track("Both, behind `ekf`", 0.05, estimator="ekf", **HEAVY, **WINDY)
    track("hexa", 0.01, "hexa")
    track("30 g", 0.01, multirotor(scratch / "small.usda", mass=0.03, ratio=2, lag=0.05)[0])
    track("DC motors", 0.01, ROOT / "examples/vehicles/dc_quad.usda")
    assert track("A figure of eight, 32 m long", 0.05, **eight(16)) > 10
    assert (
        track("One of 64 m, heavier, in wind, behind `ekf`", 0.2, estimator="ekf", **eight(32), **HEAVY, **WINDY) > 10
    )


def kept_problem(ticks: int, vehicle: Any = "quad", **options: Any) -> tuple[str, Sim]:
    with sim_of(vehicle, Nmpc(keep_problem=True), max_steps=ticks, **options) as sim:
        sim.run()
    return str(sim.artifacts()["nmpc_problem"]), sim


@contextmanager
def upside_down(**attributes: Any) -> Iterator[Sim]:
    """A flight at the limits, for as long as it takes to right itself."""
    with Sim("quad", scene="empty", controller=Nmpc(**attributes), start=(0, 0, 10)) as sim:
        sim.set_state("state/attitude", (0, 0, 0, 1))
        yield sim


def problem_upside_down(tick: int) -> str:
    with upside_down(keep_problem=True, max_passes=UNCUT) as sim:
        sim.step(tick)
    assert not sim.results()["nmpc_failed_solves"]
    return str(sim.artifacts()["nmpc_problem"])


def each_tick_us(begin: Callable[[], AbstractContextManager[Sim]], ticks: int) -> np.ndarray:
    """Flights repeat bit for bit, so each tick's least time leaves the machine's noise out."""
    times = np.empty((REPEATS, ticks))
    for flight in times:
        with begin() as sim:
            for tick in range(ticks):
                began = time.perf_counter()
                sim.step()
                flight[tick] = time.perf_counter() - began
    return np.asarray(1e6 * times.min(axis=0))


def plain_quad(path: Path) -> dict[str, Any]:
    """Writes a vehicle that the rival has a model of, and describes it."""
    rotors, base = ring(inertia=6e-5), np.array([0.02, 0.025, 0.04])
    write_vehicle(path, 2, base, rotors=rotors)
    rotor, arms = rotors[0], np.array([each.position for each in rotors])
    inertia = np.diag(base + 2 * rotor.inertia * np.array([1, 1, 0]))
    inertia += rotor.mass * (np.sum(arms**2) * np.eye(3) - arms.T @ arms)
    body = {"mass": 2 + 4 * rotor.mass, "inertia": inertia.tolist(), "arms": arms.tolist()}
    motor = {"wheel": rotor.inertia, "cd": rotor.cd, "kd": rotor.kd, "top_speed": rotor.top_speed}
    return body | motor | {"axes": [each.axis for each in rotors], "thrust_factor": rotor.ct * RPM**2}


def ask_casadi(scratch: Path, core: int, worst_tick: int) -> Any:
    request = {"answer": str(scratch / "answer.json"), "vehicle": plain_quad(scratch / "plain.usda")}
    request["programs"] = [kept_problem(ticks)[0] for ticks in (1000, 2000, 3000)] + [problem_upside_down(worst_tick)]
    plans = [kept_problem(ticks, scratch / "plain.usda") for ticks in (1000, 2000, 3000)]
    request["plans"] = [path for path, _ in plans]
    own = {path: row["value"] for path, row in plans[0][1].describe().items() if "/Controller.nexus:" in path}
    request["weights"] = {path.split(":")[1]: float(value) for path, value in own.items() if "keepProblem" not in path}
    (scratch / "request.json").write_text(json.dumps(request))
    run([_python_with("casadi"), "-I", SCRIPTS / "casadi_nmpc.py", scratch / "request.json"], {core})
    return json.loads((scratch / "answer.json").read_text())


def tick_us(vehicle: str) -> float:
    """The mean CPU time of a whole tick, in the best of several flights."""
    times = []
    for _ in range(REPEATS):
        with sim_of(vehicle) as sim:
            sim.step()
            began = time.thread_time()
            sim.run()
            times.append(1e6 * (time.thread_time() - began) / (sim.time / sim.dt - 1))
    return min(times)


def main() -> None:
    core = min(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    gentle = each_tick_us(sim_of, 3150)
    cut, hard = each_tick_us(upside_down, 250), each_tick_us(lambda: upside_down(max_passes=UNCUT), 250)
    with tempfile.TemporaryDirectory() as scratch:
        tracking(Path(scratch))
        rival = ask_casadi(Path(scratch), core, 1 + int(hard.argmax()))
    ours, hexa = tick_us("quad"), tick_us("hexa")
    print("\n| A whole tick, by Python's step() | us, mean | us, 99th percentile | us, worst |\n|---|---|---|---|")
    flights = {"The example's path": gentle, "1 s from upside down": cut, "The same, with no solve cut short": hard}
    for flight, times in flights.items():
        print(f"| {flight} | {times.mean():.0f} | {np.percentile(times, 99):.0f} | {times.max():.0f} |")
    print("\n| Solver | us, alone | us, the call | us alone, the worst tick upside down | A command's difference |")
    print("|---|---|---|---|---|")
    print(f"| nmpc, warm: the mean whole tick | | {ours:.0f} | {hard.max():.0f} | |")
    fastest, (*in_flight, at_limits) = np.inf, rival["races"]
    for name in at_limits:
        alone, call = (np.mean([race[name][key] for race in in_flight]) for key in ("solver_us", "call_us"))
        error = max(race[name]["error"] for race in rival["races"])
        fastest, worst = min(fastest, alone), at_limits[name]["solver_us"]
        print(f"| CasADi {rival['version']}: {name}, cold | {alone:.0f} | {call:.0f} | {worst:.0f} | {error:.0e} |")
    command, position = (max(plan[key] for plan in rival["plans"]) for key in ("command", "position"))
    print(f"\nFrom IPOPT's solution of the nonlinear problem: {command:.1e} in a command, {position:.1e} m")
    print(
        f"In the mean: {fastest / ours:.1f} x the fastest rival; {4000 / ours:.0f} x real time; "
        f"the hexa takes {hexa:.0f} us a tick"
    )
    assert all(min(each["error"] for each in race.values()) < 1e-6 for race in rival["races"])
    assert command < 1e-3 and position < 1e-3
    assert ours <= min(65, fastest / 2)


if __name__ == "__main__":
    main()
