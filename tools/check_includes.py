"""Usage: check_includes.py [ROOT]. Fails on an include that points outward, and on a cycle of files or folders."""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".inc", ".def"}
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)[>"]', re.MULTILINE)
PUBLIC = "include"

# What each folder may include, besides itself and the public headers. A rule covers the folders inside it.
ALLOWED = {
    PUBLIC: [],
    "src/core": [],
    "src/system": ["src/core"],
    "src/backends/cpu": ["src/core", "src/backends/graph"],
    "src/backends/graph": ["src/core"],
    "src/backends/cuda": ["src/core", "src/system", "src/backends/graph"],
    "src/model": ["src/core", "src/system"],
    "src/physics": ["src/core", "src/model"],
    "src/components": [],
    "src/peers": ["src/core", "src/system"],
    "src/render": ["src/core", "src/system", "src/backends", "src/model"],
    "src/launch": [
        "src/core",
        "src/system",
        "src/backends",
        "src/model",
        "src/physics",
        "src/components",
        "src/peers",
        "src/render",
    ],
    "src/learn": ["src/core", "src/system", "src/backends", "src/launch"],
    "src/cli": [],
    "examples": [],
}

Graph = dict[Path, set[Path]]


def included_files(root: Path, file: Path) -> Iterator[Path]:
    """The project's files that `file` includes, found as the compiler finds them."""
    for bracket, name in INCLUDE.findall((root / file).read_text(encoding="utf-8")):
        folders = ([file.parent] if bracket == '"' else []) + [Path(PUBLIC), Path("src")]
        found = next((folder / name for folder in folders if (root / folder / name).is_file()), None)
        if found:
            yield Path(os.path.normpath(found))


def read_graph(root: Path) -> Graph:
    paths = (path for top in (PUBLIC, "src", "examples") for path in (root / top).rglob("*"))
    files = sorted(path.relative_to(root) for path in paths if path.suffix in SOURCE_SUFFIXES)
    return {file: set(included_files(root, file)) for file in files}


def part_of(file: Path) -> Path:
    """The folder of ALLOWED that holds `file`, else its own folder."""
    return next((folder for folder in file.parents if str(folder) in ALLOWED), file.parent)


def outward_includes(graph: Graph) -> Iterator[str]:
    for file, includes in graph.items():
        part = str(part_of(file))
        if part not in ALLOWED:
            yield f"{file}: {part} has no rule; add one to ALLOWED in tools/check_includes.py"
            continue
        allowed = list(dict.fromkeys([part, PUBLIC, *ALLOWED[part]]))
        for include in sorted(includes):
            if not any(include.is_relative_to(folder) for folder in allowed):
                yield f"{file}: includes {include}, which points outward; include only from {', '.join(allowed)}"


def folder_graph(graph: Graph) -> Graph:
    """A folder and those inside it are one unit: they may include each other."""
    folders: Graph = {}
    for file, includes in graph.items():
        here = file.parent
        folders.setdefault(here, set()).update(
            include.parent
            for include in includes
            if not include.is_relative_to(here) and not file.is_relative_to(include.parent)
        )
    return folders


def cycles(graph: Graph) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        chain = " -> ".join(str(path) for path in reversed(error.args[1]))
        yield f"{chain}: an include cycle; move what they share into a header of its own"


def main() -> int:
    graph = read_graph(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1])
    faults = [*outward_includes(graph), *cycles(graph), *cycles(folder_graph(graph))]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
