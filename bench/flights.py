"""Flies one launch through the command, C and Python. A launch is what a launch file holds."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from nexus_uav import Sim
from rows import COMMAND, INTERFACES, PYTHON, RATE, C, Rival, Row, counted
from timing import C_API, need, nexus, run, scratch, seconds, tries

Launch = dict[str, Any]

ONE_CORE: Launch = {"device": "cpu", "threads": 1}
TOUR = [(0, 0, 2), (4, 0, 2), (4, 4, 3), (0, 4, 2)]
TICKS_A_WAYPOINT = 1250  # at most
DT = 0.004  # s


class Flown(NamedTuple):
    seconds: float  # of stepping
    world_ticks: int
    reached: int  # waypoints, by world 0
    hash: int  # of world 0


def tour(vehicle: Launch, worlds: int = 1, ticks: int | None = None, **more: Any) -> Launch:
    """From the ground, round and round four waypoints. By default for 20 s or more, unless the batch is large."""
    ticks = ticks or (100_000 if worlds < 100 else 5000 if worlds < 10_000 else 500)
    flight = {"controller": "pid", "waypoints": TOUR, "repeat": True, "worlds": worlds, "max_steps": ticks}
    return ONE_CORE | flight | vehicle | more


def file_of(launch: Launch) -> Path:
    path = scratch("launch.yaml")
    path.write_text(json.dumps({key: value for key, value in launch.items() if value is not None}, default=str))
    return path


def sim_of(launch: Launch, keep_rows: int | None = 0, **more: Any) -> Sim:
    return Sim.from_launch(file_of(launch), worlds=launch.get("worlds", 1), keep_rows=keep_rows, **more)


def stats_of(launch: Launch, *flags: object) -> Any:
    report = scratch("stats.json")
    nexus("run", "--launch", file_of(launch), "--stats-json", report, *flags)
    return json.loads(report.read_text())


def c_api(work: str, launch: Launch, count: int) -> Any:
    """See c_api.c."""
    return json.loads(run(C_API, work, file_of(launch), count))


def by_command(launch: Launch, *flags: object) -> Flown:
    stats = stats_of(launch, *flags)
    ended = sum(stats[ending] for ending in ("crashed", "diverged", "stalled", "escaped"))
    ticks = (stats["worlds"] - ended) * stats["control_steps"]
    return Flown(ticks / stats["world_ticks_per_s"], ticks, stats["reached"], int(stats["state_hash"], 16))


def by_c(launch: Launch) -> Flown:
    told = c_api("fly", launch, launch["max_steps"])
    return Flown(*(told[name] for name in Flown._fields))


def by_python(launch: Launch, **more: Any) -> Flown:
    with sim_of(launch, **more) as sim:
        spent, outcomes = seconds(sim.step, launch["max_steps"]), sim.outcomes()
    return Flown(spent, int(outcomes["ticks"].sum()), int(outcomes["reached"][0]), int(outcomes["hash"][0]))


WAYS: dict[str, Callable[[Launch], Flown]] = {COMMAND: by_command, C: by_c, PYTHON: by_python}


def cost_of(launch: Launch, flights: list[Flown]) -> float:
    """The least seconds of a world-tick. It counts only if every world flew to the end, and flew its tour."""
    world_ticks, ticks = launch.get("worlds", 1) * launch["max_steps"], launch["max_steps"]
    waypoints = min(len(TOUR), ticks // TICKS_A_WAYPOINT) if launch.get("repeat") else 0
    assert all(each.world_ticks == world_ticks and each.reached >= waypoints for each in flights), (launch, flights)
    assert len({each.hash for each in flights}) == 1, f"the flights of {launch} differ"
    return min(each.seconds for each in flights) / world_ticks


def costs(launch: Launch, interfaces: tuple[str, ...] = INTERFACES) -> dict[str, float]:
    """Seconds of a world-tick, by interface. They take turns, so that all meet the same machine."""
    if launch.get("lanes") == 8:
        need("avx2" in Path("/proc/cpuinfo").read_text(), "this processor has no AVX2")
    rounds = tries(lambda: [WAYS[each](launch) for each in interfaces], patience=len(interfaces) * 0.4)
    cost_of(launch, rounds[0])
    return {each: cost_of(launch, list(own)) for each, own in zip(interfaces, zip(*rounds, strict=True), strict=True)}


def cost_row(work: str, worlds: int, ours: dict[str, float], rival: Rival | None = None, **target: Any) -> Row:
    """From the seconds of a world-tick: one world's time, or a batch's rate."""
    if worlds == 1:
        return Row(work, counted(1), ours, "s", rival, **target)
    rates = {interface: 1 / cost for interface, cost in ours.items()}
    return Row(work, counted(worlds), rates, RATE, rival and Rival(rival.name, 1 / rival.figure), **target)


def flight_row(work: str, launch: Launch, rival: Rival | None = None, **target: Any) -> Row:
    return cost_row(work, launch["worlds"], costs(launch), rival, **target)


def relative(ours: dict[str, float], base: dict[str, float]) -> dict[str, float]:
    return {interface: figure / base[interface] for interface, figure in ours.items()}
