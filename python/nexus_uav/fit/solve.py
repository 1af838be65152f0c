"""Least squares over the windows, and how far to trust its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .flight import Array, Refusal
from .replay import Replay
from .unknowns import Timing, Unknown, trial_at
from .windows import QUANTITIES, Windows

GROUPS, STUDENT = 12, 2.201  # of the jackknife; the 97.5% point of Student's t for that many
SENSOR_SCALE = 0.003  # a standard deviation, for each axis of a calibrated IMU
SENSOR_BIAS = 0.03  # m/s^2: one for its level axes, whose bias an estimator can hardly tell from a tilt
TIMING = 0.001  # s: one for the delay of the commands, and for that of the accelerometer
WIDEST = 0.3  # in x: an interval any wider to each side determines nothing
SEEN_IN_TURNS = ("physics:diagonalInertia", "physics:centerOfMass")
LEAST_NOISE = 1e-3
MOST_STEPS = 40


@dataclass
class Solution:
    """Arrays run along x, the vector of all unknowns' free numbers. Intervals are 95%, to each side."""

    x: Array
    scatter: Array  # the interval from the jackknife alone
    interval: Array
    felt: Array  # whether the flight would determine it, were all else known
    inert: Array  # whether it has no effect at all
    correlation: Array
    lost: int  # of the windows to fit, those in which the vehicle crashes or diverges
    failure: str | None  # why the search stopped short of the best values
    voltage_miss: float
    explains_turns: bool  # else only the specific force was fitted

    @property
    def determined(self) -> Array:
        return self.interval < WIDEST


@dataclass
class Problem:
    replay: Replay
    windows: Windows
    unknowns: Sequence[Unknown]
    quantities: int = QUANTITIES  # those that count, from the first
    held: Sequence[int] = ()  # columns of x that stay


class Linear:
    """The problem near one x, over the windows that are fitted. Weighted arrays are [window][row and quantity]."""

    def __init__(self, problem: Problem, x: Array) -> None:
        windows, unknowns = problem.windows, problem.unknowns
        self.x, self._measured, self._quantities = x, windows.measured, problem.quantities
        self.predicted, slopes = problem.replay.linearise(trial_at(unknowns, x))
        sound = np.isfinite(self.predicted).all(axis=(0, 2)) & np.isfinite(slopes).all(axis=(0, 2, 3))
        self._used, self.lost = sound & ~windows.held_out, int(np.sum(~sound & ~windows.held_out))
        if self._used.sum() < GROUPS:
            raise Refusal("--vehicle", "it crashes or diverges under the flight's commands", "give a closer guess")
        slopes = slopes[:, self._used] * np.concatenate([unknown.slope(x) for unknown in unknowns])
        misses = (self.predicted - self._measured)[:, self._used]
        self._weights = _weights(misses - np.median(misses, axis=(0, 1)))
        self._weights[:, problem.quantities :] = 1e-9
        self._trims = _trims(slopes * self._weights[..., None], self._weights)
        self.slopes, self.misses = self._weigh(slopes), self.weighted(self.predicted - self._measured)
        # The identity is a prior: each unknown is within about a factor of e of its start, or about its scale.
        self.curvatures = self.slopes.transpose(0, 2, 1) @ self.slopes
        self.curvature = self.curvatures.sum(axis=0) + np.eye(len(x))
        self.gradients = np.einsum("wrx,wr->wx", self.slopes, self.misses)
        self.gradient = self.gradients.sum(axis=0) + x

    def _weigh(self, rows: Array) -> Array:
        """From [row][window][quantity][column]."""
        weights = self._weights[..., None]
        means = (rows.mean(axis=0) * weights**2).sum(axis=0) / (weights**2).sum(axis=0)
        weighted = (rows - means * self._trims[:, None]) * weights
        return np.asarray(weighted.transpose(1, 0, 2, 3).reshape(len(weights), -1, rows.shape[-1]))

    def weighted(self, rows: Array) -> Array:
        return self._weigh(rows[:, self._used, :, None])[..., 0]

    def cost(self, predicted: Array, x: Array) -> float:
        return float(np.sum(self.weighted(predicted - self._measured) ** 2) + x @ x)

    def shift(self, change: Array, held: Sequence[int] = ()) -> Array:
        """How far the answer would move, were the misses to change by so much, and those columns of x to stay."""
        gradient = np.einsum("wrx,wr->x", self.slopes, np.nan_to_num(self.weighted(change)))
        free, shift = np.delete(np.arange(len(self.x)), list(held)), np.zeros_like(self.x)
        shift[free] = np.linalg.solve(self.curvature[np.ix_(free, free)], -gradient[free])
        return shift

    @property
    def noise_power(self) -> float:
        return float(np.sum(self.misses**2)) / self._quantities

    @property
    def explains_turns(self) -> bool:
        """Whether at least half of the power of both roll and pitch is accounted for."""
        measured, predicted = (each[:, self._used, 3:5] for each in (self._measured, self.predicted))
        return bool(((predicted - measured).var(axis=(0, 1)) < measured.var(axis=(0, 1)) / 2).all())

    def pulls(self) -> Array:
        """[quantity][x]: how far each draws the answer. They disagree where something that is not fitted is wrong."""
        by_row = np.einsum("wrx,wr->rx", self.slopes, self.misses)
        return np.linalg.solve(self.curvature, by_row.reshape(-1, QUANTITIES, len(self.x)).sum(axis=0).T).T

    def jackknife(self) -> Array:
        """Standard errors, from leaving out each of GROUPS stretches. A miss lasts, so its rows are no independent
        samples."""
        groups = np.array_split(np.arange(len(self.misses)), GROUPS)
        curvatures = np.array([self.curvature - self.curvatures[group].sum(axis=0) for group in groups])
        gradients = np.array([self.gradient - self.gradients[group].sum(axis=0) for group in groups])
        return np.asarray(np.linalg.solve(curvatures, gradients[..., None])[..., 0].std(axis=0) * np.sqrt(GROUPS - 1))


