"""Proximal policy optimisation (Schulman et al., 2017). docs/training.md tells more."""

# mypy: disable-error-code="import-not-found, untyped-decorator"
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nexus_uav._settings import DEVICES
from nexus_uav.environment import Environment, Step
from nexus_uav.training import State, Trainer

try:
    import torch
except ModuleNotFoundError:
    raise ImportError("--method ppo: it needs PyTorch; pip install torch, or use bptt") from None
from torch import Tensor

from nexus_uav.training.ppo_networks import Network, Scale, export

MINIBATCHES = 8  # of an epoch
SMOOTHING = 0.95  # the lambda of generalised advantage estimation
CLIP, ENTROPY_WEIGHT = 0.2, 0.003
FIRST_NOISE = 0.4  # the deviation of an action
LEAST_DEVIATION = 0.3  # by which an observed value is divided, so that a steady one is not blown up
STAGGER_STEPS = 500  # a shipped task's episode
MOST_SAMPLES = 1 << 23  # of an iteration, which then takes about 10 GB


@dataclass(frozen=True)
class Recipe:
    worlds: int
    horizon: int
    iterations: int
    learning_rate: float
    epochs: int
    critic: tuple[int, ...]  # its hidden layers
    discount: float = 0.99


RECIPES = {
    "cpu": Recipe(worlds=512, horizon=32, iterations=200, learning_rate=0.003, epochs=3, critic=(64, 64)),
    "cuda": Recipe(worlds=8192, horizon=32, iterations=250, learning_rate=0.003, epochs=2, critic=(128, 128)),
}


def estimate_advantages(steps: Step, values: Tensor, final_values: Tensor, discount: float, smoothing: float) -> Tensor:
    """All are [step][world]. `values` are of the observations before each step, and of those after the last.

    An episode that is truncated would have gone on, from its final observation. One that is terminated earns no more.
    """
    onward = torch.where(steps.truncated, final_values, values[1:]).masked_fill(steps.terminated, 0)
    advantages: Tensor = steps.reward + discount * onward - values[:-1]
    carried = ~(steps.terminated | steps.truncated) * (discount * smoothing)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step].addcmul_(carried[step], advantages[step + 1])
    return advantages


