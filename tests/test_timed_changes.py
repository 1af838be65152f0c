"""--at changes an attribute in flight, and `nexus describe` lists what it can change."""

import numpy as np
import pytest

from conftest import ROOT
from nexus_uav import Sim
from usd_text import applying, over, write

MASS, BODY, IMU = "/quad/airframe.physics:mass", "vehicle/body/airframe", "/quad/airframe/Imu"
FLIGHT = {"scene": "empty", "controller": "pid", "waypoints": [(0, 0, 3), (30, 0, 3)]}
CHANGES = {
    0: {"/quad/airframe/rotor_2.nexus:ct": 1.4e-7},
    0.5: {MASS: 1.7, f"{IMU}.nexus:rate": 100},
    0.7: {"/quad/airframe.physics:centerOfMass": (0.01, 0, 0.005), "/empty/PhysicsScene.physics:gravityMagnitude": 9},
    1: {MASS: 1.2},
}


def hashes(sim):
    return sim.outcomes()["hash"].tolist()


def test_a_fall_follows_gravity_from_the_time_given(fly, tmp_path, plain):
    idle = tmp_path / "idle.csv"
    idle.write_text("t,u0,u1,u2,u3\n0,0,0,0,0\n1,0,0,0,0\n")
    changes = ("--at", "0.4:gravity.physics:gravityMagnitude=2", "--at", "0:gravity.physics:gravityMagnitude=0")
    body = fly("--layer", plain["quad"], "--controls", idle, "--start", "0,0,50", "--record", *changes)[BODY]
    assert body["linear_velocity"][:, 2] == pytest.approx(-2 * np.maximum(body["t"] - 0.4, 0), abs=2e-3)
    assert body["linear_velocity"][100, 2] == 0 > body["linear_velocity"][101, 2]


@pytest.mark.parametrize("lanes", [1, 8])
def test_it_gives_the_bits_of_a_script_that_sets_the_same(lanes):
    paths = list({path: None for values in CHANGES.values() for path in values})
    with Sim("quad", **FLIGHT, worlds=11, live=paths) as script:
        for seconds, values in CHANGES.items():
            script.step(round(seconds * 250) - script.results()["control_steps"])
            for path, value in values.items():
                script.set(path, value)
        script.step(100)
        with Sim("quad", **FLIGHT, worlds=11, lanes=lanes, at=CHANGES) as timed:
            timed.step(350)
            assert hashes(timed) == hashes(script)
            assert timed.get(MASS) == pytest.approx(1.2)


def test_each_episode_meets_the_change_at_its_own_time_and_starts_from_its_draw():
    with Sim("quad", **FLIGHT, worlds=3, vary={MASS: (1.0, 1.1)}, at={0.4: {MASS: 2}}) as sim:
        sim.step(150)
        sim.reset([1])
        sim.step(100)
        first, reset, last = sim.get(MASS)
        assert first == last == 2
        assert 1 <= reset <= 1.1
        snapshot = sim.snapshot()
        sim.step(50)
        expected = hashes(sim)
        assert sim.get(MASS)[1] == 2
        sim.restore(snapshot)
        sim.step(50)
        assert hashes(sim) == expected
        with pytest.raises(ValueError, match="--at changes it"):
            sim.set(MASS, 1.5)


def test_the_receipt_holds_them_and_the_summary_names_one_that_never_came(fly):
    changes = [f"0.1:{MASS}=1.5", f"30:{MASS}=2"]
    flight = fly("--max-steps", 100, "--at", changes[0], "--at", changes[1])
    assert flight.receipt["launch"]["at"] == changes
    assert [line for line in flight.done.stdout.splitlines() if "too late" in line] == [
        f"  too late    --at {changes[1]}: the run had ended"
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (f"{MASS}=2", "does not start with a time"),
        (f"5s:{MASS}=2", "does not start with a time"),
        (f"-1:{MASS}=2", "time is out of range"),
        (f"1e12:{MASS}=2", "time is out of range"),
        (f"1:{MASS}=-2", "out of range"),
        (f"1:{MASS}=nan", "--at"),
        (f"1:{MASS}=1,2", "one number"),
        (f"1:{MASS}", "not an assignment"),
        (f"2:{MASS}=1", "twice at one time"),
        ("1:/quad/airframe.physics:diagonalInertia=1,1,5", "impossible"),
        ("1:/quad/airframe/rotor_1.nexus:channel=2", "fixed for the run"),
        (f"1:{IMU}.nexus:accNose=1", "did you mean nexus:accNoise"),
    ],
)
def test_a_bad_change_is_refused(refusal, change, cause):
    assert cause in refusal("--at", f"2.0:{MASS}=1.5", f"--at={change}")


