"""Joints as users meet them: the examples, the ground, attributes, units and refusals."""

import csv
import re
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("mujoco")

import px4_rig
from conftest import ROOT
from mechanisms import Link, Tether, write_mechanism
from nexus_uav import Sim
from plant import DT, WEIGHTLESS, degrees_between, rotation, setting
from usd_text import applying, over, write
from vehicles import G, box, collider, ring, sensor, turn

real_px4 = px4_rig.real_px4

EXAMPLES = {name: ROOT / f"examples/vehicles/{name}.usda" for name in ("gimbal", "slung_load", "tilt_rotor")}
TOUR = ("--waypoint", "0,0,3", "--waypoint", "4,1,3", "--waypoint", "4,1,0")
YARD = ROOT / "examples/scenes/yard.usda"
JOINT = "vehicle/joints/arm_joint"


def joint_rows(flight, name=JOINT):
    return flight[name]["q"].squeeze(), flight[name]["qd"].squeeze()


def hashes_of(flight):
    with (flight.folder / "worlds.csv").open() as table:
        return [world["state_hash"] for world in csv.DictReader(table)]


# ---- The examples ----


@pytest.mark.parametrize("name", EXAMPLES)
def test_pid_flies_each_example_and_lands_it(fly, name):
    flight = fly(*TOUR, "--record", vehicle=EXAMPLES[name])
    airframe = flight["vehicle/body/airframe"]
    assert flight.stats["ending"] == "finished"
    assert_allclose(airframe["position"][[0, -1]], [(0, 0, 0.1), (4, 1, 0.1)], atol=0.15)
    assert degrees_between(airframe["orientation"], (1, 0, 0, 0)).max() < 45


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_example_stands_still_and_the_ground_bears_its_weight(play, name):
    flight = play(EXAMPLES[name], 4)
    bodies = [np.load(path) for path in (flight.folder / "histories/vehicle/body").iterdir()]
    assert max(abs(body["position"] - body["position"][0]).max() for body in bodies) < 1e-3
    assert max(abs(body["linear_velocity"][-1]).max() for body in bodies) < 1e-5
    forces = [np.load(path)["force"][-1] for path in (flight.folder / "histories/vehicle/contact").rglob("*.npy")]
    assert_allclose(sum(forces), (0, 0, {"gimbal": 1.7, "slung_load": 1.9, "tilt_rotor": 1.62}[name] * G), atol=0.01)


