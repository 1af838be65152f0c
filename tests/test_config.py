"""Catalog and LaunchConfig."""

import pytest

from nexus_uav import Catalog, LaunchConfig, Sim

HASH = "0" * 64


def test_a_catalog_writes_its_references_out(tmp_path):
    path = tmp_path / "catalog.yaml"
    text = f"""assets: {{base: https://assets.example}}
vehicles:
  a: {{usd: {{name: a, sha256: {HASH}}}}}
  b: {{base: a, layers: [heavy.usda]}}
scenes:
  yard: {{usd: yard.usda, start: [1, 2, 3]}}
"""
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    catalog = Catalog.from_yaml(path)
    usd = catalog.vehicles["a"].usd
    assert (usd.url, usd.filename) == (f"{catalog.assets.base}/assets/usd/vehicles/a-{HASH}.usdz", "a.usdz")
    assert catalog.vehicles["b"].layers[0].path == str(tmp_path / "heavy.usda")
    assert catalog.scenes["yard"].start == (1, 2, 3)
    same = {"assets": {"base": "https://assets.example"}, "vehicles": {"a": {"usd": {"name": "a", "sha256": HASH}}}}
    assert Catalog.from_dict(same).vehicles["a"] == catalog.vehicles["a"]
    assert Catalog.from_dict({}) == Catalog()


@pytest.mark.parametrize(
    ("read", "data", "words"),
    [
        (Catalog.from_dict, {"defaults": {}}, "^Catalog.from_dict:1: a catalog has no `defaults`"),
        (Catalog.from_dict, {"vehicle": {}}, "vehicles"),
        (Catalog.from_dict, {"scenes": {"a": {"usd": {"url": "file:a.usda", "sha256": "12"}}}}, "SHA-256"),
        (LaunchConfig.from_dict, {"vehicl": "a"}, "vehicle"),
        (LaunchConfig.from_dict, {"runtime": {"seed": 1.5}}, "runtime: seed"),
        (LaunchConfig.from_dict, {"runtime": {"device": "tpu"}}, "cuda"),
        (LaunchConfig.from_dict, {"output": {"log": "perhaps"}}, "no bool"),
        (LaunchConfig.from_dict, {"runtime": 3}, "no mapping"),
    ],
)
def test_mistakes_are_named(read, data, words):
    with pytest.raises(ValueError, match=words):
        read(data)


def test_a_launch_file_flies(tmp_path):
    path = tmp_path / "launch.yaml"
    path.write_text("vehicle: hexa\nruntime:\n  dt: 2e-3\n  max_steps: 5\n  clean: false\noutput:\n")
    config = LaunchConfig.from_yaml(path).set_scene("empty")
    assert config == LaunchConfig.from_dict(
        {"vehicle": "hexa", "scene": "empty", "runtime": {"dt": 0.002, "max_steps": 5}}
    )
    with Sim.from_config(config.set_vehicle("quad"), controller="pid") as sim:
        sim.run()
    assert (sim.time, sim.receipt["vehicle"]) == (0.01, "quad")
    with pytest.raises(FileNotFoundError):
        LaunchConfig.from_yaml(tmp_path / "missing.yaml")