def _weights(misses: Array) -> Array:
    """[window][quantity]: one over the usual miss, and less where a window misses by twice that, as in a bump."""
    sizes = np.sqrt(np.mean(misses**2, axis=0)) + LEAST_NOISE
    usual = np.median(sizes, axis=0)
    return np.asarray(1 / np.maximum(usual, sizes / 2))


def _trims(slopes: Array, weights: Array) -> Array:
    """Marks the quantities whose mean miss does not count. A steady miss that no unknown can account for, as from a
    canted motor or a tilted IMU, would bend them all."""
    shared = np.einsum("rwqx,wq->qx", slopes, weights)
    curvatures = np.einsum("rwqx,rwqy->qxy", slopes, slopes, optimize=True) + np.eye(slopes.shape[-1])
    mimicked = np.sum(shared * np.linalg.solve(curvatures, shared[..., None])[..., 0], axis=1)
    return np.asarray(mimicked < 0.8 * len(slopes) * np.sum(weights**2, axis=0))


def _step(problem: Problem, near: Linear, damping: float) -> Array:
    """Levenberg and Marquardt's. An unknown that would leave its range goes part of the way, and the rest adapt."""
    curvature = near.curvature + damping * np.diag(np.diag(near.curvature))
    step, free = np.zeros_like(near.x), ~np.isin(np.arange(len(near.x)), problem.held)

    def leaves(unknown: Unknown) -> bool:
        return not problem.replay.allowed(unknown, unknown.value(near.x + step))

    while free.any():
        pull = near.gradient[free] + curvature[np.ix_(free, ~free)] @ step[~free]
        wanted = np.linalg.solve(curvature[np.ix_(free, free)], -pull)
        step[free] = wanted / max(1, np.abs(wanted).max())
        stopped = next((each for each in problem.unknowns if free[each.columns].any() and leaves(each)), None)
        if not stopped:
            break
        free[stopped.columns] = False
        for share in (*[0.5] * 8, 0):
            step[stopped.columns] *= share if leaves(stopped) else 1
    return step


def _descend(problem: Problem, x: Array, share: float = 0) -> tuple[Linear, str | None]:
    """Until a step gains less than that share of the cost. Also why it stopped, if it could have gained more."""
    for _ in range(MOST_STEPS):
        near, crashed = Linear(problem, x), False
        cost = near.cost(near.predicted, x)
        for damping in (0, 1e-3, 1e-2, 0.1, 1, 10):
            step = _step(problem, near, damping)
            gain = cost - near.cost(problem.replay.predict(trial_at(problem.unknowns, x + step)), x + step)
            crashed |= not np.isfinite(gain)
            if gain > 0:
                break
        if not gain > max(0.05, share * cost):  # one standard error's worth is 1
            return near, "the vehicle crashes or diverges on its way" if crashed else None
        x = x + step
    return near, f"it had not settled after {MOST_STEPS} steps"


