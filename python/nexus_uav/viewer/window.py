"""Starts Rerun's viewer."""

import os
import re
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from .errors import Failure

LOOPBACK = "127.0.0.1"
OPTIONS = ("--bind", LOOPBACK, "--hide-welcome-screen", "--expect-data-soon")
DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET")
SOURCE_PLACE = re.compile(r"( at)? \S+\.rs:\d+(:\d+)?")  # in Rerun's errors


def _displays() -> list[str]:
    return [f"{name}={os.environ[name]}" for name in DISPLAYS if os.environ.get(name)]


def require_display(where: str, remedy: str) -> None:
    if not _displays():
        raise Failure(where, "there is no display (neither DISPLAY nor WAYLAND_DISPLAY is set)", remedy)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Window:
    """Shows `file`, or with none what is sent to `url`, and then outlives this process."""

    def __init__(self, file: Path | None = None) -> None:
        import rerun_cli

        # Not through the package's launcher, which would hide the signal that ends the viewer.
        program = os.environ.get("RERUN_CLI_PATH") or os.path.join(rerun_cli.__path__[0], "rerun")
        port = _free_port()
        self.url = f"rerun+http://{LOOPBACK}:{port}/relay"
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [program, *OPTIONS, "--port", str(port), *([file] if file else [])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=self._complaints,
            start_new_session=not file,  # the run ends a live writer that lags, but not its window
            env=os.environ | {"RUST_LOG": "error", "NO_COLOR": "1"},
        )

    def is_open(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        """Until the window closes, which is no failure unless it crashed."""
        if (status := self._process.wait()) in (0, 130, -signal.SIGINT):
            return
        if status < 0:
            cause = f"it was ended by signal {-status} ({signal.strsignal(-status)})"
            raise Failure("Rerun's viewer", cause, "`nexus view` opens a run flown with --log or --record")
        self._complaints.seek(0)
        said = self._complaints.read().decode(errors="replace").strip().splitlines()
        cause = SOURCE_PLACE.sub("", said[-1]).strip() if said else f"it exited with {status}"
        display = ", ".join(_displays())
        raise Failure("Rerun's viewer", cause, f"check the display ({display}) and its Vulkan or OpenGL driver")
