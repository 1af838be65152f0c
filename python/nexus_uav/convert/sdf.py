"""Reading a Gazebo model, with those that it includes. A nested model's names start with its own and "::"."""

from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from . import gazebo
from .finder import Finder, model_file
from .links import LinkReader, colour_in
from .markup import flag, mistake, needed, numbers, read_xml, text
from .robot import Array, Link, Robot, pose_of

MOST_MODELS = 100
MOST_FRAME_DEPTH = 200
OF_A_MODEL = {"link", "joint", "frame", "plugin", "model", "include", "pose", "static", "self_collide", "enable_wind"}
OF_A_LINK = {"pose", "inertial", "visual", "collision", "sensor", "gravity", "self_collide", "enable_wind", "kinematic"}


class Scope(NamedTuple):
    prefix: str
    frame: str  # its model's
    file: Path
    version: str

    def name(self, local: str) -> str:
        return self.frame if local == "__model__" else local if local == "world" else self.prefix + local


class Frame(NamedTuple):
    element: Element
    against: str  # the frame that its pose is in
    rides: str = ""  # the frame that it is attached to; a link's is empty


def _against(element: Element, scope: Scope, default: str) -> str:
    local = text(element, "pose@relative_to") or text(element, "pose@frame")
    return scope.name(local) if local else default


def _model_in(root: Element) -> Element:
    models = root.findall("model")
    if root.tag != "sdf" or len(models) != 1:
        what = "a world" if root.find("world") is not None else "not one SDF model"
        raise mistake(root, f"it is {what}", "name the file of one <model>, or a mesh for a scene")
    return models[0]


