"""`nexus catalog add`, as a program."""

import sys

from nexus_uav._native import RunError
from nexus_uav._program import Given, printable, run_program
from nexus_uav.packing import add


def main(given: Given) -> None:
    added = add(
        given.words[0],
        name=given.one("--name"),
        kind=given.one("--as"),
        catalog=given.one("--catalog"),
        publish="--publish" in given,
        replace="--replace" in given,
    )
    for place in added.places:
        print(printable(f"wrote {place}"))
    print(
        printable(f"pinned the {added.kind} {added.name} in {added.catalog}; fly it with --{added.kind} {added.name}")
    )


if __name__ == "__main__":
    sys.exit(run_program(main, sys.argv[1:], ValueError, RunError))
