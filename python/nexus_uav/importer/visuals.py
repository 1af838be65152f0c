"""What cameras and lidar see: each drawn shape with its look and its copies, and the lights."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdShade

from . import animation, values
from .errors import Refusal, Status
from .files import Files
from .flatten import Inherited, inherit
from .limits import MAX_PRIMS, too_much
from .looks import Look, numbers, read_look
from .mesh import array_of
from .model_file import ModelFile
from .skins import Array, add_skin, find_primvar, primvar_values, varying_colours
from .textures import Reading, Textures

SHAPES = ("Mesh", "Cube", "Sphere", "Cylinder", "Cylinder_1", "Capsule", "Capsule_1", "Cone", "Plane")
UNDRAWABLE = ("BasisCurves", "NurbsCurves", "HermiteCurves", "Points", "NurbsPatch", "TetMesh", "Volume")
LIGHTS = ("DistantLight", "DomeLight", "DomeLight_1")
IN_PROTOTYPE = Usd.TraverseInstanceProxies(Usd.PrimIsActive)
MAX_COPIES = 2_000_000
MAX_NESTING = 8
# A copy's finish: its colour, glow, temperature and emissivity. NaN stands for what is not authored.
COLOUR, GLOW, HEAT = slice(0, 3), slice(3, 6), slice(6, 8)
HEAT_PRIMVARS = {"nexus:temperature": (-200, 2000), "nexus:emissivity": (0, 1)}


class Piece(NamedTuple):
    prim: Usd.Prim
    skin: int
    look: Look
    transforms: Array  # [copy, 4, 4], on row vectors
    finishes: Array  # [copy, 8]


def finish_values(prim: Usd.Prim, name: str, width: int, count: int) -> Array:
    """One row, or one for each of an instancer's `count` instances."""
    primvar = find_primvar(prim, name)
    rows = primvar_values(primvar, width) if primvar else np.zeros(0)
    if not primvar or not len(rows):
        return np.full((1, width), math.nan)
    low, high = HEAT_PRIMVARS.get(name, (-math.inf, math.inf))
    if rows.min() < low or rows.max() > high:
        raise Refusal(values.where(prim), f"its primvars:{name} is out of range", f"give {low} to {high}")
    if primvar.GetInterpolation() == "constant" or (count == 1 and name not in HEAT_PRIMVARS):
        return rows[:1]
    if len(rows) != count:
        wrong = f"its primvars:{name} has {len(rows)} values"
        raise Refusal(values.where(prim), wrong, "give one, or on a PointInstancer one for each instance")
    return rows


def read_finishes(prim: Usd.Prim, colour: str, count: int = 1) -> Array:
    finishes = np.full((count, 8), math.nan)
    finishes[:, COLOUR] = finish_values(prim, colour, 3, count)
    for column, name in enumerate(HEAT_PRIMVARS, HEAT.start):
        finishes[:, column : column + 1] = finish_values(prim, name, 1, count)
    return finishes


def check_drawable(prim: Usd.Prim) -> None:
    if prim.GetTypeName() in UNDRAWABLE:
        wrong = f"cameras and lidar cannot see a {prim.GetTypeName()}"
        raise Refusal(values.where(prim), wrong, "convert it to a Mesh, or make it invisible", Status.UNSUPPORTED)
    for found in prim.GetAuthoredPropertiesInNamespace("primvars:nexus"):
        if found.GetName().removeprefix("primvars:").removesuffix(":indices") not in HEAT_PRIMVARS:
            remedy = "write " + " or ".join(f"primvars:{name}" for name in HEAT_PRIMVARS)
            raise Refusal(values.where(prim), f"its {found.GetName()} means nothing", remedy)


def check_still(prim: Usd.Prim, own: Inherited) -> None:
    kind, visibility = prim.GetTypeName(), prim.GetAttribute("visibility")
    if visibility and animation.changes(visibility):
        raise animation.unseen(prim, str(visibility.GetPath()))
    is_sensor = kind in ("Camera", "OmniLidar") and values.is_simulated(prim)
    if is_sensor or (own.drawn and kind in (*SHAPES, *LIGHTS, "PointInstancer")):
        animation.check_seen(prim, own.mover)


def check_binding(prim: Usd.Prim) -> None:
    binding = prim.GetRelationship("material:binding")
    for target in binding.GetTargets() if binding else ():
        if not UsdShade.Material(prim.GetStage().GetPrimAtPath(target.GetPrimPath())):
            wrong, remedy = f"its material:binding names {target}, which is no Material", "correct it, or remove it"
            raise Refusal(values.where(prim), wrong, remedy, Status.NOT_FOUND)


