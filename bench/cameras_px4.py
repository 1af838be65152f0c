"""Print how fast the PX4 of NEXUS_PX4_SITL_REF flies quad_fpv along the power line, with its 720p camera at 24 Hz."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from px4_network import leave_the_network

COMMAND = os.environ.get("NEXUS_COMMAND", str(Path(__file__).resolve().parents[1] / ".venv/bin/nexus"))
MISSION = ("--waypoint", "0,0,13", "--waypoint", "20,-6,13", "--waypoint", "140,-6,13")
TARGETS = {"cpu": 1.3, "cuda": 10}  # on two cores; on an H100
CAMERA_ALONE = """#usda 1.0
over "quad" {
    over "airframe" {
        over "Lidar" (active = false) {}
    }
    over "gimbal_head" {
        over "Thermal" (active = false) {}
    }
}
"""


def compose(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (layer := folder / "camera_alone.usda").write_text(CAMERA_ALONE)
    command = [COMMAND, "compose", "--vehicle", "quad_fpv", "--scene", "powerline"]
    subprocess.run([*command, "-o", folder / "all_sensors.nxmodel"], check=True, stdout=subprocess.DEVNULL)
    subprocess.run([*command, "--layer", layer, "-o", folder / "camera.nxmodel"], check=True, stdout=subprocess.DEVNULL)


def speed(model: Path, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        files = ("--model", model, "--run-dir", f"{scratch}/run", "--stats-json", f"{scratch}/stats.json")
        command = [COMMAND, "run", *files, *MISSION, "--clean", *flags]
        done = subprocess.run(command, check=False, capture_output=True, text=True)
        if done.returncode and not done.stderr.rstrip().endswith("allow more steps"):  # as --max-steps cuts it short
            raise SystemExit(done.stderr)
        return float(json.loads(Path(scratch, "stats.json").read_text())["rtf"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `nexus run`.", allow_abbrev=False)
    parser.add_argument("--device", choices=TARGETS, default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="that each median is taken over; 0 only composes")
    parser.add_argument(
        "--models", type=Path, help="a folder that keeps the model files, for a machine with no usd-core"
    )
    parser.add_argument("--camera-only", action="store_true", help="skip the flight with all three sensors")
    options, flags = parser.parse_known_args()
    if not leave_the_network():
        print("PX4 shares this machine's network; run as root, or under `unshare -r`, to avoid that", file=sys.stderr)
    target, met = TARGETS[options.device], True
    flights = {"camera": f"the camera alone (target {target})", "all_sensors": "with the thermal camera and the lidar"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.models or Path(scratch)
        if not (folder / "camera.nxmodel").exists():
            compose(folder)
        for name in list(flights)[: 0 if not options.rounds else 1 if options.camera_only else 2]:
            speeds = [
                speed(folder / f"{name}.nxmodel", "--device", options.device, *flags) for _ in range(options.rounds)
            ]
            median = statistics.median(speeds)
            print(f"{flights[name]:40} {median:6.2f} x real time   ({min(speeds):.2f} to {max(speeds):.2f})")
            met &= name != "camera" or median >= target
    if not met:
        raise SystemExit("that misses the target")


if __name__ == "__main__":
    main()
