"""The recording, read back with Rerun's own reader, and the writer's handling of its viewer."""

import json
import multiprocessing
import os
import resource
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nexus_uav
from conftest import COMMAND, ROOT
from nexus_uav import Sim
from test_feed import Feed, Talker
from waiting import until

chunks = pytest.importorskip("rerun.chunk", reason="needs rerun-sdk")
pytestmark = pytest.mark.filterwarnings("ignore:RRD file has no footer")

WRITER = (sys.executable, "-I", ROOT / "python/nexus_uav/viewer/__main__.py")
TOUR = ("--waypoint", "0,0,2", "--waypoint", "3,0,2", "--waypoint", "3,3,2")
QUAD = ("--vehicle", "quad", "--scene", "empty", "--controller", "pid")
POSITION = "/sim/vehicle/body/airframe/position"
AIRFRAME = "/sim/model/shapes/vehicle/quad.airframe"
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "WAYLAND_SOCKET": ""}


class Rrd:
    def __init__(self, path):
        self.reader = chunks.RrdReader(path)
        self.batches = defaultdict(list)
        for chunk in self.reader.stream():
            self.batches[chunk.entity_path.replace("\\", "")].append(chunk.to_record_batch())

    def rows(self, path, component, column=None):
        batches = [batch for batch in self.batches[path] if component in batch.schema.names]
        return [row for batch in batches for row in batch[column or component].to_pylist()]

    def static(self, path, component):
        return np.array(self.rows(path, component)[-1])

    def series(self, path, component="Scalars:scalars"):
        times = np.array([time.total_seconds() for time in self.rows(path, component, "sim_time")])
        return times, np.array(self.rows(path, component))

    def under(self, root):
        return sorted(path for path in self.batches if path.startswith(root))


@pytest.fixture(scope="module")
def flown(nexus, tmp_path_factory):
    """More than one block of rows."""
    folder = tmp_path_factory.mktemp("flown") / "run"
    files = ("--vehicle", "quad", "--scene", "slalom", "--controller", "pid", "--run-dir", folder)
    done = nexus("run", *files, *TOUR, "--repeat", "--max-steps", 4500, "--log", "--record", "--profile")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def rrd(flown):
    return Rrd(flown / "nexus.rrd")


@pytest.fixture
def window(tmp_path, monkeypatch):
    """Puts a line of shell in the place of Rerun's viewer."""

    def stand_in(line):
        script = tmp_path / "rerun"
        script.write_text(f'#!/bin/sh\ncd "$(dirname "$0")"\nfor source; do :; done\n{line}\n')
        script.chmod(0o755)
        monkeypatch.setenv("RERUN_CLI_PATH", str(script))
        monkeypatch.setenv("DISPLAY", ":none")

    return stand_in


def turned(quaternion, points):
    twice = 2 * np.cross(quaternion[:3], points)
    return points + quaternion[3] * twice + np.cross(quaternion[:3], twice)


def assert_holds_histories(rrd, folder):
    files = list((folder / "histories").rglob("*.npy"))
    assert len(files) > 15
    for file in files:
        history, key = np.load(file), file.relative_to(folder / "histories").with_suffix("")
        for field in history.dtype.names[1:]:
            times, values = rrd.series(f"/sim/{key}/{field}")
            assert_allclose(times, history["t"], rtol=0, atol=1e-9)
            assert_array_equal(values, history[field].reshape(len(history), -1))


def test_the_file_holds_every_value_of_every_history(rrd, flown):
    [store] = rrd.reader.recordings()
    assert (store.application_id, store.recording_id) == ("nexus", "nexus")
    assert rrd.reader.blueprints()
    assert len(rrd.series(POSITION)[0]) == 4501
    assert_holds_histories(rrd, flown)


def test_a_moved_folder_with_no_file_gives_the_same_recording(nexus, rrd, flown, window, tmp_path):
    moved = shutil.copytree(flown, tmp_path / os.fsdecode(b"moved \xe9"), ignore=shutil.ignore_patterns("*.rrd"))
    window('cp "$source" shown.rrd')
    assert nexus("view", moved).returncode == 0
    shown = Rrd(tmp_path / "shown.rrd")
    assert_holds_histories(shown, flown)
    assert shown.under("/sim") == rrd.under("/sim")


