"""`nexus import` of meshes: as scenes, and within a robot."""

import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest
from pxr import Usd, UsdGeom

from conftest import COMMAND
from data_sheets import convert

trimesh = pytest.importorskip("trimesh")
WALL = np.array([[4, -1, 0], [5, 3, 6]])  # north, west and up
Z_TO_Y = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def bounds(path, prim):
    stage = Usd.Stage.Open(str(path))
    box = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(stage.GetPrimAtPath(prim)).ComputeAlignedRange()
    return np.array([box.GetMin(), box.GetMax()])


@pytest.mark.parametrize("suffix", ["glb", "gltf", "obj", "stl"])
def test_a_mesh_is_a_scene_the_right_way_up(tmp_path, fly, suffix):
    wall, source = trimesh.creation.box(bounds=WALL * (1000 if suffix == "stl" else 1)), tmp_path / f"w.{suffix}"
    scene = trimesh.Scene()
    scene.add_geometry(wall, transform=np.eye(4) if suffix == "stl" else Z_TO_Y)
    scene.export(source)
    if suffix == "stl":
        assert "add --units" in convert(source, tmp_path / "s.usda").error
    assert convert(source, tmp_path / "s.usda", units="mm" * (suffix == "stl")).code == 0
    assert bounds(tmp_path / "s.usda", "/s") == pytest.approx(WALL)
    if suffix == "glb":
        flight = fly("--waypoint", "0,0,2", "--waypoint", "9,0,2", scene=tmp_path / "s.usda", code=1)
        assert flight.stats["final_position"][0] == pytest.approx(3.7, abs=0.2)


@pytest.mark.parametrize("top", [3, -2])
def test_the_printed_command_starts_on_the_surface(tmp_path, nexus, top):
    trimesh.creation.box(bounds=[[-5, -5, -4], [5, 5, top]]).export(tmp_path / "hill.stl")
    told = convert(tmp_path / "hill.stl", tmp_path / "hill.usda")
    done = nexus(*shlex.split(told.out.splitlines()[-1])[1:])
    assert done.returncode == 0, done.stderr
    assert "1 of 1 reached" in done.stdout


def test_a_robots_mesh_keeps_its_colour_and_scale_and_overwrites_nothing(tmp_path):
    (tmp_path / "kit-main/meshes").mkdir(parents=True)
    (tmp_path / "kit-main/package.xml").write_text("<package><name>kit</name></package>")
    (tmp_path / "kit-main/meshes/m.mtl").write_text("newmtl blue\nKd 0 0 1\n")
    points = "v 0 0 0\nv 100 0 0\nv 0 200 0\nv 0 0 -50\n"
    (tmp_path / "kit-main/meshes/m.obj").write_text(
        f"mtllib m.mtl\n{points}usemtl blue\nf 1 2 3\nf 1 4 2\nf 2 4 3\nf 1 3 4\n"
    )
    mesh = '<geometry><mesh filename="package://kit/meshes/m.obj" scale="0.001 0.001 0.001"/></geometry>'
    source = tmp_path / "kit-main/r.urdf"
    source.write_text(
        f'<robot name="r"><link name="b"><visual>{mesh}</visual><collision>{mesh}</collision></link></robot>'
    )
    (tmp_path / "r.meshes.usdc").write_text("mine")
    assert "exists already" in convert(source, tmp_path / "r.usda", mass=1, arm=0.2).error
    assert ((tmp_path / "r.meshes.usdc").read_text(), (tmp_path / "r.usda").exists()) == ("mine", False)
    assert convert(source, tmp_path / "v.usda", mass=1, arm=0.2).code == 0
    assert bounds(tmp_path / "v.usda", "/v/b/visual") == pytest.approx(np.array([[0, 0, -0.05], [0.1, 0.2, 0]]))
    stage = Usd.Stage.Open(str(tmp_path / "v.usda"))
    assert stage.GetAttributeAtPath("/v/b/visual.primvars:displayColor").Get() == [(0, 0, 1)]


NODES = "".join(f'<node id="n{i}">' + f'<instance_node url="#n{i + 1}"/>' * 2 + "</node>" for i in range(40))
SCENES = f"<library_visual_scenes><visual_scene>{NODES}</visual_scene></library_visual_scenes>"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.glb", "nonsense", "cannot be read as GLB"),
        ("a.obj", "v 0 0 0\n", "no triangles"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3\n", "not finite"),
        ("a.gltf", json.dumps({"accessors": [{"count": 10**12}]}), "simplify"),
        ("a.gltf", json.dumps({"buffers": [{"uri": "https://models.invalid/a.bin"}]}), "nothing is fetched"),
        ("a.gltf", json.dumps({"extensionsRequired": ["KHR_draco_mesh_compression"]}), "draco"),
        ("a.dae", f"<COLLADA>{SCENES}</COLLADA>", "simplify"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_mesh_is_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    assert words in convert(tmp_path / name, tmp_path / "s.usda").error
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.stl").touch()
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert "the extra `import`" in convert(tmp_path / "a.stl", tmp_path / "s.usda").error


OBJ = "v 10 -5 0\nv 10 5 0\nv 10 0 6\nv 50 0 0\n# Bär\nf 1 2 3\n"
STL = "solid Bär\nfacet normal 1 0 0\nouter loop\n{}endloop\nendfacet\nendsolid Bär\n"
STL = STL.format("vertex 10 -5 0\nvertex 10 5 0\nvertex 10 0 6\n")
PLY = "ply\nformat ascii 1.0\ncomment Bär\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
PLY += "element face 1\nproperty list uchar int vertex_indices\nend_header\n10 -5 0\n10 5 0\n10 0 6\n3 0 1 2\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
@pytest.mark.parametrize("suffix", ["obj", "stl", "ply"])
def test_a_text_mesh_is_the_same_in_any_encoding(tmp_path, suffix, encoding):
    text = {"obj": OBJ, "stl": STL, "ply": PLY}[suffix]
    (tmp_path / f"m.{suffix}").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    told = convert(tmp_path / f"m.{suffix}", tmp_path / "m.usda", up="z")
    assert "1 triangle, 0 x 10 x 6 m" in told.out, told.error


def test_a_short_stl_is_called_that(tmp_path):
    (tmp_path / "m.stl").write_bytes(trimesh.creation.box().export(file_type="stl")[:-9])
    assert "m.stl: it is cut short" in convert(tmp_path / "m.stl", tmp_path / "m.usda").error


@pytest.mark.hands_over
def test_a_reader_that_leaves_early_loses_no_file(tmp_path):
    (tmp_path / "m.obj").write_text(OBJ, "utf-8")
    reading, writing = os.pipe()
    os.close(reading)
    words = [COMMAND, "import", tmp_path / "m.obj", "-o", tmp_path / "m.usda"]
    done = subprocess.run(
        words, stdout=writing, stderr=subprocess.PIPE, env=os.environ | {"PYTHONUNBUFFERED": "1"}, check=False
    )
    os.close(writing)
    assert (done.returncode, done.stderr, (tmp_path / "m.usda").exists()) == (0, b"", True)
