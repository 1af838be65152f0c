"""What cameras and lidars give. docs/cameras.md tells more."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._samples import Image, Intrinsics, PointCloud
from ._signals import Cell
from .arrays import DeviceArray


class Frames:
    """What `sim.frames(key)` gives: one sensor's newest frames."""

    def __init__(self, run: _native.Run | None, handle: object) -> None:
        self._of = run, handle
        key, prim, rate, delay, far, worlds, channels, labels, lens, times = _native.describe_frames(run, handle)
        self.key: str = key
        self.prim: str = prim
        self.rate: float = rate  # Hz
        self.delay: float = delay  # s
        self.far: float = far  # m: it sees nothing beyond
        self.worlds: int = worlds
        self.labels: tuple[str, ...] = tuple(labels)  # what each label stands for
        self.intrinsics = Intrinsics(*lens) if lens else None
        self.channels = {name: np.dtype((number, shape)) for name, _, number, shape in channels}  # of one world
        self._ray_times = np.frombuffer(times, np.float32)
        self._indices = {name: index for name, index, _, _ in channels}

    def __repr__(self) -> str:
        return f"<Frames {self.key}: {', '.join(self.channels)}>"

    def array(self, channel: str) -> Any:
        """A channel of all worlds, with no copy: NumPy's on the CPU, a DeviceArray on the GPU.

        It keeps this frame for as long as it is held. All readers share it, so it is not to be written to.
        """
        if channel not in self.channels:
            raise KeyError(f"{self.key}: it gives no `{channel}`; turn that on, or ask for: {', '.join(self.channels)}")
        buffer, on_gpu = _native.frames_buffer(*self._of, self._indices[channel])
        form = self.channels[channel]
        if on_gpu:
            return DeviceArray(buffer, (self.worlds, *form.shape), form.base)
        return np.frombuffer(memoryview(buffer).toreadonly(), form)

    def read(self, world: int = 0) -> Image | PointCloud:
        """A copy of one world's frame, on the CPU. A point cloud holds only the rays that returned."""
        if world < 0:
            raise ValueError(f"{self.key}: there is no world {world}; count them from 0")
        heading, *contents = _native.read_frame(*self._of, world)
        if not contents:
            raise RuntimeError(f"{self.key}: no frame has come; the run was stopped before its first")
        forms = zip(self.channels.items(), contents, strict=True)
        values = {name: np.frombuffer(content, form)[0] for (name, form), content in forms}
        if not self.intrinsics:
            rays = np.flatnonzero(np.isfinite(values["ranges"]))
            values = {name: each[rays] for name, each in values.items()} | {"rays": rays}
        if "grey" in values:
            values["pixels"] = np.repeat(values["grey"][..., None], 3, axis=-1)
        return self._frame(np.frombuffer(heading), values)

    def read_all(self) -> Image | PointCloud:
        """The frames of all worlds. Each member has the axis of worlds, and the channels are as `array` gives them."""
        headings = np.frombuffer(_native.frames_headings(*self._of)).reshape(self.worlds, -1)
        return self._frame(headings, {name: self.array(name) for name in self.channels})

    def _frame(self, headings: NDArray[np.float64], values: dict[str, Any]) -> Image | PointCloud:
        time: Any = headings[:, 0] if headings.ndim > 1 else float(headings[0])
        values |= {"position": headings[..., 1:4], "orientation": headings[..., 4:]}
        if not self.intrinsics:
            return PointCloud(time, **values, ray_times=self._ray_times[values.get("rays", slice(None))])
        values.setdefault("pixels", None)
        return Image(time, **values, intrinsics=self.intrinsics)


class FramesCell(Cell):
    """What a component's input holds. It looks at the run only when it is read, and only while that is open."""

    __slots__ = ("_frames", "_handle")

    def __init__(self, handle: object) -> None:
        super().__init__(None)
        self._handle = handle
        self._frames: Frames | None = None

    def open(self) -> None:
        self._frames = Frames(None, self._handle)

    def close(self) -> None:
        self._frames = None

    def refresh(self) -> None:
        if (frames := self._frames) and (version := _native.frames_version(None, self._handle)) != self.writes:
            self.value, self.writes = frames.read_all() if frames.worlds > 1 else frames.read(), version
