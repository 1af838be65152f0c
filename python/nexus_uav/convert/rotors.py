"""Finding a robot's rotors, and giving them what its file does not."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from . import powertrain
from .layouts import number_rotors
from .notes import Notes, Refusal, Value, Values, estimated
from .powertrain import Duty
from .robot import UP, Array, Joint, Link, Robot, Rotor
from .sheet import INCH, Prop, Sheet

USUAL_THRUST_TO_WEIGHT = 2.5
UPRIGHT = 0.7  # the least cosine between a rotor's axis and the vertical
ROTOR_NAME = re.compile(r"(?<![a-z])(prop(eller)?|rotor)s?(?![a-z])(?!.*(guard|mount|arm|base))", re.IGNORECASE)


def spin_in(names: str) -> bool | None:
    """Whether they say that it turns clockwise."""
    found = set(re.findall(r"(?<![a-z])c?cw(?![a-z])", names.lower()))
    return found == {"cw"} if len(found) == 1 else None


def find_rotors(robot: Robot) -> None:
    """For a file with no motor plugins: the links that spin freely about the vertical, else those named as rotors."""
    parents = {joint.parent for joint in robot.joints}
    ends = [joint for joint in robot.joints if joint.child not in parents]
    free = [joint for joint in ends if joint.kind == "Revolute" and not joint.limits and abs(joint.axis[2]) > UPRIGHT]
    named = [joint for joint in ends if ROTOR_NAME.search(joint.child) and joint.kind in ("Fixed", "Revolute")]
    both = [joint for joint in free if ROTOR_NAME.search(joint.child)]
    for joint in next((each for each in (both, free, named) if len(each) >= 3), []):
        link = robot.links[joint.child]
        robot.notes.assume("these links are the rotors", link.name)
        robot.rotors.append(Rotor(link.name, spin_in(f"{link.name} {link.hint}"), drive=dict(robot.drive)))
        if joint.kind == "Fixed":
            joint.anchor, joint.axis, link.origin = link.centre, UP, link.centre


def order_rotors(rotors: Sequence[Rotor], hubs: Sequence[Array], sheet: Sheet, notes: Notes) -> None:
    """Spins that do not balance, as when one mesh draws every propeller, tell nothing."""
    spins = [rotor.clockwise for rotor in rotors]
    stated = all(rotor.channel is not None for rotor in rotors)
    has_spins = None not in spins and (stated or 2 * spins.count(True) == len(spins))
    source, usual = number_rotors(hubs, sheet.layout)
    if not stated:
        notes.assume(f"the rotors' channels {'' if has_spins else 'and spins '}are {source}")
    if has_spins and not stated:
        notes.assume("the rotors' spins are those in the names of their links or meshes")
    for rotor, (channel, clockwise) in zip(rotors, usual, strict=True):
        rotor.channel = rotor.channel if stated else channel
        rotor.clockwise = rotor.clockwise if has_spins else clockwise


def level_gaps(hubs: Sequence[Array]) -> tuple[float, bool]:
    """The least distance between neighbours that are not one above the other, and whether some are."""
    gaps = [float(np.linalg.norm((a - b)[:2])) for a, b in itertools.combinations(hubs, 2)]
    apart = [gap for gap in gaps if gap > 0.05 * max(gaps)]
    return min(apart, default=0), len(apart) < len(gaps)


def size_propeller(rotor: Rotor, sheet: Sheet, drawn: float, gap: float, notes: Notes) -> Prop:
    """`drawn` is the radius of its shapes, which may be a hub's alone."""
    if sheet.prop:
        if "nexus:ct" in rotor.drive:
            notes.leave_out("the file's propellers, for those of --prop")
        rotor.drive = {name: value for name, value in rotor.drive.items() if name.startswith("newton:")}
        return sheet.prop
    if "nexus:radius" not in rotor.drive:
        measured = 0.2 * gap < 2 * drawn < 1.5 * gap
        radius, how = (drawn, "the reach of its shapes") if measured else (0.4 * gap, "0.4 of the way to its neighbour")
        rotor.drive["nexus:radius"] = estimated(radius, how)
        notes.assume(f"propellers of {2 * radius / INCH:.0f} inches, by {how}; --prop gives others")
    return Prop(2 * rotor.drive["nexus:radius"].value)


