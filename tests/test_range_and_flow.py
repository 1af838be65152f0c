"""The rangefinder and the optical flow sensor, against geometry."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nexus_uav import Component, FlowSample, GpsAccuracy, RangeSample, Signal, Stage
from plant import BASE, DT, rotation, usd_rotation
from sensor_rig import HEIGHT, QUIET, drifting, fresh, key, on
from vehicles import BODY, box, joint, mass_lines, prim, sensor, turn, write_vehicle

SITE_AT, SITE_TURN = np.array([0.3, -0.2, 0.1]), turn((1, 2, 3), 40)


@pytest.fixture(scope="module")
def askew(tmp_path_factory):
    sensors = [sensor(kind, *QUIET[kind], at=SITE_AT, orient=SITE_TURN) for kind in ("Rangefinder", "OpticalFlow")]
    return write_vehicle(tmp_path_factory.mktemp("askew") / "rig.usda", sensors=sensors)


def site_of(sim):
    """Its place, its axes, and the distance along its z to the ground."""
    body = sim[BASE].history()
    place = body["position"] + rotation(body["orientation"]) @ SITE_AT
    axes = rotation(body["orientation"]) @ usd_rotation(SITE_TURN)
    return place, axes, np.where(axes[:, 2, 2] < 0, place[:, 2] / -axes[:, 2, 2], np.inf)


def test_the_rangefinder_follows_its_beam_through_a_tumble(afloat, askew):
    limits = on("Rangefinder", rate=0, minDistance=12, maxDistance=25)
    with afloat(drifting((1, 0, 0), (2, 1, 0)) | limits, vehicle=askew) as sim:
        sim.sleep(3)
    ranges, truth = sim[key("Rangefinder")].history(), site_of(sim)[2]
    assert truth.min() < 11
    assert np.isinf(truth).any()
    assert_array_equal(ranges["valid"], (truth >= 12) & (truth < 25))
    assert_allclose(ranges["distance"], truth.clip(12, 25), rtol=1e-5)
    assert_allclose(ranges["direction"][-1], usd_rotation(SITE_TURN)[:, 2], atol=1e-6)


def test_a_beam_on_a_limb_has_its_direction_on_the_bases_axes(afloat, tmp_path):
    """The second rangefinder shows that neighbours of one kind each get their own errors."""
    beams = [
        sensor("Rangefinder", "float nexus:rate = 0", f"float nexus:resolution = {step}", name=name, orient=SITE_TURN)
        for name, step in (("Rangefinder", 0.5), ("Other", 3))
    ]
    head = prim("Xform", "head", *mass_lines(0.1, (1e-3,) * 3), *beams, schemas=BODY)
    drive = [f"float drive:angular:physics:{each}" for each in ("targetVelocity = 90", "damping = 0.01")]
    hinge = joint("Revolute", "hinge", "head", (0, 0, 0), (1, 0, 0, 0), 'uniform token physics:axis = "Y"', *drive)
    hinge = hinge.replace('"hinge"', '"hinge" (prepend apiSchemas = ["PhysicsDriveAPI:angular"])')
    with afloat(drifting(rate=(0.3, 0, 1)), vehicle=write_vehicle(tmp_path / "v.usda", extras=[head, hinge])) as sim:
        sim.sleep(1)
    angles = sim["vehicle/joints/hinge"].history()["q"].ravel()
    assert angles[-1] > 1
    expected = [usd_rotation(turn((0, 1, 0), each)) @ usd_rotation(SITE_TURN)[:, 2] for each in np.degrees(angles)]
    assert_allclose(sim[key("Rangefinder")].history()["direction"], expected, atol=1e-4)
    first = [sim[f"vehicle/sensors/{name}/range"].history()["distance"][0] for name in ("rangefinder", "other")]
    assert first == [np.round(HEIGHT / expected[0][2] / step) * step for step in (0.5, 3)]


@pytest.mark.parametrize(
    ("velocity", "rate", "flow"),
    [
        ((2, 0, 0), (0, 0, 0), (0, 2 / HEIGHT)),
        ((0, 2, 0), (0, 0, 0), (-2 / HEIGHT, 0)),
        ((0, 0, 0), (0.2, 0, 0), (0.2, 0)),
        ((0, 0, 0), (0, 0.2, 0), (0, 0.2)),
    ],
)
def test_flow_has_mavlinks_signs(history, velocity, rate, flow):
    sample = history("OpticalFlow", 0.02, drifting(velocity, rate))[-1]
    assert_allclose((sample["interval"], sample["quality"], sample["distance"]), (0.02, 1, HEIGHT), rtol=1e-4)
    assert_allclose(np.hstack([sample["flow"], sample["turn"]]) / 0.02, (*flow, *rate), atol=1e-4)


@pytest.mark.parametrize("rate", [250, 24, 2])
def test_flow_sums_how_the_spot_in_view_moves_in_the_picture(afloat, askew, rate):
    with afloat(drifting((3, -2, 3), (0.2, -0.3, 1)) | on("OpticalFlow", rate=rate), vehicle=askew) as sim:
        sim.sleep(1)
    place, axes, distance = site_of(sim)
    spots = place + axes[:, :, 2] * distance[:, None]
    right_after = np.einsum("nji,nj->ni", axes[1:], spots[:-1] - place[1:])
    moved = right_after[:, :2] / right_after[:, 2:]
    expected = np.vstack([(0, 0), np.cumsum(moved[:, ::-1] * (1, -1), axis=0)])
    flow = fresh(sim[key("OpticalFlow")].history())
    assert_allclose(flow["interval"], np.diff(flow["time"], prepend=0), atol=1e-6)
    assert_array_equal(flow["quality"], flow["time"] > 0)
    assert abs(expected[-1]).min() > 0.05
    assert_allclose(np.cumsum(flow["flow"], axis=0), expected[np.round(flow["time"] / DT).astype(int)], atol=2e-3)


def test_flow_has_no_quality_where_it_was_blind_for_any_of_its_interval(history):
    flow = fresh(history("OpticalFlow", 1, drifting((1, 0, 2)) | on("OpticalFlow", rate=10, maxDistance=9.1)))
    assert_array_equal(flow["distance"] < 0, flow["time"] < 0.45)
    assert_array_equal(flow["quality"], flow["time"] > 0.55)
    assert_array_equal(flow["flow"][:, 1] != 0, flow["quality"])


@pytest.mark.parametrize(("speed", "quality"), [(9, 1), (11, 0)])
def test_flow_loses_track_past_its_range(history, speed, quality):
    assert history("OpticalFlow", 0.1, drifting((speed, 0, 0)) | on("OpticalFlow", range=1))["quality"][-1] == quality


def test_both_see_an_obstacle(afloat, tmp_path):
    layer = tmp_path / "roof.usda"
    layer.write_text(f'#usda 1.0\nover "empty" {{\n{box((2, 2, 6), at=(2, 0, 3))}\n}}\n')
    with afloat(drifting((2, 0, 0)), layer=layer) as sim:
        sim.sleep(2)
    ranges, flow = (sim[key(kind)].history()[[60, 250, 440]] for kind in ("Rangefinder", "OpticalFlow"))
    assert_allclose(ranges["distance"], (10, 4, 10), rtol=1e-5)
    assert_allclose(flow["flow"][:, 1] / flow["interval"], (0.2, 0.5, 0.2), rtol=1e-4)


@pytest.mark.parametrize("kind", ["Rangefinder", "OpticalFlow"])
def test_limits_in_the_wrong_order_are_refused(history, kind):
    wrong = on(kind, minDistance=50)
    ranges = dict.fromkeys(wrong, (1, 50))
    for settings, options in ((wrong, {}), ({}, {"at": {1: wrong}}), ({}, {"vary": ranges})):
        with pytest.raises(ValueError, match=f"{kind}.nexus:minDistance: 50 m is past nexus:maxDistance"):
            history(kind, DT, settings, **options)


class Reader(Component):
    def __init__(self):
        self.inputs = Signal("range", RangeSample), Signal("flow", FlowSample), Signal("gps_accuracy", GpsAccuracy)
        self.controls = Signal("controls", np.float32, shape=(1, 4))
        self.seen = None

    def stages(self):
        return [Stage("look", "host", self.look, reads=self.inputs, writes=(self.controls,))]

    def look(self, tick):
        self.seen = [signal.read() for signal in self.inputs]


def test_a_python_stage_reads_them_as_their_classes(afloat):
    reader = Reader()
    with afloat(drifting((2, 0, 0)) | on("Gps", noise=(3, 4, 2)), controller=reader) as sim:
        sim.sleep(0.1)
    ranged, flow, accuracy = reader.seen
    assert (ranged.time, ranged.distance, ranged.valid) == pytest.approx((0.1, HEIGHT, 1))
    assert (*flow.flow, flow.quality) == pytest.approx((0, 0.04 / HEIGHT, 1))
    assert (accuracy.horizontal, accuracy.vertical) == (5, 2)
