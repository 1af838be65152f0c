"""Time the rival simulators, each in an environment of its own that is made on first use."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, TypedDict

SCRIPTS = Path(__file__).resolve().parent
ENVIRONMENTS = SCRIPTS.parents[1] / "build" / "rivals"
REQUIREMENTS = {
    "casadi": "casadi==3.8.2",
    "crazyflow": "crazyflow==0.4.0",
    "mujoco": "mujoco==4.2.0",
    "ruckig": "ruckig==0.19.4",
}


class CrazyflowFigures(TypedDict):
    """Position-controlled flight, with no sensors."""

    version: str
    jax_version: str
    one_world_ns_per_tick: float
    best_world_ticks_per_s: float
    best_worlds: int
    world_ticks_per_s: dict[str, float]  # by the number of worlds
    loop_seconds: dict[str, float]  # of a write, a tick and a read, likewise


class MujocoFigures(TypedDict):
    """Nanoseconds for a bare step, with no controller or sensors."""

    version: str
    quad_jointed_ns: float
    quad_one_body_ns: float
    hexa_jointed_ns: float
    hexa_one_body_ns: float


class RivalFigures(TypedDict):
    crazyflow: CrazyflowFigures
    mujoco: MujocoFigures


def measure_rivals(core: int) -> RivalFigures:
    """Time each rival in turn on one core, which must be in `os.sched_getaffinity(0)`.

    Raises `subprocess.CalledProcessError` if one fails to install or to fly; its own message is then on stderr.
    """
    return {"crazyflow": _measure("crazyflow", core), "mujoco": _measure("mujoco", core)}


def _measure(rival: str, core: int) -> Any:
    command: list[Path | str] = [_python_with(rival), "-I", SCRIPTS / f"{rival}_rate.py"]
    result = subprocess.run(
        command,
        cwd=ENVIRONMENTS / rival,  # MuJoCo leaves a log file there
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: os.sched_setaffinity(0, {core}),  # before the rival sizes its thread pools
    )
    if result.returncode != 0:
        sys.stderr.write(result.stderr)
    result.check_returncode()
    return json.loads(result.stdout)


def _python_with(rival: str) -> Path:
    """The interpreter of the rival's environment, which is made afresh if it is missing, half made or out of date."""
    folder, requirement = ENVIRONMENTS / rival, REQUIREMENTS[rival]
    python, stamp = folder / "bin" / "python", folder / f"{requirement}.installed"
    if not (python.exists() and stamp.exists()):
        print(f"Installing {requirement} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-I", "-m", "pip", "install", "--quiet", requirement], check=True, stdout=sys.stderr)
        stamp.touch()
    return python
