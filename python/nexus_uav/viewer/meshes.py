"""Turns prims into coloured triangles with normals."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from .feed import Array
from .model import Model, Prim

ROUND_TYPES = ("Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1")
SHAPE_TYPES = ("Mesh", "Cube", "Plane", *ROUND_TYPES)
SIZES = ("size", "radius", "radiusTop", "radiusBottom", "height", "width", "length", "axis")
SIDES = 32
CREASE = np.cos(np.radians(30))  # a face that leans further from its vertex's normal is shaded flat there
UNCOLOURED, UNCOLOURED_ROTOR = 0.7, 0.025  # linear greys
Z_TO_AXIS = {"X": [2, 0, 1], "Y": [1, 2, 0], "Z": [0, 1, 2]}


class Mesh(NamedTuple):
    points: Array
    triangles: Array
    colours: Array  # sRGB bytes, for each point


def _size(prim: Prim, *names: str) -> float:
    return float(next(prim.values[name][0] for name in names if name in prim.values))


def _outline(prim: Prim) -> list[tuple[float, float]]:
    """The radius and height of each ring of a round shape, from the bottom."""
    bottom, top = _size(prim, "radiusBottom", "radius"), _size(prim, "radiusTop", "radius")
    half = 0.0 if prim.type == "Sphere" else _size(prim, "height") / 2
    if prim.type == "Cone":
        return [(0, -half), (bottom, -half), (0, half)]
    if prim.type.startswith("Cylinder"):
        return [(0, -half), (bottom, -half), (top, half), (0, half)]
    sines = np.sin(np.linspace(0, np.pi / 2, SIDES // 4 + 1))
    arc = list(zip(sines, sines[::-1], strict=True))  # exact at its ends, where a cosine would leave slivers
    lower = [(bottom * sine, -half - bottom * cosine) for sine, cosine in arc]
    return lower + [(top * cosine, half + top * sine) for sine, cosine in arc]


def _lathe(outline: list[tuple[float, float]], sides: int) -> tuple[Array, Array]:
    """Each band has its own points, so that the edges between bands can be sharp."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.array([np.column_stack([r * np.cos(angles), r * np.sin(angles), np.full(sides, z)]) for r, z in outline])
    smooth = len(outline) > 4
    points = rings if smooth else np.stack([rings[:-1], rings[1:]], axis=1)
    starts = np.arange(len(outline) - 1)[:, None] * sides * (1 if smooth else 2)
    here, beside = (starts + np.arange(sides)).ravel(), (starts + (np.arange(sides) + 1) % sides).ravel()
    corners = [here, beside, beside + sides, here, beside + sides, here + sides]
    return points.reshape(-1, 3), np.column_stack(corners).reshape(-1, 3)


def _surface(model: Model, prim: Prim) -> tuple[Array, Array]:
    if prim.type == "Mesh":
        return model.mesh(prim.mesh)
    if prim.type == "Cube":
        half = _size(prim, "size") / 2
        return _lathe([(0, -half), (half * 2**0.5, -half), (half * 2**0.5, half), (0, half)], 4)
    axis = prim.values.get("axis", ["Z"])[0]
    if prim.type == "Plane":
        width, length = _size(prim, "width"), _size(prim, "length")
        points, triangles = _lathe([(0.5**0.5, 0), (0, 0)], 4)
        points = points * ((width, length, 1) if axis == "Z" else (length, width, 1))
    else:
        points, triangles = _lathe(_outline(prim), SIDES)
    return points[:, Z_TO_AXIS[axis]], triangles


def _display_colours(prim: Prim, grey: float) -> Array:
    """Linear, and inherited. A material's beats a displayColor, as in a renderer."""
    for name in ("material:color", "primvars:displayColor"):
        owner: Prim | None = prim
        while owner and not len(owner.values.get(name, ())):
            owner = owner.parent
        if owner:
            return np.reshape(owner.values[name], (-1, 3))
    return np.full((1, 3), grey)


def look(prim: Prim, grey: float = UNCOLOURED) -> Hashable:
    """Equal for prims whose meshes are."""
    sizes = tuple(tuple(prim.values.get(name, ())) for name in SIZES)
    return prim.type, prim.mesh, sizes, _display_colours(prim, grey).tobytes()


def srgb(linear: Array) -> Array:
    encoded = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * encoded), np.uint8)


def mesh_of(model: Model, prim: Prim, grey: float = UNCOLOURED) -> Mesh:
    points, triangles = _surface(model, prim)
    linear = np.clip(np.nan_to_num(_display_colours(prim, grey)), 0, 1)
    if len(linear) != len(points):
        linear = linear.mean(axis=0)
    return Mesh(points, triangles, np.broadcast_to(srgb(linear), points.shape))


def placed(mesh: Mesh, transform: Array) -> Mesh:
    linear = transform[:, :3]
    triangles = mesh.triangles[:, ::-1] if np.linalg.det(linear) < 0 else mesh.triangles
    return Mesh(mesh.points @ linear.T + transform[:, 3], triangles, mesh.colours)


def joined(meshes: Iterable[Mesh]) -> Mesh:
    points, triangles, colours = zip(*meshes, strict=True)
    starts = np.cumsum([0, *map(len, points)])
    shifted = [part + start for part, start in zip(triangles, starts, strict=False)]
    return Mesh(np.concatenate(points), np.concatenate(shifted), np.concatenate(colours))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def with_normals(mesh: Mesh) -> tuple[Mesh, Array]:
    """Smooth, but for corners on a crease, which get points of their own."""
    faces = mesh.points[mesh.triangles].astype(float)
    ahead, behind = (_unit(np.roll(faces, shift, axis=1) - faces) for shift in (-1, 1))
    across = np.cross(ahead, behind)
    kept = np.linalg.norm(across, axis=2).min(axis=1) > 0
    corners, flat = mesh.triangles[kept].astype(np.int64).ravel(), _unit(across[kept]).reshape(-1, 3)
    angles = np.arccos((ahead * behind)[kept].sum(axis=2).clip(-1, 1)).ravel()
    smooth = _unit(np.column_stack([np.bincount(corners, angles * flat[:, k], len(mesh.points)) for k in range(3)]))
    sharp = np.flatnonzero((smooth[corners] * flat).sum(axis=1) < CREASE)
    sources = np.concatenate([np.arange(len(mesh.points)), corners[sharp]])
    corners[sharp] = len(mesh.points) + np.arange(len(sharp))
    split = Mesh(mesh.points[sources], corners.reshape(-1, 3), mesh.colours[sources])
    return split, np.concatenate([smooth, flat[sharp]])
