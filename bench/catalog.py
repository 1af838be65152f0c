"""What catalogs and receipts add to a cached start, and how fast an asset comes in over loopback."""

import hashlib
import json
import os
import resource
import ssl
import statistics
import subprocess
import tempfile
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COMMAND = os.environ.get("NEXUS_COMMAND", str(Path(__file__).resolve().parents[1] / ".venv/bin/nexus"))
FLIGHT = ["--scene", "empty", "--controller", "pid", "--max-steps", "1"]
STARTS, PACKAGES, ASSET_MIB = 100, 5, 128


def run(folder: Path, *flags: str, **variables: str) -> float:
    """Gives its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "NEXUS_CACHE_DIR": str(folder / "cache"), "NEXUS_ASSET_CACHE": "", **variables}
    subprocess.run([COMMAND, "run", *flags], cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def starts(folder: Path) -> None:
    for number in range(PACKAGES):
        package, about = folder / f"site/fleet{number}", folder / f"site/fleet{number}-1.dist-info"
        package.mkdir(parents=True)
        about.mkdir()
        entries = {f"drone{number}_{each}": {"base": "quad"} for each in range(20)}
        (package / "nexus.catalog.yaml").write_text(json.dumps({"vehicles": entries}))
        (about / "entry_points.txt").write_text(f"[nexus.catalog]\nfleet = fleet{number}\n")
    run(folder, "--vehicle", "quad", *FLIGHT, "--run-dir", "first")
    path = os.pathsep.join([str(folder / "site"), os.environ.get("PYTHONPATH", "")])
    cases = {
        "a bundled name": partial(run, folder, "--vehicle", "quad", *FLIGHT),
        f"a name from one of {PACKAGES} packages": partial(
            run, folder, "--vehicle", "drone0_0", *FLIGHT, PYTHONPATH=path
        ),
        "a receipt": partial(run, folder, "--receipt", "first"),
    }
    times = zip(*([start() for start in cases.values()] for _ in range(STARTS)), strict=True)
    medians = list(map(statistics.median, times))
    for name, median in zip(cases, medians, strict=True):
        print(f"cached start, {name}: {1e3 * median:.2f} ms of CPU")
    assert max(medians) < 1.5 * medians[0], "a cached start got slower"


def download(folder: Path) -> None:
    content = b"#usda 1.0\n" + (b"#" * 1023 + b"\n") * (ASSET_MIB << 10)
    (folder / "big.usda").write_bytes(content)
    flags = "-x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1 -keyout key -out pem"
    subprocess.run(["openssl", "req", *flags.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "pem", folder / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=str(folder))) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sha256 = hashlib.sha256(content).hexdigest()
        entry = {
            "base": "quad",
            "layers": [{"url": f"https://127.0.0.1:{server.server_port}/big.usda", "sha256": sha256}],
        }
        (folder / "big.yaml").write_text(json.dumps({"vehicles": {"big": entry}}))
        began = time.time()
        run(folder, "--catalog", "big.yaml", "--vehicle", "big", *FLIGHT, CURL_CA_BUNDLE="pem", no_proxy="*")
        seconds = (folder / "cache/assets" / sha256).stat().st_mtime - began  # when the copy got its name
        server.shutdown()
    print(f"{ASSET_MIB} MiB over TLS on loopback, checked and synced: {ASSET_MIB / seconds:.0f} MiB/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        starts(Path(scratch))
        download(Path(scratch))
