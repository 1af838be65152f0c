"""Rollouts and their derivatives, as dicts of NumPy arrays. docs/python-gradients.md tells more."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._samples import check_range
from .arrays import to_numpy

Arrays = dict[str, NDArray[Any]]
FORWARD, GRADIENT, JACOBIAN = range(3)  # binding/rollouts.c


class Term(NamedTuple):
    """An input or an output of a rollout, where its name alone won't do."""

    name: str
    field: str | None = None  # of a signal
    every: int = 0  # ticks for each row; with 0 an input is set at the start, and an output is read at the end
    constant: bool = False  # no derivative is wanted


Terms = str | Term | Iterable[str | Term] | Mapping[str, str | Term]


class Layout(NamedTuple):
    """A term's array."""

    key: str
    dtype: np.dtype[Any]
    rows: tuple[int, ...]  # empty for a term with no `every`
    worlds: int
    value: tuple[int, ...]  # empty for one number
    has_derivative: bool
    attribute: str | None  # its whole path

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.rows, self.worlds, *self.value)

    def aligned(self, given: Iterable[int]) -> tuple[int, ...]:
        """The shape that lets an array of the given one broadcast. Rows are never taken for worlds."""
        given, whole = tuple(given), self.shape
        if given in ((), self.value):
            return given
        if given == self.rows + self.value:
            return (*self.rows, 1, *self.value)
        if len(given) == len(whole) and all(ours in (1, full) for ours, full in zip(given, whole, strict=True)):
            return given
        remedy = f"give {whole}, or {self.rows + self.value} for all worlds alike"
        raise ValueError(f"{self.key}: the shape {given} does not fit; {remedy}")

    def pack(self, values: Any) -> NDArray[Any]:
        """As the library takes them."""
        given = to_numpy(values)
        if not np.can_cast(given.dtype, self.dtype, "same_kind"):
            raise TypeError(f"{self.key}: it cannot hold values of {given.dtype}; give numbers that fit {self.dtype}")
        check_range(self.key, given, self.dtype)
        if given.shape != self.shape:
            given = np.broadcast_to(given.reshape(self.aligned(given.shape)), self.shape)
        return np.require(given, self.dtype, ("C", "A"))


class Gradient(NamedTuple):
    outputs: Arrays
    gradients: Arrays  # for each input that is not constant, in its shape


class Jacobian(NamedTuple):
    outputs: Arrays
    jacobians: Arrays  # for each output that is not constant, in its shape and then a column for each input value


