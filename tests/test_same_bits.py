"""The same bits across compilers and machines. tests/c/test_run.c covers every backend and each world alone."""

import csv
import os

import pytest

from conftest import COMMAND, ROOT
from scenes import write_scene
from test_policy import read_policy
from vehicles import collider

MISSION = ("--waypoint", "0.5,0.2,1", "--waypoint", "0.8,0,0", "--record")


EXAMPLES = ROOT / "examples"
WIND = ("--set", "scene.nexus:wind=4,1,0", "--set", "scene.nexus:turbulence=0.6")
# Each is a vehicle, a scene and flags.
FEATURES = {
    "air and battery": ("hexa", "empty", (*WIND, "--at", "1:gps.nexus:silent=1")),
    "joints and contact": (EXAMPLES / "vehicles/stabilised_gimbal.usda", EXAMPLES / "scenes/yard.usda", ()),
    "tether": (EXAMPLES / "vehicles/slung_load.usda", "empty", ()),
    "estimator": ("quad", "empty", (*WIND, "--estimator", "ekf")),
    "reference": ("quad", "empty", ("--guidance", "min_snap")),
    "sampled plans": ("quad", "slalom", ("--controller", "mpc", "--set", "mpc.nexus:iterations=0")),
    "gradients": ("quad", "slalom", ("--controller", "mpc", "--set", "mpc.nexus:iterations=1")),
}


def hash_of(fly, feature, **options):
    vehicle, scene, flags = FEATURES[feature]
    route = ("--waypoint", "0,0,2", "--waypoint", "1,0.5,2", "--max-steps", 1000, "--worlds", 3)
    return fly(*route, *flags, vehicle=vehicle, scene=scene, **options).stats["state_hash"]


@pytest.fixture
def other():
    return os.environ.get("NEXUS_OTHER_COMMAND") or pytest.skip("needs a second compiler's build: make compare")


def worlds(flight):
    with (flight.folder / "worlds.csv").open() as table:
        return list(csv.DictReader(table))


def batch(vehicle):
    return (*MISSION, "--vary", f"/{vehicle}/airframe.physics:mass={'1.1:1.9' if vehicle == 'quad' else '3:6'}")


@pytest.mark.parametrize(
    ("vehicle", "count", "flags", "cpu"),
    [
        ("quad", 4099, (), ""),
        ("quad", 4099, ("--lanes", 8), ""),
        ("quad", 4099, ("--lanes", 1), ""),
        ("quad", 99, ("--lanes", 8), "portable"),
        ("hexa", 99, ("--substeps", 2), ""),
        ("quad", 99, ("--start", "100.123456789,-7.654321,5.1"), ""),
    ],
)
def test_gcc_and_clang_agree_on_every_world(fly, other, vehicle, count, flags, cpu):
    args = (*batch(vehicle), "--worlds", count, *flags)
    ours = worlds(fly(*args, vehicle=vehicle))
    assert len({world["state_hash"] for world in ours}) == count
    assert worlds(fly(*args, vehicle=vehicle, command=other, env={"NEXUS_CPU": cpu})) == ours


@pytest.mark.parametrize("feature", FEATURES)
def test_gcc_and_clang_agree_on_every_feature(fly, other, feature):
    assert hash_of(fly, feature, command=other) == hash_of(fly, feature)


@pytest.mark.parametrize(("vehicle", "task"), [("quad", "goto"), ("hexa", "track")])
def test_gcc_and_clang_train_the_same_weights(nexus, other, tmp_path, vehicle, task):
    weights = []
    for command, file in ((COMMAND, tmp_path / "ours.safetensors"), (other, tmp_path / "theirs.safetensors")):
        done = nexus("train", "--vehicle", vehicle, "--task", task, "--iterations", 10, "-o", file, command=command)
        assert done.returncode == 0, done.stderr
        weights.append({name: tensor.tobytes() for name, tensor in read_policy(file)[1].items()})
    assert weights[0] == weights[1]


