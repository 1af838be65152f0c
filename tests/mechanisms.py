"""Describes a jointed vehicle once, and flies it in nexus and in MuJoCo. PYTEST_DONT_REWRITE

Places are in the vehicle frame at the authored pose, in SI units with radians; quaternions are (w, x, y, z).
"""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from plant import DT, degrees_between, rotation, usd_rotation
from vehicles import BODY, RPM, G, mass_lines, prim, rotor_prims, text, turn, write_stage, z_onto

UNTURNED = (1, 0, 0, 0)
AXES = np.eye(3)


@dataclass
class Link:
    """A body, and the joint that it hangs on. Its centre of mass is its origin."""

    name: str
    mass: float
    inertia: tuple
    at: tuple = (0, 0, 0)
    parent: str | None = None
    kind: str = "Revolute"
    anchor: tuple = (0, 0, 0)
    axis: int = 2
    frame: tuple = UNTURNED  # the joint's on physics:body0
    orient: tuple = UNTURNED
    start: float = 0  # the joint's authored coordinate
    reverse: bool = False  # it is physics:body0
    rate: tuple | None = None
    velocity: tuple | None = None
    limits: tuple | None = None
    cone: float | None = None
    drive: dict = field(default_factory=dict)
    newton: dict = field(default_factory=dict)
    mimic: tuple | None = None  # the leader's name, an offset and a ratio
    rotors: list = field(default_factory=list)
    lines: tuple = ()
    joint_lines: tuple = ()


@dataclass
class Tether:
    name: str
    ends: tuple  # two names, or None for the world
    points: tuple
    longest: float
    shortest: float = -1


def times(a, b):
    product = np.zeros(4)
    mujoco.mju_mulQuat(product, np.array(a, float), np.array(b, float))
    return product


def inverse(q):
    return np.multiply(q, (1, -1, -1, -1))


def words(values):
    return " ".join(map(str, np.ravel(values)))


# ---- USD ----


def joint_side(side, link, point, frame=UNTURNED):
    if link is None:
        return [f"point3f physics:localPos{side} = {text(point)}"]
    return [
        f"rel physics:body{side} = </vehicle/{link.name}>",
        f"point3f physics:localPos{side} = {text(np.subtract(point, link.at) @ usd_rotation(link.orient))}",
        f"quatf physics:localRot{side} = {text(times(inverse(link.orient), frame))}",
    ]


def joint_values(link, name):
    unit = 1 if link.kind == "Prismatic" else np.degrees(1)
    scale = dict.fromkeys(("targetPosition", "targetVelocity", "velocityLimit"), unit)
    scale |= dict.fromkeys(("stiffness", "damping", "limitStiffness", "limitDamping"), 1 / unit)
    values = {f"drive:{name}:physics:{key}": value * scale.get(key, 1) for key, value in link.drive.items()}
    values |= {f"newton:{key}": value * scale.get(key, 1) for key, value in link.newton.items()}
    if link.limits:
        values |= {"physics:lowerLimit": link.limits[0] * unit, "physics:upperLimit": link.limits[1] * unit}
    if link.cone:
        values |= {f"physics:coneAngle{i}Limit": link.cone * unit for i in range(2)}
    if link.mimic:
        values |= {"newton:mimicCoef0": link.mimic[1] * unit, "newton:mimicCoef1": link.mimic[2]}
    return [f"float {key} = {text(value)}" for key, value in values.items()]


def joint_prim(link, parent):
    first, second = (link, parent) if link.reverse else (parent, link)
    slide = usd_rotation(link.frame)[:, link.axis] * link.start * (link.kind == "Prismatic")
    turned = times(link.frame, turn(AXES[link.axis], np.degrees(link.start) * (link.kind != "Prismatic")))
    name = "linear" if link.kind == "Prismatic" else "angular"
    lines = [*joint_side(0, first, link.anchor - slide, link.frame), *joint_side(1, second, link.anchor, turned)]
    lines += [f'uniform token physics:axis = "{"XYZ"[link.axis]}"', *joint_values(link, name), *link.joint_lines]
    schemas = ["NewtonJointAPI", f"PhysicsDriveAPI:{name}"]
    if link.mimic:
        lines.append(f"rel newton:mimicJoint = </vehicle/{link.mimic[0]}_joint>")
        schemas.append("NewtonMimicAPI")
    return prim(f"Physics{link.kind}Joint", f"{link.name}_joint", *lines, schemas=schemas)


def body_prim(link):
    velocities = {"velocity": link.velocity, "angularVelocity": None if link.rate is None else np.degrees(link.rate)}
    lines = [
        f"vector3f physics:{name} = {text(value @ usd_rotation(link.orient))}"
        for name, value in velocities.items()
        if value is not None
    ]
    lines += [*mass_lines(link.mass, link.inertia, (0, 0, 0)), *link.lines]
    schemas = [*BODY, "PhysicsArticulationRootAPI"] if link.name == "base" else BODY
    return prim("Xform", link.name, *lines, schemas=schemas, at=link.at, orient=link.orient)


def all_rotors(links):
    return [(link, rotor) for link in links for rotor in link.rotors]


