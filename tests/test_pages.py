"""The manual's links lead somewhere, and its commands and scripts run, in the order of their page."""

import itertools
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from conftest import COMMAND, ROOT
from fit_flights import TRUTH, record, write_ulog
from px4_rig import real_px4  # noqa: F401
from shell import Shell, blocks, pages_with
from test_hosted_policies import linear_onnx, rl_gains  # noqa: F401

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# What needs a GPU, a cluster, a display or an installer is left out, as are synopses. Fakes stand in for peers.
WITH_PX4 = {
    r"^(make|pip|cmake|cc|export) .*|.*(fly_batch|--ray |--device cuda|PACKAGE/|nexus view RUN).*": "",
    r"--scene powerline(?= --waypoint)": r"\g<0> --controller pid --max-steps 25",  # of some thousand large frames
    r"^nexus run (?!.*--(?:waypoint|plan|controller|receipt|model|launch)).*": r"\g<0> --max-steps 100",  # has no end
    r"--renderer (\w+)": r"\g<0> --fake \1",
    r"(sweep .*--worlds) \d+": r"\1 200",
    r" --view\b": "",
}
STAND_INS = WITH_PX4 | {r"^nexus run (?!.*--(?:controller|receipt|model|launch)).*": r"\g<0> --fake px4_sitl"}
EXTRAS, HANDS_OVER = pytest.mark.extras, pytest.mark.hands_over


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists()
        assert not heading or heading in anchors(target), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def commands_of(page, stand_ins=STAND_INS):
    commands = re.sub(r"\\\n| *#.*", "", "".join(blocks(page, "sh")))
    for pattern, stand_in in stand_ins.items():
        commands = re.sub(pattern, stand_in, commands, flags=re.M)
    return commands


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a page's commands in a folder that has the examples, and gives what they printed."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    path = f"{Path(COMMAND).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"

    def run(page, stand_ins=STAND_INS):
        commands = commands_of(page, stand_ins)
        assert "nexus " in commands
        return Shell(tmp_path, {**os.environ, "PATH": path})(commands)

    return run


def run_scripts(page):
    """Gives the names that they left."""
    names = {}
    for script in blocks(page, "python"):
        exec(script, names)
    return names


# Any other page's commands run as they stand.
OWN_TESTS = {"catalogs.md", "fit.md", "from-nexus-uav.md", "own-vehicle.md", "receipts.md", "sweeps.md"}
NEED_PX4 = {"px4.md", "px4-scripting.md", "scenarios.md"}
NEED_AN_INSTALL = {"building.md", "components-c.md"}  # .ci/run and test_new_component.py follow these
MARKS = {
    "../README.md": [HANDS_OVER],
    **{page: [EXTRAS] for page in ("mpc.md", "nmpc.md", "powerline.md", "render-link.md", "viewer.md")},
    **{page: [EXTRAS, HANDS_OVER] for page in ("policies.md", "training.md")},
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=MARKS.get(page, []))
        for page in ("../README.md", *pages_with("sh"))
        if page not in OWN_TESTS | NEED_PX4 | NEED_AN_INSTALL and "nexus " in commands_of(page)
    ],
)
def test_the_commands_run(follow, page):
    assert ("Flew " in follow(page)) == ("nexus run" in commands_of(page))


@EXTRAS
@pytest.mark.parametrize("page", ["../README.md", *sorted(NEED_PX4)])
def test_the_commands_run_under_px4(follow, page, real_px4, shared):  # noqa: F811
    shutil.copy(shared / "data/plans/MC_mission_box.plan", "survey.plan")
    assert re.search("Flew | passed", follow(page, WITH_PX4))


@EXTRAS
@HANDS_OVER
def test_fit(follow):
    write_ulog(Path("log.ulg"), record(TRUTH) | {"altitude": 0})
    assert "Flew " in follow("fit.md")
    mass = re.search(r"float physics:mass = (\S+)", Path("mine.usda").read_text())[1]
    assert float(mass) == pytest.approx(1.6, rel=0.02)


def test_receipts(follow):
    Path("survey.yaml").write_text(blocks("receipts.md", "yaml")[0])
    follow("receipts.md")
    assert run_scripts("receipts.md")["ring"]


@EXTRAS
@HANDS_OVER
def test_catalogs(follow, fly, tmp_path):
    bucket = tmp_path / "bucket"
    [catalog] = blocks("catalogs.md", "yaml")
    Path("nexus.catalog.yaml").write_text(re.sub(r"s3://.*", bucket.as_uri(), catalog))
    shutil.copytree(ROOT / "assets/vehicles", "drones")
    Path("drones/quad.usda").rename("drones/mapper.usda")
    shutil.copy(ROOT / "examples/scenes/yard.usda", "site.usda")
    follow("catalogs.md")
    assert len(list(bucket.rglob("quarry-*.usdz"))) == 1
    assert fly(vehicle="mapper", scene="quarry").stats["ending"] == "finished"


def urdf_of_a_quad():
    inertia = '<inertia ixx="0.015" iyy="0.015" izz="0.027" ixy="0" ixz="0" iyz="0"/>'
    rotors = "".join(
        f'<link name="rotor{i}"/><joint name="hub{i}" type="continuous"><parent link="base"/><child link="rotor{i}"/>'
        f'<origin xyz="{x} {y} 0.05"/><axis xyz="0 0 1"/></joint>'
        for i, (x, y) in enumerate(itertools.product((-0.16, 0.16), repeat=2))
    )
    base = f'<link name="base"><inertial><mass value="1.5"/>{inertia}</inertial></link>'
    return f'<robot name="robot">{base}{rotors}</robot>'


@EXTRAS
@HANDS_OVER
def test_own_vehicle(follow, shared):
    trimesh = pytest.importorskip("trimesh")
    data = shared / "data"
    Path("models").symlink_to(data / "models/gazebo")
    Path("iris.usd").symlink_to(data / "usd/pegasus/iris.usd")
    Path("robot.urdf").write_text(urdf_of_a_quad())
    trimesh.creation.box((4, 4, 4)).export("site.glb")
    follow("own-vehicle.md")
    assert {file.stem for file in Path().glob("*.usda")} == {"drone", "x500", "robot", "iris", "site"}


@EXTRAS
def test_scenarios(tmp_path):
    (tmp_path / "scenarios").symlink_to(ROOT / "examples/scenarios")
    (tmp_path / "test_page.py").write_text(blocks("scenarios.md", "python")[0])
    shell = Shell(tmp_path, {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    shutil.copytree(ROOT / "python/pytest_nexus_uav", tmp_path / "plugin")
    assert "1 passed" in shell(f"'{sys.executable}' -m pytest -q -p plugin test_page.py")


@EXTRAS
def test_sweeps(follow):
    pytest.importorskip("pyarrow")
    follow("sweeps.md")
    result = run_scripts("sweeps.md")["result"]
    assert 0 < result.rate < 0.05


@EXTRAS
@HANDS_OVER
def test_a_policy_of_nexus_rl(follow, linear_onnx):  # noqa: F811
    Path("exported").mkdir()
    linear_onnx(*rl_gains()).rename("exported/policy.onnx")
    assert "those of nexus-rl" in follow("from-nexus-uav.md")
