"""Usage: sweeps.py [WORLDS [FLAG...]]. A sweep of gusts.yaml, against a million flights in two minutes on two cores."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COMMAND = os.environ.get("NEXUS_COMMAND", str(ROOT / ".venv/bin/nexus"))
SECONDS_A_MILLION = {"CPU": 120, "GPU": 2}  # of the whole command, and of its flying
MOST_MIB = 1024


def nexus(*words: object) -> str:
    return subprocess.run([COMMAND, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def main(folder: Path, worlds: int, flags: list[str]) -> None:
    sweep = ["sweep", ROOT / "examples/scenarios/gusts.yaml", *flags]
    nexus(*sweep, "--worlds", 1, "--run-dir", folder / "warm")  # imports the vehicle, and compiles for a GPU
    began = time.perf_counter()
    summary = nexus(*sweep, "--worlds", worlds, "--run-dir", folder / "run")
    whole, mib = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    ((flying, device),) = re.findall(r"([\d.]+) s of it flying on the (\w+)", summary)
    report = (folder / "run/report.html").stat().st_size
    print(f"{worlds:,} flights on the {device}: {whole:.2f} s, {flying} s of it flying, in {mib:.0f} MiB at most")
    print(f"the report has {report / 1000:.0f} kB")
    assert (whole if device == "CPU" else float(flying)) * 1e6 / worlds < SECONDS_A_MILLION[device]
    assert mib < MOST_MIB
    (worst,) = re.findall(r"--world (\d+)", summary)
    assert "the same as then" in nexus("replay", folder / "run", "--world", worst, "--run-dir", folder / "again")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 100_000, sys.argv[2:] or ["--device", "cpu"])