def write_mechanism(path, links, tethers=()):
    named = {link.name: link for link in links}
    prims = [body_prim(link) for link in links] + [joint_prim(a, named[a.parent]) for a in links if a.parent]
    for i, (link, rotor) in enumerate(all_rotors(links)):
        body, _, motor = rotor_prims(i, rotor)
        lines = [*joint_side(0, link, rotor.position, z_onto(rotor.axis)), f"rel physics:body1 = </vehicle/rotor{i}>"]
        lines += ['uniform token physics:axis = "Z"']
        losses = Link("", 0, (), newton=getattr(rotor, "newton", {}))
        schemas = ["NewtonJointAPI"] if losses.newton else []
        prims += [
            body,
            prim("PhysicsRevoluteJoint", f"joint{i}", *lines, *joint_values(losses, ""), schemas=schemas),
            motor,
        ]
    for tether in tethers:
        lines = [line for i in range(2) for line in joint_side(i, named.get(tether.ends[i]), tether.points[i])]
        lines += [f"float physics:minDistance = {tether.shortest}", f"float physics:maxDistance = {tether.longest}"]
        prims.append(prim("PhysicsDistanceJoint", tether.name, *lines))
    return write_stage(path, *prims)


# ---- MuJoCo ----


def losses_of(newton):
    names = {"armature": "armature", "damping": "damping", "friction": "frictionloss"}
    return " ".join(f'{names[key]}="{value}"' for key, value in newton.items() if key in names)


def inertial(at, orient, mass, inertia):
    return f'<inertial pos="{words(at)}" quat="{words(orient)}" mass="{mass}" diaginertia="{words(inertia)}"/>'


def mujoco_joint(link):
    if link.parent is None:
        return f'<freejoint name="{link.name}"/>'
    kind = {"Revolute": "hinge", "Prismatic": "slide", "Spherical": "ball"}[link.kind]
    axis = usd_rotation(link.frame)[:, link.axis] * (-1 if link.reverse else 1)
    more = f'range="{words(link.limits)}"' if link.limits else f'range="0 {link.cone}"' if link.cone else ""
    return (
        f'<joint name="{link.name}" type="{kind}" pos="{words(link.anchor)}" axis="{words(axis)}" '
        f'ref="{link.start * (kind != "ball")}" {more} {losses_of(link.newton)}/>'
    )


def mujoco_body(link, links, tethers):
    """Every body's frame is the vehicle's."""
    inside = [inertial(link.at, link.orient, link.mass, link.inertia), mujoco_joint(link), sites(link.name, tethers)]
    for i, (owner, r) in enumerate(all_rotors(links)):
        disc = inertial((0, 0, 0), UNTURNED, r.mass, r.inertia * np.array([0.5, 0.5, 1]))
        hinge = f'<joint name="rotor{i}" {losses_of(getattr(r, "newton", {}))}/>'
        if owner is link:
            inside += [
                f'<body name="rotor{i}" pos="{words(r.position)}" quat="{words(z_onto(r.axis))}">{disc}{hinge}</body>'
            ]
    inside += [mujoco_body(child, links, tethers) for child in links if child.parent == link.name]
    start = "" if link.parent else 'pos="0 0 100" quat="0 1 0 0"'
    return f'<body name="{link.name}" {start}>{"".join(inside)}</body>'


def sites(name, tethers):
    ends = [(f"{t.name}{i}", t.points[i]) for t in tethers for i in range(2) if t.ends[i] == name]
    return "".join(f'<site name="{site}" pos="{words(point)}"/>' for site, point in ends)


def mujoco_drive(link):
    k, d, q, qd = (link.drive.get(key, 0) for key in ("stiffness", "damping", "targetPosition", "targetVelocity"))
    cap = f'forcerange="{-link.drive["maxForce"]} {link.drive["maxForce"]}"' if "maxForce" in link.drive else ""
    return f'<general joint="{link.name}" biastype="affine" biasprm="{k * q + d * qd} {-k} {-d}" {cap}/>'


def mujoco_model(links, tethers, step, gravity):
    """Its constraints are as hard as the step allows."""
    named = {link.name: link for link in links}
    ref, imp = f"{2 * step} 8", "0.999 0.999 0.001"
    hard = f'solreflimit="{ref}" solimplimit="{imp}"'
    bodies = "".join(mujoco_body(link, links, tethers) for link in links if link.parent is None)
    tendons = "".join(
        f'<spatial range="{max(t.shortest - 1e-6, 0)} {t.longest}" {hard}>'
        f'<site site="{t.name}0"/><site site="{t.name}1"/></spatial>'
        for t in tethers
    )
    mimics = "".join(
        f'<joint joint1="{a.name}" joint2="{a.mimic[0]}" solref="{ref}" solimp="{imp}" '
        f'polycoef="{a.mimic[1] + a.mimic[2] * named[a.mimic[0]].start - a.start} {a.mimic[2]} 0 0 0"/>'
        for a in links
        if a.mimic
    )
    return mujoco.MjModel.from_xml_string(f"""<mujoco><compiler angle="radian"/>
        <option timestep="{step}" gravity="0 0 {-gravity}" integrator="implicit"/>
        <default><joint {hard} solreffriction="{ref}" solimpfriction="{imp}"/></default>
        <worldbody><frame pos="0 0 100" quat="0 1 0 0">{sites(None, tethers)}</frame>{bodies}</worldbody>
        <tendon>{tendons}</tendon><equality>{mimics}</equality>
        <actuator>{"".join(mujoco_drive(link) for link in links if link.drive)}</actuator></mujoco>""")


