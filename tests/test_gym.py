"""Gymnasium's environments, against its checker and its own vector environment."""

import pickle
import warnings

import numpy as np
import pytest

from shell import blocks

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("nexus_uav.gym")


@pytest.mark.parametrize("name", ["Goto", "Track", "Race"])
def test_the_checker_has_no_complaint(name):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(f"nexus/{name}-v0").unwrapped)


@pytest.mark.parametrize("copy", [True, False])
def test_the_vector_environment_resets_as_gymnasiums_own_does(copy):
    options = {"randomise": 0.2, "set": {"goto.nexus:duration": 0.5, "goto.nexus:floor": 2.8}}
    ours = gymnasium.make_vec("nexus/Goto-v0", 12, copy=copy, **options)
    singles = [lambda world=world: gymnasium.make("nexus/Goto-v0", first_world=world, **options) for world in range(12)]
    theirs = gymnasium.vector.SyncVectorEnv(singles, autoreset_mode=ours.metadata["autoreset_mode"])
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=[3] * 12)[0])
    ours.action_space.seed(0)
    endings, before = set(), None
    for _ in range(60):
        action = ours.action_space.sample()
        (*got, info), (*wanted, their_info) = ours.step(action), theirs.step(action)
        assert all(np.array_equal(a, b) for a, b in zip(got, wanted, strict=True))
        assert before is None or (got[0] is before) != copy
        before = got[0]
        assert np.array_equal(info["_final_obs"], their_info.get("_final_obs", np.zeros(12, bool)))
        for world in np.flatnonzero(info["_final_obs"]):
            assert np.array_equal(info["final_obs"][world], their_info["final_obs"][world])
            ending = ours.unwrapped.core.ENDINGS[info["final_info"]["ending"][world]]
            assert ending == their_info["final_info"]["ending"][world]
            endings.add(ending)
    assert endings == {"finished", "crashed"}


@pytest.mark.parametrize("copy", [True, False])
def test_it_resets_in_the_next_step_as_gymnasiums_own_does(copy):
    class EveryOther(gymnasium.Wrapper):
        def reset(self, *, seed=None, options=None):
            self.env.reset()
            return self.env.reset(seed=seed)

    options = {"randomise": 0.2, "set": {"goto.nexus:duration": 0.5, "goto.nexus:floor": 2.8}}
    ours = gymnasium.make_vec("nexus/Goto-v0", 6, copy=copy, autoreset_mode="NextStep", **options)
    theirs = gymnasium.vector.SyncVectorEnv(
        [lambda n=n: EveryOther(gymnasium.make("nexus/Goto-v0", first_world=n, **options)) for n in range(6)]
    )
    ours, theirs = map(gymnasium.wrappers.vector.NormalizeObservation, (ours, theirs))
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=[3] * 6)[0])
    ended = np.zeros(2)
    for action in np.random.default_rng(0).uniform(-1, 1, (60, 6, 4)).astype(np.float32):
        (*got, info), (*wanted, their_info) = ours.step(action), theirs.step(action)
        assert all(np.array_equal(a, b) for a, b in zip(got, wanted, strict=True))
        assert np.array_equal(info["_is_success"], their_info.get("_is_success", np.zeros(6, bool)))
        ended += got[2].sum(), got[3].sum()
    assert ended.all()


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_environments_differ_unless_they_are_seeded(make):
    def same(**options):
        env = make("nexus/Goto-v0", **options).unwrapped
        return np.array_equal(env.reset()[0], pickle.loads(pickle.dumps(env)).reset()[0])

    assert (same(), same(seed=1), same(first_episode=0)) == (False, True, True)


def test_a_large_batch_reuses_only_memory_that_nobody_holds():
    envs, actions = gymnasium.make_vec("nexus/Goto-v0", 16_384), np.zeros((16_384, 4), np.float32)
    envs.reset(seed=0)
    row = envs.step(actions)[0][5, :3]
    before, places = row.copy(), set()
    for _ in range(8):
        observation, *_, info = envs.step(actions)
        assert not info["final_obs"][~info["_final_obs"]].any()
        places.add(observation.ctypes.data)
    np.testing.assert_array_equal(row, before)
    assert len(places) <= 4


def test_gymnasiums_statistics_count_whole_episodes():
    envs = gymnasium.make_vec("nexus/Goto-v0", 2, set={"goto.nexus:duration": 0.1})
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    envs.reset(seed=0)
    for _ in range(15):
        envs.step(np.zeros((2, 4)))
    assert list(envs.length_queue) == [5] * 6


@pytest.mark.parametrize("code", blocks("tasks.md", "python"), ids=lambda code: code.split("\n")[0])
def test_the_pages_code_runs(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.extras
def test_stable_baselines3_learns():
    pytest.importorskip("stable_baselines3")
    from nexus_uav.examples.stable_baselines import train

    before, after = train(40_000)
    assert after > 2 * before
