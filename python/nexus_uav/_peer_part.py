"""A Python peer, as its run calls it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._component import Component, Pin
from ._container import run_context
from ._layouts import Layout, value_of
from ._native import RunError
from ._requests import Context, Descriptor, News, Request, construct, member, module_folders, news_of
from ._signals import Mistake
from .frames import Frames

if TYPE_CHECKING:
    from ._parts import Maker

CLOCKS = ("stepped", "on_request", "free")  # as nx_peer_clock


class PeerPart:
    def __init__(self, maker: Maker, cls: type, request: Request) -> None:
        self.maker, self.request, self.real = maker, request, cls
        self.cls: Any = getattr(cls, "fake", None) if request.fake else cls
        self.name: str = request.peer or getattr(cls, "name", "")
        self.peer: Any = None
        self.pin: Any = None
        self.started = False
        self.taken: dict[tuple[str, str], int] = {}
        self.frames: dict[str, Frames] = {}  # by their writer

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
        cell = self.maker.objects.get((writer, signal))
        self._check_takes(signal)
        if not self.started or (cell and self.taken.get((writer, signal), 0) == cell.writes):
            return
        self.taken[writer, signal] = cell.writes if cell else 0
        self._hand_over(signal, writer, cell.value if cell else value_of(Layout(*layout), row))

    def take_frame(self, signal: str, writer: str, handle: object) -> None:
        self._check_takes(signal)
        if writer not in self.frames:
            self.frames[writer] = Frames(None, handle)
        self._hand_over(signal, writer, self.frames[writer].read())

    def _check_takes(self, signal: str) -> None:
        if not hasattr(self.peer, "take"):
            raise Mistake(f"{self.request.prim}: the peer {self.name} has the input `{signal}`; give it a `take`")

    def _hand_over(self, signal: str, writer: str, value: Any) -> None:
        try:
            self.peer.take(signal, writer, value)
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
