"""Checks, events and verdicts, against the histories of the flights that they judged."""

import csv
from statistics import NormalDist

import numpy as np
import pytest

import scenario_rig
import test_installed
from packages import schema
from scenario_rig import HOP, NO_CRASH, POSE
from usd_text import write

judge = scenario_rig.judge
HOVER = "vehicle: quad\ncontroller: pid\nduration: 8\n"
DEAD = "{/quad/Physics/*.nexus:efficiency: 0}"
KEEP = "checks: {height_below: 0.5}\n"  # it fails, so the run is kept


def tilts(pose):
    x, y = pose["orientation"][:, 0].astype(float), pose["orientation"][:, 1].astype(float)
    return np.degrees(np.arccos(np.clip(2 * (x * x + y * y) - 1, -1, 1)))


def arrival(run):
    reached = run["guidance/Guidance/reached"]
    return reached["t"][reached["reached"] == 3][0]


def touchdown(run):
    heights = positions(run)[:, 2]
    return -run[POSE]["linear_velocity"][np.flatnonzero(heights > heights[-1] + 0.005)[-1], 2]


def positions(run):
    return run[POSE]["position"]


CHECKS = [
    ("arrives_within", "20 s", "5 s", "arrival", arrival),
    ("ends_within", "0.2 m", "0.0000001", "miss", lambda run: np.hypot(*(positions(run)[-1, :2] - (6, 0)))),
    (
        "ends_within",
        "{distance: 1, of: [6, 0, 0]}",
        "{distance: 1, of: [6, 0, 2]}",
        "miss",
        lambda run: np.linalg.norm(positions(run)[-1] - (6, 0, 2)),
    ),
    ("lands_softer_than", "1 m/s", "0.1", "touchdown", touchdown),
    (
        "stays_inside",
        "{min: [-1, -1, -.inf], max: [7, 1, 3]}",
        "{min: [-1, -1, -1], max: [5, 1, 3]}",
        "outside",
        lambda run: positions(run)[:, 0].max() - 5,
    ),
    ("tilt_below", "45 deg", "10", "tilt", lambda run: tilts(run[POSE]).max()),
    ("speed_below", "9", "2 m/s", "speed", lambda run: np.linalg.norm(run[POSE]["linear_velocity"], axis=1).max()),
    ("height_below", "3", "1.5 m", "height", lambda run: positions(run)[:, 2].max()),
    ("distance_below", "7", "5", "distance", lambda run: np.hypot(*positions(run)[:, :2].T).max()),
    (
        "battery_above",
        "0.9",
        "99.9%",
        "battery",
        lambda run: run["vehicle/actuators/battery/battery"]["remaining"].min(),
    ),
]


@pytest.mark.parametrize(("key", "loose", "tight", "metric", "truth"), CHECKS, ids=[each[0] for each in CHECKS])
def test_a_check_passes_a_flight_that_keeps_it_and_fails_one_that_breaks_it(judge, key, loose, tight, metric, truth):
    assert judge(f"{HOP}checks:\n  {key}: {loose}").verdict == "pass"
    failed = judge(f"{HOP}checks:\n  {key}: {tight}")
    assert failed.verdict == "fail"
    assert failed.reason.startswith(f"s0.yaml:6: {key}")
    assert failed.metric(metric) == pytest.approx(truth(failed), rel=0.1 if metric == "touchdown" else 1e-4, abs=1e-6)


@pytest.mark.parametrize("check", ["no_crash: true", "height_below: 50"])
def test_a_crash_fails_whether_it_is_checked_or_not(judge, check):
    run = judge(f"{HOVER}start: [0, 0, 5]\nevents: [{{at: 0, set: {DEAD}}}]\nchecks: {{{check}}}")
    assert run.verdict == "fail"
    assert "no_crash: it crashed" in run.reason
    assert 8 < run.metric("impact") < np.sqrt(2 * 9.81 * 5)


