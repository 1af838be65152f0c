"""The checks on a GPU that take minutes, one after another."""

from collections.abc import Iterator

import numpy as np

import subjects
from autopilot import need_px4
from flights import sim_of
from nexus_uav.examples.goto_policy import WAYPOINTS
from parts.gpu import DEVICE, need_gpu
from parts.learning import SEEDS, ppo_rows
from parts.px4 import camera_row
from rows import PYTHON, Rival, Row

CORES = None


def ppo() -> Iterator[Row]:
    need_gpu()
    for action, rival in (
        ("rates", Rival("`nexus-rl`, published for an RTX 5080", 95)),
        ("motors", Rival("Learning to Fly, published for a laptop", 18)),
    ):
        yield from ppo_rows(
            SEEDS, "--device", DEVICE, most=9, rival=rival, vehicle=subjects.model("quad"), action=action
        )


def pixels() -> Iterator[Row]:
    need_gpu()
    large = [f"{name}.nexus:{side}=960" for name in ("camera", "thermal_camera") for side in ("width", "height")]
    launch, frames = {"model": subjects.model("powerline"), "controller": "pid", "start": (5, -9, 9)}, []
    for device in ("cpu", DEVICE):
        with sim_of(launch | {"device": device, "set": [*large, "camera.nexus:labels=1"]}) as sim:
            frames.append((sim.read("camera"), sim.read("thermal_camera")))
    (colour, heat), (gpu_colour, gpu_heat) = frames
    alike = (
        np.abs(colour.pixels.astype(int) - gpu_colour.pixels).max(axis=-1) <= 2,
        np.isclose(colour.depth, gpu_colour.depth, rtol=1e-5, atol=1e-3),
        colour.labels == gpu_colour.labels,
        np.isclose(heat.kelvin, gpu_heat.kelvin, rtol=0, atol=0.01),
    )
    unlike = {PYTHON: 100 * (1 - min(each.mean() for each in alike))}
    yield Row("Pixels of `powerline` unlike the CPU's", "960 × 960", unlike, "%", most=0.1)


def policy_bits() -> Iterator[Row]:
    need_gpu()
    launch = {"model": subjects.model("quad"), "controller": "policy", "worlds": 1000}
    for size, flight in (("`goto`", {"task": "goto", "randomise": 0.2}), ("a mission", {"waypoints": WAYPOINTS})):
        hashes = []
        for device in ("cpu", DEVICE):
            with sim_of(launch | flight | {"device": device}) as sim:
                sim.step(1000)
                hashes.append(sim.outcomes()["hash"])
        unlike = {PYTHON: int((hashes[0] != hashes[1]).sum())}
        yield Row("Worlds of 1,000 under `policy` with other bits than the CPU's", size, unlike, "", most=0)


def px4_camera() -> Iterator[Row]:
    need_gpu()
    need_px4()
    yield camera_row(DEVICE, 10)


BENCHES = (ppo, pixels, policy_bits, px4_camera)
