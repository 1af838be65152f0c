"""The networks that the controller `policy` runs in a host stage. binding/network.c is the other side."""

import functools
import importlib
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nexus_uav._program import printable
from nexus_uav._signals import Mistake

KEY = "nexus.policy"
MOST_INPUTS = 1024
MOST_WORK_BYTES = 1 << 30  # that ONNX Runtime takes for all that its networks work out
ROWS_AT_ONCE = 4096
STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")

Rows = NDArray[np.float32]


class Network(NamedTuple):
    run: Callable[[Rows], Any]
    inputs: int | None  # where the file says
    description: str | None


def _import_extra(path: str, module: str, packages: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise Mistake(f"{path}: flying it needs {module}; pip install {packages}") from None


def _reason(error: Exception) -> str:
    return printable((str(error).strip().splitlines() or [type(error).__name__])[-1])[:200]


def _messages(message: Any) -> Iterator[Any]:
    """It and all that it holds, at any depth."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(each)


def _check_self_contained(path: str, onnx: Any, model: Any) -> None:
    """So that it reads no other file, runs no operator but the standard's, and ends."""
    for each in _messages(model):
        if isinstance(each, onnx.TensorProto) and (each.data_location or each.external_data):
            raise Mistake(f"{path}: its weights are in another file; export it whole, with external_data=False")
        if isinstance(each, onnx.NodeProto) and each.domain not in STANDARD_DOMAINS:
            name = printable(f"{each.domain}.{each.op_type}")[:100]
            raise Mistake(f"{path}: its operator {name} is not in the ONNX standard; export it without that")
        if isinstance(each, onnx.FunctionProto) or (isinstance(each, onnx.NodeProto) and each.op_type == "Loop"):
            raise Mistake(f"{path}: it has a Loop or a function of its own; export it with those written out")
        if isinstance(each, onnx.SparseTensorProto):
            raise Mistake(f"{path}: some of its weights are sparse; export them dense")


@functools.cache
def _cap_memory(runtime: Any) -> None:
    """Of the sessions that ask for the shared allocator. A few operators can fill any memory."""
    place = runtime.OrtMemoryInfo("Cpu", runtime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, runtime.OrtMemType.DEFAULT)
    runtime.create_and_register_allocator(place, runtime.OrtArenaCfg({"max_mem": MOST_WORK_BYTES}))


def _open_onnx(path: str) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnx, runtime = (_import_extra(path, module, "onnx onnxruntime") for module in ("onnx", "onnxruntime"))
    content = Path(path).read_bytes()
    model = onnx.load_model_from_string(content)
    _check_self_contained(path, onnx, model)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # idle threads would spin beside the run's own
    options.log_severity_level = 4  # its failures are raised too
    options.add_session_config_entry("session.load_model_format", "ONNX")
    options.add_session_config_entry("session.load_config_from_model", "0")
    options.add_session_config_entry("session.use_env_allocators", "1")
    _cap_memory(runtime)
    # Folding takes its memory elsewhere.
    session = runtime.InferenceSession(
        content, options, providers=["CPUExecutionProvider"], disabled_optimizers=["ConstantFolding"]
    )
    taken, *others = session.get_inputs()
    if others or taken.type != "tensor(float)" or len(taken.shape) not in (1, 2):
        raise Mistake(f"{path}: its inputs are not one float32 array of observations; export a policy with no memory")
    first_output = [session.get_outputs()[0].name]

    def run(rows: Rows) -> Any:
        return session.run(first_output, {taken.name: rows.ravel() if len(taken.shape) == 1 else rows})[0]

    inputs = taken.shape[-1] if isinstance(taken.shape[-1], int) else None
    return Network(run, inputs, {p.key: p.value for p in model.metadata_props}.get(KEY))


def _open_torchscript(path: str) -> Network:
    with zipfile.ZipFile(path) as archive:
        if not any(name.endswith("/constants.pkl") for name in archive.namelist()):
            raise Mistake(f"{path}: it is no TorchScript, but perhaps a checkpoint; give what torch.jit.save exports")
    torch = _import_extra(path, "torch", "torch")
    # PyTorch 2.16 has no public way left: torch.jit.load is gone, and torch.load refuses these archives.
    if not (load := getattr(getattr(torch.jit, "_serialization", torch.jit), "load", None)):
        raise Mistake(f"{path}: PyTorch {torch.__version__} loads no TorchScript; give its ONNX export")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that TorchScript is deprecated
        module = load(path, map_location="cpu").eval()

    def run(rows: Rows) -> Any:
        with torch.no_grad():
            result = module(torch.from_numpy(rows))
        return (result[0] if isinstance(result, tuple) else result).numpy()

    return Network(run, None, None)


def _find_sizes(path: str, network: Network, likely: int) -> tuple[int, int]:
    """Where the file does not say, the first length of an observation that it takes. One value broadcasts to any."""
    failure = f"an observation has at most {MOST_INPUTS} values"
    for inputs in (min(likely, MOST_INPUTS), *range(2, MOST_INPUTS + 1), 1):
        if network.inputs in (None, inputs):
            try:
                return inputs, np.size(network.run(np.zeros((1, inputs), np.float32)))
            except Exception as error:
                failure = _reason(error)
                if "Available memory" in str(error):
                    wrong = f"it takes over {MOST_WORK_BYTES >> 30} GiB of memory to run"
                    raise Mistake(f"{path}: {wrong}; export a smaller network") from None
    raise Mistake(
        f"{path}: it runs on no row of float32 ({failure}); export the actor alone, from observation to action"
    )


def _for_all_worlds(path: str, run: Callable[[Rows], Any], inputs: int) -> Callable[[Rows], Any]:
    """Refuses a network with memory, which no reset would clear. One that takes no batch gets a world at a time."""

    def run_each(rows: Rows) -> Any:
        return np.stack([np.array(run(row[None].copy())).ravel() for row in rows])

    rows = np.random.default_rng(0).uniform(-0.1, 0.1, (2, inputs)).astype(np.float32)
    alone = run_each(rows)

    def agrees(actions: Any) -> bool:
        return np.allclose(np.reshape(actions, alone.shape), alone, rtol=1e-4, atol=1e-5, equal_nan=True)

    if not agrees(run_each(rows)):
        raise Mistake(f"{path}: one observation gives it different actions; export a policy with no memory or noise")
    try:
        return run if agrees(run(rows)) else run_each
    except Exception:
        return run_each


def open_network(
    path: str, scripted: bool, likely: int = 16
) -> tuple[int, int, str | None, Callable[[bytearray], bytes]]:
    """Gives its counts of inputs (`likely`, if that fits) and outputs, its description, and its function."""
    try:
        network = _open_torchscript(path) if scripted else _open_onnx(path)
    except Mistake:
        raise
    except Exception as error:  # each library has classes of its own
        kind = "TorchScript" if scripted else "ONNX"
        raise Mistake(f"{path}: it does not load as {kind} ({_reason(error)}); export it again") from None
    inputs, outputs = _find_sizes(path, network, likely)
    run_rows = _for_all_worlds(path, network.run, inputs)

    def run(observations: bytearray) -> bytes:
        rows = np.frombuffer(observations, np.float32).reshape(-1, inputs)
        parts = (run_rows(rows[first : first + ROWS_AT_ONCE]) for first in range(0, len(rows), ROWS_AT_ONCE))
        return b"".join([np.asarray(part, np.float32).tobytes() for part in parts])

    return inputs, outputs, network.description, run
