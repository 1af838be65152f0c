"""The motors' commands in a ULog. This models PX4's thrust curve, allocator and loops, as checked against 1.17."""

import numpy as np

from ..fit.flight import (
    Array,
    Commands,
    Refusal,
    Samples,
)
from .ulog_file import Log, elements, sensor_period

MOST_MOTORS = 12
FULL_RATE = "set bit 3 of SDLOG_PROFILE, which logs them all"


def _to_commands(log: Log, thrusts: Samples) -> Samples:
    """PX4 asks for a share of full thrust, and sends the u for which that is THR_MDL_FAC u^2 + (1 - THR_MDL_FAC) u."""
    curve, share = log.parameter("THR_MDL_FAC", 0, thrusts.times).clip(0, 1)[:, None], thrusts.values.clip(1e-12, 1)
    return Samples(thrusts.times, 2 * share / (1 - curve + np.sqrt((1 - curve) ** 2 + 4 * curve * share)))


def _control_period(log: Log) -> float:
    """The time for which a command holds."""
    return max(sensor_period(log, "gyro"), 1 / (log.setting("IMU_GYRO_RATEMAX", 0) or np.inf))


def _between_samples(log: Log, thrusts: Samples, stride: int = 1) -> Samples:
    """Commands at all times, from samples of some."""
    thrusts, count = Samples(thrusts.times[::stride], thrusts.values[::stride]), len(thrusts.times)
    edges = np.interp(np.arange(0, count / stride - 1, 0.125 / stride), np.arange(len(thrusts.times)), thrusts.times)
    middles = np.append(edges[0], (edges[1:] + edges[:-1]) / 2)
    return _to_commands(log, Samples(edges, thrusts.smoothly_at(middles))).delayed(_control_period(log) / 2)


def _mixer(log: Log, count: int) -> Array:
    """[torque x, y, z, thrust z][motor]: all that PX4's allocator does short of saturation. It inverts the geometry
    that its parameters give, and scales that so that a setpoint of 1 takes about a motor's whole range."""
    defaults = {"PX": 0, "PY": 0, "PZ": 0, "AX": 0, "AY": 0, "AZ": -1, "CT": 6.5, "KM": 0.05}
    rotors = np.array([[log.setting(f"CA_ROTOR{i}_{name}", it) for name, it in defaults.items()] for i in range(count)])
    place, axis, strength, drag_arm = np.split(rotors, [3, 6, 7], axis=1)
    force = strength * axis / np.linalg.norm(axis, axis=1, keepdims=True).clip(1e-9)
    roll, pitch, yaw, _, _, thrust = np.linalg.pinv(np.hstack([np.cross(place, force) - drag_arm * force, force]))
    tilt = max(np.sqrt(2 * np.sum(row**2) / max(1, np.sum(np.abs(row) > 1e-3))) for row in (roll, pitch))
    scales = np.array([[tilt], [tilt], [yaw.max()], [np.abs(thrust).mean()]])
    return np.asarray([roll, pitch, yaw, thrust] / scales.clip(1e-9))


def _allocate(log: Log, motors: Samples) -> Samples | None:
    """The motors' thrusts from the setpoints of torque and thrust, which are logged five times as often."""
    torque, thrust = (log.find(f"vehicle_{name}_setpoint", *elements("xyz")) for name in ("torque", "thrust"))
    if not torque or not thrust or torque.period > 0.7 * motors.period:
        return None
    setpoints = np.hstack([torque.values, thrust.smoothly_at(torque.times)[:, 2:]])
    thrusts = Samples(torque.times, setpoints @ _mixer(log, motors.values.shape[1]))
    # Where the motors' own samples say otherwise, PX4 has some other allocator.
    flying = motors.values.all(axis=1)
    given = motors.values[flying]
    misses, spread = thrusts.smoothly_at(motors.times[flying]) - given, given - given.mean(axis=1, keepdims=True)
    agrees = flying.any() and np.median(np.abs(misses)) < 0.005 + 0.5 * np.median(np.abs(spread))
    return thrusts if agrees else None


def _by_phase(log: Log, thrusts: Samples) -> Samples | None:
    """PX4 steps its attitude and thrust setpoints every 20 ms, and logs every 20 ms, so the log may catch each step
    just after it or just before the next. The part of the commands that those setpoints drive is then early or late,
    while the part from feedback is not, which would pass for a tenth of the inertia. This is that part's slope."""
    wanted = log.find("vehicle_rates_setpoint", "roll", "pitch")
    rate = log.find("sensor_combined", *elements("gyro_rad", 2))
    if not wanted or not rate:
        return None
    axes, times = ("MC_ROLL", "MC_PITCH"), thrusts.times
    angle_gains = [log.setting(f"{axis}_P", 0) for axis in axes]
    rate_gains = [log.setting(f"{axis}RATE_P", 0) * log.setting(f"{axis}RATE_K", 1) for axis in axes]
    torques = (np.gradient(wanted.smoothly_at(times), times, axis=0) + rate.at(times) * angle_gains) * rate_gains
    lift = np.gradient(thrusts.values.mean(axis=1, keepdims=True), times, axis=0)
    slopes, moment = torques @ _mixer(log, thrusts.values.shape[1])[:2] + lift, 0.001
    early, late = (_between_samples(log, Samples(times, thrusts.values + it * slopes)) for it in (moment, -moment))
    return Samples(early.times, (early.values - late.values) / (2 * moment))


def read_commands(log: Log, notes: list[str]) -> tuple[Commands, Array]:
    """Also the spans in which they are unknown."""
    motors = log.need("actuator_motors", *elements("control", MOST_MOTORS), finite=False)
    used = (np.abs(motors.values) <= 1).mean(axis=0) > 0.05  # a motor that is off or absent has NaN
    if not used.any():
        raise Refusal(log.path, "no motor turns in it", "give the log of a flight")
    motors = Samples(motors.times, np.nan_to_num(motors.values[:, used]).clip(0, 1))
    if motors.period < 1.5 * _control_period(log):
        return Commands(_to_commands(log, Samples(motors.times[1:], motors.values[:-1])), True), motors.gaps()
    thrusts = _allocate(log, motors) or motors
    if thrusts.period > 0.045:
        wrong = f"it has motor commands only at {1 / thrusts.period:.0f} Hz, and no setpoints that they follow from"
        raise Refusal(log.path, wrong, FULL_RATE)
    if thrusts.period > 0.008:
        notes.append(f"The log has commands at {1 / thrusts.period:.0f} Hz. For a closer fit, {FULL_RATE}.")
    saturated = ((thrusts.values < 0) | (thrusts.values > 1)).any(axis=1)
    # What is lost between samples is taken to be within what half of them would lose.
    commands = Commands(
        _between_samples(log, thrusts), True, (_between_samples(log, thrusts, 2),), _by_phase(log, thrusts)
    )
    return commands, np.vstack([thrusts.gaps(), thrusts.spans(saturated)])