def set_moving(model, data, links):
    """Solves for the speeds that give each link its authored velocities, parents first."""
    mujoco.mj_forward(model, data)
    for link in links:
        jacobian, dofs = np.zeros((6, model.nv)), model.dof_jntid == model.joint(link.name).id
        mujoco.mj_jacBodyCom(model, data, jacobian[:3], jacobian[3:], model.body(link.name).id)
        given = [v is not None for v in (link.velocity, link.rate) for _ in range(3)]
        wanted = np.hstack(
            [np.multiply((0, 0, 0) if v is None else v, (1, -1, -1)) for v in (link.velocity, link.rate)]
        )
        rows = given if link.parent else [True] * 6
        data.qvel[dofs] = np.linalg.lstsq(jacobian[rows][:, dofs], (wanted - jacobian @ data.qvel)[rows])[0]


def apply_rotors(data, rotors, commands):
    """The laws of the ESC, the motor and the propeller, for `rotors` as arrays by attribute."""
    bodies, speed = rotors["body"], data.qvel[rotors["dof"]]
    axis = data.xmat[bodies, 2::3]
    thrust = rotors["ct"] * (speed * RPM) ** 2
    data.xfrc_applied[bodies, :3] = axis * (-np.sign(rotors["axis"][:, 2]) * thrust)[:, None]
    data.xfrc_applied[bodies, 3:] = -axis * (rotors["cd"] * thrust)[:, None]
    target = commands * rotors["top_speed"]
    wanted = rotors["kd"] * (target - speed) + rotors["cd"] * rotors["ct"] * (target * RPM) ** 2
    low, high = (rotors["stall_torque"] * (way - speed / rotors["top_speed"]) for way in (-1, 1))
    data.qfrc_applied[rotors["dof"]] = np.clip(
        wanted, np.maximum(low, -rotors["max_torque"]), np.minimum(high, rotors["max_torque"])
    )


def fly_in_mujoco(links, tethers, commands, steps, gravity=G):
    """Gives each link's position and orientation at each tick."""
    model = mujoco_model(links, tethers, DT / steps, gravity)
    data = mujoco.MjData(model)
    set_moving(model, data, links)
    each = [rotor for _, rotor in all_rotors(links)]
    rotors = {
        name: np.array([getattr(r, name) for r in each]) for name in (each[0].__dataclass_fields__ if each else ())
    }
    rotors["body"] = [model.body(f"rotor{i}").id for i in range(len(each))]
    rotors["dof"] = [model.joint(f"rotor{i}").dofadr[0] for i in range(len(each))]
    bodies, rows = [model.body(link.name) for link in links], []
    for row in commands:
        mujoco.mj_kinematics(model, data)
        rows.append([[*data.xipos[b.id], *np.roll(times(data.xquat[b.id], b.iquat), -1)] for b in bodies])
        for _ in range(steps if each else 0):
            mujoco.mj_step1(model, data)
            apply_rotors(data, rotors, row)
            mujoco.mj_step2(model, data)
        if not each:
            mujoco.mj_step(model, data, steps)
    return np.array(rows)


def misses(flight, links, poses):
    """The worst of any link at any tick, in m and degrees."""
    bodies = [flight[f"vehicle/body/{link.name}"] for link in links]
    metres = max(np.linalg.norm(body["position"] - poses[:, i, :3], axis=1).max() for i, body in enumerate(bodies))
    return np.array(
        [metres, max(degrees_between(b["orientation"], poses[:, i, 3:]).max() for i, b in enumerate(bodies))]
    )


def totals(flight, links):
    """Kinetic energy, momentum, and angular momentum about the centre of mass, at each tick."""
    parts = [(link.name, link.mass, link.inertia) for link in links]
    parts += [(f"rotor{i}", r.mass, r.inertia * np.array([0.5, 0.5, 1])) for i, (_, r) in enumerate(all_rotors(links))]
    bodies = [flight[f"vehicle/body/{name}"] for name, _, _ in parts]
    mass, inertia = np.array([p[1] for p in parts])[:, None, None], np.array([p[2] for p in parts])[:, None]
    place, velocity, rate = (
        np.array([b[key] for b in bodies], float) for key in ("position", "linear_velocity", "angular_velocity")
    )
    axes = rotation([b["orientation"] for b in bodies])
    spin = np.einsum("btij,btj->bti", axes, inertia * np.einsum("btji,btj->bti", axes, rate))
    arm = place - (mass * place).sum(0) / mass.sum()
    energy = (mass * velocity**2 + spin * rate).sum((0, 2)) / 2
    return energy, (mass * velocity).sum(0), (spin + np.cross(arm, mass * velocity)).sum(0)
