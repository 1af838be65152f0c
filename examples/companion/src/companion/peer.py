"""nexus run --vehicle quad --scene empty --layer examples/companion/layer.usda --waypoint 3,0,2"""

import os
import subprocess
import sys
import threading
from pathlib import Path

from . import program


class Wiring:
    """What the peer and its fake share. Closing the pipe ends the program, also when the run is killed."""

    name = "companion"

    def __init__(self, *, component_id: int, instance: int, log_dir: Path, serial: dict[str, str]) -> None:
        if "autopilot" not in serial:
            raise ValueError("the companion has no line; aim its `rel nexus:serial:autopilot` at PX4's peer")
        self.address = (serial["autopilot"], instance + 1, component_id)
        self.console = log_dir / self.name / "console.log"
        self.lifeline, held = os.pipe()
        self.held = open(held, "wb")  # noqa: SIM115 (until stop)

    def artifacts(self) -> dict[str, Path]:
        return {"companion_log": self.console}


class CompanionFake(Wiring):
    """Speaks the same link from a thread. Nothing in it needs the wall clock, so a test flies at full speed."""

    clock = "on_request"
    thread: threading.Thread | None = None

    def start(self) -> None:
        self.thread = threading.Thread(target=self._talk, daemon=True)
        self.thread.start()

    def _talk(self) -> None:
        with self.console.open("w") as log, open(self.lifeline, "rb"):
            program.talk(*self.address, self.lifeline, log)

    def alive(self) -> bool:
        return self.thread is not None and self.thread.is_alive()

    def stop(self) -> None:
        self.held.close()
        if self.thread:
            self.thread.join()


class Companion(Wiring):
    clock = "free"
    fake = CompanionFake
    process: "subprocess.Popen[bytes] | None" = None

    def start(self) -> None:
        command = [sys.executable, "-P", program.__file__, *map(str, self.address)]
        with self.console.open("w") as log, open(self.lifeline, "rb") as lifeline:
            # In a session of its own, Ctrl-C reaches only the run, which then stops it.
            self.process = subprocess.Popen(command, stdin=lifeline, stdout=log, stderr=log, start_new_session=True)

    def alive(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def errors(self) -> list[str]:
        return self.console.read_text().splitlines()[-1:]

    def stop(self) -> None:
        self.held.close()
        if self.process:
            try:
                self.process.wait(5)
            finally:
                self.process.kill()
