"""Meshes, through trimesh."""

import codecs
import functools
import importlib
import io
import logging
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from ..importer.limits import check_file
from .markup import MOST_MESH_BYTES, number, read_xml, text
from .mesh_limits import MOST_TEXELS, MOST_TRIANGLES, screen_collada, screen_gltf, too_large
from .notes import Notes, Refusal
from .robot import Colour, Piece

SUFFIXES = (".gltf", ".glb", ".obj", ".stl", ".dae", ".ply")


class Mesh(NamedTuple):
    pieces: list[Piece]
    # Where its format says:
    unit: float | None = None  # m
    up: str | None = None


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Refusal("import", "meshes need the extra `import`", "pip install trimesh pycollada") from None


def _screened(path: Path) -> Mesh:
    """With no pieces yet."""
    suffix = path.suffix.lower()
    if suffix == ".dae":
        _library("collada")
        root = read_xml(path, MOST_MESH_BYTES)
        screen_collada(path, root)
        return Mesh([], number(root, "asset/unit@meter", 1), "z" if text(root, "asset/up_axis") == "Z_UP" else "y")
    if suffix in (".gltf", ".glb"):
        screen_gltf(path)
        return Mesh([], 1, "y")
    return Mesh([])


def _as_utf8(content: bytes) -> bytes:
    """Numbers and keywords are ASCII, so a wrong guess spoils only names."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16").encode()
    try:
        return content.decode("utf-8-sig").encode()
    except UnicodeDecodeError:
        return content.removeprefix(codecs.BOM_UTF8).decode("latin-1").encode()


def _content(path: Path) -> bytes:
    """With its text as trimesh takes it: UTF-8 with no byte-order mark."""
    content, suffix = path.read_bytes(), path.suffix.lower()
    if suffix == ".ply":
        header, end, body = content.partition(b"end_header")
        return _as_utf8(header) + end + body
    if suffix == ".stl" and len(content) != 84 + 50 * int.from_bytes(content[80:84], "little"):
        if not re.search(b"(?i)endsolid", written := _as_utf8(content)):
            raise Refusal(path, "it is cut short, or is no STL", "copy or export it again")
        return written
    if suffix in (".obj", ".mtl"):
        return _as_utf8(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _as_utf8(content) if suffix == ".gltf" else content


def _resolver(path: Path) -> Any:
    class Resolver(_library("trimesh.resolvers").FilePathResolver):  # type: ignore[misc]
        def get(self, name: str) -> bytes:
            file = path.parent / unquote(name.strip().replace("\\", "/"))
            check_file(file, MOST_MESH_BYTES)
            return _content(file)

    return Resolver(str(path))


class _Means:
    """The mean colours of a file's textures. Each is decoded once, and let go."""

    def __init__(self, path: Path) -> None:
        self._path, self._texels = path, 0
        self._known: dict[int, Any] = {}

    def of(self, image: Any) -> Any:
        if id(image) not in self._known:
            self._texels += image.width * image.height
            if self._texels > MOST_TEXELS:
                raise Refusal(self._path, f"its textures have over {MOST_TEXELS} texels", "export it without them")
            self._known[id(image)] = (np.array(image.convert("RGB").resize((1, 1)).getpixel((0, 0))) / 255) ** 2.2
            image.close()
        return self._known[id(image)]


def _colour(visual: Any, means: _Means, notes: Notes, name: str) -> Colour | None:
    if visual.kind in ("vertex", "face"):
        return tuple((np.asarray(visual.face_colors)[:, :3].mean(axis=0) / 255).tolist())
    material = getattr(visual, "material", None)
    if material is None:
        return None
    colour = np.asarray(material.main_color)[:3] / 255
    if image := getattr(material, "baseColorTexture", None) or getattr(material, "image", None):
        notes.leave_out("textures, of which the mean colour is kept", name)
        tint = colour if getattr(material, "baseColorFactor", None) is not None else 1
        colour = tint * means.of(image)
    return tuple(colour.tolist())


def _pieces(path: Path, notes: Notes) -> list[Piece]:
    trimesh, stream = _library("trimesh"), io.BytesIO(_content(path))
    stream.name = str(path)
    scene = trimesh.load_scene(stream, path.suffix.lower()[1:], resolver=_resolver(path), process=False)
    placed = [(node, *scene.graph[node]) for node in scene.graph.nodes_geometry]
    solid = [(node, pose, scene.geometry[key]) for node, pose, key in placed if hasattr(scene.geometry[key], "faces")]
    if len(solid) < len(placed):
        notes.leave_out("points and lines", path.name)
    if sum(len(mesh.faces) for *_, mesh in solid) > MOST_TRIANGLES:
        raise too_large(path)
    pieces, means = [], _Means(path)
    for node, pose, mesh in (each for each in solid if len(each[2].faces)):
        points, indices = np.unique(mesh.vertices @ pose[:3, :3].T + pose[:3, 3], axis=0, return_inverse=True)
        triangles = indices.ravel()[mesh.faces][:, :: -1 if np.linalg.det(pose) < 0 else 1]
        pieces.append(Piece(str(node), points, triangles, _colour(mesh.visual, means, notes, path.name)))
    return pieces


def read_mesh(path: Path, notes: Notes) -> Mesh:
    suffix = path.suffix.lower()
    check_file(path, MOST_MESH_BYTES)
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            mesh = _screened(path)._replace(pieces=_pieces(path, notes))
    except Refusal:
        raise
    except Exception as error:  # the loaders raise whatever they meet
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise Refusal(path, f"it cannot be read as {suffix[1:].upper()} ({cause})", "export it again") from None
    if not mesh.pieces:
        raise Refusal(path, "it holds no triangles", "export it again, with faces")
    if not all((np.abs(piece.points) < 1e12).all() for piece in mesh.pieces):
        raise Refusal(path, "some of its points are not finite", "export it again")
    return mesh


def joined(name: str, pieces: list[Piece], unit: float = 1) -> Piece:
    starts = np.cumsum([0] + [len(piece.points) for piece in pieces])
    triangles = np.vstack([piece.triangles + start for piece, start in zip(pieces, starts, strict=False)])
    return Piece(name, np.vstack([piece.points for piece in pieces]) * unit, triangles, pieces[0].colour)


class RobotMeshes:
    """Reads each file once, in metres, and on its own axes as Gazebo and RViz do."""

    def __init__(self, notes: Notes) -> None:
        self._read = functools.cache(lambda path: read_mesh(path, notes))
        self.whole = functools.cache(self._whole)
        self.by_colour = functools.cache(self._by_colour)

    def _whole(self, path: Path) -> list[Piece]:
        mesh = self._read(path)
        return [joined(path.stem, mesh.pieces, mesh.unit or 1)]

    def _by_colour(self, path: Path) -> list[Piece]:
        mesh, groups = self._read(path), dict[Colour | None, list[Piece]]()
        for piece in mesh.pieces:
            groups.setdefault(piece.colour, []).append(piece)
        if len(groups) == 1:
            return self.whole(path)
        return [joined(path.stem, group, mesh.unit or 1) for group in groups.values()]
