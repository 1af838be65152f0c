"""Writes small layers for tests."""

from pathlib import Path

ASSETS = Path(__file__).resolve().parents[1] / "assets"
BODY = "/quad/airframe"
ROTOR = "/quad/airframe/rotor_1"
IMU = "/quad/airframe/Imu"
JOINT = "/quad/Physics/rotor_1_joint"
MOTOR = "/quad/Physics/rotor_1_motor"
SCENE = "/empty/PhysicsScene"


def over(path, body="", metadata="", specifier="over"):
    """Opinions on one prim. A specifier such as `def Xform` adds the prim, or changes its type."""
    *parents, name = path.strip("/").split("/")
    text = f'{specifier} "{name}" ({metadata}) {{\n{body}\n}}\n'
    for parent in reversed(parents):
        text = f'over "{parent}" {{\n{text}}}\n'
    return text


def applying(*schemas):
    return f"prepend apiSchemas = {list(schemas)}"


def write(path, text):
    path.write_text(f"#usda 1.0\n{text}", encoding="utf-8")
    return path
