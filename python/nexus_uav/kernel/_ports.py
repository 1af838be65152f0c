"""The slots behind a traced component's ports."""

from __future__ import annotations

import dataclasses
import enum
import math
from typing import Any, NamedTuple

import numpy as np

from .._layouts import Layout
from .._samples import Sample
from .._signals import Signal, _Numbers, _Samples
from ._math import flag
from ._numbers import Int, Mask, Real, Scalar
from ._records import Kind, Record, Vec3, build, convert, kind_named, leaves, scalars_of
from ._shipped import PLANT_NUMBERS, SIGNALS
from ._trace import Recording, untraceable

PortKind = enum.IntEnum("PortKind", "ATTRIBUTES NOISE OWN OUTPUT INPUT LIST UPDATE", start=0)  # nx_port_kind


class PortRow(NamedTuple):
    name: str
    kind: int
    layout: Layout
    leading: int  # how much of an array it takes, or 0


@dataclasses.dataclass
class Port:
    index: int
    name: str
    kind: PortKind
    holds: Kind
    read_back: bool = False  # it is read before it is written, so an output carries state

    def read(self, recording: Recording) -> Any:
        slots = ((leaf, recording.read(self.index, self.name, slot)) for slot, leaf in enumerate(leaves(self.holds)))
        return build(self.holds, (Int._of(word) != 0 if leaf is Mask else leaf._of(word) for leaf, word in slots))

    def write(self, recording: Recording, value: Any) -> None:
        for slot, scalar in enumerate(scalars_of(convert(self.holds, value))):
            recording.write(self.index, slot, (flag(scalar) if isinstance(scalar, Mask) else scalar)._checked())

    def row(self) -> PortRow:
        count = len(leaves(self.holds))
        leads = self.kind is PortKind.INPUT and self.name == "controls"
        return PortRow(self.name, self.kind, Layout(*self._type(), 4 * count), count if leads else 0)

    def _type(self) -> tuple[str, list[tuple[str | None, str, int]]]:
        holds = self.holds
        if self.kind is PortKind.OWN:  # so that the library knows a real that no arithmetic touches
            return "", [(None, "f4" if leaf is Real else "i4", 0) for leaf in leaves(holds)]
        if self.kind < PortKind.OUTPUT:
            return "", []
        name = getattr(holds, "_library_name", None) or PLANT_NUMBERS.get(self.name)
        if name and (self.name in (*SIGNALS, "world") or name == holds.__name__):  # the plant's own have no history
            return name, []
        if isinstance(holds, tuple) or issubclass(holds, Scalar) or hasattr(holds, "__len__"):
            return "numbers", [self._field(None, holds)]
        return holds.__name__, [self._field(name, kind) for name, kind in holds._fields.items()]

    def _field(self, name: str | None, kind: Kind) -> tuple[str | None, str, int]:
        codes = ["f4" if leaf is Real else "i4" for leaf in leaves(kind)]
        if len(set(codes)) != 1:
            wrong = f"the signal `{self.name}` mixes reals and integers in one field"
            raise untraceable(wrong, "give each its own field of a Record")
        return name, codes[0], 0 if kind in (Real, Int, Mask) else len(codes)


def _numbers(number: np.dtype[Any], shape: tuple[int, ...], where: str) -> Kind:
    if number.itemsize > 4:
        raise untraceable(f"the signal `{where}` holds {number}", "a device stage has float32 and int32 alone")
    one = Real if number.kind == "f" else Int
    return one if not shape else Vec3 if shape == (3,) and one is Real else (one,) * math.prod(shape)


def _record_like(sample: type[Sample], where: str) -> Kind:
    for shipped in SIGNALS.values():
        if shipped.__name__ == sample.__name__:
            return shipped
    record: Any = type(sample.__name__, (Record,), {})
    fields = ((name, sample.dtype[name]) for name in sample.dtype.names)
    record._fields = {name: _numbers(of.base, of.shape, where) for name, of in fields}
    return record


def kind_of_signal(signal: Signal) -> Kind:
    """A device stage sees one world, so the axis of worlds goes."""
    if isinstance(signal, _Numbers):
        return _numbers(signal._number, signal._value_shape, signal.name)
    if isinstance(signal, _Samples):
        return _record_like(signal._class, signal.name)
    return kind_named(signal.type, signal.name)
