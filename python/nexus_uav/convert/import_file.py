"""`nexus import`, as a program."""

import sys
from pathlib import Path

from nexus_uav._program import Given, run_program
from nexus_uav._settings import USD_SUFFIXES
from nexus_uav.convert import meshes
from nexus_uav.convert.finder import Finder, model_file
from nexus_uav.convert.layer import Layer
from nexus_uav.convert.markup import mistake, read_xml, unexpanded
from nexus_uav.convert.notes import Notes, Refusal
from nexus_uav.convert.output import Unreadable, as_argument, check_free, checked, command, saved, say, tell_vehicle
from nexus_uav.convert.scene import write_scene
from nexus_uav.convert.sdf import read_sdf
from nexus_uav.convert.sheet import read_sheet
from nexus_uav.convert.tree import complete
from nexus_uav.convert.urdf import read_urdf
from nexus_uav.convert.usd_drone import write_drone_layer
from nexus_uav.convert.vehicle_layer import write_robot

MESH_FLAGS = ("--up", "--units")
XML_SUFFIXES = (".urdf", ".sdf", ".xml", ".world")


def _import_scene(given: Given, source: Path, layer: Layer) -> int:
    if stray := [flag for flag, _ in given.flags if flag not in (*MESH_FLAGS, "-o")]:
        raise Refusal(stray[0], "it is for a vehicle, and a mesh becomes a scene", "leave it out")
    notes = Notes()
    summary, height = write_scene(layer, source, given.one("--up"), given.one("--units"), notes)
    layer.describe([f"Imported from {source.name}.", *notes.lines()])
    with saved(layer):
        pass
    say(f"Wrote {layer.path} and {layer.meshes_path.name}: {summary}.", *notes.lines())
    start = ("--start", f"0,0,{height + 0.15:.2f}") if height else ()
    flight = ("--controller", "pid", *start, "--waypoint", f"0,0,{height + 2:.1f}")
    say("", "Fly in it:", command("run", "--vehicle", "quad", "--scene", as_argument(layer.path), *flight))
    return 0


def _convert_robot(given: Given, source: Path, layer: Layer) -> Notes:
    sheet, finder, root = read_sheet(given), Finder(given.every("--path")), read_xml(source)
    if root.tag not in ("robot", "sdf"):
        raise mistake(root, f"it starts with <{root.tag}>", "name a URDF, with <robot>, or a Gazebo model, with <sdf>")
    robot = (read_urdf if root.tag == "robot" else read_sdf)(source, root, finder)
    complete(robot, sheet)
    write_robot(layer, robot)
    return robot.notes


def _main(given: Given) -> int:
    source, output = model_file(Path(given.words[0])), Path(given.every("-o")[0])
    check_free(output)
    suffix, layer = source.suffix.lower(), Layer(output)
    if suffix in meshes.SUFFIXES:
        return _import_scene(given, source, layer)
    if suffix == ".xacro":
        raise unexpanded(source, source)
    if suffix not in XML_SUFFIXES + USD_SUFFIXES:
        wrong = "it is no kind of file that is read" if source.exists() else "there is no such file"
        kinds = " ".join(XML_SUFFIXES[:2] + USD_SUFFIXES + meshes.SUFFIXES)
        raise Refusal(source, wrong, f"name a Gazebo model's folder, or one of: {kinds}")
    if stray := [flag for flag in MESH_FLAGS if flag in given]:
        raise Refusal(stray[0], "it is for a mesh, and this file gives its own", "leave it out")
    is_usd = suffix in USD_SUFFIXES
    notes = write_drone_layer(layer, source, read_sheet(given)) if is_usd else _convert_robot(given, source, layer)
    layer.describe([f"Imported from {source.name}.", *notes.lines()])
    with saved(layer):
        report = checked(output)
    return tell_vehicle(output, report, notes.lines())


def main(words: list[str]) -> int:
    return run_program(_main, words, Refusal, Unreadable)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
