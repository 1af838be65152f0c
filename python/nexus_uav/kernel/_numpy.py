"""NumPy's functions, where one of ours does the same."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _math as m
from ._numbers import Traced
from ._records import Mat3, convert, kind_of
from ._trace import untraceable

_SAME: dict[str, Callable[..., Any]] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "matmul": operator.matmul, "dot": operator.matmul, "negative": operator.neg, "absolute": abs,
    "power": operator.pow, "square": lambda x: x * x, "remainder": operator.mod, "rint": round,
    "less": operator.lt, "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "equal": operator.eq, "not_equal": operator.ne, "logical_and": operator.and_, "logical_or": operator.or_,
    "logical_not": operator.invert, "bitwise_and": operator.and_, "bitwise_or": operator.or_,
    "arctan2": m.atan2, "arctan": lambda x: m.atan2(x, 1), "clip": m.clamp, "where": m.select, "sum": m.total,
    **{name: getattr(m, name) for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "floor", "sign")},
    "minimum": m.minimum, "maximum": m.maximum, "cross": m.cross, "norm": m.norm,
}  # fmt: skip
_OPERANDS = {"norm": 1, "sum": 1, "dot": 2, "cross": 2, "clip": 3}  # of those whose options may go by place


def _ours(value: Any) -> Any:
    """An operator would hand NumPy's own values back to NumPy."""
    if not isinstance(value, np.ndarray | np.generic) or isinstance(value, Traced):
        return value
    return convert(Mat3 if value.shape == (3, 3) else kind_of(value), value) if value.ndim else value.item()


def call(name: str, values: Sequence[Any], options: Mapping[str, Any]) -> Any:
    if "out" in options:
        raise untraceable("a NumPy array cannot hold a traced value", "write a = a + b in place of a += b")
    has_options = bool(options) or len(values) > _OPERANDS.get(name, len(values))
    if name not in _SAME or has_options:
        wrong = f"NumPy's {name}{', with those options,' * has_options} cannot take a traced value"
        raise untraceable(wrong, "build it from the functions of nexus_uav.kernel")
    return _SAME[name](*map(_ours, values))
