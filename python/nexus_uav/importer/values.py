"""A prim's schemas, properties and transform, as plain values."""

import math
from collections.abc import Iterator
from typing import Any

from pxr import Gf, Sdf, Usd, UsdGeom

from .colours import bound_colour
from .errors import Refusal
from .files import anchored
from .model_file import Kind, ModelFile, Property

SIMULATED_PROPERTIES = ("physics:", "newton:", "nexus:", "drive:", "limit:")
SIMULATED_SCHEMAS = ("Physics", "Newton", "Nexus")
ISAAC_SENSORS = ("omni:lensdistortion:", "omni:sensor:")  # their components know which names exist
KEPT_PREFIXES = (
    *SIMULATED_PROPERTIES,
    *ISAAC_SENSORS,
    "physx",
    "mjc:",
    "material:binding",
    "collection:colliders:",
    "primvars:displayColor",
)
SHAPE_SIZES = {"size", "radius", "radiusTop", "radiusBottom", "height", "width", "length", "axis"}
LENS = {"projection", "focalLength", "clippingRange", "horizontalAperture", "verticalAperture"}
UNSIMULATED_LENS = {"fStop", "clippingPlanes", "shutter:open", "shutter:close", "exposure"}
UNSIMULATED_LENS |= {"cameraProjectionType", "physicalDistortionCoefficients"}  # Isaac Sim's older ones
KEPT_NAMES = SHAPE_SIZES | LENS | UNSIMULATED_LENS | {"horizontalApertureOffset", "verticalApertureOffset"}
OPEN_NAMESPACES = ("xformOp:", "primvars:", "inputs:", "outputs:")
QUATERNIONS = (Gf.Quatd, Gf.Quatf, Gf.Quath)
WORTH_NUMPY = 256  # items of an array; it is slow to load


def where(prim: Usd.Prim) -> str:
    """The strongest file that defines a prim, and the prim's path."""
    specs = prim.GetPrimStack()
    spec = next((spec for spec in specs if spec.specifier == Sdf.SpecifierDef), specs[0])
    return f"{spec.layer.identifier}: {prim.GetPath()}"


def schemas(prim: Usd.Prim) -> list[str]:
    """GetAppliedSchemas alone would hide those that are not registered."""
    return list(dict.fromkeys([*prim.GetPrimTypeInfo().GetAppliedAPISchemas(), *prim.GetAppliedSchemas()]))


def is_simulated(prim: Usd.Prim) -> bool:
    return any(name.startswith(SIMULATED_SCHEMAS) for name in [prim.GetTypeName(), *schemas(prim)]) or any(
        name.startswith(SIMULATED_PROPERTIES) for name in prim.GetAuthoredPropertyNames()
    )


def form(type_name: Sdf.ValueTypeName) -> tuple[bool, object]:
    """Types of one form differ only in precision or role, such as float3 and point3d."""
    example = type_name.scalarType.defaultValue
    if isinstance(example, QUATERNIONS):
        return type_name.isArray, "quaternion"
    if hasattr(example, "dimension"):
        return type_name.isArray, example.dimension
    return type_name.isArray, type(example)


def check_type(attribute: Usd.Attribute, spec: Sdf.AttributeSpec) -> None:
    wanted = attribute.GetTypeName()
    if spec.typeName == wanted or not attribute.GetPrim().GetPrimDefinition().GetAttributeDefinition(spec.name):
        return
    same_value = form(spec.typeName) == form(wanted) or (form(spec.typeName)[1], form(wanted)[1]) == (int, float)
    if not same_value or spec.typeName.isArray != wanted.isArray or spec.name == "xformOpOrder":
        wrong = f"is authored as {spec.typeName}, but its schema says {wanted}"
        raise Refusal(f"{spec.layer.identifier}: {attribute.GetPath()}", wrong, f"author it as {wanted}")


def resolve(attribute: Usd.Attribute) -> tuple[Sdf.AttributeSpec | None, Usd.TimeCode]:
    """The strongest opinion, if any, and when to read it: the earliest time unless it has a default."""
    for spec in attribute.GetPropertyStack() if attribute.IsAuthored() else ():
        if not isinstance(spec, Sdf.AttributeSpec):
            wrong = "is authored as a relationship, but is an attribute"
            raise Refusal(f"{spec.layer.identifier}: {attribute.GetPath()}", wrong, "give it a type and a value")
        if spec.HasDefaultValue() or spec.HasInfo("timeSamples") or spec.HasInfo("spline"):
            check_type(attribute, spec)
            return spec, Usd.TimeCode.Default() if spec.HasDefaultValue() else Usd.TimeCode.EarliestTime()
    return None, Usd.TimeCode.Default()


def value_of(prim: Usd.Prim, name: str) -> Any:
    attribute = prim.GetAttribute(name)
    return attribute.Get(resolve(attribute)[1]) if attribute else None


def numbers_in(value: Any) -> Iterator[float]:
    if isinstance(value, int | float | Sdf.TimeCode):
        yield float(value)
    elif isinstance(value, QUATERNIONS):
        yield from (value.real, *value.imaginary)
    else:
        for index in range(len(value)):  # an iterator of OpenUSD's ends with a C++ exception, which is slow
            yield from numbers_in(value[index])