def power_rotor(rotor: Rotor, sheet: Sheet, prop: Prop, duty: Duty, inertia: float, robot: Robot) -> None:
    if "nexus:ct" not in rotor.drive:
        robot.notes.assume("the propellers' thrust and torque, from their size")
    drive: Values = powertrain.propeller(prop, duty, rotor.drive)
    asked = sheet.kv or sheet.thrust_to_weight
    if "newton:velocityLimit" in drive and not asked:
        rotor.drive = drive | {"newton:kd": powertrain.servo_gain(drive, duty, inertia, rotor.lag)}
        return
    if drive.pop("newton:velocityLimit", None):
        robot.notes.leave_out("the file's motors, for those of the flags")
    if not asked and not robot.thrust_to_weight:
        robot.notes.assume(f"a thrust to weight of {USUAL_THRUST_TO_WEIGHT}; --thrust-to-weight or --kv gives another")
    robot.notes.assume("the motors' lag and torque, from their size")
    ratio = robot.thrust_to_weight or USUAL_THRUST_TO_WEIGHT
    rotor.drive = drive | powertrain.motor(sheet, drive, duty, inertia, ratio)


def _reach(link: Link, joint: Joint) -> float:
    spokes = [np.linalg.norm(np.cross(shape.corners() - joint.anchor, joint.axis), axis=1) for shape in link.shapes]
    return float(max((each.max() for each in spokes), default=0))


def _weigh_rotor(robot: Robot, rotor: Rotor, prop: Prop, duty: Duty) -> float:
    """Gives its inertia about its axis. A weightless one takes its mass from the base, which keeps the total."""
    link, axis, base = robot.links[rotor.link], robot.joint_of(rotor.link).axis, robot.links[robot.base]
    usual_mass, usual_inertia = powertrain.rotor_mass(prop.diameter, duty)
    if not link.mass:
        link.mass = min(float(f"{usual_mass:.3g}"), 0.2 * base.mass)
        link.why["mass"] = (
            "Estimated: a propeller and its motor's can, scaled from 35 g at 10 inches, or less if it is light."
        )
        arm = link.centre - base.centre
        lighter = base.inertia - link.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
        moments = np.linalg.eigvalsh(lighter)
        base.inertia = lighter if moments[0] > 0 and moments[2] < moments[0] + moments[1] else base.inertia
        base.mass -= link.mass
        base.why["mass"] = "Less the rotors' mass."
        robot.notes.assume("the rotors' mass, which is taken from the base's", link.name)
    axial = float(axis @ link.inertia @ axis)
    if rotor.slowdown > 1 and axial > link.mass * (prop.diameter / 2) ** 2:
        link.inertia, axial = link.inertia / rotor.slowdown, axial / rotor.slowdown
        robot.notes.assume("the file's rotor inertias are too large by rotorVelocitySlowdownSim", link.name)
    if axial <= 0:
        axial = usual_inertia
        link.inertia = axial * (0.53 * np.eye(3) + 0.47 * np.outer(axis, axis))
        link.why["inertia"] = "Estimated: scaled from 4.5e-5 at 10 inches as its mass and its diameter."
        robot.notes.assume("the rotors' inertia, from their size", link.name)
    return axial


def complete_rotors(robot: Robot, sheet: Sheet) -> None:
    joints = [robot.joint_of(rotor.link) for rotor in robot.rotors]
    hubs = [joint.anchor for joint in joints]
    gap, coaxial = level_gaps(hubs)
    if gap < 1e-3:
        raise Refusal(robot.source, "its rotors all lie at one point", "give their joints origins, in metres")
    order_rotors(robot.rotors, hubs, sheet, robot.notes)
    duty = Duty(robot.mass, len(hubs), coaxial)
    for rotor, joint in zip(robot.rotors, joints, strict=True):
        if joint.limits or joint.damping or joint.friction or joint.spring[0]:
            robot.notes.leave_out("the limits, damping, friction and springs of rotors' joints", joint.name)
        axis = joint.axis if (joint.axis[2] < 0) == rotor.clockwise else -joint.axis
        robot.joints = [each for each in robot.joints if each is not joint]
        robot.joints.append(Joint(joint.name, "Revolute", joint.parent, joint.child, joint.anchor, axis))
        prop = size_propeller(rotor, sheet, _reach(robot.links[rotor.link], joint), gap, robot.notes)
        power_rotor(rotor, sheet, prop, duty, _weigh_rotor(robot, rotor, prop, duty), robot)
    robot.battery = powertrain.battery(sheet, duty.mass)
    if robot.battery and not (sheet.cells and sheet.capacity):
        robot.notes.assume("the battery's size, from the mass; --cells and --capacity give it")


def channel_of(rotor: Rotor) -> Values:
    return {"nexus:channel": Value(rotor.channel)}
