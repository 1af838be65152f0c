"""What `nexus check` reports."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._settings import PathLike, assignments, listed


def check_vehicle(
    vehicle: PathLike,
    scene: PathLike | None = None,
    *,
    layer: PathLike | Iterable[PathLike] | None = None,
    set: Mapping[str, Any] | None = None,
    controller: str | None = None,
    catalog: PathLike | None = None,
) -> dict[str, Any]:
    """As `nexus check --json` prints it; see docs/own-vehicle.md. Only files that can't be read raise."""
    launch = {"vehicle": vehicle, "scene": scene, "layers": listed(layer), "set": assignments(set or {})}
    report: dict[str, Any] = json.loads(_native.check_vehicle(launch | {"controller": controller, "catalog": catalog}))
    return report