def placed_instances(prim: Usd.Prim) -> tuple[Array, Array]:
    """Each instance's transform, and its prototype's index, which is -1 where it is hidden."""
    instancer = UsdGeom.PointInstancer(prim)
    indices = array_of(prim, "protoIndices", np.int32)
    if not len(indices):
        return np.zeros((0, 4, 4)), indices
    time = values.resolve(instancer.GetPositionsAttr())[1]
    found = instancer.ComputeInstanceTransformsAtTime(time, time, instancer.ExcludeProtoXform, instancer.IgnoreMask)
    transforms = np.array(found, np.float64).reshape(-1, 4, 4)
    count = len(instancer.GetPrototypesRel().GetTargets())
    arrays = (values.value_of(prim, name) for name in ("positions", "orientations", "orientationsf", "scales"))
    if (
        {len(transforms), *map(len, filter(None, arrays))} != {len(indices)}
        or not np.isfinite(transforms).all()
        or not 0 <= indices.min() <= indices.max() < count
    ):
        wrong = "its positions, orientations, scales, protoIndices and prototypes do not go together"
        raise Refusal(values.where(prim), wrong, "give each instance one finite value of each")
    shown = instancer.ComputeMaskAtTime(time)
    return transforms, np.where(shown, indices, -1) if len(shown) else indices


def radiance(light: Usd.Prim) -> list[float]:
    strength = values.value_of(light, "inputs:intensity") * 2 ** min(values.value_of(light, "inputs:exposure"), 100)
    colour = [strength * part for part in numbers(light, "color", (1, 1, 1))]
    if not all(0 <= part < math.inf for part in colour):
        raise Refusal(values.where(light), "its light is negative or not finite", "correct its intensity and color")
    return colour


