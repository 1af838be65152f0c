"""On a GPU that is all but full, work either fits or fails with one message, leaks nothing, and succeeds afterwards.

It takes all of the GPU's memory, so run it alone. Its models are those of test_gpu.py and test_frames_gpu.py.
"""

import contextlib
import ctypes
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Environment, RunError, Sim
from shell import ROOT
from test_frames_gpu import model  # noqa: F401
from test_gpu import differentiate, model_of, sim_of

pytestmark = [pytest.mark.extras, pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs a GPU")]
MIB = 1 << 20


class Gpu:
    def __init__(self):
        self.driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert self.driver.cuInit(0) == self.driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        assert self.driver.cuCtxSetCurrent(context) == 0

    def free(self):
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert self.driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    @contextlib.contextmanager
    def leaving(self, mib):
        pointer = ctypes.c_uint64()
        assert self.driver.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(self.free() - mib * MIB)) == 0
        try:
            yield
        finally:
            assert self.driver.cuMemFree_v2(pointer) == 0


@pytest.fixture(scope="module")
def gpu():
    return Gpu()


def flight(folder, _):
    with sim_of("plain", "cuda", 400_000, folder) as sim:
        sim.step(10)
        return sim.outcomes()["hash"]


def gradient(folder, _):
    with sim_of("plain", "cuda", 100_000, folder) as sim:
        return differentiate(sim, "plain")["state/position"]


def episodes(folder, _):
    with Environment(model=model_of("quad", folder), task="race", worlds=400_000, device="cuda") as env:
        return env.actions  # its worlds are allocated by now


def frames(_, model):  # noqa: F811
    with Sim(model=model, controller="external", worlds=4000, device="cuda") as sim:
        sim.step(2)
        return sim.read("camera", 3999).pixels


@pytest.mark.parametrize("work", [flight, gradient, episodes, frames])
def test_in_python(gpu, work, model, tmp_path):  # noqa: F811
    wanted = work(tmp_path, model)
    before, refusals = gpu.free(), 0
    for room in (8, 48, 160, 400):
        with gpu.leaving(room):
            try:
                np.testing.assert_array_equal(work(tmp_path, model), wanted)
            except RunError as error:
                assert "free" in str(error) or "out of memory" in str(error)
                refusals += 1
    assert refusals
    np.testing.assert_array_equal(work(tmp_path, model), wanted)
    assert gpu.free() > before - 8 * MIB


def test_the_command_refuses_a_full_gpu_and_by_default_flies_without_it(gpu, tmp_path):
    def run(device):
        command = [os.environ.get("NEXUS_COMMAND", ROOT / ".venv/bin/nexus"), "run", "--device", device]
        command += ["--model", model_of("plain", tmp_path), "--controller", "pid", "--worlds", "20000"]
        stats = tmp_path / f"{device}.json"
        done = subprocess.run([*command, "--max-steps", "50", "--stats-json", stats], capture_output=True, text=True)
        return done.stderr, done.returncode == 0 and json.loads(stats.read_text())

    with gpu.leaving(8):
        (refusal, flew), (note, on_cpu) = run("cuda"), run("auto")
    assert not flew
    assert "out of memory" in refusal
    assert refusal.count("\n") == 1
    assert "flying on the CPU" in note
    _, on_gpu = run("cuda")
    assert (on_cpu["device"], on_gpu["device"], on_cpu["state_hash"]) == ("cpu", "cuda", on_gpu["state_hash"])
