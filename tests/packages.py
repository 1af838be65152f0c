"""Installs users' packages for a test, as pip lays them out, in a folder that the test puts on Python's path."""

import importlib
import json
import shutil
import textwrap
import tomllib

from usd_text import ASSETS, applying, over, write

EXAMPLES = ASSETS.parent / "examples"
NO_AUTOPILOT = over("/quad", "".join(over(name, metadata="active = false") for name in ("Controller", "Px4Sitl")))


def schema(role=None, body="", on="Scope", **info):
    return {"role": role, "body": body, "apiSchemaCanOnlyApplyTo": [on], **info}


def prim(path, name, body="", kind="Scope"):
    return over(path, body, applying(name), f"def {kind}")


def write_plugin(folder, schemas):
    types, classes = {}, "#usda 1.0\n"
    for name, about in schemas.items():
        role = f'apiSchemas = ["Nexus{about["role"]}RoleAPI"]' if about["role"] else ""
        classes += f'class "{name}" ({role}) {{\n{about["body"]}\n}}\n'
        types[f"Usd{name}"] = {"alias": {"UsdSchemaBase": name}, "schemaKind": "singleApplyAPI", **about}
    folder.mkdir(exist_ok=True)
    (folder / "generatedSchema.usda").write_text(classes)
    (folder / "plugInfo.json").write_text(json.dumps({"Plugins": [{"Name": folder.name, "Info": {"Types": types}}]}))


class Site:
    def __init__(self, folder):
        self.folder, self.layers = folder, 0

    def install(self, name, schemas, code="", entries=None):
        """With no `entries`, each schema maps to the class of its name less API."""
        write_plugin(self.folder / name, schemas)
        (self.folder / name / "__init__.py").write_text(textwrap.dedent(code))
        self.list_entries(name, {key: f"{name}:{key[:-3]}" for key in schemas} if entries is None else entries)

    def install_example(self, name):
        shutil.copytree(EXAMPLES / name / "src" / name, self.folder / name)
        project = tomllib.loads((EXAMPLES / name / "pyproject.toml").read_text())["project"]
        self.list_entries(name, project["entry-points"]["nexus.registry"])

    def list_entries(self, name, entries):
        info = self.folder / f"{name}-1.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        rows = "".join(f"{key} = {value}\n" for key, value in entries.items())
        (info / "entry_points.txt").write_text(f"[nexus.registry]\n{rows}")
        importlib.invalidate_caches()

    def layer(self, *parts):
        """Each part goes in a sublayer, as a file can name a prim only once."""
        sublayers = ", ".join(f"@{self._write(part)}@" for part in parts)
        return self._write(f"(subLayers = [{sublayers}])")

    def _write(self, text):
        self.layers += 1
        return write(self.folder / f"layer{self.layers}.usda", text)
