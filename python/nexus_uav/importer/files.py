"""Opens USD files ahead of composition, so that each is hashed before OpenUSD reads it."""

import codecs
import hashlib
import os
import re
from typing import NamedTuple

from pxr import Ar, Sdf, Tf

from .errors import Refusal, Status, usd_reason
from .limits import MAX_FILE_SIZE, MAX_FILES, check_brackets, check_file, too_much


class Fingerprint(NamedTuple):
    sha256: str
    changed_ns: int  # shows an edit that was undone again


def fingerprint(path: str) -> Fingerprint:
    with open(path, "rb") as file:
        return Fingerprint(hashlib.file_digest(file, "sha256").hexdigest(), os.fstat(file.fileno()).st_ctime_ns)


def file_of(identifier: str) -> str:
    """The file on disk that holds a layer: for one inside a .usdz, the package."""
    path = Sdf.Layer.SplitIdentifier(identifier)[0]
    return str(Ar.SplitPackageRelativePathOuter(path)[0])


def parse(path: str) -> Sdf.Layer:
    with open(file_of(path), "rb") as file:
        start = file.read(16)
        if start.removeprefix(codecs.BOM_UTF8).startswith(b"#"):
            check_brackets(file.name)
        if start.startswith(codecs.BOM_UTF8):  # which OpenUSD refuses; composition finds this layer by its path
            layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), path)
            layer.ImportFromString((start + file.read()).decode("utf-8-sig"))
            return layer
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refusal(path, "is UTF-16 text", "save it as UTF-8")
    if not start:
        raise Refusal(path, "is empty", "save it again; a text file starts with `#usda 1.0`")
    if re.match(rb"#usda 1\.0\r[^\n]", start):
        raise Refusal(path, "its lines end in CR alone", "save it with LF or CRLF line endings")
    if start.startswith(b"version "):
        raise Refusal(path, "is a Git LFS pointer, not the file itself", "run `git lfs pull`")
    layer = Sdf.Layer.FindOrOpen(path)
    if not layer:
        raise Refusal(path, "is not a layer that OpenUSD can find or read", "check the path and the package's contents")
    return layer


def parse_error(path: str, reason: str) -> Refusal:
    found = re.search(r":(\d+):(\d+): (.*)", reason)
    if found:
        return Refusal(f"{path}:{found[1]}", f"cannot be parsed ({found[3][:300]})", "correct that line")
    remedy = "export it again; a text file starts with `#usda 1.0`"
    return Refusal(path, f"cannot be read as USD ({reason[:300]})", remedy)


class Files:
    def __init__(self) -> None:
        self.fingerprints: dict[str, Fingerprint] = {}
        self.failures: dict[str, Refusal] = {}  # these count only if composition needs the file
        self._layers: dict[str, Sdf.Layer] = {}
        self._named: dict[tuple[Sdf.Layer, str], str] = {}  # the whole path of each asset that a layer composes

    def open(self, path: str) -> Sdf.Layer:
        self.preload(path)
        if path in self.failures:
            raise self.failures[path]
        return self._layers[path]

    def preload(self, first: str) -> None:
        """Opens a layer and all that it refers to."""
        pending = [(first, "")]
        while pending:
            path, referrer = pending.pop()
            if path in self._layers or path in self.failures:
                continue
            if len(self._layers) == MAX_FILES:
                remedy = "merge some, or look for a cycle through a symbolic link"
                raise too_much(first, f"it is made of over {MAX_FILES} files", remedy)
            try:
                layer = self._layers[path] = self._open_one(path, referrer)
            except Refusal as refusal:
                self.failures[path] = refusal.with_traceback(None)
                continue
            for asset in filter(None, layer.GetCompositionAssetDependencies()):
                self._named[layer, asset] = anchored(layer, asset)
                pending.append((self._named[layer, asset], path))

    def named_in(self, layer: Sdf.Layer, asset: str) -> Sdf.Layer | None:
        return self._layers.get(self._named.get((layer, asset), ""))

    def _open_one(self, path: str, referrer: str) -> Sdf.Layer:
        if is_address(path):
            remedy = f"download it, and name the copy in {referrer}"
            raise Refusal(path, "is an address, and only local files are read", remedy, Status.UNSUPPORTED)
        if any("\udc80" <= character <= "\udcff" for character in path):
            raise Refusal(path, "its path is not UTF-8, which OpenUSD needs", "rename it")
        file = file_of(path)
        if not os.path.exists(file):
            remedy = f"put it there, or correct the path in {referrer}" if referrer else "check the path"
            raise Refusal(path, "no such file", remedy, Status.NOT_FOUND)
        if not os.path.isfile(file) or not Sdf.FileFormat.FindByExtension(file):
            raise Refusal(path, "is not a USD file", "name a .usda, .usdc, .usd or .usdz file")
        try:
            self.take(file)
            return parse(path)
        except OSError as error:
            raise Refusal(path, f"cannot be read ({error.strerror})", "check its permissions", Status.SYSTEM) from None
        except UnicodeError:
            raise Refusal(path, "is not UTF-8 text", "save it as UTF-8") from None
        except Tf.ErrorException as error:
            raise parse_error(path, usd_reason(error)) from None

    def take(self, file: str) -> None:
        """Hashes a file, before it is first read."""
        if file not in self.fingerprints:
            check_file(file, MAX_FILE_SIZE)
            self.fingerprints[file] = fingerprint(file)

    def failure_in(self, message: str) -> Refusal | None:
        """Why a file that OpenUSD's message names could not be opened."""
        named = re.findall(r"@([^@]+)@", message)
        paths = named[:1] + [
            anchored(layer, named[0]) for name in named[1:] if (layer := Sdf.Layer.Find(name)) and not layer.anonymous
        ]
        paths += [path for path in self.failures if f"{path}:" in message or f"@{os.path.normpath(path)}@" in message]
        return next((self.failures[path] for path in paths if path in self.failures), None)

    def is_unchanged(self, file: str) -> bool:
        return self.fingerprints.get(file) == fingerprint(file)


def is_address(asset: str) -> bool:
    return re.match(r"\w+:/", asset) is not None


def anchored(layer: Sdf.Layer, asset: str) -> str:
    """An asset path made absolute, whether or not the file exists."""
    if not asset or is_address(asset):
        return asset
    return str(Sdf.ComputeAssetPathRelativeToLayer(layer, os.path.join(".", asset)))
