"""Writes the seeded parts of the scene `powerline`: its land, plants, line and textures.

Usage: python tools/make_powerline.py [FOLDER]
"""

import itertools
import struct
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import RandomState  # whose draws NumPy keeps from version to version
from numpy.typing import ArrayLike, NDArray
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt

Reals = NDArray[np.float64]
Indices = NDArray[np.int64]
Shape = tuple[Reals, Indices]  # points, and faces with one number of corners

PAD = np.array([14.5, 24.0])  # m north and west, as all places here
LINE_Y, POLE_XS = 12.0, np.arange(-125.5, 360, 40)
TRACK_Y = (3.0, 6.5)
FIELD = ((45, 170), (28, 72))
INSULATORS = ((-1.1, 9.66), (0, 10.46), (1.1, 9.66))  # their tops, west of a pole's foot and above it
SAG = 0.9  # m
SMOOTH = ("leaves", "pale_leaves", "gold", "bark", "aluminium")  # the materials whose meshes show no facets
TILES = {"meadow": (24.0, 24.0), "field": (6.0, 6.0), "track": (14.0, TRACK_Y[1] - TRACK_Y[0])}  # m a texture


def ramp(value: ArrayLike, low: float, high: float) -> Reals:
    t = np.clip((np.asarray(value) - low) / (high - low), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def waves(x: Reals, y: Reals, length: float, seed: int) -> Reals:
    """Smooth noise of about -1 to 1."""
    random = RandomState(seed)
    angle, phase, size = random.uniform(0, 2 * np.pi, 7), random.uniform(0, 2 * np.pi, 7), random.uniform(0.6, 1.7, 7)
    along = x[..., None] * np.cos(angle) + y[..., None] * np.sin(angle)
    return np.asarray(np.sin(2 * np.pi * along / (length * size) + phase).sum(axis=-1) / 3.5)


# ---- Land ----


def height(x: Reals, y: Reals) -> Reals:
    """A valley along the line, level around the pad and closed by hills."""
    distance, aside = np.hypot(x - PAD[0], y - PAD[1]), np.abs(y - PAD[1])
    roll = 1.5 * waves(x, y, 110, 1) * ramp(distance, 28, 90)
    slopes = ramp(aside, 45, 330) * (30 + 16 * waves(x, y, 260, 2))
    hills = ramp(distance, 380, 850) * (62 + 34 * waves(x, y, 420, 3))
    return np.asarray(roll + slopes + hills)


def bend(x: Reals) -> Reals:
    """How far west the track, and the grid with it, strays."""
    return np.asarray(1.8 * np.sin((x - 30) / 21))


class Land:
    """A grid that is fine near the pad, with lines along the track's edges."""

    def __init__(self) -> None:
        steps = 50 * np.sinh(np.linspace(-3.6, 3.6, 61))
        across = PAD[1] + steps
        self.xs, self.ys = PAD[0] + steps, np.sort([*across[(across < 1) | (across > 8)], *TRACK_Y])
        self.x, self.y = np.meshgrid(self.xs, self.ys, indexing="ij")
        west = self.y + bend(self.x)
        self.points = np.stack([self.x, west, height(self.x, west)], axis=-1)
        normals = np.cross(np.gradient(self.points, axis=0), np.gradient(self.points, axis=1))
        self.normals = normals / np.linalg.norm(normals, axis=-1, keepdims=True)

    def ground(self, x: Reals, y: Reals) -> Reals:
        """The grid's own height, which far out is not that of `height`."""
        u, v = np.interp(x, self.xs, range(len(self.xs))), np.interp(y - bend(x), self.ys, range(len(self.ys)))
        i, j, z = u.astype(int), v.astype(int), self.points[..., 2]
        u, v = u - i, v - j
        middle = np.where(u > v, z[i + 1, j], z[i, j + 1])
        return np.asarray(z[i, j] * (1 - np.maximum(u, v)) + middle * abs(u - v) + z[i + 1, j + 1] * np.minimum(u, v))

    def write(self, stage: Usd.Stage) -> None:
        quads = grid_quads(*self.x.shape)
        x, y = self.x.ravel()[quads].mean(axis=1), self.y.ravel()[quads].mean(axis=1)
        track, field = (y > TRACK_Y[0]) & (y < TRACK_Y[1]) & (abs(x) < 420), in_field(x, y)
        for name, chosen in (("meadow", ~track & ~field), ("field", field), ("track", track)):
            used, faces = np.unique(quads[chosen][:, [0, 1, 2, 0, 2, 3]], return_inverse=True)
            shape = self.points.reshape(-1, 3)[used], faces.reshape(-1, 3)
            mesh = add_mesh(stage, f"/land/terrain/{name}", shape, name, self.normals.reshape(-1, 3)[used])
            places = np.stack([self.x.ravel()[used], self.y.ravel()[used] - TRACK_Y[0]], axis=1)
            st = UsdGeom.PrimvarsAPI(mesh).CreatePrimvar("st", Sdf.ValueTypeNames.TexCoord2fArray, "vertex")
            st.Set(Vt.Vec2fArray.FromNumpy(rounded(places / TILES[name])))
            UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())


