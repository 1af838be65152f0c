"""Flights for `nexus fit`, recorded from the simulator's own runs and saved as CSV files or ULogs."""

import struct

import numpy as np

from nexus_uav import Sim

MASS, INERTIA, DRAG = (
    f"/quad/airframe.{name}" for name in ("physics:mass", "physics:diagonalInertia", "nexus:dragArea")
)
KD = "/quad/Physics/*.newton:kd"
KDS = [f"/quad/Physics/rotor_{number}_motor.newton:kd" for number in range(1, 5)]
TRUTH = {MASS: 1.6, INERTIA: (0.015, 0.017, 0.027), DRAG: (0.03, 0.025, 0.05)} | dict.fromkeys(KDS, 0.0012)
WIND = {"scene.nexus:wind": (2, -1.5, 0)}
FLIP = np.array([1, -1, -1])


def record(settings, seconds=30, seed=0, vehicle="quad", lively=True, **options):
    """Columns of a CSV file. `pid` takes off and then chases a setpoint that jumps about, or hovers."""
    random = np.random.default_rng(seed)
    launch = {"scene": "empty", "controller": "pid", "guidance": "external", "keep_rows": -1, "seed": seed}
    with Sim(vehicle, set=settings, **launch, **options) as sim:
        for t in np.arange(0, seconds, 0.6):
            wander = np.sin(np.array([0.4, 0.3, 0.8]) * t) * [12, 12, 3] + random.normal(0, 2, 3)
            sim.signal("setpoint").write(np.float32([np.array([0, 0, 12]) + wander * lively]))
            sim.sleep(0.6)
        found = {key.split("/")[-1]: sim[key].history() for key in sim if "/joints/" not in key}
        body, imu, controls = found[sim.base_body], found["imu"], found["controls"]["controls"]
    columns = {"t": body["t"], "z": body["position"][:, 2]} | {f"u{i}": each for i, each in enumerate(controls.T)}
    # The IMU's force is the mean over the tick before, and the file's is that at the row's time.
    force = (imu["accel"] + np.vstack([imu["accel"][1:], imu["accel"][-1:]])) / 2
    forward_left_up = body["orientation"][:, ::-1] * [-1, -1, 1, 1]
    vectors = {"q": forward_left_up, "v": body["linear_velocity"], "w": imu["gyro"] * FLIP, "a": force * FLIP}
    columns |= {name + axis: each for name, rows in vectors.items() for axis, each in zip("xyzw", rows.T, strict=False)}
    return columns | ({"voltage": found["battery"]["voltage"]} if "battery" in found else {})


def misses(result, truth=TRUTH):
    """Of each asked number, as a logarithm, with its interval and the jackknife's part of that."""
    solution, asked = result.solution, [each for each in result.unknowns if each.written]
    miss = np.concatenate([np.log(each.value(solution.x) / truth[each.paths[0]]) for each in asked])
    return miss, solution.interval[: len(miss)], solution.scatter[: len(miss)]


def write_csv(path, columns):
    np.savetxt(path, np.column_stack(list(columns.values())), "%.7g", ",", header=",".join(columns), comments="")
    return path


def _message(kind, payload):
    return struct.pack("<HB", len(payload), ord(kind)) + payload


def write_ulog(path, columns, curve=0.6, without=(), motor_stride=1):
    """As PX4 would log that flight with all of its commands, under a THR_MDL_FAC of `curve`."""

    def read(*names):
        return np.column_stack([columns[name] for name in names])

    def as_px4_integrates(values):
        """The mean over a tick, stamped half a tick late."""
        return (values + np.vstack([values[:1], values[:-1]]) * 2 + np.vstack([values[:2], values[:-2]])) / 4

    u, one = read(*(name for name in columns if name[0] == "u")), np.ones((len(columns["t"]), 1))
    thrusts = np.hstack([curve * u**2 + (1 - curve) * u, np.full((len(u), 12 - u.shape[1]), np.nan)])
    gyro, accel = (as_px4_integrates(read(*(name + axis for axis in "xyz")) * FLIP) for name in "wa")
    local = {"z": -read("z") + 7, "vx": read("vx"), "vy": -read("vy"), "vz": -read("vz")}
    topics = {
        "actuator_motors": (motor_stride, {"control": thrusts}),
        "sensor_combined": (
            1,
            {"gyro_rad": gyro, "accelerometer_m_s2": accel + 0.3, "accelerometer_clipping": 0 * one},
        ),
        "estimator_sensor_bias": (250, {"gyro_bias": 0 * gyro, "accel_bias": 0 * accel + 0.3}),
        "vehicle_attitude": (12, {"q": read("qw", "qx", "qy", "qz") * [1, 1, -1, -1]}),
        "vehicle_local_position": (25, local | {"v_xy_valid": one, "v_z_valid": one}),
        "vehicle_land_detected": (
            25,
            {"landed": read("landed") if "landed" in columns else read("z") < 0.2, "ground_contact": 0 * one},
        ),
        "vehicle_air_data": (
            50,
            {"baro_pressure_pa": 101325 * (1 - (read("z") + columns["altitude"]) / 44330.8) ** 5.2559},
        ),
    }
    head = [b"ULog\x01\x12\x35\x01" + bytes(8)]
    for name, value in {"float THR_MDL_FAC": curve, "float IMU_GYRO_RATEMAX": 250}.items():
        head.append(_message("P", bytes([len(name)]) + name.encode() + struct.pack("<f", value)))
    additions, rows = [], []
    for number, (name, (stride, fields)) in enumerate(each for each in topics.items() if each[0] not in without):
        kinds = (f"float{f'[{each.shape[1]}]' * (each.shape[1] > 1)} {field};" for field, each in fields.items())
        head.append(_message("F", f"{name}:uint64_t timestamp;{''.join(kinds)}".encode()))
        additions.append(_message("A", struct.pack("<BH", 0, number) + name.encode()))
        times, values = columns["t"][::stride], np.hstack(list(fields.values()))[::stride]
        data = np.zeros(len(times), [("head", "S5"), ("time", "<u8"), ("values", "<f4", values.shape[1:])])
        data["head"], data["time"] = struct.pack("<HBH", data.itemsize - 3, ord("D"), number), np.rint(times * 1e6)
        data["values"] = values
        rows += zip(times.tolist(), data.view(f"V{data.itemsize}").tolist(), strict=True)
    path.write_bytes(b"".join([*head, *additions, *(row for _, row in sorted(rows))]))
    return path
