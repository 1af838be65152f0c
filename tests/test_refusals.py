"""Every bad file, value or flag gets one message, which names it and the remedy."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import COMMAND
from usd_text import ASSETS, BODY, IMU, JOINT, MOTOR, ROTOR, SCENE, applying, over, write

MASS = f"{BODY}.physics:mass"
ROTORS = [f"{BODY}/rotor_{number}" for number in (1, 2, 3, 4)]


def check(message, name, remedy):
    """The name comes before a semicolon, and the remedy after it."""
    assert re.search(f"{re.escape(name)}.*; .*{re.escape(remedy)}", message), message


# fmt: off
LAYERS = {
    "over of no prim": (over(f"{BODY}/rotor1", "float nexus:ct = 1"), f"layer.usda: {BODY}/rotor1", ROTOR),
    "over of no prim in the scene": (over("/empty/PhysicScene"), "layer.usda: /empty/PhysicScene", SCENE),
    "schema": (over(IMU, metadata=applying("NexusIMUAPI")), f"{IMU}: there is no schema NexusIMUAPI", "NexusImuAPI"),
    "schema without API": (over(IMU, metadata=applying("NexusMag")), "NexusMag", "NexusMagAPI"),
    "schema's version": (over("/quad/Controller", metadata=applying("NexusPx4API")), "NexusPx4API", "NexusPx4API_1"),
    "schema of USD's": (over(IMU, metadata=applying("PhysicsColisionAPI")), "PhysicsColisionAPI", "CollisionAPI"),
    "schema in the scene": (over(SCENE, metadata=applying("NexusSeneAPI")), "NexusSeneAPI", "NexusSceneAPI"),
    "schema on the wrong prim": (over(BODY, metadata=applying("NexusImuAPI")), f"{BODY}: NexusImuAPI", "Sphere"),
    "schema as a type": (over(f"{BODY}/Imu2", specifier="def NexusImuAPI"), "NexusImuAPI", "apiSchemas"),
    "type as a schema": (over(IMU, metadata=applying("PhysicsFixedJoint")), IMU, "def PhysicsFixedJoint"),
    "joint's type": (over(JOINT, specifier="def PhysicsRevoluteJiont"), "RevoluteJiont", "PhysicsRevoluteJoint"),
    "joint's type, bare": (over(JOINT, specifier="def RevoluteJoint"), JOINT, "PhysicsRevoluteJoint"),
    "actuator's type": (over(MOTOR, specifier="def NewtonActuater"), "NewtonActuater", "NewtonActuator"),
    "group's type": (over(f"{BODY}/arm_1", specifier="def Xfrom"), "Xfrom", "Xform"),
    "type in the scene": (over(SCENE, specifier="def PhysicsSene"), "PhysicsSene", "PhysicsScene"),
    "type that is not simulated": (over("/quad/gear", specifier="def PhysicsGearbox"), "PhysicsGearbox", "deactivate"),
    "nexus attribute": (over(IMU, "float nexus:accelNoise = 1"), f"{IMU}.nexus:accelNoise", "nexus:accNoise"),
    "physics attribute": (over(BODY, "float physics:mas = 1"), f"{BODY}.physics:mas", "physics:mass"),
    "newton attribute": (over(MOTOR, "float newton:velocityLimt = 1"), "velocityLimt", "newton:velocityLimit"),
    "attribute in the scene": (over(SCENE, "float nexus:temprature = 1"), "nexus:temprature", "nexus:temperature"),
    "physics in the scene": (over(SCENE, "float physics:gravityMagnitud = 1"), SCENE, "physics:gravityMagnitude"),
    "namespace": (over(ROTOR, "float nexsus:ct = 1"), f"{ROTOR}.nexsus:ct", "nexus:ct"),
    "namespace in the scene": (over(SCENE, "float nexsu:temperature = 1"), "nexsu:temperature", "nexus:temperature"),
    "no namespace": (over(BODY, "float mass = 1"), f"{BODY}.mass", "physics:mass"),
    "shape's size": (over(f"{BODY}/shell_collider", "double raduis = 1"), "shell_collider.raduis", "radius"),
    "mass with no schema": (over(f"{BODY}/battery", "float physics:mass = 1"), "battery.physics:mass", "MassAPI"),
    "text for a number": (over(ROTOR, 'string nexus:ct = "1"'), f"{ROTOR}.nexus:ct", "float"),
    "NaN": (over(ROTOR, "float nexus:ct = nan"), f"{ROTOR}.nexus:ct", "finite"),
    "loose body": (over("/quad/box", "", applying("PhysicsRigidBodyAPI"), "def Cube"), "/quad/box", "FixedJoint"),
    "no motor": (over(MOTOR, metadata="active = false"), ROTOR, "NewtonActuator"),
    "no origin": (over(SCENE, "double3 nexus:geodeticOrigin = None"), "nexus:geodeticOrigin", "latitude"),
    "syntax": ('over "quad" {\n    float x = = 1\n}\n', "layer.usda:3", "correct that line"),
    "missing sublayer": ("(subLayers = [@./gone.usda@])", "gone.usda", "layer.usda"),
    "missing reference": (over("/quad/x", "", "references = @./gone.usda@", "def"), "gone.usda", "layer.usda"),
    "broken sublayer": ("(subLayers = [@./broken.usda@])", "broken.usda:4", "correct that line"),
    "broken reference": (over("/empty/x", "", "references = @./broken.usda@", "def"), "broken.usda:4", "that line"),
}

SETS = [
    (f"{MASS}=-1", "physics:mass is -1", "positive"),
    (f"{MASS}=10", "/quad: the vehicle can't lift itself", "lower physics:mass"),
    (f"{MASS}=1,5", f'{MASS}: "1,5"', "one number, such as 1.5"),
    (f"{MASS}=1.5kg", f'{MASS}: "1.5kg"', "one number"),
    (f"{ROTOR}.nexus:ct=-1", f"{ROTOR}.nexus:ct: -1", "0 or more"),
    (f"{IMU}.nexus:gyroNoise=-0.1", f"{IMU}.nexus:gyroNoise", "0 or more"),
    (f"{BODY}/Mag.nexus:noise=0,-1,0", "Mag.nexus:noise", "0 or more"),
    (f"{BODY}.physics:diagonalInertia=1,1,3", "physics:diagonalInertia is impossible", "sum of the other two"),
    (f"{BODY}.physics:diagonalInertia=1,1", "physics:diagonalInertia", "3 numbers"),
    (f"{BODY}/Gps.nexus:fixType=99", "Gps.nexus:fixType: 99", "0 to 8"),
    (f"{BODY}/Gps.nexus:fixType=2.5", "Gps.nexus:fixType: 2.5", "whole"),
    (f"{SCENE}.nexus:geodeticOrigin=200,0,0", "nexus:geodeticOrigin: (200, 0, 0)", "latitude within 90"),
    (f"{ROTOR}.nexus:channel=-1", f"{ROTOR}.nexus:channel: -1", "0 to 63"),
    (f"{ROTOR}.nexus:channel=1", "has channel 1 too", "a channel of its own"),
    (f"{JOINT}.physics:localPos0=0.1651,-0.1591,0.042", f"{JOINT}: its frames miss", "within 5 mm"),
    (f"{JOINT}.physics:body0=/quad/gone", "/quad/gone", "aim it at a body"),
    ("/quad.nexus:bodyAxes=ENU", "nexus:bodyAxes", '"FRD" or "FLU"'),
    ("/quad/Guidance.nexus:repeat=yes", "nexus:repeat", "true or false"),
    ("/quad/Guidance.nexus:waypoints=1,2", "nexus:waypoints", "[(0, 0, 2), (3, 0, 2)]"),
    ("/quad/Estimator.nexus:inputs:pose=/quad/gone", "nexus:inputs:pose", "target a prim"),
    ("/quad/airfram.physics:mass=1", "/quad/airfram", BODY),
    (f"{BODY}.mass=1", f"{BODY}.mass", "physics:mass"),
    (f"{BODY}.nexus:ct=1", f"{BODY}.nexus:ct", "NexusPropellerAPI"),
    (f"{ROTOR}.xformOp:translate=0,0,0", "xformOp:translate", "--layer"),
    ("mass=1", "--set mass=1", "/prim/path.attribute=VALUE"),
]

FLAGS = [
    *((["--set", text], name, remedy) for text, name, remedy in SETS),
    (["--vary", f"{MASS}=2:1"], MASS, "lower end first"),
    (["--vary", f"{MASS}=0:1"], MASS, "above 0"),
    (["--vary", f"{MASS}=1,2"], MASS, "LOW:HIGH"),
    (["--vary", f"{MASS}=1:2", "--vary", f"{MASS}=1:3"], MASS, "one range"),
    (["--vary", f"{BODY}.physics:mas=1:2"], "physics:mas", "physics:mass"),
    (["--vary", f"{BODY}.physics:centerOfMass=0,0:1,1"], "physics:centerOfMass", "X,Y,Z"),
    (["--vary", f"{BODY}.physics:diagonalInertia=1,1,3:1,1,4"], "impossible", "sum of the other two"),
    (["--vary", f"{ROTOR}.nexus:channel=0:1"], "nexus:channel", "--set"),
    (["--controller", "lqr"], "--controller lqr", "pid"),
    (["--waypoint", "0,0,-1"], "(0, 0, -1)", "z points up"),
    (["--start", "0,0,-1"], "--start with Z = -1", "from 0"),
    (["--dt", "0"], "--dt 0", "1e-06 to 0.1"),
    (["--substeps", "0"], "--substeps 0", "1 to 100"),
    (["--worlds", "0"], "--worlds 0", "from 1"),
    (["--first-world", "-1"], "--first-world -1", "from 0"),
    (["--lanes", "4"], "--lanes 4", "1, 8 or 16"),
    (["--rtf", "1e12"], "--rtf 1e+12", "from 0"),
    (["--controls", "gone.csv"], "gone.csv", "check the path"),
    (["--controls", "gone.csv", "--waypoint", "0,0,1"], "--controls", "--waypoint"),
    (["--layer", "gone.usda"], "gone.usda", "check the path"),
    (["--model", "quad.nxmodel"], "--model", "drop --vehicle"),
]
# fmt: on


@pytest.mark.parametrize("case", LAYERS)
def test_a_bad_layer(refusal, tmp_path, case):
    text, name, remedy = LAYERS[case]
    write(tmp_path / "broken.usda", '\n\ndef "x" { ] }\n')
    check(refusal("--layer", write(tmp_path / "layer.usda", text)), name, remedy)


@pytest.mark.parametrize(("words", "name", "remedy"), FLAGS, ids=[" ".join(row[0]) for row in FLAGS])
def test_a_bad_flag(refusal, tmp_path, words, name, remedy):
    check(refusal(*words, cwd=tmp_path), name, remedy)


def test_a_bad_vehicle_or_scene(refusal, tmp_path):
    (tmp_path / "drone.urdf").write_text("<robot/>")
    check(refusal(vehicle="quadd"), "--vehicle quadd", "quad, hexa")
    check(refusal(scene="field"), "--scene field", "empty, slalom")
    check(refusal(vehicle="drone.urdf", cwd=tmp_path), "drone.urdf: is not a USD file", ".usda")
    check(refusal(vehicle=ASSETS / "scenes/empty.usda", scene=ASSETS / "vehicles/quad.usda"), "empty.usda", "swap")


@pytest.mark.parametrize(("text", "name", "remedy"), [("", "is empty", "#usda"), ("#usda 1.0\r\r", "CR alone", "LF")])
def test_a_badly_saved_file(refusal, tmp_path, text, name, remedy):
    (tmp_path / "layer.usda").write_bytes(text.encode())
    check(refusal("--layer", tmp_path / "layer.usda"), name, remedy)


def test_a_weightless_vehicle(refusal, tmp_path):
    body = over("/drone/body", "float physics:mass = 0", applying("PhysicsRigidBodyAPI", "PhysicsMassAPI"), "def Xform")
    vehicle = write(tmp_path / "drone.usda", body.replace("over", "def Xform"))
    check(refusal("--controller", "pid", vehicle=vehicle), "/drone", "physics:mass")


def test_rotors_with_no_thrust(refusal):
    check(refusal(*(f"--set={rotor}.nexus:ct=0" for rotor in ROTORS)), "lift", "nexus:ct")


def test_what_is_no_mistake_changes_nothing(fly, tmp_path):
    """Other tools' schemas, types and attributes pass, and a layer can block a typo that it cannot remove."""
    typos = write(
        tmp_path / "typos.usda", over(ROTOR, "float nexsus:ct = 1\nfloat nexus:tc = 1\nfloat physics:mas = 1")
    )
    blocks = write(tmp_path / "blocks.usda", typos.read_text().partition("\n")[2].replace("= 1", "= None"))
    foreign = 'float physxRigidBody:linearDamping = 0\ncustom string isaac:name = "base"\ncustom int serial = 7'
    foreign += '\ndef OmniGraph "graph" {}'
    others = write(tmp_path / "others.usda", over(BODY, foreign, applying("PhysxRigidBodyAPI", "NexusWindAPI")))
    layered = fly("--layer", typos, "--layer", blocks, "--layer", others)
    assert layered.stats["state_hash"] == fly().stats["state_hash"]


