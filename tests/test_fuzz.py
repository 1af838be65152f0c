"""Each reader of a file takes damaged ones: it accepts or refuses them, and never crashes, hangs or runs out of memory.

NEXUS_FUZZ_ROUNDS gives each reader that many, and NEXUS_FUZZ_SEED others. `make sanitize` makes the most of them.
"""

import contextlib
import hashlib
import json
import os
import random
import shutil
import subprocess

import pytest
from PIL import Image

import mutations
from camera_rig import RING, SMALL, camera, lidar, room, thermal
from conftest import ROOT
from nexus_uav import Sim
from scenes import mesh_lines, sheet, write_scene
from test_rendering import instancer, sky, textured
from usd_text import ASSETS, BODY, over, write
from vehicles import collider, prim

ROUNDS = int(os.environ.get("NEXUS_FUZZ_ROUNDS", "8"))
SEED = os.environ.get("NEXUS_FUZZ_SEED", "")
MASS = f"{BODY}.physics:mass"
BRIEFLY = ("--max-steps", 12, "--threads", 1, "--device", "cpu", "--run-dir", "out")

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


@pytest.fixture
def command(nexus, quad, tmp_path):
    """Runs in a folder that holds quad.nxmodel. PX4 is pinned to nothing, so no damaged file starts it."""
    shutil.copy(quad, tmp_path)
    env = {"NEXUS_PX4_SITL_REF": str(tmp_path / "no_px4"), "NEXUS_ASSET_CACHE": str(tmp_path / "assets")}
    env["ASAN_OPTIONS"] = f"{os.environ.get('ASAN_OPTIONS', '')}:abort_on_error=1:hard_rss_limit_mb=2048"

    def run(*words, **options):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        return nexus(*words, cwd=tmp_path, env=env, timeout=20, errors="replace", **options)

    return run


@pytest.fixture
def fuzz(tmp_path, request):
    """Writes the sample as `name`, and then damaged copies, and has `read` run a command on each."""

    def run(name, sample, damage, read):
        path, faults = tmp_path / name, []
        path.write_bytes(sample)
        done = read()
        assert done.returncode == 0, done.stdout + done.stderr
        for number in range(ROUNDS):
            path.write_bytes(damaged := damage(random.Random(f"{request.node.name} {SEED} {number}"), sample))
            try:
                done = read()
                if done.returncode == 0 or (done.returncode in (1, 2) and done.stdout + done.stderr):
                    continue
                fault = f"status {done.returncode}\n{done.stderr[:1500]}"
            except subprocess.TimeoutExpired:
                fault = "it hangs"
            (kept := tmp_path / f"fault{number}-{path.name}").write_bytes(damaged)
            kept.with_name(f"fault{number}.txt").write_text(fault)
            faults.append(f"{kept}: {fault}")
        assert not faults, "\n".join(faults)

    return run


@pytest.mark.parametrize("model", ["quad", "seeing"])
def test_model_files(fuzz, command, request, model):
    flight = ("run", "--model", "m.nxmodel", "--controller", "pid", "--start", "0,0,2", "--record", *BRIEFLY)
    fuzz("m.nxmodel", request.getfixturevalue(model).read_bytes(), mutations.of_model, lambda: command(*flight))


def test_launch_files(fuzz, command):
    fuzz("l.yaml", mutations.spell(LAUNCH), mutations.of_yaml, lambda: command("run", "--launch", "l.yaml", *BRIEFLY))


def test_receipts(fuzz, command, tmp_path):
    (tmp_path / "l.yaml").write_bytes(mutations.spell(LAUNCH))
    command("run", "--launch", "l.yaml", *BRIEFLY)
    receipt = json.loads((tmp_path / "out/receipt.json").read_text())
    del receipt["declarations"][1:]  # they would draw most of the damage
    sample = mutations.spell(receipt)
    fuzz("r.json", sample, mutations.of_json, lambda: command("run", "--receipt", "r.json", *BRIEFLY))


def test_catalogs(fuzz, command, tmp_path):
    layer = write(tmp_path / "layer.usda", "")
    digest = hashlib.sha256(layer.read_bytes()).hexdigest()
    layers = ["layer.usda", {"path": "layer.usda", "sha256": digest}, {"url": "file:layer.usda", "sha256": digest}]
    catalog = {
        "assets": {"base": tmp_path.as_uri()},
        "vehicles": {"frame": {"base": "quad", "layers": layers}, "survey": {"base": "frame"}},
        "scenes": {"yard": {"usd": {"name": "yard", "sha256": digest}, "start": [1.5, 2, 0]}},
        "policies": {"hover": {"url": "file:p.safetensors", "sha256": digest, "filename": "p.safetensors"}},
    }

    def read():
        """The scene is missing, which ends the plan after it has found the vehicle's files, and before any import."""
        done = command("plan", "--catalog", "c.yaml", "--vehicle", "survey", "--scene", "yard", "--controller", "pid")
        return command("list", "--catalog", "c.yaml", "--json") if done.returncode == 1 else done

    fuzz("c.yaml", mutations.spell(catalog), mutations.of_yaml, read)


