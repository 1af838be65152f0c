"""docs/limits.md gives the code's own numbers, and what lies past one is refused quickly, in little memory."""

import base64
import functools
import json
import os
import re
import resource
import struct
import sys
import zipfile

import numpy as np
import pytest

from conftest import ROOT
from nexus_uav import Catalog, LaunchConfig, Sim
from usd_text import over, write
from vehicles import fixed_body, ring, sensor, write_vehicle
from warm_importer import PYTHON

EXTRAS, HANDS_OVER = pytest.mark.extras, pytest.mark.hands_over
UNITS = {"": 1, " MiB": 1 << 20, " GiB": 1 << 30}
PAGE = {
    row[0]: [
        (float(digits.replace(",", "")), UNITS[unit])
        for digits, unit in re.findall(r"(?<!\w)(\d[\d,.]*(?<![,.]))( [MG]iB|)", row[1])
    ]
    for row in re.findall(r"^\| (.+?) \| (.*\b\d.*) \|$", (ROOT / "docs/limits.md").read_text(encoding="utf-8"), re.M)
}
# For each number of a row, the constants that hold it, as FILE:NAME. Those of RANGES are tried instead.
CONSTANTS = {
    "Waypoints": "mission.h:MOST_WAYPOINTS",
    "Timed changes": "timed_changes.c:MOST_CHANGES",
    "A scenario": "script.h:NX_MOST_EVENTS gauge.h:NX_MOST_CONDITIONS",
    "An image or a scan": "frames.h:NX_LONGEST_IMAGE_SIDE frames.h:NX_MOST_LIDAR_RAYS adding.c:LONGEST_SWEEP",
    "A run's frames": "opening.c:MOST_MEMORY",
    "Bodies": "kinds.h:NX_MAX_BODIES vehicle.h:NX_MAX_ROTORS airframe.c:MOST_ROTORS",
    "Mechanisms": "kinds.h:NX_MAX_LIMBS kinds.h:NX_MAX_FREEDOMS kinds.h:NX_MAX_TETHERS",
    "Components": "assembly.h:NX_MAX_PARTS assembly.h:NX_MAX_SLOTS",
    "Cameras and lidars": "imager.h:NX_MOST_IMAGERS",
    "Colliders": "scenery.h:NX_MAX_PIECES filters.c:MOST_AUTHORED",
    "Triangles of a scene's colliders": "scenery.c:MAX_TRIANGLES",
    "Drawn shapes": "visuals.py:MAX_COPIES visuals.py:MAX_NESTING",
    "A mesh": "mesh.py:MAX_TRIANGLES mesh.py:MAX_CONCAVE_CORNERS",
    "A texture": "textures.py:MAX_SIDE,model_index.c:MAX_TEXTURE_SIDE textures.py:MAX_IMAGE_SIZE",
    "All textures": "textures.py:MAX_TEXELS",
    "A USD file or a model file": "limits.py:MAX_FILE_SIZE,sha256.c:LARGEST_GIB,model_file.c:MAX_FILE_GIB "
    "limits.py:MAX_INDEX_SIZE,model_file.c:MAX_INDEX_SIZE",
    "Files": "limits.py:MAX_FILES limits.py:MAX_LAYERS",
    "Prims": "limits.py:MAX_PRIMS,model_index.c:MAX_PRIMS limits.py:MAX_DEPTH,model_index.c:MAX_DEPTH",
    "`def`s and `over`s": "limits.py:MAX_OPINIONS",
    "A chain of sublayers or references": "limits.py:MAX_ARCS",
    "Open brackets": "limits.py:MAX_BRACKETS",
    "One import": "importer_process.c:TIME_LIMIT_S",
    "A catalog, launch file or scenario": "paths.h:NX_TEXT_FILE_MAX_MIB yaml_tree.c:MAX_WEIGHT",
    "YAML": "yaml_tree.c:MAX_DEPTH yaml_tree.c:MAX_ANCHORS yaml_tree.c:MAX_ITEMS yaml_tree.c:MAX_TEXT",
    "A catalog's vehicle": "catalog.h:NX_MAX_BASES catalog.h:NX_MAX_CATALOG_LAYERS",
    "A download": "transfer.c:LIMIT_MIB",
    "A receipt": "old_receipt.c:MAX_RECEIPT_MIB",
    "A plan": "px4.h:NX_PX4_LARGEST_PLAN px4.h:NX_PX4_MOST_ITEMS",
    "The JSON of a plan, a receipt or a sweep's record": "json_file.c:MOST_VALUES",
    "Controls": "controls_file.h:NX_CONTROLS_MAX_MIB controls_file.h:NX_CONTROLS_MAX_CHANNELS",
    "A plugin": "cite.c:LARGEST_MIB",
    "A safetensors policy": "policy_file.c:MOST_POLICY_BYTES policy.h:NX_MAX_LAYERS search.h:NX_MAX_SEARCH_VALUES",
    "An ONNX or TorchScript policy": "choice.c:MOST_NETWORK_BYTES policies/__init__.py:MOST_INPUTS "
    "policies/__init__.py:MOST_WORK_BYTES",
    "A flight to fit": "table.py:MOST_MIB ulog_file.py:MOST_MIB",
    "URDF or SDF": "markup.py:MOST_XML_BYTES markup.py:MOST_ELEMENTS markup.py:MOST_DEPTH",
    "A model in those": "sdf.py:MOST_MODELS links.py:MOST_LINKS links.py:MOST_SHAPES",
    "A mesh to import": "markup.py:MOST_MESH_BYTES mesh_limits.py:MOST_TRIANGLES mesh_limits.py:MOST_PARTS "
    "mesh_limits.py:MOST_TEXELS",
}
RANGES = ("Worlds", "Ticks", "A world's number; its episode's", "A tick", "Threads")
FLIGHT = ("run", "--vehicle", "quad", "--scene", "empty", "--max-steps", 1)
PID = (*FLIGHT, "--controller", "pid")


