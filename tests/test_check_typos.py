"""`nexus check` names every misspelt name at once."""

from nexus_uav import check_vehicle
from usd_text import BODY, applying, over, write


def errors(path, body):
    report = check_vehicle("quad", layer=write(path, over(BODY, body)))
    return [each["message"] for each in report["findings"] if each["fatal"]]


def test_each_misspelt_attribute(tmp_path):
    body = over("Imu", "float nexus:gyroNoize = 1\nfloat nexus:accNoize = 1") + over("Baro", "float nexus:noize = 1")
    meant = sorted(message.rpartition(" ")[2] for message in errors(tmp_path / "layer.usda", body))
    assert meant == ["nexus:accNoise?", "nexus:gyroNoise?", "nexus:noise?"]


def test_each_misspelt_schema_and_not_its_attributes(tmp_path):
    body = "".join(
        over(f"Second{kind}", "float nexus:rate = 5", applying(f"Nexus{kind}Api"), "def Sphere")
        for kind in ("Imu", "Gps")
    )
    meant = [message.rpartition(" ")[2] for message in errors(tmp_path / "layer.usda", body)]
    assert meant == ["NexusImuAPI?", "NexusGpsAPI?"]
