"""A signal's type: as a script gives it, and as the run lays it out."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ._samples import PLANT_TYPES, SHIPPED_TYPES, Sample, sample_type

Array = np.ndarray[Any, np.dtype[Any]]
Shape = tuple[int, ...]


class Layout(NamedTuple):
    """An nx_type, as the row that Python holds of one world."""

    name: str
    fields: list[tuple[str | None, str, int]]  # name, NumPy's code, length; a plain value has one, with no name
    size: int

    def __str__(self) -> str:
        if self.fields and self.fields[0][0] is None:
            number = np.dtype(self.fields[0][1])
            return f"{self.size // number.itemsize} {number}"
        return f"{self.name}({', '.join(str(name) for name, _, _ in self.fields)})" if self.fields else self.name


class Port(NamedTuple):
    name: str
    kind: str  # "output", "input", "list" or "update"
    layout: Layout
    optional: bool
    array: Array | None


def as_number_type(given: Any, shaped: bool) -> tuple[np.dtype[Any], Shape] | None:
    """NumPy's or Warp's number, vector or matrix, as a number and the shape of one value."""
    if given in (float, int, bool):
        return (np.dtype({float: "f4", int: "i4", bool: "?"}[given]), ()) if shaped else None
    if isinstance(given, np.dtype):
        return None if given.names else (given.base, given.shape)
    if isinstance(given, type) and issubclass(given, np.number | np.bool_):
        return np.dtype(given), ()
    scalar = getattr(given, "_wp_scalar_type_", given)
    if getattr(scalar, "__module__", "").startswith("warp.") and hasattr(scalar, "_type_"):
        return np.dtype(scalar.__name__), tuple(getattr(given, "_shape_", ()))
    return None


@functools.cache
def as_sample_type(given: Any) -> type[Sample] | None:
    if isinstance(given, type):
        return given if issubclass(given, Sample) else None
    if hasattr(given, "numpy_dtype"):  # a Warp struct
        return sample_type(given.cls.__name__, given.numpy_dtype())
    return sample_type("Sample", given) if isinstance(given, np.dtype) and given.names else None


@functools.cache
def _class_of(name: str, fields: tuple[tuple[str | None, str, int], ...]) -> type[Sample]:
    for known in (*SHIPPED_TYPES, *PLANT_TYPES):
        if PLANT_TYPES.get(known, known.__name__) == name:
            return known
    return sample_type(name, [(field, code, (length,) if length else ()) for field, code, length in fields])


def value_of(layout: Layout, row: bytearray) -> Any:
    """One world's value, as `read` gives it."""
    if not layout.fields and layout.name not in PLANT_TYPES.values():
        return np.frombuffer(row, np.float32)
    if layout.fields and layout.fields[0][0] is None:
        numbers = np.frombuffer(row, layout.fields[0][1])
        return numbers if len(numbers) > 1 or layout.fields[0][2] else numbers[0]
    return _class_of(layout.name, tuple(layout.fields))._over(np.frombuffer(row, np.float32))
