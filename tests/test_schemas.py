"""The schema plugin, as OpenUSD reads it, and the reference page."""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[1] / "docs/schemas.md"

# USD builds its schema registry once a process, so this runs in a new one.
DESCRIBE = """
import json, sys
from pxr import Plug, Tf, Usd

[plugin] = [found for found in Plug.Registry().RegisterPlugins(sys.argv[1:]) if found.name == "nexus"]
registry, stage, schemas = Usd.SchemaRegistry(), Usd.Stage.CreateInMemory(), {}
for type_name in plugin.metadata["Types"]:
    info = registry.FindSchemaInfo(Tf.Type.FindByName(type_name))
    prim = stage.DefinePrim("/" + type_name)
    assert info.kind == Usd.SchemaKind.SingleApplyAPI and prim.ApplyAPI(info.identifier)
    schemas[info.identifier] = {
        "family": [info.family, info.version],
        "applied": prim.GetAppliedSchemas(),
        "takers": [kind for kind in ("Sphere", "Xform", "Scope")
                   if stage.DefinePrim("/" + kind, kind).CanApplyAPI(info.identifier)],
        "inputs": [relationship.GetName() for relationship in prim.GetRelationships()],
        "attributes": {
            attribute.GetName(): {
                "type": str(attribute.GetTypeName()),
                "default": attribute.Get(),
                "doc": attribute.GetDocumentation(),
                "tokens": attribute.GetMetadata("allowedTokens"),
            }
            for attribute in prim.GetAttributes()
        },
    }
print(json.dumps(schemas, default=list))
"""


@pytest.fixture
def schemas(nexus, tmp_path):
    folder = tmp_path / "new/plugin"
    assert nexus("schemas", "--plugin", str(folder)).returncode == 0
    done = subprocess.run(
        [sys.executable, "-c", DESCRIBE, folder, newton_plugin(tmp_path)], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def newton_plugin(tmp_path):
    """Declares the one schema of Newton's that ours build in."""
    folder = tmp_path / "newton"
    folder.mkdir()
    site = {"alias": {"UsdSchemaBase": "NewtonSiteAPI"}, "bases": ["UsdAPISchemaBase"], "schemaKind": "singleApplyAPI"}
    plugin = {"Name": "newton", "Type": "resource", "ResourcePath": ".", "Info": {"Types": {"Site": site}}}
    (folder / "plugInfo.json").write_text(json.dumps({"Plugins": [plugin]}))
    (folder / "generatedSchema.usda").write_text('#usda 1.0\nclass "NewtonSiteAPI" {\n}\n')
    return folder


def test_usd_gives_the_released_schemas(schemas):
    imu = schemas["NexusImuAPI"]
    assert imu["applied"] == ["NexusImuAPI", "NexusSensorRoleAPI", "NewtonSiteAPI"]
    assert imu["takers"] == ["Sphere"]
    assert imu["attributes"]["nexus:accNoise"]["default"] == pytest.approx(0.02)
    assert schemas["NexusMagAPI"]["attributes"]["nexus:noise"]["default"] == pytest.approx([0.02, 0.02, 0.03])
    assert schemas["NexusGpsAPI"]["attributes"]["nexus:fixType"]["default"] == 3
    assert schemas["NexusEscAPI"]["applied"] == ["NexusEscAPI", "NexusCommandRoleAPI"]
    assert "nexus:inputs:controls" in schemas["NexusEscAPI"]["inputs"]
    assert schemas["NexusSceneAPI"]["applied"] == ["NexusSceneAPI"]
    assert schemas["NexusSceneAPI"]["attributes"]["nexus:magneticField"]["default"] is None
    for name, schema in schemas.items():
        family, _, version = name.partition("_")
        assert schema["family"] == [family, int(version or 0)]


def spelled_value(text):
    words = {"*auto*": None, "*required*": None, "true": True, "false": False}
    return words[text] if text in words else ast.literal_eval(text.replace("inf", "1e999"))


def test_the_page_and_the_plugin_agree(nexus, schemas):
    sections = dict(section.split("\n", 1) for section in nexus("schemas").stdout.split("\n## ")[1:])
    ours = {name for name in sections if name.startswith("Nexus")}
    assert ours == {name for name in schemas if not name.endswith("RoleAPI")}
    for name in ours:
        attributes = schemas[name]["attributes"]
        rows = re.findall(r"^\| `(.+?)` \| `(.+?)` \| (.+?) \| .*? \| (.*?) \| (?:yes|no) \|", sections[name], re.M)
        assert {row[0] for row in rows} == set(attributes)
        for attribute, kind, default, allowed in rows:
            read = attributes[attribute]
            assert read["type"] == kind
            assert read["default"] == pytest.approx(spelled_value(default)), attribute
            assert (read["tokens"] or []) == re.findall("`(.+?)`", allowed)
            assert read["doc"]


def test_the_page_is_current(nexus):
    assert PAGE.read_text(encoding="utf-8") == nexus("schemas").stdout, "run: nexus schemas > docs/schemas.md"


def test_a_folder_that_cannot_be_made_is_named(nexus, tmp_path):
    (tmp_path / "file").touch()
    done = nexus("schemas", "--plugin", str(tmp_path / "file"))
    assert done.returncode == 1
    assert done.stderr.startswith(f"nexus: {tmp_path / 'file'}: ")
