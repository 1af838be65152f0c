"""Where installed packages lie. It runs none of their code.

As a program, it prints the packages' catalogs for src/launch/catalog/packages.c.
"""

import importlib.machinery
import importlib.util
import json
import os
import site
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

CATALOG_GROUP = "nexus.catalog"
CATALOG_FILE = "nexus.catalog.yaml"


def search_folders() -> list[str]:
    """Where this Python looks for packages when it is not isolated, as the importer is."""
    named = [folder for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(folder)]
    own = [site.getusersitepackages()] if sys.base_prefix in site.PREFIXES else []
    # JSON can't name a folder in a home that is not UTF-8, and a user who installed nothing there loses nothing.
    own = [folder for folder in own if folder.encode(errors="ignore").decode() == folder or os.path.isdir(folder)]
    return list(dict.fromkeys(map(os.path.normpath, [*named, *own, *sys.path])))


def entry_point_files(folders: Sequence[str], group: str) -> Iterator[Path]:
    """As src/model/sites.c finds them."""
    for folder in map(Path, folders):
        for path in sorted([*folder.glob("*.dist-info/entry_points.txt"), *folder.glob("*.egg-info/entry_points.txt")]):
            if os.access(path, os.R_OK) and group.encode() in path.read_bytes():
                yield path


def package_roots(name: str, folders: Sequence[str]) -> list[Path]:
    """The folders of a top-level package, or the one that holds a lone module."""
    spec = importlib.machinery.PathFinder.find_spec(name, list(folders))
    if not (spec and spec.origin) and name.isidentifier():  # an editable install has a finder of its own
        spec = importlib.util.find_spec(name) or spec
    if spec and spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(spec.origin).parent] if spec and spec.origin else []


def _changed(path: str | Path) -> int:
    return os.stat(path).st_ctime_ns if os.path.exists(path) else -1


def _catalogs_of(listing: Path, folders: Sequence[str], watched: dict[str, int]) -> Iterator[dict[str, str]]:
    """Each has its `path`, or a `fault`."""
    from importlib.metadata import PathDistribution  # slow to import, and most installs have no use for it

    try:
        points = PathDistribution(listing.parent).entry_points.select(group=CATALOG_GROUP)
    except (TypeError, ValueError):
        yield {"fault": f"{listing}: a line of it is not NAME = MODULE; correct it, or uninstall that package"}
        return
    for point in points:
        package, *inside = point.value.partition(":")[0].strip().split(".")
        modules = [root.joinpath(*inside) for root in package_roots(package, folders)]
        places = [(module if module.is_dir() else module.parent) / CATALOG_FILE for module in modules]
        watched |= {str(place): _changed(place) for place in places}
        found = next(filter(Path.is_file, places), None)
        fault = (
            f"{listing}: its {CATALOG_GROUP} entry names {point.value}, whose folder holds no {CATALOG_FILE}; "
            "add that file to the package, or uninstall it"
        )
        yield {"path": str(found.parent.resolve() / CATALOG_FILE)} if found else {"fault": fault}


def catalog_index() -> dict[str, object]:
    """The catalogs, and the files and folders whose change would outdate that list."""
    folders = search_folders()
    watched = {folder: _changed(folder) for folder in folders}
    catalogs: dict[object, dict[str, str]] = {}
    for listing in entry_point_files(folders, CATALOG_GROUP):
        watched[str(listing)] = _changed(listing)
        for entry in _catalogs_of(listing, folders, watched):
            catalogs.setdefault(tuple(entry.values()), {"name": listing.parent.stem.partition("-")[0], **entry})
    return {"version": 1, "watched": watched, "catalogs": sorted(catalogs.values(), key=lambda each: each["name"])}


if __name__ == "__main__":
    json.dump(catalog_index(), sys.stdout)