class _Reader:
    def __init__(self, robot: Robot, finder: Finder) -> None:
        self.robot, self.finder, self.links = robot, finder, LinkReader(robot, finder, is_urdf=False)
        self.frames: dict[str, Frame] = {}
        self.poses: dict[str, Array] = {"": pose_of(), "world": pose_of()}
        self.parts: list[tuple[Element, Scope]] = []
        self.model_count = 0

    def gather(self, model: Element, scope: Scope, above: tuple[Path, ...]) -> None:
        self.model_count += 1
        if self.model_count > MOST_MODELS:
            raise mistake(model, f"there are over {MOST_MODELS} models within models", "include fewer")
        for element in model:
            if element.tag == "include":
                self._include(element, scope, above)
            elif element.tag == "model":
                self._nest(element, element, scope, scope, above)
            elif element.tag in ("link", "joint", "frame"):
                self._add_frame(element, scope)
            elif element.tag not in OF_A_MODEL:
                self.robot.notes.leave_out("elements", f"<{element.tag}>")
            self.parts.append((element, scope))

    def _add_frame(self, element: Element, scope: Scope) -> None:
        attached = needed(element, "child") if element.tag == "joint" else text(element, "@attached_to", "__model__")
        rides = "" if element.tag == "link" else scope.name(attached)
        frame, name = Frame(element, _against(element, scope, rides or scope.frame), rides), needed(element, "@name")
        # Before SDF 1.7, a joint could have its link's name.
        if element.tag == "link" or scope.name(name) not in self.frames:
            self.frames[scope.name(name)] = frame

    def _include(self, include: Element, scope: Scope, above: tuple[Path, ...]) -> None:
        uri = needed(include, "uri")
        found = self.finder.find(uri if "/" in uri else f"model://{uri}", scope.file) or self.finder.find(
            uri, scope.file
        )
        if found is None:
            raise mistake(
                include, f"{uri} is not on this machine, and nothing is fetched", "give its folder with --path"
            )
        path = model_file(found)
        if path.resolve() in above:
            raise mistake(include, f"{uri} includes itself", "remove this <include>")
        if unread := [each.tag for each in include if each.tag in ("placement_frame", "experimental:params")]:
            raise mistake(include, f"its <{unread[0]}> is not read", f"resolve it first: gz sdf -p {scope.file.name}")
        root = read_xml(path)
        inner = scope._replace(file=path, version=text(root, "@version"))
        self._nest(_model_in(root), include, scope, inner, (*above, path.resolve()))

    def _nest(self, model: Element, placed: Element, scope: Scope, inner: Scope, above: tuple[Path, ...]) -> None:
        """`placed` is the model itself, or its <include>."""
        if model.get("placement_frame"):
            raise mistake(model, "its placement_frame is not read", f"resolve it first: gz sdf -p {scope.file.name}")
        name, merged = text(placed, "name") or needed(model, "@name"), flag(placed, "@merge")
        frame = scope.name(f"_merged__{name}__model__" if merged else name)
        inner = inner._replace(prefix=scope.prefix if merged else f"{frame}::", frame=frame)
        first = text(model, "@canonical_link") or text(model, "link@name")
        posed = placed if placed.find("pose") is not None else model
        self.frames[frame] = Frame(posed, _against(posed, scope, scope.frame), inner.name(first))
        self.gather(model, inner, above)
        if placed is not model:
            self.parts += [(plugin, inner) for plugin in placed.findall("plugin")]

    def _frame(self, name: str, asker: Element, depth: int) -> Frame:
        if name not in self.frames:
            raise mistake(asker, f"the model has no link or frame {name}", "correct that name")
        if depth > MOST_FRAME_DEPTH:
            raise mistake(asker, f"{name} is placed by way of itself", "break that cycle of relative_to or attached_to")
        return self.frames[name]

    def pose(self, name: str, asker: Element, depth: int = 0) -> Array:
        if name not in self.poses:
            frame = self._frame(name, asker, depth)
            self.poses[name] = self.pose(frame.against, frame.element, depth + 1) @ gazebo.own_pose(frame.element)
        return self.poses[name]

    def pose_within(self, element: Element, scope: Scope, default: str) -> Array:
        return np.asarray(self.pose(_against(element, scope, default), element) @ gazebo.own_pose(element))

    def link_of(self, name: str, asker: Element, depth: int = 0) -> str:
        if name == "world" or name in self.robot.links:
            return name
        return (
            self.link_of(self._frame(name, asker, depth).rides, asker, depth + 1)
            if name
            else next(iter(self.robot.links))
        )

    def _add_shape(self, link: Link, shape: Element, scope: Scope) -> None:
        colour = colour_in(shape, "material/diffuse") or colour_in(shape, "material/ambient")
        self.links.add_shape(link, shape, self.pose_within(shape, scope, link.name), colour, scope.file)
        if shape.find("material/script") is not None or shape.find("material/pbr") is not None:
            self.robot.notes.leave_out("materials' textures and scripts")
        if any(text(each, "") for part in ("friction", "bounce") for each in shape.iterfind(f"surface/{part}//*")):
            self.robot.notes.leave_out("collisions' friction and bounce", text(shape, "@name"))

    def add_link(self, element: Element, scope: Scope) -> None:
        name, inertial = scope.name(needed(element, "@name")), element.find("inertial")
        link = self.links.add_link(element, name, self.pose(name, element))
        if flag(inertial, "@auto"):
            raise mistake(element, "its inertia is automatic", "write it out: gz sdf -p --expand-auto-inertials")
        if inertial is None or inertial.find("mass") is None:
            self.robot.notes.assume("SDF's default mass, 1 kg", name)
        self.links.weigh(link, inertial, self.pose(name, element) @ gazebo.own_pose(inertial), 1)
        if inertial is None or inertial.find("inertia") is None:
            link.inertia = np.zeros((3, 3))  # SDF's 1 kg m^2 is never meant
        for part in element:
            if part.tag in ("visual", "collision"):
                self._add_shape(link, part, scope)
            elif part.tag == "sensor":
                gazebo.add_sensor(link, part, self.pose_within(part, scope, name), self.robot.notes)
            elif part.tag not in OF_A_LINK and (len(part) or text(part, "")):
                self.robot.notes.leave_out("elements", f"<{part.tag}>")
        if text(element, "gravity").lower() in ("0", "false") or flag(element, "kinematic"):
            self.robot.notes.assume("every link is free and feels gravity", name)

    def add_joint(self, element: Element, scope: Scope) -> None:
        ends = [self.link_of(scope.name(needed(element, end)), element) for end in ("parent", "child")]
        pose = axes = self.pose_within(element, scope, scope.name(needed(element, "child")))
        if expressed := text(element, "axis/xyz@expressed_in"):
            axes = self.pose(scope.name(expressed), element)
        elif flag(element, "axis/use_parent_model_frame") or scope.version in ("1.3", "1.4"):
            axes = self.pose(scope.frame, element)
        axis = axes[:3, :3] @ numbers(element, "axis/xyz", (0, 0, 1))
        self.links.add_joint(element, scope.name(needed(element, "@name")), ends, pose[:3, 3], axis)
        for sensor in element.findall("sensor"):
            self.robot.notes.leave_out(f"sensors of the type {text(sensor, '@type')}", text(sensor, "@name"))

    def add_plugin(self, element: Element, scope: Scope) -> None:
        gazebo.add_plugin(self.robot, element, scope.prefix)


def read_sdf(path: Path, root: Element, finder: Finder) -> Robot:
    reader = _Reader(Robot(str(path)), finder)
    reader.gather(_model_in(root), Scope("", "", path, text(root, "@version")), (path.resolve(),))
    if not any(element.tag == "link" for element, _ in reader.parts):
        raise mistake(root, "its model has no link", "name the file of a vehicle")
    for tag, add in ("link", reader.add_link), ("joint", reader.add_joint), ("plugin", reader.add_plugin):
        for element, scope in reader.parts:
            if element.tag == tag:
                add(element, scope)
    return reader.robot