def test_a_slung_load_is_picked_up_and_put_down(fly):
    flight = fly(*TOUR, "--record", vehicle=EXAMPLES["slung_load"])
    parcel, (length, _) = flight["vehicle/body/parcel"]["position"], joint_rows(flight, "vehicle/joints/rope")
    assert_allclose(parcel[0], (0, 0, 0.02), atol=1e-3)
    assert_allclose(parcel[length < 0.99][:, 2].min(), 0.02, atol=2e-3)
    assert 1 - 1e-3 < length.max() < 1 + 2e-3
    assert parcel[:, 2].max() > 1.8
    assert np.linalg.norm(parcel[-1] - (4, 1, 0)) < 1
    assert parcel[-1, 2] < 0.05
    assert flight["vehicle/contact/parcel/contact"]["touching"][[1, len(length) // 2, -1]].tolist() == [1, 0, 1]


def test_a_load_that_is_let_go_falls_and_the_vehicle_flies_on(fly):
    drop = ("--at", "2:/quad/Physics/rope.physics:maxDistance=-1", "--max-steps", 1000, "--record")
    flight = fly("--start", "0,0,5", *drop, vehicle=EXAMPLES["slung_load"])
    parcel = flight["vehicle/body/parcel"]
    assert_allclose(-parcel["linear_velocity"][:, 2].min(), np.sqrt(2 * G * 3.9), rtol=0.05)
    assert_allclose(parcel["position"][-1, 2], 0.02, atol=1e-3)
    assert flight["vehicle/body/airframe"]["position"][-1, 2] > 4.5


def test_a_load_that_is_still_held_crashes_the_world(play):
    flight = play(EXAMPLES["slung_load"], 2, "--start", "0,0,5", code=1)
    assert re.search(r"/quad/parcel hit something at \S+ m/s, at \(\S+ \S+ 0\.0", flight.done.stderr)
    assert_allclose(float(re.search(r"at (\S+) m/s", flight.done.stderr)[1]), np.sqrt(2 * G * 3.9), rtol=0.05)


def test_a_load_on_a_rod_starts_on_the_ground_behind(play):
    flight = play(EXAMPLES["slung_load"], 1, "--set", "/quad/Physics/rope.physics:minDistance=1")
    assert_allclose(joint_rows(flight, "vehicle/joints/rope")[0], 1, atol=1e-3)
    assert_allclose(flight["vehicle/body/parcel"]["position"][-1], (-1, 0, 0.02), atol=0.01)


def test_a_drive_follows_a_target_that_changes_in_flight_up_to_the_limit(fly):
    target = "/quad/Physics/pitch.drive:angular:physics:targetPosition"
    changes = ("--at", f"1:{target}=60", "--at", f"2:{target}=150")
    q, qd = joint_rows(fly(*changes, "--record", vehicle=EXAMPLES["gimbal"]), "vehicle/joints/pitch")
    assert_allclose(np.degrees(q[[240, 490, 740]]), (0, 60, 120), atol=0.05)
    assert abs(qd[740]) < 1e-3


@pytest.mark.parametrize("name", EXAMPLES)
def test_lanes_give_the_bits_of_one_world(fly, name):
    joint = {"gimbal": "pitch.newton:friction=0:0.001", "slung_load": "rope.physics:maxDistance=0.3:1"}
    varied = ("--vary", f"/quad/Physics/{joint.get(name, 'tilt_1.drive:angular:physics:targetPosition=-40:5')}")
    args = (*varied, "--vary", "/quad/airframe.physics:mass=1.2:1.5", "--waypoint", "0,0,1.5", "--waypoint", "0,0,0")

    def hashes(*more):
        return hashes_of(fly(*args, "--worlds", 19, "--max-steps", 1500, "--record", *more, vehicle=EXAMPLES[name]))

    alone = hashes("--lanes", 1)
    assert len(set(alone)) == 19
    assert hashes() == hashes("--lanes", 8) == alone


@pytest.mark.parametrize("name", EXAMPLES)
def test_wild_controls_leave_every_state_finite_or_flagged(plain, name):
    random, worlds = np.random.default_rng(0), 64
    with Sim(
        EXAMPLES[name],
        scene="empty",
        layer=plain["quad"],
        worlds=worlds,
        controller="external",
        set={"/quad.nexus:crashSpeed": 1e3},
    ) as sim:
        for _ in range(100):
            commands = random.choice([0, 1, 0.5, -3, 7], (worlds, 4)).astype(np.float32)
            commands[:4][random.random((4, 4)) < 0.05] = np.nan
            sim.signal("controls").write(commands)
            sim.step(25)
        flying = sim.outcomes()["ending"] == "flying"
        assert flying.tolist() == [False] * 4 + [True] * (worlds - 4)
        for key in (key for key in sim if key.startswith("vehicle/body/")):
            assert np.isfinite(sim.signal(key, "angular_velocity").read()[flying]).all()


@pytest.mark.usefixtures("real_px4")
@pytest.mark.parametrize("name", EXAMPLES)
def test_px4_flies_each_example_on_its_automatic_airframe(fly, name):
    flight = fly("--waypoint", "0,0,5", "--waypoint", "15,0,5", "--record", vehicle=EXAMPLES[name], controller=None)
    airframe = flight["vehicle/body/airframe"]
    assert flight.stats["ending"] == "finished"
    assert_allclose(airframe["position"][-1, :2], (15, 0), atol=2)
    assert (rotation(airframe["orientation"])[:, 2, 2] < -np.cos(np.radians(40))).all()


def block(tmp_path, at, size):
    lines = f"double size = 1\ndouble3 xformOp:translate = {at}\nfloat3 xformOp:scale = {size}\n"
    lines += 'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]'
    return "--layer", write(
        tmp_path / "block.usda", over("/empty/block", lines, applying("PhysicsCollisionAPI"), "def Cube")
    )


@pytest.mark.parametrize("height", [0.5, 1])
def test_a_load_starts_on_the_roof_that_its_vehicle_starts_on_or_above(play, tmp_path, height):
    flight = play(EXAMPLES["slung_load"], 0.02, *block(tmp_path, (0, 0, 0.25), (2, 2, 0.5)), "--start", f"0,0,{height}")
    assert_allclose(flight["vehicle/body/airframe"]["position"][0], (0, 0, max(height, 0.6)), atol=2e-3)
    assert_allclose(flight["vehicle/body/parcel"]["position"][[0, -1], 2], 0.52, atol=2e-3)


def test_a_wall_stops_a_load_that_its_vehicle_flies_over(fly, tmp_path):
    wall = block(tmp_path, (2, 0, 1.25), (0.02, 6, 2.5))
    flight = fly(
        "--start",
        "0,0,3",
        "--waypoint",
        "0,0,3",
        "--waypoint",
        "2.4,0,3",
        "--repeat",
        "--max-steps",
        1500,
        *wall,
        "--record",
        vehicle=EXAMPLES["slung_load"],
    )
    parcel = flight["vehicle/body/parcel"]["position"]
    assert flight["vehicle/body/airframe"]["position"][:, 0].max() > 2.2
    assert flight["vehicle/contact/parcel/contact"]["touching"].any()
    assert 1.9 < parcel[parcel[:, 2] < 2.45, 0].max() < 1.975


# ---- Closed forms, on an arm that hangs from a base too heavy to move ----


def rig(tmp_path, **more):
    arm = Link("arm", 0.5, (0.003, 0.004, 0.005), **({"parent": "base"} | more))
    return write_mechanism(tmp_path / "rig.usda", [Link("base", 1e5, (1e5, 1e5, 1e5)), arm])


def test_an_acceleration_drive_ignores_the_inertia(play, tmp_path):
    lines = ['uniform token drive:angular:physics:type = "acceleration"', "float drive:angular:physics:stiffness = 25"]
    lines += ["float drive:angular:physics:damping = 10", "float drive:angular:physics:targetPosition = 40"]
    flight = play(rig(tmp_path, at=(0.3, 0, 0), joint_lines=lines), 2, *WEIGHTLESS, "--substeps", 8)
    t = flight[JOINT]["t"]
    assert_allclose(np.degrees(joint_rows(flight)[0]), 40 * (1 - (1 + 5 * t) * np.exp(-5 * t)), atol=0.1)


def test_the_velocity_limit_holds_against_a_stiff_drive(play, tmp_path):
    path = rig(tmp_path, drive={"stiffness": 1e4, "damping": 10, "targetPosition": 1}, newton={"velocityLimit": 2})
    q, qd = joint_rows(play(path, 1, *WEIGHTLESS))
    assert_allclose(qd[1:120], 2, rtol=0.01)
    assert_allclose(q[-1], 1, atol=1e-5)


@pytest.mark.parametrize(("stiffness", "beyond"), [(4, 0.05), (np.inf, 0)])
def test_a_limit_gives_by_its_stiffness(play, tmp_path, stiffness, beyond):
    drive, newton = {"damping": 0.1, "targetVelocity": 2}, {"limitStiffness": stiffness, "limitDamping": 0.2}
    q, _ = joint_rows(play(rig(tmp_path, limits=(-1, 0.5), drive=drive, newton=newton), 2, *WEIGHTLESS))
    assert_allclose(q[-1], 0.5 + beyond, atol=1e-4)


@pytest.mark.parametrize(("effort", "slips"), [(0.09, False), (0.11, True)])
def test_friction_holds_up_to_its_effort(play, tmp_path, effort, slips):
    path = rig(tmp_path, drive={"damping": effort, "targetVelocity": 1}, newton={"friction": 0.1})
    q, qd = joint_rows(play(path, 2, *WEIGHTLESS))
    assert_allclose(qd[-1], slips * (1 - 0.1 / effort), atol=1e-6)
    assert slips or abs(q).max() < 1e-6


def tag(name, x, **more):
    return Link(name, 0.01, (1e-5,) * 3, (x, 0, 0.02), "base", anchor=(x, 0, 0), axis=0, **more)


ACCELERATING = ['uniform token drive:angular:physics:type = "acceleration"']
BESIDES = {  # links and tethers
    "nothing": ([], []),
    "ground": ([], []),
    "mimic": ([tag("leader", 0.1), tag("twin", -0.1, mimic=("leader", 0, 1))], []),
    "cone": ([tag("ball", 0.1, kind="Spherical", cone=0.2)], []),
    "acceleration": ([tag("servo", 0.1, drive={"stiffness": 1, "damping": 1}, joint_lines=ACCELERATING)], []),
    "tether": (
        [Link("load", 0.1, (1e-4,) * 3, (0, 0, 1.7))],
        [Tether("rope", ("link19", "load"), ((0, 0, 1.2), (0, 0, 1.7)), 0.5)],
    ),
}


def fly_chain(fly, tmp_path, besides="nothing", **more):
    """Each joint's q and qd by tick, of twenty links under a vehicle that flies 4 m, or over one that stands."""
    stands = besides == "ground"
    step = np.array((0.005, 0, -0.06) if stands else (0, 0, 0.06))
    links = [Link("base", 1.5, (0.02, 0.025, 0.04), rotors=ring(), lines=[box((0.6, 0.6, 0.04))] * stands)]
    for i in range(20):
        at, anchor = step * (i + 1), step * (i + 0.5)
        links.append(Link(f"link{i}", 0.02, (2e-5,) * 3, at, links[-1].name, anchor=anchor, axis=i % 2, **more))
    route = ("--waypoint", "0,0,0") if stands else ("--start", "0,0,20", "--waypoint", "4,0,20")
    others, tethers = BESIDES[besides]
    vehicle = write_mechanism(tmp_path / "chain.usda", links + others, tethers)
    flight = fly(*route, "--max-steps", 500, "--record", vehicle=vehicle)
    return np.stack([joint_rows(flight, f"vehicle/joints/link{i}_joint") for i in range(20)], axis=-1)


@pytest.mark.parametrize(
    ("stiffness", "besides"), [(1, "nothing"), (1e6, "nothing"), *((1e4, b) for b in list(BESIDES)[1:])]
)
def test_a_cap_that_is_never_reached_changes_nothing_in_a_long_chain(fly, tmp_path, stiffness, besides):
    drive = {"stiffness": stiffness, "damping": stiffness / 50}
    free = fly_chain(fly, tmp_path, besides, drive=drive)
    capped = fly_chain(fly, tmp_path, besides, drive=drive | {"maxForce": 50})
    assert abs(free[0]).max() > 0.01 / stiffness
    for ours, wanted in zip(capped, free, strict=True):
        assert_allclose(ours, wanted, atol=1e-3 * abs(wanted).max())


@pytest.mark.parametrize("besides", ["nothing", "mimic"])
def test_a_long_stiff_chain_comes_to_rest_after_straining_at_its_caps(fly, tmp_path, besides):
    drive = {"stiffness": 1e6, "damping": 2e4, "targetPosition": 0.1, "maxForce": 5}
    q, qd = fly_chain(fly, tmp_path, besides, drive=drive)
    assert 0.11 < q.max() < 0.25  # with no cap it does not overshoot
    assert_allclose(q[400:], 0.1, atol=1e-5)
    assert abs(qd[400:]).max() < 1e-3


def capped_leg(tmp_path):
    drive, foot = {"stiffness": 1e6, "damping": 1e4, "maxForce": 60}, [box((0.4, 0.4, 0.02))]
    leg = Link("arm", 0.2, (0.003, 0.003, 0.005), (0, 0, 0.3), "base", "Prismatic", drive=drive, lines=foot)
    return write_mechanism(tmp_path / "leg.usda", [Link("base", 2, (0.02, 0.02, 0.04)), leg])


def test_a_stiff_leg_meets_a_blow_with_no_more_than_its_cap(play, tmp_path):
    flight = play(capped_leg(tmp_path), 2, "--start", "0,0,0.51")
    rising = flight["vehicle/body/base"]["linear_velocity"][:100, 2]  # it bounces, and lands again askew
    assert_allclose(2 * (np.diff(rising).max() / DT + G), 60, rtol=1e-3)
    assert_allclose(joint_rows(flight)[0].min(), -0.2 * G / (60 / 2 - G), rtol=0.1)
    # It starts and ends at rest, so a substep that is solved twice must count once.
    assert_allclose(flight["vehicle/contact/arm/contact"]["force"][1:, 2].mean(), 2.2 * G, rtol=2e-3)


def test_lanes_give_the_bits_of_one_world_where_some_reach_their_cap(fly):
    varied = ("--vary", "/quad/Physics/pitch.drive:angular:physics:maxForce=0.001:0.5", "--worlds", 19)
    aimed = ("--at", "0.1:/quad/Physics/pitch.drive:angular:physics:targetPosition=20")
    aimed += ("--at", "1:/quad/Physics/pitch.drive:angular:physics:targetPosition=0")
    args = (*varied, *aimed, "--max-steps", 400, "--record")
    alone = hashes_of(fly(*args, "--lanes", 1, vehicle=EXAMPLES["gimbal"]))
    assert len(set(alone)) == 19
    assert hashes_of(fly(*args, vehicle=EXAMPLES["gimbal"])) == alone


def test_a_long_chain_that_is_pressed_against_its_limits_lies_still(fly, tmp_path):
    q, qd = fly_chain(fly, tmp_path, drive={"stiffness": 1, "damping": 0.02, "targetPosition": 2}, limits=(-1, 0.02))
    assert_allclose(q[250:], 0.02, atol=1e-5)
    assert abs(qd[250:]).max() < 1e-3


@pytest.mark.parametrize(("axis", "reverse"), [(0, False), (1, True), (2, False)])
def test_an_elliptic_cone_bounds_the_lean(play, tmp_path, axis, reverse):
    lines = ["float physics:coneAngle0Limit = 20", "float physics:coneAngle1Limit = 50"]
    frame, (own, first, second) = turn((1, 2, 3), 50), np.roll(np.arange(3), -axis)
    drives = [
        f"float drive:rot{name}:physics:{key} = {value}"
        for name, speed in zip("XYZ", np.roll((30, 40, 70), axis), strict=True)
        for key, value in (("damping", 0.001), ("targetVelocity", speed))
    ]
    path = rig(tmp_path, kind="Spherical", axis=axis, frame=frame, reverse=reverse, joint_lines=lines + drives)
    layer = write(
        tmp_path / "drives.usda",
        over("/vehicle/arm_joint", "", applying(*(f"PhysicsDriveAPI:rot{name}" for name in "XYZ"))),
    )
    leaning = rotation(play(path, 6, *WEIGHTLESS, "--layer", layer)[JOINT]["q"])[1:, :, own]
    angle = np.degrees(np.arctan2(np.hypot(leaning[:, first], leaning[:, second]), leaning[:, own]))
    size = (
        angle
        * np.hypot(leaning[:, first] / 20, leaning[:, second] / 50)
        / np.hypot(leaning[:, first], leaning[:, second])
    )
    assert 0.999 < size.max() < 1.002
    assert np.ptp(angle[size > 0.999]) > 10  # it slides along the rim


def test_a_slide_in_centimetres_and_grams_moves_as_in_metres(play, tmp_path):
    def slide(length, mass):
        drive = {
            "stiffness": 8 / mass,
            "damping": 0.5 / mass,
            "targetPosition": 0.3 / length,
            "maxForce": 1.5 / mass / length,
        }
        newton = {
            "armature": 0.2 / mass,
            "friction": 0.1 / mass / length,
            "velocityLimit": 0.5 / length,
            "damping": 0.1 / mass,
        }
        inertia = np.full(3, 0.01 / mass / length**2)
        arm = Link(
            "arm",
            0.5 / mass,
            inertia,
            parent="base",
            kind="Prismatic",
            start=-0.1 / length,
            limits=(-1 / length, 0.32 / length),
            drive=drive,
            newton=newton,
        )
        path = write_mechanism(tmp_path / f"{mass}.usda", [Link("base", 2 / mass, inertia), arm])
        path.write_text(
            path.read_text().replace("metersPerUnit = 1", f"metersPerUnit = {length}\nkilogramsPerUnit = {mass}")
        )
        return joint_rows(play(path, 2, *WEIGHTLESS))

    q, qd = slide(1, 1)
    assert_allclose((q[0], q.max(), qd.max()), (-0.1, 0.32, 0.5), atol=1e-5)
    assert_allclose(slide(0.01, 0.001), (q, qd), atol=1e-4)


def test_an_imu_on_an_arm_feels_the_arm(play, tmp_path):
    imu = sensor("Imu", "float nexus:accNoise = 0", "float nexus:gyroNoise = 0", at=(0.2, 0, 0))
    flight = play(rig(tmp_path, at=(0.3, 0, 0), rate=(0, 0, 2), lines=[imu]), 5, *WEIGHTLESS)
    samples = flight["vehicle/sensors/imu/imu"][1:]
    assert_allclose(samples["accel"] - (-0.5 * 2**2, 0, 0), 0, atol=0.01)
    assert_allclose(samples["gyro"] - (0, 0, 2), 0, atol=1e-3)
    assert_allclose(joint_rows(flight)[0][-1], 10, rtol=1e-4)
    assert abs(np.diff(flight["vehicle/body/arm"]["orientation"], axis=0)).max() < 0.01


def test_a_sprung_leg_sinks_by_the_weight_over_its_stiffness(play, tmp_path):
    foot = [box((0.4, 0.4, 0.02))]
    leg = Link(
        "arm",
        0.2,
        (0.003, 0.003, 0.005),
        (0, 0, 0.3),
        "base",
        "Prismatic",
        drive={"stiffness": 400, "damping": 40},
        lines=foot,
    )
    path = write_mechanism(tmp_path / "leg.usda", [Link("base", 2, (0.02, 0.02, 0.04)), leg])
    q, _ = joint_rows(play(path, 3))
    assert_allclose(q[[0, -1]], (0, -2 * G / 400), atol=1e-4)


def test_a_cable_of_many_links_falls_and_comes_to_rest(play, tmp_path):
    links = [Link("base", 8, (0.08, 0.1, 0.16), lines=[box((0.3, 0.3, 0.1))], rotors=ring())]
    for i in range(24):
        ball = [collider("Sphere", "ball", "double radius = 0.02")]
        links.append(
            Link(
                f"link{i}",
                0.02,
                (2e-5,) * 3,
                (0.25 + 0.1 * i, 0, -0.2),
                links[-1].name,
                "Spherical",
                (0.2 + 0.1 * i, 0, -0.2),
                newton={"damping": 0.002},
                lines=ball,
            )
        )
    end = play(write_mechanism(tmp_path / "cable.usda", links), 3)["vehicle/body/link23"]
    assert_allclose(end["position"][[0, -1], 2], (0.25, 0.02), atol=2e-3)
    assert abs(end["linear_velocity"][-1]).max() < 0.01


SMALL_STACK = """
import sys, threading
from nexus_uav import Sim

def fly():
    with Sim(sys.argv[1], scene=sys.argv[2], controller="external", worlds=64, threads=2, device="cpu") as sim:
        sim.step(80)
        print(sim.signal("vehicle/contact/base/contact", "touching").read().sum())

threading.stack_size(512 << 10)
threading.Thread(target=fly).start()
"""


def test_the_largest_vehicle_flies_on_a_small_stack(tmp_path):
    """The caller's thread is one of the two, and the other's stack does not follow the limit."""
    links = [Link("base", 2, (0.08, 0.1, 0.16), lines=[box((0.3, 0.3, 0.1))], rotors=ring())]
    for i in range(30):
        at, ball = (0.2 + 0.05 * i, 0, 0), [collider("Sphere", "ball", "double radius = 0.02")]
        links.append(
            Link(f"link{i}", 0.02, (2e-5,) * 3, at, links[-1].name, "Spherical", at, newton={"friction": 1}, lines=ball)
        )
    script = (sys.executable, "-c", SMALL_STACK, write_mechanism(tmp_path / "v.usda", links), YARD)
    command = ("sh", "-c", 'ulimit -s "$(ulimit -H -s)" && exec "$@"', "sh", *script)
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    assert (done.returncode, done.stdout) == (0, "64\n"), done.stderr


# ---- OpenUSD's own examples, in centimetres, with the static box made the base ----


def openusd_layer(tmp_path, *more):
    base = over("/World/StaticBox", "float physics:mass = 1e7", applying("PhysicsRigidBodyAPI", "PhysicsMassAPI"))
    return (
        "--layer",
        write(tmp_path / "base.usda", base),
        *(flag for i, text in enumerate(more) for flag in ("--layer", write(tmp_path / f"more{i}.usda", text))),
    )


def test_openusds_d6_joint_turns_about_z_at_its_target_velocity(play, shared, tmp_path):
    flight = play(
        shared / "data/usd/openusd/usdPhysicsJoints.usda", 4, *WEIGHTLESS, *openusd_layer(tmp_path), "--substeps", 4
    )
    t, (q, qd) = flight["vehicle/joints/D6Joint"]["t"], joint_rows(flight, "vehicle/joints/D6Joint")
    # A bar of 10 kg, 0.6 m from the joint; the damping is 9999 kg cm^2/s for each degree.
    lag = (10 * (0.1**2 + 1) / 12 + 10 * 0.6**2) / np.degrees(9999e-4)
    assert_allclose(np.degrees(qd), 10 * (1 - np.exp(-t / lag)), atol=0.03)
    apart = flight["vehicle/body/DynamicBox"]["position"] - flight["vehicle/body/StaticBox"]["position"]
    assert_allclose(apart * (1, -1, -1), 0.6 * np.stack([-np.sin(q), 1 + np.cos(q), 0 * q], 1), atol=1e-4)


def test_openusds_distance_joint_keeps_its_ends_between_its_distances(play, refusal, shared, tmp_path):
    """The file has names from before UsdPhysics was released, which a layer must mend."""
    path = shared / "data/usd/openusd/usdPhysicsDistanceJoint.usda"
    still = over("/World/DynamicBox", "float3 velocity = None")
    assert "PhysicsDistanceJoint" in refusal(*openusd_layer(tmp_path, still), vehicle=path)
    layers = openusd_layer(tmp_path, still, over("/World/DistanceJoint", specifier="def PhysicsDistanceJoint"))
    flight = play(path, 3, *WEIGHTLESS, *layers, *setting("/World/DynamicBox.physics:velocity", (0, 0, 100)))
    length, _ = joint_rows(flight, "vehicle/joints/DistanceJoint")
    assert length[0] < 1e-5
    assert_allclose((length[length.argmax() :].min() > 0.099, length.max()), (1, 0.5), atol=1e-3)


def test_a_joint_to_the_world_is_refused(refusal, shared):
    assert "/World/D6Joint: physics:body0 names no enabled body" in refusal(
        vehicle=shared / "data/usd/openusd/usdPhysicsJoints.usda"
    )


# ---- Refusals ----

PITCH, ROPE = "/quad/Physics/pitch", "/quad/Physics/rope"
LOOP = """rel physics:body0 = </quad/airframe>
rel physics:body1 = </quad/camera>
point3f physics:localPos0 = (0.105, 0, -0.062)"""
REFUSED = {
    "loop": ("gimbal", over("/quad/strut", LOOP, specifier="def PhysicsSphericalJoint"), "closes a loop"),
    "break": ("slung_load", over(ROPE, "float physics:breakForce = 50"), f"{ROPE}: physics:breakForce"),
    "joint collision": ("gimbal", over(PITCH, "bool physics:collisionEnabled = 1"), "contact between two limbs"),
    "self collision": (
        "gimbal",
        over("/quad/airframe", "bool newton:selfCollisionEnabled = 1", applying("NewtonArticulationRootAPI")),
        "contact between two limbs",
    ),
    "wrong drive": (
        "gimbal",
        over(PITCH, "float drive:linear:physics:damping = 1", applying("PhysicsDriveAPI:linear")),
        "apply PhysicsDriveAPI:angular",
    ),
    "misspelt drive": ("gimbal", over(PITCH, "float drive:angular:physics:target = 1"), "drive:angular:physics:target"),
    "backward limits": ("gimbal", over(PITCH, "float physics:lowerLimit = 130"), "swap them"),
    "backward tether": ("slung_load", over(ROPE, "float physics:minDistance = 2"), "swap them"),
    "negative gain": ("gimbal", over(PITCH, "float drive:angular:physics:stiffness = -1"), "out of range"),
    "no leader": ("gimbal", over(PITCH, "", applying("NewtonMimicAPI")), "newton:mimicJoint names nothing"),
    "weightless limb": (
        "gimbal",
        over("/quad/gimbal_yaw", "float physics:mass = 0\nfloat3 physics:diagonalInertia = (0, 0, 0)"),
        "/quad/gimbal_yaw: this limb is weightless",
    ),
    "sprung tether": (
        "slung_load",
        over(ROPE, "float newton:damping = 1", applying("NewtonJointAPI")),
        "damping along a tether",
    ),
    "tether in the scene": (
        "gimbal",
        over("/empty/line", "rel physics:body1 = </quad/airframe>", specifier="def PhysicsDistanceJoint"),
        "/empty/line: a joint in the scene that holds /quad/airframe",
    ),
    "tether to the scene": ("slung_load", over(ROPE, "rel physics:body0 = </empty>"), "a joint to a prim of the scene"),
    "frames apart": ("gimbal", over(PITCH, "point3f physics:localPos1 = (0, 0, 0.01)"), "10.0 mm"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_not_simulated_is_refused_by_name(refusal, tmp_path, case):
    name, layer, words = REFUSED[case]
    assert words in refusal("--layer", write(tmp_path / "layer.usda", layer), vehicle=EXAMPLES[name])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("gimbal", ("--at", f"2:{PITCH}.physics:upperLimit=-60")),
        ("gimbal", ("--vary", f"{PITCH}.physics:lowerLimit=100:140", "--worlds", 2)),
        ("slung_load", ("--at", f"1:{ROPE}.physics:minDistance=2")),
    ],
)
def test_limits_cannot_come_to_cross(refusal, name, flags):
    assert "swap them" in refusal(*flags, vehicle=EXAMPLES[name])


def test_a_gimbal_s_motor_must_take_its_own_joint_s_channel(refusal):
    line = refusal("--set", "/drone/yaw.nexus:channel=2", vehicle=ROOT / "examples/vehicles/stabilised_gimbal.usda")
    assert re.search(r"/drone/yaw.nexus:channel: it is 2, .* set it to 0", line)


def test_too_many_limbs_are_refused(refusal, tmp_path):
    links = [Link("base", 1, (1, 1, 1)), *(Link(f"link{i}", 1, (1, 1, 1), parent="base") for i in range(32))]
    assert "/vehicle/link31: a vehicle has at most 32 limbs" in refusal(
        vehicle=write_mechanism(tmp_path / "v.usda", links)
    )
