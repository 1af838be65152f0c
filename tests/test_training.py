"""`nexus train`, and the trainer that methods share."""

import os
import re
import shlex
import signal
import subprocess
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from conftest import COMMAND, ROOT
from nexus_uav import Environment, Sim, kernel, train
from nexus_uav.training import Layer
from test_policy import BUNDLED, KEY, read_policy, think

GOTO = ("train", "--vehicle", "quad", "--task", "goto", "-o", "p.safetensors")
BRIEF = ("--iterations", 5, "--set", "goto.nexus:duration=1")


def success(done):
    assert done.returncode == 0, done.stderr
    return float(re.search(r"succeeds in ([\d.]+)%", done.stdout)[1])


def weights(file):
    return np.concatenate([tensor.ravel() for tensor in read_policy(file)[1].values()])


def test_the_bundled_policys_command_learns_goto(nexus, tmp_path):
    command = shlex.split(read_policy(BUNDLED)[0]["origin"]["command"])
    assert success(nexus(*command[1:], cwd=tmp_path)) >= 99
    assert sorted(file.name for file in tmp_path.iterdir()) == ["quad.onnx", "quad.safetensors"]


def test_it_learns_to_track_with_six_motors_and_the_policy_flies(tmp_path):
    flight = {"task": "track", "set": {"track.nexus:action": "motors"}, "scene": "empty"}
    facts = train("hexa", output=tmp_path / "p.safetensors", iterations=250, **flight)
    assert facts.widths == [27, 64, 64, 6]
    assert facts.successes >= 900
    with Sim("hexa", controller="policy", policy=tmp_path / "p.safetensors", **flight) as sim:
        sim.run()
        assert sim.results()["successes"] == 1


def test_it_counts_the_successes_that_an_environment_does(tmp_path):
    flight = {"task": "goto", "set": {"goto.nexus:tolerance": 100, "goto.nexus:duration": 1, "goto.nexus:floor": 3}}
    facts = train("quad", output=tmp_path / "p.safetensors", iterations=1, **flight)
    env = Environment("quad", worlds=1000, first_world=4 * 10**9, randomise=0.2, **flight)
    policy, observation, ended, successes = (
        read_policy(tmp_path / "p.safetensors"),
        env.reset(),
        np.zeros(1000, bool),
        0,
    )
    for _ in range(50):
        step = env.step(think(*policy, observation))
        successes += (step.success & ~ended).sum()
        observation, ended = step.observation, ended | (step.ending > 0)
    assert 100 < successes < 900
    assert facts.successes == pytest.approx(successes, abs=2)
    assert re.search(rf"{facts.successes} finished \(half within .*, {1000 - facts.successes} crashed", facts.summary)


def test_it_renders_no_frames(tmp_path):
    """Those of its evaluation alone would take many gigabytes."""
    flags = "--vehicle quad_fpv --task goto -o p.safetensors --iterations 1 --horizon 2 --set goto.nexus:duration=0.1"
    with subprocess.Popen([COMMAND, "train", *flags.split()], cwd=tmp_path) as run:
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0
    assert usage.ru_maxrss < 2 << 20


def test_a_task_with_no_aim_is_given_no_share(tmp_path):
    task = kernel.task(lambda estimate: {"observation": estimate.position, "reward": estimate.position.z}, duration=0.1)
    summary = train("quad", task=task, output=tmp_path / "p.safetensors", iterations=1).summary
    assert "it earns" in summary
    assert "%" not in summary


def test_motor_commands_fit_only_rotors_in_their_order(nexus, refusal, tmp_path):
    success(nexus(*GOTO, *BRIEF, "--set", "goto.nexus:action=motors", cwd=tmp_path))
    assert read_policy(tmp_path / "p.safetensors")[0]["action"].endswith("NE/ccw SW/ccw NW/cw SE/cw")
    text = (ROOT / "assets/vehicles/quad.usda").read_text().replace("@./", f"@{ROOT}/assets/vehicles/")
    (tmp_path / "other.usda").write_text(
        re.sub(r"(?s)(# Front right.*)(# Front left.*)(# Rear right)", r"\2\1\3", text)
    )
    said = refusal("--policy", tmp_path / "p.safetensors", vehicle=tmp_path / "other.usda", controller="policy")
    assert "NW/cw NE/ccw SW/ccw SE/cw" in said


def test_threads_and_lanes_change_no_weight_and_the_seed_does(nexus, tmp_path):
    def trained(*flags, cpu=""):
        success(nexus(*GOTO, *BRIEF, "--hidden", "20,7", "--overwrite", *flags, cwd=tmp_path, env={"NEXUS_CPU": cpu}))
        return weights(tmp_path / "p.safetensors")

    first = trained("--threads", 1)
    assert_array_equal(trained("--threads", 2), first)
    assert_array_equal(trained("--threads", 3, cpu="avx2"), first)
    assert not np.allclose(trained("--seed", 1), first)


