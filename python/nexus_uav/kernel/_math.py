"""The functions of <nexus/kernel.h>, by their names there less the `nx_`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, overload

from ._numbers import Int, Mask, Real, RealLike, call, is_scalar, is_whole
from ._records import (
    Mat3,
    Record,
    Row,
    Vec3,
    VecLike,
    build,
    call_for,
    convert,
    each,
    kind_of,
    scalars_of,
    spread,
    vector,
)
from ._trace import untraceable

T = TypeVar("T", bound=Record | Mask)
MOST_NORMALS = 64


class _Elementwise:
    """A function of reals, which a vector takes on each element."""

    def __init__(self, function: Callable[..., Real]) -> None:
        self._function = function
        functools.update_wrapper(self, function)

    @overload
    def __call__(self, *values: RealLike) -> Real: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, first: Row, /, *values: Any) -> Row: ...
    @overload
    def __call__(self, *values: VecLike | RealLike) -> Vec3: ...
    def __call__(self, *values: Any) -> Real | Vec3 | Row:
        if all(map(is_scalar, values)):
            return self._function(*map(Real, values))
        if any(isinstance(value, Row) for value in values):
            return each(self, *values)
        return Vec3(*map(self._function, *map(spread, values)))


@_Elementwise
def fma(a: Real, b: Real, c: Real) -> Real:
    """a b + c, rounded once."""
    return call(Real, "fma", a, b, c)


@_Elementwise
def sqrt(x: Real) -> Real:
    return call(Real, "sqrt", x)


@_Elementwise
def minimum(a: Real, b: Real) -> Real:
    """nx_min"""
    return call(Real, "min", a, b)


@_Elementwise
def maximum(a: Real, b: Real) -> Real:
    """nx_max"""
    return call(Real, "max", a, b)


@_Elementwise
def clamp(x: Real, low: Real, high: Real) -> Real:
    return call(Real, "clamp", x, low, high)


@_Elementwise
def floor(x: Real) -> Real:
    return x.__floor__()


@_Elementwise
def sign(x: Real) -> Real:
    return call(Real, "sign", x)


@_Elementwise
def exp(x: Real) -> Real:
    return call(Real, "exp", x)


@_Elementwise
def log(x: Real) -> Real:
    return call(Real, "log", x)


@_Elementwise
def power(base: Real, exponent: Real) -> Real:
    """nx_pow, for base > 0."""
    return call(Real, "pow", base, exponent)


def sin_cos(angle: RealLike) -> tuple[Real, Real]:
    sine, cosine = map(Real._of, call(None, "sin_cos", Real(angle)))
    return sine, cosine


@_Elementwise
def sin(angle: Real) -> Real:
    return sin_cos(angle)[0]


@_Elementwise
def cos(angle: Real) -> Real:
    return sin_cos(angle)[1]


@_Elementwise
def tan(angle: Real) -> Real:
    return call(Real, "tan", angle)


@_Elementwise
def atan2(y: Real, x: Real) -> Real:
    return call(Real, "atan2", y, x)


@_Elementwise
def tanh(x: Real) -> Real:
    return call(Real, "tanh", x)


@_Elementwise
def with_slope(value: Real, operand: Real, slope: Real) -> Real:
    """`value`, whose derivative is taken to be `slope` times that of `operand`."""
    return call(Real, "with_slope", value, operand, slope)


@_Elementwise
def without_slope(x: Real) -> Real:
    """`x`, which a derivative takes for a constant."""
    return call(Real, "without_slope", x)


def polynomial(x: RealLike, coefficients: Sequence[RealLike]) -> Real:
    """The highest power comes first."""
    return functools.reduce(lambda total, term: fma(total, x, term), coefficients[1:], Real(coefficients[0]))


@overload
def select(mask: Mask | bool, yes: Int, no: Int | int) -> Int: ...  # type: ignore[overload-overlap]
@overload
def select(mask: Mask | bool, yes: RealLike, no: RealLike) -> Real: ...
@overload
def select(mask: Mask | bool, yes: T, no: T) -> T: ...
@overload
def select(mask: Mask | bool, yes: Any, no: Any) -> Any: ...
def select(mask: Mask | bool, yes: Any, no: Any) -> Any:
    """`yes` in the worlds where the mask holds, and `no` in the others. Both are worked out in all."""
    mask, kinds = Mask(mask), (kind_of(yes), kind_of(no))
    if Mask in kinds:
        return (mask & yes) | (~mask & no)
    if is_scalar(yes) and is_scalar(no):
        if is_whole(yes) and is_whole(no):
            return call(Int, "int_select", mask, Int(yes), Int(no))
        return call(Real, "select", mask, Real(yes), Real(no))
    if isinstance(yes, Row) or isinstance(no, Row):
        return each(functools.partial(select, mask), yes, no)
    if Vec3 in kinds:
        yes, no = spread(yes), spread(no)
    kind = kind_of(no if isinstance(no, Record) else yes)
    pairs = zip(scalars_of(convert(kind, yes)), scalars_of(convert(kind, no)), strict=True)
    return build(kind, (select(mask, *pair) for pair in pairs))


def to_int(x: RealLike) -> Int:
    """Toward zero, saturating."""
    return call(Int, "to_int", Real(x))


def shift_right(word: Int | int, places: int) -> Int:
    """It fills with zeros, where >> keeps the sign."""
    return Int(word)._shift("shift_right", places)


def bits(x: RealLike) -> Int:
    return call(Int, "bits", Real(x))


def from_bits(word: Int | int) -> Real:
    return call(Real, "from_bits", Int(word))


def flag(mask: Mask | bool) -> Int:
    return call(Int, "flag", Mask(mask))


# ---- Vectors ----


def dot(a: VecLike, b: VecLike) -> Real:
    return a @ b if isinstance(a, Row) else vector(a) @ b


def cross(a: VecLike, b: VecLike) -> Vec3:
    return call_for(Vec3, "cross", vector(a), vector(b))


def norm(v: VecLike) -> Real:
    """The root of 1e-12 + v . v, which has a slope at zero."""
    if isinstance(v, list | tuple) and len(v) != 3:
        return sqrt(functools.reduce(lambda total, x: fma(Real(x), x, total), v, Real(1e-12)))
    return call(Real, "norm", *vector(v))


def total(values: Any) -> Any:
    """A sum, from the left."""
    return functools.reduce(operator.add, values)


def add_dot(start: RealLike, a: VecLike, b: VecLike) -> Real:
    return call(Real, "add_dot", Real(start), *vector(a), *vector(b))


def add_scaled(start: VecLike, a: VecLike, factor: RealLike) -> Vec3:
    return call_for(Vec3, "add_scaled", vector(start), vector(a), Real(factor))


def add_cross(start: VecLike, a: VecLike, b: VecLike) -> Vec3:
    return call_for(Vec3, "add_cross", vector(start), vector(a), vector(b))


def add_times(start: VecLike, m: Mat3, v: VecLike) -> Vec3:
    return call_for(Vec3, "add_times", vector(start), convert(Mat3, m), vector(v))


# ---- Noise ----


class Noise(Record):
    """The key of one stream. A draw depends on it and on the draw's number alone."""

    first: Int
    second: Int

    def bits(self, number: Int | int) -> Int:
        return call(Int, "random_bits", *self, Int(number))

    def uniform(self, number: Int | int) -> Real:
        """In [0, 1)."""
        return call(Real, "uniform", *self, Int(number))

    def normals(self, sample: Int | int, count: int) -> Row:
        """nx_normals, with an odd count rounded up. Ask a stream for the same count each time."""
        if not 0 < operator.index(count) <= MOST_NORMALS:
            raise untraceable(f"it draws {count} normal numbers at once", f"draw 1 to {MOST_NORMALS}")
        words = call(None, "some_normals", *self, Int(sample), Int(count + count % 2))
        return Row(map(Real._of, words[:count]))
