"""However a vehicle is saved or put together, it flies the same; and what flies is what is on disk now."""

import hashlib
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from pxr import Sdf, Usd, UsdUtils

from usd_text import ASSETS, BODY, SCENE, applying, over, write

QUAD = ASSETS / "vehicles/quad.usda"


@pytest.fixture
def hash_of(fly):
    return lambda *args, **options: fly("--waypoint", "1,1,1", *args, **options).stats["state_hash"]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(QUAD.parent, tmp_path / "vehicles") / "quad.usda"


def weighing(kilograms):
    return over(BODY, f"float physics:mass = {kilograms}")


def set_mass(kilograms):
    return "--set", f"{BODY}.physics:mass={kilograms}"


@pytest.mark.parametrize("suffix", ["usda", "usdc", "usd", "usdz"])
def test_every_format_flies_the_same(hash_of, tmp_path, suffix):
    path = tmp_path / f"quad.{suffix}"
    if suffix == "usdz":
        assert UsdUtils.CreateNewUsdzPackage(Sdf.AssetPath(str(QUAD)), str(path))
    else:
        assert Usd.Stage.Open(str(QUAD)).Export(str(path))
    assert hash_of(vehicle=path) == hash_of()


@pytest.mark.parametrize(
    "text",
    [
        f'(defaultPrim = "quad"\nsubLayers = [@{QUAD}@])',
        f'def "quad" (references = @{QUAD}@) {{}}',
        f'def "quad" (payload = @{QUAD}@) {{}}',
        f'def "quad" (references = @{QUAD}@\ninstanceable = true) {{}}',
    ],
    ids=["sublayer", "reference", "payload", "instance"],
)
def test_every_arc_flies_the_same(hash_of, tmp_path, text):
    assert hash_of(vehicle=write(tmp_path / "outer.usda", text)) == hash_of()


def test_a_layer_selects_a_variant(hash_of, tmp_path):
    text = f"""def "quad" (references = @{QUAD}@\nvariantSets = "load"\nvariants = {{ string load = "none" }}) {{
        variantSet "load" = {{
            "none" {{}}
            "parcel" {{\n{over("airframe", "float physics:mass = 1.8")}}}
        }}
    }}"""
    vehicle = write(tmp_path / "outer.usda", text)
    parcel = write(tmp_path / "parcel.usda", over("/quad", metadata='variants = { string load = "parcel" }'))
    assert hash_of(vehicle=vehicle) == hash_of() != hash_of(*set_mass(1.8))
    assert hash_of("--layer", parcel, vehicle=vehicle) == hash_of(*set_mass(1.8))


def test_a_later_layer_is_stronger_and_set_is_strongest(hash_of, tmp_path):
    light, heavy = (("--layer", write(tmp_path / f"{mass}.usda", weighing(mass))) for mass in (1.1, 1.9))
    assert hash_of(*light, *heavy) == hash_of(*set_mass(1.9)) != hash_of(*set_mass(1.1)) == hash_of(*heavy, *light)
    assert hash_of(*set_mass(1.5), *light, *heavy) == hash_of(*set_mass(1.5))


def test_a_byte_order_mark_and_crlf_change_nothing(hash_of, copy):
    for path in (copy, copy.with_name("parts.usda")):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert hash_of(vehicle=copy) == hash_of()


def test_paths_with_spaces_accents_and_quotes(nexus, fly, tmp_path):
    folder = shutil.copytree(QUAD.parent, tmp_path / 'mes drones "été" $HOME')
    write(folder / "très lourd.usda", weighing(1.8))
    words = ("--vehicle", "quad.usda", "--scene", "empty", "--layer", "très lourd.usda", "--record")
    env = {"NEXUS_CACHE_DIR": str(folder / "ça che"), "LC_ALL": "C"}
    words += ("--controller", "pid")
    done = nexus(*words, "--run-dir", "vol n°1", "--stats-json", "vol n°1/é.json", cwd=folder, env=env)
    assert done.returncode == 0, done.stderr
    stats = json.loads((folder / "vol n°1/é.json").read_text(encoding="utf-8"))
    assert stats["run_dir"] == str(folder / "vol n°1")
    assert stats["state_hash"] == fly(*set_mass(1.8)).stats["state_hash"]