def _doubts(problem: Problem, near: Linear) -> list[Array]:
    """Standard errors that every window shares, so that no jackknife shows them."""
    replay, windows = problem.replay, problem.windows
    commands, trial = windows.flight.commands, trial_at(problem.unknowns, near.x)
    doubts = [near.shift(SENSOR_SCALE * windows.measured * axis) for axis in np.eye(QUANTITIES)]
    doubts += [near.shift(np.full_like(windows.measured, SENSOR_BIAS) * axis) for axis in np.eye(QUANTITIES)[:2]]
    # A fitted skew would take up all of a doubt about timing, and yet no log's faults are a pure shift.
    held = [each.columns.start for each in problem.unknowns if each.timing in (Timing.SKEW, Timing.FILTER)]
    doubts.append(near.shift(replay.predict(trial.shifted(Timing.SKEW, TIMING)) - near.predicted, held))
    doubts.append(near.shift(windows.measure(force_delay=TIMING) - windows.measured))
    doubts += [near.shift(replay.predict(trial, each) - near.predicted, held) / 2 for each in commands.alternatives]
    if skew := np.hypot(trial.timings.get(Timing.SKEW, 0), trial.timings.get(Timing.FILTER, 0)):
        # Either may be the lag of a filter of another form, which blurs over as long. So does the mean of two shifts.
        blurred = sum(replay.predict(trial.shifted(Timing.SKEW, each)) for each in (skew, -skew)) / 2
        doubts.append(near.shift(blurred - near.predicted) / 2)
    # The controller answers noise and gusts, so the commands are not independent of the misses. That bends a
    # direction of x by about the ratio of the misses' power to that of its own effect, however long the flight.
    effects, directions = np.linalg.eigh(near.curvature)
    return [*doubts, *near.pulls(), *(directions * np.minimum(near.noise_power / effects, 1)).T]


def solve(replay: Replay, windows: Windows, unknowns: Sequence[Unknown], unanchored: Array) -> Solution:
    problem, x = Problem(replay, windows, unknowns), np.zeros(unknowns[-1].columns.stop)
    replay.match_voltage(trial_at(unknowns, x))
    # From afar a filter would take up a skew, and keep it.
    filters = [each.columns.start for each in unknowns if each.timing is Timing.FILTER]
    near, _ = _descend(replace(problem, held=filters), x, 0.02)
    if explains_turns := near.explains_turns:
        x = near.x
    else:  # they are noise, or the motors are in the wrong order, and either would mislead
        problem.quantities = 3
    voltage_miss = replay.match_voltage(trial_at(unknowns, x))  # the pack's sag depends on what is fitted
    near, failure = _descend(problem, x)
    x = near.x
    scatter = STUDENT * near.jackknife()
    is_near = (np.abs(_step(problem, near, 0)) < np.maximum(scatter, 0.01)).all()
    covariance = np.linalg.inv(near.curvature)
    doubts = [*covariance, *_doubts(problem, near)]  # the first are the prior's pull
    for i in (each.columns.start for each in unknowns if each.timing is Timing.PHASE):
        doubts.append(covariance[i] / covariance[i, i] * x[i] / 4)  # its correction is of the first order
    shared = 1.96 * np.linalg.norm(doubts, axis=0)
    shared[unanchored] = np.inf
    covariance = covariance + np.outer(unanchored, unanchored)
    for unknown in unknowns:
        if unknown.label.endswith(SEEN_IN_TURNS) and not explains_turns:
            shared[unknown.columns] = np.inf
    deviations = np.sqrt(np.diag(covariance))
    return Solution(
        x=x,
        scatter=scatter,
        interval=np.hypot(scatter, shared),
        felt=max(near.noise_power, 2) / np.diag(near.curvature) < WIDEST,
        inert=np.diag(near.curvature) < 1 + 1e-6,
        lost=near.lost,
        failure=None if is_near else failure,
        correlation=covariance / np.outer(deviations, deviations),
        voltage_miss=voltage_miss,
        explains_turns=explains_turns,
    )
