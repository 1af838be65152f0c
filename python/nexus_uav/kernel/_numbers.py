"""One world's numbers: reals, integers and masks."""

from __future__ import annotations

import numbers
import re
import struct
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, Self, TypeVar, overload

import numpy as np

from ._trace import NODE, TraceError, active, apply, untraceable, users_line

S = TypeVar("S", bound="Scalar")


class Traced:
    """What NumPy's functions do with any of our values."""

    __slots__ = ()

    def __array_ufunc__(self, function: Any, method: str, *values: Any, **options: Any) -> Any:
        from ._numpy import call  # which needs every type

        return call(function.__name__ + ("" if method == "__call__" else f".{method}"), values, options)

    def __array_function__(self, function: Any, types: Any, values: Any, options: Any) -> Any:
        from ._numpy import call

        return call(function.__name__, values, options)


def _comparison(kind: str, name: str, swap: bool = False, negate: bool = False) -> Callable[[Any, Any], Mask]:
    def compare(self: Any, other: Any) -> Mask:
        if not is_scalar(other):
            raise untraceable(f"a number is compared with a {type(other).__name__}", "compare it with one number")
        a, b = (other, self) if swap else (self, other)
        if kind == "real" or not is_whole(other):
            result = call(Mask, name, Real(a), Real(b))
        elif name == "at_most":
            result = ~call(Mask, "int_less", Int(b), Int(a))
        else:
            result = call(Mask, f"int_{name}", Int(a), Int(b))
        return ~result if negate else result

    return compare


def _operator(real: str | None, whole: str | None = None, swap: bool = False) -> Callable[[Any, Any], Any]:
    def operate(self: Any, other: Any) -> Any:
        if not is_scalar(other):
            return NotImplemented
        a, b = (other, self) if swap else (self, other)
        if real is None or (whole and is_whole(a) and is_whole(b)):
            return call(Int, f"int_{whole}", Int(a), Int(b))
        return call(Real, real, Real(a), Real(b))

    return operate


def _refusal(wrong: str, remedy: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise untraceable(wrong, remedy)

    return refuse


class Scalar(Traced):
    """A literal, or a value of the stage that is being traced."""

    __slots__ = ("__weakref__", "_recording", "_word")
    __hash__ = None  # type: ignore[assignment]
    _FORMAT = "<I"
    _recording: object
    _word: int

    @classmethod
    def _of(cls, word: int) -> Self:
        made = object.__new__(cls)
        recording = active.get() if word >= NODE else None
        made._word, made._recording = word, recording
        if recording:
            recording.values.append(weakref.ref(made))
        return made

    def _checked(self) -> int:
        if self._recording is not None and self._recording is not active.get():
            raise untraceable(
                "a value is used outside the call of the device stage that traced it",
                "pass it on in a signal or in the stage's state, and read those from the Sim",
            )
        return self._word

    def _known(self, error: Callable[[], TraceError]) -> Any:
        """A literal's Python value."""
        if self._checked() >= NODE:
            raise error()
        return struct.unpack(self._FORMAT, struct.pack("<I", self._word))[0]

    def __bool__(self) -> bool:
        return bool(self._known(_no_truth))

    def __float__(self) -> float:
        return float(self._known(_no_number))

    def __int__(self) -> int:
        return int(self._known(_no_number))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self._known(_no_array), dtype or self._FORMAT.replace("I", "?"))

    def __index__(self) -> int:
        raise _no_index()

    def __format__(self, form: str) -> str:
        return format(self._known(_no_number), form) if form and self._word < NODE else repr(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'traced' if self._word >= NODE else self.__array__()!s})"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __copy__(self) -> Self:
        return self


def _no_truth() -> TraceError:
    tested = re.search(r"\b(?:el)?if (.+?)(?::| else )", users_line()[1])
    mask = tested[1] if tested and not re.search(r"\b(and|or|not)\b", tested[1]) else "mask"
    return untraceable(
        "Python cannot branch on a value that differs by world and tick",
        f"write kernel.select({mask}, yes, no) for `if`; & | ~ for `and`, `or`, `not` and a < x < b; "
        "kernel.minimum and kernel.maximum for min and max",
    )


