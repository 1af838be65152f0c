"""How well a fit foretells the windows that it has not seen."""

from collections.abc import Sequence

import numpy as np

from .flight import Array, Refusal
from .replay import Replay
from .solve import Solution
from .unknowns import Trial, Unknown, Values, trial_at
from .windows import QUANTITY_NAMES, Windows

# The vertical force, roll and pitch, which the motors rule: past these sizes a miss is no noise, vibration or gust.
LEAST_MISS = np.array([np.inf, np.inf, 0.5, 3, 3, np.inf])


def _size(misses: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(misses**2, axis=(0, 1))))


def _usual_size(misses: Array) -> Array:
    """Leaves out the worst tenth of the windows, so that a bump does not count."""
    powers = np.sort(np.mean(misses**2, axis=0), axis=0)
    return np.asarray(np.sqrt(powers[: len(powers) - len(powers) // 10].mean(axis=0)))


class HeldOut:
    """Each figure is a root mean square for each quantity, and all are over the same windows."""

    def __init__(
        self, replay: Replay, windows: Windows, unknowns: Sequence[Unknown], solution: Solution, layer: Values
    ) -> None:
        of_flight, best = (
            trial_at([each for each in unknowns if each.of_flight], solution.x),
            trial_at(unknowns, solution.x),
        )
        trials = of_flight, Trial(of_flight.values | layer, of_flight.timings), best
        misses = np.array([replay.predict(each) - windows.measured for each in trials])
        kept = windows.held_out & np.isfinite(misses).all(axis=(0, 1, 3))
        self.count, self.lost = int(kept.sum()), int(windows.held_out.sum() - kept.sum())
        if self.lost > self.count:
            wrong = f"it crashes or diverges in {self.lost} of {self.lost + self.count} held-out windows"
            raise Refusal("--vehicle", wrong, "give a closer guess, or leave low flight out with --from and --to")
        measured, (before, after, at_best) = windows.measured[:, kept], misses[:, :, kept]
        self.before, self.after, self.spread = _size(before), _size(after), measured.std(axis=(0, 1))
        self._usual_spread = _usual_size(measured - measured.mean(axis=(0, 1)))
        self._usual_after, self._usual_at_best = _usual_size(after) * bool(layer), _usual_size(at_best)

    def _missed(self, misses: Array, share: float) -> Array:
        return np.flatnonzero(misses > np.maximum(LEAST_MISS, share * self._usual_spread))

    @property
    def is_loose(self) -> bool:
        """Whether even the best values miss by enough to hide lesser effects."""
        return bool(len(self._missed(self._usual_at_best, 0.2)))

    def check(self, flight: object) -> None:
        """Intervals mean nothing where the model is wrong, nor is a layer of use that flies unlike the flight."""
        for misses, share in ((self._usual_at_best, 0.7), (self._usual_after, 1)):
            for i in self._missed(misses, share):
                wrong = (
                    f"the fitted vehicle does not explain it: it misses the {QUANTITY_NAMES[i]} by {misses[i]:.2g}, "
                    f"and that varies by {self._usual_spread[i]:.2g}"
                )
                causes = "fit the mass or the thrust but not both, and check that the commands are not thrusts"
                if i > 2:
                    causes = "fit the inertia and the lag, and check the motors' order and places"
                raise Refusal(flight, wrong, f"{causes}, and that the commands are in step with the motion")
