"""Writes multirotors as .usda files: SI, forward-right-down, quaternions (w, x, y, z).

The base is /vehicle/base. Rotor i is /vehicle/rotor{i}, on channel i, with /vehicle/joint{i} and /vehicle/motor{i}.
"""

from dataclasses import dataclass

import numpy as np

G = 9.81
RPM = 30 / np.pi  # for each rad/s
BODY = ("PhysicsRigidBodyAPI", "PhysicsMassAPI")


@dataclass
class Rotor:
    position: tuple
    axis: tuple  # it turns positively about this, and its thrust points up along it
    mass: float = 0.016
    inertia: float = 2.65e-5  # about the axis; that of a disc across it
    ct: float = 9.4e-8
    cd: float = 0.016
    aero_h: float = 0
    aero_hforce: float = 0
    kd: float = 0.0015
    top_speed: float = 1300
    stall_torque: float = 1.5
    max_torque: float = 0.6


def text(value):
    if np.ndim(value) == 0:
        return repr(float(value))
    return "(" + ", ".join(map(text, value)) + ")"


def turn(axis, degrees):
    half = np.radians(degrees) / 2
    return (np.cos(half), *(np.sin(half) * np.divide(axis, np.linalg.norm(axis))))


def z_onto(axis):
    """The shortest turn that takes +Z onto an axis."""
    x, y, z = np.divide(axis, np.linalg.norm(axis))
    return turn((-y, x, 0) if x or y else (1, 0, 0), np.degrees(np.arccos(z)))


def prim(kind, name, *lines, schemas=(), at=None, orient=None, scale=None):
    """`lines` are properties and child prims, as text."""
    ops = [("double3", "translate", at), ("quatd", "orient", orient), ("double3", "scale", scale)]
    ops = [op for op in ops if op[2] is not None]
    placement = [f"{held} xformOp:{op} = {text(value)}" for held, op, value in ops]
    if ops:
        placement.append(f"uniform token[] xformOpOrder = {[f'xformOp:{op}' for _, op, _ in ops]}")
    applied = f" (prepend apiSchemas = {list(schemas)})" if schemas else ""
    return "\n".join([f'def {kind} "{name}"{applied}', "{", *placement, *lines, "}"])


def collider(kind, name, *lines, **placement):
    return prim(kind, name, *lines, schemas=["PhysicsCollisionAPI"], **placement)


def box(size, name="hull", **placement):
    return collider("Cube", name, "double size = 1", scale=size, **placement)


def sensor(kind, *lines, name=None, **placement):
    """`kind` is Imu, Mag, Baro or Gps."""
    return prim("Sphere", name or kind, "double radius = 0.001", *lines, schemas=[f"Nexus{kind}API"], **placement)


def mass_lines(mass=None, inertia=None, centre=None):
    values = {
        "float physics:mass": mass,
        "float3 physics:diagonalInertia": inertia,
        "point3f physics:centerOfMass": centre,
    }
    return [f"{name} = {text(value)}" for name, value in values.items() if value is not None]


def joint(kind, name, child, at, orient, *lines):
    ends = ["rel physics:body0 = </vehicle/base>", f"rel physics:body1 = </vehicle/{child}>"]
    frame = [f"point3f physics:localPos0 = {text(at)}", f"quatf physics:localRot0 = {text(orient)}"]
    return prim(f"Physics{kind}Joint", name, *ends, *frame, *lines)


def fixed_body(name, mass, inertia, at, *lines, orient=(1, 0, 0, 0)):
    """A payload, for `extras`."""
    body = prim("Xform", name, *mass_lines(mass, inertia), *lines, schemas=BODY, at=at, orient=orient)
    return body + "\n" + joint("Fixed", f"{name}_joint", name, at, orient)


def ring(count=4, arm=0.25, cant=0.0, height=0.0, **values):
    """Evenly spaced rotors that turn alternate ways, each leaning `cant` degrees along the ring to help its yaw."""
    rotors = []
    for i in range(count):
        angle, way, lean = 2 * np.pi * (i + 0.5) / count, (-1) ** i, np.radians(cant)
        along = np.array([-np.sin(angle), np.cos(angle), 0])
        axis = np.sin(lean) * along - way * np.cos(lean) * np.array([0, 0, 1])
        rotors.append(Rotor((arm * np.cos(angle), arm * np.sin(angle), -height), tuple(axis), **values))
    return rotors


def rotor_prims(i, rotor):
    orient = z_onto(rotor.axis)
    propeller = {"ct": rotor.ct, "cd": rotor.cd, "aeroH": rotor.aero_h, "aeroHforce": rotor.aero_hforce}
    motor = {
        "kd": rotor.kd,
        "velocityLimit": rotor.top_speed,
        "saturationEffort": rotor.stall_torque,
        "maxMotorEffort": rotor.max_torque,
    }
    yield prim(
        "Xform",
        f"rotor{i}",
        *mass_lines(rotor.mass, np.multiply(rotor.inertia, (0.5, 0.5, 1))),
        *(f"float nexus:{name} = {text(value)}" for name, value in propeller.items()),
        f"int nexus:channel = {i}",
        schemas=[*BODY, "NexusPropellerAPI", "NexusEscAPI"],
        at=rotor.position,
        orient=orient,
    )
    yield joint("Revolute", f"joint{i}", f"rotor{i}", rotor.position, orient, 'uniform token physics:axis = "Z"')
    yield prim(
        "NewtonActuator",
        f"motor{i}",
        f"rel newton:targets = </vehicle/joint{i}>",
        *(f"float newton:{name} = {text(value)}" for name, value in motor.items()),
        schemas=["NewtonPIDControlAPI", "NewtonDCMotorClampingAPI"],
    )


def write_stage(path, *prims, metadata=("metersPerUnit = 1", 'upAxis = "Z"')):
    """`prims` go under /vehicle."""
    path.write_text(
        "\n".join(["#usda 1.0", "(", 'defaultPrim = "vehicle"', *metadata, ")", prim("Xform", "vehicle", *prims), ""])
    )
    return path


def write_vehicle(
    path,
    mass=2.0,
    inertia=(0.02, 0.025, 0.04),
    centre=None,
    rotors=None,
    colliders=None,
    sensors=(),
    base=(),
    extras=(),
):
    """Mass, inertia and centre are the base's alone. `base` holds more of its lines, and `extras` more prims."""
    rotors = ring() if rotors is None else rotors
    colliders = [box((0.3, 0.3, 0.12))] if colliders is None else colliders
    lines = [*mass_lines(mass, inertia, centre), *base, *colliders, *sensors]
    body = prim("Xform", "base", *lines, schemas=[*BODY, "PhysicsArticulationRootAPI"])
    return write_stage(path, body, *(each for i, rotor in enumerate(rotors) for each in rotor_prims(i, rotor)), *extras)


def write_controls(path, rows):
    """Each row is a time, then a command for each channel."""
    header = ",".join(["t", *(f"u{i}" for i in range(len(rows[0]) - 1))])
    np.savetxt(path, rows, delimiter=",", header=header, comments="", fmt="%.9g")
    return path