def read_attribute(attribute: Usd.Attribute, defined: bool, model: ModelFile) -> Property:
    spec, time = resolve(attribute)
    value = attribute.Get(time)
    type_name = spec.typeName if spec and not defined else attribute.GetTypeName()
    authored = attribute.IsAuthored() if value is None else bool(spec) and attribute.HasAuthoredValue()
    entry = Property(attribute.GetName(), str(type_name), authored, defined, Kind.NONE, None)
    return with_value(entry, type_name, value, spec.layer if spec else None, model)


def with_value(
    entry: Property, type_name: Sdf.ValueTypeName, value: Any, layer: Sdf.Layer | None, model: ModelFile
) -> Property:
    """An asset's path is relative to `layer`."""
    if value is None:
        return entry
    items = value if type_name.isArray else [value]
    if type_name.scalarType == Sdf.ValueTypeNames.Asset:
        paths = (anchored(layer, item.path) if layer else item.path for item in items)
        return entry._replace(kind=Kind.TEXTS, value=tuple(paths))
    if isinstance(type_name.scalarType.defaultValue, str | Sdf.PathExpression):
        return entry._replace(kind=Kind.TEXTS, value=tuple(map(str, items)))
    if len(items) > WORTH_NUMPY and not isinstance(items[0], (*QUATERNIONS, Sdf.TimeCode)):
        import numpy as np

        array = np.asarray(items).astype("<f8")
        return entry._replace(kind=Kind.NUMBERS, value=(model.add_array(array.tobytes()), array.size))
    numbers = list(numbers_in(items))
    return entry._replace(kind=Kind.NUMBERS, value=(model.add_numbers(numbers), len(numbers)))


def read_relationship(relationship: Usd.Relationship, defined: bool) -> Property:
    name = relationship.GetName()
    specs = relationship.GetPropertyStack() if relationship.IsAuthored() else []
    for spec in specs:
        if not isinstance(spec, Sdf.RelationshipSpec):
            wrong = "is authored as an attribute, but is a relationship"
            raise Refusal(f"{spec.layer.identifier}: {relationship.GetPath()}", wrong, f"write `rel {name} = </path>`")
    targets = tuple(map(str, relationship.GetTargets()))
    if specs and not targets and name.startswith(SIMULATED_PROPERTIES):
        for lost in specs[0].targetPathList.GetAppliedItems():
            place = f"{specs[0].layer.identifier}: {relationship.GetPath()}"
            raise Refusal(place, f"its target {lost} lies outside the referenced prim", "move the target inside it")
    return Property(name, "rel", relationship.HasAuthoredTargets() or not defined, defined, Kind.TARGETS, targets)


def says_something(found: Usd.Property) -> bool:
    return bool(found.GetTargets() if isinstance(found, Usd.Relationship) else found.HasAuthoredValue())


def properties(prim: Usd.Prim, model: ModelFile) -> Iterator[Property]:
    defined = set(prim.GetPrimDefinition().GetPropertyNames())
    for name in prim.GetPropertyNames():
        if name in KEPT_NAMES or name.startswith(KEPT_PREFIXES):
            found = prim.GetProperty(name)
            if isinstance(found, Usd.Relationship):
                yield read_relationship(found, name in defined)
                if found.GetMetadata("bindMaterialAs") == "strongerThanDescendants":
                    yield Property(f"{name}:stronger", "bool", True, True, Kind.NUMBERS, (model.add_numbers([1]), 1))
            else:
                yield read_attribute(found, name in defined or name.startswith(ISAAC_SENSORS), model)
        elif name not in defined and not name.startswith(OPEN_NAMESPACES) and says_something(prim.GetProperty(name)):
            yield Property(name, "", True, False, Kind.NONE, None)  # the name alone, in case it is a typo
    if (colour := bound_colour(prim)) is not None:
        yield Property("material:color", "color3f", True, True, Kind.NUMBERS, (model.add_numbers(list(colour)), 3))


def transform(prim: Usd.Prim, above: Gf.Matrix4d) -> Gf.Matrix4d:
    """Prim to stage, on row vectors."""
    xformable = UsdGeom.Xformable(prim)
    is_placed = xformable or prim.GetTypeName() == "OmniLidar"  # a type of Isaac Sim's, which OpenUSD does not know
    order = value_of(prim, "xformOpOrder") if is_placed else None
    if not order:
        return above
    for name in (order[index] for index in range(len(order))):
        if name != "!resetXformStack!" and not prim.HasAttribute(name.removeprefix("!invert!")):
            raise Refusal(where(prim), f"its xformOpOrder names {name}, which it lacks", "author that, or remove it")
    matrix = Gf.Matrix4d(1) if xformable.GetResetXformStack() else above
    for op in xformable.GetOrderedXformOps():
        matrix = op.GetOpTransform(resolve(op.GetAttr())[1]) * matrix
    if not all(map(math.isfinite, memoryview(matrix).cast("B").cast("d"))):
        raise Refusal(where(prim), "its transform is not finite", "correct its xformOp values")
    return matrix
