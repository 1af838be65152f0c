"""Has PX4 take off, fly to a point and land."""

import numpy as np

from nexus_uav import Sim, save_run_artifacts
from nexus_uav.px4 import OffboardClient

from ._common import expect, parse_flags, position

GOAL = (10, 5, 5)


def main() -> None:
    args = parse_flags(__doc__)
    with Sim.from_args(args) as sim, OffboardClient.connect(sim, args.timeout) as px4:
        px4.takeoff(GOAL[2])
        sim.wait_until(px4.at_target, args.timeout)
        sim.sleep(3)
        expect("height after the take-off", position(sim)[2], GOAL[2] - 1, GOAL[2] + 1)

        px4.goto(GOAL)
        sim.wait_until(px4.at_target, args.timeout)
        sim.sleep(3)
        expect(f"off {GOAL}", float(np.linalg.norm(position(sim) - GOAL)), 0, 1.5)

        px4.land()
        sim.wait_until(lambda: not px4.is_armed(), args.timeout)
        expect("height after the landing", position(sim)[2], 0, 0.5)
    save_run_artifacts(sim, args)
    print("PX4's log:", sim.artifacts().get("ulog"))
