"""Each reader in C takes damaged inputs: it accepts or refuses them, and never crashes, hangs or leaks.

These tests make the samples, and the program of tests/fuzz/ damages and reads them. `make fuzz` builds that with
libFuzzer, and gives each test NEXUS_FUZZ_SECONDS. Otherwise each has NEXUS_FUZZ_ROUNDS inputs, by NEXUS_FUZZ_SEED.
"""

import json
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from camera_rig import RING, SMALL, camera, lidar, room, thermal
from conftest import ROOT
from nexus_uav.importer.model_file import HEADER
from px4_rig import loopback_only
from scenes import mesh_lines, sheet, write_scene
from test_rendering import instancer, sky, textured
from usd_text import ASSETS, BODY, over, write
from vehicles import collider, prim

BUILD = Path(os.environ["NEXUS_COMMAND"]).parents[1] if "NEXUS_COMMAND" in os.environ else ROOT / "build/main"
PROGRAM = Path(os.environ.get("NEXUS_FUZZER", BUILD / "nexus_uav/tests/fuzz"))
SECONDS = os.environ.get("NEXUS_FUZZ_SECONDS")
ROUNDS = int(os.environ.get("NEXUS_FUZZ_ROUNDS", "30"))
SEED = int(os.environ.get("NEXUS_FUZZ_SEED", "1"))
MASS = f"{BODY}.physics:mass"

FLIGHT = {"model": "quad.nxmodel", "controller": "pid", "waypoints": [[0, 0, 2], [1, 0, 2]], "start": [0, 0, 2]}
FLIGHT |= {"estimator": "ekf", "guidance": "mission", "seed": 7, "set": {"scene.nexus:gustPeriod": 7}}
LAUNCH = FLIGHT | {"vary": [f"{MASS}=normal(1.5:0.1:1.3:1.6)", "battery.nexus:charge=grid(0.5:1)"], "repeat": True}
LAUNCH |= {
    "at": ["0.01:scene.nexus:wind=1,2,0"],
    "runtime": {"dt": 0.004, "substeps": 2, "worlds": 2, "first_world": 1},
}
LAUNCH |= {"output": {"record": True, "recorded_world": 1}, "randomise": 0, "first_episode": 1}
SCENARIO = FLIGHT | {
    "name": "hop",
    "version": 1,
    "duration": "0.05 s",
    "vary": {
        MASS: {"grid": [1.2, 1.6], "steps": 2},
        "scene.nexus:wind": {"normal": [0, [1, 1, 0]], "within": [-3, 3]},
        "scene.nexus:turbulence": {"log_uniform": [0.1, 1]},
        "battery.nexus:charge": {"range": [0.3, 1]},
        "battery.nexus:internalResistance": {"choice": [0.02, 0.03]},
    },
    "events": [
        {"at": "0.01 s", "set": {"scene.nexus:temperature": 30}},
        {"when": "height > 1 m and tilt < 40 deg", "after": 0.01, "optional": True, "set": {"gps.nexus:silent": 1}},
    ],
    "checks": {
        "battery_above": "50%",
        "arrives_within": "0.04 s",
        "ends_within": {"distance": "1 m", "of": [0, 0]},
        "stays_inside": {"min": [-3, -3, -2], "max": [9, 9, 6]},
        "tilt_below": "45 deg",
    },
}


def item(command, number, frame, *params):
    return {"type": "SimpleItem", "autoContinue": True, "command": command, "doJumpId": number, "frame": frame} | {
        "params": params
    }


WAYPOINTS = [item(command, i + 1, 3, 0, 0, 0, None, 47.001, 8.001, 12.5) for i, command in enumerate((22, 16, 16))]
SURVEY = {"type": "ComplexItem", "complexItemType": "survey", "version": 5}
SURVEY |= {"TransectStyleComplexItem": {"version": 1, "Items": WAYPOINTS[1:]}}
ITEMS = [WAYPOINTS[0], SURVEY, item(177, 4, 2, 2, 3, 0, 0, 0, 0, 0)]
FENCE = {"version": 2, "polygons": [{"inclusion": True, "polygon": [[46, 7], [48, 7], [47, 9]]}]}
FENCE |= {"circles": [{"inclusion": False, "circle": {"center": [7, 8], "radius": 25.5}}], "breachReturn": [47, 8, 30]}
PLAN = {"fileType": "Plan", "version": 1, "geoFence": FENCE, "rallyPoints": {"version": 2, "points": [[47, 8, 40]]}}
PLAN |= {"mission": {"version": 2, "plannedHomePosition": [47, 8, 488], "items": ITEMS}}


