"""nexus_uav.Sim, as a script for one world uses it."""

import inspect
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured

import nexus_uav
from nexus_uav import GroundTruth, Mission, MissionGuidance, Pid, Sim, save_run_artifacts, sim_argparser
from plant import degrees_between

BODY = "vehicle/body/airframe"


def quad(**options):
    return Sim("quad", scene="empty", **{"controller": "pid", **options})


def state_hash(sim):
    return f"{sim.outcomes()['hash'][0]:016x}"


def test_a_script_flies_the_same_bits_as_the_command(fly):
    flight = fly("--waypoint", "1,2,3", "--seed", 7, "--dt", 0.002, "--set", "pid.nexus:maxSpeed=1.5", "--record")
    stack = {"controller": Pid(max_speed=1.5), "estimator": GroundTruth(), "guidance": Mission(waypoints=[(1, 2, 3)])}
    with quad(seed=7, dt=0.002, **stack) as sim:
        sim.run()
    assert state_hash(sim) == flight.stats["state_hash"]
    assert sim.results()["control_steps"] == flight.stats["control_steps"]
    assert sim.receipt == json.loads((sim.run_dir / "receipt.json").read_text())
    for key in sim:
        assert sim[key].history().tobytes() == flight[key].tobytes(), key


def test_keys_and_fields():
    with quad(max_steps=3) as sim:
        assert (list(sim), sim.time, sim.base_body, sim.ports) == ([], 0, "airframe", {})
        sim.start()
        sim.start()
        assert sim.time == 0.004
        assert BODY in sim
        assert len(sim) == len(list(sim)) > 10
        gps = sim["vehicle/sensors/gps/gps"].history()
        assert gps.dtype == np.dtype(
            [(name, "f8") for name in ("t", "time", "lat", "lon", "alt")]
            + [("velocity", "f4", 3), ("ground_speed", "f4"), ("fix_type", "i4")]
        )
        arrays = sim[BODY].history_arrays()
        assert arrays["t"].tolist() == [0, 0.004]
        assert arrays["orientation"].shape == (2, 4)
        assert sim["vehicle/joints/rotor_1_joint"].history()["qd"].shape == (2, 1)
        pose = sim.read(BODY)
        assert sim.read(next(key for key in sim if key.endswith("/controls"))).shape == (4,)
        sim.run()
        assert np.array_equal(pose.position, arrays["position"][1])
        for look_up in (sim.read, sim.__getitem__):
            with pytest.raises(KeyError, match="vehicle/body/airframe"):
                look_up("vehicle/body/airfram")
    assert len(sim[BODY].history()) == 4
    assert sim.artifacts() == {"rrd": None}


def test_step_after_the_end_returns_false():
    with quad(max_steps=12) as sim:
        assert [(sim.step(n), sim.time) for n in (0, 1, np.int64(10), 5, 1)] == [
            (True, 0),
            (True, 0.004),
            (True, 0.044),
            (True, 0.048),
            (False, 0.048),
        ]
    with quad() as sim:
        with pytest.raises(ValueError, match="forward"):
            sim.step(-1)
        assert sim.step()
    sim.stop()
    assert not sim.step()


def test_a_history_loses_rows_only_if_told_to():
    with quad() as default, quad(keep_rows=3) as newest, quad(keep_rows=-1) as every, quad(keep_rows=0) as none:
        for sim in (default, newest, every, none):
            sim.step(20)
    assert len(every[BODY].history()) == 21
    assert np.array_equal(newest[BODY].history(), every[BODY].history()[-3:])
    assert np.array_equal(default[BODY].history(), every[BODY].history())
    with pytest.raises(ValueError, match="keep_rows"):
        none[BODY].history()


