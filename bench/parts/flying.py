"""Multirotors round the tour, as one world and as batches."""

from collections.abc import Iterator

import subjects
from flights import costs, flight_row, relative, tour
from rivals import crazyflow, mujoco
from rows import COMMAND, Row, counted
from timing import ROOT, pinned

SIZES = (1, 4096, 40_960)


def plain_quad() -> Iterator[Row]:
    quad = subjects.plain()
    yield flight_row("Plain quad, no sensors", tour(subjects.plain(sensors=False)), crazyflow(1), times=2)
    yield flight_row("Plain quad, against MuJoCo", tour(quad), mujoco("quad"), times=8)
    for worlds in (1, 3, 17, 4096, 40_960, 100_003):
        yield flight_row("Plain quad", tour(quad, worlds), crazyflow(worlds), times=12 if worlds == 4096 else None)


def avx2() -> Iterator[Row]:
    for worlds in (3, 17, 4096, 100_003):
        yield flight_row("Plain quad, AVX2", tour(subjects.plain(), worlds, lanes=8), crazyflow(worlds))


def threads() -> Iterator[Row]:
    with pinned(2):
        one, two = (costs(tour(subjects.plain(), 4096, threads=count), (COMMAND,)) for count in (1, 2))
    yield Row("Plain quad, two threads over one", counted(4096), relative(one, two), "×", least=1.9)


def more_physics() -> Iterator[Row]:
    """Crazyflow flies a plainer quad."""
    for worlds in SIZES:
        yield flight_row("Bundled quad", tour(subjects.quad(), worlds), crazyflow(worlds))
    for worlds in SIZES:
        windy = tour(subjects.quad(), worlds, set=subjects.WIND)
        yield flight_row("Bundled quad in wind", windy, crazyflow(worlds), times=6 if worlds == 4096 else None)
    for worlds in SIZES:
        yield flight_row("The same behind `ekf`", tour(subjects.quad(), worlds, set=subjects.WIND, estimator="ekf"))
    dc_quad = subjects.vehicle(ROOT / "examples/vehicles/dc_quad.usda", "/dc_quad/airframe")
    for worlds in SIZES[:2]:
        yield flight_row("`dc_quad`", tour(dc_quad, worlds), crazyflow(worlds))


def more_rotors() -> Iterator[Row]:
    for worlds in (1, 4099):
        yield flight_row("Bundled hexa", tour(subjects.hexa(), worlds), mujoco("hexa"))
    for worlds in (1, 3, 17, *SIZES[1:]):
        yield flight_row("12 rotors", tour(subjects.twelve_rotors(), worlds), mujoco("12 rotors"))
    yield flight_row("12 rotors, AVX2", tour(subjects.twelve_rotors(), 4096, lanes=8), mujoco("12 rotors"))


BENCHES = (plain_quad, avx2, threads, more_physics, more_rotors)
