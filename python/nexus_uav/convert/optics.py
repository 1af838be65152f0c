"""Gazebo's cameras and lidars, which look along their x."""

import math
from xml.etree.ElementTree import Element

import numpy as np
from pxr import Gf

from .markup import mistake, number, text
from .notes import Notes, Value, Values
from .robot import Array, Sensor, pose_of, roll_pitch_yaw

RANGEFINDER_TURN = pose_of(rotation=Gf.Rotation((0, 1, 0), -90))  # ours looks along -z
CAMERA_TURN = pose_of(rotation=roll_pitch_yaw(np.radians([90, 0, -90])))  # and so does USD's camera, with y up
APERTURE = 36.0
CORE = "omni:sensor:Core:"
DEPTH, NO_COLOUR = {"nexus:depth": Value(True)}, {"nexus:color": Value(False)}
CAMERAS: dict[str, Values] = {"camera": {}, "rgbd_camera": DEPTH, "rgbd": DEPTH, "thermal": {}, "thermal_camera": {}}
CAMERAS |= dict.fromkeys(("depth", "depth_camera"), DEPTH | NO_COLOUR)
CAMERAS |= dict.fromkeys(("segmentation", "segmentation_camera"), {"nexus:labels": Value(True)} | NO_COLOUR)


def _camera(sensor: Element, pose: Array, notes: Notes) -> Sensor:
    name, kind, camera = text(sensor, "@name", "camera"), text(sensor, "@type"), sensor.find("camera")
    width, height = int(number(camera, "image/width", 320)), int(number(camera, "image/height", 240))
    across, thermal = number(camera, "horizontal_fov", 1.047), kind.startswith("thermal")
    if not 0 < across < math.pi or not 1 <= min(width, height) <= max(width, height) <= 8192:
        raise mistake(sensor, f"{name} is out of range", "give 1 to 8192 pixels, and a horizontal_fov under pi")
    focal = number(camera, "lens/intrinsics/fx") / width or 0.5 / math.tan(across / 2)
    for part in "noise", "distortion", "pose", "lens/intrinsics/cx":
        if sensor.find(f"camera/{part}") is not None:
            notes.leave_out(f"a camera's {part}", name)
    values = {
        "nexus:width": Value(width * (1 + thermal)),  # a thermal image is half as large
        "nexus:height": Value(height * (1 + thermal)),
        "focalLength": Value(APERTURE * focal),
        "horizontalAperture": Value(APERTURE),
        "verticalAperture": Value(APERTURE * height / width),
        "clippingRange": Value((number(camera, "clip/near", 0.1), number(camera, "clip/far", 100))),
    }
    schema = "NexusThermalCameraAPI" if thermal else "NexusCameraAPI"
    return Sensor(name, [schema], pose @ CAMERA_TURN, values | CAMERAS[kind], "Camera")


def _fan(scan: Element, way: str) -> Array:
    """The angles of its rays, in degrees."""
    count = number(scan, f"scan/{way}/samples", 1)
    least, most = (math.degrees(number(scan, f"scan/{way}/{end}_angle")) for end in ("min", "max"))
    if not 1 <= count <= 100_000 or (count > 1 and least >= most):
        raise mistake(scan, f"its {way} scan is empty or too fine", "give 1 to 100000 samples, and rising angles")
    return np.linspace(least, most, int(count))


def _lidar(name: str, scan: Element, pose: Array, notes: Notes) -> Sensor:
    azimuths, elevations = _fan(scan, "horizontal"), _fan(scan, "vertical")
    noise, limits = Value(number(scan, "noise/stddev")), (number(scan, "range/min"), number(scan, "range/max"))
    if len(azimuths) == len(elevations) == 1:
        ends = zip(("nexus:minDistance", "nexus:maxDistance"), limits, strict=True)
        values = {"nexus:noise": noise} | {end: Value(limit) for end, limit in ends if limit > 0}
        aim = pose_of(rotation=roll_pitch_yaw(np.radians([0, -elevations[0], azimuths[0]])))
        return Sensor(name, ["NexusRangefinderAPI"], pose @ aim @ RANGEFINDER_TURN, values)
    step = float(azimuths[1] - azimuths[0]) if len(azimuths) > 1 else 360.0
    if abs(360 / step - round(360 / step)) > 0.01:
        notes.assume("a lidar's step is the nearest that divides a turn", name)
    core = {
        "rotationDirection": Value("CCW"),
        "instantLidar": Value(True),
        "rotPatternFiringResDeg": Value(step),
        "startAzimuthOffsetDeg": Value(float(azimuths[0])),
        "validStartAzimuthDeg": Value(-step / 2),  # these two count from that
        "validEndAzimuthDeg": Value(float(azimuths[-1] - azimuths[0] + step / 2)),
        "emitterState:s001:elevationDeg": Value(elevations.round(5).tolist()),
        "nearRangeM": Value(limits[0]),
        "farRangeM": Value(limits[1]),
        "rangeAccuracyM": noise,
        "azimuthErrorStd": Value(0.0),
    }
    values = {CORE + key: value for key, value in core.items()}
    return Sensor(name, ["NexusLidarAPI", "OmniSensorGenericLidarCoreAPI"], pose, values, "OmniLidar")


def read_optics(sensor: Element, pose: Array, notes: Notes) -> Sensor | None:
    """None for a sensor of another kind."""
    if text(sensor, "@type") in CAMERAS:
        return _camera(sensor, pose, notes)
    scans = sensor.findall("ray") + sensor.findall("lidar")
    return _lidar(text(sensor, "@name", "lidar"), scans[0], pose, notes) if scans else None
