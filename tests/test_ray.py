"""--ray, on a cluster of two nodes in a network of its own."""

import contextlib
import os
import secrets
import signal
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

import px4_rig
import sweep_rig
from conftest import COMMAND
from scenario_rig import NO_CRASH, PX4
from sweep_rig import PLANTED, outputs
from waiting import until

pytestmark = [pytest.mark.extras, pytest.mark.hands_over]
sweep, own_network = sweep_rig.sweep, px4_rig.own_network
ADDRESS = "127.0.0.1:6390"


def descendants(pid):
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                yield child
                yield from descendants(child)


def kill(node):
    for pid in [node.pid, *descendants(node.pid)] if node.poll() is None else []:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    node.wait()


def is_flying(node):
    with contextlib.suppress(OSError):
        return any(b"fly_rows" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in descendants(node.pid))


@pytest.fixture
def nodes(own_network, tmp_path_factory, monkeypatch):
    """The head, and another. Each has one core, and a cache that holds nothing."""
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # which keeps it to loopback
    folder, started = tmp_path_factory.mktemp("ray"), []
    common = ["--block", "--num-cpus=1", "--object-store-memory=100000000"]
    head = [
        "--head",
        "--port=6390",
        "--include-dashboard=false",
        "--disable-usage-stats",
        f"--temp-dir={folder.parent}",
    ]
    try:
        for number, flags in enumerate([head, [f"--address={ADDRESS}"]]):
            log = folder / f"node{number}.log"
            own = {"NEXUS_CACHE_DIR": str(folder / f"cache{number}"), "PYTHONUNBUFFERED": "1"}
            own["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = str(number)  # which a node needs to join
            with log.open("w") as out:
                command = [
                    Path(sys.executable).with_name("ray"),
                    "start",
                    f"--node-ip-address=127.0.0.{number + 1}",
                    *common,
                    *flags,
                ]
                started.append(subprocess.Popen(command, stdout=out, stderr=out, cwd=folder, env=os.environ | own))
            until(lambda log=log: "Ray runtime started" in log.read_text() or started[-1].poll() is not None, 120)
            assert started[-1].poll() is None, log.read_text()
        yield started
    finally:
        for node in reversed(started):
            kill(node)


def test_a_lost_node_loses_nothing(nodes, sweep, tmp_path):
    (tmp_path / "s.yaml").write_text(PLANTED.replace("duration: 0.1", "duration: 4"))
    command = [COMMAND, "sweep", "s.yaml", "--worlds", "60000", "--chunk", "3000", "--run-dir", "ray", "--ray", ADDRESS]
    draft = tmp_path / "ray/flights.csv.part"
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            until(
                lambda: process.poll() or (draft.exists() and draft.stat().st_size > 10000 and is_flying(nodes[1])), 120
            )
            kill(nodes[1])
            assert process.poll() is None
            assert draft.read_bytes().count(b"\n") < 50000
            assert process.wait(240) == 0
        finally:
            process.kill()
    assert outputs(tmp_path / "ray") == outputs(sweep("alone", 60000))


def test_a_suite_under_px4(nodes, nexus, tmp_path):
    (tmp_path / "calm.yaml").write_text(PX4 + NO_CRASH)
    (tmp_path / "late.yaml").write_text(PX4 + "checks: {arrives_within: 3}\n")
    flags = ["--ray", ADDRESS, "--keep", "kept", "--junit", "out.xml", *(() if px4_rig.PIN else px4_rig.FAKE)]
    done = nexus("test", "calm.yaml", "late.yaml", *flags, cwd=tmp_path, timeout=240)
    assert (done.returncode, "1 passed, 1 failed in" in done.stdout) == (1, True), done.stdout + done.stderr
    assert "late.yaml:5: arrives_within 3" in ET.parse(tmp_path / "out.xml").find(".//failure").text
    (kept,) = (tmp_path / "kept").iterdir()
    assert f"kept in {kept}\n" in done.stdout
    assert list(kept.glob("px4_sitl/*/*.ulg" if px4_rig.PIN else "histories/*"))
    assert "it failed" in nexus("replay", kept).stdout
