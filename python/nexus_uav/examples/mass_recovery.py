"""Recovers an airframe's mass from the record of a short climb."""

import argparse

import numpy as np

from nexus_uav import Sim, Term

from ._common import path

MASS = "/quad/airframe.physics:mass"
TICKS = 200
THROTTLE = 0.8
TOLERANCE = 2e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=6)
    iterations = parser.parse_args().iterations
    with Sim("quad", scene="empty", controller="external", start=(0, 0, 2), live=MASS) as sim:
        nominal = sim.get(MASS).item()
        truth, mass = 1.4 * nominal, 0.7 * nominal
        controls = sim.signal("controls")
        controls.write(np.full(controls.shape, THROTTLE))
        sim.set(MASS, mass)
        before = sim.snapshot()

        sim.set(MASS, truth)
        sim.step(TICKS)
        recorded = path(sim)[1:]
        sim.restore(before)  # which forgets the true mass

        climb = sim.rollout(TICKS, MASS, {"path": Term("vehicle/body/airframe", "position", every=1)})
        for _ in range(iterations):  # Gauss-Newton
            outputs, jacobians = climb.jacobian({MASS: mass})
            misses, slopes = outputs["path"].ravel() - recorded.ravel(), jacobians["path"].ravel()
            mass -= float(slopes @ misses / (slopes @ slopes))
    error = abs(mass / truth - 1)
    print(f"a climb of {recorded[-1, 2] - 2:.2f} m gives {mass:.6f} kg for {truth:.6f} kg: {error:.5%} off")
    if not error <= TOLERANCE:
        raise AssertionError(f"the mass is {error:.3%} off, and should be within {TOLERANCE:.2%}")
