"""Many worlds from Python: signals as arrays, live attributes, resets and snapshots."""

import gc

import numpy as np
import pytest

from nexus_uav import Sim

BODY, MASS = "vehicle/body/airframe", "/quad/airframe.physics:mass"
WORLDS = 19


def batch(**options):
    return Sim("quad", scene="empty", **{"worlds": WORLDS, "controller": "external", "device": "cpu", **options})


def throttles(seed=0):
    return np.random.default_rng(seed).uniform(0.6, 0.65, (WORLDS, 4)).astype(np.float32)


def flown(controls, **options):
    with batch(**options) as sim:
        sim.signal("controls").write(controls)
        sim.step(100)
        return sim.outcomes()


def test_each_world_follows_its_own_setpoint():
    goals = np.random.default_rng(1).uniform(1, 3, (WORLDS, 3))
    with batch(controller="pid", guidance="external") as sim:
        sim.signal("setpoint").write(goals)
        sim.sleep(10)
        positions = sim.signal(BODY, "position")
        np.testing.assert_allclose(positions.read(), goals, atol=0.05)
        assert positions.read() is positions.read()
        assert np.array_equal(sim.signal(BODY).read()[:, :3], positions.read())
        assert np.array_equal(sim.read(BODY, world=7).position, positions.read()[7])
        assert sim.signal("world", "tick").read().tolist() == [[2500]] * WORLDS


def test_any_layout_of_the_same_values_flies_alike():
    expected = flown(throttles())["hash"]
    doubled = np.repeat(throttles(), 2, axis=1)
    for same in (throttles().astype(float), throttles().tolist(), np.asfortranarray(throttles()), doubled[:, ::2]):
        assert np.array_equal(flown(same)["hash"], expected)


@pytest.mark.parametrize("shape", [(4,), (1, 4), (WORLDS, 3), (4, WORLDS), (WORLDS * 4,), (WORLDS + 1, 4), ()])
def test_a_write_of_the_wrong_shape_is_an_error(shape):
    with batch() as sim:
        controls = sim.signal("controls")
        for call in (controls.write, controls.read):
            with pytest.raises(ValueError, match=rf"\({WORLDS}, 4\)"):
                call(np.ones(shape, np.float32))
        assert not controls.read().any()


def test_what_cannot_be_written_or_filled_is_refused():
    with batch() as sim:
        with pytest.raises(ValueError, match="airframe"):
            sim.signal(BODY, "position").write(np.zeros((WORLDS, 3)))
        with pytest.raises(TypeError):
            sim.signal("controls").write(np.full((WORLDS, 4), "1"))
        frozen = np.zeros((WORLDS, 4), np.float32)
        frozen.flags.writeable = False
        for out in (np.zeros((WORLDS, 4), np.int32), np.zeros((WORLDS, 4), np.float32, order="F"), frozen):
            with pytest.raises(ValueError, match="controls"):
                sim.signal("controls").read(out)


def test_nan_controls_flag_their_world_alone():
    controls = throttles()
    controls[5, 2] = np.nan
    outcomes, sound = flown(controls), flown(throttles())
    assert outcomes["ending"].tolist() == ["flying"] * 5 + ["diverged"] + ["flying"] * (WORLDS - 6)
    assert np.array_equal(np.delete(outcomes["hash"], 5), np.delete(sound["hash"], 5))


def test_a_world_reset_after_a_crash_is_a_fresh_one_and_no_other_changes():
    options = {"start": (0, 0, 5), "vary": {MASS: (1.3, 1.6)}}
    controls = np.full((WORLDS, 4), 0.8)
    falling = np.arange(WORLDS) == 17
    with batch(**options) as sim, batch(**options | {"worlds": 1, "first_world": 17, "first_episode": 1}) as fresh:
        sim.signal("controls").write(np.where(falling[:, None], 0, controls))
        sim.sleep(2)
        before = sim.outcomes()
        assert np.array_equal(before["ending"] == "crashed", falling)
        sim.reset(falling)
        assert np.array_equal(sim.outcomes()["hash"][~falling], before["hash"][~falling])
        for each, values in ((sim, controls), (fresh, controls[:1])):
            each.signal("controls").write(values)
            each.step(50)
        assert sim.outcomes()["hash"][17] == fresh.outcomes()["hash"][0]


def test_choices_of_worlds():
    with batch() as sim:
        episodes = sim.signal("world", "episode")
        for choice in ([], 3, [3, 4], np.zeros(WORLDS, bool), None):
            sim.reset(choice)
        assert episodes.read()[2:6, 0].tolist() == [1, 3, 2, 1]
        for wrong in ([WORLDS], [-1], [0.5], [True, False]):
            with pytest.raises(ValueError, match="world"):
                sim.reset(wrong)


