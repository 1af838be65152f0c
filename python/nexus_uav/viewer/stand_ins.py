"""Plain shapes for what a physics-only file simulates but does not draw."""

import numpy as np

from . import meshes
from .feed import Head
from .model import Model, Prim

BLADES = (1, 0.13, 0.025)  # a propeller's half length, width and thickness, in its radii
REACH = 0.42  # a propeller's radius, as a share of the way to the next rotor
LONE_RADIUS = 0.1  # m
COAXIAL = 0.01  # m
NARROWEST_GROUND = 10  # m; a shape as wide both ways is taken for the scene's own ground
GROUND_WIDTH, GROUND_HEIGHT = 2000, -0.03  # m; below the grid
GRASS = (0.15, 0.22, 0.11)  # linear


def _is_drawn(prim: Prim) -> bool:
    return prim.drawn and prim.type in meshes.SHAPE_TYPES


def propellers(model: Model, head: Head) -> list[Prim]:
    """One for each rotor with no drawn shape."""
    paths = {body.prim for body in head.bodies if body.rotor}
    rotors = [prim for prim in model.vehicle if prim.path in paths]
    drawn = [f"{prim.path}/" for prim in model.vehicle if _is_drawn(prim)]
    to_base = head.bodies[0].stage_to_body
    hubs = np.array([(to_base @ rotor.transform)[:, 3] for rotor in rotors]).reshape(-1, 3)
    made = []
    for rotor in rotors:
        if any(path.startswith(f"{rotor.path}/") for path in drawn):
            continue
        place = to_base @ rotor.transform
        scales = np.linalg.norm(place[:, :3], axis=0)
        gaps = np.linalg.norm(np.cross(hubs - place[:, 3], place[:, 2] / scales[2]), axis=1)  # across its axis
        radius = min(REACH * gaps[gaps > COAXIAL], default=LONE_RADIUS)
        transform = rotor.transform @ np.diag([*(radius * np.array(BLADES) / scales), 1])
        made.append(Prim(f"{rotor.path}/propeller", "Sphere", rotor, [], {"radius": [1]}, transform, True, -1))
    return made


def _spans_a_ground(model: Model, prim: Prim) -> bool:
    points = meshes.placed(meshes.mesh_of(model, prim), model.scene_to_world @ prim.transform).points
    return len(points) > 0 and bool(np.ptp(points[:, :2], axis=0).min() >= NARROWEST_GROUND)


def ground(model: Model) -> list[Prim]:
    """The plane that every run has, unless the scene draws a ground."""
    if any(_is_drawn(prim) and _spans_a_ground(model, prim) for prim in model.scene):
        return []
    transform = np.linalg.inv(np.vstack([model.scene_to_world, (0, 0, 0, 1)]))
    transform[:, 3] = transform @ (0, 0, GROUND_HEIGHT, 1)
    values = {"width": [GROUND_WIDTH], "length": [GROUND_WIDTH], "primvars:displayColor": GRASS}
    return [Prim("/plain-ground", "Plane", None, [], values, transform, True, -1)]  # a name that no prim can have