def compose(nexus, path, vehicle, scene, *flags):
    done = nexus("compose", "--vehicle", vehicle, "--scene", scene, *flags, "-o", path)
    assert done.returncode == 0, done.stderr
    return path


@pytest.fixture(scope="module")
def quad(nexus, tmp_path_factory):
    return compose(nexus, tmp_path_factory.mktemp("fuzz") / "quad.nxmodel", "quad", "empty")


@pytest.fixture(scope="module")
def seeing(nexus, tmp_path_factory):
    """A gimbal's joints, two cameras and a lidar, among textures, instancers, lights and obstacles."""
    folder = tmp_path_factory.mktemp("fuzz")
    Image.new("RGB", (5, 3), "orange").save(folder / "paper.png")
    paper, wearing = textured("paper.png")
    wall = mesh_lines([(4, 2, 0), (4, -2, 0), (4, -2, 4), (4, 2, 4)], [(0, 1, 2, 3)])
    row = instancer("kind", [(0, -1, 0), (0, 1, 0)], prim("Mesh", "kind", *sheet(0.5, 2)))
    things = [paper, collider("Mesh", "wall", *wall, *wearing), instancer("rows", [(2, 0, 1), (3, 0, 3)], row)]
    things += [collider(kind, kind, at=(3, 3, 2)) for kind in ("Capsule", "Cone", "Cube")]
    things += [room()[1], sky(1, "asset inputs:texture:file = @paper.png@"), prim("DistantLight", "sun")]
    sensors = "\n".join([camera(*SMALL, "bool nexus:depth = 1"), thermal(*SMALL), lidar(*RING)])
    layer = write(folder / "sensors.usda", over(BODY, sensors))
    scene = write_scene(folder / "scene.usda", *things)
    return compose(nexus, folder / "seeing.nxmodel", ROOT / "examples/vehicles/gimbal.usda", scene, "--layer", layer)


def spell(sample):
    return sample if isinstance(sample, bytes) else json.dumps(sample).encode()


@pytest.fixture
def fuzz(tmp_path, quad, request):
    """Runs a target on its samples, in a folder that holds quad.nxmodel and, as flight.yaml, the other arguments."""
    if not PROGRAM.exists():
        pytest.skip("needs a build with the C tests")
    shutil.copy(quad, tmp_path)

    def run(target, *samples, rounds=ROUNDS, **launch):
        (tmp_path / "flight.yaml").write_bytes(spell({"model": "quad.nxmodel"} | launch))
        (tmp_path / "seeds").mkdir()
        for number, sample in enumerate(samples):
            (tmp_path / f"seeds/{number}").write_bytes(spell(sample))
        words = [PROGRAM, f"--target={target}", f"-seed={SEED}", f"-runs={rounds}", "seeds"]
        if SECONDS:
            corpus = PROGRAM.with_name("corpus") / request.node.name  # which the next time starts from
            corpus.mkdir(parents=True, exist_ok=True)
            words[3:4] = f"-max_total_time={SECONDS}", "-timeout=20", "-mutate_depth=3", corpus
        with loopback_only():
            env = os.environ | {"NEXUS_CPU": "portable"}  # the kernels that sanitizers see
            done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, errors="replace", check=False)
        told = re.sub(r"(?m)^(#\d+\t|INFO|\tNEW_FUNC).*\n", "", done.stderr)
        assert done.returncode == 0, f"in {tmp_path}:\n{told[:4000]}"
        if SECONDS:
            print(request.node.name, re.search(r"#\d+\s+DONE.*", done.stderr)[0])
        else:
            assert int(done.stdout) or rounds < 30, "no damaged input got past the first checks"

    return run


# ---- Files ----


