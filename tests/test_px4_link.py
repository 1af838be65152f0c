"""The HIL link, the router and the pin: against a mock of PX4's binary, PX4's fake, and a real PX4 if one is pinned."""

import contextlib
import fcntl
import hashlib
import http.server
import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import px4_rig
from nexus_uav import Sim
from px4_rig import FAKE, FOR_EVER, HOP, Client, open_sockets, params, turned
from stored import sealed
from usd_text import applying
from vehicles import ring, write_vehicle
from waiting import until

autopilot, launch, layer = px4_rig.autopilot, px4_rig.launch, px4_rig.layer
own_network, real_px4 = px4_rig.own_network, px4_rig.real_px4
MOCK = Path(__file__).with_name("px4_mock.py")
QUICK = ("--set", "/quad/Controller.nexus:startTimeout=2", "--set", "/quad/Controller.nexus:silenceTimeout=0.5")
POSE = "vehicle/body/airframe"
FLOW = ("/quad/airframe/Flow", "float nexus:noise = 0", applying("NexusOpticalFlowAPI"), "def Sphere")
QUIET = ("--set", "imu.nexus:accNoise=0", "--set", "imu.nexus:gyroNoise=0", "--set", "mag.nexus:noise=0,0,0")


@pytest.fixture
def mock(tmp_path):
    """The environment that pins an installed PX4 whose binary is the mock."""
    pytest.importorskip("pymavlink")
    prefix = tmp_path / "my px4"
    (prefix / "etc/init.d-posix").mkdir(parents=True)
    (prefix / "etc/init.d-posix/rcS").touch()
    (prefix / "bin").mkdir()
    (prefix / "bin/px4").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{MOCK}" "$@"\n')
    (prefix / "bin/px4").chmod(0o755)
    return {"NEXUS_PX4_SITL_REF": str(prefix)}


def heard(flight, kind):
    messages = map(json.loads, (flight.folder / "px4_sitl/work/heard.jsonl").read_text().splitlines())
    return [message for message in messages if message["mavpackettype"] == kind]


def assert_replays(fly, flight):
    replay = fly("--controls", flight.folder / "controls.csv", "--record")
    assert replay.stats["state_hash"] == flight.stats["state_hash"]
    assert replay[POSE].tobytes() == flight[POSE].tobytes()


# ---- The HIL link ----


def test_sensors_arrive_in_px4s_units(fly, mock, layer, plain):
    facing_east = ("/quad", 'float xformOp:rotateZ = -90\nuniform token[] xformOpOrder = ["xformOp:rotateZ"]')
    site = ("/empty/PhysicsScene", "double3 nexus:geodeticOrigin = (0, 30, 100)")
    flight = fly(
        "--max-steps",
        100,
        "--start",
        "1000,0,50",
        "--layer",
        plain["quad"],
        *layer(facing_east, site),
        controller=None,
        env=mock,
    )
    sensors = heard(flight, "HIL_SENSOR")[:100]
    assert [each["time_usec"] for each in sensors] == list(range(4000, 400001, 4000))
    assert all(each["fields_updated"] & 0x3F == 0x3F for each in sensors)
    assert sum(each["fields_updated"] == 0x1BFF for each in sensors) in (20, 21)  # at 50 Hz
    assert sensors[0]["abs_pressure"] == pytest.approx(995.36, abs=0.2)  # ISA at 150 m
    truth, gps = heard(flight, "HIL_STATE_QUATERNION")[0], heard(flight, "HIL_GPS")[-1]
    assert np.abs(np.dot(truth["attitude_quaternion"], [0.5**0.5, 0, 0, 0.5**0.5])) == pytest.approx(1, abs=1e-6)
    assert (truth["lat"], truth["lon"]) == pytest.approx((1000 / 110574.3 * 1e7, 30e7), abs=3)  # WGS84 at the equator
    assert gps["alt"] == pytest.approx(150_000, abs=1000)
    assert gps["vd"] == pytest.approx(heard(flight, "HIL_STATE_QUATERNION")[-1]["vz"], abs=15)


