"""The command line that scripts share."""

import argparse
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._files import whole_file
from ._settings import SOLVERS
from .sim import Sim


def sim_argparser(description: str | None = None) -> argparse.ArgumentParser:
    """The flags that `Sim.from_args` and `save_run_artifacts` read. A script may add its own."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--vehicle", required=True, help="a catalog's name, or a USD file")
    add("--scene", required=True, help="a catalog's name, or a USD file")
    add("--catalog", metavar="PATH", help="default: the nearest nexus.catalog.yaml")
    add("--layer", metavar="PATH", help="a USD layer over the vehicle and the scene")
    add("--device", choices=("cpu", "cuda", "auto"), default="auto")
    add("--solver", choices=SOLVERS, help="no effect: there is one solver")
    add("--max-steps", type=int, metavar="N", help="stop after N ticks")
    add("--rtf", type=float, metavar="X", help="hold to X times real time (default: unpaced, or 1 with --view)")
    add("--clean", action="store_true", help="empty what the peers keep between runs")
    add("--stats-json", metavar="PATH", help="write the script's figures as JSON")
    add("--profile", action="store_true", help="print each stage's time")
    add("--trace", metavar="PATH", help="write a Chrome trace")
    add("--log", action="store_true", help="write nexus.rrd in the run's folder")
    add("--rrd-out", metavar="PATH", help="write that recording here")
    add("--view", action="store_true", help="watch the run live")
    add("--debug", action="store_true", help="show axes in place of meshes")
    add("--benchmark", action="store_true", help=argparse.SUPPRESS)
    return parser


def save_run_artifacts(sim: Sim, args: argparse.Namespace, stats: Mapping[str, Any] | None = None) -> None:
    """Writes `stats`, or else the run's results, where --stats-json says."""
    if path := getattr(args, "stats_json", None):
        text = json.dumps(sim.results() if stats is None else dict(stats), indent=2, default=_plain)
        _check_holds_figures(Path(path))
        if os.path.islink(path) or Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout
            Path(path).write_text(text, encoding="utf-8")
        else:
            with whole_file(Path(path), replace=True) as file:
                file.write(text.encode())


def _check_holds_figures(path: Path) -> None:
    """A script chooses its own, so any JSON object may be an earlier run's."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(1) not in b"{":
                raise ValueError(f"{path}: it holds something other than a run's figures; name another file")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
