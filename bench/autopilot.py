"""What the benches that fly the PX4 of NEXUS_PX4_SITL_REF share, and a plant that does nothing."""

import contextlib
import ctypes
import fcntl
import json
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flights import DT, Launch, stats_of
from timing import need, scratch

PIN = os.environ.get("NEXUS_PX4_SITL_REF", "")
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
QUAD: Launch = {"vehicle": "quad", "scene": "empty"}
TICKS, BOOT_TICKS = 20_000, 250


def need_px4() -> None:
    """A built one. Where that is permitted, this process then leaves the network for good, and has loopback alone."""
    need(PIN and Path(PIN).expanduser().exists(), "NEXUS_PX4_SITL_REF names no built PX4")
    if len(socket.if_nameindex()) > 1 and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    need(len(socket.if_nameindex()) == 1, "PX4 would listen on this machine's network; run under `unshare -r`")


def fly(launch: Launch) -> Any:
    """Its stats."""
    return stats_of(launch, "--run-dir", scratch("run"), "--clean")


def ticks_at_rest() -> Iterator[bytes]:
    """The messages that the bundled quad sends on the ground, at the same rates."""
    from pymavlink.dialects.v20 import common

    mav, place = common.MAVLink(None, 1, 200), (477479440, -1221639170, 5020)
    for tick in range(1, TICKS + 1):
        now, messages = tick * 4000, []
        means = (0, 0, -9.81, 0, 0, 0, 0.183, 0.049, 0.49, 1012.6)
        spreads = (0.03,) * 3 + (0.002,) * 6 + (0.015,)
        if tick % 25 == 0:
            messages.append(mav.hil_gps_encode(now, 3, *place, 30, 40, 0, 0, 0, 0, 65535, 12))
        if tick % 5 == 0:
            messages.append(mav.hil_state_quaternion_encode(now, [1, 0, 0, 0], 0, 0, 0, *place, *[0] * 8))
        fields = 0x1BFF if tick % 5 == 0 else 0x3F
        messages.append(mav.hil_sensor_encode(now, *map(random.gauss, means, spreads), 0, 5, 25, fields))
        yield b"".join(message.pack(mav) for message in messages)


def share_core(process: int) -> None:
    """As a run does."""
    for thread in map(int, os.listdir(f"/proc/{process}/task")):
        with contextlib.suppress(ProcessLookupError):
            try:
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(1))
            except PermissionError:
                os.sched_setscheduler(thread, os.SCHED_BATCH, os.sched_param(0))


def play(link: socket.socket, terminal: int, process: int, ticks: list[bytes]) -> float:
    for frames in ticks[:BOOT_TICKS]:
        link.send(frames)
        time.sleep(0.005)
    link.recv(1 << 20)
    share_core(process)
    begun = time.perf_counter()
    for number, frames in enumerate(ticks[BOOT_TICKS:]):
        link.send(frames)
        link.recv(4096)
        if number % 13 == 0:
            os.write(terminal, b"\0")
            with contextlib.suppress(BlockingIOError):
                os.read(terminal, 1 << 16)
    return (TICKS - BOOT_TICKS) * DT / (time.perf_counter() - begun)


def do_nothing_speed(run: Path, ticks: list[bytes]) -> float:
    """Starts PX4 as that finished run did, and only sends it ready-made ticks."""
    peer = json.loads((run / "receipt.json").read_text())["peers"]["px4_sitl"]
    binary, work, cores = Path(peer["binary"]), run / "do_nothing", os.sched_getaffinity(0)
    shutil.copytree(run / "px4_sitl/work/nexus", work / "nexus")
    terminal, far_end = os.openpty()
    tty.setraw(far_end)
    os.set_blocking(terminal, False)
    (work / "nexus/link0").symlink_to(os.ttyname(far_end))
    os.mkfifo(work / "nexus/stop")
    os.sched_setaffinity(0, {max(cores)})
    command = [str(binary), "-d", "-i", str(peer["instance"]), "-s", "nexus/start.sh", str(binary.parents[1] / "etc")]
    with (
        socket.create_server(("127.0.0.1", 4560 + peer["instance"])) as server,
        subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL, start_new_session=True) as px4,
    ):
        try:
            server.settimeout(30)
            link = server.accept()[0]
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return play(link, terminal, px4.pid, ticks)
        finally:
            os.killpg(px4.pid, signal.SIGKILL)
            os.sched_setaffinity(0, cores)
            os.close(terminal)
            os.close(far_end)
