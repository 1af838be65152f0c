"""Rollouts and their derivatives, as dicts of NumPy arrays. docs/python-gradients.md tells more."""

import math
import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._samples import check_range
from .arrays import capsule, to_numpy

Arrays = dict[str, NDArray[Any]]
STATE, COUNTERS = "state", "state/counters"
COSTS = "costs/"  # how the key of each cost starts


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
    attribute: str | None = None  # its path
    is_controls: bool = False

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
        if _is_followed(values):
            remedy = "join a list of them with torch.stack, and call nexus_uav.autograd.fly(rollout, inputs)"
            raise TypeError(f"{self.key}: NumPy would cut its tensors off from autograd; {remedy}")
        given = to_numpy(values)
        if not np.can_cast(given.dtype, self.dtype, "same_kind"):
            raise TypeError(f"{self.key}: it cannot hold values of {given.dtype}; give numbers that fit {self.dtype}")
        check_range(self.key, given, self.dtype)
        if given.shape != self.shape:
            given = np.broadcast_to(given.reshape(self.aligned(given.shape)), self.shape)
        self.check_controls(given)
        return np.require(given, self.dtype, ("C", "A"))

    def check_controls(self, whole: Any) -> None:
        """A NaN would end its world at once, and leave outputs that look sound and a gradient of zero."""
        if self.is_controls and (whole != whole).any():
            place = np.argwhere(np.isnan(to_numpy(whole)))[0]
            row = f"row {place[0]} of " if self.rows else ""
            raise ValueError(f"{self.key}: {row}world {place[len(self.rows)]} is NaN; mend what gave those values")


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
        self.ticks, self.from_start = int(ticks), from_start
        self._all_are_costs = all(term.name.startswith(COSTS) or term.constant for term in sides[1].values())
        self._flying_at = -1  # the last of `changes` at which a world was seen to fly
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
        self._roll(_native.FORWARD, self.pack(inputs), outputs)
        return outputs

    def gradient(self, inputs: Mapping[str, Any] | None = None, adjoints: Mapping[str, Any] | None = None) -> Gradient:
        """The outputs, and for each world the gradient of sum(adjoints * outputs).

        An adjoint that is left out is zero. With none given, it is the gradient of the one output's sum, or all costs'.
        """
        if adjoints is None and len(varying := _varying(self.outputs)) != 1 and not (varying and self._all_are_costs):
            raise ValueError(
                f"gradient: {len(varying)} outputs have derivatives, and it needs one; weigh them with "
                "adjoints={output: weight}, or give the others as Term(name, constant=True)"
            )
        weights = None if adjoints is None else {
            key: _find(self.outputs, key, "output").pack(values) for key, values in adjoints.items()
        }  # fmt: skip
        result = Gradient(_empty(self.outputs.values()), _empty(_varying(self.inputs)))
        self._roll(_native.GRADIENT, self.pack(inputs), *result, weights)
        return result

    def jacobian(self, inputs: Mapping[str, Any] | None = None) -> Jacobian:
        """The outputs, and each one's derivatives against the values of `columns`. Each column costs a flight."""
        result = Jacobian(_empty(self.outputs.values()), _empty(_varying(self.outputs), self._column_count()))
        self._roll(_native.JACOBIAN, self.pack(inputs), result.outputs, None, result.jacobians)
        return result

    # ---- For tying it to another library, as nexus_uav.autograd does ----

    def fill(
        self,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        *,
        adjoints: Mapping[str, Any] | None = None,
        gradients: Mapping[str, Any] | None = None,
        jacobians: Mapping[str, Any] | None = None,
    ) -> None:
        """Flies, and fills the outputs and the gradients or Jacobians that you give. No adjoints means all ones.

        Each array is whole and contiguous, from NumPy or any library with DLPack, and none is copied.
        """
        if (adjoints is not None and gradients is None) or (gradients is not None and jacobians is not None):
            raise ValueError("fill: it takes one kind of derivative; give gradients, with any adjoints, or jacobians")
        values = _lent(self.inputs, inputs, "input"), _lent(self.outputs, outputs, "output")
        if gradients is not None:
            weights = None if adjoints is None else _lent(self.outputs, adjoints, "output")
            self._roll(_native.GRADIENT, *values, _lent(self.inputs, gradients, "input"), weights)
        elif jacobians is not None:
            self._roll(_native.JACOBIAN, *values, None, _lent(self.outputs, jacobians, "output", self._column_count()))
        else:
            self._roll(_native.FORWARD, *values)

    def layouts(self, inputs: Mapping[str, Any] | None) -> list[tuple[Layout, Any]]:
        """Each input's Layout with its values."""
        if not isinstance(inputs, Mapping | None):
            raise TypeError(f"rollout: its inputs go by name; give a dict with keys among: {', '.join(self.inputs)}")
        return [(_find(self.inputs, key, "input"), values) for key, values in (inputs or {}).items()]

    def pack(self, inputs: Mapping[str, Any] | None) -> Arrays:
        """The inputs as whole arrays."""
        return {layout.key: layout.pack(values) for layout, values in self.layouts(inputs)}

    def check(self, key: str, values: Any) -> None:
        """Refuses an attribute's values that are outside its range. Every call does so for arrays on the host."""
        layout = _find(self.inputs, key, "input")
        if layout.attribute:
            given = to_numpy(values)
            whole_values = np.broadcast_to(given, given.shape[:-1] + layout.value) if layout.value else given
            _native.check_attribute(self._run, layout.attribute, np.ascontiguousarray(whole_values, float))

    @property
    def changes(self) -> int:
        """It grows with each call that may change the Sim's worlds, and so this function."""
        return _native.changes(self._run)

    def check_flying(self) -> None:
        """Refuses a run in which no world would fly a tick."""
        if self.ticks and not self.from_start and self._flying_at != (changes := self.changes):
            if not _native.stats(self._run)["flying"]:
                raise RuntimeError(
                    "rollout: every world has ended, so none would fly; reset(), or give from_start=True"
                )
            self._flying_at = changes

    def _column_count(self) -> int:
        return sum(math.prod(each.value) for each in _varying(self.inputs))

    def _roll(
        self,
        kind: int,
        inputs: Mapping[str, Any],
        outputs: Mapping[str, Any],
        of_inputs: Mapping[str, Any] | None = None,
        of_outputs: Mapping[str, Any] | None = None,
    ) -> None:
        """Each array is packed, or a DLPack capsule. The last two are derivatives; no adjoints means all ones."""
        if COUNTERS not in inputs:  # which hold each world's ending
            self.check_flying()
        arrays = (
            *map(inputs.get, self.inputs),
            *map(outputs.get, self.outputs),
            *map((of_inputs or {}).get, self.inputs),
            *map((of_outputs or {}).get, self.outputs),
        )
        _native.roll(self._rollout, kind, arrays, of_outputs is None)


