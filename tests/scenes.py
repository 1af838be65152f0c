"""Writes scenes as .usda files, in SI. Their prims go under /scene."""

import numpy as np

from vehicles import prim, text

PHYSICS = "/scene/physics"


def write_scene(path, *prims, ground=True, metadata=("metersPerUnit = 1", 'upAxis = "Z"')):
    lines = ["double3 nexus:geodeticOrigin = (47, 8, 400)", f"bool nexus:ground = {int(ground)}"]
    root = prim("Xform", "scene", prim("PhysicsScene", "physics", *lines, schemas=["NexusSceneAPI"]), *prims)
    path.write_text("\n".join(["#usda 1.0", "(", 'defaultPrim = "scene"', *metadata, ")", root, ""]))
    return path


def mesh_lines(points, faces):
    return (
        f"point3f[] points = [{', '.join(map(text, points))}]",
        f"int[] faceVertexCounts = {[len(face) for face in faces]}",
        f"int[] faceVertexIndices = {[int(i) for face in faces for i in face]}",
    )


def sheet(half, cells, height=lambda x, y: 0 * x):
    """The lines of a square mesh with `cells` quadrilaterals a side."""
    x, y = np.meshgrid(*[np.linspace(-half, half, cells + 1)] * 2, indexing="ij")
    first = (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells)).ravel()
    faces = first[:, None] + (0, cells + 1, cells + 2, 1)
    return mesh_lines(np.stack([x, y, height(x, y)], axis=-1).reshape(-1, 3), faces)


def material(name, **values):
    lines = (f"float physics:{key} = {value}" for key, value in values.items())
    return prim("Material", name, *lines, schemas=["PhysicsMaterialAPI"])


def bound(path):
    return f"rel material:binding:physics = <{path}>"
