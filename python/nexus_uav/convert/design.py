"""A multirotor from its data sheet alone."""

import math

import numpy as np

from . import powertrain
from .layouts import Layout, layout_named
from .notes import Refusal, Value, estimated
from .powertrain import Duty
from .robot import UP, Array, Joint, Link, Robot, Rotor, Shape, pose_of, z_toward
from .rotors import complete_rotors
from .sheet import INCH, QUANTITIES, Prop, Sheet

LOADINGS = 15, 800  # N/m^2 of disc in a hover
MOST_TIP_SPEED = 320  # m/s
LONGEST_ARM = 4  # diameters
DENSEST_PACK = 250  # W h for each kg of the whole vehicle
LIGHT, DARK, ORANGE = (0.82, 0.83, 0.85), (0.025, 0.027, 0.032), (0.95, 0.25, 0.02)


def _check_geometry(layout: Layout, arm: float, prop: Prop) -> None:
    where, shortest = f"--prop {prop.diameter / INCH:.3g}", prop.diameter / layout.spacing
    if arm < 0.995 * shortest:
        wrong = f"on a {layout.name} with arms of {arm:.3g} m, these propellers would hit each other"
        remedy = f"give arms of {shortest:.3g} m or more, or at most {arm * layout.spacing / INCH:.3g} inches"
        raise Refusal(where, wrong, remedy)
    if arm > LONGEST_ARM * prop.diameter:
        wrong = f"arms of {arm:.3g} m are over {LONGEST_ARM} times as long as that, so it could hardly yaw"
        raise Refusal(where, wrong, "give --prop in inches, and --arm in metres from the centre to a motor")


def _check_loading(duty: Duty, prop: Prop) -> None:
    loading = duty.hover_thrust / (math.pi * prop.diameter**2 / 4)
    least, most = (duty.mass * each / loading for each in LOADINGS)
    if not least <= duty.mass <= most:
        wrong = f"{duty.rotors} propellers of {prop.diameter / INCH:.3g} inches suit {least:.3g} to {most:.3g} kg"
        slipped = least <= duty.mass / 1000 <= most
        remedy = f"if that is in g, write {duty.mass:g}g" if slipped else "check --mass, --prop and --layout"
        raise Refusal(f"--mass {duty.mass:g}", wrong, remedy)


def _check_motors(sheet: Sheet, duty: Duty, prop: Prop) -> None:
    hover = powertrain.hover_speed(powertrain.propeller(prop, duty, {}), duty)
    _, least, most, _ = QUANTITIES["--thrust-to-weight"]
    most = min(most, (2 * MOST_TIP_SPEED / prop.diameter / hover) ** 2)
    if sheet.kv and sheet.cells:
        ratio = (powertrain.loaded_speed(sheet.kv, sheet.cells) / hover) ** 2
        if not least <= ratio <= most:
            low, high = (sheet.kv * math.sqrt(each / ratio) for each in (least, most))
            wrong = f"on {sheet.cells:g} cells these propellers would lift {ratio:.3g} times the weight"
            remedy = f"give a Kv of {math.ceil(low)} to {math.floor(high)}, or check --cells, --prop and --mass"
            raise Refusal(f"--kv {sheet.kv:g}", wrong, remedy)
    elif sheet.thrust_to_weight and sheet.thrust_to_weight > most:
        remedy = f"give at most {math.floor(10 * most) / 10:g}, or larger propellers"
        raise Refusal(
            f"--thrust-to-weight {sheet.thrust_to_weight:g}", "the tips would near the speed of sound", remedy
        )


def _check_battery(sheet: Sheet, mass: float) -> None:
    if sheet.capacity:
        energy = sheet.capacity * powertrain.battery(sheet, mass)["nexus:cells"].value * powertrain.CELL
        if energy > DENSEST_PACK * mass:
            wrong = f"a pack of {energy:.3g} W h would outweigh the whole {mass:g} kg"
            remedy = "put mAh after milliampere-hours, and count the battery in --mass"
            raise Refusal(f"--capacity {sheet.capacity:g}", wrong, remedy)


