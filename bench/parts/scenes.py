"""The bundled quad over solid hills, beside the empty scene."""

from collections.abc import Iterator

import subjects
from flights import Launch, costs, file_of, relative, tour
from rows import COMMAND, Row, counted
from timing import NEXUS, STARTS

MILLION = 1_000_000
HEIGHT = 2  # m, of the tour


def above(scene: object, worlds: int, ticks: int) -> Launch:
    return tour(subjects.quad(), worlds, ticks, scene=scene, start=(0, 0, HEIGHT))


def loading() -> Iterator[Row]:
    for triangles in (MILLION // 100, MILLION // 10, MILLION):
        file = file_of(above(subjects.hills(triangles, HEIGHT - 10), 1, 1))
        for state, start in STARTS.items():
            ours = {COMMAND: start(NEXUS, "run", "--launch", file)}
            yield Row(f"First tick, {state}", counted(triangles, "triangle"), ours, "s")


def flying() -> Iterator[Row]:
    for worlds, ticks in ((1, 50_000), (17, 10_000), (256, 5000)):
        empty = costs(above("empty", worlds, ticks))
        for height in (10, 2):
            ours = relative(costs(above(subjects.hills(MILLION, HEIGHT - height), worlds, ticks)), empty)
            work = f"A tick {height} m over a million triangles, over the empty scene's"
            yield Row(work, counted(worlds), ours, "×", most=2 if height == 10 else None)


BENCHES = (loading, flying)
