"""What users stored opens whole in every later release, and a file of a later one is refused by name.

A flight is compared within a tolerance, since a release may change bits.
"""

import csv
import hashlib
import json
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

import nexus_uav
from nexus_uav import Sim
from nexus_uav.history import load_history
from stored import EARLIER, earlier_snapshot, edit_feed, edit_model, edit_tensor_file, slots_of
from sweep_rig import CHARGE, rows

SAMPLES = Path(__file__).with_name("samples")
ASSETS = SAMPLES.parents[1] / "assets"
VEHICLES = SAMPLES.parents[1] / "examples/vehicles"
QUAD = SAMPLES / "model/1/quad.nxmodel"
TRIP = {"controller": "pid", "waypoints": [(0, 0, 3), (6, 2, 3)]}
FLIGHTS = {
    "quad": TRIP
    | {"estimator": "ekf", "worlds": 2, "start": (0, 0, 2), "vary": {"/quad/airframe.physics:mass": (1.3, 1.7)}},
    "seeing": TRIP,
}
HOP = {"model": QUAD, "start": (0, 0, 2), "waypoints": [(1, 0, 2)]}
MECHANISMS = "dc_quad", "slung_load", "stabilised_gimbal", "tilt_rotor"
# For the names of the slots of the other shipped components.
PARTS = {
    **{name: HOP | {"controller": name} for name in ("mpc", "nmpc")},
    **{name: HOP | {"controller": "pid", "guidance": name} for name in ("min_snap", "jerk_limited")},
    "policy": HOP | {"controller": "policy", "policy": SAMPLES / "policy/1/goto.safetensors"},
    **{name: {"model": QUAD, "controller": "pid", "task": name} for name in ("goto", "track", "race")},
    **{
        name: HOP | {"controller": "pid", "model": SAMPLES / f"snapshot/1/{name}.nxmodel"}
        for name in (*MECHANISMS, "ranging")
    },
}
TRAINING = ["--task", "goto", "--hidden", "16,16", "--worlds", "16", "-o", "goto.safetensors"]


@pytest.fixture
def copy(tmp_path):
    def of(*names, model=None):
        for name in names:
            shutil.copytree(SAMPLES / name, tmp_path / "copy", dirs_exist_ok=True)
        if model:
            (tmp_path / "copy" / model[1]).parent.mkdir(exist_ok=True)
            shutil.copyfile(QUAD.with_name(model[0]), tmp_path / "copy" / model[1])
        return tmp_path / "copy"

    return of


@pytest.fixture
def swept(copy):
    return copy("sweep/1", model=(QUAD.name, "inputs/model.nxmodel"))


@pytest.fixture
def recorded(copy):
    return copy("feed/1", "history/1", "frames/1", model=("seeing.nxmodel", "model.nxmodel"))


def rewrite(path, edit):
    path.write_bytes(edit(path.read_bytes()))


def with_keys(**keys):
    return lambda text: json.dumps(json.loads(text) | keys).encode()


def assert_asks_for_an_upgrade(done, *words):
    assert done.returncode == 1
    assert all(word in done.stderr for word in words), done.stderr


def positions(sim):
    return sim.signal("vehicle/body/airframe", "position").read()


def test_no_sample_holds_a_path_of_the_machine_that_made_it():
    for path in SAMPLES.glob("*/*/**/*.*"):
        for found in re.findall(rb"/(?:tmp|root|work|usr|var|Users|home)/[\w.]+", path.read_bytes()):
            assert found == b"/home/pilot", path