def limit(row, index=0):
    number, unit = PAGE[row][index]
    return int(number * unit) if number >= 1 else number


@functools.cache
def sources():
    return [path for folder in ("src", "include", "python") for path in (ROOT / folder).rglob("*.[chp]*")]


def constant(file, name):
    [written] = [
        found
        for path in sources()
        if str(path).endswith(f"/{file}")
        for found in re.findall(rf"\b{name} = ([\d_ <*]+)", path.read_text(encoding="utf-8"))
    ]
    return eval(written)


def test_the_page_has_the_codes_numbers():
    assert set(PAGE) == {*CONSTANTS, *RANGES}
    for row, holders in CONSTANTS.items():
        for (number, unit), names in zip(PAGE[row], holders.split(), strict=True):
            for name in names.split(","):
                assert constant(*name.split(":")) in (number, number * unit), (row, name)


@pytest.fixture
def capped(nexus, tmp_path, monkeypatch):
    """Runs the command in the test's folder. The importer is a child of its own, so that the caps hold for it too."""
    monkeypatch.chdir(tmp_path)

    def run(*args, seconds=5, gib=2, **options):
        def cap():
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
            if "ASAN_OPTIONS" not in os.environ:  # whose shadow would count
                resource.setrlimit(resource.RLIMIT_DATA, (gib << 30, gib << 30))

        return nexus(*args, preexec_fn=cap, env={"NEXUS_PYTHON": PYTHON, "OPENBLAS_NUM_THREADS": "1"}, **options)

    return run


@pytest.fixture
def refused(capped):
    def run(*args, **options):
        done = capped(*args, **options)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stdout + done.stderr
        assert "; " in done.stderr
        return done.stderr

    return run


