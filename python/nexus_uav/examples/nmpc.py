"""Tracks a minimum-snap path within a centimetre, by nonlinear model-predictive control."""

import numpy as np

from nexus_uav import MinSnap, Nmpc, Sim, save_run_artifacts

from ._common import expect, parse_flags, path

START = (0, 0, 2)
WAYPOINTS = [(2, 0.5, 3), (4, 2, 3.5), (4.5, 4.5, 4), (3, 6.5, 4), (0.5, 7, 3.5), (-1.5, 5.5, 3), (-2, 3, 2.5)]


def main() -> None:
    args = parse_flags(__doc__)
    guidance = MinSnap(waypoints=WAYPOINTS, duration=12.6)
    with Sim.from_args(args, controller=Nmpc(), guidance=guidance, start=START) as sim:
        sim.sleep(args.timeout)
    save_run_artifacts(sim, args)
    reference = sim["guidance/Guidance/reference"].history_arrays()
    errors = np.linalg.norm(path(sim) - reference["position"], axis=1)[reference["passage"] > 0]
    results = sim.results()
    print(f"{len(errors) * sim.dt:.1f} s, {results['nmpc_failed_solves']} of {results['nmpc_solves']} solves failed")
    expect("RMS error", float(np.sqrt(np.mean(errors**2))), 0, 0.01)
    expect("off the last waypoint", float(np.linalg.norm(path(sim)[-1] - WAYPOINTS[-1])), 0, 0.01)
