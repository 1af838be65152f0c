"""A run, as a script flies it."""

from __future__ import annotations

import json
import math
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from . import _native
from ._holders import release
from ._logger import Logger
from ._messages import logger
from ._open_sims import open_sims, tell_note
from ._parts import Maker
from ._registry import Registry
from ._settings import DEVICES, SOLVERS, PathLike, assignments, check_choice, listed, points_of, ranges, timed
from ._signals import in_stage
from ._worlds import Worlds
from .frames import Frames
from .history import History, histories
from .shipped import Shipped

if TYPE_CHECKING:
    import argparse

    from .config import LaunchConfig

_BODIES = "vehicle/body/"


class Sim(Worlds):
    """One run of a vehicle in a scene. Entering it builds the run and starts its peers; leaving it stops them.

    docs/python.md describes the arguments. Most are the flags of `nexus run`, and errors name them so.
    """

    def __init__(
        self,
        vehicle: PathLike | None = None,
        *,
        scene: PathLike | None = None,
        catalog: PathLike | None = None,
        device: str = "auto",
        log: bool = False,
        view: bool = False,
        debug: bool = False,
        cache_dir: PathLike | None = None,
        solver: str | None = None,
        max_steps: int | None = None,
        rtf: float | None = None,
        layer: PathLike | Iterable[PathLike] | None = None,
        registry: Registry | None = None,
        run_dir: PathLike | None = None,
        clean: bool | None = None,
        pins: Mapping[str, PathLike] | None = None,
        controller: Any = None,
        policy: PathLike | None = None,
        trust_policy: bool = False,
        estimator: Any = None,
        guidance: Any = None,
        task: Any = None,
        randomise: float | None = None,
        components: Any = (),
        worlds: int = 1,
        seed: int | None = None,
        dt: float | None = None,
        set: Mapping[str, Any] | None = None,
        vary: Mapping[str, Any] | None = None,
        at: Mapping[float, Mapping[str, Any]] | None = None,
        live: str | Iterable[str] | None = None,
        model: PathLike | None = None,
        libraries: PathLike | Iterable[PathLike] | None = None,
        waypoints: Any = None,
        plan: PathLike | None = None,
        controls: PathLike | None = None,
        start: Any = None,
        substeps: int | None = None,
        first_world: int = 0,
        first_episode: int = 0,
        lanes: int | None = None,
        threads: int | None = None,
        rrd_out: PathLike | None = None,
        record: bool = False,
        recorded_world: int = 0,
        keep_rows: int | None = None,
        fakes: str | Iterable[str] | None = None,
        listen: str | None = None,
        renderer: str | None = None,
        profile: bool = False,
        trace: PathLike | None = None,
    ) -> None:
        check_choice("device", device, DEVICES)
        check_choice("solver", solver or SOLVERS[0], SOLVERS)
        if rtf is None:
            rtf = 1.0 if view else 0.0
        if solver:
            logger.warning("solver=%r changes nothing, as there is one solver", solver)
        self._registry = registry
        self._flight_stack = {"controller": controller, "estimator": estimator, "guidance": guidance, "task": task}
        for role, part in self._flight_stack.items():
            if isinstance(part, type) and issubclass(part, Shipped):
                raise TypeError(f"{role}={part.__name__}: that is a class; give an instance, {part.__name__}()")
        self._components = list(components) if isinstance(components, Iterable) else [components]
        self._set = dict(set or {})
        self._launch: dict[str, Any] = dict(  # noqa: C408
            vehicle=vehicle, scene=scene, catalog=catalog, layers=listed(layer), model=model, asset_cache=cache_dir,
            vary=ranges(vary or {}), live=listed(live), plan=plan, controls=controls, start=start,
            waypoints=points_of(waypoints), at=timed(at or {}), randomise=randomise,
            worlds=worlds, first_world=first_world, first_episode=first_episode, device=DEVICES[device], lanes=lanes,
            threads=threads, seed=seed, dt=dt, substeps=substeps, max_steps=max_steps, rtf=rtf, run_dir=run_dir,
            record=record, recorded_world=recorded_world, keep_rows=-1 if keep_rows is None else keep_rows,
            fakes=listed(fakes), clean=clean, listen=listen, pins=assignments(pins or {}), libraries=listed(libraries),
            renderer=renderer,
            log=log, view=view, debug=debug, rrd_out=rrd_out, profile=profile, trace=trace,
            policy=policy, trust_policy=trust_policy,
        )  # fmt: skip
        self._clients: list[Any] = []  # on the run's links; none may be freed while it steps

    @classmethod
    def from_args(cls, args: argparse.Namespace, **overrides: Any) -> Self:
        """From what `sim_argparser()` parsed. `overrides` are stronger."""
        if getattr(args, "benchmark", None):
            raise NotImplementedError("--benchmark: this version does not have it yet; drop it")
        names = "vehicle scene catalog device solver max_steps rtf layer clean log view debug".split()  # noqa: SIM905
        names += ["rrd_out", "profile", "trace"]
        parsed: dict[str, Any] = {name: getattr(args, name) for name in names if hasattr(args, name)}
        return cls(**parsed | overrides)

    @classmethod
    def from_config(cls, config: LaunchConfig, **overrides: Any) -> Self:
        config.check_consent(overrides)
        files: dict[str, Any] = {
            name: getattr(config, name) for name in ("vehicle", "scene", "catalog", "layer", "pins")
        }
        arguments = {**files, **vars(config.runtime), **vars(config.output), "solver": None}
        arguments["rtf"] = config.runtime.rtf or None
        return cls(**arguments | overrides)

    @classmethod
    def from_launch(cls, path: PathLike, **overrides: Any) -> Self:
        """From a launch file, as `--launch` reads it. `overrides` are stronger."""
        return cls(**overrides)._under_files(path, overrides)

    @classmethod
    def from_receipt(cls, path: PathLike, **overrides: Any) -> Self:
        """That run again, as `--receipt` flies it. Entering fails if a file, a pin or a plugin differs."""
        sim = cls(**overrides)._under_files(None, overrides)
        sim._launch["receipt"] = path
        return sim

    def _under_files(self, launch_file: PathLike | None, overrides: Mapping[str, Any]) -> Self:
        given = [name for name, _, _ in _native.settings() if overrides.get(name) is not None]
        self._launch["files"] = (launch_file, given)
        if "rtf" not in given:
            self._launch["rtf"] = -1.0  # NX_RTF_AUTO
        return self

    # ---- Life ----

    def _new_launch(self) -> dict[str, Any]:
        launch = dict(self._launch)
        shipped = [part for part in self._flight_stack.values() if isinstance(part, Shipped)]
        values = {path: value for part in shipped for path, value in part._assignments().items()}
        launch["set"] = assignments(values) + assignments(self._set)
        maker = launch["maker"] = Maker(self._registry)
        launch["fakes"] = list(dict.fromkeys(launch["fakes"] + maker.fakes))
        for role, part in self._flight_stack.items():
            launch[role] = part.name if isinstance(part, Shipped) else maker.name_for(role, part)
        for component in self._components:
            maker.add(component, launch)
        return launch

    def describe(self) -> dict[str, dict[str, Any]]:
        """Each attribute's `value`, `unit`, `meaning` and `can_change`, by its path. The Sim need not be entered."""
        launch = self._new_launch()
        try:
            rows = _native.describe(launch)
        finally:
            release(launch["maker"])
        return {path: dict(zip(("value", "unit", "meaning", "can_change"), row, strict=True)) for path, *row in rows}

    def plan(self) -> dict[str, Any]:
        """The receipt that the run would have, with its `ring`. It starts no peer and makes no run folder."""
        launch = self._new_launch()
        try:
            return dict(json.loads(_native.plan_json(launch, tell_note)))
        finally:
            release(launch["maker"])

    def __enter__(self) -> Self:
        if self in open_sims:
            raise RuntimeError("Sim: it is entered already; leave it first, or make another")
        launch = self._new_launch()
        self._maker: Maker = launch["maker"]
        try:
            run = _native.Run(launch, tell_note)
        except BaseException:
            release(self._maker)
            raise
        self._take(run)
        self._profiled = bool(_native.profile(run))  # a launch file may have asked
        self._frames: dict[str, Frames] = {}
        self._framed = {name for key in _native.frames_keys(run) for name in (key, key.rpartition("/")[2])}
        self._open_ports = self.ports  # for another thread to read while this one steps
        self._at_exit = weakref.finalize(self, run.stop)
        self._logger = Logger(_native.run_logger(run))
        open_sims.add(self)
        for part in self._flight_stack.values():
            if isinstance(part, Shipped):
                part._join(run, _native.recorded_world(run))
        return self

    def __exit__(self, kind: object, pending: BaseException | None, traceback: object) -> None:
        try:
            self.stop()
        except Exception as error:
            if pending is None:
                raise
            pending.add_note(f"Stopping the run then failed too: {error}")
        if self._profiled:
            sys.stderr.write(_native.profile(self._run)["table"])

    def stop(self) -> None:
        """Ends the run, stops its peers and completes its files. Safe to repeat, and from any thread."""
        if self._entered:
            open_sims.discard(self)
            first_time = self._at_exit.detach()
            self._run.stop()
            if first_time and (found := _native.first_nan(self._run)):
                logger.warning("world %d diverged with a NaN in its %s; check what writes that signal", *found)

    # ---- Flying ----

    def start(self, timeout: float | None = None) -> None:
        """Flies the first tick, unless it has. That waits for the peers to dial in, for `timeout` seconds at most."""
        if self.time > 0:
            return
        if timeout is None:
            self.step()
            return
        expired = threading.Event()

        def give_up() -> None:
            expired.set()
            self._run.stop()

        timer = threading.Timer(timeout, give_up)
        timer.start()
        try:
            self.step()
        finally:
            timer.cancel()
            timer.join()
        if expired.is_set():
            raise _native.RunError(f"Sim.start: the peers did not dial in within {timeout:g} s; see {self.run_dir}")

    def step(self, n: int = 1) -> bool:
        """Flies `n` ticks, or fewer if the run ends. False if it was over already."""
        return self._run.step(n)

    def run(self) -> None:
        """Flies until the run is over. Its peers then stop, so that their files are complete."""
        self._run.step(sys.maxsize)
        if self.receipt["peers"]:
            self.stop()

    def sleep(self, sim_seconds: float) -> None:
        """Flies at least that long, or until the run ends."""
        self.step(self._ticks_in(sim_seconds))

    def wait_until(self, predicate: Callable[[], object], sim_timeout: float) -> None:
        """Steps and then tests, until `predicate()` is true."""
        for _ in range(max(1, self._ticks_in(sim_timeout))):
            flew = self._run.step(1)
            if predicate():
                return
            if not flew:
                raise TimeoutError(f"wait_until: the run ended before the condition was met{self._hints()}")
        raise TimeoutError(f"wait_until: the condition was not met within {sim_timeout:g} s of sim time{self._hints()}")

    def _ticks_in(self, seconds: float) -> int:
        if math.isnan(seconds):
            raise ValueError("Sim: nan is no time; give a number of seconds")
        return math.ceil(min(max(0.0, round(seconds / self.dt, 6)), sys.maxsize))

    def _hints(self) -> str:
        return "".join(f"; {hint}" for client in self._clients if (hint := client._complaint()))

    # ---- Reading ----

    @property
    def time(self) -> float:
        """Sim seconds since the start."""
        return 0.0 if in_stage.get() and not self._entered else _native.sim_seconds(self._run)

    @property
    def over(self) -> bool:
        return self._run.over()

    @property
    def base_body(self) -> str:
        """The airframe's label, as in "vehicle/body/<label>"."""
        return next(key for key in histories(self._run) if key.startswith(_BODIES)).removeprefix(_BODIES)

    @property
    def ports(self) -> dict[str, dict[str, Any]]:
        """The links that leave the run, by name."""
        return {
            name: {"protocol": protocol, "port": port} | ({"system_id": system_id} if system_id else {})
            for name, protocol, port, system_id in _native.ports(self._run)
        }

    @property
    def run_dir(self) -> Path:
        return Path(_native.folder(self._run))

    @property
    def receipt(self) -> dict[str, Any]:
        """All that went into the run, as in its folder's receipt.json."""
        return dict(json.loads(_native.receipt(self._run)))

    def __iter__(self) -> Iterator[str]:
        """The histories' keys, once the run has started."""
        started = self.time > 0 or self.over or _native.stats(self._run)["wall_seconds"] > 0  # a reset keeps that
        return iter(self._histories if started else ())

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, key: object) -> bool:
        return key in list(self)

    def __getitem__(self, key: str) -> History:
        if self._run and key not in self._histories:
            raise KeyError(f"{key}: the run has no such history; give one of: {', '.join(self._histories)}")
        return self._histories[key]

    def read(self, path: str, world: int = 0) -> Any:
        """A copy of one world's live value: an array, a record whose fields are attributes, or a frame."""
        if self._run and (cell := self._maker.object_signal(path)):
            return cell.value
        return self.frames(path).read(world) if path in self._framed else self[path]._live(world)

    def frames(self, key: str) -> Frames:
        """A camera's or a lidar's. `key` is its history's, or the name of a signal that only it writes."""
        if self._run and key not in self._frames:
            self._frames[key] = Frames(self._run, _native.find_frames(self._run, key))
        return self._frames[key]

    def results(self) -> dict[str, Any]:
        """The run's figures so far. `rtf` leaves out the first 250 ticks, and `full_rtf` does not."""
        if not self._entered:
            return {}
        stats = _native.stats(self._run)
        profile = {"ticks": stats["control_steps"], "rtf_full": stats["full_rtf"]} | _native.profile(self._run)
        return stats | dict(_native.figures(self._run)) | _native.scores(self._run) | {"profile": profile}

    def artifacts(self) -> dict[str, str | None]:
        """The files that the run leaves for a reader, by name."""
        return {"rrd": None, **dict(_native.artifacts(self._run) if self._entered else ())}