def test_a_joint_frame_may_miss_by_a_millimetre(fly):
    assert fly("--set", f"{JOINT}.physics:localPos0=0.1601,-0.1591,0.042").stats["ending"] == "finished"


def test_every_row_of_the_registry_is_a_schema_that_openusd_knows(nexus, tmp_path):
    rows = re.findall(r"^## (\S+)$", nexus("schemas").stdout, re.M)
    assert {"NexusImuAPI", "PhysicsMassAPI", "NewtonActuator"} <= set(rows)
    assert nexus("schemas", "--plugin", tmp_path).returncode == 0
    prefix = Path(COMMAND).parents[1]  # of a build tree, or of an environment
    newton = [*prefix.glob("nexus_uav/schemas/newton"), *prefix.glob("lib/*/*-packages/nexus_uav/schemas/newton")][0]
    script = f"""
from pxr import Plug, Usd
Plug.Registry().RegisterPlugins({[str(tmp_path), str(newton)]})
known = Usd.SchemaRegistry()
print([n for n in {[*rows, "NexusNoSuchAPI"]}
       if not (known.FindAppliedAPIPrimDefinition(n) or known.FindConcretePrimDefinition(n))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['NexusNoSuchAPI']\n"


def test_a_vehicle_with_no_controller(refusal, tmp_path):
    layer = write(tmp_path / "layer.usda", over("/quad/Controller", metadata="active = false"))
    check(refusal("--layer", layer, controller=None), "quad.usda", "--controller pid")
