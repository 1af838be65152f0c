"""What the examples share."""

import argparse
import sys

import numpy as np
from numpy.typing import NDArray

from nexus_uav import Sim, sim_argparser


def parse_flags(
    description: str | None, parser: argparse.ArgumentParser | None = None, vehicle: str = "quad", scene: str = "empty"
) -> argparse.Namespace:
    parser = parser or sim_argparser(description)
    parser.add_argument("--timeout", type=float, default=120, help="sim seconds to wait for each part of the flight")
    return parser.parse_args(["--vehicle", vehicle, "--scene", scene, *sys.argv[1:]])


def position(sim: Sim) -> NDArray[np.float32]:
    """The true one, which an autopilot only estimates."""
    return np.asarray(sim.read(f"vehicle/body/{sim.base_body}").position)


def path(sim: Sim) -> NDArray[np.float32]:
    return sim[f"vehicle/body/{sim.base_body}"].history_arrays()["position"]


def expect(what: str, metres: float, low: float, high: float) -> None:
    print(f"{what}: {metres:.3f} m")
    if not low <= metres <= high:
        raise AssertionError(f"{what} is {metres:.3f} m, and should be from {low:g} to {high:g}")
