"""What runs on the companion computer: python program.py DEVICE SYSTEM COMPONENT. It ends when its input does."""

import os
import select
import sys
import time
from typing import TextIO

from pymavlink.dialects.v20 import common as mavlink


def talk(device: str, system: int, component: int, lifeline: int, log: TextIO) -> None:
    """Speaks MAVLink on `device` until the file descriptor `lifeline` reaches its end."""
    with open(os.open(device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), "r+b", buffering=0) as line:
        link = mavlink.MAVLink(line, system, component)
        link.robust_parsing = True
        version, next_beat = None, 0.0
        while lifeline not in select.select([line, lifeline], [], [], 0.1)[0]:
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + 1
                link.heartbeat_send(mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
                if version is None:
                    asked = (mavlink.MAV_CMD_REQUEST_MESSAGE, 0, mavlink.MAVLINK_MSG_ID_AUTOPILOT_VERSION)
                    link.command_long_send(system, mavlink.MAV_COMP_ID_AUTOPILOT1, *asked, 0, 0, 0, 0, 0, 0)
            for message in link.parse_buffer(line.read(65536) or b"") or ():
                if message.get_type() == "AUTOPILOT_VERSION":
                    version = ".".join(map(str, message.flight_sw_version.to_bytes(4)[:3]))
                    print("autopilot", version, file=log, flush=True)
                elif message.get_type() == "LOCAL_POSITION_NED":
                    print(f"position {message.x:.2f} {message.y:.2f} {message.z:.2f}", file=log, flush=True)


if __name__ == "__main__":
    talk(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.stdin.fileno(), sys.stdout)
