"""nexus run --vehicle quad --scene empty --controller geometric --waypoint 3,0,2"""

import numpy as np
from numpy.typing import NDArray

from nexus_uav import Component, Model, PoseTwist, Signal, Stage, Tick

Array = NDArray[np.floating]
Gains = tuple[float, float, float]
MOST_ACCELERATION = 4.0  # m/s^2


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def body_axes(orientation: Array) -> Array:
    """[world, forward/right/down, xyz], from quaternions."""
    vector, scalar = orientation[:, None, :3], orientation[:, None, 3:]
    return np.eye(3) + 2 * np.cross(vector, np.cross(vector, np.eye(3)) + scalar * np.eye(3))


class Geometric(Component):
    """Tilts the thrust toward the acceleration that it wants. Each array has an entry a world, so it flies batches."""

    def __init__(
        self, *, model: Model, position_gain: float, velocity_gain: float, attitude_gain: Gains, rate_gain: Gains
    ) -> None:
        self.model = model
        self.position_gain, self.velocity_gain = position_gain, velocity_gain
        self.attitude_gain, self.rate_gain = np.array(attitude_gain), np.array(rate_gain)

        # From each channel's share of its top thrust to lift and torque.
        effect = np.zeros((4, 1 + max(rotor.channel for rotor in model.rotors)))
        self.bend, self.idle = np.zeros((2, effect.shape[1]))  # both stay 0 under speed servos
        for rotor in model.rotors:
            self.bend[rotor.channel], self.idle[rotor.channel] = rotor.bend, rotor.idle
            torque = np.cross(rotor.position, rotor.thrust_direction) - rotor.drag_arm * np.array(rotor.axis)
            top_thrust = rotor.thrust_factor * rotor.top_speed**2
            effect[:, rotor.channel] = top_thrust * np.array([-rotor.thrust_direction[2], *torque])
        self.mixer = np.linalg.pinv(effect).T

        self.estimate = Signal("estimate", PoseTwist, shape=(-1,))
        self.setpoint = Signal("setpoint", np.float32, shape=(-1, 3), default=(0, 0, 2))
        self.controls = Signal("controls", np.float32, shape=(-1, effect.shape[1]))

    def stages(self) -> list[Stage]:
        return [Stage("act", "host", self.act, reads=(self.estimate, self.setpoint), writes=(self.controls,))]

    def act(self, tick: Tick) -> None:
        state = self.estimate.read()
        wanted = self.position_gain * (self.setpoint.read() - state.position)
        wanted -= self.velocity_gain * state.linear_velocity
        force = self.model.mass * (wanted.clip(-MOST_ACCELERATION, MOST_ACCELERATION) - self.model.gravity)

        down = -unit(force)
        right = unit(np.cross(down, (1, 0, 0)))
        axes, goal = body_axes(state.orientation), np.stack([np.cross(right, down), right, down], axis=1)
        turn = np.einsum("wij,wj->wi", axes, np.cross(axes, goal).sum(axis=1) / 2)
        rates = np.einsum("wij,wj->wi", axes, state.angular_velocity)

        lift = -(force * axes[:, 2]).sum(axis=1, keepdims=True)
        torque = self.attitude_gain * turn - self.rate_gain * rates
        speed = np.sqrt((np.hstack([lift, torque]) @ self.mixer).clip(0, 1))
        self.controls.write((1 + self.idle - self.bend + self.bend * speed) * speed - self.idle)
