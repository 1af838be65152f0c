"""A flight under the real PX4 for `nexus fit`, and its ULog cut down to what a real vehicle logs."""

import numpy as np

from nexus_uav import Sim
from nexus_uav.px4 import OffboardClient

# ms between samples, from add_default_topics() in PX4's logged_topics.cpp without its part for SITL. 0 is each one.
DEFAULT_TOPICS = {
    "actuator_motors": 100,
    "battery_status": 200,
    "estimator_sensor_bias": 1000,
    "sensor_combined": 0,
    "vehicle_air_data": 200,
    "vehicle_attitude": 50,
    "vehicle_imu_status": 1000,
    "vehicle_land_detected": 0,
    "vehicle_local_position": 100,
    "vehicle_rates_setpoint": 20,
    "vehicle_thrust_setpoint": 20,
    "vehicle_torque_setpoint": 20,
}


def stir(sim, px4, seconds, random):
    """In Altitude mode: dashes one way and another, while every stick is rocked at 0.5 to 2 Hz."""
    rates, phases = random.uniform(0.5, 2, (2, 4)), random.uniform(0, 2 * np.pi, (2, 4))
    for t in np.arange(0, seconds, 0.048):
        rocking = np.sin(2 * np.pi * rates * t + phases).mean(axis=0)
        dash = 0.6 * np.array([np.sin(0.5 * t), np.sin(0.37 * t + 1), np.sin(0.3 * t) / 2, np.sin(0.9 * t)])
        roll, pitch, yaw, climb = dash + 0.4 * rocking
        px4.set_rc(roll=roll, pitch=pitch, yaw=yaw, throttle=0.5 + 0.45 * climb)
        sim.sleep(0.048)


def fly_px4(folder, truth, seconds, seed=1, profile=1, vehicle="quad", **options):
    settings = truth | {f"/{vehicle}/Px4Sitl.nexus:params": [f"SDLOG_PROFILE={profile}"]}
    sim = Sim(vehicle, scene="empty", set=settings, run_dir=folder, seed=seed, clean=True, **options)
    with sim, OffboardClient.connect(sim) as px4:
        px4.set_mode("Altitude")
        px4.arm()
        sim.wait_until(px4.is_armed, 60)
        px4.set_rc(throttle=1)
        sim.wait_until(lambda: (px4.relative_altitude() or 0) > 15, 60)
        stir(sim, px4, seconds, np.random.default_rng(seed))
    (path,) = folder.glob("px4_sitl/*/*.ulg")
    return path


def as_a_real_vehicle_logs(source, target, intervals=DEFAULT_TOPICS):
    from pyulog import ULog

    log = ULog(str(source), list(intervals))
    for topic in log.data_list:
        if interval := 1000 * intervals[topic.name]:
            _, kept = np.unique(topic.data["timestamp"] // interval, return_index=True)
            topic.data = {name: values[kept] for name, values in topic.data.items()}
    log.write_ulog(str(target))
    return target