def save(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def sparse(name, size=1 << 40):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


# ---- Files that never end ----


@pytest.mark.parametrize(
    ("suffix", "args"),
    [
        ("usda", (*PID, "--layer")),
        ("nxmodel", ("run", "--model")),
        ("json", ("run", "--receipt")),
        ("yaml", ("run", "--launch")),
        ("yaml", (*PID, "--catalog")),
        ("so", (*PID, "--library")),
        ("onnx", (*FLIGHT, "--controller", "policy", "--policy")),
        ("plan", (*FLIGHT, "--fake", "px4_sitl", "--plan")),
        ("csv", (*FLIGHT, "--controls")),
        ("yaml", ("test",)),
        ("yaml", ("sweep",)),
        *(
            pytest.param(*each, marks=[EXTRAS, HANDS_OVER])
            for each in (
                *((suffix, ("import", "-o", "new.usda")) for suffix in ("urdf", "glb", "usd")),
                ("usda", ("catalog", "add")),
                ("ulg", ("fit", "--vehicle", "quad", "--fit", "/quad/airframe.physics:mass", "--flight")),
            )
        ),
    ],
)
def test_a_file_that_is_huge_or_endless(refused, suffix, args):
    os.mkfifo(f"pipe.{suffix}")
    os.symlink("/dev/zero", f"zero.{suffix}")
    os.symlink(f"loop.{suffix}", f"loop.{suffix}")
    assert re.search(r"huge\.\w+: .*\d [MG]iB", refused(*args, sparse(f"huge.{suffix}")))
    for name in ("pipe", "zero", "loop"):
        assert f"{name}.{suffix}" in refused(*args, f"{name}.{suffix}")


@EXTRAS
@HANDS_OVER
@pytest.mark.parametrize("keyword", ["layer", "catalog", "controls", "policy", "plan"])
def test_python_refuses_them_too(capped, keyword):
    script = f"import nexus_uav\nwith nexus_uav.Sim('quad', scene='empty', {keyword}={sparse('huge.usda')!r}): pass"
    assert re.search(r"Error: .*huge\.usda: .*\d [MG]iB", capped("-c", script, command=sys.executable).stderr)


# ---- Flags ----


def test_flags_past_their_ranges(refused):
    highest = {"--worlds": limit("Worlds"), "--max-steps": limit("Ticks"), "--threads": limit("Threads")}
    numbers = (limit("A world's number; its episode's", index) for index in (0, 1))
    highest |= dict(zip(("--first-world", "--first-episode"), numbers, strict=True))
    for flag, most in (highest | {"--substeps": limit("A tick", 2)}).items():
        assert f" to {most}\n" in refused(*PID[:5], "--controller", "pid", flag, most + 1)
    assert f"from {limit('A tick'):g} to {limit('A tick', 1)}" in refused(*PID, "--dt", 1e-9)
    assert "GB" in refused(*PID, "--device", "cpu", "--worlds", limit("Worlds"))


@pytest.mark.parametrize(
    ("row", "flag", "value"),
    [("Waypoints", "--waypoint", "{},0,2"), ("Timed changes", "--at", "{}:/quad/airframe.physics:mass=1.5")],
)
def test_a_flag_that_repeats(capped, refused, row, flag, value):
    flags = [word for i in range(limit(row) + 1) for word in (flag, value.format(i))]
    assert capped(*PID, *flags[:-2]).returncode == 0
    assert f"at most {limit(row)}" in refused(*PID, *flags)


# ---- YAML and JSON ----

ALIASES = "a0: &a0 {x: 1}\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{i}: &a{i} {{<<: [*a{i - 1}, *a{i - 1}]}}\n" for i in range(1, 60))


def test_yaml_and_json_that_swell(refused):
    for text, words in (
        (ALIASES, "aliases written out"),
        (MERGES, "aliases written out"),
        ("a: &a [*a]", "no finished anchor"),
        ("[" * 500_000, f"nest over {limit('YAML')}"),
        ("[" + "1," * 100_000, f"over {limit('YAML', 2)} values"),
        ("".join(f"%TAG !{i:x}! a\n" for i in range(60_000)) + "---", "%TAG"),
    ):
        assert words in refused("run", "--launch", save("launch.yaml", text))
    assert "depth" in refused("run", "--receipt", save("deep.json", "[" * 500_000))
    assert "depth" in refused(*FLIGHT, "--fake", "px4_sitl", "--plan", "deep.json")
    dense = save("dense.json", "[" + "{}," * 5_000_000 + "{}]")  # whose tree would take 1.2 GB
    for flags in (("run", "--receipt"), (*FLIGHT, "--fake", "px4_sitl", "--plan")):
        assert "dense.json: it has over 1000000 values" in refused(*flags, dense, gib=1)