DC_QUAD, IDLE, TOP = (
    ROOT / "examples/vehicles/dc_quad.usda",
    *(f"/dc_quad/rotor_1.nexus:{end}Duty" for end in ("idle", "max")),
)


@pytest.mark.parametrize(
    "flags",
    [
        ("--at", f"1:{IDLE}=0.6", "--at", f"2:{TOP}=0.5", "--at", f"3:{TOP}=1"),
        ("--vary", f"{IDLE}=0:0.6", "--vary", f"{TOP}=0.5:1"),
        ("--vary", f"{IDLE}=0:0.6", "--at", f"1:{TOP}=0.5"),
    ],
)
def test_values_that_do_not_go_together_are_refused_however_they_come(refusal, flags):
    assert "0.5 does not exceed nexus:idleDuty, 0.6" in refusal(*flags, vehicle=DC_QUAD)


def test_values_that_never_meet_may_cross(fly):
    fly("--at", f"1:{TOP}=0.5", "--at", f"2:{TOP}=1", "--at", f"2:{IDLE}=0.6", "--max-steps", 1, vehicle=DC_QUAD)


def test_a_script_s_values_must_go_with_each_world_s_own():
    with Sim(DC_QUAD, **FLIGHT, worlds=3, live=[IDLE, TOP]) as sim:
        sim.set(IDLE, 0.6, worlds=[2])
        sim.set(TOP, 0.5, worlds=[0, 1])
        with pytest.raises(ValueError, match="does not exceed"):
            sim.set(TOP, 0.55)
        assert sim.get(TOP).tolist() == [0.5, 0.5, 1]


def test_px4_refuses_a_sensor_on_a_moving_limb(refusal, tmp_path):
    finder = over("/quad/camera/Range", metadata=applying("NexusRangefinderAPI"), specifier="def Sphere")
    flags = ("--fake", "px4_sitl", "--layer", write(tmp_path / "finder.usda", finder))
    assert "Range, which moves against the base" in refusal(*flags, vehicle=ROOT / "examples/vehicles/gimbal.usda")


@pytest.mark.parametrize(("flag", "value"), [("--set=", "0.8"), ("--vary=", "0.7:1"), ("--at=0.1:", "0.8")])
def test_a_star_stands_for_each_prim_that_has_the_attribute(fly, refusal, flag, value):
    def state(*prims):
        flags = [f"{flag}/quad/Physics/{prim}.nexus:efficiency={value}" for prim in prims]
        return fly("--max-steps", 100, *flags).stats["state_hash"]

    assert state("*") == state(*(f"rotor_{number}_motor" for number in (1, 2, 3, 4))) != state("rotor_1_*")
    assert "no prim matches" in refusal(f"{flag}/quad/*.nexus:efficiency={value}")


def test_describe_lists_paths_that_set_and_at_take(nexus, fly):
    lines = nexus("describe", "--vehicle", "quad", "--controller", "pid").stdout.splitlines()
    assert next(line.split()[:2] for line in lines if line.startswith(MASS)) == [f"{MASS}=1.36", "kg"]
    changing = [line.split()[0] for line in lines if "(fixed)" not in line]
    assert len(changing) > 60
    for first in range(0, len(changing), 256):
        fly("--max-steps", 2, *(f"--at=0:{each}" for each in changing[first : first + 256]))
    fly("--max-steps", 2, *(f"--set={each}" for each in changing))


def test_describe_takes_a_word(nexus):
    lines = nexus("describe", "gps", "--vehicle", "quad").stdout.splitlines()
    assert lines
    assert all(line.startswith("/quad/airframe/Gps.") for line in lines)
    assert "no attribute's path" in nexus("describe", "xyzzy", "--vehicle", "quad").stderr
