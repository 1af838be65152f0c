"""nexus_uav.px4 against PX4's fake, and the examples."""

import math
import os
import pathlib
import subprocess
import sys
import threading

import numpy as np
import pytest

from nexus_uav import Registry, RunError, Sim, px4
from nexus_uav.px4 import MissionItem, OffboardClient, Px4, Px4Fake, read_plan

BODY = "vehicle/body/airframe"
needs_px4 = pytest.mark.skipif(not os.environ.get("NEXUS_PX4_SITL_REF"), reason="needs NEXUS_PX4_SITL_REF")


def faked(*params, **options):
    registry = Registry({"NexusPx4SitlAPI": Px4Fake})
    return Sim("quad", scene="empty", controller=Px4(params=params), registry=registry, **options)


def test_a_flight_by_commands():
    with faked() as sim, OffboardClient.connect(sim, 5) as client:
        assert sim.receipt["peers"]["px4_sitl"]["fake"]
        assert (client.is_armed(), client.mission_ack(), client.mission_reached()) == (False, None, -1)
        client.param_set("MPC_XY_CRUISE", 4.5)
        client.param_set_int("COM_RC_IN_MODE", 1)
        client.takeoff(4)
        sim.wait_until(client.at_target, 30)
        assert (client.is_armed(), client.param("MPC_XY_CRUISE")) == (True, 4.5)
        assert client.relative_altitude() == pytest.approx(4, abs=1)
        latitude = client.state()["place"][0]
        client.goto((50, 0, 4), yaw=1)
        assert not client.at_target()
        sim.wait_until(client.at_target, 30)
        assert (client.state()["place"][0] - latitude) * 111_200 == pytest.approx(50, abs=2.5)
        assert (client.mode(), client.landed_state()) == ("Hold", "IN_AIR")
        with pytest.raises(ValueError, match="Hold"):
            client.set_mode("hold")
        with pytest.raises(ValueError, match="throttle"):
            client.set_rc(throttle=2)
        client.land()
        sim.wait_until(lambda: not client.is_armed(), 30)
    assert (client.connected, client.landed_state()) == (False, "ON_GROUND")
    with pytest.raises(RuntimeError, match="not open"):
        client.land()


def test_a_plan_is_read_and_uploaded(shared):
    path = shared / "data/plans/MC_mission_box.plan"
    plan = read_plan(path)
    first = plan.items[0]
    assert plan.home == (47.397742, 8.545594, 488.0)
    assert first == MissionItem(0, 3, px4.NAV_TAKEOFF, True, first.params, 473977394, 85455904, 5.0)
    assert math.isnan(first.params[3])
    with faked() as sim, OffboardClient.connect(sim, 5) as client:
        client.upload_mission(path)
        sim.wait_until(client.mission_uploaded, 10)
        assert (client.mission_ack(), client.mission_count()) == (0, len(plan.items))
    with pytest.raises(FileNotFoundError):
        read_plan(shared / "missing.plan")


def test_a_timeout_says_why_px4_refused():
    with faked("FAKE_REFUSE_ARM=1") as sim, OffboardClient.connect(sim, 5) as client:
        client.takeoff(3)
        with pytest.raises(TimeoutError, match=r"sim time; .*(?i:preflight|pre-flight|fail)"):
            sim.wait_until(client.is_armed, 30)


def test_a_client_on_a_sims_port_runs_on_sim_time():
    with faked() as sim:
        link = sim.ports["offboard"]
        assert link == {"protocol": "udp", "port": 14539 + link["system_id"], "system_id": link["system_id"]}
        OffboardClient(f"udpin:127.0.0.1:{link['port']}", system_id=link["system_id"]).open().takeoff(3)
        with OffboardClient(f"udpin:127.0.0.1:{link['port']}", system_id=link["system_id"]) as watcher:
            sim.wait_until(watcher.is_armed, 30)


def test_a_client_in_another_process_flies_over_udp():
    script = """
import sys, time, nexus_uav.px4
with nexus_uav.px4.OffboardClient(f"udpin:127.0.0.1:{sys.argv[1]}", system_id=int(sys.argv[2]), wait_clear_s=0) as px4:
    px4.takeoff(3)
    while not px4.at_target():
        time.sleep(0.01)
    print(px4.is_armed(), px4.relative_altitude() > 1.9)
"""
    with faked(rtf=10) as sim:
        link = sim.ports["offboard"]
        flier = threading.Thread(target=sim.run)
        flier.start()
        command = [sys.executable, "-c", script, str(link["port"]), str(link["system_id"])]
        assert subprocess.run(command, stdout=subprocess.PIPE, timeout=60, check=True).stdout == b"True True\n"
    flier.join()


def test_a_peer_that_dies_fails_the_run_and_leaves_its_histories():
    with faked("FAKE_EXIT_AT=1") as sim:
        with pytest.raises(RunError, match=r"(?i)px4"):
            sim.run()
        assert not sim.step()
    assert sim[BODY].history()["t"][-1] == pytest.approx(1, abs=0.01)


def test_start_gives_up_on_a_peer_that_never_dials_in():
    with faked("FAKE_NO_CONNECT=1") as sim, pytest.raises(RunError, match=r"within 0\.1 s"):
        sim.start(timeout=0.1)


@pytest.mark.parametrize("ending", ["del sim", "pass", "raise SystemExit"])
def test_a_script_that_never_leaves_its_sim_still_stops_it(ending, tmp_path):
    script = f"""
import sys, nexus_uav
sim = nexus_uav.Sim("quad", scene="empty", fakes="px4_sitl", record=True, run_dir=sys.argv[1]).__enter__()
sim.step(10)
{ending}
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "run"], check=True, timeout=60)
    assert len(np.load(tmp_path / f"run/histories/{BODY}.npy")) == 11  # written as the run finishes


def test_no_px4_no_client():
    with Sim("quad", scene="empty", controller="pid") as sim, pytest.raises(KeyError, match="offboard"):
        OffboardClient.connect(sim, 1)
    with pytest.raises(ValueError, match="udpin"):
        OffboardClient("tcp:127.0.0.1:5760")


# ---- Examples ----


def example(*words):
    return subprocess.run([sys.executable, "-m", "nexus_uav.examples", *words], capture_output=True, text=True)


def test_examples_are_listed_and_check_their_result():
    names = {line.split()[0] for line in example("--list").stdout.splitlines()}
    assert names >= {"pid", "px4_sitl", "px4_sitl_manual", "px4_mission"}
    assert example("pid").returncode == 0
    cut_short = example("pid", "--max-steps", "100")
    assert (cut_short.returncode, "should be from" in cut_short.stderr) == (1, True)


@needs_px4
@pytest.mark.parametrize("name", ["px4_sitl", "px4_sitl_manual", "px4_mission"])
def test_px4_examples(name):
    done = example(name)
    assert done.returncode == 0, done.stdout + done.stderr


@needs_px4
def test_a_script_that_never_leaves_its_sim_leaves_no_px4():
    script = """
import nexus_uav
sim = nexus_uav.Sim("quad", scene="empty").__enter__()
sim.start()
print(sim.run_dir, flush=True)
input()
"""

    def running_in(folder):
        return [cwd for cwd in pathlib.Path("/proc").glob("[0-9]*/cwd") if os.path.realpath(cwd).startswith(folder)]

    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        folder = child.stdout.readline().decode().strip()
        assert folder and running_in(folder)
        child.communicate(b"\n", timeout=60)
    assert not running_in(folder)
