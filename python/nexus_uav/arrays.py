"""A signal of all worlds as one array, for NumPy, PyTorch, JAX and whatever else speaks DLPack."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._samples import check_range

CUDA = 2  # DLPack's device type
LEGACY_STREAM = 1  # the one that the library reads and writes on


def _on_gpu(values: Any) -> bool:
    return hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] == CUDA


def capsule(array: Any) -> Any:
    """Borrows it. On the GPU, its library makes our stream wait for the work that fills it."""
    return array.__dlpack__(stream=LEGACY_STREAM) if _on_gpu(array) else array.__dlpack__()


def to_numpy(values: Any) -> NDArray[Any]:
    """For arguments that the host needs, such as a choice of worlds, which may come from the GPU."""
    if _on_gpu(values):
        if hasattr(values, "cpu"):  # PyTorch
            values = values.detach().cpu()
        elif hasattr(values, "get"):  # CuPy; JAX copies when NumPy asks
            values = values.get()
    return np.asarray(values)


class DeviceArray:
    """Values on the GPU. Take them with `torch.from_dlpack`, `jax.numpy.from_dlpack` or the like."""

    def __init__(self, buffer: _native.Buffer, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._buffer, self.shape, self.dtype = buffer, shape, dtype

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} of {self.dtype}, on the GPU>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, 0

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: Any = None
    ) -> Any:
        """A read has done its work when it returns, so no stream has to wait."""
        if copy or (dl_device is not None and tuple(dl_device) != (CUDA, 0)):
            raise BufferError("DeviceArray: it lends its memory, on the GPU; for a copy, call read(out=array)")
        return self._buffer.lend()

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        raise TypeError("DeviceArray: it is on the GPU; take it with from_dlpack, or call read(out=a NumPy array)")


class SignalArray:
    """What `sim.signal(key)` gives: a row for each world, of `shape[1]` values."""

    def __init__(self, run: _native.Run, key: str, field: str | None) -> None:
        self._run, self.key, self.field = run, key, field
        self._signal, number, width, self.writable = _native.find_signal(run, key, field)
        stats = _native.stats(run)
        self.device: str = stats["device"]
        self.shape: tuple[int, int] = (stats["worlds"], width)
        self.dtype = np.dtype(number)

    def __repr__(self) -> str:
        return f"<SignalArray {self.key}{f' {self.field}' if self.field else ''}: {self.shape} of {self.dtype}>"

    @cached_property
    def _reused(self) -> tuple[_native.Buffer, Any]:
        buffer = _native.new_buffer(self._run, self._signal)
        if self.device == "cuda":
            return buffer, DeviceArray(buffer, self.shape, self.dtype)
        return buffer, np.frombuffer(memoryview(buffer), self.dtype).reshape(self.shape)

    def read(self, out: Any = None) -> Any:
        """The live values, in an array that the next read overwrites: NumPy's on the CPU, a DeviceArray on the GPU.

        With `out`, a contiguous array of any library, they go there instead.
        """
        if out is not None:
            self._check_shape(np.shape(out))
            if (isinstance(out, np.ndarray) and not out.flags.writeable) or hasattr(out, "at"):
                raise ValueError(f"{self.key}: `out` cannot be changed, as JAX's arrays can't; call read() without it")
            _native.read_signal(self._run, self._signal, capsule(out))
            return out
        buffer, array = self._reused
        _native.read_signal(self._run, self._signal, buffer if self.device == "cpu" else buffer.lend())
        return array

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        """A copy of the live values, on the CPU."""
        if copy is False:
            raise ValueError(f"{self.key}: its values can only be copied; drop copy=False, or call read()")
        return np.asarray(self.read(np.empty(self.shape, self.dtype)), dtype)

    def write(self, values: Any) -> None:
        """Sets every world's values, which hold until the next write. On the GPU they must be of `dtype`."""
        if type(values) is not np.ndarray:
            if _on_gpu(values):
                self._check_shape(values.shape)
                _native.write_signal(self._run, self._signal, capsule(values))
                return
            values = np.asarray(values)
        if values.shape != self.shape:
            self._check_shape(values.shape)
        if self.dtype.kind == "i":
            check_range(self.key, values, self.dtype)
        _native.write_signal(self._run, self._signal, values.astype(self.dtype, "C", "same_kind", copy=False))

    def _check_shape(self, shape: Any) -> None:
        if tuple(shape) != self.shape:
            raise ValueError(f"{self.key}: its shape is {self.shape}, not {tuple(shape)}; give one row for each world")
