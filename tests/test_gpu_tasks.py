"""An environment on a GPU: the CPU's bits, PyTorch's tensors and streams, and CUDA graphs.

Its models are those of test_gpu.py.
"""

import os
from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Environment, kernel
from test_gpu import compose
from test_tasks import climb, draw, random_actions

pytestmark = [pytest.mark.extras, pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs a GPU")]

WORLDS, STEPS = 1001, 120
GROUNDED = {"goto.nexus:duration": 2, "goto.nexus:floor": -1}
CASES = {
    "goto": ("quad", {"task": "goto", "randomise": 0.2, "set": GROUNDED}),
    "motors": ("yard", {"task": "goto", "action": "motors", "set": GROUNDED}),
    "track": ("quad", {"task": "track", "estimator": "ekf", "set": {"track.nexus:duration": 1}}),
    "race": ("quad", {"task": "race"}),
    "python": ("quad", {"task": kernel.task(climb, start=draw, state={"height": 0.0}, duration=1)}),
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def on_both(case, folder):
    """The GPU's environment, actions with some NaNs, and the CPU's steps."""
    name, options = CASES[case]
    models = os.environ.get("NEXUS_TEST_MODELS")
    model = Path(models, f"{name}.nxm") if models else compose(name, folder)
    cpu, gpu = (Environment(model=model, worlds=WORLDS, device=device, **options) for device in ("cpu", "cuda"))
    actions = random_actions(STEPS, cpu)
    actions[::13, ::17, 0] = np.nan
    assert np.array_equal(cpu.reset(5), gpu.reset(5).cpu())
    return gpu, actions, [cpu.step(action, out=cpu.new_step()) for action in actions]


def assert_equal(steps, wanted):
    for ours, theirs in zip(steps, wanted, strict=True):
        assert [np.array_equal(a.cpu(), b) for a, b in zip(ours, theirs, strict=True)] == [True] * len(ours)


@pytest.mark.parametrize("case", CASES)
def test_steps_have_the_cpus_bits_across_resets(torch, case, tmp_path):
    env, actions, wanted = on_both(case, tmp_path)
    assert sum((step.ending > 0).sum() for step in wanted) > WORLDS
    assert_equal([env.step(action, out=env.new_step()) for action in torch.from_numpy(actions).cuda()], wanted)


def test_a_step_waits_its_turn_on_the_current_stream_and_copies_nothing(torch, tmp_path):
    env, actions, wanted = on_both("goto", tmp_path)
    actions, action = torch.from_numpy(actions).cuda(), torch.zeros(WORLDS, 4, device="cuda")
    steps = [env.new_step() for _ in range(5)]
    torch.cuda._sleep(1)  # loads its kernel
    torch.cuda.synchronize()
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        for number, step in enumerate(steps):
            torch.cuda._sleep(200_000_000)  # cycles: a step out of order would fly the last action
            action.copy_(actions[number])
            assert env.step(action, out=step) is step
    assert not stream.query()
    stream.synchronize()
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == allocations
    assert_equal(steps, wanted[:5])


def test_a_cuda_graph_captures_steps_into_rows_of_a_buffer(torch, tmp_path):
    env, actions, wanted = on_both("goto", tmp_path)
    buffers = [torch.stack([array] * 4) for array in env.new_step()]
    steps = [type(wanted[0])(*(buffer[row] for buffer in buffers)) for row in range(4)]
    held, graph = torch.zeros(4, WORLDS, 4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for action, step in zip(held, steps, strict=True):
            step.final_observation.zero_()
            env.step(action, out=step)
    for first in range(0, STEPS, 4):
        held.copy_(torch.from_numpy(actions[first : first + 4]))
        graph.replay()
        assert_equal(steps, wanted[first : first + 4])
