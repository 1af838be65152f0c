"""A whole fit, from a request to its result."""

import contextlib
import math
import stat
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..px4 import ulog, ulog_file
from ..sim import Sim
from . import table
from .flight import Flight, Mistake, Refusal
from .held_out import HeldOut
from .replay import Replay, probe, supply_paths
from .solve import Solution, solve
from .unknowns import Attributes, Unknown, Values, choose_scales, find_unknowns, live_paths, trial_at, unanchored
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
    held_out: HeldOut


def read_flight(path: Path) -> Flight:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refusal(path, "it is no plain file", "name a ULog or a CSV file")
        with path.open("rb") as file:
            is_ulog = file.read(len(ulog_file.MAGIC)) == ulog_file.MAGIC
        most, read = (ulog_file.MOST_MIB, ulog.read_ulog) if is_ulog else (table.MOST_MIB, table.read_table)
        if status.st_size > most << 20:
            raise Refusal(path, f"it is larger than {most} MiB", "cut it to a few minutes of flight")
        return read(path)
    except OSError as error:
        raise Refusal(path, f"it cannot be read ({error.strerror})", "name a ULog or a CSV file") from None


@contextlib.contextmanager
def _as_the_users() -> Iterator[None]:
    """Where the library judges the user's vehicle. A ValueError from elsewhere is our own fault."""
    try:
        yield
    except ValueError as error:
        raise Mistake(str(error)) from None


@contextlib.contextmanager
def _open(request: Request, folder: Path, settings: dict[str, Any], **more: Any) -> Iterator[Sim]:
    """The bare plant, which the log's commands drive."""
    more |= request.launch | {"scene": request.launch.get("scene") or "empty", "set": settings, "run_dir": folder}
    more |= {"controller": "external", "estimator": "none", "guidance": "none", "start": (0, 0, 1000), "device": "cpu"}
    with contextlib.ExitStack() as stack:
        with _as_the_users():
            sim = stack.enter_context(Sim(**more))
        yield sim


def _check_launch(request: Request, sim: Sim, attributes: Attributes) -> None:
    pieces = [name.removeprefix("state").rpartition("/") for name in sim.state_pieces()]
    joints = [prim for prim, _, piece in pieces if piece.startswith("joint.")]
    limbs = [prim for prim, _, piece in pieces if prim and piece in ("limb.motion", "velocity")]
    if moving := joints + limbs:
        wrong = "it moves against the airframe, and no log gives that motion"
        raise Refusal(moving[0], wrong, "fit with a --layer that fixes that part, or leaves it out")
    if not 0.0005 <= sim.dt <= 0.02:
        raise Refusal(f"--dt {sim.dt:g}", "that is out of range for a fit", "give 0.0005 to 0.02 seconds")
    gusts = {path for each in NO_GUSTS for path in attributes.matching(each)}
    for setting in request.settings:
        if any(attributes.value(path).any() for path in gusts.intersection(attributes.matching(setting))):
            raise Refusal(f"--set {setting}", "simulated gusts would not be those of the flight", "leave it out")


def _weather(request: Request, attributes: Attributes, flight: Flight) -> dict[str, Any]:
    """With no scene, the air is as thin as the log's barometer found it."""
    if request.launch.get("scene") or flight.altitude is None:
        return {}
    (origin,) = attributes.matching("scene.nexus:geodeticOrigin")
    return {origin: (*attributes.value(origin)[:2], flight.altitude)}


def _determined_values(replay: Replay, unknowns: list[Unknown], solution: Solution) -> Values:
    """Keeps the start of the others. Moments of inertia that would then be impossible are all left as they were."""
    for unknown in unknowns:
        if not replay.allowed(unknown, unknown.value(solution.x * solution.determined)):
            solution.interval[unknown.columns] = np.inf
    changed = [each for each in unknowns if each.written and solution.determined[each.columns].any()]
    return trial_at(changed, solution.x * solution.determined).values


def fit(request: Request, flight: Flight | None = None) -> Result:
    """It reads the request's flight, unless it is given that."""
    if not 0.08 <= request.window <= 2:
        raise Refusal(f"--window {request.window:g}", "that is out of range", "give 0.08 to 2 seconds")
    if not request.first < request.last:
        raise Refusal(f"--to {request.last:g}", "it is not after --from", "give a later time")
    flight = flight or read_flight(request.flight)
    with tempfile.TemporaryDirectory(prefix="nexus-fit-") as folder:
        with _open(request, Path(folder, "look"), request.settings) as sim:
            attributes, dt = Attributes(sim.describe(), sim.receipt["declarations"]), sim.dt
            _check_launch(request, sim, attributes)
        unknowns = find_unknowns(attributes, request.fit, flight)
        windows = Windows(str(request.flight), flight, dt, request.window, request.first, request.last)
        supply = supply_paths(attributes, flight, unknowns)
        live = live_paths(unknowns) + supply
        imu = next(iter(attributes.prims("imu")), None) if flight.has_imu else None
        settings = _weather(request, attributes, flight) | request.settings | NO_GUSTS
        more = {"worlds": windows.count, "live": live, "components": [probe(imu)]}
        with _open(request, Path(folder, "fit"), settings, **more) as sim:
            with _as_the_users():
                replay = Replay(sim, attributes, windows, unknowns, supply)
            choose_scales(unknowns, replay.allowed)
            solution = solve(replay, windows, unknowns, unanchored(attributes, unknowns))
            layer = _determined_values(replay, unknowns, solution)
            held_out = HeldOut(replay, windows, unknowns, solution, layer)
    held_out.check(request.flight)
    if solution.failure:
        remedy = "give a closer guess with --set, fit all that is a guess, and check that the commands are not thrusts"
        raise Refusal("--fit", f"the search failed, since {solution.failure}", remedy)
    return Result(attributes, unknowns, solution, windows, layer, held_out)
