"""Writing scenarios, and running `nexus test` on them."""

import contextlib
import itertools
import subprocess
import textwrap
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND, ROOT

EXAMPLES = ROOT / "examples/scenarios"
HOP = "vehicle: quad\ncontroller: pid\nwaypoints: [[0, 0, 2], [6, 0, 2], [6, 0, 0]]\nduration: 30\n"  # four lines
PX4 = "vehicle: quad\ncontroller: px4\nwaypoints: [[0, 0, 4], [20, 0, 4]]\nduration: 90\n"
NO_CRASH = "checks: {no_crash: true}\n"
POSE = "vehicle/body/airframe"


@dataclass
class Outcome:
    done: subprocess.CompletedProcess
    cases: list[ET.Element]
    kept: Path

    @property
    def verdicts(self):
        tags = [{child.tag for child in case} for case in self.cases]
        return ["fail" if "failure" in each else "error" if "error" in each else "pass" for each in tags]

    @property
    def verdict(self):
        (only,) = self.verdicts
        assert self.done.returncode == (0 if only == "pass" else 1), self.done.stderr
        return only

    @property
    def reason(self):
        return "".join(each.text for each in self.cases[0] if each.tag != "properties")

    def metric(self, name):
        return float(self.cases[0].find(f"properties/property[@name='{name}']").get("value"))

    def __getitem__(self, key):
        """A history of the one run that was kept."""
        (folder,) = self.kept.iterdir()
        return np.load(folder / "histories" / f"{key}.npy")


@contextlib.contextmanager
def started(*words):
    """`nexus test` in the background."""
    with subprocess.Popen([COMMAND, "test", *words], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def judge(nexus, tmp_path):
    """Each scenario is a path, or a text that goes in s0.yaml, s1.yaml and so on."""
    numbers = itertools.count()

    def run(*scenarios, flags=(), **options):
        folder = tmp_path / f"test{next(numbers)}"
        folder.mkdir()
        paths = [each if isinstance(each, Path) else f"s{i}.yaml" for i, each in enumerate(scenarios)]
        for path, each in zip(paths, scenarios, strict=True):
            if isinstance(each, str):
                (folder / path).write_text(textwrap.dedent(each), encoding="utf-8")
        done = nexus("test", *paths, "--junit", "out.xml", "--keep", "kept", *flags, cwd=folder, **options)
        return Outcome(done, list(ET.parse(folder / "out.xml").iter("testcase")), folder / "kept")

    return run