class Rollout:
    """What `sim.rollout` gives: a function that flies a copy of each world from where it stands.

    `inputs` and `outputs` give each term's Layout by its key. An input that a call leaves out keeps the run's value.
    """

    def __init__(self, run: _native.Run, ticks: int, inputs: Terms, outputs: Terms, from_start: bool = False) -> None:
        if not isinstance(ticks, int | np.integer):
            raise TypeError(f"rollout: {ticks!r} is no count of ticks; give an int, such as round(seconds / sim.dt)")
        sides = keyed(inputs), keyed(outputs)
        if not sides[1]:
            raise ValueError('rollout: it has no outputs; name a signal, a cost or "state"')
        terms = [*sides[0].items(), *sides[1].items()]
        rows = tuple((key, *term) for key, term in terms)
        self._run, self._rollout = run, _native.new_rollout(run, int(ticks), from_start, rows, len(sides[0]))
        stats = _native.stats(run)
        self.ticks = int(ticks)
        self.device: str = stats["device"]
        shapes = _native.term_shapes(self._rollout)
        layouts = [
            _layout(key, term, stats["worlds"], *shape) for (key, term), shape in zip(terms, shapes, strict=True)
        ]
        self.inputs = {each.key: each for each in layouts[: len(sides[0])]}
        self.outputs = {each.key: each for each in layouts[len(sides[0]) :]}

    def __repr__(self) -> str:
        sides = (", ".join(f"{key} {each.shape}" for key, each in side.items()) for side in (self.inputs, self.outputs))
        return f"<Rollout of {self.ticks} ticks: {' -> '.join(sides)}>"

    @property
    def columns(self) -> dict[str, slice]:
        """Where each input that is not constant lies along a Jacobian's last axis."""
        columns, first = {}, 0
        for each in _varying(self.inputs):
            columns[each.key] = slice(first, first := first + math.prod(each.value))
        return columns

    def __call__(self, inputs: Mapping[str, Any] | None = None) -> Arrays:
        """Flies, and gives the outputs."""
        outputs = _empty(self.outputs.values())
        self._roll(FORWARD, self._pack(inputs), outputs)
        return outputs

    def gradient(self, inputs: Mapping[str, Any] | None = None, adjoints: Mapping[str, Any] | None = None) -> Gradient:
        """The outputs, and for each world the gradient of sum(adjoints * outputs).

        An adjoint that is left out is zero. With none given, it is the gradient of the one output's sum.
        """
        if adjoints is None and len(varying := _varying(self.outputs)) != 1:
            raise ValueError(
                f"gradient: {len(varying)} outputs have derivatives, and it needs one; weigh them with "
                "adjoints={output: weight}, or give the others as Term(name, constant=True)"
            )
        weights = None if adjoints is None else {
            key: _find(self.outputs, key, "output").pack(values) for key, values in adjoints.items()
        }  # fmt: skip
        result = Gradient(_empty(self.outputs.values()), _empty(_varying(self.inputs)))
        self._roll(GRADIENT, self._pack(inputs), *result, weights)
        return result

    def jacobian(self, inputs: Mapping[str, Any] | None = None) -> Jacobian:
        """The outputs, and each one's derivatives against the values of `columns`. Each column costs a flight."""
        count = sum(math.prod(each.value) for each in _varying(self.inputs))
        result = Jacobian(_empty(self.outputs.values()), _empty(_varying(self.outputs), count))
        self._roll(JACOBIAN, self._pack(inputs), result.outputs, None, result.jacobians)
        return result

    def _pack(self, inputs: Mapping[str, Any] | None) -> Arrays:
        packed = {}
        for key, values in self._named(inputs).items():
            packed[key] = self.inputs[key].pack(values)
            self._check_range(key, values)
        return packed

    def _named(self, inputs: Mapping[str, Any] | None) -> Mapping[str, Any]:
        if not isinstance(inputs, Mapping | None):
            raise TypeError(f"rollout: its inputs go by name; give a dict with keys among: {', '.join(self.inputs)}")
        for key in inputs or ():
            _find(self.inputs, key, "input")
        return inputs or {}

    def _check_range(self, key: str, values: Any) -> None:
        layout = self.inputs[key]
        if layout.attribute:
            given = to_numpy(values)
            whole_values = np.broadcast_to(given, given.shape[:-1] + layout.value) if layout.value else given
            _native.check_attribute(self._run, layout.attribute, np.ascontiguousarray(whole_values, float))

    def _roll(
        self,
        kind: int,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        of_inputs: Mapping[str, Any] | None = None,
        of_outputs: Mapping[str, Any] | None = None,
    ) -> None:
        """Each array is packed, or a DLPack capsule. The last two are derivatives; no adjoints means all ones."""
        arrays = (
            *map(inputs.get, self.inputs),
            *map(outputs.get, self.outputs),
            *map((of_inputs or {}).get, self.inputs),
            *map((of_outputs or {}).get, self.outputs),
        )
        _native.roll(self._rollout, kind, arrays, of_outputs is None)


def keyed(terms: Terms) -> dict[str, Term]:
    if isinstance(terms, Mapping):
        return {key: _as_term(term) for key, term in terms.items()}
    by_key: dict[str, Term] = {}
    for term in map(_as_term, [terms] if isinstance(terms, str | Term) else terms):
        key = f"{term.name}.{term.field}" if term.field else term.name
        if key in by_key:
            raise ValueError(f"{key}: two terms have that key; drop one, or give a dict of terms under your own keys")
        by_key[key] = term
    return by_key


def _as_term(term: object) -> Term:
    if not isinstance(term, str | Term):
        raise TypeError(f"rollout: {term!r} is no term; give a name or a Term, and keep values for the rollout's calls")
    return Term(term) if isinstance(term, str) else term._replace(every=operator.index(term.every))


def _layout(key: str, term: Term, worlds: int, number: str, rows: int, width: int) -> Layout:
    dtype, path = np.dtype(number), term.name if ":" in term.name and not term.name.startswith("state/") else None
    axes = (rows,) if term.every else (), worlds, (width,) if width > 1 else ()
    return Layout(key, dtype, *axes, dtype.kind == "f" and not term.constant, path)


def _find(layouts: Mapping[str, Layout], key: str, side: str) -> Layout:
    if key not in layouts:
        raise ValueError(f"{key}: the rollout has no such {side}; make it with one, or give one of {list(layouts)}")
    return layouts[key]


def _varying(layouts: Mapping[str, Layout]) -> list[Layout]:
    return [each for each in layouts.values() if each.has_derivative]


def _empty(layouts: Iterable[Layout], *more_axes: int) -> Arrays:
    return {each.key: np.empty(each.shape + more_axes, each.dtype) for each in layouts}
