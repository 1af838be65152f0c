"""`nexus catalog add`: packs a file, stores or publishes it, and pins it in a catalog."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from .. import _native
from .._settings import PathLike, check_choice
from ..config import Catalog
from ..importer.files import fingerprint
from ..importer.sites import CATALOG_FILE
from .catalog_text import SECTIONS, CatalogText, replace_file
from .preview import write_preview
from .usdz import is_vehicle, pack

SHELVES = {"vehicle": "usd/vehicles", "scene": "usd/scenes", "policy": "policies"}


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
        base = _base_of(text) if publish else None
        files = _prepare(source, kind, Path(scratch), with_preview=publish)
        sha256 = fingerprint(str(files[0])).sha256
        keys = [f"assets/{SHELVES[kind]}/{name}-{sha256}{each.suffix}" for each in files]
        edited = text.with_entry(kind, name, {"name": name} if publish else {"path": keys[0]}, sha256, replace)
        places = [_store(each, base or path.parent, key) for each, key in zip(files, keys, strict=True)]
        text.save(edited)
    return Added(kind, name, sha256, path, places)


def _nearest_catalog() -> Path:
    here = Path.cwd()
    _native.entries_json({}, print)  # refuses what a run would
    found = (folder / CATALOG_FILE for folder in (here, *here.parents))
    return next(filter(os.path.lexists, found), here / CATALOG_FILE)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Two additions at once take turns, so that neither is lost."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _base_of(text: CatalogText) -> str | Path:
    """A bucket's URL, or a folder."""
    base = text.entries.assets.base or ""
    if base.lower().startswith("s3://"):
        return base.rstrip("/")
    if base.lower().startswith("file:"):  # the library says which folder that is
        probe = Catalog.from_dict({"policies": {"base": {"url": base, "sha256": "0" * 64}}})
        return Path(str(probe.policies["base"].path))
    wrong = "its assets.base is https, which takes no uploads" if base else "it has no assets.base to publish to"
    raise ValueError(f"{text.path}: {wrong}; write `assets: {{base: s3://BUCKET}}`, or a folder as file:///PATH")


def _prepare(source: Path, kind: str, scratch: Path, with_preview: bool) -> list[Path]:
    if kind == "policy":
        return [Path(shutil.copyfile(source, scratch / "asset.pt"))]
    packed, model, preview = scratch / "asset.usdz", scratch / "asset.nxmodel", scratch / "asset.glb"
    pack(source, packed)
    vehicle, scene = (os.fsencode(packed), b"empty") if kind == "vehicle" else (b"quad", os.fsencode(packed))
    try:
        _native.write_model(vehicle, scene, os.fsencode(model))
    except ValueError as error:
        raise ValueError(str(error).replace(str(packed), str(source))) from None
    return [packed, preview] if with_preview and write_preview(model, kind, preview) else [packed]


def _store(file: Path, base: str | Path, key: str) -> str:
    if isinstance(base, str):
        _native.upload(os.fsencode(file), f"{base}/{quote(key)}")
    else:
        (base / key).parent.mkdir(parents=True, exist_ok=True)
        replace_file(base / key, file.read_bytes())
    return f"{base}/{key}"
