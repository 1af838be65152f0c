"""The vehicles and scenes that the benches fly, each as the part of a launch that names it."""

import functools
import shutil
from pathlib import Path

import numpy as np

from flights import Launch
from scenes import write_scene
from timing import ROOT, Settings, nexus, scratch
from usd_text import over, write
from vehicles import BODY, mass_lines, prim, ring, sensor, write_vehicle

SENSORS = ("Imu", "Mag", "Baro", "Gps")
WIND = [
    f"scene.nexus:{each}" for each in ("wind=3,1,0", "roughness=0.03", "gust=2,0,0", "gustPeriod=8", "turbulence=0.3")
]
LINK_MASS, LINK_LENGTH, LINK_INERTIA = 0.015, 0.03, 1e-5  # of the arm, in SI units
SIDE, PRIMITIVES, EYE = 64, 127, (-9, 0, 1.5)  # pixels; shapes; where the camera looks north from
FOCAL = SIDE / 2 / np.tan(np.pi / 8)  # pixels, which gives MuJoCo's 45 degrees


def vehicle(file: object, base: str = "/quad/airframe", mass: float = 1.45, sensors: bool = True) -> Launch:
    """Each world has a mass of its own."""
    off = [] if sensors else [without(*(f"{base}/{name}" for name in SENSORS))]
    masses = f"{base}.physics:mass={0.8 * mass:g}:{1.2 * mass:g}"
    return {"vehicle": file, "scene": "empty", "vary": [masses], "layers": off}


def layer(text: str) -> Path:
    return Path(write(scratch("layer.usda"), text))


def without(*paths: str) -> Path:
    """A layer that deactivates those prims."""
    from pxr import Sdf

    made = Sdf.Layer.CreateNew(str(scratch("without.usda")))
    for path in paths:
        Sdf.CreatePrimInLayer(made, path).active = False
    made.Save()
    return Path(made.realPath)


@functools.cache
def plain(sensors: bool = True) -> Launch:
    rated = [sensor(name, f"float nexus:rate = {rate}") for name, rate in zip(SENSORS, (0, 50, 50, 10), strict=True)]
    file = write_vehicle(scratch("plain.usda"), rotors=ring(aero_hforce=8e-5), sensors=rated)
    return vehicle(file, "/vehicle/base", 2, sensors)


def quad() -> Launch:
    return vehicle("quad")


def hexa() -> Launch:
    return vehicle("hexa", "/hexa/airframe", 4.3)


def example(name: str, sensors: bool = True) -> Launch:
    return vehicle(ROOT / f"examples/vehicles/{name}.usda", mass=1.36, sensors=sensors)


@functools.cache
def twelve_rotors() -> Launch:
    file = write_vehicle(
        scratch("twelve.usda"), 6, (0.3, 0.3, 0.55), rotors=ring(12, 0.6), sensors=map(sensor, SENSORS)
    )
    return vehicle(file, "/vehicle/base", 6)


@functools.cache
def arm(joints: int) -> Launch:
    """The bundled quad with no sensors, under which hangs a chain of driven hinges about X and Y in turn."""
    prims = []
    for i in range(joints):
        at, parent = (0, 0, -0.05 - LINK_LENGTH * (i + 1)), f"link{i - 1}" if i else "airframe"
        prims.append(prim("Xform", f"link{i}", *mass_lines(LINK_MASS, [LINK_INERTIA] * 3), schemas=BODY, at=at))
        lines = [f"rel physics:body0 = </quad/{parent}>", f"rel physics:body1 = </quad/link{i}>"]
        lines += [f"point3f physics:localPos0 = (0, 0, {0 if i else -0.05})"]
        lines += [f"point3f physics:localPos1 = (0, 0, {LINK_LENGTH})", f'uniform token physics:axis = "{"XY"[i % 2]}"']
        lines += ["float drive:angular:physics:stiffness = 0.02", "float drive:angular:physics:damping = 0.0004"]
        prims.append(prim("PhysicsRevoluteJoint", f"hinge{i}", *lines, schemas=["PhysicsDriveAPI:angular"]))
    bare = vehicle("quad", mass=1.36, sensors=False)
    return bare | {"layers": [*bare["layers"], layer(over("/quad", "\n".join(prims)))]}


