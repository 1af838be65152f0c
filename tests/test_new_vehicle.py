"""`nexus new vehicle`: what it writes is what was asked for, and flies."""

import math
import shlex

import numpy as np
import pytest
from pxr import Sdf

import px4_rig
from data_sheets import EXTREMES, LIMITS, SPACINGS, TRIP, USUAL, draw, generate, new
from nexus_uav import check_vehicle

real_px4 = px4_rig.real_px4
STEADY = ("--set", "gps.nexus:drift=0,0,0", "--set", "baro.nexus:drift=0")


def assert_flew(flight, within):
    assert flight.stats["control_steps"] < 30000
    assert flight.stats["final_position"][:2] == pytest.approx((10, -6), abs=within)
    assert flight.done.stderr == ""


@pytest.mark.parametrize("seed", [*range(8), *(pytest.param(seed, marks=pytest.mark.extras) for seed in range(8, 80))])
def test_each_vehicle_of_the_range_is_as_asked_and_flies(tmp_path, fly, seed):
    sheet, _ = generate(tmp_path / "v.usda", seed)
    flight = fly(*TRIP, "--max-steps", 30000, vehicle=tmp_path / "v.usda")
    assert_flew(flight, 0.1)
    vehicle = check_vehicle(tmp_path / "v.usda")["vehicle"]
    assert (vehicle["layout"], vehicle["in_order"]) == (sheet["layout"], True)
    assert (vehicle["mass"], vehicle["span"]) == pytest.approx((sheet["mass"], 2 * sheet["arm"]), rel=1e-4)
    if "thrust_to_weight" in sheet:
        assert vehicle["thrust_to_weight"] == pytest.approx(sheet["thrust_to_weight"], rel=0.005)
    else:
        rpm = vehicle["rotors"][0]["reachable_speed"] * 30 / math.pi
        assert rpm == pytest.approx(0.75 * sheet["kv"] * 3.7 * sheet["cells"], rel=0.005)


def test_most_draws_are_accepted_from_end_to_end(tmp_path):
    """Or a fault that refuses a whole kind of vehicle would only make `generate` draw again."""
    rng = np.random.default_rng(0)
    sheets = [draw(rng, layout) for layout in list(SPACINGS) * 4]
    errors = [new(tmp_path / f"v{i}.usda", **sheet).error for i, sheet in enumerate(sheets)]
    assert [error for error in errors if error and not any(words in error for words in LIMITS)] == []
    taken = [sheet for sheet, error in zip(sheets, errors, strict=True) if not error]
    assert len(taken) >= len(sheets) / 2
    for motors in ("kv", "thrust_to_weight"):
        masses = [sheet["mass"] for sheet in taken if motors in sheet]
        assert (min(masses) < 0.2, max(masses) > 5) == (True, True)


@pytest.mark.extras
@pytest.mark.usefixtures("real_px4")
@pytest.mark.parametrize("case", [*EXTREMES, *SPACINGS])
def test_each_layout_and_the_extremes_fly_under_px4(tmp_path, fly, case):
    assert new(tmp_path / "v.usda", **EXTREMES.get(case, USUAL | {"layout": case, "arm": 0.35})).code == 0
    assert_flew(fly(*TRIP, *STEADY, "--max-steps", 30000, vehicle=tmp_path / "v.usda", controller=None), 0.5)


@pytest.mark.hands_over
@pytest.mark.parametrize("px4", [False, True])
def test_the_commands_that_it_prints_work(nexus, tmp_path, request, px4):
    if px4:
        request.getfixturevalue("real_px4")
    sheet = shlex.split("--mass 1500g --wheelbase 450mm --prop 10x4.5 --kv 920KV --cells 4S --capacity 5000mAh")
    done = nexus("new", "vehicle", "my 'drone'", *sheet, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    check, under_pid, under_px4 = (shlex.split(line)[1:] for line in done.stdout.splitlines()[-3:])
    assert "No mistakes found" in nexus(*check, cwd=tmp_path).stdout
    assert "2 of 2 reached" in nexus(*(under_px4 if px4 else under_pid), cwd=tmp_path).stdout


def test_the_quad_has_px4s_motor_order_and_says_what_it_estimated(tmp_path):
    new(tmp_path / 'a "1".usda', **USUAL)
    rotors = check_vehicle(tmp_path / 'a "1".usda')["vehicle"]["rotors"]
    signs = [(*np.sign(rotor["position"][:2]), rotor["spin"]) for rotor in rotors]  # forward and right
    assert signs == [(1, 1, "ccw"), (-1, -1, "ccw"), (1, -1, "cw"), (-1, 1, "cw")]
    layer = Sdf.Layer.OpenAsAnonymous(str(tmp_path / 'a "1".usda'))
    assert layer.GetAttributeAtPath("/Rotor.nexus:ct").comment.startswith("Estimated: ")
    assert layer.GetAttributeAtPath("/Rotor.nexus:radius").comment == ""
    assert not any(layer.GetCompositionAssetDependencies())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"mass": 1500}, "write 1500g"),
        ({"mass": 27, "arm": 0.04, "prop": "46mm"}, "write 27g"),
        ({"mass": "1,5"}, "a point for decimals"),
        ({"mass": "nan"}, "can't be read"),
        ({"arm": 225}, "write 225mm"),
        ({"arm": 0.15}, "arms of 0.18 m or more"),
        ({"arm": 2}, "hardly yaw"),
        ({"prop": 1045}, "10x4.5"),
        ({"prop": "10x45"}, "its pitch"),
        ({"layout": "tri"}, "quad-x, quad-plus"),
        ({"thrust_to_weight": 1.1}, "from 1.4 to 15"),
        ({"thrust_to_weight": None}, "--thrust-to-weight 2.5 (or --kv"),
        ({"thrust_to_weight": None, "kv": 920}, "add --cells"),
        ({"thrust_to_weight": None, "kv": 300, "cells": 3}, "give a Kv of 70"),
        ({"kv": 920, "cells": 3}, "keep one"),
        ({"cells": 14.8}, "no count"),
        ({"capacity": 5000}, "write 5000mAh"),
        ({"capacity": 100}, "outweigh"),
        ({"capacity": 0.2}, "would hold a hover for"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(tmp_path, flags, words):
    told = new(tmp_path / "v.usda", **USUAL | flags)
    assert told.code == 1
    assert words in told.error
    assert told.error.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "v.usda").write_text("mine")
    (tmp_path / "link.usda").symlink_to("nowhere")
    assert "exists already" in new(tmp_path / "v.usda", **USUAL).error
    assert "exists already" in new(tmp_path / "link.usda", **USUAL).error
    assert (tmp_path / "v.usda").read_text() == "mine"


@pytest.mark.hands_over
def test_a_name_beside_an_output_is_taken(nexus, tmp_path):
    sheet = "--mass 1.5 --arm 225mm --prop 10x4.5 --thrust-to-weight 2".split()  # noqa: SIM905
    done = nexus("new", "vehicle", "drone", *sheet, "-o", "mine.usda", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [path.name for path in tmp_path.glob("*.usda")] == ["mine.usda"]
