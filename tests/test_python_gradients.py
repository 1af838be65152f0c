"""Rollouts, their derivatives and linearization, as a script uses them."""

import gc
import math
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from nexus_uav import Component, Signal, Sim, Stage, Term, kernel

MASS, INERTIA = "/quad/airframe.physics:mass", "/quad/airframe.physics:diagonalInertia"
GAIN = "/quad/Controller.nexus:positionGain"
BODY = "vehicle/body/airframe"
WORLDS = 3
MAPS = Path("/proc/self/maps")
VEHICLES = Path(__file__).parents[1] / "examples/vehicles"


@kernel.cost
def miss(pose, tick):
    error = pose.position - (1, 1, 21)
    return tick.dt * kernel.dot(error, error)


def open_loop(vehicle="quad", **more):
    return Sim(vehicle, scene="empty", controller="external", start=(0, 0, 20), **more)


@pytest.fixture
def sim():
    """Climbing gently, with the rotors up to speed."""
    with open_loop(worlds=WORLDS, live=[MASS, INERTIA], components=miss) as made:
        made.signal("controls").write(np.full((WORLDS, 4), 0.58))
        made.step(50)
        yield made


def test_a_rollout_gives_what_stepping_gives_and_leaves_the_run(sim):
    controls = np.random.default_rng(0).uniform(0.5, 0.6, (4, WORLDS, 4))
    flight = sim.rollout(20, [Term("controls", every=5), MASS], [Term(BODY, "position", every=5), "state"])
    before = sim.snapshot()
    flown = flight({"controls": controls, MASS: [1.3, 1.4, 1.5]})
    assert sim.snapshot() == before
    sim.set(MASS, [1.3, 1.4, 1.5])
    for row, position in zip(controls, flown[f"{BODY}.position"], strict=True):
        sim.signal("controls").write(row)
        sim.step(5)
        assert np.array_equal(sim.signal(BODY, "position").read(), position)
    assert np.array_equal(sim.state(), flown["state"])


@pytest.mark.parametrize(
    ("term", "centre", "size"),
    [(MASS, 1.5, 0.02), ("state/velocity", 0.5, 0.05), (Term("controls", every=1), 0.56, 0.004)],
    ids=["attribute", "state", "controls"],
)
def test_a_costs_gradient_matches_differences(sim, term, centre, size):
    flight = sim.rollout(100, {"x": term})
    nudge = size * np.random.default_rng(1).uniform(0.5, 1, flight.inputs["x"].shape)
    outputs, gradients = flight.gradient({"x": centre})
    assert np.array_equal(outputs["cost"], flight({"x": centre})["cost"])
    differences = (flight({"x": centre + nudge})["cost"] - flight({"x": centre - nudge})["cost"]) / 2
    by_world = np.moveaxis(gradients["x"] * nudge, len(flight.inputs["x"].rows), 0).reshape(WORLDS, -1)
    assert by_world.sum(axis=1) == pytest.approx(differences, rel=0.01)


def test_adjoints_weigh_the_rows_of_the_jacobian(sim):
    flight = sim.rollout(30, [MASS, "state/rate", "controls"], ["state/velocity", "cost", Term("world", "tick")])
    weights = np.random.default_rng(2).normal(size=(WORLDS, 3))
    outputs, gradients = flight.gradient(adjoints={"state/velocity": weights})
    assert outputs["world.tick"].tolist() == [80] * WORLDS
    jacobians = flight.jacobian().jacobians
    assert {key: each.shape for key, each in jacobians.items()} == {"state/velocity": (3, 3, 8), "cost": (3, 8)}
    weighed = np.einsum("wi,wij->wj", weights, jacobians["state/velocity"])
    for key, columns in flight.columns.items():
        np.testing.assert_allclose(gradients[key].reshape(WORLDS, -1), weighed[:, columns], rtol=1e-3, atol=1e-5)


def test_rows_with_no_axis_of_worlds_are_not_taken_for_worlds(sim):
    flight = sim.rollout(3 * WORLDS, Term("controls", every=3), "state")
    rows = np.linspace(0.4, 0.7, 4 * WORLDS).reshape(WORLDS, 4)
    whole = np.repeat(rows[:, None], WORLDS, axis=1)
    assert np.array_equal(flight({"controls": rows})["state"], flight({"controls": whole})["state"])


def test_from_start_flies_the_episode_again():
    with Sim("quad", scene="empty", controller="pid", waypoints=[(0, 0, 2)], live=GAIN) as sim:
        flight = sim.rollout(60, GAIN, "state/position", from_start=True)
        sim.step(60)
        assert np.array_equal(flight()["state/position"], sim.state("state/position"))


