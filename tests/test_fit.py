"""`nexus fit` recovers the attributes of flights whose truth is known, and says what it can't."""

import functools
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from conftest import ROOT
from fit_flights import DRAG, INERTIA, KD, KDS, MASS, TRUTH, WIND, misses, record, write_csv, write_ulog
from fit_px4 import as_a_real_vehicle_logs, fly_px4
from nexus_uav import Sim
from nexus_uav.fit import solve
from nexus_uav.fit.__main__ import main
from nexus_uav.fit.fitting import Request, fit, read_flight
from nexus_uav.fit.replay import Replay
from nexus_uav.fit.report import describe
from nexus_uav.fit.table import flight_of
from px4_rig import real_px4  # noqa: F401

FITTED = [MASS, INERTIA, KD, DRAG]
CT = "/quad/airframe/rotor_*.nexus:ct"
COMMANDS = ("u0", "u1", "u2", "u3")
read_once = functools.cache(read_flight)


@pytest.fixture(scope="module")
def columns():
    return record(TRUTH | WIND)


@pytest.fixture(scope="module")
def table(columns, tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("fit") / "flight.csv", first_seconds(columns, 10))


def first_seconds(columns, seconds):
    return {name: values[: 250 * seconds + 1] if np.ndim(values) else values for name, values in columns.items()}


def fitted(source, names=FITTED, vehicle="quad", **options):
    """From a file, or from a CSV file's columns."""
    if isinstance(source, Path):
        return fit(Request(source, list(names), {"vehicle": vehicle}, **options))
    path = Path("flight.csv")
    flight = flight_of(path, {name: values.astype(float) for name, values in source.items()})
    return fit(Request(path, list(names), {"vehicle": vehicle}, **options), flight)


@pytest.fixture
def program(tmp_path, monkeypatch, capsys):
    """What the command starts, in this process. It gives the exit code and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = main(["--vehicle=quad", *map("{}={}".format, words[::2], words[1::2])])
        return code, capsys.readouterr()

    return run


def assert_recovers(result, within, truth=TRUTH):
    miss, interval, _ = misses(result, truth)
    assert (np.abs(miss) < np.minimum(interval, within)).all(), describe(result)
    assert np.median(interval) < 0.1, describe(result)


@pytest.mark.hands_over
def test_the_command_writes_a_layer_that_flies(nexus, columns, tmp_path_factory, tmp_path):
    table = write_csv(tmp_path_factory.mktemp("whole") / "flight.csv", columns)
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
    assert "--dt" not in command
    assert nexus(*command[1:], "--controller", "pid", "--waypoint", "1,0,2", cwd=tmp_path).returncode == 0


def test_no_file_is_overwritten_and_a_name_stays_text(program, table, tmp_path):
    (tmp_path / "fit.usda").write_text("mine")
    odd = tmp_path / 'a """ )\nover "quad" (active = false) {} \\ \N{DEGREE SIGN}.csv'
    odd.symlink_to(table)
    words = ("--flight", odd, "--fit", MASS)
    assert "-o fit.usda: it exists already" in program(*words, "-o", "fit.usda")[1].err
    assert "Wrote fit-2.usda" in program(*words)[1].out
    assert (tmp_path / "fit.usda").read_text() == "mine"
    assert float(Sim("quad", scene="empty", layer=tmp_path / "fit-2.usda").describe()[MASS]["value"]) > 1.5


def test_the_printed_command_keeps_what_the_layer_lacks_of_a_setting(program, table):
    _, printed = program(
        "--flight", table, "--fit", MASS, "--fit", KDS[0], "--set", f"{KD}=0.0012", "--to", 9, "--dt", 0.002
    )
    command = shlex.split(printed.out.splitlines()[-1])
    assert [word for word in command if "kd=" in word] == [f"{path}=0.0012" for path in KDS[1:]]
    assert "--dt 0.002" in shlex.join(command)


def test_a_file_with_no_accelerometer_serves(columns):
    assert_recovers(fitted({name: values for name, values in columns.items() if name[0] != "a"}), 0.08)


