"""From a robot as its file has it to one that flies."""

import numpy as np

from .design import add_rotors
from .layouts import layout_named
from .notes import Refusal, Value
from .robot import UP, Link, Robot, Shape, pose_of
from .rotors import complete_rotors, find_rotors
from .sheet import Prop, Sheet


def _find_root(robot: Robot) -> None:
    for joint in [each for each in robot.joints if each.parent == "world"]:
        robot.notes.leave_out("joints to the world, as a vehicle floats", joint.name)
        robot.joints = [each for each in robot.joints if each is not joint]
    robot.links.pop("world", None)
    parents: dict[str, str] = {}
    for joint in robot.joints:
        if lost := next((name for name in (joint.parent, joint.child) if name not in robot.links), None):
            raise Refusal(robot.source, f"the joint {joint.name} names no link {lost}", "correct that name")
        if joint.child in parents:
            wrong = f"the joint {joint.name} closes a loop at {joint.child}, which is not simulated"
            raise Refusal(robot.source, wrong, "remove one joint of the loop")
        parents[joint.child] = joint.parent
    roots = [name for name in robot.links if name not in parents]
    reached = roots[:1]
    for name in reached:
        reached += [child for child, parent in parents.items() if parent == name]
    if not reached:
        raise Refusal(robot.source, "it has no link that is the root of the others", "give it one, with no loops")
    if loose := [name for name in robot.links if name not in reached]:
        raise Refusal(robot.source, f"nothing joins {loose[0]} to {roots[0]}", "add a joint, or remove that link")
    robot.base = roots[0]


def _fold(robot: Robot, name: str) -> None:
    """Into its parent. One of the two is weightless."""
    joint = robot.joint_of(name)
    child, parent = robot.links.pop(name), robot.links[joint.parent]
    if child.mass:
        parent.mass, parent.centre, parent.inertia = child.mass, child.centre, child.inertia
    parent.shapes += child.shapes
    parent.sensors += child.sensors
    robot.joints = [each for each in robot.joints if each is not joint]
    for each in robot.joints:
        each.parent = parent.name if each.parent == name else each.parent
    robot.notes.assume("links on fixed joints are one with their parents where either is weightless", name)


def _fold_weightless(robot: Robot) -> None:
    rotors = {rotor.link for rotor in robot.rotors}
    fixed = [joint for joint in robot.joints if joint.kind == "Fixed" and joint.child not in rotors]
    for joint in sorted(fixed, key=lambda joint: -robot.links[joint.child].mass):
        if not robot.links[joint.child].mass:
            _fold(robot, joint.child)
    for joint in sorted(
        (each for each in fixed if each.child in robot.links), key=lambda j: -robot.links[j.child].mass
    ):
        if not robot.links[joint.parent].mass:
            _fold(robot, joint.child)


def _weigh_base(robot: Robot, sheet: Sheet) -> None:
    base = robot.links[robot.base]
    if sheet.mass:
        others = robot.mass - base.mass
        if sheet.mass <= others:
            raise Refusal(f"--mass {sheet.mass:g}", f"its other links weigh {others:.4g} kg", "give more than that")
        base.inertia = base.inertia * ((sheet.mass - others) / base.mass if base.mass else 0)
        base.mass = sheet.mass - others
        robot.notes.assume(f"{base.name} takes what --mass leaves, and its inertia follows")
    if not base.mass:
        raise Refusal(robot.source, f"it gives {base.name} no mass", "add --mass KG")


def _give_inertias(robot: Robot, span: float) -> None:
    """Every limb needs a mass and an inertia."""
    rotors = {rotor.link for rotor in robot.rotors}
    moving = [joint.child for joint in robot.joints if joint.kind != "Fixed" and joint.child not in rotors]
    for link in (robot.links[name] for name in (robot.base, *moving)):
        if not link.mass:
            link.mass, link.why["mass"] = 0.001 * robot.mass, "Estimated: a thousandth of the vehicle's."
            robot.notes.assume("weightless links that move have a thousandth of the vehicle's mass", link.name)
        if not link.inertia.any():
            shares = [0.04, 0.04, 0.07] if link.name == robot.base else [0.002] * 3
            link.inertia = link.mass * span**2 * np.diag(shares)
            link.why["inertia"] = "Estimated: usual for its mass and the vehicle's size."
            robot.notes.assume("an inertia that is usual for the mass and the size", link.name)


def _add_hull(robot: Robot, base: Link, span: float) -> None:
    if any(shape.collides for link in robot.links.values() for shape in link.shapes):
        return
    lowest = min(robot.joint_of(rotor.link).anchor[2] for rotor in robot.rotors)
    middle = base.centre + UP * min(0, lowest - base.centre[2])
    size = span * np.array([0.5, 0.5, 0.2])
    base.shapes.append(Shape("hull", "Cube", pose_of(middle), {"size": Value(1.0)}, size, drawn=False, collides=True))
    robot.notes.assume("a box to stand on, as it has no collisions")


def complete(robot: Robot, sheet: Sheet) -> None:
    _find_root(robot)
    for rotor in robot.rotors:
        if rotor.link not in robot.links or rotor.link == robot.base:
            raise Refusal(
                robot.source, f"a motor plugin turns {rotor.link}, which hangs on no joint", "correct its name"
            )
        if robot.links[rotor.link].up < 0.05:
            wrong = f"the motor of {rotor.link} does not push upward, and only multirotors are simulated"
            raise Refusal(robot.source, wrong, "remove its plugin, or turn its link's z up")
    if not robot.rotors:
        find_rotors(robot)
    _fold_weightless(robot)
    _weigh_base(robot, sheet)
    if robot.rotors and sheet.arm:
        raise Refusal("--arm", "the file places its own rotors", "leave out --arm and --wheelbase")
    if not robot.rotors:
        if not sheet.arm:
            remedy = "add --arm M, with --layout and --prop, or give it links named rotor or prop"
            raise Refusal(robot.source, "it has no motor plugins, and no three links that look like rotors", remedy)
        layout = sheet.layout or layout_named("quad-x")
        add_rotors(robot, layout, sheet.arm, sheet.prop or Prop(0.8 * sheet.arm * layout.spacing))
        for rotor in robot.rotors:
            rotor.drive = dict(robot.drive)
        robot.notes.assume(f"rotors in a {layout.name} round the base's centre of mass")
    complete_rotors(robot, sheet)
    for joint in (each for each in robot.joints if each.held and each.kind in ("Revolute", "Prismatic")):
        robot.notes.assume("a stiff drive holds each joint that the file actuates, which --at can aim", joint.name)
    base = robot.links[robot.base]
    span = 2 * max(float(np.linalg.norm((robot.links[each.link].centre - base.centre)[:2])) for each in robot.rotors)
    _give_inertias(robot, span)
    _add_hull(robot, base, span)
