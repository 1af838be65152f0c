"""Asks the rivals for their figures. Each runs NAME_cases.py in an environment of its own, made on first use."""

import functools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rows import Rival
from timing import ROOT, Settings, need, scratch

SCRIPTS = Path(__file__).resolve().parent
ENVIRONMENTS = ROOT / "build/rivals"
VERSIONS = {"casadi": "3.8.2", "crazyflow": "0.4.0", "mujoco": "4.2.0", "nexus_uav": "0.6.1", "ruckig": "0.19.4"}
PYTHONS = {"nexus_uav": "python3.12"}  # for those that take no other
CRAZYFLOW_BATCHES = (64, 256, 1024, 4096)


def python_with(rival: str) -> Path:
    folder, version = ENVIRONMENTS / rival, VERSIONS[rival]
    if not any(folder.glob(f"lib/*/site-packages/{rival}-{version}.dist-info")):  # which pip installs last
        base = PYTHONS.get(rival, sys.executable)
        need(shutil.which(base), f"{rival} takes {base}, which is not on the PATH")
        print(f"  Installing {rival} {version} into {folder}", flush=True)
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/python", "-Im", "pip", "install", "--quiet", f"{rival}=={version}"], check=True)
    return folder / "bin/python"


class Server:
    """A rival's process, on the caller's cores. It ends when its input does."""

    def __init__(self, rival: str, *, on_nexus: bool = False, **variables: object) -> None:
        """`on_nexus` runs the rival's cases in this environment."""
        python = [sys.executable, "-BP"] if on_nexus else [python_with(rival), "-BI"]
        command, self.log = [*python, SCRIPTS / "serve.py", rival], scratch(f"{rival}.log")
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        self.began, pipe = time.perf_counter(), subprocess.PIPE
        with self.log.open("w") as log:
            self.process: Any = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, text=True, cwd=Settings.folder, env=environment
            )

    def ask(self, case: object, *arguments: object) -> Any:
        print(json.dumps([case, *arguments], default=str), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()).strip():
            raise RuntimeError(f"the rival failed at {case}:\n{self.log.read_text()[-2000:]}")
        return json.loads(answer)


def started(rival: str, *arguments: object, then: tuple[object, ...] = (), **options: Any) -> tuple[float, Any]:
    """The seconds from a new process to its first tick, and its answer to the case `then`."""
    fresh = Server(rival, **options)
    fresh.ask("first_tick", *arguments)
    result = time.perf_counter() - fresh.began, then and fresh.ask(*then)
    fresh.process.communicate()
    return result


@functools.cache
def server(rival: str, cores: int) -> Server:
    """One for each number of cores, since a rival sizes its thread pools as it starts."""
    return Server(rival)


def ask(rival: str, case: str, *arguments: object) -> Any:
    return server(rival, len(os.sched_getaffinity(0))).ask(case, *arguments)


ask_once = functools.cache(ask)


def crazyflow(worlds: int) -> Rival:
    """Seconds of a world-tick. For a large batch it may take its best size, and fly that again and again."""
    if worlds < 1000:
        return Rival("Crazyflow", ask_once("crazyflow", "world_tick", worlds))
    return Rival("Crazyflow's best", min(ask_once("crazyflow", "world_tick", each) for each in CRAZYFLOW_BATCHES))


def mujoco(design: str) -> Rival:
    """Seconds of a world-tick."""
    return Rival("MuJoCo", ask_once("mujoco", "world_tick", design))
