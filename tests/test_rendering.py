"""What the renderer draws of a scene, against closed forms."""

import os
import re
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pxr import UsdUtils

from camera_rig import CORE, EXACT, LENS_AT, LIDAR_AT, RING, SMALL, START, camera, lidar, moving
from nexus_uav.importer.textures import Reading, Texture
from plant import rotation
from scenes import mesh_lines, sheet, write_scene
from vehicles import collider, prim, text

pytest_plugins = ["camera_rig"]

WIDTH, HEIGHT, FOCAL = 98, 62, 73.5  # no whole number of packets
EYE = np.array(START) + LENS_AT * (1, -1, -1)
LENS = (f"int nexus:width = {WIDTH}", f"int nexus:height = {HEIGHT}", "bool nexus:depth = 1", "bool nexus:labels = 1")
SHARP, SHADOWLESS = "bool nexus:smoothEdges = 0", "bool nexus:shadows = 0"
FLOOR = collider("Cube", "floor", 'uniform token purpose = "guide"', at=(0, 0, -9))  # in place of the ground
VARIANTS = ["avx512", "avx2", "portable"]


def directions(columns=None, rows=None):
    """In the world, and 1 m along the lens's axis."""
    if columns is None:
        columns, rows = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
    return np.stack(
        [np.ones(columns.shape), ((WIDTH - 1) / 2 - columns) / FOCAL, ((HEIGHT - 1) / 2 - rows) / FOCAL], -1
    )


def picture(rig, *prims, lens=(SHARP, SHADOWLESS), scene=None, **options):
    with rig(camera(*LENS, *lens), scene=scene or rig.scene(*prims), **options) as sim:
        frame = sim.read("camera")
        return frame, np.array(sim.frames("camera").labels)[frame.labels]


def srgb(light):
    light = np.clip(light, 0, 1)
    return 255 * np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def light_of(pixels):
    return np.where(pixels < 10.5, pixels / 255 / 12.92, ((pixels / 255 + 0.055) / 1.055) ** 2.4)


def colour(*values, interpolation="constant"):
    return f'color3f[] primvars:displayColor = [{", ".join(map(text, values))}] (interpolation = "{interpolation}")'


def sun(towards, strength):
    axis = np.cross((0, 0, 1), towards / np.linalg.norm(towards))
    half = np.array([1 + towards[2] / np.linalg.norm(towards), *axis])
    return prim("DistantLight", "sun", f"float inputs:intensity = {strength}", orient=half / np.linalg.norm(half))


def sky(strength, *lines):
    return prim("DomeLight", "sky", f"float inputs:intensity = {strength}", *lines)


# Under these, a wall that faces the camera shows its own colour.
HEAD_ON = (sun(np.array([-1, 0, 1e-9]), np.pi), sky(0))


def wall(*lines, name="wall", half=(3, 2), away=5):
    """Its first corner is the lower left one."""
    corners = [np.add(EYE, (away, y * half[0], z * half[1])) for y, z in ((1, -1), (-1, -1), (-1, 1), (1, 1))]
    return prim("Mesh", name, *mesh_lines(corners, [(0, 1, 2, 3)]), *lines)


def on_wall(half=(3, 2), away=5):
    """Each pixel's place on it, from 0 to 1 rightwards and upwards, and whether that is on it."""
    place = directions()[..., 1:] * away / half * (-0.5, 0.5) + 0.5
    return place, (np.abs(place - 0.5) < 0.5).all(axis=-1)


# ---- Shapes ----

# Each is inside where its function is negative.
SOLIDS = {
    "Cube": lambda x, y, z: np.max(np.abs([x, y, z]), axis=0) - 1,
    "Sphere": lambda x, y, z: np.sqrt(x**2 + y**2 + z**2) - 1,
    "Cylinder": lambda x, y, z: np.maximum(np.hypot(x, y) - 1, np.abs(z) - 1),
    "Capsule": lambda x, y, z: np.sqrt(x**2 + y**2 + np.maximum(np.abs(z) - 0.5, 0) ** 2) - 0.5,
    "Cone": lambda x, y, z: np.maximum(np.hypot(x, y) - (1 - z) / 2, np.abs(z) - 1),
}


