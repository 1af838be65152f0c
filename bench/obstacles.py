"""Time the bundled quad over hills of a million triangles, against the empty scene, and time loading them."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np
from pxr import Sdf, Usd, UsdGeom, UsdPhysics, Vt

from flights import COMMAND, REPEATS, TOUR, run

CELLS, HALF = 708, 100.0  # a side, each of two triangles; m
TARGET = 2


def write_hills(path: Path, level: float) -> Path:
    """They rise and fall by 0.5 m about `level`, and take the ground's place."""
    x, y = np.meshgrid(*[np.linspace(-HALF, HALF, CELLS + 1)] * 2, indexing="ij")
    points = np.stack([x, y, level + 0.5 * np.sin(x / 3) * np.cos(y / 2)], axis=-1).reshape(-1, 3)
    first = (np.arange(CELLS)[:, None] * (CELLS + 1) + np.arange(CELLS)).reshape(-1, 1)
    corners = first + np.array([0, CELLS + 1, CELLS + 2, 0, CELLS + 2, 1])
    stage = Usd.Stage.CreateNew(str(path))
    stage.SetDefaultPrim(stage.DefinePrim("/hills", "Xform"))
    physics = stage.DefinePrim("/hills/physics", "PhysicsScene")
    physics.AddAppliedSchema("NexusSceneAPI")
    physics.CreateAttribute("nexus:geodeticOrigin", Sdf.ValueTypeNames.Double3).Set((47, 8, 400))
    physics.CreateAttribute("nexus:ground", Sdf.ValueTypeNames.Bool).Set(False)
    mesh = UsdGeom.Mesh.Define(stage, "/hills/terrain")
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points.astype(np.float32)))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(2 * CELLS**2, 3, np.int32)))
    mesh.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(corners.ravel().astype(np.int32)))
    UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
    stage.Save()
    return path


def fly(scene: Path | str, cores: set[int], worlds: int, ticks: int) -> tuple[float, float]:
    """Seconds of CPU for the whole command, and ns for a world-tick, on a tour from the air."""
    used = sum(os.times()[2:4])
    with tempfile.NamedTemporaryFile() as report:
        files = ("--vehicle", "quad", "--scene", scene, "--stats-json", report.name)
        flight = ("--controller", "pid", "--start", "0,0,2", *TOUR, "--repeat", "--max-steps", ticks)
        run(
            [COMMAND, "run", *files, *flight, "--worlds", worlds, "--vary", "/quad/airframe.physics:mass=1.2:1.7"],
            cores,
        )
        stats = json.loads(Path(report.name).read_text())
    if stats["crashed"] or stats["control_steps"] != ticks:
        raise RuntimeError(f"the quad did not fly its tour: {stats}")
    return sum(os.times()[2:4]) - used, 1e9 / stats["world_ticks_per_s"]


def best_cost(scene: Path | str, cores: set[int], worlds: int, ticks: int) -> float:
    return min(fly(scene, cores, worlds, ticks)[1] for _ in range(REPEATS))


def main() -> None:
    cores = {max(os.sched_getaffinity(0))}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEXUS_CACHE_DIR"] = folder
        scenes = {height: write_hills(Path(folder) / f"hills{height}.usdc", 2 - height) for height in (10, 2)}
        for how in ("imported", "cached"):
            print(
                f"{2 * CELLS**2:,} triangles, {how}: {fly(scenes[10], cores, 1, 1)[0]:.2f} s of CPU to the first tick"
            )
        for worlds, ticks in ((1, 50_000), (128, 5000)):
            empty = best_cost("empty", cores, worlds, ticks)
            for height, scene in scenes.items():
                cost = best_cost(scene, cores, worlds, ticks)
                verdict = "met" if cost <= TARGET * empty else "MISSED"
                print(
                    f"{worlds} worlds, {height} m above them: {cost:.1f} ns a world-tick, {empty:.1f} in the empty "
                    f"scene: {cost / empty:.2f} x (at most {TARGET} x: {verdict})"
                )


if __name__ == "__main__":
    main()
