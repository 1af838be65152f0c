"""Flight tests of gusts.yaml on two cores: whole commands, with their tables and reports."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rows import COMMAND, Row, counted
from timing import NEXUS, ROOT, best, nexus, peak_bytes, scratch, timed, tries

CORES = 2
GUSTS = ROOT / "examples/scenarios/gusts.yaml"


def sweep(flights: int, device: str = "cpu", scenario: Path = GUSTS) -> list[object]:
    return ["sweep", scenario, "--device", device, "--worlds", flights, "--run-dir", scratch("sweep")]


def swept(flights: int, *options: Any) -> tuple[float, str]:
    """Its least seconds, and its summary."""
    return min(tries(lambda: timed(nexus, *sweep(flights, *options))))


def replay(summary: str) -> None:
    """Flies the sweep's worst flight alone on the CPU, where it must repeat."""
    (words,) = re.findall(r"nexus (replay .*--world \d+)", summary)
    assert "the same as then" in nexus(*shlex.split(words))


def sweeps() -> Iterator[Row]:
    nexus(*sweep(1))  # which caches the model
    for flights in (17, 1000, 10_000, 100_003):
        spent, summary = swept(flights)
        assert f"{flights:,} flights" in summary
        yield Row("`nexus sweep`", counted(flights, "flight"), {COMMAND: spent}, "s")
    yield Row("`nexus replay` of one of those", counted(1, "flight"), {COMMAND: best(replay, summary)}, "s")


def tests() -> Iterator[Row]:
    yield Row("`nexus test`", counted(16, "flight"), {COMMAND: best(nexus, "test", GUSTS)}, "s")


def million() -> Iterator[Row]:
    (spent, peak), size = timed(peak_bytes, NEXUS, *sweep(10**6)), counted(10**6, "flight")
    yield Row("`nexus sweep` of `gusts.yaml`", size, {COMMAND: spent}, "s", most=120)
    yield Row("The memory of that", size, {COMMAND: peak}, "B", most=1e9)


BENCHES = (sweeps, tests)
