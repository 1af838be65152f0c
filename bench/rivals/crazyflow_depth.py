"""Time Crazyflow's depth camera on the CPU, compilation excluded: crazyflow_depth.py SCENE.xml SIDE

Prints one JSON object, which holds the last image's ranges.
"""

# mypy: disable-error-code="import-not-found"
import json
import sys
import timeit
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path
from typing import Any

BATCHES = (1, 16)
REPEATS = 5


def measure(scene: Path, side: int, worlds: int) -> tuple[float, Any]:
    """Seconds a frame. The drones stand still, so nothing but the rays is timed."""
    import crazyflow
    from crazyflow.sim.sensors.depth import build_render_depth_fn

    sim = crazyflow.Sim(n_worlds=worlds, device="cpu", xml_path=scene)
    render = build_render_depth_fn(sim.mjx_model, sim.mj_model.camera("eye").id, (side, side))
    ranges = render(sim)  # compiles
    calls = 32 // worlds
    seconds = min(timeit.repeat(lambda: render(sim).block_until_ready(), number=calls, repeat=REPEATS))
    return seconds / calls / worlds, ranges[0]


def main() -> None:
    with redirect_stdout(sys.stderr):  # importing Crazyflow prints notices
        results = [measure(Path(sys.argv[1]), int(sys.argv[2]), worlds) for worlds in BATCHES]
    seconds, ranges = min(results, key=lambda result: result[0])
    print(json.dumps({"version": version("crazyflow"), "seconds": seconds, "ranges": ranges.tolist()}))


if __name__ == "__main__":
    main()
