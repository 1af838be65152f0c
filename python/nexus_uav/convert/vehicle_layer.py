"""A robot as USD. No body is turned: each sits at its link's origin, on the vehicle's axes."""

import math

import numpy as np
from pxr import Sdf

from . import powertrain
from .layer import Layer, aim, apply, define, free_name, paint, place, put, quaternion, tidy
from .notes import Value, Values
from .robot import Array, Joint, Link, Robot, Rotor, Shape, z_toward
from .rotors import channel_of

PX4_SENSORS = ("Imu", "Mag", "Baro", "Gps")
PX4_ROTORS = range(4, 13)
BUNDLED_HOVER = 520  # rad/s, at which the bundled IMU's vibration is usual
ROTOR_SCHEMAS = ["NexusPropellerAPI", "NexusEscAPI"]
SERVO_SCHEMAS = ["NewtonPIDControlAPI", "NewtonDCMotorClampingAPI"]
HOLD = 100  # rad/s: the bandwidth of a joint that an actuator holds


def add_controller(root: Sdf.PrimSpec, rotors: int) -> None:
    put(root, {"nexus:bodyAxes": Value("FLU")})
    define(root, "Controller", "Scope", ["NexusPx4API_1" if rotors in PX4_ROTORS else "NexusPidAPI"])
    if rotors in PX4_ROTORS:
        define(root, "Px4Sitl", "Scope", ["NexusPx4SitlAPI"], {"nexus:airframe": Value("auto")})


def add_equipment(layer: Layer, base: Sdf.PrimSpec, robot: Robot, mass: float, taken: list[str]) -> None:
    """The battery, and the bundled sensors where PX4 would miss one. Their names keep clear of those `taken`."""
    schemas = {sensor.schemas[0] for link in robot.steady_links() for sensor in link.sensors}
    speed = powertrain.hover_speed(robot.rotors[0].drive, powertrain.Duty(mass, len(robot.rotors)))
    for name in (each for each in PX4_SENSORS if f"Nexus{each}API" not in schemas):
        sensor = layer.copy_part(name, base.path.AppendChild(free_name(name, taken)))
        sensor.comment = "Estimated: errors that are typical of its kind."
        robot.notes.assume("sensors with typical errors, at the base's origin", name)
        for attribute, power in (("nexus:accVibration", 2), ("nexus:gyroVibration", 1)) * (name == "Imu"):
            usual = sensor.attributes[attribute].default
            sensor.attributes[attribute].default = tuple(
                float(f"{v * (BUNDLED_HOVER / speed) ** power:.3g}") for v in usual
            )
    if robot.battery:
        define(base, free_name("battery", taken), "Xform", ["NexusBatteryAPI"], robot.battery)


def add_drive(layer: Layer, rotor: Rotor, body: Sdf.PrimSpec, joint: Sdf.Path, home: Sdf.PrimSpec) -> None:
    """A speed servo's prim goes under `home`."""
    servo = {name: value for name, value in rotor.drive.items() if name.startswith("newton:")}
    own = {name: value for name, value in rotor.drive.items() if name not in servo}
    layer.share(body, "Rotor", [], own)
    apply(body, ROTOR_SCHEMAS + ["NexusMotorAPI"] * (not servo))  # a sublayer's own list would hide a class's
    put(body, channel_of(rotor))
    body.comment = f"It turns {'clockwise' if rotor.clockwise else 'counter-clockwise'}, seen from above."
    if servo:
        motor = define(home, f"{body.name}_motor", "NewtonActuator")
        layer.share(motor, "Motor", SERVO_SCHEMAS, servo)
        aim(motor, "newton:targets", joint)


def _mass_values(link: Link) -> Values:
    moments, axes = np.diag(link.inertia), None
    if np.abs(link.inertia - np.diag(moments)).max() > 1e-7 * np.abs(moments).max():
        moments, axes = np.linalg.eigh(link.inertia)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
    digits = 4 if "inertia" in link.why else 7
    moments_written = tuple(float(f"{each:.{digits}g}") for each in moments)
    values = {
        "physics:mass": Value(link.mass, link.why.get("mass", "")),
        "physics:centerOfMass": Value(tidy(link.centre - link.origin)),
        "physics:diagonalInertia": Value(moments_written, link.why.get("inertia", "")),
    }
    return values if axes is None else values | {"physics:principalAxes": Value(quaternion(axes))}


def _add_shape(layer: Layer, body: Sdf.PrimSpec, shape: Shape, origin: Array) -> None:
    schemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"][: shape.collides * (1 + bool(shape.piece))]
    prim = define(body, shape.name, shape.kind, schemas, shape.values)
    place(prim, shape.pose[:3, 3] - origin, shape.pose[:3, :3], shape.scale)
    paint(prim, shape.colour)
    if not shape.drawn:
        put(prim, {"purpose": Value("guide")})
    if shape.part:
        layer.use_part(prim, shape.part)
    if shape.piece:
        layer.use_piece(prim, shape.piece)
        put(prim, {"physics:approximation": Value("convexHull")} if shape.collides else {})


