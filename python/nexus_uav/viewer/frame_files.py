"""Reads the frames that --record leaves in a run's folder, as docs/cameras.md describes them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PLY_TYPES = {"float": "<f4", "uint": "<u4"}


def _points(path: Path) -> NDArray[np.float32]:
    header, _, content = path.read_bytes().partition(b"end_header\n")
    properties = (line.split() for line in header.decode().splitlines() if line.startswith("property "))
    rows = np.frombuffer(content, [(name, PLY_TYPES[kind]) for _, kind, name in properties])
    return np.column_stack([rows[axis] for axis in "xyz"])


def _channel(folder: Path, index: int, form: np.dtype[Any]) -> NDArray[Any]:
    if folder.name == "points":
        return _points(folder / f"{index:06}.ply")
    with Image.open(folder / f"{index:06}.png", formats=["PNG"]) as image:
        return np.asarray(image).view(form.base).reshape(form.shape)


def recorded_frames(
    folder: Path, channels: dict[str, np.dtype[Any]]
) -> Iterator[tuple[float, NDArray[np.float64], dict[str, NDArray[Any]]]]:
    """Each frame's time on the timeline, its pose and its channels. A copy of the run's folder may leave them out."""
    table = folder / "frames.csv"
    lines = table.read_text().split("\n")[1:-1] if table.is_file() else []  # a killed run may leave part of the last
    for line in lines:
        index, _, timeline, *pose = map(float, line.split(","))
        present = (name for name in channels if (folder / name).is_dir())
        yield timeline, np.array(pose), {name: _channel(folder / name, int(index), channels[name]) for name in present}
