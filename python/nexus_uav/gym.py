"""Gymnasium's environments. Importing this registers nexus/Goto-v0, nexus/Track-v0 and nexus/Race-v0."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._settings import PathLike
from .environment import Environment

try:
    import gymnasium
    from gymnasium.utils import EzPickle
    from gymnasium.vector import AutoresetMode
except ImportError:
    raise ImportError("nexus_uav.gym: it needs Gymnasium 1.1 or later; pip install -U gymnasium") from None

Array = NDArray[np.float32]


def _open(vehicle: PathLike | None, render_mode: str | None, options: dict[str, Any]) -> Environment:
    if render_mode is not None:
        raise TypeError(f"render_mode={render_mode!r}: it draws nothing; watch the task in a Sim with view=True")
    options = {"frames": True} | options
    return Environment(vehicle or (None if options.get("model") else "quad"), **options)


def _spaces(core: Environment) -> tuple[Any, Any]:
    """Of one world's observation, which is any finite numbers, and of its action."""
    largest = float(np.finfo(np.float32).max)
    box: Any = gymnasium.spaces.Box
    state = box(-largest, largest, (core.observations,))
    frames = {name: box(0, each.high, each.shape, np.dtype(each.dtype).type) for name, each in core.channels.items()}
    return gymnasium.spaces.Dict({"state": state, **frames}) if frames else state, box(-1, 1, (core.actions,))


def _joined(state: Any, frames: dict[str, Any]) -> Any:
    """A vehicle that has frames observes them too."""
    return {"state": state, **frames} if frames else state


def _parts(observation: Any) -> Any:
    return observation.values() if isinstance(observation, dict) else [observation]


def _of_one(state: Array, frames: dict[str, Any]) -> Any:
    return _joined(state[0].copy(), {name: values[0] for name, values in frames.items()})


class _Seeded(EzPickle):
    """As Gymnasium asks, a first reset with no seed draws one, unless the keywords have chosen the episodes."""

    np_random: np.random.Generator

    def __init__(self, **keywords: Any) -> None:
        EzPickle.__init__(self, **keywords)
        self._seeded = any(keywords.get(name) is not None for name in ("seed", "first_episode"))

    def _seed_for(self, seed: int | None, options: dict[str, Any] | None) -> int | None:
        if options:
            raise ValueError(f"reset(options={options!r}): it takes none; give the task's attributes as set={{...}}")
        seeded, self._seeded = self._seeded, True
        return seed if seeded or seed is not None else int(self.np_random.integers(1 << 62))