def grid(triangles: int, half: float, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The points and corners of about that many triangles, which rise and fall by 0.5 m about `level`."""
    cells = round((triangles / 2) ** 0.5)
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1, dtype=np.float32)] * 2, indexing="ij")
    points = np.stack([x, y, level + 0.5 * np.sin(x / 3) * np.cos(y / 2)], axis=-1).reshape(-1, 3)
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).reshape(-1, 1).astype(np.int32)
    return points, (first + np.array([0, cells + 1, cells + 2, 0, cells + 2, 1], np.int32)).reshape(-1, 3)


@functools.cache
def hills(triangles: int, level: float, solid: bool = True) -> Path:
    """One mesh with no instancing. A solid one takes the ground's place."""
    from pxr import Usd, UsdGeom, UsdPhysics, Vt

    (points, corners), path = grid(triangles, 100, level), scratch("hills.usdc")
    stage = Usd.Stage.Open(str(write_scene(scratch("bare.usda"), ground=not solid)))
    mesh = UsdGeom.Mesh.Define(stage, "/scene/hills")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(corners), 3, np.int32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(corners.ravel()))
    if solid:
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    stage.GetRootLayer().Export(str(path))
    return path


@functools.cache
def primitives() -> tuple[Path, str]:
    """The same boxes, balls and capsules over a plane, as a USD file and as MuJoCo's XML."""
    random, prims, geoms = np.random.default_rng(0), [], []
    for i in range(PRIMITIVES):
        at, turn = random.uniform((-8, -10, 0.6), (10, 10, 3)), random.normal(size=4)
        size, turn = random.uniform(0.2, 0.4), turn / np.linalg.norm(turn)
        kind, geom, sizes, lines = [
            ("Cube", "box", [size] * 3, f"double size = {2 * size}"),
            ("Sphere", "sphere", [size], f"double radius = {size}"),
            ("Capsule", "capsule", [size] * 2, f"double radius = {size}\ndouble height = {2 * size}"),
        ][i % 3]
        colour = f"color3f[] primvars:displayColor = [{tuple(random.random(3).tolist())}]"
        prims.append(prim(kind, f"p{i}", lines, colour, at=at, orient=turn))
        place = 'size="{}" pos="{}" quat="{}"'.format(*(" ".join(map(str, each)) for each in (sizes, at, turn)))
        geoms.append(f'<geom type="{geom}" {place} contype="0" conaffinity="0"/>')
    eye = f'<camera name="eye" pos="{" ".join(map(str, EYE))}" xyaxes="0 -1 0 0 0 1"/>'
    xml = f'<mujoco><worldbody>{eye}<geom type="plane" size="0 0 0.05"/>{"".join(geoms)}</worldbody></mujoco>'
    return write_scene(scratch("primitives.usda"), *prims), xml


def camera(name: str, schema: str, *lines: str) -> Path:
    """A layer that has the bundled quad look ahead, at every tick."""
    optics = {"focalLength": FOCAL, "horizontalAperture": SIDE, "verticalAperture": SIDE, "nexus:rate": 0}
    lines += (*(f"float {key} = {value}" for key, value in optics.items()), "float2 clippingRange = (0.01, 1000)")
    lines += (f"int nexus:width = {SIDE}", f"int nexus:height = {SIDE}")
    eye = prim("Camera", name, *lines, schemas=[schema], at=(0.25, 0, 0), orient=(0.5, 0.5, -0.5, -0.5))
    return layer(over("/quad/airframe", eye))


def eye() -> Path:
    return camera("eye", "NexusCameraAPI", "bool nexus:depth = 1")


def heat() -> Path:
    return camera("heat", "NexusThermalCameraAPI")


def only_camera() -> Path:
    return without("/quad/airframe/Lidar", "/quad/gimbal_head/Thermal")


MODELS = {
    "plain": plain,
    "quad": quad,
    "slalom": lambda: quad() | {"scene": "slalom"},
    "primitives": lambda: quad() | {"scene": primitives()[0], "layers": [eye()]},
    "powerline": lambda: quad() | {"scene": "powerline", "layers": [eye(), heat()]},
    "fpv": lambda: {"vehicle": "quad_fpv", "scene": "powerline", "layers": [only_camera()]},
}


def model(name: str) -> Path:
    """A model file, which flies with no usd-core."""
    path = Settings.models / f"{name}.nxm"
    if not path.exists():
        files = MODELS[name]()
        layers, own = [word for each in files["layers"] for word in ("--layer", each)], scratch(path.name)
        nexus("compose", "--vehicle", files["vehicle"], "--scene", files["scene"], *layers, "-o", own)
        shutil.move(own, path)
    return path


def compose_all() -> None:
    Settings.models.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        (Settings.models / f"{name}.nxm").unlink(missing_ok=True)
        model(name)
