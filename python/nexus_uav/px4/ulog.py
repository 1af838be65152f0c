"""A flight for `nexus fit` from a ULog. It needs only what a real vehicle logs by default."""

from pathlib import Path

import numpy as np

from ..fit.flight import (
    FLIP,
    HALF_TURN_ABOUT_X,
    LOWEST,
    Array,
    Flight,
    Samples,
    product,
    without_flips,
)
from .ulog_commands import read_commands
from .ulog_file import Log, elements, sensor_period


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
    rate = Samples(imu.times - sensor_period(log, "gyro") / 2, values[:, :3])
    return rate, Samples(imu.times - sensor_period(log, "accel") / 2, values[:, 3:]), unknown


def _read_height(log: Log, local: Samples) -> tuple[Samples, Array]:
    """Over the place of the first take-off, and the spans on or near the ground."""
    landed = log.need("vehicle_land_detected", "landed", "ground_contact")
    grounded, up = landed.values.sum(axis=1) > 0, -local.values[:, 0]
    lift_offs, touchdowns = (landed.times[1:][np.diff(grounded.astype(int)) == change] for change in (-1, 1))
    # A flight below its take-off is off a roof or a hill, and clear of the ground.
    height = np.abs(up - (np.interp(lift_offs[0], local.times, up) if len(lift_offs) else 0))
    # The estimate drifts, so the ground is also where it was at the last take-off, and will be at the next landing.
    last = np.append(np.nan, np.interp(lift_offs, local.times, up))[np.searchsorted(lift_offs, local.times)]
    coming = np.append(np.interp(touchdowns, local.times, up), np.nan)[np.searchsorted(touchdowns, local.times)]
    low = (np.array([height, np.abs(up - last), np.abs(up - coming)]) < LOWEST).any(axis=0)
    on_ground = np.column_stack([landed.times, np.append(landed.times[1:], np.inf)])[grounded]
    return Samples(local.times, height[:, None]), np.vstack([on_ground, local.spans(low)])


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
    commands, no_commands = read_commands(log, notes)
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
