"""Gazebo's poses, sensors and plugins, which a URDF may have too."""

from collections.abc import Mapping
from xml.etree.ElementTree import Element

import numpy as np
from pxr import Gf

from .markup import flag, mistake, needed, number, numbers, positive, text
from .notes import Notes, Value, Values, estimated
from .optics import read_optics
from .powertrain import RPM
from .robot import Array, Link, Robot, Rotor, Sensor, pose_of, roll_pitch_yaw

TICK_RATE = 250  # Hz, by default


def own_pose(element: Element | None) -> Array:
    """Its <pose>, whatever that is relative to."""
    if text(element, "pose@rotation_format") == "quat_xyzw":
        *position, x, y, z, w = numbers(element, "pose", (0, 0, 0, 0, 0, 0, 1)).tolist()
        return pose_of(position, Gf.Rotation(Gf.Quatd(w, x, y, z).GetNormalized()))
    six = numbers(element, "pose", (0,) * 6)
    return pose_of(six[:3], roll_pitch_yaw(np.radians(six[3:]) if flag(element, "pose@degrees") else six[3:]))


def _errors(sensor: Element, paths: list[str], prefix: str, unit: float, notes: Notes) -> dict[str, Array]:
    """By attribute, from a <noise> for each of `paths`."""
    noises = [sensor.find(f"{path}/noise") for path in paths]
    read = {"noise": "stddev", "bias": "mean", "turnOnBias": "bias_stddev", "resolution": "precision"}
    read |= {"drift": "dynamic_bias_stddev", "driftTime": "dynamic_bias_correlation_time"}
    found = {ours: np.array([number(noise, its) for noise in noises]) for ours, its in read.items()}
    found["turnOnBias"] = np.hypot(found["turnOnBias"], [number(noise, "bias_mean") for noise in noises])  # of any sign
    time = found.pop("driftTime")
    found["drift"] *= np.sqrt(np.maximum(time, 0) / 2)  # Gazebo's is the density of what drives it
    found = {name: each * unit for name, each in found.items() if each.any()}
    if "drift" in found:
        found["driftTime"] = np.clip(time.max(keepdims=True), 0.5, 1e6)
    if "resolution" in found and sensor.get("type") in ("gps", "navsat"):
        notes.leave_out("a GPS's precision", text(sensor, "@name"))
        del found["resolution"]
    return {f"nexus:{prefix}{name[0].upper() + name[1:] if prefix else name}": each for name, each in found.items()}


def _values(errors: dict[str, Array], triples: tuple[str, ...], signs: tuple[int, ...] = (1, -1, -1)) -> Values:
    """Attributes that end as one of `triples` have three axes. The others take the axes' root mean square."""
    values = {}
    for name, each in errors.items():
        signed = each * signs[: len(each)] if name.endswith((":bias", "accBias", "gyroBias")) else each
        one = float(signed[0] if len(each) == 1 else np.sqrt(np.mean(each**2)))
        values[name] = Value(tuple((signed + 0.0).tolist()) if name.endswith(triples) else one)
    return values


def _imu(sensor: Element, notes: Notes) -> Values:
    errors: dict[str, Array] = {}
    for prefix, part in ("acc", "linear_acceleration"), ("gyro", "angular_velocity"):
        errors |= _errors(sensor, [f"imu/{part}/{axis}" for axis in "xyz"], prefix, 1, notes)
    if any(each.min() != each.max() for name, each in errors.items() if name.endswith("Noise")):
        notes.assume("an IMU's noise is the root mean square of its axes'")
    if number(sensor, "update_rate") not in (0, TICK_RATE):
        notes.assume("an IMU samples in every tick, as PX4 needs, and not at its update_rate")
    least = {"nexus:accNoise": 0.03, "nexus:gyroNoise": 0.002}
    return _with_noise(_values(errors, ("accBias", "gyroBias")), least, sensor, notes)


def _with_noise(
    values: Values, least: Mapping[str, float | tuple[float, ...]], sensor: Element, notes: Notes
) -> Values:
    if least.keys() - values.keys():
        notes.assume("a little noise, without which PX4 calls a sensor stale", text(sensor, "@name"))
    return {name: estimated(each, "typical of its kind") for name, each in least.items()} | values


def _mag(sensor: Element, notes: Notes) -> Values:
    paths = [f"magnetometer/{axis}" for axis in "xyz"]
    in_gauss = max(number(sensor, f"{path}/noise/stddev") for path in paths) >= 2e-5  # half of the Earth's, in tesla
    if in_gauss:
        notes.assume("a magnetometer's errors are in gauss, as Gazebo applies them, and not in tesla")
    values = _values(_errors(sensor, paths, "", 1 if in_gauss else 1e4, notes), ("noise", "ias", "drift"))
    return _with_noise(values, {"nexus:noise": (0.001,) * 3}, sensor, notes)


