"""Logs what never changes: the vehicle's shapes, the scene, the waypoints."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import rerun as rr

from . import meshes
from .entities import GRID, PALETTE, REFERENCE, SHAPES, WAYPOINTS
from .feed import Array, Head
from .model import Model, Prim

GUIDE_TINT = (255, 255, 255, 90)
MARK = (255, 205, 70)
MOST_LABELS = 24
GRID_LINES = 40  # on each side of the middle


class Part(NamedTuple):
    """One entity, drawn at the pose of each of these bodies in every world shown."""

    path: str
    bodies: list[int]


class Vehicle(NamedTuple):
    parts: list[Part]
    radius: float  # m


def _path(stage: str, prim_path: str) -> str:
    """Flat, since a child would be hidden with its parent."""
    return f"{SHAPES}/{stage}/{rr.escape_entity_path_part(prim_path.strip('/').replace('/', '.'))}"


def _log_mesh(stream: rr.RecordingStream, path: str, mesh: meshes.Mesh, *, guide: bool = False) -> None:
    mesh, normals = meshes.with_normals(mesh)
    drawn = rr.Mesh3D(
        vertex_positions=mesh.points.astype(np.float32),
        triangle_indices=mesh.triangles.astype(np.uint32),
        vertex_normals=normals.astype(np.float32),
        vertex_colors=mesh.colours,
        albedo_factor=GUIDE_TINT if guide else None,
    )
    stream.log(path, drawn, static=True)


def _has_triangles(model: Model, prim: Prim) -> bool:
    return prim.type in meshes.SHAPE_TYPES and (prim.type != "Mesh" or len(model.mesh(prim.mesh)[1]) > 0)


def log_scene(stream: rr.RecordingStream, model: Model) -> None:
    alike: defaultdict[Hashable, list[Prim]] = defaultdict(list)
    for prim in model.scene:
        if prim.drawn and _has_triangles(model, prim):
            alike[meshes.look(prim)].append(prim)
    for prims in alike.values():
        path = _path("scene", prims[0].path)
        _log_mesh(stream, path, meshes.mesh_of(model, prims[0]))
        places = np.array([model.scene_to_world @ prim.transform for prim in prims])
        stream.log(path, rr.InstancePoses3D(translations=places[:, :, 3], mat3x3=places[:, :, :3]), static=True)


def _prims_by_body(model: Model, head: Head) -> list[list[Prim]]:
    owners = {body.prim: index for index, body in enumerate(head.bodies)}
    owned: list[list[Prim]] = [[] for _ in head.bodies]
    for prim in model.vehicle:
        if prim.parent and prim.parent.path in owners:
            owners.setdefault(prim.path, owners[prim.parent.path])
        if prim.path in owners:
            owned[owners[prim.path]].append(prim)
    return owned


def _sites(model: Model, head: Head) -> set[str]:
    names = {history.key.split("/")[2] for history in head.histories if history.key.startswith("vehicle/sensors/")}
    declaring = {row["prim"] for row in head.receipt["declarations"]} - {body.prim for body in head.bodies}
    return {prim.path for prim in model.vehicle if prim.path in declaring and prim.path.split("/")[-1].lower() in names}


def _axes(places: list[Array], lengths: list[float]) -> rr.Arrows3D:
    turns = [place[:, :3] / np.linalg.norm(place[:, :3], axis=0) for place in places]
    return rr.Arrows3D(
        origins=np.repeat([place[:, 3] for place in places], 3, axis=0),
        vectors=np.concatenate([turn.T * length for turn, length in zip(turns, lengths, strict=True)]),
        colors=PALETTE[:3] * len(places),
        radii=np.repeat(lengths, 3) / 40,
    )


def log_vehicle(stream: rr.RecordingStream, model: Model, head: Head) -> Vehicle:
    """Each body is one mesh, and equal bodies share it. With --debug: axes, and the shapes that are hidden otherwise."""
    sites, owned = _sites(model, head), _prims_by_body(model, head)
    parts: dict[Hashable, Part] = {}
    radius = 0.05
    for index, (body, prims) in enumerate(zip(head.bodies, owned, strict=True)):
        shapes = [prim for prim in prims if _has_triangles(model, prim)]
        drawn = [prim for prim in shapes if prim.drawn and prim.path not in sites]
        for prim in drawn or shapes:
            reach = meshes.placed(meshes.mesh_of(model, prim), head.bodies[0].stage_to_body @ prim.transform).points
            radius = max(radius, float(np.linalg.norm(reach, axis=1).max()))
        if head.debug:
            drawn = [prim for prim in shapes if not prim.drawn or prim.path in sites]
        placed = [(prim, body.stage_to_body @ prim.transform) for prim in drawn]
        look = tuple((meshes.look(prim), (place.round(6) + 0.0).tobytes()) for prim, place in placed)
        if placed and look not in parts:
            parts[look] = Part(_path("vehicle", body.prim), [])
            mesh = meshes.joined(meshes.placed(meshes.mesh_of(model, prim), place) for prim, place in placed)
            _log_mesh(stream, parts[look].path, mesh, guide=head.debug)
        if placed:
            parts[look].bodies.append(index)
    for index, body in enumerate(head.bodies if head.debug or not parts else ()):
        mounts = [body.stage_to_body @ prim.transform for prim in owned[index] if prim.path in sites]
        lengths = [radius * (0.3 if index else 0.8)] + [radius * 0.15] * len(mounts)
        parts[index] = Part(_path("axes", body.prim), [index])
        stream.log(parts[index].path, _axes([np.eye(3, 4), *mounts], lengths), static=True)
    return Vehicle(list(parts.values()), radius)


def log_waypoints(stream: rr.RecordingStream, waypoints: Array) -> None:
    for index, point in enumerate(waypoints):
        stream.log(f"{WAYPOINTS}/wp_{index}", rr.Points3D([point], radii=-4.5, colors=MARK), static=True)
    if 0 < len(waypoints) <= MOST_LABELS:
        labels = [str(index + 1) for index in range(len(waypoints))]
        stream.log(
            WAYPOINTS, rr.Points3D(waypoints, radii=-1.0, colors=MARK, labels=labels, show_labels=True), static=True
        )
    if len(waypoints) > 1:
        stream.log(REFERENCE, rr.LineStrips3D([waypoints], radii=-0.5, colors=MARK), static=True)


def log_grid(stream: rr.RecordingStream, low: Array, high: Array) -> None:
    """On the ground around the flight. The viewer's own grid would travel with the following eye."""
    spacing = 10.0 ** max(0, np.ceil(np.log10(max((high - low).max(), 1) / GRID_LINES)))
    steps = np.arange(-GRID_LINES, GRID_LINES + 1) * spacing
    along = np.array([[(step, steps[0], -0.01), (step, steps[-1], -0.01)] for step in steps])
    middle = np.rint((low + high) / 2 / spacing) * (spacing, spacing, 0)
    lines = np.concatenate([along, along[:, :, [1, 0, 2]]]) + middle
    stream.log(GRID, rr.LineStrips3D(lines, radii=0.006 * spacing, colors=(150, 165, 140)), static=True)
