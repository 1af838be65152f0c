"""The method ppo: its parts against their definitions, and `nexus train --method ppo`."""

import importlib
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conftest import COMMAND
from nexus_uav import Environment, kernel, train
from nexus_uav.environment import Step
from test_policy import read_policy
from test_tasks import climb, draw
from test_training import GOTO, success, weights

pytestmark = pytest.mark.extras
PPO = (*GOTO, "--method", "ppo")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def ppo(torch):
    return importlib.import_module("nexus_uav.training.ppo")


def learner_of(ppo, settings=None, **changes):
    recipe = replace(ppo.RECIPES["cpu"], worlds=32, horizon=12, **changes)
    learner = ppo.Learner(Environment("quad", task="goto", worlds=32, set=settings), [19, 16, 8, 4], recipe, 1)
    learner.start_episodes(0)
    return learner


def test_our_elu_has_the_values_and_slopes_of_pytorchs(torch):
    elu = importlib.import_module("nexus_uav.training.ppo_networks").elu
    values = torch.tensor([-1e30, -100, 0, 100, 1e30, *np.linspace(-5, 5, 100)], dtype=torch.float32).requires_grad_()
    found, wanted = elu(values), torch.nn.functional.elu(values)
    assert_allclose(found.detach(), wanted.detach(), atol=2e-7)
    assert_allclose(*(torch.autograd.grad(each.sum(), values)[0] for each in (found, wanted)), atol=2e-7)


def test_advantages_are_the_sums_that_define_them(torch, ppo):
    draws, horizon, discount, smoothing = np.random.default_rng(1), 9, 0.9, 0.7
    reward, final, values = (draws.normal(size=(horizon + more, 40)) for more in (0, 0, 1))
    terminated, truncated = draws.random((2, horizon, 40)) < 0.2
    wanted = np.zeros_like(reward)
    for first, world in np.ndindex(reward.shape):
        for step in range(first, horizon):
            at = step, world
            onward = 0 if terminated[at] else final[at] if truncated[at] else values[step + 1, world]
            error = reward[at] + discount * onward - values[at]
            wanted[first, world] += (discount * smoothing) ** (step - first) * error
            if terminated[at] or truncated[at]:
                break
    steps = Step(None, *map(torch.tensor, (reward, terminated, truncated)), None, None, None)
    found = ppo.estimate_advantages(steps, torch.tensor(values), torch.tensor(final), discount, smoothing)
    assert_allclose(found, wanted, atol=1e-6)


def test_the_objective_gains_nothing_past_the_clip(torch, ppo):
    logs = torch.tensor([*np.log([1.1, 1.3, 0.7, 1.3, 0.7]), 1000], requires_grad=True)
    ppo.clipped_loss(logs, torch.tensor([1.0, 1, 1, -1, -1, 1]), 0.2).backward()
    assert_allclose(6 * logs.grad, [-1.1, 0, -0.7, 1.3, 0, 0], atol=1e-6)


def test_a_network_descends_as_pytorchs_adam_does(torch, ppo):
    draws = torch.Generator().manual_seed(1)
    ours = ppo.Network([3, 5, 2], "elu", 1, torch.zeros(0), draws)
    theirs = torch.nn.Sequential(torch.nn.Linear(3, 5), torch.nn.ELU(), torch.nn.Linear(5, 2))
    torch.nn.utils.vector_to_parameters(ours.vector.clone(), theirs.parameters())
    adam = torch.optim.Adam(theirs.parameters(), 0.01, (0.9, 0.99))
    for size in (0.1, 10) * 10:  # of which the large are clipped
        inputs = size * torch.randn(8, 3, generator=draws)
        ours.descend(ours(inputs).square().mean(), torch.tensor(0.01))
        adam.zero_grad()
        theirs(inputs).square().mean().backward()
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        adam.step()
    assert_allclose(ours.vector, torch.nn.utils.parameters_to_vector(theirs.parameters()).detach(), atol=1e-5)


def test_the_scales_change_no_action_or_value_and_the_export_holds_them(torch, ppo):
    learner, seen = learner_of(ppo, learning_rate=0), torch.linspace(-1, 2, 5 * 19).view(5, 19)
    with torch.no_grad():
        actions, values = learner.actor(seen), learner.value(seen)
        learner.iterate(0)
        learner.iterate(1)
        assert (learner.seen(seen) - seen).abs().max() > 1
        assert_allclose(learner.value(learner.seen(seen)), values, atol=1e-4)
    for matrix, vector, activation in ppo.export(learner.actor, learner.seen):
        seen = getattr(torch.nn.functional, activation, torch.clone)(
            seen @ torch.tensor(matrix).T + torch.tensor(vector)
        )
    assert_allclose(seen, actions, atol=1e-6)


