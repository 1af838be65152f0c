"""Read moves as JSON rows of distance, speed, acceleration and jerk, and print how long Ruckig takes to fly each."""

import json
import sys

from ruckig import InputParameter, Ruckig, Trajectory  # type: ignore[import-not-found]


def seconds(distance: float, speed: float, acceleration: float, jerk: float) -> float:
    move, planned = InputParameter(1), Trajectory(1)
    move.current_position, move.target_position = [0], [distance]
    move.max_velocity, move.max_acceleration, move.max_jerk = [speed], [acceleration], [jerk]
    Ruckig(1).calculate(move, planned)
    return float(planned.duration)


if __name__ == "__main__":
    print(json.dumps([seconds(*move) for move in json.load(sys.stdin)]))
