"""`nexus train`, for a method that runs in Python."""

import sys
from collections.abc import Callable
from typing import Any

from nexus_uav._native import RunError
from nexus_uav._program import Given, printable, run_program
from nexus_uav.training import Options, _train

_FLIGHT: dict[str, Callable[[str], Any]] = dict.fromkeys(("vehicle", "scene", "model", "catalog"), str)
_FLIGHT |= dict.fromkeys(("task", "estimator", "device"), str) | dict.fromkeys(("dt", "randomise"), float)
_FLIGHT |= dict.fromkeys(("substeps", "seed", "worlds", "threads"), int)
_OPTIONS: dict[str, Callable[[str], Any]] = {"hidden": str, "iterations": int, "horizon": int}
_OPTIONS |= dict.fromkeys(("learning_rate", "checkpoint_every"), float)


def _values(given: Given, kinds: dict[str, Callable[[str], Any]]) -> dict[str, Any]:
    texts = {name: given.one(f"--{name.replace('_', '-')}") for name in kinds}
    return {name: kinds[name](text) for name, text in texts.items() if text is not None}


def _assignments(given: Given, flag: str) -> dict[str, str]:
    if wrong := [text for text in given.every(flag) if "=" not in text]:
        raise ValueError(f"{flag} {wrong[0]}: that is not an assignment; write /prim/path.attribute=VALUE")
    return dict(text.split("=", 1) for text in given.every(flag))


def main(given: Given) -> int:
    flight = _values(given, _FLIGHT) | {"layer": given.every("--layer"), "libraries": given.every("--library")}
    flight |= {"set": _assignments(given, "--set"), "vary": _assignments(given, "--vary")}
    options = Options(
        given.every("-o")[0],
        resume="--resume" in given,
        overwrite="--overwrite" in given,
        command=printable(" ".join(given.words)),  # the command spells itself there
        **_values(given, _OPTIONS),
    )
    facts, caught = _train(given.every("--method")[0], options, flight)
    print(facts.summary)
    return 128 + caught if caught and not facts.episodes else 0


if __name__ == "__main__":
    sys.exit(run_program(main, sys.argv[1:], RunError, ValueError, ImportError))
