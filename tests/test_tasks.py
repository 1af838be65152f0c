"""Tasks, and the environment that steps them."""

import numpy as np
import pytest

from nexus_uav import Environment, Sim, Term, kernel
from shell import ROOT

ENDING = {name: number for number, name in enumerate(Environment.ENDINGS)}
SHORT = {"goto.nexus:duration": 0.3}


def random_actions(steps, env, seed=0):
    return np.random.default_rng(seed).uniform(-1.2, 1.2, (steps, env.worlds, env.actions)).astype(np.float32)


def play(env, actions):
    """Each array of a step, stacked over the steps."""
    env.reset()
    return type(env.new_step())(
        *map(np.stack, zip(*(env.step(each, out=env.new_step()) for each in actions), strict=True))
    )


def read(sim, key, field=None):
    return np.array(sim.signal(key, field))


def rotate(quaternions, vectors):
    u, w = quaternions[:, :3].astype(float), quaternions[:, 3:]
    return vectors + 2 * np.cross(u, np.cross(u, vectors) + w * vectors)


def steer(observation):
    """A PD law on goto's observation, for thrust and rates."""
    velocity, down, gap, integral = 2 * observation[:, :3], *np.split(observation[:, 6:15], 3, axis=1)
    thrust = 6 * gap - 4 * velocity + 4 * integral - 9.81 * down
    tilt = thrust[:, :2] / np.linalg.norm(thrust, axis=1, keepdims=True)
    return np.stack([-thrust[:, 2] / 9.81 - 1, 1.5 * tilt[:, 1], -1.5 * tilt[:, 0], 0 * tilt[:, 0]], axis=1)


# ---- The shipped tasks ----


def test_goto_draws_its_starts_and_goals_over_their_whole_ranges():
    with Sim("quad", scene="empty", task="goto", worlds=4000, device="cpu") as sim:
        pose, goal, seen = read(sim, "estimate"), read(sim, "setpoint"), read(sim, "observation")
    assert goal.min(0) == pytest.approx((-2, -2, 1.5), abs=0.02)
    assert goal.max(0) == pytest.approx((2, 2, 5.5), abs=0.02)
    attitude = pose[:, 3:7]
    tilt, speed = (
        np.degrees(np.arccos(-rotate(attitude, np.array([0, 0, 1.0]))[:, 2].clip(-1, 1))),
        np.linalg.norm(pose[:, 7:10], axis=1),
    )
    assert (tilt.max(), tilt.mean()) == pytest.approx((30, 15), abs=0.5)
    assert (speed.max(), speed.mean()) == pytest.approx((1, 0.5), abs=0.02)
    assert rotate(attitude, np.array([1.0, 0, 0])).mean(0) == pytest.approx(0, abs=0.05)
    gap = goal - pose[:, :3]
    assert rotate(attitude, 2 * seen[:, :3]) == pytest.approx(pose[:, 7:10], abs=1e-5)
    assert rotate(attitude, seen[:, 6:9]) == pytest.approx(np.tile((0, 0, -1), (4000, 1)), abs=1e-5)
    assert rotate(attitude, seen[:, 9:12]) == pytest.approx(
        gap / np.sqrt(1 + (gap**2).sum(1, keepdims=True) / 4), abs=1e-5
    )


@pytest.mark.parametrize(("vehicle", "action"), [("quad", "rates"), ("quad", "motors"), ("hexa", "motors")])
def test_no_action_hovers(vehicle, action, plain):
    calm = {"goto.nexus:startTilt": 0, "goto.nexus:startSpeed": 0}
    env = Environment(vehicle, layer=plain[vehicle], task="goto", action=action, set=calm)
    assert env.actions == (6 if vehicle == "hexa" else 4)
    assert np.abs(play(env, np.zeros((50, 1, env.actions))).observation[:, 0, :6]).max() < 0.005


