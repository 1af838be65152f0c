"""A run's maker: it constructs the Python class of each prim, and answers the run's calls. See binding/parts.h."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ._component import Component, Model, Pin, Rotor, Stage, Tick
from ._container import run_context
from ._native import RunError
from ._registry import Registry, load
from ._signals import Array, Cell, Layout, Mistake, Port, Signal, _Object, value_of
from .shipped import ShippedFake

ATTACH_SECONDS = 30
CLOCKS = ("stepped", "on_request", "free")  # as nx_peer_clock
Context = dict[str, Any]
News = list[tuple[Any, ...]]


class Request(NamedTuple):
    prim: str
    row: str | None
    entry: str | None
    schema: str
    role: str  # "sensor", "force", "peer" or "other"
    peer: str | None
    fake: bool
    values: list[tuple[str, str, int, list[Any] | None]]  # name, USD's type, numbers in an item, all the items
    seed: int
    tick_ns: int
    model: tuple[Any, ...]


class Descriptor(NamedTuple):
    part: object
    name: str
    required: Sequence[str] = ()
    ports: list[Port] = []  # noqa: RUF012 (never changed)
    stages: Sequence[str] = ()
    steps: list[Callable[[int], bool]] = []  # noqa: RUF012
    waits: bool = False
    clock: int = 0


def keywords(request: Request) -> dict[str, Any]:
    """nexus:accNoise becomes acc_noise. An attribute with no value leaves the constructor its own default."""
    found = {}
    for name, usd_type, width, items in request.values:
        if items is None:
            continue
        if usd_type.startswith(("bool", "int", "uint", "uchar")):
            items = list(map(bool if usd_type.startswith("bool") else int, items))
        if width > 1:
            items = [tuple(items[at : at + width]) for at in range(0, len(items), width)]
        keyword = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|:", "_", name.removeprefix("nexus:")).lower()
        found[keyword] = items if usd_type.endswith("[]") else items[0]
    return found


def construct(
    cls: type, request: Request, *args: Any, offered: Mapping[str, Any], on_request: Mapping[str, Any]
) -> Any:
    """It passes the `offered` keywords that the class can take, and those `on_request` that it names."""
    import inspect  # slow to import

    signature = inspect.signature(cls)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    given = {name: value for name, value in offered.items() if takes_any or name in signature.parameters}
    given |= {name: value for name, value in on_request.items() if name in signature.parameters}
    given |= keywords(request)
    try:
        signature.bind(*args, **given)
    except TypeError as error:
        wanted = ", ".join([*("model", "site")[: len(args)], *given]) or "nothing"
        wrong = f"{cls.__name__} does not fit {request.schema} ({error})"
        raise Mistake(f"{request.prim}: {wrong}; give it a constructor that takes {wanted}") from None
    return cls(*args, **given)


def member(of: object, name: str, default: Any = None) -> Any:
    """The value of what may be an attribute, a property or a method."""
    found = getattr(of, name, default)
    return found() if callable(found) else found


def news_of(instance: object) -> News:
    ports, artifacts = member(instance, "ports") or {}, member(instance, "artifacts") or {}
    return [
        *(
            ("port", name, os.fsencode(at["protocol"]), at["port"], at.get("system_id", 0))
            for name, at in ports.items()
        ),
        *(("artifact", name, os.fsencode(path)) for name, path in artifacts.items() if path is not None),
    ]


class ComponentPart:
    def __init__(self, maker: Maker, cls: type, request: Request) -> None:
        self.maker, self.cls, self.request = maker, cls, request
        model = Model(*request.model)
        self.model = model._replace(rotors=tuple(Rotor(*each) for each in model.rotors))
        self.steps: list[Callable[[int], bool]] = []
        self.connected = False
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
        self.component: Component = construct(self.cls, request, *site, offered=offered, on_request=on_request)
        if not isinstance(self.component, Component):
            raise Mistake(f"{request.prim}: {self.cls.__name__} is no component; subclass nexus_uav.Component")
        self.stages = list(self.component.stages())
        self.steps[:] = map(self._step, self.stages)
        writes = dict.fromkeys(signal for stage in self.stages for signal in stage.writes)
        reads = dict.fromkeys(signal for stage in self.stages for signal in stage.reads if signal not in writes)
        self.signals: list[Signal] = [*writes, *reads]
        self.output_count = len(writes)

    def _step(self, stage: Stage) -> Callable[[int], bool]:
        where = f"{self.request.prim}: its stage `{getattr(stage, 'name', stage)}`"
        if not isinstance(stage, Stage):
            raise Mistake(f"{where} is no Stage; return a list of those from stages()")
        if stage.kind != "host":
            raise Mistake(f'{where} is of the kind "{stage.kind}"; make it a "host" stage, or write its kernel in C')
        if not all(
            isinstance(each, Sequence) and all(isinstance(one, Signal) for one in each)
            for each in (stage.reads, stage.writes)
        ):
            raise Mistake(f"{where} reads or writes what is no tuple of signals; give such as (self.controls,)")
        run, tick = stage.run, Tick(dt=self.request.tick_ns / 1e9)

        def step(number: int) -> bool:
            tick._number = number
            if run(tick) is False:
                raise RunError(f"{where} failed in tick {number}; see why it returned False")
            if not tick.done:
                return False
            tick.done = False
            return True

        return step

    def _port(self, index: int) -> Port:
        signal, prim = self.signals[index], self.request.prim
        if index >= self.output_count:
            return signal._port("input", self.model.worlds)
        if any(other.name == signal.name for other in self.signals[:index]):
            raise signal._mistake("two of its signals write that", "list one Signal in each stage that writes it")
        if isinstance(signal, _Object):
            self.maker.objects[prim, signal.name] = self.maker.objects[self.name, signal.name] = signal.cell
        return signal._port(
            "update" if (self.request.role, signal.name) == ("force", "wrench") else "output", self.model.worlds
        )

    def describe(self) -> Descriptor:
        prim = self.request.prim
        self.name = self.component.name or type(self.component).__name__
        if not self.name.replace("-", "_").isidentifier():
            raise Mistake(f"{prim}: {self.name!r} cannot name a history; use letters, digits and underscores")
        if self.request.role == "sensor":
            self.name = prim.rpartition("/")[2].lower()
        ports = list(map(self._port, range(len(self.signals))))
        stages = [stage.name for stage in self.stages]
        return Descriptor(self, self.name, self.requires, ports, stages, self.steps, not self.component.attached)

    def wire(self, index: int, writer: str, prim: str, layout: tuple[Any, ...]) -> Array | None:
        return self.signals[index]._wire(writer, prim, Layout(*layout), self.maker.objects)

    def connect(self, context: Context) -> News:
        if self.component.needs_instance and context["instance"]:
            self._construct_again(context["instance"])
        return self.connect_if_ready()

    def _construct_again(self, instance: int) -> None:
        """The run finds its instance only after the wiring, which needed a component."""
        wired, stage_count = self.signals, len(self.stages)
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
        if not self.connected:
            return []
        self.component.close()
        return news_of(self.component)


class PeerPart:
    def __init__(self, maker: Maker, cls: type, request: Request) -> None:
        self.maker, self.request, self.real = maker, request, cls
        self.cls: Any = getattr(cls, "fake", None) if request.fake else cls
        self.name: str = request.peer or getattr(cls, "name", "")
        self.peer: Any = None
        self.pin: Any = None
        self.started = False
        self.taken: dict[tuple[str, str], int] = {}

    def describe(self) -> Descriptor:
        where = f"{self.request.prim}: {self.real.__name__}"
        if not self.cls:
            raise Mistake(f"{where} has no fake; name one as its class attribute `fake`")
        if not is_peer(self.cls):
            wrong = f"is no peer, and {self.request.schema} states no role"
            raise Mistake(f"{where} {wrong}; build a role's schema into that, or give the class start, stop and alive")
        if not re.fullmatch(r"\w+", self.name) or getattr(self.cls, "clock", "stepped") not in CLOCKS:
            raise Mistake(f"{where} has a bad name or clock; give it a plain `name`, and one of {', '.join(CLOCKS)}")
        self.maker.peer_parts[self.name] = self
        return Descriptor(self, self.name, clock=CLOCKS.index(getattr(self.cls, "clock", "stepped")))

    def _own_pin(self) -> Pin | None:
        """Its package's, else its own folder's."""
        folders = module_folders(self.real)
        for path in (
            *(top / f"nexus.{self.name}.ref" for top in folders[-1:]),
            *(own / "pin.ref" for own in folders[:1]),
        ):
            if path.is_file():
                lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
                if not lines:
                    raise Mistake(f"{path}: it is empty; write the pin on line 1, or delete the file")
                return Pin(lines[0].strip(), str(path))
        return None

    def check_pin(self, context: Context) -> News:
        pin = self.pin = Pin(context["ref"], context["source"]) if context["ref"] else self._own_pin()
        if not pin:
            return []
        if hasattr(self.cls, "check_pin"):
            self.pin = self.cls.check_pin(pin) or pin
        facts = {name: getattr(self.pin, name, None) for name in Pin._fields}
        return [("fact", name, os.fsencode(value)) for name, value in facts.items() if value]

    def reserve(self, context: Context) -> News:
        free = not hasattr(self.cls, "instance_free") or self.cls.instance_free(context["instance"])
        return [] if free else [("taken", self.name, b"")]

    def start(self, context: Context) -> News:
        serial = {"serial": dict(context["serial"])}
        offered = {"pin": self.pin, "instance": context["instance"], "clean": context["clean"]}
        offered |= {name: Path(context[name]) for name in ("log_dir", "cache_dir")}
        offered |= {"files": tuple(map(Path, context["files"])), **(serial if context["serial"] else {})}
        with run_context(context["capsule"]):
            self.peer = construct(self.cls, self.request, offered=offered, on_request=serial)
            self.peer.start()
        self.started = True
        return news_of(self.peer) + [each for part in self.maker.component_parts for each in part.connect_if_ready()]

    def link(self) -> Any:
        return member(self.peer, "link") if hasattr(self.peer, "link") else self.peer

    def check_alive(self) -> None:
        if not member(self.peer, "alive"):
            reasons = "; ".join(map(str, member(self.peer, "errors") or ())) or "read its folder in the run's"
            raise RunError(f"{self.request.prim}: the peer {self.name} died; {reasons}")

    def take(self, signal: str, writer: str, layout: tuple[Any, ...], row: bytearray) -> None:
        if not hasattr(self.peer, "take"):
            raise Mistake(f"{self.request.prim}: the peer {self.name} has the input `{signal}`; give it a `take`")
        cell = self.maker.objects.get((writer, signal))
        if not self.started or (cell and self.taken.get((writer, signal), 0) == cell.writes):
            return
        self.taken[writer, signal] = cell.writes if cell else 0
        try:
            self.peer.take(signal, writer, cell.value if cell else value_of(Layout(*layout), row))
        except Exception as error:
            raise RunError(f"{self.request.prim}: the peer {self.name} did not take `{signal}`: {error!r}") from error

    def stop(self, context: Context) -> News:
        if self.peer is None:
            return []
        self.peer.stop()
        return news_of(self.peer) if self.started else []


def is_peer(cls: object) -> bool:
    is_component = isinstance(cls, type) and issubclass(cls, Component)
    return not is_component and all(hasattr(cls, name) for name in ("start", "stop", "alive"))


def module_folders(cls: object) -> list[Path]:
    """The folder of a class's module, then that of its top-level package."""
    name = getattr(cls, "__module__", "")
    files = (getattr(sys.modules.get(each), "__file__", None) for each in (name, name.partition(".")[0]))
    return [Path(file).absolute().parent for file in files if file]