def places_of(widths: Mapping[str, int]) -> dict[str, slice]:
    """Side by side, as in "state"."""
    places, first = {}, 0
    for piece, width in widths.items():
        if piece != COUNTERS:
            places[piece] = slice(first, first := first + width)
    return places


def state_layouts(run: _native.Run) -> dict[str, Layout]:
    """Of each piece, and of the whole."""
    widths, worlds = dict(_native.state_pieces(run)), _native.stats(run)["worlds"]
    widths[STATE] = sum(width for name, width in widths.items() if name != COUNTERS)
    return {
        name: _layout(name, Term(name), worlds, "i" if name == COUNTERS else "f", 1, width, False)
        for name, width in widths.items()
    }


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


def _is_followed(values: Any) -> bool:
    """By PyTorch's autograd."""
    return any(getattr(each, "requires_grad", False) for each in (values if isinstance(values, list) else [values]))


def _as_term(term: object) -> Term:
    if not isinstance(term, str | Term):
        raise TypeError(f"rollout: {term!r} is no term; give a name or a Term, and keep values for the rollout's calls")
    return Term(term) if isinstance(term, str) else term._replace(every=operator.index(term.every))


def _layout(key: str, term: Term, worlds: int, number: str, rows: int, width: int, is_attribute: bool) -> Layout:
    dtype, path = np.dtype(number), term.name if is_attribute else None
    is_controls = term.name.rpartition("/")[2] == "controls"
    axes = (rows,) if term.every else (), worlds, (width,) if width > 1 else ()
    return Layout(key, dtype, *axes, dtype.kind == "f" and not term.constant, path, is_controls)


def _find(layouts: Mapping[str, Layout], key: str, side: str) -> Layout:
    if key not in layouts:
        raise ValueError(f"{key}: the rollout has no such {side}; make it with one, or give one of {list(layouts)}")
    return layouts[key]


def _lent(layouts: Mapping[str, Layout], arrays: Mapping[str, Any] | None, side: str, *more: int) -> dict[str, Any]:
    lent = {}
    for key, array in (arrays or {}).items():
        layout, is_numpy = _find(layouts, key, side), isinstance(array, np.ndarray)
        if tuple(getattr(array, "shape", ())) != layout.shape + more or (is_numpy and array.dtype != layout.dtype):
            raise ValueError(f"{key}: fill() takes whole arrays; give one of {layout.dtype} {layout.shape + more}")
        lent[key] = array if is_numpy else capsule(array)
    return lent


def _varying(layouts: Mapping[str, Layout]) -> list[Layout]:
    return [each for each in layouts.values() if each.has_derivative]


def _empty(layouts: Iterable[Layout], *more_axes: int) -> Arrays:
    return {each.key: np.empty(each.shape + more_axes, each.dtype) for each in layouts}
