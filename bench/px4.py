"""Print how fast and how repeatably the PX4 of NEXUS_PX4_SITL_REF flies."""

import argparse
import collections
import contextlib
import hashlib
import json
import os
import random
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pymavlink.dialects.v20 import common  # type: ignore[import-untyped]

from px4_network import leave_the_network

COMMAND = os.environ.get("NEXUS_COMMAND", str(Path(__file__).resolve().parents[1] / ".venv/bin/nexus"))
MISSION = ("--waypoint", "0,0,5", "--waypoint", "0,-200,5", "--waypoint", "0,0,5")
NO_ULOG = '#usda 1.0\nover "quad" {\nover "Px4Sitl" {\nstring[] nexus:params = ["SDLOG_BACKEND=0"]\n}\n}\n'
TICKS, BOOT_TICKS, TICK = 20_000, 250, 0.004


def start(folder: Path, *flags: object) -> subprocess.Popen[bytes]:
    shutil.rmtree(folder, ignore_errors=True)
    files = ("--vehicle", "quad", "--scene", "empty", "--run-dir", folder, "--stats-json", f"{folder}.json")
    return subprocess.Popen([COMMAND, *map(str, files + flags)], stdout=subprocess.DEVNULL)


def finish(run: subprocess.Popen[bytes], folder: Path) -> Any:
    if run.wait() != 0:
        raise SystemExit("a run failed")
    return json.loads(Path(f"{folder}.json").read_text())


def speed(folder: Path, *flags: object) -> float:
    return float(finish(start(folder, *flags), folder)["rtf"])


def seconds_to_lift_off(folder: Path) -> float:
    """Until PX4 says so."""
    shutil.rmtree(folder, ignore_errors=True)
    console, begun = folder / "px4_sitl/console.log", time.perf_counter()
    run = start(folder, *MISSION[:2])
    while run.poll() is None and not (console.exists() and "Takeoff detected" in console.read_text()):
        time.sleep(0.005)
    seconds = time.perf_counter() - begun
    finish(run, folder)
    return seconds


def ticks_at_rest() -> Iterator[bytes]:
    """The messages that the bundled quad sends on the ground, at the same rates."""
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
    return (TICKS - BOOT_TICKS) * TICK / (time.perf_counter() - begun)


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


def measure(scratch: Path, ticks: list[bytes]) -> Iterator[tuple[str, float]]:
    run = scratch / "run"
    yield "mission with the ULog, x real time (target 30)", speed(run, *MISSION)
    yield "mission without it, x real time (target 45)", speed(run, *MISSION, "--layer", scratch / "no_ulog.usda")
    ours = speed(run, "--max-steps", TICKS)
    yield "at rest, x real time", ours
    if "binary" in json.loads((run / "receipt.json").read_text())["peers"]["px4_sitl"]:
        ceiling = do_nothing_speed(run, ticks)
        yield "at rest with a do-nothing plant, x real time", ceiling
        yield "ours over that (target 0.95)", ours / ceiling
    yield "command to lift-off, s (target 2)", seconds_to_lift_off(run)
    runs = [(start(scratch / f"run{number}", *MISSION[:2]), scratch / f"run{number}") for number in range(8)]
    yield "8 runs at once, x real time in all", sum(finish(*each)["rtf"] for each in runs)


def soak(folder: Path, missions: int) -> bool:
    """Flies them in a row beside a busy process. Gives whether all passed."""
    passes = 0
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            for number in range(1, missions + 1):
                run = start(folder, *MISSION)
                if run.wait() == 0:
                    passes += 1
                    stats = finish(run, folder)
                    print(f"{number}: {stats['px4_warnings']} warnings, {stats['px4_missed_ticks']} missed ticks")
                else:
                    print(f"{number}: failed with {run.returncode}")
        finally:
            busy.kill()
    print(f"missions passed beside a busy process: {passes} of {missions}")
    return passes == missions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="that each median is taken over")
    parser.add_argument("--equal-runs", type=int, default=20, help="whose actuator streams are compared")
    parser.add_argument("--soak", type=int, nargs="?", const=100, help="only count passes of this many missions (100)")
    options = parser.parse_args()
    if not leave_the_network():
        print("PX4 shares this machine's network; run as root, or under `unshare -r`, to avoid that", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["NEXUS_CACHE_DIR"] = str(scratch / "cache")
        if options.soak:
            raise SystemExit(0 if soak(scratch / "run", options.soak) else 1)
        ticks, figures = list(ticks_at_rest()), collections.defaultdict(list)
        (scratch / "no_ulog.usda").write_text(NO_ULOG)
        for _ in range(options.rounds):
            for name, value in measure(scratch, ticks):
                figures[name].append(value)
        for name, values in figures.items():
            print(f"{name:48} {statistics.median(values):7.2f}   ({min(values):.2f} to {max(values):.2f})")
        streams: collections.Counter[bytes] = collections.Counter()
        for _ in range(options.equal_runs):
            speed(scratch / "run", *MISSION)
            streams[hashlib.sha256((scratch / "run/controls.csv").read_bytes()).digest()] += 1
        print(f"identical actuator streams: {max(streams.values(), default=0)} of {options.equal_runs}")


if __name__ == "__main__":
    main()
