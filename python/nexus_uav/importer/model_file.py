"""Writes the format of docs/model-file.md, storing each array, property and mesh once."""

import enum
import hashlib
import json
import struct
from collections.abc import Sequence
from typing import NamedTuple

from .limits import MAX_FILE_SIZE, MAX_INDEX_SIZE, too_much

VERSION = 1
HEADER = struct.Struct("<8sIIQ64s")


class Kind(enum.IntEnum):
    """As nx_value_kind."""

    NONE = 0
    NUMBERS = 1
    TEXTS = 2
    TARGETS = 3


class Property(NamedTuple):
    name: str
    type: str
    authored: bool
    defined: bool
    kind: Kind
    value: tuple[int, int] | tuple[str, ...] | None  # numbers are an offset and a count


class ModelFile:
    def __init__(self, where: str) -> None:
        self._where = where
        self._offsets: dict[bytes, int] = {}
        self._size = 0
        self._properties: dict[Property, int] = {}
        self._meshes: dict[tuple[int, int, int, int], int] = {}

    def add_array(self, array: bytes) -> int:
        array += bytes(-len(array) % 8)
        if array not in self._offsets:
            self._offsets[array] = self._size
            self._size += len(array)
            self._check_size(0)
        return self._offsets[array]

    def _check_size(self, index_size: int) -> None:
        if index_size > MAX_INDEX_SIZE or HEADER.size + index_size + self._size > MAX_FILE_SIZE:
            wrong = f"the model would pass {MAX_FILE_SIZE >> 30} GiB, or its index {MAX_INDEX_SIZE >> 20} MiB"
            raise too_much(self._where, wrong, "simplify the meshes, or deactivate some prims")

    def add_numbers(self, numbers: Sequence[float]) -> int:
        return self.add_array(struct.pack(f"<{len(numbers)}d", *numbers))

    def add_property(self, entry: Property) -> int:
        return self._properties.setdefault(entry, len(self._properties))

    def add_mesh(self, points: bytes, triangles: bytes) -> int:
        entry = (self.add_array(points), len(points) // 12, self.add_array(triangles), len(triangles) // 12)
        return self._meshes.setdefault(entry, len(self._meshes))

    def write(self, path: str, index: dict[str, object]) -> None:
        index = index | {"properties": list(self._properties), "meshes": list(self._meshes)}
        text = json.dumps(index, separators=(",", ":"), allow_nan=False, ensure_ascii=False).encode()
        text += b" " * (-len(text) % 8)
        size = HEADER.size + len(text) + self._size
        self._check_size(len(text))
        digest = hashlib.sha256(text)
        for array in self._offsets:
            digest.update(array)
        with open(path, "wb") as file:
            file.write(HEADER.pack(b"NXMODEL\n", VERSION, len(text), size, digest.hexdigest().encode()))
            file.writelines([text, *self._offsets])