def asset_hashes():
    files = (path for path in sorted(ASSETS.rglob("*")) if path.is_file() and path.name != "catalog.yaml")
    return {str(path.relative_to(ASSETS)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_a_bundled_asset_never_changes():
    """Receipts and snapshots know it by its hash. Give a better one a new name, which make.py adds to the list."""
    assert asset_hashes() == json.loads((SAMPLES / "assets.json").read_text())


# ---- Model files ----


def test_a_model_file_flies():
    with Sim(model=QUAD, **TRIP) as sim:
        sim.run()
        np.testing.assert_allclose(positions(sim)[0], (6, 2, 3), atol=0.3)


def test_a_model_file_from_before_an_attribute_or_a_schema_flies_alike_and_takes_it(tmp_path):
    def as_if_older(index):
        # It holds no default of ours, so one from before an attribute is like one that leaves it unauthored.
        assert all(authored for name, _, authored, *_ in index["properties"] if name.startswith("nexus:"))
        return index | {"schemas": [name for name in index["schemas"] if name not in ("NexusPidAPI", "NexusEkfAPI")]}

    def hash_after(model, **more):
        with Sim(model=model, **TRIP, estimator="ekf", max_steps=100, **more) as sim:
            sim.run()
            return sim.outcomes()["hash"][0]

    (tmp_path / "older").write_bytes(edit_model(QUAD.read_bytes(), as_if_older))
    assert hash_after(tmp_path / "older") == hash_after(QUAD)
    weak = {"set": {"/quad/Physics/rotor_1_motor.nexus:efficiency": 0.8, "scene.nexus:wind": (3, 0, 0)}}
    assert hash_after(tmp_path / "older", **weak) == hash_after(QUAD, **weak) != hash_after(QUAD)


def test_a_later_model_file_is_refused(nexus, copy):
    path = copy("model/1") / QUAD.name
    rewrite(path, lambda data: data[:8] + struct.pack("<I", 2) + data[12:])
    assert_asks_for_an_upgrade(nexus("run", "--model", path), "model file of version 2")


# ---- Snapshots ----


@pytest.mark.parametrize("name", FLIGHTS)
def test_a_snapshot_flies_on(name):
    expected = json.loads((SAMPLES / "snapshot/1/positions.json").read_text())[name]
    with Sim(model=QUAD.with_stem(name), **FLIGHTS[name]) as sim:
        sim.restore(SAMPLES / f"snapshot/1/{name}.snapshot")
        assert sim.time == pytest.approx(1.5)
        np.testing.assert_allclose(positions(sim), expected["then"], atol=1e-5)
        sim.sleep(1)
        np.testing.assert_allclose(positions(sim), expected["a second later"], atol=5e-3)


@pytest.mark.parametrize("name", FLIGHTS | PARTS)
def test_each_slot_of_a_snapshot_comes_back_under_its_name(name):
    """A slot that is renamed would start afresh, which a flight may not show."""
    sample = (SAMPLES / f"snapshot/1/{name}.snapshot").read_bytes()
    with Sim(**PARTS.get(name) or FLIGHTS[name] | {"model": QUAD.with_stem(name)}) as sim:
        sim.restore(sample)
        then, now = (
            dict(zip(names, values.T.tolist(), strict=True))
            for _, names, values in map(slots_of, (sample, sim.snapshot()))
        )
    assert then.keys() <= now.keys()
    assert then.items() <= now.items()


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"dt": 0.002}, {"set": {"/quad.nexus:crashSpeed": 9}}, {"start": None}]
)
def test_an_earlier_release_s_snapshot_of_another_flight_is_refused(change):
    with Sim(model=QUAD, **FLIGHTS["quad"] | change) as sim, pytest.raises(ValueError, match="another flight"):
        sim.restore(SAMPLES / "snapshot/1/quad.snapshot")


def test_an_earlier_release_s_snapshot_of_another_vehicle_is_refused():
    with Sim(model=QUAD, **TRIP) as sim, pytest.raises(ValueError, match="another flight"):
        sim.restore(SAMPLES / "snapshot/1/seeing.snapshot")


