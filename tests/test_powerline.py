"""The bundled scene powerline, the vehicle quad_fpv, and the example that flies both."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from pxr import Sdf, Usd, UsdGeom

from conftest import ROOT
from nexus_uav import Sim
from px4_rig import real_px4  # noqa: F401
from usd_text import over, write

MADE = ROOT / "assets/scenes/powerline"
CAMERA, THERMAL, LIDAR = "/quad/gimbal_head/FpvCam", "/quad/gimbal_head/Thermal", "/quad/airframe/Lidar"
HOT_INSULATOR = (20, -10.9, 9.47)
ALONG_THE_LINE = [(0, 0, 13), (20, -6, 13), (100, -6, 13)]


def waypoints(*points):
    return [word for point in points for word in ("--waypoint", ",".join(map(str, point)))]


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    folder = tmp_path_factory.mktemp("blind")
    layers = (
        write(folder / f"{i}.usda", over(prim, metadata="active = false"))
        for i, prim in enumerate((CAMERA, THERMAL, LIDAR))
    )
    return [word for layer in layers for word in ("--layer", layer)]


def test_the_files_are_what_the_tool_makes(tmp_path):
    image = pytest.importorskip("PIL.Image")
    runpy.run_path(ROOT / "tools/make_powerline.py")["make"](tmp_path)
    made, kept = (Sdf.Layer.OpenAsAnonymous(str(each / "land.usdc")).ExportToString() for each in (tmp_path, MADE))
    assert hash(made) == hash(kept), "run tools/make_powerline.py"
    assert sorted(each.name for each in tmp_path.glob("*.png")) == sorted(each.name for each in MADE.glob("*.png"))
    for texture in tmp_path.glob("*.png"):
        assert np.array_equal(*(image.open(each / texture.name).convert("RGB") for each in (tmp_path, MADE)))


def test_its_instancers_draw_a_million_triangles():
    stage, triangles = Usd.Stage.Open(str(MADE.with_suffix(".usda"))), 0
    for instancer in filter(None, map(UsdGeom.PointInstancer, stage.Traverse())):
        kinds = map(stage.GetPrimAtPath, instancer.GetPrototypesRel().GetTargets())
        sizes = [sum(UsdGeom.Mesh(part).GetFaceCount() for part in kind.GetChildren()) for kind in kinds]
        triangles += np.take(sizes, instancer.GetProtoIndicesAttr().Get()).sum()
    assert 1e6 <= triangles < 1.1e6


@pytest.mark.parametrize(
    ("route", "place"),
    [
        ([(0, 0, 5), (20, 0, 5), (20, -30, 5)], (20, -11.9, 5)),  # a pole
        ([(0, 0, 14), (0, -12, 14), (0, -12, 1)], (0, -12, 9.4)),  # the wires, where they sag
    ],
)
def test_the_line_is_an_obstacle(blind, route, place):
    with Sim(
        "quad_fpv", scene="powerline", layer=blind[1::2], controller="pid", waypoints=route, max_steps=9000
    ) as sim:
        sim.run()
    assert np.linalg.norm(sim["vehicle/body/airframe"].history()["position"][-1] - place) < 0.4


@pytest.mark.parametrize("controller", ["pid", None])
def test_it_flies_along_the_line_with_a_steady_camera(fly, blind, request, controller):
    if not controller:
        request.getfixturevalue("real_px4")
    flight = fly(
        *blind, *waypoints(*ALONG_THE_LINE), "--record", vehicle="quad_fpv", scene="powerline", controller=controller
    )
    body, head = flight["vehicle/body/airframe"], flight["vehicle/body/gimbal_head"]
    assert body["position"][0] == pytest.approx((0, 0, 0.1), abs=0.002)
    assert np.linalg.norm(body["position"] - ALONG_THE_LINE[-1], axis=1).min() < 2.5
    (x, y, z, w), tilts = head["orientation"][250:].T, 2 * np.arcsin(np.hypot(*body["orientation"][:, :2].T))
    assert tilts.max() > 0.1
    assert np.abs(np.arcsin(2 * (x * z - w * y)) + 0.17).max() < 0.03  # its pitch
    assert np.abs(2 * (y * z + w * x)).max() < 0.03  # and its roll


def test_each_sensor_finds_the_pole_with_the_hot_insulator():
    small = {f"{CAMERA}.nexus:width": 160, f"{CAMERA}.nexus:height": 90}
    with Sim("quad_fpv", scene="powerline", controller="pid", start=(14, -10, 10), set=small) as sim:
        colour, heat, scan = (sim.read(name) for name in ("camera", "thermal_camera", "lidar"))
    north, west, up = np.subtract(HOT_INSULATOR, heat.position)
    column, row, _ = heat.intrinsics.matrix @ (-west, -up, north) / north
    hot = np.argwhere(heat.kelvin > 330)
    assert len(hot) > 20
    assert np.abs(hot - (row, column)).max() < 10
    assert colour.pixels[0, :, 2].mean() > 180 > 2 * colour.pixels[-1, :, 2].mean()  # sky, and grass
    assert (np.linalg.norm(scan.points[:, :2] - (20, -12), axis=1) < 0.25).sum() > 10


def land(*flags):
    command = [sys.executable, "-m", "nexus_uav.examples", "landing_by_sight", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)


def test_the_example_lands_wherever_the_marker_is(tmp_path):
    moved = write(tmp_path / "moved.usda", over("/powerline/marker", "double3 xformOp:translate = (9.5, 30, 0.06)"))
    done = land("--layer", moved)
    assert done.returncode == 0, done.stderr
    place = re.search(r"landed at \((.*), (.*)\)", done.stdout).groups()
    assert np.array(place, float) == pytest.approx((-5, 6), abs=0.08)


@pytest.mark.extras
def test_the_example_cannot_land_on_a_marker_that_it_does_not_see(tmp_path):
    hidden = write(tmp_path / "hidden.usda", over("/powerline/marker", 'token visibility = "invisible"'))
    assert "had not seen a marker by 8 s" in land("--layer", hidden, "--timeout", 8).stderr
