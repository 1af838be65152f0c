"""Print what a battery, DC motors and a stabilised gimbal cost in a world-tick, as one world and as a batch."""

import os
import tempfile
from pathlib import Path

from flights import ROOT, Vehicle, world_ticks_per_s

QUAD = Vehicle("the bundled quad", "quad", "quad", 1.45)
DC_QUAD = Vehicle("dc_quad", str(ROOT / "examples/vehicles/dc_quad.usda"), "dc_quad", 1.45)
GIMBAL = Vehicle("stabilised_gimbal", str(ROOT / "examples/vehicles/stabilised_gimbal.usda"), "drone", 1.45)
NO_BATTERY = '#usda 1.0\nover "{}" {{\nover "airframe" {{\nover "battery" (active = false) {{}}\n}}\n}}\n'


def row(name: str, vehicle: Vehicle, *flags: object) -> str:
    core = {min(os.sched_getaffinity(0))}
    one, batch = (
        1e9 / world_ticks_per_s(vehicle, core, worlds, ticks, "--threads", 1, *flags)
        for worlds, ticks in ((1, 100_000), (256, 5000))
    )
    return f"| {name} | {one:.0f} | {batch:.1f} |"


def main() -> None:
    print("| Vehicle | 1 world, ns | 256 worlds, ns |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, vehicle in (("quad", QUAD), ("dc_quad", DC_QUAD)):
            layer = Path(scratch) / f"{name}.usda"
            layer.write_text(NO_BATTERY.format(name))
            print(row(f"{name}, no battery", vehicle, "--layer", layer), row(name, vehicle), sep="\n", flush=True)
    print(row("stabilised_gimbal", GIMBAL))


if __name__ == "__main__":
    main()
