"""Flies every window in the simulator, each as a world."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import kernel
from ..gradients import Term
from ..sim import Sim
from .flight import Array, Flight, Refusal, Samples
from .unknowns import Attributes, Timing, Trial, Unknown, Values, live_paths
from .windows import Windows

ROTORS = "state/rotor_speeds"
RUN_IN_HEIGHT = np.array([0, 0, 20])  # m over the window's own: room to fall while the rotors start
NUDGE = 0.001  # s, for the slope against a timing


def probe(imu: str | None) -> Any:
    """A faultless IMU in the place of the vehicle's own, or at the centre of mass. It gives means over a tick."""

    def fit_probe(motion: Any, mass: Any, gravity: Any, mount: Any, tick: Any, state: Any) -> dict[str, Any]:
        velocity = kernel.point_velocity(motion, mount.arm(mass)) if imu else motion.velocity
        force = motion.rotation.T @ ((velocity - state.velocity) * (1 / tick.dt) - gravity)
        felt = (*force, *((motion.rate + state.rate) * 0.5))
        state.velocity, state.rate = velocity, motion.rate
        return {"fit_felt": felt}

    zero = kernel.Vec3(0.0, 0.0, 0.0)
    return kernel.sensor(fit_probe, state={"velocity": zero, "rate": zero}, on=imu)


def supply_paths(attributes: Attributes, flight: Flight, unknowns: Sequence[Unknown]) -> list[str]:
    """The attributes through which each window gets the logged voltage."""
    paths = attributes.matching("battery.nexus:charge") or attributes.matching("esc.nexus:busVoltage")
    return paths if flight.voltage and not any(set(paths) & set(each.paths) for each in unknowns) else []


