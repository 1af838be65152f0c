"""Trains `goto` in Crazyflow as `nexus train` does by bptt.

The task, the network, the method and the tick are the same. The vehicle is Crazyflow's own.
"""

import time
from functools import partial
from typing import Any

import crazyflow
import jax
import jax.numpy as jnp
import optax
from crazyflow.sim import functional
from jax.scipy.spatial.transform import Rotation

WORLDS, HORIZON, ITERATIONS, WINDOWS, LEARNING_RATE = 32, 40, 500, 5, 0.008
WIDTHS, TICKS, RATE, UNSEEN, EPISODE = (19, 64, 64, 4), 5, 50, 1000, 500
TOP_RATES, RATE_GAINS, CENTRE = jnp.array([6.0, 6, 2]), jnp.array([12.0, 12, 4]), jnp.array([0, 0, 3.5])

Worlds = dict[str, Any]


def directions(key: Any, shape: tuple[int, ...]) -> Any:
    drawn = jax.random.normal(key, shape)
    return drawn / jnp.linalg.norm(drawn, axis=-1, keepdims=True)


class Task:
    def __init__(self, worlds: int) -> None:
        sim = crazyflow.Sim(
            n_worlds=worlds, control=crazyflow.Control.force_torque, freq=TICKS * RATE, force_torque_freq=TICKS * RATE
        )
        self.count, self.blank, self.tick = worlds, sim.data, sim.build_step_fn()
        params = sim.data.params
        self.weight, self.inertia = 9.81 * params.mass.ravel()[0], jnp.diag(params.J.reshape(-1, 3, 3)[0])
        _, linear, square = params.rpm2thrust.ravel()[:3]
        self.hover = (jnp.sqrt(linear**2 + square * self.weight) - linear) / (2 * square)

    def draw(self, key: Any) -> Worlds:
        keys, n = iter(jax.random.split(key, 12)), self.count

        def uniform(low: float, high: float, *shape: int) -> Any:
            return jax.random.uniform(next(keys), (n, *shape), minval=low, maxval=high)

        tilt = jnp.pad(directions(next(keys), (n, 2)), ((0, 0), (0, 1))) * uniform(0, jnp.pi / 6, 1)
        attitude = Rotation.from_rotvec(jnp.array([0, 0, 1]) * uniform(0, 2 * jnp.pi, 1)) * Rotation.from_rotvec(tilt)
        states = self.blank.states.replace(
            pos=CENTRE + uniform(-1, 1, 1, 3),
            quat=attitude.as_quat()[:, None],
            vel=directions(next(keys), (n, 1, 3)) * uniform(0, 1, 1, 1),
            rotor_vel=jnp.full((n, 1, 4), self.hover),
        )
        factors = uniform(0.8, 1.2, 3)
        return {"states": states, "factors": factors, "goal": CENTRE + uniform(-2, 2, 3)} | {
            "integral": jnp.zeros((n, 3)),
            "action": jnp.zeros((n, 4)),
        }

    def data_of(self, worlds: Worlds) -> Any:
        usual, (mass, inertia, thrust) = self.blank.params, worlds["factors"].T[:, :, None, None]
        params = usual.replace(
            mass=usual.mass * mass,
            J=usual.J * inertia[..., None],
            J_inv=usual.J_inv / inertia[..., None],
            rpm2thrust=usual.rpm2thrust * thrust[..., None],
        )
        return self.blank.replace(states=worlds["states"], params=params)

    def step(self, layers: Any, worlds: Worlds, _: None) -> tuple[Worlds, Any]:
        states = worlds["states"]
        gap = worlds["goal"] - states.pos[:, 0]
        square = (gap**2).sum(-1, keepdims=True)
        integral = jnp.clip(worlds["integral"] + gap * 2 / RATE / (1 + 8 * square), -1, 1)
        down = jnp.broadcast_to(jnp.array([0, 0, -1.0]), gap.shape)
        vectors = jnp.stack([states.vel[:, 0] / 2, down, gap / jnp.sqrt(1 + square / 4), integral], 1)
        in_body = (vectors @ Rotation.from_quat(states.quat[:, 0]).as_matrix()).reshape(self.count, -1)
        action = think(layers, jnp.concatenate([in_body, states.ang_vel[:, 0] / 4, worlds["action"]], -1))

        def tick(data: Any, _: None) -> tuple[Any, None]:
            torque = self.inertia * RATE_GAINS * (TOP_RATES * action[:, 1:] - data.states.ang_vel[:, 0])
            wanted = jnp.concatenate([self.weight * (1 + action[:, :1]), torque], -1)
            return self.tick(functional.force_torque_control(data, wanted[:, None]), n_steps=1), None

        states = jax.lax.scan(tick, self.data_of(worlds), length=TICKS)[0].states
        distance = jnp.sqrt(((worlds["goal"] - states.pos[:, 0]) ** 2).sum(-1) + 1e-4)
        motion = (states.vel[:, 0] ** 2).sum(-1) + (states.ang_vel[:, 0] ** 2).sum(-1) + (action**2).sum(-1)
        reward = 2 - distance / 4 + 1 / (1 + 5 * distance) - motion / 100
        reward -= 0.05 * ((action - worlds["action"]) ** 2).sum(-1)
        return worlds | {"states": states, "integral": integral, "action": action}, reward.mean()


