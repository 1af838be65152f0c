"""Print what a tick costs with the EKF, against the same tour on the true pose."""

import argparse
import os

from flights import Vehicle, world_ticks_per_s
from run import QUAD, TWENTY_SECONDS, Row, at_most, print_table

BUNDLED = Vehicle("the bundled quad", "quad", "quad", 1.45)
MOST = 2.5  # times the tick's cost without it


def cost(vehicle: Vehicle, core: int, worlds: int, ticks: int, *flags: str) -> Row:
    without, with_ekf = (
        1e9 / world_ticks_per_s(vehicle, {core}, worlds, ticks, "--threads", 1, "--estimator", name, *flags)
        for name in ("ground_truth", "ekf")
    )
    work = f"ekf: {worlds:,} x {vehicle.label} {' '.join(flags)}"
    return at_most(work, with_ekf / without, MOST, "x", f"{with_ekf:.3g} ns a world-tick against {without:.3g}")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    core = min(os.sched_getaffinity(0))
    rows = []
    for vehicle in (QUAD, BUNDLED):
        rows.append(cost(vehicle, core, 1, 200_000))
        rows.append(cost(vehicle, core, 256, TWENTY_SECONDS))
        rows.append(cost(vehicle, core, 256, TWENTY_SECONDS, "--lanes", "8"))
    print_table(rows)


if __name__ == "__main__":
    main()