@pytest.mark.parametrize(("count", "lanes"), [(2003, ()), (1003, ("--lanes", 8)), (127, ("--lanes", 1))])
@pytest.mark.parametrize("feature", ["air and battery", "tether", "estimator", "reference"])
def test_a_fused_tick_has_the_bits_of_its_kernels(fly, feature, count, lanes):
    """Seven worlds are too few to be fused. The quick ones finish first, while their neighbours fly on."""
    vehicle, scene, flags = FEATURES[feature]
    flags = (*flags, "--record", "--waypoint", "1,0,1", "--max-steps", 1500, "--vary", "pid.nexus:maxClimb=0.3:3")
    few = worlds(fly(*flags, "--first-world", count - 7, "--worlds", 7, vehicle=vehicle, scene=scene))
    assert worlds(fly(*flags, "--worlds", count, *lanes, vehicle=vehicle, scene=scene))[-7:] == few


def test_so_has_one_that_lands_on_an_obstacle_and_takes_off_again(fly, tmp_path):
    scene = write_scene(tmp_path / "block.usda", collider("Cube", "block", "double size = 1", at=(1.5, 0, 0)))
    route = [word for point in ("0,0,1", "1.5,0,1", "1.5,0,0.5", "1.5,0,1.5") for word in ("--waypoint", point)]
    flags = (*route, "--record", "--max-steps", 3000, "--vary", "pid.nexus:maxClimb=0.5:3")
    few = worlds(fly(*flags, "--first-world", 56, "--worlds", 7, scene=scene))
    assert all(float(world["impact_speed"]) > 0 for world in few)
    assert worlds(fly(*flags, "--worlds", 63, "--lanes", 1, scene=scene))[-7:] == few


def test_so_has_that_of_a_lone_world(fly):
    flags = (*batch("quad"), *WIND, "--repeat", "--max-steps", 70_000, "--at", "250:gps.nexus:silent=1")
    fused, portable = (fly(*flags, env={"NEXUS_CPU": cpu}) for cpu in ("", "portable"))
    assert fused.stats["control_steps"] == 70_000
    assert fused.stats["state_hash"] == portable.stats["state_hash"]


def test_the_table_holds_each_worlds_draw_and_outcome(fly):
    table = worlds(fly(*batch("quad"), "--worlds", 2000, "--first-world", 7))
    masses = sorted(float(world["/quad/airframe.physics:mass"]) for world in table)
    assert max(abs((mass - 1.1) / 0.8 - rank / 2000) for rank, mass in enumerate(masses)) < 0.04  # Kolmogorov's test
    alone = fly(*batch("quad"), "--first-world", 1234)
    assert worlds(alone) == [table[1234 - 7]]
    assert alone.stats["state_hash"] == table[1234 - 7]["state_hash"]


@pytest.mark.parametrize(("vehicle", "expected"), [("quad", "87adfd4ec786a0f7"), ("hexa", "85f0a7021ca4feb9")])
def test_the_bits_are_those_of_every_other_machine_and_version(fly, plain, vehicle, expected):
    """This proves only sameness. Change a hash when a change of the flight is meant, and say so in the changelog."""
    assert (
        fly(*batch(vehicle), "--layer", plain[vehicle], "--first-world", 4098, vehicle=vehicle).stats["state_hash"]
        == expected
    )


HASHES = {
    "air and battery": "ced1effdeb2f1d1d",
    "joints and contact": "2f10dc74b8a9d189",
    "tether": "006f3b0d7227f6b0",
    "estimator": "349dc0d37b1795bd",
    "reference": "c7dfe1b0eb01617a",
    "sampled plans": "3009f9a4ef65c862",
    "gradients": "e89852c718e97809",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_so_are_those_of_each_feature(fly, feature):
    assert hash_of(fly, feature) == HASHES[feature]
