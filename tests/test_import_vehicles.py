"""`nexus import` of URDF, SDF and USD drones."""

import math
import os
import time

import numpy as np
import pytest
from pxr import Usd, UsdGeom

import px4_rig
from data_sheets import TRIP, convert
from nexus_uav import Sim, check_vehicle

real_px4 = px4_rig.real_px4
CORNERS = [(0.2, -0.2, "ccw"), (-0.2, 0.2, "ccw"), (0.2, 0.2, "cw"), (-0.2, -0.2, "cw")]
PROP = """<link name="prop{i}"><inertial><mass value="0.02"/><inertia ixx="2e-5" iyy="2e-5" izz="4e-5"/></inertial>
<visual><geometry><cylinder radius="0.12" length="0.004"/></geometry></visual></link>
<joint name="spin{i}" type="continuous"><parent link="base"/><child link="prop{i}"/>
<origin xyz="{x} {y} 0.03"/><axis xyz="0 0 1"/></joint>"""
URDF = f"""<?xml version="1.0"?>
<robot name="r"><material name="red"><color rgba="1 0 0 1"/></material>
<link name="base"><inertial><origin xyz="0.01 0 0" rpy="0.1 0.2 0.3"/><mass value="1.2"/>
<inertia ixx="0.012" ixy="0.001" ixz="0" iyy="0.015" iyz="0" izz="0.022"/></inertial>
<visual name='a "b" &lt;c&gt;'><geometry><box size="0.2 0.1 0.05"/></geometry><material name="red"/></visual>
<collision><geometry><box size="0.3 0.3 0.2"/></geometry></collision></link>
<link name="1 boom"><inertial><origin xyz="0.04 0 0.01"/><mass value="0.1"/>
<inertia ixx="1e-4" ixy="0" ixz="0" iyy="2e-4" iyz="0" izz="2.5e-4"/></inertial></link>
<joint name="tilt" type="revolute"><parent link="base"/><child link="1 boom"/>
<origin xyz="0.05 0 -0.03" rpy="0.3 0 1"/><axis xyz="0 1 0"/><limit lower="-0.5" upper="0.25" effort="2"/>
<dynamics damping="0.02"/></joint>
{"".join(PROP.format(i=i, x=x, y=y) for i, (x, y, _) in enumerate(reversed(CORNERS)))}
</robot>""".replace('iyy="2e-5"', 'ixy="0" ixz="0" iyz="0" iyy="2e-5"')
ROTOR = """<link name="r{i}"><pose relative_to="deck">{x} {y} 0 0 0 0</pose><inertial><mass>0.02</mass>
<inertia><ixx>2e-5</ixx><iyy>2e-5</iyy><izz>4e-5</izz></inertia></inertial></link>
<joint name="j{i}" type="revolute"><parent>base</parent><child>r{i}</child><axis><xyz>0 0 1</xyz></axis></joint>
<plugin filename="gz-sim-multicopter-motor-model-system" name="m"><linkName>r{i}</linkName>
<turningDirection>{spin}</turningDirection><maxRotVelocity>1000</maxRotVelocity><motorConstant>1e-5</motorConstant>
<momentConstant>0.02</momentConstant><motorNumber>{i}</motorNumber>
<timeConstantUp>0.04</timeConstantUp><timeConstantDown>0.04</timeConstantDown></plugin>"""
FRAME = f"""<link name="base"><inertial><mass>1.5</mass>
<inertia><ixx>0.02</ixx><iyy>0.02</iyy><izz>0.035</izz></inertia></inertial>
<collision name="c"><geometry><box><size>0.3 0.3 0.2</size></box></geometry></collision>
<sensor name="air" type="air_pressure"><update_rate>25</update_rate>
<air_pressure><pressure><noise type="gaussian"><stddev>4</stddev></noise></pressure></air_pressure></sensor>
<sensor name="touch" type="contact"/></link>
<frame name="deck" attached_to="base"><pose>0 0 0.05 0 0 0</pose></frame>
{"".join(ROTOR.format(i=i, x=x, y=y, spin=spin) for i, (x, y, spin) in enumerate(CORNERS))}"""
RANGER = """<link name="case"><inertial><pose>0.1 0 0 0 0 0</pose><mass>0.02</mass></inertial>
<sensor name="down" type="gpu_lidar" gz:x="1"><lidar><scan><horizontal><samples>1</samples></horizontal></scan>
<range><min>0.01</min><max>50</max></range></lidar></sensor></link>"""
WHOLE = """<include merge="true"><uri>model://frame</uri></include>
<include><uri>model://ranger</uri><name>eye</name>
<pose relative_to="deck" degrees="true">0.1 0 0 0 90 0</pose></include>
<joint name="mount" type="fixed"><parent>deck</parent><child>eye::case</child></joint>"""


