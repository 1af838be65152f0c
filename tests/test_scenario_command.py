"""`nexus test`: mistakes, its table and XML, what it leaves, and the same from Python."""

import pickle
import re
import shutil
import signal
import subprocess
import sys
import textwrap

import pytest

import scenario_rig
from conftest import ROOT
from nexus_uav.scenario import fly
from scenario_rig import EXAMPLES, HOP, NO_CRASH, PX4

judge = scenario_rig.judge
FAILS = f"{HOP}checks: {{tilt_below: 5}}\n"
MASS = "/quad/airframe.physics:mass"
WIND = "set: {scene.nexus:wind: [1, 0, 0]}"

# The line of each one's mistake ends in #.
MISTAKES = [
    (f"{HOP}chekcs: {{}} #", "write checks"),
    (f"{HOP}checks: #", "no checks"),
    (HOP.replace("quad", "quad #"), "no checks"),
    (f"{HOP}checks:\n  tilt_bellow: 3 #", "write tilt_below"),
    (f"{HOP}checks:\n  tilt_below: 0.5 rad #", "in deg"),
    (f"{HOP}checks:\n  tilt_below: 200 #", "one verdict"),
    (f"{HOP}checks:\n  battery_above: 20 #", "between 0 and 1"),
    (f"{HOP}checks:\n  no_crash: false #", "checks nothing"),
    (f"{HOP}checks:\n  arrives_within: 31 #", "could never be judged"),
    (f"{HOP}checks:\n  arrives_within: 1 m #", "write ends_within"),
    (f"{HOP}checks:\n  stays_inside:\n    min: [0, 0, 0]\n    max: [1, 0, 1] #", "empty along y"),
    (f"{HOP}checks:\n  px4_enters: RTL #", "PX4 does not fly"),
    (f"{PX4}checks:\n  px4_enters: Return #", "RTL"),
    (f"{PX4}checks:\n  no_px4_warning:\n    except:\n    - '' #", "no text"),
    ("vehicle: quad\ncontroller: pid\nduration: 5\nchecks:\n  arrives_within: 3 #", "no mission"),
    ("vehicle: quad\ncontroller: pid\nduration: 5\nchecks:\n  ends_within: 3 #", "no last waypoint"),
    (f"vehicle: quad #\ncontroller: pid\n{NO_CRASH}", "no duration"),
    (f"{HOP}version: 2 #\n{NO_CRASH}", "version 1"),
    (f"{HOP}fakes: [px4_sitl] #\n{NO_CRASH}", "no key here"),
    (f"{HOP}worlds: 0 #\n{NO_CRASH}", "out of range"),
    (f"{HOP}dt: 1 #\n{NO_CRASH}", "out of range"),
    (f"{HOP}scene: nowhere #\n{NO_CRASH}", "nowhere"),
    (f"{HOP}layers: [gone.usda] #\n{NO_CRASH}", "gone.usda"),
    (f"{HOP}estimator: kalman #\n{NO_CRASH}", "no such estimator"),
    (f"{HOP}start: [0, 0, -1] #\n{NO_CRASH}", "under the ground"),
    (f"name: x\n{HOP}{NO_CRASH}".replace("quad", "qaud #"), "qaud"),
    (HOP.replace("pid", "pdi #") + NO_CRASH, "no such controller"),
    (HOP.replace("0]]", "-3]] #") + NO_CRASH, "below the ground"),
    (f"{HOP}set:\n  scene.nexus:wind: [1, 0, 0]\n  scene.nexus:wnid: 3 #\n  {MASS}: 1\n{NO_CRASH}", "nexus:wind"),
    (f"{HOP}set:\n  {MASS}: 30 #\n  scene.nexus:wind: [1, 0, 0]\n{NO_CRASH}", "kg"),
    (f"{HOP}set:\n  wind: 3 #\n{NO_CRASH}", "no attribute's path"),
    (f"{HOP}vary:\n  {MASS}: [1, 2] #\n{NO_CRASH}", "range: [LOW, HIGH]"),
    (f"{HOP}vary:\n  {MASS}: {{range: [2, 1]}} #\n  scene.nexus:wind: {{range: [0, 1]}}\n{NO_CRASH}", "backward"),
    (f"{HOP}vary:\n  {MASS}: {{normal: [1, 0.5]}} #\n{NO_CRASH}", "4 deviations"),
    (f"{HOP}vary:\n  scene.nexus:turbulence: {{log_uniform: [0, 1]}} #\n{NO_CRASH}", "positive"),
    (f"{HOP}vary:\n  /quad/airfame.physics:mass: {{range: [1, 2]}} #\n{NO_CRASH}", "did you mean /quad/airframe"),
    (f"{HOP}vary:\n  gps.nexus:delay: {{range: [0, 1]}} #\n{NO_CRASH}", "fixed"),
    (f"{HOP}events:\n- {WIND} #\n{NO_CRASH}", "one moment"),
    (f"{HOP}events:\n- at: 3 #\n{NO_CRASH}", "does nothing"),
    (f"{HOP}events:\n- {WIND}\n  at: 30 #\n{NO_CRASH}", "could never fire"),
    (f"{HOP}events:\n- {WIND}\n  when: waypoint > 3 #\n{NO_CRASH}", "counts up to 3"),
    (f"{HOP}events:\n- {WIND}\n  when: altitude > 3 #\n{NO_CRASH}", "height"),
    (f"{HOP}events:\n- {WIND}\n  when: height = 3 #\n{NO_CRASH}", "no condition"),
    (f"{HOP}events:\n- {WIND}\n  when: height > 3 or speed > 1 #\n{NO_CRASH}", "no condition"),
    (f"{HOP}events:\n- at: 1\n  px4_mode: RTL #\n{NO_CRASH}", "needs PX4"),
    (f"{HOP}events:\n- when: x > 1\n  set:\n    gps.nexus:silnt: 1 #\n- {{at: 1, {WIND}}}\n{NO_CRASH}", "nexus:silent"),
    (f"{HOP}events:\n- at: 1\n  set: {{gps.nexus:silent: 1}} #\n{NO_CRASH}", "nothing reads that sensor"),
    (f"{HOP}events:\n- when: x > 1\n  set: {{{MASS}: heavy}} #\n{NO_CRASH}", f"7: {MASS}=heavy"),
    (f"{HOP}worlds: 2 #\nvary: {{{MASS}: {{grid: [1, 1.5, 50]}}}}\n{NO_CRASH}", "grid's 3 points"),
    (f"{PX4}set:\n  px4_mission.nexus:plan: a.plan #\n{NO_CRASH}", "write `plan: FILE`"),
    (f"{PX4}px4_params:\n  BAT_LOW_THR: low #\n{NO_CRASH}", "no number"),
    (f"{HOP}checks: {{no_crash: true}} }} #", "not YAML"),
]