def test_only_a_reset_of_the_whole_run_rewinds_its_clock():
    with batch(max_steps=20) as sim:
        sim.step(10)
        sim.reset(np.ones(WORLDS, bool))
        assert sim.time == 0.04
        sim.run()
        for choice in ([0], range(WORLDS)):
            with pytest.raises(ValueError, match="max-steps"):
                sim.reset(choice)
        sim.reset()
        assert (sim.time, sim.over) == (0, False)


def test_a_mask_comes_from_the_gpu_in_one_copy():
    class OnGpu:
        def __dlpack_device__(self):
            return 2, 0

        def get(self):
            return np.arange(WORLDS) == 4

    with batch() as sim:
        sim.reset(OnGpu())
        assert np.flatnonzero(sim.signal("world", "episode").read()).tolist() == [4]


def test_an_attribute_changes_by_world_and_in_flight():
    with batch(start=(0, 0, 100), live=MASS) as sim:
        sim.set(MASS, np.linspace(1, 2, WORLDS))
        sim.set(MASS, 3, worlds=[0])
        np.testing.assert_allclose(sim.get(MASS), [3, *np.linspace(1, 2, WORLDS)[1:]], rtol=1e-6)
        sim.signal("controls").write(np.full((WORLDS, 4), 0.7))
        sim.sleep(1)
        climb = sim.signal(BODY, "linear_velocity").read()[:, 2]
        assert np.array_equal(np.argsort(-climb), np.argsort(sim.get(MASS)))
        for value in (-1, np.ones(3), np.ones((WORLDS, 1))):
            with pytest.raises(ValueError, match="mass"):
                sim.set(MASS, value)
        with pytest.raises(ValueError, match="live"):
            sim.set("/quad/airframe/Imu.nexus:accNoise", 1)


def test_a_snapshot_continues_on_other_lanes_with_the_same_bits(tmp_path):
    with batch() as sim, batch(lanes=1) as other:
        sim.signal("controls").write(throttles())
        sim.step(50)
        saved = sim.snapshot()
        sim.snapshot(tmp_path / "saved")
        sim.step(50)
        for source in (saved, tmp_path / "saved"):
            other.restore(source)
            other.step(50)
            assert np.array_equal(other.outcomes()["hash"], sim.outcomes()["hash"])
        with pytest.raises(ValueError, match="snapshot"):
            other.restore(saved[:-8])


def test_arrays_outlive_their_sim():
    with batch() as sim:
        sim.signal("controls").write(throttles())
        sim.step()
        view, history = np.from_dlpack(sim.signal("controls").read())[3:], sim[BODY]
    del sim
    gc.collect()
    flown(throttles(1))
    assert np.array_equal(view, throttles()[3:])
    assert len(history.history()) == 2


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_other_libraries_read_and_write_through_dlpack(library, device):
    module = pytest.importorskip(library)
    if library == "torch":
        if device == "cuda" and not module.cuda.is_available():
            pytest.skip("needs a GPU")
        take, give = module.from_dlpack, lambda values: module.tensor(values, device=device)
    else:
        if device == "cuda" and module.default_backend() != "gpu":
            pytest.skip("needs a GPU")
        take, give = module.numpy.from_dlpack, lambda values: module.device_put(values, module.devices(device)[0])
    with batch(device=device) as sim:
        sim.signal("controls").write(give(throttles()) * 1)
        sim.step(100)
        positions = take(sim.signal(BODY, "position").read())
        assert positions.device == give(throttles()).device
        assert np.array_equal(sim.outcomes()["hash"], flown(throttles())["hash"])
        with pytest.raises(ValueError, match="shape"):
            sim.signal("controls").write(give(throttles()[:1]))
        out = give(np.zeros((WORLDS, 4), np.float32))
        if library == "torch":
            assert sim.signal("controls").read(out).tolist() == throttles().tolist()
        else:
            with pytest.raises(ValueError, match="cannot be changed"):
                sim.signal("controls").read(out)
        if device == "cuda":
            with pytest.raises(ValueError, match="float32"):
                sim.signal("controls").write(give(np.ones((WORLDS, 4), np.int32)))
            on_host = sim.signal(BODY, "position").read(np.empty((WORLDS, 3), np.float32))
            assert on_host.tolist() == positions.tolist()
        sim.reset(positions[:, 2] > 0)
        assert sim.outcomes()["ticks"].tolist() == [0] * WORLDS
    del sim
    gc.collect()
    assert positions.tolist() == flown(throttles())["position"].tolist()
