"""Starts Rerun's viewer."""

import os
import subprocess
import sys
import tempfile

from .errors import Failure

OPTIONS = ("--bind", "127.0.0.1", "--port", "auto", "--hide-welcome-screen", "--expect-data-soon")


def require_display(where: str, remedy: str) -> None:
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET")):
        raise Failure(where, "there is no display (neither DISPLAY nor WAYLAND_DISPLAY is set)", remedy)


class Window:
    """Shows the file `source`, or for "-" what is written to `input`. It can outlive this process."""

    def __init__(self, source: str) -> None:
        import rerun_cli

        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-I", os.path.join(rerun_cli.__path__[0], "__main__.py"), *OPTIONS, source],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._complaints,
            start_new_session=source == "-",  # the run ends a live writer that lags, but not its window
            env=os.environ | {"RUST_LOG": "error", "NO_COLOR": "1"},
        )
        assert self._process.stdin
        self.input = self._process.stdin

    def wait(self) -> None:
        """Until the window closes, which is no failure unless it crashed."""
        if (status := self._process.wait()) not in (0, 130):
            self._complaints.seek(0)
            said = self._complaints.read().decode(errors="replace").strip().splitlines()
            cause = said[-1].strip() if said else f"it exited with {status}"
            raise Failure("Rerun's viewer", cause, "check the display and its Vulkan or OpenGL driver")