def test_slow_rows_widen_the_intervals_and_are_blamed(columns):
    result = fitted({name: values[::5] for name, values in columns.items()})
    miss, interval, _ = misses(result)
    assert (np.abs(miss) < interval).all()
    assert re.search(r"leaves these open: .* rows at only 50 Hz", describe(result))
    assert "hardly depends" not in describe(result)


@pytest.mark.parametrize(("rows", "said"), [(4, "16 ms earlier"), (-4, "16 ms later")])
def test_a_skew_of_the_commands_is_fitted(columns, rows, said):
    names = [MASS, INERTIA, "motor.newton:kd", DRAG]
    result = fitted(columns | {name: np.roll(columns[name], rows) for name in COMMANDS}, names, last=16)
    assert np.abs(misses(result)[0][:5]).max() < 0.02
    assert said in describe(result)
    (label,) = re.findall(r"^\S+newton:kd", describe(result), re.MULTILINE)
    described = Sim("quad", scene="empty", controller="pid", set={label: 0.5}).describe()
    assert [described[path]["value"] for path in KDS] == ["0.5"] * 4


@pytest.mark.parametrize(
    ("response", "close"), [(np.exp(-np.arange(60) / 5), 5), (np.ones(11), 3)], ids=["first order", "moving mean"]
)
def test_a_filter_on_the_commands_is_fitted(columns, response, close):
    filtered = {name: np.convolve(columns[name], response / response.sum())[: len(columns[name])] for name in COMMANDS}
    result = fitted(columns | filtered, last=16)
    miss, interval, _ = misses(result)
    assert np.abs(miss[:close]).max() < 0.025
    assert (np.abs(miss) < interval)[result.solution.determined[: len(miss)]].all()
    assert "low-pass filter" in describe(result)


def test_the_mass_stands_though_the_rest_is_wrong_and_only_the_range_in_the_air_counts(columns):
    parked = columns | {"z": np.where((columns["t"] > 12) & (columns["t"] < 15), 0.1, columns["z"])}
    result = fitted(parked, [MASS], first=5, last=25)
    assert_recovers(result, 0.02)
    starts = result.windows.starts
    assert starts.min() >= 5
    assert starts.max() <= 24.6
    assert not ((starts > 11.6) & (starts < 15)).any()


def test_mass_and_thrust_are_not_told_apart(columns):
    result = fitted(columns, [*FITTED, CT], last=16)
    assert result.layer.keys() == set(KDS)
    assert re.search(rf"can't tell these apart: {MASS}.*{re.escape(CT)}", describe(result))


def test_a_hover_gives_the_mass_alone():
    hover = record(TRUTH | {"scene.nexus:turbulence": 0.3}, 25, lively=False, estimator="ekf")
    result = fitted(hover, [*FITTED, "gps.nexus:driftTime"], first=8)
    assert result.layer.keys() == {MASS}
    assert result.layer[MASS] == pytest.approx(1.6, rel=0.02)
    assert re.search(rf"hardly depends on .*{INERTIA} z", describe(result))
    assert "does not depend on /quad/airframe/Gps.nexus:driftTime" in describe(result)


def test_a_vehicle_out_of_balance_is_fitted_with_or_without_its_centre():
    centre = "/quad/airframe.physics:centerOfMass"
    heavy_nose = record(TRUTH | {centre: (0.01, -0.005, 0)}, 20)
    assert fitted(heavy_nose, [*FITTED, centre]).layer[centre] == pytest.approx([0.01, -0.005, 0], abs=0.001)
    result = fitted(heavy_nose)
    assert_recovers(result, 0.08)
    assert centre not in result.layer
    assert f"add --fit {centre}" in describe(result)


def test_a_flight_that_the_model_does_not_explain_is_refused(columns, monkeypatch):
    monkeypatch.setattr(solve, "MOST_STEPS", 6)  # these never settle
    with pytest.raises(ValueError, match=r"does not explain it: .* acceleration .* motors' order"):
        fitted(columns | {"u0": columns["u2"], "u2": columns["u0"]}, last=9)
    with pytest.raises(ValueError, match=r"does not explain it: .* vertical .* not thrusts"):
        fitted(columns | {name: columns[name] ** 2 for name in COMMANDS}, last=9)


