"""A Python component, as its run calls it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._component import Component, Model, Rotor, Stage, Tick
from ._holders import claim, release
from ._layouts import Array, Layout, Port
from ._logger import Logger
from ._native import RunError
from ._requests import Context, Descriptor, News, Request, Step, construct, news_of
from ._samples import SpeedTarget, Wrench
from ._scripted import ROLES, attributes_of
from ._signals import Mistake, Signal, _Object, in_stage
from .frames import FramesCell

if TYPE_CHECKING:
    from ._parts import Maker

ATTACH_SECONDS = 30


class ComponentPart:
    def __init__(self, maker: Maker, cls: type, request: Request) -> None:
        self.maker, self.cls, self.request = maker, cls, request
        model = Model(*request.model)
        self.model = model._replace(rotors=tuple(Rotor(*each) for each in model.rotors))
        self.steps: list[Step] = []
        self.frames: list[FramesCell] = []
        self.connected = False
        self.logger = Logger()
        self.replaced: tuple[object, ...] = ()
        self.waited_until: float | None = None
        self._construct(instance=0)
        self.requires = (
            [self.component.requires] if isinstance(self.component.requires, str) else self.component.requires
        )

    def _construct(self, instance: int) -> None:
        request, is_sensor = self.request, self.request.role == "sensor"
        offered = {"seed": request.seed} if is_sensor else {}
        if getattr(self.cls, "needs_instance", False):
            offered["instance"] = instance
        site = (self.model, request.prim) if is_sensor else ()
        on_request = {} if is_sensor else {"model": self.model, "seed": request.seed}
        if isinstance(self.cls, type) and not issubclass(self.cls, Component):
            raise self._no_component()
        self.component: Component = construct(self.cls, request, *site, offered=offered, on_request=on_request)
        if not isinstance(self.component, Component):
            raise self._no_component()
        if self.component.role in ROLES and self.component.role != request.role:
            wrong = (
                f"{type(self.component).__name__} has the role {self.component.role}, and stands in as {request.role}"
            )
            raise Mistake(f"{request.prim}: {wrong}; make the two agree")
        self.stages = list(self.component.stages())
        self.is_traced = all(isinstance(stage, Stage) for stage in self.stages) and any(
            stage.kind == "device" for stage in self.stages
        )
        if self.is_traced:
            return
        claim(self.maker, request.prim, [self.component])
        self.steps[:] = map(self._step, self.stages)
        writes = dict.fromkeys(signal for stage in self.stages for signal in stage.writes)
        reads = dict.fromkeys(signal for stage in self.stages for signal in stage.reads if signal not in writes)
        self.signals: list[Signal] = [*writes, *reads]
        self.output_count = len(writes)
        claim(self.maker, request.prim, self.signals)

    def _no_component(self) -> Mistake:
        return Mistake(f"{self.request.prim}: {self.cls.__name__} is no component; subclass nexus_uav.Component")

    def _step(self, stage: Stage) -> Step:
        where = f"{self.request.prim}: its stage `{getattr(stage, 'name', stage)}`"
        if not isinstance(stage, Stage):
            raise Mistake(f"{where} is no Stage; return a list of those from stages()")
        if stage.kind != "host":
            raise Mistake(f'{where} is of the kind "{stage.kind}"; make it a "host" or a "device" stage')
        if stage.rate is not None or attributes_of(self.component):
            raise Mistake(f"{where} is a host stage, which has no rate or kernel.Attribute; make it a device stage")
        if not all(
            isinstance(each, Sequence) and all(isinstance(one, Signal) for one in each)
            for each in (stage.reads, stage.writes)
        ):
            raise Mistake(f"{where} reads or writes what is no tuple of signals; give such as (self.controls,)")
        run, tick = stage.run, Tick(dt=self.request.tick_ns / 1e9)
        tick.dt = self.request.stage_seconds

        def step(number: int, reset: bytes | None) -> bool:
            tick._number, tick.reset = number, None if reset is None else self._restart(stage, reset)
            entered = in_stage.set(stage.name)
            try:
                result = run(tick)
            finally:
                in_stage.reset(entered)
            if result is not None and isinstance(result, bool | np.bool_) and not result:
                raise RunError(f"{where} failed in tick {number}; see why it returned False")
            if not tick.done:
                return False
            tick.done = False
            return True

        return step

    def _restart(self, stage: Stage, reset: bytes) -> Array:
        """Gives the reset worlds the outputs that a new run starts with."""
        worlds = np.frombuffer(reset, bool)
        if stage is self.stages[0]:
            for signal in self.signals[: self.output_count]:
                signal._restart(worlds)
        return worlds

    def _port(self, index: int) -> Port:
        signal, prim = self.signals[index], self.request.prim
        signal._readable = True
        if index >= self.output_count:
            return signal._port("input", self.model.worlds)
        if any(other.name == signal.name for other in self.signals[:index]):
            raise signal._mistake("two of its signals write that", "list one Signal in each stage that writes it")
        acting = {SpeedTarget: "speed_target", Wrench: self.request.role == "force" and "wrench"}.get(signal.type)
        if acting and all(other.name != acting for other in self.signals[: self.output_count]):
            raise signal._mistake(f"only a {signal.type.__name__} named `{acting}` acts on the vehicle", "name it so")
        signal._writable = True
        kind = "update" if (self.request.role, signal.name) == ("force", "wrench") else "output"
        port = signal._port(kind, self.model.worlds)
        if isinstance(signal, _Object):
            self.maker.objects[prim, signal.name] = self.maker.objects[self.name, signal.name] = signal.cell
        return port

    def describe(self) -> Descriptor:
        prim = self.request.prim
        self.name = self.component.name or type(self.component).__name__
        if not self.name.replace("-", "_").isidentifier():
            raise Mistake(f"{prim}: {self.name!r} cannot name a history; use letters, digits and underscores")
        if self.request.role == "sensor":
            self.name = prim.rpartition("/")[2].lower()
        cls, waits = type(self.component), not self.component.attached
        origin = f"{cls.__module__}:{cls.__qualname__}"
        if self.is_traced:
            return self._describe_traced(origin)
        ports = list(map(self._port, range(len(self.signals))))
        stages = [stage.name for stage in self.stages]
        return Descriptor(self, self.name, self.requires, ports, stages, self.steps, waits, origin=origin)

    def _describe_traced(self, origin: str) -> Descriptor:
        """The run keeps nothing of the component, and so never calls it again."""
        from .kernel._part import Tracer  # slow to import

        cls = type(self.component)
        hooks = ("connect", "close", "set_logger", "artifacts", "ports", "attached", "requires")
        if hook := next((each for each in hooks if getattr(cls, each) is not getattr(Component, each)), None):
            raise Mistake(f"{self.request.prim}: it has device stages, and `{hook}`; move that to a host component")
        tracer = Tracer(self.component, self.request, self.model, self.maker.traced_signals)
        formulas = tracer.formulas(self.stages)
        return Descriptor(None, self.name, origin=f"{origin} {tracer.digest.hexdigest()[:16]}", formulas=formulas)

    def wire(self, index: int, writer: str, prim: str, layout: tuple[Any, ...], frames: object) -> Array | None:
        signal, objects = self.signals[index], self.maker.objects
        if frames:
            self.frames.append(FramesCell(frames))
            objects = {(prim, signal.name): self.frames[-1]}
        return signal._wire(writer, prim, Layout(*layout), objects)

    def connect(self, context: Context) -> News:
        if self.component.needs_instance and context["instance"]:
            self._construct_again(context["instance"])
        for cell in self.frames:
            cell.open()
        if context["logger"]:
            self.logger = Logger(context["logger"])
            self.component.set_logger(self.logger)
        return self.connect_if_ready()

    def _construct_again(self, instance: int) -> None:
        """The run finds its instance only after the wiring, which needed a component."""
        wired, stage_count, self.replaced = self.signals, len(self.stages), (self.component, self.signals)  # claimed
        self._construct(instance)
        if list(map(repr, wired)) != list(map(repr, self.signals)) or stage_count != len(self.stages):
            raise Mistake(f"{self.request.prim}: its stages or signals depend on `instance`; keep them the same")
        for old, new in zip(wired, self.signals, strict=True):
            new.__dict__ = old.__dict__

    def connect_if_ready(self) -> News:
        """Once the Python peers that it requires have started. A shipped peer's link is not a Python object."""
        peers = [self.maker.peer_parts.get(name) for name in self.requires]
        if self.connected or not all(peer.started for peer in peers if peer):
            return []
        self.connected = True
        self.component.connect({name: peer and peer.link() for name, peer in zip(self.requires, peers, strict=True)})
        return news_of(self.component)

    def attached(self) -> bool:
        if self.component.attached:
            return True
        self.waited_until = self.waited_until or time.monotonic() + ATTACH_SECONDS
        if time.monotonic() > self.waited_until:
            raise RunError(f"{self.request.prim}: no peer attached in {ATTACH_SECONDS} s; see that its peer starts")
        time.sleep(0.002)
        return False

    def close(self, context: Context) -> News:
        # The collector cannot see into a run, so one whose component holds its Sim would never be freed.
        component = self.component
        del self.component, self.cls, self.stages, self.steps[:]
        for signal in self.signals:
            signal._readable = signal._writable = False
        for cell in self.frames:
            cell.close()
        self.maker.classes.clear()
        release(self.maker)
        self.replaced = ()
        try:
            if not self.connected:
                return []
            component.close()
            return news_of(component)
        finally:
            self.logger._close()