def test_scenarios(fuzz, command, tmp_path):
    def read():
        """Only a short one flies, since any duration is fair. A verdict against it is no refusal."""
        is_short = b'"duration": "0.05 s"' in (tmp_path / "s.yaml").read_bytes()
        done = command("test", "s.yaml", "--worlds", 2, "--keep", "out") if is_short else None
        return done if done and done.returncode not in (0, 1) else command("test", "s.yaml", "--check")

    fuzz("s.yaml", mutations.spell(SCENARIO), mutations.of_yaml, read)


def test_plans(fuzz, command):
    planning = ("plan", "--model", "quad.nxmodel", "--plan", "a.plan")
    fuzz("a.plan", mutations.spell(PLAN), mutations.of_json, lambda: command(*planning))


def test_controls(fuzz, command):
    sample = b"t,u0,u1,u2,u3\n0,0.5,0.5,0.5,0.5\n0.01,0.6,0.5,0.6,0.5\n0.03,1,1,0,0\n"
    flight = ("run", "--model", "quad.nxmodel", "--controls", "u.csv", *BRIEFLY)
    fuzz("u.csv", sample, mutations.of_csv, lambda: command(*flight))


def test_policies(fuzz, command):
    sample = (ASSETS / "policies/quad.safetensors").read_bytes()
    flight = ("run", "--model", "quad.nxmodel", "--controller", "policy", "--policy", "p", "--waypoint", "0,0,2")
    fuzz("p", sample, mutations.of_tensors, lambda: command(*flight, *BRIEFLY))


def test_checkpoints(fuzz, command, tmp_path):
    training = (
        "train",
        "--model",
        "quad.nxmodel",
        "--task",
        "goto",
        "--set",
        "goto.nexus:duration=0.04",
        "--hidden",
        4,
    )
    training += (
        "--iterations",
        3,
        "--horizon",
        2,
        "--worlds",
        16,
        "--threads",
        1,
        "-o",
        "p.safetensors",
        "--overwrite",
    )
    # A folder in the place of the policy's draft fails it at its end, which leaves its checkpoint.
    command(*training, "--checkpoint-every", 1e-9, preexec_fn=lambda: os.mkdir(f"p.safetensors.{os.getpid()}.part"))
    sample = (tmp_path / "p.checkpoint").read_bytes()
    fuzz("p.checkpoint", sample, mutations.of_tensors, lambda: command(*training, "--resume"))


@pytest.mark.parametrize("name", ["sweep.json", "scenario.json", "flights.csv"])
def test_sweep_folders(fuzz, command, tmp_path, name):
    (tmp_path / "s.yaml").write_bytes(mutations.spell(SCENARIO))
    command("sweep", "s.yaml", "--worlds", 4, "--threads", 1, "--run-dir", "first")

    def read():
        shutil.rmtree(tmp_path / "swept", ignore_errors=True)
        shutil.copytree(tmp_path / "first", tmp_path / "swept")
        shutil.copy(tmp_path / name, tmp_path / "swept")
        done = command("sweep", "swept", "--worlds", 8, "--threads", 1)
        return command("replay", "swept", "--world", 1, "--run-dir", "out") if done.returncode in (0, 1) else done

    damage = mutations.of_csv if name.endswith(".csv") else mutations.of_json
    fuzz(name, (tmp_path / "first" / name).read_bytes(), damage, read)


@pytest.mark.parametrize("model", ["quad", "seeing"])
def test_snapshots(request, model):
    """In this process. The command reads a snapshot only as part of a checkpoint."""
    options = {"controller": "pid", "estimator": "ekf", "waypoints": [(0, 0, 2), (1, 0, 2)], "start": (0, 0, 2)}
    with Sim(model=request.getfixturevalue(model), worlds=2, threads=1, device="cpu", **options) as sim:
        sim.step(3)
        sample = bytes(sim.snapshot())
        for number in range(ROUNDS):
            with contextlib.suppress(ValueError, RuntimeError, NotImplementedError):
                sim.restore(mutations.of_snapshot(random.Random(f"{model} {SEED} {number}"), sample))
                sim.step(12)
                sim.results(), sim.outcomes()
        sim.restore(sample)
        assert bytes(sim.snapshot()) == sample
