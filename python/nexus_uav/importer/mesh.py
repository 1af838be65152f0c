"""A mesh's faces as triangles. Imported only when a stage has a mesh, since NumPy is slow to load."""

import functools
import itertools
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pxr import Usd

from .errors import Refusal
from .limits import too_much
from .values import value_of, where

Indices = NDArray[np.int32]
Reals = NDArray[np.float64]
Number = TypeVar("Number", bound=np.generic)
Corner = tuple[float, float, int]  # on its face's plane, with its place in the face
MAX_CONCAVE_CORNERS = 4096
TRIES_A_CORNER = 32
MAX_TRIANGLES = 1 << 25
CHUNK = 1 << 18  # triangles that are worked on at once, in float64


def is_ear(a: Corner, b: Corner, c: Corner, others: Iterable[Corner]) -> bool:
    (ax, ay, _), (bx, by, _), (cx, cy, _) = a, b, c
    if (bx - ax) * (cy - ay) <= (by - ay) * (cx - ax):
        return False
    return not any(
        (bx - ax) * (y - ay) >= (by - ay) * (x - ax)
        and (cx - bx) * (y - by) >= (cy - by) * (x - bx)
        and (ax - cx) * (y - cy) >= (ay - cy) * (x - cx)
        and (x, y) not in ((ax, ay), (bx, by), (cx, cy))  # a face with a hole visits two corners twice
        for x, y, _ in others
    )


def clip_ears(outline: Reals, normal: Reals) -> list[tuple[int, ...]] | None:
    """None if the ears are too hard to find."""
    up = int(np.abs(normal).argmax())
    axes = [(up + 1) % 3, (up + 2) % 3][:: 1 if normal[up] > 0 else -1]
    face = deque((x, y, index) for index, (x, y) in enumerate(outline[:, axes].tolist()))
    triangles: list[tuple[int, ...]] = []
    misses = 0
    for _ in range(TRIES_A_CORNER * len(face) + MAX_CONCAVE_CORNERS):
        if len(face) == 3:
            return [*triangles, tuple(index for _, _, index in face)]
        a, b, c = face[0], face[1], face[2]
        if misses >= len(face) or is_ear(a, b, c, itertools.islice(face, 3, None)):  # one that crosses itself has none
            triangles.append((a[2], b[2], c[2]))
            del face[1]
            misses = 0
        else:
            face.rotate(-1)
            misses += 1
    return None


class Triangles(NamedTuple):
    """Counter-clockwise from outside."""

    points: NDArray[np.float32]
    vertices: Indices  # three indices of points each
    corners: Indices  # the same, as places in faceVertexIndices
    faces: Indices  # that each came from


def folded_faces(points: NDArray[np.float32], vertices: Indices, faces: Indices) -> dict[int, Reals]:
    """The normal of each face whose fan folds over itself."""
    folded: dict[int, Reals] = {}
    starts = np.searchsorted(faces, faces[::CHUNK]).tolist()
    for start, end in itertools.pairwise([*dict.fromkeys(starts), len(faces)]):
        a, b, c = points[vertices[start:end].T].astype(np.float64)
        _, firsts, own = np.unique(faces[start:end], return_index=True, return_inverse=True)
        areas = np.cross(b - a, c - a)
        normals = np.add.reduceat(areas, firsts)[own]
        backward = np.flatnonzero((areas * normals).sum(axis=1) < 0)
        folded |= {int(faces[start + i]): normals[i].copy() for i in backward}
    return folded


def triangulate(
    prim: Usd.Prim, points: NDArray[np.float32], counts: Indices, indices: Indices
) -> tuple[Indices, Indices]:
    """Corners and faces: a fan for each face, unless the fan would fold over itself."""
    holes = array_of(prim, "holeIndices", np.int32)
    if not len(holes) and (counts == 3).all():
        return np.arange(len(indices), dtype=np.int32).reshape(-1, 3), np.arange(len(counts), dtype=np.int32)
    starts = np.cumsum(counts, dtype=np.int32) - counts
    sizes = np.maximum(counts - 2, 0)
    sizes[holes[(holes >= 0) & (holes < len(counts))]] = 0
    firsts = np.cumsum(sizes, dtype=np.int32) - sizes
    faces = np.repeat(np.arange(len(counts), dtype=np.int32), sizes)
    second = starts[faces] + np.arange(len(faces), dtype=np.int32) - firsts[faces] + 1
    corners: Indices = np.stack([starts[faces], second, second + 1], axis=1)
    for face, normal in (folded_faces(points, indices[corners], faces) if (counts > 3).any() else {}).items():
        if counts[face] > MAX_CONCAVE_CORNERS:
            wrong = f"has a concave face of over {MAX_CONCAVE_CORNERS} corners"
            raise too_much(where(prim), wrong, "export it as triangles")
        outline = points[indices[starts[face] : starts[face] + counts[face]]].astype(np.float64)
        if not (ears := clip_ears(outline, normal)):
            raise too_much(where(prim), f"its face {face} crosses or winds about itself", "export it as triangles")
        corners[firsts[face] : firsts[face] + sizes[face]] = starts[face] + np.array(ears)
    return corners, faces


def array_of(prim: Usd.Prim, name: str, kind: type[Number]) -> NDArray[Number]:
    return np.array(value_of(prim, name) or [], dtype=kind)


@functools.lru_cache(maxsize=1)  # what is drawn of a mesh is read straight after the mesh
def read_triangles(prim: Usd.Prim) -> Triangles:
    if len(value_of(prim, "faceVertexIndices") or ()) > 3 * MAX_TRIANGLES:
        raise too_much(where(prim), f"has corners for over {MAX_TRIANGLES} triangles", "simplify it, or split it")
    points = array_of(prim, "points", np.float32).reshape(-1, 3)
    counts = array_of(prim, "faceVertexCounts", np.int32)
    indices = array_of(prim, "faceVertexIndices", np.int32)
    if not np.isfinite(points).all():
        raise Refusal(where(prim), "has a point that is not finite", "export the mesh again")
    if (counts < 0).any() or counts.sum(dtype=np.int64) != len(indices):
        raise Refusal(where(prim), "its faceVertexCounts do not add up to its faceVertexIndices", "export it again")
    if ((indices < 0) | (indices >= len(points))).any():
        raise Refusal(where(prim), f"its faceVertexIndices go beyond its {len(points)} points", "export it again")
    corners, faces = triangulate(prim, points, counts, indices)
    if value_of(prim, "orientation") == "leftHanded":
        corners = corners[:, ::-1]
    return Triangles(points, indices[corners], corners, faces)


def read_mesh(prim: Usd.Prim) -> tuple[bytes, bytes]:
    """Points as float32 and counter-clockwise triangles as uint32."""
    triangles = read_triangles(prim)
    return triangles.points.tobytes(), triangles.vertices.tobytes()
