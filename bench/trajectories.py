"""Check the jerk-limited planner's flight times against Ruckig's, and print what following a reference costs."""

import argparse
import json
import math
import os
import random
import subprocess

from flights import world_ticks_per_s
from nexus_uav import JerkLimited, Sim
from rivals import SCRIPTS, _python_with
from run import QUAD, TWENTY_SECONDS, Row, at_most, print_table

MOVES = 100
RANGES = [(0.5, 100), (0.5, 8), (0.5, 4), (0.5, 10)]  # distance, speed, acceleration, jerk: all within the quad's reach
START = (0, 0, 200)


def flight_time(move: list[float], draw: random.Random) -> float:
    """Of the reference as it is flown, in a random direction, to a millisecond."""
    distance, speed, acceleration, jerk = move
    way = [draw.gauss(0, 1) for _ in START]
    end = [start + distance * part / math.hypot(*way) for start, part in zip(START, way, strict=True)]
    guidance = JerkLimited(waypoints=[end], max_speed=speed, max_acceleration=acceleration, max_jerk=jerk)
    with Sim("quad", scene="empty", start=START, dt=0.001, controller="pid", guidance=guidance) as sim:
        sim.run()
        return float(sim["guidance/Guidance/reference"].history()["ticks"].max() * sim.dt)


def worst_gap() -> float:
    draw = random.Random(0)
    moves = [[low * (high / low) ** draw.random() for low, high in RANGES] for _ in range(MOVES)]
    command = [_python_with("ruckig"), SCRIPTS / "ruckig_times.py"]
    theirs = json.loads(subprocess.check_output(command, input=json.dumps(moves), text=True))
    return float(max(abs(flight_time(move, draw) / time - 1) for move, time in zip(moves, theirs, strict=True)))


def cost(core: int, worlds: int, ticks: int) -> Row:
    mission, tracking = (
        1e9 / world_ticks_per_s(QUAD, {core}, worlds, ticks, "--threads", 1, "--guidance", name)
        for name in ("mission", "min_snap")
    )
    work = f"min_snap: {worlds:,} x {QUAD.label}"
    return work, f"{tracking:.3g} ns a world-tick", f"mission: {mission:.3g}", f"{tracking / mission:.2f} x", ""


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    gap, core = 100 * worst_gap(), min(os.sched_getaffinity(0))
    against = at_most(f"jerk_limited: flight time of {MOVES} moves", gap, 1, "% apart", "Ruckig")
    print_table([against, cost(core, 1, 200_000), cost(core, 256, 2 * TWENTY_SECONDS)])
    assert gap <= 1


if __name__ == "__main__":
    main()