def first_crossing(solid, origin, steps):
    """By search alone: a convex function's least value along each ray, and then its root."""

    def value(t):
        return solid(*(origin + t[:, None] * steps).T)

    low, high = np.zeros(len(steps)), np.full(len(steps), 40.0)
    for _ in range(34):
        a, b = 0.6 * low + 0.4 * high, 0.4 * low + 0.6 * high
        low, high = np.where(value(a) < value(b), (low, b), (a, high))
    met, low = value(high) < 0, np.zeros(len(steps))
    for _ in range(24):
        middle = (low + high) / 2
        low, high = np.where(value(middle) < 0, (low, middle), (middle, high))
    return np.where(met, high, np.inf)


def cube_mesh(cells):
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, cells + 1)] * 2, indexing="ij"), -1).reshape(-1, 2)
    sides = [np.insert(grid, axis, side, axis=1) for axis in range(3) for side in (-1, 1)]
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1)
    faces = np.vstack([first + side * len(grid) + (0, cells + 1, cells + 2, 1) for side in range(6)])
    return mesh_lines(np.vstack(sides), faces)


@pytest.fixture(scope="module")
def jumble():
    """Solids, each as (type, place, turn, scale); and the depth and number of what each pixel sees."""
    random = np.random.default_rng(3)
    solids, depths = [], []
    for kind in [*SOLIDS, "Mesh"] * 2:
        at, turn, scale = (
            EYE + random.uniform((6, -4, -2), (11, 4, 2)),
            random.normal(size=4),
            random.uniform(0.4, 1.3, 3),
        )
        solids.append((kind, at, turn := turn / np.linalg.norm(turn), scale))
        into = rotation(np.roll(turn, -1)) / scale
        steps = directions().reshape(-1, 3) @ into
        near = np.linalg.norm(np.cross((EYE - at) @ into, steps), axis=1) < 1.8 * np.linalg.norm(steps, axis=1)
        depths.append(np.full(len(steps), np.inf))
        depths[-1][near] = first_crossing(SOLIDS.get(kind, SOLIDS["Cube"]), (EYE - at) @ into, steps[near])
    depths = np.reshape(depths, (-1, HEIGHT, WIDTH))
    return solids, depths.min(axis=0), depths.argmin(axis=0)


@pytest.mark.parametrize(("variant", "shift"), [*((variant, 0) for variant in VARIANTS), ("avx512", 9000)])
def test_solids_have_their_exact_depth_and_own_label_also_far_from_the_origin(rig, jumble, monkeypatch, variant, shift):
    monkeypatch.setenv("NEXUS_CPU", variant)
    solids, depth, numbers = jumble
    start = np.add(START, (shift, -shift, 0))
    away = (EYE - START + start).astype(np.float32) - EYE  # a pose is in float32
    prims = [
        prim(kind, f"s{i}", *(cube_mesh(3) if kind == "Mesh" else ()), at=at + away, orient=turn, scale=scale)
        for i, (kind, at, turn, scale) in enumerate(solids)
    ]
    scene = write_scene(rig.folder / f"jumble{shift}.usda", *prims, FLOOR, ground=False)
    frame, labels = picture(rig, scene=scene, start=tuple(start))
    met = np.isfinite(depth)
    right = np.isclose(frame.depth, depth, rtol=0, atol=1e-3) & (
        labels == np.where(met, np.char.add("/scene/s", numbers.astype(str)), "")
    )
    assert len(set(numbers[met])) >= 11
    assert (~right).sum() <= (3 if shift else 1)  # on rims


def test_a_lidar_measures_those_solids_alike(rig, jumble):
    prims = [
        prim(kind, f"s{i}", *(cube_mesh(3) if kind == "Mesh" else ()), at=at, orient=turn, scale=scale)
        for i, (kind, at, turn, scale) in enumerate(jumble[0])
    ]
    scene = write_scene(rig.folder / "for_lidar.usda", *prims, FLOOR, ground=False)
    with rig(lidar(*RING[:3], f"uint {CORE}reportRateBaseHz = 1400", *EXACT), scene=scene) as sim:
        sim.sleep(0.12)
        points = sim.read("lidar").points.astype(float)
    origin = START + LIDAR_AT * (1, -1, -1)
    ranges = np.linalg.norm(points - origin, axis=1)
    truths = []
    for kind, at, turn, scale in jumble[0]:
        into = rotation(np.roll(turn, -1)) / scale
        steps = (points - origin) / ranges[:, None] @ into
        truths.append(first_crossing(SOLIDS.get(kind, SOLIDS["Cube"]), (origin - at) @ into, steps))
    assert len(points) > 15
    assert_allclose(ranges, np.min(truths, axis=0), atol=1e-3)