def test_the_state_is_read_and_written_by_piece(sim):
    pieces = sim.state_pieces()
    assert sim.state().shape == (WORLDS, sum(pieces.values()) - pieces["state/counters"])
    sim.set_state("state/velocity", (2, 0, 0))
    sim.step()
    assert sim.signal(BODY, "position").read()[:, 0] == pytest.approx([2 * sim.dt] * WORLDS, rel=0.01)


@pytest.mark.parametrize("vehicle", ["gimbal", "slung_load"])
def test_the_plain_pieces_are_the_bases_with_joints_too(vehicle):
    with open_loop(VEHICLES / f"{vehicle}.usda") as sim:
        assert list(sim.state_pieces().values())[:5] == [3, 4, 3, 3, 4]
        assert ("state/quad/parcel/velocity" in sim.state_pieces()) == (vehicle == "slung_load")
        sim.set_state("state/rate", (0.5, 0, 0))
        sim.set_state("state/attitude", (math.sqrt(0.5), math.sqrt(0.5), 0, 0))  # a quarter turn about the vertical
        sim.set_state("state/velocity", (0, 2, 0))
        sim.step(2)
        assert sim.state("state/rate")[0] == pytest.approx((0.5, 0, 0), abs=0.03)
        assert sim.state("state/position")[0, 1] == pytest.approx(4 * sim.dt, abs=0.002)


@kernel.sensor(state={"newer": 0.0, "older": 0.0})
def late(setpoint, state):
    oldest, state.older, state.newer = state.older, state.newer, setpoint[0]
    return oldest


def test_a_chain_of_steps_has_one_flights_gradient():
    """As autograd.Step makes them. `late` holds reals that no arithmetic touches."""
    whole, ticks = ["state", "state/counters"], 4
    with open_loop(VEHICLES / "gimbal.usda", guidance="external", components=late) as sim:
        sim.signal("controls").write(np.full((1, 4), 0.6))
        sim.step(50)
        goals, weights = np.linspace(0.1, 0.3, 3 * ticks).reshape(ticks, 1, 3), {"late": 1, "state": 0.01}
        flight = sim.rollout(ticks, ["state", Term("setpoint", every=1)], ["state", "late"])
        step = sim.rollout(1, [*whole, "setpoint"], [*whole, "late"])
        wanted = flight.gradient({"setpoint": goals}, weights)
        given, state = [], {key: sim.state(key) for key in whole}
        for goal in goals:
            given.append({key: state[key] for key in whole} | {"setpoint": goal})
            state = step(given[-1])
        assert np.array_equal(state["state"], wanted.outputs["state"])
        slopes = np.empty_like(goals)
        for tick in reversed(range(ticks)):
            gradients = step.gradient(given[tick], weights).gradients
            weights, slopes[tick] = {"state": gradients["state"]}, gradients["setpoint"]
        np.testing.assert_allclose(slopes, wanted.gradients["setpoint"], rtol=1e-3, atol=1e-5)
        np.testing.assert_allclose(weights["state"], wanted.gradients["state"], rtol=1e-2, atol=1e-4)


def test_fill_takes_whole_arrays_and_copies_none(sim):
    flight = sim.rollout(10, MASS, "state/velocity")
    mass, slope = np.full(WORLDS, 1.5, np.float32), np.empty(WORLDS, np.float32)
    velocity, jacobian = np.empty((WORLDS, 3), np.float32), np.empty((WORLDS, 3, 1), np.float32)
    flight.fill({MASS: mass}, {"state/velocity": velocity}, gradients={MASS: slope})
    flight.fill({MASS: mass}, {}, jacobians={"state/velocity": jacobian})
    assert np.array_equal(velocity, flight({MASS: 1.5})["state/velocity"])
    assert slope.all() and slope == pytest.approx(jacobian.sum(axis=(1, 2)), rel=1e-4)
    with pytest.raises(ValueError, match=r"mass: fill\(\) takes whole arrays"):
        flight.fill({MASS: mass.astype(np.int32)}, {})


def test_several_costs_add_up_and_a_nan_cost_has_a_nan_gradient():
    @kernel.cost
    def root(pose):
        return kernel.sqrt(pose.position.z - 10)

    with open_loop(components=[miss, root]) as sim:
        flight = sim.rollout(5, "state/position")
        apart = [flight.gradient(adjoints={key: 1}).gradients["state/position"] for key in flight.outputs]
        assert len(apart) == 2 and flight.gradient().gradients["state/position"] == pytest.approx(sum(apart))
        assert np.isnan(flight.gradient({"state/position": (0, 0, 5)}).gradients["state/position"][0, 2])


