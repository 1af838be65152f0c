"""What the tests of sensors' errors share: a weightless vehicle with all six, and no noise. PYTEST_DONT_REWRITE"""

import numpy as np
import pytest

from nexus_uav import Sim
from plant import SCENE
from vehicles import sensor, write_vehicle

HEIGHT = 10
QUIET = {
    "Imu": ("float nexus:accNoise = 0", "float nexus:gyroNoise = 0"),
    "Mag": ("float3 nexus:noise = (0, 0, 0)",),
    "Baro": ("float nexus:noise = 0",),
    "Gps": (),
    "Rangefinder": ("float nexus:noise = 0",),
    "OpticalFlow": ("float nexus:noise = 0", "float nexus:gyroNoise = 0"),
}
SIGNALS = {"Rangefinder": "range", "OpticalFlow": "flow"}


def key(kind):
    return f"vehicle/sensors/{kind.lower()}/{SIGNALS.get(kind, kind.lower())}"


def path(kind, attribute):
    return f"/vehicle/base/{kind}.nexus:{attribute}"


def on(kind, **values):
    return {path(kind, name): value for name, value in values.items()}


def drifting(velocity=(0, 0, 0), rate=(0, 0, 0)):
    """On the base's axes, in m/s and rad/s."""
    return {
        "/vehicle/base.physics:velocity": velocity,
        "/vehicle/base.physics:angularVelocity": tuple(np.degrees(rate)),
    }


def fresh(history):
    return history[np.unique(history["time"], return_index=True)[1]]


@pytest.fixture(scope="session")
def afloat(tmp_path_factory):
    """Makes a Sim from settings and its other arguments."""
    sensors = [sensor(kind, *lines) for kind, lines in QUIET.items()]
    rig = write_vehicle(tmp_path_factory.mktemp("afloat") / "rig.usda", sensors=sensors)

    def make(settings, vehicle=rig, **options):
        settings = {f"{SCENE}.newton:gravityEnabled": False, **settings}
        defaults = {"scene": "empty", "controller": "external", "start": (0, 0, HEIGHT)}
        return Sim(vehicle, set=settings, **defaults | options)

    return make


@pytest.fixture(scope="session")
def history(afloat):
    """A sensor's rows over some seconds."""

    def fly(kind, seconds, settings, **options):
        with afloat(settings, **options) as sim:
            sim.sleep(seconds)
        return sim[key(kind)].history()

    return fly
