"""A vehicle's or a scene's look as binary glTF: one mesh with vertex colours, Y up, in metres.

It is written here, since the base install has no library for glTF.
"""

import json
import struct
from pathlib import Path

import numpy as np

from ..viewer.meshes import SHAPE_TYPES, Mesh, joined, mesh_of, placed, with_normals
from ..viewer.model import Y_UP_TO_Z_UP, Model

FLOAT, UNSIGNED_INT, VERTICES, INDICES = 5126, 5125, 34962, 34963


def _upright(model: Model, kind: str) -> list[Mesh]:
    prims, to_world = (
        (model.vehicle, model.vehicle_to_world) if kind == "vehicle" else (model.scene, model.scene_to_world)
    )
    to_gltf = Y_UP_TO_Z_UP.T @ to_world
    shapes = [prim for prim in prims if prim.drawn and prim.type in SHAPE_TYPES]
    return [placed(mesh_of(model, prim), to_gltf @ prim.transform) for prim in shapes]


def write_preview(model_file: Path, kind: str, preview: Path) -> bool:
    """False if nothing is drawn."""
    meshes = [mesh for mesh in _upright(Model(model_file), kind) if len(mesh.triangles)]
    if not meshes:
        return False
    mesh, normals = with_normals(joined(meshes))
    used, corners = np.unique(mesh.triangles.ravel(), return_inverse=True)
    srgb = mesh.colours[used] / 255
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    arrays = [*(each.astype("<f4") for each in (mesh.points[used], normals[used], linear)), corners.astype("<u4")]
    starts = np.cumsum([0, *(each.nbytes for each in arrays)]).tolist()
    accessors = [{"bufferView": i, "componentType": FLOAT, "count": len(used), "type": "VEC3"} for i in range(3)]
    accessors[0] |= {"min": arrays[0].min(axis=0).tolist(), "max": arrays[0].max(axis=0).tolist()}
    accessors.append({"bufferView": 3, "componentType": UNSIGNED_INT, "count": len(corners), "type": "SCALAR"})
    primitive = {"attributes": {"POSITION": 0, "NORMAL": 1, "COLOR_0": 2}, "indices": 3, "material": 0}
    document = {
        "asset": {"version": "2.0", "generator": "nexus"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}],
        "accessors": accessors,
        "bufferViews": [
            {"buffer": 0, "byteOffset": starts[i], "byteLength": each.nbytes, "target": VERTICES if i < 3 else INDICES}
            for i, each in enumerate(arrays)
        ],
        "buffers": [{"byteLength": starts[-1]}],
    }
    text = json.dumps(document).encode()
    chunks = {b"JSON": text + b" " * (-len(text) % 4), b"BIN\0": b"".join(each.tobytes() for each in arrays)}
    body = b"".join(struct.pack("<I4s", len(content), name) + content for name, content in chunks.items())
    preview.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return True
