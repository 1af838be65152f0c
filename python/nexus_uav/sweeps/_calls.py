"""Calling the library, and loading extras."""

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .._holders import release
from .._messages import logger
from .._parts import Maker
from .._settings import DEVICES

Result = TypeVar("Result")


def call(
    function: Callable[..., Result], path: str | os.PathLike[str], settings: Mapping[str, Any], *more: Any
) -> Result:
    maker, device = Maker(), DEVICES[settings.get("device") or "auto"]
    try:
        return function(os.fsencode(path), {**settings, "device": device, "maker": maker}, logger.info, *more)
    finally:
        release(maker)


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"--{extra}: {module} is not installed; pip install {module.partition('.')[0]}") from error
