"""A drone flight-stack simulator. docs/python.md shows how to script a flight."""

from ._native import VERSION as __version__
from ._native import RunError
from .arguments import save_run_artifacts, sim_argparser
from .config import Catalog, LaunchConfig
from .shipped import GroundTruth, Mission, MissionGuidance, Pid
from .sim import Sim, logger

__all__ = [
    "Catalog",
    "GroundTruth",
    "LaunchConfig",
    "Mission",
    "MissionGuidance",
    "Pid",
    "RunError",
    "Sim",
    "__version__",
    "logger",
    "save_run_artifacts",
    "sim_argparser",
]
