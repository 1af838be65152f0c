"""The same missions, with PX4 in a container, which stays in its engine's network."""

from collections.abc import Iterator
from pathlib import Path

from autopilot import PIN
from parts.px4 import identical_streams, mission_rows
from rows import Row
from timing import need

CORES = 2


def missions() -> Iterator[Row]:
    need(PIN and not Path(PIN).expanduser().exists(), "NEXUS_PX4_SITL_REF names no image")
    yield from mission_rows()
    yield identical_streams(5)


BENCHES = (missions,)
