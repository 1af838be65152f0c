"""`nexus new component`, and the packages that it writes."""

import hashlib
import json
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from shell import Shell, blocks, follow_the_c_page, follow_the_python_template


@pytest.fixture
def shell(tmp_path):
    """A new environment that sees this one's packages, so that nothing is downloaded, and nothing installed here."""
    scripts = Path(sysconfig.get_path("scripts"))
    if not (scripts / "nexus").exists():
        pytest.skip("needs nexus installed for this Python")
    prefix = tmp_path / "env"
    venv.create(prefix, symlinks=True)
    (next(prefix.glob("lib/python*/site-packages")) / "outer.pth").write_text(sysconfig.get_path("purelib"))
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}  # pip reads the second as "do not isolate"
    made = Shell.activated(prefix, tmp_path, NEXUS_PYTHON=str(prefix / "bin/python"), **offline)
    made.env["PATH"] = made.env["PATH"].replace(":", f":{scripts}:", 1)
    return made


def test_the_c_package_builds_installs_and_flies(shell):
    follow_the_c_page(shell)
    [library] = shell.folder.glob("env/lib/python*/site-packages/pitot/plugin.so")
    assert "nexus:noise" in library.with_name("schemas.md").read_text()
    flight = "--controller pid --max-steps 1"
    shell(f"nexus run --vehicle quad --scene empty --layer pitot/layer.usda {flight} --run-dir run")
    files = json.loads((shell.folder / "run/receipt.json").read_text())["files"]
    sha256 = hashlib.sha256(library.read_bytes()).hexdigest()
    assert {"use": "library", "path": str(library), "sha256": sha256} in files

    # A model file names the library, and must not be what loads it.
    library.write_text("This would fail to load.")
    refusal = shell(f"nexus run --model quad.nxmodel {flight}", code=1)
    assert "a model file loads no code; name that library, or a copy, with --library" in refusal

    for language, name in ("cmake", "CMakeLists.txt"), ("toml", "pyproject.toml"):
        [block] = blocks("components-c.md", language)
        assert set(block.splitlines()) <= set((shell.folder / "pitot" / name).read_text().splitlines())


def test_the_python_package_installs_and_flies(shell):
    follow_the_python_template(shell)


@pytest.mark.parametrize("flags", [[], ["--python"]])
def test_a_package_never_asks_for_nexus_by_name(nexus, tmp_path, flags):
    assert nexus("new", "component", *flags, "wind_vane2", cwd=tmp_path).returncode == 0
    project = tomllib.loads((tmp_path / "wind_vane2/pyproject.toml").read_text())
    assert list(project["project"]["entry-points"]["nexus.registry"]) == ["WindVane2API"]
    assert "nexus" not in str([project["build-system"], project["project"].get("dependencies")])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "cannot name a package") for name in ("../up", "My-Radar", "2d", "a b", "a\n", "x" * 41, "é")),
        ("mine", "exists already"),
        ("class", "Python has that name"),
        ("signal", "Python has that name"),
        ("numpy", "an installed package"),
        ("motion", "MotionAPI"),
        ("nexus_imu", "NexusImuAPI"),
    ],
)
def test_a_bad_name_gets_one_line_and_writes_nothing(nexus, tmp_path, name, reason):
    (tmp_path / "mine").mkdir()
    done = nexus("new", "component", name, cwd=tmp_path, env={"NEXUS_PYTHON": sys.executable})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert reason in done.stderr
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]


@pytest.mark.parametrize("words", [[], ["component"], ["pitot"], ["--python"]])
def test_a_wrong_form_shows_the_right_one(nexus, tmp_path, words):
    done = nexus("new", *words, cwd=tmp_path)
    assert done.returncode == 2
    assert "`nexus new component" in done.stderr