def in_field(x: Reals, y: Reals, margin: float = 0) -> NDArray[np.bool_]:
    (south, north), (east, west) = FIELD
    return (x > south - margin) & (x < north + margin) & (y > east - margin) & (y < west + margin)


# ---- Shapes ----


def grid_quads(rows: int, columns: int, closed: bool = False) -> Indices:
    index = np.arange(rows * columns).reshape(rows, columns)
    index = np.hstack([index, index[:, :1]]) if closed else index
    return np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], axis=-1).reshape(-1, 4)


def join(shapes: Sequence[Shape]) -> Shape:
    firsts = np.cumsum([0, *(len(points) for points, _ in shapes)])
    faces = [faces + first for (_, faces), first in zip(shapes, firsts, strict=False)]
    return np.vstack([points for points, _ in shapes]), np.vstack(faces)


def lathe(radii: ArrayLike, heights: ArrayLike, sides: int, twist: float = 0) -> Shape:
    """Rings from the top down, whose radii and heights may differ from side to side."""
    angle = twist + np.linspace(0, 2 * np.pi, sides, endpoint=False)
    radius, z = (np.reshape(each, (len(np.asarray(each)), -1)) for each in (radii, heights))
    points = np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), z), axis=-1)
    return points.reshape(-1, 3), grid_quads(len(points), sides, True)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def lump(random: RandomState, centre: ArrayLike, size: ArrayLike) -> Shape:
    """A rough icosahedron."""
    golden = (1 + 5**0.5) / 2
    points = np.array([np.roll((0, a, b), k) for a in (-1, 1) for b in (-golden, golden) for k in range(3)])
    threes = np.array(list(itertools.combinations(range(12), 3)))
    faces = threes[np.linalg.norm(points[threes] - points[np.roll(threes, 1, axis=1)], axis=2).max(axis=1) < 2.1]
    faces = np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])
    return np.asarray(centre) + (points / 1.9 + random.normal(0, 0.17, (12, 3))) * size, faces


def fir(random: RandomState, tiers: int, boughs: int) -> Shape:
    """Ragged skirts up to 12 m."""
    skirts, tips = [], np.arange(2 * boughs) % 2
    for level in np.linspace(0, 1, tiers):
        reach = (2.5 - 2.1 * level) * (0.55 + 0.45 * tips) * random.uniform(0.8, 1.15, len(tips))
        hem = 1.7 + 9.2 * level - 0.22 * reach * tips + random.normal(0, 0.07, len(tips))
        top = 1.7 + 9.2 * level + (1.6 - 0.5 * level) * (12 / tiers) ** 0.6
        points, faces = lathe([0 * reach, reach], [0 * hem + top, hem], len(tips), random.uniform(0, 6))
        skirts.append((points, faces[::2]))  # the others have no area
    return join(skirts)


def crown(random: RandomState, lumps: int, size: float) -> Shape:
    """Lumps of leaves over a core, 7 m across and centred 6 m up."""
    directions = random.normal(size=(lumps, 3))
    directions[:, 2] = np.where(directions[:, 2] < -0.7, -directions[:, 2], directions[:, 2])
    centres = directions / np.linalg.norm(directions, axis=1, keepdims=True) * random.uniform(2, 3.1, (lumps, 1))
    leaves = [lump(random, np.add(at, (0, 0, 6)), np.multiply((1, 1, 0.72), size)) for at in centres]
    return join([lump(random, (0, 0, 6.2), 2.3), *leaves])


def wire(length: float) -> Shape:
    """Along X from 0, hanging as a parabola. It is 24 mm thick."""
    points, faces = lathe(np.full(17, 0.012), np.linspace(1, 0, 17), 5)
    y, z, t = points.T
    return np.stack([t * length, y, z - 4 * SAG * t * (1 - t)], axis=1), faces


# ---- USD ----


def rounded(values: ArrayLike) -> NDArray[np.float32]:
    """To steps that a machine's last bits do not change."""
    return np.asarray(np.round(np.asarray(values) * 1024) / 1024 + 0.0, np.float32)


