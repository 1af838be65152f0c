"""A mesh as a scene."""

from pathlib import Path

import numpy as np
from pxr import Sdf

from .layer import Layer, Names, define, paint, place, put
from .meshes import Mesh, joined, read_mesh
from .notes import Notes, Refusal, Value
from .robot import Piece
from .sheet import LENGTHS

EMPTY = Path(__file__).parents[1] / "assets/scenes/empty.usda"
USUAL_SIZES = 0.5, 1000  # m: outside these, a mesh whose format has no unit must be given one
FLOOR = 0.02  # m: what lies within this of z = 0 is on the ground
Y_TO_Z = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])


def _in_world(path: Path, mesh: Mesh, up: str | None, units: str | None, notes: Notes) -> list[Piece]:
    if not (up := up or mesh.up):
        up = "y" if path.suffix.lower() == ".obj" else "z"
        notes.assume(f"its {up} axis is up, as is usual for {path.suffix[1:].upper()}; --up gives the other")
    unit = LENGTHS[units] if units else mesh.unit
    if unit is None:
        size = np.ptp(np.vstack([piece.points for piece in mesh.pieces]), axis=0).max()
        if not USUAL_SIZES[0] <= size <= USUAL_SIZES[1]:
            wrong = f"it is {size:.6g} units across, and does not say what they are"
            raise Refusal(path, wrong, f"add --units, with one of: {', '.join(LENGTHS)}")
        notes.assume("its lengths are in metres; --units gives another")
    turn = (Y_TO_Z if up == "y" else np.eye(3)) * (unit or 1)
    return [piece._replace(points=piece.points @ turn.T) for piece in mesh.pieces]


def _top_at_origin(whole: Piece) -> float:
    """The highest surface on the z axis."""
    a, b, c = whole.points[whole.triangles].transpose(1, 0, 2)
    shares = np.array([p[:, 0] * q[:, 1] - p[:, 1] * q[:, 0] for p, q in ((b, c), (c, a), (a, b))])
    area = shares.sum(axis=0)
    over = (np.abs(area) > 1e-12) & (shares * area >= 0).all(axis=0)
    heights = (shares * [a[:, 2], b[:, 2], c[:, 2]]).sum(axis=0)[over] / area[over]
    return float(heights.max(initial=-np.inf))


def write_scene(layer: Layer, path: Path, up: str | None, units: str | None, notes: Notes) -> tuple[str, float]:
    """Gives a summary, and the height at which a vehicle stands at the origin."""
    pieces = _in_world(path, read_mesh(path, notes), up, units, notes)
    whole, root, empty = joined("", pieces), layer.begin(), Sdf.Layer.OpenAsAnonymous(str(EMPTY))
    origin = empty.GetAttributeAtPath("/empty/PhysicsScene.nexus:geodeticOrigin").default
    scene = define(root, "PhysicsScene", "PhysicsScene", ["NexusSceneAPI"])
    put(scene, {"nexus:geodeticOrigin": Value(origin, "Assumed. Latitude, longitude, and metres over the sea.")})
    notes.assume("it lies where the scene `empty` does, with x north; nexus:geodeticOrigin moves it")
    notes.assume("every triangle is an obstacle")
    ground = float(whole.points[:, 2].min())
    if ground < -FLOOR:
        put(scene, {"nexus:ground": Value(False)})
        plane = define(root, "ground", "Plane", ["PhysicsCollisionAPI"], {"purpose": Value("guide")})
        place(plane, np.array([0, 0, ground]))
        notes.assume(f"the ground is at its lowest point, z = {ground:.4g} m")
    names = Names(root.nameChildren.keys())
    for piece in pieces:
        prim = define(root, piece.name, "Mesh", ["PhysicsCollisionAPI"], names=names)
        layer.use_piece(prim, piece)
        paint(prim, piece.colour)
    size = " x ".join(f"{each:.4g}" for each in np.ptp(whole.points, axis=0))
    height = max(_top_at_origin(whole), ground if ground < -FLOOR else 0)
    count = len(whole.triangles)
    return f"{count} triangle{'s' * (count > 1)}, {size} m north, west and up", height * (abs(height) > FLOOR)
