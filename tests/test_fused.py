"""A fused tick keeps the bits of its kernels through all that a script can do to a run between steps."""

import gc
from pathlib import Path

import pytest

from conftest import ROOT
from nexus_uav import Sim

pytestmark = pytest.mark.skipif(" avx2 " not in Path("/proc/cpuinfo").read_text(), reason="fusing needs AVX2")

MASS, WIND = "/quad/airframe.physics:mass", "scene.nexus:wind"
FLIGHTS = {
    "one world": {"worlds": 1},
    "a batch": {"worlds": 19, "lanes": 8, "set": {"scene.nexus:turbulence": 0.6}},
    "a load among obstacles": {
        "vehicle": ROOT / "examples/vehicles/slung_load.usda",
        "scene": "slalom",
        "worlds": 3,
        "lanes": 8,
    },
}


def generated_code():
    """In bytes: the process's executable memory that no file backs."""
    maps = (line.split() for line in Path("/proc/self/maps").read_text().splitlines())
    spans = (words[0].split("-") for words in maps if words[1] == "r-xp" and len(words) == 5)
    return sum(int(end, 16) - int(start, 16) for start, end in spans)


def story(options):
    """Whether it fused, and the worlds' hashes after each event."""
    flight = {"vehicle": "quad", "scene": "empty", "controller": "pid", "guidance": "external", "threads": 1}
    with Sim(**flight | options, live=[MASS, WIND], keep_rows=10) as sim:
        last, hashes = options["worlds"] - 1, []

        def fly(*steps):
            sim.signal("setpoint").write([(-3, 0, 4)] * (last + 1))
            for ticks in steps:
                sim.step(ticks)
            hashes.append(sim.outcomes()["hash"].tolist())

        fly(100)
        gc.collect()
        early, before = sim.snapshot(), generated_code()
        fly(60_000 // (last // 8 + 1), 10)
        fused = generated_code() > before
        sim.set(MASS, 1.7, worlds=[0])
        fly(*[1] * 20)
        sim.set(WIND, (9, 0, 1))
        fly(200)
        sim.set(MASS, 90, worlds=[last])
        fly(600)
        assert sim.outcomes()["ending"][last] == "crashed"
        sim.set(MASS, 1.2)
        sim.reset([last])
        fly(300)
        sim.restore(early)
        fly(500)
        sim.reset()
        fly(700)
    return fused, hashes


@pytest.mark.parametrize("flight", FLIGHTS)
def test_live_values_crashes_resets_and_restores(flight, monkeypatch):
    fused, hashes = story(FLIGHTS[flight])
    assert fused
    monkeypatch.setenv("NEXUS_CPU", "portable")
    assert story(FLIGHTS[flight]) == (False, hashes)


def test_a_tick_that_would_never_leave_its_kernels_makes_no_code():
    gimbal = ROOT / "examples/vehicles/gimbal.usda"
    with Sim(gimbal, scene="empty", controller="pid", guidance="external", keep_rows=0) as sim:
        sim.step()
        gc.collect()
        before = generated_code()
        sim.step(60_000)
        assert (sim.outcomes()["ticks"][0], generated_code()) == (60_001, before)