def test_a_landing_needs_a_flight_before_it_and_the_ground_after(judge):
    for more in ("", f"events: [{{at: 0, set: {DEAD}}}]\n"):
        run = judge(f"{HOVER}{more}checks: {{lands_softer_than: 3}}")
        assert run.verdict == "fail"
        assert "did not end in a landing" in run.reason


ROUNDS = "vehicle: quad\ncontroller: pid\nwaypoints: [[0, 0, 20], [3, 0, 20]]\nrepeat: true\nduration: 15\n"
HOLD = ROUNDS.replace("repeat: true", "set: {mission.nexus:finalHold: 99}")


@pytest.mark.parametrize(
    ("flight", "event", "words"),
    [
        (HOVER, f"at: 0, set: {DEAD}", "never left the ground"),
        (ROUNDS, "at: 0, set: {/quad/airframe.physics:mass: 40}", "never left the ground"),
        (ROUNDS, "at: 0, set: {scene.nexus:wind: [-25, 0, 0]}", "not finished one lap"),
        (ROUNDS, f"at: 13.5, set: {DEAD}", "it was falling"),
        (HOLD, f"at: 13.5, set: {DEAD}", "it was falling"),
        (HOLD.replace("99", "1.5"), f"when: waypoint >= 2, set: {DEAD}", "it was falling"),
        (HOVER, f"when: height > 0.35, set: {DEAD}", "far under its setpoint"),
    ],
)
def test_a_flight_that_lasts_has_not_passed_unless_it_flies(judge, flight, event, words):
    run = judge(flight + NO_CRASH, f"{flight}events: [{{{event}}}]\n{NO_CRASH}")
    assert run.verdicts == ["pass", "error"], run.done.stdout
    assert words in run.done.stdout


def test_a_scenario_may_expect_no_take_off(judge):
    grounded = "checks: {stays_grounded: true}"
    run = judge(HOVER + grounded, f"{ROUNDS}events: [{{at: 0, set: {DEAD}}}]\n{grounded}")
    assert run.verdicts == ["fail", "pass"]
    heights = positions(run)[:, 2]
    assert run.metric("lift_off") == pytest.approx(run[POSE]["t"][np.argmax(heights > heights[0] + 0.2)], abs=0.01)


def test_a_sensors_fault_is_flown_where_an_estimator_reads_it(judge):
    jump = "estimator: ekf\nevents: [{at: 1, set: {gps.nexus:silent: 1}}]\n"
    assert judge(HOVER + jump + NO_CRASH).verdict == "pass"


def test_a_mission_that_cannot_go_on_fails(judge):
    stalls = f"set: {{mission.nexus:stallTime: 2}}\nevents: [{{at: 0, set: {DEAD}}}]\n"
    for more, words in ((stalls, "stalled"), ("set: {mission.nexus:fenceMax: [3, 9, 9]}\n", "geofence")):
        run = judge(HOP + more + NO_CRASH)
        assert (run.verdict, words in run.reason) == ("fail", True)


def test_a_flight_that_times_out_has_no_verdict_unless_a_check_has_failed(judge):
    short = HOP.replace("30", "4")
    run = judge(f"{short}checks: {{ends_within: 50, lands_softer_than: 9}}")
    assert run.verdict == "error"
    assert run.reason.startswith("s0.yaml:4: the mission had not finished by 4 s")
    assert run[POSE]["t"][-1] == pytest.approx(4)
    late = judge(f"{short}checks: {{arrives_within: 4}}")
    assert (late.verdict, "did not reach" in late.reason) == ("fail", True)


def test_a_flight_that_diverges_has_no_verdict(judge):
    run = judge(f"{HOVER}events: [{{at: 2, set: {{scene.nexus:wind: [1e30, 0, 0]}}}}]\n{NO_CRASH}")
    assert (run.verdict, "diverged" in run.reason) == ("error", True)


@pytest.mark.parametrize("moment", ["at: 29", "when: height > 50", "when: height > 1, after: 29"])
def test_an_event_that_never_fires_leaves_no_verdict_unless_it_is_optional(judge, moment):
    def scenario(more):
        return f"{HOP}events:\n- {{{moment}, set: {{scene.nexus:temperature: 5}}{more}}}\n{NO_CRASH}"

    run = judge(scenario(""))
    assert run.verdict == "error"
    assert run.reason.startswith("s0.yaml:6: the event had not fired")
    assert judge(scenario(", optional: true")).verdict == "pass"


