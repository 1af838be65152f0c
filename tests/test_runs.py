"""A run's life: its seed, pace, folder, histories, endings and signals."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from conftest import COMMAND
from usd_text import BODY
from waiting import until

QUAD = ("--vehicle", "quad", "--scene", "empty", "--controller", "pid")
LAPS = ("--waypoint", "0,0,2", "--waypoint", "3,0,2", "--repeat")
MASS = f"{BODY}.physics:mass"


def histories(folder):
    root = folder / "histories"
    return {str(path.relative_to(root).with_suffix("")): np.load(path) for path in root.rglob("*.npy")}


def recorded_bytes(folder):
    return {key: rows.tobytes() for key, rows in histories(folder).items()}


@contextlib.contextmanager
def running(*args, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([COMMAND, *QUAD, *map(str, args)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


# ---- Seeds and pace ----


def test_one_seed_gives_one_hash_under_load(fly):
    def state(seed, threads):
        flags = ("--worlds", 70, "--vary", f"{MASS}=1:2", "--max-steps", 2000, "--device", "cpu")
        return fly(*LAPS, *flags, "--seed", seed, "--threads", threads).stats["state_hash"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(state, [7] * 16, [1, 2, 3, 5] * 4)) == {state(7, 1)}
    assert state(8, 1) != state(7, 1) != state(7 + 2**32, 1)


def test_the_seed_decides_the_noise(fly, plain):
    first, again, other = (
        fly("--layer", plain["quad"], "--seed", seed, "--max-steps", 50, "--record") for seed in (1, 1, 2)
    )
    assert recorded_bytes(first.folder) == recorded_bytes(again.folder)
    imu = "vehicle/sensors/imu/imu"
    assert (first[imu]["gyro"] != other[imu]["gyro"]).all()


@pytest.mark.parametrize("rtf", [0.25, 1])
def test_pacing_takes_time_and_changes_no_bit(fly, rtf):
    flight = (*LAPS, "--max-steps", 60, "--record")
    unpaced = fly(*flight)
    start = time.monotonic()
    paced = fly(*flight, "--rtf", rtf)
    assert time.monotonic() - start >= 59 * 0.004 / rtf
    assert paced.stats["full_rtf"] <= 1.02 * rtf
    assert recorded_bytes(paced.folder) == recorded_bytes(unpaced.folder) != {}


def test_memory_stays_flat_over_ten_hours(fly, tmp_path, plain):
    def peak_kib(hours):
        """Read from /proc: getrusage would count the Python process that it was forked from."""
        path, peak = tmp_path / f"{hours}.json", 0
        with running("--layer", plain["quad"], *LAPS, "--max-steps", hours * 900_000, "--stats-json", path) as process:
            while process.poll() is None:
                found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                peak = int(found[1]) if found else peak
                time.sleep(0.005)
        assert process.returncode == 0
        return peak, json.loads(path.read_text())

    fly("--layer", plain["quad"])  # so that neither run imports
    (short, first), (long, last) = peak_kib(1), peak_kib(10)
    assert 0 < long < short + 1024  # an eighth of a byte a tick
    assert last["control_steps"] == 9_000_000
    assert last["reached"] == pytest.approx(10 * first["reached"], rel=0.01)


# ---- Folders and histories ----


def test_each_run_gets_a_folder_of_its_own(nexus, cache_dir):
    with ThreadPoolExecutor(4) as pool:
        summaries = list(pool.map(lambda _: nexus(*QUAD).stdout, range(4)))
    folders = {Path(re.search(r"run folder  (.*)", summary)[1]) for summary in summaries}
    assert len(folders) == 4
    for folder in folders:
        assert folder.parent == cache_dir / "logs"
        assert os.listdir(folder) == ["receipt.json"]


def test_a_run_writes_over_no_other(nexus, fly):
    folder = fly("--record").folder
    before = recorded_bytes(folder)
    done = nexus(*QUAD, "--record", "--seed", 1, "--run-dir", folder)
    assert done.returncode == 1
    assert f"{folder}: is not empty" in done.stderr
    assert recorded_bytes(folder) == before


def fields(**widths):
    return [(name, "<f4", (width,) if width else ()) for name, width in widths.items()]


POSE = fields(position=3, orientation=4, linear_velocity=3, angular_velocity=3)
TIME = [("time", "<f8")]
HISTORIES = {
    **{f"vehicle/body/{name}": POSE for name in ("airframe", "rotor_1", "rotor_2", "rotor_3", "rotor_4")},
    **{f"vehicle/joints/rotor_{number}_joint": fields(q=1, qd=1) for number in (1, 2, 3, 4)},
    "vehicle/joints/joint_1": fields(q=7, qd=6),
    "vehicle/contact/airframe/contact": [("touching", "<i4"), ("surface", "<i4"), *fields(force=3, point=3, peak=0)],
    "vehicle/actuators/battery/battery": [*fields(voltage=0, current=0, remaining=0, consumed=0), ("cells", "<i4")],
    "vehicle/actuators/battery/bus_voltage": fields(bus_voltage=0),
    "scene/air/air": fields(wind=3, density=0),
    "vehicle/sensors/gps/gps_accuracy": fields(horizontal=0, vertical=0, speed=0),
    "vehicle/sensors/imu/imu": TIME + fields(accel=3, gyro=3),
    "vehicle/sensors/mag/mag": TIME + fields(field=3),
    "vehicle/sensors/baro/baro": TIME + fields(pressure=0, altitude=0, temperature=0),
    "vehicle/sensors/gps/gps": [
        *TIME,
        *((name, "<f8") for name in ("lat", "lon", "alt")),
        *fields(velocity=3, ground_speed=0),
        ("fix_type", "<i4"),
    ],
    "vehicle/controllers/Controller/controls": fields(controls=4),
    "vehicle/estimators/Estimator/estimate": POSE,
    "guidance/Guidance/setpoint": fields(setpoint=3),
    "guidance/Guidance/reached": [("reached", "<i4")],
}


@pytest.mark.parametrize("ticks", [0, 1, 4095, 4096, 9000])
def test_a_history_has_the_start_row_and_one_a_tick(fly, ticks):
    flight = fly(*LAPS, "--max-steps", ticks, "--record")
    found = histories(flight.folder)
    assert {key: rows.dtype for key, rows in found.items()} == {
        key: np.dtype([("t", "<f8"), *rest]) for key, rest in HISTORIES.items()
    }
    for rows in found.values():
        np.testing.assert_allclose(rows["t"], np.arange(ticks + 1) * 0.004, rtol=1e-15)
    assert found["vehicle/body/airframe"]["position"][-1].tolist() == flight.stats["final_position"]


@pytest.mark.parametrize("worlds", [1, 37])
def test_recording_changes_no_bit(fly, worlds):
    flight = ("--waypoint", "1,1,2", "--waypoint", "1,1,0", "--vary", f"{MASS}=1:2")
    recorded = fly(*flight, "--worlds", worlds, "--record")
    assert recorded.stats["state_hash"] == fly(*flight, "--worlds", worlds).stats["state_hash"]
    alone = histories(fly(*flight, "--record").folder)
    for key, rows in histories(recorded.folder).items():
        assert rows[: len(alone[key])].tobytes() == alone[key].tobytes(), key


# ---- Signals ----


def has_rows(folder):
    path = folder / "histories/vehicle/body/airframe.npy"
    return lambda: path.exists() and path.stat().st_size > 600_000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_a_signal_stops_a_run_with_whole_files(fly, tmp_path, number):
    folder, path = tmp_path / "stopped", tmp_path / "stopped.json"
    hearing = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}  # the suite may run under nohup
    with running(*LAPS, "--rtf", 400, "--record", "--run-dir", folder, "--stats-json", path, **hearing) as process:
        until(has_rows(folder))
        process.send_signal(number)
        summary, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    assert "stopped by a signal" in summary
    stats = json.loads(path.read_text())
    whole = fly(*LAPS, "--record", "--max-steps", stats["control_steps"])
    assert stats["state_hash"] == whole.stats["state_hash"]
    assert recorded_bytes(folder) == recorded_bytes(whole.folder)


def test_a_signal_that_cuts_a_mission_short_shows_in_the_exit_code(tmp_path):
    with running("--waypoint", "9000,0,2", "--rtf", 400, "--record", "--run-dir", tmp_path) as process:
        until(has_rows(tmp_path))
        process.terminate()
        assert "a signal cut the mission short" in process.communicate(timeout=60)[0]
    assert process.returncode == 128 + signal.SIGTERM


def test_a_killed_run_leaves_readable_files(fly, tmp_path):
    folder = tmp_path / "killed"
    with running(*LAPS, "--rtf", 400, "--record", "--run-dir", folder):
        until(has_rows(folder))
    assert json.loads((folder / "receipt.json").read_text())["vehicle"] == "quad"
    left = histories(folder)
    whole = fly(*LAPS, "--record", "--max-steps", max(map(len, left.values())))
    assert left.keys() == HISTORIES.keys()
    for key, rows in left.items():
        assert len(rows) >= 4096
        assert rows.tobytes() == whole[key][: len(rows)].tobytes()


# ---- Endings ----


@pytest.fixture
def failing(tmp_path):
    (tmp_path / "off.csv").write_text("t,u0,u1,u2,u3\n0,0,0,0,0\n3,0,0,0,0\n")
    (tmp_path / "nan.csv").write_text("t,u0,u1,u2,u3\n0,0.6,0.6,0.6,0.6\n0.2,nan,0.6,0.6,0.6\n3,0,0,0,0\n")
    return {
        "crashed": ("--controls", tmp_path / "off.csv", "--start", "0,0,10"),
        "diverged": ("--controls", tmp_path / "nan.csv"),
        "stalled": ("--waypoint", "0,0,5", "--vary", f"{MASS}=20:20"),
    }


@pytest.mark.parametrize(
    ("ending", "words"), [("crashed", "nexus:crashSpeed"), ("diverged", "NaN"), ("stalled", "waypoint 1 of 1")]
)
def test_a_bad_ending_fails_one_world_and_is_counted_in_a_batch(fly, failing, ending, words):
    alone = fly(*failing[ending], "--record", code=1)
    [message] = alone.done.stderr.splitlines()
    assert words in message
    assert (alone.stats["ending"], alone.stats[ending]) == (ending, 1)
    assert len(alone["vehicle/body/airframe"]) == alone.stats["control_steps"] + 1
    batch = fly(*failing[ending], "--worlds", 19)
    assert (batch.stats[ending], batch.stats["finished"]) == (19, 0)
    assert re.search(f"{ending} +19 worlds", batch.done.stdout)


def test_a_batchs_counts_are_those_of_its_worlds_flown_alone(fly, nexus, failing):
    flight = (*failing["crashed"], "--vary", "/quad.nexus:crashSpeed=8:20")
    batch = fly(*flight, "--worlds", 20, "--first-world", 100)
    files = ("--vehicle", "quad", "--scene", "empty")
    crashed = [world for world in range(100, 120) if nexus(*files, *flight, "--first-world", world).returncode]
    assert 0 < batch.stats["crashed"] == len(crashed) == 20 - batch.stats["finished"] < 20
    assert f"--first-world {crashed[0]}\n" in batch.done.stdout


# ---- What the user sees ----


def test_a_flight_with_no_waypoints_says_that_it_hovers(fly):
    flight = fly()
    assert "the mission was to hover" in flight.done.stdout
    assert flight.stats["final_position"] == pytest.approx([0, 0, 2], abs=0.05)
    assert "where it should hover" in fly("--vary", f"{MASS}=20:20", code=1).done.stderr


def test_progress_shows_on_a_terminal_and_not_in_a_pipe():
    ours, theirs = pty.openpty()
    flight, shown = (*LAPS, "--rtf", 1, "--max-steps", 400), b""
    with running(*flight, stderr=theirs) as on_terminal, running(*flight) as piped:
        assert piped.communicate(timeout=60)[1] == ""
        assert "\r" not in on_terminal.communicate(timeout=60)[0]
        while select.select([ours], [], [], 0.1)[0]:
            shown += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    line = r"\r\x1b\[K\d\.\d s flown \(\d+%\), \d\.\d x real time; Ctrl-C stops"
    assert re.fullmatch(rf"({line})+\r\x1b\[K", shown.decode())
