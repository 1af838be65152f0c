"""Steps and rollouts in PyTorch, on the CPU and the GPU.

Where there is no OpenUSD, NEXUS_QUAD_MODEL names the file that `nexus compose --vehicle quad --scene empty` wrote.
"""

import os
import unittest

import numpy as np
import pytest

from nexus_uav import Sim, Term

try:
    import torch
except ModuleNotFoundError:
    raise unittest.SkipTest("needs PyTorch") from None

from nexus_uav.autograd import Step, fly

pytestmark = pytest.mark.extras

MASS = "/quad/airframe.physics:mass"
WORLDS, TICKS = 5, 12


def climbing(device, worlds=WORLDS):
    model = os.environ.get("NEXUS_QUAD_MODEL")
    files = {"model": model} if model else {"vehicle": "quad", "scene": "empty"}
    sim = Sim(**files, controller="external", start=(0, 0, 2), worlds=worlds, live=MASS, device=device).__enter__()
    sim.signal("controls").write(np.full((worlds, 4), 0.58))
    sim.step(50)
    return sim


def loss_of(velocity, imu):
    return (velocity * velocity).sum() + 0.01 * imu[:, :3].sum()


class OnTheCpu(unittest.TestCase):
    run_on = tensors_on = "cpu"

    def setUp(self):
        self.sim = climbing(self.run_on)
        self.addCleanup(self.sim.stop)
        self.flight = self.rollout_of(self.sim)
        values = np.random.default_rng(0).uniform(0.56, 0.6, (TICKS, WORLDS, 4)).astype(np.float32)
        given = {"controls": values, MASS: 1.5, "state/velocity": (1.0, 0.0, 0.5)}
        self.inputs = {key: torch.tensor(v, device=self.tensors_on, requires_grad=True) for key, v in given.items()}

    @staticmethod
    def rollout_of(sim):
        return sim.rollout(TICKS, [Term("controls", every=1), MASS, "state/velocity"], ["state/velocity", "imu"])

    def loss(self, inputs):
        return loss_of(*fly(self.flight, inputs).values())

    def gradients(self, loss):
        return torch.autograd.grad(loss, list(self.inputs.values()))

    def test_a_rollout_matches_differences(self):
        gradients = self.gradients(self.loss(self.inputs))
        for (key, value), gradient in zip(self.inputs.items(), gradients, strict=True):
            nudge = torch.linspace(0.002, 0.004, value.numel(), device=value.device).reshape(value.shape)
            above, below = (self.loss(self.inputs | {key: value + side * nudge}).item() for side in (1, -1))
            self.assertAlmostEqual((gradient * nudge).sum().item() / (above - below), 0.5, delta=0.005, msg=key)

    def test_a_chain_of_steps_matches_one_rollout(self):
        step = Step(self.sim, ["controls", MASS], "imu")
        state = step.start(self.tensors_on).replace({"state/velocity": self.inputs["state/velocity"]})
        for controls in self.inputs["controls"]:
            state = step(state, {"controls": controls, MASS: self.inputs[MASS]})
        whole = fly(self.flight, self.inputs)
        for key, values in whole.items():
            self.assertEqual(values.device.type, self.tensors_on)
            self.assertTrue(torch.equal(state[key], values), key)
        chained = self.gradients(loss_of(state["state/velocity"], state["imu"]))
        torch.testing.assert_close(chained, self.gradients(loss_of(*whole.values())), rtol=1e-4, atol=1e-6)
        self.assertFalse(state.detach()["state"].requires_grad)

    def test_it_has_the_bits_of_numpy_on_the_cpu(self):
        sim = climbing("cpu")
        self.addCleanup(sim.stop)
        arrays = {key: value.detach().cpu().numpy() for key, value in self.inputs.items()}
        outputs, gradients = self.rollout_of(sim).gradient(arrays, {"imu": 1})
        imu = fly(self.flight, self.inputs)["imu"]
        np.testing.assert_array_equal(imu.detach().cpu(), outputs["imu"])
        np.testing.assert_array_equal(self.gradients(imu.sum())[0].cpu(), gradients["controls"])

    def test_whole_tensors_are_not_copied(self):
        kept = fly(self.flight, self.inputs)["imu"]
        self.assertEqual(kept.grad_fn.saved_tensors[0].data_ptr(), self.inputs["controls"].data_ptr())

    def test_doubles_strides_and_plain_numbers_are_taken(self):
        controls = self.inputs["controls"]
        odd = {"controls": controls.double().permute(2, 1, 0).contiguous().permute(2, 1, 0), MASS: 1.5}
        loss = self.loss(self.inputs | odd)
        self.assertTrue(torch.equal(torch.autograd.grad(loss, controls)[0], self.gradients(self.loss(self.inputs))[0]))

    def test_going_back_after_the_sim_changed_is_refused(self):
        sim, saved = self.sim, self.sim.snapshot()
        for change in (
            sim.step,
            sim.reset,
            lambda: sim.restore(saved),
            lambda: sim.set(MASS, 2),
            lambda: sim.set_state("state/rate", 1),
            lambda: sim.signal("controls").write(np.zeros((WORLDS, 4))),
        ):
            loss = self.loss(self.inputs)
            sim.state(), sim.get(MASS), sim.signal("controls").read()
            loss.backward(retain_graph=True)
            change()
            self.assertRaisesRegex(RuntimeError, "the Sim has changed", loss.backward)
        loss = self.loss(self.inputs)
        sim.stop()
        self.assertRaisesRegex(RuntimeError, "its Sim has closed", loss.backward)

    def test_a_derivative_of_the_gradient_is_refused(self):
        def loss(mass):
            return self.loss(self.inputs | {MASS: mass})

        mass = self.inputs[MASS]
        self.assertRaisesRegex(RuntimeError, "has no derivative", torch.autograd.functional.jvp, loss, mass)
        self.assertRaisesRegex(RuntimeError, "has no derivative", torch.autograd.functional.hessian, loss, mass)

    def test_mistakes_are_named(self):
        mass, controls = self.inputs[MASS], self.inputs["controls"]
        self.assertRaisesRegex(ValueError, "row 0 of world 0 is NaN", self.loss, {"controls": controls * np.nan})
        self.assertRaisesRegex(TypeError, "torch.stack", self.loss, {"controls": list(controls)})
        self.assertRaisesRegex(TypeError, "autograd.fly", self.flight, {"controls": controls})
        self.assertRaisesRegex(ValueError, "mass: -1.5 is out of range", fly, self.flight, {MASS: -mass})
        self.assertRaisesRegex(ValueError, r"mass: the shape \(2,\)", fly, self.flight, {MASS: mass.repeat(2)})
        constant = self.sim.rollout(1, Term(MASS, constant=True), "state")
        self.assertRaisesRegex(ValueError, "mass: its term is constant", fly, constant, {MASS: mass})
        self.assertRaisesRegex(KeyError, "imu: it is no piece", lambda: Step(self.sim).start("cpu")["imu"])


