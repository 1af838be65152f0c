"""Fixtures that run the command as a user would."""

import gc
import itertools
import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from packages import Site
from usd_text import without_realism, write

pytest_plugins = ["plant", "powered", "sensor_rig", "warm_importer"]

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
COMMAND = os.environ.get("NEXUS_COMMAND", str(ROOT / ".venv/bin/nexus"))

# Background jobs ignore Ctrl-C, and nohup a hang-up, which the children of the tests that send them would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_configure():
    """Python's collector would walk the imported modules and the tests again and again."""
    gc.set_threshold(20_000)


def pytest_itemcollected(item):
    if "own_network" in item.fixturenames:
        item.add_marker("own_network")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def cache_dir(tmp_path_factory):
    """Every run of the suite keeps out of the user's cache."""
    path = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEXUS_CACHE_DIR", str(path))
        yield path


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture(scope="session")
def nexus():
    def run(*args, command=COMMAND, env=None, timeout=120, **options):
        return subprocess.run(
            [command, *map(str, args)],
            capture_output=True,
            text=True,
            check=False,
            env={**os.environ, **(env or {})},
            timeout=timeout,
            **options,
        )

    return run


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """By bundled vehicle, a layer that leaves it an ideal plant whose sensors have white noise alone."""
    folder = tmp_path_factory.mktemp("plain")
    return {name: write(folder / f"{name}.usda", without_realism(name)) for name in ("quad", "hexa")}


def with_controller(args, controller):
    """`controller` flies unless the flags choose. None leaves it to the file, and the bundled ones declare PX4."""
    chosen = {"--controller", "--controls", "--fake", "--plan"} & set(map(str, args))
    return args if chosen or controller is None else ("--controller", controller, *args)


@dataclass
class Flight:
    done: subprocess.CompletedProcess
    folder: Path
    stats: dict

    def __getitem__(self, key):
        """A history, where the flight was recorded."""
        return np.load(self.folder / "histories" / f"{key}.npy")

    @property
    def receipt(self):
        return json.loads((self.folder / "receipt.json").read_text())


@pytest.fixture
def fly(nexus, tmp_path):
    """Runs `nexus run` and expects it to exit with `code`. The vehicle and the scene default to bundled ones."""
    numbers = itertools.count()

    def run(*args, vehicle="quad", scene="empty", model=None, controller="pid", code=0, **options):
        folder = tmp_path / f"run{next(numbers)}"
        stats = folder.with_suffix(".json")
        sources = ("--model", model) if model else ("--vehicle", vehicle, "--scene", scene)
        files = (*sources, "--run-dir", folder, "--stats-json", stats)
        done = nexus("run", *files, *with_controller(args, controller), **options)
        assert done.returncode == code, done.stderr
        return Flight(done, folder, json.loads(stats.read_text()))

    return run


@pytest.fixture
def refusal(nexus, tmp_path):
    """Runs `nexus run`, expects it to refuse before flying, and gives its one line of error."""

    def run(*args, vehicle="quad", scene="empty", controller="pid", **options):
        folder = tmp_path / "refused"
        args = with_controller(args, controller)
        done = nexus("run", "--vehicle", vehicle, "--scene", scene, "--run-dir", folder, *args, **options)
        assert done.returncode == 1, done.stdout + done.stderr
        assert done.stderr.startswith("nexus: ")
        assert done.stderr.count("\n") == 1, done.stderr
        assert not folder.exists()
        return done.stderr

    return run


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder on Python's path to install users' packages in."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield Site(folder)
    for name, module in list(sys.modules.items()):
        if str(folder) in str(getattr(module, "__dict__", {}).get("__file__")):
            del sys.modules[name]
