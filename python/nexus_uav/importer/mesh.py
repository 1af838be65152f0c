"""A mesh's faces as triangles. Imported only when a stage has a mesh, since NumPy is slow to load."""

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from .errors import Refusal, Status
from .values import value_of, where

Indices = NDArray[np.int64]
Reals = NDArray[np.float64]
MAX_CONCAVE_CORNERS = 4096


def turn(a: Reals, b: Reals, c: Reals, normal: Reals) -> Reals:
    """Positive where a, b, c run counter-clockwise about the normal."""
    return np.asarray((np.cross(b - a, c - a) * normal).sum(axis=-1))


def clip_ears(points: Reals, face: Indices, normal: Reals) -> list[Indices]:
    triangles, misses = [], 0
    while len(face) > 3:
        a, b, c = ear = points[face[:3]]
        rest = points[face[3:]]
        rest = rest[(rest[:, None] != ear).any(axis=2).all(axis=1)]  # a face with a hole visits two corners twice
        inside = (turn(a, b, rest, normal) >= 0) & (turn(b, c, rest, normal) >= 0) & (turn(c, a, rest, normal) >= 0)
        if (turn(a, b, c, normal) > 0 and not inside.any()) or misses >= len(
            face
        ):  # one that crosses itself has no ear
            triangles.append(face[:3])
            face, misses = np.delete(face, 1), 0
        else:
            face, misses = np.roll(face, -1), misses + 1
    return [*triangles, face]


def triangulate(prim: Usd.Prim, points: Reals, counts: Indices, corners: Indices) -> Indices:
    """A fan for each face, unless the fan would fold over itself."""
    starts = np.cumsum(counts) - counts
    sizes = np.maximum(counts - 2, 0)
    sizes[np.isin(np.arange(len(counts)), array_of(prim, "holeIndices"))] = 0
    firsts = np.cumsum(sizes) - sizes
    faces = np.repeat(np.arange(len(counts)), sizes)
    second = starts[faces] + np.arange(len(faces)) - firsts[faces] + 1
    triangles: Indices = corners[np.stack([starts[faces], second, second + 1], axis=1)]
    if not (counts > 3).any():
        return triangles
    a, b, c = points[triangles.T]
    normals = np.zeros((len(counts), 3))
    np.add.at(normals, faces, np.cross(b - a, c - a))
    for face in set(faces[turn(a, b, c, normals[faces]) < 0].tolist()):
        if counts[face] > MAX_CONCAVE_CORNERS:
            wrong = f"has a concave face of over {MAX_CONCAVE_CORNERS} corners"
            raise Refusal(where(prim), wrong, "export it as triangles", Status.UNSUPPORTED)
        outline = corners[starts[face] : starts[face] + counts[face]]
        triangles[firsts[face] : firsts[face] + sizes[face]] = clip_ears(points, outline, normals[face])
    return triangles


def array_of(prim: Usd.Prim, name: str) -> Reals:
    return np.array(value_of(prim, name) or [], dtype=np.float64)


def read_mesh(prim: Usd.Prim) -> tuple[bytes, bytes]:
    """Points as float32 and counter-clockwise triangles as uint32."""
    points = array_of(prim, "points").reshape(-1, 3)
    counts = array_of(prim, "faceVertexCounts").astype(np.int64)
    corners = array_of(prim, "faceVertexIndices").astype(np.int64)
    stored = points.astype("<f4")
    if not np.isfinite(stored).all():
        raise Refusal(where(prim), "has a point that is not finite", "export the mesh again")
    if (counts < 0).any() or counts.sum() != len(corners):
        raise Refusal(where(prim), "its faceVertexCounts do not add up to its faceVertexIndices", "export it again")
    if ((corners < 0) | (corners >= len(points))).any():
        raise Refusal(where(prim), f"its faceVertexIndices go beyond its {len(points)} points", "export it again")
    triangles = triangulate(prim, points, counts, corners)
    if value_of(prim, "orientation") == "leftHanded":
        triangles = triangles[:, ::-1]
    return stored.tobytes(), triangles.astype("<u4").tobytes()
