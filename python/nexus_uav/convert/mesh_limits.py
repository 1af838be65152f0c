"""Refuses a mesh's file by what it says of itself, before trimesh unpacks it."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from ..importer.limits import check_file
from .markup import MOST_DEPTH, MOST_MESH_BYTES, text
from .notes import Refusal

MOST_TRIANGLES = 1 << 24
MOST_PARTS = 100_000
MOST_TEXELS = 1 << 32


def too_large(path: Path) -> Refusal:
    return Refusal(path, f"it has over {MOST_TRIANGLES} triangles or {MOST_PARTS} parts", "simplify it")


def _too_deep(path: Path) -> Refusal:
    return Refusal(path, f"its nodes nest over {MOST_DEPTH} deep, or in a cycle", "flatten them, and export it again")


def _screen_buffers(path: Path, document: Any) -> None:
    size = 0
    for uri in (each.get("uri", "data:") for each in document.get("buffers", [])):
        if uri.startswith("data:"):
            continue
        if "://" in uri:
            wrong = f"its buffer is at {uri}, and nothing is fetched"
            raise Refusal(path, wrong, "put it beside the file, or use .glb")
        check_file(path.parent / unquote(uri), MOST_MESH_BYTES)
        size += (path.parent / unquote(uri)).stat().st_size
    if max(size, sum(abs(each["byteLength"]) for each in document.get("bufferViews", []))) > MOST_MESH_BYTES:
        raise Refusal(path, f"its buffers are over {MOST_MESH_BYTES >> 20} MiB together", "simplify it, or split it")


def _screen_parts(path: Path, document: Any) -> None:
    """Each node that names a mesh makes a copy of it."""
    accessors, nodes = document.get("accessors", []), document.get("nodes", [])
    sizes = []  # of each mesh: its parts and its corners
    for parts in (mesh["primitives"] for mesh in document.get("meshes", [])):
        places = [accessors[part["attributes"]["POSITION"]] for part in parts if "POSITION" in part["attributes"]]
        if any("bufferView" not in each for each in places):
            raise Refusal(path, "a mesh in it has no buffer of points", "export it again")
        indices = [accessors[part["indices"]] for part in parts if "indices" in part]
        sizes.append((len(parts), max(sum(abs(each["count"]) for each in kind) for kind in (places, indices))))
    for counted in sizes, [sizes[node["mesh"]] for node in nodes if "mesh" in node]:
        if sum(parts for parts, _ in counted) > MOST_PARTS or sum(each for _, each in counted) > 3 * MOST_TRIANGLES:
            raise too_large(path)
    if len(nodes) > MOST_PARTS or sum(abs(each["count"]) for each in accessors) > 12 * MOST_TRIANGLES:
        raise too_large(path)


def _screen_nodes(path: Path, nodes: list[Any]) -> None:
    level = set(range(len(nodes)))
    for _ in range(MOST_DEPTH):
        level = {child for parent in level for child in nodes[parent].get("children", ())}
    if level:
        raise _too_deep(path)


def screen_gltf(path: Path) -> None:
    with path.open("rb") as file:
        header = file.read(20) if path.suffix.lower() == ".glb" else b""
        document = json.loads(file.read(min(int.from_bytes(header[12:16], "little"), MOST_MESH_BYTES) or -1))
    if packed := [name for name in document.get("extensionsRequired", []) if re.search("draco|meshopt|instanc", name)]:
        raise Refusal(path, f"it needs {packed[0]}, which is not read", "export it without that")
    _screen_parts(path, document)
    _screen_nodes(path, document.get("nodes", []))
    _screen_buffers(path, document)


def screen_collada(path: Path, root: Element) -> None:
    nodes = {f"#{node.get('id')}": node for node in root.iter("node")}
    pending, count = [(node, 1) for node in root.findall("library_visual_scenes/visual_scene/node")], 0
    while pending:  # nodes that instance each other multiply
        (node, depth), count = pending.pop(), count + 1
        instances = [nodes[url] for each in node.findall("instance_node") if (url := text(each, "@url")) in nodes]
        pending += [(child, depth + 1) for child in node.findall("node") + instances]
        if depth > MOST_DEPTH:
            raise _too_deep(path)
        if count + len(pending) > MOST_PARTS:
            raise too_large(path)
