"""Motor efficiency, DC motors and the battery, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import packages
from nexus_uav import Component, Registry, Signal, Sim, Stage
from nexus_uav import kernel as k
from plant import BASE, DT
from powered import DC, PACK, adrift, hold, pack, paths, set_flags, speeds, write_quad
from vehicles import RPM, G, prim, ring

ROTOR = ring()[0]
MASS = 2 + 4 * ROTOR.mass
LIFT = ROTOR.ct * RPM**2  # N for each (rad/s)^2
DRAG = LIFT * ROTOR.cd
K = RPM / DC["kv"]
HOVER = np.sqrt(MASS * G / 4 / LIFT)
MOTOR = {"servo": "motor{}", "dc": "rotor{}"}
HEAT = {"servo": ROTOR.top_speed / ROTOR.stall_torque, "dc": DC["resistance"] / K**2}  # W for each (N m)^2
FLAT = {"pack.nexus:curve": [(0, 4, 1)]}  # 16 V at any charge
both = pytest.mark.parametrize("kind", MOTOR)


def steady_power(kind, speed):
    """W that four motors take."""
    torque = DRAG * speed**2
    return 4 * torque * (speed + HEAT[kind] * torque)


def duty(command):
    return DC["idleDuty"] + (DC["maxDuty"] - DC["idleDuty"]) * command


def dc_speed(voltage, resistance=DC["resistance"]):
    return np.roots([DRAG * resistance / K, K, -voltage]).max()


@both
def test_efficiency_is_a_share_of_the_thrust_and_a_dead_rotor_runs_down(quads, kind):
    live = list(paths({f"{MOTOR[kind]}.nexus:efficiency": 0}))
    with adrift(quads[kind], live=live) as sim:
        for efficiency, seconds in ((1, 0.6), (0.36, 0.6), (0, 1)):
            for path in live:
                sim.set(path, efficiency)
            hold(sim, 0.6, seconds)
    speed = speeds(sim)[:, 0]
    assert_allclose((speed[300] / speed[150]) ** 2, 0.36, rtol=1e-3)
    coasting = speed[300] / (1 + DRAG * speed[300] / ROTOR.inertia * DT * np.arange(251))
    assert_allclose(speed[300:], coasting, rtol=0.01)


@both
def test_pid_is_not_told_of_an_efficiency(quads, kind):
    def first_controls(efficiency):
        values = paths({f"{MOTOR[kind]}.nexus:efficiency": efficiency})
        with Sim(quads[kind], scene="empty", controller="pid", start=(0, 0, 9), set=values) as sim:
            sim.step()
            return sim["vehicle/controllers/Controller/controls"].history()["controls"][0]

    assert (first_controls(1) > 0.3).all()
    assert (first_controls(0.2) == first_controls(1)).all()


def test_a_dc_motor_follows_its_equations_step_by_step(quads):
    with adrift(quads["dc"]) as sim:
        for command in (0.3, 2, -1):
            hold(sim, command, 0.2)
    voltage = np.repeat(duty(np.array([0.3, 1, 0])), 50) * DC["busVoltage"]
    speed, expected = 0, []
    for volts in voltage:
        current = np.clip((volts - K * speed) / DC["resistance"], -DC["currentLimit"], DC["currentLimit"])
        speed += DT * (K * current - DRAG * speed**2) / ROTOR.inertia
        expected.append((current, speed))
    current, speed = np.transpose(expected)
    assert (current.min(), current.max()) == (-DC["currentLimit"], DC["currentLimit"])
    assert_allclose(sim["vehicle/commands/rotor2/voltage"].history()["voltage"][1:].ravel(), voltage, rtol=1e-6)
    assert_allclose(sim["vehicle/actuators/rotor2/current"].history()["current"][1:].ravel(), current, atol=1e-3)
    assert_allclose(speeds(sim)[1:, 2], speed, rtol=1e-4)


def test_a_stiff_dc_motor_settles_at_its_true_speed(quads):
    with adrift(quads["dc"], {"rotor{}.nexus:resistance": 1e-3, "rotor{}.nexus:currentLimit": 1e4}) as sim:
        hold(sim, 0.5, 0.3)
    assert_allclose(speeds(sim)[25:], dc_speed(duty(0.5) * DC["busVoltage"], 1e-3), rtol=1e-4)


def test_pid_knows_a_dc_motors_law_without_its_integral(quads):
    values = {"pid.nexus:integralGain": 0, "mission.nexus:finalHold": 99}
    with Sim(quads["dc"], scene="empty", controller="pid", waypoints=[(3, 2, 2)], set=values) as sim:
        sim.sleep(12)
        assert_allclose(sim.read(BASE).position, (3, 2, 2), atol=2e-3)


@pytest.mark.parametrize("resistance", [0.02, 0.3, 3])
def test_dc_motors_sag_a_pack_as_one_circuit_does_without_ringing(quads, resistance):
    """The larger two would make a voltage that is simply a substep late swing ever wider."""
    values = {**FLAT, "pack.nexus:internalResistance": resistance, "pack.nexus:driveEfficiency": 1}
    with adrift(quads["dc+pack"], values) as sim:
        hold(sim, 0.8, 3)
    speed = dc_speed(duty(0.8) * 16, DC["resistance"] + 4 * duty(0.8) ** 2 * resistance)
    current = 4 * duty(0.8) * DRAG * speed**2 / K
    battery = sim[PACK].history()[-100:]
    assert_allclose(speeds(sim)[-100:], speed, rtol=1e-3)
    assert_allclose(battery["current"], current, rtol=2e-3)
    assert_allclose(battery["voltage"], 16 - resistance * current, rtol=1e-3)


@pytest.mark.parametrize("stall", [ROTOR.stall_torque, np.inf])
@pytest.mark.parametrize("resistance", [0, 0.3])
def test_a_servos_reachable_speed_follows_the_voltage(quads, stall, resistance):
    values = {**FLAT, "pack.nexus:nominalVoltage": 20, "pack.nexus:internalResistance": resistance}
    with adrift(quads["servo+pack"], {**values, "motor{}.newton:saturationEffort": stall}) as sim:
        hold(sim, 1, 2)
    battery, speed = sim[PACK].history()[-100:], speeds(sim)[-100:, 0]
    assert_allclose(battery["voltage"], 16 - resistance * battery["current"], rtol=1e-4)
    assert_allclose(speed, ROTOR.top_speed * (battery["voltage"] / 20 - DRAG * speed**2 / stall), rtol=1e-4)
    assert np.ptp(speed) < 0.01


@both
def test_what_the_cells_give_is_work_and_heat(quads, kind):
    values = {**FLAT, "pack.nexus:avionicsPower": 12, "pack.nexus:internalResistance": 0.04}
    with adrift(quads[f"{kind}+pack"], values, dt=0.0005) as sim:
        for command in (0.2, 0.5, 0.7):
            hold(sim, command, 0.3)
    battery, speed = sim[PACK].history(), speeds(sim)[:, 0]
    torque = ROTOR.inertia * np.diff(speed) / sim.dt + DRAG * speed[:-1] ** 2
    work = ROTOR.inertia * speed[-1] ** 2 / 2 + sim.dt * (DRAG * speed[:-1] ** 3 + HEAT[kind] * torque**2).sum()
    spent = 4 * work / 0.85 + 12 * 0.9 + 0.04 * (battery["current"][1:] ** 2).sum() * sim.dt
    assert_allclose(16 * 3600 * battery["consumed"][-1], spent, rtol=6e-3)


@both
def test_a_hover_lasts_as_long_as_the_charge_and_then_the_motors_stop(quads, kind):
    values = {**FLAT, "pack.nexus:internalResistance": 0.03, "pack.nexus:avionicsPower": 9, "pack.nexus:charge": 0.1}
    values = {**paths(values), "mission.nexus:finalHold": 999}
    with Sim(quads[f"{kind}+pack"], scene="empty", controller="pid", start=(0, 0, 90), set=values) as sim:
        sim.run()
    current = np.roots([0.03, -16, steady_power(kind, HOVER) / 0.85 + 9]).min()
    battery = sim[PACK].history()
    empty = np.argmax(battery["remaining"] == 0)
    assert_allclose(battery["t"][empty], 0.1 * 5 * 3600 / current, rtol=5e-3)
    assert not battery["voltage"][empty:].any()
    assert not battery["current"][empty:].any()
    assert abs(speeds(sim)[empty + 250]).max() < 1


def test_a_small_load_drains_a_large_pack_for_hours(quads):
    """A tick takes 7e-9 A h, and a float near 0.2 moves in steps of 1.5e-8."""
    values = {**FLAT, "pack.nexus:internalResistance": 0, "pack.nexus:avionicsPower": 1600}
    with adrift(quads["servo+pack"], values, keep_rows=1, live=["/vehicle/pack.nexus:avionicsPower"]) as sim:
        sim.sleep(36)
        sim.set("/vehicle/pack.nexus:avionicsPower", 0.1)
        sim.step(2 * 3600 * 250)
        assert_allclose(sim.read(PACK).consumed, 1 + 2 * 0.1 / 16, rtol=1e-6)


def test_the_curves_are_followed(quads):
    def at_rest(values):
        values = {"pack.nexus:avionicsPower": 20, "pack.nexus:internalResistance": 0.1, **values}
        with adrift(
            quads["servo+pack"], {**values, "pack.nexus:capacity": 0.002, "motor{}.nexus:efficiency": 0}
        ) as sim:
            sim.sleep(6)
        battery = sim[PACK].history()
        assert (battery["cells"] == 4).all()
        return battery[battery["remaining"] > 0]

    curve = np.array([(0.1, 2.5, 3), (0.3, 3.2, 1), (0.9, 3.3, 1), (1, 3.6, 2)])
    own = at_rest({"pack.nexus:curve": curve.tolist()})
    volts, factor = (np.interp(own["remaining"], curve[:, 0], curve[:, i]) for i in (1, 2))
    assert_allclose(own["voltage"], 4 * volts - 0.1 * factor * own["current"], rtol=1e-3)
    lipo = at_rest({"pack.nexus:internalResistance": 0})[::-1]
    chart = {0.2: 3.73, 0.4: 3.80, 0.6: 3.88, 0.8: 4.02, 0.9: 4.11, 1: 4.2}
    assert_allclose(np.interp(list(chart), lipo["remaining"], lipo["voltage"] / 4), list(chart.values()), atol=0.02)


def test_the_default_resistance_follows_each_worlds_capacity_and_a_given_one_does_not(quads):
    capacity, resistance = "/vehicle/pack.nexus:capacity", "/vehicle/pack.nexus:internalResistance"

    def ohms(values=(), **options):
        values = {**FLAT, "pack.nexus:avionicsPower": 100, **dict(values)}
        with adrift(quads["servo+pack"], values, worlds=3, **options) as sim:
            sim.sleep(1)
            volts, amperes = (sim.signal(PACK, name).read().ravel() for name in ("voltage", "current"))
            return (16 - volts) / amperes, sim.get(capacity)

    varied = {capacity: (0.5, 2)}
    for options in ({"vary": varied}, {"at": {0.1: {capacity: 0.5}}}):
        found, capacities = ohms(**options)
        assert_allclose(found, 0.025 * 4 / capacities, rtol=1e-3)
    assert_allclose(ohms({resistance: 0.02}, vary=varied)[0], 0.02, rtol=1e-3)
    assert_allclose(ohms(vary={**varied, resistance: (0.02, 0.02)})[0], 0.02, rtol=1e-3)


class Mains(Component):
    """16 V for a nominal 20 V, whatever is drawn."""

    def __init__(self):
        self.bus, self.battery = Signal("bus", k.Bus), Signal("battery", k.BatterySample)
        self.voltage = Signal("bus_voltage", k.Real)

    def stages(self):
        return [Stage("supply", "device", self.supply, writes=(self.bus, self.battery, self.voltage))]

    def supply(self, tick):
        self.battery.write(k.BatterySample(16.0, self.bus.read().power / 16, 1.0, 0.0, 4))
        self.voltage.write(16.0)
        self.bus.write(k.Bus(0.8, 0.05, 0.0, 0.0))


def test_a_users_battery_runs_after_the_motors_wherever_the_file_has_it(site, tmp_path):
    site.install("mine", {"MainsAPI": packages.schema("Supply")}, entries={"MainsAPI": "mine:no"})
    vehicle = write_quad(tmp_path / "mains.usda", "servo", base=[prim("Scope", "pack", schemas=["MainsAPI"])])
    with adrift(vehicle, registry=Registry({"MainsAPI": Mains})) as sim:
        hold(sim, 0.3, 0.5)
        hold(sim, 1, 0.5)
    speed, current = speeds(sim)[:, 0], sim[PACK].history()["current"]
    assert_allclose(speed[-1], ROTOR.top_speed * (0.8 - DRAG * speed[-1] ** 2 / ROTOR.stall_torque), rtol=1e-3)
    assert_allclose(16 * current[[125, -1]], steady_power("servo", speed[[125, -1]]), rtol=1e-2)
    assert current[126] > 2 * current[125]  # in the very tick of the new command


def test_a_rotors_targets_are_late_by_its_delay(quads):
    def flown(values):
        with adrift(quads["servo"], values) as sim:
            hold(sim, 0.2, 0.4)
            hold(sim, 0.5, 0.2)
        return speeds(sim)[:, 0]

    prompt, late = flown({}), flown({"motor{}.newton:delaySteps": 7})
    assert (late[:101] == prompt[:101]).all()
    assert_allclose(late[107:], prompt[100:-7], rtol=1e-5)


@pytest.mark.parametrize(
    ("vehicle", "setting", "words"),
    [
        ("dc", "rotor1.nexus:kv=0", "rotor1.nexus:kv: 0 is out of range"),
        ("dc", "rotor1.nexus:busVoltage=0", "rotor1.nexus:busVoltage: 0 is out of range"),
        ("dc", "rotor1.nexus:maxDuty=0.05", "does not exceed nexus:idleDuty"),
        ("dc", "rotor1.nexus:efficiency=1.1", "out of range"),
        ("servo", "rotor1.nexus:idleDuty=0.1", "only a DC motor takes a voltage"),
        ("servo", "motor1.newton:delaySteps=129", "from 0 to 128"),
        ("dc+pack", "pack.nexus:cells=0", "from 1 to 255"),
        ("dc+pack", "pack.nexus:capacity=0", "0 is out of range"),
        ("dc+pack", "pack.nexus:capacity=5000", "to 200, in A h"),
        ("dc+pack", "pack.nexus:curve=[(1,4.2,1),(0,3,1)]", "point 2 does not fit"),
        ("dc+pack", "pack.nexus:curve=[(0,3,1),(100,4.2,1)]", "point 2 does not fit"),
    ],
)
def test_bad_values_are_refused(refusal, quads, vehicle, setting, words):
    assert words in refusal(*set_flags(setting), vehicle=quads[vehicle])


def test_a_required_value_cannot_be_varied_to_its_default(refusal, quads):
    assert "0 is out of range" in refusal("--vary", "/vehicle/rotor1.nexus:kv=0:900", vehicle=quads["dc"])


def test_a_second_battery_is_refused(refusal, tmp_path):
    vehicle = write_quad(tmp_path / "two.usda", "dc", pack(), pack("spare"))
    assert "/vehicle/spare: /vehicle/pack is a battery too" in refusal(vehicle=vehicle)


def test_a_crash_with_an_empty_battery_blames_the_battery(nexus):
    flight = "run", "--vehicle", "quad", "--scene", "empty", "--controller", "pid", "--waypoint", "0,0,60"
    done = nexus(*flight, "--set", "battery.nexus:charge=0.005")
    assert done.returncode == 1
    assert "with an empty battery; shorten the flight" in done.stderr
