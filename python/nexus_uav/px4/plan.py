"""QGroundControl plans."""

import os
from dataclasses import dataclass

from .. import _native
from .._settings import PathLike

NAV_WAYPOINT = 16
NAV_RETURN_TO_LAUNCH = 20
NAV_TAKEOFF = 22
FRAME_GLOBAL_RELATIVE_ALT = 3


@dataclass(frozen=True)
class MissionItem:
    """MAVLink's MISSION_ITEM_INT. An upload numbers items by their place in its list, whatever `seq` says."""

    seq: int
    frame: int
    command: int
    autocontinue: bool
    params: tuple[float, float, float, float]
    x: int  # in a global frame, degrees of latitude times 1e7
    y: int
    z: float


@dataclass(frozen=True)
class Plan:
    home: tuple[float, float, float]  # latitude, longitude, altitude
    items: tuple[MissionItem, ...]
    fence: tuple[MissionItem, ...] = ()
    rally_points: tuple[MissionItem, ...] = ()


def read_plan(path: PathLike) -> Plan:
    """Reads a .plan file. Surveys and corridor scans give the items that they store."""
    home, lists = _native.read_plan(os.fsencode(path))
    return Plan(home, *(tuple(MissionItem(seq, *item) for seq, item in enumerate(items)) for items in lists))
