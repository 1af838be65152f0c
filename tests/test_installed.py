"""Installed packages' schemas and Python classes, under the nexus command."""

import shutil
import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_allclose

from conftest import COMMAND
from nexus_uav import Sim
from packages import NO_AUTOPILOT, prim, schema
from usd_text import BODY

ATTRIBUTES = """
float nexus:throttle = 0.25
uniform token nexus:mode = "calm" (allowedTokens = ["calm", "wild"])
asset nexus:table
bool nexus:loud = false
int2 nexus:gridSize = (1, 2)
double3[] nexus:path = []
"""
CODE = """
import numpy as np
from nexus_uav import Component, Signal, Stage

class Hover(Component):
    def __init__(self, throttle, mode, **others):
        print(mode, sorted(others.items()))
        self.throttle, self.mode = throttle, mode
        self.controls = Signal("controls", np.float32, shape=(1, 4))

    def stages(self):
        return [Stage("act", "host", self.act, writes=(self.controls,))]

    def act(self, tick):
        if tick.t.step_index == 3:
            print("flying")
            assert self.mode == "calm", "too wild"
        self.controls.write([[self.throttle] * 4])

    def close(self):
        print("closed")
"""
CONTROLS = "vehicle/controllers/Hover/controls"
SHORT = ("--max-steps", 5, "--record")


@pytest.fixture
def hover(site):
    site.install("mine", {"HoverAPI": schema("Controller", ATTRIBUTES)}, CODE)
    return site


def pilot(site, body="", name="HoverAPI", path="/quad/Pilot", kind="Scope"):
    return "--layer", site.layer(NO_AUTOPILOT, prim(path, name, body, kind))


def test_a_class_gets_its_prims_values_and_the_receipt_has_them(hover, fly):
    layer = pilot(hover, "asset nexus:table = @mine/plugInfo.json@\ndouble3[] nexus:path = [(1, 2, 3)]")
    flags = ("--set", "/quad/Pilot.nexus:throttle=0.5", "--set", "/quad/Pilot.nexus:loud=true", "--solver", "mujoco")
    flight = fly(*layer, *flags, *SHORT, controller=None)
    values = [("grid_size", (1, 2)), ("loud", True), ("path", [(1.0, 2.0, 3.0)])]
    values.append(("table", str(hover.folder / "mine/plugInfo.json")))
    assert flight.done.stdout.startswith(f"calm {values}\nflying\nclosed\nFlew quad")
    assert flight.done.stderr.count("--solver") == 1
    assert (flight[CONTROLS]["controls"] == 0.5).all()
    [declared] = [each for each in flight.receipt["declarations"] if each["schema"] == "HoverAPI"]
    assert (declared["class"], declared["values"]["nexus:throttle"]) == ("Hover", 0.5)


def test_installing_editing_and_removing_each_change_the_next_run(site, fly, refusal):
    assert "no such controller" in refusal("--controller", "hover")
    for throttle in ("0.25", "0.75"):
        site.install("mine", {"HoverAPI": schema("Controller", ATTRIBUTES.replace("0.25", throttle))}, CODE)
        assert fly("--controller", "hover", *SHORT)[CONTROLS]["controls"][0, 0] == float(throttle)
    (site.folder / "mine/generatedSchema.usda").rename(site.folder / "away")
    assert "generatedSchema.usda is missing" in fly(*SHORT).done.stderr
    (site.folder / "away").rename(site.folder / "mine/generatedSchema.usda")
    assert fly(*SHORT).done.stderr == ""
    shutil.rmtree(site.folder / "mine-1.dist-info")
    assert "no such controller" in refusal("--controller", "hover")


def test_a_cached_run_that_needs_no_class_starts_no_python(hover, fly, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\necho >> "$0.log"\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    for _ in range(2):
        fly(*SHORT, env={"NEXUS_PYTHON": str(python)})
    assert (tmp_path / "python.log").read_text() == "\n\n"  # to find catalogs, and to import


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"body": "float nexus:throtle = 1"}, "did you mean nexus:throttle?"),
        ({"body": "float throttle = 1"}, "did you mean nexus:throttle?"),
        ({"body": 'string nexus:throttle = "1"'}, "it is authored as string; author it as float"),
        ({"body": 'uniform token nexus:mode = "clam"'}, "give one of: calm, wild"),
        ({"body": "asset nexus:table = @none.csv@"}, "there is no file"),
        ({"name": "HovrAPI"}, "did you mean HoverAPI?"),
        ({"kind": "Xform"}, "make the prim a Scope"),
    ],
)
def test_mistakes_in_a_users_schema_are_told_as_in_ours(hover, refusal, mistake, message):
    assert message in refusal(*pilot(hover, **mistake), controller=None)