def instancer(name, places, prototype, *lines):
    return prim(
        "PointInstancer",
        name,
        f"point3f[] positions = [{', '.join(map(text, places))}]",
        f"int[] protoIndices = {[0] * len(places)}",
        "rel prototypes = <kind>",
        prototype,
        *lines,
    )


@pytest.mark.parametrize("cells", [2, 19], ids=["copied", "kept as instances"])
def test_nested_instances_stand_where_they_are_put_and_leak_no_ray(rig, cells):
    """A wall of 32 by 32 cubes that touch. With over 4 million triangles it has a tree of two levels."""
    row = instancer("kind", [(0, y, 0) for y in range(-31, 32, 2)], prim("Mesh", "kind", *cube_mesh(cells)))
    rows = instancer("rows", [(0, 0, z) for z in range(-31, 32, 2)], row, "int64[] invisibleIds = [17]")
    turn = (np.cos(0.1), 0, 0, np.sin(0.1))
    placed = prim("Xform", "wall", rows, at=np.add(EYE, (4, 0, 0)), orient=turn, scale=(0.125,) * 3)
    frame, labels = picture(rig, placed, lens=[SHADOWLESS])
    depth = (4 * np.cos(0.2) - 0.125) / (directions() @ (np.cos(0.2), np.sin(0.2), 0))
    in_gap = np.abs(depth * directions()[..., 2] - 0.375) < 0.125
    assert_allclose(frame.depth[~in_gap], depth[~in_gap], atol=1e-4)
    assert set(labels[~in_gap]) == {"/scene/wall/rows/kind/kind"}
    assert np.isinf(frame.depth[in_gap]).mean() > 0.7


def test_what_is_hidden_is_not_drawn_and_the_ground_gives_way_to_flat_things_just_under_it(rig):
    frame, labels = picture(
        rig,
        prim("Xform", "hidden", 'token visibility = "invisible"', wall()),
        wall('uniform token purpose = "guide"', name="guide"),
        prim("Plane", "pad", "double width = 8", "double length = 4", at=(20, 4, -0.02)),
        prim("Cube", "cellar", "double size = 6", at=(20, -4, -3.1)),
    )
    assert set(labels.ravel()) == {"", "ground", "/scene/pad"}
    down = -directions()[..., 2]
    on_pad = (np.abs((EYE + directions() * ((EYE[2] + 0.02) / down)[..., None])[..., :2] - (20, 4)) < (4, 2)).all(-1)
    assert_array_equal(labels == "/scene/pad", on_pad)
    depth = (EYE[2] + 0.02 * on_pad) / down
    assert_allclose(frame.depth, np.where((depth > 0) & (depth < 100), depth, np.inf), atol=1e-3)


def test_each_world_sees_its_own_vehicle_and_no_other(rig):
    nose = prim("Sphere", "nose", "double radius = 0.2", at=np.add(LENS_AT, (1, 0.3, 0)))
    options = {"worlds": 3, "set": moving((1, 0, 0), (0.5, 0.2, 2)), "scene": rig.scene()}
    with rig(camera(*LENS), nose, vary={"/vehicle/base.physics:centerOfMass": (-0.3, 0.3)}, **options) as sim:
        sim.sleep(0.3)
        frames, label = sim.frames("camera").read_all(), sim.frames("camera").labels.index("/vehicle/base/nose")
        depth = np.where(frames.labels == label, frames.depth, np.inf)
    assert np.ptp(frames.position, axis=0).max() > 0.05
    truth = first_crossing(SOLIDS["Sphere"], np.array([-5, 1.5, 0]), directions().reshape(-1, 3) * 5)
    assert_allclose(depth.reshape(3, -1), [truth] * 3, atol=1e-3)


# ---- Light ----


