"""A peer whose process is one container."""

from __future__ import annotations

import contextlib
import contextvars
import os
import shlex
import signal
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._signals import Mistake

# What the run gives the peer that it is starting: its serial ends, and a way to tell of a pull and to stop one.
_context: contextvars.ContextVar[list[object]] = contextvars.ContextVar("context")


@contextlib.contextmanager
def run_context(capsule: object) -> Iterator[None]:
    held = [capsule]
    token = _context.set(held)
    try:
        yield
    finally:
        held[0] = None  # a task may have copied the variable, and the capsule holds no longer
        _context.reset(token)


class Options(NamedTuple):
    """As nx_container and nx_child_description."""

    image: str
    command: list[str] | None
    entrypoint: list[str] | None
    environment: list[str]
    devices: list[str]
    labels: list[str]
    capabilities: list[str]
    mounts: list[tuple[str, str, bool]]
    network: str | None
    user: str | None
    working_dir: str | None
    cpus: str | None
    stop_signal: int


KEYWORDS = (
    *("image", "command", "entrypoint", "environment", "volumes", "devices", "labels", "cap_add", "network"),
    *("network_mode", "user", "working_dir", "cpuset_cpus", "stop_signal"),
)
ALWAYS_SO = ("detach", "remove", "auto_remove")


def _words(value: Any) -> list[str] | None:
    return None if value is None else shlex.split(value) if isinstance(value, str) else list(map(str, value))


def _pairs(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return [str(name) if text is None else f"{name}={text}" for name, text in value.items()]
    return list(value or ())


def _mounts(where: str, volumes: Any) -> list[tuple[str, str, bool]]:
    if isinstance(volumes, Mapping):
        triples = [[os.fspath(path), os.fspath(to["bind"]), to.get("mode", "rw")] for path, to in volumes.items()]
    else:
        triples = [[*text.split(":"), "rw"][: max(3, text.count(":") + 1)] for text in volumes or ()]
    for triple in triples:
        if len(triple) != 3 or triple[2] not in ("rw", "ro"):
            raise Mistake(f"{where}: the volume {':'.join(triple)} is not SOURCE:TARGET:MODE; give a mode of rw or ro")
    return [(source, target, mode == "ro") for source, target, mode in triples]


def _device(where: str, text: str) -> str:
    source, *rest = text.split(":")
    if rest not in ([], [source], [source, "rwm"]):
        raise Mistake(f"{where}: the device {text} is renamed or restricted; give {source} alone")
    return source


def read_options(name: str, given: Mapping[str, Any]) -> Options:
    where = f"{name}.run_options()"
    for keyword, value in given.items():
        if keyword not in KEYWORDS and not (keyword in ALWAYS_SO and value):
            raise Mistake(f"{where}: `{keyword}` is not supported; use only {', '.join(KEYWORDS)}")
    if "image" not in given or ("network" in given and "network_mode" in given):
        raise Mistake(f"{where}: it needs an `image`, and at most one of `network` and `network_mode`; correct it")
    stop, user, folder = given.get("stop_signal") or 0, given.get("user"), given.get("working_dir")
    labels = given.get("labels") or {}
    return Options(
        str(given["image"]),
        _words(given.get("command")),
        _words(given.get("entrypoint")),
        _pairs(given.get("environment")),
        [_device(where, str(each)) for each in given.get("devices") or ()],
        _pairs(labels if isinstance(labels, Mapping) else dict.fromkeys(labels, "")),
        list(given.get("cap_add") or ()),
        _mounts(where, given.get("volumes")),
        given.get("network") or given.get("network_mode"),
        None if user is None else str(user),
        None if folder is None else os.fspath(folder),
        given.get("cpuset_cpus"),
        int(signal.Signals[stop] if isinstance(stop, str) and not stop.isdigit() else stop),
    )


class ContainerPeer:
    """A subclass states `name` and `run_options`. The container has no network unless those give it one."""

    name: str
    clock = "stepped"

    def __init__(self, *, instance: int, log_dir: str | os.PathLike[str]) -> None:
        self.instance, self.log_dir = instance, Path(log_dir)
        self._container: _native.Container | None = None

    def run_options(self) -> Mapping[str, Any]:
        """Keywords of the Docker SDK's `containers.run`."""
        raise NotImplementedError(f"{type(self).__name__}: it says nothing of its container; give it run_options")

    def start(self) -> None:
        options, folder = read_options(type(self).__name__, self.run_options()), self.log_dir / self.name
        self.stop()
        folder.mkdir(parents=True, exist_ok=True)
        package, context = os.path.dirname(_native.__file__), _context.get([None])[0]
        self._container = _native.Container(options, context, self.name, self.instance, str(folder), package)

    def stop(self) -> None:
        container, self._container = self._container, None
        if container:
            container.stop()

    def alive(self) -> bool:
        return self._container is not None and self._container.ending() is None

    def errors(self) -> list[str]:
        """How it ended, with the last lines of its console."""
        return list(filter(None, [self._container.ending()])) if self._container else []

    def artifacts(self) -> Mapping[str, Any]:
        return {f"{self.name}_log": self.log_dir / self.name / "console.log"}


def ensure_image(root: str | os.PathLike[str], name: str) -> str:
    """Builds the Dockerfile in `root`, unless the engine has an image of the folder as it is now, and gives its tag."""
    return _native.ensure_image(os.fsencode(root), name, _context.get([None])[0])
