"""What a file says that a run can't honour is refused, and what changes no flight is not."""

import pytest

from usd_text import BODY, JOINT, MOTOR, ROTOR, SCENE, applying, over, write

SLIDES = """double3 xformOp:translate.timeSamples = { 0: (9, 0, 1), 24: (29, 0, 1) }
uniform token[] xformOpOrder = ["xformOp:translate"]
"""
BOX = over("/box", metadata=applying("PhysicsCollisionAPI"), specifier="def Cube")
REFUSED = {
    f"--at SECONDS:{SCENE}.nexus:wind=VALUE": over(
        SCENE, "float3 nexus:wind.timeSamples = { 0: (1, 0, 0), 9: (9, 0, 0) }"
    ),
    "nexus:efficiency is animated": over(
        MOTOR, "float nexus:efficiency = 1\nfloat nexus:efficiency.timeSamples = { 0: 1, 2: 0 }"
    ),
    "/empty/cart.xformOp:translate is animated": over("/empty/cart", SLIDES + BOX, specifier="def Xform"),
    "author newton:armature": over(JOINT, "float physxJoint:armature = 1", applying("PhysxJointAPI")),
    "author newton:damping": over(JOINT, "double mjc:damping = 1"),
    "apply NewtonMimicAPI": over(JOINT, metadata=applying("PhysxMimicJointAPI:rotZ")),
    "PhysxTriggerAPI": over(
        "/empty/gate", metadata=applying("PhysicsCollisionAPI", "PhysxTriggerAPI"), specifier="def Cube"
    ),
    "apply NewtonJointAPI": over(JOINT, "float newton:friction = 1"),
    "an `over` of the scene's root, /empty": over(
        "/Geo", metadata=applying("NexusSceneAPI"), specifier="def PhysicsScene"
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_it_is_refused_with_its_remedy(refusal, tmp_path, words):
    assert words in refusal("--layer", write(tmp_path / "layer.usda", REFUSED[words]))


def test_what_changes_no_flight_is_taken(fly, tmp_path):
    harmless = [
        over("/empty/cloud", SLIDES, specifier="def Sphere"),
        over(f"{BODY}/Imu", "float nexus:accNoise.timeSamples = { 0: 0.03, 9: 0.03 }"),
        over(
            JOINT,
            "float physxJoint:armature = 1\nfloat newton:armature = 0",
            applying("PhysxJointAPI", "NewtonJointAPI"),
        ),
    ]
    layers = [f"--layer={write(tmp_path / f'{number}.usda', text)}" for number, text in enumerate(harmless)]
    assert fly(*layers).stats["state_hash"] == fly().stats["state_hash"]


def test_a_fault_on_the_wrong_prim_is_pointed_to_the_right_one(refusal):
    assert f"did you mean {MOTOR}.nexus:efficiency?" in refusal("--at", f"1:{ROTOR}.nexus:efficiency=0")