def model(folder, name, body):
    (folder / name).mkdir()
    (folder / name / "model.config").write_text('<model><sdf version="1.9">it.sdf</sdf></model>')
    (folder / name / "it.sdf").write_text(f'<sdf version="1.9"><model name="{name}">{body}</model></sdf>')
    return folder / name


def imported(source, folder, **flags):
    told = convert(source, folder / "out.usda", **flags)
    assert told.code == 0, told.out + told.error
    return folder / "out.usda", check_vehicle(folder / "out.usda")["vehicle"], told.out


def assert_flies(fly, path, controller="pid"):
    flight = fly(*TRIP, "--max-steps", 30000, "--record", vehicle=path, controller=controller)
    assert flight.stats["final_position"][:2] == pytest.approx((10, -6), abs=0.1 if controller else 1.5)
    return flight


def test_a_urdf_weighs_and_hangs_as_in_mujoco(tmp_path, fly):
    mujoco = pytest.importorskip("mujoco")
    (tmp_path / "r.urdf").write_text(URDF)
    path, vehicle, told = imported(tmp_path / "r.urdf", tmp_path, thrust_to_weight=3)
    theirs = mujoco.MjModel.from_xml_string(
        URDF.replace('<material name="red"><', '<mujoco><compiler fusestatic="false"/></mujoco><material name="red"><')
    )
    data = mujoco.MjData(theirs)
    mujoco.mj_forward(theirs, data)
    stage = Usd.Stage.Open(str(path))
    for name, ours in ("base", "base"), ("1 boom", "_1_boom"):
        prim, body = stage.GetPrimAtPath(f"/out/{ours}"), data.body(name)
        origin = UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(0).ExtractTranslation()
        assert np.add(origin, prim.GetAttribute("physics:centerOfMass").Get()) == pytest.approx(body.xipos, abs=1e-6)
        axes = np.array(
            [prim.GetAttribute("physics:principalAxes").Get().Transform(each) for each in np.eye(3).tolist()]
        )
        tensor, turn = (
            axes.T @ np.diag(prim.GetAttribute("physics:diagonalInertia").Get()) @ axes,
            body.ximat.reshape(3, 3),
        )
        assert tensor == pytest.approx(turn @ np.diag(theirs.body(name).inertia) @ turn.T, abs=1e-7)
    tilt = stage.GetPrimAtPath("/out/Physics/tilt")
    assert list(tilt.GetAttribute("physics:localRot0").Get().Transform((0, 0, 1))) == pytest.approx(
        data.joint("tilt").xaxis, abs=1e-6
    )
    assert (vehicle["mass"], vehicle["thrust_to_weight"]) == pytest.approx((1.38, 3), rel=0.002)
    assert [each["prim"][-1] for each in vehicle["rotors"]] == list("3210")
    assert vehicle["rotors"][0]["radius"] == pytest.approx(0.12)
    assert "channels and spins are those of PX4's quad-x" in told
    drawn = stage.GetPrimAtPath("/out/base/a_b_c_")
    assert (drawn.GetDisplayName(), drawn.GetAttribute("primvars:displayColor").Get()) == ('a "b" <c>', [(1, 0, 0)])
    angle = assert_flies(fly, path)["vehicle/joints/tilt"]["q"].ravel()
    assert angle[-1] == pytest.approx(0.25, abs=0.01)  # it has sunk to its limit
    # Against its damper alone, it sinks at its weight's torque over the damping.
    torque = np.cross(data.body("1 boom").xipos - data.joint("tilt").xanchor, [0, 0, -0.981]) @ data.joint("tilt").xaxis
    still = fly("--controls", write_idle(tmp_path), "--record", vehicle=path)["vehicle/joints/tilt"]
    assert still["qd"].ravel()[20] == pytest.approx(torque / 0.02, rel=0.1)


def write_idle(folder):
    (folder / "idle.csv").write_text("t,u0,u1,u2,u3\n0,0,0,0,0\n0.2,0,0,0,0\n")
    return folder / "idle.csv"