def test_a_long_flight_keeps_every_row_in_bounded_memory():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")

    tour, ticks = Mission(waypoints=[(0, 0, 2), (4, 0, 2)], repeat=True), 400_000
    with quad(guidance=tour) as default, quad(guidance=tour, keep_rows=ticks + 1) as in_memory:
        before = resident_bytes()
        default.step(ticks // 2)
        assert len(default[BODY].history()) == ticks // 2 + 1
        default.step(ticks // 2)
        assert resident_bytes() - before < 100e6
        in_memory.step(ticks)
    assert default[BODY].history().tobytes() == in_memory[BODY].history().tobytes()
    assert sorted(os.listdir(default.run_dir)) == sorted(os.listdir(in_memory.run_dir))


def test_a_sim_is_true_and_keeps_its_keys_after_a_reset():
    with quad() as sim:
        assert sim
        sim.step()
        sim.reset()
        assert BODY in sim
        with pytest.raises(ValueError, match=r"^world -1: "):
            sim.read(BODY, world=-1)


@pytest.mark.parametrize("keep_rows", [None, 0])
def test_a_missions_progress_follows_resets_and_restores(keep_rows):
    guidance = MissionGuidance(waypoints=[(0, 0, 1), (2, 0, 1), (2, 2, 1)])
    with quad(guidance=guidance, keep_rows=keep_rows, vary={"/quad/airframe.physics:mass": (1.2, 1.7)}) as sim:
        sim.wait_until(lambda: guidance.reached == 1, 20)
        first, snapshot = sim.time, sim.snapshot()
        sim.reset()
        assert (guidance.reached, guidance.arrival_times) == (0, [])
        sim.wait_until(lambda: guidance.reached == 1, 20)
        again = sim.time
        assert again != first
        assert guidance.arrival_times == pytest.approx([np.nan if keep_rows == 0 else again], nan_ok=True)
        sim.restore(snapshot)
        sim.wait_until(lambda: guidance.reached == 2, 20)
        expected = [np.nan] * 2 if keep_rows == 0 else [first, sim.time]
        assert guidance.arrival_times == pytest.approx(expected, nan_ok=True)


def test_waiting():
    with quad(waypoints=[(0, 0, 2)], max_steps=1000) as sim:
        sim.wait_until(lambda: True, 1)
        assert sim.time == 0.004
        with pytest.raises(TimeoutError, match=r"0\.005 s"):
            sim.wait_until(lambda: False, 0.005)
        sim.sleep(0.009)
        sim.sleep(0.1)
        assert sim.time == 0.124
        sim.wait_until(lambda: sim.read(BODY).position[2] > 1, 3)
        heights = sim[BODY].history()["position"][:, 2]
        assert heights[-2] <= 1 < heights[-1]
        with pytest.raises(TimeoutError, match="ended"):
            sim.wait_until(lambda: False, float("inf"))


def test_paths_may_be_path_objects(tmp_path):
    assets = nexus_uav.Catalog.from_yaml(f"{nexus_uav.__path__[0]}/assets/catalog.yaml")
    vehicle, scene = (tmp_path / entry.usd.path for entry in (assets.vehicles["quad"], assets.scenes["empty"]))
    layer, catalog = tmp_path / "a layer.usda", tmp_path / "empty.yaml"
    layer.write_text('#usda 1.0\nover "quad" {\nover "airframe" {\nover "Imu" (active = false) {}\n}\n}\n')
    catalog.touch()
    files = {"layer": layer, "catalog": catalog, "run_dir": tmp_path / "run", "cache_dir": tmp_path}
    with Sim(vehicle, scene=scene, controller="pid", **files) as sim:
        sim.start()
        assert not any("imu" in key for key in sim)
    assert sim.run_dir == tmp_path / "run"
    with pytest.raises(FileExistsError), quad(run_dir=tmp_path / "run"):
        pass


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"layer": "missing.usda"}, FileNotFoundError, "missing.usda"),
        ({"device": "tpu"}, ValueError, "auto, cpu, cuda"),
        ({"solver": "euler"}, ValueError, "mujoco"),
        ({"controller": "pdi"}, ValueError, "pid"),
        ({"estimator": "kalman"}, ValueError, "ground_truth"),
        ({"controller": Pid}, TypeError, r"Pid\(\)"),
        ({"controller": Pid(max_speed=-1)}, ValueError, "maxSpeed"),
        ({"set": {"/quad/airframe.physics:mas": 2}}, ValueError, "physics:mass"),
        ({"set": {"/quad/airframe.physics:mass": None}}, ValueError, "cannot hold None"),
        ({"set": {"motor.nexus:x": 1}}, ValueError, "several|no such component"),
        ({"vary": {"/quad/airframe.physics:mass": 2}}, ValueError, r"\(low, high\)"),
        ({"waypoints": [(1, 2)]}, TypeError, "three numbers"),
        ({"worlds": 0}, ValueError, "worlds"),
        ({"seed": -1}, ValueError, "seed"),
        ({"pins": {"px5": "x"}}, ValueError, "px4_sitl"),
    ],
)
def test_mistakes_are_named(options, error, words):
    with pytest.raises(error, match=words), quad(**options):
        pass


def test_a_launch_file_gives_the_count_of_worlds(tmp_path):
    (tmp_path / "three.yaml").write_text("{vehicle: quad, scene: empty, controller: pid, worlds: 3}")
    with Sim.from_launch(tmp_path / "three.yaml") as sim:
        sim.step(5)
        sim.reset([False, False, True])
        assert sim.outcomes()["ticks"].tolist() == [5, 5, 0]


def test_a_sim_is_entered_once_at_a_time():
    sim = quad(max_steps=5)
    assert sim.results() == {}
    sim.stop()
    for call in (sim.step, sim.run, lambda: sim.time, lambda: sim[BODY], lambda: list(sim)):
        with pytest.raises(RuntimeError, match="enter it first"):
            call()
    with sim:
        sim.run()
        with pytest.raises(RuntimeError, match="entered already"):
            sim.__enter__()
    with sim:
        assert sim.time == 0