def test_turned_sensors_arrive_on_the_vehicles_axes(fly, mock, layer, plain):
    def samples(*opinions):
        spinning = ("--start", "0,0,1", "--set", "/quad/airframe.physics:angularVelocity=40,-70,100")
        spinning += ("--set", "/quad/airframe.physics:velocity=1,2,0", "--layer", plain["quad"])
        flight = fly("--max-steps", 40, *spinning, *layer(FLOW, *opinions), *QUIET, controller=None, env=mock)
        sensors, flow = heard(flight, "HIL_SENSOR")[30], heard(flight, "HIL_OPTICAL_FLOW")[-1]
        flows = [flow[f"integrated_{name}"] * 50 for name in ("x", "y", "xgyro", "ygyro")]
        return [sensors[axis + kind] for axis in "xyz" for kind in ("acc", "gyro", "mag")] + flows

    square = samples()
    assert min(map(abs, square[-4:])) > 0.1
    askew = turned("Imu", (30, 170, -100)), turned("Mag", (90, 0, 45)), turned("Flow", (0, 0, 60))
    assert samples(*askew) == pytest.approx(square, abs=0.01)


def test_a_flow_sensor_that_does_not_look_down_is_refused(refusal, layer):
    assert "Flow: PX4 takes an optical flow sensor" in refusal(*FAKE, *layer(FLOW, turned("Flow", (0, 90, 0))))


def test_runs_that_share_no_cache_and_no_ports_take_two_instances(launch, mock, tmp_path):
    """PX4's files in /tmp are all that they share. The mock, like a PX4 that is starting, locks none."""
    runs, instances = [], []
    for name in "ab":
        with px4_rig.loopback_only() as alone:
            if not alone:
                pytest.skip("needs a network namespace")
            runs.append(launch(*FOR_EVER, "--rtf", 1, env=mock | {"NEXUS_CACHE_DIR": str(tmp_path / name)}))
            instances.append(runs[-1].instance)
    assert instances[0] != instances[1]


def test_the_imu_stays_inside_px4s_sixteen_bits(fly, mock):
    wild = ("--set", "/quad/airframe/Imu.nexus:accNoise=1000", "--set", "/quad/airframe/Imu.nexus:gyroNoise=1000")
    sensors = heard(fly("--max-steps", 50, *wild, controller=None, env=mock), "HIL_SENSOR")
    assert 32700 < max(abs(each["zacc"]) for each in sensors) * 2048 / 9.80665 < 32767
    assert 32700 < np.degrees(max(abs(each["xgyro"]) for each in sensors)) * 32768 / 2000 < 32767


@pytest.mark.parametrize("fault", ["", "answers twice", "skips a tick"])
def test_each_tick_gets_its_own_answer_and_replays(fly, mock, fault):
    flight = fly("--max-steps", 100, "--record", *QUICK, controller=None, env={**mock, "MOCK": fault})
    rows = np.loadtxt(flight.folder / "controls.csv", delimiter=",", skiprows=1)
    ticks = [tick for tick in range(10, 101) if tick != 50 or fault != "skips a tick"]
    assert rows[-len(ticks) :, 0] == pytest.approx(np.multiply(ticks, 0.004))
    assert list(np.float32(rows[-len(ticks) :, 16])) == [np.float32(-1 / tick) for tick in ticks]
    assert flight.stats["px4_missed_ticks"] == (fault == "skips a tick")
    assert_replays(fly, flight)


