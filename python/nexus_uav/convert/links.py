"""What URDF and SDF have alike. One keeps in attributes what the other keeps in elements."""

from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from .finder import Finder
from .markup import mistake, needed, number, numbers, positive, text
from .meshes import SUFFIXES, RobotMeshes
from .notes import Value
from .robot import Array, Colour, Joint, Link, Robot, Shape

MOST_LINKS = 1000
MOST_SHAPES = 10_000
ENDLESS = 1e6  # a joint's limit past this is none
JOINT_KINDS = {"fixed": "Fixed", "revolute": "Revolute", "continuous": "Revolute", "prismatic": "Prismatic"}
JOINT_KINDS["ball"] = "Spherical"
ROUND_SHAPES = {"sphere": "Sphere", "cylinder": "Cylinder", "capsule": "Capsule", "cone": "Cone"}


class LinkReader:
    def __init__(self, robot: Robot, finder: Finder, is_urdf: bool) -> None:
        self.robot, self.finder, self.meshes = robot, finder, RobotMeshes(robot.notes)
        self.at = "@" if is_urdf else ""
        self.within = "@" if is_urdf else "/"
        self.shape_count = 0

    def add_link(self, element: Element, name: str, pose: Array) -> Link:
        if name in self.robot.links:
            raise mistake(element, f"a second link is named {name}", "rename one")
        if len(self.robot.links) == MOST_LINKS:
            raise mistake(element, f"the model has over {MOST_LINKS} links", "merge some")
        link = self.robot.links[name] = Link(name, pose[:3, 3], centre=pose[:3, 3], up=pose[2, 2])
        return link

    def weigh(self, link: Link, inertial: Element | None, pose: Array, default: float) -> None:
        """`default` is the mass, and each moment, where the file has none."""
        link.mass = number(inertial, "mass@value" if self.at else "mass", default)
        if inertial is not None and link.mass < 0:
            raise mistake(inertial, f"the mass of {link.name} is negative", "correct it")
        names = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
        tensor = [number(inertial, f"inertia{self.within}{name}", default * (name[1] == name[2])) for name in names]
        link.centre = pose[:3, 3]
        link.inertia = pose[:3, :3] @ np.reshape(tensor, (3, 3)) @ pose[:3, :3].T * bool(link.mass)

    def _mesh_shapes(self, link: Link, mesh: Element, like: Shape, source: Path) -> list[Shape]:
        uri = needed(mesh, "@filename" if self.at else "uri")
        path, scale = self.finder.find(uri, source), numbers(mesh, f"{self.at}scale", (1, 1, 1))
        link.hint += f" {Path(uri).name}"
        if path is None or path.suffix.lower() not in SUFFIXES:
            fault = "of a format that is not read" if path else "that are not on this machine (--path adds a folder)"
            if like.collides:
                raise mistake(
                    mesh, f"{uri} is among the meshes {fault}", "a collision needs it, so supply or remove it"
                )
            self.robot.notes.leave_out(f"visuals with meshes {fault}", uri)
            return []
        if mesh.find("submesh") is not None:
            self.robot.notes.assume("the whole mesh, where a submesh is named", like.name)
        if like.collides:
            self.robot.notes.assume("collision meshes are their convex hulls", path.name)
        pieces = (self.meshes.whole if like.collides else self.meshes.by_colour)(path.resolve())
        colours = [(each.colour or like.colour) if like.drawn else None for each in pieces]
        like = replace(like, kind="Mesh", scale=scale)
        return [replace(like, piece=each, colour=colour) for each, colour in zip(pieces, colours, strict=True)]

    def _solid(self, solid: Element, shape: Shape) -> bool:
        if solid.tag == "box":
            shape.kind, shape.values, shape.scale = "Cube", {"size": Value(1.0)}, positive(solid, f"{self.at}size", 3)
        elif solid.tag == "ellipsoid":
            shape.kind, shape.values, shape.scale = "Sphere", {"radius": Value(1.0)}, positive(solid, "radii", 3)
        elif solid.tag in ROUND_SHAPES:
            sizes = {"radius": "radius"} | ({} if solid.tag == "sphere" else {"height": "length"})
            shape.kind = ROUND_SHAPES[solid.tag]
            shape.values = {ours: Value(float(positive(solid, self.at + its)[0])) for ours, its in sizes.items()}
        return bool(shape.kind)

    def add_shape(self, link: Link, element: Element, pose: Array, colour: Colour | None, source: Path) -> None:
        """Of a <visual> or a <collision>."""
        self.shape_count += 1
        if self.shape_count > MOST_SHAPES:
            raise mistake(element, f"the model has over {MOST_SHAPES} shapes", "merge some")
        solid, collides = element.find("geometry/*"), element.tag == "collision"
        shape = Shape(
            text(element, "@name", element.tag), "", pose, colour=colour, drawn=not collides, collides=collides
        )
        if solid is None or solid.tag == "empty":
            return
        if solid.tag == "mesh":
            link.shapes += self._mesh_shapes(link, solid, shape, source)
        elif self._solid(solid, shape):
            link.shapes.append(shape)
        elif collides:
            raise mistake(solid, f"a vehicle can't collide as a {solid.tag}", "make it a box, a round shape or a mesh")
        else:
            self.robot.notes.leave_out(f"visuals that are a {solid.tag}", shape.name)

    def add_joint(self, element: Element, name: str, ends: list[str], anchor: Array, axis: Array) -> Joint:
        kind = needed(element, "@type")
        if kind not in JOINT_KINDS:
            raise mistake(
                element, f"{name} is a {kind} joint, which is not simulated", f"use: {', '.join(JOINT_KINDS)}"
            )
        if not np.linalg.norm(axis) > 1e-9 and kind != "fixed":
            raise mistake(element, f"the axis of {name} is zero", "give it a direction")
        if len(self.robot.joints) == MOST_LINKS:
            raise mistake(element, f"the model has over {MOST_LINKS} joints", "merge some links")
        joint = Joint(name, JOINT_KINDS[kind], ends[0], ends[1], anchor, axis / (np.linalg.norm(axis) or 1))
        laws = element if self.at else element.find("axis")
        open_end = 0 if self.at and element.find("limit") is not None else np.inf
        low = number(laws, f"limit{self.within}lower", -open_end, infinite=True)
        high = number(laws, f"limit{self.within}upper", open_end, infinite=True)
        if kind in ("revolute", "prismatic") and min(-low, high) < ENDLESS:
            joint.limits = low, high
            joint.kind = "Fixed" if low == high == 0 else joint.kind
        joint.effort = number(laws, f"limit{self.within}effort", infinite=True)
        joint.damping = number(laws, f"dynamics{self.within}damping")
        joint.friction = number(laws, f"dynamics{self.within}friction")
        joint.spring = number(laws, "dynamics/spring_stiffness"), number(laws, "dynamics/spring_reference")
        if joint.kind != "Fixed" and 0 < number(laws, f"limit{self.within}velocity", infinite=True) < ENDLESS:
            self.robot.notes.leave_out("joints' speed limits", name)
        if leader := text(laws, "mimic@joint"):
            multiplier = number(laws, f"mimic{self.within}multiplier", 1)
            offset = number(laws, f"mimic{self.within}offset") - multiplier * number(laws, "mimic/reference")
            joint.mimic = name.removesuffix(text(element, "@name")) + leader, offset, multiplier
        self.robot.joints.append(joint)
        return joint


def colour_in(element: Element | None, path: str) -> Colour | None:
    count = len(text(element, path).split())
    return tuple(numbers(element, path, (0,) * min(max(count, 3), 4))[:3].tolist()) if count else None