def test_a_merge_key_adds_what_a_mapping_lacks(tmp_path):
    text = "scenes:\n  a: &a {usd: a.usda, start: [1, 2, 3]}\n  b: &b {usd: b.usda, <<: *a}\n  c: {<<: [*b, *a]}\n"
    scenes = Catalog.from_yaml(save(tmp_path / "catalog.yaml", text)).scenes
    assert [(scenes[name].usd.path, scenes[name].start) for name in "bc"] == [(str(tmp_path / "b.usda"), (1, 2, 3))] * 2


def test_events(capped, refused):
    def scenario(count):
        events = "".join(f"- {{at: {i}, set: {{/quad/airframe.physics:mass: 1.5}}}}\n" for i in range(count))
        return save(
            "s.yaml", f"vehicle: quad\ncontroller: pid\nduration: 99\nchecks: {{no_crash: true}}\nevents:\n{events}"
        )

    assert capped("test", "--check", scenario(limit("A scenario"))).returncode == 0
    assert f"over {limit('A scenario')} events" in refused("test", scenario(limit("A scenario") + 1))


# ---- USD ----


def multiplied(levels, fan, metadata=""):
    def level(i):
        return "".join(over(f"k{j}", "", f"{metadata}\nreferences = </L{i - 1}>", "def") for j in range(fan))

    classes = "".join(over(f"L{i}", level(i) if i else "", "", "class") for i in range(levels + 1))
    return classes + over("top", "", f"references = </L{levels}>", "def")


def instancers(levels, side_by_side, copies):
    def instancer(name, level):
        arrays = f"int[] protoIndices = {[0] * copies}\npoint3f[] positions = {[(0, 0, 0)] * copies}"
        return over(name, f"rel prototypes = </G{level - 1}>\n{arrays}", "", "def PointInstancer")

    groups = (over(f"G{i}", "".join(instancer(f"p{j}", i) for j in range(side_by_side))) for i in range(1, levels))
    return over("G0", 'def Cube "cube" {}') + "".join(groups) + instancer("top", levels)


def nested(depth):
    return 'def "a" {\n' * depth + "}\n" * depth


def chain(length):
    return 'class "L0" {}\n' + "".join(f'def "L{i + 1}" (references = </L{i}>) {{}}\n' for i in range(length)[::-1])


def sublayer_diamonds(folder):
    for i in range(40):
        write(folder / f"{i}.usda", f"(subLayers = [@{i}a.usda@, @{i}b.usda@])")
        for side in "ab":
            write(folder / f"{i}{side}.usda", f"(subLayers = [@{i + 1}.usda@])")
    return "(subLayers = [@0.usda@])"


def linked_cycle(folder):
    for name in "ab":
        (folder / name).symlink_to(".")
    return "(subLayers = [@a/scene.usda@, @b/scene.usda@])"


def sky(texture):
    return over("sky", f"asset inputs:texture:file = @{texture}@", "", "def DomeLight")


def zipped_sky(folder):
    with zipfile.ZipFile(folder / "bomb.usdz", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("sky.png", bytes(1 << 20))
    return sky("bomb.usdz[sky.png]")


def wide_sky(folder):
    pytest.importorskip("PIL.Image").new("1", (limit("A texture") + 1,) * 2).save(folder / "sky.png")
    return sky("sky.png")


def face(corners):
    arrays = f"int[] faceVertexCounts = [{len(corners)}]\nint[] faceVertexIndices = {list(range(len(corners)))}"
    return over("face", f"point3f[] points = {[(x, y, 0) for x, y in corners.tolist()]}\n{arrays}", "", "def Mesh")


def star(count):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1) * (1 + np.arange(count)[:, None] % 2)