def test_a_snapshot_outlasts_slots_that_are_added_dropped_and_reordered():
    with Sim(model=QUAD, **FLIGHTS["quad"]) as sim:
        sim.reset()
        at_start = slots_of(sim.snapshot())[2]
        sim.sleep(0.5)
        head, names, values = slots_of(sim.snapshot())
        sim.sleep(0.5)
        end = sim.snapshot()
    assert len(set(names)) == len(names)
    assert names.min() > len(names)  # those with no name are numbered
    # These stand for slots that came later: noise keys and drawn masses among them. The clock's five stay.
    unknown = (values == at_start).all(axis=0) & (np.arange(len(names)) >= 5)
    assert (values[0] != values[1])[unknown].any()
    order = np.random.default_rng(0).permutation(np.flatnonzero(~unknown))
    gone = np.full((2, 1), 7, np.uint32)
    older = earlier_snapshot(head, np.append(np.uint64(1 << 40), names[order]), np.hstack([gone, values[:, order]]))
    with Sim(model=QUAD, **FLIGHTS["quad"]) as sim:
        sim.restore(older)
        sim.sleep(0.5)
        assert sim.snapshot() == end


def test_a_later_snapshot_is_refused():
    data = (SAMPLES / "snapshot/1/seeing.snapshot").read_bytes()
    with Sim(model=QUAD, **TRIP) as sim, pytest.raises(Exception, match=r"snapshot of version 2.*upgrade"):
        sim.restore(data[:8] + struct.pack("<I", 2) + data[12:])


# ---- Receipts ----


def test_a_receipt_flies_again_though_bits_have_changed_and_settings_are_new(nexus, copy, tmp_path):
    path = copy("receipt/1") / "receipt.json"
    then = json.loads(path.read_text())
    launch = {key: value for key, value in then["launch"].items() if key != "randomise"}
    rewrite(path, with_keys(launch=launch, result=then["result"] | {"hash": "0" * 16}))
    done = nexus("run", "--receipt", path, "--run-dir", tmp_path / "again")
    assert done.returncode == 0, done.stderr
    assert f"nexus {EARLIER} gives the same" in done.stderr
    now = json.loads((tmp_path / "again/receipt.json").read_text())
    assert then["launch"].items() <= now["launch"].items()
    assert now["result"]["ticks"] == pytest.approx(then["result"]["ticks"], rel=0.05)


def test_a_later_receipt_is_refused(nexus, copy):
    path = copy("receipt/1") / "receipt.json"
    rewrite(path, with_keys(receipt_version=2, version="9.0.0"))
    assert_asks_for_an_upgrade(nexus("run", "--receipt", path), "nexus 9.0.0 wrote it, in a newer format")


# ---- A recorded run: histories, frames and the feed ----


def test_histories_hold_their_rows():
    folder = SAMPLES / "history/1"
    every = {str(path.relative_to(folder / "histories")): load_history(path) for path in folder.rglob("*.npy")}
    for name, history in every.items():
        np.testing.assert_allclose(history["t"], np.arange(11) * 0.004, err_msg=name)
        assert np.load(folder / "histories" / name).tobytes() == history.tobytes()
    (world,) = csv.DictReader((folder / "worlds.csv").read_text().splitlines())
    position = every["vehicle/body/airframe.npy"]["position"]
    assert position[[0, -1]].tolist() == [[0, 0, 2], [np.float32(world[axis]) for axis in "xyz"]]


def test_what_is_written_today_has_the_samples_keys_and_fields(nexus, tmp_path):
    flight = "--controller", "pid", "--max-steps", 10, "--record", "--run-dir", tmp_path / "run"
    assert nexus("run", "--model", QUAD.with_stem("seeing"), *flight).returncode == 0
    for path in (SAMPLES / "history/1").rglob("*.npy"):
        today = load_history(tmp_path / "run" / path.relative_to(SAMPLES / "history/1"))
        assert set(load_history(path).dtype.descr) <= set(today.dtype.descr)