@pytest.mark.parametrize("model", ["quad", "seeing"])
def test_model_files(fuzz, request, model):
    data = request.getfixturevalue(model).read_bytes()
    end = HEADER.size + HEADER.unpack_from(data)[2]
    opened = data[HEADER.size : end] + b"\0" + data[end:]
    fuzz("model", opened, model="input", controller="pid", start=[0, 0, 2], output={"record": model == "seeing"})


def test_launch_files(fuzz):
    block = b"model: quad.nxmodel # a note\ncontroller: &c 'pid'\nwaypoints:\n  - [0, 0, 2]\nruntime:\n  dt: 4e-3\n"
    fuzz("launch", LAUNCH, block)


def test_a_mission_under_px4_is_freed_when_the_rest_is_refused(nexus, quad):
    """LeakSanitizer's finding would be an abort, under `make sanitize`."""
    assert nexus("run", "--model", quad, "--waypoint", "0,0,2", "--vary", f"{MASS}=2:1x").returncode == 1


def test_receipts(fuzz, nexus, tmp_path):
    (tmp_path / "l.yaml").write_bytes(spell(LAUNCH))
    nexus("run", "--launch", "l.yaml", "--max-steps", 12, "--run-dir", "first", cwd=tmp_path)
    receipt = json.loads((tmp_path / "first/receipt.json").read_text())
    del receipt["declarations"][1:]
    fuzz("receipt", receipt)


def test_catalogs(fuzz, tmp_path):
    pinned = {"sha256": "ab" * 32}
    layers = ["layer.usda", {"path": "layer.usda"} | pinned, {"url": "file:layer%20a.usda"} | pinned]
    catalog = {
        "assets": {"base": tmp_path.as_uri()},
        "vehicles": {"own": {"usd": "a.usda"}, "frame": {"base": "own", "layers": layers}, "survey": {"base": "frame"}},
        "scenes": {"yard": {"usd": {"name": "yard"} | pinned, "start": [1.5, 2, 0]}},
        "policies": {"hover": {"url": "https://a:b@assets.invalid/p?c#d", "filename": "p.safetensors"} | pinned},
    }
    fuzz("catalog", catalog, (ASSETS / "catalog.yaml").read_bytes())


def test_scenarios(fuzz):
    fuzz("scenario", SCENARIO, (ROOT / "examples/scenarios/gusts.yaml").read_bytes())


def test_plans(fuzz):
    fuzz("text", PLAN, plan="input")


def test_controls(fuzz):
    plain = b"t,u0,u1,u2,u3\n0,0.5,0.5,0.5,0.5\n0.01,0.6,0.5,0.6,0.5\n0.03,1,1,0,0\n"
    saved = b'\xef\xbb\xbf# geodeticOrigin 47 8 400\r\n"t";u0;u1;u2;u3;note\r\n0;0,5;1;0;nan;"a""b"\r\n'
    fuzz("text", plain, saved, controls="input")


def test_policies(fuzz):
    data = (ASSETS / "policies/quad.safetensors").read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    fuzz("policy", data[8:end] + b"\0" + data[end:], data, controller="policy", policy="./input", waypoints=[[0, 0, 2]])


