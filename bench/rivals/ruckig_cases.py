"""How long Ruckig takes to fly a move."""

from ruckig import InputParameter, Ruckig, Trajectory


def flight_time(distance: float, speed: float, acceleration: float, jerk: float) -> float:
    move, planned = InputParameter(1), Trajectory(1)
    move.current_position, move.target_position = [0], [distance]
    move.max_velocity, move.max_acceleration, move.max_jerk = [speed], [acceleration], [jerk]
    Ruckig(1).calculate(move, planned)
    return float(planned.duration)