def _add_body(layer: Layer, root: Sdf.PrimSpec, robot: Robot, link: Link) -> Sdf.PrimSpec:
    schemas, values = ["PhysicsRigidBodyAPI", "PhysicsMassAPI"], _mass_values(link)
    if link.name == robot.base:
        schemas += ["PhysicsArticulationRootAPI"] + ["NexusDragAPI"] * bool(robot.drag)
        values |= robot.drag
    if any(rotor.link == link.name for rotor in robot.rotors):
        body = define(root, link.name, "Xform")
        layer.share(body, "RotorMass", schemas, values)
    else:
        body = define(root, link.name, "Xform", schemas, values)
    place(body, link.origin)
    for sensor in link.sensors:
        size = {"radius": Value(0.005)} if sensor.kind == "Sphere" else {}
        prim = define(body, sensor.name, sensor.kind, sensor.schemas, size | sensor.values)
        place(prim, sensor.pose[:3, 3] - link.origin, sensor.pose[:3, :3])
    if link.name == robot.base:
        add_equipment(layer, body, robot, robot.mass, list(body.nameChildren.keys()))
    for shape in link.shapes:
        _add_shape(layer, body, shape, link.origin)
    return body


def _drive_values(joint: Joint, unit: float) -> Values:
    stiffness, rest = joint.spring
    if joint.held:
        why = f"Estimated: a servo of {HOLD} rad/s."
        gains = {"type": Value("acceleration"), "stiffness": Value(HOLD**2.0, why), "damping": Value(2.0 * HOLD)}
        return gains | ({"maxForce": Value(joint.effort)} if joint.effort > 0 else {})
    return {"stiffness": Value(stiffness / unit), "targetPosition": Value(rest * unit)} if stiffness else {}


def _add_joint_laws(prim: Sdf.PrimSpec, joint: Joint) -> None:
    unit, freedom = (math.degrees(1), "angular") if joint.kind == "Revolute" else (1.0, "linear")
    if joint.limits:
        put(prim, {"physics:lowerLimit": Value(joint.limits[0] * unit)})
        put(prim, {"physics:upperLimit": Value(joint.limits[1] * unit)})
    losses = {"newton:damping": joint.damping / unit, "newton:friction": joint.friction}
    _, offset, multiplier = joint.mimic or ("", 0, 0)
    mimic = {"newton:mimicCoef0": Value(offset * unit), "newton:mimicCoef1": Value(multiplier)}
    drive = {f"drive:{freedom}:physics:{name}": value for name, value in _drive_values(joint, unit).items()}
    laws = {
        "NewtonJointAPI": {name: Value(value) for name, value in losses.items() if value},
        f"PhysicsDriveAPI:{freedom}": drive,
        "NewtonMimicAPI": mimic if joint.mimic else {},
    }
    for values in laws.values():
        put(prim, values)
    if any(laws.values()):
        apply(prim, [schema for schema, values in laws.items() if values])


def _add_joint(home: Sdf.PrimSpec, robot: Robot, joint: Joint, bodies: dict[str, Sdf.PrimSpec]) -> Sdf.PrimSpec:
    prim = define(home, joint.name, f"Physics{joint.kind}Joint")
    has_axis = joint.kind in ("Revolute", "Prismatic")
    for side, name in enumerate((joint.parent, joint.child)):
        aim(prim, f"physics:body{side}", bodies[name].path)
        if any(offset := tidy(joint.anchor - robot.links[name].origin)):
            put(prim, {f"physics:localPos{side}": Value(offset)})
        if has_axis and tidy(joint.axis) != (0, 0, 1):
            put(prim, {f"physics:localRot{side}": Value(quaternion(z_toward(joint.axis)))})
    if has_axis:
        put(prim, {"physics:axis": Value("Z")})
        _add_joint_laws(prim, joint)
    return prim


def _pick_sensors(root: Sdf.PrimSpec, bodies: list[Sdf.PrimSpec], robot: Robot) -> None:
    """Of several of a kind, PX4 takes the first, and the base's come first."""
    controller = root.nameChildren["Controller"]
    prims = [prim for body in bodies for prim in body.nameChildren]
    for kind in PX4_SENSORS if len(robot.rotors) in PX4_ROTORS else ():
        alike = [prim for prim in prims if f"Nexus{kind}API" in prim.GetInfo("apiSchemas").prependedItems]
        if len(alike) > 1:
            aim(controller, f"nexus:inputs:{kind.lower()}", alike[0].path)
            robot.notes.assume("of several sensors of a kind, PX4 reads the first", alike[0].name)


def write_robot(layer: Layer, robot: Robot) -> None:
    root = layer.begin(["NexusVehicleAPI"])
    add_controller(root, len(robot.rotors))
    links = ({link.name: link for link in robot.steady_links()} | robot.links).values()
    bodies = {link.name: _add_body(layer, root, robot, link) for link in links}
    _pick_sensors(root, list(bodies.values()), robot)
    home = define(root, "Physics", "Scope")
    joints = {joint.child: _add_joint(home, robot, joint, bodies) for joint in robot.joints}
    by_name = {joint.name: joints[joint.child] for joint in robot.joints}
    for joint in robot.joints:
        if joint.mimic and joint.mimic[0] in by_name:
            aim(joints[joint.child], "newton:mimicJoint", by_name[joint.mimic[0]].path)
    for rotor in robot.rotors:
        add_drive(layer, rotor, bodies[rotor.link], joints[rotor.link].path, home)
    layer.add_used_parts()
