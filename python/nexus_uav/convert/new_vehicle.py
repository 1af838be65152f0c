"""`nexus new vehicle`, as a program."""

import shlex
import sys
from pathlib import Path

from nexus_uav._program import Given, run_program
from nexus_uav.convert.design import design
from nexus_uav.convert.layer import Layer
from nexus_uav.convert.notes import Refusal
from nexus_uav.convert.output import Unreadable, check_free, checked, saved, tell_vehicle
from nexus_uav.convert.sheet import read_sheet
from nexus_uav.convert.vehicle_layer import write_robot

LEAST_ENDURANCE = 120  # s
COMMENTS = 'Each value that the numbers do not give has a comment that starts "Estimated" and says how.'


def _choose_output(given: Given) -> Path:
    output = given.one("-o")
    if not output and not given.words:
        raise Refusal("new vehicle", "it needs a name", "write `nexus new vehicle NAME`, or give -o F.usda")
    name = output or given.words[0]
    path = Path(name if output or Path(name).suffix.startswith(".usd") else f"{name}.usda")
    check_free(path)
    return path


def _main(given: Given) -> int:
    path = _choose_output(given)
    layer = Layer(path)
    write_robot(layer, design(read_sheet(given)))
    flags = [word for flag in given.flags if flag[0] != "-o" for word in flag]
    layer.describe([f"From: nexus new vehicle {shlex.join(flags)}", COMMENTS, "Its axes are forward, left and up."])
    with saved(layer):
        report = checked(path)
        endurance = (report["vehicle"] or {}).get("endurance")
        if endurance is not None and endurance < LEAST_ENDURANCE:
            wrong = f"the battery would hold a hover for {endurance:.0f} s"
            raise Refusal("--capacity", wrong, "give a larger one, in A h, or more --cells, or larger propellers")
    return tell_vehicle(path, report, [COMMENTS])


def main(words: list[str]) -> int:
    return run_program(_main, words, Refusal, Unreadable)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
