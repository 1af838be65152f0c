"""A drone flight-stack simulator. docs/python.md shows how to script a flight."""

import importlib

from ._native import VERSION as __version__

# Each module loads when one of its names is first used. __init__.pyi lists them again for type checkers.
_NAMES = {
    "_component": "Component Model Peer Pin Stage Tick",
    "_container": "ContainerPeer ensure_image",
    "_history_file": "load_history",
    "_logger": "Logger",
    "_messages": "logger",
    "_native": "RunError",
    "_registry": "Registry register",
    "_samples": "Air BaroSample BatterySample FlowSample GpsAccuracy GpsSample Image ImuSample Intrinsics "
    "MagSample PointCloud PoseTwist PositionGoal RangeSample ReferenceTrajectory Sample SimTime "
    "SpeedTarget Waypoints Wrench",
    "_signals": "Signal",
    "arguments": "save_run_artifacts sim_argparser",
    "config": "Catalog LaunchConfig",
    "environment": "Environment",
    "gradients": "Rollout Term",
    "shipped": "Ekf GroundTruth JerkLimited MinSnap Mission MissionGuidance Mpc Nmpc Pid Policy",
    "sim": "Sim",
    "sweeps": "replay sweep",
    "training": "train",
    "vehicle_check": "check_vehicle",
}
_MODULE_OF = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = ["__version__", *_MODULE_OF]


def __getattr__(name):
    if name in _NAMES:
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found = globals()[name] = getattr(__getattr__(_MODULE_OF[name]), name)
    return found


def __dir__():
    return sorted({*globals(), *__all__})