def test_the_receipt_the_log_the_profile_and_the_waypoints_are_there(rrd, flown):
    page = rrd.static("/sim/run/settings", "TextDocument:text")[0]
    receipt = json.loads((flown / "receipt.json").read_text())
    del receipt["result"]  # the page is written as the run starts
    assert json.loads(page.split("```json")[1].strip("`")) == receipt
    assert "propeller" in rrd.static("/sim/run/profile", "TextDocument:text")[0]
    assert ["reached waypoint 2"] in [row for path in rrd.under("/sim/logs") for row in rrd.rows(path, "TextLog:text")]
    assert_array_equal(rrd.static("/sim/guidance/waypoints/wp_2", "Points3D:positions"), [[3, 3, 2]])


def test_attitude_is_in_degrees_from_north_east_down(rrd, flown):
    orientation = np.load(flown / "histories/vehicle/body/airframe.npy")["orientation"].astype(float)
    forward, right, down = np.array([turned(q, np.eye(3)) for q in orientation[::50]]).swapaxes(0, 1)
    angles = np.arctan2(-right[:, 2], -down[:, 2]), np.arcsin(forward[:, 2]), np.arctan2(-forward[:, 1], forward[:, 0])
    assert (np.ptp(np.degrees(angles), axis=1) > 3).all()
    assert_allclose(rrd.series("/sim/vehicle/attitude")[1][::50], np.degrees(angles).T, atol=1e-3)


def test_the_vehicle_stands_upright_on_the_ground_with_its_orange_nose_north(rrd):
    position, orientation = (rrd.rows(AIRFRAME, f"InstancePoses3D:{x}")[0][0] for x in ("translations", "quaternions"))
    points = turned(orientation, rrd.static(AIRFRAME, "Mesh3D:vertex_positions")) + position
    assert points[:, 2].min() == pytest.approx(0, abs=0.005)
    assert points[points[:, 2].argmax(), 0] == pytest.approx(-0.062, abs=0.03)  # the GPS mast
    orange = rrd.static(AIRFRAME, "Mesh3D:vertex_colors") == 0xF98927FF  # (0.95, 0.25, 0.02) as sRGB
    assert points[orange, 0].mean() > 0.05


def test_rotors_turn_and_equal_ones_share_a_mesh(rrd):
    rotors = rrd.under(f"{AIRFRAME}.")
    assert len(rotors) == 2
    for rotor in rotors:
        _, turns = rrd.series(rotor, "InstancePoses3D:quaternions")
        assert turns.shape[1:] == (2, 4)
        assert np.ptp([turned(turn, np.eye(3)[0])[0] for turn in turns[:, 0]]) > 1.9


def test_the_path_is_unbroken_and_lies_on_the_flight(rrd):
    first, second = (np.array(strips[0]) for strips in rrd.rows("/sim/vehicle/trajectory", "LineStrips3D:strips")[:2])
    assert_array_equal(first[-1], second[0])
    assert {*map(tuple, first), *map(tuple, second)} <= {*map(tuple, rrd.series(POSITION)[1])}


SHAPES = {
    "Cube": ("double size = 2", 8, (1, 1, 1)),
    "Sphere": ("double radius = 2", 4 / 3 * np.pi * 8, (2, 2, 2)),
    "Cylinder": ('double radius = 1; double height = 4; uniform token axis = "X"', 4 * np.pi, (2, 1, 1)),
    "Cone": ('double radius = 1; double height = 6; uniform token axis = "Y"', 2 * np.pi, (1, 3, 1)),
    "Capsule": ("double radius = 1; double height = 2", 10 / 3 * np.pi, (1, 1, 2)),
}


