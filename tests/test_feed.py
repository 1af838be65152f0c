"""What a run sends its writers, and how it bears their faults. Stand-ins take the writers' place."""

import gc
import io
import json
import logging
import os
import shlex
import signal
import struct
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nexus_uav
from conftest import COMMAND, ROOT
from nexus_uav import Component, Signal, Sim, Stage, sim_argparser
from waiting import until

TOUR = ("--waypoint", "0,0,2", "--waypoint", "3,0,2")
AIRFRAME = "vehicle/body/airframe"


class Feed:
    """Read as docs/viewer.md says."""

    def __init__(self, path):
        self.messages, source = [], io.BytesIO(path.read_bytes())
        while len(start := source.read(8)) == 8:
            kind, size = struct.unpack("<4sI", start)
            if len(content := source.read(size)) == size:
                self.messages.append((kind.decode(), content))
        self.head = json.loads(self.messages[0][1])

    def all(self, kind):
        return [content for each, content in self.messages if each == kind]

    def rows(self):
        tables = {history["key"]: [] for history in self.head["histories"]}
        for source in map(io.BytesIO, self.all("ROWS")):
            _, count = struct.unpack("<QI", source.read(12))
            for history in self.head["histories"]:
                tables[history["key"]].append(source.read(count * history["row_size"]))
        return {key: b"".join(parts) for key, parts in tables.items()}

    def entries(self, wanted):
        found, source = [], io.BytesIO(b"".join(self.all("LOGS")))
        while start := source.read(20):
            seconds, kind, path_size, size = struct.unpack("<dIII", start)
            path, value = source.read(path_size).decode(), source.read(size)
            found += [(seconds, kind, value)] if path == wanted else []
        return found


