"""PX4, for scripts: its components, its fake, the offboard client and QGroundControl plans."""

from ..shipped import Shipped, ShippedFake
from .client import OffboardClient
from .plan import (
    FRAME_GLOBAL_RELATIVE_ALT,
    NAV_RETURN_TO_LAUNCH,
    NAV_TAKEOFF,
    NAV_WAYPOINT,
    MissionItem,
    Plan,
    read_plan,
)

__all__ = [
    "FRAME_GLOBAL_RELATIVE_ALT",
    "NAV_RETURN_TO_LAUNCH",
    "NAV_TAKEOFF",
    "NAV_WAYPOINT",
    "MissionItem",
    "OffboardClient",
    "Plan",
    "Px4",
    "Px4Fake",
    "Px4Mission",
    "read_plan",
]


class Px4(Shipped, names=("px4", "px4_sitl")):
    """PX4 as the controller, with the attributes of its peer."""


class Px4Mission(Shipped, names=("px4_mission",)):
    """The guidance that has PX4 fly waypoints or a plan."""


class Px4Fake(ShippedFake):
    """Stands in for PX4's process: `Registry({"NexusPx4SitlAPI": Px4Fake})`, which is `fakes="px4_sitl"`."""

    name = "px4_sitl"
