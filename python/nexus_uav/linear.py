"""The Jacobians A and B at a state, in coordinates that suit a controller's design."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .gradients import Arrays

if TYPE_CHECKING:
    from .sim import Sim

ATTITUDE = "state/attitude"
VECTORS = ("state/position", ATTITUDE, "state/velocity", "state/rate")
PLAIN_PIECES = (*VECTORS, "state/rotor_speeds")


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

    def deviation(self, sim: "Sim") -> NDArray[np.float64]:
        """Each world's x as it stands."""
        return _deviation(self.at, {piece: sim.state(piece) for piece in self.rows})


def linearize(sim: "Sim", at: Mapping[str, Any], ticks: int, also: Iterable[str]) -> Linearization:
    pieces = list(dict.fromkeys([*filter(sim.state_pieces().__contains__, PLAIN_PIECES), *also]))
    terms = [*pieces, "controls"]
    step = sim.rollout(ticks, terms, pieces)
    if whole := [piece for piece in pieces if not step.inputs[piece].has_derivative]:
        raise ValueError(f"{whole[0]}: it holds integers, which have no derivative; leave it out")
    point = sim.rollout(0, terms, terms)(at)
    ends, jacobians = step.jacobian(point)
    whole_rows = (
        jacobians[piece].reshape(len(ends[piece]), -1, jacobians[piece].shape[-1]).astype(float) for piece in pieces
    )
    blocks = [
        2 * _turns(ends[piece]).swapaxes(1, 2) @ rows if piece == ATTITUDE else rows
        for piece, rows in zip(pieces, whole_rows, strict=True)
    ]
    by_term = {term: np.concatenate(blocks, axis=1)[..., where] for term, where in step.columns.items()}
    by_term[ATTITUDE] = by_term[ATTITUDE] @ _turns(point[ATTITUDE]) / 2
    names = {term: _names(term, columns.shape[-1]) for term, columns in by_term.items()}
    lasts = np.cumsum([len(names[piece]) for piece in pieces]).tolist()
    return Linearization(
        A=np.concatenate([by_term[piece] for piece in pieces], axis=2),
        B=by_term["controls"],
        drift=_deviation(point, ends),
        dt=ticks * sim.dt,
        states=tuple(name for piece in pieces for name in names[piece]),
        controls=names["controls"],
        rows={piece: slice(last - len(names[piece]), last) for piece, last in zip(pieces, lasts, strict=True)},
        at=point,
    )


def _names(term: str, count: int) -> tuple[str, ...]:
    return tuple(f"{term.removeprefix('state/')}.{each}" for each in ("xyz" if term in VECTORS else range(count)))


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
            _rotation(start[piece], values) if piece == ATTITUDE else values.astype(float) - start[piece]
            for piece, values in end.items()
        ]
    )
