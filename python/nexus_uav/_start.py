"""Runs a program of this package for the command, so that this package answers wherever else one is installed."""

import os
import runpy
import sys

if __name__ == "__main__":
    package = os.path.dirname(os.path.abspath(__file__))
    if os.path.dirname(package) not in sys.path:  # else the packages beside it would overrule PYTHONPATH
        sys.path.insert(0, os.path.dirname(package))
    del sys.argv[0]
    runpy.run_path(os.path.join(package, sys.argv[0]), run_name="__main__")
