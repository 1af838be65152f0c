"""Nothing passes through a wire of 2 cm at 30 m/s. Each trial is a world, judged by distances worked out here."""

import numpy as np
import pytest

from conftest import ROOT
from nexus_uav import Sim
from plant import FRD, rotation
from scenes import PHYSICS, mesh_lines, write_scene
from test_contact import PRISM, PRISM_FACES
from usd_text import over, write
from vehicles import BODY, box, collider, joint, mass_lines, prim, ring, turn, write_vehicle

WIRE_AT, RADIUS, SPEED = np.array([6, 0, 5]), 0.01, 30
WIRES = {
    "capsule": ("Capsule", f"double radius = {RADIUS}", "double height = 40"),
    "cylinder": ("Cylinder", f"double radius = {RADIUS}", "double height = 40"),
    "mesh": ("Mesh", *mesh_lines(PRISM * (0.011, 0.011, 30), PRISM_FACES)),
}
# A shape is a box by its half extents, grown by a radius, about its body's origin.
CROSS = [((0.1, 0.08, 0.04), 0), ((0.005, 0.3, 0.005), 0), ((0.3, 0.005, 0.005), 0)]
SHELL = [((0, 0, 0), 0.055)]
EXAMPLES = {  # the shapes, of which the first is aimed at the wire; how far below the base it hangs; half its thickness
    "gimbal": ({"camera": [((0, 0, 0), 0.024)], "airframe": SHELL}, 0.062, 0.024),
    "slung_load": ({"parcel": [((0.045, 0.045, 0.02), 0)], "airframe": SHELL}, 1.07, 0.02),
}


@pytest.fixture(scope="module")
def wires(tmp_path_factory):
    shapes = (collider(t, name, *lines, at=WIRE_AT, orient=turn((1, 0, 0), 90)) for name, (t, *lines) in WIRES.items())
    return write_scene(tmp_path_factory.mktemp("wires") / "wires.usda", *shapes)


@pytest.fixture(scope="module", params=["one limb", "jointed"])
def cross(request, tmp_path_factory):
    parts = [box(2 * np.array(half), f"part{i}") for i, (half, _) in enumerate(CROSS)]
    wheel = prim("Xform", "wheel", *mass_lines(0.1, (1e-4,) * 3), schemas=BODY)
    extras = [wheel, joint("Revolute", "axle", "wheel", (0, 0, 0), (1, 0, 0, 0))] * (request.param == "jointed")
    path = tmp_path_factory.mktemp("wires") / "cross.usda"
    return write_vehicle(
        path, inertia=(0.03,) * 3, rotors=ring(mass=1e-4, inertia=1e-8), colliders=parts, extras=extras
    )


def gaps(shapes, positions, rotations):
    """By world: the least distance from the shapes to the wire's surface, over poses by time and world."""
    least = np.full(positions.shape[1], np.inf)
    times, worlds = np.nonzero(np.hypot(*(positions - WIRE_AT)[..., ::2].T).T < 0.4)
    offsets, turns = (WIRE_AT - positions[times, worlds]) * (1, 0, 1), rotations[times, worlds]
    nearest, along = np.einsum("pji,pj->pi", turns, offsets), turns[:, 1]

    def distance(half, at):
        beyond = abs(nearest + at[:, None] * along) - half
        return np.linalg.norm(beyond.clip(0), axis=-1) + beyond.max(axis=-1).clip(None, 0)

    for half, radius in shapes:
        middle = np.zeros(len(times))
        for step in 0.25 / 2 ** np.arange(10):  # the distance is convex along the wire
            middle += step * np.sign(distance(half, middle - 1e-6) - distance(half, middle + 1e-6))
        np.minimum.at(least, worlds, distance(half, middle) - radius - RADIUS)
    return least


def between_ticks(poses, parts=24):
    shares = np.linspace(0, 1, parts)[:, None, None, None]
    fine = (poses[:-1] * (1 - shares) + poses[1:] * shares).reshape(-1, *poses.shape[1:])
    return fine[..., :3], rotation(fine[..., 3:])


def launch(vehicle, scene, kind, base, worlds, crash_speed, **options):
    values = {f"/scene/{name}.physics:collisionEnabled": name == kind for name in WIRES}
    values |= {f"{base}.physics:velocity": (SPEED, 0, 0), f"/{base.split('/')[1]}.nexus:crashSpeed": crash_speed}
    values |= {f"{PHYSICS}.newton:gravityEnabled": False}
    return Sim(vehicle, scene=scene, controller="external", worlds=worlds, start=(0, 0, 5), set=values, **options)


