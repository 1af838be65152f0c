"""The controller `policy`: its flights, its file, and what it refuses."""

import hashlib
import json
import re
import struct
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conftest import ROOT
from nexus_uav import Sim
from nexus_uav.examples._common import path
from nexus_uav.examples.goto_policy import WAYPOINTS
from test_pid import waypoints

BUNDLED = ROOT / "assets/policies/quad.safetensors"
KEY, MASS = "nexus.policy", "/quad/airframe.physics:mass"
ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "elu": lambda x: np.where(x > 0, x, np.expm1(np.minimum(x, 0))),
}


def read_policy(file):
    """Its description and its tensors."""
    content = file.read_bytes()
    (length,) = struct.unpack_from("<Q", content)
    header, data = json.loads(content[8 : 8 + length]), content[8 + length :]
    description = json.loads(header.pop("__metadata__")[KEY])
    arrays = {name: np.frombuffer(data[slice(*each["data_offsets"])], np.float32) for name, each in header.items()}
    return description, {name: array.reshape(header[name]["shape"]) for name, array in arrays.items()}


def write_policy(file, description, tensors, **changes):
    header, data = {"__metadata__": {KEY: json.dumps(description | changes)}}, b""
    for name, array in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": f"F{8 * array.itemsize}", "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    file.write_bytes(struct.pack("<Q", len(text)) + text + data)
    return file


def random_layers(*widths):
    rng, tensors = np.random.default_rng(1), {}
    for i in range(len(widths) - 1):
        tensors[f"layers.{i}.weight"] = np.float32(rng.normal(0, 0.7 / widths[i] ** 0.5, (widths[i + 1], widths[i])))
        tensors[f"layers.{i}.bias"] = np.float32(rng.normal(0, 0.1, widths[i + 1]))
    return tensors


def think(description, tensors, values):
    for i, name in enumerate(description["activations"]):
        values = ACTIVATIONS[name](np.float64(values) @ tensors[f"layers.{i}.weight"].T + tensors[f"layers.{i}.bias"])
    return values


@pytest.fixture
def odd_policy(tmp_path):
    """Every activation, and widths that fill no vector."""
    tensors = random_layers(19, 128, 37, 3, 4)
    activations = ["relu", "elu", "tanh", "identity"]
    return write_policy(tmp_path / "odd.safetensors", read_policy(BUNDLED)[0], tensors, activations=activations)


