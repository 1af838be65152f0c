"""Values with several numbers: records, and the vectors, quaternions and matrices among them."""

from __future__ import annotations

import functools
import numbers
import operator
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from ._numbers import Int, Mask, Real, RealLike, Scalar, Traced, call, is_scalar
from ._trace import untraceable

Kind = Any  # Real, Int, Mask, a subclass of Record, or a tuple of kinds
R = TypeVar("R", bound="Record")


class Record(Traced):
    """A struct. A subclass annotates its fields with Real, Int, Mask, other records or tuples of those."""

    _fields: ClassVar[dict[str, Kind]] = {}
    _library_name: ClassVar[str | None] = None  # of a shipped type

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls._library_name = name
        hints = typing.get_type_hints(cls)
        cls._fields = {field: kind_named(hint, field) for field, hint in hints.items() if field[0] != "_"}

    def __init__(self, *values: Any, **named: Any) -> None:
        """Fields that are left out are zero."""
        names = list(self._fields)
        if len(values) > len(names) or not named.keys() <= set(names[len(values) :]):
            raise untraceable(f"the fields of {type(self).__name__} are {', '.join(names)}", "give each at most once")
        given = dict(zip(names, values, strict=False)) | named
        for name, kind in self._fields.items():
            vars(self)[name] = convert(kind, given[name]) if name in given else zero(kind)

    def __setattr__(self, name: str, value: Any) -> None:
        raise untraceable(f"a {type(self).__name__} never changes", f"make another, with .replace({name}=...)")

    def replace(self, **fields: Any) -> Self:
        return type(self)(**vars(self) | fields)

    def __iter__(self) -> Iterator[Any]:
        return iter(vars(self).values())

    def __bool__(self) -> bool:
        raise untraceable(f"a {type(self).__name__} has no truth", "compare one number, for kernel.select")

    def __eq__(self, other: object) -> bool:
        raise untraceable(f"a {type(self).__name__} has no comparison", "compare its numbers one by one")

    __hash__ = None  # type: ignore[assignment]
    __lt__ = __gt__ = __le__ = __ge__ = __eq__

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def each(function: Callable[..., Any], *values: Any) -> Row:
    """The function on each element of some sequences of one length. One number stands for all."""
    if unfit := [value for value in values if not (is_scalar(value) or hasattr(value, "__len__"))]:
        raise untraceable(f"a Row meets {unfit[0]!r}", "give a number, or a sequence of them")
    counts = sorted({len(value) for value in values if not is_scalar(value)})
    if len(counts) > 1:
        wrong = f"it works on each element of {counts[0]} values and of {counts[1]}"
        raise untraceable(wrong, "give as many of each, or write [*a, *b] to join them")
    return Row(map(function, *([value] * counts[0] if is_scalar(value) else value for value in values)))


def _on_each(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    """An operator, and its reflection."""
    return lambda self, other: each(function, self, other), lambda self, other: each(function, other, self)


class Row(Traced, tuple[Any, ...]):
    """Any number of values, such as a slice or `controls`. Operators work on each element, as a Vec3's do."""

    __slots__ = ()
    __add__, __radd__ = _on_each(operator.add)
    __sub__, __rsub__ = _on_each(operator.sub)
    __mul__, __rmul__ = _on_each(operator.mul)
    __truediv__, __rtruediv__ = _on_each(operator.truediv)
    __pow__, __rpow__ = _on_each(operator.pow)

    def __neg__(self) -> Row:
        return each(operator.neg, self)

    def __abs__(self) -> Row:
        return each(abs, self)

    def __matmul__(self, other: Any) -> Any:
        return NotImplemented if isinstance(other, Mat3) else functools.reduce(operator.add, self * other)

    __rmatmul__ = __matmul__

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Row(found) if isinstance(index, slice) else found

    def __setitem__(self, index: Any, value: Any) -> None:
        raise untraceable("a sequence of values never changes", "make another, as in [x, *old[1:]], and assign that")


def kind_named(hint: Any, where: str) -> Kind:
    """The kind that an annotation stands for."""
    if typing.get_origin(hint) is tuple:
        return tuple(kind_named(part, where) for part in typing.get_args(hint))
    hint = {float: Real, int: Int, bool: Mask}.get(hint, hint)
    if not (isinstance(hint, type) and issubclass(hint, Scalar | Record)):
        raise untraceable(
            f"`{where}` cannot be a {hint}", "make it a Real, an Int, a Vec3, a Record or a tuple of those"
        )
    return hint


def kind_of(value: Any) -> Kind:
    """Three plain numbers are a vector."""
    if isinstance(value, Scalar | Record):
        return type(value)
    if isinstance(value, list | tuple | np.ndarray) and len(value):
        kinds = tuple(Real if is_scalar(part) and not isinstance(part, Scalar) else kind_of(part) for part in value)
        return Vec3 if kinds == (Real,) * 3 else kinds
    for plain, kind in ((bool | np.bool_, Mask), (numbers.Integral, Int), (numbers.Real, Real)):
        if isinstance(value, plain):
            return kind
    raise untraceable(f"a device stage has no value such as {value!r}", "give numbers, vectors, records or lists")


def parts_of(kind: Kind) -> Sequence[Kind]:
    return kind if isinstance(kind, tuple) else list(kind._fields.values())


def is_one(kind: Kind) -> bool:
    return kind in (Real, Int, Mask)


def leaves(kind: Kind) -> list[type[Scalar]]:
    return [kind] if is_one(kind) else [leaf for part in parts_of(kind) for leaf in leaves(part)]


def build(kind: Kind, scalars: Iterator[Scalar]) -> Any:
    if is_one(kind):
        return next(scalars)
    parts = [build(part, scalars) for part in parts_of(kind)]
    return Row(parts) if isinstance(kind, tuple) else kind(*parts)


def zero(kind: Kind) -> Any:
    return build(kind, (leaf._of(0) for leaf in leaves(kind)))


def convert(kind: Kind, value: Any) -> Any:
    if is_one(kind):
        return kind(value)
    if type(value) is kind:
        return value
    parts = parts_of(kind)
    if not (isinstance(value, list | tuple | np.ndarray | _Numbers) and len(value) == len(parts)):
        wanted = f"{len(parts)} values" if isinstance(kind, tuple) else f"a {kind.__name__}"
        raise untraceable(f"it has {value!r} in place of {wanted}", f"give {wanted}")
    return Row(map(convert, kind, value)) if isinstance(kind, tuple) else kind(*value)


def scalars_of(value: Any) -> list[Scalar]:
    """Of a converted value."""
    return [value] if isinstance(value, Scalar) else [scalar for part in value for scalar in scalars_of(part)]


def call_for(kind: type[R], name: str, *values: Any) -> R:
    """The C function nx_<name>, which gives a struct."""
    words = call(None, name, *scalars_of(values))
    result: R = build(kind, (leaf._of(word) for leaf, word in zip(leaves(kind), words, strict=True)))
    return result


class _Numbers(Record):
    def __init__(self, *values: Any, **named: Any) -> None:
        """It takes all its numbers, one by one or as a sequence, or some by name."""
        if values and not named and len(values) != len(self._fields):
            values = tuple(convert(type(self), values[0] if len(values) == 1 else values))
        super().__init__(*values, **named)

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: Any) -> Any:
        return Row(self)[index]

    __setitem__ = Row.__setitem__

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array([part.__array__(dtype) for part in self])


