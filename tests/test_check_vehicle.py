"""`nexus check`: its figures against flights, and the mistakes that it names."""

import json

import numpy as np
import pytest

from data_sheets import USUAL, new
from nexus_uav import check_vehicle
from usd_text import over, write

ROTOR, MOTOR = "/quad/airframe/rotor_*.nexus:", "/quad/Physics/rotor_*_motor.newton:"
BASE = "/quad/airframe.physics:"


def found(report, fatal):
    return "\n".join(each["message"] for each in report["findings"] if each["fatal"] == fatal)


@pytest.mark.parametrize(("name", "layout"), [("quad", "quad-x"), ("hexa", "hexa-x")])
def test_the_bundled_vehicles_are_sound(nexus, name, layout):
    report = json.loads(nexus("check", "--vehicle", name, "--json").stdout)
    assert report == check_vehicle(name)
    assert (report["version"], report["flies"], report["findings"]) == (1, True, [])
    assert (report["vehicle"]["layout"], report["vehicle"]["in_order"]) == (layout, True)
    assert [each["kind"] for each in report["vehicle"]["sensors"]] == ["imu", "mag", "baro", "gps"]


def test_the_hover_is_that_of_a_flight(fly):
    moved = {f"{BASE}centerOfMass": "0.03,0.01,0"}
    vehicle = check_vehicle("quad", set=moved)["vehicle"]
    assert vehicle["centre_of_mass"] == pytest.approx(np.array([1.36 * 0.03, -1.36 * 0.01, -0.14 * 0.042]) / 1.5)
    flight = fly("--start", "0,0,10", "--max-steps", 3000, "--record", "--set", "{}={}".format(*moved.popitem()))
    controls = np.load(next(flight.folder.glob("histories/vehicle/controllers/*/controls.npy")))["controls"][-1]
    assert [each["hover_command"] for each in vehicle["rotors"]] == pytest.approx(controls, rel=0.002)
    speeds = [flight[f"vehicle/joints/rotor_{i}_joint"]["qd"][-1].item() for i in (1, 2, 3, 4)]
    assert [each["hover_speed"] for each in vehicle["rotors"]] == pytest.approx(speeds, rel=0.002)


@pytest.mark.parametrize("motors", [{"cells": 4}, {"thrust_to_weight": None, "kv": 750, "cells": 3}])
def test_the_endurance_is_that_of_a_flight(fly, tmp_path, motors):
    """The second's pack grows too weak before it is empty."""
    assert new(tmp_path / "v.usda", **USUAL | motors, capacity=1).code == 0
    vehicle = check_vehicle(tmp_path / "v.usda")["vehicle"]
    flight = fly("--start", "0,0,10", "--max-steps", 200000, "--record", vehicle=tmp_path / "v.usda", code=1)
    body, battery = flight["vehicle/body/airframe"], flight["vehicle/actuators/battery/battery"]
    assert vehicle["endurance"] == pytest.approx(body["t"][body["position"][:, 2] > 9][-1], rel=0.03)
    assert vehicle["hover_power"] == pytest.approx((battery["voltage"] * battery["current"])[10000], rel=0.01)


def test_it_names_each_bad_value_and_invents_no_figures(nexus, tmp_path):
    (tmp_path / "wrong.usda").write_text("""#usda 1.0
    over "quad" {
        over "airframe" {
            float physics:mass = -1.36
            over "Gps" { float nexus:rate = -5; }
            over "Baro" { float nexus:nosie = 1; }
            over "rotor_1" { float nexus:ct = -1e-7; }
            over "rotor_2" { float3 physics:diagonalInertia = (2e-5, 2e-5, 4e-4); }
        }
    }""")
    done = nexus("check", "--vehicle", "quad", "--layer", tmp_path / "wrong.usda")
    *errors, last = done.stdout.splitlines()
    assert (done.returncode, "no figures" in last) == (1, True)
    wanted = ["airframe: physics:mass", "rotor_2: physics:diag", "nexus:rate", "nosie", "rotor_1.nexus:ct"]
    assert sorted(sum(words in line for line in errors) for words in wanted) == [1] * len(errors) == [1] * 5


def test_one_that_is_too_heavy_has_figures_and_one_error(nexus):
    done = nexus("check", "--vehicle", "quad", "--set", f"{BASE}mass=1360")
    assert (done.returncode, done.stdout.count("error: "), done.stdout.count("can't lift")) == (1, 1, 1)
    assert all(words in done.stdout for words in ("not grams", "1360 kg", 'px4, airframe "auto"'))


