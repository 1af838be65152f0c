"""Flies a slalom with the sampling controller. Each straight line between its waypoints runs through a pole."""

import sys

import numpy as np
from numpy.typing import NDArray

from nexus_uav import Mission, Mpc, Sim, save_run_artifacts, sim_argparser

from ._common import expect, path

START = (0, 0, 2)
WAYPOINTS = [(2.5, 1.2, 2), (5, -1, 2), (7.5, 0.7, 2)]
POLES, POLE_RADIUS = np.array([(1.25, 0.6), (3.75, 0.1), (6.25, -0.15)]), 0.4
QUAD_REACH = 0.225 + 0.127  # m from its centre to a rotor's tip


def length(points: NDArray[np.float32]) -> float:
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


LINE = length(np.array([START, *WAYPOINTS]))


def clearance(flown: NDArray[np.float32], reach: float = QUAD_REACH) -> float:
    """The least room between a pole and a level disc as wide as the rotors. Tilting only adds to it."""
    return float(np.linalg.norm(flown[:, None, :2] - POLES, axis=2).min()) - POLE_RADIUS - reach


def main() -> None:
    parser = sim_argparser(__doc__)
    parser.add_argument("--samples", type=int, help="plans to roll out at each replanning")
    args = parser.parse_args(["--vehicle", "quad", "--scene", "slalom", *sys.argv[1:]])
    with Sim.from_args(
        args, controller=Mpc(samples=args.samples), guidance=Mission(waypoints=WAYPOINTS), start=START
    ) as sim:
        sim.sleep(60)
    save_run_artifacts(sim, args)
    flown = path(sim)
    expect("between the rotors' tips and the nearest pole", clearance(flown), 0, 1)
    expect("flown", length(flown), LINE, 1.2 * LINE)
    expect("off the last waypoint", float(np.linalg.norm(flown[-1] - WAYPOINTS[-1])), 0, 0.05)
