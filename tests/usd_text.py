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


def without_realism(vehicle):
    """A bundled vehicle with white noise alone, and with no battery, airframe drag or propeller radius."""

    def blocked(**names_by_type):
        lines = (f"{kind} nexus:{name} = None" for kind, names in names_by_type.items() for name in names.split())
        return "\n".join(lines)

    imu = " ".join(
        f"{side}{name}" for side in ("acc", "gyro") for name in ("TurnOnBias", "Drift", "DriftTime", "Resolution")
    )
    prims = {
        "Imu": blocked(float=f"{imu} gyroRange", float3="accScaleError gyroScaleError accVibration gyroVibration"),
        "Mag": blocked(float3="turnOnBias drift", float="range resolution"),
        "Baro": blocked(float="turnOnBias drift driftTime resolution"),
        "Gps": blocked(float3="noise velocityNoise drift", float="driftTime", double="delay"),
    }
    for number in range(1, {"quad": 4, "hexa": 6}[vehicle] + 1):
        prims[f"rotor_{number}"] = blocked(float="radius aeroPitch ctDensity")
    battery = blocked(int="cells", float="capacity internalResistance nominalVoltage avionicsPower")
    inside = [over(name, body) for name, body in prims.items()]
    inside += [over("battery", battery, 'delete apiSchemas = ["NexusBatteryAPI"]'), blocked(float3="dragArea")]
    return over(f"/{vehicle}/airframe", "\n".join(inside), 'delete apiSchemas = ["NexusDragAPI"]')
