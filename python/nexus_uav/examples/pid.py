"""Flies a square with the shipped position controller."""

import numpy as np

from nexus_uav import Mission, Pid, Sim, save_run_artifacts

from ._common import expect, parse_flags, path

SQUARE = [(0, 0, 2), (4, 0, 2), (4, 4, 2), (0, 4, 2), (0, 0, 2)]


def main() -> None:
    args = parse_flags(__doc__)
    with Sim.from_args(args, controller=Pid(max_speed=3), guidance=Mission(waypoints=SQUARE)) as sim:
        sim.sleep(args.timeout)
    save_run_artifacts(sim, args)
    flown = path(sim)
    for corner in SQUARE[:-1]:
        expect(f"nearest to {corner}", np.linalg.norm(flown - corner, axis=1).min(), 0, 0.3)
    expect("off the last waypoint", float(np.linalg.norm(flown[-1] - SQUARE[-1])), 0, 0.1)
