"""A component's way into its run's recording."""

import logging

import numpy as np
from numpy.typing import ArrayLike

from . import _native

_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)  # above debug, as nx_level counts them


class Logger:
    """Logs under its component's path, at the current sim time. `Logger()` drops all, as one does after its run."""

    def __init__(self, _capsule: object = None) -> None:
        self._capsule = _capsule

    def text(self, line: str, level: int = logging.INFO) -> None:
        """A line of the text log. `level` is one of the `logging` module's."""
        encoded = str(line).replace("\0", " ").encode(errors="replace")
        if self._capsule:
            _native.log_text(self._capsule, sum(level >= each for each in _LEVELS), encoded)

    def scalar(self, name: str, value: float) -> None:
        """One value of the plot `name`."""
        if self._capsule:
            _native.log_scalar(self._capsule, name, value)

    def points(self, name: str, points: ArrayLike) -> None:
        """Positions in metres and world axes, which replace those logged as `name` before."""
        self._log_points(name, points, joined=False)

    def line_strip(self, name: str, points: ArrayLike) -> None:
        """As `points`, with a line through them."""
        self._log_points(name, points, joined=True)

    def _log_points(self, name: str, points: ArrayLike, *, joined: bool) -> None:
        array = np.asarray(points, np.float32)
        if array.size and array.shape[-1:] != (3,):
            raise ValueError(f"{name}: an array of shape {array.shape} holds no positions; give one of shape (n, 3)")
        packed = array.tobytes()
        if self._capsule:
            _native.log_points(self._capsule, name, packed, joined)

    def _close(self) -> None:
        self._capsule = None
