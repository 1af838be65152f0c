"""A device stage's real attributes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._signals import tracing
from ._numbers import Real
from ._records import Kind, Vec3, convert


class Attribute:
    """A real number, or three, that each world has of its own: it can be set, varied, changed and differentiated.

    Make one a member of a Component, or the default of a keyword. Values outside `low` to `high` are refused.
    """

    def __init__(
        self,
        value: Any,
        *,
        unit: str | None = None,
        meaning: str | None = None,
        low: float = -math.inf,
        high: float = math.inf,
    ) -> None:
        if not Attribute.can_hold(value):
            raise TypeError(f"Attribute({value!r}): that is no real value; give one number, or three")
        self.numbers: list[float] = np.asarray(value, float).ravel().tolist()
        self.unit, self.meaning, self.low, self.high = unit, meaning, low, high
        if not all(low <= each <= high for each in self.numbers):
            raise ValueError(f"Attribute({value!r}): that is out of range; give a number from {low:g} to {high:g}")

    @staticmethod
    def can_hold(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return len(value) == 3 and all(np.isscalar(each) and Attribute.can_hold(each) for each in value)
        array = np.asarray(value)
        return array.dtype.kind in "iuf" and array.shape in ((), (3,))

    @property
    def kind(self) -> Kind:
        return Real if len(self.numbers) == 1 else Vec3

    def at(self, value: Any) -> Attribute:
        """The same attribute with another value."""
        made = Attribute(value, unit=self.unit, meaning=self.meaning, low=self.low, high=self.high)
        if made.kind is not self.kind:
            raise TypeError(f"{value!r}: the attribute is a {self.kind.__name__}; give {len(self.numbers)} numbers")
        return made

    def read(self) -> Any:
        """A Real or a Vec3: in a device stage each world's own, and elsewhere the value that it was given."""
        if tracer := tracing.get():
            return tracer.read_attribute(self)
        return convert(self.kind, self.numbers if self.kind is Vec3 else self.numbers[0])
