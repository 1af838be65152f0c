"""A file as `nexus-uav` writes them after 0.6.1: forward-right-down, nested rotors, and nothing of our own."""

import numpy as np
from numpy.testing import assert_allclose

from nexus_uav import Sim
from plant import FRD, rotation
from vehicles import BODY, RPM, G, box, mass_lines, prim, sensor, text

FRAME = "/lifter/Geometry/body_frd"
UP, DOWN = (0, 1, 0, 0), (1, 0, 0, 0)
HUBS = [((0.3, 0.3, -0.07), UP), ((-0.3, 0.3, -0.07), DOWN), ((-0.3, -0.3, -0.07), UP), ((0.3, -0.3, -0.07), DOWN)]
ROTOR = {"ct": 3.463e-6, "cd": 0.05, "idleDuty": 0.04, "maxDuty": 0.96, "busVoltage": 25.2}
ROTOR |= {"kv": 151, "resistance": 0.16, "currentLimit": 126}
CHAIN = {"pan": "Z", "lean": "X", "tilt": "Y"}
UNDER = (0.1, 0, 0.05)
MASS = 4.6 + 4 * 0.25 + 3 * 0.2


def hinge(name, parent, child, axis, at, orient, *lines, schemas=()):
    ends = [f"rel physics:body0 = <{parent}>", f"rel physics:body1 = <{child}>"]
    frame = [f"point3f physics:localPos0 = {text(at)}", f"quatf physics:localRot0 = {text(orient)}"]
    lines = (*ends, *frame, f'uniform token physics:axis = "{axis}"', *lines)
    return prim("PhysicsRevoluteJoint", name, *lines, schemas=schemas)


def rotor(k, at, orient):
    lines = [f"float nexus:{name} = {value}" for name, value in ROTOR.items()]
    lines += [f"int nexus:channel = {k - 1}", "rel nexus:inputs:controls = </lifter/Controller>"]
    lines += mass_lines(0.25, (1.52e-4, 1.52e-4, 2.01e-4))
    schemas = [*BODY, "NexusPropellerAPI", "NexusEscAPI", "NexusMotorAPI"]
    body = prim("Xform", f"rotor_{k}", *lines, schemas=schemas, at=at, orient=orient)
    return body, hinge(f"rotor_{k}_joint", FRAME, f"{FRAME}/rotor_{k}", "Z", at, orient)


def gimbal_link(channel, name):
    parent = f"/lifter/Geometry/{[*CHAIN][channel - 1]}_link" if channel else FRAME
    motor = ["float nexus:torqueConstant = 0.2", "float nexus:currentLimit = 3"]
    motor += ["rel nexus:inputs:controls = </lifter/Gimbal>", *[f"int nexus:channel = {channel}"] * (channel > 0)]
    frame = ((0, 0, 0) if channel else UNDER, DOWN)
    joint = hinge(
        name, parent, f"/lifter/Geometry/{name}_link", CHAIN[name], *frame, *motor, schemas=["NexusTorqueMotorAPI"]
    )
    return prim("Xform", f"{name}_link", *mass_lines(0.2, (4e-4,) * 3), schemas=BODY, at=UNDER), joint


def lifter():
    rotors, bearings = zip(*(rotor(k, *hub) for k, hub in enumerate(HUBS, 1)), strict=True)
    links, joints = zip(*(gimbal_link(*each) for each in enumerate(CHAIN)), strict=True)
    sensors = [sensor("Imu", "float nexus:accRange = 24"), *map(sensor, ("Mag", "Baro", "Gps"))]
    parts = [*mass_lines(4.6, (0.143, 0.143, 0.259)), box((0.5, 0.5, 0.15)), *sensors, *rotors]
    frame = prim("Xform", "body_frd", *parts, schemas=[*BODY, "PhysicsArticulationRootAPI"])
    peer = ['string nexus:airframe = "astro_max"', 'string[] nexus:params = ["MPC_XY_CRUISE=8"]']
    gimbal = [
        "float nexus:attitudeGain = 12",
        "float nexus:rateLimit = 4",
        "float3 nexus:rateGain = (0.12, 0.08, 0.04)",
        "float3 nexus:integralGain = (1.8, 1.2, 0.6)",
        "rel nexus:inputs:camera = </lifter/Geometry/tilt_link>",
        f"rel nexus:inputs:joints = [{', '.join(f'</lifter/Physics/{name}>' for name in CHAIN)}]",
    ]
    return '#usda 1.0\n(\ndefaultPrim = "lifter"\nmetersPerUnit = 1\nupAxis = "Z"\n)\n' + prim(
        "Xform",
        "lifter",
        prim("Scope", "Controller", schemas=["NexusPx4API_1"]),
        prim("Scope", "Px4Sitl", *peer, schemas=["NexusPx4SitlAPI"]),
        prim("Scope", "Gimbal", *gimbal, schemas=["NexusGimbalControllerAPI"]),
        prim("Scope", "Geometry", frame, *links),
        prim("Scope", "Physics", *bearings, *joints),
    )


def test_it_flies_under_pid_by_its_motors_law_with_its_camera_level(tmp_path):
    vehicle = tmp_path / "lifter.usda"
    vehicle.write_text(lifter())
    options = {"waypoints": [(0, 0, 3), (8, -4, 3)], "set": {"mission.nexus:finalHold": 5}}
    with Sim(vehicle, scene="empty", controller="pid", **options) as sim:
        sim.run()
    frame, camera = (sim[f"vehicle/body/{name}"].history() for name in ("body_frd", "tilt_link"))
    assert_allclose(frame["position"][-1], (8, -4, 3), atol=0.03)
    leans = [np.hypot(*(FRD @ rotation(each["orientation"]))[:, :2, 2].T).max() for each in (frame, camera)]
    assert leans[1] < 0.01 < 0.2 < leans[0]

    def last(key, field):
        return np.ravel([sim[key.format(k)].history()[field][-1] for k in range(1, 5)])

    speed, constant = last("vehicle/joints/rotor_{}_joint", "qd"), RPM / ROTOR["kv"]
    thrust, current = ROTOR["ct"] * (speed * RPM) ** 2, last("vehicle/actuators/rotor_{}/current", "current")
    voltage = last("vehicle/commands/rotor_{}/voltage", "voltage")
    assert_allclose(thrust.sum(), MASS * G, rtol=2e-3)
    assert_allclose(constant * current, ROTOR["cd"] * thrust, rtol=5e-3)
    assert_allclose(voltage, constant * speed + ROTOR["resistance"] * current, rtol=1e-3)
