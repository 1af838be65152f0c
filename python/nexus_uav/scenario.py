"""Flying a scenario as a test, as `nexus test` does. See docs/scenarios.md."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._holders import release
from ._messages import logger
from ._parts import Maker
from ._settings import DEVICES, check_choice

Place = str | os.PathLike[str]
Source = Place | Mapping[str, Any]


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


def _by_key(message: str, path: str, text: str) -> str:
    """Nobody wrote a dict's lines, so the keys that lead to one stand for it."""

    def name(match: re.Match[str]) -> str:
        keys: dict[int, str] = {}
        for line in text.split("\n")[: int(match[1])]:
            depth = len(line) - len(line.lstrip())
            keys = {above: key for above, key in keys.items() if above < depth}
            if key := re.match(r' *(".*?"): ', line):
                keys[depth] = f"[{key[1]}]"
        return f"scenario{''.join(keys.values())}:"

    return re.sub(rf"^{re.escape(path)}:(\d+):", name, message, flags=re.MULTILINE)


def fly(
    scenario: Source,
    *,
    text: str | None = None,
    folder: Place = "",
    controller: str | None = None,
    seed: int | None = None,
    worlds: int | None = None,
    first_world: int | None = None,
    fakes: Sequence[str] | None = None,
    model: Place | None = None,
    plan: Place | None = None,
    policy: Place | None = None,
    catalog: Place | None = None,
    libraries: Sequence[Place] | None = None,
    trust_policy: bool = False,
    pins: Sequence[str] | None = None,
    device: str = "auto",
    run_dir: Place | None = None,
) -> Result:
    """Flies a scenario's file, or a dict with that file's keys. A mistake in it raises ValueError, and nothing flies.

    The file's path, or a dict's paths, count from `folder`. `text` stands in for the file's content, and `model` for
    its vehicle, scene and layers. A flight that does not pass is kept in `run_dir`, which must be new or empty, or else
    in the cache's logs/. The other keywords are the flags.
    """
    path = os.path.join(folder, "scenario" if isinstance(scenario, Mapping) else scenario)
    if isinstance(scenario, Mapping):
        text = json.dumps(dict(scenario), indent=1, ensure_ascii=False, default=_as_json)

    def told(message: str) -> str:
        return _by_key(message, path, text or "") if isinstance(scenario, Mapping) else message

    check_choice("device", device, DEVICES)
    maker = Maker()
    flight = {"controller": controller, "seed": seed, "worlds": worlds, "first_world": first_world, "fakes": fakes}
    files = {"model": model, "plan": plan, "policy": policy, "catalog": catalog, "run_dir": run_dir}
    own = {"libraries": libraries, "trust_policy": trust_policy, "pins": pins, "device": DEVICES[device]}
    try:
        name, verdict, reason, counts, world, state_hash, metrics, kept, *seconds = _native.test_scenario(
            path, text, {**flight, **files, **own, "maker": maker}, logger.info
        )
    except Exception as error:
        error.args = tuple(told(each) if isinstance(each, str) else each for each in error.args)
        raise
    finally:
        release(maker)
    by_verdict = dict(zip(("pass", "fail", "error"), counts, strict=True))
    place = Path(kept) if kept else None
    return Result(name, verdict, told(reason), by_verdict, world, state_hash, dict(metrics), place, *seconds)