def _baro(sensor: Element, notes: Notes) -> Values:
    values = _values(_errors(sensor, ["air_pressure/pressure"], "", 0.01, notes), ())
    return _with_noise(values, {"nexus:noise": 0.01}, sensor, notes)


def _gps(sensor: Element, notes: Notes) -> Values:
    def paths(part: str) -> list[str]:
        return [f"{sensor.get('type')}/{part}_sensing/{way}" for way in ("horizontal", "horizontal", "vertical")]

    errors = _errors(sensor, paths("position"), "", 1, notes)
    if (speed := np.array([number(sensor, f"{path}/noise/stddev") for path in paths("velocity")])).any():
        errors["nexus:velocityNoise"] = speed
    return _values(errors, ("oise", "ias", "drift"), (1, 1, -1))


READERS = {"imu": ("Imu", _imu), "magnetometer": ("Mag", _mag), "air_pressure": ("Baro", _baro)}
READERS |= {"navsat": ("Gps", _gps), "gps": ("Gps", _gps)}


def add_sensor(link: Link, sensor: Element, pose: Array, notes: Notes) -> None:
    name, kind = text(sensor, "@name", "sensor"), text(sensor, "@type")
    rate = number(sensor, "update_rate")
    timing = {"nexus:rate": Value(rate)} if rate > 0 and kind != "imu" else {}
    if kind in READERS:
        schema, read = READERS[kind]
        link.sensors.append(Sensor(name, [f"Nexus{schema}API"], pose, read(sensor, notes) | timing))
    elif seeing := read_optics(sensor, pose, notes):
        link.sensors.append(seeing._replace(values=seeing.values | timing))
        if link.sensors[-1].kind != "Sphere":
            notes.cost("rendering takes most of its time, read or not, unless the prim has `active = false`", name)
        if not timing:
            notes.assume("the usual rate, where the file has no update_rate", name)
    else:
        notes.leave_out(f"sensors of the type {kind}", name)
        return
    for plugin in sensor.findall("plugin"):
        notes.leave_out("plugins", _plugin_name(plugin))


def _plugin_name(plugin: Element) -> str:
    return text(plugin, "@filename") or text(plugin, "@name")


def _rotor(plugin: Element, scope: str, notes: Notes) -> Rotor:
    spin = needed(plugin, "turningDirection").lower()
    if spin not in ("cw", "ccw"):
        raise mistake(plugin, f'its turningDirection is "{spin}"', "write cw or ccw")
    if text(plugin, "motorType", "velocity") != "velocity":
        raise mistake(plugin, "only a motorType of velocity is converted", "make it that")
    constant = float(positive(plugin, "motorConstant")[0])
    drive = {
        "nexus:ct": Value(constant * RPM**2, f"The file's motorConstant, {constant:g} N/(rad/s)^2."),
        "nexus:cd": Value(number(plugin, "momentConstant", 0.016)),
        "nexus:aeroHforce": Value(number(plugin, "rotorDragCoefficient", 1e-4)),
        "newton:velocityLimit": Value(float(positive(plugin, "maxRotVelocity")[0])),
    }
    lags = number(plugin, "timeConstantUp", 1 / 80), number(plugin, "timeConstantDown", 1 / 40)
    if lags[0] != lags[1]:
        notes.assume("a motor's lag is the mean of timeConstantUp and timeConstantDown")
    if number(plugin, "rollingMomentCoefficient"):
        notes.leave_out("the rotors' rollingMomentCoefficient")
    channel = next((number(plugin, tag) for tag in ("actuator_number", "motorNumber") if text(plugin, tag)), None)
    if channel is not None and channel not in range(64):
        raise mistake(plugin, f"its motor's number is {channel:g}", "count the motors from 0 to at most 63")
    return Rotor(
        link=scope + needed(plugin, "linkName"),
        clockwise=spin == "cw",
        channel=None if channel is None else int(channel),
        drive=drive,
        lag=max(sum(lags) / 2, 1e-3),
        slowdown=number(plugin, "rotorVelocitySlowdownSim", 10),
    )


def hold_joint(robot: Robot, name: str) -> None:
    for joint in (each for each in robot.joints if each.name == name):
        joint.held = True


def add_plugin(robot: Robot, plugin: Element, scope: str) -> None:
    """After the joints. `scope` starts the names of its model's links."""
    if plugin.find("motorConstant") is not None:
        rotor = _rotor(plugin, scope, robot.notes)
        if any(each.link == rotor.link for each in robot.rotors):
            raise mistake(plugin, f"a second motor turns {rotor.link}", "remove one, or correct its linkName")
        robot.rotors.append(rotor)
    elif "JointPositionController" in text(plugin, "@name"):
        for name in plugin.findall("joint_name"):
            hold_joint(robot, scope + text(name, ""))
    else:
        robot.notes.leave_out("plugins", _plugin_name(plugin))
