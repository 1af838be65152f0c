"""Turns a composed stage into the model file's list of prims."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from pxr import Gf, Tf, Usd

from . import animation, values
from .compose import LIVE, Composed
from .errors import Refusal, Status, usd_reason
from .model_file import ModelFile

SHADING_TYPES = ("Shader", "NodeGraph")
THREE_ROWS = 3 * 4 * 8  # bytes of a matrix
Draw = Callable[[Usd.Prim, "Inherited"], None]  # is given each prim


class Inherited(NamedTuple):
    """What a prim hands to its children."""

    position: int
    transform: Gf.Matrix4d
    visible: bool
    purpose: str
    mover: str | None = None  # see animation.check

    @property
    def drawn(self) -> bool:
        return self.visible and self.purpose in ("default", "render")


def inherit(prim: Usd.Prim, position: int, above: Inherited) -> Inherited:
    visible = above.visible and values.value_of(prim, "visibility") != "invisible"
    purpose = values.value_of(prim, "purpose") if prim.GetAttribute("purpose").HasAuthoredValue() else above.purpose
    return Inherited(
        position, values.transform(prim, above.transform), visible, purpose, animation.check(prim, above.mover)
    )


def check_supported(prim: Usd.Prim) -> None:
    if prim.HasAuthoredMetadata("clips"):
        raise Refusal(values.where(prim), "takes values from clips", "flatten the file with usdcat", Status.UNSUPPORTED)
    if prim.GetTypeName() != "PointInstancer":
        return
    prototypes = map(prim.GetStage().GetPrimAtPath, prim.GetRelationship("prototypes").GetTargets())
    for top in filter(None, [prim, *prototypes]):
        for part in filter(values.is_simulated, Usd.PrimRange(top, Usd.TraverseInstanceProxies(Usd.PrimIsActive))):
            wrong = f"a PointInstancer cannot carry physics, as {part.GetPath()} does"
            raise Refusal(values.where(prim), wrong, "use instanceable references", Status.UNSUPPORTED)


class Flattener:
    def __init__(self, model: ModelFile, origin: Gf.Vec3d, draw: Draw | None) -> None:
        self.rows: list[list[object]] = []
        self._model = model
        self._origin = origin
        self._draw = draw
        self._meshes: dict[Usd.Prim, int] = {}

    def add_tree(self, prim: Usd.Prim, above: Inherited) -> None:
        if prim.GetTypeName() in SHADING_TYPES and not values.is_simulated(prim):
            return
        try:
            check_supported(prim)
            own = inherit(prim, len(self.rows), above)
            self.rows.append(self._row(prim, own, above.position))
            if self._draw:
                self._draw(prim, own)
        except Tf.ErrorException as error:
            raise Refusal(values.where(prim), usd_reason(error), "correct that prim") from None
        except UnicodeError:
            raise Refusal(values.where(prim), "holds text that is not UTF-8", "save the file as UTF-8") from None
        if prim.GetTypeName() != "PointInstancer":  # whose children are prototypes, and stand nowhere themselves
            for child in prim.GetFilteredChildren(LIVE):
                self.add_tree(child, own)

    def _row(self, prim: Usd.Prim, own: Inherited, parent: int) -> list[object]:
        # Shifted here and not at the root, which a prim that resets the transform stack would escape.
        placed = Gf.Matrix4d(own.transform).SetTranslateOnly(own.transform.ExtractTranslation() - self._origin)
        return [
            str(prim.GetPath()),
            prim.GetTypeName(),
            parent,
            values.schemas(prim),
            [self._model.add_property(entry) for entry in values.properties(prim, self._model)],
            self._model.add_array(bytes(memoryview(placed.GetTranspose()))[:THREE_ROWS]),
            own.drawn,
            self._mesh(prim) if prim.GetTypeName() == "Mesh" else -1,
        ]

    def _mesh(self, prim: Usd.Prim) -> int:
        from .mesh import read_mesh

        source = prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim
        if source not in self._meshes:
            self._meshes[source] = self._model.add_mesh(*read_mesh(prim))
        return self._meshes[source]


def flatten(
    composed: Composed, model: ModelFile, draw: Draw | None, start: Sequence[float] = (0, 0, 0)
) -> dict[str, object]:
    """Moves `start`, in metres on the world's Z-up axes, to the origin."""
    x, y, z = (metres / composed.unit("metersPerUnit") for metres in start)
    flattener = Flattener(model, Gf.Vec3d(x, z, -y) if composed.is_y_up() else Gf.Vec3d(x, y, z), draw)
    for root in composed.roots:
        flattener.add_tree(root, Inherited(-1, Gf.Matrix4d(1), True, "default"))
    root_path = composed.root_path()
    return {
        "file": composed.path,
        "metres_per_unit": composed.unit("metersPerUnit"),
        "kilograms_per_unit": composed.unit("kilogramsPerUnit"),
        "y_up": composed.is_y_up(),
        "root": next((position for position, row in enumerate(flattener.rows) if row[0] == root_path), -1),
        "prims": flattener.rows,
    }