def test_keywords_are_the_descriptors_attributes(nexus):
    reference = nexus("schemas").stdout
    for keyword in inspect.signature(Pid).parameters:
        first, *rest = keyword.split("_")
        assert f"nexus:{first}{''.join(map(str.title, rest))}" in reference
    assert "max_tilt (rad)" in Pid.__doc__
    with pytest.raises(TypeError, match="max_speed"):
        Pid(maxspeed=1)


def test_mission_guidance_tells_when_it_arrived():
    guidance = MissionGuidance(reached_m=0.5, final_hold_s=1)
    points = [(0, 0, 2), (3, 0, 2)]
    guidance.set_mission(points)
    with quad(guidance=guidance) as sim:
        assert guidance.reached == 0
        with pytest.raises(RuntimeError, match="fixed"):
            guidance.goto((1, 1, 1))
        sim.run()
    rows = sim[BODY].history()
    nearing = [rows["t"][np.linalg.norm(rows["position"] - point, axis=1) < 0.5][0] for point in points]
    assert guidance.arrival_times == pytest.approx(nearing, abs=0.005)


def test_the_shared_parser(tmp_path):
    flags = ["--vehicle", "quad", "--scene", "empty", "--max-steps", "9", "--stats-json", str(tmp_path / "stats.json")]
    args = sim_argparser("A flight.").parse_args(flags)
    with Sim.from_args(args, controller="pid", max_steps=4) as sim:
        sim.run()
    save_run_artifacts(sim, args)
    assert json.loads((tmp_path / "stats.json").read_text())["control_steps"] == 4
    save_run_artifacts(sim, args, {"miss": np.float32(0.5)})
    assert json.loads((tmp_path / "stats.json").read_text()) == {"miss": 0.5}
    with pytest.raises(NotImplementedError, match="--benchmark"):
        Sim.from_args(sim_argparser().parse_args([*flags, "--benchmark"]))


# ---- Threads and signals ----


def test_two_runs_in_two_threads_do_not_meet():
    def fly(seed):
        with quad(seed=seed, waypoints=[(1, 1, 2)], max_steps=2000) as sim:
            while sim.step(3):
                pass
        return state_hash(sim)

    alone = [fly(1), fly(2)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fly, (1, 2))) == alone
    assert alone[0] != alone[1]


def test_a_second_thread_runs_meanwhile_and_can_only_stop_the_run():
    with quad(guidance="external", rtf=1) as sim:
        flier = threading.Thread(target=sim.run)
        flier.start()
        with pytest.raises(RuntimeError, match="another thread"):
            while flier.is_alive() and sim.time >= 0:
                time.sleep(0.001)
        for call in (sim.step, sim.reset, sim.snapshot, lambda: sim.read(BODY), sim[BODY].history):
            with pytest.raises(RuntimeError, match="another thread"):
                call()
        assert flier.is_alive()
        sim.stop()
        flier.join()
        assert sim.over


@pytest.mark.parametrize("call", ["sim.run()", "sim.step(10**9)"])
def test_ctrl_c_stops_a_long_run_and_completes_its_files(call, tmp_path):
    script = f"""
import sys, threading, numpy, nexus_uav
sim = nexus_uav.Sim("quad", scene="empty", controller="external", record=True, rtf=20, run_dir=sys.argv[1])
sim.__enter__()
threading.Timer(0.2, print, ["flying"], {{"flush": True}}).start()
try:
    {call}
except KeyboardInterrupt:
    saved = numpy.load(sim.run_dir / "histories/{BODY}.npy")
    print(sim.step(), len(saved) == len(sim["{BODY}"].history()) > 1)
"""
    command = [sys.executable, "-c", script, tmp_path / "run"]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731, as a background job ignores it
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=default) as child:
        try:
            assert child.stdout.readline() == "flying\n"
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[0] == "False True\n"
        finally:
            child.kill()


# ---- The reference flight ----


def test_the_open_loop_script_matches_the_reference(shared, tmp_path):
    reference = np.genfromtxt(shared / "data/reference/quad_open_loop.csv", delimiter=",", names=True)
    files = [shared / "peers/open_loop.py", shared / "vehicles/quad.usda", shared / "vehicles/field.usda"]
    subprocess.run([sys.executable, *files, "4", str(reference["u0"][0] / 1.12), tmp_path / "ours.csv"], check=True)
    ours = np.genfromtxt(tmp_path / "ours.csv", delimiter=",", names=True)
    assert ours.dtype == reference.dtype

    def columns(names):
        return [structured_to_unstructured(table[names.split()]) for table in (ours, reference)]

    np.testing.assert_allclose(*columns("t u0 u1 u2 u3"), atol=1e-6)
    np.testing.assert_allclose(*columns("x y z"), atol=0.01)
    np.testing.assert_allclose(*columns("rotor1 rotor2 rotor3 rotor4"), rtol=0.005, atol=1e-3)
    assert degrees_between(*columns("qx qy qz qw")).max() < 0.1
