"""The topics and parameters of a ULog."""

import contextlib
import io
from pathlib import Path

import numpy as np

from ..fit.flight import (
    LONGEST,
    Array,
    Refusal,
    Samples,
)

MAGIC = b"ULog\x01\x12\x35"
MOST_MIB = 1024
MOST_RETURNS = 16
TOPICS = """
    actuator_motors battery_status estimator_selector_status estimator_sensor_bias sensor_combined vehicle_air_data
    vehicle_attitude vehicle_imu_status vehicle_land_detected vehicle_local_position vehicle_rates_setpoint
    vehicle_thrust_setpoint vehicle_torque_setpoint
""".split()  # noqa: SIM905
DAMAGED = "download it from the vehicle again"


def elements(name: str, count: int = 3) -> list[str]:
    return [f"{name}[{i}]" for i in range(count)]


class _File(io.BufferedReader):
    """pyulog steps back from a message that runs past the end by more than it has read, and can do so for ever."""

    returns = 0  # from the end

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self.returns += not self.peek(1)
        if self.returns > MOST_RETURNS:
            raise EOFError("its head does not end")
        return super().seek(offset, whence)


class Log:
    def __init__(self, path: Path) -> None:
        try:
            from pyulog import ULog
        except ImportError:
            raise Refusal(path, "a ULog needs pyulog", "run: pip install pyulog") from None
        try:
            with contextlib.redirect_stdout(io.StringIO()), _File(io.FileIO(path)) as file:  # it prints its doubts
                self.ulog = ULog(file, TOPICS)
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
        return self._number(name, self.ulog.initial_parameters.get(name, default))

    def _number(self, name: str, value: object) -> float:
        if isinstance(value, int | float) and abs(value) < 1e10:
            return float(value)
        raise Refusal(self.path, f"it is a damaged ULog, whose {name} is {value!r:.40}", DAMAGED)

    def parameter(self, name: str, default: float, times: Array) -> Array:
        values = np.full(len(times), self.setting(name, default))
        for microseconds, changed, value in self.ulog.changed_parameters:
            if changed == name:
                values[times >= microseconds / 1e6] = self._number(name, value)
        return values


def sensor_period(log: Log, sensor: str) -> float:
    """Between the times that its driver hands over what it has gathered."""
    rates = log.find("vehicle_imu_status", f"{sensor}_rate_hz")
    rate = float(np.median(rates.values)) if rates else 0
    return 1 / (rate if rate >= 50 else log.setting("IMU_GYRO_RATEMAX", 0) or 400)
