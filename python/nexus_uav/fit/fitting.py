"""A whole fit, from a request to its result."""

import math
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..sim import Sim
from . import table, ulog
from .flight import Array, Flight, Refusal
from .replay import Replay, Values, probe, supply_paths
from .solve import Solution, solve, values_at
from .unknowns import Attributes, Unknown, choose_scales, find_unknowns, live_paths, unanchored
from .windows import Windows

# The simulator's own would not be those that the flight met.
NO_GUSTS = {"scene.nexus:turbulence": "0", "scene.nexus:gust": "0,0,0"}


@dataclass
class Request:
    flight: Path
    fit: list[str]
    launch: dict[str, Any]  # Sim's arguments, but for `set`
    settings: dict[str, Any] = field(default_factory=dict)
    first: float = -math.inf
    last: float = math.inf
    window: float = 0.4


@dataclass
class Result:
    attributes: Attributes
    unknowns: list[Unknown]
    solution: Solution
    windows: Windows
    layer: Values  # what the flight determines
    spread: Array  # of each quantity over the held-out windows; the errors are root mean squares there
    error_before: Array
    error_after: Array


def read_flight(path: Path) -> Flight:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refusal(path, "it is no plain file", "name a ULog or a CSV file")
        with path.open("rb") as file:
            is_ulog = file.read(len(ulog.MAGIC)) == ulog.MAGIC
        most, read = (ulog.MOST_MIB, ulog.read_ulog) if is_ulog else (table.MOST_MIB, table.read_table)
        if status.st_size > most << 20:
            raise Refusal(path, f"it is larger than {most} MiB", "cut it to a few minutes of flight")
        return read(path)
    except OSError as error:
        raise Refusal(path, f"it cannot be read ({error.strerror})", "name a ULog or a CSV file") from None


def _open(request: Request, folder: Path, settings: dict[str, Any], **more: Any) -> Sim:
    """The bare plant, which the log's commands drive."""
    more |= request.launch | {"scene": request.launch.get("scene") or "empty", "set": settings, "run_dir": folder}
    return Sim(controller="external", estimator="none", guidance="none", start=(0, 0, 1000), device="cpu", **more)


def _weather(request: Request, attributes: Attributes, flight: Flight) -> dict[str, Any]:
    """With no scene, the air is as thin as the log's barometer found it."""
    if request.launch.get("scene") or flight.altitude is None:
        return {}
    (origin,) = attributes.matching("scene.nexus:geodeticOrigin")
    return {origin: (*attributes.value(origin)[:2], flight.altitude)}


def _held_out_error(replay: Replay, windows: Windows, values: Values) -> Array:
    misses = (replay.predict(values) - windows.measured)[:, windows.held_out]
    misses = misses[:, np.isfinite(misses).all(axis=(0, 2))]
    return np.sqrt(np.mean(misses**2, axis=(0, 1))) if misses.size else np.full(misses.shape[2], np.inf)


def _determined_values(replay: Replay, unknowns: list[Unknown], solution: Solution) -> Values:
    """Keeps the start of the others. Moments of inertia that would then be impossible are all left as they were."""
    for unknown in unknowns:
        if not replay.allowed(unknown.paths[0], unknown.value(solution.x * solution.determined)):
            solution.interval[unknown.columns] = np.inf
    changed = [each for each in unknowns if each.written and solution.determined[each.columns].any()]
    return values_at(changed, solution.x * solution.determined)


def fit(request: Request) -> Result:
    if not 0.08 <= request.window <= 2:
        raise Refusal(f"--window {request.window:g}", "that is out of range", "give 0.08 to 2 seconds")
    if not request.first < request.last:
        raise Refusal(f"--to {request.last:g}", "it is not after --from", "give a later time")
    flight = read_flight(request.flight)
    with tempfile.TemporaryDirectory(prefix="nexus-fit-") as folder:
        with _open(request, Path(folder, "look"), request.settings) as sim:
            attributes, dt = Attributes(sim.describe(), sim.receipt["declarations"]), sim.dt
            if "state/twist_low" in sim.state_pieces():
                wrong = "it has joints that move, whose angles no log gives"
                raise Refusal("--vehicle", wrong, "fit it with a layer that fixes those parts, or leaves them out")
        if not 0.0005 <= dt <= 0.02:
            raise Refusal(f"--dt {dt:g}", "that is out of range for a fit", "give 0.0005 to 0.02 seconds")
        unknowns = find_unknowns(attributes, request.fit, flight)
        windows = Windows(str(request.flight), flight, dt, request.window, request.first, request.last)
        supply = supply_paths(attributes, flight, unknowns)
        live = live_paths(unknowns) + supply
        imu = next(iter(attributes.prims("imu")), None) if flight.has_imu else None
        settings = _weather(request, attributes, flight) | request.settings | NO_GUSTS
        more = {"worlds": windows.count, "live": live, "components": [probe(imu)]}
        with _open(request, Path(folder, "fit"), settings, **more) as sim:
            replay = Replay(sim, attributes, windows, unknowns, supply)
            choose_scales(unknowns, replay.allowed)
            solution = solve(replay, windows, unknowns, unanchored(attributes, unknowns))
            layer = _determined_values(replay, unknowns, solution)
            of_flight = values_at([each for each in unknowns if each.of_flight], solution.x)
            errors = (_held_out_error(replay, windows, of_flight | values) for values in ({}, layer))
            spread = windows.measured[:, windows.held_out].std(axis=(0, 1))
            return Result(attributes, unknowns, solution, windows, layer, spread, *errors)
