"""The layer that makes a USD drone fly, where its own file has the bodies and joints."""

import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics

from ..importer.compose import Composed
from ..importer.files import Files
from ..vehicle_check import check_vehicle
from . import powertrain
from .layer import Layer, apply, put
from .notes import Notes, Refusal, Value
from .powertrain import Duty
from .robot import Robot, Rotor
from .rotors import ROTOR_NAME, UPRIGHT, level_gaps, order_rotors, power_rotor, size_propeller, spin_in
from .sheet import Sheet
from .vehicle_layer import add_controller, add_drive, add_equipment

HALF_TURNS = {"X": Gf.Quatf(0, 0, 0, 1), "Y": Gf.Quatf(0, 1, 0, 0), "Z": Gf.Quatf(0, 1, 0, 0)}  # each reverses its axis
STAND_IN = {
    "nexus:ct": Value(1e-7),
    "nexus:cd": Value(0.01),
    "newton:velocityLimit": Value(1e3),
    "newton:kd": Value(1.0),
}


class Hinge(NamedTuple):
    joint: Usd.Prim
    parent: Usd.Prim
    body: Usd.Prim


def _body_of(prim: Usd.Prim) -> Usd.Prim:
    while prim and not prim.HasAPI(UsdPhysics.RigidBodyAPI):
        prim = prim.GetParent()
    return prim


def _open(path: Path) -> Usd.Stage:
    stage = Composed(Files(), str(path.absolute())).stage
    if any("NexusPropellerAPI" in prim.GetPrimTypeInfo().GetAppliedAPISchemas() for prim in stage.Traverse()):
        raise Refusal(path, "it has Nexus propellers already", "give it to `nexus check --vehicle` as it is")
    return stage


def _find_hinges(path: Path, stage: Usd.Stage) -> list[Hinge]:
    """The revolute joints that stand upright and turn without end."""
    hinges, up = [], "XYZ".index(UsdGeom.GetStageUpAxis(stage) if stage.HasAuthoredMetadata("upAxis") else "Z")
    for prim in (each for each in stage.Traverse() if each.IsA(UsdPhysics.RevoluteJoint)):
        joint = UsdPhysics.RevoluteJoint(prim)
        ends = [
            stage.GetPrimAtPath(target)
            for rel in (joint.GetBody0Rel(), joint.GetBody1Rel())
            for target in rel.GetTargets()
        ]
        if len(ends) != 2 or not all(map(_body_of, ends)):
            continue
        local = Gf.Rotation(joint.GetLocalRot1Attr().Get()).TransformDir(
            Gf.Vec3d.Axis("XYZ".index(joint.GetAxisAttr().Get()))
        )
        axis = UsdGeom.Xformable(ends[1]).ComputeLocalToWorldTransform(0).TransformDir(local).GetNormalized()
        if abs(axis[up]) > UPRIGHT and not joint.GetUpperLimitAttr().Get() - joint.GetLowerLimitAttr().Get() < 720:
            hinges.append(Hinge(prim, *map(_body_of, ends)))
    named = [hinge for hinge in hinges if ROTOR_NAME.search(hinge.body.GetName())]
    if len(hinges) < 3:
        wrong = f"{len(hinges)} of its bodies turn on upright revolute joints, and a multirotor has three or more"
        raise Refusal(path, wrong, "give each rotor a body and a joint (docs/vehicles.md), or use `nexus new vehicle`")
    return named if len(named) >= 3 else hinges


