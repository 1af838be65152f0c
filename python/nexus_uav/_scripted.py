"""Components that a script gives its Sim, with no schema: the rows that stand in for one."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ._component import Component

if TYPE_CHECKING:
    from .kernel import Attribute

FLIGHT_STACK = ("estimator", "guidance", "task", "controller")
ROLES = ("force", "sensor", *FLIGHT_STACK, "cost")
FLOAT, FLOAT3, INT, BOOL = 0, 1, 4, 5  # nx_attribute_type
ANY, NOT_NEGATIVE, BETWEEN = 0, 1, 3  # nx_range


class AttributeRow(NamedTuple):
    name: str
    type: int
    offset: int
    fallback: tuple[float, ...]
    range: int = ANY
    low: float = 0
    high: float = 0
    unit: str | None = None
    meaning: str | None = None


class Row(NamedTuple):
    schema: str
    name: str
    role: str
    rides: str | None
    attributes: list[AttributeRow]


def attribute_name(keyword: str) -> str:
    """drag_area gives nexus:dragArea."""
    return keyword if ":" in keyword else "nexus:" + re.sub(r"(?<=[^_])_([a-z])", lambda at: at[1].upper(), keyword)


def attributes_of(component: Component) -> dict[str, Attribute]:
    """No component can have any until somebody has imported the kernel module."""
    kernel = sys.modules.get("nexus_uav.kernel")
    return {name: each for name, each in component._keywords().items() if kernel and isinstance(each, kernel.Attribute)}


def attribute_row(keyword: str, attribute: Attribute, offset: int = 0) -> AttributeRow:
    numbers, bounds = attribute.numbers, (attribute.low, attribute.high)
    limit = {(-math.inf, math.inf): ANY, (0, math.inf): NOT_NEGATIVE}.get(bounds, BETWEEN)
    kind, fallback = FLOAT if len(numbers) == 1 else FLOAT3, (*numbers, 0, 0)[:3]
    return AttributeRow(
        attribute_name(keyword), kind, offset, fallback, limit, *bounds, attribute.unit, attribute.meaning
    )


def is_function(component: Any) -> bool:
    """Whether one of the kernel module's decorators made it, or its class."""
    return hasattr(component, "_defaults")


def row_of(component: Any, role: str, taken: Mapping[str, Any]) -> Row:
    """`component` is an instance, or a class whose attributes are not known until the run constructs it."""
    cls = component if isinstance(component, type) else type(component)
    name = component.name or cls.__name__
    if not (name.isidentifier() and name.isascii()):
        raise ValueError(f"components: {name!r} cannot name a prim; use letters, digits and underscores")
    if role not in ROLES:
        raise ValueError(f"components: {name} has the role {role!r}; set its `role` to one of: {', '.join(ROLES)}")
    if component.on and role not in ("force", "sensor"):
        raise ValueError(f"components: {name} is a {role}, and only a force or a sensor rides a prim; drop its `on`")
    if (schema := f"script {name}") in taken:
        raise ValueError(f"components: two are named {name}; set the `name` of one")
    rows = [] if component is cls else [attribute_row(*each) for each in attributes_of(component).items()]
    for keyword, value in component._keywords().items() if is_function(component) else ():
        if isinstance(value, int):
            rows.append(
                AttributeRow(attribute_name(keyword), BOOL if isinstance(value, bool) else INT, 0, (value, 0, 0))
            )
    return Row(schema, name, role, component.on, rows)
