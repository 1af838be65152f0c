"""Scenarios under PX4: its checks through its fake, and the bundled suite under the real one."""

import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import px4_rig
import scenario_rig
from px4_rig import FAKE
from scenario_rig import EXAMPLES, NO_CRASH, PX4
from waiting import until

judge, own_network, real_px4, autopilot = scenario_rig.judge, px4_rig.own_network, px4_rig.real_px4, px4_rig.autopilot
pytestmark = pytest.mark.usefixtures("own_network")
FAILSAFE = "px4_params: {FAKE_FAILSAFE_AT: 6}\n"
EXPECTED = f"{FAILSAFE}checks:\n  px4_failsafe: has come\n"

CASES = [
    ("checks: {px4_enters: Mission, no_px4_warning: true, arrives_within: 30}", "pass", ""),
    ("checks: {px4_enters: RTL}", "fail", "5: px4_enters RTL: PX4's modes while armed were Mission"),
    ("checks: {arrives_within: 3}", "fail", "5: arrives_within 3: it reached its last waypoint after"),
    ("checks: {px4_failsafe: any}", "fail", "5: px4_failsafe any: PX4 fell into no failsafe"),
    (FAILSAFE + "checks: {px4_failsafe: battery}", "fail", "had another cause: FAKE_FAILSAFE_AT has come"),
    (FAILSAFE + "checks: {px4_failsafe: any}", "pass", ""),
    (FAILSAFE + NO_CRASH, "fail", "6: PX4 fell into a failsafe at 3.9 s"),
    (f"{EXPECTED}  px4_enters: [Mission, RTL]", "pass", ""),
    (f"{EXPECTED}  px4_enters: [RTL, Mission]", "fail", "8: px4_enters: PX4's modes while armed were Mission, RTL"),
    (f"{EXPECTED}  no_px4_warning: true", "fail", '8: no_px4_warning: PX4 warned "FAKE_FAILSAFE_AT has come"'),
    (f"{EXPECTED}  no_px4_warning: {{except: [has come]}}", "fail", '8: no_px4_warning: PX4 warned "Failsafe act'),
    (f"{EXPECTED}  no_px4_warning: {{except: [failsafe]}}", "pass", ""),
    ("events: [{at: 6, px4_mode: RTL}]\nchecks: {px4_enters: [Mission, RTL]}", "pass", ""),
    (f"px4_params: {{FAKE_EXIT_AT: 5}}\n{NO_CRASH}", "error", "exited"),
    (f"px4_params: {{FAKE_REFUSE_ARM: 1}}\n{NO_CRASH}", "error", "refused to arm"),
    (f"px4_params:\n  FAKE_TYPO: 1\n{NO_CRASH}", "error", "6: "),
]


@pytest.mark.parametrize(("more", "verdict", "words"), CASES)
def test_px4s_checks_and_faults(judge, more, verdict, words):
    run = judge(PX4 + more, flags=FAKE)
    assert run.verdict == verdict, run.reason
    assert words in run.reason
    assert run.kept.exists() == (verdict != "pass")
    assert "(with a fake)" in run.done.stdout


def test_an_expected_failsafe_needs_its_cause(judge):
    assert "5: px4_failsafe names no cause" in judge(PX4 + "checks: {px4_failsafe: true}", flags=FAKE).reason


def test_a_px4_that_never_arms_or_never_finishes_gives_no_verdict(judge):
    for text, words in (("vehicle: quad\nduration: 5\n", "had not armed"), (PX4.replace("90", "6"), "not finished")):
        run = judge(text + NO_CRASH, flags=FAKE)
        assert (run.verdict, words in run.reason) == ("error", True)


def test_px4_flies_a_scenario_of_another_controller_with_the_same_draws(judge):
    text = f"{PX4.replace('px4', 'pid').replace('90', '1')}vary: {{battery.nexus:charge: {{range: [0.4, 0.6]}}}}\n"
    text += "set: {mission.nexus:finalHold: 5}\n"
    flags = ("--worlds", 1, "--controller")
    runs = [judge(f"{text}checks: {{battery_above: 0.9}}", flags=(*flags, name, *FAKE)) for name in ("pid", "px4")]
    first, second = (run["vehicle/actuators/battery/battery"] for run in runs)
    assert first["remaining"][0] == second["remaining"][0] < 0.6
    assert second["t"][-1] > 5


def test_the_clock_starts_as_px4_arms(judge, autopilot):
    gust = "set: {scene.nexus:gust: [1, 0, 0], scene.nexus:gustStart: 1, scene.nexus:gustDuration: 1}\n"
    events = "".join(
        f"- {{{moment}, set: {{scene.nexus:wind: [0, {wind}, 0]}}}}\n"
        for moment, wind in (("when: x < 9", 1), ("at: 2", 2), ("when: time >= 3", 3))
    )
    text = f"{PX4.replace('90', '4')}{gust}events:\n{events}vary: {{scene.nexus:temperature: {{range: [5, 9]}}}}\n"
    run = judge(text + NO_CRASH, flags=autopilot)
    armed = float(re.search(r"as PX4 arms, ([\d.]+) s", run.reason)[1])
    air = run["scene/air/air"]
    changes = [air["t"][np.argmax(air["wind"][:, 1] == wind)] for wind in (1, 2, 3)]
    assert armed > 0.05
    assert [*changes, air["t"][air["wind"][:, 0].argmax()], air["t"][-1]] == pytest.approx(
        armed + np.array([0, 2, 3, 1.5, 4]), abs=0.06
    )


