"""Frames on one core, each with the tick that it shows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import subjects
from flights import ONE_CORE, Launch, costs, file_of, relative, sim_of, tour
from rivals import ask
from rows import COMMAND, PYTHON, Rival, Row, counted
from subjects import EYE, FOCAL, SIDE
from timing import NEXUS, peak_bytes, pinned, timed

PLAIN = ("shadows=0", "smoothEdges=0")
DEPTH = (*PLAIN, "color=0")


def looking(model: str, *settings: str, **more: Any) -> Launch:
    """A quad that floats where MuJoCo's camera is."""
    values = ["scene.newton:gravityEnabled=0", *(f"camera.nexus:{each}" for each in settings)]
    flight = {"controller": "external", "start": (EYE[0] - 0.25, *EYE[1:]), "set": values}
    return ONE_CORE | flight | {"model": subjects.model(model)} | more


def depth() -> Iterator[Row]:
    with sim_of(looking("primitives", *DEPTH)) as sim:
        across = (np.arange(SIDE) - (SIDE - 1) / 2) / FOCAL
        ranges = sim.read("camera").depth * np.sqrt(1 + across**2 + across[:, None] ** 2)
    ours = costs(looking("primitives", *DEPTH, max_steps=500))
    for work, name, times in (("Depth", "MuJoCo", None), ("Depth, against Crazyflow", "Crazyflow", 5)):
        spent, theirs = ask(name.lower(), "depth", subjects.primitives()[1], SIDE)
        alike = np.isclose(ranges, np.where(np.less(theirs, 0), np.inf, theirs), rtol=1e-3).mean()
        assert alike > 0.99, f"only {alike:.1%} of {name}'s ranges are ours"
        yield Row(work, f"{SIDE} × {SIDE}", ours, "s", Rival(name, spent), times=times)
    yield Row("Depth", "640 × 640", costs(looking("primitives", *DEPTH, "width=640", "height=640", max_steps=20)), "s")
    for worlds in (17, 256):
        ours = costs(looking("primitives", *DEPTH, worlds=worlds, max_steps=1000 // worlds))
        yield Row(f"Depth, for each of {worlds} worlds", f"{SIDE} × {SIDE}", ours, "s")


def colour() -> Iterator[Row]:
    for work, scene, settings in (
        ("Colour and depth", "primitives", PLAIN),
        ("With shadows and smooth edges", "primitives", ()),
        ("The same over `powerline`, and a thermal frame of 64 × 64", "powerline", ()),
    ):
        for width, height in ((SIDE, SIDE), (400, 225), (1280, 720)):
            launch = looking(
                scene, *settings, f"width={width}", f"height={height}", max_steps=1 + 10**6 // width // height
            )
            yield Row(work, f"{width} × {height}", costs(launch, (COMMAND, PYTHON)), "s")


def lidar() -> Iterator[Row]:
    alone = subjects.without("/quad/gimbal_head/FpvCam", "/quad/gimbal_head/Thermal")
    launch = tour(subjects.vehicle("quad_fpv"), ticks=500, scene="powerline", layers=[alone])
    scans = {name: 25 * cost for name, cost in costs(launch, (COMMAND, PYTHON)).items()}
    yield Row("A scan of `quad_fpv`'s lidar over `powerline`", "a tenth of a second", scans, "s")


def between_frames() -> Iterator[Row]:
    seldom = {
        "layers": [subjects.eye()],
        "set": [f"camera.nexus:{each}" for each in ("rate=0.001", "width=1", "height=1")],
    }
    for worlds in (1, 1024):
        ours = relative(costs(tour(subjects.quad(), worlds, **seldom)), costs(tour(subjects.quad(), worlds)))
        yield Row("A tick between frames, over one with no camera", counted(worlds), ours, "×")


def large_scene() -> Iterator[Row]:
    for triangles in (10**5, 10**6, 10**7):
        launch = tour(
            subjects.vehicle("quad_fpv"), ticks=50, scene=subjects.hills(triangles, 0, False), start=(0, 0, 15)
        )
        with pinned(2):
            spent, peak = timed(peak_bytes, NEXUS, "run", "--launch", file_of(launch | {"threads": 2}))
        size = counted(triangles, "triangle")
        yield Row("Importing one mesh, and 0.2 s of three sensors, on two cores", size, {COMMAND: spent}, "s")
    yield Row("The memory of that", size, {COMMAND: peak}, "B", most=4e9)


BENCHES = (depth, colour, lidar, between_frames, large_scene)