class Visuals:
    def __init__(self, model: ModelFile, files: Files, textured: bool) -> None:
        self.textures = Textures(files)
        self._model = model
        self._textured = textured
        self._looks: dict[Usd.Prim, Look] = {}
        self._skin_of: dict[object, int] = {}
        self._skins: list[list[object]] = []
        self._pieces: list[list[object]] = []
        self._lights: dict[str, object] = {}
        self._copies = 0
        self._walks: dict[tuple[Usd.Prim, int], int] = {}
        self._walked = 0
        self._refusal = ""

    def add_to_vehicle(self, prim: Usd.Prim, own: Inherited) -> None:
        self._add(prim, own, True)

    def add_to_scene(self, prim: Usd.Prim, own: Inherited) -> None:
        self._add(prim, own, False)
        if own.drawn:
            self._add_light(prim, own.position)

    def _add_light(self, prim: Usd.Prim, position: int) -> None:
        if prim.GetTypeName() == "DistantLight" and "sun" not in self._lights:
            self._lights["sun"] = [position, self._model.add_numbers(radiance(prim)), -1]
        if prim.GetTypeName() in ("DomeLight", "DomeLight_1") and "sky" not in self._lights:
            texture = self.textures.add(prim.GetAttribute("inputs:texture:file"), Reading()) if self._textured else -1
            temperature = float(finish_values(prim, "nexus:temperature", 1, 1)[0, 0])
            self._lights["sky"] = [position, self._model.add_numbers([*radiance(prim), temperature]), texture]

    def index(self) -> dict[str, object]:
        texels = self.textures.texels()
        textures = {"textures": self.textures.sizes, "texels": [self._model.add_array(texels), len(texels) // 4]}
        self._model.add_array(b"Embree reads a little past the last point")
        refusal = {"refusal": self._refusal} if self._refusal else {}
        return {"skins": self._skins, "pieces": self._pieces, **textures, **self._lights, **refusal}

    def _add(self, prim: Usd.Prim, own: Inherited, of_vehicle: bool) -> None:
        if own.drawn and prim.GetTypeName() == "PointInstancer":
            self._walked += self._walk(prim, 0)
            if self._walked > MAX_PRIMS:
                wrong = f"with it, prototypes hold over {MAX_PRIMS} prims, counting each for every PointInstancer"
                raise too_much(values.where(prim), wrong, "merge some")
        for piece in self._pieces_of(prim, own):
            self._refusal = self._refusal or piece.look.refusal
            self._copies += len(piece.transforms)
            self._check_count(prim, self._copies)
            rows = np.hstack([piece.transforms[:, :, :3].transpose(0, 2, 1).reshape(-1, 12), piece.finishes])
            sizes = (entry for entry in values.properties(piece.prim, self._model) if entry.name in values.SHAPE_SIZES)
            prototype = (
                None
                if piece.prim == prim
                else [str(piece.prim.GetPath()), piece.prim.GetTypeName(), list(map(self._model.add_property, sizes))]
            )
            look = [piece.skin, piece.look.texture, *piece.look.wraps]
            look += [piece.look.texture_colours, piece.look.texture_glows]
            self._pieces.append(
                [of_vehicle, own.position, prototype, *look, self._model.add_array(rows.tobytes()), len(rows)]
            )

    def _walk(self, prim: Usd.Prim, nesting: int) -> int:
        """How many prims `_prototype` may visit. Instancers that share a prototype multiply that."""
        if (prim, nesting) not in self._walks:
            if prim.GetTypeName() != "PointInstancer":
                below = [self._walk(child, nesting) for child in prim.GetFilteredChildren(IN_PROTOTYPE)]
            elif nesting == MAX_NESTING:
                wrong = f"nests PointInstancers over {MAX_NESTING} deep"
                raise Refusal(values.where(prim), wrong, "check its prototypes")
            else:
                prototypes = map(prim.GetStage().GetPrimAtPath, prim.GetRelationship("prototypes").GetTargets())
                below = [self._walk(each, nesting + 1) for each in prototypes if each]
            self._walks[prim, nesting] = 1 + sum(below)
        return self._walks[prim, nesting]

    @staticmethod
    def _check_count(prim: Usd.Prim, copies: int) -> None:
        if copies > MAX_COPIES:
            wrong = f"with it, over {MAX_COPIES} shapes are drawn"
            raise too_much(values.where(prim), wrong, "merge some, or thin them out")

    def _pieces_of(self, prim: Usd.Prim, own: Inherited) -> Iterator[Piece]:
        """In the prim's own coordinates."""
        check_still(prim, own)
        if not own.drawn:
            return
        check_drawable(prim)
        if self._textured:
            check_binding(prim)
        if prim.GetTypeName() == "PointInstancer":
            yield from self._instanced(prim)
        elif prim.GetTypeName() == "Mesh":
            yield from self._mesh(prim)
        elif prim.GetTypeName() in SHAPES:
            yield from self._piece(prim, -1, self._look(prim))

    def _look(self, prim: Usd.Prim) -> Look:
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if not material:
            return Look()
        if material.GetPrim() not in self._looks:
            self._looks[material.GetPrim()] = read_look(material, self.textures, self._textured)
        return self._looks[material.GetPrim()]

    def _piece(self, prim: Usd.Prim, skin: int, look: Look) -> Iterator[Piece]:
        finishes = read_finishes(prim, look.primvar)
        finishes[:, GLOW] = look.glow
        if look.colour is not None or (skin >= 0 and varying_colours(prim, look)):
            finishes[:, COLOUR] = look.colour or 1
        if not look.clear:
            yield Piece(prim, skin, look, np.eye(4)[None], finishes)

    def _mesh(self, prim: Usd.Prim) -> Iterator[Piece]:
        subsets = [subset.GetPrim() for subset in UsdShade.MaterialBindingAPI(prim).GetMaterialBindSubsets()]
        source = prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
        for part in [*subsets, prim]:
            look = self._look(part)
            key = (
                source,
                part != prim and part.GetName(),
                look.colour is None and look.primvar,
                look.texture >= 0 and look.mapping,
            )
            if key not in self._skin_of:
                skin = add_skin(self._model, prim, look, faces_of(prim, part, subsets) if subsets else None)
                self._skin_of[key] = len(self._skins) if skin else -1
                self._skins += [skin] if skin else []
            if self._skin_of[key] >= 0:
                yield from self._piece(prim, self._skin_of[key], look)

    def _instanced(self, prim: Usd.Prim) -> Iterator[Piece]:
        self._check_count(prim, len(values.value_of(prim, "protoIndices") or ()))
        transforms, indices = placed_instances(prim)
        finishes = read_finishes(prim, "displayColor", len(indices)) if len(indices) else np.zeros((0, 8))
        for index, path in enumerate(prim.GetRelationship("prototypes").GetTargets()):
            if not (prototype := prim.GetStage().GetPrimAtPath(path)):
                raise Refusal(values.where(prim), f"its prototype {path} is no prim", "correct its prototypes")
            chosen = indices == index
            above = Inherited(-1, Gf.Matrix4d(1), True, "default")
            for piece in self._prototype(prototype, above) if chosen.any() and prototype.IsActive() else ():
                self._check_count(prim, len(piece.transforms) * int(chosen.sum()))
                own = np.where(np.isnan(piece.finishes), finishes[chosen, None], piece.finishes)
                placed = piece.transforms @ transforms[chosen, None]
                yield piece._replace(transforms=placed.reshape(-1, 4, 4), finishes=own.reshape(-1, 8))

    def _prototype(self, prim: Usd.Prim, above: Inherited) -> Iterator[Piece]:
        own = inherit(prim, -1, above)
        for piece in self._pieces_of(prim, own):
            yield piece._replace(transforms=piece.transforms @ np.array(own.transform))
        for child in prim.GetFilteredChildren(IN_PROTOTYPE) if prim.GetTypeName() != "PointInstancer" else ():
            yield from self._prototype(child, own)


def faces_of(mesh: Usd.Prim, part: Usd.Prim, subsets: list[Usd.Prim]) -> Array:
    """A subset's faces; or for the mesh itself, those of no subset."""
    count = len(array_of(mesh, "faceVertexCounts", np.int32))
    if part == mesh:
        return np.setdiff1d(np.arange(count), np.concatenate([array_of(each, "indices", np.int32) for each in subsets]))
    faces = array_of(part, "indices", np.int32)
    if ((faces < 0) | (faces >= count)).any():
        raise Refusal(values.where(part), f"its indices go beyond its mesh's {count} faces", "export the mesh again")
    return faces