def test_a_packages_mistake_fails_only_the_vehicles_that_use_it(hover, fly, refusal):
    schemas = {"LoneAPI": schema("Sensor", on="Gprim"), "RolelessAPI": schema()}
    hover.install("other", schemas, CODE, {"GhostAPI": "other:Ghost"})
    assert "the entry GhostAPI names no schema" in fly(*SHORT).done.stderr
    hover.list_entries("other", {"HoverAPI": "other:Hover", "RolelessAPI": "other:Hover"})
    assert "to both mine:Hover and other:Hover" in refusal("--controller", "hover")
    lone = hover.layer(prim(f"{BODY}/L", "LoneAPI", kind="Cube"))
    assert "no registry row maps LoneAPI" in refusal("--layer", lone)
    assert "RolelessAPI states no role" in refusal("--layer", hover.layer(prim("/quad/R", "RolelessAPI")))


def test_an_exception_fails_the_command_with_its_traceback(hover, fly):
    flight = fly(*pilot(hover, 'uniform token nexus:mode = "wild"'), *SHORT, controller=None, code=1)
    assert "nexus: /quad/Pilot: its Python code raised AssertionError: too wild" in flight.done.stderr
    assert ", in act\n" in flight.done.stderr
    assert "closed" in flight.done.stdout
    assert len(flight[CONTROLS]) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_command_cleanly(hover, number):
    words = [COMMAND, "run", "--vehicle", "quad", "--scene", "empty", "--controller", "hover", "--rtf", "1"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "flying\n" in process.stdout
        process.send_signal(number)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, err) == (0, "")
    assert out.startswith("closed\nFlew quad")


def test_the_example_controller_flies_alike_in_a_script_and_the_command(site, fly):
    site.install_example("geometric")
    flight = fly("--controller", "geometric", "--waypoint", "2,-1,2", "--worlds", 3)
    assert flight.stats["reached"] == 1
    with Sim("quad", scene="empty", controller="geometric", waypoints=[(2, -1, 2)], worlds=3) as sim:
        sim.run()
    assert f"{sim.outcomes()['hash'][0]:016x}" == flight.stats["state_hash"]
    assert_allclose(sim.outcomes()["position"], [(2, -1, 2)] * 3, atol=0.1)


IDLE = """
import numpy as np
from nexus_uav import Component, Signal, Stage

class L1Idle(Component):
    def __init__(self, **attributes):
        self.attributes, self.controls = attributes, Signal("controls", np.float32, shape=(-1, 4))

    def stages(self):
        return [Stage("idle", "host", lambda tick: None, writes=(self.controls,))]

class Plain:
    def __init__(self, name):
        open(name, "w").close()
"""


def test_a_model_file_runs_only_what_is_installed(site, nexus, tmp_path):
    marker, model = tmp_path / "marker", tmp_path / "quad.nxmodel"
    schemas = {"L1IdleAPI": schema("Controller", f'string nexus:name = "{marker}"')}
    site.install("mine", schemas, IDLE, {"L1IdleAPI": "os:makedirs", "OtherAPI": "mine:L1Idle"})
    layer = site.layer(NO_AUTOPILOT, prim("/quad/Pilot", "L1IdleAPI"))
    assert nexus("compose", "--vehicle", "quad", "--scene", "empty", "--layer", layer, "-o", model).returncode == 0
    for entry, words in (None, "installed here"), ("os:makedirs", "no class"), ("mine:Plain", "no component"):
        site.list_entries("mine", {"L1IdleAPI": entry} if entry else {})
        assert words in nexus("run", "--model", model, "--max-steps", 1).stderr
    site.list_entries("mine", {"L1IdleAPI": "mine:L1Idle"})
    assert nexus("run", "--model", model, "--max-steps", 1).returncode == 0
    assert not marker.exists()


def test_a_class_has_one_value_of_each_attribute_and_snapshots_know_it(site):
    site.install("mine", {"L1IdleAPI": schema("Controller", 'float nexus:gain = 1\nstring nexus:mode = "a"')}, IDLE)
    options = {"scene": "empty", "layer": site.layer(NO_AUTOPILOT, prim("/quad/Pilot", "L1IdleAPI"))}
    with Sim("quad", **options) as sim:
        snapshot = sim.snapshot()
    with Sim("quad", **options) as sim:
        sim.restore(snapshot)
    for other in {"l1_idle.nexus:gain": 2}, {"/quad/Pilot.nexus:mode": "b"}:
        with Sim("quad", set=other, **options) as sim, pytest.raises(ValueError, match="another flight"):
            sim.restore(snapshot)
    with pytest.raises(ValueError, match="world"), Sim("quad", vary={"/quad/Pilot.nexus:gain": (1, 2)}, **options):
        pass
