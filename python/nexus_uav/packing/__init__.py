"""`nexus catalog add`: packs a file, stores or publishes it, and pins it in a catalog."""

import fcntl
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from .. import _native
from .._messages import logger
from .._settings import PathLike, check_choice
from .._signals import Mistake
from ..config import AssetRef, Catalog
from ..importer.files import fingerprint
from ..importer.sites import CATALOG_FILE
from ..policies import open_network
from .catalog_text import SECTIONS, CatalogText, replace_file
from .preview import write_preview
from .usdz import is_vehicle, pack


@dataclass(frozen=True)
class Added:
    kind: str
    name: str
    sha256: str
    catalog: Path
    places: list[str]  # the asset's path or URL, then its preview's


def add(
    file: PathLike,
    *,
    name: str | None = None,
    kind: str | None = None,
    catalog: PathLike | None = None,
    publish: bool = False,
    replace: bool = False,
) -> Added:
    """The arguments are the command's. The catalog changes last, so it never names a file that is not there."""
    source, path = Path(file).absolute(), Path(catalog).absolute() if catalog else _nearest_catalog()
    kind = kind or ("vehicle" if is_vehicle(source) else "scene")
    check_choice("kind", kind, SECTIONS)
    name = name or source.stem
    if not re.fullmatch(r"\w[\w-]{0,99}", name):
        raise ValueError(f"{name!r}: that is no name for an entry; give --name with letters, digits, _ and - alone")
    with tempfile.TemporaryDirectory(prefix="nexus-pack-") as scratch, _locked(path.parent):
        text = CatalogText(path)
        base = _base_of(text) if publish else path.parent.as_uri()
        files = _prepare(source, kind, Path(scratch), with_preview=publish)
        sha256 = fingerprint(str(files[0])).sha256
        asset = _short_form(base, kind, name, sha256)
        reference = {"name": name} if publish else {"path": os.path.relpath(str(asset.path), path.parent)}
        edited = text.with_entry(kind, name, reference, sha256, replace)
        places = [_store(each, asset) for each in files]
        text.save(edited)
    return Added(kind, name, sha256, path, places)


def _nearest_catalog() -> Path:
    return Path(json.loads(_native.entries_json({}, print))["project"] or CATALOG_FILE).absolute()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two additions at once take turns, so that neither is lost."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            logger.warning(f"{folder}: waiting for another addition to its catalog")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _base_of(text: CatalogText) -> str:
    base = text.entries.assets.base or ""
    if re.match(r"s3://|file:(///|//localhost/|/(?!/))", base, re.IGNORECASE):
        return base
    wrong = "it has no assets.base to publish to"
    if base.lower().startswith("https:"):
        wrong = "its assets.base is https, which takes no uploads"
    elif base:
        wrong = "its assets.base is no bucket and no whole path, so others would not find what is published"
    raise ValueError(f"{text.path}: {wrong}; write `assets: {{base: s3://BUCKET}}`, or a folder as file:///PATH")


def _short_form(base: str, kind: str, name: str, sha256: str) -> AssetRef:
    """Where the library looks for {name, sha256} under that base."""
    reference = {"name": name, "sha256": sha256}
    entry = reference if kind == "policy" else {"usd": reference}
    found = getattr(Catalog.from_dict({"assets": {"base": base}, SECTIONS[kind]: {name: entry}}), SECTIONS[kind])[name]
    return cast(AssetRef, found if kind == "policy" else found.usd)


def _check_policy(source: Path) -> None:
    """TorchScript is not loaded, which could run any code."""
    kind = _native.policy_format(os.fsencode(source))
    if kind == "onnx":
        try:
            open_network(str(source), scripted=False)
        except Mistake as mistake:
            raise ValueError(str(mistake)) from None
    elif kind == "torchscript":
        members = []
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(source) as archive:
            members = archive.namelist()
        if not any(name.endswith("/constants.pkl") for name in members):
            raise ValueError(f"{source}: this archive is no TorchScript; export the policy, and not its checkpoint")


def _prepare(source: Path, kind: str, scratch: Path, with_preview: bool) -> list[Path]:
    if kind == "policy":
        _check_policy(source)
        return [Path(shutil.copyfile(source, scratch / "asset.pt"))]
    packed, model, preview = scratch / "asset.usdz", scratch / "asset.nxmodel", scratch / "asset.glb"
    pack(source, packed)
    vehicle, scene = (os.fsencode(packed), b"empty") if kind == "vehicle" else (b"quad", os.fsencode(packed))
    try:
        _native.write_model(vehicle, scene, os.fsencode(model))
    except ValueError as error:
        raise ValueError(str(error).replace(str(packed), str(source))) from None
    return [packed, preview] if with_preview and write_preview(model, kind, preview) else [packed]


def _store(file: Path, asset: AssetRef) -> str:
    """At the asset's place, with the file's suffix."""
    place = os.path.splitext(asset.path or str(asset.url))[0] + file.suffix
    if not asset.path:
        _native.upload(os.fsencode(file), place)
        return place
    Path(place).parent.mkdir(parents=True, exist_ok=True)
    with file.open("rb") as content:
        replace_file(Path(place), content)
    return place
