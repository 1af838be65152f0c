"""Logs what moves: the bodies' poses and the flown paths."""

import abc
import colorsys
import math

import numpy as np
import rerun as rr

from . import entities
from .entities import at
from .feed import Array, Head
from .scenery import Vehicle

PATH = (70, 225, 255)
FAR = 1e6  # m; a world beyond it has diverged
AT_REST = (0, 0, 0, 0, 0, 0, 1)
ABREAST_SPACING = 2.6  # in vehicle radii


class Motion(abc.ABC):
    """Poses are [time][world][body][position, xyzw]."""

    def __init__(self, stream: rr.RecordingStream, head: Head, vehicle: Vehicle, colours: Array) -> None:
        self._stream = stream
        self._parts = vehicle.parts
        self._colours = colours.astype(np.uint8)
        self._last: Array | None = None
        corners = np.vstack([head.waypoints, np.zeros(3)])
        self.low: Array = corners.min(axis=0)
        self.high: Array = corners.max(axis=0)

    def add(self, times: Array, poses: Array, reset: bool) -> None:
        poses = self._held(poses)
        points = poses[:, :, 0, :3]
        self.low = np.minimum(self.low, points.min(axis=(0, 1)))
        self.high = np.maximum(self.high, points.max(axis=(0, 1)))
        if self._last is not None and not reset:
            points = np.concatenate([self._last[None, :, 0, :3], points])
        self._last = poses[-1]
        self._draw(times, poses, points)

    @abc.abstractmethod
    def _draw(self, times: Array, poses: Array, points: Array) -> None:
        """`points` is [time][world][3], and joins the path so far."""

    def _send_poses(self, root: str, times: Array, poses: Array) -> None:
        when = at(times)
        for part in self._parts:
            own = poses[:, :, part.bodies].reshape(-1, 7)
            columns = rr.InstancePoses3D.columns(translations=own[:, :3], quaternions=own[:, 3:])
            each = np.full(len(times), len(own) // len(times))
            self._stream.send_columns(f"{root}/{part.name}", when, columns.partition(each))

    def _send_paths(self, path: str, times: Array, points: Array, width: float) -> None:
        strips = list(np.ascontiguousarray(points.swapaxes(0, 1)))
        columns = rr.LineStrips3D.columns(strips=strips, colors=self._colours, radii=np.full(len(strips), -width / 2))
        self._stream.send_columns(path, at(times[:1]), columns.partition([len(strips)]))

    def _held(self, poses: Array) -> Array:
        """A diverged world stays where it was last seen."""
        sound = (np.abs(poses) < FAR).all(axis=(2, 3))
        if sound.all():
            return poses
        before = np.broadcast_to(AT_REST if self._last is None else self._last, (1, *poses.shape[1:]))
        latest = np.maximum.accumulate(sound * np.arange(1, len(poses) + 1)[:, None])
        return np.asarray(np.concatenate([before, poses])[latest, np.arange(poses.shape[1])], np.float32)


class RecordedMotion(Motion):
    """Of the world that the histories follow."""

    def __init__(self, stream: rr.RecordingStream, head: Head, vehicle: Vehicle) -> None:
        super().__init__(stream, head, vehicle, np.array([PATH]))
        marker = rr.Points3D([(0, 0, 0)], radii=-3.5, colors=(255, 255, 255))  # shows where a distant vehicle is
        stream.log(entities.FOLLOW, marker, static=True)

    def _draw(self, times: Array, poses: Array, points: Array) -> None:
        self._send_poses(entities.VEHICLE_SHAPES, times, poses)
        self._send_paths(entities.TRAJECTORY, times, points, 2.4)
        position, orientation = poses[:, 0, 0, :3], poses[:, 0, 0, 3:]
        pose = rr.Transform3D.columns(translation=position, quaternion=orientation)
        self._stream.send_columns(entities.BODY, at(times), pose)
        self._stream.send_columns(entities.FOLLOW, at(times), rr.Transform3D.columns(translation=position))


class BatchMotion(Motion):
    """Like worlds hide each other, so each is drawn twice: where it is, and moved to its own place in a square."""

    def __init__(self, stream: rr.RecordingStream, head: Head, vehicle: Vehicle) -> None:
        hues = np.linspace(0.5, 0.95, head.shown_worlds)
        super().__init__(stream, head, vehicle, 255 * np.array([colorsys.hsv_to_rgb(hue, 0.6, 1) for hue in hues]))
        side = math.ceil(math.sqrt(head.shown_worlds))
        self.width = side * ABREAST_SPACING * vehicle.radius
        places = np.column_stack(np.divmod(np.arange(head.shown_worlds), side)) - (side - 1) / 2
        self._shifts = np.zeros((head.shown_worlds, 1, 7), np.float32)
        self._shifts[:, 0, :2] = -places * ABREAST_SPACING * vehicle.radius

    def _draw(self, times: Array, poses: Array, points: Array) -> None:
        self._send_poses(entities.WORLD_SHAPES, times, poses)
        self._send_poses(entities.ABREAST_SHAPES, times, poses + self._shifts)
        self._send_paths(entities.WORLD_TRAJECTORIES, times, points, 1)
        middle = np.median(poses[:, :, 0, :3], axis=1)
        self._stream.send_columns(entities.WORLDS_MIDDLE, at(times), rr.Transform3D.columns(translation=middle))