def test_an_sdf_follows_its_includes_frames_sensors_and_motors(tmp_path, fly):
    model(tmp_path, "frame", FRAME), model(tmp_path, "ranger", RANGER)
    path, vehicle, told = imported(model(tmp_path, "whole", WHOLE), tmp_path)
    assert vehicle["mass"] == pytest.approx(1.6)
    assert vehicle["centre_of_mass"] == pytest.approx([0.002 / 1.6, 0, -(0.08 * 0.05 - 0.02 * 0.05) / 1.6], abs=1e-7)
    assert vehicle["thrust_to_weight"] == pytest.approx(40 / 1.6 / 9.81)
    assert (vehicle["layout"], vehicle["in_order"]) == ("quad-x", True)
    assert "sensors of the type contact: touch" in told
    flight = assert_flies(fly, path)
    assert np.diff(np.unique(flight["vehicle/sensors/air/baro"]["time"]))[0] == pytest.approx(0.04)
    assert Usd.Stage.Open(str(path)).GetAttributeAtPath("/out/base/air.nexus:noise").Get() == pytest.approx(0.04)
    assert flight["vehicle/sensors/down/range"]["distance"][0] == pytest.approx(0.15, abs=0.002)
    hover = math.sqrt(1.6 * 9.81 / 4 / 1e-5) / 1000
    rows = [(0, hover), (1, 1.02 * hover), (1.5, 1.02 * hover)]
    (tmp_path / "step.csv").write_text("t,u0,u1,u2,u3\n" + "".join(f"{t},{u},{u},{u},{u}\n" for t, u in rows))
    step = fly("--controls", tmp_path / "step.csv", "--start", "0,0,50", "--dt", 0.001, "--record", vehicle=path)
    speed = step["vehicle/joints/j0"]["qd"].ravel() / (1000 * hover)
    assert (speed[1040] - 1) / 0.02 == pytest.approx(1 - 1 / math.e, abs=0.03)


def test_cameras_and_lidars_look_where_gazebos_do(tmp_path):
    sensors = """<sensor name="eye" type="depth_camera"><pose>0 0 0.9 0 0.5 0</pose><update_rate>10</update_rate>
    <camera><horizontal_fov>1</horizontal_fov><image><width>33</width><height>21</height></image></camera></sensor>
    <sensor name="fan" type="gpu_lidar"><pose>0 0 0.9 0 0 0</pose><ray><range><min>0.1</min><max>9</max></range><scan>
    <horizontal><samples>4</samples><min_angle>-0.5235988</min_angle><max_angle>1.0471976</max_angle></horizontal>
    <vertical><samples>2</samples><min_angle>-0.4</min_angle><max_angle>-0.3</max_angle></vertical></scan></ray></sensor>"""
    path, _, _ = imported(model(tmp_path, "m", FRAME.replace("</link>", sensors + "</link>", 1)), tmp_path)
    assert "Slows each flight:\n" in path.read_text()
    assert "`active = false`: eye, fan" in path.read_text()
    with Sim(vehicle=path, scene="empty", controller="pid") as sim:
        depth, points = sim.frames("camera").read().depth, sim.frames("lidar").read().points
    below = 10 / (16.5 / math.tan(0.5))  # the slope of the last row's rays. The drawn ground is 1.02 m down
    assert depth[[10, 20], 16] == pytest.approx(
        1.02 / (math.sin(0.5) + np.array([0, below]) * math.cos(0.5)), rel=0.002
    )
    bearings = np.degrees(np.arctan2(points[:, 1], points[:, 0]))
    assert sorted(bearings) == pytest.approx([-30, -30, 0, 0, 30, 30, 60, 60], abs=0.01)
    assert np.hypot(*points[:, :2].T).max() == pytest.approx(1.02 / math.tan(0.3), rel=0.002)


def test_an_imu_with_no_noise_gets_some(tmp_path):
    path, _, _ = imported(
        model(tmp_path, "m", FRAME.replace("</link>", '<sensor name="bare" type="imu"/></link>', 1)), tmp_path
    )
    assert "calls a sensor stale: bare" in path.read_text()
    (imu,) = [each for each in Sim(path, scene="empty").plan()["declarations"] if each["prim"].endswith("/bare")]
    assert min(imu["values"]["nexus:accNoise"], imu["values"]["nexus:gyroNoise"]) > 0


