"""Recorded flights under `pid` on two cores, from the command's start until its files are whole."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import subjects
from flights import by_command, cost_of, file_of, tour
from rows import COMMAND, Row
from timing import NEXUS, scratch, timed, tries

CORES = 2
MINUTE = 15_000  # ticks


def whole_command(ticks: int, output: str) -> float:
    launch, folder = tour(subjects.plain(), ticks=ticks), scratch("run")
    spent, flown = timed(by_command, launch, f"--{output}", "--run-dir", folder)
    cost_of(launch, [flown])
    assert sum(file.stat().st_size for file in folder.rglob("*")) > 10 * ticks, "it wrote too little"
    shutil.rmtree(folder)
    return spent


def recordings() -> Iterator[Row]:
    for output in ("record", "log"):
        for minutes in (1, 10, 100):
            spent = min(tries(partial(whole_command, minutes * MINUTE, output)))
            most = 3 if (output, minutes) == ("log", 10) else None
            yield Row(f"`--{output}`", f"{minutes} min of flight", {COMMAND: spent}, "s", most=most)


def ten_hours() -> Iterator[Row]:
    """The writer does all its work, but the file goes to /dev/null: an hour is 1.3 GB."""
    launch, resident = tour(subjects.plain(), ticks=600 * MINUTE), []
    command = [NEXUS, "run", "--launch", file_of(launch), "--rrd-out", os.devnull]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as flight:
        while flight.poll() is None:
            with contextlib.suppress(OSError, IndexError):  # it has not begun, or has ended
                writer = Path(f"/proc/{flight.pid}/task/{flight.pid}/children").read_text().split()[0]
                resident.append(int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{writer}/status").read_text())[0]))
            time.sleep(0.5)
    assert flight.returncode == 0
    growth = max(resident) / max(resident[: len(resident) // 4])
    yield Row(
        "`--log`'s peak memory, over that of the first quarter", "10 h of flight", {COMMAND: growth}, "×", most=1.1
    )


BENCHES = (recordings,)
