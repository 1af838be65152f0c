"""Packs a USD file with all that it refers to. The same files give the same bytes."""

import shutil
import struct
import zipfile
from pathlib import Path

from pxr import Tf, Usd, UsdPhysics, UsdUtils

from .._settings import USD_SUFFIXES
from ..importer.compose import Composed
from ..importer.errors import Refusal
from ..importer.files import Files, file_of
from ..importer.limits import MAX_FILE_SIZE, check_file

DOS_EPOCH = struct.pack("<HH", 0, 0x21)  # 00:00 on 1980-01-01, as a zip file spells it
LOOKS = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp", ".exr", ".hdr", ".mdl", ".mtlx")


def _open(source: Path) -> Usd.Stage:
    """OpenUSD would only warn of a layer that it cannot open."""
    files = Files()
    try:
        files.preload(str(source))
        for refusal in files.failures.values():
            raise refusal
        return Composed(files, str(source)).stage
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None


def is_vehicle(source: Path) -> bool:
    if source.suffix.lower() not in USD_SUFFIXES:
        raise ValueError(f"{source}: it is no USD file; convert it with `nexus import`, or give --as policy")
    stage = _open(source)
    return any(prim.HasAPI(UsdPhysics.ArticulationRootAPI) for prim in stage.Traverse())


def _clear_times(package: Path) -> None:
    """In place, since a member's offset must stay a multiple of 64."""
    with zipfile.ZipFile(package) as archive:
        members, entry = archive.infolist(), archive.start_dir
    with package.open("r+b") as file:
        for member in members:
            for offset in (member.header_offset + 10, entry + 12):
                file.seek(offset)
                file.write(DOS_EPOCH)
            file.seek(entry + 28)
            entry += 46 + sum(struct.unpack("<HHH", file.read(6)))


def _check_members(source: Path, package: Path) -> None:
    """Others may unpack it."""
    with zipfile.ZipFile(package) as archive:
        for name in archive.namelist():
            if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
                raise ValueError(f"{source}: its member {name} lies outside the package; pack the USD files anew")


def _check_packable(source: Path, file: Path) -> None:
    """An asset's path can name any file, such as a key, and the package may be published."""
    real = file.resolve()
    if real.suffix.lower() not in (*USD_SUFFIXES, *LOOKS) and not real.is_relative_to(source.resolve().parent):
        wrong = f"it refers to {real}, which is no USD file or image, and lies outside its folder"
        raise ValueError(f"{source}: {wrong}; remove that asset, or copy it into the folder to pack it")
    try:
        check_file(file, MAX_FILE_SIZE)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None


def pack(source: Path, package: Path) -> None:
    stage = _open(source)  # which holds its layers open
    quiet = UsdUtils.CoalescingDiagnosticDelegate()  # takes OpenUSD's warnings while it lives
    layers, assets, missing = UsdUtils.ComputeAllDependencies(stage.GetRootLayer().identifier)
    for path in missing:
        if not path.lower().endswith(".mdl"):  # a renderer finds its own materials
            raise ValueError(f"{source}: it refers to {path}, which is not there; restore that, or correct the path")
    holders = {file_of(path) for path in (*(layer.identifier for layer in layers), *assets)}
    for holder in holders:
        _check_packable(source, Path(holder))
    if source.suffix.lower() == ".usdz" and len(holders) == 1:  # which keeps the hash that others know it by
        shutil.copyfile(source, package)
    else:
        try:
            UsdUtils.CreateNewUsdzPackage(str(source), str(package))
            _clear_times(package)
        except (Tf.ErrorException, FileNotFoundError) as error:
            raise ValueError(
                f"{source}: it cannot be packed ({str(error).strip()}); check it with usdchecker"
            ) from None
    quiet.TakeUncoalescedDiagnostics()
    _check_members(source, package)