def test_a_gimbal_is_held_and_px4_does_not_read_its_imu(tmp_path, fly):
    arm = """<link name="{0}"><inertial><pose>0.05 0 0 0 0 0</pose><mass>0.05</mass></inertial>
    <sensor name="{0}_imu" type="imu"/></link>
    <joint name="{0}_tilt" type="revolute"><parent>base</parent><child>{0}</child>
    <axis><xyz>0 1 0</xyz>{1}</axis></joint>"""
    mimic = '<mimic joint="a_tilt"><multiplier>-2</multiplier><offset>0.1</offset></mimic>'
    held = '<plugin name="gz::sim::systems::JointPositionController"><joint_name>a_tilt</joint_name></plugin>'
    path, _, told = imported(
        model(tmp_path, "m", arm.format("a", "") + arm.format("b", mimic) + FRAME + held), tmp_path
    )
    assert "PX4 reads the first: Imu" in told
    target = "/out/Physics/a_tilt.drive:angular:physics:targetPosition=30"
    flight = fly("--start", "0,0,9", "--max-steps", 1500, "--at", f"1:{target}", "--record", vehicle=path)
    leader, follower = (flight[f"vehicle/joints/{name}_tilt"]["q"][-1].item() for name in "ab")
    assert leader == pytest.approx(math.radians(30), abs=0.02)
    assert follower == pytest.approx(0.1 - 2 * leader, abs=0.01)


def test_flags_give_what_a_file_lacks(tmp_path, fly):
    (tmp_path / "bare.urdf").write_text('<robot name="r"><link name="body"/></robot>')
    assert "add --mass" in convert(tmp_path / "bare.urdf", tmp_path / "out.usda").error
    assert "add --arm" in convert(tmp_path / "bare.urdf", tmp_path / "out.usda", mass=2).error
    path, vehicle, _ = imported(tmp_path / "bare.urdf", tmp_path, mass=2, arm=0.3, layout="hexa", kv=900, cells=4)
    assert (vehicle["layout"], vehicle["mass"]) == ("hexa-x", pytest.approx(2))
    assert_flies(fly, path)


def test_a_usd_drone_gets_a_layer(tmp_path, fly):
    """Y is up, and its unit is the centimetre."""
    rotor = """def Cylinder "fan{i}" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) {{
        uniform token axis = "Y"; double radius = 10; double height = 0.05
        double3 xformOp:translate = ({x}, 4, {z}); uniform token[] xformOpOrder = ["xformOp:translate"]; }}
    def PhysicsRevoluteJoint "j{i}" (apiSchemas = ["PhysicsDriveAPI:angular"]) {{
        rel physics:body0 = </d/body>; rel physics:body1 = </d/fan{i}>; uniform token physics:axis = "Y"
        point3f physics:localPos0 = ({x}, 4, {z}); float drive:angular:physics:damping = 5; }}
    """
    rotors = "".join(rotor.format(i=i, x=100 * x, z=-100 * y) for i, (x, y, _) in enumerate(CORNERS[::-1]))
    (tmp_path / "d.usda").write_text(
        '#usda 1.0\n(defaultPrim = "d"; upAxis = "Y"; metersPerUnit = 0.01)\ndef Xform "d" {\n'
        'def Cube "body" (apiSchemas = ["PhysicsRigidBodyAPI", "PhysicsCollisionAPI"]) { double size = 12; }\n'
        + rotors
        + "}"
    )
    path, vehicle, told = imported(tmp_path / "d.usda", tmp_path, thrust_to_weight=3)
    assert (vehicle["layout"], vehicle["in_order"]) == ("quad-x", True)
    assert (vehicle["thrust_to_weight"], vehicle["rotors"][0]["radius"]) == pytest.approx((3, 0.1), rel=0.005)
    assert "drives and limits" in told
    assert_flies(fly, path)
    assert "Nexus propellers already" in convert(path, tmp_path / "again.usda").error


