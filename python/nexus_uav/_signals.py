"""Signals. Each owns its array, which the run copies to and from around a stage, so none points into a run."""

from __future__ import annotations

import builtins
import copy
import math
import typing
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from ._layouts import Array, Layout, Port, Shape, as_number_type, as_sample_type
from ._samples import PLANT_TYPES, Image, PointCloud, check_range, stored_type

EACH_WORLD = -1

in_stage: ContextVar[str | None] = ContextVar("in_stage", default=None)  # the name of the one that a run is calling
tracing: ContextVar[Any] = ContextVar("tracing", default=None)  # the kernel module's Tracer, in a device stage


class Mistake(ValueError):
    """A mistake in a declaration or the wiring, which its message tells in full."""


class SignalMistake(Mistake):
    """One that names its signal, and leaves the prim for the run to add."""


class Signal:
    """A named, typed value that one component writes and others read.

    `type` is a number type, a `Sample` type, any other class for an object, or `list[T]` for every writer's `T`.
    `shape` starts with the axis of worlds. With 1 there, `read` drops that axis and `write` may. With -1, or the
    number of worlds, both keep it. An input with no shape takes its writer's. One that nothing writes takes `default`.

    Outside a run a signal holds what was last written, so a test can write a component's inputs and read its outputs.
    """

    writers: tuple[str, ...] = ()
    _readable = _writable = False  # as the stages of a run list it

    def __new__(cls, name: str, type: Any, *, shape: Sequence[int] | None = None, default: Any = None) -> Signal:
        if typing.get_origin(type) is list:
            return object.__new__(_List)
        if as_number_type(type, shape is not None):
            return object.__new__(_Numbers)
        return object.__new__(_Samples if as_sample_type(type) else _Object)

    def __init__(self, name: str, type: Any, *, shape: Sequence[int] | None = None, default: Any = None) -> None:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ValueError(f"Signal({name!r}): that is no name; use letters, digits and underscores")
        self.name, self.type, self.default = name, type, default
        self.shape = None if shape is None else tuple(map(int, shape))
        if self.shape is not None and not (
            self.shape and self.shape[0] >= -1 and 0 not in self.shape and min(self.shape[1:], default=1) > 0
        ):
            raise self._mistake(f"{self.shape} is no shape", "start it with the axis of worlds, such as (1, 4)")
        self._prepare()

    def read(self) -> Any:
        """A copy of the value; for an object, the object."""
        raise NotImplementedError

    def write(self, value: Any) -> None:
        """The value holds until the next write."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"Signal({self.name!r}, {getattr(self.type, '__name__', self.type)}, shape={self.shape})"

    def __getnewargs_ex__(self) -> tuple[tuple[str, Any], dict[str, Any]]:
        return (self.name, self.type), {"shape": self.shape}

    def __getstate__(self) -> dict[str, Any]:
        """Less its views, which a copy would cut loose, and a class that may have no name to be found by."""
        return {name: value for name, value in vars(self).items() if name not in ("_shown", "_columns", "_class")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Signal.__init__(self, state["name"], state["type"], shape=state["shape"], default=state["default"])
        vars(self).update(state)

    def _mistake(self, wrong: str, remedy: str) -> Mistake:
        return SignalMistake(f"the signal `{self.name}`: {wrong}; {remedy}")

    def _unlisted(self, use: str) -> Any:
        """A run moves only what its host stages list. In a device stage this gives the tracer."""
        if (tracer := tracing.get()) is None and (stage := in_stage.get()) is not None:
            raise self._mistake(f"the stage `{stage}` {use} it without saying so", f"list it in the stage's {use}=")
        return tracer

    # The rest is for the run.

    def _prepare(self) -> None:
        raise NotImplementedError

    def _port(self, kind: str, worlds: int) -> Port:
        raise NotImplementedError

    def _restart(self, worlds: Array) -> None:
        """Takes the mask of the worlds that were reset."""

    def _wire(self, writer: str, prim: str, layout: Layout, objects: Mapping[tuple[str, str], Cell]) -> Array | None:
        """Gives the array that the run fills from that writer."""
        raise NotImplementedError


class _Values(Signal):
    """What numbers and samples share: one row a world."""

    _rows: Array  # as the run sees it
    _first: Array | None = None  # the rows as its first run found them
    _keeps_worlds: bool

    def _layout(self) -> Layout:
        raise NotImplementedError

    def _allocate(self, worlds: int) -> None:
        raise NotImplementedError

    def _take_default(self) -> None:
        raise NotImplementedError

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._allocate(len(state["_rows"]))
        self._rows[...] = state["_rows"]

    def _size_for(self, worlds: int) -> None:
        self._keeps_worlds = worlds > 1 or (self.shape is not None and self.shape[0] == EACH_WORLD)
        self._allocate(worlds)
        if self.default is not None:
            self._take_default()

    def _prepare(self) -> None:
        self._size_for(max(self.shape[0], 1) if self.shape else 1)

    def _port(self, kind: str, worlds: int) -> Port:
        if self.shape and self.shape[0] not in (worlds, EACH_WORLD):
            wrong = f"its shape {self.shape} is for {self.shape[0]} of the run's {worlds} worlds"
            raise self._mistake(wrong, f"make it {(EACH_WORLD, *self.shape[1:])}, which has an entry for each")
        if len(self._rows) != worlds:
            self._size_for(worlds)
        elif self._first is not None:  # an earlier run has left its values
            self._rows[...] = self._first if self._first.shape == self._rows.shape else 0
        self._first, self.writers = self._rows.copy(), ()
        return Port(self.name, kind, self._layout(), self.default is not None, self._rows)

    def _restart(self, worlds: Array) -> None:
        assert self._first is not None
        self._rows[worlds] = self._first[worlds]

    def _disagrees(self, prim: str, layout: Layout) -> Mistake:
        return self._mistake(f"it is read as {self._layout()}, but {prim} writes {layout}", "make the two agree")


class _Numbers(_Values):
    def _prepare(self) -> None:
        found = as_number_type(self.type, self.shape is not None)
        assert found
        self._number, inner = found
        self._kinds = "biuf" if self._number.kind == "f" else "biu"
        self._value_shape: Shape = (*self.shape[1:], *inner) if self.shape else inner or np.shape(self.default)
        super()._prepare()

    def _allocate(self, worlds: int) -> None:
        self._rows = np.zeros((worlds, *self._value_shape), stored_type(self._number))
        self._written_shape = self._rows.shape
        self._shown = self._rows if self._keeps_worlds else self._rows[0, ...]
        self._is_plain = self._shown.ndim > 0 and self._rows.dtype == self._number

    def _take_default(self) -> None:
        default = np.asarray(self.default)
        if default.shape not in ((), self._value_shape, (1, *self._value_shape)):
            raise self._mistake(f"its default has the shape {default.shape}", f"give it {self._value_shape}")
        check_range(f"the default of the signal `{self.name}`", default, self._number)
        self._rows[...] = default

    def _layout(self) -> Layout:
        count = math.prod(self._value_shape)
        field = (None, self._rows.dtype.str[1:], count if self._value_shape else 0)
        return Layout(f"{count} {self._rows.dtype}", [field], count * self._rows.itemsize)

    def _wire(self, writer: str, prim: str, layout: Layout, objects: Mapping[tuple[str, str], Cell]) -> Array:
        self.writers, size = (writer,), self._layout().size
        if self.shape is None and not self._value_shape and layout.size != size:
            self._value_shape = (layout.size // self._rows.itemsize,)
            self._allocate(len(self._rows))
        elif layout.size != size and not (self.name == "controls" and size < layout.size):
            raise self._disagrees(prim, layout)
        return self._rows

    def read(self) -> Any:
        if not self._readable and (tracer := self._unlisted("reads")):
            return tracer.read(self)
        return self._shown.copy() if self._is_plain else self._shown.astype(self._number)[()]

    def write(self, value: Any) -> None:
        if not self._writable and (tracer := self._unlisted("writes")):
            tracer.write(self, value)
            return
        value = np.asarray(value)
        if value.shape != self._written_shape and value.shape != self._shown.shape:
            wrong = f"its shape is {self._written_shape}, and a value of shape {value.shape} was written"
            raise ValueError(f"the signal `{self.name}`: {wrong}; write one entry a world, as in [value] for one")
        if value.dtype.kind not in self._kinds:
            raise TypeError(f"the signal `{self.name}`: it holds {self._number}, not {value.dtype}; convert the value")
        if self._kinds == "biu":
            check_range(f"the signal `{self.name}`", value, self._number)
        self._rows[...] = value


class _Samples(_Values):
    def _prepare(self) -> None:
        found = as_sample_type(self.type)
        assert found
        self._class = found
        if self.shape and len(self.shape) > 1:
            raise self._mistake(f"a world has one {found.__name__}", "give it the shape (1,) or (-1,)")
        super()._prepare()

    def _allocate(self, worlds: int) -> None:
        self._rows = np.zeros((worlds, self._class.dtype.itemsize // 4), np.float32)
        self._shown = self._rows if self._keeps_worlds else self._rows[0]
        records = self._rows.view(self._class.dtype)[:, 0]
        self._columns = [(name, records[name], records.dtype[name].shape) for name in self._class.dtype.names]

    def _take_default(self) -> None:
        default = self.default[0] if isinstance(self.default, list) else self.default
        self.write([default] * len(self._rows))

    def _layout(self) -> Layout:
        dtype = self._class.dtype
        fields = [(name, dtype[name].base.str[1:], sum(dtype[name].shape)) for name in dtype.names]
        plant_name = PLANT_TYPES.get(self._class)
        return Layout(plant_name or self._class.__name__, [] if plant_name else fields, dtype.itemsize)

    def _wire(self, writer: str, prim: str, layout: Layout, objects: Mapping[tuple[str, str], Cell]) -> Array:
        if layout != self._layout():
            raise self._disagrees(prim, layout)
        self.writers = (writer,)
        return self._rows

    def read(self) -> Any:
        if not self._readable and (tracer := self._unlisted("reads")):
            return tracer.read(self)
        sample = object.__new__(self._class)
        sample._words = self._shown.copy()
        return sample

    def write(self, value: Any) -> None:
        """Takes a list with a tuple or a sample for each world, a sample as `read` gives it, or an array of records."""
        if not self._writable and (tracer := self._unlisted("writes")):
            tracer.write(self, value)
            return
        if isinstance(value, self._class) and value._words.shape == self._shown.shape:
            self._shown[...] = value._words
        elif isinstance(value, np.ndarray) and value.dtype == self._class.dtype and value.shape == (len(self._rows),):
            self._rows.view(value.dtype)[:, 0] = value
        elif isinstance(value, list | tuple) and len(value) == len(self._rows):
            for world, each in enumerate(value):
                self._write_world(world, each)
        else:
            raise self._unfit(f"it takes an entry for each of {len(self._rows)} worlds")

    def _write_world(self, world: int, value: Any) -> None:
        if not isinstance(value, tuple | list):
            value = [getattr(value, name, None) for name, _, _ in self._columns]
        if len(value) != len(self._columns):
            raise self._unfit(f"it has {len(self._columns)} fields, and {len(value)} were written")
        for (name, column, shape), field in zip(self._columns, value, strict=True):
            if shape or not isinstance(field, float) or column.dtype.kind != "f":
                field = np.asarray(field)
                if field.shape != shape or field.dtype.kind not in ("biuf" if column.dtype.kind == "f" else "biu"):
                    raise self._unfit(f"its {name} is {column.dtype} of shape {shape}, and {field!r} was written")
                if column.dtype.kind == "i":
                    check_range(f"the signal `{self.name}`, in its {name}", field, column.dtype)
            column[world] = field

    def _unfit(self, wrong: str) -> ValueError:
        return ValueError(f"the signal `{self.name}`: {wrong}; write [({', '.join(self._class.dtype.names)})] for one")


class Cell:
    """An object signal's value, which its writer and its readers share. It is one object for all worlds."""

    __slots__ = ("value", "writes")

    def __init__(self, value: Any) -> None:
        self.value, self.writes = value, 0

    def refresh(self) -> None:
        """Before each read, for a value that the run holds."""