def test_it_resumes_after_ctrl_c_to_the_same_file(nexus, tmp_path):
    flags = [*GOTO, "--iterations", "400", "--hidden", "8", "--threads", "1", "--set", "goto.nexus:duration=2"]
    checkpoint, policy = tmp_path / "p.checkpoint", tmp_path / "p.safetensors"
    with subprocess.Popen([COMMAND, *flags, "--checkpoint-every", "1e-6"], cwd=tmp_path, stdout=subprocess.PIPE) as run:
        while not checkpoint.exists() and run.poll() is None:
            time.sleep(0.001)
        run.send_signal(signal.SIGINT)
        assert b"Add --resume" in run.communicate(timeout=60)[0]
    assert run.returncode == 130
    assert not policy.exists()
    assert "add --resume" in nexus(*flags, cwd=tmp_path).stderr
    assert "resume with nexus train --vehicle quad" in nexus(*flags, "--resume", "--seed", 7, cwd=tmp_path).stderr
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:-50] + b"\1" * 50)
    assert "is damaged" in nexus(*flags, "--resume", cwd=tmp_path).stderr
    checkpoint.write_bytes(whole)
    assert "--horizon 40" in nexus(*flags, "--resume", "--horizon", 9, cwd=tmp_path).stderr
    success(nexus(*flags, "--resume", cwd=tmp_path))
    resumed = policy.read_bytes()
    assert not checkpoint.exists()
    success(nexus(*flags, "--overwrite", cwd=tmp_path))
    assert policy.read_bytes() == resumed


@pytest.mark.parametrize("name", ["p.safetensors", "p.onnx", "p.checkpoint"])
def test_it_overwrites_nothing_unasked(nexus, tmp_path, name):
    (tmp_path / name).write_text("mine")
    done = nexus(*GOTO, cwd=tmp_path)
    assert (done.returncode, [file.read_text() for file in tmp_path.iterdir()]) == (1, ["mine"])
    assert f"{name}: it exists" in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--task goto -o p.onnx", "ends in .safetensors"),
        ("--task goto -o nowhere/p.safetensors", "nowhere: cannot be used"),
        ("-o p.safetensors", "--task: is missing"),
        ("--task goto -o p.safetensors --resume", "there is no p.checkpoint"),
        ("--task goto -o p.safetensors --hidden 64,,64", "no hidden layers"),
        ("--task goto -o p.safetensors --hidden 256", "1 to 128"),
        ("--task goto -o p.safetensors --learning-rate -1", "out of range"),
        ("--task goto -o p.safetensors --worlds 20", "multiple of 16"),
        ("--task goto -o p.safetensors --device cuda", "--method ppo"),
    ],
)
def test_mistakes_are_refused_before_it_trains(nexus, tmp_path, flags, said):
    done = nexus("train", "--vehicle", "quad", *flags.split(), cwd=tmp_path)
    assert done.returncode in (1, 2)
    assert said in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_method_in_python_shares_checkpoints_and_export(tmp_path):
    stops = [2]

    def counting(trainer):
        state = {"bias": np.zeros(4, np.float32)}
        if done := trainer.begin(4, "none"):
            state = trainer.restore(state)
        for iteration in range(done, 4):
            state["bias"] += 0.01
            if iteration in stops:
                signal.raise_signal(signal.SIGINT)
            if not trainer.count(10, 0.0, lambda: state):
                return
        trainer.finish([Layer(np.zeros((4, trainer.facts.widths[0])), state["bias"], "identity")])

    asked = {"task": "goto", "output": tmp_path / "p.safetensors", "method": counting}
    with pytest.raises(KeyboardInterrupt):
        train("quad", **asked)
    facts = train("quad", resume=True, **asked)
    assert (facts.done, facts.steps, facts.episodes) == (4, 40, 1000)
    assert facts.successes < 10
    assert_allclose(read_policy(asked["output"])[1]["layers.0.bias"], 0.04)


@pytest.mark.extras
def test_both_files_are_what_their_own_libraries_expect(nexus, tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    safetensors, onnx, runtime = map(pytest.importorskip, ("safetensors", "onnx", "onnxruntime"))
    success(nexus(*GOTO, *BRIEF, cwd=tmp_path))
    description, tensors = read_policy(tmp_path / "p.safetensors")
    with safetensors.safe_open(tmp_path / "p.safetensors", "np") as file:
        metadata = file.metadata()
        for name, tensor in tensors.items():
            assert_array_equal(file.get_tensor(name), tensor)
    onnx.checker.check_model(tmp_path / "p.onnx", full_check=True)
    session = runtime.InferenceSession(tmp_path / "p.onnx")
    assert session.get_modelmeta().custom_metadata_map == {KEY: metadata[KEY]}
    observations = np.random.default_rng(0).normal(size=(9, 19)).astype(np.float32)
    (actions,) = session.run(["action"], {"observation": observations})
    assert_allclose(actions, think(description, tensors, observations), atol=1e-5)
