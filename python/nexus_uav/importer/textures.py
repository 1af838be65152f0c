"""Image files as the renderer reads them: each with its halvings, in packed linear colour."""

import io
import zipfile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pxr import Ar, Usd

from .errors import Refusal, Status
from .files import Files, anchored, file_of, fingerprint, is_address
from .values import resolve

MAX_SIDE = 8192
Colour = tuple[float, float, float]


def pack(units: NDArray[Any]) -> NDArray[np.uint32]:
    """Triples from 0 to 1 as ten bits each, the first lowest."""
    steps = (np.clip(units, 0, 1) * 1023 + 0.5).astype(np.uint32)
    return np.asarray(steps[..., 0] | steps[..., 1] << 10 | steps[..., 2] << 20, np.uint32)


def pack_colours(linear: NDArray[Any]) -> NDArray[np.uint32]:
    """Square roots keep the steps fine in the dark."""
    return pack(np.sqrt(np.maximum(linear, 0)))


class Reading(NamedTuple):
    """How a file's values become colours."""

    srgb: bool = True
    scale: Colour = (1, 1, 1)
    bias: Colour = (0, 0, 0)


def read_bytes(path: str) -> bytes:
    outer, inner = Ar.SplitPackageRelativePathOuter(path)
    with open(outer, "rb") as file:
        content = file.read()
    while inner:
        name, inner = Ar.SplitPackageRelativePathOuter(inner)
        content = zipfile.ZipFile(io.BytesIO(content)).read(name)
    return content


def decode(content: bytes, where: str, path: str, reading: Reading) -> list[NDArray[np.uint32]]:
    try:
        from PIL import Image
    except ImportError:
        remedy = "run `pip install 'nexus-uav[camera]'`"
        raise Refusal(where, f"reading its texture {path} needs Pillow", remedy, Status.UNSUPPORTED) from None
    try:
        image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "BMP", "TGA", "TIFF", "WEBP"))
        if max(image.size) > MAX_SIDE:
            raise Image.DecompressionBombError
        deep = image.mode.startswith("I")
        stored = (
            np.asarray(image).astype(np.uint16)[..., None].repeat(3, 2) if deep else np.asarray(image.convert("RGB"))
        )
    except Image.DecompressionBombError:
        wrong = f"its texture {path} is over {MAX_SIDE} pixels a side"
        raise Refusal(where, wrong, "scale it down", Status.UNSUPPORTED) from None
    except (OSError, SyntaxError, ValueError):
        raise Refusal(where, f"its texture {path} cannot be decoded", "save it as PNG or JPEG") from None
    table = np.linspace(0, 1, 65536 if deep else 256, dtype=np.float32)
    if reading.srgb:
        table = np.where(table <= 0.04045, table / 12.92, ((table + 0.055) / 1.055) ** 2.4)
    planes = [Image.fromarray((table * reading.scale[i] + reading.bias[i])[stored[::-1, :, i]]) for i in range(3)]
    levels = []
    while True:
        levels.append(pack_colours(np.dstack([np.asarray(plane) for plane in planes])))
        if planes[0].size == (1, 1):
            return levels
        half = (max(planes[0].width // 2, 1), max(planes[0].height // 2, 1))
        planes = [plane.resize(half, Image.Resampling.BOX) for plane in planes]


class Textures:
    def __init__(self, files: Files) -> None:
        self.files: set[str] = set()
        self.sizes: list[tuple[int, int]] = []
        self.texels: list[bytes] = []
        self._hashed = files.fingerprints
        self._known: dict[tuple[str, Reading], int] = {}

    def add(self, attribute: Usd.Attribute, reading: Reading) -> int:
        """The index of the texture that an asset attribute names; -1 if it names none."""
        spec, time = resolve(attribute)
        asset = attribute.Get(time)
        if not spec or not getattr(asset, "path", None):
            return -1
        path = anchored(spec.layer, asset.path)
        if (path, reading) not in self._known:
            where = f"{spec.layer.identifier}: {attribute.GetPath()}"
            levels = decode(self._read(where, path), where, path, reading)
            self._known[path, reading] = len(self.sizes)
            self.sizes.append((levels[0].shape[1], levels[0].shape[0]))
            self.texels += [level.tobytes() for level in levels]
        return self._known[path, reading]

    def _read(self, where: str, path: str) -> bytes:
        if is_address(path):
            raise Refusal(where, f"its texture {path} is an address", "download it, and name the copy")
        try:
            file = file_of(path)
            if file not in self._hashed:
                self._hashed[file] = fingerprint(file)
            self.files.add(file)
            return read_bytes(path)
        except (FileNotFoundError, IsADirectoryError, KeyError):
            remedy = "put it there, or correct the path"
            raise Refusal(where, f"its texture {path} is missing", remedy, Status.NOT_FOUND) from None
