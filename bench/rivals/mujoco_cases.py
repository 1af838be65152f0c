"""MuJoCo's bare step, with no controller or sensors, on multirotors that hover above a plane. Times are in seconds."""

import math
import timeit
from typing import Any

import mujoco
import numpy as np

HEIGHT, TICKS, WORLDS, REPEATS = 2.0, 4000, 8, 8
# It hovers open loop, so all hangs on the vehicle's axis. Springs stand for the drives, as they cost it least.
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


def arm(joints: int) -> str:
    link = '<body pos="0 0 -0.03"><inertial pos="0 0 0" mass="0.015" diaginertia="1e-5 1e-5 1e-5"/>'
    hinges = (f'<joint pos="0 0 0.03" axis="{1 - i % 2} {i % 2} 0" {DRIVE}/>' for i in range(joints))
    return "".join(link + hinge for hinge in hinges) + "</body>" * joints


DESIGNS: dict[str, dict[str, Any]] = {
    "quad": {},
    "hexa": {"rotors": 6},
    "12 rotors": {"rotors": 12},
    "gimbal": {"carried": GIMBAL},
    "slung_load": {"beside": PARCEL, "tendons": ROPE},
    "20 joints": {"carried": arm(20)},
}


def multirotor(rotors: int = 4, carried: str = "", beside: str = "", tendons: str = "") -> Any:
    """Each rotor is a body on a hinge, and the limbs touch the ground alone, as ours do."""
    hubs, thrusts = "", ""
    for k in range(rotors):
        bearing = math.tau * (k + 0.5) / rotors
        hub = f"{0.225 * math.cos(bearing):.17f} {0.225 * math.sin(bearing):.17f} 0.04"
        hubs += f'<site name="hub{k}" pos="{hub}"/><body pos="{hub}"><joint/>'
        hubs += '<inertial pos="0 0 0" mass="0.035" diaginertia="2.4e-5 2.4e-5 4.5e-5"/></body>'
        thrusts += f'<motor site="hub{k}" gear="0 0 1 0 0 {(-1) ** k * 0.016}"/>'
    return mujoco.MjModel.from_xml_string(f"""<mujoco>
        <option timestep="0.004"/><default><geom conaffinity="0"/></default>
        <worldbody><geom type="plane" size="0 0 1" conaffinity="1"/>
          <body pos="0 0 {HEIGHT}"><freejoint/><geom type="box" size="0.11 0.11 0.05"/>
            <inertial pos="0 0 0" mass="1.36" diaginertia="0.011 0.012 0.019"/><site name="hook" pos="0 0 -0.05"/>
            {hubs}{carried}
          </body>{beside}
        </worldbody>{tendons}<actuator>{thrusts}</actuator></mujoco>""")


def first_tick() -> None:
    model = multirotor()
    mujoco.mj_step(model, mujoco.MjData(model))


def world_tick(design: str) -> float:
    """The quicker of many steps in one call, and of its own batched rollout."""
    from mujoco.rollout import rollout

    model, kind = multirotor(**DESIGNS[design]), mujoco.mjtState.mjSTATE_FULLPHYSICS
    data, hover = mujoco.MjData(model), -model.opt.gravity[2] * mujoco.mj_getTotalmass(model) / model.nu
    start = np.empty(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, start, kind)

    def hovering() -> None:
        mujoco.mj_resetData(model, data)
        data.ctrl = hover

    def check_hovered() -> None:
        assert math.isclose(data.qpos[2], HEIGHT, abs_tol=0.01), "the vehicle did not hover"

    stepped = timeit.repeat(lambda: mujoco.mj_step(model, data, TICKS), hovering, number=1, repeat=REPEATS)
    check_hovered()
    starts, controls = np.tile(start, (WORLDS, 1)), np.full((WORLDS, TICKS // WORLDS, model.nu), hover)
    states, _ = rollout(model, data, starts, controls)
    rolled = timeit.repeat(lambda: rollout(model, data, starts, controls, state=states), number=1, repeat=REPEATS)
    check_hovered()
    return min(stepped + rolled) / TICKS


def depth(xml: str, side: int) -> tuple[float, Any]:
    """A frame and its ranges, by rays. Its other depth images need OpenGL."""
    model = mujoco.MjModel.from_xml_string(xml)
    data, across = mujoco.MjData(model), (np.arange(side) - (side - 1) / 2) / (side / 2) * math.tan(math.pi / 8)
    mujoco.mj_forward(model, data)
    rays = np.stack(np.broadcast_arrays(1, -across, -across[:, None]), axis=-1)
    rays = (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).ravel()
    met, ranges = np.empty(side**2, np.int32), np.empty(side**2)

    def cast() -> None:
        mujoco.mj_multiRay(model, data, data.cam_xpos[0], rays, None, True, -1, met, ranges, None, side**2, 1000)

    return min(timeit.repeat(cast, number=1, repeat=3)), ranges.reshape(side, side).tolist()
