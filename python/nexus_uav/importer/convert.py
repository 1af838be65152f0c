"""One import, from the files' paths to the model file."""

import gc
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pxr import Plug, Usd

from .checks import check
from .compose import Composed
from .errors import Refusal, Status
from .files import Files, file_of, fingerprint
from .flatten import flatten
from .installed import Installed
from .model_file import ModelFile
from .values import is_simulated

if TYPE_CHECKING:
    from .visuals import Visuals

ATTEMPTS = 4
SEEING_TYPES = ("Camera", "OmniLidar")


def register_schemas(package: Path) -> list[Path]:
    """Returns the files that give schemas' fallbacks."""
    if re.search("[*\udc80-\udcff]", str(package)):  # it takes a * for a pattern, and then finds nothing
        cause = "OpenUSD loads no schemas from a path that holds a * or is not UTF-8"
        raise Refusal(package, cause, "install nexus elsewhere", Status.SYSTEM)
    newton = [package / "schemas/newton" / name for name in ("plugInfo.json", "generatedSchema.usda")]
    for path in newton:
        if not path.is_file():
            raise Refusal(path, "is missing", "install nexus again", Status.SYSTEM)
    registry = Plug.Registry()
    registry.RegisterPlugins(str(newton[0]))
    plugins = map(registry.GetPluginWithName, ("usdGeom", "usdPhysics"))
    return newton + [Path(plugin.resourcePath, "generatedSchema.usda") for plugin in plugins]


def known_schemas() -> list[str]:
    """API schemas and prim types."""
    types = Plug.Registry().GetAllDerivedTypes(Usd.SchemaBase)
    namers = (Usd.SchemaRegistry.GetAPISchemaTypeName, Usd.SchemaRegistry.GetConcreteSchemaTypeName)
    return sorted(filter(None, (name_of(each) for each in types for name_of in namers)))


class Import:
    def __init__(
        self, vehicle: str, scene: str, layers: Sequence[str], start: Sequence[float] | None, found_late: Sequence[str]
    ) -> None:
        self.files = Files()
        for path in found_late:
            self.files.preload(path)
        self.vehicle, self.scene = Composed(self.files, vehicle, layers), Composed(self.files, scene, layers)
        self.vehicle.leave_to(self.scene)
        self.scene.leave_to(self.vehicle)
        check(self.vehicle, self.scene, self.files)
        self.model = ModelFile(f"{vehicle}, {scene}")
        visuals = self._visuals()
        self.index: dict[str, object] = {
            "vehicle": flatten(self.vehicle, self.model, visuals.add_to_vehicle if visuals else None),
            "scene": flatten(self.scene, self.model, visuals.add_to_scene if visuals else None, start or (0, 0, 0)),
        }
        if visuals:
            self.index["visuals"] = visuals.index()
        if start:
            self.index["scene_start"] = start

        self.uses = [(vehicle, "vehicle"), (scene, "scene"), *((layer, "layer") for layer in layers)]
        used = [*self.vehicle.stage.GetUsedLayers(), *self.scene.stage.GetUsedLayers()]
        dependencies = {file_of(layer.identifier) for layer in used if not layer.anonymous} - {vehicle, scene, *layers}
        dependencies |= visuals.textures.files if visuals else set()
        self.uses += [(path, "dependency") for path in sorted(dependencies)]

    def _visuals(self) -> "Visuals | None":
        """A vehicle that sees nothing pays nothing for looks, and one with a lidar alone needs no textures."""
        seeing = (prim for prim in self.vehicle.prims() if prim.GetTypeName() in SEEING_TYPES and is_simulated(prim))
        types = {prim.GetTypeName() for prim in seeing}
        if not types:
            return None
        from .visuals import Visuals

        return Visuals(self.model, self.files, textured="Camera" in types)


def convert(
    output: str,
    vehicle: str,
    scene: str,
    layers: Sequence[str],
    start: Sequence[float] | None,
    plugins: Sequence[str],
    package: Path,
) -> None:
    tool_paths = sorted(package.glob("importer/*.py")) + register_schemas(package)
    tools = [(str(path), "tool", fingerprint(str(path)).sha256) for path in tool_paths]
    installed = Installed(plugins)
    tools += [(path, "tool", sha256) for path, sha256 in installed.tools.items()]
    unsure: list[str] = []
    for _ in range(ATTEMPTS):
        done = Import(vehicle, scene, layers, start, unsure)
        # A file may have been edited meanwhile, or be named by an expression and so not have been hashed in time.
        changed = [path for path, _ in done.uses if not done.files.is_unchanged(file_of(path))]
        if not changed:
            sources = [(path, use, done.files.fingerprints[file_of(path)].sha256) for path, use in done.uses]
            index = {"sources": sources, "tools": tools, "schemas": known_schemas(), **done.index}
            done.model.write(output, index | installed.index(done.model))
            return
        unsure += changed
        del done
        gc.collect()  # OpenUSD reads a layer afresh only once nothing holds it
    raise Refusal(unsure[-1], "keeps changing while it is read", "run again once it is saved")
