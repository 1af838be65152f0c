"""The manual's links lead somewhere, and its first commands fly."""

import re
import shlex

import pytest

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", [pytest.param("README.md", marks=pytest.mark.hands_over), "docs/runs.md"])
def test_the_commands_run(nexus, tmp_path, page):
    commands = re.findall(r"^nexus (.+)$", (ROOT / page).read_text(encoding="utf-8").replace("\\\n", ""), re.M)
    assert len(commands) >= 3
    for command in commands:
        flies_px4 = command.startswith("run ") and "--controller" not in command
        done = nexus(*shlex.split(command), *["--fake", "px4_sitl"] * flies_px4, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