def fly_past(sim, bodies):
    """Each body's poses by tick and world, and whether anything touched the first."""
    sim.step(40)
    poses, touched = {name: [] for name in bodies}, False
    for _ in range(20):
        sim.step()
        touched |= np.array(sim.signal(f"vehicle/contact/{next(iter(bodies))}/contact", "touching").read(), bool)
        for name, rows in poses.items():
            rows.append(np.hstack([sim.signal(f"vehicle/body/{name}", k).read() for k in ("position", "orientation")]))
    return {name: np.array(rows, float) for name, rows in poses.items()}, touched.ravel()


def scatter(sim, random, low, high):
    """Moves each world, loads and all, along its course and across the wire. The first meets it head on."""
    shifts = random.uniform((-0.06, 0, low), (0.06, 0, high), (len(sim.outcomes()), 3))
    shifts[0, 2] = (low + high) / 2
    for piece in (name for name in sim.state_pieces() if name.endswith("position")):
        sim.set_state(piece, sim.state(piece) + shifts)
    return shifts


@pytest.mark.parametrize("kind", WIRES)
def test_a_thin_cross_that_spins_is_stopped_where_its_path_meets_the_wire(wires, cross, kind):
    random, worlds = np.random.default_rng(len(kind)), 64
    rates = random.normal(size=(worlds, 3)) * 8 * (np.arange(worlds) > 0)[:, None]
    with launch(cross, wires, kind, "/vehicle/base", worlds, 500) as sim:
        starts = scatter(sim, random, -0.3, 0.3) + np.array([0, 0, 5])
        sim.set_state("state/rate", rates)
        poses, touched = fly_past(sim, ["base"])
        assert (sim.outcomes()["ending"] == "flying").all()
    times = np.arange(0.185, 0.215, 1e-4)[:, None, None]
    speeds = np.linalg.norm(rates, axis=1, keepdims=True).clip(1e-9)
    turns = np.concatenate([np.sin(speeds * times / 2) * rates / speeds, np.cos(speeds * times / 2)], axis=-1)
    unhindered = gaps(CROSS, starts + times * (SPEED, 0, 0), FRD @ rotation(turns))
    plain = abs(unhindered) > 0.003
    assert touched[plain].tolist() == (unhindered[plain] < 0).tolist()
    assert 8 < touched.sum() < worlds - 8
    assert gaps(CROSS, *between_ticks(poses["base"])).min() > -RADIUS


@pytest.fixture(scope="module")
def legless(tmp_path_factory):
    """The legs would shield the camera."""
    arms = "\n".join(over(f"arm_{number}", "", "active = false") for number in range(1, 5))
    return write(tmp_path_factory.mktemp("wires") / "legless.usda", over("/quad/airframe", arms))


@pytest.mark.parametrize("substeps", [1, 2])
@pytest.mark.parametrize("kind", WIRES)
@pytest.mark.parametrize("name", EXAMPLES)
def test_no_limb_of_an_example_passes_through(wires, plain, legless, name, kind, substeps):
    """A light limb sent spinning may dip past the wire's axis for a tick or two, but never to its own middle."""
    shapes, below, half = EXAMPLES[name]
    vehicle, layers = ROOT / f"examples/vehicles/{name}.usda", [plain["quad"], legless]
    with launch(vehicle, wires, kind, "/quad/airframe", 64, 500, layer=layers, substeps=substeps) as sim:
        scatter(sim, np.random.default_rng(len(kind)), below - 0.03, below + 0.03)
        poses, touched = fly_past(sim, shapes)
        assert (sim.outcomes()["ending"] == "flying").all()
    assert touched.mean() > 0.9
    least = np.min([gaps(own, *between_ticks(poses[body])) for body, own in shapes.items()], axis=0)
    assert least.min() > -RADIUS - (0.75 * half if substeps == 1 else 0)
    assert (least < -RADIUS).mean() < 0.05


def test_meeting_it_is_a_crash(wires, cross):
    with launch(cross, wires, "capsule", "/vehicle/base", 1, 5) as sim:
        sim.step(60)
        assert sim.outcomes()["ending"].tolist() == ["crashed"]
