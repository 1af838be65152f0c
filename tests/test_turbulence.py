"""Turbulence over many worlds, against the closed forms of MIL-F-8785C."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nexus_uav import Sim
from plant import SCENE
from powered import paths

FOOT = 0.3048
SIGMA = 0.9


def dryden(height):
    """The deviations and scale lengths along the wind, across it and up."""
    feet = np.clip(height / FOOT, 10, 1000)
    base = 0.177 + 0.000823 * feet
    return SIGMA * base ** np.array([-0.4, -0.4, 0]), feet * FOOT * base ** np.array([-1.2, -1.2, 0])


def correlation(path, scales):
    ratio = np.abs(path)[:, None] / scales
    return np.exp(-ratio) * (1 - ratio * np.array([0, 0.5, 0.5]))


@pytest.fixture(scope="module")
def probe(quads):
    """Opens weightless vehicles whose resting rotors read the wind and are not moved by it."""
    vehicle = quads["servo"]

    def open_sim(height, wind=(0, 0, 0), velocity=(0, 0, 0), **options):
        values = {
            f"{SCENE}.nexus:wind": wind,
            f"{SCENE}.nexus:turbulence": SIGMA,
            f"{SCENE}.newton:gravityEnabled": False,
            "/vehicle/base.physics:velocity": velocity,
            **paths({"rotor{}.nexus:aeroHforce": 1e-4}),
        }
        start = (0, 0, height)
        return Sim(vehicle, scene="empty", controller="external", start=start, set=values, keep_rows=0, **options)

    return open_sim


def winds(sim, samples, ticks_apart):
    """By sample, world and axis."""
    signal, rows = sim.signal("air", "wind"), []
    for _ in range(samples):
        rows.append(np.array(signal.read(), float))
        sim.step(ticks_apart)
    return np.array(rows)


@pytest.mark.parametrize("dt", [0.004, 0.02])
def test_the_spectrum_is_drydens(probe, dt):
    wind, samples, interval = np.array([9.0, 12, 0]), 1024, 0.02
    with probe(6, tuple(wind), worlds=512, dt=dt) as sim:
        axes = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
        gusts = (winds(sim, samples, round(interval / dt)) - wind) @ axes.T
    window = np.hanning(samples)[:, None, None]
    power = (np.abs(np.fft.rfft(gusts * window, axis=0)) ** 2).mean(1) / (window**2).sum() * interval / np.pi
    frequency = 2 * np.pi * np.fft.rfftfreq(samples, interval)
    sigmas, scales = dryden(6)
    # Sampling folds the higher frequencies down.
    folded = frequency[:, None, None] + 2 * np.pi / interval * np.arange(-200, 201)[:, None]
    square = (folded * scales / 15) ** 2
    shape = np.where([True, False, False], 2 / (1 + square), (1 + 3 * square) / (1 + square) ** 2)
    expected = (sigmas**2 * scales / 15 / np.pi * shape).sum(1)
    for first in 2 ** np.arange(2, 9):
        octave = slice(first, 2 * first)
        assert_allclose((power[octave] / expected[octave]).mean(0), 1, atol=0.25 / np.sqrt(first) + 0.005)
    assert_allclose(gusts.std((0, 1)), sigmas, rtol=0.03)


@pytest.mark.parametrize(
    ("height", "wind", "velocity", "speed", "dt"),
    [(0.07, 8, 0, 8, 0.004), (20, 0, 25, 25, 0.004), (20, 10, -15, 25, 0.02), (500, 60, 0, 60, 0.05)],
)
def test_it_starts_steady_and_passes_at_the_airspeed(probe, height, wind, velocity, speed, dt):
    sigmas, scales = dryden(height)
    ticks = round(scales[2] / speed / dt / 2)
    with probe(height, (wind, 0, 0), (velocity, 0, 0), worlds=8192, dt=dt) as sim:
        gusts = (winds(sim, 7, ticks) - (wind, 0, 0)) / sigmas
    assert_allclose(gusts.mean(1), 0, atol=0.045)
    assert_allclose(gusts.std(1), 1, atol=0.03)
    assert_allclose((gusts * gusts[0]).mean(1), correlation(np.arange(7) * ticks * dt * speed, scales), atol=0.055)
    assert_allclose(np.corrcoef(gusts[-1].T), np.eye(3), atol=0.045)
    assert_allclose((gusts[-1] ** 4).mean(0), 3, atol=0.4)


def test_it_goes_on_changing_at_rest_in_no_wind(probe):
    sigmas, scales = dryden(0)
    with probe(0.07, worlds=4096, dt=0.02) as sim:
        gusts = winds(sim, 2, 150) / sigmas
    assert_allclose(gusts.std(1), 1, atol=0.04)
    assert_allclose((gusts[0] * gusts[1]).mean(0)[1:], correlation(np.array([3.0]), scales)[0, 1:], atol=0.06)


def test_each_world_and_episode_has_its_own(probe):
    with probe(10, worlds=4096) as sim:
        first = winds(sim, 1, 1)[0]
        sim.reset()
        second = winds(sim, 1, 1)[0]
    assert_allclose(np.corrcoef(np.c_[first, second, np.roll(first, 1, axis=0)].T), np.eye(9), atol=0.06)
    with probe(10, first_world=77, first_episode=1) as sim:
        assert (winds(sim, 1, 1)[0, 0] == second[77]).all()
