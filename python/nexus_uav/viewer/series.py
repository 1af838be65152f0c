"""Logs every value of every history, and says which plots show them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import rerun as rr

from . import entities
from .entities import ANGLES, ATTITUDE, MOTORS, PALE, PALETTE, WORLD_AXES, entity, name_series, send_series
from .feed import Array, Column, Head, History

BODY_AXES = ("forward", "right", "down")
SENSOR_AXES = {"accel": BODY_AXES, "gyro": BODY_AXES, "field": BODY_AXES, "velocity": ("north", "east", "down")}
WORLD_FIELDS = ("position", "linear_velocity", "angular_velocity")
UNPLOTTED = ("t", "time")


class Plot(NamedTuple):
    title: str
    paths: list[str]
    limits: tuple[float, float] | None = None


def _names(history: History, column: Column) -> Sequence[str]:
    if history.key.startswith("vehicle/joints/") and column.length <= 1:
        return [history.key.split("/")[-1]]
    if column.length <= 1:
        return [column.name]
    if column.length == 3 and column.name == "setpoint":
        return [f"{axis} setpoint" for axis in WORLD_AXES]
    if column.length == 3 and column.name in WORLD_FIELDS:
        return WORLD_AXES
    if column.length == 3 and column.name in SENSOR_AXES:
        return SENSOR_AXES[column.name]
    if column.length == 4 and column.name == "orientation":
        return tuple("xyzw")
    return [f"{column.name} {index}" for index in range(column.length)]


def _plots(history: History, label: str, skipped: Sequence[str] = ()) -> list[Plot]:
    columns = [column for column in history.columns if column.name not in (*UNPLOTTED, *skipped)]
    titles = [f"{label} {c.name.replace('_', ' ')}".strip() + (f" ({c.unit})" if c.unit else "") for c in columns]
    return [Plot(title, [entity(history.key, column.name)]) for title, column in zip(titles, columns, strict=True)]


class Series:
    def __init__(self, stream: rr.RecordingStream, head: Head) -> None:
        self._stream = stream
        self._head = head
        self._base = head.bodies[0].key
        self._fields = [
            (h.key, c.name, entity(h.key, c.name)) for h in head.histories for c in h.columns if c.name != "t"
        ]
        self._joints = [h for h in head.histories if h.key.startswith("vehicle/joints/") and h.row["qd"].shape != (6,)]
        gimbals = head.declaring("NexusGimbalControllerAPI")
        self._of_gimbals = head.declaring("NexusTorqueMotorAPI") if gimbals else set()
        flying = (h for h in reversed(head.histories) if "controls" in (h.row.names or ()) and h.prim not in gimbals)
        self._controls = next((history.key for history in flying), None)
        self._channels: list[int] = []
        self._name_histories()
        name_series(stream, ATTITUDE, ANGLES)
        if self._controls:
            self._name_motors(next(h for h in head.histories if h.key == self._controls).row["controls"].itemsize // 4)

    def _name_histories(self) -> None:
        for history in self._head.histories:
            first = self._joints.index(history) % len(PALETTE) if history in self._joints else 2
            for column in history.columns[1:]:
                names = _names(history, column)
                colours = PALE if column.name == "setpoint" else PALETTE if len(names) > 1 else PALETTE[first:]
                name_series(
                    self._stream, entity(history.key, column.name), names, colours, 1 if colours is PALE else 1.5
                )

    def _name_motors(self, width: int) -> None:
        declared = (row for row in self._head.declared("nexus:channel").items() if row[0] not in self._of_gimbals)
        motors = {prim.split("/")[-1]: channel for prim, channel in declared if 0 <= channel < width}
        motors = motors or {f"u{channel}": channel for channel in range(width)}
        self._channels = list(motors.values())
        name_series(self._stream, MOTORS, list(motors))

    def add(self, times: Array, rows: dict[str, Array]) -> None:
        when = entities.at(times)
        for key, name, path in self._fields:
            send_series(self._stream, path, when, rows[key][name])
        x, y, z, w = rows[self._base]["orientation"].T.astype(float)
        send_series(self._stream, ATTITUDE, when, entities.degrees_of(-x, w, -z, y))  # after a half turn about north
        if self._controls:
            controls = np.reshape(rows[self._controls]["controls"], (len(times), -1))
            send_series(self._stream, MOTORS, when, controls[:, self._channels])

    def flight_plots(self) -> list[Plot]:
        setpoints = [path for _, name, path in self._fields if name == "setpoint"]
        px4 = entities.PX4_SERIES
        return [
            Plot("Position (m)", [entity(self._base, "position"), *setpoints, f"{px4}/setpoint"]),
            Plot("Attitude (°)", [ATTITUDE]),
            Plot("Motor commands (0 to 1)", [MOTORS], (-0.05, 1.05)),
        ]

    def sensor_plots(self) -> dict[str, list[Plot]]:
        plots: dict[str, list[Plot]] = {}
        stamps = {sensor.key for sensor in self._head.sensors}
        for history in self._head.histories:
            if history.key.startswith("vehicle/sensors/") and history.key not in stamps:
                plots.setdefault(history.key.split("/")[2], []).extend(_plots(history, ""))
        return plots

    def rate_plots(self) -> list[Plot]:
        base = next(history for history in self._head.histories if history.key == self._base)
        rotors = Plot("rotor speed (rad/s)", [entity(history.key, "qd") for history in self._joints])
        return [*_plots(base, "", ("position", "orientation")), rotors]

    def component_plots(self) -> list[Plot]:
        shown = ("vehicle/body/", "vehicle/joints/", "vehicle/sensors/")
        others = [history for history in self._head.histories if not history.key.startswith(shown)]
        return [plot for other in others for plot in _plots(other, other.key.split("/")[-2], ("setpoint", "controls"))]