def add_mesh(stage: Usd.Stage, path: str, shape: Shape, look: str, normals: Reals | None = None) -> UsdGeom.Mesh:
    used, faces = np.unique(shape[1], return_inverse=True)
    mesh = UsdGeom.Mesh.Define(stage, path)
    mesh.CreateSubdivisionSchemeAttr("loop" if look in SMOOTH else "none")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(rounded(shape[0][used])))
    mesh.CreateFaceVertexCountsAttr([3] * len(shape[1]))
    mesh.CreateFaceVertexIndicesAttr(faces.ravel().tolist())
    if normals is not None:
        mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(rounded(normals[used])))
    UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim())
    mesh.GetPrim().CreateRelationship("material:binding", False).SetTargets([f"/land/Looks/{look}"])
    return mesh


def scatter(stage: Usd.Stage, name: str, land: Land, places: Reals, kinds: Sequence[dict[str, Shape]]) -> None:
    """Each kind gives its shapes by their materials."""
    random, count = RandomState(len(places)), len(places)
    instancer = UsdGeom.PointInstancer.Define(stage, f"/land/{name}")
    for number, kind in enumerate(kinds):
        prototype = UsdGeom.Xform.Define(stage, f"/land/{name}/kind_{number}")
        instancer.CreatePrototypesRel().AddTarget(prototype.GetPath())
        for look, shape in kind.items():
            add_mesh(stage, f"{prototype.GetPath()}/{look}", shape, look)
    half_turns = random.uniform(0, np.pi, count)
    scales = random.uniform(0.7, 1.3, (count, 1)) * random.uniform(0.9, 1.15, (count, 2))[:, [0, 0, 1]]
    instancer.CreateProtoIndicesAttr(random.randint(len(kinds), size=count).tolist())
    instancer.CreatePositionsAttr(Vt.Vec3fArray.FromNumpy(rounded(np.c_[places, land.ground(*places.T)])))
    instancer.CreateOrientationsAttr([Gf.Quath(np.cos(angle), 0, 0, np.sin(angle)) for angle in half_turns])
    instancer.CreateScalesAttr(Vt.Vec3fArray.FromNumpy(rounded(scales)))


def spots(random: RandomState, count: int, near: float, far: float, clear: float, woods: float) -> Reals:
    """Places in a ring round the pad, `clear` of the line, the track and the field, and where noise is over `woods`."""
    distance, angle = random.uniform(near, far, 40 * count), random.uniform(0, 2 * np.pi, 40 * count)
    x, y = PAD[0] + distance * np.cos(angle), PAD[1] + distance * np.sin(angle)
    free = ((abs(y - 8) > 5 + clear) | (abs(x) > 420)) & ~in_field(x, y, clear)
    return np.asarray(np.c_[x, y][free & (waves(x, y, 130, 4) + random.normal(0, 0.12, len(x)) > woods)][:count])


def plant(stage: Usd.Stage, land: Land) -> None:
    random = RandomState(11)
    stem, trunk = lathe([0.1, 0.24], [5, -1], 5), lathe([0.16, 0.25, 0.4], [5.5, 0.6, -0.5], 7)
    firs = [{look: fir(random, 14, 10), "bark": stem} for look in ("needles", "pale_needles", "needles")]
    scatter(stage, "firs", land, spots(random, 900, 36, 230, 11, 0.15), firs)
    far_firs = [{look: fir(random, 5, 6)} for look in ("needles", "pale_needles")]
    scatter(stage, "far_firs", land, spots(random, 4200, 200, 720, 9, 0.1), far_firs)
    oaks = [{look: crown(random, 110, 0.72), "bark": trunk} for look in ("leaves", "pale_leaves", "leaves", "gold")]
    scatter(stage, "oaks", land, spots(random, 170, 30, 190, 9, -0.25), oaks)
    bushes = [(points * 0.27 - (0, 0, 1.2), faces) for points, faces in (crown(random, 22, 1.2) for _ in range(2))]
    scatter(
        stage, "bushes", land, spots(random, 220, 17, 130, 2, -0.5), [{"leaves": bushes[0]}, {"pale_leaves": bushes[1]}]
    )
    rocks = [{"rock": join([lump(random, (0, 0, 0), (0.5, 0.4, 0.3)), lump(random, (0.6, 0.2, 0), 0.2)])}]
    scatter(stage, "rocks", land, spots(random, 120, 15, 110, 0, -2), rocks)


