"""bptt's defaults suit vehicles that are slow to tilt."""

import re

import pytest

pytestmark = [pytest.mark.extras, pytest.mark.hands_over]


@pytest.mark.parametrize(("mass", "arm", "prop", "task"), [(25, 0.95, "28x9", "race"), (120, 2, "56x20", "goto")])
def test_a_large_octocopter_learns(nexus, tmp_path, mass, arm, prop, task):
    sheet = "--layout", "octo", "--mass", mass, "--arm", arm, "--prop", prop, "--thrust-to-weight", 2
    assert nexus("new", "vehicle", "-o", "large.usda", *sheet, cwd=tmp_path).returncode == 0
    done = nexus("train", "--vehicle", "large.usda", "--task", task, "-o", "p.safetensors", cwd=tmp_path)
    assert float(re.search(r"succeeds in ([\d.]+)%", done.stdout)[1]) > 96
