"""The importer, run as a program, and its model file, read by the description in docs/model-file.md."""

import hashlib
import importlib.util
import json
import math
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pxr import Sdf, Usd, UsdGeom

REPO = Path(__file__).parent.parent
VEHICLE = """(
    defaultPrim = "drone"
)
def Xform "drone" {
    def Cube "body" (prepend apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsMassAPI", "NexusMadeUpAPI"]) {
        float physics:mass = 2
        def Sphere "Imu" {}
    }
    %s
}
"""
PART = '(\ndefaultPrim = "part"\n)\ndef Xform "part" {\n def Sphere "ball" {\n double radius = 3\n }\n}\n'
MESH = 'def Mesh "m" {\n point3f[] points = %s\n int[] faceVertexCounts = %s\n int[] faceVertexIndices = %s\n %s\n}'
TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
INSTANCE = 'def "a" (instanceable = true\n references = @part.usda@) {}\n'
VARIANTS = """def Sphere "v" (variants = { string size = "small" }
    prepend variantSets = "size") {
    variantSet "size" = {
        "small" { double radius = 1
        }
        "big" { double radius = 9
        }
        "broken" (references = @gone.usda@) {}
    }
}"""


def over(path, body="", metadata=""):
    *above, name = path.strip("/").split("/")
    return (
        "".join(f'over "{p}" {{\n' for p in above)
        + f'over "{name}" ({metadata}) {{\n{body}\n'
        + "}\n" * (len(above) + 1)
    )


class Model:
    def __init__(self, data):
        magic, version, index_size, size, sha256 = struct.unpack_from("<8sIIQ64s", data)
        assert (magic, version, size) == (b"NXMODEL\n", 1, len(data))
        assert sha256.decode() == hashlib.sha256(data[88:]).hexdigest()
        self.index = json.loads(data[88 : 88 + index_size])
        self.arrays = data[88 + index_size :]
        self.vehicle, self.scene = ({row[0]: row for row in self.index[s]["prims"]} for s in ("vehicle", "scene"))

    def properties(self, path):
        rows = (self.index["properties"][i] for i in (self.vehicle | self.scene)[path][4])
        return {row[0]: row for row in rows}

    def value(self, path, name):
        *_, kind, value = self.properties(path)[name]
        return np.frombuffer(self.arrays, "<f8", value[1], value[0]).tolist() if kind == 1 else value

    def transform(self, path):
        return np.frombuffer(self.arrays, "<f8", 12, self.vehicle[path][5]).reshape(3, 4)

    def triangles(self, path):
        points, point_count, corners, count = self.index["meshes"][self.vehicle[path][7]]
        points = np.frombuffer(self.arrays, "<f4", 3 * point_count, points).reshape(-1, 3)
        return points[np.frombuffer(self.arrays, "<u4", 3 * count, corners).reshape(-1, 3)]


class Folder:
    """Holds vehicle.usda, scene.usda and part.usda."""

    def __init__(self, path, package):
        self.path, self.package = path, package
        self.vehicle()
        self.write("scene.usda", 'def Xform "field" {\n def PhysicsScene "Physics" {}\n}\n')
        self.write("part.usda", PART)

    def write(self, name, text):
        (self.path / name).write_text("#usda 1.0\n" + text)
        return name

    def vehicle(self, extra=""):
        self.write("vehicle.usda", VEHICLE % extra)

    def pack(self, name, *files):
        with (getattr(Sdf, "ZipFileWriter", None) or Usd.ZipFileWriter).CreateNew(str(self.path / name)) as writer:
            for file in files:
                writer.AddFile(str(self.path / file), file)

    def run(self, *layers, vehicle="vehicle.usda", script=None):
        names = [self.write(f"layer{i}.usda", text) for i, text in enumerate(layers)]
        command = [sys.executable, "-I", script or self.package / "importer/__main__.py", "out", vehicle, "scene.usda"]
        return subprocess.run([*command, *names], cwd=self.path, capture_output=True, errors="replace", check=False)

    def model(self, *layers, **options):
        result = self.run(*layers, **options)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
        return Model((self.path / "out").read_bytes())

    def refusal(self, *layers, **options):
        result = self.run(*layers, **options)
        assert result.returncode > 0
        assert result.stderr.count("\n") == 1
        assert "; " in result.stderr
        assert not (self.path / "out").exists()
        return result.stderr.replace(f"{self.path}/", "")


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """The sources' importer beside the installed schemas."""
    installed = (
        os.environ.get("NEXUS_PACKAGE_DIR") or importlib.util.find_spec("nexus_uav").submodule_search_locations[0]
    )
    path = tmp_path_factory.mktemp("package")
    shutil.copytree(REPO / "python/nexus_uav/importer", path / "importer")
    shutil.copytree(Path(installed, "schemas/newton"), path / "schemas/newton")
    return path


