"""Time the gradient of Crazyflow's flight on the CPU, compilation excluded, and print one JSON object."""

# mypy: disable-error-code="import-not-found"
import json
import sys
import timeit
from contextlib import redirect_stdout
from typing import Any

import numpy as np

BATCHES = (64, 256, 1024)
TICKS = 10
HOVER = (0, 0, 0, 0.45)  # roll, pitch, yaw and thrust


def world_ticks_per_s(worlds: int) -> float:
    """Of the last position's distance against one attitude command, which is less work than position control."""
    import crazyflow
    import jax

    sim = crazyflow.Sim(n_worlds=worlds, control=crazyflow.Control.attitude, device="cpu")
    sim.attitude_control(np.tile(HOVER, (worlds, 1, 1)))
    step, controls = sim.build_step_fn(), sim.data.controls
    aloft = sim.data.replace(states=sim.data.states.replace(pos=sim.data.states.pos + np.float32([0, 0, 2])))

    def loss(command: Any) -> Any:
        commanded = controls.replace(attitude=controls.attitude.replace(staged_cmd=command))
        return (step(aloft.replace(controls=commanded), n_steps=TICKS).states.pos ** 2).sum()

    gradient, command = jax.jit(jax.grad(loss)), controls.attitude.staged_cmd
    if not np.abs(gradient(command)).max() > 0:
        sys.exit(f"Crazyflow: {worlds} worlds have no gradient, so their timing is void")
    return worlds * TICKS / min(timeit.repeat(lambda: gradient(command).block_until_ready(), number=1, repeat=100))


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # importing Crazyflow prints notices
        rates = {worlds: world_ticks_per_s(worlds) for worlds in BATCHES}
    print(json.dumps(rates))