SCENES = {
    "references": (lambda _: multiplied(10, 10), "references written out"),
    "brackets": (lambda _: nested(100_000), "brackets nest over"),
    "sublayers": (sublayer_diamonds, "sublayers, with those of each"),
    "shared prototypes": (lambda _: instancers(8, 20, 1), "prototypes hold over"),
    "zipped texture": (zipped_sky, "compressed"),
}
SLOWER_SCENES = {
    "instances": (lambda _: multiplied(10, 10, "instanceable = true"), "references written out"),
    "prims": (lambda _: multiplied(2, 450, "instanceable = true"), "200000 prims"),
    "depth": (lambda _: nested(limit("Prims", 1) + 1), "nests prims over"),
    "chain": (lambda _: chain(limit("A chain of sublayers or references") + 1), "chain of over"),
    "sublayer cycle": (lambda _: "(subLayers = [@scene.usda@])", "cycle"),
    "payload cycle": (lambda _: 'def "a" (payload = @scene.usda@</a>) {}', "cycle"),
    "linked cycle": (linked_cycle, "symbolic link"),
    "copies": (lambda _: instancers(4, 1, 200), "shapes are drawn"),
    "instancers": (lambda _: instancers(limit("Drawn shapes", 1) + 1, 1, 1), "nests PointInstancers"),
    "endless texture": (lambda _: sky("/dev/zero"), "/dev/zero"),
    "huge texture": (lambda _: sky(sparse("sky.png")), "GiB"),
    "wide texture": (wide_sky, "pixels a side"),
    "corners": (lambda _: face(star(limit("A mesh", 1) + 2)), "concave face"),
    "tangled face": (lambda _: face(np.random.default_rng(0).permutation(star(limit("A mesh", 1)))), "crosses"),
}


@pytest.mark.parametrize("case", [*SCENES, *(pytest.param(case, marks=EXTRAS) for case in SLOWER_SCENES)])
def test_a_scene_that_swells(refused, tmp_path, case):
    make, words = (SCENES | SLOWER_SCENES)[case]
    scene = write(tmp_path / "scene.usda", make(tmp_path))
    assert words in refused("compose", "--vehicle", "quad_fpv", "--scene", scene, "-o", "out.nxmodel", seconds=15)


@EXTRAS
def test_a_scene_just_inside(capped, tmp_path):
    parts = (
        nested(limit("Prims", 1)),
        chain(limit("A chain of sublayers or references")),
        face(star(limit("A mesh", 1))),
    )
    scene = write(tmp_path / "scene.usda", "".join(parts) + instancers(limit("Drawn shapes", 1), 1, 2))
    # quad_fpv has one layer of its own.
    layers = [word for i in range(limit("Files", 1) - 1) for word in ("--layer", write(tmp_path / f"{i}.usda", ""))]
    done = capped("compose", "--vehicle", "quad_fpv", "--scene", scene, *layers, "-o", "out.nxmodel", seconds=30)
    assert done.returncode == 0, done.stderr


def with_parts(path, rotors=4, payloads=0):
    extras = [fixed_body(f"load{i}", 0.001, (1e-6,) * 3, (0, 0, 0)) for i in range(payloads)]
    return write_vehicle(path, rotors=ring(rotors, arm=1), extras=extras)


@EXTRAS
def test_bodies_and_rotors(capped, refused, tmp_path):
    bodies, rotors = limit("Bodies"), limit("Bodies", 1)
    flight = ("run", "--scene", "empty", "--max-steps", 1, "--controller", "pid", "--vehicle")
    done = capped(*flight, with_parts(tmp_path / "most.usda", rotors, bodies - rotors - 1))
    assert done.returncode == 0, done.stderr
    for counts in (rotors + 1, 0), (4, bodies - 4):
        assert f"at most {bodies} bodies, {rotors} of" in refused(*flight, with_parts(tmp_path / "v.usda", *counts))


@EXTRAS
def test_sensors_and_their_frames(refused, tmp_path):
    many = "\n".join(sensor("Baro", name=f"baro{i}") for i in range(limit("Components")))
    assert "holds at most" in refused(*PID, "--layer", write(tmp_path / "many.usda", over("/quad/airframe", many)))
    seeing = ("run", "--vehicle", "quad_fpv", *PID[3:], "--device", "cpu")
    assert "GiB" in refused(*seeing, "--worlds", 20_000)
    side = limit("An image or a scan")
    assert str(side) in refused(*seeing, "--set", f"/quad/gimbal_head/Thermal.nexus:width={side + 1}")


