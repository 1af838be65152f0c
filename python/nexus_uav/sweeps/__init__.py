"""Sweeping a scenario, and replaying one of its flights. See docs/sweeps.md."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from .. import _native
from .._settings import DEVICES, check_choice
from ._calls import call, import_extra
from ._cluster import Cluster
from ._parquet import write_parquet

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Sweep:
    folder: Path
    counts: dict[str, int]  # flights, by verdict
    rate: float  # of failure among the flights that have a verdict
    interval: tuple[float, float]  # Wilson's, at 95%; its upper end takes each error as a failure
    flying_seconds: float  # on this machine
    wall_seconds: float
    summary: str

    @property
    def table(self) -> Path:
        return self.folder / "flights.csv"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __str__(self) -> str:
        return self.summary.rstrip()


@dataclass(frozen=True)
class Replay:
    folder: Path  # that holds its recording
    metrics: dict[str, float]
    world: int
    verdict: Literal["pass", "fail", "error"]
    reason: str  # a line for each cause; empty for a pass
    hash: int
    compared: bool  # its hash is that of the earlier flight. A peer or another controller gives another
    summary: str

    def __str__(self) -> str:
        return self.summary.rstrip()


def sweep(
    scenario: Place,
    worlds: int | None = None,
    *,
    run_dir: Place | None = None,
    controller: str | None = None,
    policy: Place | None = None,
    seed: int | None = None,
    fakes: Sequence[str] | None = None,
    catalog: Place | None = None,
    libraries: Sequence[Place] | None = None,
    trust_policy: bool = False,
    pins: Sequence[str] | None = None,
    device: str | None = None,
    threads: int | None = None,
    chunk: int | None = None,
    parquet: bool = False,
    ray: str | None = None,
) -> Sweep:
    """As `nexus sweep`. `scenario` is a file, or the folder of a sweep to go on with.

    `ray` is a cluster's address. Where Ray is connected already, that cluster flies.
    """
    chosen = {"run_dir": run_dir, "controller": controller, "seed": seed, "fakes": fakes, "catalog": catalog}
    chosen["policy"] = policy
    if os.path.isdir(scenario):
        if settled := [name for name, value in chosen.items() if value is not None]:
            raise ValueError(f"{settled[0]}: a sweep's folder settles that; leave it out, or name a scenario's file")
        scenario, chosen = "", {"run_dir": scenario}
    elif not os.fspath(scenario):
        raise ValueError("scenario: it is empty; name a scenario's file, or a sweep's folder")
    if worlds is not None and worlds < 1:
        raise ValueError(f"worlds: {worlds} flies nothing; give 1 or more")
    check_choice("device", device or "auto", DEVICES)
    if parquet:
        import_extra("pyarrow", "parquet")
    own = {"trust_policy": trust_policy, "pins": pins, "device": device}
    settings = {**chosen, **own, "worlds": worlds, "libraries": libraries, "threads": threads}
    with contextlib.nullcontext() if ray is None else Cluster(ray, own) as cluster:
        folder, *rest = call(_native.sweep, scenario, settings, chunk or 0, cluster and cluster.next_rows)
    result = Sweep(Path(folder), *rest)
    if parquet:
        write_parquet(result.table)
    return result


def replay(
    run: Place,
    world: int | None = None,
    *,
    controller: str | None = None,
    fakes: Sequence[str] | None = None,
    libraries: Sequence[Place] | None = None,
    trust_policy: bool = False,
    pins: Sequence[str] | None = None,
    run_dir: Place | None = None,
    log: bool = False,
    view: bool = False,
) -> Replay:
    """As `nexus replay`. It raises ValueError if the flight should repeat the folder's and does not."""
    settings = {"controller": controller, "fakes": fakes, "libraries": libraries, "trust_policy": trust_policy}
    results = {"pins": pins, "run_dir": run_dir, "log": log, "view": view}
    folder, metrics, *rest = call(_native.replay, run, settings | results, -1 if world is None else world)
    return Replay(Path(folder), dict(metrics), *rest)