def string_line(stage: Usd.Stage, land: Land) -> None:
    feet = rounded(np.c_[POLE_XS, 0 * POLE_XS + LINE_Y, land.ground(POLE_XS, 0 * POLE_XS + LINE_Y)]).astype(float)
    length = float(POLE_XS[1] - POLE_XS[0])
    for number, foot in enumerate(feet, 1):
        pole = UsdGeom.Xform.Define(stage, f"/land/line/pole_{number}")
        pole.GetPrim().GetInherits().AddInherit("/land/Pole")
        pole.GetPrim().SetInstanceable(True)
        pole.AddTranslateOp().Set(Gf.Vec3d(*foot))
    stage.CreateClassPrim("/land/Wire")
    UsdPhysics.CollisionAPI.Apply(add_mesh(stage, "/land/Wire/strand", wire(length), "aluminium").GetPrim())
    for number, (foot, rise) in enumerate(zip(feet, np.diff(feet[:, 2]), strict=False), 1):
        for phase, (west, up) in zip("abc", INSULATORS, strict=True):
            span = UsdGeom.Xform.Define(stage, f"/land/line/wire_{number}{phase}")
            span.GetPrim().GetInherits().AddInherit("/land/Wire")
            span.GetPrim().SetInstanceable(True)
            span.AddTranslateOp().Set(Gf.Vec3d(*np.add(foot, (0, west, up))))
            span.AddRotateYOp().Set(-np.degrees(np.arctan2(rise, length)))
            span.AddScaleOp().Set(Gf.Vec3f(np.hypot(rise, length) / length, 1, 1))


# ---- Textures ----


def tiled_noise(random: RandomState, shape: tuple[int, int], slope: float) -> Reals:
    """Of deviation 1, with an amplitude that falls as the frequency to the power `slope`."""
    frequency = np.hypot(np.fft.fftfreq(shape[0])[:, None], np.fft.fftfreq(shape[1]))
    noise = np.fft.ifft2(np.fft.fft2(random.normal(size=shape)) / np.maximum(frequency, 4 / max(shape)) ** slope).real
    return np.asarray((noise - noise.mean()) / noise.std())


def write_png(path: Path, shades: Reals, colours: Sequence[tuple[int, int, int]], levels: int) -> None:
    """Shades from -1 to 1 run through the sRGB colours."""
    stops = np.linspace(0, levels - 1, len(colours))
    palette = np.stack([np.interp(range(levels), stops, channel) for channel in np.transpose(colours)], axis=1)
    rows = np.pad(np.clip((shades + 1) / 2 * levels, 0, levels - 1).astype(np.uint8), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", *shades.shape[::-1], 8, 3, 0, 0, 0),
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(rows.tobytes(), 9),
        b"IEND",
    ]
    packed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))


def paint(folder: Path) -> None:
    random = RandomState(5)
    grass = [(58, 84, 36), (84, 112, 48), (108, 130, 60), (140, 146, 82)]
    write_png(folder / "meadow.png", 0.36 * tiled_noise(random, (512, 512), 0.85), grass, 14)
    drills = np.sin(np.arange(128) * 2 * np.pi / 16)[:, None]
    straw = [(128, 104, 56), (184, 156, 84), (208, 184, 112)]
    write_png(folder / "field.png", 0.35 * drills + 0.3 * tiled_noise(random, (128, 128), 0.4), straw, 12)
    ruts = np.exp(-(((abs(np.linspace(-1, 1, 64)) - 0.45) / 0.3) ** 2))[:, None]
    dirt = [grass[1], grass[2], (134, 122, 88), (150, 134, 106), (176, 162, 136)]
    write_png(folder / "track.png", 1.3 * ruts - 0.8 + 0.2 * tiled_noise(random, (64, 256), 0.8), dirt, 16)
    up = np.clip(np.linspace(1, -1, 256), 0, 1)[:, None]
    clouds = ramp(tiled_noise(random, (768, 512), 1.7)[::3], 0.5, 2.2) * ramp(up, 0.02, 0.15) * ramp(up, 0.75, 0.35)
    haze = 0.72 * np.exp(-3.6 * up)
    air = [(84, 132, 208), (128, 170, 224), (176, 203, 233), (214, 226, 238), (250, 250, 250)]
    write_png(folder / "sky.png", 2 * (haze + clouds * (1 - haze)) - 1, air, 96)


def make(folder: Path) -> None:
    stage, land = Usd.Stage.CreateInMemory(), Land()
    stage.SetDefaultPrim(UsdGeom.Xform.Define(stage, "/land").GetPrim())
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    for group in ("terrain", "line"):
        UsdGeom.Xform.Define(stage, f"/land/{group}")
    land.write(stage)
    plant(stage, land)
    string_line(stage, land)
    stage.GetRootLayer().Export(str(folder / "land.usdc"))
    paint(folder)


if __name__ == "__main__":
    make(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1] / "assets/scenes/powerline")
