"""Print what each part of the air adds to a world-tick of the bundled quad, as one world and as a batch."""

import os
import tempfile
from pathlib import Path

from flights import Vehicle, world_ticks_per_s

QUAD = Vehicle("the bundled quad", "quad", "quad", 1.45)
SCENE = ["/empty/PhysicsScene"]
ROTORS = [f"/quad/airframe/rotor_{number}" for number in (1, 2, 3, 4)]
WITH_DRAG = '#usda 1.0\nover "quad" {\nover "airframe" (prepend apiSchemas = ["NexusDragAPI"]) {}\n}\n'

# Each is switched on in turn, and stays on: its prims, its attribute, and the values for off and on.
PARTS = [
    (SCENE, "wind", "0,0,0", "3,1,0"),
    (SCENE, "roughness", "0", "0.03"),
    (SCENE, "gust", "0,0,0", "2,0,0"),
    (SCENE, "turbulence", "0", "0.3"),
    (["/quad/airframe"], "dragArea", "0,0,0", "0.015,0.018,0.03"),
    (ROTORS, "ctDensity", "0", "1.225"),
    (ROTORS, "aeroPitch", "0", "0.15"),
    (ROTORS, "radius", "0", "0.127"),
]


def nanoseconds(parts_on: int, layer: Path, worlds: int, ticks: int) -> float:
    flags: list[object] = ["--layer", layer, "--threads", 1]
    for index, (prims, name, off, on) in enumerate(PARTS):
        for prim in prims:
            flags += ["--set", f"{prim}.nexus:{name}={on if index < parts_on else off}"]
    return 1e9 / world_ticks_per_s(QUAD, {min(os.sched_getaffinity(0))}, worlds, ticks, *flags)


def main() -> None:
    print("| With | 1 world, ns | 256 worlds, ns |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        layer = Path(scratch) / "drag.usda"
        layer.write_text(WITH_DRAG)
        for count, name in enumerate(["none", *(f"and {part[1]}" for part in PARTS)]):
            alone, batch = nanoseconds(count, layer, 1, 100_000), nanoseconds(count, layer, 256, 5000)
            print(f"| {name} | {alone:.0f} | {batch:.1f} |", flush=True)


if __name__ == "__main__":
    main()
