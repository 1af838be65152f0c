"""Actuators on joints, against closed forms. Each moves a light load on a vehicle too heavy to stir."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mechanisms import Link, fly_in_mujoco, misses, write_mechanism
from plant import ALOFT, DT, rotor_speeds
from powered import PACK, adrift, floats, hold, pack, set_flags, write_quad
from vehicles import BODY, joint, mass_lines, prim, ring

INERTIA = 0.01  # kg m^2 of the wheel, and kg of the slider
CLAMPS = ("NewtonMaxEffortClampingAPI", "NewtonDCMotorClampingAPI")
TORQUE_MOTOR = (*floats("nexus", torqueConstant=0.05, currentLimit=2), "int nexus:channel = 5")
FINE = 0.0002  # s: a tick at which the step's own error is out of the way


def load(kind="Revolute", *lines, schemas=(), name="axis"):
    body = prim("Xform", f"{name}_load", *mass_lines(INERTIA, (INERTIA,) * 3), schemas=BODY)
    hinge = joint(kind, name, f"{name}_load", (0, 0, 0), (1, 0, 0, 0), *lines)
    applied = f" (prepend apiSchemas = {list(schemas)})" if schemas else ""
    return body + "\n" + hinge.replace(f'"{name}"', f'"{name}"{applied}')


def servo(*lines, schemas=CLAMPS, target="axis"):
    aim = f"rel newton:targets = </vehicle/{target}>"
    return prim("NewtonActuator", "servo", aim, *lines, schemas=["NewtonPIDControlAPI", *schemas])


def table(positions, efforts):
    lines = (f"float[] newton:lookupPositions = {positions}", f"float[] newton:lookupEfforts = {efforts}")
    return servo(*lines, schemas=["NewtonPositionBasedClampingAPI"])


def write_rig(path, *extras):
    return write_quad(path, "servo", *extras, mass=1e4, inertia=(1e4,) * 3)


@pytest.fixture(scope="module")
def rigs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("actuators")
    extras = {
        "Revolute": (load(), servo(), pack()),
        "Prismatic": (load("Prismatic"), servo(), load("Spherical", name="ball")),
        "table": (load(), table([0.2, 0.6, 1], [0.1, 0.5, 0.2])),
        "delay": (load(), servo(schemas=["NewtonActuatorDelayAPI"])),
        "torque": (load("Revolute", *TORQUE_MOTOR, schemas=["NexusTorqueMotorAPI"]), pack()),
    }
    return {name: write_rig(folder / f"{name}.usda", *prims) for name, prims in extras.items()}


def settings(**values):
    ours = ("target", "feedforward", "channel", "efficiency")
    return {
        f"servo.{'nexus' if name.startswith(ours) or name.endswith('Range') else 'newton'}:{name}": value
        for name, value in values.items()
    }


def motion(sim):
    history = sim["vehicle/joints/axis"].history()
    return history["t"], history["q"].ravel(), history["qd"].ravel()


def efforts(sim):
    return sim["vehicle/actuators/servo/effort"].history()["effort"].ravel()[1:]


def driven(vehicle, seconds, dt=FINE, **values):
    """The time, q and qd of each row, and the effort of each tick."""
    with adrift(vehicle, settings(**values), dt=dt) as sim:
        sim.sleep(seconds)
    return *motion(sim), efforts(sim)


@pytest.mark.parametrize("kind", ["Revolute", "Prismatic"])
def test_a_pd_law_is_a_damped_spring(rigs, kind):
    t, q, _, _ = driven(rigs[kind], 1, kp=1, kd=0.04, targetPosition=0.3, constEffort=0.15, feedforward=0.05)
    decay, ring = 2, np.sqrt(100 - 4)
    assert_allclose(q, 0.5 * (1 - np.exp(-decay * t) * (np.cos(ring * t) + decay / ring * np.sin(ring * t))), atol=2e-3)


@pytest.mark.parametrize(("bound", "final"), [(np.inf, 0.3), (0.01, 0.3 - (0.2 - 5 * 0.01) / 2)])
def test_the_integral_cancels_a_bias_up_to_its_bound(rigs, bound, final):
    _, q, _, _ = driven(
        rigs["Revolute"], 6, DT, kp=2, kd=0.2, ki=5, integralMax=bound, targetPosition=0.3, constEffort=-0.2
    )
    assert_allclose(q[-1], final, atol=1e-4)


def test_each_ticks_effort_is_newtons_law_under_its_clamps(rigs):
    law = {"kp": 3, "kd": 0.01, "ki": 4, "integralMax": 0.1, "targetPosition": 2, "targetVelocity": 1}
    limits = {"saturationEffort": 1, "velocityLimit": 9, "maxMotorEffort": 0.8, "maxEffort": 0.7}
    _, q, qd, given = driven(rigs["Revolute"], 2, DT, **law, **limits)
    integral, expected = 0, []
    for error, speed in zip(2 - q[:-1], qd[:-1], strict=True):
        integral = np.clip(integral + error * DT, -0.1, 0.1)
        effort = np.clip(
            3 * error + 4 * integral + 0.01 * (1 - speed), max(-1 - speed / 9, -0.8), min(1 - speed / 9, 0.8)
        )
        expected.append(np.clip(effort, -0.7, 0.7))
    assert_allclose(given, expected, atol=1e-5)
    assert_allclose([given.min(), given.max()], [-0.7, 0.7])


@pytest.mark.parametrize("way", [1, -1])
def test_the_envelope_gives_a_dc_motors_run_up(rigs, way):
    t, _, qd, _ = driven(rigs["Revolute"], 1, kd=1, targetVelocity=way * 500, saturationEffort=0.5, velocityLimit=10)
    assert_allclose(qd, way * 10 * (1 - np.exp(-0.5 / 10 / INERTIA * t)), atol=0.01)


def test_the_table_caps_the_effort_by_position(rigs):
    _, q, qd, given = driven(rigs["table"], 0.5, feedforward=9)
    cap = np.interp(q[:-1], [0.2, 0.6, 1], [0.1, 0.5, 0.2])
    assert q[-1] > 1.2
    assert_allclose(given, cap, rtol=1e-5)
    assert_allclose(INERTIA * qd[-1] ** 2 / 2, (cap * np.diff(q)).sum(), rtol=2e-3)


@pytest.mark.parametrize("limits", [{}, {"maxEffort": 20}, {"saturationEffort": 500, "velocityLimit": 6}])
def test_a_servo_far_too_stiff_for_the_tick_comes_to_rest(rigs, limits):
    _, q, qd, _ = driven(rigs["Revolute"], 2, DT, kp=1e5, kd=500, targetPosition=1, **limits)
    assert_allclose(q[-100:], 1, atol=1e-5)
    assert abs(qd[-100:]).max() < 1e-3


@pytest.mark.parametrize(("values", "steps"), [({}, 1), ({"delaySteps": 0}, 0), ({"delaySteps": 5}, 5)])
def test_a_command_is_late_by_the_delay_and_the_oldest_stands_in(rigs, values, steps):
    commands = [0.5, 0.25, -3, np.nan, 3, 0.125, 0.75, 0, 0, 0, 0, 0]
    with adrift(rigs["delay"], settings(channel=4, effortRange=2, feedforward=1, **values)) as sim:
        for command in commands:
            hold(sim, [0, 0, 0, 0, command], DT)
    late = [commands[0]] * steps + commands
    assert_allclose(efforts(sim), 1 + 2 * np.nan_to_num(np.clip(late[: len(commands)], -1, 1)))


def test_a_channel_or_a_timed_change_moves_the_target(rigs):
    law = settings(kp=4, kd=0.4)
    with adrift(rigs["Revolute"], {**law, **settings(channel=6, positionRange=0.8, targetPosition=0.1)}) as sim:
        hold(sim, [0, 0, 0, 0, 0, 0, -0.5], 1)
    assert_allclose(motion(sim)[1][-1], -0.3, atol=1e-4)
    with adrift(rigs["Revolute"], law, live=["/vehicle/servo.nexus:targetPosition"]) as sim:
        sim.sleep(0.1)
        sim.set("/vehicle/servo.nexus:targetPosition", 0.7)
        sim.sleep(1)
    assert_allclose(motion(sim)[1][[25, -1]], [0, 0.7], atol=1e-4)


@pytest.mark.parametrize(("command", "efficiency", "amps"), [(0.5, 1, 1), (-4, 0.25, -0.5), (np.nan, 1, 0)])
def test_a_torque_motor_follows_its_command_and_drains_the_pack(rigs, command, efficiency, amps):
    values = {"axis.nexus:efficiency": efficiency, "axis.nexus:resistance": 3, "pack.nexus:curve": [(0, 4, 0)]}
    with adrift(rigs["torque"], values) as sim:
        hold(sim, [0, 0, 0, 0, 0, command], 2)
    speed = 0.05 * amps / INERTIA * 2
    assert_allclose(motion(sim)[2][-1], speed, rtol=1e-4)
    assert sim["vehicle/actuators/axis/current"].history()["current"][-1] == amps
    spent = (INERTIA * speed**2 / 2 + 3 * amps**2 * 2) / 0.85
    assert_allclose(16 * 3600 * sim[PACK].history()["consumed"][-1], spent, rtol=1e-3)


@pytest.mark.parametrize(("values", "share"), [(settings(efficiency=0.25), 0.25), ({"pack.nexus:charge": 0}, 0)])
def test_a_fault_or_an_empty_pack_weakens_a_servo(rigs, values, share):
    with adrift(rigs["Revolute"], {**settings(feedforward=0.1), **values}) as sim:
        sim.sleep(1)
    assert_allclose(motion(sim)[2][-1], share * 0.1 / INERTIA, rtol=1e-4)


def tilt_rotor(path, inertia, tilts):
    """Gives its links as MuJoCo drives them, and a file in which a servo on channel 4 + i turns each arm."""
    links, plain = [Link("base", 2, (0.02, 0.025, 0.04))], []
    for i, rotor in enumerate(ring()):
        lines = (
            f"rel newton:targets = </vehicle/arm{i}_joint>",
            f"int nexus:channel = {4 + i}",
            "float nexus:positionRange = 1",
        )
        law = floats("newton", kp=1, kd=0.1, maxEffort=0.2)
        actuator = prim("NewtonActuator", "servo", *lines, *law, schemas=["NewtonPDControlAPI", CLAMPS[0]])
        at = rotor.position
        plain.append(Link(f"arm{i}", 0.05, inertia, at, "base", anchor=at, axis=1, rotors=[rotor], lines=(actuator,)))
        drive = {"stiffness": 1, "damping": 0.1, "targetPosition": tilts[i], "maxForce": 0.2}
        links.append(replace(plain[-1], drive=drive))
    return links, write_mechanism(path, [links[0], *plain])


TILTS = (0.5, 0.4, 0.3, 0.45)


@pytest.fixture(scope="module")
def tilting(tmp_path_factory):
    return tilt_rotor(tmp_path_factory.mktemp("tilt") / "tilt.usda", (1e-4, 1e-4, 8e-5), TILTS)


def test_servos_tilt_rotors_as_in_mujoco(play, tilting):
    links, vehicle = tilting
    poses = fly_in_mujoco(links, [], np.full((126, 4), 0.6), 40)
    rows = [[t, *[0.6] * 4, *TILTS] for t in (0, 0.5)]
    coarse, fine = (misses(play(vehicle, rows, *ALOFT, "--substeps", n), links, poses) for n in (1, 8))
    assert (coarse < (0.005, 0.4)).all()
    assert (fine < (0.001, 0.1)).all()


def test_a_rotor_on_a_light_arm_follows_its_command_as_on_the_airframe(play, tilting, quads):
    rows = [[t, *[0.2] * 4, *[0] * 4] for t in (0, 0.2)]
    light = set_flags(" ".join(f"arm{i}.physics:diagonalInertia=1e-5,1e-5,1e-5" for i in range(4)))
    flights = play(tilting[1], rows, *ALOFT, *light), play(quads["servo"], rows, *ALOFT)
    assert_allclose(*map(rotor_speeds, flights), rtol=1e-3)


@pytest.mark.parametrize(
    ("rig", "wrong", "words"),
    [
        ("Prismatic", "servo.newton:targets=~/ball", "revolute or prismatic one can have an actuator"),
        ("Prismatic", "servo.newton:targets=~/nowhere", "names /vehicle/nowhere"),
        ("Prismatic", "servo.newton:targets=~/axis,~/ball", "give /vehicle/ball a NewtonActuator of its own"),
        ("Revolute", "motor2.newton:targets=~/joint2,~/axis", "it names 2 joints"),
        ("Revolute", "servo.newton:targets=~/joint1", "/vehicle/motor1 already turns /vehicle/joint1"),
        ("table", "servo.newton:lookupEfforts=1", "there are 1, for 3 newton:lookupPositions"),
        ("table", "servo.newton:lookupPositions=1,0,2", "entry 2 does not fit"),
        ("Revolute", "servo.nexus:channel=4", "needs both a channel and a range; author nexus:positionRange"),
        ("Revolute", "servo.nexus:effortRange=1", "needs both a channel and a range; author the channel"),
        ("Revolute", "servo.nexus:channel=2 servo.nexus:effortRange=1", "/vehicle/rotor2 has channel 2 too"),
        ("torque", "axis.nexus:channel=0", "axis.nexus:channel: /vehicle/rotor0 has channel 0 too; author one"),
    ],
)
def test_bad_values_are_refused(refusal, rigs, rig, wrong, words):
    assert words in refusal(*set_flags(wrong), vehicle=rigs[rig])


def test_a_range_without_a_channel_is_refused_however_it_comes(refusal, rigs):
    path = "/vehicle/servo.nexus:positionRange"
    for flags in (("--at", f"0.1:{path}=1"), ("--vary", f"{path}=0:1")):
        assert "author the channel" in refusal(
            *flags, "--set", "/vehicle/base.physics:mass=2", vehicle=rigs["Revolute"]
        )
    with adrift(rigs["Revolute"], live=[path]) as sim, pytest.raises(ValueError, match="author the channel"):
        sim.set(path, 1)


MISTAKES = {
    "belongs on a NewtonActuator": (load(schemas=["NexusServoAPI"]),),
    "NewtonNeuralControlAPI is not simulated": (load(), servo(schemas=["NewtonNeuralControlAPI"])),
    "NexusXrceAgentAPI is not simulated": (prim("Scope", "agent", schemas=["NexusXrceAgentAPI"]),),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_are_refused(refusal, tmp_path, words):
    assert words in refusal(vehicle=write_quad(tmp_path / "wrong.usda", "servo", *MISTAKES[words]))


def test_a_torque_motor_needs_a_revolute_joint_and_its_constant(refusal, tmp_path):
    motor = ["NexusTorqueMotorAPI"]
    vehicle = write_quad(tmp_path / "wrong.usda", "servo", load("Prismatic", schemas=motor))
    assert "needs an enabled revolute joint" in refusal(vehicle=vehicle)
    vehicle = write_quad(tmp_path / "bare.usda", "servo", load(schemas=motor))
    assert "torqueConstant: NexusTorqueMotorAPI needs it; author it, in N m/A" in refusal(vehicle=vehicle)
