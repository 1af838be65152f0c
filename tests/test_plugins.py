"""Plugins that a launch names: the example rangefinder, and libraries that are not fit to load."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Sim
from shell import ROOT

EXAMPLE = ROOT / "examples/rangefinder"
SENSOR = "/quad/airframe/Range"


@pytest.fixture(scope="module")
def package(nexus):
    return Path(nexus("config").stdout.strip())


@pytest.fixture(scope="module")
def rangefinder(package, tmp_path_factory):
    """The flags that mount it."""
    build = tmp_path_factory.mktemp("rangefinder")
    subprocess.run(["cmake", "-GNinja", "-S", EXAMPLE, "-B", build, f"-DCMAKE_PROGRAM_PATH={package}/bin"], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return "--library", build / "plugin.so", "--layer", EXAMPLE / "layer.usda"


def true_distance(flight):
    """The layer's site, in the body's forward-right-down axes, has beams 30 degrees from their third."""
    body = flight["vehicle/body/airframe"]
    x, y, z, w = body["orientation"].astype(float).T
    up = np.stack([2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)], axis=1)
    descents = -up @ np.array([(1, 0, 3**0.5), (0, 1, 3**0.5), (-1, 0, 3**0.5), (0, -1, 3**0.5)]).T / 2
    return (body["position"][:, 2] + up @ (0.1, 0, 0.02))[:, None] / descents, -up[:, 2]


def test_the_rangefinder(fly, rangefinder):
    def ranges(*values):
        sets = [word for value in values for word in ("--set", f"{SENSOR}.nexus:{value}")]
        flight = fly(*rangefinder, "--waypoint", "0,0,2", "--waypoint", "8,5,4", "--record", *sets)
        return flight["vehicle/sensors/range/beams"], *true_distance(flight)

    exact, truth, cosine = ranges("noise=0", "rate=0", "maxRange=3")
    assert cosine.min() < 0.97
    assert 0.1 < (truth < 3).mean() < 0.9
    assert exact["distances"] == pytest.approx(np.minimum(truth, 3), abs=1e-5)

    noisy, truth, _ = ranges("noise=0.02")
    fresh = np.flatnonzero(np.diff(noisy["time"])) + 1
    assert np.diff(noisy["time"][fresh]) == pytest.approx(1 / 50)
    assert np.count_nonzero(np.diff(noisy["distances"][:, 0])) <= len(fresh)
    error = (noisy["distances"] - truth)[fresh]
    assert abs(error.mean()) < 0.004
    assert error.std() == pytest.approx(0.02, rel=0.15)

    def hash_of(*flags):
        return fly(*rangefinder, "--max-steps", 300, *flags).stats["state_hash"]

    assert hash_of("--lanes", 1) == hash_of("--lanes", 8, "--worlds", 9) != hash_of("--set", f"{SENSOR}.nexus:noise=1")


def test_a_replay_takes_the_same_library_from_the_user_alone(fly, nexus, rangefinder, tmp_path):
    first = fly(*rangefinder, "--max-steps", 5).folder
    assert "give --library yourself" in nexus("run", "--receipt", first).stderr
    for name, added, said in (("same.so", b"", ""), ("other.so", b"\0", "other.so differs")):
        (tmp_path / name).write_bytes(rangefinder[1].read_bytes() + added)
        done = nexus("run", "--receipt", first, "--library", tmp_path / name)
        assert (done.returncode, said in done.stderr) == (len(added), True), done.stderr


def test_a_script_names_a_library(rangefinder):
    _, library, _, layer = rangefinder
    with Sim("quad", scene="empty", controller="pid", layer=layer, libraries=library) as sim:
        sim.step()
    assert "vehicle/sensors/range/beams" in sim


HEAD = "#include <nexus/plugin.h>\n"
ROW = 'static const nx_component row = {"ProbeAPI", "probe", "Gprim", .role = NX_ROLE_SENSOR};\n'
UNFIT = {
    "no plugin": ("int answer = 42;", "this library is no plugin; export its components with NX_PLUGIN"),
    "version": (f"{HEAD}#undef NX_ABI_VERSION\n#define NX_ABI_VERSION 999\n{ROW}NX_PLUGIN(&row);", "ABI version 999"),
    "size": (f"{HEAD}{ROW}#define nx_port char[3]\nNX_PLUGIN(&row);", "its nx_port has 3 bytes"),
    "signal": (f"{HEAD}{ROW}#define nx_imu_sample char[3]\nNX_PLUGIN(&row);", "its nx_imu_sample has 3 bytes"),
    "symbol": ("extern int nx_from_the_future; int *use = &nx_from_the_future;", "nx_from_the_future"),
    "row": (HEAD + ROW.replace("ProbeAPI", "Probe API") + "NX_PLUGIN(&row);", "component 1 of its NX_PLUGIN"),
}


def compile_library(package, source, path):
    command = ["cc", "-shared", "-fPIC", f"-I{package}/include", "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize("case", UNFIT)
def test_an_unfit_library_is_refused_by_name(refusal, package, tmp_path, case):
    source, reason = UNFIT[case]
    compile_library(package, source, tmp_path / "unfit.so")
    message = refusal("--library", "unfit.so", cwd=tmp_path)
    assert message.startswith("nexus: unfit.so: ")
    assert reason in message


def test_a_file_that_is_no_library_is_refused(refusal):
    assert "layer.usda: it cannot be loaded" in refusal("--library", EXAMPLE / "layer.usda")
    assert "libm.so.6: no such file" in refusal("--library", "libm.so.6")


def test_a_library_rebuilt_under_a_process_is_refused(package, tmp_path):
    """Its old code would fly, under the new file's hash."""
    for name in "first.so", "second.so":
        compile_library(package, f"{HEAD}{ROW}NX_PLUGIN(&row);", tmp_path / name)
    script = """
import ctypes, os, nexus_uav
write = ctypes.CDLL(nexus_uav.__path__[0] + "/lib/libnexus.so").nx_write_schema_plugin
error = ctypes.create_string_buffer(2048)
assert write(b"first.so", b"schemas", error) == 0
os.replace("second.so", "first.so")
assert write(b"first.so", b"schemas", error) != 0 and b"has changed since" in error.raw
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