def test_a_scenes_shapes_keep_their_sizes_units_and_places(fly, tmp_path):
    prims = [f'def {kind} "{kind}" {{\n{sizes}\n}}' for kind, (sizes, _, _) in SHAPES.items()]
    twin = 'double3 xformOp:translate = (100, 200, 300)\nuniform token[] xformOpOrder = ["xformOp:translate"]'
    prims += [f'def Cube "twin" {{\n{twin}\n}}', 'def Cone "hint" {\nuniform token purpose = "guide"\n}']
    prims += ['def PhysicsScene "P" (apiSchemas = ["NexusSceneAPI"]) {\ndouble3 nexus:geodeticOrigin = (47, 8, 0)\n}']
    scene = tmp_path / "shapes.usda"
    scene.write_text('#usda 1.0\n(\nupAxis = "Y"\nmetersPerUnit = 0.01\n)\n' + "\n".join(prims))
    rrd = Rrd(fly("--log", "--max-steps", 1, scene=scene).folder / "nexus.rrd")
    root = "/sim/model/shapes/scene/"
    assert rrd.under(root) == sorted(root + kind for kind in [*SHAPES, "plain-ground"])
    assert_allclose(rrd.static(f"{root}Cube", "InstancePoses3D:translations"), [(0, 0, 0), (1, -3, 2)])
    for kind, (_, volume, reach) in SHAPES.items():
        points, normals = (rrd.static(root + kind, f"Mesh3D:vertex_{x}") for x in ("positions", "normals"))
        triangles = rrd.static(root + kind, "Mesh3D:triangle_indices")
        assert np.linalg.det(points[triangles]).sum() / 6 == pytest.approx(volume, rel=0.02)
        assert_allclose(points.max(axis=0), reach, rtol=0.01)
        assert ((points * normals).sum(axis=1) > -1e-6).all()
        if kind == "Sphere":
            assert np.median((points / 2 * normals).sum(axis=1)) > 0.99
        if kind == "Cube":
            assert_allclose(np.abs(normals[triangles]).max(axis=2), 1, atol=1e-6)


def test_debug_draws_axes_and_guides_in_place_of_meshes(fly, rrd):
    debug = Rrd(fly("--log", "--debug", "--max-steps", 1).folder / "nexus.rrd")
    assert len(debug.under("/sim/model/shapes/vehicle/axes/")) == 5
    assert not rrd.under("/sim/model/shapes/vehicle/axes/")
    assert 0xF98927FF not in debug.static(AIRFRAME, "Mesh3D:vertex_colors")


def test_a_batch_shows_64_worlds_where_they_are(fly):
    flight = fly(*TOUR[:2], "--worlds", 70, "--vary", "/quad/airframe.physics:mass=1:2", "--log", "--record")
    rrd = Rrd(flight.folder / "nexus.rrd")
    times, places = rrd.series("/sim/model/shapes/worlds/quad.airframe", "InstancePoses3D:translations")
    assert places.shape[1:] == (64, 3)
    assert len(set(places[10, :, 2])) == 64
    assert_allclose(
        places[:50, 0], flight["vehicle/body/airframe"]["position"][np.rint(times[:50] / 0.004).astype(int)]
    )
    _, apart = rrd.series("/sim/model/shapes/abreast/quad.airframe", "InstancePoses3D:translations")
    assert np.sort(np.linalg.norm(apart[0, :, None] - apart[0], axis=2))[:, 1].min() > 0.7


def test_a_diverged_world_is_logged_as_it_is_and_drawn_where_it_was(fly, tmp_path):
    controls = tmp_path / "controls.csv"
    controls.write_text("t,u0,u1,u2,u3\n0,0.7,0.7,0.7,0.7\n0.5,nan,0,0,0\n1,0,0,0,0\n")
    flight = fly("--controls", controls, "--log", "--record", code=1)
    rrd = Rrd(flight.folder / "nexus.rrd")
    assert_array_equal(rrd.series(POSITION)[1], flight["vehicle/body/airframe"]["position"])
    assert np.isnan(rrd.series("/sim/vehicle/motors")[1]).any()
    assert np.isfinite(rrd.series(AIRFRAME, "InstancePoses3D:translations")[1]).all()


