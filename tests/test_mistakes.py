"""Likely mistakes must not pass for good flights."""

import csv

import pytest

from usd_text import BODY, IMU, ROTOR, applying, over, write
from vehicles import ring, write_vehicle

TOUR = "[(0, 0, 1), (1, 0, 1)]"


def test_a_vehicle_that_never_settles_does_not_finish(fly):
    weak = ("--vary", f"{ROTOR}.nexus:ct=2e-8:1e-7")
    flight = fly(*weak, "--worlds", 100, "--waypoint", "0,0,2", "--record")
    with (flight.folder / "worlds.csv").open() as table:
        finished = [world for world in csv.DictReader(table) if world["ending"] == "finished"]
    assert finished
    assert flight.stats["stalled"]
    for world in finished:
        assert [float(world[axis]) for axis in "xyz"] == pytest.approx([0, 0, 2], abs=0.05)


def test_waypoints_that_are_set_end_the_flight_before_max_steps(fly):
    flight = fly("--set", f"/quad/Guidance.nexus:waypoints={TOUR}", "--max-steps", 20000)
    assert (flight.stats["ending"], flight.stats["reached"]) == ("finished", 2)


def test_replacing_a_controller_keeps_what_shares_its_scope(fly, tmp_path):
    mission = over("/quad/Controller", f"double3[] nexus:waypoints = {TOUR}", applying("NexusMissionAPI"))
    assert fly("--layer", write(tmp_path / "layer.usda", mission)).stats["reached"] == 2


def test_components_on_one_prim_share_a_varied_attribute(fly, tmp_path):
    layer = write(tmp_path / "layer.usda", over(IMU, "", applying("NexusGpsAPI")))
    flight = fly("--layer", layer, "--vary", f"{IMU}.nexus:rate=10:10", "--max-steps", 250, "--record")
    assert [len(set(flight[f"vehicle/sensors/imu/{kind}"]["time"])) for kind in ("imu", "gps")] == [11, 11]


def test_every_varied_inertia_is_possible(fly):
    inertia = f"{BODY}.physics:diagonalInertia"
    flight = fly("--vary", f"{inertia}=0.01,0.01,0.02:0.03,0.02,0.05", "--worlds", 200, "--max-steps", 1, "--record")
    with (flight.folder / "worlds.csv").open() as table:
        moments = [[float(world[f"{inertia}[{axis}]"]) for axis in range(3)] for world in csv.DictReader(table)]
    assert len({z for _, _, z in moments}) > 190
    assert all(z <= 1.0001 * (x + y) for x, y, z in moments)


def test_an_upright_file_that_does_not_say_so_gets_a_note(fly, tmp_path):
    layer = write(tmp_path / "layer.usda", over("/quad", "token nexus:bodyAxes = None"))
    assert 'nexus:bodyAxes = "FLU"' in fly("--layer", layer, "--max-steps", 1).done.stderr
    assert fly("--max-steps", 1).done.stderr == ""


def test_a_vehicle_that_starts_on_its_back_gets_a_note(fly, tmp_path):
    turned = over("/quad", 'float xformOp:rotateX = 180\nuniform token[] xformOpOrder = ["xformOp:rotateX"]')
    assert "starts on its back" in fly("--layer", write(tmp_path / "layer.usda", turned), "--max-steps", 1).done.stderr


def test_three_rotors_cannot_cancel_their_drag(refusal, tmp_path):
    assert "would spin it" in refusal(vehicle=write_vehicle(tmp_path / "three.usda", rotors=ring(3)))


def test_controls_on_a_calendar_clock_or_as_pulse_widths_are_refused(refusal, tmp_path):
    path = tmp_path / "controls.csv"
    path.write_text("t,u0,u1,u2,u3\n1700000000,1,1,1,1\n")
    assert "seconds from the start" in refusal("--controls", path)
    path.write_text("t,u0,u1,u2,u3\n0,0,0,0,0\n1,0,1500,1500,1500\n")
    assert 'line 3, column u1: "1500" is far from 0..1; scale pulse widths' in refusal("--controls", path)


def test_the_stats_never_replace_an_input(refusal, tmp_path):
    layer = write(tmp_path / "layer.usda", "")
    assert "a file that this run reads" in refusal("--layer", layer, "--stats-json", layer)
    assert layer.read_text() == "#usda 1.0\n"
