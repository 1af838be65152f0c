"""Frames on a GPU, against the CPU's.

For a machine with no importer, `python tests/test_frames_gpu.py FOLDER` composes the models, and $NEXUS_TEST_MODELS
names it.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from camera_rig import CORE, RING, SMALL, START, Rig, camera, lidar, moving, thermal
from nexus_uav import Environment, Sim
from shell import ROOT

pytestmark = [pytest.mark.extras, pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs a GPU")]

TUMBLING = moving((3, -1, 0.5), (0.4, -0.3, 1.1))
VARY = {"/vehicle/base.physics:centerOfMass": (-0.1, 0.1)}


def compose(folder):
    rig, path = Rig(folder), folder / "frames.nxm"
    wanted = ("bool nexus:depth = 1", "bool nexus:labels = 1")
    layer = rig.layer(camera(*SMALL, *wanted), thermal(*SMALL), lidar(*RING, f"bool {CORE}instantLidar = 0"))
    files = ["--vehicle", rig.vehicle, "--scene", rig.room, "--layer", layer]
    subprocess.run(
        [os.environ.get("NEXUS_COMMAND", ROOT / ".venv/bin/nexus"), "compose", *files, "-o", path], check=True
    )
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = os.environ.get("NEXUS_TEST_MODELS")
    return Path(folder, "frames.nxm") if folder else compose(tmp_path_factory.mktemp("frames"))


def assert_alike(on_gpu, on_cpu):
    """But for a few rays on edges."""
    tolerance = 2 if on_cpu.dtype == np.uint8 else 1e-3
    assert on_gpu.shape == on_cpu.shape
    assert np.isclose(on_gpu.astype(float), on_cpu, rtol=1e-5, atol=tolerance, equal_nan=True).mean() > 0.99


@pytest.mark.parametrize("delay", [0, 0.06])
def test_frames_of_all_worlds_stay_on_the_gpu_and_are_the_cpus(model, delay):
    torch = pytest.importorskip("torch")
    settings = TUMBLING | {f"{name}.nexus:delay": delay for name in ("camera", "lidar")}
    options = {"model": model, "controller": "external", "start": START, "set": settings, "vary": VARY, "worlds": 600}
    with Sim(**options, device="cuda") as gpu, Sim(**options, device="cpu") as cpu:
        saved = []
        for act in (
            lambda sim: None,
            lambda sim: sim.step(58),
            lambda sim: sim.reset([1, 3, 500]),
            lambda sim: sim.step(20),
            lambda sim: sim.restore(saved[1]),
            lambda sim: sim.step(20),
        ):
            act(gpu), act(cpu)
            saved.append(cpu.snapshot())
            for key in ("camera", "thermal_camera", "lidar"):
                there, here = gpu.frames(key), cpu.frames(key)
                assert_array_equal(there.read_all().time, here.read_all().time)
                assert_array_equal(np.asarray(gpu.signal(key, "number")), np.asarray(cpu.signal(key, "number")))
                for name in here.channels:
                    tensor = torch.from_dlpack(there.array(name))
                    assert tensor.is_cuda
                    assert_alike(tensor.cpu().numpy(), here.array(name))
        depth = torch.from_dlpack(gpu.frames("camera").array("depth"))
        assert depth.data_ptr() == torch.from_dlpack(gpu.frames("camera").array("depth")).data_ptr()
        last = gpu.read("camera", 599).depth
    del gpu, there
    assert_array_equal(depth[599].cpu().numpy(), last)


@pytest.mark.parametrize("delay", [0, 0.06])
def test_by_default_worlds_on_the_cpu_render_on_the_gpu(model, delay):
    settings = TUMBLING | {f"{name}.nexus:delay": delay for name in ("camera", "lidar")}
    options = {"model": model, "controller": "external", "start": START, "set": settings, "vary": VARY, "worlds": 600}
    with Sim(**options) as gpu, Sim(**options, device="cpu") as cpu:
        assert [gpu.receipt["runtime"][key] for key in ("device", "render_device")] == ["cpu", "cuda"]
        for act in (lambda sim: sim.step(58), lambda sim: sim.reset([1, 3, 500]), lambda sim: sim.step(20)):
            act(gpu), act(cpu)
            for key in ("camera", "thermal_camera", "lidar"):
                for name in cpu.frames(key).channels:
                    there, here = (sim.frames(key).array(name) for sim in (gpu, cpu))
                    assert_alike(there, here)
                    assert_alike(there[500], here[500])


def test_a_frame_that_a_tensor_holds_never_changes(model):
    torch = pytest.importorskip("torch")
    with Sim(model=model, controller="external", start=START, set=TUMBLING, worlds=4, device="cuda") as sim:
        kept = []
        for _ in range(4):
            kept.append((torch.from_dlpack(sim.frames("camera").array("depth")), sim.read("camera", 3).depth))
            sim.step(11)
    for tensor, then in kept:
        assert_array_equal(tensor[3].cpu().numpy(), then)


def test_a_run_on_the_gpu_records_its_frames(model, tmp_path):
    options = {"model": model, "controller": "external", "start": START, "worlds": 4, "recorded_world": 2}
    with Sim(**options, device="cuda", record=True, run_dir=tmp_path / "run") as sim:
        sim.sleep(0.1)
        points = sim.read("lidar", 2).points
    content = (tmp_path / "run/frames/lidar/points/000001.ply").read_bytes().split(b"end_header\n")[1]
    assert_array_equal(np.frombuffer(content, "<f4").reshape(-1, 5)[:, :3], points)


def test_an_environments_frames_are_tensors_on_the_gpu(model):
    pytest.importorskip("torch")
    settings = {
        "goto.nexus:duration": 0.06,
        "camera.nexus:rate": 50,
        "lidar.nexus:rate": 50,
        f"lidar.{CORE}instantLidar": True,
    }
    options = {"model": model, "task": "goto", "start": START, "set": settings, "worlds": 300}
    options["frames"] = ["cam/pixels", "cam/depth", "cam/labels", "lidar/ranges"]
    action = np.random.default_rng(0).uniform(-0.5, 0.5, (300, 4)).astype(np.float32)
    with Environment(**options, device="cuda") as gpu, Environment(**options) as cpu:
        gpu.reset(), cpu.reset()
        for _ in range(3):
            there, here = gpu.step(action), cpu.step(action)
            assert_allclose(there.observation.cpu(), here.observation)
            for on_gpu, on_cpu in ((gpu.frames(), cpu.frames()), (gpu.final_frames(there), cpu.final_frames(here))):
                for name, tensor in on_gpu.items():
                    assert tensor.is_cuda
                    assert_alike(tensor.cpu().numpy(), on_cpu[name])
        assert here.truncated.all()


if __name__ == "__main__":
    compose(Path(sys.argv[1]))