def test_actions_have_their_scales(plain):
    calm = {"goto.nexus:startTilt": 0, "goto.nexus:startSpeed": 0}
    env = Environment("quad", layer=plain["quad"], task="goto", worlds=4, set=calm)
    seen = play(env, np.tile(0.3 * np.eye(4), (40, 1, 1))).observation
    assert 2 * (seen[10, 0, 2] - seen[15, 0, 2]) / 0.1 == pytest.approx(0.3 * 9.81, rel=0.03)
    assert 4 * np.diag(seen[-1, 1:, 3:6]) == pytest.approx((1.8, 1.8, 0.6), abs=0.1)  # the rotors damp it


def test_a_simple_law_succeeds_at_goto_though_the_plant_is_randomised():
    env = Environment("quad", task="goto", worlds=64, randomise=0.2)
    observation = env.reset(1)
    for number in range(1, 501):
        step = env.step(steer(observation))
        observation = step.observation
        assert not step.terminated.any()
        assert step.truncated.all() if number == 500 else not (step.truncated.any() or step.success.any())
    assert step.success.all()
    assert np.abs(step.final_observation[:, 9:12]).max() < 0.1 < np.linalg.norm(observation[:, 9:12], axis=1).min()


def test_tracks_goal_moves_as_it_observes():
    with Sim("quad", scene="empty", task="track", controller="pid", worlds=8) as sim:
        goals = []
        for _ in range(3):
            sim.step(25)
            goals.append(read(sim, "setpoint").astype(float))
            if len(goals) == 2:
                attitude, seen = read(sim, "estimate", "orientation"), read(sim, "observation")
    assert rotate(attitude, 2 * seen[:, 15:18]) == pytest.approx((goals[2] - goals[0]) / 0.2, abs=0.01)
    assert rotate(attitude, 4 * seen[:, 18:21]) == pytest.approx(np.diff(goals, 2, axis=0)[0] / 0.01, abs=0.01)
    assert np.abs(seen[:, 15:18]).max() > 0.3


@pytest.mark.parametrize(("radius", "ending"), [(1.5, "finished"), (0.001, "escaped")])
def test_a_race_counts_the_gates_that_it_goes_through(radius, ending):
    env = Environment("quad", task="race", worlds=16, set={"race.nexus:gateRadius": radius, "race.nexus:duration": 20})
    observation, bonuses, ended = env.reset(), np.zeros(16), np.zeros(16, int)
    for _ in range(1000):
        observation[:, 9:12] += 0.4 * observation[:, 15:18]  # past the gate
        observation[:, 12:15] = 0
        step = env.step(steer(observation))
        bonuses += (step.reward > 5) & (ended == 0)
        ended = np.where(ended, ended, step.ending)
        observation = step.observation
    assert (ended == ENDING[ending]).all()
    assert (bonuses >= 6).all() and step.success.all() if radius > 1 else not bonuses.any()


def test_jointed_limbs_start_with_their_base():
    vehicle, options = (
        ROOT / "examples/vehicles/stabilised_gimbal.usda",
        {"task": "goto", "randomise": 0.2, "worlds": 9},
    )
    with Sim(vehicle, scene="empty", **options) as sim:
        sim.step()
        bodies = [key for key in sim if key.startswith("vehicle/body/")]
        sim.reset()
        start, (base, *others) = read(sim, "start"), (read(sim, key) for key in bodies)
        sim.step()
        moved = read(sim, bodies[0], "position") - base[:, :3]
    assert moved / sim.dt == pytest.approx(start[:, 7:10], abs=0.05)
    assert np.abs((base[:, 3:7] * start[:, 3:7]).sum(1)) == pytest.approx(1, abs=1e-5)
    for body in others:
        arm = rotate(base[:, 3:7] * (-1, -1, -1, 1), body[:, :3] - base[:, :3])
        assert np.ptp(arm, axis=0).max() < 1e-5
        assert body[:, 7:10] == pytest.approx(start[:, 7:10], abs=1e-5)
    env, alone = Environment(vehicle, **options), Environment(vehicle, **options | {"worlds": 1})
    observation, own = env.reset(), alone.reset()
    for _ in range(500):
        step, own = env.step(action := steer(observation)), alone.step(action[:1]).observation
        observation = step.observation
    assert step.success.all()
    assert np.array_equal(own, observation[:1])


