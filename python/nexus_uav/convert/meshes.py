"""Meshes, through trimesh."""

import codecs
import functools
import importlib
import io
import json
import logging
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np

from .markup import MOST_MESH_BYTES, check_size, number, read_xml, text
from .notes import Notes, Refusal
from .robot import Colour, Piece

SUFFIXES = (".gltf", ".glb", ".obj", ".stl", ".dae", ".ply")
MOST_TRIANGLES, MOST_INSTANCES = 1 << 24, 100_000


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


def _too_large(path: Path) -> Refusal:
    return Refusal(path, f"it has over {MOST_TRIANGLES} triangles or {MOST_INSTANCES} parts", "simplify it")


def _screen_gltf(path: Path) -> Mesh:
    with path.open("rb") as file:
        header = file.read(20) if path.suffix.lower() == ".glb" else b""
        document = json.loads(file.read(min(int.from_bytes(header[12:16], "little"), MOST_MESH_BYTES) or -1))
    if packed := [name for name in document.get("extensionsRequired", []) if re.search("draco|meshopt|instanc", name)]:
        raise Refusal(path, f"it needs {packed[0]}, which is not read", "export it without that")
    counts = sum(abs(each["count"]) for each in document.get("accessors", []))
    if counts > 12 * MOST_TRIANGLES or len(document.get("nodes", [])) > MOST_INSTANCES:
        raise _too_large(path)
    for uri in (
        each["uri"] for each in document.get("buffers", []) if not each.get("uri", "data:").startswith("data:")
    ):
        if "://" in uri:
            raise Refusal(
                path, f"its buffer is at {uri}, and nothing is fetched", "put it beside the file, or use .glb"
            )
        check_size(path.parent / unquote(uri), MOST_MESH_BYTES)
    return Mesh([], 1, "y")


def _screen_collada(path: Path) -> Mesh:
    _library("collada")
    root = read_xml(path, MOST_MESH_BYTES)
    nodes = {f"#{node.get('id')}": node for node in root.iter("node")}
    pending, count = root.findall("library_visual_scenes/visual_scene/node"), 0
    while pending:  # nodes that instance each other multiply
        node, count = pending.pop(), count + 1
        instances = [nodes[url] for each in node.findall("instance_node") if (url := text(each, "@url")) in nodes]
        pending += node.findall("node") + instances
        if count + len(pending) > MOST_INSTANCES:
            raise _too_large(path)
    return Mesh([], number(root, "asset/unit@meter", 1), "z" if text(root, "asset/up_axis") == "Z_UP" else "y")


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
    return _as_utf8(content) if suffix in (".obj", ".mtl", ".gltf") else content


def _resolver(path: Path) -> Any:
    class Resolver(_library("trimesh.resolvers").FilePathResolver):  # type: ignore[misc]
        def get(self, name: str) -> bytes:
            file = path.parent / unquote(name.strip().replace("\\", "/"))
            check_size(file, MOST_MESH_BYTES)
            return _content(file)

    return Resolver(str(path))


def _colour(visual: Any, notes: Notes, name: str) -> Colour | None:
    if visual.kind in ("vertex", "face"):
        return tuple((np.asarray(visual.face_colors)[:, :3].mean(axis=0) / 255).tolist())
    material = getattr(visual, "material", None)
    if material is None:
        return None
    colour = np.asarray(material.main_color)[:3] / 255
    if image := getattr(material, "baseColorTexture", None) or getattr(material, "image", None):
        notes.leave_out("textures, of which the mean colour is kept", name)
        tint = colour if getattr(material, "baseColorFactor", None) is not None else 1
        colour = tint * (np.array(image.convert("RGB").resize((1, 1)).getpixel((0, 0))) / 255) ** 2.2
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
        raise _too_large(path)
    pieces = []
    for node, pose, mesh in (each for each in solid if len(each[2].faces)):
        points, indices = np.unique(mesh.vertices @ pose[:3, :3].T + pose[:3, 3], axis=0, return_inverse=True)
        triangles = indices.ravel()[mesh.faces][:, :: -1 if np.linalg.det(pose) < 0 else 1]
        pieces.append(Piece(str(node), points, triangles, _colour(mesh.visual, notes, path.name)))
    return pieces


def read_mesh(path: Path, notes: Notes) -> Mesh:
    suffix = path.suffix.lower()
    check_size(path, MOST_MESH_BYTES)
    logging.getLogger("trimesh").setLevel(logging.CRITICAL)
    screen = {".gltf": _screen_gltf, ".glb": _screen_gltf, ".dae": _screen_collada}.get(suffix, lambda _: Mesh([]))
    try:
        with warnings.catch_warnings(action="ignore"):
            mesh = screen(path)._replace(pieces=_pieces(path, notes))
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
