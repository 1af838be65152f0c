"""The manual's fragments of USD fly, and those of C build, in the surroundings that their pages describe."""

import subprocess
from pathlib import Path

import pytest

import nexus_uav
from conftest import ROOT
from shell import blocks, pages_with
from usd_text import BODY, applying, over, write

BATTERY = f"{BODY}/battery"

# For each block of a page: the prim that it goes into, and an attribute that the run then has.
USD_PLACES = {
    "actuators.md": [("/quad", "/quad/tilt.nexus:positionRange=0.8")],
    "air.md": [(BODY, f"{BODY}/fin.nexus:dragArea=0.001,0.02,0.001")],
    "power.md": [(BODY, f"{BATTERY}.nexus:avionicsPower=8"), (BATTERY, f"{BATTERY}.nexus:curve=0,2.8,2,")],
    "px4.md": [("/quad", "MPC_XY_CRUISE=7.5")],
}
OWN_TESTS = {"cameras.md", "render-link.md", "rendering.md"}


@pytest.mark.parametrize("page", sorted(set(pages_with("usda")) - OWN_TESTS))
def test_usd_declares_what_its_page_says(nexus, tmp_path, page):
    for text, (place, described) in zip(blocks(page, "usda"), USD_PLACES[page], strict=True):
        text = text.replace("/drone/tilt_joint", "/quad/Physics/pitch")
        layer = write(tmp_path / "fragment.usda", over(place, text))
        vehicle = ROOT / "examples/vehicles/gimbal.usda"
        done = nexus("describe", "--vehicle", vehicle, "--layer", layer)
        assert described in done.stdout, done.stderr


def test_the_lamp_is_as_hot_as_its_page_says(tmp_path):
    lamp = write(tmp_path / "lamp.usda", over("/empty", blocks("rendering.md", "usda")[0]))
    camera = write(tmp_path / "down.usda", over(f"{BODY}/Heat", "", applying("NexusThermalCameraAPI"), "def Camera"))
    with nexus_uav.Sim("quad", scene="empty", layer=[lamp, camera], controller="pid", start=(0, 0, 3)) as sim:
        kelvin = sim.read("thermal_camera").kelvin
    assert 273.15 + 77 < kelvin.max() < 273.15 + 85  # its emissivity is 0.9


def test_a_layer_chooses_the_renderer(fly, tmp_path):
    layer = tmp_path / "renderer.usda"
    layer.write_text(blocks("render-link.md", "usda")[0])
    flight = fly("--layer", layer, "--fake", "blender", "--controller", "pid", "--max-steps", 1, vehicle="quad_fpv")
    assert flight.stats["fakes"] == ["blender"]


def program(launch, body):
    """`body` has a `run`, and gives 0 if all is well."""
    return f"""#define MASS "/quad/airframe.physics:mass"
        static int follow(nx_run *run) {{ {body} }}
        int main(void) {{
            nx_launch launch = nx_launch_defaults();
            launch.vehicle = "quad", launch.scene = "empty";
            {launch};
            nx_run *run;
            return nx_run_create(&launch, &run, NULL) != NX_OK || follow(run);
        }}"""


def within_build(members):
    return f"struct {{ {members} }} *self; nx_status build_it(const nx_build *build) {{ @ return NX_OK; }}"


C_PLACES = {
    "estimator.md": ("authored.h mount.h", within_build("nx_mount mount; float gyro_noise;")),
    "planner.md": ("planner.h", within_build("nx_rollout *step;")),
    "trajectories.md": (
        "trajectory.h",
        "struct { const nx_trajectory *trajectory; nx_reference *reference; } *self;"
        "nx_reference ahead(void) { @ return later; }",
    ),
    "gradients.md": (
        "gradient.h",
        program(
            'launch.controller = "external", launch.live = (nx_texts){(const char *[]){MASS}, 1}',
            "nx_error *error = NULL; float controls[200][4] = {[0 ... 199] = {0.8f, 0.8f, 0.8f, 0.8f}};"
            "@ return !(position[2] > 1 && slope[0] < 0);",
        ),
    ),
    "px4-scripting.md": (
        "px4.h",
        program(
            'launch.fakes = (nx_texts){(const char *[]){"px4_sitl"}, 1}, launch.max_steps = 5000',
            "nx_error error; @ return nx_run_over(run);",
        ),
    ),
}


@pytest.mark.parametrize("page", pages_with("c"))
def test_c_builds_and_what_is_a_whole_program_runs(tmp_path, page):
    headers, around = C_PLACES[page]
    source = "".join(f"#include <nexus/{name}>\n" for name in ("run.h", *headers.split()))
    source += around.replace("@", "\n" + "".join(blocks(page, "c")))
    package, is_program = Path(nexus_uav.__file__).parent, "int main" in around
    linked = [f"-L{package}/lib", f"-Wl,-rpath,{package}/lib", "-lnexus", "-o", tmp_path / "program"]
    command = ["cc", "-Werror", f"-I{package}/include", "-xc", "-", *(linked if is_program else ["-fsyntax-only"])]
    subprocess.run(command, input=source, text=True, check=True)
    if is_program:
        subprocess.run(tmp_path / "program", check=True, timeout=60)