def test_what_would_give_only_zeros_is_refused():
    with open_loop() as sim:
        flight = sim.rollout(5, "controls", "state")
        with pytest.raises(ValueError, match="has no cost; add"):
            sim.rollout(5, "controls")
        with pytest.raises(ValueError, match="the controls move no rotor"):
            sim.linearize({"controls": 0.55})
        flight()
        sim.step(1000)
        with pytest.raises(RuntimeError, match="every world has ended"):
            flight()


MISTAKES = {
    "controls: row 1 of world 0 is NaN": lambda sim: sim.rollout(2, Term("controls", every=1))(
        {"controls": [[0] * 4, [np.nan] * 4]}
    ),
    "maxSpeed: the launch did not make it live; name it": lambda sim: sim.rollout(5, "/quad/Controller.nexus:maxSpeed"),
    "mass: the shape (2,) does not fit; give (3,)": lambda sim: sim.rollout(5, MASS)({MASS: [1, 2]}),
    "mass: -1 is out of range": lambda sim: sim.rollout(5, MASS).gradient({MASS: [1, 1, -1]}),
    "mass: nan": lambda sim: sim.rollout(5, MASS).jacobian({MASS: np.nan}),
    "Inertia: 1, 1, 3 is impossible": lambda sim: sim.rollout(5, INERTIA)({INERTIA: [(1, 1, 1), (1, 1, 3), (1, 1, 1)]}),
    "mass: it cannot hold values of": lambda sim: sim.rollout(5, MASS)({MASS: "heavy"}),
    "mass: the rollout has no such input": lambda sim: sim.rollout(5, "controls")({MASS: 1}),
    "imu: the rollout has no such output": lambda sim: sim.rollout(5, MASS).gradient(adjoints={"imu": 1}),
    "2 outputs have derivatives": lambda sim: sim.rollout(5, MASS, ["cost", "state"]).gradient(),
    "its inputs go by name": lambda sim: sim.rollout(5, MASS)([1.5]),
    "1.5 is no term": lambda sim: sim.rollout(5, {MASS: 1.5}),
    "2.5 is no count of ticks": lambda sim: sim.rollout(2.5),
    "cannot fly -1 ticks": lambda sim: sim.rollout(-1),
    "it has no outputs": lambda sim: sim.rollout(5, MASS, []),
    "cost: two terms have that key": lambda sim: sim.rollout(5, MASS, ["cost", Term("cost", every=1)]),
    "controls: a Jacobian has no columns": lambda sim: sim.rollout(5, Term("controls", every=1)).jacobian(),
    "imu: that is no piece of the state": lambda sim: sim.state("imu"),
    "such as state/velocity": lambda sim: sim.set_state("state/velocty", 0),
    "state/counters: it holds integers": lambda sim: sim.linearize(also="state/counters"),
}


def test_mistakes_name_the_term_and_the_remedy(sim):
    for words, mistake in MISTAKES.items():
        with pytest.raises((TypeError, ValueError), match=re.escape(words)) as caught:
            mistake(sim)
        assert "; " in str(caught.value)


class Pilot(Component):
    def __init__(self):
        self.controls = Signal("controls", np.float32, shape=(1, 4))

    def stages(self):
        return [Stage("steer", "host", lambda tick: None, writes=[self.controls])]


def test_a_host_stage_on_the_path_is_named():
    with (
        Sim("quad", scene="empty", controller=Pilot()) as sim,
        pytest.raises(ValueError, match="Pilot is a host stage"),
    ):
        sim.rollout(5, outputs="state/position")


def test_a_rollout_outlives_its_sim_with_an_error():
    with open_loop() as sim:
        flight = sim.rollout(5, outputs="state")
    del sim
    gc.collect()
    with pytest.raises(RuntimeError, match="its Sim has closed"):
        flight()


def test_rollouts_start_no_threads_and_a_closed_sim_frees_them():
    def machine_code():
        return sum(line.split()[1] == "r-xp" and len(line.split()) == 5 for line in MAPS.read_text().splitlines())

    gc.collect()
    before = machine_code()
    with open_loop(worlds=64, threads=3) as sim:
        threads = len(os.listdir("/proc/self/task"))
        flight = sim.rollout(50, outputs="state")
        sim.set_state("state", flight()["state"])
        assert len(os.listdir("/proc/self/task")) <= threads
    assert machine_code() <= before


def test_ctrl_c_ends_a_long_rollout(sim):
    endless = sim.rollout(2**31 - 2, "state/velocity")
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            endless()
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert sim.step()


