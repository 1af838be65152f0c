"""The method ppo on a GPU. Its models are those of test_gpu.py."""

import importlib
from dataclasses import replace
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from nexus_uav import Environment
from test_gpu import model_of

pytestmark = [pytest.mark.extras, pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs a GPU")]


def test_graphs_give_the_bits_of_plain_launches_and_a_restored_state_goes_on(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    ppo = importlib.import_module("nexus_uav.training.ppo")
    recipe = replace(ppo.RECIPES["cuda"], worlds=1001, horizon=7)
    flight = {"model": model_of("quad", tmp_path), "task": "goto", "set": {"goto.nexus:duration": 0.2}}

    def learner():
        return ppo.Learner(Environment(worlds=1001, device="cuda", **flight), [19, 64, 64, 4], recipe, 1)

    def go_on(learner, first):
        learner.start_episodes(first)
        for iteration in range(first, first + 4):
            learner.iterate(iteration)
        return learner.state()

    replayed = learner()
    halfway, last = go_on(replayed, 0), go_on(replayed, 4)
    monkeypatch.setattr(ppo, "_Replayed", lambda work: work)
    plain = learner()
    plain.restore(halfway)
    for name, array in go_on(plain, 4).items():
        assert_array_equal(array, last[name], name)
        assert name.endswith("deviation") or (array != halfway[name]).any(), name
