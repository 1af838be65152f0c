"""Cuts a flight into windows, and says what is compared in each."""

import numpy as np

from .flight import Array, Flight, Refusal, Samples

BLOCK = 0.04  # s: what is compared are means over this long, which vibration hardly reaches
RUN_IN = 1.0  # s of commands before a window
REMEMBERED = 0.1  # s before a window that must be logged well too
FEWEST, MOST = 16, 1000
QUANTITY_NAMES = [f"specific force {axis} (m/s^2)" for axis in ("forward", "sideways", "vertical")]
QUANTITY_NAMES += [f"{axis} acceleration (rad/s^2)" for axis in ("roll", "pitch", "yaw")]
QUANTITIES = len(QUANTITY_NAMES)


def _starts(flight: Flight, length: float, first: float, last: float) -> Array:
    """As many windows as fit between the spans that are left out."""
    first = max(first, flight.commands.samples.times[0] + RUN_IN)
    spans = np.vstack([flight.left_out + np.array([0, REMEMBERED]), [[-np.inf, first], [last, np.inf]]])
    spans = spans[np.argsort(spans[:, 0])]
    begins, ends = np.maximum.accumulate(spans[:-1, 1]), spans[1:, 0] - length
    fitting = begins < ends
    starts = [np.arange(begin, end, length) for begin, end in zip(begins[fitting], ends[fitting], strict=True)]
    return np.concatenate([[], *starts])


class Windows:
    """Arrays are [row][window][value]. A window's first tick only starts the means."""

    def __init__(self, name: str, flight: Flight, dt: float, length: float, first: float, last: float) -> None:
        self.flight, self.dt = flight, dt
        self.block = max(1, round(BLOCK / dt))  # ticks
        self.ticks = 1 + self.block * max(2, round(length / (self.block * dt)))
        self.run_in = round(RUN_IN / dt)
        starts = _starts(flight, self.ticks * dt, first, last)
        if len(starts) < FEWEST:
            times = flight.rate.times
            wrong = f"it has {len(starts)} windows in the air with a velocity and no gap, and a fit needs {FEWEST}"
            remedy = (
                f"give a longer flight, or a wider --from and --to (it runs from {times[0]:.1f} to {times[-1]:.1f} s)"
            )
            raise Refusal(name, wrong, remedy)
        self.starts = starts[np.linspace(0, len(starts) - 1, min(len(starts), MOST)).round().astype(int)]
        self.count = len(self.starts)
        self.held_out = np.arange(self.count) % 4 == 2
        self.measured = self.measure()

    def measure(self, force_delay: float = 0) -> Array:
        edges, flight = self.edges(1, self.ticks), self.flight
        return self.compared(
            np.concatenate([flight.force.means(edges - force_delay), flight.rate.means(edges)], axis=2)
        )

    def edges(self, first_tick: int, last_tick: int) -> Array:
        return np.asarray(self.starts + self.dt * np.arange(first_tick, last_tick + 1)[:, None])

    def commands(self, commands: Samples) -> Array:
        """For each tick of the run-in, and then of the window."""
        return commands.means(self.edges(-self.run_in, self.ticks))

    def state(self) -> dict[str, Array]:
        flight, attitude = self.flight, self.flight.attitude.at(self.starts)
        far_from_obstacles = np.full((self.count, 2), 1e4)
        return {
            "state/position": np.hstack([far_from_obstacles, flight.height.at(self.starts)]),
            "state/attitude": attitude / np.linalg.norm(attitude, axis=1, keepdims=True),
            "state/velocity": flight.velocity.at(self.starts),
            "state/rate": flight.rate.means(self.starts + np.array([[-0.006], [0.006]]))[0],
        }

    def compared(self, felt: Array) -> Array:
        """From specific force and rate in each tick, or their derivatives. Differences of rates keep an early miss
        from counting again in every later row."""
        means = felt.reshape(-1, self.block, *felt.shape[1:]).mean(axis=1).astype(float)
        turning = np.diff(means[:, :, 3:], axis=0) / (self.block * self.dt)
        return np.concatenate([means[1:, :, :3], turning], axis=2)