def think(layers: Any, values: Any) -> Any:
    for weights, biases in layers[:-1]:
        values = jax.nn.elu(values @ weights + biases)
    return jnp.tanh(values @ layers[-1][0] + layers[-1][1])


def train(task: Task, key: Any) -> Any:
    keys, layers = jax.random.split(key, 5), []
    for i, gain in enumerate((1, 1, 0.01)):
        size = gain * (3 / WIDTHS[i]) ** 0.5
        weights = jax.random.uniform(keys[i], WIDTHS[i : i + 2], minval=-size, maxval=size)
        layers.append((weights, jnp.zeros(WIDTHS[i + 1])))
    adam = optax.adam(lambda i: LEARNING_RATE * jnp.minimum((i + 1) / 20, 1 - i / ITERATIONS), b1=0.7, b2=0.97)

    def loss(layers: Any, worlds: Worlds) -> tuple[Any, Worlds]:
        worlds, rewards = jax.lax.scan(partial(task.step, layers), worlds, length=HORIZON)
        return -rewards.sum(), worlds

    def iterate(carried: Any, iteration: Any) -> tuple[Any, None]:
        layers, moments, worlds = carried
        gradient, worlds = jax.grad(loss, has_aux=True)(layers, worlds)
        change, moments = adam.update(gradient, moments)
        anew = ((iteration + jnp.arange(WORLDS)) % WINDOWS == 0) | (worlds["states"].pos[:, 0, 2] < 0.3)
        drawn = task.draw(jax.random.fold_in(keys[3], iteration))
        worlds = jax.tree.map(lambda new, old: jnp.where(anew, new.T, old.T).T, drawn, worlds)
        return (optax.apply_updates(layers, change), moments, worlds), None

    return jax.lax.scan(iterate, (layers, adam.init(layers), task.draw(keys[4])), jnp.arange(ITERATIONS))[0][0]


def evaluate(task: Task, layers: Any, key: Any) -> Any:
    worlds, _ = jax.lax.scan(partial(task.step, layers), task.draw(key), length=EPISODE)
    return (jnp.linalg.norm(worlds["goal"] - worlds["states"].pos[:, 0], axis=-1) < 0.1).mean()


def seconds_to_learn() -> float:
    """Once compiled."""
    compiled = jax.jit(partial(train, Task(WORLDS))).lower(jax.random.key(1)).compile()
    began = time.perf_counter()
    learned = jax.block_until_ready(compiled(jax.random.key(1)))
    seconds = time.perf_counter() - began
    assert jax.jit(partial(evaluate, Task(UNSEEN)))(learned, jax.random.key(2)) >= 0.99, "it did not learn"
    return seconds
