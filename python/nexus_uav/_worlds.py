"""The half of Sim that reads and changes its worlds between steps."""

import json
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._settings import PathLike, listed
from ._signals import in_stage
from .arrays import SignalArray, to_numpy
from .gradients import COSTS, Layout, Rollout, Terms, state_layouts
from .history import histories
from .linear import Linearization, linearize


class Worlds:
    def _take(self, run: _native.Run) -> None:
        self._run, self._histories = run, histories(run)
        self._signals: dict[tuple[str, str | None], SignalArray] = {}
        self._state_layouts: dict[str, Layout] = {}
        for name in ("dt", "_world_count"):  # of an earlier run
            vars(self).pop(name, None)

    @cached_property
    def _run(self) -> _native.Run:
        """Entering sets it."""
        if in_stage.get():
            raise RuntimeError("Sim: the start pass comes before it has a run; read it once tick.t.step_index > 0")
        raise RuntimeError("Sim: it has no run yet; enter it first, as in `with Sim(...) as sim:`")

    @property
    def _entered(self) -> bool:
        return "_run" in vars(self)

    @cached_property
    def dt(self) -> float:
        """Seconds a tick."""
        return float(json.loads(_native.receipt(self._run))["runtime"]["dt"])

    # ---- Worlds ----

    def signal(self, key: str, field: str | None = None) -> SignalArray:
        """A signal of all worlds, or one field of it. `key` is a history's, a signal's own name, or "world"."""
        if self._run and (key, field) not in self._signals:
            self._signals[key, field] = SignalArray(self._run, key, field)
        return self._signals[key, field]

    def outcomes(self) -> NDArray[np.void]:
        """A record for each world: `ending` by name, `ticks`, `reached`, `position`, `impact_speed` and `hash`."""
        fields, size = _native.OUTCOME
        names, formats, offsets = zip(*fields, strict=True)
        rows = np.empty(self._count(None), {"names": names, "formats": formats, "offsets": offsets, "itemsize": size})
        _native.outcomes(self._run, rows)
        endings = np.array(_native.ENDINGS)
        named = rows.astype([(name, endings.dtype if name == "ending" else number) for name, number, _ in fields])
        named["ending"] = endings[rows["ending"]]
        return named

    def get(self, path: str, worlds: Any = None) -> NDArray[np.float64]:
        """Each chosen world's value of an attribute that `live` or `vary` named."""
        chosen = self._choose(worlds)
        values = np.empty((self._count(chosen), *self._shape_of(path)))
        _native.get_attribute(self._run, path, chosen, values)
        return values

    def set(self, path: str, value: Any, worlds: Any = None) -> None:
        """Changes such an attribute in flight: to one value, or to one for each chosen world."""
        chosen, shape = self._choose(worlds), self._shape_of(path)
        values = to_numpy(value).astype(float, "C", "same_kind")
        if values.shape not in (shape, each := (self._count(chosen), *shape)):
            raise ValueError(f"{path}: the shape {values.shape} does not fit; give {shape}, or {each} by world")
        _native.set_attribute(self._run, path, chosen, values)

    def reset(self, worlds: Any = None) -> None:
        """Starts the next episode of the worlds given by their indices or by a mask. With none given, of the run."""
        _native.reset(self._run, self._choose(worlds))

    @overload
    def snapshot(self) -> bytes: ...
    @overload
    def snapshot(self, path: PathLike) -> None: ...
    def snapshot(self, path: PathLike | None = None) -> bytes | None:
        """The state of all worlds, as bytes or into a file. It restores on any backend."""
        if path is None:
            return _native.snapshot(self._run)
        _native.snapshot_file(self._run, os.fsencode(path))
        return None

    def restore(self, snapshot: bytes | PathLike) -> None:
        """Goes back to a snapshot, given as its bytes or its file."""
        if isinstance(snapshot, str | os.PathLike):
            _native.restore_file(self._run, os.fsencode(snapshot))
        else:
            _native.restore(self._run, snapshot)

    # ---- Gradients ----

    def rollout(self, ticks: int, inputs: Terms = (), outputs: Terms = "cost", *, from_start: bool = False) -> Rollout:
        """A flight of `ticks` ticks as a function with derivatives, which leaves the run as it is.

        Inputs are live attributes, the state and writable signals. Outputs are the state and any signals. With
        `from_start` it flies the episode again from its reset, so that attributes act on the start too.
        """
        if outputs == "cost" and self._run:
            costs = [key for key in self._histories if key.startswith(COSTS) and key.endswith("/cost")]
            if not any(key.endswith("/cost") for key in self._histories):
                raise ValueError("rollout: the run has no cost; add a kernel.cost to components=, or name outputs=")
            outputs = costs if len(costs) > 1 else outputs
        return Rollout(self._run, ticks, inputs, outputs, from_start)

    def linearize(
        self, at: Mapping[str, Any] | None = None, *, ticks: int = 1, also: str | Iterable[str] = ()
    ) -> Linearization:
        """A and B over `ticks` ticks: of the base's motion, the rotors' speeds, what acts on those, and `also`.

        They are taken where each world stands, but for the pieces and "controls" that `at` gives.
        """
        return linearize(self, at or {}, ticks, listed(also))

    def state_pieces(self) -> dict[str, int]:
        """Each piece's width by its name, in the order of "state", and then "state/counters"."""
        return dict(_native.state_pieces(self._run))

    def state(self, name: str = "state") -> NDArray[Any]:
        """A copy of the state or a piece of it, with a row for each world."""
        layout = self._state_layout(name)
        values = np.empty(layout.shape, layout.dtype)
        _native.read_state(self._run, name, values)
        return values

    def set_state(self, name: str, values: Any) -> None:
        """Changes the state or a piece of it: to one value, or to one for each world."""
        _native.write_state(self._run, name, self._state_layout(name).pack(values))

    def _state_layout(self, name: str) -> Layout:
        if self._run and not self._state_layouts:
            self._state_layouts = state_layouts(self._run)
        if name.partition("/")[0] != "state":
            raise ValueError(f"{name}: that is no piece of the state; give one of {list(self.state_pieces())}")
        return self._state_layouts.get(name) or self.rollout(0, outputs=name).outputs[name]  # which names the nearest

    # ---- Choosing worlds ----

    def _shape_of(self, path: str) -> tuple[int, ...]:
        width = _native.attribute_width(self._run, path)
        return (width,) if width > 1 else ()

    @cached_property
    def _world_count(self) -> int:
        """A launch file or a receipt may have given it."""
        return int(_native.stats(self._run)["worlds"])

    def _count(self, chosen: bytes | None) -> int:
        return self._world_count if chosen is None else len(chosen) // np.dtype(np.int64).itemsize

    def _choose(self, worlds: Any) -> bytes | None:
        """As int64 indices."""
        if worlds is None:
            return None
        chosen, count = to_numpy(worlds), self._count(None)
        if chosen.dtype == bool and chosen.shape in ((count,), (count, 1)):
            chosen = np.flatnonzero(chosen)
        if chosen.ndim > 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise ValueError(f"worlds: {chosen.shape} of {chosen.dtype} chooses none; give indices, or {count} bools")
        return chosen.astype(np.int64).tobytes()
