"""Flying on a Ray cluster. A job is a function of what is shipped to it, so Ray may repeat one whose worker is lost."""

import contextlib
import itertools
import logging
import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .. import _native
from .._files import whole_file
from ._calls import call, import_extra

Files = dict[str, bytes]  # by their paths within a folder
RETRIES = 20  # of a job whose worker is lost; one that kills every worker must end


def read_files(folder: Path, patterns: Iterable[str] = ("scenario.*", "sweep.json", "inputs/*")) -> Files:
    paths = (path for pattern in patterns for path in folder.glob(pattern))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def write_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{name}: a worker named a file outside its folder; install this nexus on every worker")
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path, replace=True) as file:
            file.write(content)


# ---- On a worker ----


@contextlib.contextmanager
def _unpacked(version: str, files: Files, libraries: Sequence[bytes]) -> Iterator[tuple[Path, dict[str, Any]]]:
    if version != _native.VERSION:
        raise ValueError(f"--ray: a worker has nexus {_native.VERSION}; install {version} there")
    with tempfile.TemporaryDirectory(prefix="nexus-job-") as name:
        plugins = {f"plugin{number}.so": content for number, content in enumerate(libraries)}
        write_files(Path(name), files | plugins)
        yield Path(name), {"libraries": [Path(name, each) for each in plugins]}


def fly_rows(shipped: tuple[str, Files, list[bytes]], settings: dict[str, Any]) -> bytes:
    with _unpacked(*shipped) as (folder, plugins):
        return call(_native.sweep_rows, folder, settings | plugins)


def fly_test(shipped: tuple[str, Files, list[bytes]], settings: dict[str, Any]) -> tuple[dict[str, Any], Files]:
    with _unpacked(*shipped) as (folder, plugins):
        result = call(_native.test_packed, folder, settings | plugins | {"run_dir": folder / "kept"})
        return result, read_files(folder / "kept", ["**/*"])


# ---- On the machine that asks ----


class Cluster:
    """It connects when it first has work. `own` holds the launch's settings that are the user's to give."""

    def __init__(self, address: str, own: Mapping[str, Any]) -> None:
        if not address:
            raise ValueError("--ray: it has no value; give a cluster's address, or auto")
        self._ray = import_extra("ray", "ray")
        self._address, self._owns_connection = address, False
        on_gpu = own.get("device") in ("cuda", "gpu")
        self._resource = "GPU" if on_gpu else "CPU"
        self._settings = {**own, "device": "cuda"} if on_gpu else {**own, "device": "cpu", "threads": 1}
        self._pending: deque[Any] = deque()
        self._rows: Iterator[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._owns_connection:
            self._ray.shutdown()
        else:
            for job in self._pending:
                self._ray.cancel(job)

    def _ship(self, folder: str, libraries: Sequence[str]) -> Any:
        if not self._ray.is_initialized():
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            try:
                self._ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError) as error:
                why = str(error).partition("\n")[0]
                raise OSError(f"--ray {self._address}: no cluster answers ({why}); check `ray status`") from error
            self._owns_connection = True
        return self._ray.put(
            (_native.VERSION, read_files(Path(folder)), [Path(each).read_bytes() for each in libraries])
        )

    def _start(self, job: Any, shipped: Any, **settings: int) -> None:
        remote = self._ray.remote(num_cpus=1, num_gpus=int(self._resource == "GPU"), max_retries=RETRIES)(job)
        self._pending.append(remote.remote(shipped, self._settings | settings))

    def _take(self, job: Any) -> Any:
        try:
            result = self._ray.get(job)
        except self._ray.exceptions.RayError as error:
            why = str(getattr(error, "cause", error)).strip().partition("\n")[0]
            raise OSError(f"--ray {self._address}: a worker failed: {why}") from error
        self._pending.remove(job)
        return result

    def _fly_rows(self, folder: str, libraries: Sequence[str], first: int, end: int, size: int) -> Iterator[bytes]:
        shipped, starts = self._ship(folder, libraries), iter(range(first, end, size))
        while True:
            # Enough to keep the workers busy behind a slow job, and few enough to bound the memory.
            room = 3 * int(self._ray.cluster_resources().get(self._resource, 0)) + 2 - len(self._pending)
            for start in itertools.islice(starts, max(room, 0)):
                self._start(fly_rows, shipped, first_world=start, worlds=min(size, end - start))
            yield self._take(self._pending[0])

    def next_rows(self, folder: str, libraries: Sequence[str], first: int, end: int, size: int) -> bytes:
        """As nx_sweep_options's."""
        self._rows = self._rows or self._fly_rows(folder, libraries, first, end, size)
        return next(self._rows)

    def test(self, folders: Sequence[str], libraries: Sequence[str]) -> Iterator[tuple[int, dict[str, Any], Files]]:
        """As each packed scenario ends: its index, its result, and what was kept of its flight."""
        for folder in folders:
            self._start(fly_test, self._ship(folder, libraries))
        jobs = list(self._pending)
        while self._pending:
            (job,), _ = self._ray.wait(list(self._pending))
            result, kept = self._take(job)
            yield jobs.index(job), result, kept
