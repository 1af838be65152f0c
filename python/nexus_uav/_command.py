"""The nexus command under Python, which it hands over to for a vehicle that declares a Python class."""

import io
import sys
import traceback

from nexus_uav import _native
from nexus_uav._parts import Maker, is_told_in_full


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # so what a component prints comes before the summary
    code, error = _native.run_command(sys.argv[1:], Maker())
    if error and not is_told_in_full(error):
        traceback.print_exception(error)
    return code or int(error is not None)


if __name__ == "__main__":
    sys.exit(main())
