"""Each command that writes, and what must hold of its files whatever befell it. PYTEST_DONT_REWRITE"""

import hashlib
import importlib.util
import json
import os
import shutil
import struct
import sys
import time
import xml.etree.ElementTree as ET
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND
from stored import MODEL_HEADER

SAMPLES = Path(__file__).with_name("samples")
FLIGHT = "--controller pid --waypoint 1,0,2"
SCRIPT = """from nexus_uav import Sim
with Sim(model="quad.nxmodel", controller="pid", record=True, run_dir="run", worlds=3) as sim:
    for _ in range(8):
        sim.sleep(0.5)
        sim.snapshot("old.snapshot")
"""
OLD = {"old.json": b'{\n  "control_steps": 1\n}', "old.xml": b"<old/>", "nexus.catalog.yaml": b"# mine\nvehicles: {}\n"}


@dataclass(frozen=True)
class Command:
    line: str
    makes: str  # what it has written by its end
    new: str = ""  # what it will not write over, and a user would name anew
    needs: str = ""  # a module
    code: int = 0

    @property
    def words(self):
        program, *rest = self.line.split()
        return [
            COMMAND if program == "nexus" else sys.executable,
            *rest,
        ]


COMMANDS = {
    "record": Command(
        f"nexus run --model seeing.nxmodel {FLIGHT} --max-steps 30 --record --run-dir run --stats-json old.json"
        " --trace trace.json",
        "run/worlds.csv run/feed.bin run/frames/cam/frames.csv",
        "run",
    ),
    "fake": Command(
        "nexus run --model quad.nxmodel --fake px4_sitl --waypoint 0,0,2 --max-steps 5000 --record --run-dir run",
        "run/worlds.csv",
        "run",
    ),
    "test": Command(
        "nexus test low.yaml --worlds 12 --keep kept --junit old.xml", "kept/low/scenario.json", "kept", code=1
    ),
    "sweep": Command("nexus sweep low.yaml --worlds 3000 --chunk 500 --run-dir swept", "swept/report.html"),
    "replay": Command("nexus replay sample --world 3 --run-dir run", "run/scenario.json run/worlds.csv", "run"),
    "train": Command(
        "nexus train --model quad.nxmodel --task goto --set goto.nexus:duration=1 --hidden 8 --worlds 16"
        " --iterations 20 --checkpoint-every 0.002 -o p.safetensors --overwrite",
        "p.safetensors p.onnx",
    ),
    "script": Command("python script.py", "old.snapshot run/worlds.csv", "run"),
    "compose": Command("nexus compose --vehicle quad --scene empty -o seeing.nxmodel", "seeing.nxmodel"),
    "log": Command(f"nexus run --model quad.nxmodel {FLIGHT} --log --run-dir run", "run/nexus.rrd", "run", "rerun"),
    "process": Command(
        "nexus run --model quad.nxmodel --pin px4_sitl=./px4 --rtf 0 --max-steps 300 --record --run-dir run",
        "run/worlds.csv",
        "run",
        "pymavlink",
    ),
    "parquet": Command(
        "nexus sweep low.yaml --worlds 3000 --parquet --run-dir swept", "swept/flights.parquet", "", "pyarrow"
    ),
    "component": Command("nexus new component my_radar", "my_radar/layer.usda", "my_radar"),
    "vehicle": Command(
        "nexus new vehicle -o v.usda --mass 1.5 --arm 0.225 --prop 10x4.5 --thrust-to-weight 2.5", "v.usda", "v.usda"
    ),
    "import": Command("nexus import shed.obj -o s.usda", "s.usda", "s.*", "trimesh"),
    "add": Command("nexus catalog add goto.safetensors --as policy --replace", "assets"),
    "pack": Command("nexus catalog add shed.usda --replace", "assets"),
    "fit": Command(
        "nexus fit --vehicle quad --flight flight.csv --fit /quad/airframe.physics:mass", "fit.usda", "fit.usda"
    ),
}
QUICK = ("record", "fake", "test", "sweep")


