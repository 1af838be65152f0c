"""Propellers, motors and batteries from a data sheet, by rules of thumb. docs/own-vehicle.md lists them."""

import math
from typing import NamedTuple

from .notes import Value, Values, estimated
from .sheet import INCH, Prop, Sheet

GRAVITY = 9.81
DENSITY = 1.184  # kg/m^3: sea level at 25 C, as in the bundled scenes
RPM = math.pi / 30  # rad/s
CELL = 3.7  # V
LOADED_SHARE = 0.75  # of a motor's no-load speed that it keeps at full throttle
SERVO_SHARE = 0.85  # the same under a speed servo
COAXIAL_SHARE = 0.88


class Duty(NamedTuple):
    """What is asked of each rotor."""

    mass: float  # kg, of the vehicle
    rotors: int
    coaxial: bool = False

    @property
    def hover_thrust(self) -> float:
        return self.mass * GRAVITY / self.rotors


def thrust_factor(drive: Values) -> float:
    """N / (rad/s)^2."""
    return float(drive["nexus:ct"].value) / RPM**2


def hover_speed(drive: Values, duty: Duty) -> float:
    return math.sqrt(duty.hover_thrust / thrust_factor(drive))


def _torque(drive: Values, speed: float) -> float:
    return thrust_factor(drive) * float(drive["nexus:cd"].value) * speed**2


def rotor_mass(diameter: float, duty: Duty) -> tuple[float, float]:
    """Of a propeller and its motor's can, with their inertia about the axis. All rotors weigh at most a fifth."""
    size = diameter / (10 * INCH)
    mass = 0.035 * size**2.3
    share = min(1, 0.2 * duty.mass / duty.rotors / mass)
    return mass * share, 4.5e-5 * size**4 * share


def propeller(prop: Prop, duty: Duty, known: Values) -> Values:
    """What is `known` stands."""
    ratio = prop.pitch / prop.diameter if prop.pitch else 0.45
    coefficient = (0.065 + 0.1 * ratio) * (prop.blades / 2) ** 0.6
    merit = min(max(0.62 * (prop.diameter / (10 * INCH)) ** 0.2, 0.35), 0.75)
    share = COAXIAL_SHARE if duty.coaxial else 1
    law = f"thrust = C rho n^2 D^4, where C = (0.065 + 0.1 pitch/D) (blades/2)^0.6 = {coefficient:.3f}"
    arm = prop.diameter * math.sqrt(2 * coefficient / math.pi) / (2 * math.pi * merit * share)
    values = {
        "nexus:ct": estimated(
            share * coefficient * DENSITY * prop.diameter**4 / 3600,
            law + f", times {share} for a coaxial pair" * duty.coaxial,
        ),
        "nexus:cd": estimated(arm, f"momentum theory, with a figure of merit of {merit:.2f}"),
        "nexus:radius": Value(prop.diameter / 2),
    }
    if "nexus:ct" not in known:
        label = "the label's pitch" if prop.pitch else "a pitch of 0.45 D"
        values["nexus:aeroPitch"] = estimated(1.3 * ratio * prop.diameter, f"1.3 times {label}")
        values["nexus:ctDensity"] = Value(DENSITY)
    drag = 0.2 * duty.mass / duty.rotors / hover_speed(values | known, duty)
    return values | {"nexus:aeroHforce": estimated(drag, "it slows a hover by 0.2 of its speed a second")} | known


def servo_gain(drive: Values, duty: Duty, inertia: float, lag: float | None) -> Value:
    """The propeller's drag damps the rotor too."""
    wanted = lag or 0.025 * math.sqrt(2 * drive["nexus:radius"].value / (10 * INCH))
    speed = hover_speed(drive, duty)
    gain = max(inertia / wanted - 2 * _torque(drive, speed) / speed, 0.1 * inertia / wanted)
    source = "the mean of the file's time constants" if lag else "usual for its size"
    return estimated(gain, f"a lag of {1000 * wanted:.0f} ms in a hover, which is {source}")


def _servo(drive: Values, duty: Duty, inertia: float, thrust_to_weight: float) -> Values:
    top = hover_speed(drive, duty) * math.sqrt(thrust_to_weight)
    reason = f"a thrust to weight of {thrust_to_weight:g} takes {top:.0f} rad/s, which is {SERVO_SHARE} of this"
    return {
        "newton:velocityLimit": estimated(top / SERVO_SHARE, reason),
        "newton:saturationEffort": estimated(_torque(drive, top) / (1 - SERVO_SHARE), "the drag holds it to that"),
        "newton:kd": servo_gain(drive, duty, inertia, None),
    }


def loaded_speed(kv: float, cells: float) -> float:
    return LOADED_SHARE * kv * RPM * cells * CELL


def _dc_motor(drive: Values, kv: float, cells: float) -> Values:
    current = _torque(drive, loaded_speed(kv, cells)) * kv * RPM
    return {
        "nexus:kv": Value(kv),
        "nexus:busVoltage": Value(round(cells * CELL, 2), f"{cells:g} cells of {CELL} V."),
        "nexus:resistance": estimated(
            (1 - LOADED_SHARE) * cells * CELL / current, f"full throttle gives {LOADED_SHARE} of Kv times the volts"
        ),
        "nexus:currentLimit": estimated(2 * current, "twice the current at full throttle"),
    }


def motor(sheet: Sheet, drive: Values, duty: Duty, inertia: float, thrust_to_weight: float) -> Values:
    """The last counts where the sheet says nothing of the motors."""
    if sheet.kv and sheet.cells:
        return _dc_motor(drive, sheet.kv, sheet.cells)
    return _servo(drive, duty, inertia, sheet.thrust_to_weight or thrust_to_weight)


def battery(sheet: Sheet, mass: float) -> Values:
    """Empty where the sheet tells of none."""
    if not sheet.cells and not sheet.capacity:
        return {}
    cells = int(sheet.cells or min(max(round(3.5 * mass**0.4), 1), 24))
    usual = estimated(min(0.3 * mass * 150 / (cells * CELL), 200), "0.3 of the mass, at 150 W h/kg")
    return {
        "nexus:cells": Value(cells, "" if sheet.cells else "Estimated: usual for the mass."),
        "nexus:capacity": Value(sheet.capacity) if sheet.capacity else usual,
        "nexus:avionicsPower": estimated(5 * mass**0.6, "usual for the mass"),
    }
