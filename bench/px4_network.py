"""Keeps a benchmark's PX4 off this machine's network."""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
from pathlib import Path

CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1


def leave_the_network() -> bool:
    """Gives whether loopback is now the only interface. A container would stay in its engine's network."""
    pin, libc = os.environ.get("NEXUS_PX4_SITL_REF"), ctypes.CDLL(None)
    bare = Path(pin).expanduser().exists() if pin else shutil.which("px4")
    if bare and libc.unshare(CLONE_NEWNET) == 0:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    return [name for _, name in socket.if_nameindex()] == ["lo"]
