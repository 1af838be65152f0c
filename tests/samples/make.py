"""Writes the samples that are missing. See README.md."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent
sys.path.insert(0, str(SAMPLES.parent))

import nexus_uav  # noqa: E402
from camera_rig import RING, camera, lidar, room  # noqa: E402
from scenes import write_scene  # noqa: E402
from stored import EARLIER, earlier_snapshot, edit_feed, edit_model, edit_tensor_file, hash_of, slots_of  # noqa: E402
from test_samples import FLIGHTS, MECHANISMS, PARTS, TRAINING, VEHICLES, asset_hashes, positions  # noqa: E402

SCENARIO = """\
model: quad.nxmodel
controller: pid
start: [0, 0, 2]
duration: 0.1
vary:
  battery.nexus:charge: {range: [0.3, 1]}
checks:
  battery_above: 0.5
"""
EYES = camera("int nexus:width = 8", "int nexus:height = 6", "bool nexus:depth = true"), lidar(*RING)
RANGING = [
    f'def Sphere "{name.lower()}" (prepend apiSchemas = ["Nexus{name}API"]) {{}}'
    for name in ("Rangefinder", "OpticalFlow")
]


def nexus(*words):
    subprocess.run(["nexus", *map(str, words)], check=words[0] != "test")


def anonymous(value):
    """With no path of this machine, and of the earlier release."""
    text = json.dumps(value).replace(os.getcwd(), "/home/pilot/project").replace(str(VEHICLES), "/home/pilot/project")
    text = text.replace(nexus_uav.__version__, EARLIER)
    return json.loads(re.sub(r'/[^":]*/(?=assets/|site-packages/|schemas/|nexus_uav/)', "/opt/nexus/", text))


def anonymous_model(path):
    path.write_bytes(edit_model(path.read_bytes(), lambda index: anonymous(index | {"tools": [], "sites": []})))


def keep(name, *paths):
    (folder := SAMPLES / name).mkdir(parents=True, exist_ok=True)
    for path in map(Path, paths):
        if (kept := folder / path.name).exists():
            continue
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, kept)
        for each in (each for each in (kept, *kept.rglob("*")) if each.suffix == ".json"):
            each.write_text(json.dumps(anonymous(json.loads(each.read_text())), indent=1) + "\n")


def list_assets():
    path = SAMPLES / "assets.json"
    path.write_text(json.dumps(asset_hashes() | json.loads(path.read_text()), indent=1) + "\n")


def make_models():
    for name, prims in ("eyes", EYES), ("ranging", RANGING):
        Path(f"{name}.usda").write_text('#usda 1.0\nover "quad" {\nover "airframe" {\n' + "\n".join(prims) + "\n}\n}\n")
    write_scene(Path("room.usda"), *room())
    models = {
        "quad": ("quad", "empty"),
        "seeing": ("quad", "room.usda", "--layer", "eyes.usda"),
        "ranging": ("quad", "empty", "--layer", "ranging.usda"),
        **{name: (VEHICLES / f"{name}.usda", "empty") for name in MECHANISMS},
    }
    for name, (vehicle, scene, *more) in models.items():
        nexus("compose", "--vehicle", vehicle, "--scene", scene, *more, "-o", f"{name}.nxmodel")
        anonymous_model(Path(f"{name}.nxmodel"))
        keep("model/1" if name in FLIGHTS else "snapshot/1", f"{name}.nxmodel")
    shutil.copytree(SAMPLES / "model/1", ".", dirs_exist_ok=True)


def make_snapshots():
    expected = {}
    for name, launch in FLIGHTS.items():
        with nexus_uav.Sim(model=f"{name}.nxmodel", **launch) as sim:
            sim.sleep(1.5)
            Path(f"{name}.snapshot").write_bytes(earlier_snapshot(*slots_of(sim.snapshot())))
            then = positions(sim).tolist()
            sim.sleep(1)
            expected[name] = {"then": then, "a second later": positions(sim).tolist()}
    Path("positions.json").write_text(json.dumps(expected))
    keep("snapshot/1", "positions.json", *(f"{name}.snapshot" for name in FLIGHTS))
    for name, launch in PARTS.items():
        with nexus_uav.Sim(**launch) as sim:
            sim.sleep(0.2)
            Path(f"{name}.snapshot").write_bytes(earlier_snapshot(*slots_of(sim.snapshot())))
        keep("snapshot/1", f"{name}.snapshot")


def make_runs():
    flight = "--controller", "pid", "--waypoint", "1,0,2"
    nexus(
        "run", "--vehicle", "quad", "--scene", "empty", *flight, "--set", "/quad.nexus:crashSpeed=9", "--run-dir", "a"
    )
    keep("receipt/1", "a/receipt.json")
    nexus(
        "run", "--model", "seeing.nxmodel", *flight, "--start", "0,0,2", "--max-steps", 10, "--record", "--run-dir", "b"
    )
    Path("feed.bin").write_bytes(edit_feed(Path("b/feed.bin").read_bytes(), anonymous))
    keep("feed/1", "feed.bin")
    keep("history/1", "b/histories", "b/worlds.csv")
    keep("frames/1", "b/frames")


def make_scenarios():
    Path("low.yaml").write_text(SCENARIO)
    nexus("sweep", "low.yaml", "--worlds", 12, "--run-dir", "swept")
    record = Path("swept/sweep.json")
    record.write_text(json.dumps(anonymous(json.loads(record.read_text()))))
    nexus_uav.sweeps._parquet.write_parquet(Path("swept/flights.csv"))
    packed = "scenario.yaml", "scenario.json"  # their inputs/model.nxmodel is model/1/quad.nxmodel
    keep("sweep/1", *(f"swept/{name}" for name in (*packed, "sweep.json", "flights.csv", "flights.parquet")))
    nexus("test", "low.yaml", "--worlds", 12, "--keep", "kept")
    keep("scenario/1", *(f"kept/low/{name}" for name in (*packed, "receipt.json")))


def as_earlier(note, tensors):
    tensors["worlds"][:] = earlier_snapshot(*slots_of(bytes(tensors["worlds"])))
    note["sums"]["worlds"] = hash_of(bytes(tensors["worlds"])) >> 32
    return anonymous(note)


def make_training():
    with subprocess.Popen(
        ["nexus", "train", "--model", "quad.nxmodel", *TRAINING, "--checkpoint-every", "0.01"]
    ) as child:
        while child.poll() is None:
            with contextlib.suppress(FileNotFoundError):
                last = Path("goto.checkpoint").read_bytes()
    Path("goto.checkpoint").write_bytes(edit_tensor_file(last, as_earlier))
    keep("checkpoint/1", "goto.checkpoint")
    keep("policy/1", "goto.safetensors", "goto.onnx")


if __name__ == "__main__":
    import nexus_uav.sweeps._parquet

    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for make in list_assets, make_models, make_runs, make_scenarios, make_training, make_snapshots:
            make()