def test_each_mistake_is_told_with_its_file_and_line_and_nothing_flies(judge, tmp_path):
    run = judge(*(text for text, _ in MISTAKES), FAILS, env={"NEXUS_PX4_SITL_REF": str(tmp_path / "no PX4")})
    assert (run.done.returncode, run.done.stdout) == (1, "")
    for i, ((text, words), told) in enumerate(zip(MISTAKES, run.done.stderr.splitlines(), strict=True)):
        line = text[: text.index(" #")].count("\n") + 1
        assert told.startswith(f"nexus: s{i}.yaml:{line}: "), (text, told)
        assert words in told
    assert set(run.verdicts) == {"error"}
    assert not run.kept.exists()


def test_a_check_needs_what_it_reads(judge, plain):
    told = judge(f"{HOP}layers: [{plain['quad']}]\nchecks:\n  battery_above: 0.2").done.stderr
    assert told.startswith("nexus: s0.yaml:7: `battery_above` could never be judged, as the vehicle has no battery")


def test_the_bundled_scenarios_and_the_manuals_have_no_mistake(nexus, tmp_path):
    page = (ROOT / "docs/scenarios.md").read_text(encoding="utf-8")
    (tmp_path / "page.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.S)[1])
    assert nexus("test", EXAMPLES, tmp_path, "--check").stdout == "7 scenarios, with no mistake\n"


def test_gusts_passes_its_test_and_has_failures_to_find(judge):
    assert "16 of 16" in judge(EXAMPLES / "gusts.yaml").done.stdout
    assert judge(EXAMPLES / "gusts.yaml", flags=("--worlds", 128)).verdict == "fail"


def test_a_suite_keeps_its_failures_and_nothing_else(judge, tmp_path):
    cache = tmp_path / "cache"
    run = judge(HOP + NO_CRASH, FAILS, HOP.replace("30", "1") + NO_CRASH, env={"NEXUS_CACHE_DIR": str(cache)})
    assert run.done.returncode == 1
    assert run.verdicts == ["pass", "fail", "error"]
    assert [line.split()[:2] for line in run.done.stdout.splitlines()[:3]] == [
        ["pass", "s0"],
        ["FAIL", "s1"],
        ["ERROR", "s2"],
    ]
    assert "1 passed, 1 failed, 1 had no verdict" in run.done.stdout
    assert sorted(path.name for path in run.kept.iterdir()) == ["s1", "s2"]
    assert (run.kept / "s1/scenario.yaml").read_text() == FAILS
    assert not list((cache / "logs").iterdir())
    assert not judge(HOP + NO_CRASH).kept.exists()


def test_a_folder_gives_its_scenarios_and_a_second_failure_is_kept_beside_the_first(nexus, tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("deep/a.yml", "a.yaml", ".hidden.yaml", "notes.txt"):
        (tmp_path / name).write_text(FAILS)
    for _ in range(2):
        assert "0 passed, 2 failed" in nexus("test", tmp_path, "--keep", tmp_path / "kept").stdout
    assert sorted(path.name for path in (tmp_path / "kept").iterdir()) == ["a", "a-2", "a-3", "a-4"]
    empty = nexus("test", tmp_path / "kept")
    assert (empty.returncode, "holds no .yaml file" in empty.stderr) == (1, True)


def test_the_results_never_go_over_a_scenario(nexus, tmp_path):
    (tmp_path / "a.yaml").write_text(FAILS)
    assert nexus("test", "--junit", "a.yaml", "a.yaml", cwd=tmp_path).returncode == 1
    assert (tmp_path / "a.yaml").read_text() == FAILS
    missing = nexus("test", "a.yaml", "--junit", "no/folder.xml", cwd=tmp_path)
    assert (missing.returncode, missing.stdout) == (1, "")


def test_a_folder_hides_only_a_kept_runs_own_copy(nexus, tmp_path):
    for name in ("wind/bad.yaml", "wind/scenario.yaml", "kept/bad.yaml", "kept/scenario.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(FAILS)
    (tmp_path / "wind/scenario.json").write_text("{}")
    (tmp_path / "wind/receipt.json").write_text("{}")
    (tmp_path / "kept/scenario.json").write_text('{"scenario_version": 1}')
    done = nexus("test", tmp_path, "--check")
    assert done.stdout == "3 scenarios, with no mistake\n"
    assert "passed over the scenario.yaml of 1 kept run" in done.stderr


@pytest.mark.parametrize("words", [("a.yaml", "--wrlds", 3), ("empty",), ("a.yaml", "--check"), ()])
def test_a_slip_leaves_no_earlier_results(nexus, tmp_path, words):
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.yaml").write_text(HOP + NO_CRASH)
    (tmp_path / "out.xml").write_text('errors="0"')
    assert nexus("test", *words, "--junit", "out.xml", cwd=tmp_path).returncode != 0
    assert 'errors="1"' in (tmp_path / "out.xml").read_text()


def test_names_stay_text(judge, tmp_path):
    path = tmp_path / "<b>&'\"\udcff.yaml"
    path.write_text(r"""name: "\"/><x a='1'>]]>&amp; \u00e9\U0001F681\t\e[2J\uFFFE" """ + f"\n{FAILS}")
    run = judge(path, errors="replace")
    assert run.cases[0].get("name") == "\"/><x a='1'>]]>&amp; \u00e9\U0001f681\t?[2J???"
    assert run.cases[0].get("file").endswith("<b>&'\"?.yaml")
    assert [each.tag for each in run.cases[0]] == ["properties", "failure"]
    assert "\x1b" not in run.done.stdout


def test_ctrl_c_ends_a_batch_and_leaves_no_pass(tmp_path, plain):
    (tmp_path / "a.yaml").write_text(HOP + NO_CRASH)
    # A battery would run down, and end the hover in a crash, within a tenth of a second of wall time.
    endless = f"vehicle: quad\nlayers: [{plain['quad']}]\ncontroller: pid\nduration: 1e6\n"
    (tmp_path / "b.yaml").write_text(endless + NO_CRASH)
    with scenario_rig.started(tmp_path, "--junit", tmp_path / "out.xml", "--keep", tmp_path / "kept") as process:
        assert process.stdout.readline().startswith("pass")
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert 'errors="1"' in (tmp_path / "out.xml").read_text()
    assert not (tmp_path / "kept").exists()


@pytest.mark.hands_over
def test_a_controller_in_python_is_tested_too(judge, site):
    site.install_example("geometric")
    short = "vehicle: quad\ncontroller: geometric\nduration: 2\n"
    assert judge(short + NO_CRASH, f"{short}checks: {{height_below: 1}}").verdicts == ["pass", "fail"]


# ---- From Python ----


def test_python_gives_the_commands_result(judge, tmp_path):
    run = judge(FAILS)
    result = fly(tmp_path / "test0/s0.yaml", run_dir=tmp_path / "run")
    assert (bool(result), result.verdict, result.folder) == (False, "fail", tmp_path / "run")
    assert result.metrics["tilt"] == pytest.approx(run.metric("tilt"))
    assert f"0x{result.hash:016x}" == run.cases[0].find("properties/property[@name='hash']").get("value")
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(ValueError, match=r'^scenario\["controller"\]: .*pdi'):
        fly({"vehicle": "quad", "controller": "pdi", "duration": 1, "checks": {"no_crash": True}})


def test_a_scenario_travels_as_its_text_and_a_model_file(nexus, tmp_path):
    assert nexus("compose", "--vehicle", "quad", "--scene", "empty", "-o", tmp_path / "m.nxmodel").returncode == 0
    text = (EXAMPLES / "gusts.yaml").read_text().replace("vehicle: quad", "vehicle: gone.usda")
    there = fly("gone/gusts.yaml", text=text, model=tmp_path / "m.nxmodel", worlds=1, first_world=7)
    assert there
    assert there.hash == fly(EXAMPLES / "gusts.yaml", worlds=1, first_world=7).hash


def test_the_fixture_fails_a_test_with_its_flight(tmp_path):
    shutil.copytree(ROOT / "python/pytest_nexus_uav", tmp_path / "elsewhere/own_plugin")
    (tmp_path / "good.yaml").write_text(HOP + NO_CRASH)
    (tmp_path / "bad.yaml").write_text(FAILS)
    (tmp_path / "test_flights.py").write_text(
        textwrap.dedent("""
        def test_good(fly_scenario): assert fly_scenario("good.yaml").metrics["impact"] > 0
        def test_known(fly_scenario): fly_scenario("bad.yaml", expect="fail", because="tilt_below")
        def test_other_cause(fly_scenario): fly_scenario("bad.yaml", expect="fail", because="no_crash")
        def test_dict(fly_scenario):
            fly_scenario(dict(vehicle="quad", layers="l.usda", controller="pid", duration=3, checks={"tilt_below": 9}))
        def test_bad(fly_scenario): fly_scenario("bad.yaml")
        """)
    )
    command = [sys.executable, "-m", "pytest", "-q", "-p", "own_plugin", "../test_flights.py"]
    (tmp_path / "l.usda").write_text("#usda 1.0\n")
    done = subprocess.run(command, cwd=tmp_path / "elsewhere", capture_output=True, text=True, check=False, timeout=60)
    assert "2 failed, 3 passed" in done.stdout
    assert "bad.yaml:5: tilt_below 5: it tilted by" in done.stdout
