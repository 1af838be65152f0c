"""Peers written in Python."""

import http.server
import json
import os
import socketserver
import threading
import time

import numpy as np
import pytest

from conftest import ROOT
from nexus_uav import Component, ContainerPeer, Image, Peer, Registry, RunError, Signal, Sim, Stage
from packages import prim, schema
from test_python_components import Scripted, flown, spec_example
from usd_text import BODY, IMU
from waiting import until

RADIO = "int nexus:channel = 3\nrel nexus:inputs:imu\nrel nexus:inputs:frame\nrel nexus:serial:uart"
COMPANION = ROOT / "examples/companion/layer.usda"


@pytest.fixture
def radio(site):
    """A peer's class, whose instances list themselves and what happens to them."""
    schemas = {"RadioAPI": schema(body=RADIO, nexusPeer="radio"), "ModemAPI": schema(nexusPeer="modem")}
    site.install("mine", schemas | {"CamAPI": schema("Sensor", on="Gprim")})

    class Radio:
        name, clock, made = "radio", "on_request", []

        def __init__(self, **given):
            self.given, self.events = given, []
            self.made.append(self)

        def start(self):
            self.events.append("start")

        def stop(self):
            self.events.append("stop")

        def alive(self):
            return "died" not in self.events

        def take(self, signal, writer, value):
            self.events.append((signal, writer, value))

    return Radio


def with_radio(site, cls, body="", *others, **rows):
    layer = site.layer(prim("/quad/Radio", "RadioAPI", body), *others)
    return {"layer": layer, "registry": Registry({"RadioAPI": cls, **rows}), "controller": "pid"}


def test_a_peer_gets_the_runs_values_and_tells_its_ports_and_files(site, radio, monkeypatch):
    class Full(radio):
        instance_free = staticmethod(lambda instance: instance >= 200)
        check_pin = staticmethod(lambda pin: pin._replace(commit="abc"))

        def ports(self):
            return {"air": {"protocol": "udp", "port": 7000 + self.given["instance"]}}

        def artifacts(self):
            return {"radio_log": self.given["log_dir"] / "radio" / self.events[-1]}

    monkeypatch.setenv("NEXUS_RADIO_REF", "v2")
    sim = flown(clean=True, **with_radio(site, Full))
    [peer] = radio.made
    assert isinstance(peer, Peer)
    assert peer.events == ["start", "stop"]
    assert peer.given.keys() == {"channel", "pin", "instance", "log_dir", "files", "cache_dir", "clean"}
    assert (peer.given["pin"], peer.given["clean"]) == (("v2", "NEXUS_RADIO_REF", "abc"), True)
    assert sim.ports == {"air": {"protocol": "udp", "port": 7200}}
    assert sim.artifacts()["radio_log"] == str(sim.run_dir / "radio/stop")
    assert sim.receipt["peers"]["radio"]["commit"] == "abc"


def test_it_takes_numbers_each_tick_and_each_frame_once(site, radio):
    def shoot(tick, frame):
        if tick.t.step_index % 2 == 0:
            frame.write(Image(tick.t.sim_time, np.zeros((1, 1, 3), np.uint8)))

    def camera(model, site):
        return Scripted(shoot, writes=(Signal("frame", Image),), width=0)

    wires = f"rel nexus:inputs:imu = <{IMU}>\nrel nexus:inputs:frame = <{BODY}/Cam>"
    sim = flown(**with_radio(site, radio, wires, prim(f"{BODY}/Cam", "CamAPI", kind="Cube"), CamAPI=camera))
    taken = radio.made[0].events[1:-1]
    assert [(writer, value.time) for name, writer, value in taken if name == "frame"] == [
        ("cam", 0.008),
        ("cam", 0.016),
    ]
    accels = [value.accel for name, _, value in taken if name == "imu"]
    assert np.array_equal(accels, sim["vehicle/sensors/imu/imu"].history()["accel"])

    radio.take = lambda *_: 1 / 0
    with pytest.raises(RunError, match="the peer radio did not take `imu`") as caught:
        flown(**with_radio(site, radio, f"rel nexus:inputs:imu = <{IMU}>"))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert radio.made[1].events == ["start", "stop"]


def test_a_serial_line_joins_two_peers(site, radio):
    modem = prim("/quad/Modem", "ModemAPI")
    with Sim(
        "quad", scene="empty", **with_radio(site, radio, "rel nexus:serial:uart = </quad/Modem>", modem, ModemAPI=radio)
    ):
        ends = radio.made[0].given["serial"] | radio.made[1].given["serial"]
        near, far = (os.open(ends[name], os.O_RDWR | os.O_NOCTTY) for name in ("uart", "Radio"))
        os.write(near, b"\n")
        assert os.read(far, 1) == b"\n"
        os.close(near), os.close(far)


def test_a_death_fails_the_run_and_a_free_clock_needs_real_time(site, radio):
    radio.errors = lambda self: ["no antenna"]
    with Sim("quad", scene="empty", **with_radio(site, radio)) as sim:
        radio.made[0].events.append("died")
        with pytest.raises(RunError, match="the peer radio died; no antenna"):
            sim.run()
    radio.clock = "free"
    with pytest.raises(ValueError, match="give --rtf 1"):
        flown(**with_radio(site, radio))
    assert len(radio.made) == 1


