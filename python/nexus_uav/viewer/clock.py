"""Lays a run's times on one timeline."""

import itertools
from collections.abc import Iterator

import numpy as np

from .feed import Array


class Clock:
    """Sim time starts again after a reset, and the timeline goes on from where it was."""

    def __init__(self, dt: float) -> None:
        self._dt = dt
        self._offsets = [0.0]  # of each episode
        self._end = 0.0
        self._seen: dict[str, tuple[int, float]] = {}  # each source's episode and last time

    @property
    def offset(self) -> float:
        return self._offsets[-1]

    def place(self, source: str, times: Array) -> Iterator[tuple[slice, Array, bool]]:
        """Splits `times` by episode: which they are, where they lie, and whether they follow a reset."""
        episode, last = self._seen.get(source, (0, -np.inf))
        resets = np.flatnonzero(np.diff(times, prepend=last) < 0).tolist()
        for start, stop in itertools.pairwise(sorted({0, *resets, len(times)})):
            episode += start in resets
            if episode == len(self._offsets):
                self._offsets.append(self._end + self._dt - times[start])
            placed = times[start:stop] + self._offsets[episode]
            self._end = max(self._end, placed[-1])
            self._seen[source] = episode, times[stop - 1]
            yield slice(start, stop), placed, start in resets