@pytest.fixture
def folder(tmp_path, package):
    return Folder(tmp_path, package)


@pytest.mark.parametrize("name", ["env*", os.fsdecode(b"env\xe9")])
def test_an_install_whose_path_openusd_cannot_take_is_named(package, tmp_path, name):
    moved = shutil.copytree(package, tmp_path / name)
    (tmp_path / "work").mkdir()
    folder = Folder(tmp_path / "work", moved)
    folder.vehicle("")
    assert "install nexus elsewhere" in folder.refusal()


def test_values_schemas_and_fallbacks(folder):
    folder.vehicle("""def NewtonActuator "motor" (prepend apiSchemas = ["NewtonPIDControlAPI"]) {
        rel newton:targets = </drone/body>
        quatf nexus:turn = (1, 2, 3, 4)
        double[] nexus:odd = [inf, -inf, nan]
        string nexus:name = "é \\"x\\""
        asset nexus:policy = @absent.onnx@
        float nexus:declared
        float nexus:sampled.timeSamples = { 9: 7, 4: 7 }
        float nexus:both = 5
        float nexus:both.timeSamples = { 0: 6 }
        float2[] primvars:st = [(0, 0)]
    }
    def Material "paint" {
        def Shader "s" { asset inputs:file = @absent.png@
        }
    }""")
    model = folder.model(
        over("/drone/body", "double physics:density = 8\n rel material:binding:physics = </drone/paint>")
    )
    assert "NexusMadeUpAPI" in model.vehicle["/drone/body"][3]
    assert {"NewtonPIDControlAPI", "PhysicsDriveAPI"} <= set(model.index["schemas"])
    assert model.properties("/drone/body")["physics:mass"][1:4] == ["float", True, True]
    assert model.properties("/drone/body")["size"][1:4] == ["double", False, True]
    assert model.value("/drone/body", "size") == [2]
    assert model.value("/drone/body", "physics:density") == [8]
    assert model.value("/drone/body", "physics:centerOfMass") == [-math.inf] * 3
    assert model.value("/drone/body", "material:binding:physics") == ["/drone/paint"]
    assert model.properties("/drone/motor")["newton:kp"][2:4] == [False, True]
    assert model.properties("/drone/motor")["nexus:declared"][2:] == [True, False, 0, None]
    assert model.value("/drone/motor", "newton:targets") == ["/drone/body"]
    assert model.value("/drone/motor", "nexus:turn") == [1, 2, 3, 4]
    assert str(model.value("/drone/motor", "nexus:odd")) == "[inf, -inf, nan]"
    assert model.value("/drone/motor", "nexus:name") == ['é "x"']
    assert model.value("/drone/motor", "nexus:policy") == [str(folder.path / "absent.onnx")]
    assert model.value("/drone/motor", "nexus:sampled") == [7]
    assert model.value("/drone/motor", "nexus:both") == [5]
    assert "primvars:st" not in model.properties("/drone/motor")
    assert "/drone/paint/s" not in model.vehicle


def test_units_are_the_files_own_and_default_to_si_with_z_up(folder):
    folder.write("vehicle.usda", '(\nmetersPerUnit = 0.01\nkilogramsPerUnit = 0.001\nupAxis = "Y"\n)\ndef "drone" {}')
    index = folder.model('(\nmetersPerUnit = 5\nupAxis = "Y"\ndefaultPrim = "x"\n)\ndef "x" {}').index
    keys = ("metres_per_unit", "kilograms_per_unit", "y_up")
    assert [index["vehicle"][key] for key in keys] == [0.01, 0.001, True]
    assert [index["scene"][key] for key in keys] == [1, 1, False]
    assert index["vehicle"]["prims"][index["vehicle"]["root"]][0] == "/drone"


def test_layers_stack_over_both_files_and_the_last_is_strongest(folder):
    folder.vehicle(VARIANTS)
    model = folder.model(
        over("/drone/body", "float physics:mass = 3") + over("/field/Physics", "float physics:gravityMagnitude = 1"),
        over("/drone/body", "float physics:mass = 4"),
        over("/drone/v", metadata='variants = { string size = "big" }'),
        over("/drone/body/Imu", 'over "anything" {}', "active = false"),
        'def Xform "drone" {\n def "copy" (references = </drone/v>) {}\n}',
    )
    assert model.value("/drone/body", "physics:mass") == [4]
    assert model.value("/field/Physics", "physics:gravityMagnitude") == [1]
    assert model.value("/drone/copy", "radius") == [9]
    assert set(model.vehicle) == {"/drone", "/drone/body", "/drone/v", "/drone/copy"}
    assert set(model.scene) == {"/field", "/field/Physics"}


