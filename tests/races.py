"""Each threaded path, in the build that `make race` makes with ThreadSanitizer. Kernels on lanes are not watched."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from camera_rig import RING, SMALL, camera, lidar
from px4_rig import FAKE, HOP, loopback_only
from sweep_rig import PLANTED
from test_fuzz import compose
from usd_text import BODY, over, write

BUILD = Path(os.environ["NEXUS_RACE_BUILD"])
OPTIONS = "halt_on_error=1:exitcode=66:second_deadlock_stack=1:intercept_tls_get_addr=0"  # the Makefile says why
UNSEEN = "race:libnexus-embree.so\nrace:libnexus-tbb.so\n"  # these order their threads in code that is not watched
THREADS = ("--threads", 3, "--device", "cpu")
PID = ("run", "--model", "quad.nxmodel", "--controller", "pid", *HOP)


@pytest.fixture(scope="module")
def models(nexus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    late = "float nexus:delay = 0.05"
    layer = write(folder / "sensors.usda", over(BODY, f"{camera(*SMALL, late)}\n{lidar(*RING)}"))
    for name, flags in (("quad", ()), ("seeing", ("--layer", layer))):
        compose(nexus, folder / f"{name}.nxmodel", "quad", "empty", *flags)
    return folder


@pytest.fixture
def watch(models, tmp_path):
    for model in models.glob("*.nxmodel"):
        (tmp_path / model.name).symlink_to(model)
    (tmp_path / "unseen").write_text(UNSEEN)
    usual = {"TZ": "UTC0"}  # without which glibc reads it again and again, under a lock that is not watched
    usual |= {
        "TSAN_OPTIONS": f"{OPTIONS}:suppressions='{tmp_path}/unseen'",
        "NEXUS_TEST_MODEL": models / "quad.nxmodel",
    }

    def run(*args, program="bin/nexus", code=0, **env):
        env = {**os.environ, **usual, **env}
        with loopback_only():
            words = [BUILD / program, *map(str, args)]
            done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return str(path)


def test_a_race_is_found(watch):
    assert "data race" in watch("mistake", program="nexus_uav/tests/test_threads", code=66).stderr


@pytest.mark.parametrize("name", ["threads", "child", "serial"])
def test_c_tests(watch, name):
    watch(program=f"nexus_uav/tests/test_{name}")


@pytest.mark.parametrize("lanes", [1, 8])
def test_the_pool_and_history_files(watch, lanes):
    watch(
        *PID,
        "--repeat",
        "--worlds",
        50,
        "--lanes",
        lanes,
        "--max-steps",
        1500,
        "--record",
        *THREADS,
        NEXUS_CPU="portable",
    )


def test_rollers_steppers_and_bptt(watch):
    task = ("--task", "goto", "--set", "goto.nexus:duration=0.1", "--hidden", 8, "--iterations", 3, "--horizon", 4)
    watch("train", "--model", "quad.nxmodel", *task, "--worlds", 64, *THREADS, "-o", "p.safetensors")


@pytest.mark.parametrize("more", [("--worlds", 3, *THREADS), ("--renderer", "blender", "--fake", "blender")])
def test_the_darkroom_and_frame_files(watch, more):
    watch("run", "--model", "seeing.nxmodel", "--controller", "pid", "--max-steps", 200, "--record", *more)


def test_the_feed(watch, tmp_path):
    writer = script(tmp_path / "python", "echo; cat > $3")
    flight = ("--model", "seeing.nxmodel", "--controller", "pid", "--max-steps", 2000, "--rtf", 0)
    watch("run", *flight, "--log", "--view", NEXUS_PYTHON=writer)
    assert (tmp_path / "save").stat().st_size > 1e5


def test_a_sweeps_ledger(watch, tmp_path):
    (tmp_path / "s.yaml").write_text(PLANTED.replace("vehicle: quad", "model: quad.nxmodel"))
    watch("sweep", "s.yaml", "--worlds", 10000, "--chunk", 2500, "--run-dir", "swept")


def test_scenarios_side_by_side_under_the_fake(watch, tmp_path):
    for name in "abc":
        text = "model: quad.nxmodel\ncontroller: px4\nwaypoints: [[0, 0, 2]]\nchecks: {px4_enters: Mission}\n"
        (tmp_path / f"{name}.yaml").write_text(text + "duration: 60\n")
    watch("test", "a.yaml", "b.yaml", "c.yaml", "--jobs", 3, *FAKE)


def test_a_px4s_console_and_heartbeats(watch, tmp_path):
    """Ticks come so slowly that the HIL link's own thread speaks between them."""
    script(tmp_path / "px4/etc/init.d-posix/rcS", "")
    script(tmp_path / "px4/bin/px4", f'exec "{sys.executable}" "{Path(__file__).with_name("px4_mock.py")}" "$@"')
    flight = ("--model", "quad.nxmodel", "--max-steps", 100, "--rtf", 0.3, "--log")
    writer = script(tmp_path / "python", "echo; cat > $3")
    watch("run", *flight, NEXUS_PX4_SITL_REF=str(tmp_path / "px4"), NEXUS_PYTHON=writer)
