"""Sensors' delays and faults, against the same flight without them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from plant import DT, SCENE
from sensor_rig import QUIET, drifting, key, on, path

MOVING = drifting((1.5, -1, 0.5), (0.1, -0.15, 0.3)) | on("Imu", accNoise=0.1, gyroNoise=0.1)


def assert_same_samples(first, second, skip=()):
    for name in {*first.dtype.names} - {"t", *skip}:
        assert_array_equal(first[name], second[name], name)


@pytest.mark.parametrize(("rate", "delay", "ticks"), [(0, 0.256, 64), (10, 0.2, 50), (24, 0.125, 32), (50, 1e-9, 1)])
@pytest.mark.parametrize("kind", QUIET)
def test_a_delayed_sample_arrives_late_with_the_time_that_took_it(history, kind, rate, delay, ticks):
    settings = MOVING | on(kind, rate=rate)
    prompt, late = history(kind, 2, settings), history(kind, 2, settings | on(kind, delay=delay))
    assert_same_samples(late, prompt[np.maximum(np.arange(len(prompt)) - ticks, 0)])


def test_a_delay_fixes_the_rate(history):
    with pytest.raises(ValueError, match="nexus:delay fixes it"):
        history("Gps", DT, on("Gps", rate=10, delay=0.1), at={1: on("Gps", rate=50)})


def test_too_long_a_delay_is_refused(history):
    with pytest.raises(ValueError, match=r"Imu.nexus:delay: .* 65 samples .* the most is 64"):
        history("Imu", DT, on("Imu", delay=0.26))


@pytest.mark.parametrize("fault", ["silent", "stuck"])
@pytest.mark.parametrize("rate", [250, 50])
@pytest.mark.parametrize("kind", QUIET)
def test_a_fault_holds_the_last_sample_and_leaves_no_trace(history, kind, rate, fault):
    settings = MOVING | on(kind, rate=rate) | {f"{SCENE}.newton:gravityEnabled": True}
    sound = history(kind, 1, settings)
    faulty = history(kind, 1, settings, at={0.2: on(kind, **{fault: 1}), 0.6: on(kind, **{fault: 0})})
    during = (sound["time"] > 0.201) & (sound["time"] < 0.601)
    expected = sound[np.where(during, round(0.2 / DT), np.arange(len(sound)))]
    assert_same_samples(faulty, expected, skip=["time"])
    assert_array_equal(faulty["time"], (expected if fault == "silent" else sound)["time"])


def test_samples_on_their_way_outlast_a_fault(history):
    settings, at = MOVING | on("Gps", rate=10), {0.3: on("Gps", stuck=1), 0.6: on("Gps", silent=1)}
    prompt, late = history("Gps", 1, settings, at=at), history("Gps", 1, settings | on("Gps", delay=0.2), at=at)
    assert_same_samples(late[50:], prompt[:-50])
    assert late["time"][-1] == pytest.approx(0.6)


@pytest.mark.parametrize("delay", [0, 0.02])
def test_a_sensor_that_starts_silent_has_no_sample(history, delay):
    mag = history("Mag", 0.2, on("Mag", silent=1, stuck=1, delay=delay), at={0.1: on("Mag", silent=0)})
    assert_array_equal(mag["time"] < 0, mag["t"] < 0.101 + delay)
    assert_array_equal(mag["field"][-1], history("Mag", DT, {})["field"][-1])


def test_a_gps_loses_its_fix_and_finds_it_again(afloat, history):
    settings = MOVING | on("Gps", rate=10, fixType=6, noise=(1, 1, 1))
    sound = history("Gps", 1, settings)
    with afloat(settings, at={0.2: on("Gps", noFix=1), 0.6: on("Gps", noFix=0)}) as sim:
        sim.sleep(1)
    gps, lost = sim[key("Gps")].history(), (sound["time"] > 0.201) & (sound["time"] < 0.601)
    assert_array_equal(gps["fix_type"], np.where(lost, 1, 6))
    assert_array_equal(gps["time"], sound["time"])
    assert_same_samples(gps, sound[np.where(lost, 50, np.arange(len(sound)))], skip=["time", "fix_type"])
    assert_array_equal(sim["vehicle/sensors/gps/gps_accuracy"].history()["vertical"], np.where(lost, 100, 1))


def test_a_script_silences_chosen_worlds_and_a_reset_empties_the_line(afloat):
    silent = path("Gps", "silent")
    with afloat(on("Gps", rate=10, delay=0.2), worlds=5, live=[silent]) as sim:
        times = sim.signal(key("Gps"), "time")
        sim.sleep(0.3)
        sim.set(silent, 1, worlds=[1])
        sim.reset([3])
        sim.sleep(0.4)
        assert_allclose(times.read().ravel(), [0.5, 0.3, 0.5, 0.2, 0.5])


def test_a_snapshot_holds_the_drift_and_the_samples_on_their_way(afloat):
    erring = on("Gps", rate=10, delay=0.25, drift=(1, 1, 1)) | on("Imu", gyroRandomWalk=1, accVibration=(1, 1, 1))
    with afloat(MOVING | erring) as sim:
        sim.sleep(0.33)
        before = sim.snapshot()
        sim.step(100)
        sim.restore(before)
        sim.step(100)
    for kind in ("Gps", "Imu"):
        rows = sim[key(kind)].history()
        assert_same_samples(rows[-100:], rows[-201:-101])
