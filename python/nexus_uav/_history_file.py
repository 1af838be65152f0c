"""Reads the histories that --record leaves. The viewer uses it too, so it needs no library."""

import os
import re

import numpy as np
from numpy.typing import NDArray

VERSION = 1


def load_history(path: str | os.PathLike[str]) -> NDArray[np.void]:
    """The rows of a run's `histories/<key>.npy`, mapped and read-only. Unlike `numpy.load`, it checks the version."""
    with open(path, "rb") as file:
        file.seek(8)
        found = re.search(rb"\} # nexus history (\d+) *\n", file.read(2 + int.from_bytes(file.read(2), "little")))
    if not found:
        raise ValueError(f"{path}: it is no history; name a file under a run's histories/")
    if (version := int(found[1])) > VERSION:
        raise ValueError(f"{path}: it is a history of version {version}, and this nexus reads {VERSION}; upgrade nexus")
    rows: NDArray[np.void] = np.load(path, mmap_mode="r")
    return rows
