"""Makes of a run's USD files one each for Blender's importer, which then draws what the built-in renderer does."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pxr import Plug, Sdf, Usd, UsdGeom, UsdShade, Vt

from nexus_uav.importer.compose import Composed
from nexus_uav.importer.files import Files
from nexus_uav.importer.values import schemas, value_of

Reals = NDArray[np.float64]
SHAPES = ("Cube", "Plane", "Sphere", "Capsule", "Capsule_1", "Cylinder", "Cylinder_1", "Cone")
SCHEMAS = Path(__file__).absolute().parents[1] / "schemas"
SIDES = 96  # which leave a round outline 0.05% of its radius short
PLAIN_COLOUR = (0.5, 0.5, 0.5)


def find_colour(prim: Usd.Prim) -> UsdGeom.Primvar | None:
    found = UsdGeom.PrimvarsAPI(prim).FindPrimvarWithInheritance("displayColor")
    return found if found and found.HasAuthoredValue() else None


def expand_instances(stage: Usd.Stage, chosen: Callable[[Usd.Prim], object]) -> None:
    while instances := [prim.GetPath() for prim in stage.Traverse() if prim.IsInstance() and chosen(prim)]:
        with Sdf.ChangeBlock():
            for path in instances:
                Sdf.CreatePrimInLayer(stage.GetSessionLayer(), path).instanceable = False


def compose(vehicle: str, scene: str, layers: Sequence[str]) -> tuple[Usd.Stage, Usd.Stage]:
    """Each as one layer that can be edited. The vehicle has no instances, since a body may lie in one."""
    Plug.Registry().RegisterPlugins([str(SCHEMAS / each) for each in ("newton", "nexus")])
    files = Files()
    pair = Composed(files, vehicle, layers), Composed(files, scene, layers)
    for own, other in (pair, pair[::-1]):
        own.leave_to(other)
        own.stage.SetEditTarget(own.stage.GetSessionLayer())
        for root in set(own.stage.GetPseudoRoot().GetChildren()) - set(own.roots):
            root.SetActive(False)
    expand_instances(pair[0].stage, lambda _: True)
    expand_instances(pair[1].stage, find_colour)  # Blender's instances inherit nothing
    return Usd.Stage.Open(pair[0].stage.Flatten()), Usd.Stage.Open(pair[1].stage.Flatten())


def profile(prim: Usd.Prim) -> list[Reals]:
    """A round shape's outline from the bottom up, as smooth runs of (radius, height, normal's angle over level)."""
    kind, half = prim.GetTypeName(), (value_of(prim, "height") or 0) / 2
    low, high = (value_of(prim, name if kind.endswith("_1") else "radius") for name in ("radiusBottom", "radiusTop"))
    high, quarter = 0 if kind == "Cone" else high, np.pi / 2
    if kind.startswith(("Sphere", "Capsule")):
        arc = np.linspace(0, quarter, SIDES // 4 + 1)
        ends = [(low, -half, arc - quarter), (high, half, arc)]
        return [np.vstack([np.c_[size * np.cos(at), z + size * np.sin(at), at] for size, z, at in ends])]
    lean = np.arctan2(low - high, 2 * half)
    runs = [(0, -half, low, -half, -quarter), (low, -half, high, half, lean), (high, half, 0, half, quarter)]
    return [np.array([(r0, z0, angle), (r1, z1, angle)]) for r0, z0, r1, z1, angle in runs]


def patches(prim: Usd.Prim) -> Iterator[tuple[Reals, Reals]]:
    """Grids of points and of normals, about the Z axis."""
    square = np.array([[(-1.0, -1, 0), (1, -1, 0)], [(-1, 1, 0), (1, 1, 0)]]) / 2
    up = np.broadcast_to((0.0, 0, 1), square.shape)
    if prim.GetTypeName() == "Plane":
        sides = (value_of(prim, "width"), value_of(prim, "length"))
        yield square * (*(sides if value_of(prim, "axis") == "Z" else sides[::-1]), 1), up
    elif prim.GetTypeName() == "Cube":
        for turn in (np.roll(np.diag([1, sign, sign]), shift, axis=1) for shift in range(3) for sign in (1, -1)):
            yield (square + up / 2) @ turn * value_of(prim, "size"), up @ turn
    else:
        around = np.linspace(0, 2 * np.pi, SIDES + 1)
        outward = np.c_[np.cos(around), np.sin(around), 0 * around]
        for radius, z, angle in (run.T[..., None, None] for run in profile(prim)):
            yield radius * outward + z * up[0, 0], np.cos(angle) * outward + np.sin(angle) * up[0, 0]


def make_mesh(prim: Usd.Prim) -> None:
    """Blender would give a round shape ten sides."""
    points, normals, quads, first = [], [], [], 0
    for grid, facing in patches(prim):
        index = first + np.arange(grid.size // 3).reshape(grid.shape[:2])
        quads.append(np.stack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]], axis=-1).ravel())
        points.append(grid.reshape(-1, 3))
        normals.append(facing.reshape(-1, 3))
        first += index.size
    shift = "ZXY".index(value_of(prim, "axis") or "Z")
    prim.SetTypeName("Mesh")
    mesh, corners = UsdGeom.Mesh(prim), np.concatenate(quads)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(np.roll(np.vstack(points), shift, axis=1)))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(np.roll(np.vstack(normals), shift, axis=1)))
    mesh.CreateFaceVertexCountsAttr([4] * (len(corners) // 4))
    mesh.CreateFaceVertexIndicesAttr(corners.tolist())
    mesh.CreateSubdivisionSchemeAttr("none")


def give_colour(prim: Usd.Prim, tinted: Sequence[Sdf.Path]) -> None:
    """Blender takes no displayColor from a parent. Under the `tinted` prototypes, each instance has its own."""
    found = find_colour(prim)
    colours = value_of(found.GetAttr().GetPrim(), "primvars:displayColor") if found else None
    if not colours and any(map(prim.GetPath().HasPrefix, tinted)):
        return
    if not found or not colours or found.GetAttr().GetPrim() != prim:
        UsdGeom.Gprim(prim).CreateDisplayColorPrimvar("constant").Set([colours[0] if colours else PLAIN_COLOUR])


def is_faceted(prim: Usd.Prim) -> bool:
    normals = value_of(prim, "normals") or value_of(prim, "primvars:normals")
    return value_of(prim, "subdivisionScheme") == "none" and not normals


def is_unseen(prim: Usd.Prim) -> bool:
    """Of a shape that only marks a place, as a sensor's does."""
    return prim.GetTypeName() in (*SHAPES, "Mesh") and "NewtonSiteAPI" in schemas(prim)


