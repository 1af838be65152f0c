"""The Jacobians A and B at a state, in coordinates that suit a controller's design."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .gradients import COUNTERS, STATE, Arrays, Term, places_of

if TYPE_CHECKING:
    from ._worlds import Worlds

VECTORS = ("position", "attitude", "velocity", "rate")
ROTORS = "state/rotor_speeds"
PLAIN_PIECES = (*(f"state/{name}" for name in VECTORS), ROTORS)
# Left out of x unless `also` names them: what rounding leaves, and the air's density.
SLIGHT = ("/position_low", "/battery.consumed_low", "/air.air")


@dataclass(frozen=True)
class Linearization:
    """next x = A x + B u + drift, where x and u are deviations from `at`. Arrays have a first axis of worlds.

    The attitude takes three values, a rotation vector in body axes, since a quaternion's length can't be controlled.
    """

    A: NDArray[np.float64]
    B: NDArray[np.float64]
    drift: NDArray[np.float64]  # zero at an equilibrium
    dt: float  # seconds from x to the next
    states: tuple[str, ...]  # A's rows and columns, such as "velocity.z" or "rotor_speeds.0"
    controls: tuple[str, ...]  # B's columns
    rows: dict[str, slice]  # by piece
    at: Arrays  # each piece, and "controls"

    def deviation(self, sim: "Worlds") -> NDArray[np.float64]:
        """Each world's x as it stands."""
        return _deviation(self.at, {piece: sim.state(piece) for piece in self.rows})


def linearize(sim: "Worlds", at: Mapping[str, Any], ticks: int, also: Iterable[str]) -> Linearization:
    widths = sim.state_pieces()
    wanted = list(dict.fromkeys([*filter(widths.__contains__, PLAIN_PIECES), *also]))
    if COUNTERS in wanted:
        raise ValueError(f"{COUNTERS}: it holds integers, which have no derivative; leave it out")
    given = list(dict.fromkeys([*wanted, "controls", *at]))
    places = places_of(widths)
    whole = _operating_point(sim, given, at, places)
    felt = _felt_by(sim, ticks, whole, wanted, places)
    point = {piece: whole[STATE][:, places[piece]] for piece in felt} | {"controls": whole["controls"]}
    held = [key for key in at if key in places and key not in felt]
    step = sim.rollout(ticks, [*point, *(Term(key, constant=True) for key in held), COUNTERS], felt)
    point = {key: values.reshape(step.inputs[key].shape) for key, values in point.items()}
    ends, jacobians = step.jacobian(point | {key: at[key] for key in held} | {COUNTERS: whole[COUNTERS]})
    jacobians = {piece: each.reshape(len(each), -1, each.shape[-1]) for piece, each in jacobians.items()}
    if ROTORS in felt and ROTORS not in _moved_by([], jacobians, step.columns):
        raise ValueError(
            "linearize: the controls move no rotor there, as the motors are saturated or every world has ended; "
            f'take a point in flight, or give "controls" with the "{ROTORS}" that they hold'
        )
    moved = _moved_by(wanted, jacobians, step.columns)
    pieces = [piece for piece in felt if piece in wanted or (piece in moved and not piece.endswith(SLIGHT))]

    rows = np.concatenate([_in_rows(piece, jacobians[piece], ends[piece]) for piece in pieces], axis=1)
    by_term = {term: _in_columns(term, rows[..., step.columns[term]], point[term]) for term in (*pieces, "controls")}
    names = {term: _names(term, columns.shape[-1]) for term, columns in by_term.items()}
    return Linearization(
        A=np.concatenate([by_term[piece] for piece in pieces], axis=2),
        B=by_term["controls"],
        drift=_deviation(point, {piece: ends[piece] for piece in pieces}),
        dt=ticks * sim.dt,
        states=tuple(name for piece in pieces for name in names[piece]),
        controls=names["controls"],
        rows=places_of({piece: len(names[piece]) for piece in pieces}),
        at={term: point[term] for term in by_term},
    )


