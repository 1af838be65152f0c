"""Time MuJoCo's bare step on multirotors that hover above a plane, and print one JSON object."""

# mypy: disable-error-code="import-not-found, import-untyped"
import json
import math
import sys
import timeit
from typing import Any, NamedTuple

import mujoco

DT = 0.004  # s
HEIGHT = 2.0  # m
TICKS = 10_000
REPEATS = 15


class Vehicle(NamedTuple):
    """The main figures of a bundled vehicle, in SI units."""

    rotors: int
    arm: float
    mass: float
    inertia: tuple[float, float, float]
    rotor_mass: float
    rotor_inertia: tuple[float, float, float]
    torque_per_thrust: float


VEHICLES = {
    "quad": Vehicle(4, 0.225, 1.36, (0.011, 0.012, 0.019), 0.035, (2.4e-5, 2.4e-5, 4.5e-5), 0.016),
    "hexa": Vehicle(6, 0.4, 4.08, (0.085, 0.088, 0.145), 0.07, (9.5e-5, 9.5e-5, 1.8e-4), 0.02),
}


def build_model(vehicle: Vehicle, jointed: bool) -> Any:
    spec = mujoco.MjSpec()
    spec.option.timestep = DT
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1))
    airframe = spec.worldbody.add_body(
        pos=(0, 0, HEIGHT), ipos=(0, 0, 0), mass=vehicle.mass, inertia=vehicle.inertia, explicitinertial=True
    )
    airframe.add_freejoint()
    airframe.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(vehicle.arm / 2, vehicle.arm / 2, 0.05))
    for k in range(vehicle.rotors):
        bearing = math.tau * (k + 0.5) / vehicle.rotors
        hub = (vehicle.arm * math.cos(bearing), vehicle.arm * math.sin(bearing), 0.04)
        airframe.add_site(name=f"hub_{k}", pos=hub)
        thrust_and_torque = (0, 0, 1, 0, 0, (-1) ** k * vehicle.torque_per_thrust)
        spec.add_actuator(trntype=mujoco.mjtTrn.mjTRN_SITE, target=f"hub_{k}", gear=thrust_and_torque)
        if jointed:
            rotor = airframe.add_body(
                pos=hub, ipos=(0, 0, 0), mass=vehicle.rotor_mass, inertia=vehicle.rotor_inertia, explicitinertial=True
            )
            rotor.add_joint(axis=(0, 0, 1))
    return spec.compile()


def ns_per_step(model: Any) -> float:
    data = mujoco.MjData(model)

    def start_hovering() -> None:
        mujoco.mj_resetData(model, data)
        data.ctrl = -model.opt.gravity[2] * mujoco.mj_getTotalmass(model) / model.nu

    timer = timeit.Timer(lambda: mujoco.mj_step(model, data, TICKS), setup=start_hovering)
    seconds = min(timer.repeat(REPEATS, number=1))
    if not math.isclose(data.qpos[2], HEIGHT, abs_tol=0.01):
        sys.exit("MuJoCo: the vehicle did not hover, so its timing is void")
    return 1e9 * seconds / TICKS


def main() -> None:
    figures = {
        f"{name}_{form}_ns": ns_per_step(build_model(vehicle, jointed))
        for name, vehicle in VEHICLES.items()
        for form, jointed in (("jointed", True), ("one_body", False))
    }
    print(json.dumps({"version": mujoco.__version__, **figures}))


if __name__ == "__main__":
    main()
