"""An environment's frames, in arrays of its own library. See docs/cameras.md."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _native
from .frames import Frames


class Channel(NamedTuple):
    sensor: int
    channel: int  # an nx_channel
    shape: tuple[int, ...]  # of one world's
    dtype: str
    high: float


def _high(frames: Frames, name: str) -> float:
    known = {"pixels": 255, "grey": 255, "depth": frames.far, "ranges": frames.far, "labels": len(frames.labels) - 1}
    return known.get(name, float(np.finfo(np.float32).max))


class EnvFrames:
    """The channels that were `chosen`, by "<sensor>/<channel>". True chooses all but points, which may be NaN."""

    def __init__(self, env: _native.Env, arrays: Any, worlds: int, chosen: bool | str | Iterable[str]) -> None:
        self._arrays, self._worlds = arrays, worlds
        self.channels: dict[str, Channel] = {}
        for sensor, handle in enumerate(env.frames() if chosen else ()):
            frames = Frames(None, handle)
            for name, form in frames.channels.items():
                number = "int32" if name == "labels" else form.base.name
                channel = Channel(sensor, frames._indices[name], form.shape, number, _high(frames, name))
                self.channels |= {} if name == "points" else {f"{frames.key.split('/')[-2]}/{name}": channel}
        if not isinstance(chosen, bool):
            names = [chosen] if isinstance(chosen, str) else list(chosen)
            for name in (name for name in names if name.lower() not in self.channels):
                raise ValueError(f"frames: the vehicle gives no {name}; choose among {list(self.channels)}")
            self.channels = {name: self.channels[name.lower()] for name in names}
        self._sensors = sorted({channel.sensor for channel in self.channels.values()})
        for sensor in self._sensors:
            env.render(sensor, b"", {})  # which refuses a sensor whose timing an environment can't keep

    def new(self, worlds: int | None = None, *, zeroed: bool = False) -> dict[str, Any]:
        make, count = self._arrays.zeros if zeroed else self._arrays.empty, self._worlds if worlds is None else worlds
        return {
            name: make((count, *each.shape), self._arrays.dtype(each.dtype)) for name, each in self.channels.items()
        }

    def render(self, env: _native.Env, out: dict[str, Any], ended: bytes | None = None) -> dict[str, Any]:
        self._arrays.wait()
        for sensor in self._sensors:
            own = {
                each.channel: self._arrays.lend(out[name])
                for name, each in self.channels.items()
                if each.sensor == sensor
            }
            env.render(sensor, ended, own)
        for name, each in self.channels.items():
            if name.endswith(("/depth", "/ranges")):
                self._arrays.clip(out[name], each.high)
        return out

    def render_final(self, env: _native.Env, ending: Any, out: dict[str, Any]) -> dict[str, Any]:
        ended = self._arrays.nonzero(ending)
        if len(ended):
            for name, values in self.render(env, self.new(len(ended)), ended.astype(np.int64).tobytes()).items():
                out[name][ended] = values
        return out
