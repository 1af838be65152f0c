"""What the renderer takes from a material: a diffuse colour and a glow, and one texture for either or both."""

import math
import re
from typing import Any, NamedTuple

from pxr import Sdf, Usd, UsdShade

from . import animation
from .colours import COLOUR_INPUTS, material_colour
from .errors import Refusal
from .textures import Colour, Reading, Textures
from .values import resolve, where

WRAPS = {"repeat": 0, "useMetadata": 0, "mirror": 1, "clamp": 2, "black": 3}
COLOUR_TEXTURE = re.compile("diffuse|albedo|base_?colou?r|emissive", re.IGNORECASE)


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
    texture_colours: bool = True
    texture_glows: bool = False
    refusal: str = ""  # the built-in renderer's, where an outside one might draw it


def producer(shader: Usd.Prim, name: str) -> Usd.Attribute | None:
    """The attribute at the end of an input's connections: a value, or another shader's output."""
    port = UsdShade.Shader(shader).GetInput(name)
    return next(iter(port.GetValueProducingAttributes()), None) if port else None


def value(shader: Usd.Prim, name: str, fallback: Any) -> Any:
    attribute = producer(shader, name)
    if attribute and animation.changes(attribute):
        raise animation.unseen(attribute.GetPrim(), str(attribute.GetPath()))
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


def is_fed(shader: Usd.Prim, name: str) -> bool:
    attribute = producer(shader, name)
    return bool(attribute and attribute.GetName().startswith("outputs:"))


def refused(shader: Usd.Prim, name: str, why: str) -> Look:
    remedy = f"give inputs:{name} a plain value or none in a layer, or draw with --renderer"
    return Look(refusal=str(Refusal(where(shader), f"its inputs:{name} {why}", remedy)))


def has_holes(shader: Usd.Prim, textures: Textures) -> bool:
    """Exporters connect the alpha of many a texture that is opaque all over."""
    output, texture = producer(shader, "opacity"), feeder(shader, "opacity", "UsdUVTexture")
    file = producer(texture, "file") if texture else None
    if not output or not texture or not file or not (image := textures.read(file)):
        return False
    channel = "rgba".find(output.GetBaseName()[0]) % 4
    scale, bias = (numbers(texture, name, (plain,) * 4)[channel] for name, plain in (("scale", 1), ("bias", 0)))
    least = min(image.least("rgba"[channel]) * scale, scale) + bias
    return bool(least <= 0 or least < value(shader, "opacityThreshold", 0))


def read_preview_surface(shader: Usd.Prim, textures: Textures, coloured: bool) -> Look:
    if has_holes(shader, textures):
        return refused(shader, "opacity", "cuts holes by a texture, and the built-in renderer cuts none")
    opacity = value(shader, "opacity", 1)
    look = Look(
        numbers(shader, "diffuseColor", (0.18, 0.18, 0.18)),
        glow=numbers(shader, "emissiveColor", (0, 0, 0)),
        clear=opacity == 0 or opacity < value(shader, "opacityThreshold", 0),
    )
    if not coloured:
        return look
    diffuse, emissive = (feeder(shader, name, "UsdUVTexture") for name in ("diffuseColor", "emissiveColor"))
    if is_fed(shader, "emissiveColor"):
        glowing = with_texture(look, emissive, textures) if emissive else None
        if glowing and not is_fed(shader, "diffuseColor"):
            return glowing._replace(colour=look.colour, texture_colours=False, texture_glows=True)
        if glowing and diffuse and with_texture(look, diffuse, textures) == glowing:
            return glowing._replace(texture_glows=True)
        return refused(shader, "emissiveColor", "is not fed as inputs:diffuseColor is, and a surface has one texture")
    if diffuse:
        return with_texture(look, diffuse, textures)
    if reader := feeder(shader, "diffuseColor", "UsdPrimvarReader"):
        return look._replace(colour=None, primvar=str(value(reader, "varname", "displayColor")))
    return refused(shader, "diffuseColor", "is fed by an unknown shader") if is_fed(shader, "diffuseColor") else look


def names_file(shader: Usd.Prim, name: str) -> bool:
    found = value(shader, name, None)
    return isinstance(found, Sdf.AssetPath) and bool(found.path)


def read_other_shader(shader: Usd.Prim, textures: Textures, coloured: bool) -> Look | None:
    """Its look where it has a texture. OmniPBR's diffuse one is understood."""
    if value(shader, "enable_opacity", False) and value(shader, "enable_opacity_texture", False):
        return refused(shader, "enable_opacity_texture", "cuts holes, and the built-in renderer cuts none")
    if not coloured:
        return None
    for name in (port.GetBaseName() for port in UsdShade.Shader(shader).GetInputs()):
        if name == "diffuse_texture" or (name.startswith("emissive_") and not value(shader, "enable_emission", False)):
            continue
        if (COLOUR_TEXTURE.search(name) and names_file(shader, name)) or (
            name in COLOUR_INPUTS and is_fed(shader, name)
        ):
            return refused(shader, name, "is a texture or a network that the built-in renderer does not read")
    if not names_file(shader, "diffuse_texture") or not (file := producer(shader, "diffuse_texture")):
        return None
    for name in filter(lambda name: value(shader, name, 0), ("project_uvw", "texture_rotate")):
        return refused(shader, name, "places its texture in a way that the built-in renderer does not")
    index = textures.add(file, Reading(scale=numbers(shader, "diffuse_tint", (1, 1, 1))))
    scale, shift = numbers(shader, "texture_scale", (1, 1)), numbers(shader, "texture_translate", (0, 0))
    return Look((1, 1, 1), texture=index, mapping=Mapping(scale=scale, translation=shift))


def read_look(material: UsdShade.Material, textures: Textures, coloured: bool) -> Look:
    """Unless it is to be `coloured`, only its holes matter."""
    surface = material.ComputeSurfaceSource()[0]
    if surface and surface.GetShaderId() == "UsdPreviewSurface":
        return read_preview_surface(surface.GetPrim(), textures, coloured)
    other = surface or material.ComputeSurfaceSource("mdl")[0] or material.ComputeSurfaceSource("mtlx")[0]
    if other and (look := read_other_shader(other.GetPrim(), textures, coloured)):
        return look
    colour = material_colour(material.GetPrim())
    return Look(None if colour is None else (colour[0], colour[1], colour[2]))