def test_one_draw_is_called_that(judge):
    assert (
        "(one draw of"
        in judge(f"{PX4}vary: {{scene.nexus:wind: {{range: [0, 1]}}}}\n{NO_CRASH}", flags=FAKE).done.stdout
    )


def test_a_scenarios_catalog_and_a_runs_folder_name_no_program(nexus, tmp_path, monkeypatch):
    monkeypatch.delenv("NEXUS_PX4_SITL_REF", raising=False)
    theirs, mine = tmp_path / "theirs", tmp_path / "mine"
    for folder in (theirs, mine):
        folder.mkdir()
        (folder / "nexus.px4_sitl.ref").write_text(f"./{folder.name}_px4")  # neither exists, so the refusal names it
    (theirs / "nexus.catalog.yaml").write_text("vehicles: {}\n")
    (theirs / "s.yaml").write_text(f"{PX4}catalog: nexus.catalog.yaml\n{NO_CRASH}")
    assert "mine_px4" in nexus("test", theirs / "s.yaml", cwd=mine).stdout
    assert "theirs_px4" in nexus("test", theirs / "s.yaml", "--catalog", theirs / "nexus.catalog.yaml", cwd=mine).stdout
    run = tmp_path / "run"
    assert nexus("sweep", theirs / "s.yaml", "--worlds", 1, "--controller", "pid", "--run-dir", run).returncode == 0
    for inside in (run / "inputs", run):
        shutil.copy(theirs / "nexus.px4_sitl.ref", inside)
        assert "may name no program" in nexus("replay", run, "--world", 0, "--controller", "px4", cwd=inside).stderr
    assert "mine_px4" in nexus("replay", run, "--world", 0, "--controller", "px4", cwd=mine).stderr


@pytest.mark.usefixtures("real_px4")
def test_real_px4_that_never_lifts_off_has_no_verdict(judge):
    run = judge(f"{PX4}events: [{{at: 0, px4_mode: Land}}]\nchecks: {{px4_enters: Land}}")
    assert (run.verdict, "never left the ground" in run.reason) == ("error", True)


def children_of(process):
    return [int(each) for path in Path(f"/proc/{process}/task").glob("*/children") for each in path.read_text().split()]


def test_ctrl_c_leaves_nothing_running_and_nothing_kept(tmp_path, autopilot):
    for name in "abc":
        (tmp_path / f"{name}.yaml").write_text(f"{PX4.replace('90', '1e6')}repeat: true\n{NO_CRASH}")
    with scenario_rig.started(tmp_path, "--jobs", "2", "--keep", tmp_path / "kept", *autopilot) as process:
        until(
            lambda: (
                len(
                    [
                        path
                        for path in tmp_path.glob("kept/*/histories/vehicle/body/airframe.npy")
                        if path.stat().st_size > 2e5
                    ]
                )
                == 2
            )
        )
        keepers = children_of(process.pid)
        started = keepers + [each for keeper in keepers for each in children_of(keeper)]
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
        assert "0 passed, 2 had no verdict, 1 did not fly" in process.stdout.read()
    assert started or autopilot
    assert not [each for each in started if Path(f"/proc/{each}").exists()]
    assert not (tmp_path / "kept").exists()


@pytest.mark.usefixtures("real_px4")
def test_the_bundled_suite_passes(judge):
    run = judge(EXAMPLES)
    assert run.verdicts == ["pass"] * 6, run.done.stdout
    assert not run.kept.exists()


@pytest.mark.usefixtures("real_px4")
def test_real_px4_takes_a_mode_and_a_warning_keeps_its_ulog(judge):
    turns_back = "events: [{when: distance > 8, px4_mode: RTL}]\npx4_params: {RTL_RETURN_ALT: 4}\n"
    home = "checks: {px4_enters: [Mission, RTL], ends_within: {distance: 2, of: [0, 0]}, lands_softer_than: 2}"
    warns = "events: [{when: height > 2, set: {mag.nexus:silent: 1}}]\nchecks: {no_px4_warning: true}"
    run = judge(PX4 + warns, PX4 + turns_back + home, f"{PX4}px4_params:\n  NO_SUCH: 1\n{NO_CRASH}")
    assert run.verdicts == ["fail", "pass", "error"], run.done.stdout
    assert "s2.yaml:6: " in run.done.stdout
    assert "no_px4_warning: PX4 warned" in run.reason
    assert len(list(run.kept.glob("s0/px4_sitl/*/*.ulg"))) == 1
