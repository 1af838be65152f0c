"""Flying a receipt again, launch files, and `nexus plan`."""

import json
import re
import shutil

import pytest

import px4_rig
from nexus_uav import MissionGuidance, Sim, _native
from packages import prim, schema
from usd_text import ASSETS, BODY, over, write

real_px4 = px4_rig.real_px4
MASS = f"{BODY}.physics:mass"
CATALOG = """vehicles:
  frame: {usd: drone.usda}
  mine: {base: frame, layers: [a.usda, b.usda]}
scenes:
  yard: {usd: yard.usda, start: [1, 2, 0]}
"""
BUSY = f"""--vehicle mine --scene yard --layer c.usda --controller pid --estimator ekf --waypoint 0.1,0,1
--waypoint 1,0,1 --repeat --start 0,0,0.7 --at 0.1:{MASS}=1.7
--set {BODY}.physics:diagonalInertia=0.02,0.02,0.03
--vary {MASS}=1.3:1.5 --max-steps 90 --dt 0.003 --substeps 2
--seed 18446744073709551615 --worlds 3 --first-world 5 --first-episode 2""".split()


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my 100% project"
    folder.mkdir()
    for source, name in {"vehicles/parts": "parts", "vehicles/quad": "drone", "scenes/empty": "yard"}.items():
        shutil.copy(ASSETS / f"{source}.usda", folder / f"{name}.usda")
    for name, mass in {"a": 1.4, "b": 1.5, "c": 1.45}.items():
        write(folder / f"{name}.usda", over(BODY, f"float physics:mass = {mass}"))
    (folder / "u.csv").write_text("t,u0,u1,u2,u3\n0,0.7,0.7,0.7,0.7\n")
    (folder / "nexus.catalog.yaml").write_text(CATALOG)
    return folder


@pytest.fixture
def run(nexus, tmp_path):
    """Gives the run's receipt, or its error where it should fail."""
    folders = (tmp_path / f"run{number}" for number in range(99))

    def fly(*flags, cwd=tmp_path, fails=False, **options):
        folder = next(folders)
        done = nexus("run", *flags, "--run-dir", folder, cwd=cwd, **options)
        assert done.returncode == fails, done.stderr
        return done.stderr if fails else json.loads((folder / "receipt.json").read_text())

    return fly


def test_a_run_flies_again_from_anywhere(run, project, tmp_path):
    first = run(*BUSY, cwd=project)
    again = run("--receipt", "run0/receipt.json", "--lanes", 1)
    assert (again["result"], again["launch"], again["files"]) == (first["result"], first["launch"], first["files"])
    other = run("--receipt", "run0", "--seed", 1, "--at", f"0.2:{MASS}=1.2")
    assert other["result"]["hash"] != first["result"]["hash"]
    assert other["launch"]["at"] == [*first["launch"]["at"], f"0.2:{MASS}=1.2"]
    moved = project.rename(tmp_path / "another machine")
    assert re.search("c.usda, which is not on this machine.* --layer", run("--receipt", "run0", fails=True))
    assert run("--receipt", "../run0", cwd=moved)["result"] == first["result"]


@pytest.mark.parametrize("name", ["drone.usda", "parts.usda", "a.usda", "c.usda", "u.csv"])
def test_a_file_that_differs_is_named(run, project, tmp_path, name):
    run(*BUSY[:6], "--controls", "u.csv", "--max-steps", 1, cwd=project)
    with (project / name).open("a") as file:
        file.write("\n")
    assert f"{project / name} differs" in run("--receipt", "run0", fails=True)
    assert not (tmp_path / "run1").exists()


def test_the_remedy_fits_what_differs(run, project):
    run(*BUSY[:8], "--max-steps", 1, cwd=project)
    assert "yard.usda; leave its flag out" in run("--receipt", "run0", "--scene", "slalom", fails=True)
    (project / "parts.usda").write_text("#usda 1.0\n")
    assert f"{project / 'parts.usda'} differs" in run("--receipt", "run0", fails=True)


def test_a_stopped_script_flies_again_unless_it_changed_the_flight(run):
    for value in (None, 2.0):
        with Sim("quad", scene="empty", controller="pid", waypoints=[(0, 0, 1)], live=MASS) as sim:
            sim.step(20)
            if value:
                sim.set(MASS, value)
            sim.step(20)
        if value:
            assert "if a script steered" in run("--receipt", sim.run_dir, fails=True)
            continue
        assert run("--receipt", sim.run_dir)["result"] == sim.receipt["result"] | {"cut_short": False}
        with Sim.from_receipt(sim.run_dir) as again:
            again.run()
        assert again.receipt["result"]["hash"] == sim.receipt["result"]["hash"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"libraries": ["/somewhere/theirs.so"]}, "give --library yourself"),
        ({"clean": True}, "give --clean yourself"),
        ({"pins": ["px4_sitl=/somewhere"]}, "has `pins`"),
        ({"run_dir": "somewhere"}, "has `run_dir`"),
        ({"listen": "127.0.0.1"}, "has `listen`"),
        ({"seed": {}}, "seed cannot be"),
        ({"vehicle": [[["a"]]]}, "vehicle cannot be"),
    ],
)
def test_a_receipt_is_only_data(run, tmp_path, edit, words):
    receipt = Sim("quad", scene="empty", controller="pid", max_steps=1).plan()
    receipt["launch"] |= edit
    (tmp_path / "r.json").write_text(json.dumps(receipt))
    assert words in run("--receipt", "r.json", fails=True)


