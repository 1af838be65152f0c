"""From a new process to the first tick, and the memory that a run needs."""

import hashlib
import json
import os
import ssl
import sys
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import subjects
from flights import c_api, file_of, tour
from rivals import started
from rows import COMMAND, PYTHON, C, Rival, Row, counted
from timing import C_API, NEXUS, ROOT, STARTS, Settings, best, need, nexus, run, scratch, tries, warm_seconds

ONE_TICK = ("--scene", "empty", "--controller", "pid", "--max-steps", "1")
MOST = {"nothing cached": 0.5, "cached": 0.02}  # s
PACKAGES, ASSET_MIB = 5, 128


def first_tick() -> Iterator[Row]:
    for work, vehicle, worlds in (
        ("Bundled quad", subjects.quad(), 1),
        ("Bundled quad", subjects.quad(), 4096),
        ("Bundled quad", subjects.quad(), 100_003),
        ("12 rotors", subjects.twelve_rotors(), 1),
        ("20 joints", subjects.arm(20), 1),
    ):
        file = file_of(tour(vehicle, worlds, 2))
        ways = {COMMAND: (NEXUS, "run", "--launch", file), C: (C_API, "fly", file, 1)}
        for state, start in STARTS.items():
            ours = {name: start(*words) for name, words in ways.items()}
            yield Row(f"{work}, {state}", counted(worlds), ours, "s", most=MOST[state] if worlds == 1 else None)


def our_script(state: str, cases: str, *arguments: object) -> dict[str, float]:
    def once() -> float:
        cache = {} if state == "cached" else {"NEXUS_CACHE_DIR": scratch("cache")}
        return started(cases, *arguments, on_nexus=True, **cache)[0]

    once()
    return {PYTHON: min(tries(once))}


def from_python() -> Iterator[Row]:
    script = "import time; t = time.perf_counter(); from nexus_uav import Sim; print(time.perf_counter() - t)"
    imported = min(tries(lambda: float(run(sys.executable, "-c", script))))
    yield Row("`from nexus_uav import Sim`", "", {PYTHON: imported}, "s", most=0.15)
    mujoco = Rival("MuJoCo", min(started("mujoco")[0] for _ in range(1 + Settings.repeats)))
    jax = {"JAX_COMPILATION_CACHE_DIR": scratch("jax"), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0}
    for state in STARTS:  # the first fills the rival's cache
        ours, crazyflow = our_script(state, "nexus"), Rival("Crazyflow", started("crazyflow", **jax)[0])
        yield Row(f"A script, {state}", counted(1), ours, "s", mujoco)
        yield Row(f"A script, {state}, against Crazyflow", counted(1), ours, "s", crazyflow)


def script_on_both(state: str, **variables: object) -> Row:
    """The same file runs on nexus-uav and here."""
    theirs = Rival("`nexus-uav`", started("nexus_uav", plain_folder(), **variables)[0])
    ours = our_script(state, "nexus_uav", plain_folder())
    return Row(f"One script on both, {state}", counted(1), ours, "s", theirs)


def plain_folder() -> Path:
    folder = ROOT.parent / "shared/vehicles"
    need(folder.exists(), "a vehicle and a scene that nexus-uav flies are in ../shared, which is not here")
    return folder


def one_script() -> Iterator[Row]:
    folder = plain_folder()
    _, theirs = started("nexus_uav", folder, then=("tick", folder, 150))  # which fills its cache
    _, ours = started("nexus_uav", folder, then=("tick", folder, 2500), on_nexus=True)
    yield script_on_both("cached")
    yield Row("A tick of that script", counted(1), {PYTHON: ours}, "s", Rival("`nexus-uav`", theirs))


def memory() -> Iterator[Row]:
    one, many = (c_api("fly", tour(subjects.quad(), worlds), 2)["peak_bytes"] for worlds in (1, 100_003))
    yield Row("Memory", counted(1), {C: one}, "B", most=20e6)
    yield Row("Memory, each world more", counted(100_003), {C: (many - one) / 100_002}, "B", most=2e3)


def catalogs() -> Iterator[Row]:
    site, first = scratch("site"), scratch("run")
    for number in range(PACKAGES):
        package, about = site / f"fleet{number}", site / f"fleet{number}-1.dist-info"
        package.mkdir(parents=True)
        about.mkdir()
        entries = {f"drone{number}_{each}": {"base": "quad"} for each in range(20)}
        (package / "nexus.catalog.yaml").write_text(json.dumps({"vehicles": entries}))
        (about / "entry_points.txt").write_text(f"[nexus.catalog]\nfleet = fleet{number}\n")
    nexus("run", "--vehicle", "quad", *ONE_TICK, "--run-dir", first)
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    named = warm_seconds(NEXUS, "run", "--vehicle", "drone0_0", *ONE_TICK, PYTHONPATH=path)
    yield Row("A name from a catalog, cached", counted(PACKAGES, "package"), {COMMAND: named}, "s", most=0.02)
    yield Row("A receipt, cached", counted(1), {COMMAND: best(nexus, "run", "--receipt", first)}, "s", most=0.02)


def download() -> Iterator[Row]:
    (folder := scratch("server")).mkdir()
    content, key, pem = b"#usda 1.0\n" + (b"#" * 1023 + b"\n") * (ASSET_MIB << 10), folder / "key", folder / "pem"
    (folder / "big.usda").write_bytes(content)
    flags = "-x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
    run("openssl", "req", *flags.split(), "-keyout", key, "-out", pem)
    context, sha256 = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), hashlib.sha256(content).hexdigest()
    context.load_cert_chain(pem, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder))) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        layer = {"url": f"https://127.0.0.1:{server.server_port}/big.usda", "sha256": sha256}
        (catalog := folder / "big.yaml").write_text(
            json.dumps({"vehicles": {"big": {"base": "quad", "layers": [layer]}}})
        )
        variables, began = {"CURL_CA_BUNDLE": pem, "no_proxy": "*", "NEXUS_ASSET_CACHE": folder / "assets"}, time.time()
        nexus("run", "--catalog", catalog, "--vehicle", "big", *ONE_TICK, **variables)
        server.shutdown()
    spent = (folder / "assets" / sha256).stat().st_mtime - began  # until the copy got its name
    yield Row("An asset over TLS on loopback, checked and synced", f"{ASSET_MIB} MiB", {COMMAND: spent}, "s")


BENCHES = (first_tick, from_python, one_script, memory, catalogs, download)
