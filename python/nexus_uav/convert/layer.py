"""Writing a USD layer that people can read. OpenUSD does the quoting, so a user's text stays text."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Vt

from .._program import printable
from .notes import Value, Values
from .robot import Array, Colour, Piece

PARTS = Path(__file__).parents[1] / "assets/vehicles/parts.usda"
PARTS_NEED = {"PropellerCw": ("Hub", "Blade"), "PropellerCcw": ("Hub", "Blade")}
# That of any other follows from its value.
TYPES = {
    "double": "radius height size nexus:delay",
    "double3": "xformOp:translate nexus:geodeticOrigin",
    "point3f": "physics:centerOfMass physics:localPos0 physics:localPos1",
    "vector3f": "physics:velocity physics:angularVelocity",
    "quatf": "xformOp:orient physics:principalAxes physics:localRot0 physics:localRot1",
    "color3f[]": "primvars:displayColor",
    "token[]": "xformOpOrder",
    "string": "nexus:airframe",
    "float2": "clippingRange",
}
TYPE_OF = {name: kind for kind, names in TYPES.items() for name in names.split()}
PLAIN_TYPES = {bool: "bool", int: "int", str: "token", tuple: "float3", list: "float[]"}


def tidy(numbers: Iterable[float] | Array) -> tuple[float, ...]:
    """Without the dust of rounding."""
    return tuple(float(f"{round(float(each), 9):.7g}") + 0.0 for each in numbers)


def quaternion(rotation: Gf.Rotation | Array) -> Gf.Quatf:
    if isinstance(rotation, np.ndarray):
        rotation = Gf.Matrix3d(rotation.T.tolist()).ExtractRotation()
    quat = rotation.GetQuat()
    return Gf.Quatf(*tidy([quat.real, *quat.imaginary]))


def put(prim: Sdf.PrimSpec, values: Values) -> None:
    for name, (value, why) in values.items():
        kind = TYPE_OF.get(name) or PLAIN_TYPES.get(type(value), "float")
        uniform = kind.startswith("token") and name != "nexus:bodyAxes"
        variability = Sdf.VariabilityUniform if uniform else Sdf.VariabilityVarying
        attribute = prim.attributes.get(name) or Sdf.AttributeSpec(
            prim, name, Sdf.ValueTypeNames.Find(kind), variability
        )
        attribute.default = float(f"{value:.7g}") if isinstance(value, float) else value
        if why:
            attribute.comment = why


def aim(prim: Sdf.PrimSpec, name: str, target: Sdf.Path) -> None:
    Sdf.RelationshipSpec(prim, name, custom=False).targetPathList.explicitItems = [target]


def apply(prim: Sdf.PrimSpec, schemas: Iterable[str], removed: Iterable[str] = ()) -> None:
    prim.SetInfo("apiSchemas", Sdf.TokenListOp.Create(prependedItems=list(schemas), deletedItems=list(removed)))


def place(prim: Sdf.PrimSpec, position: Array, rotation: Array | None = None, scale: Array | None = None) -> None:
    steps = {}
    if any(tidy(position)):
        steps["xformOp:translate"] = Value(tidy(position))
    if rotation is not None and not np.allclose(rotation, np.eye(3), rtol=0, atol=1e-7):
        steps["xformOp:orient"] = Value(quaternion(rotation))
    if scale is not None and (scale != 1).any():
        steps["xformOp:scale"] = Value(tidy(scale))
    put(prim, steps | {"xformOpOrder": Value(list(steps))} if steps else {})


def paint(prim: Sdf.PrimSpec, colour: Colour | None) -> None:
    if colour:
        put(prim, {"primvars:displayColor": Value([tuple(round(each, 3) for each in colour)])})


class Names:
    """Those of one prim's children. Histories fold the case of some, so that does not tell two apart."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._numbers = {each.lower(): 1 for each in taken}  # the last that was put after each

    def take(self, text: str) -> str:
        name = stem = re.sub(r"^(?=\d|$)", "_", re.sub(r"[^A-Za-z0-9_]+", "_", text)[:80])
        while name.lower() in self._numbers:
            self._numbers[stem.lower()] += 1
            name = f"{stem}_{self._numbers[stem.lower()]}"
        self._numbers[name.lower()] = 1
        return name