def test_a_timer_signal_does_not_shorten_the_waits(mock):
    script = (
        "import signal, nexus_uav\n"
        "with nexus_uav.Sim('quad', scene='empty', max_steps=100) as sim:\n"
        "    signal.signal(signal.SIGALRM, lambda *_: None)\n"
        "    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)\n"
        "    sim.run()\n"
        "signal.setitimer(signal.ITIMER_REAL, 0)\n"
    )
    env = {**os.environ, **mock, "MOCK": "pauses"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_the_caller_keeps_its_cores_between_steps(mock, monkeypatch):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("needs two cores")
    monkeypatch.setenv("NEXUS_PX4_SITL_REF", mock["NEXUS_PX4_SITL_REF"])
    with Sim("quad", scene="empty") as first, Sim("quad", scene="empty") as second:
        for sim in [first, second] * 5:
            sim.step()
            assert os.sched_getaffinity(0) == cores
    assert os.sched_getaffinity(0) == cores


def test_a_log_that_stays_open_fails_the_run(launch, mock):
    run = launch("--max-steps", 10, *QUICK, env={**mock, "MOCK": "keeps its log open"})
    assert "did not close its ULog within 2.5 s" in run.finish(code=1).done.stderr


def test_warnings_are_shown_and_counted(fly, mock):
    flight = fly("--max-steps", 10, controller=None, env=mock)
    assert flight.stats["px4_warnings"] == 2
    assert [line for line in flight.done.stderr.splitlines() if "PX4" in line] == [
        "nexus: PX4 commander: one",
        "nexus: PX4 sensors: three",
    ]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("never connects", "did not connect"),
        ("never boots", "did not finish booting within 2 s"),
        ("goes silent", "went silent after 0.196 s"),
        ("chatters", "went silent after 0.196 s"),
        ("repeats itself", "went silent after 0.196 s"),
        ("exits", "the last words"),
    ],
)
def test_a_failed_peer_is_named(launch, mock, fault, words):
    error = launch(*FOR_EVER, *QUICK, env={**mock, "MOCK": fault}).finish(code=1).done.stderr
    assert "px4_sitl" in error
    assert words in error


def test_a_signal_ends_the_wait_for_a_peer(launch, mock):
    run = launch(env={**mock, "MOCK": "never connects"})
    until((run.folder / "px4_sitl/console.log").exists)
    assert "did not connect" not in run.finish(signal.SIGINT, code=None).done.stderr


def test_an_autopilot_started_elsewhere_is_awaited(own_network, launch, layer, mock, tmp_path):
    run = launch("--max-steps", 100, *layer(("/quad/Px4Sitl", "", "active = false")))
    subprocess.run([sys.executable, MOCK], cwd=tmp_path, capture_output=True, timeout=60, check=False)
    flight = run.finish()
    assert "127.0.0.1:4560" in flight.done.stderr
    assert flight.stats["final_position"][2] > 0.2


# ---- The pin and the attributes ----


