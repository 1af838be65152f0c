"""The commands that write and check vehicles and scenes, each as a whole process."""

from collections.abc import Iterator

import trimesh

import subjects
from rows import COMMAND, Row, counted
from timing import NEXUS, ROOT, best, need, nexus, scratch, warm_seconds

SHEET = ("--mass", 1.5, "--arm", 0.3, "--prop", "8x4.5", "--kv", 920, "--cells", 4)


def writing(*words: object) -> dict[str, float]:
    return {COMMAND: best(lambda: nexus(*words, "-o", scratch("made.usda")))}


def data_sheets() -> Iterator[Row]:
    for layout in ("quad", "octo"):
        yield Row("`nexus new vehicle`", layout, writing("new", "vehicle", "--layout", layout, *SHEET), "s")


def checks() -> Iterator[Row]:
    yield Row("`nexus check`, cached", "quad", {COMMAND: warm_seconds(NEXUS, "check", "--vehicle", "quad")}, "s")


def meshes() -> Iterator[Row]:
    for suffix in ("glb", "obj", "stl"):
        for triangles in (10**4, 10**5, 10**6):
            trimesh.Trimesh(*subjects.grid(triangles, 100, 0), process=False).export(mesh := scratch(f"hills.{suffix}"))
            yield Row(f"`nexus import` of a `.{suffix}`", counted(triangles, "triangle"), writing("import", mesh), "s")


def vehicles() -> Iterator[Row]:
    models = ROOT.parent / "shared/data/models"
    need(models.exists(), "its models are in ../shared, which is not here")
    yield Row("`nexus import` of a Gazebo model", "x500", writing("import", models / "gazebo/x500"), "s")
    yield Row("`nexus import` of a URDF", "Crazyflie", writing("import", models / "urdf/cf2x.urdf"), "s")


BENCHES = (data_sheets, checks, meshes, vehicles)
