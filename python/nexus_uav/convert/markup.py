"""Reading files that others wrote: within limits, and with the place of each mistake."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ..importer.limits import check_file
from .notes import Refusal
from .robot import Array

MOST_XML_BYTES = 16 << 20
MOST_MESH_BYTES = 512 << 20
MOST_ELEMENTS = 200_000
MOST_DEPTH = 100
PLACE = " place"  # an attribute that no file can have


class _Reader:
    """Expat with no namespaces, since Gazebo's files use prefixes that they do not declare."""

    def __init__(self, path: Path) -> None:
        self.path, self.builder, self.parser = path, TreeBuilder(), expat.ParserCreate()
        self.depth = self.count = 0
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.CharacterDataHandler = self.builder.data
        self.parser.specified_attributes = True  # a DTD's default would be copied to each element
        self.parser.EntityDeclHandler = self.refuse_entity

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth, self.count = self.depth + 1, self.count + 1
        if self.depth > MOST_DEPTH or self.count > MOST_ELEMENTS:
            wrong = f"it has over {MOST_ELEMENTS} elements, or nests them over {MOST_DEPTH} deep"
            raise Refusal(self.path, wrong, "simplify it")
        place = f"{self.path}:{self.parser.CurrentLineNumber}"
        if tag.startswith("xacro:") or any("${" in value for value in attributes.values()):
            raise unexpanded(place, self.path)
        self.builder.start(tag, attributes | {PLACE: place})

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.builder.end(tag)

    def refuse_entity(self, *_: object) -> None:
        raise Refusal(self.path, "it declares XML entities, which are not expanded", "write their text out")


def unexpanded(place: object, path: Path) -> Refusal:
    return Refusal(place, "this is xacro, which is not run", f"expand it first: xacro {path.name} > robot.urdf")


def read_xml(path: Path, most: int = MOST_XML_BYTES) -> Element:
    check_file(path, most)
    reader = _Reader(path)
    try:
        reader.parser.Parse(path.read_bytes().lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        remedy = "correct that, and save it in the encoding that its first line names, or else UTF-8"
        raise Refusal(path, f"it is no well-formed XML ({error})", remedy) from None
    return reader.builder.close()


def mistake(element: Element, wrong: str, remedy: str) -> Refusal:
    return Refusal(element.get(PLACE), wrong, remedy)


def text(element: Element | None, path: str, default: str = "") -> str:
    """`path` is that of a child, or ends in @attribute."""
    child, _, attribute = path.partition("@")
    found = element.find(child) if element is not None and child else element
    if found is None:
        return default
    return ((found.get(attribute) if attribute else found.text) or "").strip() or default


def needed(element: Element, path: str) -> str:
    if found := text(element, path):
        return found
    raise mistake(element, f"this <{element.tag}> has no {path.replace('@', ' ').strip()}", "add it")


def numbers(element: Element | None, path: str, default: tuple[float, ...], infinite: bool = False) -> Array:
    """As many as `default` has."""
    written = text(element, path)
    if element is None or not written:
        return np.array(default, dtype=float)
    try:
        values = [float(word) for word in written.split()]
    except ValueError:
        values = []
    if len(values) == len(default) and all(abs(each) < 1e30 or (infinite and not math.isnan(each)) for each in values):
        return np.array(values)
    child = element.find(path.partition("@")[0] or ".")
    wanted = "a number" if len(default) == 1 else f"{len(default)} numbers with spaces between"
    where = element if child is None else child
    raise mistake(where, f'"{written[:80]}" in <{where.tag}> can\'t be read', f"write {wanted}, with decimal points")


def number(element: Element | None, path: str, default: float = 0, infinite: bool = False) -> float:
    return float(numbers(element, path, (default,), infinite)[0])


def positive(element: Element, path: str, count: int = 1) -> Array:
    written = needed(element, path)
    values = numbers(element, path, (0,) * count)
    if (values <= 0).any():
        raise mistake(element, f'"{written}" in this <{element.tag}> is not positive', "correct it")
    return values


def flag(element: Element | None, path: str) -> bool:
    return text(element, path).lower() in ("1", "true")
