"""The recording's names and colours, and how a block of values goes into it."""

from collections.abc import Sequence

import numpy as np
import rerun as rr

from .feed import Array

APPLICATION = "nexus"
TIMELINE = "sim_time"

BODY = "/sim/vehicle/body"
FOLLOW = "/sim/vehicle/follow"  # the base's position on the world's axes, where the following eye stands
TRAJECTORY = "/sim/vehicle/trajectory"
ATTITUDE = "/sim/vehicle/attitude"
MOTORS = "/sim/vehicle/motors"
WAYPOINTS = "/sim/guidance/waypoints"
REFERENCE = "/sim/guidance/reference"
SCENE_SHAPES = "/sim/model/shapes/scene"
VEHICLE_SHAPES = "/sim/model/shapes/vehicle"
WORLD_SHAPES = "/sim/model/shapes/worlds"
ABREAST_SHAPES = "/sim/model/shapes/abreast"
WORLD_TRAJECTORIES = "/sim/worlds/trajectory"
WORLDS_MIDDLE = "/sim/worlds/middle"
GRID = "/sim/model/grid"
SETTINGS = "/sim/run/settings"
PROFILE = "/sim/run/profile"
LOGS = "/sim/logs"
PX4_SERIES = "/px4_sitl/logs/timeseries"
PX4_TRAJECTORY = "/px4_sitl/logs/vehicle/trajectory"
PX4_LOG = "/px4_sitl/logs/log"

Colour = tuple[int, int, int]
PALETTE: list[Colour] = [
    (240, 90, 80),
    (90, 200, 110),
    (80, 155, 255),
    (245, 190, 60),
    (190, 125, 245),
    (70, 210, 215),
    (245, 130, 190),
    (175, 180, 190),
]
PALE: list[Colour] = [(255, 195, 185), (195, 240, 200), (190, 220, 255)]  # beside the first three
ESTIMATED: list[Colour] = [(255, 130, 220), (215, 225, 70), (175, 140, 255)]

WORLD_AXES = ("north", "west", "up")
ANGLES = ("roll", "pitch", "yaw")


def entity(*paths: str) -> str:
    """Below `sim`, with users' names kept as text."""
    return "/sim/" + "/".join(rr.escape_entity_path_part(part) for path in paths for part in path.split("/") if part)


def at(seconds: Array) -> list[rr.TimeColumn]:
    return [rr.TimeColumn(TIMELINE, duration=np.rint(seconds * 1e9).astype("timedelta64[ns]"))]


def name_series(
    stream: rr.RecordingStream, path: str, names: Sequence[str], colours: Sequence[Colour] = PALETTE, width: float = 1.5
) -> None:
    cycled = [colours[index % len(colours)] for index in range(len(names))]
    peaks = rr.components.AggregationPolicy.MinMax  # the default averages them away
    lines = rr.SeriesLines(names=list(names), colors=cycled, widths=[width] * len(names), aggregation_policy=peaks)
    stream.log(path, lines, static=True)


def send_series(stream: rr.RecordingStream, path: str, times: list[rr.TimeColumn], values: Array) -> None:
    stream.send_columns(path, times, rr.Scalars.columns(scalars=np.ascontiguousarray(values, np.float64)))


def degrees_of(w: Array, x: Array, y: Array, z: Array) -> Array:
    """Roll, pitch and yaw of a turn from forward-right-down to north-east-down."""
    roll = np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))
    pitch = np.arcsin(np.clip(2 * (w * y - z * x), -1, 1))
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    return np.asarray(np.degrees(np.column_stack([roll, pitch, yaw])))