@pytest.mark.parametrize(("unit", "scale"), [(1, 1), (1000, 1.2 / (2 / np.pi + 0.25))], ids=["plain", "Omniverse's"])
def test_matt_surfaces_follow_lamberts_law_and_shadows_fall_where_they_should(rig, unit, scale):
    towards, centre = np.array([-0.36, 0.48, 0.8]), np.array([17, 1, 4])
    ball = prim("Sphere", "ball", "double radius = 2", colour((0.6, 0.3, 0.1)), at=centre)
    frame, labels = picture(rig, ball, sun(towards, 2 * unit), sky(0.25 * unit), lens=[SHARP])
    points = EYE + directions() * np.minimum(frame.depth, 1e3)[..., None]
    on_ball = (labels == "/scene/ball")[..., None]
    normals = np.where(on_ball, (points - centre) / 2, (0, 0, 1))
    shaded = (labels == "ground") & (np.linalg.norm(np.cross(points - centre, towards), axis=-1) < 2)
    ambient = np.interp(normals[..., 2], (-1, 1), (0.2 * (0.25 + 2 / np.pi * towards[2]), 0.25))
    falling = ambient + 2 / np.pi * np.maximum(normals @ towards, 0) * ~shaded
    light = np.where(on_ball, (0.6, 0.3, 0.1), (0.15, 0.22, 0.11)) * falling[..., None]
    assert shaded.sum() > 30
    assert_allclose(frame.pixels, srgb(scale * np.where((labels == "")[..., None], 0.25, light)), atol=0.6)


@pytest.mark.parametrize("variant", VARIANTS[:2])
def test_far_shadows_from_the_suns_map_are_within_a_pixel_of_the_true_ones(rig, monkeypatch, variant):
    monkeypatch.setenv("NEXUS_CPU", variant)
    towards = np.array([-0.6, 0.48, 0.64])
    centres = np.random.default_rng(0).uniform((8, -9, 5), (22, 14, 7), (70, 3)).astype(np.float32)
    balls = instancer("balls", centres.tolist(), prim("Sphere", "kind", "double radius = 0.6"))
    slope = prim("Mesh", "slope", colour((1, 1, 1)), *sheet(30, 6, lambda x, y: 0.15 * x + 0.5))
    frame, labels = picture(rig, balls, slope, sun(towards, 2), sky(0), lens=[SHARP])
    seen = labels == "/scene/slope"
    points = EYE + directions()[seen] * frame.depth[seen, None]
    clearance = np.linalg.norm(np.cross(points[:, None] - centres, towards), axis=-1).min(axis=1) - 0.6
    sure = np.abs(clearance) > frame.depth[seen] / FOCAL
    in_sun = srgb(2 / np.pi * towards @ (-0.15, 0, 1) / np.hypot(0.15, 1))
    assert min((clearance[sure] < 0).sum(), (clearance[sure] > 0).sum()) > 100
    assert_allclose(frame.pixels[seen][sure, 0], in_sun * (clearance[sure] > 0), atol=1.5)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("dark", "bright"), [(0, 1), (0.1, 0.25)], ids=["strong", "faint"])
def test_a_pixel_on_an_edge_is_the_mean_of_its_light(rig, monkeypatch, variant, dark, bright):
    monkeypatch.setenv("NEXUS_CPU", variant)
    disc = prim("Cylinder", "disc", colour((bright,) * 3), 'uniform token axis = "X"', at=np.add(EYE, (4, 0, 0)))
    prims = (*HEAD_ON, wall(colour((dark,) * 3), half=(4, 3)), disc)
    columns, rows = np.meshgrid((np.arange(8 * WIDTH) - 3.5) / 8, (np.arange(8 * HEIGHT) - 3.5) / 8)
    inside = np.linalg.norm(directions(columns, rows)[..., 1:], axis=-1) < 1 / 3
    cover = inside.reshape(HEIGHT, 8, WIDTH, 8).mean(axis=(1, 3))
    frame, _ = picture(rig, scene=write_scene(rig.folder / f"disc{dark}.usda", *prims), lens=[SHADOWLESS])
    error = ((light_of(frame.pixels[..., 1]) - dark) / (bright - dark) - cover)[(cover > 0) & (cover < 1)]
    assert abs(error.mean()) < 0.025
    assert error.std() < (0.11 if bright == 1 else 0.17)  # one ray a pixel gives 0.25


# ---- Looks ----


def shader(name, kind, *lines):
    return prim("Shader", name, f'uniform token info:id = "{kind}"', *lines)