def clipped_loss(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios = log_ratios.clamp(max=20).exp()  # an overflow would give a slope of NaN
    return -torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()


def _log_density(noise: Tensor, log_deviation: Tensor) -> Tensor:
    """Of a Gaussian, less a constant. `noise` is in deviations."""
    return -0.5 * noise.square().sum(-1) - log_deviation.sum()


class _Replayed:
    """Work for the GPU. The first call does it and captures it as a CUDA graph, which later calls launch."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work = work
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> None:
        if self._graph:
            self._graph.replay()
            return
        self._work()
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._work()


class Learner:
    """Its draws are made before the work that uses them, and depend on the seed and the iteration alone."""

    def __init__(self, env: Environment, widths: Sequence[int], recipe: Recipe, seed: int) -> None:
        self.env, self.recipe, self._seed = env, recipe, seed
        device = torch.device("cuda:0" if env.device == "cuda" else "cpu")
        self._draws = torch.Generator(device)
        first = torch.Generator().manual_seed(self._seed_of(0))
        log_deviation = torch.full((env.actions,), math.log(FIRST_NOISE), device=device)
        self.actor = Network(widths, "elu", 0.01, log_deviation, first)
        self.critic = Network([widths[0], *recipe.critic, 1], "relu", 0.1, log_deviation[:0], first)
        self.seen, self.returns = Scale(env.observations, LEAST_DEVIATION, device), Scale(1, 1e-6, device)
        self._rate, self._share, self._return_share = torch.zeros(3, device=device)

        shape = recipe.horizon, env.worlds
        self.samples = math.prod(shape)
        self._observations = torch.zeros(recipe.horizon + 1, env.worlds, env.observations, device=device)
        _, *others = map(torch.as_tensor, env.new_step())
        self._steps = Step(self._observations[1:], *(each.new_zeros(recipe.horizon, *each.shape) for each in others))
        self._noise, self._actions = torch.zeros(2, *shape, env.actions, device=device)
        self._order = torch.zeros(self.samples, dtype=torch.int64, device=device)
        self._columns = [env.observations, env.actions, 1, 1, 1]  # the last: log density, advantage and return
        self._table = torch.zeros(self.samples, sum(self._columns), device=device)

        on_gpu = env.device == "cuda"
        self._lend: Callable[[Tensor], object] = (lambda tensor: tensor) if on_gpu else Tensor.numpy
        self._rows = [Step(*map(self._lend, row)) for row in zip(*self._steps, strict=True)]
        self._work = [_Replayed(each) if on_gpu else each for each in (self._gather, self._improve)]

    def _seed_of(self, *purpose: int) -> int:
        return int(np.random.SeedSequence(self._seed % 2**64, spawn_key=purpose).generate_state(1)[0])

    @torch.no_grad()
    def start_episodes(self, iteration: int) -> None:
        """Each world starts at another time, so that every iteration holds all parts of an episode."""
        observation = self._observations[-1]
        self.env.reset(self._seed_of(1, iteration), out=self._lend(observation))
        turns = torch.arange(self.env.worlds, device=observation.device)[:, None] * STAGGER_STEPS // self.env.worlds
        for step in range(STAGGER_STEPS):
            action = self.actor(self.seen(observation)).masked_fill(turns == step, math.nan)  # which ends an episode
            self.env.step(self._lend(action), out=self._rows[-1])

    def iterate(self, iteration: int) -> float:
        """Gives the mean reward of a step."""
        gather, improve = self._work
        self._draws.manual_seed(self._seed_of(2, iteration))
        self._rate.fill_(self.recipe.learning_rate * (1 - iteration / self.recipe.iterations))
        self._share.fill_(1 / (iteration + 1))
        self._return_share.fill_(max(0.1, 1 / (iteration + 1)))
        self._noise.normal_(generator=self._draws)
        gather()
        for _ in range(self.recipe.epochs):
            torch.randperm(self.samples, generator=self._draws, out=self._order)
            improve()
        return float(self._steps.reward.mean())

    def _fly(self) -> None:
        self._observations[0] = self._observations[-1]
        torch.mul(self._noise, self.actor.extra.exp(), out=self._actions)
        for observation, action, row in zip(self._observations, self._actions, self._rows, strict=False):
            action += self.actor(self.seen(observation))
            self.env.step(self._lend(action), out=row)

    def value(self, seen: Tensor) -> Tensor:
        return self.critic(seen)[..., 0] * self.returns.deviation + self.returns.mean

    @torch.no_grad()
    def _gather(self) -> None:
        """Flies the horizon, and fills the table with a row for each step of each world."""
        self._fly()
        values = self.value(self.seen(self._observations))
        final_values = self.value(self.seen(self._steps.final_observation))
        advantages = estimate_advantages(self._steps, values, final_values, self.recipe.discount, SMOOTHING)
        returns = (advantages + values[:-1]).view(-1, 1)
        observations = self._observations[:-1].flatten(0, 1)
        self._rescale(observations, returns)
        variance, mean = torch.var_mean(advantages, correction=0)
        advantages = (advantages - mean) / (variance.sqrt() + 1e-12)
        densities = _log_density(self._noise, self.actor.extra)
        columns = self.seen(observations), self._actions, densities, advantages, self.returns(returns)
        torch.cat([each.view(self.samples, -1) for each in columns], 1, out=self._table)

    def _rescale(self, observations: Tensor, returns: Tensor) -> None:
        """The outer layers undo what the scales change, so that no action or value does."""
        factor, offset = self.seen.follow(observations, self._share)
        for weights, biases in self.actor.layers[0], self.critic.layers[0]:
            weights /= factor
            biases -= weights @ offset
        factor, offset = self.returns.follow(returns, self._return_share)
        weights, biases = self.critic.layers[-1]
        weights *= factor
        biases.mul_(factor).add_(offset)

    @torch.enable_grad()
    def _improve(self) -> None:
        """One epoch."""
        log_deviation = self.actor.extra
        for rows in self._table.index_select(0, self._order).chunk(MINIBATCHES):
            seen, actions, densities, advantages, returns = rows.split_with_sizes(self._columns, 1)
            seen = seen.contiguous()
            means = self.actor(seen)
            log_ratios = _log_density((actions - means) / log_deviation.exp(), log_deviation) - densities[:, 0]
            loss = clipped_loss(log_ratios, advantages[:, 0], CLIP) - ENTROPY_WEIGHT * log_deviation.sum()
            self.actor.descend(loss, self._rate)
            self.critic.descend(torch.nn.functional.mse_loss(self.critic(seen), returns), self._rate)

    def _tensors(self) -> dict[str, Tensor]:
        parts: dict[str, Network | Scale] = {"actor": self.actor, "critic": self.critic}
        parts |= {"seen": self.seen, "returns": self.returns}
        return {f"{name}.{key}": tensor for name, part in parts.items() for key, tensor in part.tensors().items()}

    def state(self) -> State:
        return {name: tensor.numpy(force=True) for name, tensor in self._tensors().items()}

    def restore(self, state: State) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))


def _choose_recipe(trainer: Trainer) -> Recipe:
    given = {name: getattr(trainer.options, name) for name in ("iterations", "horizon", "learning_rate")}
    given["worlds"] = trainer.flight.get("worlds")
    usual = RECIPES["cuda" if DEVICES[trainer.flight.get("device", "cpu")] == DEVICES["cuda"] else "cpu"]
    recipe = replace(usual, **{name: value for name, value in given.items() if value})
    if recipe.worlds * recipe.horizon > MOST_SAMPLES:
        raise ValueError(
            f"--worlds {recipe.worlds} --horizon {recipe.horizon}: an iteration of ppo holds at most "
            f"{MOST_SAMPLES} steps of all worlds together; lower either"
        )
    return recipe


def _learn(trainer: Trainer, env: Environment, recipe: Recipe) -> None:
    settings = f"--worlds {recipe.worlds} --horizon {recipe.horizon} --learning-rate {recipe.learning_rate}"
    learner = Learner(env, trainer.facts.widths, recipe, trainer.flight.get("seed", 42))
    done = trainer.begin(recipe.iterations, settings)
    if done:
        learner.restore(trainer.restore(learner.state()))
    learner.start_episodes(done)
    for iteration in range(done, recipe.iterations):
        if not trainer.count(learner.samples, learner.iterate(iteration), learner.state):
            return
    trainer.finish(export(learner.actor, learner.seen))


def train(trainer: Trainer) -> None:
    recipe, threads = _choose_recipe(trainer), torch.get_num_threads()
    flight: dict[str, Any] = trainer.flight | {"worlds": recipe.worlds}
    torch.set_num_threads(1)  # more would change the order of sums, and wait for each other on layers this small
    try:
        with Environment(**flight) as env:
            _learn(trainer, env, recipe)
    finally:
        torch.set_num_threads(threads)