@unittest.skipUnless(torch.cuda.is_available(), "needs PyTorch with a GPU")
class WithHostTensorsOnTheGpu(OnTheCpu):
    run_on = "cuda"


class OnTheGpu(WithHostTensorsOnTheGpu):
    tensors_on = "cuda"

    def test_it_waits_for_the_stream_that_fills_its_inputs_and_adjoints(self):
        """No attribute or controls are given, as checking those would wait for the stream anyway."""

        def flown(wait):
            start = torch.zeros(WORLDS, 3, device="cuda")
            adjoint = torch.zeros(WORLDS, 3, device="cuda")
            torch.cuda._sleep(wait)
            start.fill_(2)
            velocity = fly(self.flight, {"state/velocity": start.requires_grad_()})["state/velocity"]
            torch.cuda._sleep(wait)
            return velocity, *torch.autograd.grad(velocity, start, adjoint.fill_(1))

        wanted = flown(0)
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            got = flown(200_000_000)
        torch.cuda.synchronize()
        self.assertGreater(wanted[1].abs().max().item(), 0)
        torch.testing.assert_close(got, wanted, rtol=0, atol=0)

    def test_a_run_on_the_cpu_refuses_its_tensors(self):
        sim = climbing("cpu")
        self.addCleanup(sim.stop)
        self.assertRaisesRegex(ValueError, "on the GPU and the run on the CPU", fly, self.rollout_of(sim), self.inputs)
