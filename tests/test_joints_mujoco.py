"""Mechanisms against MuJoCo, and against the laws of conservation."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("mujoco")

from mechanisms import Link, Tether, all_rotors, fly_in_mujoco, misses, totals, write_mechanism
from plant import ALOFT, DT, WEIGHTLESS, degrees_between
from vehicles import ring, turn


def base(**more):
    return Link("base", 2.0, (0.02, 0.025, 0.04), **more)


def slung_load(rotors):
    load = Link("load", 0.5, (0.002, 0.003, 0.004), (0.6, 0, 0.95), rate=(1, 2, 3))
    return [base(rotors=rotors), load], [Tether("rope", ("base", "load"), ((0, 0, 0.1), (0.6, 0, 0.9)), 1.0)]


def servo(target, stiffness, damping):
    return {"stiffness": stiffness, "damping": damping, "targetPosition": target}


def gimbal(rotors):
    return [
        base(rotors=rotors),
        Link(
            "yaw", 0.08, (9e-5, 8e-5, 5e-5), (0.08, 0, 0.1), "base", anchor=(0.1, 0, 0.06), drive=servo(0.8, 0.05, 0.01)
        ),
        Link(
            "roll",
            0.06,
            (6e-5, 4e-5, 7e-5),
            (0.08, 0.02, 0.14),
            "yaw",
            anchor=(0.06, 0, 0.14),
            axis=0,
            drive=servo(-0.4, 0.1, 0.01),
        ),
        Link(
            "camera",
            0.2,
            (2e-4, 3e-4, 2.5e-4),
            (0.11, 0, 0.145),
            "roll",
            anchor=(0.1, 0.04, 0.14),
            axis=1,
            drive=servo(-1, 0.1, 0.01),
        ),
    ], []


def tilt_rotor(rotors):
    arms = [
        Link(
            f"arm{i}",
            0.05,
            (1e-4, 1e-4, 8e-5),
            np.add(r.position, (0, 0, 0.02)),
            "base",
            anchor=np.add(r.position, (0, 0, 0.03)),
            axis=1,
            drive=servo(0.5 - 0.2 * i, 1, 0.1),
            rotors=[r],
        )
        for i, r in enumerate(rotors)
    ]
    return [base(), *arms], []


def lossy_rotors(rotors):
    for i, rotor in enumerate(rotors):
        rotor.newton = {"armature": 2e-5 * i, "damping": 1e-5 * (3 - i), "friction": 0.005 * (i % 2)}
    return [base(rotors=rotors)], []


def lossy_tilt_rotor(rotors):
    lossy_rotors(rotors)
    return tilt_rotor(rotors)


def compare(play, tmp_path, links, tethers, seconds, steps, substeps, extrapolate=False):
    """Gives our misses for each count of substeps."""
    count, t = len(all_rotors(links)), np.arange(round(seconds / DT) + 1)[:, None] * DT
    commands = 0.6 + 0.03 * np.sin(t * (4 + np.arange(max(count, 1))) + 2 * np.arange(max(count, 1)))
    poses = fly_in_mujoco(links, tethers, commands, steps)
    if extrapolate:  # Richardson's, which takes out MuJoCo's own first-order error
        poses = 2 * fly_in_mujoco(links, tethers, commands, 2 * steps) - poses
    assert degrees_between(poses[:, -1, 3:], poses[0, -1, 3:]).max() > 10
    path = write_mechanism(tmp_path / "vehicle.usda", links, tethers)
    found = [misses(play(path, np.hstack([t, commands]), *ALOFT, "--substeps", n), links, poses) for n in substeps]
    return np.array(found)


@pytest.mark.parametrize("design", [slung_load, gimbal, tilt_rotor, lossy_rotors, lossy_tilt_rotor])
def test_flight_agrees_with_mujoco(play, tmp_path, design):
    found = compare(
        play, tmp_path, *design(ring(height=0.06)), 1.5, 16 if design is slung_load else 4, (64, 1), extrapolate=True
    )
    # m and degrees. One substep differs by the first-order error of its longer step.
    assert (found < [(0.002, 0.2), (0.09, 3)]).all(), found


def arm(**more):
    values = {"anchor": (0.1, 0, 0.1), "axis": 1, "frame": turn((1, 0, 2), 20)} | more
    return Link(values.pop("name", "arm"), 0.4, (0.002, 0.003, 0.004), (0.3, 0.05, 0.15), "base", **values)


SPINNING = {"rate": (1, -2, 1.5)}
FEATURES = {
    "limits": [arm(limits=(-0.3, 0.5), rate=(0, 4, 0))],
    "limits beyond half a turn": [arm(start=3.5, limits=(3.2, 4), rate=(0, 4, 0), reverse=True)],
    "drive": [arm(drive=servo(1, 2, 0.1) | {"targetVelocity": 2}, start=0.3)],
    "capped drive": [arm(drive=servo(1, 20, 1) | {"maxForce": 0.2}, reverse=True)],
    "capped drives in a row, and a mimic": [
        arm(drive=servo(0.6, 200, 20) | {"maxForce": 0.5}),
        Link(
            "hand",
            0.2,
            (0.001,) * 3,
            (0.5, 0.05, 0.15),
            "arm",
            anchor=(0.4, 0.05, 0.15),
            axis=1,
            drive=servo(-0.5, 200, 20) | {"maxForce": 0.1},
        ),
        arm(name="twin", axis=2, mimic=("arm", 0, -0.5)),
    ],
    "friction": [arm(newton={"friction": 0.12}, rate=(0, 4, 0))],
    "armature and damping": [arm(newton={"armature": 0.01, "damping": 0.02}, rate=(0, 4, 0))],
    "mimic": [arm(start=0.2, drive=servo(1, 2, 0.1)), arm(name="twin", axis=2, start=-0.1, mimic=("arm", 0.2, -1.5))],
    "prismatic": [
        arm(kind="Prismatic", start=0.05, limits=(-0.1, 0.15), drive=servo(0.3, 4, 0.3), newton={"armature": 0.1})
    ],
    "spherical": [arm(kind="Spherical", start=0.7, rate=(3, 1, -2), newton={"damping": 0.003})],
    "reversed spherical": [arm(kind="Spherical", start=0.7, rate=(3, 1, -2), reverse=True)],
}


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_agrees_with_mujoco(play, tmp_path, feature):
    found = compare(play, tmp_path, [base(**SPINNING), *FEATURES[feature]], [], 1, 64, (32, 1))
    assert (found < [(0.001, 0.5), (0.025, 2.5)]).all(), found


def test_tethers_agree_with_mujoco(play, tmp_path):
    """A rod to the world, a slack rope that snaps taut, and a second rope on a limb that moves."""
    links = [base(), arm(drive=servo(0.5, 20, 1)), Link("load", 0.5, (0.002, 0.003, 0.004), (0.3, 0.1, 0.6))]
    tethers = [
        Tether("rod", (None, "base"), ((0.6, 0, -0.9), (0, 0, -0.1)), 1.0, 1.0),
        Tether("first", ("load", "base"), ((0.25, 0.1, 0.55), (-0.1, 0, 0.1)), 0.6),
        Tether("second", ("arm", "load"), ((0.35, 0.05, 0.15), (0.35, 0.1, 0.55)), 0.45),
    ]
    found = compare(play, tmp_path, links, tethers, 1, 64, (32, 1))
    assert (found < [(0.002, 0.5), (0.025, 5)]).all(), found


def random_tree(seed, count):
    random = np.random.default_rng(seed)

    def some_turn():
        return turn(random.normal(size=3), random.uniform(0, 360))

    links = [base(rate=random.normal(size=3), velocity=random.normal(size=3))]
    for i in range(count):
        parent, kind = (
            links[random.integers(i // 2, i + 1)],
            random.choice(["Revolute", "Prismatic", "Spherical"], p=(0.6, 0.2, 0.2)),
        )
        anchor = parent.at + random.uniform(-0.15, 0.15, 3)
        links.append(
            Link(
                f"link{i}",
                random.uniform(0.1, 0.5),
                random.uniform(0.002, 0.004, 3),
                anchor + random.uniform(-0.1, 0.1, 3),
                parent.name,
                kind,
                anchor,
                random.integers(3),
                some_turn(),
                some_turn(),
                random.uniform(-1, 1),
                random.random() < 0.5,
                None if kind == "Prismatic" else random.normal(size=3),
                random.normal(size=3) if kind == "Prismatic" else None,
            )
        )
    return links


@pytest.mark.parametrize(("seed", "count"), [(0, 3), (1, 6), (2, 10), (3, 31)])
def test_random_trees_agree_with_mujoco(play, tmp_path, seed, count):
    found = compare(play, tmp_path, random_tree(seed, count), [], 0.6, 8, (16, 1), extrapolate=True)
    # Falling at one substep is 12 mm ahead by then.
    assert (found < [(0.001, 0.02), (0.013, 0.1)]).all(), found


def undriven(design):
    """Rotors that nothing brakes, and joints that nothing drives, all set moving."""
    links, tethers = design(ring(height=0.06, ct=0, kd=0))
    moving = [replace(link, drive={}, rate=(2 - i, 1 + i, 3 * (-1) ** i)) for i, link in enumerate(links)]
    if tethers:
        moving[0].rate, moving[0].velocity = (0, 0, 1), (0, -0.5, 0)
        moving[1].rate, moving[1].velocity = (0, 0, 3), (0, 2, 0)
    return moving, tethers


@pytest.mark.parametrize("design", [slung_load, gimbal, tilt_rotor, "random"])
def test_undriven_mechanisms_keep_energy_and_momentum(play, tmp_path, design):
    links, tethers = (random_tree(5, 8), []) if design == "random" else undriven(design)
    links[0].velocity = links[0].velocity if tethers else (0.3, 0, 0)
    flight = play(write_mechanism(tmp_path / "vehicle.usda", links, tethers), 20, *WEIGHTLESS)
    drifts = [
        np.linalg.norm((each - each[0]).reshape(len(each), -1), axis=1).max() / np.linalg.norm(each[0])
        for each in totals(flight, links)
    ]
    assert max(drifts) < 0.002, drifts
