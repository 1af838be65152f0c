"""The package's names, which load when they are first used."""

import re
import subprocess
import sys
from pathlib import Path

import nexus_uav


def loaded_after(statement):
    script = f"import sys; {statement}; print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], text=True, capture_output=True, check=True).stdout.split()
    )


def test_type_checkers_see_the_names_that_scripts_get():
    stub = Path(nexus_uav.__file__).with_suffix(".pyi").read_text()
    listed = re.findall(r"^from \.(\w+) import (\w+) as", stub, re.MULTILINE)
    assert sorted([name for _, name in listed] + ["__version__"]) == sorted(nexus_uav.__all__)
    for module, name in listed:
        assert getattr(nexus_uav, name) is getattr(getattr(nexus_uav, module), name)
    assert not hasattr(nexus_uav, "Simulator")


def test_a_script_loads_only_what_it_uses():
    assert "numpy" not in loaded_after("import nexus_uav")
    unused = {f"nexus_uav.{name}" for name in ("sweeps", "training", "environment", "kernel")}
    assert not unused & loaded_after("from nexus_uav import Sim")