def plugin_folders(classes: Sequence[object]) -> list[str]:
    """Where a script's own schemas may be: beside its classes, or where it has told OpenUSD."""
    folders = [folder for cls in classes for folder in module_folders(cls)]
    if classes:
        named = map(Path, filter(None, os.environ.get("PXR_PLUGINPATH_NAME", "").split(os.pathsep)))
        folders += [path.absolute().parent if path.is_file() else path.absolute() for path in named]
        if plug := sys.modules.get("pxr.Plug"):
            theirs = (each for each in plug.Registry().GetAllPlugins() if each.isResource)
            folders += sorted(Path(each.resourcePath) for each in theirs if Path(each.resourcePath).is_absolute())
    schemas = ((folder, folder / "generatedSchema.usda") for folder in dict.fromkeys(folders))
    return [str(folder) for folder, path in schemas if path.is_file() and re.search(b"nexus", path.read_bytes(), re.I)]


class Maker:
    """Serves one run."""

    def __init__(self, registry: Registry | Mapping[str, type | str] | None = None) -> None:
        self.fakes: list[str] = []  # of shipped peers
        rows = (registry if isinstance(registry, Registry) else Registry(registry)).rows()
        self.classes: dict[str, Any] = {name: load(target) for name, target in rows.items()}
        for name, cls in list(self.classes.items()):
            if isinstance(cls, type) and issubclass(cls, ShippedFake):
                self.fakes.append(cls.name)
                del self.classes[name]
        self.peers = [name for name, cls in self.classes.items() if is_peer(cls)]
        self.components = [name for name in self.classes if name not in self.peers]
        self.plugins = plugin_folders(list(self.classes.values()))
        self.component_parts: list[ComponentPart] = []
        self.peer_parts: dict[str, PeerPart] = {}
        self.objects: dict[tuple[str, str], Cell] = {}  # by the writer's prim or name, and the signal's

    def name_for(self, role: str, given: Any) -> Any:
        """What a launch calls the `controller=`, `estimator=` or `guidance=` of a script, if that is a Component."""
        if not issubclass(given if isinstance(given, type) else type(given), Component):
            return given
        schema = f"Nexus{role.title()}RoleAPI"
        self.classes[schema] = given if isinstance(given, type) else lambda: given
        self.components.append(schema)
        return "script"

    def make(self, *fields: Any) -> Descriptor:
        request = Request(*fields)
        cls = self.classes[request.row] if request.row else load(request.entry or "")
        if request.role == "peer":
            return PeerPart(self, cls, request).describe()
        self.component_parts.append(ComponentPart(self, cls, request))
        return self.component_parts[-1].describe()

    def object_signal(self, key: str) -> Cell | None:
        """The object signal under a history's kind of key, such as vehicle/sensors/camera/frame."""
        writer, _, signal = key.rpartition("/")
        return self.objects.get((writer.rpartition("/")[2], signal))

    def explain(self, prim: str, error: BaseException, first: BaseException) -> bytes:
        """The one line of the run's error. `first` is the exception that the run ends with."""
        if isinstance(error, Mistake) and str(error).startswith("the signal"):
            error.args = (f"{prim}: {error}",)
        if is_told_in_full(error) or isinstance(error, RunError):
            line = str(error)
        else:
            line = f"{prim}: its Python code raised {type(error).__name__}: {error}"
            error.add_note(f"in the class of {prim}")
        if first is not error:
            first.add_note(f"then, in the teardown, {line}")
        return line.encode(errors="replace")


def is_told_in_full(error: BaseException) -> bool:
    """Whether its traceback would add nothing."""
    return isinstance(error, Mistake) or (isinstance(error, RunError) and not error.__cause__)
