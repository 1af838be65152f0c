"""The scene's PointInstancers and textured meshes, which a model file has if its vehicle has a camera or a lidar."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from . import meshes
from .feed import Array
from .model import Model, Prim

COPY = 20  # numbers: a transform's rows, and then a colour and what only the renderer needs
LONGEST_SIDE = 1024  # of a texture; a larger one is drawn from its halvings


class Piece(NamedTuple):
    owner: Prim
    mesh: meshes.Mesh  # where it has a texture, `colours` holds its coordinates
    texture: Array | None
    places: Array  # [copy, 3, 4], to the stage


def _linear(packed: Array) -> Array:
    return np.asarray(((packed[..., None] >> np.array([0, 10, 20], np.uint32) & 1023) / 1023) ** 2)


def _texture(model: Model, index: int) -> Array:
    offset = model.visuals["texels"][0]
    for number, (width, height) in enumerate(model.visuals["textures"]):
        while number < index or max(width, height) > LONGEST_SIDE:
            offset += 4 * width * height
            if width == height == 1:
                break
            width, height = max(width // 2, 1), max(height // 2, 1)
        if number == index:
            break
    return meshes.srgb(_linear(model.array("<u4", offset, height, width)))


def _by_corner(points: Array, triangles: Array, values: Array) -> meshes.Mesh:
    """Corners that agree share a point."""
    rows, corners = np.unique(np.column_stack([triangles.ravel(), values]), axis=0, return_inverse=True)
    return meshes.Mesh(points[rows[:, 0].astype(int)], corners.reshape(-1, 3), rows[:, 1:])


def _mesh(model: Model, shape: Prim, skin: list[Any] | None, textured: bool) -> meshes.Mesh:
    if not skin:
        return meshes.mesh_of(model, shape)
    shape.mesh, _, _, colours, coordinates = skin
    points, triangles = model.mesh(shape.mesh)
    if textured:
        return _by_corner(points, triangles, model.array("<f4", coordinates, triangles.size, 2))
    if colours < 0:
        return meshes.mesh_of(model, shape)
    mesh = _by_corner(points, triangles, meshes.srgb(_linear(model.array("<u4", colours, triangles.size))))
    return mesh._replace(colours=mesh.colours.astype(np.uint8))


def scene_pieces(model: Model) -> Iterator[Piece]:
    """All the pieces of each prim that has a prototype or a texture. Copies of like colours take their mean."""
    rows = [row[1:] for row in model.visuals.get("pieces", ()) if not row[0]]
    owners = {position for position, prototype, _, texture, *_ in rows if prototype or texture >= 0}
    for position, prototype, skin, texture, *_, offset, count in rows:
        if position not in owners:
            continue
        owner, copies = model.scene[position], model.array("<f8", offset, count, COPY)
        path, kind, sizes = prototype or (owner.path, owner.type, ())
        colours, textured = np.nan_to_num(copies[:, 12:15], nan=meshes.UNCOLOURED), skin >= 0 and texture >= 0
        likes = np.rint(colours.clip(0, 1) * 2) @ (1, 3, 9)
        places = owner.transform[:3, :3] @ copies[:, :12].reshape(-1, 3, 4)
        places[:, :, 3] += owner.transform[:3, 3]
        for chosen in (likes == like for like in np.unique(likes)):
            values = (model.values_of(sizes) if prototype else owner.values) | {
                "material:color": colours[chosen].mean(0)
            }
            shape = Prim(path, kind, None, [], values, np.eye(4), True, -1)
            mesh = _mesh(model, shape, model.visuals["skins"][skin] if skin >= 0 else None, textured)
            yield Piece(owner, mesh, _texture(model, texture) if textured else None, places[chosen])