# ---- What is converted ----


def gltf(nodes, **changes):
    points = base64.b64encode(struct.pack("9f", 0, 0, 0, 1, 0, 0, 0, 1, 0)).decode()
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"byteLength": 36, "uri": f"data:application/octet-stream;base64,{points}"}],
    }
    return json.dumps(document | changes)


@EXTRAS
@HANDS_OVER
def test_files_to_import_that_swell(refused):
    pytest.importorskip("trimesh")
    parts = [{"primitives": [{"attributes": {"POSITION": 0}}] * 3000}]
    defaults = f'<!DOCTYPE robot [<!ATTLIST a b CDATA "{"x" * 4_000_000}">]><robot>{"<a/>" * 100_000}</robot>'
    for suffix, text, words in (
        ("urdf", '<!DOCTYPE robot [<!ENTITY a "x">]><robot/>', "entities"),
        ("urdf", defaults, "no link"),
        ("urdf", "<a>" * 100_000, "nests them"),
        ("sdf", '<sdf><model name="m"><include><uri>./in.sdf</uri></include></model></sdf>', "includes itself"),
        ("usda", "#usda 1.0\n" + nested(100_000), "brackets"),
        ("usda", "#usda 1.0\n" + multiplied(10, 10), "references written out"),
        ("gltf", gltf([{"children": [1]}, {"children": [0], "mesh": 0}]), "cycle"),
        ("gltf", gltf([{"children": list(range(1, 3001))}, *[{"mesh": 0}] * 3000], meshes=parts), "parts"),
        ("gltf", gltf([{"mesh": 0}], buffers=[{"uri": sparse("zeros.bin", 500 << 20)}] * 1000), "buffers"),
        ("gltf", gltf([{"mesh": 0}], accessors=[{"componentType": 5126, "count": 4 << 23, "type": "VEC3"}]), "buffer"),
    ):
        assert words in refused("import", save(f"in.{suffix}", text), "-o", "new.usda")


@EXTRAS
@HANDS_OVER
@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        (
            "n = Constant<value = int64[1] {4000000000}>() z = ConstantOfShape(n) s = ReduceSum(z) y = Add(x, s)",
            "GiB of memory",
        ),
        (
            'y = Loop("", "", x) <body = b (int64 i, bool c, float[1, 16] v) => (bool d, float[1, 16] w) '
            "{d = Identity(c) w = Identity(v)}>",
            "Loop",
        ),
    ],
)
def test_a_network_that_swells(refused, nodes, words):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    text = f'<ir_version: 8, opset_import: ["": 13]> g (float[1, 16] x) => (float[1, 16] y) {{{nodes}}}'
    onnx.save(onnx.parser.parse_model(text), "policy.onnx")
    assert words in refused(*FLIGHT, "--controller", "policy", "--waypoint", "0,0,1", "--policy", "policy.onnx")


# ---- Files from others ----

LAUNCH = "vehicle: quad\nscene: empty\ncontroller: pid\nmax_steps: 1\n"


@pytest.fixture
def theirs(tmp_path, monkeypatch):
    """A folder with a catalog and a pin file, beside the working directory."""
    for name in ("mine", "theirs"):
        (tmp_path / name).mkdir()
    save(tmp_path / "theirs/nexus.catalog.yaml", "")
    save(tmp_path / "theirs/nexus.px4_sitl.ref", "./program")
    monkeypatch.chdir(tmp_path / "mine")
    return tmp_path / "theirs"


