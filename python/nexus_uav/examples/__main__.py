"""Usage: python -m nexus_uav.examples NAME [FLAGS], or --list."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from nexus_uav import RunError


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules([Path(__file__).parent]) if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m nexus_uav.examples", description="Run an example.")
    parser.add_argument("--list", action="store_true", help="name the examples")
    parser.add_argument("name", nargs="?", choices=names)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="the example's own; NAME --help lists them")
    args = parser.parse_args()
    if args.list or not args.name:
        for name in names:
            print(f"{name:<18}{importlib.import_module(f'nexus_uav.examples.{name}').__doc__}")
        return
    sys.argv = [f"{parser.prog} {args.name}", *args.flags]
    try:
        importlib.import_module(f"nexus_uav.examples.{args.name}").main()
    except (AssertionError, NotImplementedError, OSError, RunError, ValueError) as error:
        sys.exit(f"{args.name}: {error}")


if __name__ == "__main__":
    main()
