"""The offboard client. docs/px4-scripting.md says what each call does on the wire."""

import math
import operator
import os
from collections.abc import Sequence
from typing import Any, Self

from .. import _native
from .._open_sims import open_sims
from .._settings import PathLike, check_choice
from ..sim import Sim
from .plan import MissionItem, Plan, read_plan
from .udp import UdpLink, parse_address

MODES = dict(_native.PX4_MODES)
LANDED_STATES = ("UNKNOWN", "ON_GROUND", "IN_AIR", "TAKING_OFF", "LANDING")  # MAV_LANDED_STATE
PENDING, CONFIRMED, NO_SUCH_PARAM, REJECTED = range(4)  # nx_px4_result
THIS_MACHINE = ("0.0.0.0", "127.0.0.1", "localhost")


class OffboardClient:
    """Commands PX4 as a ground station does. No call waits: each states a wish, which is repeated until confirmed.

    On the port of a Sim that this process has entered, it runs on sim time, as that steps. On any other it listens,
    and runs on wall time. Positions are metres north, west and up; yaw is radians from north towards west.
    """

    def __init__(
        self,
        conn: str = "udpin:127.0.0.1:14540",
        *,
        system_id: int = 1,
        arrive_m: float = 2.0,
        yaw_tol_rad: float = math.radians(5),
        alt_tol_m: float = 1.0,
        wait_clear_s: float = 5.0,
    ) -> None:
        self._address = parse_address(conn)
        self._options = (system_id, arrive_m, yaw_tol_rad, alt_tol_m, wait_clear_s)
        self._last = _native.Px4Client(None, *self._options).state()  # what it knows while closed
        self._client: _native.Px4Client | None = None
        self._sim: Sim | None = None
        self._link: UdpLink | None = None

    @classmethod
    def connect(cls, sim: Sim, timeout: float = 60.0, **options: float) -> Self:
        """Opens a client on the Sim's offboard link, and steps until PX4 answers: `timeout` sim seconds at most."""
        if "offboard" not in sim.ports:
            raise KeyError(f"offboard: the run has no such link, only {list(sim.ports)}; fly the vehicle with PX4")
        link = sim.ports["offboard"]
        client = cls(f"udpin:127.0.0.1:{link['port']}", system_id=link["system_id"], **options)
        client._join(sim)
        try:
            sim.wait_until(lambda: client.connected, timeout)
        except BaseException:
            client.close()
            raise
        return client

    def open(self) -> Self:
        if self._client:
            return self
        host, port = self._address
        for sim in list(open_sims) if host in THIS_MACHINE else ():
            if sim._open_ports.get("offboard", {}).get("port") == port:
                self._join(sim)
                return self
        client = _native.Px4Client(None, *self._options)
        self._link, self._client = UdpLink(self._address, client), client
        return self

    def _join(self, sim: Sim) -> None:
        self._sim, self._client = sim, _native.Px4Client(sim._run, *self._options)
        sim._clients.append(self)

    def close(self) -> None:
        if not self._client:
            return
        self._last = self.state() | {"connected": False}
        if self._link:
            self._link.close()
        self._client.close_client()
        if self._sim is not None:
            self._sim._clients.remove(self)
        self._client = self._sim = self._link = None

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _px4(self) -> _native.Px4Client:
        if not self._client:
            raise RuntimeError("OffboardClient: it is not open; call open(), or use OffboardClient.connect(sim)")
        return self._client

    # ---- What PX4 has said, which is its estimate and not the truth ----

    def state(self) -> dict[str, Any]:
        """All of it: the members of nx_px4_state in <nexus/px4.h>."""
        return self._client.state() if self._client else dict(self._last)

    def _complaint(self) -> str:
        state = self.state()
        return str(state["refusal"] or state["warning"])

    def texts(self) -> list[tuple[float, int, str]]:
        """PX4's status texts since the last call, each with its time and MAV_SEVERITY."""
        return list(iter(self._px4.next_text, None))

    @property
    def connected(self) -> bool:
        return bool(self.state()["connected"])

    def is_armed(self) -> bool:
        return bool(self.state()["armed"])

    def mode(self) -> str:
        """As `set_mode` names it; empty until PX4 reports one of those."""
        return str(self.state()["mode"])

    def relative_altitude(self) -> float | None:
        state = self.state()
        return state["relative_altitude"] if state["located"] else None

    def landed_state(self) -> str:
        return dict(enumerate(LANDED_STATES)).get(self.state()["landed_state"], "UNKNOWN")

    def at_target(self) -> bool:
        """Of the latest take-off, goto or position setpoint."""
        return bool(self.state()["at_target"])

    def mission_uploaded(self) -> bool:
        return bool(self.state()["mission_uploaded"])

    def mission_ack(self) -> int | None:
        """The MAV_MISSION_RESULT that ended the upload."""
        result: int = self.state()["mission_ack"]
        return result if result >= 0 else None

    def mission_count(self) -> int:
        return int(self.state()["mission_count"])

    def mission_current(self) -> int:
        return max(0, int(self.state()["mission_current"]))

    def mission_reached(self) -> int:
        """-1 until an item is reached."""
        return int(self.state()["mission_reached"])

    def mission_complete(self) -> bool:
        """PX4 has reached the last waypoint."""
        return bool(self.state()["mission_complete"])

    # ---- Wishes ----

    def set_mode(self, mode: str) -> None:
        check_choice("mode", mode, MODES)
        self._px4.set_mode(MODES[mode])

    def arm(self, *, gesture: bool = False) -> None:
        self._px4.arm(gesture)

    def disarm(self) -> bool:
        """True if PX4 is there to hear it."""
        self._px4.disarm()
        return self.connected

    def takeoff(self, alt_m: float) -> None:
        self._px4.takeoff(alt_m)

    def land(self) -> None:
        self._px4.land()

    def goto(self, setpoint: Any, *, yaw: float | None = None) -> None:
        """To x, y, z or a PositionGoal. x and y count from where the first goto began, and z from the launch."""
        if yaw is None:
            yaw = getattr(setpoint, "yaw", None)
        self._px4.go_to(getattr(setpoint, "pos", setpoint), _or_nan(yaw))

    def set_rc(self, *, roll: float = 0.0, pitch: float = 0.0, throttle: float = 0.5, yaw: float = 0.0) -> None:
        self._px4.set_rc(roll, pitch, throttle, yaw)

    def stop_rc(self) -> None:
        self._px4.stop_rc()

    def stream_position(self, position: Sequence[float], *, yaw: float | None = None) -> None:
        self._px4.stream_position(position, _or_nan(yaw))

    def stream_velocity(self, velocity: Sequence[float], *, yaw: float | None = None) -> None:
        self._px4.stream_velocity(velocity, _or_nan(yaw))

    def stream_attitude(self, *, roll: float, pitch: float, yaw: float, thrust: float) -> None:
        self._px4.stream_attitude(roll, pitch, yaw, thrust)

    def stop_stream(self) -> None:
        self._px4.stop_stream()

    def param_set(self, name: str, value: float) -> None:
        self._px4.param_set(name, value)

    def param_set_int(self, name: str, value: int) -> None:
        self._px4.param_set(name, operator.index(value))

    def param_get(self, name: str) -> None:
        """Asks for a parameter, which `param` then gives."""
        self._px4.param_get(name)

    def param(self, name: str) -> float | None:
        """PX4's value once it has answered the latest set or get of that name, and None until then."""
        result, integer, value = self._px4.param_result(name)
        if result == NO_SUCH_PARAM:
            raise KeyError(f"{name}: PX4 has no such parameter, or was not asked; check the name, and call param_get")
        if result == REJECTED:
            raise ValueError(f"{name}: PX4 kept {value:g}; give a value of its type and in its range")
        return None if result == PENDING else int(value) if integer else value

    def upload_mission(self, plan: Plan | Sequence[MissionItem] | PathLike) -> None:
        """A plan replaces PX4's mission, fence and rally points; a list of items, its mission alone."""
        if isinstance(plan, str | os.PathLike):
            plan = read_plan(plan)
        for which, items in enumerate(
            (plan.items, plan.fence, plan.rally_points) if isinstance(plan, Plan) else (plan,)
        ):
            self._px4.upload(which, [(i.frame, i.command, i.autocontinue, i.params, i.x, i.y, i.z) for i in items])

    def start_mission(self) -> None:
        self._px4.start_mission()


def _or_nan(yaw: float | None) -> float:
    return math.nan if yaw is None else yaw
