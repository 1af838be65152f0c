"""Missions under real PX4, as a process on two cores."""

import collections
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import numpy as np

import subjects
from autopilot import QUAD, TICKS, do_nothing_speed, fly, need_px4, ticks_at_rest
from fit_flights import TRUTH, WIND, misses
from flights import TOUR, Launch, file_of
from nexus_uav.fit.fitting import Request, fit
from parts.gradients import FITTED, fit_seconds
from rows import COMMAND, PYTHON, REAL_TIME, Rival, Row, counted
from timing import NEXUS, ROOT, best, nexus, scratch, tries
from usd_text import over

CORES = 2
TAKE_OFF = QUAD | {"waypoints": [(0, 0, 5)]}
MISSION = QUAD | {"waypoints": [(0, 0, 5), (0, -200, 5), (0, 0, 5)]}
ALONG_THE_LINE: Launch = {"waypoints": [(0, 0, 13), (20, -6, 13), (140, -6, 13)]}
A10G = Rival("`nexus-uav`, published for an A10G", 0.63)


def typical(attempt: Callable[[], float]) -> dict[str, float]:
    return {COMMAND: median(tries(attempt, patience=3))}


def speed(launch: Launch) -> dict[str, float]:
    return typical(lambda: fly(launch)["rtf"])


def seconds_to_lift_off() -> float:
    """Until PX4 says so."""
    console = (folder := scratch("run")) / "px4_sitl/console.log"
    command, began = [NEXUS, "run", "--launch", file_of(TAKE_OFF), "--run-dir", folder], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as flight:
        while flight.poll() is None and not (console.exists() and "Takeoff detected" in console.read_text()):
            time.sleep(0.005)
        spent = time.perf_counter() - began
    assert flight.returncode == 0
    return spent


def eight_at_once() -> float:
    with ThreadPoolExecutor(8) as pool:
        return float(sum(stats["rtf"] for stats in pool.map(fly, [TAKE_OFF] * 8)))


def identical_streams(runs: int) -> Row:
    streams = collections.Counter(Path(fly(MISSION)["run_dir"], "controls.csv").read_bytes() for _ in range(runs))
    return Row("The most runs with identical controls", counted(runs, "run"), {COMMAND: max(streams.values())}, "")


def mission_rows() -> Iterator[Row]:
    no_ulog = subjects.layer(over("/quad/Px4Sitl", 'string[] nexus:params = ["SDLOG_BACKEND=0"]'))
    gazebo = Rival("Gazebo, published", 10)
    yield Row("The mission, with the ULog", "400 m", speed(MISSION), REAL_TIME, gazebo, least=30)
    yield Row("The mission, without it", "400 m", speed(MISSION | {"layers": [no_ulog]}), REAL_TIME, least=45)
    yield Row("At rest on the ground", "80 s", speed(QUAD | {"max_steps": TICKS}), REAL_TIME)
    yield Row("Take-offs side by side, in all", "8 runs", typical(eight_at_once), REAL_TIME)
    yield Row("From the command to lift-off", "", typical(seconds_to_lift_off), "s", most=2)


def missions() -> Iterator[Row]:
    need_px4()
    yield from mission_rows()


def ceiling() -> Iterator[Row]:
    need_px4()
    ticks = list(ticks_at_rest())

    def share() -> float:
        stats = fly(QUAD | {"max_steps": TICKS})
        return float(stats["rtf"] / do_nothing_speed(Path(stats["run_dir"]), ticks))

    ours = {COMMAND: median(tries(share, patience=10))}
    yield Row("At rest, over a plant that only sends ready-made ticks", "80 s", ours, "×", least=0.95)


def logging() -> Iterator[Row]:
    need_px4()
    launch = QUAD | {"waypoints": TOUR, "repeat": True, "max_steps": 30_000}
    bare, logged = zip(*tries(lambda: [fly(launch | {"log": on})["rtf"] for on in (False, True)], 10), strict=True)
    yield Row("The speed that `--log` takes", "2 min", {COMMAND: 100 * (1 - max(logged) / max(bare))}, "%", most=10)


def camera_row(device: str, least: float) -> Row:
    ours = speed(ALONG_THE_LINE | {"model": subjects.model("fpv"), "device": device})
    return Row("`powerline`, with a camera", "720p at 24 Hz", ours, REAL_TIME, A10G, least=least)


def camera() -> Iterator[Row]:
    need_px4()
    yield camera_row("cpu", 1.3)


def suite_row(times: int) -> Row:
    spent = max(best(nexus, "test", ROOT / "examples/scenarios") for _ in range(times))
    return Row("The bundled scenarios, all passing", counted(times, "run"), {COMMAND: spent}, "s", most=60)


def suite() -> Iterator[Row]:
    need_px4()
    yield suite_row(1)


def fitting() -> Iterator[Row]:
    need_px4()
    from fit_px4 import as_a_real_vehicle_logs, fly_px4

    log = as_a_real_vehicle_logs(fly_px4(scratch("run"), TRUTH | WIND, 110), scratch("flight.ulg"))
    yield Row("`nexus fit` on its ULog", "2 min", {COMMAND: fit_seconds(log)}, "s")
    miss, interval, _ = np.abs(misses(fit(Request(log, FITTED, {"vehicle": "quad"}))))
    assert (miss < interval).all(), "an interval does not hold the truth"
    yield Row("That fit's worst miss of eight numbers", "2 min", {PYTHON: 100 * miss.max()}, "%")


BENCHES = (missions, ceiling, logging, camera, suite, fitting)