def _rod(name: str, start: Array, end: Array, radius: float, colour: tuple[float, ...]) -> Shape:
    size = {"radius": Value(radius), "height": Value(float(f"{np.linalg.norm(end - start):.5g}"))}
    return Shape(name, "Capsule", pose_of((start + end) / 2, z_toward(end - start)), size, colour=colour, collides=True)


def _frame(layout: Layout, arm: float) -> list[Shape]:
    unit = {"size": Value(1.0)}
    shapes = [Shape("hull", "Cube", pose_of(), unit, arm * np.array([0.6, 0.35, 0.2]), colour=LIGHT, collides=True)]
    arms = {place.bearing: place.direction for place in layout.places}
    for number, way in enumerate(arms.values(), 1):
        shapes.append(_rod(f"arm_{number}", 0 * way, arm * way, 0.035 * arm, ORANGE if way[0] > 0.1 else DARK))
    for number, (x, y) in enumerate([(1, -1), (-1, 1), (1, 1), (-1, -1)], 1):
        hip, foot = np.array([0.15 * x, 0.12 * y, -0.1]), np.array([0.45 * x, 0.45 * y, -0.42])
        shapes.append(_rod(f"leg_{number}", arm * hip, arm * foot, 0.02 * arm, DARK))
    return shapes


def add_rotors(robot: Robot, layout: Layout, arm: float, prop: Prop) -> None:
    """Round the base's centre of mass. They are weightless until the rotors are completed."""
    for channel, place in enumerate(layout.places):
        name, hub = f"rotor_{channel + 1}", robot.links[robot.base].centre + arm * place.direction
        hub += UP * arm * 0.14 * (place.level or 1)
        while name in robot.links:
            name += "_"
        part = "PropellerCw" if place.clockwise else "PropellerCcw"
        blades = Shape("propeller", "Xform", pose_of(hub), scale=np.full(3, prop.diameter / 2), part=part)
        robot.links[name] = Link(name, hub, centre=hub, shapes=[blades])
        robot.joints.append(Joint(f"{name}_joint", "Revolute", robot.base, name, hub, UP))
        robot.rotors.append(Rotor(name, place.clockwise, channel))


def design(sheet: Sheet) -> Robot:
    mass, arm, prop, layout = sheet.mass, sheet.arm, sheet.prop, sheet.layout or layout_named("quad-x")
    power = sheet.thrust_to_weight or sheet.kv
    if not (mass and arm and prop and power):
        needed = {"--mass 1.5": mass, "--arm 225mm": arm, "--prop 10x4.5": prop}
        needed["--thrust-to-weight 2.5 (or --kv 920 --cells 4)"] = power
        missing = " ".join(example for example, given in needed.items() if not given)
        raise Refusal("new vehicle", "some numbers are missing", f"add yours, as in {missing}")
    duty = Duty(mass, len(layout.places), layout.coaxial)
    _check_geometry(layout, arm, prop)
    _check_loading(duty, prop)
    _check_motors(sheet, duty, prop)
    _check_battery(sheet, mass)
    robot = Robot("new vehicle", base="airframe")
    airframe = robot.links["airframe"] = Link("airframe", np.zeros(3), mass, shapes=_frame(layout, arm))
    add_rotors(robot, layout, arm, prop)
    complete_rotors(robot, sheet)
    airframe.inertia = airframe.mass * arm**2 * np.diag([0.15, 0.15, 0.27])
    airframe.why["inertia"] = "Estimated: 0.15, 0.15 and 0.27 of its mass times the arm's square."
    areas = tuple(each * (mass / 1.5) ** (2 / 3) for each in (0.015, 0.018, 0.03))
    robot.drag = {"nexus:dragArea": estimated(areas, "the bundled quad's, scaled by mass^(2/3)")}
    return robot
