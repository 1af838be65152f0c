"""Flies PX4 with the sticks: arms by gesture, climbs, goes forward, brakes and lands."""

import numpy as np

from nexus_uav import Sim, save_run_artifacts
from nexus_uav.px4 import OffboardClient

from ._common import expect, parse_flags, position


def main() -> None:
    args = parse_flags(__doc__)
    with Sim.from_args(args) as sim, OffboardClient.connect(sim, args.timeout) as px4:
        px4.set_mode("Position")
        px4.arm(gesture=True)
        sim.wait_until(px4.is_armed, args.timeout)

        px4.set_rc(throttle=0.9)
        sim.wait_until(lambda: position(sim)[2] > 3, args.timeout)
        px4.set_rc(pitch=0.5)
        sim.sleep(4)
        px4.set_rc()
        sim.sleep(6)
        held = position(sim)
        expect("flown forward", float(np.hypot(held[0], held[1])), 3, 40)
        sim.sleep(3)
        expect("drift with the sticks centred", float(np.linalg.norm(position(sim) - held)), 0, 1)

        px4.set_rc(throttle=0)
        sim.wait_until(lambda: not px4.is_armed(), args.timeout)
        expect("height after the landing", position(sim)[2], 0, 0.5)
    save_run_artifacts(sim, args)