def test_the_example_passes_its_own_checks():
    done = subprocess.run([sys.executable, "-m", "nexus_uav.examples", "goto_policy"], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def test_it_arrives_behind_the_ekf_when_heavy_and_in_wind():
    faults = {"vary": {MASS: (1.51, 1.511)}, "set": {"scene.nexus:wind": (3, 0, 0)}}
    with Sim("quad", scene="empty", controller="policy", estimator="ekf", waypoints=WAYPOINTS, **faults) as sim:
        sim.run()
        assert sim.signal("world", "ending").read() == 1
    assert np.linalg.norm(path(sim)[-1] - WAYPOINTS[-1]) < 0.25


@pytest.mark.parametrize("estimator", ["ground_truth", "ekf"])
def test_it_takes_off_for_a_far_waypoint_and_lands(fly, estimator):
    flight = fly(*waypoints((60, -30, 2), (60, -30, 0)), "--estimator", estimator, "--record", controller="policy")
    x, _, height = flight["vehicle/body/airframe"]["position"].T
    assert height[(x > 10) & (x < 55)].min() > 1
    assert not flight["vehicle/controllers/Controller/controls"]["controls"][-1].any()
    assert hashlib.sha256(BUNDLED.read_bytes()).hexdigest() in json.dumps(flight.receipt)


def test_it_keeps_up_with_a_reference(fly):
    flight = fly(*waypoints((0, 0, 2), (20, 0, 2)), "--guidance", "min_snap", controller="policy")
    assert float(re.search(r"([\d.]+) m at worst", flight.done.stdout)[1]) < 0.5


def test_it_computes_the_network_with_the_same_bits_on_any_lanes(odd_policy, monkeypatch):
    def flown(lanes):
        flight = {"task": "goto", "controller": "policy", "policy": odd_policy, "worlds": 19, "lanes": lanes}
        with Sim("quad", scene="empty", **flight) as sim:
            sim.step(50)
            return sim.signal("observation").read(), sim.signal("action").read()

    observation, action = flown(1)
    assert_allclose(action, think(*read_policy(odd_policy), observation), atol=2e-6)
    assert_array_equal(flown(None)[1], action)
    assert_array_equal(flown(8)[1], action)
    monkeypatch.setenv("NEXUS_CPU", "portable")
    assert_array_equal(flown(8)[1], action)
    assert_array_equal(flown(1)[1], action)


def test_it_flies_a_task_as_an_agent_with_its_actions_does():
    flight = {"scene": "empty", "task": "goto", "randomise": 0.2, "worlds": 3}
    with Sim("quad", controller="policy", **flight) as flown, Sim("quad", **flight) as driven:
        for _ in range(20):
            driven.signal("action").write(flown.signal("action").read())
            flown.step(5)
            driven.step(5)
        assert_array_equal(driven.signal("observation").read(), flown.signal("observation").read())


@pytest.mark.parametrize("cpu", ["", "portable"])
def test_a_flight_has_the_slopes_of_its_differences(odd_policy, monkeypatch, cpu):
    monkeypatch.setenv("NEXUS_CPU", cpu)
    flight = {"task": "goto", "controller": "policy", "policy": odd_policy, "worlds": 2, "live": MASS}
    with Sim("quad", scene="empty", **flight) as sim:
        rollout = sim.rollout(40, [MASS, "state/velocity"], "action")
        given = {MASS: np.float32([1.3, 1.4]), "state/velocity": np.float32([[0.5, 0, 0.2], [0, -1, 0]])}
        _, gradients = rollout.gradient(given)
        _, jacobians = rollout.jacobian(given)
        found = np.column_stack([gradients[MASS], gradients["state/velocity"]])
        assert_allclose(jacobians["action"].sum(axis=1), found, atol=1e-5)
        steps = [(MASS, 0.003), *(("state/velocity", step) for step in 0.003 * np.eye(3))]
        for column, (name, step) in enumerate(steps):
            up, down = (rollout(given | {name: given[name] + way * step})["action"].sum(axis=1) for way in (1, -1))
            assert_allclose(found[:, column], (up - down) / 0.006, rtol=0.05, atol=3e-4)
        assert np.abs(found).max() > 0.01
        own = rollout()["action"]
        sim.step(40)
        assert_array_equal(own, sim.signal("action").read())


def test_an_action_that_overflows_to_nan_ends_the_flight(fly, tmp_path):
    description, tensors = read_policy(BUNDLED)
    huge = {name: 1e30 * tensor for name, tensor in tensors.items()}
    file = write_policy(tmp_path / "p.safetensors", description, huge, activations=["identity"] * 3)
    assert "p.safetensors: its action was NaN" in fly("--policy", file, controller="policy", code=1).done.stderr


def test_an_attribute_names_the_file(tmp_path):
    description, tensors = read_policy(BUNDLED)
    copy = write_policy(tmp_path / "copy.bin", description, tensors)
    paths = []
    for named in ({}, {"policy.nexus:policy": copy}):
        with Sim("quad", scene="empty", controller="policy", set=named, max_steps=200) as sim:
            sim.run()
        paths.append(path(sim))
    assert_array_equal(*paths)
    assert "copy.bin" in (sim.run_dir / "receipt.json").read_text()


NAN = {"layers.1.bias": np.full(64, np.nan, np.float32)}


@pytest.mark.parametrize(
    ("changes", "tensors", "flags", "said"),
    [
        ({"version": 2}, {}, (), "upgrade nexus"),
        ({"rate": "fast"}, {}, (), "lacks a valid"),
        ({"task": "\x1b[2J"}, {}, (), "lacks a valid"),
        ({"task": "race"}, {}, (), "add --task race"),
        ({}, {}, ("--task", "track"), 'its task is "goto", and this flight\'s is "track"'),
        ({}, {}, ("--task", "goto", "--set", "goto.nexus:action=motors"), "--set goto.nexus:action=rates"),
        ({}, {}, ("--task", "goto", "--set", "goto.nexus:rate=25"), "--set goto.nexus:rate=50"),
        ({}, {}, ("--set", "policy.nexus:rate=25"), "runs at 50 Hz"),
        ({}, {}, ("--dt", 0.003), "give a tick that divides"),
        ({}, {}, ("--guidance", "none"), "give a guidance"),
        ({"observation": "position[3]"}, {}, (), 'its observation is "position[3]"'),
        ({"action": "rates: other"}, {}, (), 'its action is "rates: other"'),
        ({"activations": ["elu", "gelu", "tanh"]}, {}, (), "activation of layer 1"),
        ({"activations": ["elu", "elu"]}, {}, (), "would be ignored"),
        ({"activations": ["elu"] * 4}, {}, (), "no tensor layers.3.weight"),
        ({"activations": ["elu"] * 9}, {}, (), "9 layers"),
        ({}, NAN, (), "not finite"),
        ({}, {"layers.0.bias": np.zeros(64)}, (), "no vector or matrix of F32"),
        ({}, {"layers.0.bias": np.zeros(63, np.float32)}, (), "do not fit each other"),
        ({}, {"layers.1.weight": np.zeros((64, 63), np.float32)}, (), "the one before gives 64"),
        ({}, random_layers(18, 64, 64, 4), (), "takes 18 values to 4"),
        ({}, random_layers(19, 256, 64, 4), (), "as ONNX"),
        ({"observations": 21, "actions": 6}, random_layers(21, 8, 8, 6), (), "/quad needs 19 and 4"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(refusal, tmp_path, changes, tensors, flags, said):
    description, usual = read_policy(BUNDLED)
    file = write_policy(tmp_path / "p.safetensors", description, usual | tensors, **changes)
    assert said in refusal("--policy", file, *flags, controller="policy")


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: b"", "not safetensors, ONNX or TorchScript"),
        (lambda whole: b"\x80\x02cos\nsystem\n", "not safetensors, ONNX or TorchScript"),
        (lambda whole: whole[:100], "cut short"),
        (lambda whole: whole[:-4], "bytes are missing"),
        (lambda whole: whole[:9] + b"[" + whole[10:], "no JSON object"),
        (lambda whole: whole.replace(b"nexus.policy", b"other.policy"), "conventions are unknown"),
        (lambda whole: whole + bytes(1 << 22), "the limit is"),
        (lambda whole: b"PK\3\4" + whole, "--trust-policy"),
    ],
)
def test_a_damaged_file_is_refused_whatever_its_name(refusal, tmp_path, spoil, said):
    file = tmp_path / "p.safetensors"
    file.write_bytes(spoil(BUNDLED.read_bytes()))
    assert said in refusal("--policy", file, controller="policy")


def test_flags_that_fly_no_policy_are_refused(refusal):
    assert "add --controller policy" in refusal("--policy", BUNDLED)
    assert "none is bundled for /hexa" in refusal(vehicle="hexa", controller="policy")
    assert "the bundled one is for 1.5 kg" in refusal("--set", f"{MASS}=1.8", controller="policy")
    assert "trustPolicy" in refusal("--set", "policy.nexus:trustPolicy=1", controller="policy")


@pytest.mark.parametrize(
    ("key", "flag", "keyword"),
    [
        ("trust_policy: true", "--trust-policy", {"trust_policy": False}),
        ("runtime: {library: theirs.so}", "--library", {"libraries": []}),
        ("clean: yes", "--clean", {"clean": True}),
    ],
)
def test_a_launch_file_gives_no_consent(nexus, tmp_path, key, flag, keyword):
    file = tmp_path / "launch.yaml"
    file.write_text(f"vehicle: quad\nscene: empty\ncontroller: policy\nmax_steps: 1\n{key}\n")
    for command in ("run", "plan"):
        assert f"give {flag} yourself" in nexus(command, "--launch", file).stderr
    with pytest.raises(ValueError, match=f"give {flag} yourself"):
        Sim.from_launch(file).plan()
    assert keyword.items() <= Sim.from_launch(file, **keyword).plan()["launch"].items()