@pytest.mark.parametrize("form", ["folder", "binary", "tree", "path"])
def test_the_receipt_names_the_binary(fly, mock, tmp_path, form):
    prefix = Path(mock["NEXUS_PX4_SITL_REF"])
    (tmp_path / "tree/build").mkdir(parents=True)
    (tmp_path / "tree/build/px4_sitl_default").symlink_to(prefix)
    (tmp_path / "px4").symlink_to(prefix / "bin/px4")
    pin = {"folder": prefix, "binary": tmp_path / "px4", "tree": tmp_path / "tree", "path": ""}[form]
    env = {"NEXUS_PX4_SITL_REF": str(pin), "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    peer = fly("--max-steps", 1, controller=None, env=env).receipt["peers"]["px4_sitl"]
    assert peer["sha256"] == hashlib.sha256((prefix / "bin/px4").read_bytes()).hexdigest()


class Engine(http.server.BaseHTTPRequestHandler):
    """It has one image, fails every pull and starts nothing."""

    def do_GET(self):
        known = self.path.endswith(("/version", "/info", "/images/mine/px4/json"))
        self.answer(200 if known else 404, ApiVersion="1.44", OperatingSystem=self.server.system, Id="sha256:1")

    def do_POST(self):
        self.server.posts.append(self.path)
        self.answer(404, message="manifest unknown")

    def answer(self, code, **members):
        self.wfile.write(f"HTTP/1.0 {code} -\r\n\r\n{json.dumps(members)}".encode())


@pytest.fixture
def engine(tmp_path_factory, monkeypatch):
    with contextlib.ExitStack() as stack:

        def start(system="Debian", tcp=False):
            path = str(tmp_path_factory.mktemp("engine") / "s")
            kind, address = (socketserver.TCPServer, ("127.0.0.1", 0)) if tcp else (socketserver.UnixStreamServer, path)
            server = stack.enter_context(kind(address, Engine))
            server.system, server.posts = system, []
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            monkeypatch.setenv(
                "DOCKER_HOST", f"tcp://127.0.0.1:{server.server_address[1]}" if tcp else f"unix://{path}"
            )
            return server

        yield start


def refused_pin(nexus, folder, pin):
    env = {"NEXUS_PX4_SITL_REF": str(pin), "PATH": str(folder)}
    done = nexus("--vehicle", "quad", "--scene", "empty", "--max-steps", 1, env=env, cwd=folder)
    assert done.returncode == 1
    return done.stderr


@pytest.mark.parametrize("pin", ["vendor/px4", "px4", "registry:5000/px4"])
def test_a_mistyped_path_is_never_pulled(nexus, engine, tmp_path, pin):
    server = engine()
    assert f"{pin} does not exist in the working directory" in refused_pin(nexus, tmp_path, pin)
    assert not server.posts


def test_an_image_that_the_engine_has_needs_no_tag(nexus, engine):
    engine()
    assert "the image mine/px4" in nexus("doctor", env={"NEXUS_PX4_SITL_REF": "mine/px4"}).stdout


def test_the_doctor_does_not_vouch_for_an_image_that_is_not_here(nexus, engine):
    engine()
    line = "PX4         no   the image absent/px4:v1 (NEXUS_PX4_SITL_REF) is not on this machine"
    assert line in nexus("doctor", env={"NEXUS_PX4_SITL_REF": "absent/px4:v1"}).stdout


def test_a_failed_pull_of_the_default_says_how_to_get_px4(nexus, engine, tmp_path):
    server = engine()
    error = refused_pin(nexus, tmp_path, "")
    (pull,) = server.posts
    assert f"an image such as {pull.split('fromImage=')[1]}\n" in error
    assert "make px4_sitl" in error


@pytest.mark.parametrize(
    ("kind", "words"), [({"tcp": True}, "a remote engine"), ({"system": "Docker Desktop"}, "Docker Desktop")]
)
def test_an_engine_on_another_kernel_is_refused(nexus, engine, tmp_path, kind, words):
    server = engine(**kind)
    assert f"{words} cannot share this machine's loopback" in refused_pin(nexus, tmp_path, "mine/px4:1")
    assert not server.posts


def test_a_relative_pin_starts_at_its_file(fly, mock, engine, tmp_path):
    engine()
    (tmp_path / "catalog.yaml").write_text("vehicles: {}\n")
    (tmp_path / "nexus.px4_sitl.ref").write_text("my px4/bin/px4\n")
    flags = ("--max-steps", 1, "--catalog", tmp_path / "catalog.yaml")
    flight = fly(*flags, controller=None, env={"NEXUS_PX4_SITL_REF": ""}, cwd="/")
    assert flight.receipt["peers"]["px4_sitl"]["binary"] == f"{mock['NEXUS_PX4_SITL_REF']}/bin/px4"


def test_another_binary_is_not_run_in_place_of_the_pinned_one(nexus, mock, tmp_path):
    patched = Path(mock["NEXUS_PX4_SITL_REF"], "bin/px4.patched")
    patched.touch(0o755)
    assert f"{patched} is not {patched.with_suffix('')}" in refused_pin(nexus, tmp_path, patched)


def test_the_store_reaches_the_receipt_unless_it_is_damaged(fly, nexus, mock, tmp_path):
    env = {**mock, "NEXUS_CACHE_DIR": str(tmp_path / "cache")}

    def entry(*flags):
        peer = fly("--max-steps", 1, *flags, controller=None, env=env).receipt["peers"]["px4_sitl"]
        return {name: value for name, value in peer.items() if name.startswith("stored")}

    def plant(files):
        for instance in range(32):  # another test may have taken the last one since
            store.with_name(str(instance)).mkdir(exist_ok=True)
            for name, content in files.items():
                (store.with_name(str(instance)) / name).write_bytes(content)

    assert not entry()
    (store,) = tmp_path.glob("cache/px4_sitl/store/*/*")
    sound = {"parameters": sealed(b"MPC_XY_CRUISE=3.5\n"), "fence": sealed(bytes(40)), "rally": sealed(b"")}
    plant(sound)
    fence = hashlib.sha256(bytes(40)).hexdigest()
    assert entry() == {"stored_parameters": "MPC_XY_CRUISE=3.5\n", "stored_fence_sha256": fence}
    for name, content in (
        ("parameters", sound["parameters"].replace(b"3.5", b"7.5")),
        ("fence", b"\1" + sound["fence"][1:]),
        ("fence", b""),
    ):
        plant(sound | {name: content})
        done = nexus("run", "--vehicle", "quad", "--scene", "empty", "--max-steps", 1, env=env)
        assert done.returncode == 1
        assert f"{name}: this file of PX4's store is damaged; add --clean" in done.stderr
    assert not entry("--clean")


@pytest.mark.parametrize(
    ("missing", "fails"), [("CA_ROTOR0_PX", True), ("SDLOG_MODE", True), ("IMU_GYRO_FFT_EN", False), ("NONE", False)]
)
def test_the_start_script_reads_the_runs_own_parameters_back(fly, mock, missing, fails):
    work = fly("--max-steps", 1, controller=None, env=mock).folder / "px4_sitl/work"
    (work / "etc/init.d-posix/airframes").mkdir(parents=True)
    (work / "etc/init.d-posix/airframes/10016_none_iris").touch()
    (work / "etc/init.d-posix/rcS").write_text(f'param() {{ [ "$3" != {missing} ]; }}\n')
    said = subprocess.run(["sh", "nexus/start.sh"], cwd=work, capture_output=True, text=True, check=False).stdout
    assert (f"the run sets {missing} to" in said, "nexus: started" in said) == (fails, not fails)


@pytest.mark.parametrize(
    ("pin", "words"),
    [
        ("", "no px4 on the PATH"),
        ("PX4/PX4-Autopilot@2de9ea3", "compiles no PX4"),
        ("px4io/px4-sitl:latest", "no container engine"),
        ("{}/missing", "does not exist"),
        ("{}", "holds no built PX4"),
    ],
)
def test_without_px4_it_says_how_to_get_one(nexus, tmp_path, pin, words):
    env = {"NEXUS_PX4_SITL_REF": pin.format(tmp_path), "PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = nexus("--vehicle", "quad", "--scene", "empty", env=env)
    assert done.returncode == 1
    assert words in done.stderr
    assert "make px4_sitl" in done.stderr


@pytest.mark.parametrize(
    ("opinion", "words"),
    [
        (params("MPC_XY_P"), "has no ="),
        (params("A;reboot=1"), "needs a name"),
        (params("SEVENTEEN_LETTERS=1"), "needs a name"),
        (params("MPC_XY_P=1; reboot"), "finite number"),
        (params("MPC_XY_P=1,5"), "finite number"),
        (params("MPC_XY_P=inf"), "finite number"),
        (params("MPC_XY_P=1", " MPC_XY_P = 2 "), "set twice"),
        (params("MAV_SYS_ID=7"), "the run sets"),
        (("/quad/Px4Sitl", 'string nexus:airframe = "$(reboot)"'), "no airframe's name"),
        (("/quad/airframe", "float physics:mass = 50"), "can't lift itself"),
    ],
)
def test_bad_settings_are_refused(refusal, layer, mock, opinion, words):
    assert words in refusal(*layer(opinion), controller=None, env=mock)


def test_more_rotors_than_px4_takes_are_refused(refusal, mock, tmp_path):
    vehicle = write_vehicle(tmp_path / "many.usda", rotors=ring(14, arm=1))
    assert "4 to 12 rotors, and this has 14" in refusal("--controller", "px4", vehicle=vehicle, env=mock)


# ---- Ports, teardown and pacing ----


def test_both_usual_ports_work_beside_a_client_inside(own_network, launch):
    run = launch(*FAKE, *HOP, "--repeat", *FOR_EVER, "--rtf", 20)
    with Client(14550) as station, Client(14540 + run.instance) as script:
        assert station.remote[1] == 18570 + run.instance
        assert script.set_parameter("MPC_XY_CRUISE", 3) == 3
        assert station.set_parameter("MIS_TAKEOFF_ALT", 4) == 4
        script.expect("GLOBAL_POSITION_INT", lambda place: place.relative_alt > 2000)


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])
def test_only_the_named_address_listens(autopilot, request, launch, address):
    if autopilot == FAKE:
        request.getfixturevalue("own_network")
    before = set(open_sockets())
    run = launch(*autopilot, *FOR_EVER, *(("--listen", address) if address == "0.0.0.0" else ()))
    number = run.instance
    with Client(speak_to=18570 + number) as client:
        client.expect("GLOBAL_POSITION_INT")
    assert {entry[:3] for entry in set(open_sockets()) - before} == {
        ("tcp", "127.0.0.1", 4560 + number),
        ("udp", address, 14580 + number),
        ("udp", address, 18570 + number),
    }


