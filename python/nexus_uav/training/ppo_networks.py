"""What PPO learns: the actor, the critic, and the scales of what they see and predict.

Every tensor is changed in place and no number goes to the host, so that a CUDA graph can replay all of it.
"""

# mypy: disable-error-code="import-not-found, untyped-decorator"
import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from nexus_uav.training import Layer

ADAM_DECAYS, ADAM_EPSILON, LONGEST_GRADIENT = (0.9, 0.99), 1e-8, 1.0


def elu(values: Tensor) -> Tensor:
    """PyTorch's own is one kernel on a GPU. On a CPU it calls expm1, which with AVX-512 is far slower than exp."""
    if values.is_cuda:
        return functional.elu(values)
    positive = values.relu()
    return (values - positive).exp() - 1 + positive


FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {"elu": elu, "relu": functional.relu}


class Network:
    """A perceptron, and the Adam that improves it. `extra` is learnt beside its layers.

    The parameters are views of one vector, so a step takes a dozen kernels. Importing torch.optim would take seconds.
    """

    def __init__(
        self, widths: Sequence[int], activation: str, last_gain: float, extra: Tensor, draws: torch.Generator
    ) -> None:
        self.activation = activation
        first = []
        for index, (inputs, outputs) in enumerate(itertools.pairwise(widths), 2):
            gain = last_gain if index == len(widths) else 1
            first += [torch.randn(outputs, inputs, generator=draws) * (gain / inputs**0.5), torch.zeros(outputs)]
        first.append(extra.cpu())
        self.vector = torch.cat([each.ravel() for each in first]).to(extra.device)
        pieces = self.vector.split_with_sizes([each.numel() for each in first])
        self._parameters = [
            piece.view_as(each).detach().requires_grad_() for piece, each in zip(pieces, first, strict=True)
        ]
        self.layers = list(zip(self._parameters[:-1:2], self._parameters[1::2], strict=True))
        self.extra = self._parameters[-1]
        self.moments = self.vector.new_zeros(2, len(self.vector))
        self.unfilled = self.vector.new_ones(2, 1)  # the share of each moment that is still its first zero
        self._decays = self.vector.new_tensor(ADAM_DECAYS)[:, None]
        self._shares = 1 - self._decays

    def __call__(self, values: Tensor) -> Tensor:
        for layer in self.layers[:-1]:
            values = FUNCTIONS[self.activation](functional.linear(values, *layer))
        return functional.linear(values, *self.layers[-1])

    def descend(self, loss: Tensor, rate: Tensor) -> None:
        slopes = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        slope = torch.cat([each.ravel() for each in slopes])
        slope *= LONGEST_GRADIENT / slope.norm().clamp(min=LONGEST_GRADIENT)
        self.moments.lerp_(torch.stack([slope, slope.square()]), self._shares)
        self.unfilled *= self._decays
        mean, square = self.moments / (1 - self.unfilled)
        self.vector.addcdiv_(mean * rate, square.sqrt() + ADAM_EPSILON, value=-1)

    def tensors(self) -> dict[str, Tensor]:
        return {"vector": self.vector, "moments": self.moments, "unfilled": self.unfilled}


class Scale:
    """The running mean and deviation of each column, the latter no less than `least`."""

    def __init__(self, columns: int, least: float, device: torch.device) -> None:
        self.mean, self.deviation = torch.zeros(columns, device=device), torch.ones(columns, device=device)
        self._least = least

    def __call__(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.deviation

    def follow(self, rows: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
        """Gives the factor and the offset that turn a value scaled as before into one scaled as now."""
        variance, mean = torch.var_mean(rows, 0, correction=0)
        shift, before = share * (mean - self.mean), self.deviation.clone()
        variance = before.square().lerp(variance, share) + (1 - share) * shift * (mean - self.mean)
        self.mean += shift
        self.deviation.copy_(variance.sqrt().clamp(min=self._least))
        return before / self.deviation, -shift / self.deviation

    def tensors(self) -> dict[str, Tensor]:
        return {"mean": self.mean, "deviation": self.deviation}


@torch.no_grad()
def export(actor: Network, scale: Scale) -> list[Layer]:
    """The actor's layers, the first of which does the scaling."""
    (weights, biases), *others = actor.layers
    weights = weights / scale.deviation
    layers = [(weights, biases - weights @ scale.mean), *others]
    activations = [actor.activation] * len(others) + ["identity"]
    return [
        Layer(matrix.numpy(force=True), vector.numpy(force=True), activation)
        for (matrix, vector), activation in zip(layers, activations, strict=True)
    ]
