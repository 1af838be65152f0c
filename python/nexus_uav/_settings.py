"""Sim's arguments, spelled as the library's launch takes them. The library checks what they mean."""

import os
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ._samples import Waypoints

PathLike = str | os.PathLike[str]

DEVICES = {"auto": 0, "cpu": 1, "cuda": 2, "gpu": 2}  # nx_device
USD_SUFFIXES = (".usd", ".usda", ".usdc", ".usdz")
SOLVERS = ("mujoco", "semi_implicit", "featherstone")


def check_choice(argument: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise ValueError(f"{argument}={value!r}: there is no such {argument}; give one of: {', '.join(choices)}")


def listed(value: Any) -> list[Any]:
    """None, one name or path, or several."""
    return [] if value is None else [value] if isinstance(value, str | os.PathLike) else list(value)


def points_of(value: Any) -> Any:
    return value.points if isinstance(value, Waypoints) else value


def spell(path: str, value: Any) -> str:
    """A value as a .usda file has it."""
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    try:
        array = np.asarray(points_of(value))
    except ValueError:
        raise ValueError(f"{path}: the items of {value!r} differ in length; make them alike") from None
    if array.dtype.kind in "biuf" and array.ndim > 1 and array.size:
        return "[" + ",".join(f"({spell(path, row)})" for row in array.reshape(-1, array.shape[-1])) + "]"
    if array.dtype.kind in "biuf":
        return ",".join(map(repr, array.astype(float).ravel().tolist())) or "[]"
    if array.dtype.kind == "U" and not any("," in text for text in array.flat):
        return "[" + ",".join(f'"{text}"' for text in array.flat) + "]"
    raise ValueError(f"{path}: it cannot hold {value!r}; give numbers, a text, or a list of texts with no commas")


def assignments(values: Mapping[str, Any]) -> list[str]:
    return [f"{path}={spell(path, value)}" for path, value in values.items()]


def timed(changes: Mapping[float, Mapping[str, Any]]) -> list[str]:
    if not isinstance(changes, Mapping) or not all(isinstance(each, Mapping) for each in changes.values()):
        raise TypeError(f"at={changes!r}: that is no timetable; give {{seconds: {{path: value}}}}")
    return [f"{seconds}:{change}" for seconds, values in changes.items() for change in assignments(values)]


def ranges(bounds: Mapping[str, Any]) -> list[str]:
    def spelt(path: str, ends: Any) -> str:
        if isinstance(ends, str):  # as --vary takes it
            return ends
        if not isinstance(ends, tuple | list | np.ndarray) or len(ends) != 2:
            raise ValueError(f"vary {path}: {ends!r} is no range; give (low, high)")
        return ":".join(spell(path, end) for end in ends)

    return [f"{path}={spelt(path, ends)}" for path, ends in bounds.items()]
