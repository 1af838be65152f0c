"""The one flat colour that stands for a bound material."""

from pxr import Gf, Usd

# UsdPreviewSurface's, Omniverse's OmniPBR's, and MaterialX's.
COLOUR_INPUTS = ("diffuseColor", "diffuse_color_constant", "base_color")


def constant(shader: Usd.Prim, name: str) -> Gf.Vec3f | None:
    """Follows one connection, such as to the material's own input. A texture has no constant."""
    attribute = shader.GetAttribute(f"inputs:{name}")
    for source in attribute.GetConnections()[:1] if attribute else ():
        attribute = shader.GetStage().GetAttributeAtPath(source)
    value = attribute.Get() if attribute else None
    return value if isinstance(value, Gf.Vec3f) else None


def bound_colour(prim: Usd.Prim) -> Gf.Vec3f | None:
    """Of the material that the prim itself binds."""
    binding = prim.GetRelationship("material:binding")
    targets = binding.GetTargets() if binding else []
    return material_colour(prim.GetStage().GetPrimAtPath(targets[0])) if targets else None


def material_colour(material: Usd.Prim) -> Gf.Vec3f | None:
    for shader in Usd.PrimRange(material, Usd.TraverseInstanceProxies()) if material else ():
        for name in COLOUR_INPUTS:
            if (colour := constant(shader, name)) is not None:
                tint = constant(shader, "diffuse_tint")
                return colour if tint is None else Gf.CompMult(colour, tint)
    return None