def test_a_search_that_fails_is_refused(columns, monkeypatch):
    predict = Replay.predict

    def diverging_past_a_mass(self, trial, *commands):
        return predict(self, trial, *commands) * (np.nan if trial.values.get(MASS, 0) > 1.55 else 1)

    with monkeypatch.context() as patch:
        patch.setattr(Replay, "predict", diverging_past_a_mass)
        with pytest.raises(ValueError, match="the search failed, since the vehicle crashes or diverges"):
            fitted(columns, [MASS], last=9, settings={MASS: 1.54})
    monkeypatch.setattr(solve, "MOST_STEPS", 1)
    with pytest.raises(ValueError, match="the search failed, since it had not settled"):
        fitted(columns, last=9, settings={MASS: 1.6})


def test_lost_windows_are_counted_and_left_out_of_both_errors(columns, monkeypatch):
    """One is lost to the fit, and a wild one that is held out is lost only with the fitted values."""
    fly, compared = Replay.predict, Replay._compared
    lost = np.arange(19)[:, None]
    monkeypatch.setattr(Replay, "_compared", lambda *given: np.where(lost == 0, np.nan, compared(*given)))

    def predict(self, trial, *commands):
        return np.where(lost == 2, np.nan if MASS in trial.values else 1e3, fly(self, trial, *commands))

    monkeypatch.setattr(Replay, "predict", predict)
    result = fitted(columns, [MASS], last=9)
    assert "13 fitted, 4 held out" in describe(result)
    assert "diverges in 2 of the windows" in describe(result)
    assert result.held_out.before.max() < 10


def test_dc_motors_get_the_logged_voltage():
    vehicle = ROOT / "examples/vehicles/dc_quad.usda"
    described = Sim(vehicle, scene="empty", controller="pid").describe()
    truth = {
        path: 1.2 * float(each["value"]) for path, each in described.items() if path.endswith(("resistance", "ct"))
    }
    flight = record(truth | {"battery.nexus:charge": 0.4}, 15, vehicle=vehicle)
    assert_recovers(fitted(flight, ["*.nexus:resistance", "propeller.nexus:ct"], vehicle), 0.02, truth)


@pytest.mark.parametrize(("vehicle", "prim"), [("gimbal", "/quad/Physics/yaw"), ("slung_load", "/quad/parcel")])
def test_a_part_that_moves_is_refused_by_name(columns, vehicle, prim):
    with pytest.raises(ValueError, match=f"{prim}: it moves against the airframe"):
        fitted(columns, [MASS], ROOT / f"examples/vehicles/{vehicle}.usda")


def test_the_intervals_cover_the_truth_in_turbulence():
    """Gusts make misses last for seconds. Errors that took rows as independent would be several times too narrow."""
    weather = TRUTH | WIND | {"scene.nexus:turbulence": 0.4}
    flights = (record(weather, 30, seed, estimator="ekf") for seed in range(10))
    miss, interval, scatter = np.abs(np.array([misses(fitted(flight)) for flight in flights])).transpose(1, 0, 2)
    assert (miss < interval).mean() >= 0.93
    assert (miss < scatter).mean() >= 0.6  # a gust outlasts the jackknife's stretches in so short a flight
    assert (miss < scatter / 4).mean() < 0.6  # nor are they simply wide


@pytest.fixture(scope="module")
def mountain():
    pytest.importorskip("pyulog")
    return record(TRUTH | WIND | {"scene.nexus:geodeticOrigin": (46, 8, 2000)}, 24) | {"altitude": 2000}


