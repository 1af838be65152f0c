"""Running commands in a Python environment, as its user would type them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def pages_with(language):
    return [page.name for page in sorted((ROOT / "docs").glob("*.md")) if blocks(page.name, language)]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL)


@dataclass
class Shell:
    folder: Path
    env: dict

    @classmethod
    def activated(cls, prefix, folder, **env):
        ours = ("NEXUS_COMMAND", "NEXUS_PYTHON", "PYTHON", "PYTEST")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        path = f"{prefix}/bin:{os.environ['PATH']}"
        return cls(folder, {**kept, "PATH": path, "NEXUS_CACHE_DIR": str(folder / "cache"), **env})

    def __call__(self, script, code=0, **env):
        """Gives all that it printed."""
        done = subprocess.run(
            ["/bin/sh", "-ec", script],
            cwd=self.folder,
            env={**self.env, **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert done.returncode == code, f"{script}\n{done.stdout}"
        return done.stdout


def follow_the_c_page(shell):
    start, without_python = blocks("components-c.md", "sh")
    assert re.search("2 passed, 1 skipped|3 passed", shell(start))  # the third needs a GPU
    assert re.search(r"finished +100 worlds", shell(without_python))


def follow_the_python_template(shell):
    """Runs the commands that it prints."""
    _, commands = shell("nexus new component hover --python").split("\n\n")
    assert "1 passed" in shell(commands)
