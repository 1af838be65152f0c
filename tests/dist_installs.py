"""Installs into clean environments. `make dist-test` runs these, after building the wheel from the source archive."""

import re
import shlex
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from shell import ROOT, Shell, blocks, follow_the_c_page, follow_the_python_template

[WHEEL] = ROOT.glob("dist/*.whl")
FLIGHT = "nexus run --vehicle quad --scene empty --controller pid --waypoint 3,0,2"
SCRIPT = """python -c '
from nexus_uav import Sim
with Sim("quad", scene="empty", controller="pid", max_steps=1000) as sim:
    sim.run()
assert sim["vehicle/body/airframe"].history()[-1]["position"][2] > 1.5'"""
FRAME = """python -c '
from nexus_uav import Sim
with Sim("quad_fpv", scene="powerline", controller="pid", start=(0, -6, 12), device="cpu") as sim:
    pixels, scan = sim.read("camera").pixels, sim.read("lidar")
assert pixels.shape == (720, 1280, 3) and pixels[360:].std(axis=(0, 1)).min() > 5 and len(scan.points) > 1000'"""
BUNDLED = ("embree", "jansson", "libpng", "mavlink", "openssl", "tbb", "yaml", "zlib")


def quoted(path):
    return shlex.quote(str(path))


def clean_environment(folder):
    venv.create(folder / "env", symlinks=True, with_pip=True)
    shell = Shell.activated(folder / "env", folder)
    shell.env["PATH"] = shell.env["PATH"].replace(f"{ROOT}/.venv/bin:", "")
    return shell


def check_that_it_flies(shell, **env):
    assert "1 of 1 reached" in shell(FLIGHT, **env)
    shell(SCRIPT, **env)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    shell = clean_environment(tmp_path_factory.mktemp("wheel"))
    shell(f"pip install {quoted(WHEEL)} pytest", PATH=str(shell.folder / "env/bin"))
    return shell


def test_the_wheel_is_whole():
    assert re.search(r"-cp311-abi3-.*manylinux_2_\d+", WHEEL.name)
    names = zipfile.ZipFile(WHEEL).namelist()
    wanted = ["lib/nx-keeper", "bin/nexus", "assets/catalog.yaml", "include/nexus/plugin.h", "py.typed"]
    wanted += ["schemas/nexus/plugInfo.json", "schemas/newton/plugInfo.json", "schemas/newton/LICENSE"]
    wanted += [f"licenses/{package}/" for package in BUNDLED]
    wanted += ["licenses/embree/third-party-programs.txt"]
    assert [path for path in wanted if not any(name.startswith(f"nexus_uav/{path}") for name in names)] == []
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)


def test_the_wheel_flies_with_no_compiler(installed):
    check_that_it_flies(installed, PATH=str(installed.folder / "env/bin"))


def test_the_wheel_renders_the_bundled_scene_with_no_extra(installed):
    installed(FRAME)


def test_both_generated_packages_fly_and_leave_nexus_as_it_is(installed):
    before = installed("pip freeze | grep nexus")
    follow_the_c_page(installed)
    follow_the_python_template(installed)
    assert installed("pip freeze | grep nexus") == before


def test_a_c_program_builds_through_pkg_config_and_cmake(installed):
    shutil.copytree(ROOT / "examples", installed.folder / "examples")
    installed("pip install cmake")
    [block] = [block for block in blocks("runs.md", "sh") if "pkg-config" in block]
    assert installed(block).count("the same, bit for bit") == 2


@pytest.mark.parametrize("order", ["nexus_uav._native, ssl, hashlib", "ssl, hashlib, nexus_uav._native"])
def test_no_library_of_ours_stands_in_for_the_systems(installed, order):
    exported = installed('nm -D --defined-only "$(nexus config)/lib/libnexus.so"')
    assert [line for line in exported.splitlines() if " nx_" not in line] == []
    installed(f"""python -c '
import {order}, ctypes, os
ssl.create_default_context(), hashlib.sha256(b"").digest(), ctypes.CDLL("libcurl.so.4")
for name in "libcrypto.so.3", "libjansson.so.4", "libyaml-0.so.2":
    try:
        ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        continue
    assert any(name in line and "nexus_uav" not in line for line in open("/proc/self/maps")), name'""")


def test_a_user_install_flies(tmp_path):
    python = f"{sys.base_prefix}/bin/python3.{sys.version_info.minor}"
    shell = Shell.activated(tmp_path / "user", tmp_path, PYTHONUSERBASE=str(tmp_path / "user"))
    shell.env["PATH"] = f"{tmp_path}/user/bin:{sys.base_prefix}/bin:/usr/bin:/bin"
    install = [sys.executable, "-m", "pip", "--python", python, "install", "--user", "--ignore-installed", WHEEL]
    subprocess.run(install, env={**shell.env, "PIP_BREAK_SYSTEM_PACKAGES": "1"}, check=True)
    assert "1 of 1 reached" in shell(FLIGHT)


def test_a_linked_command_flies_as_pipx_and_uv_lay_it_out(installed, tmp_path):
    (tmp_path / "nexus").symlink_to(installed.folder / "env/bin/nexus")
    assert "1 of 1 reached" in installed(FLIGHT, PATH=str(tmp_path), NEXUS_CACHE_DIR=str(tmp_path / "cache"))


def test_the_git_repository_installs_and_flies(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    shell = clean_environment(tmp_path)
    shell(f"pip install git+{ROOT.as_uri()}")
    check_that_it_flies(shell)
