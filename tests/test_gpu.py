"""Whole flights and their gradients on a GPU, against the CPU's bits.

For a machine with no importer, `python tests/test_gpu.py FOLDER` composes the models, and $NEXUS_TEST_MODELS names it.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Sim, Term
from shell import ROOT
from twin_stages import miss, probe, sail
from usd_text import BODY, applying, over, without_realism, write

pytestmark = pytest.mark.skipif(not Path("/dev/nvidiactl").exists(), reason="needs a GPU")

VEHICLES, YARD = ROOT / "examples/vehicles", ROOT / "examples/scenes/yard.usda"
RANGE_AND_FLOW = over(
    BODY,
    f'def Sphere "Range" ({applying("NexusRangefinderAPI")}) {{}}\n'
    f'def Sphere "Flow" ({applying("NexusOpticalFlowAPI")}) {{}}',
)
CAPPED = over(
    "/quad/Physics/pitch",
    "float drive:angular:physics:maxForce = 0.01\nfloat drive:angular:physics:targetPosition = 30",
)
# A vehicle, a scene and a layer.
MODELS = {
    "plain": ("quad", "empty", without_realism("quad")),
    "quad": ("quad", "empty", ""),
    "slalom": ("quad", "slalom", ""),
    "yard": ("quad", YARD, ""),
    "ranging": ("quad", YARD, RANGE_AND_FLOW),
    "gimbal": (VEHICLES / "stabilised_gimbal.usda", "empty", ""),
    "capped_drive": (VEHICLES / "gimbal.usda", "empty", CAPPED),
    "slung_load": (VEHICLES / "slung_load.usda", "empty", ""),
    "tilt_rotor": (VEHICLES / "tilt_rotor.usda", "empty", ""),
}
WEATHER = {"scene.nexus:wind": (3, 1, 0), "scene.nexus:turbulence": 0.8, "scene.nexus:gust": (1, 2, 0)}
FAULTS = {0.5: {"gps.nexus:silent": True}, 1: {"/quad/Physics/rotor_1_motor.nexus:efficiency": 0.8}}
FLIGHTS = {
    "plain": ("plain", {}),
    "weather_and_faults": ("quad", {"set": WEATHER, "at": FAULTS}),
    "ekf": ("quad", {"estimator": "ekf", "set": WEATHER}),
    "yard": ("yard", {"start": (0, 4, 0.6)}),
    "range_and_flow": ("ranging", {"start": (0, 4, 0.6)}),
    "gimbal": ("gimbal", {}),
    "capped_drive": ("capped_drive", {}),
    "slung_load": ("slung_load", {"set": WEATHER}),
    "tilt_rotor": ("tilt_rotor", {}),
    "python_stages": ("plain", {"components": (sail, probe, miss), "set": WEATHER}),
}


def compose(name, folder):
    vehicle, scene, layer = MODELS[name]
    path = folder / f"{name}.nxm"
    files = ["--vehicle", vehicle, "--scene", scene, "--layer", write(folder / f"{name}.usda", layer)]
    subprocess.run(
        [os.environ.get("NEXUS_COMMAND", ROOT / ".venv/bin/nexus"), "compose", *files, "-o", path], check=True
    )
    return path


def model_of(name, folder):
    composed = os.environ.get("NEXUS_TEST_MODELS")
    return Path(composed, f"{name}.nxm") if composed else compose(name, folder)


def mass_of(flight):
    return f"{'/drone/airframe' if flight == 'gimbal' else BODY}.physics:mass"


def sim_of(flight, device, worlds, folder):
    name, options = FLIGHTS[flight]
    options = {"controller": "pid", "guidance": "external", "vary": {mass_of(flight): (1.2, 1.5)}} | options
    return Sim(model=model_of(name, folder), device=device, worlds=worlds, **options)


def fly(sim):
    """Up, and down until it touches: in the yard, the ramp."""
    places = np.random.default_rng(1).uniform(-0.3, 0.3, (len(sim.outcomes()), 3))
    for height, ticks in ((2, 400), (-1, 900)):
        sim.signal("setpoint").write(np.add(places, (0, 4, height), dtype=np.float32))
        sim.step(ticks)
    return sim.outcomes()


def differentiate(sim, flight):
    """From the start, so through contact and out of it."""
    rollout = sim.rollout(150, [mass_of(flight), Term("setpoint", every=50)], "state/position", from_start=True)
    outputs, gradients = rollout.gradient({"setpoint": (0, 4, 2)})
    return {**outputs, **gradients}


@pytest.mark.parametrize("flight", FLIGHTS)
def test_a_flight_has_the_bits_of_the_cpu(flight, tmp_path):
    with sim_of(flight, "cpu", 2051, tmp_path) as cpu, sim_of(flight, "cuda", 2051, tmp_path) as gpu:
        wanted = fly(cpu)
        assert len(set(wanted["hash"])) == len(wanted)
        assert fly(gpu).tobytes() == wanted.tobytes()


@pytest.mark.parametrize("flight", FLIGHTS)
def test_a_gradient_has_the_bits_of_the_cpu(flight, tmp_path):
    with sim_of(flight, "cpu", 259, tmp_path) as cpu, sim_of(flight, "cuda", 259, tmp_path) as gpu:
        wanted, got = differentiate(cpu, flight), differentiate(gpu, flight)
    for key, values in wanted.items():
        assert np.isfinite(values).all()
        assert values.any()
        np.testing.assert_array_equal(got[key].view(np.uint32), values.view(np.uint32), key)


ROUTE = [(0, 0, 2), (2.5, 1.2, 2), (5, -1, 2)]
PLANNERS = {
    "min_snap": ("quad", 515, {"controller": "pid", "guidance": "min_snap"}),
    "mpc": ("slalom", 1, {"controller": "mpc", "start": ROUTE[0]}),
}


@pytest.mark.parametrize("planner", PLANNERS)
def test_a_planned_flight_has_the_bits_of_the_cpu(planner, tmp_path):
    name, worlds, options = PLANNERS[planner]

    def outcomes(device):
        with Sim(model=model_of(name, tmp_path), device=device, worlds=worlds, waypoints=ROUTE, **options) as sim:
            sim.step(1500)
            return sim.outcomes()

    wanted = outcomes("cpu")
    assert wanted["reached"].min() >= 2
    assert outcomes("cuda").tobytes() == wanted.tobytes()


if __name__ == "__main__":
    for each in MODELS:
        compose(each, Path(sys.argv[1]))