def material(name, *inputs, shaders=()):
    surface = shader("surface", "UsdPreviewSurface", *inputs, "token outputs:surface")
    return prim(
        "Material", name, f"token outputs:surface.connect = </scene/{name}/surface.outputs:surface>", surface, *shaders
    )


def textured(file, *inputs, moves=()):
    """A material, and the lines of a wall that wears it."""
    wanted = "</scene/paper/{}.outputs:{}>".format
    shaders = (
        shader("uv", "UsdPrimvarReader_float2", 'string inputs:varname = "map"', "float2 outputs:result"),
        shader(
            "move",
            "UsdTransform2d",
            f"float2 inputs:in.connect = {wanted('uv', 'result')}",
            "float2 outputs:result",
            *moves,
        ),
        shader(
            "image",
            "UsdUVTexture",
            f"asset inputs:file = @{file}@",
            f"float2 inputs:st.connect = {wanted('move', 'result')}",
            "float3 outputs:rgb",
            *inputs,
        ),
    )
    paper = material("paper", f"color3f inputs:diffuseColor.connect = {wanted('image', 'rgb')}", shaders=shaders)
    corners = 'texCoord2f[] primvars:map = [(1, 1), (0, 0), (1, 0), (0, 1)] (interpolation = "faceVarying")'
    return paper, (corners, "int[] primvars:map:indices = [1, 2, 0, 3]", "rel material:binding = </scene/paper>")


TEXELS = np.random.default_rng(1).integers(0, 256, (3, 5, 3), np.uint8)
PADDINGS = {"repeat": "wrap", "mirror": "symmetric", "clamp": "edge"}


def looked_up(texels, place, wrap="repeat"):
    padded = np.pad(light_of(texels[::-1]), ((20, 20), (20, 20), (0, 0)), PADDINGS[wrap])
    whole, share = np.divmod(place * texels.shape[1::-1] + 19.5, 1)
    (x, y), (right, up) = whole.astype(int).T, share.T[..., None]
    rows = [padded[y + i, x] * (1 - right) + padded[y + i, x + 1] * right for i in range(2)]
    return srgb(rows[0] * (1 - up) + rows[1] * up)


@pytest.mark.parametrize("wrap", PADDINGS)
def test_a_texture_is_placed_wrapped_and_filtered_in_linear_light(rig, wrap):
    Image.fromarray(TEXELS).save(rig.folder / "texels.png")
    moves = ("float2 inputs:scale = (2, 1.5)", "float inputs:rotation = 90", "float2 inputs:translation = (1.2, -0.4)")
    paper, lines = textured(
        "texels.png", f'token inputs:wrapS = "{wrap}"', f'token inputs:wrapT = "{wrap}"', moves=moves
    )
    frame, _ = picture(rig, *HEAD_ON, paper, wall(*lines))
    place, seen = on_wall()
    u, v = place[seen].T
    assert_allclose(frame.pixels[seen], looked_up(TEXELS, np.stack([1.2 - 1.5 * v, 2 * u - 0.4], -1), wrap), atol=0.8)


def fed(paper, *inputs):
    """That material, with its texture on other inputs."""
    line = "color3f inputs:diffuseColor.connect = </scene/paper/image.outputs:rgb>"
    return paper.replace(
        line, "\n".join(line.replace("diffuseColor", name) if " " not in name else name for name in inputs)
    )


def omni(*inputs):
    source = 'uniform token info:implementationSource = "sourceAsset"'
    output = "token outputs:mdl:surface.connect = </scene/paper/s.outputs:out>"
    return prim("Material", "paper", output, prim("Shader", "s", source, "token outputs:out", *inputs))


