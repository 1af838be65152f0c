"""Image files as the renderer reads them: each with its halvings, in packed linear colour."""

import io
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pxr import Ar, Usd

from .errors import Refusal, Status
from .files import Files, anchored, file_of, is_address
from .limits import too_much
from .values import resolve

MAX_SIDE = 8192
MAX_IMAGE_SIZE = 512 << 20  # of its file
MAX_TEXELS = 2**29  # of all textures, with their halvings
BAND = 2**18  # texels that are worked on at once
FORMATS = ("PNG", "JPEG", "BMP", "TGA", "TIFF", "WEBP")
UNREAD = {b"#?": "Radiance HDR", b"v/1\x01": "OpenEXR", b"DDS ": "DDS", b"\xabKTX": "KTX"}  # by their first bytes
Colour = tuple[float, float, float]


def ten_bits(units: NDArray[Any]) -> NDArray[np.uint32]:
    return np.asarray(np.clip(units, 0, 1) * 1023 + 0.5).astype(np.uint32)


def pack(units: NDArray[Any]) -> NDArray[np.uint32]:
    """Triples from 0 to 1 as ten bits each, the first lowest."""
    steps = ten_bits(units)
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
    """Of a file, or of a member of packages, which hold theirs uncompressed."""
    outer, inner = Ar.SplitPackageRelativePathOuter(path)
    with ExitStack() as opened:
        file: IO[bytes] = opened.enter_context(open(outer, "rb"))
        size = os.path.getsize(outer)
        while inner:
            name, inner = Ar.SplitPackageRelativePathOuter(inner)
            package = zipfile.ZipFile(file)
            if (member := package.getinfo(name)).compress_type != zipfile.ZIP_STORED:
                raise Refusal(path, "it is compressed, which a .usdz does not allow", "pack it again with usdzip")
            file, size = opened.enter_context(package.open(member)), member.file_size
        if size > MAX_IMAGE_SIZE:
            raise too_much(path, f"this texture's file is over {MAX_IMAGE_SIZE >> 20} MiB", "scale it down")
        return file.read(size)


def level_sizes(width: int, height: int) -> list[tuple[int, int]]:
    return [(max(width >> i, 1), max(height >> i, 1)) for i in range(max(width, height).bit_length())]


def bands(width: int, height: int) -> Iterator[tuple[int, int, int, int]]:
    rows = max(BAND // width, 1)
    return ((0, top, width, min(top + rows, height)) for top in range(0, height, rows))


class Texture(NamedTuple):
    where: str
    path: str
    content: bytes

    def refusal(self, wrong: str, remedy: str, status: Status = Status.UNSUPPORTED) -> Refusal:
        return Refusal(self.where, f"its texture {self.path} {wrong}", remedy, status)

    def open(self, *, whole: bool = False) -> Image.Image:
        """Its header alone is read, unless it is wanted `whole`."""
        for start, name in UNREAD.items():
            if self.content.startswith(start):
                raise self.refusal(f"is in the format {name}, which is not read", "convert it to PNG or JPEG")
        try:
            image = Image.open(io.BytesIO(self.content), formats=FORMATS)
            if max(image.size) > MAX_SIDE:
                raise Image.DecompressionBombError
            if whole:
                image.load()
        except Image.DecompressionBombError:
            raise self.refusal(f"is over {MAX_SIDE} pixels a side", "scale it down") from None
        except (OSError, SyntaxError, ValueError):
            raise self.refusal("cannot be decoded", "save it as PNG or JPEG", Status.INVALID) from None
        if image.mode in ("F", "I") and image.format != "PNG":
            raise self.refusal("holds floats, or integers that are signed or wide", "save it with 8 or 16 bits")
        return image

    def decode(self, reading: Reading, texels: NDArray[np.uint32]) -> None:
        """Into zeroed `texels`: one colour at a time, and that in bands, since a whole large one takes gigabytes."""
        image = self.open(whole=True)
        deep = image.mode.startswith("I")
        table = np.linspace(0, 1, 65536 if deep else 256, dtype=np.float32)
        if reading.srgb:
            table = np.where(table <= 0.04045, table / 12.92, ((table + 0.055) / 1.055) ** 2.4)
        for i in range(3):
            plane, linear, start = Image.new("F", image.size), table * reading.scale[i] + reading.bias[i], 0
            for box in bands(*image.size):
                stored = np.asarray(image.crop(box) if deep else image.crop(box).convert("RGB").getchannel(i))
                plane.paste(Image.fromarray(linear[stored[::-1]]), (0, image.height - box[3]))
            for size in level_sizes(*image.size):
                plane = plane if plane.size == size else plane.resize(size, Image.Resampling.BOX)
                for box in bands(*size):
                    steps = ten_bits(np.sqrt(np.maximum(np.asarray(plane.crop(box)), 0))).ravel()
                    texels[start : start + len(steps)] |= steps << 10 * i
                    start += len(steps)

    def least(self, channel: str) -> float:
        """Of its red, green, blue or alpha, from 0 to 1."""
        return float(np.asarray(self.open(whole=True).convert("RGBA").getchannel(channel.upper())).min()) / 255


class Textures:
    """Nothing is decoded until the sizes of all are known."""

    def __init__(self, files: Files) -> None:
        self.files: set[str] = set()
        self.sizes: list[tuple[int, int]] = []
        self._all = files
        self._known: dict[tuple[str, Reading], int] = {}
        self._due: list[tuple[Texture, Reading, slice]] = []
        self._count = 0

    def add(self, attribute: Usd.Attribute, reading: Reading) -> int:
        """The index of the texture that an asset attribute names; -1 if it names none."""
        if not (texture := self.read(attribute)):
            return -1
        if (texture.path, reading) not in self._known:
            size, start = texture.open().size, self._count
            self._count += sum(width * height for width, height in level_sizes(*size))
            if self._count > MAX_TEXELS:
                raise texture.refusal(f"brings all textures to over {MAX_TEXELS >> 28} GiB", "scale the largest down")
            self._known[texture.path, reading] = len(self.sizes)
            self.sizes.append(size)
            self._due.append((texture, reading, slice(start, self._count)))
        return self._known[texture.path, reading]

    def texels(self) -> bytes:
        texels = np.zeros(self._count, np.uint32)
        for texture, reading, own in self._due:
            texture.decode(reading, texels[own])
        return texels.tobytes()

    def read(self, attribute: Usd.Attribute) -> Texture | None:
        spec, time = resolve(attribute)
        asset = attribute.Get(time)
        if not spec or not getattr(asset, "path", None):
            return None
        texture = Texture(f"{spec.layer.identifier}: {attribute.GetPath()}", anchored(spec.layer, asset.path), b"")
        if is_address(texture.path):
            raise texture.refusal("is an address", "download it, and name the copy", Status.INVALID)
        if "<UDIM>" in texture.path:
            raise texture.refusal("is a set of UDIM tiles, which are not read", "bake them into one image")
        file = file_of(texture.path)
        missing = texture.refusal("is missing", "put it there, or correct the path", Status.NOT_FOUND)
        if not os.path.isfile(file):
            raise missing
        self._all.take(file)
        self.files.add(file)
        try:
            return texture._replace(content=read_bytes(texture.path))
        except KeyError:
            raise missing from None
        except zipfile.BadZipFile:
            raise texture.refusal("is in a damaged package", "pack it again", Status.INVALID) from None
