"""Real PX4, time after time."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from autopilot import fly, need_px4
from parts.px4 import MISSION, identical_streams, suite_row
from rows import COMMAND, Row, counted

CORES, MISSIONS = 2, 100


def repeats() -> Iterator[Row]:
    need_px4()
    yield identical_streams(20)
    yield suite_row(10)


def beside_a_busy_process() -> Iterator[Row]:
    need_px4()
    passes = 0
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            for _ in range(MISSIONS):
                with contextlib.suppress(RuntimeError):  # the command failed
                    stats = fly(MISSION)
                    passes += not stats["px4_warnings"] and not stats["px4_missed_ticks"]
        finally:
            busy.kill()
    work = "Missions with no warning or missed tick, beside a busy process"
    yield Row(work, counted(MISSIONS, "run"), {COMMAND: passes}, "", least=MISSIONS)


BENCHES = (repeats, beside_a_busy_process)
