"""Environments, training and trained policies, on two cores."""

import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import nexus_uav.gym
import subjects
from flights import cost_row, flight_row, tour
from nexus_uav.examples._common import path
from nexus_uav.examples.goto_policy import WAYPOINTS
from rivals import ask
from rows import COMMAND, PYTHON, Rival, Row, counted
from timing import best, need, nexus, pinned, scratch, timed

CORES = 2
SEEDS, SUCCESS, NETWORK = range(1, 9), 99, "64 × 64 network"
ENVIRONMENT: dict[str, Any] = {"randomise": 0.2, "dt": 0.002, "set": {"goto.nexus:rate": 100}}
GUSTY: dict[str, Any] = {
    "estimator": "ekf",
    "set": {"scene.nexus:wind": (3, 0, 0)},
    "vary": {"/quad/airframe.physics:mass": (1.51, 1.5101)},  # 10% of the whole vehicle more
}


def step_seconds(worlds: int, steps: int, device: str = "cpu", **options: Any) -> float:
    """Of one world, with random actions."""
    envs = gymnasium.make_vec("nexus/Goto-v0", worlds, device=device, **ENVIRONMENT, **options)
    envs.reset(seed=0)
    drawn: Any = np.random.default_rng(0).uniform(-1, 1, (16, worlds, 4)).astype(np.float32)
    actions = list(importlib.import_module("torch").from_numpy(drawn).cuda() if device == "cuda" else drawn)

    def fly(count: int) -> int:
        for number in range(count):
            result = envs.step(actions[number % len(actions)])
        return int(result[2].sum())  # which waits for a GPU

    fly(300)  # so that episodes end at their usual pace
    spent = best(fly, steps)
    assert any(fly(1) for _ in range(5000)), "no episode ended, so the timing has no resets"
    envs.close()
    return spent / worlds / steps


def environments() -> Iterator[Row]:
    for worlds, steps in ((3, 300), (64, 300), (4096, 100), (65_536, 10)):
        rival = Rival("Crazyflow", ask("crazyflow", "gym_step", worlds, steps))
        yield cost_row("Gymnasium steps", worlds, {PYTHON: step_seconds(worlds, steps)}, rival, times=10)


class Trained(NamedTuple):
    policy: Path
    success: float  # %
    training: float  # s
    whole: float  # s, of the command


def train(*flags: object, vehicle: object = "quad", task: str = "goto", action: str = "rates") -> Trained:
    """`vehicle` may be a model file."""
    policy = scratch("policy.safetensors")
    words = ["--model" if str(vehicle).endswith(".nxm") else "--vehicle", vehicle, "--task", task, *flags, "-o", policy]
    whole, said = timed(nexus, "train", *words, "--set", f"{task}.nexus:action={action}")
    training, success = map(float, re.findall(r"in ([\d.]+)(?: s|%)", said))
    return Trained(policy, success, training, whole)


def success_row(work: str, trainings: list[Trained], least: float = SUCCESS) -> Row:
    success = {COMMAND: min(each.success for each in trainings)}
    return Row(f"{work}, success", counted(len(trainings), "seed"), success, "%", least=least)


def final_error(policy: Path | None, **options: Any) -> float:
    """In m, of the true position. The mission must finish."""
    with nexus_uav.Sim(
        "quad", scene="empty", controller="policy", policy=policy, waypoints=WAYPOINTS, **options
    ) as sim:
        sim.run()
        assert sim.outcomes()["ending"][0] == "finished", f"it did not arrive with {options}"
    return float(np.linalg.norm(path(sim)[-1] - WAYPOINTS[-1]))


def bptt() -> Iterator[Row]:
    train("--iterations", 1)  # which caches the model
    trainings = [train("--seed", seed) for seed in SEEDS]
    yield success_row("`bptt` on `goto`", trainings)
    policies = [None, *(each.policy for each in trainings)]
    for work, most, options in (
        ("Final error", 0.01, {}),
        ("The same behind `ekf`, 10% heavier, in 3 m/s", 0.25, GUSTY),
    ):
        error = max(final_error(policy, **options) for policy in policies)
        yield Row(work, counted(len(policies), "network"), {PYTHON: error}, "m", most=most)
    rival, whole = (
        Rival("Crazyflow, once compiled", ask("crazyflow", "training")),
        max(each.whole for each in trainings),
    )
    yield Row("`bptt` on `goto`, the whole command", NETWORK, {COMMAND: whole}, "s", rival, times=5, most=1)


def other_trainings() -> Iterator[Row]:
    for work, size, flags, options in (
        ("`goto`", "16 × 16 network", ("--hidden", "16,16"), {}),
        ("`goto`", "128 × 128 network", ("--hidden", "128,128"), {}),
        ("`goto`, motor commands", NETWORK, (), {"action": "motors"}),
        ("`goto`, with 12 rotors", NETWORK, (), {"vehicle": subjects.twelve_rotors()["vehicle"]}),
        ("`track`", NETWORK, (), {"task": "track"}),
        ("`race`", NETWORK, (), {"task": "race"}),
    ):
        trained = train(*flags, **options)
        assert trained.success >= 90, f"{work} reached only {trained.success}%"
        yield Row(f"`bptt` on {work}, the whole command", size, {COMMAND: trained.whole}, "s")


def ppo_rows(seeds: range, *flags: object, most: float, rival: Rival | None = None, **options: Any) -> Iterator[Row]:
    need(importlib.util.find_spec("torch"), "PyTorch is not installed")
    trainings = [train("--method", "ppo", "--seed", seed, *flags, **options) for seed in seeds]
    work, size = (
        f"`ppo` on `goto`{', motor commands' * (options.get('action') == 'motors')}",
        counted(len(seeds), "seed"),
    )
    yield success_row(work, trainings)
    yield Row(f"{work}, training", size, {COMMAND: max(each.training for each in trainings)}, "s", rival, most=most)
    yield Row(f"{work}, the whole command", counted(1, "seed"), {COMMAND: trainings[0].whole}, "s")


def policies() -> Iterator[Row]:
    with pinned(1):
        for worlds in (1, 4096):
            yield flight_row("The tour under `policy`, on one core", tour(subjects.quad(), worlds, controller="policy"))


BENCHES = (environments, bptt, other_trainings, policies)