def test_a_recorded_run_opens_with_all_its_rows_and_frames(recorded):
    pytest.importorskip("PIL")
    from nexus_uav.viewer import feed

    with (recorded / "feed.bin").open("rb") as source:
        messages = list(feed.read_folder(recorded, source).messages)
    assert sum(len(each.times) for each in messages if isinstance(each, feed.Rows)) == 11
    frames = [each for each in messages if isinstance(each, feed.Frame)]
    assert len(frames) == sum(len(path.read_text().splitlines()) - 1 for path in recorded.glob("frames/*/frames.csv"))
    first = {name: values for each in reversed(frames) for name, values in each.channels.items()}
    assert first["pixels"].shape == (6, 8, 3)
    # The camera hangs upside down, 0.97 m above a floor that lies at 1 m. Its first row is 2.5 pixels off the axis.
    np.testing.assert_allclose(first["depth"][0], 0.97 * 6 / 2.5, rtol=0.01)
    assert first["points"][:, 2].min() == pytest.approx(1, abs=0.05)


LATER_RECORDINGS = {
    "feed": ("feed.bin", lambda data: edit_feed(data, lambda head: head | {"feed_version": 2})),
    "frames": ("feed.bin", lambda data: edit_feed(data, lambda h: h | {"frames": [h["frames"][0] | {"version": 2}]})),
    "history": ("histories/vehicle/body/airframe.npy", lambda data: data.replace(b"history 1", b"history 2")),
}


@pytest.mark.parametrize("what", LATER_RECORDINGS)
def test_a_later_recording_is_refused(recorded, what):
    from nexus_uav.viewer import errors, feed

    rewrite(recorded / LATER_RECORDINGS[what][0], LATER_RECORDINGS[what][1])
    with (recorded / "feed.bin").open("rb") as source, pytest.raises(errors.Failure, match=f"{what}.* 2,.*upgrade"):
        list(feed.read_folder(recorded, source).messages)


# ---- Sweeps and kept scenarios ----


def test_a_sweep_reports_and_replays(swept):
    table, before = rows(swept), (swept / "flights.csv").read_bytes()
    result = nexus_uav.sweep(swept)
    assert result.counts["fail"] == sum(float(row[CHARGE]) < 0.5 for row in table) > 0
    assert (swept / "flights.csv").read_bytes() == before
    for row in table[:4]:
        assert nexus_uav.replay(swept, int(row["world"])).verdict == row["verdict"]


def test_a_half_done_sweep_goes_on_though_bits_have_changed(nexus, swept):
    table, lines = rows(swept), (swept / "flights.csv").read_bytes().splitlines(keepends=True)
    half = re.sub(rb"0x\w{16}", b"0x" + b"1" * 16, b"".join(lines[:6]))
    (swept / "flights.csv").unlink()
    (swept / "flights.csv.part").write_bytes(half + lines[6][:9])
    rewrite(swept / "sweep.json", with_keys(first_hash="0x" + "1" * 16))
    for _ in range(2):
        done = nexus("sweep", swept)
        assert f"nexus {EARLIER} flew its worlds below 5" in done.stderr
        assert json.loads((swept / "sweep.json").read_text())["earlier"] == [{"version": EARLIER, "end": 5}]
    assert (swept / "flights.csv").read_bytes().startswith(half)
    assert [(row[CHARGE], row["verdict"]) for row in rows(swept)] == [(row[CHARGE], row["verdict"]) for row in table]
    assert "when another release of nexus flew it" in nexus("replay", swept, "--world", 4).stdout
    assert "the same as then\n" in nexus("replay", swept, "--world", 5).stdout


def test_a_half_done_table_with_other_columns_is_kept(nexus, swept):
    other = (swept / "flights.csv").read_bytes().replace(b"verdict", b"outcome")
    (swept / "flights.csv").rename(swept / "flights.csv.part").write_bytes(other)
    assert "these are not the sweep's columns" in nexus("sweep", swept).stderr
    assert (swept / "flights.csv.part").read_bytes() == other


