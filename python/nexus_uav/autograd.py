"""Rollouts and steps as PyTorch functions."""

# mypy: disable-error-code="import-not-found, misc, untyped-decorator, no-untyped-call"
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .gradients import COUNTERS, STATE, Layout, Rollout, Terms, keyed, places_of
from .sim import Sim

NUMBERS = {"f": torch.float32, "i": torch.int32}


def fly(rollout: Rollout, inputs: Mapping[str, Any] | None = None) -> dict[str, Tensor]:
    """As `rollout(inputs)`, in tensors that autograd follows. They are on the GPU if any input is."""
    tensors = [_tensor(rollout, layout, values) for layout, values in rollout.layouts(inputs)]
    device = next((tensor.device for tensor in tensors if tensor.is_cuda), torch.device("cpu"))
    return dict(
        zip(rollout.outputs, RolloutFunction.apply(rollout, tuple(inputs or ()), device, *tensors), strict=True)
    )


class RolloutFunction(torch.autograd.Function):
    """Takes whole, contiguous tensors. Going back flies again, so it keeps only its inputs."""

    @staticmethod
    def forward(ctx: Any, rollout: Rollout, keys: tuple[str, ...], device: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = {key: _empty(layout, device) for key, layout in rollout.outputs.items()}
        rollout.fill(_lent(dict(zip(keys, inputs, strict=True))), _lent(outputs))
        ctx.rollout, ctx.keys, ctx.changes = rollout, keys, rollout.changes
        ctx.save_for_backward(*inputs)
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(outputs[key] for key, each in rollout.outputs.items() if not each.has_derivative))
        return tuple(outputs.values())

    @staticmethod
    def backward(ctx: Any, *of_outputs: Tensor | None) -> tuple[Tensor | None, ...]:
        rollout: Rollout = ctx.rollout
        if torch.is_grad_enabled():  # else what is made of the gradient would have a slope of zero
            raise RuntimeError(
                "backward: a rollout's gradient has no derivative, which create_graph=True, jvp and hessian need; "
                "take rollout.jacobian() for a jvp, or differences of gradients"
            )
        if ctx.changes != rollout.changes:
            raise RuntimeError(
                "backward: the Sim has changed since the forward pass, which it has to fly again; "
                "call backward() before you step, write, set, reset or restore"
            )
        inputs = dict(zip(ctx.keys, ctx.saved_tensors, strict=True))
        pairs = zip(rollout.outputs, of_outputs, strict=True)
        adjoints = {key: each.contiguous() for key, each in pairs if each is not None}
        wanted = (key for key, needed in zip(ctx.keys, ctx.needs_input_grad[3:], strict=True) if needed)
        gradients = {key: _empty(rollout.inputs[key], inputs[key].device) for key in wanted}
        rollout.fill(_lent(inputs), {}, adjoints=_lent(adjoints), gradients=_lent(gradients))
        return None, None, None, *map(gradients.get, ctx.keys)


@dataclass(frozen=True)
class State:
    """All worlds between two steps. Its keys are "state", the pieces' names, and the keys of the step's outputs."""

    tensors: dict[str, Tensor]
    pieces: dict[str, slice] = field(repr=False)  # within "state"

    def __getitem__(self, key: str) -> Tensor:
        if key in self.tensors:
            return self.tensors[key]
        return self.tensors[STATE][:, self._piece(key)].squeeze(1)

    def replace(self, pieces: Mapping[str, Any]) -> "State":
        """A copy with other values for some pieces."""
        whole = self.tensors[STATE].clone()
        for name, values in pieces.items():
            place = whole[:, self._piece(name)].squeeze(1)
            layout = Layout(name, np.dtype(np.float32), (), len(whole), tuple(place.shape[1:]), True)
            tensor = torch.as_tensor(values)
            place.copy_(tensor.reshape(layout.aligned(tensor.shape)))
        return State({STATE: whole, COUNTERS: self.tensors[COUNTERS]}, self.pieces)

    def detach(self) -> "State":
        """A copy that autograd does not follow into the past."""
        return State({key: tensor.detach() for key, tensor in self.tensors.items()}, self.pieces)

    def _piece(self, name: str) -> slice:
        if name not in self.pieces:
            raise KeyError(
                f"{name}: it is no piece of the state; give one of {list(self.pieces)}, or make it an output"
            )
        return self.pieces[name]


class Step:
    """`ticks` ticks as a function from a State and inputs to the next State. It leaves the Sim as it is."""

    def __init__(self, sim: Sim, inputs: Terms = "controls", outputs: Terms = (), *, ticks: int = 1) -> None:
        state = keyed([STATE, COUNTERS])
        self.rollout = sim.rollout(ticks, state | keyed(inputs), state | keyed(outputs))
        at_the_end = {key: term for key, term in keyed(outputs).items() if not term.every}
        self._reader = sim.rollout(0, outputs=state | at_the_end)
        self._pieces = places_of(sim.state_pieces())

    def start(self, device: Any = None) -> State:
        """The Sim's worlds as they stand, on the run's device unless you give another."""
        self.rollout.check_flying()
        tensors = RolloutFunction.apply(self._reader, (), torch.device(device or self.rollout.device))
        return State(dict(zip(self._reader.outputs, tensors, strict=True)), self._pieces)

    def __call__(self, state: State, inputs: Mapping[str, Any] | None = None) -> State:
        if not isinstance(state, State):
            raise TypeError(f"Step: a {type(state).__name__} is no State; give what start() or the last step gave")
        given = {layout.key: values for layout, values in self.rollout.layouts(inputs)}
        return State(fly(self.rollout, {STATE: state[STATE], COUNTERS: state[COUNTERS]} | given), self._pieces)


def _tensor(rollout: Rollout, layout: Layout, values: Any) -> Tensor:
    """One that is whole and of the right type already is not copied."""
    key, number = layout.key, NUMBERS[layout.dtype.kind]
    if not isinstance(values, Tensor) or (torch.float32 if values.is_floating_point() else values.dtype) != number:
        return torch.tensor(layout.pack(values.detach() if isinstance(values, Tensor) else values))
    if values.requires_grad and not layout.has_derivative and torch.is_grad_enabled():
        raise ValueError(f"{key}: its term is constant, so it gets no gradient; drop constant=True, or detach it")
    aligned = values.to(number).reshape(layout.aligned(values.shape))
    if aligned.is_cuda:
        rollout.check(key, aligned.detach())
    whole = aligned.expand(layout.shape).contiguous()
    layout.check_controls(whole.detach())
    return whole


def _empty(layout: Layout, device: Any) -> Tensor:
    return torch.empty(layout.shape, dtype=NUMBERS[layout.dtype.kind], device=device)


def _lent(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    """Lending a CUDA tensor makes the library's stream wait for the current one."""
    return {key: each.detach() if each.is_cuda else each.detach().numpy() for key, each in tensors.items()}
