"""A mesh's triangles of one look, with the normals, colours and texture coordinates at their corners."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pxr import Usd, UsdGeom

from .errors import Refusal
from .looks import Look, Mapping
from .mesh import array_of, read_triangles
from .model_file import ModelFile
from .textures import pack, pack_colours
from .values import resolve, value_of, where

Array = NDArray[Any]


def find_primvar(prim: Usd.Prim, name: str) -> UsdGeom.Primvar | None:
    primvar = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance(name)
    return primvar if primvar and primvar.HasAuthoredValue() else None


def primvar_values(primvar: UsdGeom.Primvar, width: int) -> Array:
    """Rows of `width` numbers, with the primvar's indices applied."""
    attribute = primvar.GetAttr()
    time = resolve(attribute)[1]
    try:
        rows = np.array(attribute.Get(time), np.float32)
        rows = rows.reshape(len(rows) if attribute.GetTypeName().isArray else 1, -1 if rows.size else width)
        if primvar.IsIndexed():
            rows = rows[np.array(primvar.GetIndices(time), np.int32).astype(np.uint32)]
    except (IndexError, TypeError, ValueError):
        rows = np.zeros((0, 0), np.float32)
    if rows.shape[1] < width or not np.isfinite(rows).all():
        wrong = f"its {attribute.GetName()} is not {width} finite numbers a value, or its indices go beyond it"
        raise Refusal(where(attribute.GetPrim()), wrong, "export it again")
    return rows[:, :width]


def at_corners(prim: Usd.Prim, name: str, rows: Array, interpolation: str, chosen: Array | slice) -> Array:
    triangles = read_triangles(prim)
    if interpolation == "faceVarying":
        places, wanted = triangles.corners[chosen], len(value_of(prim, "faceVertexIndices"))
    elif interpolation == "uniform":
        places, wanted = triangles.faces[chosen, None].repeat(3, 1), len(value_of(prim, "faceVertexCounts"))
    elif interpolation == "constant":
        places, wanted = np.zeros_like(triangles.vertices[chosen]), 1
    else:
        places, wanted = triangles.vertices[chosen], len(triangles.points)
    if len(rows) < wanted:
        wrong = f"its {name} has {len(rows)} values, and {interpolation} ones take {wanted}"
        raise Refusal(where(prim), wrong, "export the mesh again")
    return np.asarray(rows[places])


def pack_normals(normals: Array) -> Array:
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    return pack((normals / np.maximum(lengths, 1e-30) * 511 + 512) / 1023)


def mapped(coordinates: Array, mapping: Mapping) -> Array:
    cosine, sine = math.cos(mapping.rotation), math.sin(mapping.rotation)
    turned = (coordinates * mapping.scale) @ np.array([[cosine, sine], [-sine, cosine]])
    return np.asarray(turned + mapping.translation, np.float32)


def varying_colours(prim: Usd.Prim, look: Look) -> UsdGeom.Primvar | None:
    primvar = find_primvar(prim, look.primvar) if look.colour is None else None
    return primvar if primvar and primvar.GetInterpolation() != "constant" else None


def add_skin(model: ModelFile, prim: Usd.Prim, look: Look, faces: Array | None) -> list[object] | None:
    """A row of the model file's `skins` for those faces, or all; None if they have no triangles."""
    triangles = read_triangles(prim)
    chosen = slice(None) if faces is None else np.isin(triangles.faces, faces)
    if not len(vertices := triangles.vertices[chosen]):
        return None

    def add(primvar: UsdGeom.Primvar | None, width: int, encode: Callable[[Array], Array]) -> int:
        if not primvar:
            return -1
        rows = encode(primvar_values(primvar, width))
        return model.add_array(at_corners(prim, primvar.GetName(), rows, primvar.GetInterpolation(), chosen).tobytes())

    normals = add(find_primvar(prim, "normals"), 3, pack_normals)
    if normals < 0 and len(own := array_of(prim, "normals", np.float32)):
        if not np.isfinite(own).all():
            raise Refusal(where(prim), "has a normal that is not finite", "export the mesh again")
        spread = at_corners(prim, "normals", pack_normals(own), UsdGeom.Mesh(prim).GetNormalsInterpolation(), chosen)
        normals = model.add_array(spread.tobytes())
    coordinates = find_primvar(prim, look.mapping.primvar) if look.texture >= 0 else None
    if look.texture >= 0 and not coordinates:
        wrong = f"its material's texture is placed by primvars:{look.mapping.primvar}, which it lacks"
        raise Refusal(where(prim), wrong, "export the mesh with its texture coordinates")
    return [
        model.add_mesh(triangles.points.tobytes(), vertices.tobytes()),
        normals < 0 and value_of(prim, "subdivisionScheme") not in ("none", "bilinear"),
        normals,
        add(varying_colours(prim, look), 3, pack_colours),
        add(coordinates, 2, lambda rows: mapped(rows, look.mapping)),
    ]