def test_other_threads_run_meanwhile_and_may_drop_a_rollout(sim):
    spare = sim.rollout(5)
    flight = sim.rollout(50_000, MASS)
    thread = threading.Thread(target=flight.gradient)
    thread.start()
    with pytest.raises(RuntimeError, match="one thread at a time"):
        while thread.is_alive():
            assert not sim.over
    del spare
    thread.join()
    assert sim.rollout(5)()["cost"].shape == (WORLDS,)


def test_a_and_b_predict_a_nudged_step_at_any_attitude(sim):
    random = np.random.default_rng(3)
    attitudes = random.normal(size=(WORLDS, 4))
    sim.set_state("state/attitude", attitudes / np.linalg.norm(attitudes, axis=1, keepdims=True))
    sim.set_state("state/rate", (1, -2, 0.5))
    linear, before = sim.linearize(ticks=10), sim.snapshot()
    assert (linear.A.shape, linear.B.shape) == ((WORLDS, 16, 16), (WORLDS, 16, 4))
    assert linear.states[linear.rows["state/velocity"]] == ("velocity.x", "velocity.y", "velocity.z")
    assert linear.controls[3] == "controls.3"
    sim.step(10)
    np.testing.assert_allclose(linear.deviation(sim), linear.drift, atol=1e-5)
    later = sim.linearize()
    sim.restore(before)
    for piece in linear.rows:
        nudged = sim.state(piece) + 2e-3 * random.normal(size=linear.at[piece].shape)
        length = np.linalg.norm(nudged, axis=1, keepdims=True) if piece == "state/attitude" else 1
        sim.set_state(piece, nudged / length)
    x, u = linear.deviation(sim), 5e-4 * random.normal(size=(WORLDS, 4))
    sim.signal("controls").write(linear.at["controls"] + u)
    sim.step(10)
    predicted = linear.A @ x[..., None] + linear.B @ u[..., None]
    np.testing.assert_allclose(later.deviation(sim), predicted[..., 0], rtol=0.01, atol=4e-5)


@pytest.mark.parametrize("vehicle", ["delayed", "dc_quad", "gimbal", "slung_load"])
def test_a_and_b_of_one_tick_predict_many_with_a_delay_a_battery_or_joints(vehicle):
    """Two worlds fly on, with controls that differ a little."""
    more = {"set": {f"/quad/Physics/rotor_{i}_motor.newton:delaySteps": 2 for i in range(1, 5)}}
    with (
        open_loop(worlds=2, **more)
        if vehicle == "delayed"
        else open_loop(VEHICLES / f"{vehicle}.usda", worlds=2) as sim
    ):
        sim.signal("controls").write(np.full((2, 4), 0.62))
        sim.step(200)
        sim.set_state("state/rate", 0)
        u = np.array([2e-3, -1e-3, 1e-3, 0])
        sim.signal("controls").write(0.62 + np.array([0 * u, u]))
        linear = sim.linearize()
        x = sum(np.linalg.matrix_power(linear.A[0], n) for n in range(15)) @ linear.B[0] @ u
        sim.step(15)
        flown = np.diff(linear.deviation(sim), axis=0)[0]
        for piece in ("state/velocity", "state/rate", "state/rotor_speeds"):
            rows = linear.rows[piece]
            assert np.linalg.norm(x[rows] - flown[rows]) < 0.03 * np.linalg.norm(flown[rows]), piece
        sim.reset()
        fresh = sim.linearize({key: linear.at[key] for key in ("controls", "state/rotor_speeds")})
        assert fresh.B[0, fresh.rows["state/rotor_speeds"]].any() == (vehicle != "delayed")


def test_torch_is_not_imported_unasked():
    code = "import sys; sys.modules['torch'] = None; import nexus_uav; nexus_uav.Term('cost')"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["gain_tuning", "mass_recovery"])
def test_examples_check_their_result(name):
    command = [sys.executable, "-m", "nexus_uav.examples", name]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    cut_short = subprocess.run([*command, "--iterations", "1"], capture_output=True, text=True, check=False)
    assert (cut_short.returncode, "should be" in cut_short.stderr) == (1, True)


def test_a_component_s_name_stands_for_its_prim():
    def slope(path):
        with Sim("quad", scene="empty", controller="pid", waypoints=[(9, 0, 2)], start=(0, 0, 2), live=path) as sim:
            sim.set(path, 1.5)
            return sim.rollout(200, path, "state/velocity").jacobian()[1]["state/velocity"]

    assert slope("pid.nexus:maxSpeed").tolist() == slope("/quad/Controller.nexus:maxSpeed").tolist()
    assert slope("pid.nexus:maxSpeed").any()