class _Drone:
    def __init__(self, path: Path) -> None:
        self.path, self.stage = path, _open(path)
        self.hinges = _find_hinges(path, self.stage)
        self.root = self.stage.GetDefaultPrim() or self.stage.GetPrimAtPath(
            self.hinges[0].parent.GetPath().GetPrefixes()[0]
        )
        self.robot = Robot(str(path))
        self.robot.rotors = [Rotor(str(each.body.GetPath()), False, i, STAND_IN) for i, each in enumerate(self.hinges)]

    def _free_joint(self, layer: Layer, joint: Usd.Prim, notes: Notes) -> None:
        """A rotor's takes no drive and no limit."""
        spec = Sdf.CreatePrimInLayer(layer.text, joint.GetPath())
        if drives := [name for name in joint.GetAppliedSchemas() if name.startswith("PhysicsDriveAPI")]:
            apply(spec, (), drives)
        for attribute in joint.GetAuthoredAttributes():
            if attribute.GetName().startswith(("drive:", "physics:lowerLimit", "physics:upperLimit")):
                Sdf.AttributeSpec(spec, attribute.GetName(), attribute.GetTypeName()).default = Sdf.ValueBlock()
                notes.leave_out("the drives and limits of rotors' joints", joint.GetName())

    def write(self, layer: Layer, source: str, notes: Notes) -> Sdf.PrimSpec:
        """Gives the base."""
        layer.text.subLayerPaths.append(source)
        layer.text.defaultPrim = self.root.GetName()
        for key in filter(self.stage.HasAuthoredMetadata, ("upAxis", "metersPerUnit", "kilogramsPerUnit")):
            layer.text.pseudoRoot.SetInfo(key, self.stage.GetMetadata(key))
        add_controller(Sdf.CreatePrimInLayer(layer.text, self.root.GetPath()), len(self.hinges))
        base = Sdf.CreatePrimInLayer(layer.text, self.hinges[0].parent.GetPath())
        for name in "physics:velocity", "physics:angularVelocity":
            if any(self.hinges[0].parent.GetAttribute(name).Get()):
                put(base, {name: Value((0.0, 0.0, 0.0))})
                notes.leave_out("the velocity that the base was saved with")
        for hinge, rotor in zip(self.hinges, self.robot.rotors, strict=True):
            body = Sdf.CreatePrimInLayer(layer.text, hinge.body.GetPath())
            add_drive(layer, rotor, body, hinge.joint.GetPath(), body)
            self._free_joint(layer, hinge.joint, notes)
        return base

    def measure(self) -> dict[str, Any]:
        """As a run would, with stand-ins for the propellers and motors."""
        with tempfile.TemporaryDirectory() as folder:
            draft = Layer(Path(folder, "draft.usda"))
            self.write(draft, str(self.path.absolute()), Notes())
            draft.text.Export(str(draft.path))
            report = check_vehicle(draft.path, controller="pid")
        if not report["vehicle"]:
            raise ValueError(next(each["message"] for each in report["findings"] if each["fatal"]))
        vehicle: dict[str, Any] = report["vehicle"]
        return vehicle

    def reach(self, body: Usd.Prim) -> float:
        cache = UsdGeom.BBoxCache(Usd.TimeCode.EarliestTime(), ["default", "render", "proxy", "guide"])
        bound = cache.ComputeWorldBound(body)
        metres = UsdGeom.GetStageMetersPerUnit(self.stage) if self.stage.HasAuthoredMetadata("metersPerUnit") else 1
        sides = np.array(bound.GetRange().GetSize()) * np.linalg.norm(np.array(bound.GetMatrix())[:3, :3], axis=1)
        return 0 if bound.GetRange().IsEmpty() else float(sides.max() * metres / 2)


def _reverse(layer: Layer, joint: Usd.Prim) -> None:
    half = HALF_TURNS[joint.GetAttribute("physics:axis").Get()]
    turns = {name: joint.GetAttribute(name).Get() for name in ("physics:localRot0", "physics:localRot1")}
    why = "Half a turn of both frames reverses the rotor."
    put(layer.text.GetPrimAtPath(joint.GetPath()), {name: Value(turn * half, why) for name, turn in turns.items()})


def write_drone_layer(layer: Layer, path: Path, sheet: Sheet) -> Notes:
    if sheet.arm or sheet.mass:
        remedy = "leave out --mass, --arm and --wheelbase, and author physics:mass in the layer to change it"
        raise Refusal(path, "it gives its own masses and rotors", remedy)
    drone = _Drone(path)
    robot, vehicle = drone.robot, drone.measure()
    measured = sorted(vehicle["rotors"], key=lambda each: each["channel"])
    hubs = [np.array(each["position"]) * (1, -1, -1) for each in measured]
    gap, coaxial = level_gaps(hubs)
    if gap < 1e-3:
        raise Refusal(path, "its rotors all lie at one point", "place their bodies, and check metersPerUnit")
    robot.notes.assume("it stands upright, with its nose along x")
    names = [" ".join(prim.GetName() for prim in Usd.PrimRange(hinge.body)) for hinge in drone.hinges]
    robot.rotors = [Rotor(hinge.body.GetName(), spin_in(each)) for hinge, each in zip(drone.hinges, names, strict=True)]
    order_rotors(robot.rotors, hubs, sheet, robot.notes)
    duty = Duty(vehicle["mass"], len(hubs), coaxial)
    reach = float(np.median([drone.reach(hinge.body) for hinge in drone.hinges]))
    inertia = float(np.median([each["inertia"] for each in measured]))
    for rotor in robot.rotors:
        robot.notes.assume("these bodies are the rotors", rotor.link)
        power_rotor(rotor, sheet, size_propeller(rotor, sheet, reach, gap, robot.notes), duty, inertia, robot)
    robot.battery = powertrain.battery(sheet, duty.mass)
    source = os.path.relpath(path.parent.resolve() / path.name, layer.path.parent.resolve())
    robot.notes.assume("its source stays at this path from it; `nexus catalog add` packs both as one file", source)
    base = drone.write(layer, source if source.startswith("..") else f"./{source}", robot.notes)
    add_equipment(layer, base, robot, duty.mass, [each.GetName() for each in drone.hinges[0].parent.GetAllChildren()])
    for hinge, rotor, each in zip(drone.hinges, robot.rotors, measured, strict=True):
        if rotor.clockwise != (each["spin"] == "cw"):
            _reverse(layer, hinge.joint)
    return robot.notes