def test_a_texture_may_glow_alone_or_colour_too(rig):
    Image.fromarray(TEXELS // 2).save(rig.folder / "dim.png")
    (paper, lines), (place, seen) = textured("dim.png"), on_wall()
    texels = light_of(looked_up(TEXELS // 2, place[seen]))
    for diffuse, wanted in (("color3f inputs:diffuseColor = (0.1, 0, 0.3)", (0.1, 0, 0.3)), ("diffuseColor", texels)):
        frame, _ = picture(rig, *HEAD_ON, fed(paper, "emissiveColor", diffuse), wall(*lines))
        assert_allclose(frame.pixels[seen], srgb(texels + wanted), atol=1)


def test_omnipbrs_diffuse_texture_is_tinted_and_placed(rig):
    Image.fromarray(TEXELS).save(rig.folder / "texels.png")
    paper = omni(
        "asset inputs:diffuse_texture = @texels.png@",
        "color3f inputs:diffuse_tint = (1, 0.5, 1)",
        "float2 inputs:texture_scale = (2, 1)",
    )
    frame, _ = picture(rig, *HEAD_ON, paper, wall(*(line.replace(":map", ":st") for line in textured("")[1])))
    place, seen = on_wall()
    assert_allclose(frame.pixels[seen], srgb(light_of(looked_up(TEXELS, place[seen] * (2, 1))) * (1, 0.5, 1)), atol=1)


def test_holes_are_refused_but_for_an_outside_renderer_and_an_opaque_alpha(rig):
    cut = ("float inputs:opacity.connect = </scene/paper/image.outputs:a>", "float inputs:opacityThreshold = 0.5")
    paper, lines = textured("leaf.png", "float outputs:a")
    scene = rig.scene(fed(paper, "diffuseColor", *cut), wall(*lines))
    Image.new("RGBA", (2, 2), (9, 9, 9, 130)).save(rig.folder / "leaf.png")
    picture(rig, scene=scene)
    Image.new("RGBA", (2, 2), (9, 9, 9, 120)).save(rig.folder / "leaf.png")
    for sensor in (camera(*SMALL), lidar(*RING)):
        with pytest.raises(ValueError, match="paper/surface: its inputs:opacity cuts holes"), rig(sensor, scene=scene):
            pass
    with rig(camera(*SMALL), scene=scene, renderer="blender", fakes="blender") as sim:
        assert sim.read("camera").pixels.any()


def test_a_texture_is_decoded_in_little_more_than_its_own_memory(tmp_path):
    Image.new("RGB", (2048, 2048), (255, 0, 0)).save(tmp_path / "red.png")
    texels = np.zeros((4**12 - 1) // 3, np.uint32)
    tracemalloc.start()
    Texture("", "", (tmp_path / "red.png").read_bytes()).decode(Reading(), texels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < texels.nbytes / 2
    assert (texels == 1023).all()


def test_textures_past_their_limit_are_refused_before_any_is_decoded(rig):
    Image.new("1", (8192, 8192)).save(rig.folder / "huge.png")
    with open(rig.folder / "huge.png", "r+b") as file:
        file.truncate(200)
    prims = []
    for i in range(7):
        paper, lines = textured("huge.png", f"float4 inputs:bias = ({i}, 0, 0, 0)")
        prims += [each.replace("paper", f"paper{i}").replace("wall", f"wall{i}") for each in (paper, wall(*lines))]
    with pytest.raises(ValueError, match=r"huge\.png brings all textures to over 2 GiB"):
        picture(rig, *prims)


def test_a_fine_texture_does_not_alias(rig):
    Image.fromarray((np.indices((600, 900)).sum(axis=0) // 2 % 2 * 255).astype(np.uint8)).save(rig.folder / "fine.png")
    paper, lines = textured("fine.png")
    frame, _ = picture(rig, *HEAD_ON, paper, wall(*lines))
    assert_allclose(frame.pixels[on_wall()[1]], srgb(0.5), atol=6)


def test_an_edited_texture_shows_at_once_and_travels_in_a_usdz(rig, tmp_path):
    paper, lines = textured("./own.png")
    scene = write_scene(tmp_path / "scene.usda", *HEAD_ON, paper, wall(*lines))
    place, seen = on_wall()
    for texels in (TEXELS, 255 - TEXELS):
        Image.fromarray(texels).save(tmp_path / "own.png")
        assert_allclose(picture(rig, scene=scene)[0].pixels[seen], looked_up(texels, place[seen]), atol=0.8)
    assert UsdUtils.CreateNewUsdzPackage(str(scene), str(tmp_path / "scene.usdz"))
    (tmp_path / "own.png").unlink()
    frame, _ = picture(rig, scene=tmp_path / "scene.usdz")
    assert_allclose(frame.pixels[seen], looked_up(255 - TEXELS, place[seen]), atol=0.8)


def test_a_skys_texture_goes_round_the_horizon(rig):
    Image.fromarray(TEXELS).save(rig.folder / "sky.png")
    frame, labels = picture(rig, sky(1, "asset inputs:texture:file = @sky.png@"))
    x, y, z = directions()[labels == ""].T
    place = np.stack([0.25 - np.arctan2(y, x) / (2 * np.pi), 0.5 + np.arctan2(z, np.hypot(x, y)) / np.pi], -1)
    assert_allclose(frame.pixels[labels == ""], looked_up(TEXELS, place), atol=0.8)


def test_subsets_wear_their_own_materials_and_the_rest_its_display_colours(rig):
    points = [np.add(EYE, (5, y, z)) for y in (3, 1, -1, -3) for z in (-2, 2)]
    subset = (
        'uniform token familyName = "materialBind"',
        "int[] indices = [1]",
        "rel material:binding = </scene/lamp>",
    )
    shades = colour(*[(y, 0.2, z) for y in (0, 1 / 3, 2 / 3, 1) for z in (0, 1)], interpolation="vertex")
    lines = mesh_lines(points, [(i, i + 2, i + 3, i + 1) for i in (0, 2, 4)])
    lamp = material(
        "lamp", "color3f inputs:diffuseColor = (0.1, 0.2, 0.3)", "color3f inputs:emissiveColor = (0.4, 0, 0)"
    )
    frame, labels = picture(
        rig, *HEAD_ON, lamp, prim("Mesh", "wall", *lines, shades, prim("GeomSubset", "middle", *subset))
    )
    place, seen = on_wall()
    light = np.where(np.abs(place[..., :1] - 0.5) < 1 / 6, (0.5, 0.2, 0.3), np.insert(place, 1, 0.2, axis=-1))
    assert_allclose(frame.pixels[seen], srgb(light[seen]), atol=0.8)
    assert set(labels[seen]) == {"/scene/wall"}


def test_normals_shade_a_mesh_and_each_instance_has_its_own_colour(rig):
    normals = (
        'normal3f[] normals = [(-1, 0, 0), (-0.6, -0.8, 0), (-0.6, -0.8, 0), (-1, 0, 0)] (interpolation = "vertex")'
    )
    shades = colour((1, 0, 0), (0, 0, 1), interpolation="vertex")
    frame, _ = picture(rig, *HEAD_ON, instancer("walls", [(0, 0, 2), (0, 0, -2)], wall(normals, name="kind"), shades))
    place, seen = on_wall()
    u = place[seen][:, :1]
    facing = (1 - 0.4 * u) / np.hypot(1 - 0.4 * u, 0.8 * u)
    assert_allclose(
        frame.pixels[seen], srgb(facing * np.where(place[seen][:, 1:] > 0.5, (1, 0, 0), (0, 0, 1))), atol=0.8
    )


# ---- Refusals ----

PAPER, PAPERED = textured("texels.png")
MOVES = (
    "double3 xformOp:translate.timeSamples = {0: (5, 0, 5), 24: (5, 4, 5)}",
    'uniform token[] xformOpOrder = ["xformOp:translate"]',
)
MISTAKES = {
    "/scene/cart/ball: /scene/cart.xformOp:translate is animated": (
        'def Xform "cart" {\n' + "\n".join([*MOVES, prim("Sphere", "ball")]) + "\n}",
    ),
    "/scene/ball.radius is animated": (prim("Sphere", "ball", "double radius.timeSamples = {0: 1, 9: 2}"),),
    "/scene/ball.visibility is animated": (
        prim("Sphere", "ball", 'token visibility.timeSamples = {0: "invisible", 9: "inherited"}'),
    ),
    "/scene/trees/kind.size is animated": (
        instancer("trees", [(0, 0, 0)], prim("Cube", "kind", "double size.timeSamples = {0: 1, 9: 2}")),
    ),
    "surface.inputs:diffuseColor is animated": (
        material("paper", "color3f inputs:diffuseColor.timeSamples = {0: (1, 0, 0), 9: (0, 1, 0)}"),
        wall(PAPERED[2]),
    ),
    "/scene/wall: its material:binding names /scene/paper, which is no Material": (wall(PAPERED[2]),),
    "u.<UDIM>.png is a set of UDIM tiles": (textured("u.<UDIM>.png")[0], wall(*PAPERED)),
    "sky.hdr is in the format Radiance HDR": (sky(1, "asset inputs:texture:file = @sky.hdr@"),),
    "floats.tif holds floats": (textured("floats.tif")[0], wall(*PAPERED)),
    "its inputs:AlbedoTexture is a texture": (omni("asset inputs:AlbedoTexture = @texels.png@"), wall(*PAPERED)),
    "its inputs:emissiveColor is not fed as": (
        fed(PAPER, "emissiveColor", "color3f inputs:diffuseColor.connect = </scene/paper/uv.outputs:result>"),
        wall(*PAPERED),
    ),
    "/scene/wall.nexus:temperature*author primvars:nexus:temperature": (wall("float nexus:temperature = 30"),),
    "image.inputs:file: its texture */gone.png is missing": (textured("gone.png")[0], wall(*PAPERED)),
    "its texture */vehicle.usda cannot be decoded": (textured("vehicle.usda")[0], wall(*PAPERED)),
    "/scene/wall: its material's texture is placed by primvars:map, which it lacks": (PAPER, wall(PAPERED[2])),
    "/scene/ball: a Sphere has no texture coordinates": (PAPER, prim("Sphere", "ball", PAPERED[2])),
    "/scene/wall: its primvars:displayColor has 2 values": (
        wall(colour((1, 1, 1), (0, 0, 0), interpolation="vertex")),
    ),
    "/scene/wall: its primvars:map is not*indices go beyond": (
        PAPER,
        wall(PAPERED[0], "int[] primvars:map:indices = [0, 1, 2, -1]", PAPERED[2]),
    ),
    "/scene/trees/kind: its faceVertexIndices go beyond": (
        instancer("trees", [(0, 0, 0)], prim("Mesh", "kind", *mesh_lines([(0, 0, 0)], [(0, 1, 2)]))),
    ),
    "/scene/trees: its positions*do not go together": (
        instancer("trees", [(0, 0, 0)], prim("Cube", "kind"), "float3[] scales = [(1, 1, 1), (2, 2, 2)]"),
    ),
    "/scene/wire: cameras and lidar cannot see a BasisCurves": (prim("BasisCurves", "wire"),),
    "/scene/wall: its primvars:nexus:temprature means nothing": (wall("float primvars:nexus:temprature = 30"),),
    "/scene/wall: its primvars:nexus:emissivity is out of range": (wall("float primvars:nexus:emissivity = 95"),),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_what_cannot_be_drawn_is_named(rig, words):
    Image.fromarray(TEXELS).save(rig.folder / "texels.png")
    Image.new("F", (2, 2), 0.5).save(rig.folder / "floats.tif")
    (rig.folder / "sky.hdr").write_bytes(b"#?RADIANCE\n")
    with pytest.raises(Exception, match=".*".join(map(re.escape, words.split("*")))):
        picture(rig, *MISTAKES[words])


def test_sensors_share_one_pool_of_threads(rig):
    def threads(cameras):
        with rig(*(camera(*LENS, name=f"Cam{i}") for i in range(cameras)), threads=8):
            return len(os.listdir("/proc/self/task"))

    few = threads(1)
    assert threads(6) < few + 24  # Embree starts up to 7 when it likes, and the first run may not be collected yet


def test_a_vehicle_that_sees_nothing_needs_no_texture_and_loads_no_embree(rig):
    scene = rig.scene(textured("gone.png")[0], wall(*PAPERED))
    script = (
        "import sys; from nexus_uav import Sim\n"
        "with Sim('quad', scene=sys.argv[1], controller='pid'): print(open('/proc/self/maps').read())"
    )
    maps = subprocess.run([sys.executable, "-c", script, scene], check=True, capture_output=True, text=True).stdout
    assert "libnexus.so" in maps
    assert "embree" not in maps


@pytest.mark.parametrize("kind", ["SphereLight", "RectLight", "DistantLight", "DomeLight"])
def test_a_note_names_the_first_light_that_has_no_effect(rig, caplog, kind):
    picture(rig, *HEAD_ON, prim(kind, "off", 'token visibility = "invisible"'))
    assert "has no effect" not in caplog.text
    picture(rig, *HEAD_ON, prim(kind, "lamp"), prim("DiskLight", "second"))
    assert re.findall(r"/(\w+): cameras see only by", caplog.text) == ["lamp"]