class _Object(Signal):
    def _prepare(self) -> None:
        self._class = typing.get_origin(self.type) or self.type
        if not isinstance(self._class, builtins.type):
            raise TypeError(f"the signal `{self.name}`: {self.type!r} is no type; give a number type or a class")
        self.cell = Cell(self.default)
        self._first: Cell | None = None  # as its first run found it

    def _port(self, kind: str, worlds: int) -> Port:
        self._first = self._first or self.cell
        self.cell = copy.copy(self._first)
        module = "" if self._class in (Image, PointCloud) else f"{self._class.__module__}."  # as the library names them
        layout = Layout(module + self._class.__qualname__, [], 4)
        return Port(self.name, kind, layout, self.default is not None, None)

    def _wire(self, writer: str, prim: str, layout: Layout, objects: Mapping[tuple[str, str], Cell]) -> None:
        self.writers, self.cell = (writer,), objects[prim, self.name]

    def read(self) -> Any:
        if not self._readable and (tracer := self._unlisted("reads")):
            return tracer.read(self)
        cell = self.cell
        cell.refresh()
        return cell.value if cell.writes or self.default is None else self.default

    def write(self, value: Any) -> None:
        if not self._writable and (tracer := self._unlisted("writes")):
            tracer.write(self, value)
            return
        if value is not None and not isinstance(value, self._class):
            wrong = f"it holds a {self._class.__name__}, not a {type(value).__name__}"
            raise TypeError(f"the signal `{self.name}`: {wrong}; write one, or change its type")
        self.cell.value = value
        self.cell.writes += 1