@pytest.mark.parametrize(
    ("line", "flag", "value"),
    [
        ("pins: {px4_sitl: ./program}", "--pin", "px4_sitl=./program"),
        ("catalog: nexus.catalog.yaml", "--catalog", "../theirs/nexus.catalog.yaml"),
        ("listen: 192.0.2.1", "--listen", "127.0.0.1"),
        ("trace: ../trace.json", "--trace", "../trace.json"),
        ("trace: .profile", "--trace", "trace.json"),
        ("run_dir: ../new", "--run-dir", "../new"),
        ("run_dir: new/.hidden/run", "--run-dir", "new"),
        ("stats_json: ../stats.json", "--stats-json", "../stats.json"),
    ],
)
def test_a_launch_file_needs_your_flag(nexus, theirs, line, flag, value):
    launch = save(theirs / "launch.yaml", LAUNCH + line)
    assert f"it asks for {flag} " in nexus("run", "--launch", launch).stderr
    assert not os.listdir()
    assert nexus("run", "--launch", launch, flag, value).returncode == 0


def test_a_launch_file_is_at_home_in_its_own_project(nexus, theirs):
    launch = save(
        theirs / "launch.yaml",
        f"{LAUNCH}catalog: nexus.catalog.yaml\ntrace: ./t.json\nrun_dir: runs/a\nlisten: 127.0.0.1",
    )
    assert nexus("run", "--launch", launch, cwd=theirs).returncode == 0


@pytest.mark.parametrize("place", ["notes.txt", "../notes.json", "package.json"])
def test_a_launch_files_figures_replace_no_other_file(nexus, theirs, place):
    save(place, "mine")
    assert nexus("run", "--launch", save(theirs / "launch.yaml", f"{LAUNCH}stats_json: {place}")).returncode == 1
    assert os.path.getsize(place) == len("mine")


def test_a_launch_files_figures_replace_those_of_its_last_run(nexus, theirs):
    os.mkdir("results")
    os.symlink("results", "out")
    launch = save(theirs / "launch.yaml", f"{LAUNCH}stats_json: out/stats.json")
    assert [nexus("run", "--launch", launch).returncode for _ in range(2)] == [0, 0]
    assert os.listdir("results") == ["stats.json"]


@pytest.mark.parametrize(
    ("line", "link", "target"),
    [
        ("stats_json: out/stats.json", "out", "../theirs"),
        ("stats_json: stats.json", "stats.json", "../theirs/new.json"),
        ("trace: trace.json", "trace.json", "../theirs/nexus.catalog.yaml"),
        ("rrd_out: out/nexus.rrd", "out", "../theirs"),
        ("run_dir: out/new/run", "out", "../theirs"),
        ("trace: out/trace.json", "out", ".git"),
    ],
)
def test_a_launch_file_writes_through_no_link_that_leads_out(nexus, theirs, line, link, target):
    os.mkdir(".git")
    os.symlink(target, link)
    launch = save(theirs / "launch.yaml", LAUNCH + line)
    before = set(theirs.parent.rglob("*"))
    assert "where a link leads elsewhere" in nexus("run", "--launch", launch).stderr
    assert set(theirs.parent.rglob("*")) == before


@pytest.mark.parametrize(
    ("line", "name"),
    [("pins: {px4_sitl: ./x}", "pins"), ("catalog: nexus.catalog.yaml", "catalog"), ("clean: on", "clean")],
)
def test_a_config_from_a_file_needs_your_keyword(theirs, line, name):
    config = LaunchConfig.from_yaml(save(theirs / "launch.yaml", f"vehicle: quad\nscene: empty\n{line}"))
    with pytest.raises(ValueError, match=f"give {name}= yourself"):
        Sim.from_config(config)
    assert Sim.from_config(config, **{name: (vars(config) | vars(config.runtime))[name]}).plan()


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file to another user")
def test_a_pin_that_another_user_planted(nexus, theirs):
    os.chown(theirs / "nexus.px4_sitl.ref", 1, 1)
    assert nexus("plan", *FLIGHT[1:], cwd=theirs).returncode == 0
    theirs.chmod(0o1777)
    assert "another user put it" in nexus("plan", *FLIGHT[1:], cwd=theirs).stderr


@EXTRAS
@HANDS_OVER
def test_a_package_takes_no_secret_along(nexus, theirs):
    save("key", "secret")
    scene = write(theirs / "scene.usda", over("top", "asset note = @../mine/key@", "", "def Xform"))
    assert "outside its folder" in nexus("catalog", "add", scene).stderr
    assert os.listdir() == ["key"]