def test_rows_poses_and_lines_share_a_timeline_through_resets(tmp_path):
    folder = tmp_path / os.fsdecode(b"run \xff")
    with Sim(vehicle="quad", scene="empty", controller="pid", worlds=2, log=True, record=True, run_dir=folder) as sim:
        start = sim.snapshot()
        for go_back in sim.reset, lambda: sim.reset([0]), lambda: sim.reset([1]), lambda: sim.restore(start), sim.reset:
            sim.step(100)
            nexus_uav.logger.info("flown")
            go_back()
    subprocess.run([*WRITER, "convert", folder, tmp_path / "converted.rrd"], check=True)
    for path in shutil.copy(folder / "nexus.rrd", tmp_path), tmp_path / "converted.rrd":
        rrd = Rrd(path)
        times, positions = rrd.series(POSITION)
        assert_allclose(times, 0.004 * np.arange(505))
        assert_allclose(rrd.series("/sim/logs/script", "TextLog:text")[0], times[[100, 201, 302, 402, 503]])
        when, places = rrd.series("/sim/model/shapes/worlds/quad.airframe", "InstancePoses3D:translations")
        assert when[-1] == times[-1]
        assert_array_equal(places[:, 0], positions[np.rint(when / 0.004).astype(int)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_run_closes_while_a_forked_child_lives(tmp_path):
    child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(30,), daemon=True)
    with Sim(vehicle="quad", scene="empty", controller="pid", log=True, run_dir=tmp_path / "run") as sim:
        child.start()
        sim.step(10)
    assert child.is_alive()
    child.kill()
    assert len(Rrd(tmp_path / "run/nexus.rrd").series(POSITION)[0]) == 11


def test_a_feed_names_no_file_outside_its_folder(flown, tmp_path):
    head = Feed(flown / "feed.bin").head
    head["histories"][-1]["key"] = "../../other"
    folder = shutil.copytree(flown, tmp_path / "copy", ignore=shutil.ignore_patterns("*.rrd"))
    said = json.dumps(head).encode()
    (folder / "feed.bin").write_bytes(struct.pack("<4sI", b"HEAD", len(said)) + said)
    done = subprocess.run([*WRITER, "convert", folder, os.devnull], capture_output=True, text=True, check=False)
    assert "other.npy, which lies outside it" in done.stderr


@pytest.mark.parametrize("kind", ["pipe", "huge"])
def test_a_folders_model_file_is_not_read_without_a_bound(tmp_path, kind):
    from nexus_uav.viewer import errors, model

    path = tmp_path / "model.nxmodel"
    if kind == "pipe":
        os.mkfifo(path)
    else:
        path.write_bytes(model.HEADER.pack(model.MAGIC, 1, 8, 1 << 40, b""))
        os.truncate(path, 1 << 40)
    with pytest.raises(errors.Failure, match="not a whole model file"):
        model.Model(path)


def test_a_killed_run_leaves_a_file_with_all_but_its_last_second(tmp_path):
    path = tmp_path / "run/nexus.rrd"
    words = [COMMAND, "run", *QUAD, "--max-steps", "100000", "--rtf", "1", "--log", "--run-dir", path.parent]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as run:
        until(lambda: path.exists() and path.stat().st_size)
        time.sleep(2)
        [writer] = map(int, Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split())
        os.kill(writer, signal.SIGKILL)  # the worst case: it can't finish the file
        run.kill()
    rrd = Rrd(path)
    assert rrd.rows(AIRFRAME, "Mesh3D:vertex_positions")
    times, _ = rrd.series(POSITION)
    assert_allclose(times, 0.004 * np.arange(len(times)))
    assert times[-1] > 1


def test_a_components_entries_lie_under_its_path(tmp_path):
    talker, path = Talker(), "vehicle/controllers/Talker"
    with Sim(vehicle="quad", scene="empty", controller=talker, log=True, run_dir=tmp_path / "run") as sim:
        sim.step(10)
        talker.logger.points("none yet", np.zeros((0, 3)))
        talker.logger.line_strip("no way", np.zeros((0, 3)))
    rrd = Rrd(tmp_path / "run/nexus.rrd")
    assert rrd.rows(f"/sim/logs/{path}", "TextLog:text") == [["100% né"]]
    assert rrd.rows(f"/sim/logs/{path}", "TextLog:level") == [["WARN"]]
    assert [each.tolist() for each in rrd.series(f"/sim/{path}/cost")] == [[0.02], [[0.25]]]
    assert rrd.rows(f"/sim/{path}/goal", "Points3D:positions") == [[[1, 2, 3]]]
    assert rrd.rows(f"/sim/{path}/horizon", "LineStrips3D:strips") == [[np.eye(3).tolist()]]
    assert rrd.rows(f"/sim/{path}/none yet", "Points3D:positions") == [[]]


def test_a_file_that_cannot_grow_is_an_error_that_names_it(nexus, flown, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    done = nexus("run", *QUAD, "--max-steps", 50000, "--log", "--run-dir", tmp_path / "run", preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert f"{tmp_path}/run/nexus.rrd: File too large" in done.stderr
    done = subprocess.run([*WRITER, "convert", flown, "/dev/full"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.split(";")[0]) == (1, "/dev/full: No space left on device")


def test_the_live_viewer_gets_the_flight_as_it_goes_on_loopback_with_analytics_off(window, tmp_path):
    import rerun_cli

    rerun = shlex.quote(f"{rerun_cli.__path__[0]}/rerun")  # Rerun's own server, with a file for a window
    window(f'echo $$ > pid; echo "$*" > words; env > env; exec {rerun} "$@" --save live.rrd')
    words = COMMAND, "run", *QUAD, "--waypoint", "0,0,1", "--waypoint", "0,0,2", "--repeat", "--view"
    env = os.environ | {"CI": "", "FORCE_RERUN_ANALYTICS": "1"}
    live = tmp_path / "live.rrd"
    with subprocess.Popen([*words, "--run-dir", tmp_path / "run"], env=env) as run:
        try:
            until(lambda: live.exists() and b"reached waypoint 2" in live.read_bytes())
            assert run.poll() is None
        finally:
            run.terminate()
            run.wait()
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)  # it has outlived the run
    assert "--bind 127.0.0.1" in (tmp_path / "words").read_text()
    assert "CI=1" in (tmp_path / "env").read_text().splitlines()
    assert "FORCE_RERUN_ANALYTICS" not in (tmp_path / "env").read_text()


def test_a_crashed_viewer_is_reported_and_costs_the_file_nothing(nexus, fly, window):
    window("echo 'no adapter found' >&2; exit 3")
    flight = fly("--max-steps", 200, "--view", "--log", "--record")
    assert "the run goes on without the viewer (Rerun's viewer: no adapter found" in flight.done.stderr
    assert_holds_histories(Rrd(flight.folder / "nexus.rrd"), flight.folder)
    done = nexus("view", flight.folder)
    assert done.returncode == 1
    assert "no adapter found" in done.stderr


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("echo harmless >&2; kill -9 $$", "it was ended by signal 9 (Killed);"),
        ("echo 'error at /cargo/mod.rs:7: no X' >&2; exit 1", "error: no X; check the display (DISPLAY=:none"),
    ],
)
def test_a_viewers_end_is_named(nexus, flown, window, line, said):
    window(line)
    assert f"Rerun's viewer: {said}" in nexus("view", flown).stderr


def test_a_physics_only_file_gets_propellers_and_a_ground(fly, rrd, shared):
    vehicle, scene = shared / "vehicles/quad.usda", next(shared.rglob("field.usda"))
    plain = Rrd(fly("--max-steps", 5, "--log", vehicle=vehicle, scene=scene).folder / "nexus.rrd")
    [ground] = plain.under("/sim/model/shapes/scene")
    assert np.ptp(plain.static(ground, "Mesh3D:vertex_positions"), axis=0) == pytest.approx((2000, 2000, 0))
    assert ground not in rrd.batches
    rotors = [path for path in plain.under("/sim/model/shapes/vehicle") if "rotor" in path]
    assert sum(len(plain.rows(path, "InstancePoses3D:translations")[0]) for path in rotors) == 4
    assert 0.1 < np.abs(plain.static(rotors[0], "Mesh3D:vertex_positions")).max() < 0.174  # clear of its neighbours


def test_with_no_display_it_says_so(nexus, flown, tmp_path):
    for words in ("run", *QUAD, "--view", "--run-dir", tmp_path / "run"), ("view", flown):
        done = nexus(*words, env=NO_DISPLAY)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "there is no display" in done.stderr


def test_importing_the_package_loads_no_viewer():
    code = "import sys, nexus_uav; print([name for name in sys.modules if 'rerun' in name or 'viewer' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.skipif(not os.environ.get("NEXUS_PX4_SITL_REF"), reason="needs PX4: set NEXUS_PX4_SITL_REF")
def test_px4s_estimate_and_console_lie_beside_the_truth(fly):
    flight = fly("--waypoint", "0,0,5", "--waypoint", "15,10,8", "--log", controller=None)
    rrd = Rrd(flight.folder / "nexus.rrd")
    for ours, theirs, within in (POSITION, "position", 0.6), ("/sim/vehicle/attitude", "attitude", 4):
        (times, truth), (when, estimate) = rrd.series(ours), rrd.series(f"/px4_sitl/logs/timeseries/{theirs}")
        assert (np.ptp(truth, axis=0) > 1.5 * within).all()
        errors = truth[np.searchsorted(times, when).clip(max=len(times) - 1)] - estimate
        assert np.abs(errors[when > 6]).max() < within
    said = [rrd.series(path, "TextLog:text") for path in ("/sim/logs/px4_sitl", "/px4_sitl/logs/log")]
    console, ulog = (next(t for t, [line] in zip(*lines, strict=True) if "Takeoff detected" in line) for lines in said)
    assert console == pytest.approx(ulog, abs=0.5)
