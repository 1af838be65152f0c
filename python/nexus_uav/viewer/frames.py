"""Logs what cameras and lidars see, and where they look."""

from typing import NamedTuple

import numpy as np
import rerun as rr

from .entities import PALETTE, TIMELINE, entity
from .feed import Array, Frame, Head, Sensor

JPEG_QUALITY = 85
FRUSTUM = 0.9  # its length, in vehicle radii
FARTHEST_SHOWN = 50  # m: the end of depth's colours
HEIGHT_COLOURS = np.array([(70, 120, 255), (60, 225, 220), (250, 230, 70), (250, 90, 70)])  # from low to high
HEIGHT_SPAN = 12  # m, around the lidar's own
TITLES = {"pixels": "", "grey": "", "depth": " depth", "labels": " labels"}  # of the channels that are shown


class Picture(NamedTuple):
    title: str
    origin: str
    path: str


def _folder(sensor: Sensor) -> str:
    return entity(sensor.key.rpartition("/")[0])


def _path(sensor: Sensor, channel: str) -> str:
    return f"{_folder(sensor)}/{channel}" if channel in ("depth", "labels") else entity(sensor.key)


def _drawing(sensor: Sensor, channel: str, values: Array) -> rr.AsComponents:
    if channel == "depth":
        shown = (0, min(sensor.far, FARTHEST_SHOWN))
        return rr.DepthImage(np.nan_to_num(values, posinf=0), meter=1, depth_range=shown, colormap="turbo")
    if channel == "labels":
        return rr.SegmentationImage(values)
    return rr.Image(values).compress(JPEG_QUALITY)


def _cloud(frame: Frame) -> rr.Points3D:
    points = frame.channels["points"]
    points = points[np.isfinite(points[:, 0])]
    heights, steps = (points[:, 2] - frame.pose[2]) / HEIGHT_SPAN, np.linspace(-0.5, 0.5, len(HEIGHT_COLOURS))
    colours = np.column_stack([np.interp(heights, steps, part) for part in HEIGHT_COLOURS.T])
    return rr.Points3D(points, colors=colours.astype(np.uint8), radii=-1.0)


class Frames:
    def __init__(self, stream: rr.RecordingStream, head: Head, vehicle_radius: float) -> None:
        self._stream = stream
        self.pictures: list[Picture] = []
        self.drawings: list[str] = []  # in space: frusta and point clouds
        for sensor in head.sensors:
            self.drawings.append(_folder(sensor) if sensor.intrinsics else entity(sensor.key))
            if sensor.intrinsics:
                self._add_camera(sensor, FRUSTUM * vehicle_radius)

    def _add_camera(self, sensor: Sensor, length: float) -> None:
        lens, name = sensor.intrinsics, sensor.prim.rpartition("/")[2]
        pinhole = rr.Pinhole(
            focal_length=(lens["fx"], lens["fy"]),
            principal_point=(lens["cx"] + 0.5, lens["cy"] + 0.5),  # Rerun counts from the first pixel's corner
            resolution=(lens["width"], lens["height"]),
            image_plane_distance=length * min(1, lens["fx"] / lens["width"] * 2),
            color=PALETTE[(3 + len(self.drawings)) % len(PALETTE)],
        )
        self._stream.log(_folder(sensor), pinhole, static=True)
        if sensor.labels:
            classes = list(enumerate(sensor.labels))[: 1 << 16]
            self._stream.log(_path(sensor, "labels"), rr.AnnotationContext(classes), static=True)
        for channel in filter(TITLES.__contains__, sensor.channels):
            self.pictures.append(Picture(name + TITLES[channel], _folder(sensor), _path(sensor, channel)))

    def add(self, frame: Frame) -> None:
        stream, sensor = self._stream, frame.sensor
        stream.set_time(TIMELINE, duration=np.timedelta64(round(frame.time * 1e9), "ns"))
        if sensor.intrinsics and np.isfinite(frame.pose).all():
            stream.log(
                _folder(sensor),
                rr.Transform3D(translation=frame.pose[:3], quaternion=rr.Quaternion(xyzw=frame.pose[3:])),
            )
            for channel in filter(TITLES.__contains__, frame.channels):
                stream.log(_path(sensor, channel), _drawing(sensor, channel, frame.channels[channel]))
        elif "points" in frame.channels:
            stream.log(entity(sensor.key), _cloud(frame))
        stream.reset_time()
