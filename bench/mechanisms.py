"""Time the example mechanisms against MuJoCo's bare step of the same bodies and joints, on one core."""

# mypy: disable-error-code="import-not-found, import-untyped"
import argparse
import math
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mujoco

from flights import ROOT, Vehicle, world_ticks_per_s
from rivals.mujoco_rate import DT, HEIGHT, VEHICLES, ns_per_step
from run import Row, print_table, ratio

# MuJoCo hovers open loop, so these hang on the vehicle's axis. Springs stand for the drives, as they cost it least.
DRIVE = 'stiffness="1.1" damping="0.023" armature="1e-5"'
GIMBAL = f"""
    <body pos="0 0 -0.03"><inertial pos="0 0 0" mass="0.04" diaginertia="1.2e-5 1.4e-5 1e-5"/>
      <joint axis="0 0 1" range="-160 160" {DRIVE}/>
      <body pos="0 0 -0.032"><inertial pos="0 0 0" mass="0.04" diaginertia="1.6e-5 1.2e-5 2e-5"/>
        <joint axis="1 0 0" range="-45 45" {DRIVE}/>
        <body><inertial pos="0 0 0" mass="0.12" diaginertia="3.5e-5 3e-5 3.2e-5"/>
          <joint axis="0 1 0" range="-30 120" {DRIVE}/><geom size="0.024"/>
    </body></body></body>"""
PARCEL = f"""
    <body pos="0 0 {HEIGHT - 1.07}"><inertial pos="0 0 0" mass="0.4" diaginertia="3e-4 3e-4 5.5e-4"/>
      <freejoint/><geom type="box" size="0.045 0.045 0.02"/><site name="eye" pos="0 0 0.02"/>
    </body>"""
ROPE = '<tendon><spatial range="0 1"><site site="hook"/><site site="eye"/></spatial></tendon>'
DESIGNS = {"gimbal": (GIMBAL, "", ""), "slung_load": ("", PARCEL, ROPE)}


def mujoco_ns(on_airframe: str, beside: str, tendons: str) -> float:
    """Each rotor is a body on a hinge, and the limbs touch the ground alone, as ours do."""
    quad, rotors, thrusts = VEHICLES["quad"], "", ""
    for k in range(quad.rotors):
        bearing = math.tau * (k + 0.5) / quad.rotors
        hub = f"{quad.arm * math.cos(bearing):.6f} {quad.arm * math.sin(bearing):.6f} 0.04"
        inertia = " ".join(map(str, quad.rotor_inertia))
        rotors += f'<site name="hub{k}" pos="{hub}"/><body pos="{hub}"><joint/>'
        rotors += f'<inertial pos="0 0 0" mass="{quad.rotor_mass}" diaginertia="{inertia}"/></body>'
        thrusts += f'<motor site="hub{k}" gear="0 0 1 0 0 {(-1) ** k * quad.torque_per_thrust}"/>'
    model = f"""<mujoco><option timestep="{DT}"/><default><geom conaffinity="0"/></default>
        <worldbody><geom type="plane" size="0 0 1" conaffinity="1"/>
          <body pos="0 0 {HEIGHT}"><freejoint/><geom type="box" size="0.11 0.11 0.05"/>
            <site name="hook" pos="0 0 -0.05"/>
            <inertial pos="0 0 0" mass="{quad.mass}" diaginertia="{" ".join(map(str, quad.inertia))}"/>
            {rotors}{on_airframe}
          </body>{beside}
        </worldbody>{tendons}<actuator>{thrusts}</actuator></mujoco>"""
    return ns_per_step(mujoco.MjModel.from_xml_string(model))


def rows(core: int, scratch: Path) -> Iterator[Row]:
    for name, design in DESIGNS.items():
        vehicle = Vehicle(name, str(ROOT / f"examples/vehicles/{name}.usda"), "quad", 1.36)
        theirs = mujoco_ns(*design)
        for sensors, flags in (("no", ("--layer", vehicle.without_sensors(scratch))), ("its", ())):
            for worlds, ticks, target in ((1, 100_000, 4), (1024, 5000, 30)):
                ours = 1e9 / world_ticks_per_s(vehicle, {core}, worlds, ticks, "--threads", 1, *flags)
                work = f"{worlds:,} x {name}, {sensors} sensors"
                yield work, f"{ours:.0f} ns a world-tick", f"MuJoCo: {theirs:.0f} ns", *ratio(theirs / ours, target)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    core = max(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {core})
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NEXUS_CACHE_DIR"] = scratch
        print_table(list(rows(core, Path(scratch))))


if __name__ == "__main__":
    main()
