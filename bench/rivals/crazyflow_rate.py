"""Time Crazyflow's position-controlled step on the CPU, compilation excluded, and print one JSON object."""

# mypy: disable-error-code="import-not-found"
import json
import os
import sys
import timeit
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any

import numpy as np

BATCHES = (1, 16, 64, 256, 1024, 4096)
LOOP_BATCHES = (1, 64, 4096)
WORLD_TICKS = 500_000  # in one timing: long enough to hide the cost of a call
REPEATS = 7
GOAL = (0.0, 0.0, 1.0)  # m
TAKE_OFF_S = 5
# Lets XLA compile a small batch's tick loop as one kernel. Without it, one world is five times slower under JAX 0.10.
XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=10000000"


def make_sim(worlds: int) -> tuple[Any, Any]:
    """And the setpoints that it was given."""
    import crazyflow

    sim = crazyflow.Sim(n_worlds=worlds, control=crazyflow.Control.state, device="cpu")
    # Position, velocity, acceleration, attitude (x, y, z, w) and body rates.
    setpoint = np.concatenate([GOAL, np.zeros(6), (0, 0, 0, 1), np.zeros(3)])
    setpoints = np.tile(setpoint.astype(np.float32), (worlds, 1, 1))
    sim.state_control(setpoints)
    return sim, setpoints


def check_held(sim: Any) -> None:
    if not np.allclose(sim.data.states.pos, GOAL, atol=0.1):
        sys.exit(f"Crazyflow: {sim.n_worlds} worlds did not hold their setpoint, so their timing is void")


def loop_seconds(worlds: int) -> float:
    """Writes every world's setpoint, flies one tick, and reads every world's position."""
    sim, setpoints = make_sim(worlds)

    def loop() -> Any:
        sim.state_control(setpoints)
        sim.step(1)
        return np.asarray(sim.data.states.pos)

    sim.step(TAKE_OFF_S * sim.freq)
    loop()  # compiles
    seconds = min(timeit.repeat(loop, number=200, repeat=REPEATS)) / 200
    check_held(sim)
    return seconds


def world_ticks_per_s(worlds: int) -> float:
    sim, _ = make_sim(worlds)
    ticks = min(WORLD_TICKS // worlds, 20_000)

    def fly() -> None:
        sim.step(ticks)
        sim.data.states.pos.block_until_ready()

    for _ in range(0, TAKE_OFF_S * sim.freq, ticks):  # the first call compiles
        fly()
    seconds = min(timeit.repeat(fly, number=1, repeat=REPEATS))
    check_held(sim)
    return worlds * ticks / seconds


def main() -> None:
    os.environ["XLA_FLAGS"] = XLA_FLAGS
    with redirect_stdout(sys.stderr):  # importing Crazyflow prints notices
        rates = {worlds: world_ticks_per_s(worlds) for worlds in BATCHES}
        loops = {worlds: loop_seconds(worlds) for worlds in LOOP_BATCHES}
    best = max(rates, key=rates.__getitem__)
    figures = {
        "version": version("crazyflow"),
        "jax_version": version("jax"),
        "one_world_ns_per_tick": 1e9 / rates[1],
        "best_world_ticks_per_s": rates[best],
        "best_worlds": best,
        "world_ticks_per_s": rates,
        "loop_seconds": loops,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
