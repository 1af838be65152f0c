"""Training a policy from a script. docs/training.md tells more."""

import contextlib
import importlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nexus_uav import _native
from nexus_uav._holders import release
from nexus_uav._messages import logger
from nexus_uav._settings import PathLike, check_choice
from nexus_uav.sim import Sim

METHODS = ("bptt", "ppo")
ACTIVATIONS = ("identity", "relu", "tanh", "elu")
_GO_ON, _SAVE, _SAVE_AND_STOP = range(3)

State = Mapping[str, NDArray[Any]]


class Layer(NamedTuple):
    weights: ArrayLike  # [outputs][inputs]
    biases: ArrayLike
    activation: str


class Facts(NamedTuple):
    """Where a training stands. The last four are its result, once it has finished."""

    widths: list[int]  # of the observation, the hidden layers and the action
    action_kind: str
    rate: float
    iterations: int
    done: int
    steps: int
    seconds: float
    episodes: int
    successes: int
    earned: float
    summary: str


@dataclass(frozen=True)
class Options:
    """The flags of `nexus train`. None leaves one to the method."""

    output: PathLike
    hidden: Sequence[int] | str | None = None
    iterations: int | None = None
    horizon: int | None = None
    learning_rate: float | None = None
    checkpoint_every: float | None = None
    resume: bool = False
    overwrite: bool = False
    command: str | None = None


class _Listener:
    """Holds back the first signal to stop, until the training has saved."""

    def __init__(self) -> None:
        self.caught: int | None = None

    def note(self, line: str) -> None:
        logger.info("%s", line)

    def wants_stop(self) -> bool:
        return self.caught is not None

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        def catch(number: int, frame: object) -> None:
            if self.caught == number == signal.SIGINT:
                raise KeyboardInterrupt
            self.caught = number

        numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
        numbers = [each for each in numbers if signal.getsignal(each) not in (signal.SIG_IGN, None)]
        on_main_thread = threading.current_thread() is threading.main_thread()
        before = {number: signal.signal(number, catch) for number in numbers if on_main_thread}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


class Trainer:
    """What a method works with: the files, progress, checkpoints, evaluation and export of <nexus/train.h>."""

    def __init__(self, native: _native.Trainer, options: Options, flight: dict[str, Any]) -> None:
        self._native = native
        self.options = options
        self.flight = flight  # the keywords of a Sim that flies the task, with only those that were given

    @property
    def facts(self) -> Facts:
        return Facts(*self._native.facts())

    def begin(self, iterations: int, settings: str) -> int:
        """Gives the iterations that a checkpoint has done. `settings` holds all else that decides the result."""
        self._native.begin(iterations, settings)
        return self.facts.done

    def restore(self, like: State) -> dict[str, NDArray[Any]]:
        """The checkpoint's arrays, with the names, shapes and types of these."""
        pieces = {name: bytearray(array.nbytes) for name, array in like.items()}
        self._native.move_pieces(tuple(pieces.items()), False)
        return {name: np.frombuffer(pieces[name], array.dtype).reshape(array.shape) for name, array in like.items()}

    def count(self, steps: int, reward: float, state: Callable[[], State]) -> bool:
        """After each iteration. It saves `state()` when that is due, and gives False where the method must return."""
        turn = self._native.count(steps, reward)
        if turn != _GO_ON:
            self._native.move_pieces(tuple((name, bytearray(a.tobytes())) for name, a in state().items()), True)
        return turn != _SAVE_AND_STOP

    def finish(self, layers: Sequence[Layer]) -> None:
        """Exports and evaluates them."""
        packed = []
        for weights, biases, activation in layers:
            check_choice("activation", activation, ACTIVATIONS)
            matrix, vector = np.asarray(weights, np.float32), np.asarray(biases, np.float32)
            if matrix.ndim != 2 or vector.shape != matrix.shape[:1]:
                shapes = f"weights of {matrix.shape} and biases of {vector.shape}"
                raise ValueError(f"layers: one has {shapes}; give (outputs, inputs) and (outputs,)")
            packed.append((matrix.tobytes(), vector.tobytes(), ACTIVATIONS.index(activation)))
        self._native.finish(tuple(packed))


Method = Callable[[Trainer], None]


def _find_method(method: str | Method) -> tuple[str, Method]:
    if callable(method):
        return getattr(method, "__name__", "script"), method
    check_choice("method", method, METHODS)
    if method == "bptt":
        return method, lambda trainer: trainer._native.bptt()
    return method, importlib.import_module(f"{__name__}.{method}").train


def _train(method: str | Method, options: Options, flight: dict[str, Any]) -> tuple[Facts, int | None]:
    """Also gives the signal that came meanwhile."""
    flight = {name: value for name, value in flight.items() if value is not None}
    flight = {"randomise": _native.TRAINING_RANDOMISE} | ({} if "model" in flight else {"scene": "empty"}) | flight
    name, improve = _find_method(method)
    hidden = options.hidden if isinstance(options.hidden, str | None) else ",".join(map(str, options.hidden))
    numbers = (options.iterations, options.horizon, options.learning_rate, options.checkpoint_every)
    launch, listener = Sim(**flight, keep_rows=0)._new_launch(), _Listener()
    try:
        native = _native.Trainer(
            launch, listener, name, os.fsencode(options.output), hidden, *(number or 0 for number in numbers),
            options.resume, options.overwrite, options.command,
        )  # fmt: skip
        trainer = Trainer(native, options, flight)
        with listener.catching():
            improve(trainer)
        return trainer.facts, listener.caught
    finally:
        release(launch["maker"])


def train(vehicle: PathLike | None = None, *, output: PathLike, method: str | Method = "bptt", **given: Any) -> Facts:
    """As `nexus train`. The other keywords are those of Options and of Sim, such as `task`.

    A signal to stop, such as Ctrl-C, has its usual effect once the checkpoint is saved.
    """
    options = Options(output, **{name: given.pop(name) for name in Options.__annotations__ if name in given})
    facts, caught = _train(method, options, given | {"vehicle": vehicle})
    logger.info("%s", facts.summary)
    if caught:
        signal.raise_signal(caught)
    return facts