def edit_unseen(path, old, new):
    """Keeps the file's size and date, as a quick edit or a copy can."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("edited", ["vehicle", "layer", "sublayer", "reference"])
def test_an_edit_changes_the_next_run(hash_of, copy, tmp_path, edited):
    inner = write(tmp_path / "inner.usda", weighing(1.36))
    path, flags, vehicle = {
        "vehicle": (copy, (), copy),
        "layer": (inner, ("--layer", inner), "quad"),
        "sublayer": (inner, ("--layer", write(tmp_path / "layer.usda", "(subLayers = [@./inner.usda@])")), "quad"),
        "reference": (copy, (), write(tmp_path / "outer.usda", f'def "quad" (references = @{copy}@) {{}}')),
    }[edited]
    assert hash_of(*flags, vehicle=vehicle) == hash_of()
    edit_unseen(path, "1.36", "1.63")
    assert hash_of(*flags, vehicle=vehicle) == hash_of(*set_mass(1.63)) != hash_of()


def test_an_edit_of_the_scene_changes_the_next_run(hash_of, tmp_path):
    scene = Path(shutil.copy(ASSETS / "scenes/empty.usda", tmp_path))
    before = hash_of(scene=scene)
    edit_unseen(scene, "(47.747944,", "(17.747944,")
    assert (
        hash_of(scene=scene) == hash_of("--set", f"{SCENE}.nexus:geodeticOrigin=17.747944,-122.163917,5.02") != before
    )


def test_the_cached_copy_of_a_deleted_file_never_flies(hash_of, refusal, copy):
    python = copy.with_name("python")
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o700)
    imported = hash_of(vehicle=copy, env={"NEXUS_PYTHON": str(python)})
    python.unlink()
    assert hash_of(vehicle=copy, env={"NEXUS_PYTHON": str(python)}) == imported
    copy.with_name("parts.usda").unlink()
    assert "parts.usda: no such file" in refusal(vehicle=copy)


def test_a_composed_model_flies_alone_with_no_python(nexus, hash_of, copy, tmp_path):
    layer, model = write(copy.with_name("heavy.usda"), weighing(1.8)), tmp_path / "quad.nxmodel"
    assert nexus("compose", "--vehicle", copy, "--scene", "empty", "--layer", layer, "-o", model).returncode == 0
    shutil.rmtree(copy.parent)
    bare = {"NEXUS_PYTHON": "/bin/false", "PATH": "", "NEXUS_CACHE_DIR": str(tmp_path / "new")}
    done = nexus(
        "--model", model, "--controller", "pid", "--waypoint", "1,1,1", "--run-dir", tmp_path / "alone", env=bare
    )
    assert hash_of(*set_mass(1.8)) in done.stdout, done.stderr
    files = json.loads((tmp_path / "alone/receipt.json").read_text())["files"]
    assert {"use": "model", "path": str(model), "sha256": sha256(model)} in files

    model.write_bytes(model.read_bytes()[:-8])
    done = nexus("--model", model)
    assert done.returncode == 1
    assert done.stderr.startswith(f"nexus: {model}: ")


def test_compose_writes_over_no_usd_file(nexus, copy):
    assert nexus("compose", "--vehicle", copy, "--scene", "empty", "-o", copy).returncode == 1
    assert copy.read_bytes() == QUAD.read_bytes()


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_the_receipt_says_what_flew(nexus, fly, tmp_path):
    layer = write(tmp_path / "imu.usda", over(f"{BODY}/Spare", "", applying("NexusImuAPI"), "def Sphere"))
    vary = f"{BODY}/Imu.nexus:accNoise=0:1"
    flags = ("--seed", 7, "--dt", 0.002, "--substeps", 2, "--max-steps", 9, "--worlds", 3, "--first-world", 5)
    receipt = fly("--layer", layer, *set_mass(1.7), "--vary", vary, "--start", "1,2,3", *flags).receipt
    assert sorted((file["use"], Path(file["path"]).name) for file in receipt["files"]) == [
        ("dependency", "parts.usda"),
        ("layer", "imu.usda"),
        ("scene", "empty.usda"),
        ("vehicle", "quad.usda"),
    ]
    assert all(file["sha256"] == sha256(file["path"]) for file in receipt["files"])
    assert nexus("--version").stdout == f"nexus {receipt['version']}\n"
    assert [receipt["launch"][key] for key in ("set", "vary", "start")] == [[set_mass(1.7)[1]], [vary], [1, 2, 3]]
    for flag, value in zip(flags[::2], flags[1::2], strict=True):
        assert receipt["runtime"][flag[2:].replace("-", "_")] == value
    values = {(each["prim"], each["schema"]): each["values"] for each in receipt["declarations"]}
    assert values[BODY, "PhysicsMassAPI"]["physics:mass"] == 1.7
    assert values[f"{BODY}/Spare", "NexusImuAPI"]["nexus:accNoise"] == 0.02
    assert values["/quad/Controller", "NexusPidAPI"]["nexus:positionGain"] > 0
