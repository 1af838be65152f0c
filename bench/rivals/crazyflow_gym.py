"""Time Crazyflow's Gymnasium environment with random actions on the CPU, and print its steps a second as JSON."""

# mypy: disable-error-code="import-not-found"
import json
import os
import sys
import timeit
from contextlib import redirect_stdout

import numpy as np

RATE = 100  # Hz: 5 of its ticks
XLA_FLAGS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=10000000"  # see crazyflow_rate.py


def steps_per_s(worlds: int, steps: int) -> float:
    """With its default dynamics, which are its cheapest, and with actions that are JAX's arrays already."""
    import crazyflow.envs  # noqa: F401
    import gymnasium
    import jax

    envs = gymnasium.make_vec("DroneReachPos-v0", num_envs=worlds, freq=RATE, device="cpu")
    assert envs.unwrapped.n_substeps == 5
    envs.reset(seed=0)
    space = envs.single_action_space
    drawn = np.random.default_rng(0).uniform(space.low, space.high, (16, worlds, 4)).astype(np.float32)
    actions = [jax.numpy.asarray(each) for each in drawn]

    def fly() -> None:
        for number in range(steps):
            result = envs.step(actions[number % len(actions)])
        jax.block_until_ready(result[:4])

    return worlds * steps / min(timeit.repeat(fly, number=1, repeat=4))  # the first compiles


def main() -> None:
    os.environ["XLA_FLAGS"] = XLA_FLAGS
    with redirect_stdout(sys.stderr):  # importing Crazyflow prints notices
        rates = {worlds: steps_per_s(int(worlds), steps) for worlds, steps in json.loads(sys.argv[1]).items()}
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
