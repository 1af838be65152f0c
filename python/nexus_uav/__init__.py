"""A drone flight-stack simulator. docs/python.md shows how to script a flight."""

from ._component import Component, Model, Peer, Pin, Stage, Tick
from ._container import ContainerPeer, ensure_image
from ._logger import Logger
from ._messages import logger
from ._native import VERSION as __version__
from ._native import RunError
from ._registry import Registry, register
from ._samples import (
    Air,
    BaroSample,
    BatterySample,
    FlowSample,
    GpsAccuracy,
    GpsSample,
    Image,
    ImuSample,
    Intrinsics,
    MagSample,
    PointCloud,
    PoseTwist,
    PositionGoal,
    RangeSample,
    ReferenceTrajectory,
    Sample,
    SimTime,
    SpeedTarget,
    Waypoints,
    Wrench,
)
from ._signals import Signal
from .arguments import save_run_artifacts, sim_argparser
from .config import Catalog, LaunchConfig
from .environment import Environment
from .gradients import Rollout, Term
from .shipped import Ekf, GroundTruth, JerkLimited, MinSnap, Mission, MissionGuidance, Mpc, Nmpc, Pid, Policy
from .sim import Sim
from .sweeps import replay, sweep
from .training import train
from .vehicle_check import check_vehicle

__all__ = [
    "Air",
    "BaroSample",
    "BatterySample",
    "Catalog",
    "Component",
    "ContainerPeer",
    "Ekf",
    "Environment",
    "FlowSample",
    "GpsAccuracy",
    "GpsSample",
    "GroundTruth",
    "Image",
    "ImuSample",
    "Intrinsics",
    "JerkLimited",
    "LaunchConfig",
    "Logger",
    "MagSample",
    "MinSnap",
    "Mission",
    "MissionGuidance",
    "Model",
    "Mpc",
    "Nmpc",
    "Peer",
    "Pid",
    "Pin",
    "PointCloud",
    "Policy",
    "PoseTwist",
    "PositionGoal",
    "RangeSample",
    "ReferenceTrajectory",
    "Registry",
    "Rollout",
    "RunError",
    "Sample",
    "Signal",
    "Sim",
    "SimTime",
    "SpeedTarget",
    "Stage",
    "Term",
    "Tick",
    "Waypoints",
    "Wrench",
    "__version__",
    "check_vehicle",
    "ensure_image",
    "logger",
    "register",
    "replay",
    "save_run_artifacts",
    "sim_argparser",
    "sweep",
    "train",
]