class Replay:
    """Its results are what `Windows.compared` gives."""

    def __init__(
        self, sim: Sim, attributes: Attributes, windows: Windows, unknowns: Sequence[Unknown], supply: list[str]
    ) -> None:
        self._sim, self._windows, self._unknowns, self._supply = sim, windows, unknowns, supply
        sim.step()  # so that an actuator's delay takes the queue that the run-in leaves
        self._start = windows.state()
        sensors = {key.split("/")[2] for key in sim if key.startswith("vehicle/sensors/")}
        pieces = [name for name in sim.state_pieces() if name.count("/") > 1]
        self._run_in_pieces = [name for name in pieces if name.split("/")[-2].lower() not in sensors]
        given = [Term(name, constant=True) for name in (*self._start, *supply)]
        inputs: list[str | Term] = [*live_paths(unknowns), *given, Term("controls", every=1, constant=True)]
        carried: list[str | Term] = [ROTORS, *(Term(name, constant=True) for name in self._run_in_pieces)]
        outputs = {"felt": Term("fit_felt", every=1), "ending": Term("world", "ending")}
        self._has_battery = any(path.endswith("charge") for path in supply)
        if self._has_battery:
            outputs["voltage"] = Term("bus_voltage", every=1, constant=True)
        self._run_in = sim.rollout(windows.run_in, inputs, carried)
        self._window = sim.rollout(windows.ticks, inputs + carried, outputs)
        self._channels = sorted(int(attributes.value(path)[0]) for path in attributes.matching("esc.nexus:channel"))
        commands = windows.flight.commands
        self._timed_by, self._controls = (
            (0.0, 0.0),
            self._controls_of(commands.samples),
        )  # the latest that were asked for
        self._by_phase = self._controls_of(commands.by_phase) if commands.by_phase else np.float32(0)
        self._supplied: Values = {}

    def allowed(self, unknown: Unknown, value: Array) -> bool:
        try:
            for path in unknown.paths[:1]:
                self._run_in.check(path, value.squeeze())
        except ValueError:
            return False
        return True

    def _controls_of(self, commands: Samples) -> Array:
        logged, count = self._windows.commands(commands), commands.values.shape[1]
        controls = np.zeros((*logged.shape[:2], *self._run_in.inputs["controls"].value), np.float32)
        width = controls.shape[2]
        if not self._windows.flight.commands.by_motor:
            if count < width or np.ptp(commands.values[:, width:], axis=0).any():
                wrong = f"it has commands u0 to u{count - 1}, and the vehicle takes {width}"
                raise Refusal("--flight", wrong, "give the vehicle that flew")
            controls[:] = logged[:, :, :width]
        elif count != len(self._channels):
            wrong = f"it has {count} motors, and the vehicle {len(self._channels)}"
            raise Refusal("--flight", wrong, "give the vehicle that flew")
        elif width > self._channels[-1] + 1:
            wrong = "the vehicle has channels past its motors', which are not read from a ULog"
            raise Refusal("--flight", wrong, "give the flight as CSV")
        else:
            controls[:, :, self._channels] = logged
        return controls

    def _timed_controls(self, trial: Trial, commands: Samples | None) -> Array:
        phase, skew, lag = (trial.timings.get(each, 0) for each in (Timing.PHASE, Timing.SKEW, Timing.FILTER))
        controls = self._controls
        if commands or (skew, lag) != self._timed_by:
            logged = commands or self._windows.flight.commands.samples
            controls = self._controls_of(logged.unfiltered(lag).delayed(skew))
        if not commands:
            self._timed_by, self._controls = (skew, lag), controls
        return controls + np.float32(phase) * self._by_phase if phase else controls

    def _inputs(self, trial: Trial, commands: Samples | None = None) -> tuple[Values, Values]:
        """Of the run-in, and of the window but for what the run-in hands on."""
        common = {path: value.squeeze() for path, value in trial.values.items()} | self._start | self._supplied
        before, during = np.split(self._timed_controls(trial, commands), [self._windows.run_in])
        raised = {"state/position": self._start["state/position"] + RUN_IN_HEIGHT}
        return common | raised | {"controls": before}, common | {"controls": during}

    def _fly(self, trial: Trial, commands: Samples | None = None) -> Values:
        before, during = self._inputs(trial, commands)
        return self._window(during | self._run_in(before))

    def _compared(self, flown: Values) -> Array:
        """NaN in a window that crashed or diverged."""
        with np.errstate(all="ignore"):
            return np.where(flown["ending"][:, None] == 0, self._windows.compared(flown["felt"][1:]), np.nan)

    def predict(self, trial: Trial, commands: Samples | None = None) -> Array:
        return self._compared(self._fly(trial, commands))

    def linearise(self, trial: Trial) -> tuple[Array, Array]:
        """Also the derivatives against each unknown's free numbers, through the rotor speeds of the run-in too."""
        before, during = self._inputs(trial)
        carried, of_run_in = self._run_in.jacobian(before)
        flown, of_window = self._window.jacobian(during | carried)
        with np.errstate(all="ignore"):
            slopes, columns = self._windows.compared(of_window["felt"][1:]), self._window.columns
            whole = slopes[..., : columns[ROTORS].start] + slopes[..., columns[ROTORS]] @ of_run_in[ROTORS]
        predicted = self._compared(flown)

        def slope(unknown: Unknown) -> Array:
            if unknown.timing:  # a signal with a row for each tick has no Jacobian
                return np.asarray((self.predict(trial.shifted(unknown.timing, NUDGE)) - predicted)[..., None] / NUDGE)
            return np.asarray(sum(whole[..., columns[path]][..., : unknown.free] for path in unknown.paths))

        return predicted, np.concatenate([slope(each) for each in self._unknowns], axis=-1)

    def match_voltage(self, trial: Trial) -> float:
        """Gives each window the supply that the log shows. Returns the share by which a typical one still misses it."""
        logged, windows = self._windows.flight.voltage, self._windows
        if not logged or not self._supply:
            return 0
        # A pack sags and recovers faster than a ULog samples it, so only the ticks of its samples count.
        edges = windows.edges(0, windows.ticks)
        weights = np.diff(np.searchsorted(logged.times, edges + windows.dt / 2), axis=0) + 1e-6
        weights /= weights.sum(axis=0)
        wanted = (logged.at(edges[1:])[..., 0] * weights).sum(axis=0)
        if not self._has_battery:
            self._supplied = dict.fromkeys(self._supply, wanted.clip(0.1))
            return 0
        charge, excess = np.full(windows.count, 0.51), wanted
        for step in 0.245 * 0.5 ** np.arange(8):
            self._supplied = dict.fromkeys(self._supply, charge)
            excess = np.nan_to_num((self._fly(trial)["voltage"] * weights).sum(axis=0) - wanted)
            charge = charge - step * np.sign(excess)
        return float(np.median(np.abs(excess) / wanted.clip(0.1)))