@pytest.mark.parametrize(("ending", "worth"), [({"duration": 0.4}, 2 / (1 - 0.8)), ({"floor": 100}, 2)])
def test_a_truncated_episode_is_worth_what_would_follow_and_a_terminated_one_is_not(torch, ppo, ending, worth):
    settings = {f"{name}Weight": 0 for name in ("rate", "effort", "change", "distance", "near", "speed")} | ending
    learner = learner_of(ppo, {f"goto.nexus:{name}": value for name, value in settings.items()}, discount=0.8, epochs=1)
    for iteration in range(50):
        learner.iterate(iteration)
    values = learner.value(learner.seen(torch.tensor(learner.env.reset(5))))
    assert values.mean().item() == pytest.approx(worth, rel=0.03)


@pytest.mark.hands_over
def test_the_command_learns_goto(torch, nexus, tmp_path):
    assert success(nexus(*PPO, "--iterations", 80, cwd=tmp_path, env={"NEXUS_PYTHON": sys.executable})) >= 99


def test_it_learns_a_task_in_python(torch, tmp_path):
    task = kernel.task(climb, start=draw, state={"height": 0.0}, duration=4)
    facts = train("hexa", task=task, method="ppo", output=tmp_path / "p.safetensors", iterations=40)
    assert facts.earned > 180  # of 200


def test_threads_change_no_weight_and_the_seed_does(torch, tmp_path):
    def trained(threads, **more):
        torch.set_num_threads(threads)
        output = tmp_path / "p.safetensors"
        train("quad", task="race", method="ppo", output=output, overwrite=True, iterations=2, threads=threads, **more)
        assert torch.get_num_threads() == threads
        return weights(output)

    assert_array_equal(trained(1), trained(2))
    assert not np.allclose(trained(1), trained(1, seed=0))


def test_a_learner_goes_on_from_its_state_with_the_same_bits(ppo):
    first, second = learner_of(ppo), learner_of(ppo)
    for iteration in range(3):
        first.iterate(iteration)
    second.restore(first.state())
    for learner in first, second:
        learner.start_episodes(3)
        learner.iterate(3)
    for name, array in first.state().items():
        assert_array_equal(second.state()[name], array, name)


@pytest.mark.hands_over
def test_it_resumes_after_ctrl_c_with_what_it_had_learnt(torch, nexus, tmp_path, monkeypatch):
    monkeypatch.setenv("NEXUS_PYTHON", sys.executable)
    flags, checkpoint = [*PPO, "--iterations", "40", "--worlds", "64"], tmp_path / "p.checkpoint"
    with subprocess.Popen([COMMAND, *flags, "--checkpoint-every", "1e-6"], cwd=tmp_path, stdout=subprocess.PIPE) as run:
        while not checkpoint.exists() and run.poll() is None:
            time.sleep(0.001)
        run.send_signal(signal.SIGINT)
        assert b"Add --resume" in run.communicate(timeout=60)[0]
    assert run.returncode == 130
    assert "--horizon 32" in nexus(*flags, "--resume", "--horizon", 9, cwd=tmp_path).stderr
    restored, module = [], importlib.import_module("nexus_uav.training.ppo")
    restore = module.Learner.restore
    monkeypatch.setattr(module.Learner, "restore", lambda *given: (restored.append(given[1]), restore(*given)))
    output = tmp_path / "p.safetensors"
    facts = train("quad", task="goto", method="ppo", output=output, iterations=40, worlds=64, resume=True)
    assert (facts.done, facts.steps, checkpoint.exists()) == (40, 40 * 64 * 32, False)
    assert restored[0]["actor.moments"].any()


def test_one_step_of_one_world_trains_and_too_many_are_refused(torch, tmp_path):
    asked = {"task": "goto", "method": "ppo", "output": tmp_path / "p.safetensors"}
    with pytest.raises(ValueError, match="--worlds 100000 --horizon 1000: an iteration of ppo holds at most"):
        train("quad", worlds=100_000, horizon=1000, **asked)
    train("quad", worlds=1, horizon=1, iterations=3, **asked)
    assert np.isfinite(weights(asked["output"])).all()


def test_without_pytorch_it_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "nexus_uav.training.ppo", raising=False)
    with pytest.raises(ImportError, match="pip install torch"):
        train("quad", task="goto", method="ppo", output=tmp_path / "p.safetensors")


@pytest.mark.hands_over
def test_the_command_takes_what_vary_does_and_keeps_its_spelling(torch, nexus, tmp_path):
    flags = [*PPO, "--iterations", "1", "--worlds", "8", "--vary", "/quad/airframe.physics:mass=choice(1.3:1.4:1.5)"]
    success(nexus(*flags, "--overwrite", cwd=tmp_path))
    assert read_policy(tmp_path / "p.safetensors")[0]["origin"]["command"] == shlex.join(["nexus", *flags])