class _List(Signal):
    def _prepare(self) -> None:
        self._worlds = 0
        self._entries: list[Signal] = []
        self._new_entry()  # which checks the type

    def _new_entry(self) -> Signal:
        entry = Signal(self.name, typing.get_args(self.type)[0], shape=self.shape)
        entry._readable = True
        if self._worlds:
            entry._port("input", self._worlds)
        return entry

    def _port(self, kind: str, worlds: int) -> Port:
        if kind != "input":
            raise self._mistake("a list reads every writer, and cannot be written", "write one entry's type")
        self._worlds, self._entries, self.writers = worlds, [], ()
        return self._new_entry()._port("list", worlds)

    def _wire(self, writer: str, prim: str, layout: Layout, objects: Mapping[tuple[str, str], Cell]) -> Array | None:
        self._entries.append(self._new_entry())
        self.writers += (writer,)
        return self._entries[-1]._wire(writer, prim, layout, objects)

    def read(self) -> Any:
        if not self._readable and (tracer := self._unlisted("reads")):
            return tracer.read(self)
        return [entry.read() for entry in self._entries] if self._entries or self.default is None else self.default

    def write(self, value: Mapping[str, Any]) -> None:
        """For a test: takes each writer's value by that writer's name."""
        if not self._writable and (tracer := self._unlisted("writes")):
            tracer.write(self, value)
            return
        self._entries, self.writers = [self._new_entry() for _ in value], tuple(value)
        for entry, each in zip(self._entries, value.values(), strict=True):
            entry.write(each)