def _operating_point(sim: "Worlds", given: list[str], at: Mapping[str, Any], places: Mapping[str, slice]) -> Arrays:
    """A world's first tick is unlike the rest: it fills a delay's queue. So one that has had none is given one."""
    outputs: list[str | Term] = [STATE, COUNTERS, "controls", Term("world", "tick")]
    point = sim.rollout(0, given, outputs)(at)
    if (fresh := point.pop("world.tick") == 0).any():
        later = sim.rollout(1, given, outputs)(at)
        for piece, place in places.items():
            if piece not in given and piece.rpartition("/")[2] not in VECTORS and not piece.endswith(".travel"):
                point[STATE][fresh, place] = later[STATE][fresh, place]
        point[COUNTERS][fresh] = later[COUNTERS][fresh]
    return point


def _felt_by(sim: "Worlds", ticks: int, point: Arrays, wanted: list[str], places: Mapping[str, slice]) -> list[str]:
    """Those pieces, and all that they have a slope against through any number of steps."""
    step, felt = sim.rollout(ticks, [STATE, COUNTERS, Term("controls", constant=True)], STATE), list(wanted)
    random, adjoint = np.random.default_rng(0), np.zeros(point[STATE].shape[1])
    more = wanted
    while more:
        for piece in more:
            adjoint[places[piece]] = random.uniform(1, 2, adjoint[places[piece]].shape)
        slopes = step.gradient(point, {STATE: adjoint}).gradients[STATE]
        felt += (more := [piece for piece, place in places.items() if piece not in felt and slopes[:, place].any()])
    return felt


def _moved_by(wanted: list[str], jacobians: Arrays, columns: Mapping[str, slice]) -> set[str]:
    """All that has a slope against the controls or those pieces, through any number of steps."""
    feels = {piece: np.asarray(each.any(axis=(0, 1))) for piece, each in jacobians.items()}
    moved = more = {"controls", *wanted}
    while more := {piece for piece in feels.keys() - moved if any(feels[piece][columns[key]].any() for key in more)}:
        moved = moved | more
    return moved


def _is_attitude(piece: str) -> bool:
    return piece.endswith("/attitude")


def _in_rows(piece: str, rows: NDArray[Any], end: NDArray[Any]) -> NDArray[Any]:
    return 2 * _turns(end).swapaxes(1, 2) @ rows if _is_attitude(piece) else rows.astype(float)


def _in_columns(term: str, columns: NDArray[Any], start: NDArray[Any]) -> NDArray[Any]:
    return columns @ _turns(start) / 2 if _is_attitude(term) else columns


def _names(term: str, count: int) -> tuple[str, ...]:
    axes = "xyz" if term.rpartition("/")[2] in VECTORS else range(count)
    return tuple(f"{term.removeprefix('state/')}.{each}" for each in axes)


def _turns(attitudes: NDArray[Any]) -> NDArray[np.float64]:
    """[world][4][3]: each attitude times the unit quaternions i, j and k."""
    x, y, z, w = attitudes.astype(float).T
    return np.array([[w, -z, y], [z, w, -x], [-y, x, w], [-x, -y, -z]]).transpose(2, 0, 1)


def _rotation(start: NDArray[Any], end: NDArray[Any]) -> NDArray[np.float64]:
    """The shortest rotation vector from one attitude to another, in body axes."""
    vector, scalar = np.einsum("wij,wi->wj", _turns(start), end), np.sum(start * end, axis=1, keepdims=True)
    half_angle = np.arctan2(np.linalg.norm(vector, axis=1, keepdims=True), abs(scalar))
    return np.asarray(np.copysign(2, scalar) * vector / np.sinc(half_angle / math.pi))


def _deviation(start: Arrays, end: Arrays) -> NDArray[np.float64]:
    return np.column_stack(
        [
            _rotation(start[piece], values) if _is_attitude(piece) else values.astype(float) - start[piece]
            for piece, values in end.items()
        ]
    )
