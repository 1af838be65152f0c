"""Rotors, motors and the free airframe, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plant import ALOFT, BASE, DT, WEIGHTLESS, degrees_between, in_body_axes, moving, rotation, rotor_speeds, setting
from vehicles import RPM, G, ring, write_vehicle

ROTORS = ring()
ROTOR = ROTORS[0]
MASS = 2 + 4 * ROTOR.mass
DRAG = ROTOR.ct * RPM**2 * ROTOR.cd  # N m for each (rad/s)^2
AXES = np.array([rotor.axis for rotor in ROTORS])
# With the rotors held still on the airframe.
INERTIA = np.diag([0.02, 0.025, 0.04]) + 4 * (ROTOR.mass * 0.25**2 + ROTOR.inertia) * np.diag([0.5, 0.5, 1])


@pytest.fixture(scope="module")
def quad(tmp_path_factory):
    return write_vehicle(tmp_path_factory.mktemp("rotors") / "quad.usda")


def every(attribute, value):
    return [word for i in range(4) for word in setting(attribute.format(i), value)]


def held(command, seconds):
    return [[0, *[command] * 4], [seconds, *[command] * 4]]


def momentum_and_energy(flight):
    body, speeds = flight[BASE], rotor_speeds(flight).astype(float)
    rate, stored = in_body_axes(body, body["angular_velocity"]), ROTOR.inertia * speeds @ AXES
    momentum = np.einsum("tij,tj->ti", rotation(body["orientation"]), rate @ INERTIA + stored)
    return momentum, (rate * (rate @ INERTIA / 2 + stored)).sum(1) + ROTOR.inertia * (speeds**2).sum(1) / 2


@pytest.mark.parametrize("channel", range(4))
def test_pulsing_a_motor_turns_the_airframe_the_right_way(play, quad, channel):
    pulse = 0.5 * np.eye(4)[channel]
    body = play(quad, [[0, *pulse], [0.06, *pulse]], *WEIGHTLESS)[BASE]
    (forward, right, _), clockwise = ROTORS[channel].position, ROTORS[channel].axis[2]
    rate = in_body_axes(body[-1], body["angular_velocity"][-1])
    # Its corner rises, and the airframe turns against it.
    assert (rate * np.sign([-right, forward, -clockwise]) > 0.1).all()


def test_steady_thrust_and_drag_torque(play, quad):
    commands = np.array([0.6, 0.5, 0.6, 0.5])
    flight = play(quad, [[0, *commands], [0.5, *commands]], *ALOFT)
    speeds, body = commands * ROTOR.top_speed, flight[BASE]
    assert_allclose(rotor_speeds(flight)[-1], speeds, rtol=1e-3)
    climb, turn = (
        (body[field][-1, 2] - body[field][-26, 2]) / 0.1 for field in ("linear_velocity", "angular_velocity")
    )
    assert_allclose(climb + G, ROTOR.ct * ((speeds * RPM) ** 2).sum() / MASS, rtol=1e-3)
    assert_allclose(turn, DRAG * speeds**2 @ AXES[:, 2] / INERTIA[2, 2], rtol=2e-3)


@pytest.mark.parametrize("rate", [(0.3, 3, 0.2), (1, 17, 1), (2, 12, -1)])
def test_a_free_tumble_keeps_its_momentum_and_energy(play, quad, rate):
    freewheeling = (*every("motor{}.newton:kd", 0), *every("rotor{}.nexus:ct", 0))
    flight = play(quad, 10, *WEIGHTLESS, *freewheeling, *moving(rate=rate))
    assert abs(rotation(flight[BASE]["orientation"])[:, 2, 0]).max() > 0.99  # its nose passes the vertical
    momentum, energy = momentum_and_energy(flight)
    assert np.linalg.norm(momentum - momentum[0], axis=1).max() < 1e-4 * np.linalg.norm(momentum[0])
    assert_allclose(energy, energy[0], rtol=2e-3)


def test_motors_only_move_momentum_between_rotors_and_airframe(play, quad):
    rows = [[0, 0.9, 0, 0.7, 0.1], [1, 0, 0.8, 0, 1], [2, 0, 0, 0, 0]]
    flight = play(quad, rows, *WEIGHTLESS, *every("rotor{}.nexus:ct", 0), *moving(rate=(1, 2, 0)))
    momentum, _ = momentum_and_energy(flight)
    assert rotor_speeds(flight).max() > 1200
    assert_allclose(momentum - momentum[0], 0, atol=1e-5)


def test_substeps_and_shorter_ticks_converge(play, quad):
    rows = [[0, 0.6, 0.62, 0.61, 0.58], [0.4, 0.6, 0.56, 0.61, 0.66], [1, 0, 0, 0, 0]]

    def end(*flags):
        return play(quad, rows, *ALOFT, *flags)[BASE][-1]

    finest = end("--substeps", 64)
    ends = {0.008: end("--dt", 0.008), 0.004: end(), 0.002: end("--substeps", 2), 0.001: end("--dt", 0.001)}
    for step, each in ends.items():
        assert np.linalg.norm(each["position"] - finest["position"]) < 3 * step  # first order
    assert degrees_between(end("--substeps", 4)["orientation"], ends[0.001]["orientation"]) < 1e-3


def test_a_motor_lags_by_its_inertia_over_its_damping(play, quad):
    speed = rotor_speeds(play(quad, held(0.2, 0.1), *ALOFT, *every("rotor{}.nexus:ct", 0), "--substeps", 32))[:, 0]
    lagged = 1 - np.exp(-np.arange(len(speed)) * DT * ROTOR.kd / ROTOR.inertia)
    assert_allclose(speed, 0.2 * ROTOR.top_speed * lagged, rtol=0.005)


def test_full_command_reaches_the_speed_where_the_envelope_meets_the_drag(play, quad):
    speed = np.roots([DRAG, ROTOR.stall_torque / ROTOR.top_speed, -ROTOR.stall_torque]).max()
    assert_allclose(rotor_speeds(play(quad, held(7, 0.5), *ALOFT))[-1], speed, rtol=1e-4)


@pytest.mark.parametrize("inertia", [2.65e-5, 1e-7, 1e-9])
@pytest.mark.parametrize("kd", [0.0015, 1, 1e6])
def test_a_stiff_servo_holds_its_speed(play, quad, kd, inertia):
    tiny = every("rotor{}.physics:diagonalInertia", np.multiply(inertia, (0.5, 0.5, 1)))
    speeds = rotor_speeds(play(quad, held(0.6, 1), *ALOFT, *tiny, *every("motor{}.newton:kd", kd)))
    assert_allclose(speeds[100:], 0.6 * ROTOR.top_speed, rtol=1e-4)
    assert speeds.max() < 1.01 * 0.6 * ROTOR.top_speed


def test_stiff_servos_on_heavy_rotors_leave_a_light_airframe_steady(play, quad):
    heavy = (*every("rotor{}.physics:diagonalInertia", (0.02, 0.02, 0.04)), *every("motor{}.newton:kd", 1e6))
    strong = (*every("motor{}.newton:maxMotorEffort", 1e3), *every("motor{}.newton:saturationEffort", 1e3))
    rows = [[0, 0.1, 0.05, 0.1, 0.05], [1, 0.1, 0.05, 0.1, 0.05]]
    speeds = rotor_speeds(play(quad, rows, *WEIGHTLESS, *heavy, *strong))
    assert_allclose(speeds[100:] / rows[0][1:], ROTOR.top_speed, rtol=1e-3)


@pytest.mark.parametrize("inertia", [2.65e-5, 1e-9])
def test_idle_motors_come_to_rest(play, quad, inertia):
    rows = [[0, *[0.5] * 4], [0.5, *[0] * 4], [4, *[0] * 4]]
    speeds = rotor_speeds(
        play(quad, rows, *every("rotor{}.physics:diagonalInertia", np.multiply(inertia, (0.5, 0.5, 1))))
    )
    assert (np.diff(speeds[125:], axis=0) < 1e-4).all()
    assert_allclose(speeds[250:], 0, atol=1e-4)


@pytest.mark.parametrize("start", [(), ALOFT], ids=["on the ground", "aloft"])
def test_a_nan_command_is_a_divergence(play, quad, start):
    flight = play(quad, [[0, *[0.5] * 4], [0.2, 0.5, np.nan, 0.5, 0.5], [1, *[0.5] * 4]], *start, code=1)
    assert flight.stats["ending"] == "diverged"
    assert flight.stats["control_steps"] == 51
    assert "diverged after 0.204 s" in flight.done.stderr


def test_slow_motion_far_from_the_origin_is_kept(play, quad):
    flight = play(quad, 10, *WEIGHTLESS[2:], "--start", "1000,-1000,1000", *moving((0.001, 0.002, -0.0005)))
    assert_allclose(flight[BASE]["position"][-1], (1000.01, -1000.02, 1000.005), rtol=0, atol=1e-4)