def lay_out(folder, name):
    """The command's inputs, and older results for it to replace."""
    command = COMMANDS[name]
    if command.needs and not importlib.util.find_spec(command.needs):
        pytest.skip(f"needs {command.needs}")
    shutil.copytree(SAMPLES / "model/1", folder)
    shutil.copyfile(SAMPLES / "sweep/1/scenario.yaml", folder / "low.yaml")
    shutil.copyfile(SAMPLES / "policy/1/goto.safetensors", folder / "goto.safetensors")
    shutil.copytree(SAMPLES / "sweep/1", folder / "sample")
    (folder / "sample/inputs").mkdir()
    shutil.copyfile(folder / "quad.nxmodel", folder / "sample/inputs/model.nxmodel")
    files = OLD | {
        "script.py": SCRIPT.encode(),
        "shed.obj": b"v 5 0 0\nv 6 0 0\nv 5 1 0\nv 5 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
        "shed.usda": b'#usda 1.0\n(defaultPrim = "s")\ndef Xform "s" {\ndef Cube "c" {}\n}\n'.replace(b"{}", b"{\n}"),
        "px4/etc/init.d-posix/rcS": b"",
        "px4/bin/px4": f'#!/bin/sh\nexec "{sys.executable}" "{SAMPLES.with_name("px4_mock.py")}" "$@"\n'.encode(),
    }
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "px4/bin/px4").chmod(0o755)
    if name == "fit":
        from fit_flights import record, write_csv

        write_csv(folder / "flight.csv", record({}, seconds=10))
    return folder


# ---- Whole files ----


def check_model(data):
    *_, size, digest = MODEL_HEADER.unpack_from(data)
    assert (size, digest.decode()) == (len(data), hashlib.sha256(data[MODEL_HEADER.size :]).hexdigest())


def check_tensors(data):
    (size,) = struct.unpack_from("<Q", data)
    ends = [each["data_offsets"][1] for each in json.loads(data[8 : 8 + size]).values() if "data_offsets" in each]
    assert len(data) == 8 + size + max(ends)


def check_file(path):
    data = path.read_bytes()
    match path.suffix:
        case ".json" if data or path.name != "receipt.json":  # an empty one claims a run's folder
            json.loads(data)
        case ".xml":
            ET.fromstring(data)
        case ".npy":
            assert (np.diff(np.load(path)["t"]) > 0).all()
        case ".nxmodel":
            check_model(data)
        case ".safetensors" | ".checkpoint" | ".pt":
            check_tensors(data)
        case ".snapshot":
            assert struct.unpack_from("<Q", data, 16) == (len(data),)
        case ".png":
            assert data[-8:-4] == b"IEND"
        case ".parquet":
            assert data.endswith(b"PAR1")
        case ".usda":
            assert data.rstrip().endswith(b"}")
        case ".csv" if path.name in ("worlds.csv", "flights.csv"):
            assert data.endswith(b"\n")
            assert len({line.count(b",") for line in data.splitlines()}) == 1


def assert_whole(folder, drafts=False):
    """Whatever has its final name is whole. Only a kill may leave `drafts`."""
    for path in folder.rglob("*"):
        if path.suffix == ".part" or ".nexus-" in str(path):
            assert drafts or path.name == "flights.csv.part", path
        elif path.is_file():
            try:
                check_file(path)
            except Exception as error:
                raise AssertionError(f"{path} is not whole") from error
    assert (folder / "nexus.catalog.yaml").read_text().startswith("# mine\n")
    assert all((folder / name).stat().st_size for name in OLD)


def contents(folder):
    """Of the files that a command writes alike each time."""
    steady = ".npy", ".png", ".safetensors", ".onnx", ".parquet", ".snapshot"
    paths = (path for path in folder.rglob("*") if path.suffix in steady or path.name in ("flights.csv", "worlds.csv"))
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def assert_done(done, folder, command):
    assert done.returncode == command.code, done.stdout + done.stderr
    assert all((folder / name).exists() for name in command.makes.split()), done.stdout + done.stderr


def clear(folder, command):
    for path in folder.glob(command.new) if command.new else ():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def assert_nothing_runs(cache):
    """No process whose environment names this cache, once writers have had the time to finish their files."""

    def running():
        for path in Path("/proc").glob("[0-9]*/environ"):
            try:
                if b"NEXUS_CACHE_DIR=" + os.fsencode(cache) + b"\0" in path.read_bytes():
                    yield path.with_name("cmdline").read_bytes()
            except OSError:
                pass

    deadline = time.monotonic() + 30
    while left := list(running()):
        assert time.monotonic() < deadline, left
        time.sleep(0.05)
