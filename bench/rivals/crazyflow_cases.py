"""Crazyflow on the CPU. Times are in seconds, with compilation left out."""

import os
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# Lets XLA compile a small batch's tick loop as one kernel. Without it, one world is five times slower under JAX 0.10.
os.environ["XLA_FLAGS"] = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=10000000"

import crazyflow
import jax

GOAL, TAKE_OFF = (0.0, 0.0, 1.0), 5  # m; s
HOVER = (0, 0, 0, 0.45)  # roll, pitch, yaw and thrust


def best(work: Callable[[], object], calls: int = 1, repeats: int = 5) -> float:
    jax.block_until_ready(work())  # compiles
    return min(timeit.repeat(lambda: jax.block_until_ready(work()), number=calls, repeat=repeats)) / calls


def holding(worlds: int) -> tuple[Any, Any]:
    """A sim under position control, and its setpoints: position, velocity, acceleration, attitude and rates."""
    sim = crazyflow.Sim(n_worlds=worlds, control=crazyflow.Control.state, device="cpu")
    setpoints = np.tile(np.float32([*GOAL, *[0] * 9, 1, 0, 0, 0]), (worlds, 1, 1))
    sim.state_control(setpoints)
    return sim, setpoints


def check_held(sim: Any) -> None:
    assert np.allclose(sim.data.states.pos, GOAL, atol=0.1), "the worlds did not hold their setpoint"


def first_tick() -> None:
    sim, _ = holding(1)
    sim.step(1)
    sim.data.states.pos.block_until_ready()


def world_tick(worlds: int) -> float:
    sim, _ = holding(worlds)
    ticks = min(500_000 // worlds, 20_000)  # enough to hide the cost of a call

    def fly() -> Any:
        sim.step(ticks)
        return sim.data.states.pos

    seconds = best(fly, repeats=max(5, TAKE_OFF * sim.freq // ticks))
    check_held(sim)
    return seconds / worlds / ticks


def loop(worlds: int) -> float:
    """Writes every world's setpoint, flies one tick, and reads every world's position."""
    sim, setpoints = holding(worlds)

    def once() -> Any:
        sim.state_control(setpoints)
        sim.step(1)
        return np.asarray(sim.data.states.pos)

    if worlds > 10_000:  # whose take-off would take half a minute
        seconds = best(once, 10)
        assert np.isfinite(once()).all()
        return seconds
    seconds = best(once, 100, TAKE_OFF * sim.freq // 100)
    check_held(sim)
    return seconds


def gradient(worlds: int, ticks: int) -> float:
    """A world-tick, of the last position's distance against one attitude command: less work than position control."""
    sim = crazyflow.Sim(n_worlds=worlds, control=crazyflow.Control.attitude, device="cpu")
    sim.attitude_control(np.tile(HOVER, (worlds, 1, 1)))
    step, controls = sim.build_step_fn(), sim.data.controls
    aloft = sim.data.replace(states=sim.data.states.replace(pos=sim.data.states.pos + np.float32([0, 0, 2])))

    def loss(command: Any) -> Any:
        commanded = controls.replace(attitude=controls.attitude.replace(staged_cmd=command))
        return (step(aloft.replace(controls=commanded), n_steps=ticks).states.pos ** 2).sum()

    slope, command = jax.jit(jax.grad(loss)), controls.attitude.staged_cmd
    assert np.abs(slope(command)).max() > 0, "the flight has no gradient"
    return best(lambda: slope(command), repeats=5 + 500 // ticks) / worlds / ticks


def gym_step(worlds: int, steps: int) -> float:
    """Of one world, with its default dynamics, which are its cheapest, and random actions that are JAX's already."""
    import crazyflow.envs  # noqa: F401
    import gymnasium

    envs = gymnasium.make_vec("DroneReachPos-v0", num_envs=worlds, freq=100, device="cpu")
    assert envs.unwrapped.n_substeps == 5
    envs.reset(seed=0)
    space = envs.single_action_space
    drawn = np.random.default_rng(0).uniform(space.low, space.high, (16, worlds, 4)).astype(np.float32)
    actions = [jax.numpy.asarray(each) for each in drawn]

    def fly() -> Any:
        for number in range(steps):
            result = envs.step(actions[number % len(actions)])
        return result[:4]

    return best(fly, repeats=3) / worlds / steps


def depth(xml: str, side: int) -> tuple[float, Any]:
    """A frame and its ranges. The drone stands still, so nothing but the rays is timed."""
    from crazyflow.sim.sensors.depth import build_render_depth_fn

    Path("scene.xml").write_text(xml)
    frames = []
    for worlds in (1, 16):
        sim = crazyflow.Sim(n_worlds=worlds, device="cpu", xml_path=Path("scene.xml").resolve())
        render = build_render_depth_fn(sim.mjx_model, sim.mj_model.camera("eye").id, (side, side))
        frames.append((best(lambda: render(sim), repeats=2) / worlds, render(sim)[0].tolist()))  # noqa: B023
    return min(frames)


def training() -> float:
    from crazyflow_training import seconds_to_learn

    return seconds_to_learn()
