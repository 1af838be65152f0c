"""Tunes the position controller's gains from poor ones, by the gradient of a whole flight."""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nexus_uav import Rollout, Sim, Term, kernel

from ._common import expect, position

START, GOAL = (0, 0, 2), (3, 2, 4)
SECONDS = 6
POOR = {"position": 0.2, "velocity": 0.8, "integral": 0.3, "attitude": 3, "rate": 8, "yaw": 1, "yawRate": 3}
GAINS = [f"/quad/Controller.nexus:{name}Gain" for name in POOR]
STRIDES = np.append(0, 0.6 ** np.arange(15))  # one for each world to try; the first stays where it is


@kernel.cost
def miss(pose: Any, tick: Any) -> Any:
    """A late error costs more. The small offset rounds off the tip of the cone."""
    error = pose.position - GOAL
    return tick.dt * tick.time * kernel.sqrt(kernel.dot(error, error) + 1e-4)


def tune(flight: Rollout, gains: NDArray[Any], iterations: int) -> NDArray[Any]:
    """BFGS on the gains' logarithms, which keeps them positive. The worlds do the line search, all in one call."""
    logs, direction, slope = np.log(gains), np.zeros(len(gains)), np.zeros(len(gains))
    inverse = identity = np.eye(len(gains))  # of the Hessian
    for _ in range(iterations):
        tried = np.exp(logs + STRIDES[:, None] * direction)
        outputs, gradients = flight.gradient(dict(zip(GAINS, tried.T, strict=True)))
        best = np.where(outputs["ending"] == 0, outputs["cost"], np.inf).argmin()  # a crash stops its cost early
        moved = STRIDES[best] * direction
        change = tried[best] * [gradients[path][best] for path in GAINS] - slope
        logs, slope = logs + moved, slope + change
        if (curvature := moved @ change) > 0:
            projection = identity - np.outer(moved, change) / curvature
            inverse = projection @ inverse @ projection.T + np.outer(moved, moved) / curvature
        else:
            inverse = identity
        direction = -inverse @ slope
        direction /= max(1, abs(direction).max())
    return np.asarray(np.exp(logs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=20)
    iterations = parser.parse_args().iterations
    stack: dict[str, Any] = {"controller": "pid", "guidance": "external", "components": miss}
    with Sim("quad", scene="empty", worlds=len(STRIDES), start=START, live=GAINS, **stack) as sim:
        ticks = round(SECONDS / sim.dt)
        sim.signal("setpoint").write([GOAL] * len(STRIDES))
        start = sim.snapshot()

        def final_error(gains: NDArray[Any]) -> float:
            """Of an ordinary flight."""
            for path, gain in zip(GAINS, gains, strict=True):
                sim.set(path, gain)
            sim.step(ticks)
            error = float(np.linalg.norm(position(sim) - GOAL))
            sim.restore(start)
            return error

        poor = np.array(list(POOR.values()))
        expect("final error with poor gains", final_error(poor), 0.5, 5)
        flight = sim.rollout(ticks, GAINS, {"cost": "cost", "ending": Term("world", "ending")})
        tuned = tune(flight, poor, iterations)
        for name, before, after in zip(POOR, poor, tuned, strict=True):
            print(f"{name} gain: {before:g} -> {after:.2f}")
        expect("final error", final_error(tuned), 0, 0.02)
