"""Usage: requirements.py build|dist|lint|test|view. Prints what pyproject.toml lists for that job, a line each."""

import sys
import tomllib
from pathlib import Path


def main() -> None:
    pyproject = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    project, groups = pyproject["project"], pyproject["dependency-groups"]
    jobs = {
        "build": pyproject["build-system"]["requires"] + groups["build"] + project["dependencies"],
        "dist": groups["dist"],
        "lint": groups["lint"],
        **project["optional-dependencies"],
    }
    print(*jobs[sys.argv[1]], sep="\n")


if __name__ == "__main__":
    main()
