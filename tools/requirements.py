"""Usage: requirements.py GROUP|EXTRA. Prints what pyproject.toml lists for that job, a line each."""

import sys
import tomllib
from pathlib import Path


def main() -> None:
    pyproject = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    project, groups = pyproject["project"], pyproject["dependency-groups"]
    jobs = {
        **groups,
        "build": pyproject["build-system"]["requires"] + groups["build"],
        "run": project["dependencies"],
        **project["optional-dependencies"],
    }
    print(*jobs[sys.argv[1]], sep="\n")


if __name__ == "__main__":
    main()
