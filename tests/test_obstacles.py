"""Contact with a scene's obstacles, against statics, closed forms and distances worked out here."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from conftest import ROOT
from plant import BASE, DT, degrees_between, in_body_axes, moving, rotation, setting
from scenes import PHYSICS, bound, material, mesh_lines, sheet, write_scene
from test_contact import PRISM, PRISM_FACES, REACH, acceleration, assert_still, release, solid, unit  # noqa: F401
from vehicles import G, box, collider, prim, ring, turn, write_vehicle

CONTACT = "vehicle/contact/base/contact"
YARD = ROOT / "examples/scenes/yard.usda"
TOUGH = setting("/vehicle.nexus:crashSpeed", 500)
WEIGHTLESS = ("--set", f"{PHYSICS}.newton:gravityEnabled=false")
TILT = np.radians(20)
DOWNHILL, UP = np.array([np.cos(TILT), 0, -np.sin(TILT)]), np.array([np.sin(TILT), 0, np.cos(TILT)])


def grip(static, dynamic):
    return *setting("/scene/rock.physics:staticFriction", static), *setting(
        "/scene/rock.physics:dynamicFriction", dynamic
    )


@pytest.fixture(scope="module", params=["coarse", "fine"])
def hillside(request, solid, tmp_path_factory):  # noqa: F811
    """It falls at 20 degrees through the origin. The fine one has several triangles under the vehicle."""
    size = solid[1]
    lines = sheet(20, 1) if request.param == "coarse" else sheet(max(8 * size, 0.7), 16 if size > 0.1 else 48)
    ground = collider("Mesh", "hill", *lines, bound("/scene/rock"), orient=turn((0, 1, 0), 20))
    rock = material("rock", staticFriction=0.6, dynamicFriction=0.6)
    return write_scene(tmp_path_factory.mktemp("hill") / "hill.usda", ground, rock, ground=False)


@pytest.mark.parametrize("shape", ["box", "drum", "mesh"])
def test_a_vehicle_lands_on_a_mesh_slope_and_rests_without_creep(release, unit, hillside, shape):  # noqa: F811
    body = release(shape, 6, "--start", f"0,0,{1.1 * unit}", scene=hillside)[BASE]
    assert_still(body[body["t"] > 2])
    assert_allclose(body["position"][-1] @ UP, unit * (0.6 if shape == "mesh" else 0.5), atol=4e-4)


@pytest.mark.parametrize("shape", ["box", "drum", "mesh"])
def test_it_holds_up_to_the_static_friction_angle_and_slides_smoothly_beyond(release, hillside, shape):  # noqa: F811
    def stood(static, dynamic):
        return release(shape, 0.8, *grip(static, dynamic), scene=hillside)[BASE]

    body = stood(np.tan(TILT) + 0.02, np.tan(TILT) + 0.02)
    assert_still(body[-50:])
    body = stood(np.tan(TILT) - 0.02, 0.25)
    expected = G * (np.sin(TILT) - 0.25 * np.cos(TILT)) * DOWNHILL
    assert_allclose(acceleration(body, 0.25), expected, atol=0.02)
    assert degrees_between(body["orientation"][-50:], body["orientation"][-1]).max() < 0.3  # it catches on no edge


@pytest.mark.parametrize(("shape", "radius"), [("sphere", 1), ("roller", 0.5), ("capsule", 0.5)])
def test_a_round_shape_rolls_down_a_mesh(release, hillside, shape, radius):  # noqa: F811
    body = release(shape, 0.6, scene=hillside)[BASE]
    assert_allclose(acceleration(body, 0.3), G * np.sin(TILT) / (1 + 0.4 / radius**2) * DOWNHILL, atol=0.02)


def test_a_vehicle_rests_without_creep_on_many_small_bumps(play, tmp_path):
    vehicle = write_vehicle(tmp_path / "heavy.usda", 25, [0.4] * 3, rotors=[], colliders=[box((0.4, 0.32, 0.2))])
    lines = sheet(0.45, 30, lambda x, y: 0.002 * np.sin(40 * x) * np.sin(31 * y))
    scene = write_scene(
        tmp_path / "bumps.usda", collider("Mesh", "bumps", *lines, orient=turn((0, 1, 0), 20)), ground=False
    )
    assert_still(play(vehicle, 2.5, "--start", "0,0,0.22", scene=scene)[BASE][-200:])


@pytest.mark.parametrize("shape", REACH)
def test_a_dive_does_not_pass_through_a_mesh(release, unit, hillside, shape):  # noqa: F811
    dive = (
        "--start",
        f"0,0,{2 * unit + 0.1}",
        *moving((0, 0, 30)),
        *TOUGH,
        *grip(1, 1),
        "--substeps",
        1 + 7 * (unit < 0.1),
    )
    body = release(shape, 0.04, *dive, scene=hillside)[BASE]
    gaps = body["position"] @ UP - unit * np.array([REACH[shape](d) for d in in_body_axes(body, -UP)])
    assert -0.005 < gaps.min() < 0.01


@pytest.fixture
def crate(tmp_path):
    """2 kg, and 0.3 by 0.3 by 0.12 m."""
    return write_vehicle(tmp_path / "crate.usda", rotors=[])


def test_static_friction_holds_what_dynamic_friction_would_let_slide(play, crate, tmp_path):
    floor = collider("Plane", "floor", bound("/scene/rock"))
    scene = write_scene(tmp_path / "floor.usda", floor, material("rock", staticFriction=0.5, dynamicFriction=0.2))
    tilted = setting(f"{PHYSICS}.physics:gravityDirection", (np.sin(TILT), 0, -np.cos(TILT)))
    assert_still(play(crate, 2, *tilted, scene=scene)[BASE])
    pushed = play(crate, 1, *tilted, *moving((0.2, 0, 0)), scene=scene)[BASE]
    assert_allclose(acceleration(pushed), (G * (np.sin(TILT) - 0.2 * np.cos(TILT)), 0, 0), atol=0.01)


@pytest.mark.parametrize(("strength", "friction"), [("weakerThanDescendants", 0.2), ("strongerThanDescendants", 0.5)])
def test_a_binding_above_wins_only_if_it_is_stronger(play, crate, tmp_path, strength, friction):
    above = f'{bound("/scene/rock")} (bindMaterialAs = "{strength}")'
    floor = prim("Xform", "site", above, collider("Plane", "floor", bound("/scene/ice")))
    materials = material("rock", dynamicFriction=0.5), material("ice", dynamicFriction=0.2)
    body = play(crate, 0.6, *moving((4, 0, 0)), scene=write_scene(tmp_path / "site.usda", floor, *materials))[BASE]
    assert_allclose(acceleration(body), (-friction * G, 0, 0), atol=0.01)


def test_a_slide_crosses_the_seam_between_two_slabs(play, crate, tmp_path):
    slabs = [box((2, 2, 1), f"slab{i}", at=(2 * i, 0, 0.5)) for i in range(2)]
    scene = write_scene(tmp_path / "slabs.usda", *slabs)
    body = play(
        crate,
        1.5,
        "--start",
        "0,0,1",
        *moving((4, 0, 0)),
        *setting(f"{PHYSICS}.nexus:groundFriction", 0.4),
        scene=scene,
    )[BASE]
    assert_allclose(body["position"][-1], (4**2 / (2 * 0.4 * G), 0, 1.06), atol=0.01)


def approximated(name, lines, how):
    schemas = ["PhysicsCollisionAPI", "PhysicsMeshCollisionAPI"]
    return prim("Mesh", name, *lines, f'uniform token physics:approximation = "{how}"', schemas=schemas)


PERCHES = {  # each has its top at z = 1, and room for the crate's centre of mass
    "cube": box((1, 2, 2), "perch"),
    "post": collider("Cylinder", "perch", "double radius = 0.05"),
    "stretched post": collider("Cylinder", "perch", "double radius = 0.05", scale=(1, 3, 1)),
    "upturned cone": collider("Cone", "perch", orient=turn((1, 0, 0), 180)),
    "flat ball": collider("Sphere", "perch", scale=(3, 3, 1)),
    "plane": collider("Plane", "perch", 'uniform token axis = "X"', at=(0, 0, 1), orient=turn((0, 1, 0), -90)),
    "hull": approximated("perch", mesh_lines(PRISM / 0.6, PRISM_FACES[2:]), "convexHull"),
    "rails": prim(
        "Xform",
        "perch",
        *(
            collider("Capsule", f"rail{i}", "double radius = 0.01", 'uniform token axis = "X"', at=(0, y, 0.99))
            for i, y in enumerate((-0.1, 0.08))
        ),
    ),
    "instance": prim("Xform", "store", box((1, 1, 2), "crate"), at=(9, 9, 0))
    + '\ndef "perch" (instanceable = true\nreferences = </scene/store>) {\ndouble3 xformOp:translate = (0, 0, 0)\n}',
}


@pytest.mark.parametrize("kind", PERCHES)
def test_a_vehicle_rests_on_any_shape_with_its_weight(play, crate, tmp_path, kind):
    flight = play(crate, 3, "--start", "0,0,1.1", scene=write_scene(tmp_path / "perch.usda", PERCHES[kind]))
    body, contact = flight[BASE], flight[CONTACT]
    assert_allclose(body["position"][-1], (0, 0, 1.06), atol=1e-3)
    assert not contact["touching"][:10].any()
    assert (contact["surface"][:10] == -1).all()
    assert contact["touching"][-100:].all()
    assert (contact["surface"][-100:] > 0).all()
    assert_allclose(contact["point"][-1, 2], 1, atol=1e-3)
    assert_allclose(contact["force"][1:].sum(axis=0) * DT, (0, 0, 2 * G * body["t"][-1]), atol=0.02)
    if kind != "flat ball":  # on which it rocks for ever
        assert_still(body[-200:])


def test_the_contact_signal_sums_the_ground_s_impulses_over_substeps(play, crate):
    flight = play(crate, 1, "--start", "0,0,0.5", "--substeps", 3)
    contact = flight[CONTACT]
    assert contact["surface"][-1] == 0
    assert_allclose(contact["force"].sum(axis=0) * DT, (0, 0, 2 * G * flight[BASE]["t"][-1]), atol=0.01)


def test_a_vehicle_rests_in_a_groove_and_in_a_corner(play, crate, tmp_path):
    groove = collider("Mesh", "groove", *sheet(1, 2, lambda x, y: 1 + abs(y)))
    body = play(crate, 3, "--start", "0,0,1.3", scene=write_scene(tmp_path / "groove.usda", groove))[BASE]
    assert_allclose(body["position"][-1], (0, 0, 1.21), atol=1e-3)
    assert_still(body[-200:])
    room = [box((4, 4, 2), "floor"), box((1, 4, 4), "north", at=(1, 0, 0)), box((4, 1, 4), "west", at=(0, 1, 0))]
    leaning = (
        *setting(f"{PHYSICS}.physics:gravityDirection", (1, 1, -2)),
        *setting(f"{PHYSICS}.nexus:groundFriction", 0.1),
    )
    body = play(crate, 3, "--start", "0,0,1", *leaning, scene=write_scene(tmp_path / "room.usda", *room))[BASE]
    assert_allclose(body["position"][-1], (0.35, 0.35, 1.06), atol=1e-3)
    assert_still(body[-200:])


@pytest.mark.parametrize(("own", "floor"), [(0.8, 0.6), (1, None)])
def test_a_bounce_keeps_the_mean_restitution(play, tmp_path, own, floor):
    ball = collider("Sphere", "ball", "double radius = 0.1", bound("/vehicle/rubber"))
    vehicle = write_vehicle(
        tmp_path / "ball.usda", rotors=[], colliders=[ball], extras=[material("rubber", restitution=own)]
    )
    prims = [collider("Plane", "floor", bound("/scene/rock")), material("rock", restitution=floor)] if floor else []
    speed = play(vehicle, 0.6, "--start", "0,0,1", scene=write_scene(tmp_path / "floor.usda", *prims))[BASE][
        "linear_velocity"
    ][:, 2]
    assert_allclose(speed.max() / -speed.min(), (own + (floor or 0)) / 2, rtol=0.02)


# ---- Propellers ----


@pytest.mark.parametrize(
    ("command", "side", "ending"), [(0.3, 0.27, "crashed"), (0.3, 0.285, "finished"), (0, 0.27, "finished")]
)
def test_a_spinning_disc_that_meets_a_pole_is_a_crash(play, tmp_path, command, side, ending):
    """The discs reach 0.277 m to the side, and the hull 0.15 m."""
    vehicle = write_vehicle(tmp_path / "quad.usda")
    radii = [word for i in range(4) for word in setting(f"rotor{i}.nexus:radius", 0.1)]
    pole = collider("Cylinder", "pole", "double radius = 0.01", "double height = 40", at=(6, side + 0.01, 0))
    flags = ("--start", "0,0,5", *WEIGHTLESS, *moving((30, 0, 0)), *radii)
    rows = [[t, *[command] * 4] for t in (0, 0.3)]
    flight = play(vehicle, rows, *flags, scene=write_scene(tmp_path / "pole.usda", pole), code=int(ending == "crashed"))
    assert flight.stats["ending"] == ending


@pytest.mark.parametrize(("command", "ending"), [(0.1, "crashed"), (0, "finished")])
def test_a_spinning_disc_that_meets_the_ground_is_a_crash(play, tmp_path, command, ending):
    foot = collider("Sphere", "foot", "double radius = 0.05")
    vehicle = write_vehicle(tmp_path / "tipsy.usda", centre=(0.03, 0, 0), colliders=[foot], rotors=ring())
    radii = [word for i in range(4) for word in setting(f"rotor{i}.nexus:radius", 0.1)]
    flight = play(vehicle, [[t, *[command] * 4] for t in (0, 1)], "--start", "0,0,0.06", *radii, code=int(command > 0))
    assert flight.stats["ending"] == ending
    if command:
        body = flight[BASE][-2]
        pitch = np.arcsin(-rotation(body["orientation"])[2, 0])
        assert_allclose(body["position"][2], (0.25 / np.sqrt(2) + 0.1) * np.sin(pitch), atol=0.003)


def test_a_disc_on_a_moving_arm_strikes_too(fly, tmp_path):
    ceiling = write_scene(tmp_path / "ceiling.usda", collider("Mesh", "ceiling", *sheet(5, 1), at=(0, 0, 2)))
    vehicle = ROOT / "examples/vehicles/tilt_rotor.usda"
    root = Sdf.Layer.FindOrOpen(str(vehicle)).defaultPrim
    climb = ("--waypoint", "0,0,3", "--max-steps", 1000, *setting(f"/{root}.nexus:crashSpeed", 50))
    flight = fly(*climb, "--record", vehicle=vehicle, scene=ceiling, code=1)
    assert 1.85 < flight["vehicle/body/airframe"]["position"][-1, 2] < 2


# ---- Filters ----


def group(name, members, filtered=(), *lines):
    def paths(items):
        return "[" + ", ".join(f"<{item}>" for item in items) + "]"

    rels = (
        f"rel collection:colliders:includes = {paths(members)}",
        f"rel physics:filteredGroups = {paths(f'/scene/{each}' for each in filtered)}",
    )
    return prim("PhysicsCollisionGroup", name, *rels, *lines)


INVERT, MERGE = "bool physics:invertFilteredGroups = 1", 'string physics:mergeGroup = "both"'
HIGH, LOW = "/scene/shelves/high", "/scene/shelves/low"
FILTERS = {  # with the height of the first shelf that stops the vehicle
    "none": ([group("a", ["/vehicle"]), group("b", [HIGH])], 2),
    "the vehicle's group": ([group("a", ["/vehicle"], ["b"]), group("b", [HIGH])], 1),
    "the shelves' group": ([group("a", ["/vehicle/base/hull"]), group("b", ["/scene/shelves"], ["a"])], 0),
    "excluded": (
        [group("a", ["/vehicle"]), group("b", ["/scene"], ["a"], f"rel collection:colliders:excludes = <{LOW}>")],
        1,
    ),
    "itself": ([group("a", ["/vehicle", HIGH], ["a"])], 1),
    "inverted": ([group("a", ["/vehicle"], ["b"], INVERT), group("b", [LOW])], 1),
    "merged": ([group("a", ["/vehicle"], ["b"]), group("b", [LOW], [], MERGE), group("c", [HIGH], [], MERGE)], 0),
}


def shelves(*lines):
    high = prim(
        "Cube",
        "high",
        *lines,
        schemas=["PhysicsCollisionAPI", "PhysicsFilteredPairsAPI"],
        at=(0, 0, 1.9),
        scale=(1, 1, 0.1),
    )
    return prim("Xform", "shelves", high, box((2, 2, 0.2), "low", at=(0, 0, 0.9)))


def resting_height(play, vehicle, scene, *flags):
    return play(vehicle, 1.5, "--start", "0,0,2.2", *TOUGH, *flags, scene=scene)[BASE]["position"][-1, 2] - 0.06


@pytest.mark.parametrize("case", FILTERS)
def test_collision_groups_choose_what_stops_a_fall(play, crate, tmp_path, case):
    groups, height = FILTERS[case]
    assert_allclose(
        resting_height(play, crate, write_scene(tmp_path / "shelves.usda", shelves(), *groups)), height, atol=1e-3
    )


def test_a_filtered_pair_is_named_from_either_file_and_a_disabled_shape_stops_nothing(play, crate, tmp_path):
    scene = write_scene(tmp_path / "paired.usda", shelves("rel physics:filteredPairs = </vehicle/base>"))
    assert_allclose(resting_height(play, crate, scene), 1, atol=1e-3)
    scene = write_scene(tmp_path / "shelves.usda", shelves())
    assert_allclose(resting_height(play, crate, scene, "--set", f"{HIGH}.physics:collisionEnabled=false"), 1, atol=1e-3)
    hull = prim(
        "Cube",
        "hull",
        "double size = 0.12",
        f"rel physics:filteredPairs = <{HIGH}>",
        schemas=["PhysicsCollisionAPI", "PhysicsFilteredPairsAPI"],
    )
    assert_allclose(resting_height(play, write_vehicle(crate, rotors=[], colliders=[hull]), scene), 1, atol=1e-3)


def test_what_would_filter_or_collide_but_for_a_slip_is_noted(play, tmp_path):
    net = prim("Mesh", "net", *sheet(1, 1), schemas=["PhysicsMeshCollisionAPI"])
    scene = write_scene(tmp_path / "slips.usda", shelves("rel physics:filteredPairs = </qaud>"), net)
    notes = play("quad", 0.01, "--start", "5,0,0", scene=scene).done.stderr
    assert f"{HIGH}.physics:filteredPairs: neither the vehicle nor the scene has an active /qaud" in notes
    assert "/scene/net: PhysicsMeshCollisionAPI alone" in notes
    assert "nexus:radius" not in notes


def test_propellers_with_no_radius_are_noted_among_obstacles(play, plain):
    def notes(*flags, scene=YARD):
        return play("quad", 0.01, "--layer", plain["quad"], *flags, scene=scene).done.stderr

    assert "its propeller has no nexus:radius" in notes()
    assert not notes(scene="empty")
    assert not notes(*[word for i in range(1, 5) for word in ("--at", f"0:/quad/airframe/rotor_{i}.nexus:radius=0.1")])


# ---- Scenes and starts ----


@pytest.fixture(scope="module")
def slope(tmp_path_factory):
    hill = collider("Mesh", "hill", *sheet(20, 1), at=(0, 0, 1), orient=turn((0, 1, 0), 20))
    return write_scene(tmp_path_factory.mktemp("slope") / "slope.usda", hill, ground=False)


def test_a_start_stands_on_what_lies_beneath(play, crate, tmp_path):
    valley = collider("Mesh", "valley", *sheet(500, 1, lambda x, y: 0 * x - 300), orient=turn((1, 0, 0), -90))
    scene = write_scene(
        tmp_path / "valley.usda", valley, ground=False, metadata=("metersPerUnit = 0.01", 'upAxis = "Y"')
    )
    body = play(crate, 1, scene=scene)[BASE]
    assert_allclose(body["position"][0], (0, 0, -2.94), atol=4e-4)
    assert_still(body)
    assert_allclose(play(crate, 0.1, "--start", "1,1,1", scene=scene)[BASE]["position"][0], (1, 1, 1), atol=1e-6)
    ramp = play(crate, 1, "--start", f"0,5,{2 * np.tan(TILT)}", scene=YARD)[BASE]
    assert_still(ramp)
    assert_allclose(degrees_between(ramp["orientation"][0], (1, 0, 0, 0)), 20, atol=0.1)


@pytest.mark.parametrize("height", [0, 0.11])
@pytest.mark.parametrize("vehicle", ["quad", ROOT / "examples/vehicles/gimbal.usda"], ids=["quad", "gimbal"])
def test_a_start_on_a_slope_that_barely_holds_does_not_skid(play, slope, vehicle, height):
    body = play(
        vehicle, 0.2, "--start", f"0,0,{1 + height}", *setting(f"{PHYSICS}.nexus:groundFriction", 0.38), scene=slope
    )
    position = body["vehicle/body/airframe"]["position"]
    assert np.hypot(*position[0, :2]) < 0.06  # tipping about its uphill feet moves it a little
    assert_allclose(position[-1], position[0], atol=1e-4)


def test_feet_do_not_start_on_the_far_side_of_a_mesh(play):
    body = play("quad", 0.5, "--start", f"0,5,{2 * np.tan(TILT)}", scene=YARD)["vehicle/body/airframe"]
    assert_allclose(degrees_between(body["orientation"][[0, -1]], (1, 0, 0, 0)), 20, atol=0.1)


@pytest.mark.parametrize(
    ("start", "obstacle"),
    [("0,-5,0", "wall"), ("0,-4.8,1", "wall"), ("8,0,3", "wire"), ("0,6,0.5", "ramp"), ("0,6,0", "ramp")],
)
def test_a_start_inside_an_obstacle_is_refused(refusal, start, obstacle):
    assert f"/yard/{obstacle}: the vehicle would start inside" in refusal("--start", start, scene=YARD)


REFUSED = {
    "free body": (prim("Cube", "thing", schemas=["PhysicsRigidBodyAPI"], at=(5, 0, 0)), "free body"),
    "approximation": (approximated("thing", sheet(1, 1), "sdf"), "sdf"),
    "margin": (
        prim("Cube", "thing", "float newton:contactMargin = 0.1", schemas=["NewtonCollisionAPI"]),
        "contactMargin",
    ),
    "collection": (
        box((1, 1, 1), "thing").replace(
            "double size", "rel material:binding:collection:physics:all = </scene>\ndouble size"
        ),
        "collection",
    ),
    "flat": (box((1, 1, 0), "thing"), "no volume"),
    "far": (box((1, 1, 1), "thing", at=(1e30, 0, 0)), "10,000 km"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_not_simulated_is_refused_by_name(refusal, tmp_path, case):
    thing, words = REFUSED[case]
    line = refusal(scene=write_scene(tmp_path / "scene.usda", thing))
    assert "/scene/thing" in line
    assert words in line


def test_a_concave_vehicle_mesh_must_accept_its_hull(refusal, tmp_path):
    tray = collider("Mesh", "tray", *sheet(0.2, 8, lambda x, y: 3 * (x * x + y * y) * np.cos(40 * x)))
    assert "/vehicle/base/tray" in refusal(vehicle=write_vehicle(tmp_path / "tray.usda", colliders=[tray]), scene=YARD)


def test_openusd_s_examples_give_their_floors(play, refusal, crate, shared, tmp_path):
    files = sorted((shared / "data/usd/openusd").glob("*.usda"))
    assert files
    for file in files:
        stage = Usd.Stage.Open(str(file))
        stage.SetEditTarget(stage.GetSessionLayer())
        physics = next(each for each in stage.Traverse() if each.IsA(UsdPhysics.Scene))
        physics.AddAppliedSchema("NexusSceneAPI")
        physics.CreateAttribute("nexus:geodeticOrigin", Sdf.ValueTypeNames.Double3).Set((47, 8, 400))
        layer = tmp_path / f"free_{file.name}"
        stage.GetSessionLayer().Export(str(layer))
        free = [each for each in stage.Traverse() if each.HasAPI(UsdPhysics.RigidBodyAPI)]
        assert refusal("--layer", layer, scene=file).startswith(f"nexus: {free[0].GetPath()}: a free body")

        for each in free:
            each.SetActive(False)
        layer = tmp_path / file.name
        stage.GetSessionLayer().Export(str(layer))
        fixed = [each for each in stage.Traverse() if each.HasAPI(UsdPhysics.CollisionAPI)]
        assert fixed
        for number, each in enumerate(fixed, 1):
            bounds = UsdGeom.BBoxCache(0, ["default"]).ComputeWorldBound(each).ComputeAlignedRange()
            x, y, _ = np.array(bounds.GetMidpoint()) / 100
            top = bounds.GetMax()[2] / 100
            flight = play(crate, 1, "--layer", layer, "--start", f"{x},{y},{top + 0.1}", scene=file)
            assert_allclose(flight[BASE]["position"][-1], (x, y, top + 0.06), atol=1e-3, err_msg=file.name)
            assert flight[CONTACT]["surface"][-1] in ((number,) if top > 0 else (0, number))


def test_lanes_and_one_world_give_the_same_bits_among_obstacles(fly):
    def table(lanes):
        mission = ("--waypoint", "0,0,1.5", "--waypoint", "0,-6,1.5", "--max-steps", 1500, "--worlds", 19)
        varied = ("--vary", "/quad/airframe.physics:mass=1.1:1.9")
        flight = fly("--start", "0,4,0.4", *mission, *varied, "--lanes", lanes, "--record", scene=YARD)
        with (flight.folder / "worlds.csv").open() as rows:
            return list(csv.DictReader(rows))

    alone = table(1)
    assert all(-4.875 < float(world["y"]) < -4.4 for world in alone)  # the wall stopped them
    assert len({world["state_hash"] for world in alone}) == 19
    assert table(8) == alone
