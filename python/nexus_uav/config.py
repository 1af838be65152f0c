"""Catalogs and launch files, as objects. The library reads both, and says what a catalog means."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, get_type_hints

from . import _native
from ._messages import logger
from ._settings import DEVICES, SOLVERS, PathLike, check_choice


@dataclass(frozen=True)
class AssetRef:
    url: str | None
    sha256: str | None
    filename: str | None
    path: str | None  # of a local file


@dataclass(frozen=True)
class Assets:
    base: str | None = None


@dataclass(frozen=True)
class Vehicle:
    usd: AssetRef | None
    base: str | None
    layers: list[AssetRef]  # the strongest first


@dataclass(frozen=True)
class Scene:
    usd: AssetRef
    start: tuple[float, ...] | None


@dataclass(frozen=True)
class Catalog:
    """One catalog's entries, checked as a run checks them. A Sim takes a catalog by its path."""

    assets: Assets = Assets()
    vehicles: dict[str, Vehicle] = field(default_factory=dict)
    scenes: dict[str, Scene] = field(default_factory=dict)
    policies: dict[str, AssetRef] = field(default_factory=dict)

    @classmethod
    def from_yaml(cls, path: PathLike) -> Self:
        entries = _native.catalog_json(os.fsencode(path), None, os.fsencode(Path(path).absolute().parent))
        return cls._of(json.loads(entries), _read_yaml(path))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Relative paths count from the working directory."""
        text = json.dumps(data, default=os.fspath, ensure_ascii=False)  # JSON is YAML
        entries = _native.catalog_json(b"Catalog.from_dict", text, os.getcwdb())
        return cls._of(json.loads(entries), json.loads(text) or {})

    @classmethod
    def _of(cls, entries: Any, document: Any) -> Self:
        vehicles = {
            name: Vehicle(
                each["usd"] and AssetRef(**each["usd"]), each["base"], [AssetRef(**x) for x in each["layers"]]
            )
            for name, each in entries["vehicles"].items()
        }
        scenes = {
            name: Scene(AssetRef(**each["usd"]), each["start"] and tuple(each["start"]))
            for name, each in entries["scenes"].items()
        }
        policies = {name: AssetRef(**each) for name, each in entries["policies"].items()}
        return cls(Assets(**document.get("assets") or {}), vehicles, scenes, policies)


def list_entries(catalog: PathLike | None = None) -> list[dict[str, Any]]:
    """What `nexus list --json` prints: the entries of all the catalogs that a run would read."""
    return list(json.loads(_native.entries_json({"catalog": catalog}, logger.warning)))


@dataclass
class Runtime:
    device: str = "auto"
    seed: int = 42
    dt: float = 0.004
    max_steps: int | None = None
    rtf: float = 0.0
    solver: str = SOLVERS[0]
    clean: bool = False

    def __post_init__(self) -> None:
        check_choice("device", self.device, DEVICES)
        check_choice("solver", self.solver, SOLVERS)


@dataclass
class Output:
    log: bool = False
    view: bool = False
    debug: bool = False


@dataclass
class LaunchConfig:
    """A launch file with nexus-uav's keys, for `Sim.from_config`. `Sim.from_launch` takes one with any of ours."""

    vehicle: str | None = None
    catalog: str | None = None
    scene: str | None = None
    layer: str | None = None
    pins: dict[str, str] = field(default_factory=dict)
    runtime: Runtime = field(default_factory=Runtime)
    output: Output = field(default_factory=Output)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(**_fields(cls, data, "LaunchConfig"))

    @classmethod
    def from_yaml(cls, path: PathLike) -> Self:
        return cls(**_fields(cls, _read_yaml(path), os.fspath(path)))

    def set_vehicle(self, vehicle: PathLike) -> Self:
        self.vehicle = os.fspath(vehicle)
        return self

    def set_scene(self, scene: PathLike) -> Self:
        self.scene = os.fspath(scene)
        return self


def _read_yaml(path: PathLike) -> Any:
    """Its scalars stay text."""
    return json.loads(_native.yaml_json(os.fsencode(path))) or {}


def _fields(kind: type, data: Any, where: str) -> dict[str, Any]:
    types = get_type_hints(kind)
    if not isinstance(data, Mapping):
        raise ValueError(f"{where}: it is no mapping; write `key: value` lines")
    for key in data.keys() - types.keys():
        raise ValueError(f"{where}: `{key}` is no key here; write one of {', '.join(types)}")
    return {key: _convert(types[key], value, f"{where}: {key}") for key, value in data.items() if value is not None}


_TRUTHS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def _convert(kind: Any, value: Any, where: str) -> Any:
    if kind in (Runtime, Output):
        return kind(**_fields(kind, value, where))
    plain: Any = next((each for each in (bool, int, float, str) if kind in (each, each | None)), dict)
    try:
        if plain is dict:
            return {name: os.fspath(ref) for name, ref in value.items()}
        return os.fspath(value) if plain is str else _TRUTHS[str(value).lower()] if plain is bool else plain(str(value))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f"{where}: {value!r} is no {plain.__name__}; correct it") from None
