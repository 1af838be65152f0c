"""`nexus fit` recovers the attributes of flights whose truth is known, and says what it can't."""

import os
import re
import shlex

import numpy as np
import pytest

from conftest import ROOT
from fit_flights import DRAG, INERTIA, KD, KDS, MASS, TRUTH, WIND, misses, record, write_csv, write_ulog
from fit_px4 import as_a_real_vehicle_logs, fly_px4
from nexus_uav import Sim
from nexus_uav.fit.fitting import Request, fit
from nexus_uav.fit.report import describe
from px4_rig import real_px4  # noqa: F401

FITTED = [MASS, INERTIA, KD, DRAG]
CT = "propeller.nexus:ct"


@pytest.fixture(scope="module")
def columns():
    return record(TRUTH | WIND)


@pytest.fixture(scope="module")
def table(columns, tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("fit") / "flight.csv", columns)


def fitted(path, names=FITTED, vehicle="quad", **options):
    return fit(Request(path, list(names), {"vehicle": vehicle}, **options))


def assert_recovers(result, within, truth=TRUTH):
    miss, interval, _ = misses(result, truth)
    assert (np.abs(miss) < np.minimum(interval, within)).all(), describe(result)
    assert np.median(interval) < 0.1, describe(result)


def test_the_command_writes_a_layer_that_flies(nexus, table, tmp_path):
    start = ("--set", "drag.nexus:dragArea=0.1,0.1,0.01", "--set", "battery.nexus:avionicsPower=8")
    done = nexus(
        "fit", "--vehicle", "quad", "--flight", table, "--fit", MASS, INERTIA, "--fit", KD, DRAG, *start, cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    value, interval = map(float, re.search(r"physics:mass +1.36 +(\S+) \+- (\S+) +kg", done.stdout).groups())
    assert abs(value - 1.6) < interval < 0.02
    before, after = map(float, re.search(r"roll acceleration \S+ +(\S+) +(\S+)", done.stdout).groups())
    assert after < before / 30

    described = Sim("quad", scene="empty", controller="pid", layer=tmp_path / "fit.usda").describe()
    for path, truth in TRUTH.items():
        assert np.array(described[path]["value"].split(","), float) == pytest.approx(truth, rel=0.05)
    assert described["/empty/PhysicsScene.nexus:wind"]["value"] == "0,0,0"
    command = shlex.split(done.stdout.splitlines()[-1])
    assert start[3] in command
    assert start[1] not in command
    assert nexus(*command[1:], "--controller", "pid", "--waypoint", "1,0,2", cwd=tmp_path).returncode == 0


def test_no_file_is_overwritten_and_a_name_stays_text(nexus, table, tmp_path):
    (tmp_path / "fit.usda").write_text("mine")
    odd = tmp_path / 'a """ )\nover "quad" (active = false) {} \\ \N{DEGREE SIGN}.csv'
    odd.symlink_to(table)
    words = ("fit", "--vehicle", "quad", "--flight", odd, "--fit", MASS)
    assert "-o fit.usda: it exists already" in nexus(*words, "-o", "fit.usda", cwd=tmp_path).stderr
    assert "Wrote fit-2.usda" in nexus(*words, cwd=tmp_path).stdout
    assert (tmp_path / "fit.usda").read_text() == "mine"
    assert float(Sim("quad", scene="empty", layer=tmp_path / "fit-2.usda").describe()[MASS]["value"]) > 1.5


def test_a_file_with_no_accelerometer_serves(columns, tmp_path):
    without = {name: values for name, values in columns.items() if name[0] != "a"}
    assert_recovers(fitted(write_csv(tmp_path / "mocap.csv", without)), 0.08)


def test_the_mass_stands_though_the_rest_is_wrong(table):
    assert_recovers(fitted(table, [MASS]), 0.02)


def test_slow_rows_widen_the_interval_of_the_lag(columns, tmp_path):
    miss, interval, _ = misses(fitted(write_csv(tmp_path / "50 Hz.csv", {k: v[::5] for k, v in columns.items()})))
    assert (np.abs(miss) < interval).all()


def test_only_the_range_in_the_air_counts(columns, tmp_path):
    parked = columns | {"z": np.where((columns["t"] > 12) & (columns["t"] < 15), 0.1, columns["z"])}
    starts = fitted(write_csv(tmp_path / "parked.csv", parked), [MASS], first=5, last=25).windows.starts
    assert starts.min() >= 5
    assert starts.max() <= 24.6
    assert not ((starts > 11.6) & (starts < 15)).any()


def test_mass_and_thrust_are_not_told_apart(table):
    result = fitted(table, [*FITTED, CT])
    assert result.layer.keys() == set(KDS)
    assert re.search(rf"can't tell these apart: {MASS}.*{CT}", describe(result))


def test_a_hover_gives_the_mass_alone(tmp_path):
    hover = record(TRUTH | {"scene.nexus:turbulence": 0.3}, 25, lively=False, estimator="ekf")
    result = fitted(write_csv(tmp_path / "hover.csv", hover), [*FITTED, "gps.nexus:driftTime"], first=8)
    assert result.layer.keys() == {MASS}
    assert result.layer[MASS] == pytest.approx(1.6, rel=0.02)
    assert re.search(rf"hardly depends on .*{INERTIA} z.*gps.nexus:driftTime", describe(result))


def test_a_vehicle_out_of_balance_is_fitted_with_or_without_its_centre(tmp_path):
    centre = "/quad/airframe.physics:centerOfMass"
    path = write_csv(tmp_path / "heavy nose.csv", record(TRUTH | {centre: (0.01, -0.005, 0)}))
    assert fitted(path, [*FITTED, centre]).layer[centre] == pytest.approx([0.01, -0.005, 0], abs=0.001)
    result = fitted(path)
    assert_recovers(result, 0.08)
    assert centre not in result.layer
    assert f"add --fit {centre}" in describe(result)


def test_motors_in_the_wrong_order_give_no_inertia(columns, tmp_path):
    result = fitted(write_csv(tmp_path / "order.csv", columns | {"u0": columns["u2"], "u2": columns["u0"]}))
    miss, interval, _ = misses(result)
    assert (np.abs(miss) < interval)[result.solution.determined[:8]].all(), describe(result)
    assert INERTIA not in result.layer
    assert "Check the motors' order" in describe(result)


def test_dc_motors_get_the_logged_voltage(tmp_path):
    vehicle = ROOT / "examples/vehicles/dc_quad.usda"
    described = Sim(vehicle, scene="empty", controller="pid").describe()
    truth = {
        path: 1.2 * float(each["value"]) for path, each in described.items() if path.endswith(("resistance", "ct"))
    }
    path = write_csv(tmp_path / "dc.csv", record(truth | {"battery.nexus:charge": 0.4}, vehicle=vehicle))
    assert_recovers(fitted(path, ["*.nexus:resistance", CT], vehicle), 0.02, truth)


def test_a_vehicle_with_moving_joints_is_refused(table):
    with pytest.raises(ValueError, match="it has joints that move"):
        fitted(table, [MASS], ROOT / "examples/vehicles/gimbal.usda")


def test_the_intervals_cover_the_truth_in_turbulence(tmp_path):
    """Gusts make misses last for seconds. Errors that took rows as independent would be several times too narrow."""
    weather = TRUTH | WIND | {"scene.nexus:turbulence": 0.4}
    flights = (write_csv(tmp_path / "gusty.csv", record(weather, 30, seed, estimator="ekf")) for seed in range(10))
    miss, interval, scatter = np.abs(np.array([misses(fitted(path)) for path in flights])).transpose(1, 0, 2)
    assert (miss < interval).mean() >= 0.93
    assert (miss < scatter).mean() >= 0.6  # a gust outlasts the jackknife's stretches in so short a flight
    assert (miss < scatter / 4).mean() < 0.6  # nor are they simply wide


@pytest.fixture(scope="module")
def mountain():
    pytest.importorskip("pyulog")
    return record(TRUTH | WIND | {"scene.nexus:geodeticOrigin": (46, 8, 2000)}) | {"altitude": 2000}


def test_a_ulog_is_fitted_in_its_own_air_and_when_cut_short(mountain, tmp_path):
    path = write_ulog(tmp_path / "flight.ulg", mountain)
    whole = fitted(path)
    assert_recovers(whole, 0.05)
    os.truncate(path, path.stat().st_size * 2 // 3 + 5)
    cut = fitted(path)
    assert cut.windows.count == pytest.approx(whole.windows.count * 2 / 3, abs=3)
    assert_recovers(cut, 0.06)


def test_a_ulog_that_cannot_serve_is_refused(mountain, tmp_path):
    path = tmp_path / "flight.ulg"
    with pytest.raises(ValueError, match="too few samples of vehicle_attitude"):
        fitted(write_ulog(path, mountain, without=["vehicle_attitude"]))
    with pytest.raises(ValueError, match=r"commands only at 10 Hz.*SDLOG_PROFILE"):
        fitted(write_ulog(path, mountain, motor_stride=25))
    with pytest.raises(ValueError, match="it has 4 motors, and the vehicle 6"):
        fitted(write_ulog(path, mountain), [CT], "hexa")
    for size in (10, 16, 100, 1000):
        os.truncate(write_ulog(path, mountain), size)
        with pytest.raises(ValueError, match=r"flight\.ulg: it (is a damaged ULog|has too few samples)"):
            fitted(path)


@pytest.mark.usefixtures("real_px4")
def test_px4s_default_topics_give_mass_inertia_lag_and_drag(tmp_path):
    pytest.importorskip("pyulog")
    log = as_a_real_vehicle_logs(fly_px4(tmp_path / "run", TRUTH | WIND, 60), tmp_path / "default.ulg")
    assert_recovers(fitted(log), [0.01, 0.04, 0.04, 0.02, 0.06, 0.04, 0.04, 0.08])


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (("--fit", "/quad/airframe.mass"), 1, f"did you mean {MASS}?"),
        (("--fit", "battery.nexus:cells"), 1, "it is fixed at build"),
        (("--fit", "body.physics:mass"), 1, "the vehicle has several, which differ"),
        (("--fit", "propeller.nexus:aeroH"), 1, "it starts at 0"),
        (("--fit", "motor.newton:maxEffort"), 1, "starts with no limit"),
        (("--fit", KD, KDS[0]), 1, "it is named twice"),
        (("--fit", "gps.nexus:driftTime"), 1, "it determines none of those"),
        (("--fit", MASS, "--from", 28), 1, "it runs from 0.0 to 30.0 s"),
        (("--fit", MASS, "--window", 0), 1, "--window 0: that is out of range"),
        (("--fit", MASS, "-o", "fit.usdc"), 1, "a layer is written as text"),
        ((), 2, "--fit: is missing"),
    ],
)
def test_a_wrong_request_gets_one_line(nexus, table, tmp_path, words, code, said):
    done = nexus("fit", "--vehicle", "quad", "--flight", table, *words, cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1), done.stderr
    assert said in done.stderr
    assert not list(tmp_path.iterdir())
