"""A flight from a PX4 ULog. It needs only what a real vehicle logs by default."""

import contextlib
import io
from pathlib import Path

import numpy as np

from .flight import (
    FLIP,
    HALF_TURN_ABOUT_X,
    LONGEST,
    LOWEST,
    Array,
    Commands,
    Flight,
    Refusal,
    Samples,
    product,
    without_flips,
)

MAGIC = b"ULog\x01\x12\x35"
MOST_MIB = 1024
MOST_MOTORS = 12
TOPICS = """
    actuator_motors battery_status estimator_selector_status estimator_sensor_bias sensor_combined vehicle_air_data
    vehicle_attitude vehicle_imu_status vehicle_land_detected vehicle_local_position vehicle_rates_setpoint
    vehicle_thrust_setpoint vehicle_torque_setpoint
""".split()  # noqa: SIM905
DAMAGED = "download it from the vehicle again"
FULL_RATE = "set bit 3 of SDLOG_PROFILE, which logs them all"


def elements(name: str, count: int = 3) -> list[str]:
    return [f"{name}[{i}]" for i in range(count)]


class Log:
    def __init__(self, path: Path) -> None:
        try:
            from pyulog import ULog
        except ImportError:
            raise Refusal(path, "a ULog needs pyulog", "run: pip install pyulog") from None
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # it prints its doubts
                self.ulog = ULog(str(path), TOPICS)
        except Exception as error:  # damage shows as errors of many kinds, which differ by version
            raise Refusal(path, f"it is a damaged ULog ({error!r:.80})", DAMAGED) from None
        self.path = path

    def find(self, topic: str, *fields: str, instance: int = 0, finite: bool = True) -> Samples | None:
        """Without the samples that damage has put out of order."""
        data: dict[str, Array] = next(
            (each.data for each in self.ulog.data_list if (each.name, each.multi_id) == (topic, instance)), {}
        )
        if not data.keys() >= {"timestamp", *fields}:
            return None
        with np.errstate(invalid="ignore"):
            times, values = data["timestamp"] / 1e6, np.column_stack([data[name] for name in fields]).astype(float)
        kept = (np.abs(times - np.median(times)) < LONGEST / 2) & (times <= np.append(times[1:], np.inf))
        if finite:
            kept &= (np.abs(values) < 1e10).all(axis=1)
        times, values = times[kept], values[kept]
        kept = times > np.maximum.accumulate(np.append(-1, times))[:-1]
        return Samples(times[kept], values[kept]) if kept.sum() > 3 else None

    def need(self, topic: str, *fields: str, finite: bool = True) -> Samples:
        if found := self.find(topic, *fields, finite=finite):
            return found
        if self.ulog.file_corruption:
            raise Refusal(self.path, f"it is a damaged ULog, with too little of {topic}", DAMAGED)
        remedy = "give the log of a whole flight under PX4 1.14 or later, with bit 0 of SDLOG_PROFILE set"
        raise Refusal(self.path, f"it has too few samples of {topic}", remedy)

    def setting(self, name: str, default: float) -> float:
        return float(self.ulog.initial_parameters.get(name, default))

    def parameter(self, name: str, default: float, times: Array) -> Array:
        values = np.full(len(times), self.setting(name, default))
        for microseconds, changed, value in self.ulog.changed_parameters:
            if changed == name:
                values[times >= microseconds / 1e6] = value
        return values


def _to_commands(log: Log, thrusts: Samples) -> Samples:
    """PX4 asks for a share of full thrust, and sends the u for which that is THR_MDL_FAC u^2 + (1 - THR_MDL_FAC) u."""
    curve, share = log.parameter("THR_MDL_FAC", 0, thrusts.times).clip(0, 1)[:, None], thrusts.values.clip(1e-12, 1)
    return Samples(thrusts.times, 2 * share / (1 - curve + np.sqrt((1 - curve) ** 2 + 4 * curve * share)))


def _sensor_period(log: Log, sensor: str) -> float:
    """Between the times that its driver hands over what it has gathered."""
    rates = log.find("vehicle_imu_status", f"{sensor}_rate_hz")
    rate = float(np.median(rates.values)) if rates else 0
    return 1 / (rate if rate >= 50 else log.setting("IMU_GYRO_RATEMAX", 0) or 400)