def test_every_format_gives_the_same_prims_and_lists_its_sources(folder):
    folder.vehicle('def "a" (payload = @part.usda@) {}')
    text = folder.model()
    assert text.value("/drone/a/ball", "radius") == [3]
    uses = {"vehicle.usda": "vehicle", "scene.usda": "scene", "part.usda": "dependency"}
    assert text.index["sources"] == [
        [str(folder.path / name), use, hashlib.sha256((folder.path / name).read_bytes()).hexdigest()]
        for name, use in uses.items()
    ]
    for name in ("vehicle.usdc", "vehicle.usd"):
        Sdf.Layer.OpenAsAnonymous(str(folder.path / "vehicle.usda")).Export(str(folder.path / name))
    folder.pack("vehicle.usdz", "vehicle.usdc", "part.usda")
    for name in ("vehicle.usdc", "vehicle.usd", "vehicle.usdz"):
        model = folder.model(vehicle=name)
        assert (model.vehicle, model.arrays) == (text.vehicle, text.arrays)
    assert [use for _, use, _ in model.index["sources"]] == ["vehicle", "scene"]


def test_a_bom_and_crlf_change_nothing(folder):
    folder.vehicle('def "a" (references = @part.usda@) {}')
    clean = folder.model()
    for path in folder.path.glob("*.usda"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    model = folder.model()
    assert (model.vehicle, model.scene, model.arrays) == (clean.vehicle, clean.scene, clean.arrays)
    assert len(model.index["sources"]) == 3


def test_a_file_named_by_an_expression_is_a_source(folder):
    folder.write(
        "vehicle.usda", '(\nexpressionVariables = { string P = "part" }\n)\ndef "d" (references = @`"${P}.usda"`@) {}'
    )
    assert folder.model().index["sources"][-1][:2] == [str(folder.path / "part.usda"), "dependency"]


def test_a_file_edited_during_the_import_is_read_again(folder):
    folder.vehicle('def "a" (references = @part.usda@) {}')
    part = folder.path / "part.usda"
    (folder.path / "edit.py").write_text(f"""import pathlib, runpy, sys
def edit(frame, event, _):
    if frame.f_code.co_name == "flatten":
        sys.setprofile(None)
        pathlib.Path({str(part)!r}).write_text({"#usda 1.0" + chr(10) + PART.replace("3", "4")!r})
sys.setprofile(edit)
runpy.run_path({str(folder.package / "importer/__main__.py")!r}, run_name="__main__")""")
    model = folder.model(script="edit.py")
    assert model.value("/drone/a/ball", "radius") == [4]
    assert model.index["sources"][-1][2] == hashlib.sha256(part.read_bytes()).hexdigest()


def test_transforms_agree_with_openusd(folder):
    random = np.random.default_rng(1)
    stage = Usd.Stage.CreateNew(str(folder.path / "chain.usda"))
    paths = ["/n" * depth for depth in range(1, 9)]
    for path in paths:
        xform = UsdGeom.Xform.Define(stage, path)
        for add in random.permutation([xform.AddTranslateOp, xform.AddRotateXYZOp, xform.AddScaleOp]):
            add().Set(tuple(random.uniform(0.5, 2, 3)), 3 if random.random() < 0.3 else Usd.TimeCode.Default())
        xform.AddTranslateOp(isInverseOp=True)
        xform.SetResetXformStack(path == paths[4])
    stage.Save()
    model = folder.model(vehicle="chain.usda")
    for path in paths:
        expected = UsdGeom.Xformable(stage.GetPrimAtPath(path)).ComputeLocalToWorldTransform(3)
        np.testing.assert_allclose(model.transform(path), np.array(expected).T[:3], atol=1e-12)


def test_visibility_and_purpose_are_inherited(folder):
    folder.vehicle("""def Xform "hidden" { token visibility = "invisible"
        def Cube "c" {}
    }
    def Xform "guide" { uniform token purpose = "guide"
        def Cube "c" {}
    }""")
    assert {path for path, row in folder.model().vehicle.items() if row[6]} == {
        "/drone",
        "/drone/body",
        "/drone/body/Imu",
    }


def test_instances_share_a_mesh(folder):
    mesh = MESH % (TRIANGLE, [3], [0, 1, 2], "float physics:mass = 1")
    instances = "".join(f'def "{name}" (instanceable = true\n references = </Prototype>) {{}}\n' for name in "ab")
    folder.write("vehicle.usda", VEHICLE % instances + f'over "Prototype" {{\n{mesh}\n}}')
    model = folder.model()
    assert len(model.index["meshes"]) == 1
    assert (
        model.triangles("/drone/a/m").tolist() == model.triangles("/drone/b/m").tolist() == [list(map(list, TRIANGLE))]
    )


@pytest.mark.parametrize(("orientation", "sign"), [("rightHanded", 1), ("leftHanded", -1)])
def test_triangles_cover_concave_faces_once_and_leave_holes_out(folder, orientation, sign):
    random = np.random.default_rng(2)
    counts = random.integers(4, 12, 30).tolist()
    stars = [random.uniform(0.2, 1, n) * np.exp(2j * np.pi * np.arange(n) / n) for n in counts]
    points = [(z.real, z.imag, 0) for z in np.concatenate(stars).tolist()]
    extra = f'uniform token orientation = "{orientation}"\n int[] holeIndices = [0]'
    folder.vehicle(MESH % (points, counts, list(range(len(points))), extra))
    a, b, c = folder.model().triangles("/drone/m").transpose(1, 0, 2)
    areas = sign * np.cross(b - a, c - a)[:, 2] / 2
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(sum((z.conj() * np.roll(z, -1)).imag.sum() / 2 for z in stars[1:]), rel=1e-5)


BAD_VEHICLES = {
    "parse": ("float = = 3", "vehicle.usda:10: cannot be parsed"),
    "reference": (
        'def "a" (references = @gone.usda@) {}',
        "gone.usda: no such file; put it there, or correct the path in vehicle.usda",
    ),
    "payload": ('def "a" (payload = @./sub/gone.usda@) {}', "sub/gone.usda: no such file"),
    "unparsable reference": ('def "a" (references = @bad.usda@) {}', "bad.usda:3: cannot be parsed"),
    "address": ('def "a" (references = @omniverse://host.invalid/a.usd@) {}', "a.usd: is an address"),
    "referenced prim": ('def "a" (references = @part.usda@</nothing>) {}', "</nothing>"),
    "in an instance": ('def "a" (instanceable = true\n references = @outer.usda@) {}', "gone.usda: no such file"),
    "cycle": ('def "a" (references = @vehicle.usda@) {}', "in a cycle"),
    "dangling": (over("ghost", "float physics:mass = 1"), "vehicle.usda: /drone/ghost: is an `over`"),
    "lost target": ('def "a" (references = @outer.usda@</joint>) {}', "its target /outer lies outside"),
    "instancer": ('def PointInstancer "p" { rel prototypes = </drone/body>\n}', "/drone/p: a PointInstancer cannot"),
    "op": ('def Xform "x" { uniform token[] xformOpOrder = ["xformOp:scale"]\n}', "/drone/x: its xformOpOrder names"),
    "op type": (
        'def Xform "x" { float xformOp:scale = 2\n uniform token[] xformOpOrder = ["xformOp:scale"]\n}',
        "/drone/x: ",
    ),
    "corner": (MESH % (TRIANGLE, [3], [0, 1, 3], ""), "/drone/m: its faceVertexIndices go beyond"),
    "counts": (MESH % (TRIANGLE, [4], [0, 1, 2], ""), "/drone/m: its faceVertexCounts"),
    "deep": ('def "n" {\n' * 256 + "}\n" * 256, "over 256 deep"),
}
BAD_LAYERS = {
    "parse": ("\n\nover drone {}", "layer0.usda:4: cannot be parsed"),
    "sublayer": ("(\nsubLayers = [@gone.usda@]\n)", "gone.usda: no such file"),
    "unparsable sublayer": ("(\nsubLayers = [@bad.usda@]\n)", "bad.usda:3: cannot be parsed"),
    "sublayer cycle": ("(\nsubLayers = [@layer0.usda@]\n)", "cycle"),
    "typo": (over("/drone/bdy"), "layer0.usda: /drone/bdy: is an `over`", "nearest is /drone/body)"),
    "typo that deactivates": (over("/drone/Imu", "", "active = false"), "nearest is /drone/body/Imu)"),
    "typo in the scene": (over("/field/Physic"), "nearest is /field/Physics)"),
    "variant": (
        over("/drone/v", "", 'variants = { string size = "huge" }'),
        "layer0.usda: /drone/v",
        "big, broken, small",
    ),
    "variant set": (over("/drone/v", "", 'variants = { string sise = "big" }'), "variant sets (size)"),
    "variant's file": (over("/drone/v", "", 'variants = { string size = "broken" }'), "gone.usda: no such file"),
    "instance": (over("/drone/a/ball", "double radius = 1"), "/drone/a/ball: lies inside the instance /drone/a"),
    "unordered op": (over("/drone/body", "double3 xformOp:translate = (1, 0, 0)"), "xformOp:translate has no effect"),
    "text": (over("/drone/body", 'string physics:mass = "3"'), "layer0.usda: /drone/body.physics:mass", "as float"),
    "quaternion": (over("/drone/body", "float4 physics:principalAxes = (0, 0, 0, 1)"), "author it as quatf"),
    "relationship": (over("/drone/body", 'string physics:simulationOwner = "/x"'), "is a relationship"),
    "attribute": (over("/drone/body", "rel physics:density = </drone>"), "is an attribute"),
}


@pytest.mark.parametrize("case", BAD_VEHICLES)
def test_a_bad_vehicle_is_refused(folder, case):
    extra, expected = BAD_VEHICLES[case]
    folder.write("bad.usda", "\ndef def def")
    folder.write(
        "outer.usda",
        '(\ndefaultPrim = "outer"\n)\ndef "outer" {\n def "inner" (references = @gone.usda@) {}\n}\n'
        'def PhysicsFixedJoint "joint" { rel physics:body0 = </outer>\n}',
    )
    folder.vehicle(extra)
    assert expected in folder.refusal()


@pytest.mark.parametrize("case", BAD_LAYERS)
def test_a_bad_layer_is_refused(folder, case):
    layer, *expected = BAD_LAYERS[case]
    folder.write("bad.usda", "\ndef def def")
    folder.vehicle(INSTANCE + VARIANTS)
    message = folder.refusal(layer)
    assert all(part in message for part in expected), message


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("v.usda", b"", "starts with `#usda 1.0`"),
        ("v.usda", "#usda 1.0\n".encode("utf-16"), "UTF-16"),
        ("v.usd", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("v.usdc", b"PXR-USDC" + bytes(20), "cannot be read as USD"),
        ("v.usdz", b"PK\3\4 cut short", "v.usdz: "),
        ("v.usda", b'#usda 1.0\n(\ndoc = "\xe9"\n)', "not UTF-8"),
        ("v.urdf", b"<robot/>", "is not a USD file"),
        ("v.usda", b"#usda 1.0\n(\nmetersPerUnit = 0\n)", "metersPerUnit is 0"),
    ],
)
def test_a_bad_file_is_refused(folder, name, content, expected):
    (folder.path / name).write_bytes(content)
    message = folder.refusal(vehicle=name)
    assert message.startswith(name)
    assert expected in message


