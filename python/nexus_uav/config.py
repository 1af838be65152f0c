"""Catalogs and launch files, as objects. The library reads both, and says what they mean."""

import copy
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from . import _native
from ._messages import logger
from ._settings import DEVICES, SOLVERS, PathLike, check_choice


def _as_yaml(data: Mapping[str, Any]) -> str:
    return json.dumps(data, default=os.fspath, ensure_ascii=False)  # JSON is YAML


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
        return cls._of(json.loads(entries))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Relative paths count from the working directory."""
        entries = _native.catalog_json(b"Catalog.from_dict", _as_yaml(data), os.getcwdb())
        return cls._of(json.loads(entries))

    @classmethod
    def _of(cls, entries: Any) -> Self:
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
        return cls(Assets(entries["base"]), vehicles, scenes, policies)


def list_entries(catalog: PathLike | None = None) -> list[dict[str, Any]]:
    """The entries of all the catalogs that a run would read, as `nexus list --json` prints them."""
    return list(json.loads(_native.entries_json({"catalog": catalog}, logger.warning))["entries"])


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


_FROM_JSON: dict[str, Callable[[Any], Any]] = {"device": list(DEVICES).__getitem__, "seed": int}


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
    _asked: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)  # by its file

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls._read("LaunchConfig", _as_yaml(data))

    @classmethod
    def from_yaml(cls, path: PathLike) -> Self:
        return cls._read(path, None)

    @classmethod
    def _read(cls, where: PathLike, text: str | None) -> Self:
        given = json.loads(_native.launch_json(os.fsencode(where), text))

        asks = given.pop("asks", ())

        def take(*names: str) -> dict[str, Any]:
            return {name: given.pop(name) for name in names if name in given}

        runtime, output = take(*vars(Runtime())), take(*vars(Output()))
        runtime |= {key: read(runtime[key]) for key, read in _FROM_JSON.items() if key in runtime}
        own = take("vehicle", "catalog", "scene")
        own["pins"] = dict(pin.partition("=")[::2] for pin in given.pop("pins", ()))
        if len(given.get("layers", ())) < 2:
            own["layer"] = next(iter(given.pop("layers", ())), None)
        for key in given:
            raise ValueError(
                f"{where}: a LaunchConfig has no place for `{key}`; use Sim.from_launch, or give it to Sim"
            )
        config = cls(**own, runtime=Runtime(**runtime), output=Output(**output))
        if text is None:
            config._asked = {name: copy.copy((own | runtime)[name]) for name in asks}
        return config

    def check_consent(self, overrides: Mapping[str, Any]) -> None:
        """As for `Sim.from_launch`, a file alone starts no program and deletes nothing."""
        for name, asked in self._asked.items():
            now = (vars(self) | vars(self.runtime))[name]
            stands = asked.items() & now.items() if name == "pins" else asked == now
            if stands and name not in overrides:
                raise ValueError(
                    f"Sim.from_config: its file asks for {name}={asked!r}, and a file alone may start no program and "
                    f"delete nothing; if you agree to that, give {name}= yourself"
                )

    def set_vehicle(self, vehicle: PathLike) -> Self:
        self.vehicle = os.fspath(vehicle)
        return self

    def set_scene(self, scene: PathLike) -> Self:
        self.scene = os.fspath(scene)
        return self
