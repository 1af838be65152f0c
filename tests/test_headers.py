"""The public headers, as a user who has nothing else compiles them."""

import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[1] / "include"
HEADERS = sorted((INCLUDE / "nexus").glob("*.h"))

# On 64 bits. A new member takes its room out of `reserved`, so that programs built earlier still run.
SIZES = {
    "nx_image": 9344,
    "nx_engine": 376,
    "nx_world_frame": 152,
    "nx_term_shape": 64,
    "nx_finding": 1056,
    "nx_install": 8224,
    "nx_profile_row": 72,
    "nx_px4_options": 80,
    "nx_launch": 632,
    "nx_stats": 216,
    "nx_address": 40,
    "nx_outcome": 88,
    "nx_history": 48,
    "nx_scenario_facts": 56,
    "nx_flight": 40,
    "nx_test_result": 7176,
    "nx_setting": 88,
    "nx_sweep_options": 64,
    "nx_sweep_result": 20632,
    "nx_replay_result": 23600,
    "nx_scores": 64,
}


def check(compiler, *words, source=None):
    flags = ["-fsyntax-only", "-Wall", "-Wextra", "-Wshadow", "-Werror", f"-I{INCLUDE}"]
    done = subprocess.run([*compiler.split(), *flags, *words], input=source, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("compiler", ["cc -std=c11 -xc", "c++ -std=c++17 -xc++"])
def test_each_compiles_alone_and_so_do_all_together(compiler, tmp_path):
    for header in HEADERS:
        (tmp_path / header.stem).write_text(f"#include <nexus/{header.name}>\n")
    check(compiler, *(tmp_path / header.stem for header in HEADERS))


def test_the_index_names_every_header():
    listed = re.findall(r"^#include <nexus/(.*)> +// \w", (INCLUDE / "nexus/nexus.h").read_text(), re.MULTILINE)
    assert sorted([*listed, "nexus.h"]) == [header.name for header in HEADERS]


def test_structs_with_reserved_room_keep_their_sizes():
    text = "".join(header.read_text() for header in HEADERS)
    assert set(re.findall(r" reserved\[\d+\];\n} (\w+);", text)) == set(SIZES)
    claims = "".join(f'_Static_assert(sizeof({name}) == {size}, "{name}");\n' for name, size in SIZES.items())
    check("cc -xc", "-", source=f"#include <nexus/nexus.h>\n{claims}")
