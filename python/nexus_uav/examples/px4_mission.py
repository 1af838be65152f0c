"""Uploads a mission to PX4, which flies a square and returns to its launch."""

import math

import numpy as np

from nexus_uav import Sim, save_run_artifacts
from nexus_uav.px4 import (
    FRAME_GLOBAL_RELATIVE_ALT,
    NAV_RETURN_TO_LAUNCH,
    NAV_TAKEOFF,
    NAV_WAYPOINT,
    MissionItem,
    OffboardClient,
)

from ._common import expect, parse_flags, path

HEIGHT = 8.0
CORNERS = [(20, 0), (20, 20), (0, 20)]  # m north and west
METRES_A_DEGREE = 111_200  # near enough over 20 m
FRAME_MISSION = 2  # for an item with no place


def mission(latitude: float, longitude: float) -> list[MissionItem]:
    def item(seq: int, command: int, north: float, west: float) -> MissionItem:
        x = round(1e7 * (latitude + north / METRES_A_DEGREE))
        y = round(1e7 * (longitude - west / METRES_A_DEGREE / math.cos(math.radians(latitude))))
        return MissionItem(seq, FRAME_GLOBAL_RELATIVE_ALT, command, True, (0, 0, 0, math.nan), x, y, HEIGHT)

    items = [item(0, NAV_TAKEOFF, 0, 0), *(item(seq, NAV_WAYPOINT, *at) for seq, at in enumerate(CORNERS, 1))]
    return [*items, MissionItem(len(items), FRAME_MISSION, NAV_RETURN_TO_LAUNCH, True, (0, 0, 0, 0), 0, 0, 0)]


def main() -> None:
    args = parse_flags(__doc__)
    with Sim.from_args(args) as sim, OffboardClient.connect(sim, args.timeout) as px4:
        home = sim.read(next(key for key in sim if key.endswith("/gps")))
        px4.upload_mission(mission(home.lat, home.lon))
        sim.wait_until(px4.mission_uploaded, args.timeout)
        px4.start_mission()
        sim.wait_until(px4.mission_complete, args.timeout)
        sim.wait_until(lambda: not px4.is_armed(), args.timeout)
    save_run_artifacts(sim, args)
    flown = path(sim)
    for corner in CORNERS:
        expect(f"nearest to {corner}", np.linalg.norm(flown - (*corner, HEIGHT), axis=1).min(), 0, 2.5)
    expect("off the launch", float(np.linalg.norm(flown[-1])), 0, 1.5)
