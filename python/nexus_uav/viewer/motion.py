"""Logs what moves: the bodies' poses and the flown paths."""

import colorsys

import numpy as np
import rerun as rr

from .entities import BODY, FOLLOW, TRAJECTORY, at
from .feed import Array, Head
from .scenery import Part

PATH = (70, 225, 255)
FAR = 1e6  # m; a world beyond it has diverged
AT_REST = (0, 0, 0, 0, 0, 0, 1)


def _path_colours(worlds: int) -> Array:
    if worlds == 1:
        return np.array([PATH], np.uint8)
    return (255 * np.array([colorsys.hsv_to_rgb(0.5 + 0.45 * k / worlds, 0.6, 1) for k in range(worlds)])).astype(
        np.uint8
    )


class Motion:
    def __init__(self, stream: rr.RecordingStream, head: Head, parts: list[Part]) -> None:
        self._stream = stream
        self._parts = parts
        worlds = max(head.shown_worlds, 1)
        self._colours = _path_colours(worlds)
        self._last: Array | None = None  # [world][body][7]
        corners = np.vstack([head.waypoints, np.zeros(3)])
        self.low: Array = corners.min(axis=0)
        self.high: Array = corners.max(axis=0)

    def follow(self, times: Array, base: Array) -> None:
        """The recorded world's base, as [time][position, xyzw]."""
        sound = (np.abs(base) < FAR).all(axis=1)
        if sound.any():
            when, base = at(times[sound]), base[sound]
            pose = rr.Transform3D.columns(translation=base[:, :3], quaternion=base[:, 3:])
            self._stream.send_columns(BODY, when, pose)
            self._stream.send_columns(FOLLOW, when, rr.Transform3D.columns(translation=base[:, :3]))

    def add(self, times: Array, poses: Array) -> None:
        """`poses` is [time][world][body][position, xyzw]."""
        poses = self._held(poses)
        when = at(times)
        for part in self._parts:
            own = poses[:, :, part.bodies].reshape(-1, 7)
            columns = rr.InstancePoses3D.columns(translations=own[:, :3], quaternions=own[:, 3:])
            self._stream.send_columns(part.path, when, columns.partition(np.full(len(times), len(own) // len(times))))
        points = poses[:, :, 0, :3]
        self.low = np.minimum(self.low, points.min(axis=(0, 1)))
        self.high = np.maximum(self.high, points.max(axis=(0, 1)))
        if self._last is not None:
            points = np.concatenate([self._last[None, :, 0, :3], points])
        strips = list(np.ascontiguousarray(points.swapaxes(0, 1)))
        columns = rr.LineStrips3D.columns(
            strips=strips, colors=self._colours, radii=np.full(len(strips), -1.2 if len(strips) == 1 else -0.5)
        )
        self._stream.send_columns(TRAJECTORY, at(times[:1]), columns.partition([len(strips)]))
        self._last = poses[-1]

    def lift_pen(self) -> None:
        """The next pose starts a new path."""
        self._last = None

    def _held(self, poses: Array) -> Array:
        """A diverged world stays where it was last seen."""
        sound = (np.abs(poses) < FAR).all(axis=(2, 3))
        if sound.all():
            return poses
        before = np.broadcast_to(AT_REST if self._last is None else self._last, (1, *poses.shape[1:]))
        latest = np.maximum.accumulate(sound * np.arange(1, len(poses) + 1)[:, None])
        return np.asarray(np.concatenate([before, poses])[latest, np.arange(poses.shape[1])], np.float32)
