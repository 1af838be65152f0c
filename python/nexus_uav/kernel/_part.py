"""Tracing a component's device stages into the descriptor that its run gets."""

from __future__ import annotations

import copy
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

from .. import _native
from .._component import Component, Model, Stage
from .._requests import Request, keyword_of
from .._scripted import attribute_name, attribute_row, attributes_of
from .._signals import Mistake, Signal, tracing
from ._attribute import Attribute
from ._math import Noise
from ._numbers import Int, Real, call
from ._plant import Mount
from ._ports import Port, PortKind, kind_of_signal
from ._records import Kind, build, convert, leaves, scalars_of
from ._shipped import ADDED_TO, World
from ._tick import Tick
from ._trace import Recording, active, untraceable

EACH_TICK, RESET = 0, 2  # nx_phase


class Tracer:
    """Serves one component. Its ports are those that its stages turn out to use."""

    def __init__(self, component: Component, request: Request, model: Model, written: dict[str, Kind]) -> None:
        self.component, self.request, self.model = component, request, model
        self.written = written  # by the run's device stages so far
        self.ports: dict[str, Port] = {}
        self.attributes = attributes_of(component)
        in_schema = {keyword_of(name): name for name, *_ in request.values}
        in_schema |= {
            each: each for each in self.attributes if any(attribute_name(each) == name for name, *_ in request.values)
        }
        self.rows, offset = {}, 0
        for member, attribute in self.attributes.items():
            self.rows[member] = attribute_row(in_schema.get(member, member), attribute, offset)
            offset += 4 * len(attribute.numbers)
        if offset:
            self.port(".attributes", PortKind.ATTRIBUTES, tuple(each.kind for each in self.attributes.values()))
        self.stages: list[tuple[str, object, int, str | None]] = []
        self.digest = hashlib.sha256()
        self.starts: dict[str, Any] = {}  # what ports hold as a world starts, if not zero

    def port(self, name: str, kind: PortKind, holds: Kind) -> Port:
        port = self.ports.setdefault(name, Port(len(self.ports), name, kind, holds))
        if leaves(port.holds) != leaves(holds):
            raise untraceable(f"the signal `{name}` is used as two types", "make the two agree")
        return port

    # ---- For the stage in hand ----

    def get(self, name: str, holds: Kind, kind: PortKind = PortKind.INPUT) -> Any:
        if name in self.pending and name not in ADDED_TO:
            return self.pending[name]
        port = self.port(name, kind, holds)
        port.read_back |= port.kind is PortKind.INPUT
        return port.read(self.recording)

    def put(self, name: str, holds: Kind, value: Any, kind: PortKind = PortKind.OUTPUT) -> None:
        if name in ADDED_TO and self.request.role not in ("command", "force", "actuator"):
            raise untraceable(f"a {self.request.role} cannot add to `{name}`", "do that in a force")
        kind = PortKind.UPDATE if name in ADDED_TO else kind
        self.port(name, kind, holds).kind = kind
        self.pending[name] = convert(holds, value)
        if kind is PortKind.OUTPUT:
            self.written[name] = holds

    def read(self, signal: Signal) -> Any:
        return self.get(signal.name, kind_of_signal(signal))

    def write(self, signal: Signal, value: Any) -> None:
        holds = kind_of_signal(signal)
        self.put(signal.name, holds, value)
        if signal.default is not None and signal.name not in ADDED_TO:
            count = len(holds) if isinstance(holds, tuple) and isinstance(signal.default, int | float) else 0
            self.starts[signal.name] = [signal.default] * count or signal.default

    def read_attribute(self, attribute: Attribute) -> Any:
        member = self._member(attribute)
        values = self.ports[".attributes"].read(self.recording)
        return values[list(self.attributes).index(member)]

    def _member(self, attribute: Attribute) -> str:
        for member, each in self.attributes.items():
            if each is attribute:
                return member
        raise untraceable("the Attribute is no member of its component", "keep it as one, as in self.gain = ...")

    # ---- Stages ----

    def _new_noise(self) -> Noise:
        count = sum(port.kind is PortKind.NOISE for port in self.ports.values())
        key: Noise = self.get(f".noise{count or ''}", Noise, PortKind.NOISE)
        return key

    def _tick(self, world: World) -> Tick:
        tick = Tick(world.tick, self.request.stage_seconds)
        tick.world, tick.episode, tick.ending = world.number, world.episode, world.ending
        tick.model, tick.mount, tick._new_noise = self.model, Mount(*self.request.mount), self._new_noise
        return tick

    def _sum(self, port: Port, value: Any, world: World) -> Any:
        """What a port holds once a stage has written `value`."""
        if self.request.role == "cost" and port.name == "cost":
            return call(Real, "add_cost", port.read(self.recording), *world, Real(value))
        if port.name not in ADDED_TO:
            return value
        pairs = zip(scalars_of(port.read(self.recording)), scalars_of(value), strict=True)
        return build(port.holds, (old + new if new._word else old for old, new in pairs))  # type: ignore[operator]

    def _record(self, name: str, run: Callable[[Tick], Any], phase: int, rate: str | None) -> None:
        self.recording, self.pending = Recording(self.request.scene), dict[str, Any]()
        recording, traced = active.set(self.recording), tracing.set(self)
        try:
            world = self.get("world", World)
            tick = self._tick(world)
            run(tick)
            if tick.ending is not world.ending:
                self.put("world", World, world.replace(ending=tick.ending), PortKind.UPDATE)
            for signal, value in self.pending.items():
                self.ports[signal].write(self.recording, self._sum(self.ports[signal], value, world))
        finally:
            self.pending = dict.fromkeys(self.pending)
            active.reset(recording)
            tracing.reset(traced)
        _native.finish_formula(self.recording.formula)
        self.digest.update(self.recording.digest.digest())
        self.stages.append((name, self.recording.formula, phase, rate))

    def _trace(self, stage: Stage) -> None:
        where = f"{self.request.prim}: its stage `{stage.name}`"
        if stage.kind != "device":
            raise Mistake(f"{where} is no device stage, and another is; put each kind in a component of its own")
        rate = None if stage.rate is None else self._member(stage.rate)
        before = {name: (value, copy.copy(value) if type(value) is list else None) for name, value in self._members()}
        self._record(stage.name, stage.run, EACH_TICK, rate and self.rows[rate].name)
        for name, value in self._members():
            if name not in before or not _is_unchanged(value, *before[name]):
                wrong = f"changes self.{name}, and its Python runs only once"
                raise Mistake(f"{where} {wrong}; hold state in a Signal that it reads and writes")
        if self.recording.has_survivors():
            wrong = "keeps a traced value in an object, a closure or a global, and its Python runs only once"
            raise Mistake(f"{where} {wrong}; hold it in the decorator's state=, or in a Signal of its class")
        missed = [signal.name for signal in stage.writes if signal.name not in self.pending]
        if missed or not self.pending:
            wrong = f"does not write `{missed[0]}`" if missed else "writes nothing"
            raise Mistake(f'{where} {wrong}; write values of nexus_uav.kernel, or make it a "host" stage')
        if rate and any(name in self.pending for name in ADDED_TO):
            raise Mistake(f"{where} has a rate, and would push only in some ticks; hold its value in a signal")

    def _members(self) -> Any:
        return getattr(self.component, "__dict__", {}).items()

    def _start(self, tick: Tick) -> None:
        for name, value in self.starts.items():
            self.pending[name] = value

    def formulas(self, stages: Sequence[Stage]) -> tuple[Any, ...]:
        """Its attributes, ports and stages, as binding/part_formulas.c reads them."""
        for stage in stages:
            self._trace(stage)
        if self.starts:
            self._record("start", self._start, RESET, None)
        if getattr(self.component, "_start", None) and self.request.role == "task":
            self._record("begin", self.component._begin, RESET, None)  # type: ignore[attr-defined]
        if self.request.role == "cost" and getattr(self.ports.get("cost"), "kind", None) is not PortKind.OUTPUT:
            raise Mistake(f"{self.request.prim}: a cost writes one real to the signal `cost`; write it")
        if self.request.role == "force" and not any(
            port.kind is PortKind.UPDATE and port.name in ADDED_TO for port in self.ports.values()
        ):
            raise Mistake(f"{self.request.prim}: a force writes the signal `wrench`, or nothing acts; write it")
        if any(port.read_back and port.kind is PortKind.OUTPUT for port in self.ports.values()):
            self.port(".held", PortKind.OWN, Int)  # a part with no state of its own would run only when looked at
        ports = [port.row()._replace(name=_port_name(port)) for port in self.ports.values()]
        self.digest.update(repr(ports).encode())
        return list(self.rows.values()), ports, self.stages


def _port_name(port: Port) -> str:
    """A noise port's name is part of its key, and C's usual one is `noise`."""
    return port.name[1:] if port.kind is PortKind.NOISE else port.name


def _is_unchanged(value: Any, was: Any, items: list[Any] | None) -> bool:
    return value is was and (items is None or list(map(id, value)) == list(map(id, items)))
