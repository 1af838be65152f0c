"""An outside renderer over the render link: the manual's own, the fake, and programs that go wrong."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND
from nexus_uav import RunError, Sim
from px4_rig import real_px4  # noqa: F401
from shell import blocks
from usd_text import ASSETS, applying, over, write
from waiting import until

CAMERA = """
int nexus:width = 48
int nexus:height = 32
float nexus:rate = 10
bool nexus:depth = true
float focalLength = 20
float horizontalApertureOffset = 2
float2 clippingRange = (0.01, 1000)
double3 xformOp:translate = (0.4, 0, 0)
float3 xformOp:rotateXYZ = (50, 0, -90)
uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:rotateXYZ"]
"""
LIDAR = """
float[] omni:sensor:Core:emitterState:s001:azimuthDeg = [0, 0]
float[] omni:sensor:Core:emitterState:s001:elevationDeg = [-30, 0]
uint omni:sensor:Core:reportRateBaseHz = 80
uint omni:sensor:Core:scanRateBaseHz = 10
"""
ORIGIN = "double3 nexus:geodeticOrigin = (47, 8, 400)"
# Written from the manual, with nothing of the package's.
BY_HAND = """
import json, os, socket, struct, subprocess, sys, time
open("pids", "w").write(f"{os.getpid()} {subprocess.Popen(['sleep', '600'], start_new_session=True).pid}")
def send(body=b"", size=None, **head):
    text = json.dumps(head).encode()
    link.sendall(b"NXRL" + struct.pack("<IQ", len(text), len(body) if size is None else size) + text + body)
def receive():
    head, body = struct.unpack("<4xIQ", stream.read(16))
    return json.loads(stream.read(head)), stream.read(body)
def dial():
    global link, stream
    link = socket.create_connection(("127.0.0.1", int(os.environ["NEXUS_RENDER_PORT"])))
    stream = link.makefile("rb")
def hello(**other):
    dial()
    send(**{"type": "hello", "version": 1, "key": os.environ["NEXUS_RENDER_KEY"], **other})
def ready():
    hello()
    setup = receive()
    send(type="ready")
    return setup
def frames(count):
    ready()
    for _ in range(count):
        send(bytes(SIZE), type="frame", id=receive()[0]["id"])
    return receive()[0]["id"]
