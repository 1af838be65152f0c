"""Worlds with a task, which an agent steps. It needs no Gymnasium; nexus_uav.gym wraps it. See docs/tasks.md."""

import difflib
import importlib
import inspect
import math
import operator
import weakref
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from . import _native
from ._env_frames import EnvFrames
from ._holders import release
from ._settings import DEVICES, PathLike, check_choice
from .sim import Sim

ACTIONS = ("rates", "motors")
_TYPES = ("float32", "float32", "bool", "bool", "float32", "uint8", "bool")  # of a Step's arrays


class Conventions(NamedTuple):
    """What a policy must agree with, as nx_conventions of <nexus/task.h>."""

    task: str
    observation: str
    action: str
    observations: int
    actions: int
    rate: float


class Step(NamedTuple):
    """An array each, with a row for each world: NumPy's on the CPU, and PyTorch's on the GPU."""

    observation: Any  # of the next episode's start, where one has ended
    reward: Any
    terminated: Any
    truncated: Any
    final_observation: Any  # an episode's last; other worlds' rows are left as they were
    ending: Any  # an index into Environment.ENDINGS
    success: Any  # where an episode has ended as one


class _OnCpu:
    def __init__(self) -> None:
        self.empty, self.zeros = np.empty, np.zeros
        self.types = [np.dtype(name) for name in _TYPES]
        self._unused: deque[Any] = deque(maxlen=4)

    def observations(self, shape: tuple[int, ...], *, zeroed: bool) -> Any:
        """Large ones reuse the memory of those that nobody holds any more: new pages cost a quarter of a step."""
        if math.prod(shape) < 1 << 18:
            return (np.zeros if zeroed else np.empty)(shape, np.float32)
        memory = self._unused.pop() if self._unused else np.empty(shape, np.float32)
        owner = np.frombuffer(memory.data, np.float32)  # the base of every view
        weakref.finalize(owner, self._unused.append, memory)
        if zeroed:
            owner.view(np.uint8).fill(0)
        return owner.reshape(shape)

    def action(self, values: Any) -> Any:
        return np.asarray(values, np.float32, "C")

    def lend(self, array: Any) -> Any:
        return array

    def stream(self) -> int:
        return 0

    def dtype(self, name: str) -> Any:
        return np.dtype(name)

    def wait(self) -> None:
        """A step has done its work when it returns."""

    def clip(self, array: Any, high: float) -> None:
        np.minimum(array, high, out=array)

    def nonzero(self, array: Any) -> Any:
        return np.flatnonzero(array)


class _OnGpu:
    def __init__(self) -> None:
        try:
            torch = importlib.import_module("torch")
        except ImportError:
            raise ImportError("device='cuda': its arrays are PyTorch's; pip install torch") from None
        self._torch: Any = torch
        self._device = torch.device("cuda", 0)
        self.types = [getattr(torch, name) for name in _TYPES]

    def empty(self, shape: Any, dtype: Any) -> Any:
        return self._torch.empty(shape, dtype=dtype, device=self._device)

    def zeros(self, shape: Any, dtype: Any) -> Any:
        return self._torch.zeros(shape, dtype=dtype, device=self._device)

    def observations(self, shape: tuple[int, ...], *, zeroed: bool) -> Any:
        return (self.zeros if zeroed else self.empty)(shape, self._torch.float32)

    def action(self, values: Any) -> Any:
        return self._torch.as_tensor(values, dtype=self._torch.float32, device=self._device).contiguous()

    def lend(self, array: Any) -> Any:
        if not (array.is_contiguous() and array.is_cuda):
            raise ValueError("out: an array is scattered, or not on the GPU; give those of new_step(), or rows of such")
        return array.data_ptr(), array.nbytes

    def stream(self) -> int:
        return int(self._torch.cuda.current_stream(self._device).cuda_stream)

    def dtype(self, name: str) -> Any:
        return getattr(self._torch, name)

    def wait(self) -> None:
        self._torch.cuda.current_stream(self._device).synchronize()

    def clip(self, array: Any, high: float) -> None:
        array.clamp_(max=high)

    def nonzero(self, array: Any) -> Any:
        return np.flatnonzero(array.cpu().numpy())


def episode_of(seed: int) -> int:
    """The episode that `reset(seed)` starts in every world. Seeds lie far apart, so that their flights differ."""
    return int(np.random.SeedSequence(operator.index(seed)).generate_state(1)[0] >> 2)


def _check_keywords(given: Iterable[str]) -> None:
    known = list(inspect.signature(Sim).parameters)
    for name in set(given) - set(known):
        remedy = "".join(f"write {near}, or " for near in difflib.get_close_matches(name, known, 1))
        raise TypeError(f"{name}: an environment has no such keyword; {remedy}see docs/tasks.md")