PEER = """
class Helper:
    name = "helper"
    clock = "stepped"
    def __init__(self, **offered): pass
    def start(self): pass
    def stop(self): pass
    def alive(self): return True
"""


def test_a_pin_or_a_plugin_that_differs_is_named(site, tmp_path):
    site.install("helping", {"HelperAPI": schema(nexusPeer="helper")}, PEER)
    layer = site.layer(prim("/quad/Helper", "HelperAPI"))
    with Sim("quad", scene="empty", controller="pid", layer=layer, max_steps=1, pins={"helper": "v1"}) as sim:
        sim.run()
    with Sim.from_receipt(sim.run_dir, pins={"helper": "v1"}) as again:
        again.run()
    with pytest.raises(ValueError, match=r"pin of helper differs.*--pin helper=v1"), Sim.from_receipt(sim.run_dir):
        pass
    (site.folder / "helping/__init__.py").write_text(PEER + "\n")
    with pytest.raises(ValueError, match=r"helping/__init__.py differs"):
        Sim.from_receipt(sim.run_dir).plan()


def test_each_file_of_a_plugins_package_counts(site):
    site.install("tuned", {"HelperAPI": schema(nexusPeer="helper")}, "from .inner import gains" + PEER)
    (site.folder / "tuned/inner").mkdir()
    texts = {"gains.py": "P = 1\n", "__init__.py": "D = 1\n"}
    for name, text in texts.items():
        (site.folder / "tuned/inner" / name).write_text(text)
    layer = site.layer(prim("/quad/Helper", "HelperAPI"))
    with Sim("quad", scene="empty", controller="pid", layer=layer, max_steps=1) as sim:
        sim.run()
    for name, text in texts.items():
        Sim.from_receipt(sim.run_dir).plan()
        shutil.copy(site.folder / "tuned/__init__.py", site.folder / "tuned/inner" / name)
        with pytest.raises(ValueError, match=f"tuned/inner/{name} differs"):
            Sim.from_receipt(sim.run_dir).plan()
        (site.folder / "tuned/inner" / name).write_text(text)


@pytest.mark.usefixtures("real_px4")
def test_a_plan_of_px4_can_be_flown(nexus, run, tmp_path):
    """A plan knows its pin, and a run the hash of its program too."""
    plan = nexus("plan", "--vehicle", "quad", "--scene", "empty", "--max-steps", 5, "--json").stdout
    (tmp_path / "plan.json").write_text(plan)
    assert run("--receipt", "plan.json")["peers"]["px4_sitl"]["sha256"]
    (tmp_path / "plan.json").write_text(plan.replace('"ref": "', '"ref": "/other'))
    assert "pin of px4_sitl differs" in run("--receipt", "plan.json", fails=True)


def test_every_flag_and_member_is_carried(nexus, tmp_path):
    rows = _native.settings()
    header = (ASSETS.parent / "include/nexus/run.h").read_text()
    struct = re.sub(r"//.*", "", re.search(r"struct nx_launch \{(.*?)\} nx_launch;", header, re.DOTALL)[1])
    unsaved = {"size", "waypoint_count", "registry", "registry_count", "maker", "listener", "scenario"}  # in no file
    assert set(re.findall(r"(\w+)(?:\)\[3\])?[,;]", struct)) - unsaved == {name for name, _, _ in rows}
    plan = Sim("quad", scene="empty", controller="pid").plan()
    assert set(plan["launch"]) == {name for name, _, care in rows if care != "local"}
    own = re.findall(r'FLAG\("(--[\w-]+)"', (ASSETS.parent / "src/cli/flags.c").read_text())
    flags = {*own, *(flag for _, flag, _ in rows if flag)} - {"--help", "--version", "--launch"}
    assert set(re.findall(r"^  (--[\w-]+)", nexus("run", "--help").stdout, re.MULTILINE)) <= flags | {"--launch"}
    (tmp_path / "all.yaml").write_text("".join(f"{flag[2:]}:\n" for flag in flags))
    done = nexus("plan", "--launch", tmp_path / "all.yaml", "--vehicle", "quad", "--scene", "empty")
    assert done.returncode == 0, done.stderr


