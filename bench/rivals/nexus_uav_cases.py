"""A scripted climb through the public names of `nexus_uav`, which runs on nexus-uav 0.6.1 and on this project."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from nexus_uav import Component, Registry, Signal, Sim, Stage

try:
    from warp import float32
except ImportError:
    from numpy import float32

THROTTLE = np.full((1, 4), 0.7, np.float32)


class Climb(Component):
    def __init__(self, **_: object) -> None:
        self.controls = Signal("controls", float32, shape=THROTTLE.shape)

    def stages(self) -> list[Stage]:
        return [Stage("climb", "host", self.climb, writes=(self.controls,))]

    def climb(self, tick: object) -> None:
        self.controls.write(THROTTLE)


def climbing(folder: str) -> Sim:
    Path("no_px4.usda").write_text('#usda 1.0\nover "vehicle" {\nover "Px4Sitl" (active = false) {}\n}\n')
    files: dict[str, Any] = {"scene": f"{folder}/field.usda", "layer": "no_px4.usda"}
    return Sim(f"{folder}/quad.usda", device="cpu", registry=Registry({"NexusPx4API_1": Climb}), **files)


def first_tick(folder: str) -> None:
    with climbing(folder) as sim:
        sim.step()


def tick(folder: str, ticks: int) -> float:
    with climbing(folder) as sim:
        sim.step()
        began = time.perf_counter()
        for _ in range(ticks):
            sim.step()
        seconds = time.perf_counter() - began
        assert sim["vehicle/body/airframe"].history()["position"][-1, 2] > 0.5, "it did not climb"
    return seconds / ticks