class Environment:
    """A step is one call into the library, and on the GPU one launch on PyTorch's current stream.

    `task` is a name, or what `kernel.task` makes. `action` is "rates" or "motors". `options` are those of Sim that say
    what flies, such as `randomise`, `set`, `vary`, `estimator`, `seed`, `dt` and `threads`. `frames` chooses the
    channels of cameras and lidars that `frames()` renders, as in "fpvcam/depth"; True is all.
    """

    ENDINGS = tuple(_native.ENDINGS)

    def __init__(
        self,
        vehicle: PathLike | None = None,
        *,
        task: Any = None,
        worlds: int = 1,
        action: str | None = None,
        device: str = "cpu",
        frames: bool | str | Iterable[str] = False,
        **options: Any,
    ) -> None:
        _check_keywords(options)
        check_choice("device", device, DEVICES)
        self.device = "cuda" if DEVICES[device] == DEVICES["cuda"] else "cpu"
        self._arrays = _OnGpu() if self.device == "cuda" else _OnCpu()
        if options.get("model") is None:
            options.setdefault("scene", "empty")
        if action is not None:
            check_choice("action", action, ACTIONS)
            if not isinstance(task, str):
                raise ValueError("action: it goes with a task's name; give it to kernel.task, or set nexus:action")
            options["set"] = {f"{task}.nexus:action": action, **(options.get("set") or {})}
        launch = Sim(vehicle, task=task, worlds=worlds, device=self.device, **options)._new_launch()
        try:
            self._env: _native.Env | None = _native.Env(launch | {"keep_rows": 0})
        finally:
            release(launch["maker"])
        self.worlds, self.ticks, conventions = self._env.describe()
        self.conventions = Conventions(*conventions)
        self.observations, self.actions = self.conventions.observations, self.conventions.actions
        row, rows = (self.worlds,), (self.worlds, self.observations)
        self._layout = list(zip((rows, row, row, row, rows, row, row), self._arrays.types, strict=True))
        self._episode = launch["first_episode"]  # of a reset with no seed; -1 is each world's next
        self._reused: tuple[Step, tuple[Any, ...]] | None = None
        self._frames = EnvFrames(self._env, self._arrays, self.worlds, frames)
        self.channels = self._frames.channels
        self._reused_frames: list[dict[str, Any]] = []

    def frames(self, *, copy: bool = False) -> dict[str, Any]:
        """Renders what goes with the last observation. Without `copy`, the next call overwrites these arrays."""
        return self._frames.render(self._open(), self._frames.new() if copy else self._kept_frames()[0])

    def final_frames(self, step: Step, *, copy: bool = False) -> dict[str, Any]:
        """The same for the final observations of the last step. Only the rows of worlds that ended in it count."""
        out = self._frames.new(zeroed=True) if copy else self._kept_frames()[1]
        return self._frames.render_final(self._open(), step.ending, out)

    def _kept_frames(self) -> list[dict[str, Any]]:
        self._reused_frames = self._reused_frames or [self._frames.new(), self._frames.new(zeroed=True)]
        return self._reused_frames

    def new_step(self) -> Step:
        """Arrays for `step` to fill."""
        empty, (rows, number), (row, _), (_, flag) = self._arrays.empty, *self._layout[:3]
        seen, final = self._arrays.observations(rows, zeroed=False), self._arrays.observations(rows, zeroed=True)
        flags = empty(row, flag), empty(row, flag)
        return Step(seen, empty(row, number), *flags, final, empty(*self._layout[5]), empty(row, flag))

    def reset(self, seed: int | None = None, *, out: Any = None) -> Any:
        """Starts an episode in every world, and gives its observation. A seed decides all that follows."""
        if out is None:
            out = self._arrays.empty(*self._layout[0])
        self._check([out], "out")
        episode = self._episode if seed is None else episode_of(seed)
        self._open().reset(episode, self._arrays.lend(out), self._arrays.stream())
        self._episode = -1
        return out

    def step(self, action: Any, *, out: Step | None = None, copy: bool = False) -> Step:
        """Flies an action in each world. Without `out` or `copy`, the next step overwrites the arrays of this one."""
        if out is not None:
            self._check(out, "out")
            return self._step(action, out)
        if copy:
            return self._step(action, self.new_step())
        if self._reused is None:
            step = self.new_step()
            self._reused = step, tuple(map(self._arrays.lend, step))
        return self._step(action, *self._reused)

    def as_action(self, values: Any) -> Any:
        """As an array that a step takes, which may be `values` itself."""
        action, wanted = self._arrays.action(values), (self.worlds, self.actions)
        if action.shape != wanted:
            raise ValueError(f"action: it has the shape {tuple(action.shape)}; give {wanted}, a row for each world")
        return action

    def _step(self, action: Any, out: Step, lent: tuple[Any, ...] | None = None) -> Step:
        arrays = self._arrays
        action = self.as_action(action)
        if lent is None:
            lent = out if self.device == "cpu" else tuple(map(arrays.lend, out))
        self._open().step(arrays.lend(action), lent, arrays.stream())
        self._episode = -1
        return out

    def _check(self, arrays: Any, name: str) -> None:
        for field, array, (shape, dtype) in zip(Step._fields, arrays, self._layout, strict=False):
            if array.dtype != dtype or array.shape != shape:
                wrong = f"its {field} is {tuple(array.shape)} of {array.dtype}"
                raise ValueError(f"{name}: {wrong}; give {shape} of {dtype}, as new_step() does")

    def _open(self) -> _native.Env:
        if self._env is None:
            raise RuntimeError("Environment: it is closed; make another")
        return self._env

    def close(self) -> None:
        self._env = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
