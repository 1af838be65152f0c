"""Vehicles with moving limbs, beside MuJoCo's step of the same bodies and joints."""

from collections.abc import Iterator

import subjects
from flights import flight_row, tour
from rivals import mujoco
from rows import Row

TARGETS = {1: 4, 1024: 30}  # by the number of worlds


def examples() -> Iterator[Row]:
    for name in ("gimbal", "slung_load"):
        for worlds in (1, 1024, 10_240):
            launch = tour(subjects.example(name, sensors=False), worlds)
            yield flight_row(f"`{name}`", launch, mujoco(name), times=TARGETS.get(worlds))
        for worlds in TARGETS:
            yield flight_row(f"`{name}`, four sensors", tour(subjects.example(name), worlds), mujoco(name))


def twenty_joints() -> Iterator[Row]:
    for worlds, ticks in ((1, 20_000), (3, 20_000), (17, 10_000), (1024, 1250), (10_240, 250)):
        yield flight_row("20 joints", tour(subjects.arm(20), worlds, ticks), mujoco("20 joints"))
    yield flight_row("20 joints, AVX2", tour(subjects.arm(20), 1024, 1250, lanes=8), mujoco("20 joints"))


BENCHES = (examples, twenty_joints)
