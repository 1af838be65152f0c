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
        (LaunchConfig.from_dict, {"runtime": {"seed": 1.5}}, "seed cannot be"),
        (LaunchConfig.from_dict, {"runtime": {"device": "tpu"}}, "cuda"),
        (LaunchConfig.from_dict, {"output": {"log": "perhaps"}}, "true or false"),
        (LaunchConfig.from_dict, {"runtime": 3}, "key: value|mapping"),
        (LaunchConfig.from_dict, {"worlds": 3}, "no place for `worlds`"),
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


def test_a_config_reads_a_file_as_a_launch_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/v.usda").touch()
    (tmp_path / "sub/l.yaml").write_text("vehicle: ./v.usda\nlayer: v.usda\npins: {a: b=c}\nruntime: {device: CPU}")
    config = LaunchConfig.from_yaml("sub/l.yaml")
    assert all((tmp_path / "sub/v.usda").samefile(path) for path in (config.vehicle, config.layer))
    assert (config.pins, config.runtime.device) == ({"a": "b=c"}, "cpu")
    (tmp_path / "v.usda").touch()
    with pytest.raises(ValueError, match="another in the working directory"):
        LaunchConfig.from_yaml("sub/l.yaml")
    defaults = Sim.from_config(LaunchConfig("quad", scene="empty")).plan()["launch"]
    assert defaults == Sim("quad", scene="empty").plan()["launch"]