def _control_period(log: Log) -> float:
    """The time for which a command holds."""
    return max(_sensor_period(log, "gyro"), 1 / (log.setting("IMU_GYRO_RATEMAX", 0) or np.inf))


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


def _read_commands(log: Log, notes: list[str]) -> tuple[Commands, Array]:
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
        _between_samples(log, thrusts), True, _between_samples(log, thrusts, 2), _by_phase(log, thrusts)
    )
    return commands, np.vstack([thrusts.gaps(), thrusts.spans(saturated)])


def _read_imu(log: Log) -> tuple[Samples, Samples, Array]:
    """sensor_combined is unfiltered, and still has the biases that the estimator finds."""
    fields = [*elements("gyro_rad"), *elements("accelerometer_m_s2")]
    imu = log.need("sensor_combined", *fields, "accelerometer_clipping")
    values = imu.values[:, :6]
    selected = log.find("estimator_selector_status", "primary_instance")  # of several estimators; the IMU is its own
    primary = int(np.median(selected.values)) if selected else 0
    if biases := log.find("estimator_sensor_bias", *elements("gyro_bias"), *elements("accel_bias"), instance=primary):
        values = values - biases.at(imu.times)
    unknown = np.vstack([imu.gaps(), imu.spans(imu.values[:, 6] != 0)])
    # A driver stamps the mean of what it gathered with that period's end, which PX4 integrates as a value at that time.
    rate = Samples(imu.times - _sensor_period(log, "gyro") / 2, values[:, :3])
    return rate, Samples(imu.times - _sensor_period(log, "accel") / 2, values[:, 3:]), unknown


def _read_height(log: Log, local: Samples) -> tuple[Samples, Array]:
    """Over the place of the take-off, and the spans on or near the ground."""
    landed = log.need("vehicle_land_detected", "landed", "ground_contact")
    grounded = landed.values.sum(axis=1) > 0
    lift_offs = landed.times[1:][grounded[:-1] & ~grounded[1:]]
    height = (local.at(lift_offs[:1])[0, 0] if len(lift_offs) else 0) - local.values[:, :1]
    on_ground = np.column_stack([landed.times, np.append(landed.times[1:], np.inf)])[grounded]
    # A flight below its take-off is off a roof or a hill, and clear of the ground.
    return Samples(local.times, np.abs(height)), np.vstack([on_ground, local.spans(np.abs(height[:, 0]) < LOWEST)])


def _ground_altitude(log: Log, height: Samples) -> float | None:
    air = log.find("vehicle_air_data", "baro_pressure_pa")
    if not air:
        return None
    altitudes = 44330.8 * (1 - (air.values.clip(2e4, 1.1e5) / 101325) ** 0.190263)
    return float(np.median(altitudes - height.at(air.times)))


def read_ulog(path: Path) -> Flight:
    log = Log(path)
    notes = ["Parts of the log are damaged, and are left out."] if log.ulog.file_corruption else []
    rate, force, no_imu = _read_imu(log)
    commands, no_commands = _read_commands(log, notes)
    # The estimator runs in the past, but these two topics are carried forward to the present.
    attitude = log.need("vehicle_attitude", "q[1]", "q[2]", "q[3]", "q[0]")
    local = log.need("vehicle_local_position", "z", "vx", "vy", "vz", "v_xy_valid", "v_z_valid")
    height, grounded = _read_height(log, local)
    no_velocity = local.spans(~local.values[:, 4:].all(axis=1))
    voltage = log.find("battery_status", "voltage_v")
    return Flight(
        commands=commands,
        rate=rate,
        force=force,
        attitude=Samples(attitude.times, without_flips(product(HALF_TURN_ABOUT_X, attitude.values))),
        velocity=Samples(local.times, local.values[:, 1:4] * FLIP),
        height=height,
        left_out=np.vstack([no_imu, no_commands, grounded, no_velocity, attitude.gaps(), local.gaps()]),
        voltage=voltage if voltage and np.median(voltage.values) > 1 else None,
        altitude=_ground_altitude(log, height),
        notes=notes,
    )
