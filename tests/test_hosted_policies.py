"""Policies that fly in a host stage: ONNX and TorchScript, and nexus-rl's among them."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nexus_uav import Sim, train
from nexus_uav.examples._common import path
from nexus_uav.examples.goto_policy import WAYPOINTS

pytestmark = [pytest.mark.extras, pytest.mark.hands_over]


def rl_gains():
    """A linear policy with the conventions of nexus-rl, which holds a position."""
    weights, biases = np.zeros((4, 16), np.float32), np.float32([2 / 1.9 - 1, 0, 0, 0])
    weights[0, [2, 11, 12]] = 0.4, -0.4, 0.01
    weights[1, [1, 3, 7, 10]] = -0.15, -0.3, -1, 0.1
    weights[2, [0, 4, 6, 9]] = 0.15, -0.3, 1, -0.1
    weights[3, [9, 15]] = 0.001, 0.2
    return weights, biases


@pytest.fixture
def linear_onnx(tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    make = onnx.helper

    def save(weights, biases, domain="", **options):
        tensors = [onnx.numpy_helper.from_array(weights, "w"), onnx.numpy_helper.from_array(biases, "b")]
        ends = [
            [make.make_tensor_value_info(name, 1, [1, n])] for name, n in zip("xy", weights.shape[::-1], strict=True)
        ]
        node = make.make_node("Gemm", ["x", "w", "b"], ["y"], transB=1, domain=domain)
        graph = make.make_graph([node], "policy", *ends, tensors)
        model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)])
        onnx.save(model, tmp_path / "policy.onnx", **options)
        return tmp_path / "policy.onnx"

    return save


def matrix_of(orientation):
    x, y, z, w = np.float64(orientation)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


def test_nexus_rls_laws_hold_in_every_tick(linear_onnx):
    from nexus_uav import Component, Stage

    class Probe(Component):
        role = "cost"

        def __init__(self, model):
            found.append(model)

        def stages(self):
            return [Stage("nothing", "host", lambda tick: None)]

    found, goal, (weights, biases) = [], (1, -4, 5), rl_gains()
    flight = {"controller": "policy", "policy": linear_onnx(weights, biases), "waypoints": [goal], "start": (0, 0, 1)}
    with Sim("quad", scene="empty", components=Probe, **flight) as sim:
        sim.run()
    assert_allclose(path(sim)[-1], goal, atol=0.1)
    rotors, mass, inertia = found[0].rotors, found[0].mass, np.array([0.011, 0.012, 0.019])
    columns = np.transpose([(1, -r.position[1], r.position[0], -np.sign(r.axis[2]) * r.drag_arm) for r in rotors])
    controls = sim["vehicle/controllers/Controller/controls"].history_arrays()["controls"]
    body, action = sim["vehicle/body/airframe"].history_arrays(), np.zeros(4)
    for tick in range(400):
        to_body = matrix_of(body["orientation"][tick]).T
        rate = to_body @ body["angular_velocity"][tick]
        if tick % 5 == 0:
            seen = [to_body @ body["linear_velocity"][tick], rate, to_body @ (0, 0, -1)]
            action = np.clip(
                weights @ np.concatenate([*seen, to_body @ (goal - body["position"][tick]), action]) + biases, -1, 1
            )
        wanted = [1.9 * mass * 9.81 * (action[0] + 1) / 2, *(3 * inertia * (6 * action[1:] - rate))]
        thrusts = np.maximum(np.linalg.pinv(columns) @ wanted, 0)
        commands = [np.sqrt(thrust / r.thrust_factor) / r.top_speed for thrust, r in zip(thrusts, rotors, strict=True)]
        assert_allclose(controls[tick, [r.channel for r in rotors]], commands, atol=2e-4)


def test_our_onnx_flies_as_its_safetensors_does(fly, tmp_path):
    pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    train("quad", task="goto", output=tmp_path / "p.safetensors", iterations=100)
    paths = []
    for name in ("p.safetensors", "p.onnx"):
        flight = {"policy": tmp_path / name, "waypoints": WAYPOINTS, "worlds": 3, "max_steps": 250}
        with Sim("quad", scene="empty", controller="policy", **flight) as sim:
            sim.run()
        paths.append(path(sim))
    assert_allclose(*paths, atol=1e-4)
    assert np.ptp(paths[0][:, 0]) > 0.5
    fly("--policy", tmp_path / "p.onnx", "--waypoint", "1,0,1", controller="policy")


def test_a_network_that_fits_a_task_takes_its_conventions(linear_onnx):
    rng = np.random.default_rng(0)
    weights, biases = np.float32(rng.normal(0, 0.1, (4, 25))), np.float32(rng.normal(0, 0.1, 4))
    with Sim(
        "quad", scene="empty", task="track", controller="policy", policy=linear_onnx(weights, biases), worlds=2
    ) as sim:
        sim.step(10)
        assert_allclose(sim.signal("action").read(), sim.signal("observation").read() @ weights.T + biases, atol=1e-6)


def test_an_onnx_file_that_reaches_outside_or_does_not_fit_is_refused(refusal, linear_onnx, tmp_path):
    def said(file):
        return refusal("--policy", file, controller="policy", cwd=tmp_path)

    weights, biases = rl_gains()
    assert "takes 15 values to 4, where nexus-rl takes 16" in said(linear_onnx(weights[:, 1:], biases))
    assert "operator com.microsoft.Gemm" in said(linear_onnx(weights, biases, domain="com.microsoft"))
    file = linear_onnx(weights, biases, save_as_external_data=True, size_threshold=0, location="weights")
    assert "in another file" in said(file)
    file.write_bytes(file.read_bytes()[:30])
    assert "does not load as ONNX" in said(file)


@pytest.mark.parametrize(("inputs", "flags", "task"), [(16, (), "nexus-rl"), (19, ("--task", "goto"), "goto")])
def test_assumed_conventions_are_told_and_a_nan_ends_the_flight(fly, linear_onnx, inputs, flags, task):
    file = linear_onnx(np.zeros((4, inputs), np.float32), np.float32([0, 0, np.nan, 0]))
    said = fly("--policy", file, *flags, "--max-steps", 50, controller="policy", code=1).done.stderr
    assert f"flies with those of {task}" in said
    assert "policy.onnx: its action was NaN" in said


def test_a_missing_extra_is_named(linear_onnx, monkeypatch):
    file = linear_onnx(*rl_gains())
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with (
        pytest.raises(ValueError, match="pip install onnx onnxruntime"),
        Sim("quad", scene="empty", controller="policy", policy=file),
    ):
        pass


@pytest.mark.filterwarnings("ignore")
def test_torchscript_flies_only_when_trusted(fly, refusal, tmp_path):
    torch = pytest.importorskip("torch")
    network = torch.nn.Linear(16, 4)
    network.weight.data, network.bias.data = map(torch.from_numpy, rl_gains())
    file = tmp_path / "harmless.onnx"
    torch.jit._script.script(network).save(file)
    assert "--trust-policy" in refusal("--policy", file, controller="policy")
    flags = ("--policy", file, "--trust-policy", "--start", "0,0,1", "--waypoint", "1,-1,2", "--worlds", 2, "--record")
    assert_allclose(fly(*flags, controller="policy")["vehicle/body/airframe"]["position"][-1], (1, -1, 2), atol=0.1)


@pytest.mark.filterwarnings("ignore")
def test_torchscript_with_memory_and_a_checkpoint_are_refused(refusal, tmp_path):
    torch = pytest.importorskip("torch")

    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("memory", torch.zeros(1, 16))

        def forward(self, seen):
            self.memory[:] = self.memory / 2 + seen
            return self.memory[:, :4]

    torch.jit._script.script(Recurrent()).save(tmp_path / "recurrent.pt")
    torch.save(Recurrent().state_dict(), tmp_path / "model_9.pt")
    for name, words in ("recurrent.pt", "with no memory"), ("model_9.pt", "perhaps a checkpoint"):
        assert words in refusal("--policy", tmp_path / name, "--trust-policy", controller="policy")
