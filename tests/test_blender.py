"""Blender's pictures against the built-in renderer's. NEXUS_BLENDER_REF may name a Python that has bpy."""

import importlib.util
import os

import numpy as np
import pytest
from PIL import Image

from nexus_uav import RunError, Sim
from usd_text import applying, over, write

pytestmark = [
    pytest.mark.extras,
    pytest.mark.skipif(
        not (os.environ.get("NEXUS_BLENDER_REF") or importlib.util.find_spec("bpy")), reason="needs bpy"
    ),
]

CAMERA = "/quad/gimbal_head/FpvCam"
WIDTH, HEIGHT = 192, 128


def opencv(model, **values):
    lines = [f"float omni:lensdistortion:{model}:{name} = {value}" for name, value in values.items()]
    size = f"int2 omni:lensdistortion:{model}:imageSize = ({WIDTH}, {HEIGHT})"
    return "\n".join([f'token omni:lensdistortion:model = "{model}"', size, *lines])


LENSES = {
    "shifted": "float horizontalApertureOffset = 3.1\nfloat verticalApertureOffset = -1.7",
    "distorted": opencv("opencvPinhole", fx=120, fy=112, cx=99.3, cy=60.2, k1=-0.2, k2=0.06, p1=0.004, p2=-0.006),
    "fisheye": opencv("opencvFisheye", fx=115, fy=115, cx=93, cy=66, k1=0.03, k2=-0.01),
}


def glow(path, colour):
    surface = f"""
        uniform token info:id = "UsdPreviewSurface"
        token outputs:surface
        float inputs:ior = 1
        color3f inputs:diffuseColor = (0, 0, 0)
        color3f inputs:emissiveColor = {colour}"""
    body = f"token outputs:surface.connect = <{path}/s.outputs:surface>\n" + over("s", surface, "", "def Shader")
    return over(path.rpartition("/")[2], body, "", "def Material")


def shape(kind, name, material, at, body="", turn=(0, 0, 0), scale=(1, 1, 1)):
    body += f"""
        rel material:binding = <{material}>
        double3 xformOp:translate = {at}
        float3 xformOp:rotateXYZ = {turn}
        float3 xformOp:scale = {scale}
        uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale", "xformOp:rotateXYZ"]"""
    return over(name, body, applying("MaterialBindingAPI"), f"def {kind}")


# In centimetres and Y-up, and moved by a catalog. Nothing is lit, so the two ways of shading agree.
SCENE = f"""(
    metersPerUnit = 0.01
    upAxis = "Y"
)
def Xform "s" {{
    def PhysicsScene "p" (prepend apiSchemas = ["NexusSceneAPI"]) {{
        double3 nexus:geodeticOrigin = (47, 8, 400)
    }}
    def DomeLight "night" {{ float inputs:intensity = 0; }}
    {glow("/s/red", (1, 0, 0))}{glow("/s/green", (0, 1, 0))}{glow("/s/blue", (0, 0, 1))}
    {shape("Sphere", "ball", "/s/red", (1100, 420, -350), "double radius = 90")}
    {shape("Capsule", "pill", "/s/red", (1000, 130, 260), "double radius = 30; double height = 140", (0, 60, 20))}
    {shape("Cube", "sheared", "/s/green", (1200, 380, 200), "double size = 100", (20, 30, 40), (1, 2, 1))}
    {shape("Plane", "sheet", "/s/green", (1100, 60, -300), 'double width = 200; double length = 70; token axis = "X"')}
    def PointInstancer "many" {{
        rel prototypes = </s/many/cone>
        int[] protoIndices = [0, 0]
        point3f[] positions = [(900, 200, -120), (1300, 150, 30)]
        quath[] orientations = [(1, 0, 0, 0), (0.924, 0.383, 0, 0)]
        {shape("Cone", "cone", "/s/blue", (0, 20, 0), 'double radius = 45; double height = 130; token axis = "Y"')}
    }}
}}
"""
# A bar on a spinning rotor, which reaches into the picture.
BAR = shape("Cube", "bar", "/quad/blue", (0, 0, -0.02), "double size = 1", scale=(1.2, 0.03, 0.01))


@pytest.fixture
def pictures(tmp_path):
    write(tmp_path / "s.usda", SCENE)
    (tmp_path / "c.yaml").write_text("scenes: {s: {usd: s.usda, start: [2, 0.5, -0.25]}}")

    def take(lens, renderer="blender", scene="s", declared='string[] nexus:options = ["samples=16", "denoise=0"]'):
        camera = (
            f"int nexus:width = {WIDTH}\nint nexus:height = {HEIGHT}\nbool nexus:depth = true\nfloat nexus:rate = 2.5"
        )
        texts = [
            over(CAMERA, f"{camera}\n{lens}"),
            over("/quad", glow("/quad/blue", (0, 0, 1)) + over("/airframe/rotor_1", BAR)),
            over("/quad/Renderer", declared, applying("NexusBlenderRendererAPI"), "def Scope"),
        ]
        files = {
            "catalog": tmp_path / "c.yaml",
            "layer": [write(tmp_path / f"{i}.usda", t) for i, t in enumerate(texts)],
        }
        flight = {"controller": "pid", "start": (0, 0, 3), "waypoints": [(2, 2, 4)], "renderer": renderer}
        with Sim("quad_fpv", scene=scene, **files, **flight) as sim:
            return [(sim.sleep(seconds), sim.read("camera"))[1] for seconds in (0.1, 0.4, 0.4)]

    return take


