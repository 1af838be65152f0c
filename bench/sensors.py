"""Print what each kind of sensor error adds to a world-tick of the bundled quad, as one world and as a batch."""

import os

from flights import Vehicle, world_ticks_per_s

QUAD = Vehicle("the bundled quad", "quad", "quad", 1.45)

# Each kind is switched on in turn, and stays on.
KINDS = {
    "scale, range and resolution": {
        "Imu.nexus:accScaleError": "0.002,-0.001,0.001",
        "Imu.nexus:gyroScaleError": "0.003,-0.002,0.002",
        "Imu.nexus:accResolution": "0.0048",
        "Imu.nexus:gyroResolution": "0.001065",
        "Imu.nexus:gyroRange": "34.9",
        "Mag.nexus:range": "8",
        "Mag.nexus:resolution": "0.0015",
        "Baro.nexus:resolution": "0.012",
    },
    "turn-on bias and drift": {
        "Imu.nexus:accTurnOnBias": "0.03",
        "Imu.nexus:accDrift": "0.005",
        "Imu.nexus:gyroTurnOnBias": "0.002",
        "Imu.nexus:gyroDrift": "0.0002",
        "Mag.nexus:turnOnBias": "0.003,0.003,0.003",
        "Mag.nexus:drift": "0.001,0.001,0.001",
        "Baro.nexus:turnOnBias": "0.3",
        "Baro.nexus:drift": "0.03",
        "Gps.nexus:drift": "0.5,0.5,0.9",
    },
    "the GPS's noise and delay": {
        "Gps.nexus:noise": "0.02,0.02,0.04",
        "Gps.nexus:velocityNoise": "0.04,0.04,0.06",
        "Gps.nexus:delay": "0.11",
    },
    "vibration": {"Imu.nexus:accVibration": "0.8,0.8,1.5", "Imu.nexus:gyroVibration": "0.02,0.02,0.01"},
}


def nanoseconds(kinds_on: int, worlds: int, ticks: int) -> float:
    flags: list[object] = ["--threads", 1]
    for index, values in enumerate(KINDS.values()):
        for name, value in values.items():
            off = ",".join("0" for _ in value.split(","))
            flags += ["--set", f"/quad/airframe/{name}={value if index < kinds_on else off}"]
    return 1e9 / world_ticks_per_s(QUAD, {min(os.sched_getaffinity(0))}, worlds, ticks, *flags)


def main() -> None:
    print("| With | 1 world, ns | 256 worlds, ns |\n|---|---|---|")
    for count, name in enumerate(["white noise alone", *(f"and {kind}" for kind in KINDS)]):
        print(f"| {name} | {nanoseconds(count, 1, 100_000):.0f} | {nanoseconds(count, 256, 5000):.1f} |", flush=True)


if __name__ == "__main__":
    main()
