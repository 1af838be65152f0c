"""Logs PX4's estimate and setpoint from its ULog, whose times are the run's, on the world's axes."""

import contextlib
import io
import struct
from pathlib import Path

import numpy as np
import rerun as rr

from . import entities
from .entities import ANGLES, ATTITUDE, ESTIMATED, PALE, PX4_SERIES, WORLD_AXES, at, name_series, send_series
from .feed import Array, Head
from .series import Plot

TOPICS = ["vehicle_local_position", "vehicle_local_position_setpoint", "vehicle_attitude"]
PX4_EARTH_RADIUS = 6371000.0  # m; PX4 projects from a sphere
WGS84_RADIUS, WGS84_ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
LEVELS = {"EMERGENCY": "CRITICAL", "ALERT": "CRITICAL", "WARNING": "WARN", "NOTICE": "INFO"}

Topic = dict[str, Array]


def to_world(local: Topic, frame: Topic, origin: list[float]) -> Array:
    """From north-east-down about the reference in `frame`, where PX4 has one, to north-west-up about `origin`."""
    north, east, down = (local[axis].astype(float) for axis in "xyz")
    latitude = np.radians(frame["ref_lat"]) + north / PX4_EARTH_RADIUS
    longitude = np.radians((frame["ref_lon"] - origin[1] + 180) % 360 - 180) + east / PX4_EARTH_RADIUS / np.cos(
        latitude
    )
    squash = 1 - WGS84_ECCENTRICITY_SQUARED * np.sin(np.radians(origin[0])) ** 2
    across = WGS84_RADIUS / np.sqrt(squash)
    along = across * (1 - WGS84_ECCENTRICITY_SQUARED) / squash
    return np.column_stack(
        [
            np.where(frame["xy_global"], (latitude - np.radians(origin[0])) * (along + origin[2]), north),
            -np.where(frame["xy_global"], longitude * (across + origin[2]) * np.cos(latitude), east),
            np.where(frame["z_global"], frame["ref_alt"] - origin[2], 0) - down,
        ]
    )


def _send(stream: rr.RecordingStream, name: str, topic: Topic, values: Array) -> None:
    known = np.isfinite(values).all(axis=1)
    if known.any():
        send_series(stream, f"{PX4_SERIES}/{name}", at(topic["timestamp"][known] / 1e6), values[known])


def _log_positions(stream: rr.RecordingStream, topics: dict[str, Topic], origin: list[float]) -> None:
    estimate = topics["vehicle_local_position"]
    points = to_world(estimate, estimate, origin)
    name_series(stream, f"{PX4_SERIES}/position", [f"{axis} estimate" for axis in WORLD_AXES], ESTIMATED, 1)
    _send(stream, "position", estimate, points)
    path = rr.LineStrips3D([points[np.isfinite(points).all(axis=1)]], colors=ESTIMATED[0], radii=-0.7)
    stream.log(entities.PX4_TRAJECTORY, path, static=True)
    if setpoint := topics.get("vehicle_local_position_setpoint"):
        nearest = np.searchsorted(estimate["timestamp"], setpoint["timestamp"]).clip(max=len(points) - 1)
        frame = {name: values[nearest] for name, values in estimate.items()}
        name_series(stream, f"{PX4_SERIES}/setpoint", [f"{axis} setpoint" for axis in WORLD_AXES], PALE, 1)
        _send(stream, "setpoint", setpoint, to_world(setpoint, frame, origin))


def log_ulog(stream: rr.RecordingStream, head: Head, path: Path) -> list[Plot]:
    """Gives the plots of the estimate beside the truth."""
    from pyulog import ULog

    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its doubts
            ulog = ULog(str(path), TOPICS)
    except (TypeError, ValueError, struct.error) as error:
        stream.log(
            f"{entities.LOGS}/viewer", rr.TextLog(f"{path.name}: can't be read: {error}", level="WARN"), static=True
        )
        return []
    if said := ulog.logged_messages:
        levels = [LEVELS.get(line.log_level_str(), line.log_level_str()) for line in said]
        columns = rr.TextLog.columns(text=[line.message for line in said], level=levels)
        stream.send_columns(entities.PX4_LOG, at(np.array([line.timestamp / 1e6 for line in said])), columns)
    topics = {topic.name: topic.data for topic in ulog.data_list if topic.multi_id == 0}
    plots = []
    if "vehicle_local_position" in topics:
        _log_positions(stream, topics, next(iter(head.declared("nexus:geodeticOrigin").values())))
        truth = entities.entity(head.bodies[0].key, "position")
        plots.append(Plot("Position and PX4's estimate (m)", [truth, f"{PX4_SERIES}/position"]))
    if attitude := topics.get("vehicle_attitude"):
        name_series(stream, f"{PX4_SERIES}/attitude", [f"{angle} estimate" for angle in ANGLES], ESTIMATED, 1)
        _send(stream, "attitude", attitude, entities.degrees_of(*(attitude[f"q[{k}]"].astype(float) for k in range(4))))
        plots.append(Plot("Attitude and PX4's estimate (°)", [ATTITUDE, f"{PX4_SERIES}/attitude"]))
    return plots
