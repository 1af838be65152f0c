"""A signal's rows over a run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._history_file import load_history as load_history


class History:
    """What `sim[key]` gives. Each call copies, so what it returns never changes."""

    def __init__(self, run: _native.Run, key: str, columns: list[tuple[str, str, int]]) -> None:
        self._run, self.key = run, key
        self.dtype = np.dtype([(name, number, (length,) if length else ()) for name, number, length in columns])

    def __repr__(self) -> str:
        return f"<History {self.key}: {', '.join(self.dtype.names or ())}>"

    def history(self) -> NDArray[np.void]:
        """The recorded world's rows: one for the start and one a tick, each `t` and then the signal's fields."""
        first, end = _native.kept_rows(self._run)
        if first == end:
            raise ValueError(f"{self.key}: this Sim keeps no rows; give it a keep_rows above 0, or none")
        rows = np.empty(end - first, self.dtype)
        _native.read_history(self._run, self.key, first, end, rows)
        return rows

    def history_arrays(self) -> dict[str, NDArray[Any]]:
        """The same, as an array for each field."""
        rows = self.history()
        return {name: rows[name].copy() for name in self.dtype.names or ()}

    def _live(self, world: int) -> Any:
        row = np.empty(1, self.dtype)
        _native.read_row(self._run, self.key, world, row)
        name = self.key.rpartition("/")[2]
        return row[name][0] if self.dtype.names == ("t", name) else row.view(np.recarray)[0]


def histories(run: _native.Run) -> dict[str, History]:
    return {key: History(run, key, columns) for key, columns in _native.histories(run)}