def test_checkpoints(fuzz):
    fuzz("checkpoint", rounds=ROUNDS // 3, task="goto", runtime={"worlds": 16}, set={"goto.nexus:duration": 0.04})


LATE = {"gps.nexus:delay": 0.1, "imu.nexus:delay": 0.008, "scene.nexus:turbulence": 1}
FEW_PLANS = {"mpc.nexus:samples": 2, "mpc.nexus:refined": 1, "mpc.nexus:steps": 4}
STATEFUL = {
    "pid": FLIGHT | {"set": LATE, "at": LAUNCH["at"], "repeat": True},
    "seeing": FLIGHT,
    "mpc": FLIGHT | {"controller": "mpc", "guidance": "jerk_limited", "set": FEW_PLANS},
    "nmpc": FLIGHT | {"controller": "nmpc", "guidance": "min_snap", "set": {"nmpc.nexus:nodes": 5}},
    "race": {"task": "race"},
    "policy": {"controller": "policy", "waypoints": FLIGHT["waypoints"]},
}


@pytest.mark.parametrize("name", STATEFUL)
def test_snapshots(fuzz, request, name):
    model = request.getfixturevalue("seeing" if name == "seeing" else "quad")
    rounds = ROUNDS // 3 if "mpc" in name else ROUNDS
    fuzz("snapshot", rounds=rounds, **STATEFUL[name] | {"model": str(model), "runtime": {"worlds": 2}})


@pytest.mark.parametrize("name", ["sweep.json", "scenario.json", "flights.csv"])
def test_sweep_folders(fuzz, nexus, tmp_path, name):
    (tmp_path / "s.yaml").write_bytes(spell(SCENARIO))
    nexus("sweep", "s.yaml", "--worlds", 4, "--threads", 1, "--run-dir", "first", cwd=tmp_path)
    fuzz(name, (tmp_path / "first" / name).read_bytes(), rounds=ROUNDS // 2)


# ---- Links ----

FROM_AUTOPILOT, TO_AUTOPILOT, TICKS, OTHER, PAST_255, UNFRAMED = 0, 1, 2, 3, 4, 8
# The numbers of the messages that we read.
MESSAGES = (0, 1, 11, 20, 21, 22, 23, 33, 39, 40, 41, 42, 44, 45, 46, 47, 49, 51, 69, 70, 73, 75, 76, 77, 82, 84, 86)
MESSAGES += (93, 245, 253, 410)


def step(kind, number, rest=b""):
    """See tests/fuzz/mavlink.c."""
    return bytes([kind + PAST_255 * (number > 255), number % 256, len(rest)]) + rest


def each_message(before, after):
    ways = [step(way, message, b"\1" + bytes(62)) for message in MESSAGES for way in (FROM_AUTOPILOT, TO_AUTOPILOT)]
    return [before + b"".join(ways[first::8]) + after for first in range(8)]


def test_the_client_and_the_fake(fuzz):
    calls = [step(OTHER, call, struct.pack("<4d", 1, 0.5, 0.5, 0)) + step(TICKS, 40) for call in range(10)]
    flights = [calls[1] + each + step(OTHER, 7 + 10 * mode) + step(TICKS, 63) for mode, each in enumerate(calls)]
    flights += [step(FROM_AUTOPILOT, 245, b"\0\x09")]  # a landed state that has no name
    fuzz("px4_client", *flights, *each_message(calls[0], step(TICKS, 63)), rounds=10 * ROUNDS)


def test_the_hil_link_and_the_router(fuzz):
    value = struct.pack("<f", 7.5)
    kept = step(TO_AUTOPILOT, 23, value + b"\1\1" + b"A".ljust(16, b"\0") + b"\x09")
    kept += step(FROM_AUTOPILOT, 22, value + bytes(4) + b"A".ljust(16, b"\0") + b"\x09")
    kept += step(TO_AUTOPILOT, 44, b"\1") + step(TO_AUTOPILOT, 73, bytes(38)) + step(FROM_AUTOPILOT, 47, bytes(4))
    others = step(OTHER, 93, b"\1" * 81) + step(OTHER + UNFRAMED, 0, b"WARN  [a] Preflight Fail: b") + step(TICKS, 9)
    fuzz("px4_links", *each_message(kept, others), rounds=ROUNDS)


@pytest.mark.parametrize("target", ["render_answers", "render_requests"])
def test_the_render_link(fuzz, nexus, tmp_path, target):
    sensor = camera("int nexus:width = 4", "int nexus:height = 3", "bool nexus:depth = 1", "bool nexus:labels = 1")
    layer = write(tmp_path / "camera.usda", over(BODY, sensor))
    model = compose(nexus, tmp_path / "camera.nxmodel", "quad", "empty", "--layer", layer)
    frames = [{"type": "frame", "id": number, "size": 4 * 3 * 11} for number in (1, 2)]
    messages = [{"type": "hello", "version": 1, "key": "key"}, {"type": "ready", "name": "a"}, *frames]
    messages += [{"type": "error", "message": "b"}]
    if target == "render_requests":
        messages = [{"type": "render", "id": 1, "sensor": 0, "size": 56}]
    sample = spell({"messages": messages}) + bytes(300)
    fuzz(target, sample, model=str(model), controller="pid", renderer="custom_renderer")
