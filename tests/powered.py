"""Vehicles with a battery or DC motors, and a way to hold their commands. PYTEST_DONT_REWRITE"""

import re
from contextlib import contextmanager

import numpy as np
import pytest

from nexus_uav import Sim
from plant import SCENE
from vehicles import prim, ring, write_vehicle

PACK = "vehicle/actuators/pack/battery"
DC = {"kv": 920, "resistance": 0.12, "currentLimit": 25, "busVoltage": 14.8, "idleDuty": 0.05, "maxDuty": 0.95}


def floats(space, **values):
    return [f"float {space}:{name} = {value}" for name, value in values.items()]


def pack(name="pack"):
    return prim("Xform", name, "int nexus:cells = 4", "float nexus:capacity = 5", schemas=["NexusBatteryAPI"])


def with_dc_motors(path, **values):
    """Makes a file of write_vehicle's one of generation B."""
    text = re.sub(r'def NewtonActuator "motor\d+".*?}', "", path.read_text(), flags=re.DOTALL)
    text = text.replace("'NexusEscAPI'", "'NexusEscAPI', 'NexusMotorAPI'")
    lines = "\n".join(floats("nexus", **{**DC, **values}))
    path.write_text(re.sub(r"(float nexus:ct =)", lines + r"\n\1", text))
    return path


def write_quad(path, kind, *extras, **values):
    write_vehicle(path, rotors=ring(), extras=extras, **values)
    return with_dc_motors(path) if kind == "dc" else path


@pytest.fixture(scope="session")
def quads(tmp_path_factory):
    """Each file costs an import, so the tests share these four and change them with --set."""
    folder, kinds = tmp_path_factory.mktemp("quads"), ("servo", "dc")
    plain = {kind: write_quad(folder / f"{kind}.usda", kind) for kind in kinds}
    return plain | {f"{kind}+pack": write_quad(folder / f"{kind}_pack.usda", kind, pack()) for kind in kinds}


def set_flags(settings):
    """From "path=value", with spaces between. Paths are under /vehicle, which a value writes as ~."""
    return [word for each in settings.split() for word in ("--set", f"/vehicle/{each.replace('~/', '/vehicle/')}")]


def paths(values):
    """Those with no leading slash are under /vehicle, and one with {} is each rotor's."""
    return {
        path.format(i) if path.startswith("/") else f"/vehicle/{path.format(i)}": value
        for path, value in values.items()
        for i in range(4)
    }


@contextmanager
def adrift(vehicle, values=None, **options):
    """A run without gravity or ground, whose controls the test writes."""
    values = paths({f"{SCENE}.newton:gravityEnabled": False, **(values or {})})
    options.setdefault("controller", "external")
    with Sim(vehicle, scene="empty", start=(0, 0, 100), set=values, **options) as sim:
        yield sim


def hold(sim, commands, seconds):
    controls = sim.signal("vehicle/controllers/Controller/controls")
    controls.write(np.full(controls.shape, commands, np.float32))
    sim.sleep(seconds)


def speeds(sim):
    return np.hstack([sim[f"vehicle/joints/joint{i}"].history()["qd"] for i in range(4)]).astype(float)
