"""Where the files that a model names are, on this machine. Nothing is fetched."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from .markup import read_xml, text
from .notes import Refusal

SEARCH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH")


class Finder:
    def __init__(self, folders: Iterable[str]) -> None:
        self.folders = [Path(folder) for folder in folders]
        if lost := [folder for folder in self.folders if not folder.is_dir()]:
            raise Refusal(f"--path {lost[0]}", "there is no such folder", "name one that holds models or packages")
        self.folders += [Path(each) for name in SEARCH_VARIABLES for each in os.getenv(name, "").split(":") if each]

    def _candidates(self, uri: str, source: Path) -> list[Path]:
        scheme, _, rest = uri.replace("\\", "/").rpartition("://")
        if scheme in ("", "file"):
            return [source.parent / rest]
        if fuel := re.search(r"/models/([^/]+)(?:/(?:\d+|tip)/files(/.*))?", rest) if "http" in scheme else None:
            rest = unquote(fuel[1] + (fuel[2] or ""))  # a copy of it may be here
        elif scheme not in ("model", "package"):
            return []
        above = list(source.absolute().parents)
        found = [folder / share / rest for folder in self.folders + above for share in ("", "share")]
        # A package's folder is often renamed, as by unpacking an archive.
        name, _, inside = rest.partition("/")
        manifests = (folder / each for folder in above for each in ("package.xml", "model.config"))
        own = next(filter(Path.is_file, manifests), None)
        return found + ([own.parent / inside] if own and inside and text(read_xml(own), "name") == name else [])

    def find(self, uri: str, source: Path) -> Path | None:
        """A file, or a model's folder."""
        for path in self._candidates(uri, source):
            if any(map(os.path.isfile, (path, path / "model.config", path / "model.sdf"))):
                return path
        return None


def model_file(path: Path) -> Path:
    """The file that a Gazebo model's folder or model.config stands for; any other is itself."""
    config = path / "model.config" if path.is_dir() else path
    if config.name != "model.config":
        return path
    if path.is_dir() and not config.exists():
        if (path / "model.sdf").exists():
            return path / "model.sdf"
        raise Refusal(path, "this folder has no model.config", "name the URDF, SDF, mesh or USD file")
    files = read_xml(config).findall("sdf")
    if not files:
        raise Refusal(config, "it names no <sdf> file", "name that file itself")
    newest = max(files, key=lambda each: [int(part) for part in re.findall(r"\d{1,9}", text(each, "@version"))])
    return config.parent / text(newest, "")
