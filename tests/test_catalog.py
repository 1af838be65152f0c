"""Catalogs: names, bases, layers, pinned hashes and a scene's start."""

import hashlib
import json
import shutil

import numpy as np
import pytest

from test_importer import Model
from usd_text import ASSETS, BODY, over, write

CATALOG = "nexus.catalog.yaml"
DIGITS = "0123456789" * 6 + "0123"
QUAD = ASSETS / "vehicles/quad.usda"
YARD = """#usda 1.0
(
    metersPerUnit = %s
    upAxis = "%s"
)
def Xform "yard" {
    def PhysicsScene "Physics" (prepend apiSchemas = ["NexusSceneAPI"]) {
        double3 nexus:geodeticOrigin = (47, 8, 400)
    }
    def Cube "box" {
        double3 xformOp:translate = %s
        uniform token[] xformOpOrder = ["!resetXformStack!", "xformOp:translate"]
    }
}
"""


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def mass_layer(path, mass):
    return write(path, over(BODY, f"float physics:mass = {mass}"))


@pytest.fixture
def project(tmp_path):
    """Holds drone.usda, which is the bundled quad at 2 kg."""
    folder = tmp_path / "my project"
    (folder / "deep/down").mkdir(parents=True)
    shutil.copy(ASSETS / "vehicles/parts.usda", folder)
    (folder / "drone.usda").write_text(QUAD.read_text().replace("mass = 1.36", "mass = 2"))
    return folder


@pytest.fixture
def compose(nexus, project):
    def run(*args, vehicle="quad", scene="empty", cwd=project, **options):
        out = project / "out.nxmodel"
        done = nexus("compose", "--vehicle", vehicle, "--scene", scene, "-o", out, *args, cwd=cwd, **options)
        assert done.returncode == 0, done.stderr
        return Model(out.read_bytes())

    return run


@pytest.fixture
def mass(compose):
    return lambda *args, **options: compose(*args, **options).value(BODY, "physics:mass")[0]


def test_the_nearest_catalog_is_read_unless_one_is_named(project, mass, refusal):
    mass_layer(project / "deep/three.usda", 3)
    (project / CATALOG).write_text("vehicles: {mine: {usd: drone.usda}, outer: {base: quad}}")
    assert mass(vehicle="mine", cwd=project / "deep/down") == 2
    (project / "deep" / CATALOG).write_text("vehicles: {mine: {base: quad, layers: [three.usda]}}")
    assert mass(vehicle="mine", cwd=project / "deep/down") == 3
    assert "give quad, hexa, quad_fpv, mine, or" in refusal(vehicle="outer", cwd=project / "deep")
    assert mass("--catalog", f"../{CATALOG}", vehicle="mine", cwd=project / "deep") == 2
    assert "gone.yaml: no such file" in refusal("--catalog", "gone.yaml")


def test_layers_stack_strongest_first_under_those_of_the_launch(project, mass):
    for kg in (3, 4, 5, 6):
        mass_layer(project / f"{kg}.usda", kg)
    (project / CATALOG).write_text("""vehicles:
  top: {base: middle, layers: [5.usda]}
  middle: {base: quad, layers: [4.usda, 3.usda]}
  hexa: {base: hexa, layers: []}
  quad: {base: quad, layers: [6.usda]}
""")
    assert [mass(vehicle=name) for name in ("quad", "middle", "top")] == [6, 4, 5]
    assert mass("--layer", "3.usda", vehicle="top") == 3


def test_a_replaced_entry_is_noted_with_both_hashes(project, fly):
    (project / CATALOG).write_text("vehicles:\n  quad: {usd: drone.usda}")
    flight = fly("--max-steps", 1, cwd=project)
    assert sha256(project / "drone.usda") in flight.done.stderr
    assert sha256(QUAD) in flight.done.stderr
    assert [each["kind"] for each in flight.receipt["catalogs"]] == ["bundled", "project"]
    assert flight.receipt["catalogs"][1]["path"] == str(project / CATALOG)


@pytest.mark.parametrize("form", ["path: drone.usda", "url: {uri}", "url: 'file:../drone.usda'"])
def test_an_edit_fails_its_pinned_hash(project, mass, refusal, form):
    drone = project / "drone.usda"
    pinned = sha256(drone)
    reference = f"{form.format(uri=drone.as_uri())}, sha256: {pinned.upper()}"
    (project / CATALOG).write_text(f"vehicles:\n  mine:\n    usd: {{{reference}}}")
    assert mass(vehicle="mine", cwd=project / "deep") == 2
    drone.write_text(drone.read_text().replace("mass = 2", "mass = 3"))
    message = refusal(vehicle="mine", cwd=project / "deep")
    assert all(part in message for part in (f"{CATALOG}:3", pinned, sha256(drone)))


def test_an_edit_of_an_unpinned_layer_changes_the_next_run(project, mass):
    (project / CATALOG).write_text("vehicles: {mine: {base: quad, layers: [load.usda]}}")
    for kg in (3, 4):
        mass_layer(project / "load.usda", kg)
        assert mass(vehicle="mine") == kg


def test_a_short_reference_is_completed_by_the_base(project, mass):
    from pxr import UsdUtils

    assert UsdUtils.CreateNewUsdzPackage(str(project / "drone.usda"), str(project / "drone.usdz"))
    pinned = sha256(project / "drone.usdz")
    (project / "assets/usd/vehicles").mkdir(parents=True)
    (project / "drone.usdz").rename(project / f"assets/usd/vehicles/x-{pinned}.usdz")
    entries = f"vehicles: {{mine: {{usd: {{name: x, sha256: {pinned}}}}}}}"
    (project / CATALOG).write_text(f"{entries}\nassets: {{base: '{project.as_uri()}/'}}")
    assert mass(vehicle="mine") == 2