CONDITIONS = {
    "time >= 2": lambda run: run[POSE]["t"] >= 2,
    "height > 1.5 m": lambda run: positions(run)[:, 2] > 1.5,
    "x > 2 and y < 1": lambda run: positions(run)[:, 0] > 2,
    "speed > 2.5": lambda run: np.linalg.norm(run[POSE]["linear_velocity"], axis=1) > 2.5,
    "climb < -0.3 and distance>5": lambda run: (run[POSE]["linear_velocity"][:, 2] < -0.3) & (positions(run)[:, 0] > 5),
    "tilt > 10 deg": lambda run: tilts(run[POSE]) > 10,
    "waypoint >= 2": lambda run: run["guidance/Guidance/reached"]["reached"] >= 2,
    "battery < 99.8%": lambda run: run["vehicle/actuators/battery/battery"]["remaining"] < 0.998,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_an_event_acts_in_the_tick_after_its_conditions_first_hold(judge, condition):
    run = judge(f"{HOP}events:\n- when: {condition}\n  set: {{scene.nexus:wind: [0, 1, 0]}}\n{KEEP}")
    assert np.argmax(run["scene/air/air"]["wind"][:, 1] == 1) == np.argmax(CONDITIONS[condition](run)) + 1 > 1


def test_a_conditional_event_gives_the_bits_of_a_timed_change(judge, fly):
    run = judge(f"{HOP}events:\n- {{when: height > 1, after: 0.5, set: {{/quad/airframe.physics:mass: 1.8}}}}\n{KEEP}")
    time = run[POSE]["t"][np.argmax(positions(run)[:, 2] > 1)] + 0.5
    mission = [word for point in ("0,0,2", "6,0,2", "6,0,0") for word in ("--waypoint", point)]
    timed = fly(*mission, "--record", "--at", f"{time:.3f}:/quad/airframe.physics:mass=1.8")
    assert run[POSE].tobytes() == timed[POSE].tobytes()


def test_the_change_that_acted_last_stands_in_whatever_order_they_are_written(judge):
    moments = ["when: time >= 4", "at: 3", "when: time >= 1", "at: 5", "when: time >= 2"]
    events = "".join(f"- {{{each}, set: {{scene.nexus:wind: [0, {each[-1]}, 0]}}}}\n" for each in moments)
    air = judge(f"{HOVER}events:\n{events}{KEEP}")["scene/air/air"]
    assert list(air["wind"][125:1500:250, 1]) == [0, 1, 2, 3, 4, 5]


def test_a_vehicle_of_several_limbs_is_judged_by_its_base(judge):
    vehicle = scenario_rig.ROOT / "examples/vehicles/gimbal.usda"
    run = judge(HOP.replace("quad", str(vehicle)) + "checks: {lands_softer_than: 2, tilt_below: 5}")
    assert run.metric("tilt") == pytest.approx(tilts(run[POSE]).max(), rel=1e-4)
    assert "lands_softer_than" not in run.reason


def test_files_count_from_the_scenario(judge, tmp_path):
    write(tmp_path / "heavy.usda", 'over "quad" {\nover "airframe" {\nfloat physics:mass = 2\n}\n}')
    (tmp_path / "beside.yaml").write_text(f"{HOVER}layers: [heavy.usda]\nchecks: {{battery_above: 0.9999}}")
    light = judge(f"{HOVER}checks: {{battery_above: 0.9999}}")
    assert judge(tmp_path / "beside.yaml").metric("battery") < light.metric("battery") - 1e-3


@pytest.mark.hands_over
def test_a_file_under_set_counts_from_the_scenario(judge, site, tmp_path):
    site.install("mine", {"HoverAPI": schema("Controller", test_installed.ATTRIBUTES)}, test_installed.CODE)
    layer = test_installed.pilot(site)[1]
    (tmp_path / "near.csv").touch()
    text = f"vehicle: quad\nlayers: {layer}\nduration: 1\nset: {{/quad/Pilot.nexus:table: near.csv}}\n{NO_CRASH}"
    (tmp_path / "s.yaml").write_text(text)
    assert f"('table', '{tmp_path}/near.csv')" in judge(tmp_path / "s.yaml").done.stdout


# ---- Distributions ----

MASS, WIND = "/quad/airframe.physics:mass", "/empty/PhysicsScene.nexus:wind"


@pytest.fixture
def draws(fly):
    def run(*variations, worlds=4000, first=0):
        flags = [f"--vary={each}" for each in variations]
        flight = fly(*flags, "--worlds", worlds, "--first-world", first, "--max-steps", 1, "--record")
        with (flight.folder / "worlds.csv").open() as file:
            rows = list(csv.DictReader(file))
        return {key: np.array([float(row[key]) for row in rows]) for key in rows[0] if key[0] == "/"}

    return run


def test_draws_follow_their_distributions(draws):
    table = draws(
        f"{WIND}=normal(1,2,0:0.5,3,0)", f"{MASS}=log_uniform(0.1:1)", "scene.nexus:gust=choice(1,2,3:4,5,6:0)"
    )
    north, west = table[f"{WIND}[0]"], table[f"{WIND}[1]"]
    assert (north.mean(), north.std(), west.std()) == pytest.approx((1, 0.5, 3), rel=0.04)
    assert np.mean(np.abs(north - 1) < 0.5) == pytest.approx(0.683, abs=0.025)
    assert abs(np.corrcoef(north, west)[0, 1]) < 0.05
    assert not table[f"{WIND}[2]"].any()
    assert np.quantile(np.log10(table[MASS]), [0, 0.25, 0.5, 1]) == pytest.approx([-1, -0.75, -0.5, 0], abs=0.025)
    gusts = np.stack([table[f"/empty/PhysicsScene.nexus:gust[{i}]"] for i in range(3)], axis=1)
    values, counts = np.unique(gusts, axis=0, return_counts=True)
    assert values.tolist() == [[0, 0, 0], [1, 2, 3], [4, 5, 6]]
    assert counts == pytest.approx(4000 / 3, rel=0.08)


@pytest.mark.parametrize(("low", "high"), [(1, 2), (1.5, 5.5), (1.49, 1.51)])
def test_a_normal_draw_is_truncated_at_its_ends(draws, low, high):
    masses = draws(f"{MASS}=normal(1.5:1:{low}:{high})")[MASS]
    cdf = NormalDist(1.5, 1).cdf
    shares = np.sort([(cdf(each) - cdf(low)) / (cdf(high) - cdf(low)) for each in masses])
    assert np.abs(shares - np.linspace(0, 1, len(shares))).max() < 0.03  # Kolmogorov's bound, at one in a thousand


@pytest.mark.parametrize("first", [0, 2**32 - 30])
def test_worlds_go_through_the_grids_by_their_numbers(draws, first):
    table = draws(f"{MASS}=grid(1:1.5:2)", f"{WIND}=grid(0:1:2:3:4)", worlds=30, first=first)
    numbers = np.arange(first, first + 30)
    assert list(table[MASS]) == list(1 + numbers % 3 / 2)
    assert list(table[f"{WIND}[0]"]) == list(numbers // 3 % 5)


def test_a_test_flies_every_point_of_a_grid_and_keeps_the_first_that_fails(judge):
    vary = f"vary:\n  {MASS}: {{grid: [1, 2], steps: 5}}\n  battery.nexus:charge: {{grid: [1, 0.9, 0.8, 0.7, 0.2]}}\n"
    run = judge(f"{HOVER}{vary}checks: {{battery_above: 0.5}}")
    assert run.verdict == "fail"
    assert "20 of 25 flights passed" in run.done.stdout
    assert run.metric("world") == 20
    assert run["vehicle/actuators/battery/battery"]["remaining"].min() == pytest.approx(run.metric("battery"))