def linear(pixels):
    return np.where(pixels <= 10, pixels / 255 / 12.92, ((pixels / 255 + 0.055) / 1.055) ** 2.4)


def neighbours(image):
    return np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))


def centre(light):
    """Of the shapes, and not of the glow that Cycles throws on the ground."""
    light = light * (neighbours(light) > 0.5).any(axis=(2, 3))
    return (np.indices(light.shape) * light).sum(axis=(1, 2)) / light.sum()


def strays(ours, theirs):
    """Pixels of their depth that nothing within a pixel of ours bears out."""
    around, theirs = neighbours(1 / ours), 1 / theirs
    slack = 1 / (115 * 3)  # 1/m: what the ground changes by in a pixel, from 3 m up
    return (theirs < 0.99 * around.min(axis=(2, 3)) - slack) | (theirs > 1.01 * around.max(axis=(2, 3)) + slack)


@pytest.mark.parametrize("lens", LENSES)
def test_outlines_agree_to_a_pixel_in_flight(pictures, lens):
    built_in, cycles = (pictures(LENSES[lens], renderer) for renderer in ("builtin", "blender"))
    assert np.linalg.norm(built_in[-1].position - built_in[0].position) > 0.5
    assert any((image.depth < 1).sum() > 100 for image in built_in)  # the bar
    apart = []
    for ours, theirs in zip(built_in, cycles, strict=True):
        assert ours.time == theirs.time
        for channel in range(3):
            a, b = (linear(image.pixels[..., channel]) for image in (ours, theirs))
            assert (a > 0.5).sum() > 100
            assert ((b > 0.6) <= (neighbours(a) > 0.3).any(axis=(2, 3))).all()
            assert ((a > 0.6) <= (neighbours(b) > 0.3).any(axis=(2, 3))).all()
            apart.append(np.linalg.norm(centre(a) - centre(b)))
        assert strays(ours.depth, theirs.depth).sum() <= 3
        assert lens != "shifted" or (abs(1 / ours.depth - 1 / theirs.depth) > 1e-3).sum() <= 5  # with no warp
    print(f"{lens}: the centres of the colours are up to {max(apart):.3f} px apart")
    assert max(apart) < 0.35


def test_powerline_agrees_in_depth_and_in_brightness(pictures):
    ours, theirs = (pictures("", renderer, "powerline")[-1] for renderer in ("builtin", "blender"))
    assert strays(ours.depth, theirs.depth).mean() < 0.001
    sky = np.isinf(neighbours(ours.depth)).all(axis=(2, 3))
    assert np.abs(ours.pixels[sky].astype(int) - theirs.pixels[sky]).mean() < 1.5
    assert ours.pixels[~sky].mean(axis=0) == pytest.approx(theirs.pixels[~sky].mean(axis=0), abs=20)


def test_instances_keep_their_colours_under_a_turned_sky(pictures, tmp_path):
    Image.fromarray(np.uint8([[(250, 250, 250)] * 96 + [(90, 90, 90)] * 160])).save(tmp_path / "sky.png")
    scene = """
    class "kind" {
        def Cube "cube" {}
    }
    def Xform "s" {
        def PhysicsScene "p" (prepend apiSchemas = ["NexusSceneAPI"]) { double3 nexus:geodeticOrigin = (47, 8, 400); }
        def DomeLight "sky" {
            asset inputs:texture:file = @sky.png@
            float xformOp:rotateZ = 40
            uniform token[] xformOpOrder = ["xformOp:rotateZ"]
        }
        def Xform "one" (instanceable = true; references = </kind>) {
            color3f[] primvars:displayColor = [(0, 0, 1)]
            double3 xformOp:translate = (12, 0, 2)
            uniform token[] xformOpOrder = ["xformOp:translate"]
        }
        def PointInstancer "many" {
            rel prototypes = </s/many/cube>
            int[] protoIndices = [0, 0]
            point3f[] positions = [(12, 4, 2), (12, -4, 2)]
            color3f[] primvars:displayColor = [(1, 0, 0), (0, 1, 0)] (interpolation = "vertex")
            def Cube "cube" {}
        }
    }"""
    ours, theirs = (pictures("", each, write(tmp_path / "t.usda", scene))[0] for each in ("builtin", "blender"))
    for channel in range(3):
        pure = (ours.pixels[..., channel] > 60) & (np.delete(ours.pixels, channel, -1).max(axis=-1) == 0)
        assert pure.sum() > 100
        colour = theirs.pixels[pure].mean(axis=0)
        assert colour[channel] > 2 * np.delete(colour, channel).max()
    sky = np.isinf(neighbours(ours.depth)).all(axis=(2, 3))
    assert np.ptp(ours.pixels[sky]) > 100
    assert np.abs(ours.pixels[sky].astype(int) - theirs.pixels[sky]).mean() < 5


@pytest.mark.parametrize(
    ("lens", "declared", "told"),
    [
        ("bool nexus:labels = true", "", "FpvCam: Cycles gives no labels"),
        (opencv("opencvFisheye", fx=60, fy=60, cx=96, cy=64), "", "FpvCam: its lens is too wide"),
        ("", 'string[] nexus:sensors = ["Thermal"]', "Thermal: it is no colour camera"),
        ("", 'string[] nexus:options = ["sample=3"]', '"sample=3"; give any of samples='),
    ],
)
def test_what_it_cannot_render_is_refused_by_name(pictures, lens, declared, told):
    with pytest.raises(RunError, match=told):
        pictures(lens, declared=declared)