BOMB = '<!DOCTYPE r [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;&a;">]><robot name="&b;"/>'
FAR = '<mesh filename="https://models.invalid/a.stl"/>'


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.urdf", BOMB, "XML entities"),
        ("a.urdf", "<robot>" + "<a>" * 10**5, "nests them"),
        ("a.urdf", "<robot><link></robot>", "line 1"),
        ("a.urdf", '<robot><xacro:include filename="x"/></robot>', "xacro a.urdf > robot.urdf"),
        ("a.urdf.xacro", "", "expand it first"),
        ("a.urdf", URDF.replace('"1.2"', '"1,2"'), 'a.urdf:3: "1,2"'),
        ("a.urdf", URDF.replace('"revolute"', '"planar"'), "planar joint"),
        ("a.urdf", URDF.replace('<child link="prop0"', '<child link="prop1"'), "closes a loop"),
        ("a.urdf", URDF.replace('<box size="0.3 0.3 0.2"/>', FAR), "not on this machine"),
        ("a.sdf", '<sdf><model name="a"><include><uri>./a.sdf</uri></include></model></sdf>', "includes itself"),
        ("a.sdf", '<sdf><model name="a"><include><uri>model://b</uri></include></model></sdf>', "--path"),
        ("a.sdf", '<sdf><model name="a"><link name="l"><pose relative_to="l"/></link></model></sdf>', "of itself"),
        ("a.sdf", '<sdf><world name="w"/></sdf>', "it is a world"),
        ("a.usda", "#usda 1.0\ndef {", "a.usda:2: cannot be parsed"),
        ("a.sdf", f'<sdf><model name="a">{FRAME.replace("0.05 0 0 0", "0.05 0 1.57 0")}</model></sdf>', "push upward"),
        ("a.step", "", "no kind of file"),
        ("a.usda", "#usda 1.0\n", "upright revolute joints"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_converted_is_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    told = convert(tmp_path / name, tmp_path / "out.usda")
    assert (told.code, told.error.count("\n")) == (1, 1)
    assert words in told.error
    assert [each.name for each in tmp_path.iterdir()] == [name]


def test_endless_input_is_refused_quickly(tmp_path):
    for level in range(30):
        model(tmp_path, f"m{level}", f"<include><uri>model://m{level + 1}</uri></include>" * 2 * (level < 29))
    with (tmp_path / "huge.urdf").open("w") as file:
        file.truncate(1 << 33)
    os.mkfifo(tmp_path / "pipe.sdf")
    start = time.process_time()
    for name, words in ("m0", "models within models"), ("huge.urdf", "over 16 MiB"), ("pipe.sdf", "no plain file"):
        assert words in convert(tmp_path / name, tmp_path / "out.usda").error
    assert time.process_time() - start < 2


def test_a_vehicle_that_cannot_fly_is_written_with_its_mistakes(tmp_path):
    (tmp_path / "a.urdf").write_text(URDF.replace('izz="0.022"', 'izz="0.22"'))
    told = convert(tmp_path / "a.urdf", tmp_path / "out.usda")
    assert told.code == 1
    assert "/out/base: physics:diagonalInertia is impossible" in told.out
    assert (tmp_path / "out.usda").exists()


@pytest.mark.hands_over
@pytest.mark.parametrize("controller", ["pid", None])
def test_the_x500_is_as_its_file_implies(shared, nexus, fly, tmp_path, request, controller):
    pytest.importorskip("collada")
    if not controller:
        request.getfixturevalue("real_px4")
    done = nexus("import", shared / "data/models/gazebo/x500", "-o", tmp_path / "x500.usda")
    assert done.returncode == 0, done.stderr
    assert "NXP-HGD-CF.dae" in done.stdout
    assert "2.064 kg" in assert_flies(fly, tmp_path / "x500.usda", controller).done.stdout
    hover = fly("--start", "0,0,10", "--max-steps", 2500, "--record", vehicle=tmp_path / "x500.usda")
    for rotor in range(4):
        assert hover[f"vehicle/joints/rotor_{rotor}_joint"]["qd"][-1] == pytest.approx(769, abs=1)


@pytest.mark.parametrize(
    ("source", "mass", "ratio"), [("models/urdf/cf2x.urdf", 0.027, 2.25), ("usd/pegasus/iris.usd", 1.628, 2.5)]
)
def test_the_crazyflie_and_the_iris_fly(shared, fly, tmp_path, source, mass, ratio):
    pytest.importorskip("collada")
    path, vehicle, _ = imported(shared / "data" / source, tmp_path)
    assert (vehicle["mass"], vehicle["thrust_to_weight"]) == pytest.approx((mass, ratio), rel=0.002)
    assert (vehicle["layout"], vehicle["in_order"]) == ("quad-x", True)
    assert_flies(fly, path)
