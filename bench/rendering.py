"""Time the renderer through a run's camera, beside Crazyflow's; measure a large scene's memory; or check a GPU."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from flights import COMMAND, run
from nexus_uav import Sim
from rivals import SCRIPTS, _python_with

SIDE, PRIMITIVES, GPU_WORLDS = 64, 127, 8192
EYE = np.array([-9, 0, 1.5])  # it looks north, with Crazyflow's 45 degrees
FOCAL = SIDE / 2 / np.tan(np.pi / 8)
SCENE = """#usda 1.0
def Xform "scene" {{
    def PhysicsScene "physics" (prepend apiSchemas = ["NexusSceneAPI"]) {{
        double3 nexus:geodeticOrigin = (47, 8, 400)
    }}
{}
}}
"""
CAMERA = f"""#usda 1.0
over "quad" {{
    over "airframe" {{
        def Camera "eye" (prepend apiSchemas = ["NexusCameraAPI"]) {{
            int nexus:width = {SIDE}
            int nexus:height = {SIDE}
            float nexus:rate = 0
            bool nexus:depth = 1
            float focalLength = {FOCAL}
            float horizontalAperture = {SIDE}
            float verticalAperture = {SIDE}
            float2 clippingRange = (0.01, 1000)
            double3 xformOp:translate = (0.25, 0, 0)
            float3 xformOp:rotateXYZ = (90, 0, -90)
            uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ"]
        }}
    }}
}}
"""
UNFELT = 'contype="0" conaffinity="0"'
PLAIN = {"camera.nexus:shadows": False, "camera.nexus:smoothEdges": False}


def judge(what: str, met: bool) -> bool:
    print(f"{what}: {'met' if met else 'MISSED'}", flush=True)
    return met


def write_primitives(folder: Path) -> None:
    """The same boxes, balls and capsules over a plane, for us and for Crazyflow."""
    random, prims, geoms = np.random.default_rng(0), [], []
    for i in range(PRIMITIVES):
        at, turn = random.uniform((-8, -10, 0.6), (10, 10, 3)).tolist(), random.normal(size=4)
        size, turn = random.uniform(0.2, 0.4), (turn / np.linalg.norm(turn)).tolist()
        kind, geom, sizes, lines = [
            ("Cube", "box", [size] * 3, f"double size = {2 * size}"),
            ("Sphere", "sphere", [size], f"double radius = {size}"),
            ("Capsule", "capsule", [size] * 2, f"double radius = {size}\ndouble height = {2 * size}"),
        ][i % 3]
        prims.append(
            f'def {kind} "p{i}" {{\n{lines}\ncolor3f[] primvars:displayColor = [{tuple(random.random(3).tolist())}]\n'
            f"double3 xformOp:translate = {tuple(at)}\nquatd xformOp:orient = {tuple(turn)}\n"
            'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:orient"]\n}'
        )
        size_text, at_text, turn_text = (" ".join(map(str, each)) for each in (sizes, at, turn))
        geoms.append(f'<geom type="{geom}" size="{size_text}" pos="{at_text}" quat="{turn_text}" {UNFELT}/>')
    (folder / "primitives.usda").write_text(SCENE.format("\n".join(prims)))
    eye = f'<camera name="eye" pos="{" ".join(map(str, EYE))}" xyaxes="0 -1 0 0 0 1"/>'
    floor = '<geom type="plane" size="0 0 0.05"/>'
    (folder / "primitives.xml").write_text(f"<mujoco><worldbody>{eye}{floor}{''.join(geoms)}</worldbody></mujoco>")


def compose(folder: Path) -> None:
    write_primitives(folder)
    (folder / "camera.usda").write_text(CAMERA)
    heat = (
        CAMERA.replace('"eye"', '"heat"')
        .replace("NexusCamera", "NexusThermalCamera")
        .replace("bool nexus:depth = 1", "")
    )
    (folder / "heat.usda").write_text(heat)
    for name, files in {
        "primitives": ("--vehicle", "quad", "--scene", folder / "primitives.usda", "--layer", folder / "camera.usda"),
        "powerline": (
            "--vehicle",
            "quad",
            "--scene",
            "powerline",
            "--layer",
            folder / "camera.usda",
            "--layer",
            folder / "heat.usda",
        ),
    }.items():
        subprocess.run([COMMAND, "compose", *files, "-o", folder / f"{name}.nxm"], check=True, capture_output=True)


def hovering(folder: Path, settings: dict[str, Any], **options: Any) -> Sim:
    weightless = {"/scene/physics.newton:gravityEnabled": False}
    start = tuple(EYE - (0.25, 0, 0))
    return Sim(
        model=folder / "primitives.nxm", controller="external", start=start, set=weightless | settings, **options
    )


def scatter(sim: Sim, worlds: int) -> None:
    """Each world gets a place and a heading of its own."""
    random = np.random.default_rng(1)
    half = random.uniform(0, np.pi, worlds)
    sim.set_state("state/position", random.uniform((-8, -8, 1), (8, 8, 3), (worlds, 3)))
    sim.set_state("state/attitude", np.stack([np.cos(half), np.sin(half), 0 * half, 0 * half], axis=1))


def tick_seconds(sim: Sim, ticks: int, clock: Any = time.perf_counter) -> float:
    """The best of seven tries, with the physics."""
    times = []
    for _ in range(7):
        began = clock()
        sim.step(ticks)
        times.append(clock() - began)
    return float(min(times)) / ticks


def against_crazyflow(folder: Path) -> bool:
    with hovering(folder, PLAIN | {"camera.nexus:color": False}, threads=1) as sim:
        depth = sim.read("camera").depth
        ours = tick_seconds(sim, 200, time.process_time)
    command = [_python_with("crazyflow"), "-IB", SCRIPTS / "crazyflow_depth.py", folder / "primitives.xml", SIDE]
    rival = json.loads(run(command, {max(os.sched_getaffinity(0))}))
    across = (np.arange(SIDE) - (SIDE - 1) / 2) / FOCAL
    ranges, theirs = depth * np.sqrt(1 + across**2 + across[:, None] ** 2), np.array(rival["ranges"])
    alike = np.isclose(ranges, np.where(theirs < 0, np.inf, theirs), rtol=1e-3).mean()
    if alike < 0.99:
        raise SystemExit(f"only {alike:.1%} of Crazyflow's ranges are ours, so the timings are void")
    times = f"{ours * 1e6:.0f} us, Crazyflow {rival['version']} {rival['seconds'] * 1e6:.0f} us"
    ratio = rival["seconds"] / ours
    return judge(
        f"{SIDE} x {SIDE} depth over {PRIMITIVES} primitives, one core: {times}: {ratio:.0f} x (5 x)", ratio >= 5
    )


def large_scene(folder: Path) -> bool:
    """One mesh with no instancing, which is the dearest way to have so many triangles."""
    from pxr import Usd, UsdGeom, Vt

    cells = 2237
    x, y = np.meshgrid(*[np.linspace(-200, 200, cells + 1, dtype=np.float32)] * 2, indexing="ij")
    first = (np.arange(cells, dtype=np.int32)[:, None] * (cells + 1) + np.arange(cells, dtype=np.int32)).reshape(-1, 1)
    stage = Usd.Stage.CreateInMemory()
    stage.GetRootLayer().ImportFromString(SCENE.format(""))
    mesh = UsdGeom.Mesh.Define(stage, "/scene/hills")
    points = np.stack([x, y, 3 + 3 * np.sin(x / 9) * np.cos(y / 7)], axis=-1).reshape(-1, 3)
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
    mesh.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(cells**2, 4, np.int32)))
    mesh.CreateFaceVertexIndicesAttr(
        Vt.IntArray.FromNumpy((first + np.array([0, cells + 1, cells + 2, 1], np.int32)).ravel())
    )
    stage.GetRootLayer().Export(str(folder / "large.usdc"))
    del stage, mesh, points, first, x, y
    files = ["--vehicle", "quad_fpv", "--scene", folder / "large.usdc", "--run-dir", folder / "run"]
    flight = ["--controller", "pid", "--start", "0,0,15", "--max-steps", "50"]
    began, environment = time.perf_counter(), os.environ | {"NEXUS_CACHE_DIR": str(folder / "cache")}
    child = subprocess.Popen([COMMAND, "run", *files, *flight], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)  # its peak covers the importer's
    if status:
        raise SystemExit("the large scene did not fly")
    peak, seconds = usage.ru_maxrss * 1024 / 1e9, time.perf_counter() - began
    return judge(f"{2 * cells**2:,} triangles, three sensors: {seconds:.0f} s, {peak:.2f} GB at most (4 GB)", peak <= 4)


def on_gpu(folder: Path) -> bool:
    rates = {}
    for name, settings in {
        "plain": PLAIN,
        "shadows": {"camera.nexus:smoothEdges": False},
        "and smooth edges": {},
    }.items():
        with hovering(folder, settings, worlds=GPU_WORLDS, device="cuda", keep_rows=0) as sim:
            scatter(sim, GPU_WORLDS)
            rates[name] = GPU_WORLDS / tick_seconds(sim, 20) / 1e6
    figures = ", ".join(f"{name} {rate:.2f}" for name, rate in rates.items())
    met = judge(f"{GPU_WORLDS} worlds of colour and depth, M frames/s: {figures} (plain 4)", rates["plain"] >= 4)
    frames = []
    for device in ("cpu", "cuda"):
        large = {f"{name}.nexus:{side}": 960 for name in ("camera", "thermal_camera") for side in ("width", "height")}
        options = {"set": large | {"camera.nexus:labels": True}, "start": (5, -9, 9)}
        with Sim(model=folder / "powerline.nxm", controller="pid", device=device, **options) as sim:
            frames.append((sim.read("camera"), sim.read("thermal_camera")))
    (colour, heat), (gpu_colour, gpu_heat) = frames
    shares = {
        "colour": (np.abs(colour.pixels.astype(int) - gpu_colour.pixels).max(axis=-1) <= 2).mean(),
        "depth": np.isclose(colour.depth, gpu_colour.depth, rtol=1e-5, atol=1e-3).mean(),
        "labels": (colour.labels == gpu_colour.labels).mean(),
        "kelvin": np.isclose(heat.kelvin, gpu_heat.kelvin, rtol=0, atol=0.01).mean(),
    }
    figures = ", ".join(f"{name} {share:.4%}" for name, share in shares.items())
    return (
        judge(f"powerline's pixels alike on the CPU and the GPU: {figures} (99.9%)", min(shares.values()) >= 0.999)
        and met
    )


def main() -> None:
    checks = {"crazyflow": against_crazyflow, "large": large_scene, "gpu": on_gpu}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=checks, default=["crazyflow", "large"], help="none only composes")
    parser.add_argument("--models", type=Path, help="a folder that keeps the models, for a machine with no usd-core")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.models or Path(scratch)).resolve()
        if not (folder / "powerline.nxm").exists():
            folder.mkdir(exist_ok=True)
            compose(folder)
        results = [checks[name](folder) for name in options.only]
    if not all(results):
        raise SystemExit("that misses a target")


if __name__ == "__main__":
    main()