class TaskEnv(gymnasium.Env[Array, Array], _Seeded):
    """One world, on the CPU. The keywords are those of nexus_uav.Environment."""

    def __init__(self, vehicle: PathLike | None = None, *, render_mode: str | None = None, **options: Any) -> None:
        if options.get("device", "cpu") not in ("cpu", "auto") or options.get("worlds", 1) != 1:
            raise ValueError("TaskEnv: it is one world on the CPU; for more, or a GPU, call gymnasium.make_vec")
        _Seeded.__init__(self, vehicle=vehicle, **options)
        self.core = _open(vehicle, render_mode, options)
        self.observation_space, self.action_space = _spaces(self.core)
        self.metadata = {"render_modes": [], "render_fps": self.core.conventions.rate}
        self._next: Array | None = None  # the start of the episode that the last step began

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        seed = self._seed_for(seed, options)
        begun, self._next = self._next, None
        if begun is None or seed is not None:
            begun = _of_one(self.core.reset(seed), self._frames())
        return begun, {}

    def _frames(self) -> dict[str, Any]:
        return self.core.frames(copy=True) if self.core.channels else {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if np.shape(action) != self.action_space.shape:
            raise ValueError(f"action: it has the shape {np.shape(action)}; give {self.action_space.shape}")
        step = self.core.step(np.asarray(action)[None])
        observation, reward, ending = _of_one(step.observation, self._frames()), float(step.reward[0]), step.ending[0]
        self._next = observation if ending else None
        if not ending:
            return observation, reward, False, False, {}
        info = {"ending": Environment.ENDINGS[ending], "is_success": bool(step.success[0])}
        final = _of_one(step.final_observation, self.core.final_frames(step, copy=True))
        return final, reward, bool(step.terminated[0]), bool(step.truncated[0]), info

    def close(self) -> None:
        self.core.close()


class TaskVectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any], _Seeded):
    """`num_envs` worlds. One that ends starts its next episode in the same step, or by `autoreset_mode` in the next.

    With device="cuda" its arrays are PyTorch's. With copy=False, each step overwrites the arrays of the one before.
    """

    def __init__(
        self,
        num_envs: int = 1,
        vehicle: PathLike | None = None,
        *,
        copy: bool = True,
        autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if "max_episode_steps" in options:
            raise TypeError("max_episode_steps: the task truncates its own episodes; set its nexus:duration")
        mode = AutoresetMode(autoreset_mode)
        if mode == AutoresetMode.DISABLED:
            raise ValueError("autoreset_mode: a world that ends always starts again; give SAME_STEP or NEXT_STEP")
        _Seeded.__init__(self, num_envs=num_envs, vehicle=vehicle, copy=copy, autoreset_mode=mode, **options)
        self.core = _open(vehicle, render_mode, {**options, "worlds": num_envs})
        self.num_envs, self.copy = num_envs, copy
        self.single_observation_space, self.single_action_space = _spaces(self.core)
        self.observation_space = gymnasium.vector.utils.batch_space(self.single_observation_space, num_envs)
        self.action_space = gymnasium.vector.utils.batch_space(self.single_action_space, num_envs)
        self.metadata = {"render_modes": [], "autoreset_mode": mode}
        self._resets_later = mode == AutoresetMode.NEXT_STEP
        self._ended: Any = None  # then the worlds that the next step resets

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if np.ndim(seed):  # type: ignore[arg-type]
            raise TypeError(f"reset(seed={seed!r}): one seed gives each world draws of its own; give one integer")
        super().reset(seed=seed)
        seed, self._ended = self._seed_for(seed, options), None
        return _joined(self.core.reset(seed), self.core.frames(copy=self.copy) if self.core.channels else {}), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        resetting = self._ended
        if resetting is not None:  # a NaN ends the episode that has begun meanwhile, so they show the start of another
            actions = self.core.as_action(actions) * 1
            actions[resetting] = math.nan
        step = self.core.step(actions, copy=self.copy)
        if resetting is not None:
            for results in step.reward, step.terminated, step.truncated, step.ending, step.success:
                results[resetting] = 0
        ended = step.terminated | step.truncated
        final = {"ending": step.ending, "_ending": ended, "is_success": step.success, "_is_success": ended}
        observation, last = step.observation, step.final_observation
        if self.core.channels:
            observation = _joined(observation, self.core.frames(copy=self.copy))
            last = _joined(last, self.core.final_frames(step, copy=self.copy))
        if self._resets_later:
            self._ended, info = ended | False, final
            for shown, its_last in zip(_parts(observation), _parts(last), strict=True):
                shown[ended] = its_last[ended]
        else:
            info = {"final_obs": last, "_final_obs": ended, "final_info": final, "_final_info": ended}
        return observation, step.reward, step.terminated, step.truncated, info

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "core"):
            self.core.close()


def register(name: str, task: Any, **options: Any) -> None:
    """Gives a task an id, such as "mine/Hover-v0", for gymnasium.make and gymnasium.make_vec."""
    single, vector = f"{__name__}:TaskEnv", f"{__name__}:TaskVectorEnv"
    gymnasium.register(name, single, vector_entry_point=vector, kwargs={"task": task, **options})


for _task in ("goto", "track", "race"):
    register(f"nexus/{_task.title()}-v0", _task)
