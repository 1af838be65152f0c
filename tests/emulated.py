"""The same bits on other processors, under QEMU. `make arm` runs those of aarch64, and `make compare` the others."""

import itertools
import platform
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from conftest import COMMAND, ROOT
from nexus_uav import Sim
from test_policy import read_policy
from test_same_bits import FEATURES, HASHES, batch, hash_of, worlds

ARM_BUILD = ROOT / "build/arm"
ARM = ["qemu-aarch64", "-L", ROOT / "build/arm-sysroot", "-cpu", "cortex-a53"]  # the first version of the architecture
PROCESSORS = {
    "aarch64": [*ARM, ARM_BUILD / "bin/nexus"],
    "no_avx512": ["qemu-x86_64", "-cpu", "Haswell,check=off", COMMAND],
    "no_avx": ["qemu-x86_64", "-cpu", "Nehalem,check=off", COMMAND],
}
X86 = pytest.mark.parametrize("processor", ["no_avx512", "no_avx"])
PLANNED = [name for name, (_, _, flags) in FEATURES.items() if "mpc" in flags]  # minutes each, at their full length
HOP = ("--waypoint", "0,0,1")


@pytest.fixture(params=PROCESSORS)
def processor(request):
    return request.param


@pytest.fixture
def emulated(processor, tmp_path):
    """The command, as that processor runs it."""
    words = PROCESSORS[processor]
    if not shutil.which(words[0]) or platform.machine() != "x86_64":
        pytest.skip(f"needs {words[0]}, on x86-64")
    script = tmp_path / "emulated"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    script.chmod(0o700)
    return script


@pytest.fixture
def compose(nexus, tmp_path):
    def run(vehicle, scene):
        model = tmp_path / "composed.nxmodel"
        done = nexus("compose", "--vehicle", vehicle, "--scene", scene, "-o", model)
        assert done.returncode == 0, done.stderr
        return model

    return run


@pytest.mark.parametrize("lanes", [1, 8])
@pytest.mark.parametrize("feature", [name for name in FEATURES if name not in PLANNED])
def test_each_feature_has_its_pinned_hash_from_a_model_file(fly, compose, emulated, feature, lanes):
    def fly_the_model(*flags, vehicle, scene):
        return fly(*flags, "--lanes", lanes, model=compose(vehicle, scene), command=emulated)

    assert hash_of(fly_the_model, feature) == HASHES[feature]


@pytest.mark.parametrize("feature", PLANNED)
def test_the_first_plans_agree(fly, emulated, feature):
    vehicle, scene, flags = FEATURES[feature]
    flags = (*flags, *HOP, "--max-steps", 30)
    ours, theirs = (fly(*flags, vehicle=vehicle, scene=scene, command=command) for command in (COMMAND, emulated))
    assert theirs.stats["state_hash"] == ours.stats["state_hash"]


@pytest.mark.parametrize("vehicle", ["quad", "hexa"])
def test_each_world_agrees_on_lanes_and_alone(fly, emulated, vehicle):
    ours = worlds(fly(*batch(vehicle), "--worlds", 19, vehicle=vehicle))
    assert worlds(fly(*batch(vehicle), "--worlds", 19, vehicle=vehicle, command=emulated)) == ours
    assert worlds(fly(*batch(vehicle), "--first-world", 18, vehicle=vehicle, command=emulated)) == ours[18:]


def test_training_gives_the_same_weights(nexus, emulated, tmp_path):
    weights = []
    for command, file in ((COMMAND, tmp_path / "ours.safetensors"), (emulated, tmp_path / "theirs.safetensors")):
        sizes = ("--iterations", 2, "--worlds", 16, "--horizon", 8, "--set", "goto.nexus:duration=0.08")
        done = nexus("train", "--vehicle", "quad", "--task", "goto", *sizes, "-o", file, command=command)
        assert done.returncode == 0, done.stderr
        weights.append({name: tensor.tobytes() for name, tensor in read_policy(file)[1].items()})
    assert weights[0] == weights[1]


def test_the_fake_of_px4_flies_alike(fly, emulated):
    flags = ("--fake", "px4_sitl", "--max-steps", 250)
    assert fly(*flags, command=emulated).stats["state_hash"] == fly(*flags).stats["state_hash"]


def test_a_snapshot_crosses_to_aarch64(compose, tmp_path):
    model, snapshot = compose("quad", "empty"), tmp_path / "snapshot"
    with Sim(model=model, controller="pid", estimator="ekf", worlds=11, max_steps=1000) as sim:
        sim.sleep(1)
        sim.snapshot(snapshot)
        sim.sleep(1)
        ours = [f"{world:016x}" for world in sim.outcomes()["hash"]]
    theirs = subprocess.check_output([*ARM, ARM_BUILD / "resume", model, snapshot, "11", "250"], text=True, timeout=120)
    assert len(set(ours)) == 11
    assert theirs.split() == ours


@X86
def test_pictures_and_scans_are_alike(fly, emulated):
    sizes = itertools.product(("FpvCam", "Thermal"), ("width=64", "height=48"))
    small = [f"--set=/quad/gimbal_head/{camera}.nexus:{size}" for camera, size in sizes]
    flags = (*HOP, *small, "--start", "0,0,1", "--max-steps", 25, "--record")
    flights = [fly(*flags, vehicle="quad_fpv", scene="slalom", command=command) for command in (COMMAND, emulated)]
    for channel in ("pixels", "grey"):
        ours, theirs = (np.asarray(Image.open(first_frame(flight, channel)), float) for flight in flights)
        assert ours.std() > 1
        assert np.isclose(ours, theirs, atol=2).mean() > 0.98
    ours, theirs = (first_frame(flight, "points").stat().st_size for flight in flights)
    assert ours > 10_000
    assert theirs == pytest.approx(ours, rel=0.01)


def first_frame(flight, channel):
    return min(flight.folder.glob(f"frames/*/{channel}/*"))


@pytest.mark.parametrize("processor", ["no_avx512"])
def test_nmpc_flies(fly, emulated):
    ours, theirs = (
        fly(*HOP, "--max-steps", 100, "--record", controller="nmpc", command=each) for each in (COMMAND, emulated)
    )
    assert np.allclose(
        ours["vehicle/body/airframe"]["position"], theirs["vehicle/body/airframe"]["position"], atol=1e-5
    )


@pytest.mark.parametrize("processor", ["aarch64", "no_avx"])
def test_nmpc_is_refused_without_its_blasfeo(refusal, emulated):
    assert "BLASFEO" in refusal(*HOP, controller="nmpc", command=emulated)


@pytest.mark.parametrize("processor", ["aarch64"])
def test_cameras_are_refused_without_embree(refusal, emulated):
    assert "needs Embree 4" in refusal(*HOP, vehicle="quad_fpv", command=emulated)


def test_the_lanes_of_aarch64_are_neon():
    [lanes] = ARM_BUILD.glob("**/*_controller_pid_c.PORTABLE.c.o")
    code = subprocess.check_output(["aarch64-linux-gnu-objdump", "--disassemble", lanes], text=True)
    operands = re.findall(r"\tf(?:add|sub|mul|div|ml[as]|madd|sqrt|cm\w+)\t([sv])\d", code)
    assert operands.count("v") > 20 * operands.count("s")
