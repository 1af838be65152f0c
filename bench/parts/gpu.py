"""Batches on a GPU, from model files. Each bench compiles in a process of its own, and they take turns to time."""

import fcntl
import functools
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import subjects
from flights import by_command, c_api, cost_of, cost_row, sim_of, tour
from nexus_uav.examples._common import path
from parts import sweeps
from parts.cameras import PLAIN, looking
from parts.gradients import HOLDING
from parts.learning import step_seconds
from parts.planners import SLALOM
from rows import COMMAND, PYTHON, RATE, C, Rival, Row, counted
from timing import Settings, best, need, nexus, scratch, tries

CORES, SIDE_BY_SIDE = None, True
DEVICE, SHRINK = ("cpu", 4096) if Settings.rehearse else ("cuda", 1)
MILLION, MEBI, CAMERAS, SAMPLES = (size // SHRINK for size in (10**6, 1 << 20, 8192, 1 << 21))
TURN = 25  # s, after which a bench fails, and the next has the GPU
MASSES = {"plain": "/vehicle/base.physics:mass=1.6:2.4", "quad": "/quad/airframe.physics:mass=1.16:1.74"}


def need_gpu() -> None:
    need(Settings.rehearse or Path("/dev/nvidiactl").exists(), "this machine has no NVIDIA GPU")


@contextmanager
def alone() -> Iterator[None]:
    with (Settings.folder / "gpu.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"it took over {TURN} s"))
        signal.alarm(TURN)
        yield
        signal.alarm(0)


def flying(work: str, model: str, rival: Rival | None = None, least: float | None = None, **more: Any) -> Iterator[Row]:
    need_gpu()
    files = {"model": subjects.model(model), "vary": [MASSES[model]], "device": DEVICE, "threads": None} | more
    launch = tour(files, MILLION, 5000)
    by_command(launch | {"worlds": 2, "max_steps": 1})
    with alone():
        ours = {COMMAND: cost_of(launch, tries(lambda: by_command(launch), patience=2))}
    yield cost_row(work, MILLION, ours, rival, least=least)


def plain_quad() -> Iterator[Row]:
    yield from flying("Plain quad", "plain", Rival("Crazyflow's best, from a separate run", 1 / 0.75e9), 15e9)


def in_wind() -> Iterator[Row]:
    yield from flying("Bundled quad in wind", "quad", set=subjects.WIND)


def behind_ekf() -> Iterator[Row]:
    yield from flying("Bundled quad behind `ekf`", "quad", estimator="ekf")


def gradient(name: str, model: str) -> Iterator[Row]:
    need_gpu()
    launch = HOLDING | {"model": subjects.model(model), "device": DEVICE}
    c_api("gradient", launch | {"worlds": 2}, 10)
    for worlds, ticks in ((MEBI, 10), (MEBI // 4, 1000)):
        with alone():
            rate = worlds * ticks / c_api("gradient", launch | {"worlds": worlds}, ticks)["seconds"]
        rival = Rival("Crazyflow's best, from a separate run", 0.28e9) if ticks == 10 else None
        yield Row(f"Gradient of the {name}", counted(ticks, "tick"), {C: rate}, RATE, rival, least=3e9)


def plain_gradient() -> Iterator[Row]:
    yield from gradient("plain quad", "plain")


def bundled_gradient() -> Iterator[Row]:
    yield from gradient("bundled quad", "quad")


def environment() -> Iterator[Row]:
    need_gpu()
    step = functools.partial(step_seconds, device=DEVICE, model=subjects.model("quad"))
    step(64, 1)
    with alone():
        ours = {PYTHON: step(MEBI, 200)}
    yield cost_row("Gymnasium steps", MEBI, ours, least=1e9)


def plans() -> Iterator[Row]:
    """The planner takes the GPU, and its one world stays on the CPU."""
    need_gpu()
    values = [f"mpc.nexus:{each}" for each in (f"samples={SAMPLES}", "steps=25", "horizon=1")]
    with sim_of(SLALOM | {"model": subjects.model("slalom"), "set": values}, keep_rows=None) as sim:
        sim.step(5)
        with alone():
            rate = 10 / best(sim.step, 50)
        assert sim.outcomes()["ending"][0] == "flying" and path(sim)[-1][0] > path(sim)[0][0], "it did not set out"
    yield Row("`mpc`'s plans of 25 steps", counted(SAMPLES, "sample"), {PYTHON: rate}, RATE, least=50)


def frames(work: str, *settings: str, **more: Any) -> Iterator[Row]:
    """Each world has a place and a heading of its own."""
    need_gpu()
    random = np.random.default_rng(1)
    half = random.uniform(0, np.pi, CAMERAS)
    with sim_of(looking("primitives", *settings, worlds=CAMERAS, device=DEVICE, threads=None)) as sim:
        sim.set_state("state/position", random.uniform((-8, -8, 1), (8, 8, 3), (CAMERAS, 3)))
        sim.set_state("state/attitude", np.stack([np.cos(half), np.sin(half), 0 * half, 0 * half], axis=1))
        sim.step()
        with alone():
            rate = 20 * CAMERAS / best(sim.step, 20)
        assert np.isfinite(sim.read("camera").depth).any(), "the camera saw nothing"
    yield Row(work, counted(CAMERAS), {PYTHON: rate}, RATE, **more)


def plain_frames() -> Iterator[Row]:
    rival = Rival("MuJoCo Warp, published", 2e6)
    yield from frames("Frames of 64 × 64 colour and depth", *PLAIN, rival=rival, least=4e6)


def shadows() -> Iterator[Row]:
    yield from frames("The same with shadows", "smoothEdges=0")


def smooth_edges() -> Iterator[Row]:
    yield from frames("The same with smooth edges too")


def sweep() -> Iterator[Row]:
    need_gpu()
    text = sweeps.GUSTS.read_text().replace("vehicle: quad", f"model: {subjects.model('quad')}")
    (scenario := scratch("gusts.yaml")).write_text(text)
    nexus(*sweeps.sweep(1, DEVICE, scenario))
    with alone():
        spent, summary = sweeps.swept(MILLION, DEVICE, scenario)
    sweeps.replay(summary)
    (in_flight,), size = re.findall(r"([\d.]+) s of it flying", summary), counted(MILLION, "flight")
    yield Row("`gusts.yaml`, the whole command", size, {COMMAND: spent}, "s", most=2)
    yield Row("`gusts.yaml`, its flying", size, {COMMAND: float(in_flight)}, "s")


BENCHES = (plain_quad, in_wind, behind_ekf, plain_gradient, bundled_gradient, environment, plans)
BENCHES += (plain_frames, shadows, smooth_edges, sweep)