def test_taken_ports_mean_another_instance(own_network, launch):
    with socket.create_server(("127.0.0.1", 4560)), socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(("127.0.0.1", 18571))
        run = launch(*FAKE, *FOR_EVER, "--rtf", 20)
        with Client(speak_to=18570 + run.instance) as client:
            assert client.system == run.instance + 1 >= 3


def test_no_instance_gets_a_system_id_that_is_anothers(refusal, tmp_path):
    (tmp_path / "instances").mkdir()
    with contextlib.ExitStack() as stack:
        for instance in range(253):
            fcntl.flock(stack.enter_context(open(tmp_path / f"instances/{instance}.lock", "w")), fcntl.LOCK_EX)
        assert "past instance 252" in refusal(*FAKE, "--max-steps", 1, env={"NEXUS_CACHE_DIR": str(tmp_path)})


def test_eight_runs_at_once(autopilot, launch):
    for run in [launch(*autopilot, *HOP) for _ in range(8)]:
        assert run.finish().stats["px4_warnings"] == 0


def test_twenty_runs_back_to_back(fly):
    assert len({fly(*FAKE, "--max-steps", 50).stats["state_hash"] for _ in range(20)}) == 1


def processes_of(run):
    """Those that work in the run's folder, which a container has mounted."""
    work, found = (run.folder / "px4_sitl/work").stat(), []
    for folder in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            found += [folder] if os.path.samestat(folder.stat(), work) else []
    return found


@pytest.mark.parametrize("kind", ["mock", "real"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL], ids=lambda n: n.name)
def test_no_child_outlives_a_signal(request, launch, fly, kind, number):
    env = request.getfixturevalue("mock" if kind == "mock" else "real_px4") or {}
    run = launch("--record", *FOR_EVER, *(("--rtf", 4) if env else (*HOP, "--repeat")), env=env)
    run.wait_for_console("nexus: started" if env else "Takeoff detected")
    time.sleep(0.1)
    assert processes_of(run)
    flight = run.finish(number, code=None)
    until(lambda: not processes_of(run))
    if number != signal.SIGKILL:
        assert_replays(fly, flight)
    fly("--max-steps", 30, controller=None, env=env)
