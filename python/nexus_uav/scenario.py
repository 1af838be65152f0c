"""Flying a scenario as a test, as `nexus test` does. See docs/scenarios.md."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._holders import release
from ._messages import logger
from ._parts import Maker

Source = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    """`world` is the first flight that has the worst verdict. `hash`, `metrics` and `sim_seconds` are its own."""

    name: str
    verdict: Literal["pass", "fail", "error"]  # an error is a flight with no verdict
    reason: str  # a line for each cause, with the file and the line; empty for a pass
    counts: dict[str, int]  # flights, by verdict
    world: int
    hash: int
    metrics: dict[str, float]  # NaN where the flight gave none
    folder: Path | None  # the kept run, where it did not pass
    sim_seconds: float
    wall_seconds: float

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert fly(...)` fails with the flight."""
        return self.passed

    def __str__(self) -> str:
        world = f", world {self.world}" if sum(self.counts.values()) > 1 else ""
        lines = [f"{self.name}{world}: {self.verdict}", self.reason, f"kept in {self.folder}" if self.folder else ""]
        return "\n".join(filter(None, lines))


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def fly(
    scenario: Source,
    *,
    text: str | None = None,
    controller: str | None = None,
    seed: int | None = None,
    worlds: int | None = None,
    first_world: int | None = None,
    fakes: Sequence[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    plan: str | os.PathLike[str] | None = None,
    run_dir: str | os.PathLike[str] | None = None,
) -> Result:
    """Flies a scenario's file, or a dict with that file's keys. A mistake in it raises ValueError, and nothing flies.

    `text` stands in for the file's content, and `model` for its vehicle, scene and layers. A flight that does not pass
    is kept in `run_dir`, which must be new or empty, or else in the cache's logs/.
    """
    if isinstance(scenario, Mapping):
        text = json.dumps(dict(scenario), indent=1, ensure_ascii=False, default=_as_json)
        scenario = "scenario"
    maker = Maker()
    settings = {
        "controller": controller,
        "seed": seed,
        "worlds": worlds,
        "first_world": first_world,
        "fakes": fakes,
        "model": model,
        "plan": plan,
        "run_dir": run_dir,
        "maker": maker,
    }
    try:
        name, verdict, reason, counts, world, state_hash, metrics, folder, *seconds = _native.test_scenario(
            scenario, text, settings, logger.info
        )
    finally:
        release(maker)
    by_verdict = dict(zip(("pass", "fail", "error"), counts, strict=True))
    kept = Path(folder) if folder else None
    return Result(name, verdict, reason, by_verdict, world, state_hash, dict(metrics), kept, *seconds)