def test_a_ulog_is_fitted_in_its_own_air_and_when_cut_short(mountain, tmp_path):
    path = write_ulog(tmp_path / "flight.ulg", mountain)
    whole = fitted(path)
    assert_recovers(whole, 0.05)
    os.truncate(path, path.stat().st_size * 2 // 3 + 5)
    cut = fitted(path)
    assert cut.windows.count == pytest.approx(whole.windows.count * 2 / 3, abs=3)
    assert_recovers(cut, 0.06)


def test_a_touchdown_is_left_out_though_the_estimated_height_has_drifted(mountain, tmp_path):
    early = first_seconds(mountain, 10)
    height = np.interp(early["t"], [1, 2, 6, 8], [0, 4, 4, 0])
    drifted = early | {"z": height + 0.1 * early["t"], "landed": (early["t"] < 0.9) | (early["t"] > 8.5)}
    left_out = read_flight(write_ulog(tmp_path / "drift.ulg", drifted)).left_out
    times = np.array([4, 7.3, 7.8, 8, 8.3])[:, None]
    assert ((left_out[:, 0] < times) & (times < left_out[:, 1] + 1e-9)).any(axis=1).tolist() == [0, 0, 1, 1, 1]


def test_a_ulog_that_cannot_serve_is_refused(mountain, tmp_path):
    path, mountain = tmp_path / "flight.ulg", first_seconds(mountain, 11)
    with pytest.raises(ValueError, match="too few samples of vehicle_attitude"):
        fitted(write_ulog(path, mountain, without=["vehicle_attitude"]))
    with pytest.raises(ValueError, match=r"commands only at 10 Hz.*SDLOG_PROFILE"):
        fitted(write_ulog(path, mountain, motor_stride=25))
    with pytest.raises(ValueError, match="it has 4 motors, and the vehicle 6"):
        fitted(write_ulog(path, mountain), ["propeller.nexus:ct"], "hexa")
    for size in (1000, 100, 16, 10):
        os.truncate(path, size)
        with pytest.raises(ValueError, match=r"flight\.ulg: it (is a damaged ULog|has too few samples)"):
            fitted(path)


@pytest.mark.usefixtures("real_px4")
def test_px4s_default_topics_give_mass_inertia_lag_and_drag(tmp_path):
    pytest.importorskip("pyulog")
    log = as_a_real_vehicle_logs(fly_px4(tmp_path / "run", TRUTH | WIND, 60), tmp_path / "default.ulg")
    assert_recovers(fitted(log), [0.01, 0.04, 0.04, 0.02, 0.06, 0.04, 0.04, 0.08])


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--fit", "/quad/airframe.mass"), f"did you mean {MASS}?"),
        (("--fit", "battery.nexus:cells"), "it is fixed at build"),
        (("--fit", "body.physics:mass"), "the vehicle has several, which differ"),
        (("--fit", "propeller.nexus:aeroH"), "it starts at 0"),
        (("--fit", "motor.newton:maxEffort"), "starts with no limit"),
        (("--fit", KD, "--fit", KDS[0]), "it is named twice"),
        (("--fit", "gps.nexus:driftTime", "--set", f"{MASS}=1.6", "--to", 9), "it determines none of those"),
        (("--fit", KD, "--set", f"{MASS}=1", "--to", 9), "does not explain it"),
        (("--fit", MASS, "--set", "scene.nexus:turbulence=1"), "simulated gusts would not be those of the flight"),
        (("--fit", MASS, "--set", f"{MASS}=-1"), "make it positive"),
        (("--fit", MASS, "--from", 8), "it runs from 0.0 to 10.0 s"),
        (("--fit", MASS, "--window", 0), "--window 0: that is out of range"),
        (("--fit", MASS, "-o", "fit.usdc"), "a layer is written as text"),
    ],
)
def test_a_wrong_request_gets_one_line(program, table, tmp_path, monkeypatch, words, said):
    monkeypatch.setattr("nexus_uav.fit.fitting.read_flight", read_once)
    code, printed = program("--flight", table, *words)
    assert (code, printed.err.count("\n")) == (1, 1), printed.err
    assert said in printed.err
    assert not list(tmp_path.iterdir())


@pytest.mark.hands_over
def test_the_command_passes_on_the_line_and_the_code(nexus, table):
    for words, code, said in ((("--fit", MASS, "--window", 0), 1, "--window 0: that"), ((), 2, "--fit: is missing")):
        done = nexus("fit", "--vehicle", "quad", "--flight", table, *words)
        assert (done.returncode, done.stderr.count("\n")) == (code, 1), done.stderr
        assert said in done.stderr


def test_a_fault_of_the_programs_own_is_not_told_as_the_users(program, table, monkeypatch):
    monkeypatch.setattr("nexus_uav.fit.fitting.read_flight", lambda path: np.linalg.inv(np.zeros((2, 2))))
    with pytest.raises(np.linalg.LinAlgError):
        program("--flight", table, "--fit", MASS)