def write_for_blender(stage: Usd.Stage, path: str) -> None:
    """It edits the stage. Blender is to convert no units or axes, and to play no animation."""
    layer = stage.GetRootLayer()
    paths: list[Sdf.Path] = []
    layer.Traverse("/", paths.append)
    for attribute in filter(None, map(layer.GetAttributeAtPath, paths)):
        if times := layer.ListTimeSamplesForPath(attribute.path):
            if not attribute.HasDefaultValue():
                attribute.default = layer.QueryTimeSample(attribute.path, times[0])
            attribute.ClearInfo("timeSamples")
    prims = list(filter(None, map(stage.GetPrimAtPath, filter(Sdf.Path.IsPrimPath, paths))))
    instancers = (prim for prim in prims if prim.GetTypeName() == "PointInstancer" and find_colour(prim))
    tinted = [target for prim in instancers for target in prim.GetRelationship("prototypes").GetTargets()]
    for prim in prims:
        if is_unseen(prim):
            prim.SetTypeName("Xform")
        elif prim.GetTypeName() in (*SHAPES, "Mesh"):
            if prim.GetTypeName() != "Mesh":
                make_mesh(prim)
            if not UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]:
                give_colour(prim, tinted)
    UsdGeom.SetStageUpAxis(stage, "Z")
    UsdGeom.SetStageMetersPerUnit(stage, 1)
    layer.Export(path)