def test_a_parquet_table_has_its_version_and_the_table_s_values(swept):
    table = pytest.importorskip("pyarrow.parquet").read_table(swept / "flights.parquet")
    assert json.loads(table.schema.metadata[b"nexus.sweep"])["table_version"] == 1
    assert table[CHARGE].to_pylist() == [np.float32(row[CHARGE]) for row in rows(swept)]
    assert table["hash"].to_pylist() == [int(row["hash"], 16) for row in rows(swept)]


@pytest.mark.parametrize(("name", "key"), [("sweep.json", "table_version"), ("scenario.json", "scenario_version")])
def test_a_later_sweep_or_scenario_is_refused_and_left_alone(nexus, swept, name, key):
    rewrite(swept / name, with_keys(**{key: 2}))
    before = {path: path.read_bytes() for path in swept.glob("*.*")}
    for done in nexus("sweep", swept), nexus("replay", swept, "--world", 0):
        assert_asks_for_an_upgrade(done, f"its {key} is 2", "upgrade")
    assert before == {path: path.read_bytes() for path in before}


def test_a_kept_scenario_fails_again(copy):
    again = nexus_uav.replay(copy("scenario/1", model=(QUAD.name, "inputs/model.nxmodel")))
    assert again.verdict == "fail"
    assert "battery_above" in again.reason


# ---- Policies and checkpoints ----


@pytest.mark.parametrize("suffix", ["safetensors", "onnx"])
def test_a_policy_flies_to_its_goal(suffix):
    if suffix == "onnx":
        pytest.importorskip("onnxruntime")
    policy = SAMPLES / f"policy/1/goto.{suffix}"
    with Sim(model=QUAD, controller="policy", policy=policy, start=(0, 0, 3), waypoints=[(2, 1, 4)]) as sim:
        sim.sleep(4)
        np.testing.assert_allclose(positions(sim)[0], (2, 1, 4), atol=0.2)


def test_a_later_policy_is_refused(nexus, copy):
    path = copy("policy/1") / "goto.safetensors"
    rewrite(path, lambda data: edit_tensor_file(data, lambda note, _: note | {"version": 2}))
    done = nexus("run", "--model", QUAD, "--controller", "policy", "--policy", path)
    assert_asks_for_an_upgrade(done, "policy of version 2", "upgrade")


def test_a_checkpoint_goes_on_with_what_it_had_learned(nexus, copy):
    done = nexus("train", "--model", QUAD, *TRAINING, "--resume", cwd=copy("checkpoint/1"))
    assert re.search(r"after 4[5-9]\d of 500 iterations", done.stderr), done.stderr
    assert float(re.search(r"succeeds in ([\d.]+)%", done.stdout)[1]) > 90


def test_a_checkpoint_keeps_the_horizon_and_the_rate_that_were_the_defaults(nexus, copy):
    folder = copy("checkpoint/1")

    def with_other_defaults(note, _):
        settings = note["settings"].replace("40 --learning-rate 0.008", "41 --learning-rate 0.00125")
        return note | {"settings": settings, "horizon": 41, "learning_rate": 0.00125}

    rewrite(folder / "goto.checkpoint", lambda data: edit_tensor_file(data, with_other_defaults))
    done = nexus("train", "--model", QUAD, *TRAINING, "--resume", cwd=folder)
    assert done.returncode == 0, done.stderr
    assert b"--horizon 41 --learning-rate 0.00125" in (folder / "goto.safetensors").read_bytes()


def test_a_later_checkpoint_is_refused_and_kept(nexus, copy):
    folder = copy("checkpoint/1")
    rewrite(folder / "goto.checkpoint", lambda data: edit_tensor_file(data, lambda note, _: note | {"version": 2}))
    done = nexus("train", "--model", QUAD, *TRAINING, "--resume", cwd=folder)
    assert_asks_for_an_upgrade(done, "checkpoint of version 2", "upgrade")
    assert [path.name for path in folder.iterdir()] == ["goto.checkpoint"]
