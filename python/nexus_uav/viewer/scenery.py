"""Logs what never changes: the vehicle's shapes, the scene, the waypoints."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import rerun as rr

from . import entities, meshes, pieces, stand_ins
from .entities import GRID, PALETTE, REFERENCE, WAYPOINTS
from .feed import Array, Head
from .model import Model, Prim

GUIDE_TINT = (255, 255, 255, 90)
MARK = (255, 205, 70)
MOST_LABELS = 24
SMALLEST_RADIUS = 0.05  # m
GRID_SPACINGS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)  # m
GRID_LINES = 20  # on each side of the middle


class Part(NamedTuple):
    """One entity, drawn at the pose of each of these bodies in every world shown."""

    name: str
    bodies: list[int]


class Vehicle(NamedTuple):
    parts: list[Part]
    radius: float  # m


def _name(prim_path: str) -> str:
    """Flat, since a child would be hidden with its parent."""
    return rr.escape_entity_path_part(prim_path.strip("/").replace("/", "."))


def _shaded(mesh: meshes.Mesh, *, guide: bool = False, texture: Array | None = None) -> rr.Mesh3D:
    mesh, normals = meshes.with_normals(mesh)
    return rr.Mesh3D(
        vertex_positions=mesh.points.astype(np.float32),
        triangle_indices=mesh.triangles.astype(np.uint32),
        vertex_normals=normals.astype(np.float32),
        vertex_colors=mesh.colours if texture is None else None,
        vertex_texcoords=None if texture is None else mesh.colours,
        albedo_texture=texture,
        albedo_factor=GUIDE_TINT if guide else None,
    )


def _has_triangles(model: Model, prim: Prim) -> bool:
    return prim.type in meshes.SHAPE_TYPES and (prim.type != "Mesh" or len(model.mesh(prim.mesh)[1]) > 0)


def log_scene(stream: rr.RecordingStream, model: Model) -> None:
    def add(name: str, mesh: rr.Mesh3D, in_stage: Array) -> None:
        path, places = f"{entities.SCENE_SHAPES}/{_name(name)}", model.scene_to_world[:, :3] @ in_stage[:, :3]
        stream.log(path, mesh, static=True)
        stream.log(path, rr.InstancePoses3D(translations=places[:, :, 3], mat3x3=places[:, :, :3]), static=True)

    pieced = set()
    for index, piece in enumerate(pieces.scene_pieces(model)):
        pieced.add(piece.owner.path)
        add(f"{piece.owner.path}/{index}", _shaded(piece.mesh, texture=piece.texture), piece.places)
    alike: defaultdict[Hashable, list[Prim]] = defaultdict(list)
    for prim in model.scene + stand_ins.ground(model):
        if prim.drawn and _has_triangles(model, prim) and prim.path not in pieced:
            alike[meshes.look(prim)].append(prim)
    for prims in alike.values():
        add(prims[0].path, _shaded(meshes.mesh_of(model, prims[0])), np.array([prim.transform for prim in prims]))


def _prims_by_body(model: Model, head: Head) -> list[list[Prim]]:
    owners = {body.prim: index for index, body in enumerate(head.bodies)}
    owned: list[list[Prim]] = [[] for _ in head.bodies]
    for prim in model.vehicle + stand_ins.propellers(model, head):
        if prim.parent and prim.parent.path in owners:
            owners.setdefault(prim.path, owners[prim.parent.path])
        if prim.path in owners:
            owned[owners[prim.path]].append(prim)
    return owned


def _sites(head: Head) -> set[str]:
    sensors = {history.prim for history in head.histories if history.key.startswith("vehicle/sensors/")}
    return sensors - {body.prim for body in head.bodies}


def _axes(places: list[Array], lengths: list[float]) -> rr.Arrows3D:
    turns = [place[:, :3] / np.linalg.norm(place[:, :3], axis=0) for place in places]
    return rr.Arrows3D(
        origins=np.repeat([place[:, 3] for place in places], 3, axis=0),
        vectors=np.concatenate([turn.T * length for turn, length in zip(turns, lengths, strict=True)]),
        colors=PALETTE[:3] * len(places),
        radii=np.repeat(lengths, 3) / 40,
    )


def _radius(model: Model, head: Head, shapes: list[Prim]) -> float:
    to_base = head.bodies[0].stage_to_body
    drawn = [prim for prim in shapes if prim.drawn] or shapes
    clouds = (meshes.placed(meshes.mesh_of(model, prim), to_base @ prim.transform).points for prim in drawn)
    return max([SMALLEST_RADIUS, *(float(np.linalg.norm(points, axis=1).max()) for points in clouds)])


def log_vehicle(stream: rr.RecordingStream, model: Model, head: Head) -> Vehicle:
    """Each body is one mesh, and equal bodies share it. --debug draws axes and the hidden shapes instead."""
    sites, owned = _sites(head), _prims_by_body(model, head)
    shapes = [[prim for prim in prims if _has_triangles(model, prim)] for prims in owned]
    radius = _radius(model, head, [prim for prims in shapes for prim in prims])
    roots = [entities.VEHICLE_SHAPES, *([entities.WORLD_SHAPES, entities.ABREAST_SHAPES] if head.shown_worlds else [])]
    parts: dict[Hashable, Part] = {}

    def add_part(key: Hashable, name: str, drawing: rr.AsComponents) -> None:
        parts[key] = Part(name, [])
        for root in roots:
            stream.log(f"{root}/{name}", drawing, static=True)

    for index, body in enumerate(head.bodies):
        shown = [prim for prim in shapes[index] if (prim.drawn and prim.path not in sites) != head.debug]
        placed = [(prim, body.stage_to_body @ prim.transform) for prim in shown]
        grey = meshes.UNCOLOURED_ROTOR if body.rotor else meshes.UNCOLOURED
        if look := tuple((meshes.look(prim, grey), (place.round(6) + 0.0).tobytes()) for prim, place in placed):
            if look not in parts:
                mesh = meshes.joined(meshes.placed(meshes.mesh_of(model, prim, grey), place) for prim, place in placed)
                add_part(look, _name(body.prim), _shaded(mesh, guide=head.debug))
            parts[look].bodies.append(index)
    for index, body in enumerate(head.bodies if head.debug or not parts else ()):
        mounts = [body.stage_to_body @ prim.transform for prim in owned[index] if prim.path in sites]
        lengths = [radius * (0.3 if index else 0.8)] + [radius * 0.15] * len(mounts)
        add_part(index, f"axes/{_name(body.prim)}", _axes([np.eye(3, 4), *mounts], lengths))
        parts[index].bodies.append(index)
    return Vehicle(list(parts.values()), radius)


def log_waypoints(stream: rr.RecordingStream, waypoints: Array, reference: Array) -> None:
    for index, point in enumerate(waypoints):
        stream.log(f"{WAYPOINTS}/wp_{index}", rr.Points3D([point], radii=-4.5, colors=MARK), static=True)
    if 0 < len(waypoints) <= MOST_LABELS:
        labels = [str(index + 1) for index in range(len(waypoints))]
        stream.log(
            WAYPOINTS, rr.Points3D(waypoints, radii=-1.0, colors=MARK, labels=labels, show_labels=True), static=True
        )
    if len(reference) > 1:
        stream.log(REFERENCE, rr.LineStrips3D([reference], radii=-0.5, colors=MARK), static=True)


def log_grid(stream: rr.RecordingStream, low: Array, high: Array) -> None:
    """On the ground around the flight. The viewer's own grid would travel with the following eye."""
    spacing = next((s for s in GRID_SPACINGS if 12 * s >= (high - low).max()), GRID_SPACINGS[-1])
    steps = np.arange(-GRID_LINES, GRID_LINES + 1) * spacing
    along = np.array([[(step, steps[0], -0.01), (step, steps[-1], -0.01)] for step in steps])
    middle = np.rint((low + high) / 2 / spacing) * (spacing, spacing, 0)
    lines = np.concatenate([along, along[:, :, [1, 0, 2]]]) + middle
    stream.log(GRID, rr.LineStrips3D(lines, radii=0.006 * spacing, colors=(150, 165, 140)), static=True)