def test_a_mistake_in_the_flight_stack_leaves_the_figures(tmp_path):
    (tmp_path / "blind.usda").write_text(
        '#usda 1.0\nover "quad" { over "airframe" { over "Mag" (active = false) {}\n}\n}'
    )
    report = check_vehicle("quad", layer=tmp_path / "blind.usda", set={"px4_sitl.nexus:airframe": "a/b"})
    assert ("airframe" in found(report, fatal=True), report["vehicle"]["mass"]) == (True, pytest.approx(1.5))
    assert "it has no mag" in found(report, fatal=False)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({f"{ROTOR}ct": 1.4e-5, f"{ROTOR}cd": 1e-4}, "N/rpm^2"),
        ({f"{MOTOR}velocityLimit": 9000, f"{MOTOR}maxMotorEffort": 50, f"{MOTOR}saturationEffort": 50}, "not rpm"),
        ({f"{BASE}diagonalInertia": (110, 120, 190)}, "kg m^2, and not"),
        ({f"{ROTOR}radius": 0.254}, "half of the propeller's diameter"),
        ({f"{BASE}centerOfMass": (0.08, 0, 0)}, "middle of the rotors"),
        ({"imu.nexus:gyroNoise": 0}, "gyroNoise: PX4 calls"),
        ({"imu.nexus:gyroNoise": 2}, "not deg/s"),
        ({"mag.nexus:range": 8e-4}, "not tesla"),
        ({"drag.nexus:dragArea": (160, 190, 320)}, "not cm^2"),
        ({"px4_sitl.nexus:airframe": "irsi"}, "a run fails unless"),
        ({"baro.nexus:noise": 0}, "stale"),
        ({"battery.nexus:capacity": 0.05}, "holds a hover for"),
    ],
)
def test_a_likely_mistake_is_a_warning(settings, words):
    assert words in found(check_vehicle("quad", set=settings), fatal=False)


def test_wrong_lengths_and_lost_axes_are_named(tmp_path):
    new(tmp_path / "v.usda", **USUAL)
    text = (tmp_path / "v.usda").read_text()
    (tmp_path / "large.usda").write_text(text.replace("metersPerUnit = 1", "metersPerUnit = 100"))
    assert "metersPerUnit" in found(check_vehicle(tmp_path / "large.usda"), fatal=False)
    (tmp_path / "line.usda").write_text(text.replace(", -0.159099, ", ", 0, ").replace(", 0.159099, ", ", 0, "))
    report = check_vehicle(tmp_path / "line.usda")
    assert found(report, fatal=True).count("no control authority in") == len(found(report, True).splitlines()) == 1
    assert "in roll" in found(report, fatal=True)
    assert report["vehicle"]["hover_command"] is None


def test_a_sensor_with_no_range_is_no_mistake():
    assert check_vehicle("quad", set={"mag.nexus:range": 0})["findings"] == []


def test_a_lack_of_yaw_is_one_finding():
    for controller, fatal in {"pid": False, "px4": True}.items():
        (finding,) = check_vehicle("quad", set={f"{ROTOR}cd": 0}, controller=controller)["findings"]
        assert (finding["fatal"], "momentConstant" in finding["message"]) == (fatal, True)


@pytest.mark.parametrize(
    ("old", "new_text", "words"),
    [
        ("cells = 4", "cells = 3", "these 14.8 V"),
        ("cells = 4", "cells = 5", "gives 19.2 V"),
        ('"FLU"', '"FRD"', "disc is in the ground"),
        ('upAxis = "Z"', 'upAxis = "Y"', "check the file's upAxis"),
    ],
)
def test_a_first_edit_that_cannot_fly_is_one_error(tmp_path, old, new_text, words):
    path = tmp_path / "v.usda"
    new(path, **USUAL | {"thrust_to_weight": None, "kv": 920, "cells": 4})
    path.write_text(path.read_text().replace(old, new_text))
    report = check_vehicle(path)
    assert [words in each["message"] for each in report["findings"] if each["fatal"]] == [True]
    assert (report["vehicle"] is None) == ("cells" in old)


def test_px4_takes_a_turned_imu_as_it_is(tmp_path):
    turn = 'float xformOp:rotateZ = 90\nuniform token[] xformOpOrder = ["xformOp:rotateZ"]'
    layer = write(tmp_path / "turned.usda", over("/quad/airframe/Imu", turn))
    assert check_vehicle("quad", layer=layer)["findings"] == []
    told = write(tmp_path / "told.usda", over("/quad/Px4Sitl", 'string[] nexus:params = ["SENS_BOARD_ROT=6"]'))
    assert "SENS_BOARD_ROT would turn them twice" in found(check_vehicle("quad", layer=[layer, told]), fatal=True)


def test_the_motors_are_held_against_a_named_airframe():
    swapped = {"/quad/airframe/rotor_1.nexus:channel": 2, "/quad/airframe/rotor_3.nexus:channel": 0}
    iris = {"px4_sitl.nexus:airframe": "iris"}
    assert check_vehicle("quad", set=iris)["findings"] == []
    assert check_vehicle("quad", set={"px4_sitl.nexus:airframe": "none_iris"})["findings"] == []
    automatic = check_vehicle("quad", set=swapped)
    assert (automatic["flies"], automatic["vehicle"]["in_order"]) == (True, False)
    assert "drives the front right rotor on channel 0" in found(check_vehicle("quad", set=swapped | iris), fatal=True)
    flipped = {"/quad/Physics/rotor_1_joint.physics:localRot" + side: (0, 1, 0, 0) for side in "01"}
    assert "rotor_1: it turns clockwise" in found(check_vehicle("quad", set=flipped | iris), fatal=True)
    assert "four rotors in an X" in found(check_vehicle("hexa", set=iris), fatal=True)


def test_a_drone_with_no_schemas_is_sent_to_the_converter(tmp_path):
    (tmp_path / "d.usda").write_text(
        '#usda 1.0\ndef Cube "d" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {}'
    )
    assert found(check_vehicle(tmp_path / "d.usda"), fatal=True).endswith("`nexus import` write the layer that does")


def test_a_missing_file_is_an_error():
    with pytest.raises(FileNotFoundError):
        check_vehicle("nowhere.usda")
