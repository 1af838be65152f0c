"""`nexus replay`, from a sweep's folder and from one that `nexus test` kept."""

import json
import shutil

import numpy as np
import pytest

import px4_rig
import sweep_rig
import test_plugins
from px4_rig import FAKE
from scenario_rig import HOP, POSE
from sweep_rig import CHARGE, PLANTED, rows

sweep, own_network, real_px4, autopilot = sweep_rig.sweep, px4_rig.own_network, px4_rig.real_px4, px4_rig.autopilot
package, rangefinder = test_plugins.package, test_plugins.rangefinder
LOADED = HOP + "vary:\n  /quad/airframe.physics:mass: {range: [1.3, 1.6]}\nchecks: {no_crash: true}\n"


def test_a_copied_folder_is_enough(sweep, nexus, tmp_path):
    (tmp_path / "spin.csv").write_text("t,u0,u1,u2,u3\n0,0.9,0.9,0.9,0.8\n1,0,0,0,0\n")
    (tmp_path / "s.yaml").write_text(PLANTED.replace("controller: pid", "controls: spin.csv"))
    copy = sweep("run", 50).rename(tmp_path / "copy")
    for name in ("spin.csv", "s.yaml"):
        (tmp_path / name).unlink()
    row = next(row for row in rows(copy) if row["verdict"] == "fail")
    bare = {"NEXUS_PYTHON": "/nowhere", "NEXUS_CACHE_DIR": str(tmp_path / "cache")}
    done = nexus("replay", copy, "--world", row["world"], "--run-dir", tmp_path / "again", env=bare)
    assert done.returncode == 0, done.stderr
    assert "s.yaml:11: battery_above 0.5: its charge fell to" in done.stdout
    assert f"{CHARGE} {float(row[CHARGE]):.5g}" in done.stdout
    assert f"{row['hash']}, the same as then" in done.stdout
    assert len(np.load(tmp_path / "again/histories" / f"{POSE}.npy")) == 26
    assert f"{row['hash']}, the same as then" in nexus("replay", tmp_path / "again", env=bare).stdout


def test_it_fails_unless_the_table_agrees(sweep, nexus):
    folder = sweep("run", 10)
    table, row = folder / "flights.csv", rows(folder)[3]
    text, other = table.read_text(), "fail,stalled," if row["verdict"] == "pass" else "pass,,"
    for old, new, said in [
        (row["hash"], rows(folder)[4]["hash"], "ended with the hash"),
        (row[CHARGE], "0.75", f"drew another {CHARGE}"),
        (",".join(list(row.values())[-5:]), f"{other},{row['ticks']},{row['hash']}", "had the verdict"),
        (row["hash"], "1.2E+19", "no row for world 3"),
    ]:
        table.write_text(text.replace(old, new, 1))
        done = nexus("replay", folder, "--world", 3)
        assert (done.returncode, said in done.stderr) == (1, True), done.stderr
    header, *lines = text.splitlines()
    table.write_text("\ufeff" + "\r\n".join([header, *reversed(lines), ""]))  # sorted, and saved on Windows
    assert nexus("replay", folder, "--world", 3).returncode == 0
    assert "has worlds 0 to 9" in nexus("replay", folder, "--world", 10).stderr
    assert "--world: it is missing" in nexus("replay", folder).stderr
    assert "holds no scenario.json" in nexus("replay", folder.parent).stderr


def test_a_kept_failure_replays_and_its_receipt_does_not(sweep, nexus, tmp_path):
    (tmp_path / "s.yaml").write_text(PLANTED.replace("[0.3, 1]", "[0.45, 0.85]"))
    tested = nexus("test", "s.yaml", "--seed", 3, "--worlds", 40, "--keep", "kept", cwd=tmp_path)
    world = json.loads((tmp_path / "kept/s/receipt.json").read_text())["launch"]["first_world"]
    assert f"world {world}:" in tested.stdout
    done = nexus("replay", tmp_path / "kept/s")
    assert f"world {world}: it failed" in done.stdout
    assert "the same as then" in done.stdout
    assert "leave --world out" in nexus("replay", tmp_path / "kept/s", "--world", world + 1).stderr
    refused = nexus("run", "--receipt", tmp_path / "kept/s")
    assert (refused.returncode, "`nexus replay`" in refused.stderr) == (1, True)
    sweep("swept", 5)
    assert "1 scenario, with no mistake" in nexus("test", tmp_path, "--check").stdout


@pytest.mark.extras
def test_a_folder_loads_no_plugin(sweep, nexus, tmp_path, rangefinder):
    (tmp_path / "s.yaml").write_text(f"{PLANTED}layers: {rangefinder[3]}\n")
    folder = sweep("run", 5, *rangefinder[:2])
    shutil.copy(rangefinder[1], folder / "inputs")
    about = json.loads((folder / "scenario.json").read_text())
    about["libraries"] = [str(rangefinder[1])]
    about["inputs"]["libraries"] = {"name": "plugin.so"}
    (folder / "scenario.json").write_text(json.dumps(about))
    for command in (("replay", folder, "--world", 1), ("sweep", folder, "--worlds", 6)):
        refused = nexus(*command, env={"LD_DEBUG": "files"})
        assert (refused.returncode, "calling init: " in refused.stderr) == (1, True)
        assert "plugin.so [0]" not in refused.stderr
        assert nexus(*command, *rangefinder[:2]).returncode == 0
    assert f"--library {rangefinder[1]} --world" in sweep_rig.Page(folder).commands[-1]


@pytest.mark.usefixtures("own_network")
def test_px4_flies_the_same_draws(sweep, nexus, tmp_path, autopilot):
    text = LOADED.replace("controller: pid\n", "").replace("vary:", "vary:\n  mission.nexus:finalHold: {range: [1, 2]}")
    (tmp_path / "s.yaml").write_text(text)
    folder = sweep("run", 8, "--controller", "pid")
    done = nexus("replay", folder, "--world", 5, "--controller", "px4", *autopilot, "--run-dir", tmp_path / "px4")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"mass {float(rows(folder)[5]['/quad/airframe.physics:mass']):.5g} kg" in done.stdout
    assert "not compared, as another controller flew" in done.stdout
    assert "px4_sitl" in json.loads((tmp_path / "px4/receipt.json").read_text())["peers"]


@pytest.mark.usefixtures("own_network")
def test_a_sweep_under_px4(sweep, nexus, tmp_path):
    (tmp_path / "s.yaml").write_text(LOADED)
    under_pid, under_px4 = rows(sweep("pid", 3)), rows(sweep("px4", 3, "--controller", "px4", *FAKE))
    assert [list(row.values())[:2] for row in under_px4] == [list(row.values())[:2] for row in under_pid]
    assert [row["verdict"] for row in under_px4] == ["pass"] * 3
    assert "a peer does not repeat" in nexus("replay", tmp_path / "px4", "--world", 2).stdout


@pytest.mark.usefixtures("real_px4")
def test_a_sweep_goes_on_with_no_other_px4(sweep, tmp_path):
    (tmp_path / "s.yaml").write_text(LOADED)
    about = sweep("run", 1, "--controller", "px4") / "sweep.json"
    (known,) = (key for key, name in json.loads(about.read_text())["code"].items() if name == "px4_sitl")
    about.write_text(about.read_text().replace(known, "0" * 64))
    assert "px4_sitl is not the one that began" in sweep("run", 2, "--controller", "px4", code=1)
