"""Reading a URDF."""

from pathlib import Path
from xml.etree.ElementTree import Element

from . import gazebo
from .finder import Finder
from .links import LinkReader, colour_in
from .markup import PLACE, mistake, needed, number, numbers, text
from .notes import Value
from .robot import Array, Robot, pose_of, roll_pitch_yaw

READ = {"link", "joint", "material", "gazebo", "properties", "transmission", "ros2_control"}


def _origin(element: Element | None) -> Array:
    return pose_of(numbers(element, "origin@xyz", (0, 0, 0)), roll_pitch_yaw(numbers(element, "origin@rpy", (0, 0, 0))))


def _link_poses(root: Element) -> dict[str, Array]:
    """With every joint at zero. A link that no root reaches stays at the origin, and is refused later."""
    below: dict[str, list[Element]] = {}
    for joint in root.findall("joint"):
        below.setdefault(needed(joint, "parent@link"), []).append(joint)
    children = {needed(joint, "child@link") for joint in root.findall("joint")}
    reached = [name for name in below if name not in children]
    poses = {name: pose_of() for name in reached}
    for name in reached:
        for joint in below.get(name, []):
            if (child := needed(joint, "child@link")) not in poses:
                poses[child] = poses[name] @ _origin(joint)
                reached.append(child)
    return poses


def _read_properties(robot: Robot, properties: Element) -> None:
    """gym-pybullet-drones' own element, whose constants are for each rpm^2."""
    thrust, torque, radius = (number(properties, f"@{name}") for name in ("kf", "km", "prop_radius"))
    if thrust > 0:
        robot.drive["nexus:ct"] = Value(thrust, "The file's kf.")
    if thrust > 0 and torque > 0:
        robot.drive["nexus:cd"] = Value(torque / thrust, "The file's km over its kf.")
    if radius > 0:
        robot.drive["nexus:radius"] = Value(radius)
    robot.thrust_to_weight = max(number(properties, "@thrust2weight"), 0) or None
    for name in properties.attrib:
        if name not in (PLACE, "kf", "km", "prop_radius", "thrust2weight", "arm"):
            robot.notes.leave_out("of <properties>", name)


def _read_gazebo(robot: Robot, block: Element, poses: dict[str, Array]) -> None:
    name = text(block, "@reference")
    for element in block:
        if element.tag == "plugin":
            gazebo.add_plugin(robot, element, "")
        elif element.tag == "sensor" and name in robot.links:
            pose = poses.get(name, pose_of()) @ gazebo.own_pose(element)
            gazebo.add_sensor(robot.links[name], element, pose, robot.notes)
        elif element.tag == "sensor":
            raise mistake(block, f'its sensor\'s reference, "{name}", is no link', "name one")
        else:
            robot.notes.leave_out("of <gazebo>", f"<{element.tag}>")


def read_urdf(path: Path, root: Element, finder: Finder) -> Robot:
    robot, poses = Robot(str(path)), _link_poses(root)
    reader = LinkReader(robot, finder, is_urdf=True)
    colours = {text(each, "@name"): rgb for each in root.iter("material") if (rgb := colour_in(each, "color@rgba"))}
    for element in root.findall("link"):
        pose, inertial = poses.get(needed(element, "@name"), pose_of()), element.find("inertial")
        link = reader.add_link(element, needed(element, "@name"), pose)
        reader.weigh(link, inertial, pose @ _origin(inertial), 0)
        for shape in element.findall("visual") + element.findall("collision"):
            colour = colour_in(shape, "material/color@rgba") or colours.get(text(shape, "material@name"))
            reader.add_shape(link, shape, pose @ _origin(shape), colour, path)
            if texture := text(shape, "material/texture@filename"):
                robot.notes.leave_out("materials' textures and scripts", texture)
    for element in root.findall("joint"):
        ends = [needed(element, "parent@link"), needed(element, "child@link")]
        if text(element, "@type") == "floating" and ends[0] == "world":
            element.set("type", "fixed")
        pose = poses.get(ends[1], pose_of())
        axis = pose[:3, :3] @ numbers(element, "axis@xyz", (1, 0, 0))
        reader.add_joint(element, needed(element, "@name"), ends, pose[:3, 3], axis)
    for element in root.findall("transmission/joint") + root.findall("ros2_control/joint[command_interface]"):
        gazebo.hold_joint(robot, text(element, "@name"))
    for element in root:
        if element.tag == "properties":
            _read_properties(robot, element)
        elif element.tag == "gazebo":
            _read_gazebo(robot, element, poses)
        elif element.tag not in READ:
            robot.notes.leave_out("elements", f"<{element.tag}>")
    return robot