def test_a_component_requires_a_peer_by_name_and_waits_for_it(radio):
    class Kit(radio):
        link = "wire"
        instance_free = staticmethod(lambda instance: instance >= 210)

    seen = []

    class Client(Component):
        requires, needs_instance = ("kit",), True

        def __init__(self, instance):
            self.instance, self.ready_at = instance, float("inf")
            self.controls = Signal("controls", np.float32, shape=(1, 4))

        @property
        def attached(self):
            return time.monotonic() > self.ready_at

        def connect(self, links):
            seen.append((links, list(radio.made[0].events)))
            self.ready_at = time.monotonic() + 0.05

        def stages(self):
            return [Stage("act", "host", self.act, writes=(self.controls,))]

        def act(self, tick):
            seen.append((tick.t.step_index, self.attached))
            self.controls.write([[self.instance / 1000] * 4])

    sim = flown(2, controller=Client, registry=Registry({"kit": Kit}))
    assert seen == [({"kit": "wire"}, ["start"]), (1, True), (2, True)]
    assert sim.read("vehicle/controllers/Client/controls")[0] == np.float32(0.21)


class Engine(http.server.BaseHTTPRequestHandler):
    """Just enough of Docker's API for one container."""

    def do_GET(self):
        server, route = self.server, self.path.partition("?")[0].rpartition("/")[2]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = {"Id": "c1", "Version": "27.0", "ApiVersion": "1.47", "StatusCode": 3, "State": {"Pid": 1}}
        server.paths.append(self.path)
        if route == "create":
            server.created = json.loads(body)
        if route == "kill" or self.command == "DELETE":
            server.ended.set()
        if route == "wait":
            server.ended.wait()
        self.send_response(200)
        self.end_headers()
        if route == "attach":
            self.wfile.write(b"\1\0\0\0\0\0\0\6hello\n")
            server.ended.wait()
        else:
            self.wfile.write(json.dumps([] if "/containers/json" in self.path else answer).encode())

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def engine(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("e") / "s"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
    with socketserver.ThreadingUnixStreamServer(str(path), Engine) as server:
        server.ended, server.paths = threading.Event(), []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.ended.set()
        server.shutdown()


def test_the_container_of_the_specification_runs_and_its_death_fails_the_run(shared, site, engine):
    code = spec_example(shared, "from pathlib import Path", "Every peer's files live")
    site.install("mine", {"RadioAPI": schema(nexusPeer="radio")}, code)
    (site.folder / "mine/image").mkdir()
    (site.folder / "mine/image/Dockerfile").write_text("FROM scratch\n")
    with Sim("quad", scene="empty", controller="pid", rtf=1, layer=site.layer(prim("/quad/R", "RadioAPI"))) as sim:
        sim.step(5)
        engine.ended.set()
        with pytest.raises(RunError, match=r"(?s)the peer radio died.*status 3.*hello"):
            sim.run()
    assert any("/images/nexus-radio" in path for path in engine.paths)
    assert (engine.created["Cmd"], engine.created["Labels"]["nexus.peer"]) == (["radio", "--serve"], "radio")
    assert (sim.run_dir / "radio/console.log").read_text() == "hello\n"


def test_a_container_peer_takes_the_sdks_keywords_with_no_run(engine, tmp_path):
    options = {"image": "radio", "command": "serve 'a b'", "environment": {"A": 1}, "network_mode": "host"}
    options |= {"volumes": {tmp_path: {"bind": "/data", "mode": "ro"}}, "detach": True, "stop_signal": "SIGINT"}
    peer = type("Radio", (ContainerPeer,), {"name": "radio", "run_options": lambda self: options})(
        instance=0, log_dir=tmp_path
    )
    peer.start()
    assert peer.alive()
    peer.stop(), peer.stop()
    assert engine.ended.is_set() and not peer.alive()
    host = engine.created["HostConfig"]
    assert (engine.created["Cmd"], engine.created["Env"], host["NetworkMode"]) == (["serve", "a b"], ["A=1"], "host")
    assert [(each["Source"], each["Target"], each["ReadOnly"]) for each in host["Mounts"]] == [
        (str(tmp_path), "/data", True)
    ]
    options["privileged"] = True
    with pytest.raises(ValueError, match="`privileged` is not supported"):
        peer.start()


def test_the_companions_fake_speaks_its_link(site, radio):
    mavlink = pytest.importorskip("pymavlink.dialects.v20.common")
    site.install_example("companion")
    layer = site.layer(
        prim("/quad/Companion", "CompanionAPI", "rel nexus:serial:autopilot = </quad/Modem>"),
        prim("/quad/Modem", "ModemAPI"),
    )
    with (
        Sim(
            "quad",
            scene="empty",
            controller="pid",
            layer=layer,
            registry=Registry({"ModemAPI": radio}),
            fakes="companion",
        ) as sim,
        open(os.open(radio.made[0].given["serial"]["Companion"], os.O_RDWR | os.O_NOCTTY), "r+b", 0) as line,
    ):
        link = mavlink.MAVLink(line, 1, 1)
        while not (heard := link.parse_char(line.read(1))):
            pass
        link.local_position_ned_send(0, 1, 2, -3, 0, 0, 0)
        log = sim.run_dir / "companion/console.log"
        until(log.read_text)
    assert (heard.get_type(), heard.get_srcComponent()) == ("HEARTBEAT", 191)
    assert log.read_text() == "position 1.00 2.00 -3.00\n"


@pytest.mark.skipif(not os.environ.get("NEXUS_PX4_SITL_REF"), reason="needs NEXUS_PX4_SITL_REF")
def test_the_companion_talks_to_px4(site, fly):
    pytest.importorskip("pymavlink")
    site.install_example("companion")
    flight = fly("--layer", COMPANION, "--max-steps", 2000, controller=None)
    log = (flight.folder / "companion/console.log").read_text()
    assert "autopilot 1." in log
    assert "position " in log
