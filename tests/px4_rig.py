"""What the tests of PX4's peer share: a network of their own, runs in the background, and a MAVLink client."""

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from conftest import COMMAND, Flight
from usd_text import over, write
from waiting import until

PIN = os.environ.get("NEXUS_PX4_SITL_REF", "")
CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x40000000, 0x8914, 1
FAKE = ("--fake", "px4_sitl")
HOP = ("--waypoint", "0,0,3")
FOR_EVER = ("--max-steps", 10**8)


@contextlib.contextmanager
def loopback_only(may_move=True):
    """Puts this thread, and what it starts, where loopback is the only interface. Gives whether it could."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        if not may_move or libc.unshare(CLONE_NEWNET) != 0:
            yield [name for _, name in socket.if_nameindex()] == ["lo"]
            return
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield True
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def own_network():
    with loopback_only() as alone:
        if not alone:
            pytest.skip("needs a network namespace; run as root, or under `unshare -rn`")
        yield


@pytest.fixture
def real_px4(tmp_path_factory):
    """A container shares its engine's network, so for an image the engine and the tests must be started in one."""
    if not PIN:
        pytest.skip("needs NEXUS_PX4_SITL_REF")
    turn = tmp_path_factory.getbasetemp().parent / "real_px4.lock"
    with loopback_only(may_move=Path(PIN).expanduser().exists()) as alone, turn.open("w") as lock:
        if not alone:
            pytest.skip("needs a network namespace; run as root, or under `unshare -rn`")
        # Workers share no cache and no ports, so nothing else keeps them from one of PX4's lock files in /tmp.
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(params=["fake", "real"])
def autopilot(request):
    """The flags that choose it."""
    if request.param == "real":
        request.getfixturevalue("real_px4")
    return FAKE if request.param == "fake" else ()


@pytest.fixture
def layer(tmp_path):
    numbers = itertools.count()

    def make(*opinions):
        """Each is a prim's path, and what usd_text.over takes after that."""
        paths = [write(tmp_path / f"layer{next(numbers)}.usda", over(*opinion)) for opinion in opinions]
        return [word for path in paths for word in ("--layer", path)]

    return make


def params(*settings, vehicle="quad"):
    return f"/{vehicle}/Px4Sitl", f"string[] nexus:params = {json.dumps(settings)}"


def turned(sensor, degrees):
    order = 'uniform token[] xformOpOrder = ["xformOp:rotateXYZ"]'
    return f"/quad/airframe/{sensor}", f"float3 xformOp:rotateXYZ = {degrees}\n{order}"


def ulog(flight):
    (path,) = flight.folder.glob("px4_sitl/*/*.ulg")
    log = pytest.importorskip("pyulog").ULog(str(path))
    assert not log.dropouts
    assert not log.file_corruption
    return log


class Running:
    def __init__(self, folder, args, env):
        self.folder = folder
        files = ["--vehicle", "quad", "--scene", "empty", "--run-dir", folder, "--stats-json", f"{folder}.json"]
        self.process = subprocess.Popen(
            [COMMAND, "run", *map(str, [*files, *args])],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, **env},
        )

    def sockets(self):
        """(protocol, address, port) of each socket of the run's own that takes anybody's traffic."""
        links = set()
        for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                links.add(os.readlink(descriptor))
        return [entry[:3] for entry in open_sockets() if f"socket:[{entry[3]}]" in links]

    @property
    def instance(self):
        until(self.folder.joinpath("controls.csv").exists)
        return next(port - 4560 for protocol, _, port in self.sockets() if protocol == "tcp")

    def wait_for_console(self, text):
        console = self.folder / "px4_sitl/console.log"
        until(lambda: console.exists() and text in console.read_text())

    def finish(self, send=None, code=0):
        if send:
            self.process.send_signal(send)
        out, err = self.process.communicate(timeout=120)
        done = subprocess.CompletedProcess(self.process.args, self.process.returncode, out, err)
        assert code is None or done.returncode == code, err
        stats = Path(f"{self.folder}.json")
        return Flight(done, self.folder, json.loads(stats.read_text() or "{}") if stats.exists() else {})


@pytest.fixture
def launch(tmp_path):
    """Starts the bundled quad in the background."""
    runs = []

    def start(*args, env=None):
        runs.append(Running(tmp_path / f"background {len(runs)}", args, env or {}))
        return runs[-1]

    yield start
    for run in runs:
        if run.process.returncode is None:
            run.finish(signal.SIGTERM, code=None)


def open_sockets():
    """(protocol, address, port, inode) of each in this network that is connected to nobody."""
    for protocol in ("tcp", "udp", "tcp6", "udp6"):
        table = Path("/proc/thread-self/net", protocol)
        for row in table.read_text().splitlines()[1:] if table.exists() else []:
            fields = row.split()
            address, port = fields[1].split(":")
            if fields[2].endswith(":0000"):
                text = socket.inet_ntoa(bytes.fromhex(address)[::-1]) if len(address) == 8 else address
                yield protocol, text, int(port, 16), fields[9]


class Client:
    """A program outside the run, on wall time. It listens on a usual port, or speaks first to one of the run's."""

    def __init__(self, listen=0, speak_to=None):
        self.dialect = pytest.importorskip("pymavlink.dialects.v20.common")
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", listen))
        self.socket.settimeout(30)
        self.remote = ("127.0.0.1", speak_to)
        self.mav = self.dialect.MAVLink(self, srcSystem=255, srcComponent=190)
        self.mav.robust_parsing = True
        if speak_to:
            self.heartbeat()
        self.system = self.expect("HEARTBEAT").get_srcSystem()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def write(self, frame):
        self.socket.sendto(frame, self.remote)

    def heartbeat(self):
        self.mav.heartbeat_send(6, 8, 0, 0, 0)

    def expect(self, kinds, condition=lambda _: True):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            data, self.remote = self.socket.recvfrom(4096)
            for message in self.mav.parse_buffer(data) or []:
                if message.get_type() in kinds.split() and condition(message):
                    return message
        raise TimeoutError(kinds)

    def set_parameter(self, name, value):
        self.mav.param_set_send(self.system, 1, name.encode(), value, 9)
        return self.expect("PARAM_VALUE", lambda answer: answer.param_id == name).param_value
