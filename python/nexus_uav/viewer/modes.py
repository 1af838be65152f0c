"""The writer's three jobs. Each checks what it needs before the slow imports."""

import importlib.util
import os
import shlex
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import Failure
from .window import Window, require_display

if TYPE_CHECKING:
    from .feed import Feed

PACKAGES = {"rerun": "rerun-sdk>=0.47,<0.48", "pyulog": "pyulog"}  # as in pyproject.toml


def _require_packages(where: str) -> None:
    if missing := [package for module, package in PACKAGES.items() if not importlib.util.find_spec(module)]:
        install = shlex.join([sys.executable, "-m", "pip", "install", *missing])
        raise Failure(where, f"needs {' and '.join(missing)}", f"run {install}")


def _await_feed() -> "Feed | None":
    """Lets the run fly."""
    os.write(sys.stdout.fileno(), b"\n")
    from .feed import read_feed

    return read_feed(sys.stdin.buffer)


def _write_file(feed: "Feed", path: Path) -> None:
    from .sink import write

    try:
        with path.open("wb", buffering=0) as file:
            write(feed, file)
    except OSError as error:
        raise Failure(error.filename or path, str(error.strerror), "check the free space and permissions") from None


def save() -> None:
    _require_packages("--log")
    if (feed := _await_feed()) and feed.head.rrd:
        _write_file(feed, feed.head.rrd)


def view() -> None:
    _require_packages("--view")
    require_display("--view", "fly with --log, and open the run with `nexus view` where there is one")
    if feed := _await_feed():
        window = Window()
        from .sink import show

        show(feed, window)


def convert(folder: Path, path: Path) -> None:
    from .feed import read_folder

    with (folder / "feed.bin").open("rb") as source:
        _write_file(read_folder(folder, source), path)


def open_file(path: Path) -> None:
    """`path` is a run's recording or its feed."""
    _require_packages("nexus view")
    require_display("nexus view", "copy the run's folder to a machine that has one")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the folder goes
    with tempfile.TemporaryDirectory(prefix="nexus-view-") as scratch:
        shown = Path(scratch, "nexus.rrd")
        if path.suffix == shown.suffix:
            shown.symlink_to(path)  # the viewer takes no path that is not UTF-8
        else:
            convert(path.parent, shown)
        Window(shown).wait()
