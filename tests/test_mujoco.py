"""Free flight against MuJoCo, where each rotor is a body on a hinge."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plant import ALOFT, BASE, DT, degrees_between, rotor_speeds
from vehicles import RPM, G, fixed_body, ring, turn, write_vehicle, z_onto

mujoco = pytest.importorskip("mujoco")


def quad():
    return {"mass": 2.0, "inertia": (0.02, 0.025, 0.04), "centre": (0, 0, 0), "rotors": ring(height=0.06)}, []


def lopsided_hexarotor():
    rotors = ring(6, arm=0.35, cant=12, height=0.08, aero_h=0.01, aero_hforce=1e-4)
    random = np.random.default_rng(3)
    for rotor in rotors:
        rotor.position = tuple(rotor.position + random.uniform(-0.04, 0.04, 3))
        for name in ("mass", "inertia", "ct", "cd", "kd", "top_speed"):
            setattr(rotor, name, getattr(rotor, name) * random.uniform(0.85, 1.15))
    payload = {"mass": 0.6, "inertia": (0.002, 0.003, 0.004), "at": (0.08, -0.05, 0.12), "orient": turn((1, 2, 3), 40)}
    return {"mass": 2.4, "inertia": (0.05, 0.06, 0.1), "centre": (0.02, 0.01, -0.01), "rotors": rotors}, [payload]


def words(values):
    return " ".join(map(str, values))


def mujoco_body(at, orient, mass, inertia, inside="", centre=(0, 0, 0)):
    inertial = f'<inertial pos="{words(centre)}" mass="{mass}" diaginertia="{words(inertia)}"/>'
    return f'<body pos="{words(at)}" quat="{words(orient)}">{inertial}{inside}</body>'


def mujoco_model(mass, inertia, centre, rotors, payloads, steps):
    hinge, disc = '<joint axis="0 0 1"/>', np.array([0.5, 0.5, 1])
    children = [mujoco_body(r.position, z_onto(r.axis), r.mass, r.inertia * disc, hinge) for r in rotors]
    children += [mujoco_body(**payload) for payload in payloads]
    base = mujoco_body((0, 0, 100), (0, 1, 0, 0), mass, inertia, "<freejoint/>" + "".join(children), centre)
    option = f'<option timestep="{DT / steps}" gravity="0 0 {-G}" integrator="implicit"/>'
    return mujoco.MjModel.from_xml_string(f"<mujoco>{option}<worldbody>{base}</worldbody></mujoco>")


def apply_rotors(model, data, rotors, commands):
    """The laws of the ESC, the motor and the propeller, for `rotors` as arrays by attribute."""
    count = len(commands)
    bodies = slice(2, 2 + count)
    speed, axis = data.qvel[6:], data.xmat[bodies, 2::3]
    velocity = data.cvel[bodies, 3:] + np.cross(data.cvel[bodies, :3], data.xipos[bodies] - data.subtree_com[1])
    in_plane = velocity - axis * (axis * velocity).sum(1, keepdims=True)
    thrust = np.maximum(rotors["ct"] * (speed * RPM) ** 2 - rotors["aero_h"] * (in_plane**2).sum(1), 0)
    lift = -np.sign(rotors["axis"][:, 2]) * thrust
    data.xfrc_applied[bodies, :3] = axis * lift[:, None] - in_plane * (rotors["aero_hforce"] * abs(speed))[:, None]
    data.xfrc_applied[bodies, 3:] = -axis * (rotors["cd"] * thrust)[:, None]
    target = commands * rotors["top_speed"]
    wanted = rotors["kd"] * (target - speed) + rotors["cd"] * rotors["ct"] * (target * RPM) ** 2
    low, high = (rotors["stall_torque"] * (way - speed / rotors["top_speed"]) for way in (-1, 1))
    data.qfrc_applied[6:] = np.clip(
        wanted, np.maximum(low, -rotors["max_torque"]), np.minimum(high, rotors["max_torque"])
    )


def fly_in_mujoco(vehicle, payloads, commands, steps):
    model = mujoco_model(**vehicle, payloads=payloads, steps=steps)
    data = mujoco.MjData(model)
    rotors = {name: np.array([getattr(r, name) for r in vehicle["rotors"]]) for name in vars(vehicle["rotors"][0])}
    rows = []
    for row in commands:
        rows.append([*data.qpos[:3], *np.roll(data.qpos[3:7], -1), *data.qvel[6:]])
        for _ in range(steps):
            mujoco.mj_step1(model, data)
            apply_rotors(model, data, rotors, row)
            mujoco.mj_step2(model, data)
    return np.array(rows)


@pytest.mark.parametrize("design", [quad, lopsided_hexarotor])
def test_free_flight_agrees_with_mujoco(play, tmp_path, design):
    vehicle, payloads = design()
    extras = [fixed_body("payload", **payload) for payload in payloads]
    path = write_vehicle(tmp_path / "vehicle.usda", **vehicle, extras=extras)
    count, t = len(vehicle["rotors"]), np.arange(376)[:, None] * DT
    commands = 0.6 + 0.08 * np.sin(t * (4 + np.arange(count)) + 2 * np.arange(count))
    # Richardson's extrapolation takes out MuJoCo's own first-order error.
    coarse, fine = (fly_in_mujoco(vehicle, payloads, commands, steps) for steps in (4, 8))
    position, orientation, speeds = np.hsplit(2 * fine - coarse, [3, 7])
    assert degrees_between(orientation, orientation[0]).max() > 45

    def misses(substeps):
        flight = play(path, np.hstack([t, commands]), *ALOFT, "--substeps", substeps)
        body = flight[BASE]
        return np.array(
            [
                np.linalg.norm(body["position"] - position, axis=1).max(),
                degrees_between(body["orientation"], orientation).max(),
                abs(rotor_speeds(flight, count) / np.maximum(speeds, 1) - 1)[50:].max(),
            ]
        )

    # m, degrees, and a share of the speed. One substep differs by the first-order error of its longer step.
    assert_allclose(misses(64) / (0.001, 0.06, 1e-4), 0, atol=1)
    assert_allclose(misses(1) / (0.03, 2.5, 0.005), 0, atol=1)
