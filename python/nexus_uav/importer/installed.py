"""Finds installed packages' nexus.registry entry points and schema plugins. It runs none of their code."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pxr import Sdf, Tf, Usd

from . import values
from .errors import Refusal, usd_reason
from .files import fingerprint, parse
from .model_file import Kind, ModelFile, Property
from .sites import entry_point_files, package_roots, search_folders

GROUP = "nexus.registry"


@dataclass
class Row:
    """As nx_installed."""

    schema: str
    origin: str
    entry: str = ""
    library: str = ""
    fault: str = ""
    peer: str = ""
    described: bool = False
    applies_to: list[str] = field(default_factory=list)
    built_ins: list[str] = field(default_factory=list)
    properties: list[Sdf.PropertySpec] = field(default_factory=list)

    def index(self, model: ModelFile) -> list[object]:
        properties = [model.add_property(fallback(spec, model)) for spec in self.properties]
        choices = [
            model.add_property(Property(spec.name, "token[]", False, True, Kind.TEXTS, tuple(spec.allowedTokens)))
            for spec in self.properties
            if spec.HasInfo("allowedTokens")
        ]
        texts = [self.schema, self.entry, self.library, self.origin, self.fault, self.peer]
        return [*texts, self.described, self.applies_to, self.built_ins, properties, choices]


def fallback(spec: Sdf.PropertySpec, model: ModelFile) -> Property:
    if isinstance(spec, Sdf.RelationshipSpec):
        return Property(spec.name, "rel", False, True, Kind.TARGETS, ())
    entry = Property(spec.name, str(spec.typeName), False, True, Kind.NONE, None)
    return values.with_value(entry, spec.typeName, spec.default, spec.layer, model)


def prim_types(names: Sequence[str]) -> list[str]:
    """The types named, then each concrete type that derives from one."""
    registry = Usd.SchemaRegistry
    bases = [registry.GetTypeFromName(name) for name in names]
    derived = (
        registry.GetSchemaTypeName(each) for base in bases if base for each in (base, *base.GetAllDerivedTypes())
    )
    return list(dict.fromkeys([*names, *sorted(filter(None, derived))]))


def plugin_types(path: Path) -> dict[str, dict[str, Any]]:
    """What a plugInfo.json says of each schema. Its lines may be comments."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    info = json.loads("\n".join("" if line.lstrip().startswith("#") else line for line in lines))
    return {
        about.get("schemaIdentifier") or about.get("alias", {}).get("UsdSchemaBase", name): about
        for plugin in info["Plugins"]
        for name, about in plugin["Info"].get("Types", {}).items()
    }


def classes(layer: Sdf.Layer, name: str, seen: set[str]) -> Iterator[Sdf.PrimSpec]:
    """A schema's class, then those of the built-ins that the same plugin defines."""
    spec = layer.rootPrims.get(name) if name not in seen else None
    seen.add(name)
    if spec:
        yield spec
        for built_in in spec.GetInfo("apiSchemas").GetAppliedItems():
            yield from classes(layer, built_in, seen)


class Installed:
    def __init__(self, plugins: Sequence[str]) -> None:
        self.sites = search_folders()
        self.tools: dict[str, str] = {}
        self.rows: dict[str, Row] = {}
        self._layers: list[Sdf.Layer] = []  # which the rows' properties live in
        self._faults: dict[Path, str] = {}
        for path in entry_point_files(self.sites, GROUP):
            self._read_entry_points(path)
        for folder in map(Path, plugins):
            if fault := self._read_plugin(folder):
                raise Refusal(folder, *fault.split("; ", 1))  # type: ignore[arg-type]

    def _watch(self, path: Path) -> bool:
        """The model file holds while the file stays as it is, or stays missing."""
        self.tools[str(path)] = fingerprint(str(path)).sha256 if path.is_file() else "-" * 64
        return path.is_file()

    def _read_entry_points(self, path: Path) -> None:
        from importlib.metadata import PathDistribution  # slow to import, and most installs have no use for it

        self._watch(path)
        for point in PathDistribution(path.parent).entry_points.select(group=GROUP):
            row = self.rows.setdefault(point.name, Row(point.name, str(path)))
            if row.entry and row.entry != point.value:
                row.fault = f"installed packages map {row.schema} to both {row.entry} and {point.value}; uninstall one"
                continue
            row.entry = point.value
            package, *inside = point.value.partition(":")[0].strip().split(".")
            for root in package_roots(package, self.sites):
                row.fault = row.fault or self._read_plugin(root)
                if inside and (library := root.joinpath(*inside[:-1], inside[-1] + ".so")).is_file():
                    row.library = str(library)
                elif inside:
                    self._watch(library)

    def _read_plugin(self, folder: Path) -> str:
        """Gives what is wrong with it, if anything."""
        info, schemas = folder / "plugInfo.json", folder / "generatedSchema.usda"
        if folder.resolve() in self._faults:
            return self._faults[folder.resolve()]
        fault = ""
        found = [self._watch(info), self._watch(schemas)]
        try:
            if all(found):
                self._describe(info, parse(str(schemas)))
            elif any(found):
                fault = f"{schemas if found[0] else info} is missing; a schema plugin needs it too"
        except Refusal as refusal:
            fault = str(refusal)
        except Tf.ErrorException as error:
            fault = f"{schemas} cannot be parsed ({usd_reason(error)}); correct it"
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            fault = f"{info} is no plugin's description ({error!r}); correct it"
        return self._faults.setdefault(folder.resolve(), fault)

    def _describe(self, info: Path, layer: Sdf.Layer) -> None:
        self._layers.append(layer)
        for name, about in plugin_types(info).items():
            specs = list(classes(layer, name, set()))
            if not specs or name.endswith("RoleAPI"):
                continue
            row = self.rows.setdefault(name, Row(name, str(info)))
            if row.described:
                continue
            row.described = True
            row.peer = str(about.get("nexusPeer", ""))
            row.applies_to = prim_types(list(map(str, about.get("apiSchemaCanOnlyApplyTo", []))))
            row.built_ins = [each for spec in specs for each in spec.GetInfo("apiSchemas").GetAppliedItems()]
            ours = [each for spec in reversed(specs) for each in spec.properties if each.name.startswith("nexus:")]
            row.properties = list({each.name: each for each in ours}.values())
            roles = {each for each in row.built_ins if each.startswith("Nexus") and each.endswith("RoleAPI")}
            if len(roles) + bool(row.peer) > 1:
                row.fault = f"{name} states more than one role in {info.parent}; keep one, or none for a peer"

    def index(self, model: ModelFile) -> dict[str, object]:
        return {"sites": self.sites, "installed": [row.index(model) for row in self.rows.values()]}