@pytest.fixture(scope="module")
def model(nexus, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "quad.nxmodel"
    assert nexus("compose", "--vehicle", "quad", "--scene", "empty", "-o", path).returncode == 0
    return path


@pytest.fixture
def writers(tmp_path, monkeypatch):
    """Gives each job a line of shell, which by default keeps the feed in tmp_path/<job>."""

    def stand_in(**jobs):
        jobs = {job: f"echo; cat > {job}" for job in ("save", "view")} | jobs
        cases = "".join(f"{job}) {line};;\n" for job, line in jobs.items())
        script = tmp_path / "python"
        script.write_text(f"#!/bin/sh\ncd {shlex.quote(str(tmp_path))}\ncase $3 in\n{cases}esac\n")
        script.chmod(0o755)
        monkeypatch.setenv("NEXUS_PYTHON", str(script))

    return stand_in


@pytest.fixture
def command(model, tmp_path):
    def words(*flags, folder="run"):
        results = ("--run-dir", tmp_path / folder, "--stats-json", tmp_path / f"{folder}.json")
        return [COMMAND, *map(str, ("--model", model, "--controller", "pid", *TOUR, *results, *flags))]

    return words


@pytest.fixture
def flown(command, tmp_path):
    def run(*flags, folder="run", code=0):
        done = subprocess.run(command(*flags, folder=folder), capture_output=True, text=True, check=False, timeout=60)
        assert done.returncode == code, done.stderr
        stats = tmp_path / f"{folder}.json"
        return done, json.loads(stats.read_text()) if stats.exists() else None

    return run


def test_a_slow_writer_gets_every_row_and_no_bit_changes(flown, writers, tmp_path):
    writers(save="echo; sleep 0.5; cat > save")
    flight = ("--repeat", "--max-steps", 60_000, "--rtf", 0)
    done, stats = flown(*flight, "--log", "--view", "--record", "--debug")
    assert stats["state_hash"] == flown(*flight, folder="bare")[1]["state_hash"]
    assert str(tmp_path / "run/nexus.rrd") in done.stdout
    feed = Feed(tmp_path / "save")
    for key, rows in feed.rows().items():
        assert rows == np.load(tmp_path / f"run/histories/{key}.npy").tobytes()
    assert feed.head["debug"]
    assert feed.head["waypoints"] == [[0, 0, 2], [3, 0, 2]]
    receipt = json.loads((tmp_path / "run/receipt.json").read_text())
    assert feed.head["receipt"] | {"result": receipt["result"]} == receipt
    assert feed.messages[-1] == ("DONE", b'{"ulog":null,"profile":null}')
    assert Feed(tmp_path / "run/feed.bin").messages == [m for m in feed.messages if m[0] not in ("ROWS", "PATH")]
    assert Feed(tmp_path / "view").head == feed.head


def test_arrivals_and_the_ending_are_logged_on_their_ticks(flown, model, tmp_path):
    stats = flown("--record")[1]
    assert (tmp_path / "run/model.nxmodel").read_bytes() == model.read_bytes()
    [path] = (tmp_path / "run/histories/guidance").glob("*/reached.npy")
    feed, reached = Feed(tmp_path / "run/feed.bin"), np.load(path)
    expected = [(reached["t"][reached["reached"] == n][0], 1, b"reached waypoint %d" % n) for n in (1, 2)]
    assert feed.entries(f"logs/guidance/{path.parent.name}") == expected
    assert feed.entries("logs/run") == [(pytest.approx(stats["control_steps"] * 0.004), 1, b"finished")]


@pytest.mark.parametrize("lanes", [1, 8])
def test_a_batch_shows_64_worlds_25_times_a_second(flown, writers, tmp_path, lanes):
    writers()
    batch = ("--worlds", 70, "--lanes", lanes, "--vary", "/quad/airframe.physics:mass=1:2", "--max-steps", 205)
    stats = flown(*batch, "--record", "--log", "--recorded-world", 63)[1]
    assert stats["state_hash"] == flown(*batch, folder="bare")[1]["state_hash"]
    feed, ticks = Feed(tmp_path / "run/feed.bin"), [*range(0, 205, 10), 205]
    bodies = feed.head["bodies"]
    poses = np.frombuffer(b"".join(feed.all("POSE")), [("t", "<f8"), ("of", "<f4", (64, len(bodies), 7))])
    assert_allclose(poses["t"], 0.004 * np.array(ticks))
    assert len(np.unique(poses["of"][-1, :, 0, 2])) == 64
    for index, body in enumerate(bodies):
        history = np.load(tmp_path / f"run/histories/{body['key']}.npy")[ticks]
        assert_array_equal(poses["of"][:, 63, index], np.hstack([history["position"], history["orientation"]]))


def test_record_alone_takes_no_poses(flown, tmp_path):
    flown("--worlds", 70, "--max-steps", 50, "--record")
    assert not Feed(tmp_path / "run/feed.bin").all("POSE")


def test_debug_is_refused_where_nothing_is_drawn(flown):
    assert "--debug: this run draws nothing" in flown("--debug", code=1)[0].stderr


def test_the_periodic_profile_stays_out_of_the_log(flown, tmp_path):
    done, _ = flown("--record", "--profile", "--rtf", 1, "--repeat", "--max-steps", 1400)
    assert "Profile of" in done.stderr
    assert [line for _, _, line in Feed(tmp_path / "run/feed.bin").entries("logs/run")] == [b"stopped"]


def test_a_lagging_viewer_misses_rows_but_no_line(flown, writers, tmp_path):
    writers(view="echo; until [ -e release ]; do sleep 0.02; done; cat > view", save="echo; cat > save; touch release")
    flown("--log", "--view", "--rtf", 0, "--repeat", "--max-steps", 150_000)
    saved, seen = Feed(tmp_path / "save"), Feed(tmp_path / "view")
    assert len(seen.all("ROWS")) < len(saved.all("ROWS"))
    assert seen.all("LOGS") == saved.all("LOGS")


def test_ctrl_c_ends_a_run_whose_writer_is_stuck(command, model, writers, tmp_path):
    writers(save="echo; head -c 50000 > /dev/null; echo >> stuck; exec sleep 100")
    script = (
        "import sys, nexus_uav\n"
        "with nexus_uav.Sim(model=sys.argv[1], controller='pid', log=True) as sim: sim.step(10**8)"
    )
    both = command("--log", "--repeat"), [sys.executable, "-c", script, model]
    runs = [subprocess.Popen(words, stderr=subprocess.PIPE, text=True) for words in both]
    until(lambda: (tmp_path / "stuck").exists() and (tmp_path / "stuck").read_text() == "\n\n")
    time.sleep(0.5)  # for their queues to fill
    for run in runs:
        run.send_signal(signal.SIGINT)
    for run, said in zip(runs, ("nexus.rrd: its writer was stuck", "KeyboardInterrupt"), strict=True):
        assert said in run.communicate(timeout=30)[1]


def test_each_body_has_its_prim_at_its_origin(flown, tmp_path):
    from pxr import Usd, UsdGeom

    flown("--record", "--max-steps", 1)
    head = Feed(tmp_path / "run/feed.bin").head
    stage = Usd.Stage.Open(str(Path(__file__).parents[1] / "assets/vehicles/quad.usda"))
    assert [body["rotor"] for body in head["bodies"]] == [False, True, True, True, True]
    for body in head["bodies"]:
        origin = UsdGeom.XformCache().GetLocalToWorldTransform(stage.GetPrimAtPath(body["prim"])).ExtractTranslation()
        assert_allclose(np.array(body["stage_to_body"]) @ [*origin, 1], 0, atol=1e-9)


def test_view_paces_at_real_time(flown, writers):
    writers()
    assert flown("--view", "--max-steps", 50)[1]["full_rtf"] < 1.1


@pytest.mark.parametrize(
    ("line", "noted"),
    [("echo", False), ("echo; kill -KILL $$", True), ("echo; until [ -e release ]; do sleep 0.02; done", False)],
    ids=["closed", "crashed", "stuck"],
)
def test_a_run_outlives_its_viewer(command, writers, tmp_path, line, noted):
    writers(view=line)
    words = command("--log", "--view", "--rtf", 0, "--repeat", "--max-steps", 100_000)
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as run:
        until(lambda: (tmp_path / "save").exists() and b"DONE{" in ending_of(tmp_path / "save"))
        (tmp_path / "release").touch()
        assert ("goes on without the viewer" in run.communicate()[1]) == noted
    assert run.returncode == 0
    assert json.loads((tmp_path / "run.json").read_text())["control_steps"] == 100_000


def ending_of(path):
    """Its last bytes, less the size of a DONE message."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 1000))
        before, mark, after = file.read().rpartition(b"DONE")
    return before + mark + after[4:]


def test_a_writer_that_dies_fails_the_run_naming_the_file(flown, writers, tmp_path):
    writers(save="echo; kill -KILL $$")
    done, _ = flown("--log", "--repeat", code=1)
    assert done.stderr.startswith(f"nexus: {tmp_path}/run/nexus.rrd: ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_group_spares_the_writer(command, writers, tmp_path, number):
    writers(save="echo; cat > save; touch ended")
    with subprocess.Popen(command("--log", "--repeat", "--rtf", 10), start_new_session=True) as run:
        until(lambda: (tmp_path / "save").exists() and (tmp_path / "save").stat().st_size > 100_000)
        os.killpg(run.pid, number)
    until((tmp_path / "ended").exists)
    assert (Feed(tmp_path / "save").messages[-1][0] == "DONE") == (number == signal.SIGINT)


def test_rows_reach_the_writer_while_a_script_pauses(model, writers, tmp_path):
    writers()
    with Sim(model=model, controller="pid", log=True) as sim:
        for _ in range(300):
            sim.step()
        rows, saved = sim[AIRFRAME].history().tobytes(), tmp_path / "save"
        until(lambda: saved.exists() and b"ROWS" in saved.read_bytes() and Feed(saved).rows()[AIRFRAME] == rows)
    assert sim.artifacts()["rrd"] == str(sim.run_dir / "nexus.rrd")


def test_memory_stays_flat(command, writers):
    writers(save="echo; sleep 0.2; cat > /dev/null")
    lasting = ("--set", "battery.nexus:capacity=50")

    def peak_kib(ticks):
        words = command(*lasting, "--log", "--repeat", "--max-steps", ticks, folder=f"run{ticks}")
        script = "import os, sys; _, bad, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)\n"
        script += "print(used.ru_maxrss); sys.exit(bool(bad))"
        return int(subprocess.check_output([sys.executable, "-Sc", script, *words]).split()[-1])

    assert peak_kib(900_000) < peak_kib(100_000) + 20_000  # an hour's rows are 400 MB


def test_without_rerun_log_says_what_to_install(flown, writers, tmp_path):
    writers(save=f'exec {shlex.quote(sys.executable)} -S "$@"')
    done, _ = flown("--log", code=1)
    [line] = done.stderr.splitlines()
    assert line.startswith("nexus: --log: needs rerun-sdk")
    view = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["view"]
    assert sorted(shlex.split(line.split(" pip install ")[1])) == sorted(view)
    assert not (tmp_path / "run").exists()
    flown("--record")


def test_rrd_out_writes_over_nothing(flown, writers, tmp_path):
    writers()
    (tmp_path / "old.rrd").write_text("RRF2")
    assert "old.rrd: it exists" in flown("--rrd-out", tmp_path / "old.rrd", code=1)[0].stderr
    assert "no/a.rrd: it cannot be written" in flown("--rrd-out", tmp_path / "no/a.rrd", code=1)[0].stderr
    assert (tmp_path / "old.rrd").read_text() == "RRF2"
    assert not (tmp_path / "run").exists()
    flown("--rrd-out", tmp_path / "run/a.rrd")
    assert Feed(tmp_path / "save").all("PATH") == [f"{tmp_path}/run\0{tmp_path}/run/a.rrd".encode()]


def test_nexus_view_finds_the_run(nexus, model, writers, tmp_path, monkeypatch):
    writers(open='echo "$4"')
    monkeypatch.setenv("NEXUS_CACHE_DIR", str(tmp_path))
    assert "fly with --log or --record" in nexus("view").stderr
    folders = []
    for age, record in ((20, True), (10, True), (0, False)):
        with Sim(model=model, controller="pid", record=record) as sim:
            folders.append(sim.run_dir)
        for file in sim.run_dir.iterdir():
            os.utime(file, (time.time() - age,) * 2)
    (folders[1] / "nexus.rrd").touch()
    assert nexus("view").stdout == f"{folders[1]}/feed.bin\n"
    assert nexus("view", folders[0]).stdout == nexus("view", folders[0].name).stdout == f"{folders[0]}/feed.bin\n"
    assert "nothing to show" in nexus("view", folders[2]).stderr
    assert "no such run" in nexus("view", "missing").stderr


class Talker(Component):
    logger = None

    def set_logger(self, logger):
        self.logger = logger

    def stages(self):
        return [Stage("talk", "host", self.talk, (), (Signal("controls", np.float32, shape=(1, 4)),))]

    def talk(self, tick):
        if self.logger and tick.t.step_index == 5:
            self.logger.text("100% né", logging.WARNING)
            self.logger.scalar("cost", 0.25)
            self.logger.points("goal", (1, 2, 3))
            self.logger.line_strip("horizon", np.eye(3))


def test_a_component_and_a_script_log_under_their_paths(model):
    talker, path = Talker(), "vehicle/controllers/Talker"
    with Sim(model=model, controller=talker, record=True) as sim:
        sim.sleep(0.04)
        nexus_uav.logger.info("leg %d", 2)
        with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
            talker.logger.points("goal", [1, 2])
    feed = Feed(sim.run_dir / "feed.bin")
    assert feed.entries(f"logs/{path}") == [(0.02, 2, "100% né".encode())]
    assert feed.entries(f"{path}/cost") == [(0.02, 4, struct.pack("<d", 0.25))]
    assert feed.entries(f"{path}/goal") == [(0.02, 5, struct.pack("<3f", 1, 2, 3))]
    assert feed.entries(f"{path}/horizon") == [(0.02, 6, np.eye(3, dtype="<f4").tobytes())]
    assert feed.entries("logs/script") == [(0.04, 1, b"leg 2")]
    del sim
    gc.collect()
    talker.logger.text("after its run")


def test_a_run_with_no_recording_hands_out_no_logger(model):
    with Sim(model=model, controller=(talker := Talker())) as sim:
        sim.step()
    assert talker.logger is None


@pytest.mark.parametrize(("flags", "rtf"), [((), 1), (("--rtf", "0"), 0)])
def test_the_shared_parser_views_at_real_time(model, writers, tmp_path, flags, rtf):
    writers()
    args = sim_argparser().parse_args(["--vehicle=", "--scene=", "--view", "--rrd-out", str(tmp_path / "a"), *flags])
    with Sim.from_args(args, vehicle=None, scene=None, model=model, controller="pid") as sim:
        assert sim.receipt["runtime"]["rtf"] == rtf
    assert sim.artifacts()["rrd"] == str(tmp_path / "a")


def test_a_full_disk_is_an_error_that_names_the_file(flown, tmp_path):
    pytest.importorskip("rerun")
    (tmp_path / "full.rrd").symlink_to("/dev/full")
    [line] = flown("--rrd-out", tmp_path / "full.rrd", code=1)[0].stderr.splitlines()
    assert line.startswith(f"nexus: {tmp_path}/full.rrd: No space left on device")


@pytest.mark.filterwarnings("ignore:RRD file has no footer")
def test_a_killed_run_leaves_a_file_that_lacks_under_a_second(model, tmp_path):
    reader = pytest.importorskip("rerun.chunk").RrdReader
    script = (
        "import os, sys, nexus_uav\n"
        "with nexus_uav.Sim(model=sys.argv[1], controller='pid', rtf=1, max_steps=999, rrd_out=sys.argv[2]) as sim:\n"
        "    sim.sleep(2)\n"
        "    print(open(f'/proc/self/task/{os.getpid()}/children').read(), flush=True)\n"
        "    os.kill(os.getpid(), 9)\n"
    )
    done = subprocess.run([sys.executable, "-c", script, model, tmp_path / "a.rrd"], capture_output=True, check=False)
    assert done.returncode == -signal.SIGKILL, done.stderr
    until(lambda: not is_running(int(done.stdout)))
    chunks = [each for each in reader(tmp_path / "a.rrd").stream() if each.entity_path == f"/sim/{AIRFRAME}/position"]
    times = [each.to_record_batch()["sim_time"].to_numpy() for each in chunks if not each.is_static]
    assert np.concatenate(times).max() > np.timedelta64(1, "s")


def is_running(process):
    try:
        return ") Z" not in Path(f"/proc/{process}/stat").read_text()
    except OSError:
        return False


def test_a_mission_on_the_host_logs_its_arrivals_too(fly):
    flight = fly("--fake", "px4_sitl", *TOUR, "--record")
    lines = [line for _, _, line in Feed(flight.folder / "feed.bin").entries("logs/guidance/Guidance")]
    assert lines == [b"reached waypoint 1", b"reached waypoint 2"]
