"""The gimbal controller, several controllers on one vehicle, and all of a vehicle's power under abuse."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

import px4_rig
from conftest import ROOT
from nexus_uav import Sim
from plant import FRD, SCENE, rotation
from powered import floats, pack, write_quad
from test_actuators import CLAMPS, TORQUE_MOTOR, load, servo
from vehicles import box, prim, write_controls

real_px4 = px4_rig.real_px4
GIMBAL = ROOT / "examples/vehicles/stabilised_gimbal.usda"
SQUARE = [(0, 0, 2), (6, 0, 2), (6, 6, 2), (0, 6, 2), (0, 0, 2)]
BRIEFLY = ("--max-steps", 250, "--start", "0,0,20", "--record")


def tilt(history):
    """Degrees from level."""
    down = rotation(history["orientation"])[..., 2]
    return np.degrees(np.arctan2(np.hypot(down[..., 0], down[..., 1]), -down[..., 2]))


def layer(tmp_path, *lines):
    path = tmp_path / "layer.usda"
    path.write_text("\n".join(["#usda 1.0", 'over "drone" {', *lines, "}"]))
    return path


def over(name, *lines):
    return "\n".join([f'over "{name}" {{', *lines, "}"])


def aimed_rotors(controller):
    return [over(f"rotor_{k}", f"rel nexus:inputs:controls = </drone/{controller}>") for k in range(1, 5)]


def test_the_camera_stays_level_round_a_square():
    def flown(**values):
        with Sim(GIMBAL, scene="empty", controller="pid", waypoints=SQUARE, set=values) as sim:
            sim.run()
        return sim["vehicle/body/airframe"].history(), sim["vehicle/body/camera"].history()

    airframe, camera = flown()
    assert_allclose(airframe["position"][-1], SQUARE[-1], atol=0.05)
    assert tilt(airframe).max() > 25
    assert tilt(camera)[125:].max() < 0.5
    _, limp = flown(**{"/drone/pitch.nexus:efficiency": 0})
    assert tilt(limp).max() > 25


@pytest.mark.usefixtures("real_px4")
def test_px4_flies_dc_motors_by_its_automatic_airframe_beside_the_gimbal(fly):
    flight = fly("--waypoint", "0,0,5", "--waypoint", "20,-10,8", "--record", vehicle=GIMBAL, controller=None)
    assert flight.stats["final_position"][:2] == pytest.approx((20, -10), abs=0.5)
    assert tilt(flight["vehicle/body/camera"]).max() < 2 < 10 < tilt(flight["vehicle/body/airframe"]).max()
    log = px4_rig.ulog(flight)
    learned = log.get_dataset("hover_thrust_estimate").data["hover_thrust"]
    assert np.nanmedian(learned) == pytest.approx(log.initial_parameters["MPC_THR_HOVER"], rel=0.2)  # the pack is full


REVERSED = {"/drone/roll.physics:body0": "/drone/roll_arm", "/drone/roll.physics:body1": "/drone/yaw_arm"}


@pytest.mark.parametrize("joints", [{}, REVERSED])
def test_the_aim_counts_from_the_vehicles_heading(joints):
    aim = {"gimbal.nexus:yaw": 0.5, "gimbal.nexus:pitch": -0.9, "gimbal.nexus:roll": 0.2, "gimbal.nexus:rateLimit": 1}
    values = {**aim, **joints, "pid.nexus:heading": 2, "mission.nexus:finalHold": 99}
    with Sim(GIMBAL, scene="empty", controller="pid", start=(0, 0, 9), set=values) as sim:
        sim.sleep(10)
    camera = sim["vehicle/body/camera"].history()
    axes = FRD @ rotation(camera["orientation"][-1])  # to north, east and down
    angles = np.arctan2(axes[1, 0], axes[0, 0]), -np.arcsin(axes[2, 0]), np.arctan2(axes[2, 1], axes[2, 2])
    assert_allclose(angles, (0.5 - 2, -0.9, 0.2), atol=2e-3)
    assert 0.95 < np.median(np.linalg.norm(camera["angular_velocity"][25:150], axis=1)) < 1.05


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    pilots = ['over "Controller" (active = false) {}', prim("Scope", "Autopilot", schemas=["NexusPx4API_1"])]
    return layer(tmp_path_factory.mktemp("renamed"), *pilots, *aimed_rotors("Autopilot"))


@pytest.mark.parametrize("flown_by", ["pid", "controls", "px4"])
def test_flags_replace_the_flight_controller_and_its_connections_follow(fly, tmp_path, renamed, flown_by):
    files = ("--layer", renamed)
    flags = {
        "pid": ("--controller", "pid"),
        "controls": ("--controls", write_controls(tmp_path / "u.csv", [[0, *[0.5] * 4], [9, *[0.5] * 4]])),
        "px4": ("--fake", "px4_sitl", "--rtf", 0),
    }
    flight = fly(*files, *flags[flown_by], *BRIEFLY, "--set", "gimbal.nexus:pitch=-0.5", vehicle=GIMBAL)
    assert_allclose(tilt(flight["vehicle/body/camera"][-1]), np.degrees(0.5), atol=0.5)
    controls = flight[f"vehicle/controllers/{'Autopilot' if flown_by == 'px4' else 'Controller'}/controls"]["controls"]
    duty = flight["vehicle/commands/rotor_3/voltage"]["voltage"].ravel()[1:]
    duty = duty / flight["vehicle/actuators/battery/battery"]["voltage"][:-1]
    assert_allclose(duty, 0.05 + 0.95 * controls[:-1, 2].clip(0, 1), rtol=1e-5)


def test_a_script_drives_a_payload_while_pid_flies(tmp_path):
    motor = load(
        "Revolute", *TORQUE_MOTOR, "rel nexus:inputs:controls = </vehicle/Payload>", schemas=["NexusTorqueMotorAPI"]
    )
    scopes = [prim("Scope", name, schemas=["NexusExternalControllerAPI"]) for name in ("Payload", "Pilot")]
    vehicle = write_quad(tmp_path / "two.usda", "dc", motor, *scopes)
    with Sim(
        vehicle, scene="empty", controller="pid", waypoints=[(1, 0, 2)], set={"mission.nexus:finalHold": 99}
    ) as sim:
        sim.signal("vehicle/controllers/Payload/controls").write(np.float32([[0, 0, 0, 0, 0, 0.01]]))
        sim.sleep(8)
        assert_allclose(sim.read("vehicle/body/base").position, (1, 0, 2), atol=0.05)
        assert_allclose(sim.read("vehicle/joints/axis").qd, 0.01 * 0.1 / 0.01 * 8, rtol=0.01)


MISTAKES = {
    "a gimbal has three": ["Gimbal.nexus:inputs:joints=/drone/yaw,/drone/roll"],
    "/drone/pitch is no revolute joint that hangs on the one before": [
        "Gimbal.nexus:inputs:joints=/drone/yaw,/drone/pitch,/drone/roll"
    ],
    "aim it at /drone/camera": ["Gimbal.nexus:inputs:camera=/drone/airframe"],
    "rateLimit: 0 is out of range": ["Gimbal.nexus:rateLimit=0"],
    "/drone/yaw.nexus:channel: it is 2, and /drone/Gimbal commands": ["yaw.nexus:channel=2", "pitch.nexus:channel=0"],
    "in order, from channel 0; set it to 1": ["roll.nexus:channel=5"],
    "/drone/Gimbal commands its own three joints alone": ["rotor_1.nexus:inputs:controls=/drone/Gimbal"],
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_are_refused(refusal, words):
    flags = [word for each in MISTAKES[words] for word in ("--set", f"/drone/{each}")]
    assert words in refusal(*flags, "--fake", "px4_sitl", vehicle=GIMBAL)


def test_a_second_flight_controller_is_refused(refusal, tmp_path):
    second = layer(tmp_path, prim("Scope", "Second", schemas=["NexusPidAPI"]))
    assert "fills the same role" in refusal("--layer", second, "--fake", "px4_sitl", vehicle=GIMBAL)


def test_the_examples_propellers_strike_and_a_run_among_obstacles_notes_those_that_cannot(fly, tmp_path):
    pole = tmp_path / "pole.usda"
    pole.write_text(f'#usda 1.0\nover "empty" {{\n{box((0.02, 0.02, 8), at=(3, 0.26, 4))}\n}}\n')
    flags = ("--layer", pole, "--start", "0,0,2", "--waypoint", "6,0,2")
    struck = fly(*flags, vehicle=GIMBAL, code=1).done.stderr
    assert "crashed" in struck
    assert "no nexus:radius" not in struck
    bare = [word for k in range(1, 5) for word in ("--set", f"/drone/rotor_{k}.nexus:radius=0")]
    assert fly(*flags, *bare, vehicle=GIMBAL).done.stderr.count("a propeller with no nexus:radius") == 1
    assert "no nexus:radius" not in fly(*flags[2:], *bare, vehicle=GIMBAL).done.stderr


def test_the_gimbal_controller_cannot_fly_the_vehicle(refusal):
    assert "it flies no vehicle" in refusal(controller="gimbal", vehicle=GIMBAL)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """Vehicles with every part of their power on, by their kind of rotor motor."""
    law = floats("newton", kp=50, kd=0.5, ki=20, saturationEffort=2, velocityLimit=30, maxEffort=1)
    command = ("int nexus:channel = 4", *floats("nexus", positionRange=3, velocityRange=9, effortRange=1))
    parts = (
        load("Revolute", *TORQUE_MOTOR, schemas=["NexusTorqueMotorAPI"]),
        servo(*law, *command, schemas=[*CLAMPS, "NewtonActuatorDelayAPI"]),
        pack(),
    )
    folder = tmp_path_factory.mktemp("loaded")
    return {kind: write_quad(folder / f"{kind}.usda", kind, *parts) for kind in ("servo", "dc")}


def variations(kind):
    motor = "/vehicle/motor0" if kind == "servo" else "/vehicle/rotor0"
    ranges = {"capacity": (0.002, 0.1), "internalResistance": (0, 1), "avionicsPower": (0, 100)}
    return {
        f"{motor}.nexus:efficiency": (0, 1),
        **{f"/vehicle/pack.nexus:{name}": ends for name, ends in ranges.items()},
    }


@pytest.mark.parametrize("kind", ["servo", "dc"])
def test_a_million_ticks_of_wild_actions_leave_every_state_finite_or_flagged(loaded, kind):
    random, worlds = np.random.default_rng(22), 256
    values = {f"{SCENE}.nexus:wind": (8, 0, 0), "/vehicle/rotor0.nexus:aeroHforce": 1e-4}
    options = {"worlds": worlds, "threads": 1, "start": (0, 0, 300), "vary": variations(kind), "set": values}
    with Sim(loaded[kind], scene="empty", controller="external", keep_rows=1, **options) as sim:
        controls, endings = sim.signal("controls"), sim.signal("world", "ending")
        states = [sim.signal(key) for key in ("vehicle/body/base", "vehicle/joints/axis", "battery", "effort")]
        flown = poisoned = 0
        while flown < 1_000_000:
            actions = random.uniform(-0.5, 1.5, controls.shape).astype(np.float32)
            wild = random.choice(
                [0, 1, 1e30, -np.inf, np.inf, np.nan], actions.shape, p=[0.4, 0.3, 0.1, 0.1, 0.098, 0.002]
            )
            actions = np.where(random.random(actions.shape) < 0.3, wild, actions).astype(np.float32)
            controls.write(actions)
            ticks = int(random.integers(1, 20))
            sim.step(ticks)
            ended = endings.read().ravel() != 0
            assert all(np.isfinite(state.read()[~ended]).all() for state in states)
            flown += ticks * (~ended).sum()
            poisoned += np.isnan(actions[:, :4]).any(1).sum()
            sim.reset(ended)
    assert poisoned > 50


@pytest.mark.parametrize("kind", ["servo", "dc", "gimbal"])
def test_lanes_and_one_world_at_a_time_give_the_same_bits(fly, loaded, kind):
    ranges = {"gimbal.nexus:pitch": (-1, 0)} if kind == "gimbal" else variations(kind)
    flags = [word for path, (low, high) in ranges.items() for word in ("--vary", f"{path}={low}:{high}")]
    flags += ["--worlds", 19, "--start", "0,0,50", "--waypoint", "3,2,50", "--max-steps", 300, "--record"]
    if kind != "gimbal":
        flags += ["--set", "servo.nexus:targetPosition=1"]

    def hashes(*more):
        with (fly(*flags, *more, vehicle=loaded.get(kind, GIMBAL)).folder / "worlds.csv").open() as table:
            return [world["state_hash"] for world in csv.DictReader(table)]

    on_lanes = hashes()
    assert len(set(on_lanes)) == 19
    assert hashes("--lanes", 1) == on_lanes
