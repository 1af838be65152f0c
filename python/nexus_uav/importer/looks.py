"""What the renderer takes from a material: a diffuse colour or its texture, and a glow."""

import math
from typing import Any, NamedTuple

from pxr import Usd, UsdShade

from .colours import material_colour
from .errors import Refusal
from .textures import Colour, Reading, Textures
from .values import resolve, where

WRAPS = {"repeat": 0, "useMetadata": 0, "mirror": 1, "clamp": 2, "black": 3}


class Mapping(NamedTuple):
    """From a primvar to a texture's coordinates, as UsdTransform2d has it."""

    primvar: str = "st"
    scale: tuple[float, float] = (1, 1)
    rotation: float = 0  # rad
    translation: tuple[float, float] = (0, 0)


class Look(NamedTuple):
    colour: Colour | None = None  # else that of `primvar`
    primvar: str = "displayColor"
    glow: Colour = (0, 0, 0)
    texture: int = -1
    wraps: tuple[int, int] = (0, 0)
    mapping: Mapping = Mapping()
    clear: bool = False


def producer(shader: Usd.Prim, name: str) -> Usd.Attribute | None:
    """The attribute at the end of an input's connections: a value, or another shader's output."""
    port = UsdShade.Shader(shader).GetInput(name)
    return next(iter(port.GetValueProducingAttributes()), None) if port else None


def value(shader: Usd.Prim, name: str, fallback: Any) -> Any:
    attribute = producer(shader, name)
    found = attribute.Get(resolve(attribute)[1]) if attribute else None
    return fallback if found is None else found


def numbers(shader: Usd.Prim, name: str, fallback: tuple[float, ...]) -> Any:
    found = value(shader, name, fallback)
    parts = tuple(found)[: len(fallback)] if hasattr(found, "__getitem__") else (found,) * len(fallback)
    if len(parts) < len(fallback) or not all(isinstance(part, int | float) and math.isfinite(part) for part in parts):
        raise Refusal(where(shader), f"its inputs:{name} is {found}", f"give {len(fallback)} finite numbers")
    return parts


def feeder(shader: Usd.Prim, name: str, kind: str) -> Usd.Prim | None:
    """The shader that feeds an input, if its id starts with `kind`."""
    attribute = producer(shader, name)
    source = attribute.GetPrim() if attribute and attribute.GetName().startswith("outputs:") else None
    return source if source and str(UsdShade.Shader(source).GetShaderId()).startswith(kind) else None


def read_mapping(texture: Usd.Prim) -> Mapping:
    mapping, reader = Mapping(), feeder(texture, "st", "UsdPrimvarReader")
    if moved := feeder(texture, "st", "UsdTransform2d"):
        rotation = math.radians(numbers(moved, "rotation", (0,))[0])
        mapping = Mapping("st", numbers(moved, "scale", (1, 1)), rotation, numbers(moved, "translation", (0, 0)))
        reader = feeder(moved, "in", "UsdPrimvarReader")
    return mapping._replace(primvar=str(value(reader, "varname", "st"))) if reader else mapping


def with_texture(look: Look, texture: Usd.Prim, textures: Textures) -> Look:
    srgb = value(texture, "sourceColorSpace", "auto") != "raw"
    reading = Reading(srgb, numbers(texture, "scale", (1, 1, 1)), numbers(texture, "bias", (0, 0, 0)))
    file = producer(texture, "file")
    index = textures.add(file, reading) if file else -1
    if index < 0:
        raise Refusal(where(texture), "names no texture", "author its inputs:file")
    across, up = (WRAPS.get(value(texture, name, "repeat"), -1) for name in ("wrapS", "wrapT"))
    if min(across, up) < 0:
        raise Refusal(where(texture), "its wrapS or wrapT is unknown", f"give one of {', '.join(WRAPS)}")
    return look._replace(colour=(1, 1, 1), texture=index, wraps=(across, up), mapping=read_mapping(texture))


def read_look(material: UsdShade.Material, textures: Textures | None) -> Look:
    """Of other shaders than UsdPreviewSurface, only a flat colour is understood."""
    surface = material.ComputeSurfaceSource()[0]
    if not surface or surface.GetShaderId() != "UsdPreviewSurface":
        colour = material_colour(material.GetPrim())
        return Look(None if colour is None else (colour[0], colour[1], colour[2]))
    shader = surface.GetPrim()
    look = Look(glow=numbers(shader, "emissiveColor", (0, 0, 0)), clear=value(shader, "opacity", 1) == 0)
    if textures and (texture := feeder(shader, "diffuseColor", "UsdUVTexture")):
        return with_texture(look, texture, textures)
    if reader := feeder(shader, "diffuseColor", "UsdPrimvarReader"):
        return look._replace(primvar=str(value(reader, "varname", "displayColor")))
    return look._replace(colour=numbers(shader, "diffuseColor", (0.18, 0.18, 0.18)))
