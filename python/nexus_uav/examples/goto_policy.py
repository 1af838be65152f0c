"""Flies three waypoints with the bundled policy, or with the one that --policy names."""

import numpy as np

from nexus_uav import Sim, save_run_artifacts, sim_argparser

from ._common import expect, parse_flags, path

WAYPOINTS = [(1.5, 1, 1.5), (-1.5, 1, 2), (-0.5, -0.5, 1.8)]


def main() -> None:
    parser = sim_argparser(__doc__)
    parser.add_argument("--policy", help="a safetensors, ONNX or TorchScript file")
    parser.add_argument("--trust-policy", action="store_true", help="let TorchScript load, which can run any code")
    args = parse_flags(__doc__, parser)
    flight = {"policy": args.policy, "trust_policy": args.trust_policy, "waypoints": WAYPOINTS}
    with Sim.from_args(args, controller="policy", **flight) as sim:
        sim.sleep(args.timeout)
    save_run_artifacts(sim, args)
    flown = path(sim)
    for waypoint in WAYPOINTS[:-1]:
        expect(f"nearest to {waypoint}", np.linalg.norm(flown - waypoint, axis=1).min(), 0, 0.3)
    expect("off the last waypoint", float(np.linalg.norm(flown[-1] - WAYPOINTS[-1])), 0, 0.05 if args.policy else 0.01)