@pytest.mark.parametrize(
    ("metres", "up", "authored", "moved"),
    [(1, "Z", (15, 26, 3), (0.5, 2, 2.75)), (0.01, "Y", (1500, 300, -2600), (50, 275, -200))],
)
def test_the_start_is_moved_to_the_origin(project, compose, nexus, metres, up, authored, moved):
    (project / "yard.usda").write_text(YARD % (metres, up, authored))
    for start, expected in (("[0, 0, 0]", authored), ("[14.5, 24, 0.25]", moved)):
        (project / CATALOG).write_text(f"scenes: {{yard: {{usd: yard.usda, start: {start}}}}}")
        model = compose(scene="yard")
        transform = np.frombuffer(model.arrays, "<f8", 12, model.scene["/yard/box"][5]).reshape(3, 4)
        assert transform[:, 3] == pytest.approx(expected)
    flight = ("--controller", "pid", "--max-steps", 1, "--run-dir", project / "run")
    done = nexus("run", "--model", project / "out.nxmodel", *flight)
    assert done.returncode == 0, done.stderr
    assert json.loads((project / "run/receipt.json").read_text())["scene_start"] == [14.5, 24, 0.25]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_catalog_as_people_save_it(project, mass, refusal, encoding, newline):
    text = f"""vehicles:  # Zoë's
  "500": &first
    usd: 'drone.usda'

  no: *first
  digits: {{usd: {{path: drone.usda, sha256: {DIGITS}}}}}
scenes:
---
"""
    (project / CATALOG).write_text(text, encoding=encoding, newline=newline)
    assert mass(vehicle="500") == mass(vehicle="no") == 2
    assert f"is pinned to {DIGITS}" in refusal(vehicle="digits", cwd=project)


def entry(text):
    return f"vehicles:\n  mine: {text}"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
CHAIN = entry("{base: v0}") + "".join(f"\n  v{i}: {{base: v{i + 1}}}" for i in range(20))
MISTAKES = [
    ("vehicle: {}", ":1: `vehicle` is no key here; write vehicles"),
    ("scenes: {}\ndefaults: {vehicle: quad}", ":2: a catalog has no `defaults`"),
    ("- quad", ":1: this is a list"),
    ("vehicles:\n\tmine: {}", ":2: not YAML"),
    ("vehicles: {}\n# Zoë", ":2: not UTF-8"),
    ("vehicles: {}\n---\nscenes: {}", ":3: a second document"),
    (entry("{base: quad}\n  mine: {base: hexa}"), ":3: `mine` is already given on line 2"),
    (entry(""), ":2: mine names no file"),
    (entry("drone.usda"), ":2: mine is one value"),
    (entry("{usd: drone.usda, layers: [a.usda]}"), ":2: mine mixes two forms"),
    (entry("{usd: drone.usda, start: [0, 0, 0]}"), ":2: `start` is no key here; write one of usd, base, layers"),
    (entry("{usd: gone.usda}"), ":2: there is no file"),
    (entry("{usd: !include a.yaml}"), ":2: the tag !include"),
    (entry("{usd: 'https://assets.invalid/a.usdz'}"), "is no path"),
    (entry("{usd: {url: 'file:drone.usda'}}"), ":2: `sha256` is missing"),
    (entry("{usd: {path: drone.usda, sha256: }}"), ":2: sha256 is empty"),
    (entry("{usd: {path: drone.usda, sha256: abc}}"), ":2: abc is no SHA-256"),
    (entry(f"{{usd: {{path: a, name: b, sha256: {DIGITS}}}}}"), "must name one file"),
    (entry(f"{{usd: {{name: a, sha256: {DIGITS}}}}}"), "needs assets.base"),
    (entry(f"{{usd: {{url: 'http://assets.invalid/a', sha256: {DIGITS}}}}}"), "is no https, s3 or file URL"),
    (entry(f"{{usd: {{url: 'file://assets/a', sha256: {DIGITS}}}}}"), "names a host"),
    (entry(f"{{usd: {{url: 's3://b/..%2Fa', sha256: {DIGITS}}}}}"), '"../a" is no file\'s name'),
    (entry("{base: qaud}"), ":2: the base qaud is in no catalog (the nearest is quad)"),
    (entry("{base: mine}"), "in a cycle"),
    (entry("{base: other}\n  other: {base: mine}"), ":3: the base mine leads back to other"),
    (entry("{base: quad, layers: a.usda}"), ":2: layers is one value; make it a list"),
    (entry(f"{{base: quad, layers: {['a'] * 65}}}"), "over 64 layers"),
    ("vehicles: {a/b: {base: quad}}", "would be taken for a path"),
    ("scenes: {a: {usd: a, start: [1,5, 2, 3]}}", "start is not three numbers"),
    ("scenes: {a: {usd: a, start: [1, inf, 3]}}", "start is not three numbers"),
    ("vehicles: &a {mine: *a}", "*a names no finished anchor"),
    (CHAIN, "over 16 bases"),
    (BOMB, "with its aliases written out"),
    ("[" * 100_000, "nest over 16 deep"),
    (str(list(range(5000))), "over 4096 values"),
    ("#" * (2 << 20), "over 1 MiB"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[row[1] for row in MISTAKES])
def test_a_mistake_is_named_with_its_place(project, refusal, text, message):
    (project / CATALOG).write_text(text, encoding="latin-1")
    error = refusal(vehicle="mine", cwd=project, timeout=10)
    assert error.startswith(f"nexus: {project / CATALOG}:")
    assert message in error


def test_a_catalog_with_the_other_suffix_is_not_passed_over(project, refusal):
    (project / "nexus.catalog.yml").write_text("")
    assert f"rename it {CATALOG}" in refusal(cwd=project)