def test_randomise_draws_one_factor_for_each_kind():
    paths = ["/quad/airframe.physics:mass", "/quad/airframe.physics:diagonalInertia"]
    paths += [f"/quad/airframe/rotor_{each}" for each in ("1.nexus:ct", "4.nexus:ct", "2.physics:mass")]
    with Sim("quad", scene="empty", task="goto", worlds=2000, randomise=0.2, device="cpu") as sim:
        values = np.hstack([np.reshape(sim.get(path), (2000, -1)) for path in paths])
    factors = values / (1.36, 0.011, 0.012, 0.019, 1.5e-7, 1.5e-7, 0.035)
    assert factors.min(0) == pytest.approx(0.8, abs=0.003)
    assert factors.max(0) == pytest.approx(1.2, abs=0.003)
    kinds = np.array([0, 1, 1, 1, 2, 2, 0])
    assert np.corrcoef(factors.T) == pytest.approx(1.0 * (kinds[:, None] == kinds), abs=0.08)


def test_the_reward_has_the_slope_that_differences_give():
    with Sim("quad", scene="empty", task="goto", worlds=2) as sim:
        flight = sim.rollout(50, [Term("action", every=5)], Term("score", "earned"))
        action = np.full((10, 2, 4), 0.1, np.float32)
        slopes = flight.gradient({"action": action}).gradients["action"]
        way = np.random.default_rng(0).normal(size=action.shape).astype(np.float32)
        up, down = (next(iter(flight({"action": action + 0.01 * side * way}).values())) for side in (1, -1))
    assert (slopes * way).sum((0, 2)) == pytest.approx((up - down).ravel() / 0.02, rel=0.02)


# ---- The environment ----