SIZE = 48 * 32 * 7
"""


def sensor(name, kind, schemas, body):
    return over(f"/quad/airframe/{name}", body, applying(*schemas), f"def {kind}")


A_LIDAR = sensor("Lidar", "OmniLidar", ["NexusLidarAPI", "OmniSensorGenericLidarCoreAPI"], LIDAR)


def renderer(body=""):
    return over("/quad/Renderer", body, applying("NexusCustomRendererAPI"), "def Scope")


@pytest.fixture
def layers(tmp_path):
    def make(*texts, camera=""):
        texts = sensor("Cam", "Camera", ["NexusCameraAPI"], CAMERA + camera), *texts
        return [write(tmp_path / f"layer{number}.usda", text) for number, text in enumerate(texts)]

    return make


@pytest.fixture
def program(tmp_path, monkeypatch):
    def pin(text):
        path = tmp_path / "my renderer"
        path.write_text(f'#!/bin/sh\n"exec" "{sys.executable}" "$0" "$@"\n{text}\n')  # a #! line can't hold a space
        path.chmod(0o755)
        monkeypatch.setenv("NEXUS_CUSTOM_RENDERER_REF", str(path))

    return pin


def flags(layers):
    return [word for layer in layers for word in ("--layer", layer)]


def is_gone(folder):
    return not any(Path(f"/proc/{pid}/cwd").exists() for pid in (folder / "custom_renderer/pids").read_text().split())


@pytest.mark.parametrize("delay", [0, 0.06])
def test_the_manuals_renderer_agrees_with_the_built_in_one(layers, program, tmp_path, delay):
    program(blocks("render-link.md", "python")[0])
    bare = write(tmp_path / "bare.usda", over("/bare", ORIGIN, applying("NexusSceneAPI"), "def PhysicsScene"))

    def flown(**chosen):
        layer, route = layers(camera=f"double nexus:delay = {delay}"), [(9, 9, 3)]
        with Sim("quad", scene=bare, layer=layer, controller="pid", start=(0, 0, 3), waypoints=route, **chosen) as sim:
            sim.sleep(0.55)
            return sim.read("camera"), sim.receipt

    (ours, _), (theirs, receipt) = flown(), flown(renderer="custom_renderer")
    assert theirs.time == ours.time == pytest.approx(0.4 if delay else 0.5)
    assert theirs.depth == pytest.approx(ours.depth, rel=1e-4)
    assert theirs.pixels[-1, 0].tolist() == [90, 120, 50]
    assert receipt["peers"]["custom_renderer"]["renderer"] == "level ground"


@pytest.mark.parametrize("name", ["blender", "custom_renderer"])
def test_the_fake_serves_colour_cameras_and_leaves_the_lidar(layers, name):
    layer = layers(A_LIDAR)
    with Sim("quad", scene="empty", layer=layer, controller="pid", start=(0, 0, 3), renderer=name, fakes=name) as sim:
        sim.sleep(0.35)
        image, scan = sim.read("camera"), sim.read("lidar")
    assert image.pixels[20, 30].tolist() == [30, 20, 4]
    assert np.isinf(image.depth).all()
    assert len(scan.points) == 8


def test_a_renderer_gets_the_files_and_a_lidars_rays(layers, program):
    program(
        BY_HAND + "setup, rays = ready()\nrequest, placings = receive()\n"
        "json.dump([setup, request, [struct.unpack(f'<{len(got) // size}{kind}', got)"
        " for got, size, kind in ((rays, 4, 'f'), (placings, 8, 'd'))]], open('got', 'w'))"
    )
    given = layers(A_LIDAR, renderer('string[] nexus:sensors = ["Lidar"]\nstring[] nexus:options = ["a=b"]'))
    folder = given[0].parent / "run"
    command = [COMMAND, "run", "--vehicle", "quad", "--scene", "s", "--controller", "pid", "--run-dir", folder]
    (catalog := folder.with_name("c.yaml")).write_text(
        f"scenes: {{s: {{usd: {ASSETS}/scenes/empty.usda, start: [4, 5, 0]}}}}"
    )
    subprocess.run(
        [*command, *flags(given), "--catalog", catalog, "--start", "1,2,3"],
        capture_output=True,
        check=False,
        timeout=60,
    )
    setup, request, (rays, placings) = json.loads((folder / "custom_renderer/got").read_text())
    assert [Path(setup[each]).name for each in ("vehicle", "scene")] == ["quad.usda", "empty.usda"]
    assert (setup["layers"], setup["options"]) == (list(map(str, given)), ["a=b"])
    assert np.array(setup["scene_to_world"]) == pytest.approx(np.c_[np.eye(3), (-4, -5, 0)])
    assert setup["light"]["ground"]
    assert np.linalg.norm(setup["light"]["towards_sun"]) == pytest.approx(1)
    assert [(each["signal"], each["rays"]) for each in setup["sensors"]] == [("lidar", 16)]
    assert sorted(rays[2::7]) == pytest.approx([-0.5] * 8 + [0] * 8, abs=1e-6)
    placings = np.abs(placings).reshape(request["moments"], 1 + len(setup["bodies"]), 7)
    assert placings[-1, 0] == pytest.approx((1, 2, 3, 0, 0, 0, 1), abs=1e-6)


@pytest.mark.parametrize(
    ("acts", "told"),
    [
        ("", "did not connect within 0.5 s"),
        ("print('no licence'); sys.exit(3)", "no licence"),
        ("dial(); link.sendall(b'GET /')", "bytes that are no message"),
        ("dial(); link.sendall(b'NXRL' + struct.pack('<IQ', 2**31, 0))", "bytes that are no message"),
        ("dial(); link.sendall(b'NXRL' + struct.pack('<IQ', 2, 0) + b'[]')", "bytes that are no message"),
        ("hello(key='guess')", "NEXUS_RENDER_KEY"),
        ("hello(version=2)", "another version"),
        ("hello(); send(type='error', message='no\\nGPU')", "says: no GPU"),
        ("send(bytes(SIZE - 1), type='frame', id=frames(2), size=SIZE)", "did not send a frame within 0.3 s"),
        ("send(type='frame', id=frames(2), size=2**60)", "where `frame` with 10752 was due"),
        ("send(bytes(SIZE), type='frame', id=frames(2) - 1)", "the id of its request"),
        ("send(b'\\xff' * SIZE, type='frame', id=frames(2))", "`depth` for /quad/airframe/Cam whose value 0 is out of"),
        ("frames(2); os.kill(os.getpid(), 9)", "SIGKILL|signal 9|Killed"),
    ],
)
def test_a_renderer_that_goes_wrong_is_named_and_ended(nexus, layers, program, tmp_path, acts, told):
    program(f"{BY_HAND}{acts}\ntime.sleep(600)")
    patience = "double nexus:frameTimeout = 0.3" if "within" in told else ""
    given = layers(
        renderer(patience if acts else "double nexus:startTimeout = 0.5"),
        camera=f"double nexus:delay = {0.04 * (len(acts) % 2)}",
    )
    files = ("--vehicle", "quad", "--scene", "empty", "--run-dir", tmp_path / "run", *flags(given))
    done = nexus("run", *files, "--controller", "pid", "--max-steps", 250)
    assert done.returncode == 1
    assert "nexus: /quad/Renderer: " in done.stderr
    assert any(each in done.stderr for each in told.split("|")), done.stderr
    assert not acts or is_gone(tmp_path / "run")


@pytest.mark.parametrize(("ending", "delay"), [(signal.SIGINT, 0), (signal.SIGINT, 0.04), (signal.SIGKILL, 0)])
def test_a_run_ends_promptly_during_a_slow_frame(layers, program, tmp_path, ending, delay):
    program(f"{BY_HAND}frames(2)\nopen('slow', 'w')\ntime.sleep(600)")
    folder, given = tmp_path / "run", layers(renderer(), camera=f"double nexus:delay = {delay}")
    command = [COMMAND, "run", "--vehicle", "quad", "--scene", "empty", "--controller", "pid", "--max-steps", "999"]
    with subprocess.Popen([*command, "--run-dir", folder, "--record", *flags(given)]) as run:
        try:
            until((folder / "custom_renderer/slow").exists)
            time.sleep(0.05)
            run.send_signal(ending)
            assert run.wait(10) == (0 if ending == signal.SIGINT else -ending)
        finally:
            run.kill()
    until(lambda: is_gone(folder), 10)
    assert ending == signal.SIGKILL or len(list(folder.glob("frames/*/pixels/*.png"))) == 2


def test_a_run_does_not_wait_for_a_frame_that_will_not_arrive(nexus, layers, program, tmp_path):
    program(f"{BY_HAND}frames(1)\ntime.sleep(600)")
    given = layers(renderer("double nexus:frameTimeout = 20"), camera="double nexus:delay = 0.08")
    files, began = ("--vehicle", "quad", "--scene", "empty", "--run-dir", tmp_path / "run"), time.monotonic()
    done = nexus("run", *files, *flags(given), "--controller", "pid", "--max-steps", 30, "--rtf", 0.5)
    assert done.returncode == 0, done.stderr
    assert time.monotonic() - began < 15
    assert is_gone(tmp_path / "run")


def test_a_label_past_the_list_is_refused(layers, program):
    program(
        f"{BY_HAND}n = len(ready()[0]['sensors'][0]['labels'])\n"
        "send(bytes(48 * 32 * 11 - 4) + struct.pack('<I', n), type='frame', id=receive()[0]['id']); time.sleep(600)"
    )
    with pytest.raises(RunError, match=r"`labels` .* value 1535 is out of range"):
        Sim(
            "quad", scene="empty", controller="pid", layer=layers(renderer(), camera="bool nexus:labels = 1")
        ).__enter__()


def test_a_model_that_is_not_what_its_files_say_is_refused(nexus, layers, tmp_path):
    given, model = (
        layers(renderer(), over("/quad/airframe/ball", "double radius = 0.1", "", "def Sphere")),
        tmp_path / "m",
    )
    assert nexus("compose", "--vehicle", "quad", "--scene", "empty", *flags(given), "-o", model).returncode == 0
    run = ("run", "--model", model, "--controller", "pid", "--max-steps", 1, "--fake", "custom_renderer")
    assert nexus(*run, "--set", "camera.nexus:width=8").returncode == 0
    assert "/quad/Renderer draws this shape from the files" in nexus(*run, "--set", "/quad/*/ball.radius=3").stderr
    given[-1].write_text(given[-1].read_text().replace("0.1", "0.3"))
    assert f"{given[-1]}: it has changed or gone" in nexus(*run).stderr
    assert nexus(*run[:-2], "--renderer", "builtin").returncode == 0


@pytest.mark.usefixtures("real_px4")
def test_px4_waits_for_a_slow_first_frame_without_a_warning(fly, layers, program):
    answers = "send(bytes(SIZE), type='frame', id=last); last = receive()[0]['id']"
    program(f"{BY_HAND}last = frames(0)\ntime.sleep(1.6)\nwhile True: {answers}")
    flight = fly(*flags(layers(renderer())), "--waypoint", "0,0,3", controller=None)
    assert flight.stats["px4_warnings"] == 0
    assert "poll timeout" in (flight.folder / "px4_sitl/console.log").read_text()


def test_what_cannot_start_is_refused(refusal, layers, program):
    assert "set NEXUS_CUSTOM_RENDERER_REF" in refusal(*flags(layers(renderer())))
    assert "is no program" in refusal(*flags(layers(renderer())), env={"NEXUS_CUSTOM_RENDERER_REF": "./absent"})
    program("")
    assert 'is "Kam"' in refusal(*flags(layers(renderer('string[] nexus:sensors = ["Kam"]'))))
    assert "no colour camera" in refusal(*flags(layers(renderer(), A_LIDAR)[1:]))


def test_blender_without_bpy_names_the_extra(nexus, layers, tmp_path):
    if subprocess.run([sys.executable, "-Ic", "import bpy"], capture_output=True, check=False).returncode == 0:
        pytest.skip("needs a Python without bpy")
    files = ("--vehicle", "quad", "--scene", "empty", *flags(layers()))
    done = nexus(
        "run", *files, "--controller", "pid", "--renderer", "blender", env={"NEXUS_BLENDER_REF": sys.executable}
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "pip install bpy" in done.stderr


def test_a_pin_of_kit_gets_a_note(fly, tmp_path):
    assert (
        "NEXUS_KIT_REF: the pin of kit is not used" in fly("--max-steps", 1, env={"NEXUS_KIT_REF": "a:1"}).done.stderr
    )
    assert "kit" not in fly("--max-steps", 1, cwd=tmp_path).done.stderr
    (tmp_path / "nexus.kit.ref").write_text("a:1\n")
    assert "nexus.kit.ref: the pin of kit is not used" in fly("--max-steps", 1, cwd=tmp_path).done.stderr