class Vec3(_Numbers):
    """Operators work on each element, and @ is the dot product. Three numbers serve wherever one is taken."""

    x: Real
    y: Real
    z: Real

    def __add__(self, other: VecLike | RealLike) -> Vec3:
        return call_for(Vec3, "add", self, spread(other))

    def __sub__(self, other: VecLike | RealLike) -> Vec3:
        return call_for(Vec3, "sub", self, spread(other))

    def __rsub__(self, other: VecLike | RealLike) -> Vec3:
        return spread(other) - self

    def __mul__(self, other: VecLike | RealLike) -> Vec3:
        return call_for(Vec3, "each_times", self, spread(other))

    def __truediv__(self, other: VecLike | RealLike) -> Vec3:
        return Vec3(*(a / b for a, b in zip(self, spread(other), strict=True)))

    def __rtruediv__(self, other: VecLike | RealLike) -> Vec3:
        return spread(other) / self

    def __pow__(self, power: RealLike) -> Vec3:
        return Vec3(*(part**power for part in self))

    def __matmul__(self, other: VecLike) -> Real:
        if isinstance(other, Mat3):
            return NotImplemented
        return call(Real, "dot", *self, *vector(other))

    def __neg__(self) -> Vec3:
        return Vec3(-self.x, -self.y, -self.z)

    def __abs__(self) -> Vec3:
        return Vec3(*map(abs, self))

    __radd__, __rmul__, __rmatmul__ = __add__, __mul__, __matmul__


VecLike = Vec3 | Sequence[RealLike] | np.ndarray[Any, Any]


def vector(value: VecLike) -> Vec3:
    converted: Vec3 = convert(Vec3, value)
    return converted


def spread(value: Any) -> Vec3:
    return Vec3(value, value, value) if is_scalar(value) else vector(value)


class Mat3(_Numbers):
    """By rows. `m @ v` and `m.T @ v` are nx_times and nx_transposed_times, whose sums have one order."""

    x: Vec3
    y: Vec3
    z: Vec3

    @property
    def T(self) -> Mat3:
        return Mat3(*zip(*self, strict=True))

    @typing.overload
    def __matmul__(self, other: Mat3) -> Mat3: ...
    @typing.overload
    def __matmul__(self, other: VecLike) -> Vec3: ...
    def __matmul__(self, other: Mat3 | VecLike) -> Mat3 | Vec3:
        if isinstance(other, Mat3):
            return Mat3(*(call_for(Vec3, "transposed_times", other, row) for row in self))
        return call_for(Vec3, "times", self, vector(other))

    def __rmatmul__(self, other: VecLike) -> Vec3:
        return self.T @ other

    def __add__(self, other: Mat3) -> Mat3:
        return Mat3(*(a + b for a, b in zip(self, convert(Mat3, other), strict=True)))

    def __sub__(self, other: Mat3) -> Mat3:
        return Mat3(*(a - b for a, b in zip(self, convert(Mat3, other), strict=True)))

    def __mul__(self, factor: RealLike) -> Mat3:
        return Mat3(*(row * Real(factor) for row in self))

    __rmul__ = __mul__


class Quat(_Numbers):
    """x, y, z, w. `a * b` is the rotation b followed by a, and `q @ v` turns a vector."""

    x: Real
    y: Real
    z: Real
    w: Real

    @property
    def vector(self) -> Vec3:
        return Vec3(self.x, self.y, self.z)

    @property
    def conjugate(self) -> Quat:
        return Quat(*-self.vector, self.w)

    @property
    def matrix(self) -> Mat3:
        """Of a unit quaternion."""
        return call_for(Mat3, "rotation", self)

    def __mul__(self, other: Quat | Sequence[RealLike]) -> Quat:
        if kind_of(other) is Vec3:
            raise untraceable("* joins two rotations", "write q @ v to turn a vector")
        return call_for(Quat, "quat_times", self, convert(Quat, other))

    def __matmul__(self, other: VecLike) -> Vec3:
        return self.matrix @ other