def _no_number() -> TraceError:
    return untraceable(
        "a traced value has no Python number for float(), int() or the module math",
        "use it as it is, with kernel.sin, kernel.sqrt, kernel.to_int and their like",
    )


def _no_array() -> TraceError:
    return untraceable("a NumPy array cannot hold a traced value", "use kernel.Vec3(x, y, z), or a list")


def _no_index() -> TraceError:
    return untraceable(
        "a count or an index must be a Python int, fixed for the run",
        "annotate its keyword `: int`, or choose by world with kernel.select",
    )


class Real(Scalar):
    """A float32. Arithmetic is done as written, one rounding an operator."""

    __slots__ = ()
    _FORMAT = "<f"

    def __new__(cls, value: RealLike) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, Int):
            return call(cls, "to_real", value)
        if not isinstance(value, numbers.Real):
            raise _unfit(value, "a number")
        return cls._of(int(np.float32(float(value)).view(np.uint32)))

    __add__: Callable[[Real, RealLike], Real] = _operator("plus")
    __radd__: Callable[[Real, RealLike], Real] = _operator("plus", swap=True)
    __sub__: Callable[[Real, RealLike], Real] = _operator("minus")
    __rsub__: Callable[[Real, RealLike], Real] = _operator("minus", swap=True)
    __mul__: Callable[[Real, RealLike], Real] = _operator("product")
    __rmul__: Callable[[Real, RealLike], Real] = _operator("product", swap=True)
    __truediv__: Callable[[Real, RealLike], Real] = _operator("quotient")
    __rtruediv__: Callable[[Real, RealLike], Real] = _operator("quotient", swap=True)
    __lt__ = _comparison("real", "less")
    __gt__ = _comparison("real", "less", swap=True)
    __le__ = _comparison("real", "at_most")
    __ge__ = _comparison("real", "at_most", swap=True)
    __eq__ = _comparison("real", "equal")  # type: ignore[assignment]
    __ne__ = _comparison("real", "equal", negate=True)  # type: ignore[assignment]
    __and__ = __rand__ = __or__ = __ror__ = _refusal(
        "& and | take masks, and bind more tightly than a comparison", "write (a < b) & (c < d)"
    )

    def __neg__(self) -> Real:
        return call(Real, "negative", self)

    def __pos__(self) -> Real:
        return self

    def __abs__(self) -> Real:
        return call(Real, "abs", self)

    def __round__(self) -> Real:
        return call(Real, "round_any", self)

    def __floor__(self) -> Real:
        return call(Real, "floor", self)

    def __ceil__(self) -> Real:
        return -(-self).__floor__()

    def _less(self, times: Real, other: RealLike) -> Real:
        return call(Real, "fma", -times, Real(other), self)

    def __floordiv__(self, other: RealLike) -> Real:
        """The quotient may round up to a whole number, which the remainder's sign then shows."""
        times = (self / other).__floor__()
        is_over = self._less(times, other) * call(Real, "sign", Real(other)) < 0
        return call(Real, "select", is_over, times - 1, times)

    def __mod__(self, other: RealLike) -> Real:
        return self._less(self // other, other)

    def __pow__(self, power: RealLike) -> Real:
        """As in Python, a negative base takes a whole power. A small one that is fixed is that many factors."""
        if isinstance(power, Scalar) or (not power % 1 and abs(power) > 16):
            return self._to_any(Real(power))
        if power % 1:
            return call(Real, "sqrt", self) if power == 0.5 else call(Real, "pow", self, Real(power))
        product = self if power else Real(1)
        for _ in range(1, abs(int(power))):
            product *= self
        return 1 / product if power < 0 else product

    def _to_any(self, power: Real) -> Real:
        size = call(Real, "pow", call(Real, "select", round(power) == power, abs(self), self), power)
        signed = call(Real, "select", (self < 0) & (power % 2 == 1), -size, size)
        return call(Real, "select", (self == 0) & (power == 0), Real(1), signed)

    def __rpow__(self, base: float) -> Real:
        return call(Real, "pow", Real(base), self) if base > 0 else Real(base) ** self


class Int(Scalar):
    """An int32, which wraps. Beside a real it becomes one."""

    __slots__ = ()
    _FORMAT = "<i"

    def __new__(cls, value: Int | int) -> Self:
        if isinstance(value, cls):
            return value
        if not isinstance(value, numbers.Integral) or not -(1 << 31) <= int(value) < NODE:
            raise _unfit(value, "an integer of 32 bits")
        return cls._of(int(value) % NODE)

    __add__ = _operator("plus", "add")
    __radd__ = _operator("plus", "add", swap=True)
    __sub__ = _operator("minus", "sub")
    __rsub__ = _operator("minus", "sub", swap=True)
    __mul__ = _operator("product", "mul")
    __rmul__ = _operator("product", "mul", swap=True)
    __truediv__: Callable[[Int, RealLike], Real] = _operator("quotient")
    __rtruediv__: Callable[[Int, RealLike], Real] = _operator("quotient", swap=True)
    __and__ = __rand__ = _operator(None, "and")
    __or__ = __ror__ = _operator(None, "or")
    __xor__ = __rxor__ = _operator(None, "xor")
    __lt__ = _comparison("int", "less")
    __gt__ = _comparison("int", "less", swap=True)
    __le__ = _comparison("int", "at_most")
    __ge__ = _comparison("int", "at_most", swap=True)
    __eq__ = _comparison("int", "equal")  # type: ignore[assignment]
    __ne__ = _comparison("int", "equal", negate=True)  # type: ignore[assignment]
    __mod__ = __floordiv__ = _refusal(
        "integers have no division", "give the stage a rate, count in its state, or use & and >> for a power of two"
    )

    def __neg__(self) -> Int:
        return call(Int, "int_sub", Int(0), self)

    def __abs__(self) -> Int:
        return call(Int, "int_select", self < 0, -self, self)

    def __invert__(self) -> Int:
        return call(Int, "int_xor", self, Int(-1))

    def __index__(self) -> int:
        return int(self._known(_no_index))

    def _shift(self, name: str, places: int) -> Int:
        if not 0 <= places.__index__() < 32:
            raise untraceable(f"it shifts by {places} places", "give 0 to 31")
        return call(Int, name, self, Int(places))

    def __lshift__(self, places: int) -> Int:
        return self._shift("shift_left", places)

    def __rshift__(self, places: int) -> Int:
        return self._shift("shift_right_signed", places)


class Mask(Scalar):
    """A truth that differs by world. Join masks with & | ^ ~, and choose by one with `select`."""

    __slots__ = ()

    def __new__(cls, value: Mask | bool) -> Self:
        if isinstance(value, cls):
            return value
        if not isinstance(value, bool | np.bool_):
            raise untraceable(f"{value!r} is no mask", "compare it, as in x > 0, with brackets round each comparison")
        return cls._of(int(value))

    def __and__(self, other: Mask | bool) -> Mask:
        return call(Mask, "and", self, Mask(other))

    def __or__(self, other: Mask | bool) -> Mask:
        return call(Mask, "or", self, Mask(other))

    def __xor__(self, other: Mask | bool) -> Mask:
        return (self | other) & ~(self & other)

    def __eq__(self, other: Mask | bool) -> Mask:  # type: ignore[override]
        return ~(self ^ other)

    def __invert__(self) -> Mask:
        return call(Mask, "not", self)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__
    __ne__ = __xor__  # type: ignore[assignment]
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _refusal(
        "a mask is no number", "write kernel.select(mask, yes, no)"
    )


RealLike = Real | Int | float


def _unfit(value: object, wanted: str) -> TraceError:
    remedies: dict[type, str] = {Mask: "write kernel.select(mask, 1, 0)", Real: "convert it with kernel.to_int"}
    return untraceable(f"{value!r} stands where {wanted} belongs", remedies.get(type(value), "give one"))


def is_scalar(value: object) -> bool:
    return isinstance(value, Scalar | numbers.Real)


def is_whole(value: object) -> bool:
    return isinstance(value, Int | numbers.Integral)


@overload
def call(kind: type[S], name: str, *values: Scalar) -> S: ...
@overload
def call(kind: None, name: str, *values: Scalar) -> list[int]: ...
def call(kind: type[S] | None, name: str, *values: Scalar) -> S | list[int]:
    """The C function nx_<name>. With no kind, it gives the result's words."""
    words = apply(name, [value._checked() for value in values])
    return kind._of(words[0]) if kind else words