LAUNCH = f"""vehicle: mine
scene: yard
catalog: nexus.catalog.yaml
layer: c.usda
controller: pid
estimator: ekf
waypoints: [[0.1, 0, 1], "1,0,1"]
repeat: Yes
start: [0, 0, 0.7]
at: 0.1:{MASS}=1.7
set: {{"{BODY}.physics:diagonalInertia": [0.02, 0.02, 0.03]}}
vary: {{"{MASS}": [1.3, 1.5]}}
worlds: 3
first-world: 5
first_episode: 2
runtime: {{device: CPU, seed: 18446744073709551615, dt: 3e-3, substeps: 2, max_steps: 90,
  rtf: 0, solver: mujoco, clean: false}}
output: {{log: false, view: false, debug: false, stats_json: stats.json}}
"""


def test_a_launch_file_is_the_flags_and_yields_to_them(run, project, tmp_path):
    path = project / "launch.yaml"
    path.write_bytes(LAUNCH.replace("\n", "\r\n").encode("utf-8-sig"))
    typed, read = run(*BUSY, cwd=project), run("--launch", path)
    assert (read["launch"], read["result"]) == (typed["launch"], typed["result"])
    assert (tmp_path / "stats.json").exists()
    beside = run("--launch", path, "--seed", 42, "--controls", project / "u.csv", "--vary", f"{MASS}=1:2")["launch"]
    assert (beside["seed"], beside["controller"], beside["waypoints"], beside["vary"]) == (
        42,
        None,
        [],
        [f"{MASS}=1:2"],
    )
    assert Sim.from_launch(path, worlds=1).plan()["launch"] == typed["launch"] | {"worlds": 1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Vehicle: quad", ":1: `Vehicle` is no key here; write vehicle"),
        ("seed: 1\nruntime:\n  seed: 2", ":3: `seed` is already given on line 1"),
        ("seed: 1 # a\u00a0b \u00a0c\nscene:\u00a0empty", ":2: this line has a no-break space"),
        ("```yaml\nseed: 1\n```", ":1: ``` is Markdown"),
        ("runtime:\n\tseed: 1", ":2: not YAML, which takes no tab"),
        ("dt: 0,004", "with a decimal point"),
        ("substeps: 4294967297", "within its range"),
        ("seed: -1", "within its range"),
        ("repeat: perhaps", "true or false"),
        ("waypoints:\n- [0, 0, 1]\n- [0,5, 0, 1]", ":3: waypoints cannot be"),
        ("runtime: {solver: bullet}", "choose one of"),
        ("layer: same.usda", "another in the working directory"),
    ],
)
def test_a_mistake_in_a_launch_file_is_named(run, tmp_path, text, words):
    (tmp_path / "sub").mkdir()
    for name in ("sub/launch.yaml", "sub/same.usda", "same.usda"):
        (tmp_path / name).write_text(text)
    assert words in run("--launch", "sub/launch.yaml", fails=True)


def test_a_plan_starts_nothing_and_can_be_flown(nexus, run, tmp_path, cache_dir):
    before = set(cache_dir.glob("logs/*"))
    flags = ("--vehicle", "quad", "--scene", "empty", "--max-steps", 5)
    done = nexus("plan", *flags, "--pin", "px4_sitl=/nowhere", "--log", "--run-dir", tmp_path / "unmade")
    assert done.returncode == 0, done.stderr
    receipt, ring = done.stdout.split("The ring, one tick:")
    assert json.loads(receipt)["peers"]["px4_sitl"]["ref"] == "/nowhere"
    assert ring.index("propeller") < ring.index("imu") < ring.index("host")
    (tmp_path / "plan.json").write_text(nexus("plan", *flags, "--controller", "pid", "--json").stdout)
    assert not (tmp_path / "unmade").exists()
    assert set(cache_dir.glob("logs/*")) == before
    planned, flown = json.loads((tmp_path / "plan.json").read_text()), run("--receipt", "plan.json")
    assert {key for key in planned | flown if planned.get(key) != flown.get(key)} <= {"ring", "result", "working_dir"}


def test_a_script_takes_a_launch_files_profile_and_recorded_world(tmp_path, capsys):
    path = tmp_path / "launch.yaml"
    path.write_text("{vehicle: quad, scene: empty, controller: pid, worlds: 2, recorded-world: 1, profile: true}")
    mission = MissionGuidance(waypoints=[(0, 0, 2), (0, 0, 3)])
    with Sim.from_launch(path, guidance=mission, live=MASS) as sim:
        sim.set(MASS, 20, worlds=[0])  # too heavy to lift off
        sim.sleep(6)
        assert mission.reached >= 1
        assert sim.results()["profile"]["rows"]
    assert "device" in capsys.readouterr().err