def test_a_referenced_file_in_latin_1_is_refused(folder):
    (folder.path / "part.usda").write_bytes(b'#usda 1.0\n(\ndoc = "\xe9"\n)')
    folder.vehicle(INSTANCE)
    message = folder.refusal()
    assert message.startswith("part.usda:3: ")
    assert "not UTF-8" in message


def test_a_package_that_lacks_a_file_is_refused(folder):
    folder.vehicle('def "a" (references = @./part.usda@) {}')
    folder.pack("vehicle.usdz", "vehicle.usda")
    assert "vehicle.usdz[part.usda]: " in folder.refusal(vehicle="vehicle.usdz")


def test_another_makers_drone(folder):
    iris = REPO.parent / "shared/data/usd/pegasus/iris.usd"
    if not iris.exists():
        pytest.skip("needs ../shared")
    model = folder.model(vehicle=iris)
    stage = Usd.Stage.Open(str(iris))
    meshes = [UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh)]
    assert len(meshes) >= 5
    for mesh in meshes:
        assert len(model.triangles(str(mesh.GetPath()))) == sum(n - 2 for n in mesh.GetFaceVertexCountsAttr().Get())


def test_a_bound_materials_flat_colour(folder):
    folder.vehicle("""def Material "paint" {
        color3f inputs:base = (0.5, 0.25, 1)
        def Shader "surface" {
            color3f inputs:diffuseColor.connect = </drone/paint.inputs:base>
        }
    }""")
    model = folder.model(over("/drone/body", "rel material:binding = </drone/paint>"))
    assert model.value("/drone/body", "material:color") == [0.5, 0.25, 1]