def free_name(text: str, taken: Iterable[str]) -> str:
    return Names(taken).take(text)


def define(
    parent: Sdf.PrimSpec,
    name: str,
    kind: str,
    schemas: Iterable[str] = (),
    values: Values | None = None,
    names: Names | None = None,
) -> Sdf.PrimSpec:
    """Whoever adds thousands to one parent keeps its `names`."""
    prim = Sdf.PrimSpec(parent, (names or Names(parent.nameChildren.keys())).take(name), Sdf.SpecifierDef, kind)
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        prim.SetInfo("displayName", printable(name))
    if listed := list(schemas):
        apply(prim, listed)
    put(prim, values or {})
    return prim


class Layer:
    """The file `path`, and beside it one for the points of its meshes."""

    def __init__(self, path: Path) -> None:
        self.path, self.meshes_path = path, path.with_suffix(".meshes.usdc")
        self.text, self.meshes = Sdf.Layer.CreateAnonymous(".usda"), Sdf.Layer.CreateAnonymous(".usdc")
        self.parts = Sdf.Layer.OpenAsAnonymous(str(PARTS))
        self._classes: dict[str, Sdf.Path] = {}
        self._used_parts: dict[str, None] = {}
        self._pieces: dict[int, tuple[Piece, Sdf.Path]] = {}

    def begin(self, schemas: Iterable[str] = ()) -> Sdf.PrimSpec:
        """Gives the root prim, which is named after the file."""
        name = free_name(self.path.stem, ("Hub", "Blade", *PARTS_NEED))
        self.text.defaultPrim = name
        self.text.pseudoRoot.SetInfo("metersPerUnit", 1.0)
        self.text.pseudoRoot.SetInfo("upAxis", "Z")
        return define(self.text.pseudoRoot, name, "Xform", schemas)

    def describe(self, lines: Iterable[str]) -> None:
        self.text.documentation = "\n    ".join(map(printable, lines))

    def share(self, prim: Sdf.PrimSpec, name: str, schemas: list[str], values: Values) -> None:
        """Prims with equal values inherit them from one class, so that there is one place to edit."""
        key = repr((name, schemas, values))
        if key not in self._classes:
            shared = define(self.text.pseudoRoot, name, "", schemas, values)
            shared.specifier = Sdf.SpecifierClass
            self._classes[key] = shared.path
        prim.inheritPathList.Prepend(self._classes[key])

    def copy_part(self, name: str, path: Sdf.Path) -> Sdf.PrimSpec:
        Sdf.CopySpec(self.parts, f"/{name}", self.text, path)
        return self.text.GetPrimAtPath(path)

    def use_part(self, prim: Sdf.PrimSpec, part: str) -> None:
        self._used_parts |= dict.fromkeys((*PARTS_NEED[part], part))
        prim.referenceList.Prepend(Sdf.Reference(primPath=f"/{part}"))

    def add_used_parts(self) -> None:
        """Last, since their points are nothing to read."""
        for name in self._used_parts:
            self.copy_part(name, Sdf.Path(f"/{name}")).specifier = Sdf.SpecifierClass

    def use_piece(self, prim: Sdf.PrimSpec, piece: Piece) -> None:
        if id(piece) not in self._pieces:
            name = f"{free_name(piece.name, ())}_{len(self._pieces)}"
            mesh = Sdf.PrimSpec(self.meshes.pseudoRoot, name, Sdf.SpecifierDef, "Mesh")
            put(mesh, {"subdivisionScheme": Value("none")})
            arrays = {
                "points": ("point3f[]", Vt.Vec3fArray.FromNumpy(piece.points.astype(np.float32))),
                "faceVertexCounts": ("int[]", Vt.IntArray.FromNumpy(np.full(len(piece.triangles), 3, np.int32))),
                "faceVertexIndices": ("int[]", Vt.IntArray.FromNumpy(piece.triangles.astype(np.int32).ravel())),
            }
            for name, (kind, array) in arrays.items():
                Sdf.AttributeSpec(mesh, name, Sdf.ValueTypeNames.Find(kind)).default = array
            self._pieces[id(piece)] = piece, mesh.path
        prim.referenceList.Prepend(Sdf.Reference(f"./{self.meshes_path.name}", self._pieces[id(piece)][1]))
