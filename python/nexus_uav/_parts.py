"""A run's maker, which constructs the Python class of each prim. binding/parts.h is the other side."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._component import Component
from ._component_part import ComponentPart
from ._native import RunError
from ._peer_part import PeerPart, is_peer
from ._registry import Registry, load
from ._requests import Descriptor, Request, module_folders, package_files
from ._scripted import FLIGHT_STACK, Row, attributes_of, is_function, row_of
from ._signals import Cell, Mistake, SignalMistake
from .shipped import ShippedFake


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


def installed_class(request: Request) -> type:
    """By this environment's entry points. `request.entry` is a model file's word, and that may come from anyone."""
    found = next(filter(None, map(Registry().resolve, filter(None, (request.schema, request.peer)))), None)
    if found is None:
        wrong = f"no package installed here maps {request.schema} to a class"
        raise Mistake(f"{request.prim}: {wrong}; install the one that the model was composed with")
    if not isinstance(found, type):
        wrong = f"the entry point of {request.schema} names no class"
        raise Mistake(f"{request.prim}: {wrong}; point it at a Component's or a peer's")
    return found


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
        self.scripted: list[Row] = []
        self.traced_signals: dict[str, Any] = {}  # the types of what device stages write, by name

    def _add_scripted(self, given: Any, role: str | None) -> Row:
        if isinstance(given, type) and is_function(given):
            given = given()
        row = row_of(given, role or given.role, self.classes)
        self.classes[row.schema] = given if isinstance(given, type) else lambda *site, **values: given._with(values)
        self.scripted.append(row)
        return row

    def add(self, given: Any, launch: dict[str, Any]) -> None:
        """Takes one of a script's `components=`."""
        if not issubclass(given if isinstance(given, type) else type(given), Component):
            remedy = "decorate a function with kernel.force, kernel.sensor, kernel.controller or kernel.cost"
            raise TypeError(f"components: {given!r} is no component; {remedy}")
        row = self._add_scripted(given, None)
        if row.role in FLIGHT_STACK:
            if launch[row.role] is not None:
                raise ValueError(f"components: {row.name} is a {row.role}, and the Sim has another; give one")
            launch[row.role] = row.name

    def name_for(self, role: str, given: Any) -> Any:
        """What a launch calls the `controller=`, `estimator=` or `guidance=` of a script, if that is a Component."""
        if not issubclass(given if isinstance(given, type) else type(given), Component):
            return given
        if is_function(given) or (not isinstance(given, type) and attributes_of(given)):
            return self._add_scripted(given, role).name
        schema = f"Nexus{role.title()}RoleAPI"
        self.classes[schema] = given if isinstance(given, type) else lambda: given
        self.components.append(schema)
        return "script"

    def make(self, *fields: Any) -> Descriptor:
        request = Request(*fields)
        cls = self.classes[request.row] if request.row else installed_class(request)
        made = self._describe(cls, request)
        package = re.split("[.:]", made.origin or cls.__module__)[0]
        return made._replace(sources=package_files(package))

    def _describe(self, cls: Any, request: Request) -> Descriptor:
        if request.role == "peer":
            return PeerPart(self, cls, request).describe()
        part = ComponentPart(self, cls, request)
        if not part.is_traced:
            self.component_parts.append(part)
        return part.describe()

    def open_network(self, path: str, scripted: bool, likely: int) -> tuple[int, int, str | None, object]:
        from .policies import open_network

        return open_network(path, scripted, likely)

    def object_signal(self, key: str) -> Cell | None:
        """The object signal under a history's kind of key, such as vehicle/sensors/camera/frame."""
        writer, _, signal = key.rpartition("/")
        return self.objects.get((writer.rpartition("/")[2], signal))

    def explain(self, prim: str, error: BaseException, first: BaseException) -> bytes:
        """The one line of the run's error. `first` is the exception that the run ends with."""
        if isinstance(error, SignalMistake):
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
