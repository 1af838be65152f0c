"""Check that the bundled scenarios pass under the PX4 of NEXUS_PX4_SITL_REF in under a minute, time after time."""

import argparse
import os
import subprocess
import time
from pathlib import Path

from px4_network import leave_the_network

ROOT = Path(__file__).resolve().parents[1]
COMMAND = os.environ.get("NEXUS_COMMAND", str(ROOT / ".venv/bin/nexus"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    times = parser.parse_args().times
    leave_the_network()
    for number in range(1, times + 1):
        began = time.perf_counter()
        done = subprocess.run(
            [COMMAND, "test", ROOT / "examples/scenarios"], stdout=subprocess.PIPE, text=True, check=False
        )
        seconds = time.perf_counter() - began
        assert done.returncode == 0, done.stdout
        assert seconds < 60, f"the suite took {seconds:.0f} s"
        print(f"run {number} of {times}: passed in {seconds:.1f} s")


if __name__ == "__main__":
    main()