@pytest.mark.parametrize(
    "options",
    [
        {"task": "goto", "set": SHORT, "randomise": 0.2},
        {"task": "goto", "set": SHORT | {"goto.nexus:action": "motors", "goto.nexus:rate": 250}},
        {"task": "track", "set": {"track.nexus:duration": 0.3, "scene.nexus:turbulence": 1}, "estimator": "ekf"},
        {"task": "race", "set": {"race.nexus:duration": 0.3}, "vary": {"race.nexus:aliveReward": (0, 1)}},
    ],
    ids=["goto", "motors", "track", "race"],
)
def test_an_environment_has_the_bits_of_a_run_across_resets(options):
    env = Environment("quad", worlds=21, first_world=5, first_episode=3, **options)
    actions = random_actions(160 // env.ticks, env)
    flown = play(env, actions)
    assert flown.truncated.sum() == 2 * 21
    with Sim("quad", scene="empty", worlds=21, first_world=5, first_episode=3, **options) as sim:
        for number, action in enumerate(actions):
            sim.signal("action").write(action)
            sim.step(env.ticks)
            assert np.array_equal(flown.reward[number], read(sim, "score", "reward")[:, 0])
            if flown.truncated[number].all():
                assert np.array_equal(flown.final_observation[number], read(sim, "observation"))
                sim.reset()
            assert np.array_equal(flown.observation[number], read(sim, "observation"))


def test_a_world_is_the_same_on_any_lanes_and_threads_and_alone():
    options = {"task": "goto", "randomise": 0.2, "set": {"goto.nexus:floor": 2.5}}
    env = Environment("quad", worlds=1100, threads=2, **options)
    actions = random_actions(60, env)
    whole = play(env, actions)
    assert whole.terminated[:, 1090:].any(0).sum() in range(2, 10)
    for lanes in (1, 8):
        some = play(Environment("quad", worlds=10, first_world=1090, lanes=lanes, **options), actions[:, 1090:])
        assert all(np.array_equal(ours, theirs[:, 1090:]) for ours, theirs in zip(some, whole, strict=True))


@pytest.mark.parametrize("action", ["rates", "motors"])
def test_a_million_ticks_of_wild_actions_stay_finite_or_are_flagged(action):
    no_limits = {"goto.nexus:floor": -1, "goto.nexus:escapeDistance": 1000}  # so they meet the ground
    env, twin = (
        Environment("quad", task="goto", action=action, worlds=400, randomise=0.2, set=no_limits) for _ in "ab"
    )
    actions = np.repeat(random_actions(100, env), 5, axis=0)
    actions[:, :200] = np.sign(actions[:, :200]) * np.where(np.arange(200) % 2, 1e30, np.inf)[:, None]
    spoilt = actions.copy()
    spoilt[::7, ::3, 1] = np.nan
    flown, clean = play(env, spoilt), play(twin, actions)
    assert all(np.isfinite(array).all() for array in (*flown, *clean))
    assert np.array_equal(flown.ending == ENDING["diverged"], np.isnan(spoilt).any(2))
    assert flown.terminated[::7, ::3].all()
    assert (clean.ending == ENDING["crashed"]).any()
    others = np.arange(400) % 3 > 0
    assert all(np.array_equal(ours[:, others], theirs[:, others]) for ours, theirs in zip(flown, clean, strict=True))


def test_a_seed_decides_all_that_follows():
    env = Environment("quad", task="goto", worlds=3)
    first = env.reset(7)
    env.step(np.ones((3, 4)))
    later = env.reset()
    assert np.array_equal(env.reset(7), first)
    assert np.array_equal(env.reset(), later)
    assert not np.isin(first[:, :3], (later[:, :3], env.reset(8)[:, :3])).any()


def test_an_environment_leaves_no_folder(cache_dir):
    before = list(cache_dir.glob("logs/*"))
    Environment("quad", task="goto").close()
    assert list(cache_dir.glob("logs/*")) == before


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"task": None}, "--task"),
        ({"task": "got"}, "give one of: goto, track, race"),
        ({"controller": "pid"}, "flies its caller's actions"),
        ({"set": {"goto.nexus:rate": 60}}, "no whole number of ticks"),
        ({"set": {"goto.nexus:rate": 500}}, "no whole number of ticks"),
        ({"vary": {"goto.nexus:rate": (25, 50)}}, "step together"),
        ({"waypoints": [(0, 0, 1)]}, "sets its own goals"),
        ({"randomise": 1}, "--randomise 1: that is out of range"),
        ({"log": True}, "--log: an environment has no such thing"),
        ({"action": "torques"}, "give one of: rates, motors"),
        ({"task": "race", "set": {"race.nexus:gates": [(0, 0, 2), (3, 0, 2)]}}, "give from 3 to 32"),
        ({"task": "race", "set": {"race.nexus:gates": [(0, 0, 2), (30, 0, 2), (0, 3, 2)]}}, "escapeDistance"),
        ({"vehicle": ROOT / "examples/vehicles/slung_load.usda"}, "deactivate /quad/parcel"),
        ({"randomize": 0.2}, "write randomise"),
    ],
)
def test_refusals(options, words):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=words):
        Environment(**{"vehicle": "quad", "task": "goto"} | options)


def test_wrong_arrays_are_refused():
    with Environment("quad", task="goto", worlds=4) as env:
        with pytest.raises(ValueError, match=r"it has the shape \(16,\); give \(4, 4\)"):
            env.step(np.zeros(16))
        with pytest.raises(ValueError, match=r"its reward is .* of int32"):
            env.step(np.zeros((4, 4)), out=env.new_step()._replace(reward=np.zeros(4, np.int32)))
    with pytest.raises(RuntimeError, match="closed"):
        env.reset()


# ---- Tasks in Python ----


def draw(tick, state, spread):
    state.height = 2 + spread * tick.uniform()
    return kernel.Start((0, 0, 2), (1, 0, 0, 0), (0, 0, 0))


