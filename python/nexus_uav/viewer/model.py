"""Reads what is drawn from the model file of docs/model-file.md."""

import json
import math
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .errors import Failure, check_version
from .feed import Array

HEADER = struct.Struct("<8sIIQ64s")
MAGIC, LARGEST_FILE = b"NXMODEL\n", 4 << 30
NUMBERS = 1
Y_UP_TO_Z_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass
class Prim:
    path: str
    type: str
    parent: "Prim | None"
    schemas: list[str]
    values: dict[str, Any]
    transform: Array  # 4 x 4, to the stage
    drawn: bool
    mesh: int


class Model:
    def __init__(self, path: Path) -> None:
        header = b""
        if path.is_file():  # a pipe would hang, and a large file of another kind is never read
            with path.open("rb") as file:
                header = file.read(HEADER.size)
        magic, version, index_size, size, _ = HEADER.unpack(header.ljust(HEADER.size))
        if magic == MAGIC:
            check_version(path, "model file", version, 1)
        if magic != MAGIC or size != path.stat().st_size or size > LARGEST_FILE:
            raise Failure(path, "is not a whole model file", "fly the run again")
        content = path.read_bytes()
        self._index = json.loads(content[HEADER.size : HEADER.size + index_size])
        self._arrays = memoryview(content)[HEADER.size + index_size :]
        self._values = [
            (name, np.frombuffer(self._arrays, "<f8", value[1], value[0]) if kind == NUMBERS else value)
            for name, _, _, _, kind, value in self._index["properties"]
        ]
        self.vehicle = self._prims("vehicle")
        self.scene = self._prims("scene")
        self.visuals: dict[str, Any] = self._index.get("visuals", {})
        self.vehicle_to_world, self.scene_to_world = self._to_world("vehicle"), self._to_world("scene")

    def _to_world(self, stage: str) -> Array:
        axes = Y_UP_TO_Z_UP if self._index[stage]["y_up"] else np.eye(3)
        return np.column_stack([axes * self._index[stage]["metres_per_unit"], np.zeros(3)])

    def array(self, number: str, offset: int, *shape: int) -> Array:
        return np.frombuffer(self._arrays, number, math.prod(shape), offset).reshape(shape)

    def values_of(self, properties: Iterable[int]) -> dict[str, Any]:
        return {name: value for name, value in map(self._values.__getitem__, properties) if value is not None}

    def mesh(self, index: int) -> tuple[Array, Array]:
        """Points and triangles."""
        points_at, points, triangles_at, triangles = self._index["meshes"][index]
        return self.array("<f4", points_at, points, 3), self.array("<u4", triangles_at, triangles, 3)

    def _prims(self, stage: str) -> list[Prim]:
        prims: list[Prim] = []
        for path, kind, parent, schemas, properties, offset, drawn, mesh in self._index[stage]["prims"]:
            transform = np.vstack([np.frombuffer(self._arrays, "<f8", 12, offset).reshape(3, 4), (0, 0, 0, 1)])
            values = self.values_of(properties)
            prims.append(
                Prim(path, kind, prims[parent] if parent >= 0 else None, schemas, values, transform, drawn, mesh)
            )
        return prims
