"""Clocks, cores and child processes, as every bench uses them."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
NEXUS = Path(os.environ.get("NEXUS_COMMAND", ROOT / ".venv/bin/nexus"))
C_API = Path(os.environ.get("NEXUS_C_API_BENCH", ROOT / "build/main/bench/c_api"))
ALL_CORES = sorted(os.sched_getaffinity(0))
PATIENCE = 0.7  # s, after which a timing is not tried again
TIMEOUT = 900  # s, of any child
NUMBERS = itertools.count()


class Settings:
    """The command line sets these."""

    repeats = 5
    rehearse = False
    folder: Path  # goes when the benches end
    models: Path


class UnavailableError(Exception):
    """This machine lacks what a bench needs."""


def need(present: object, lack: str) -> None:
    if not present:
        raise UnavailableError(lack)


def scratch(name: str) -> Path:
    """A new path that ends in `name`."""
    return Settings.folder / f"n{os.getpid()}_{next(NUMBERS)}_{name}"


@contextmanager
def pinned(cores: int) -> Iterator[None]:
    """Children inherit the cores."""
    need(len(ALL_CORES) >= cores, f"it takes {cores} cores")
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES[-cores:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def tries(attempt: Callable[[], Any], patience: float = PATIENCE) -> list[Any]:
    results, end = [], time.perf_counter() + patience
    while not results or (len(results) < Settings.repeats and time.perf_counter() < end):
        results.append(attempt())
    return results


def timed(work: Callable[..., Any], *arguments: object, **keywords: Any) -> tuple[float, Any]:
    """Its seconds, and its result."""
    began = time.perf_counter()
    result = work(*arguments, **keywords)
    return time.perf_counter() - began, result


def seconds(work: Callable[..., object], *arguments: object, **keywords: Any) -> float:
    return timed(work, *arguments, **keywords)[0]


def best(work: Callable[..., object], *arguments: object, **keywords: Any) -> float:
    """Its least seconds."""
    return float(min(tries(lambda: seconds(work, *arguments, **keywords))))


def run(*words: object, **variables: object) -> str:
    """Gives what it printed. `variables` join its environment."""
    command, environment = list(map(str, words)), os.environ | {name: str(each) for name, each in variables.items()}
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment, timeout=TIMEOUT)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} ended with {done.returncode}: {done.stderr or done.stdout}")
    return done.stdout


def nexus(*words: object, **variables: object) -> str:
    return run(NEXUS, *words, **variables)


def cold_seconds(*words: object) -> float:
    """Of a whole process, with an empty cache."""
    return best(lambda: run(*words, NEXUS_CACHE_DIR=scratch("cache")))


def warm_seconds(*words: object, **variables: object) -> float:
    run(*words, **variables)
    return best(run, *words, **variables)


STARTS = {"nothing cached": cold_seconds, "cached": warm_seconds}


def peak_bytes(*words: object) -> float:
    """Of a command or its largest child. A small process starts it, since a child's peak begins at its parent's."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    return 1024.0 * int(run(sys.executable, "-Sc", script + "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)", *words))