def climb(tick, estimate, action, state, spread=1.0):
    gap = state.height - estimate.position.z
    tick.end(gap > 1.5, "escaped")
    return {"observation": [gap, estimate.linear_velocity, action], "reward": 1 - gap * gap, "success": abs(gap) < 0.05}


def test_a_task_in_python():
    task = kernel.task(climb, start=draw, state={"height": 0.0}, duration=3, rate=25)
    env = Environment("quad", task=task(spread=0.5), worlds=50)
    assert (env.ticks, env.conventions.observation[:8]) == (10, "climb[8]")
    observation = first = env.reset()
    assert 0.4 < np.ptp(first[:, 0]) < 0.5
    action = np.zeros((50, 4))
    for _ in range(75):
        action[:, 0] = 3 * observation[:, 0] - observation[:, 3]
        observation = (step := env.step(action)).observation
    assert step.truncated.all() and step.success.all()
    assert step.reward == pytest.approx(1 - step.final_observation[:, 0] ** 2)
    assert not np.isin(observation[:, 0], first[:, 0]).any()
    falling = play(env, np.full((20, 50, 4), (-5, 0, 0, 0)))
    assert (falling.ending == ENDING["escaped"]).any(0).all()
    assert (falling.observation[0, :, 4] == -1).all()


def test_a_task_in_python_takes_motor_commands_and_is_flagged_for_a_nan():
    @kernel.task(action="motors")
    def rooted(action):
        return {"observation": kernel.sqrt(action[5]), "reward": 1.0}

    env = Environment("hexa", task=rooted, worlds=2)
    assert env.conventions.action.startswith("motors")
    step = env.step([[0.25] * 6, [-0.25] * 6])
    assert (step.observation[:, 0].tolist(), step.reward.tolist()) == ([0.5, 0], [1, 0])
    assert step.ending.tolist() == [0, ENDING["diverged"]]


def test_a_task_that_returns_no_step_is_told_so():
    with pytest.raises(ValueError, match="return a dict with `observation` and `reward`"):
        Environment("quad", task=kernel.task(lambda estimate: estimate.position))
    with pytest.raises(ValueError, match="has only obs, reward"):
        Environment("quad", task=kernel.task(lambda estimate: {"obs": estimate.position, "reward": 0.0}))


def test_a_tasks_conventions_follow_its_observation_and_not_its_reward():
    def text(function):
        return Environment("quad", task=kernel.task(function, name="mine")).conventions.observation

    first = text(lambda estimate, action: {"observation": [estimate.position / 2, action], "reward": 1.0})
    assert first == text(
        lambda action, estimate: {"reward": action[0] * 3, "observation": [estimate.position / 2, action]}
    )
    assert first != text(lambda estimate, action: {"observation": [action, estimate.position / 2], "reward": 1.0})
    assert first != text(lambda estimate, action: {"observation": [estimate.position / 4, action], "reward": 1.0})


@pytest.mark.parametrize(("ending", "successes"), [("finished", 2), ("crashed", 0)])
def test_only_an_episode_that_finishes_is_a_success(ending, successes):
    @kernel.task
    def brief(tick):
        tick.end(tick.number == 10, ending)
        return {"observation": 0.0, "reward": 1.5, "success": True}

    with Sim("quad", scene="empty", task=brief, worlds=2) as sim:
        sim.step(5)
        assert sim.results()["successes"] == 0
        sim.run()
        assert (sim.results()["successes"], sim.results()["earned"]) == (successes, 3)


def test_the_command_flies_a_task_and_says_how_it_ended(fly):
    flight = fly("--task", "goto", "--randomise", 0.2, "--worlds", 3, "--set", "goto.nexus:tolerance=0.5")
    assert "succeeded   3 of 3" in flight.done.stdout
    assert flight.stats["successes"] == 3
    assert 1000 < flight.stats["earned"] < 1500
    assert "the task goto ended the episode as " in fly("--task", "goto", controller=None, code=1).done.stderr
