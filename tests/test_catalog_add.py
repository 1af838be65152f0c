"""`nexus list`, packages' catalogs, and `nexus catalog add`."""

# ruff: noqa: F811
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from asset_server import answering, certificate, server  # noqa: F401
from nexus_uav import Catalog, Sim
from nexus_uav.config import list_entries
from nexus_uav.packing import add
from nexus_uav.packing.catalog_text import CatalogText
from usd_text import ASSETS

CATALOG = "nexus.catalog.yaml"
POLICY = ASSETS / "policies/quad.safetensors"
HASH = "a" * 64
NEW = f"new: {{usd: {{path: n.usdz, sha256: {HASH}}}}}"


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copytree(ASSETS / "vehicles", tmp_path / "drones")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def flown(vehicle):
    with Sim(vehicle, scene="empty", controller="pid", waypoints=[(0, 0, 1)], max_steps=50) as sim:
        sim.run()
    return sim.receipt["result"]["hash"]


def install(site, name, text):
    (site.folder / name).mkdir()
    (site.folder / name / "__init__.py").write_text("raise SystemExit('no code of a package runs')")
    (site.folder / name / CATALOG).write_text(text)
    (site.folder / f"{name}-1.dist-info").mkdir()
    (site.folder / f"{name}-1.dist-info/entry_points.txt").write_text(f"[nexus.catalog]\n{name} = {name}\n")


def test_a_package_adds_a_catalog_and_a_pin(site, project, nexus, refusal):
    assert "fleet" not in nexus("list").stdout
    install(site, "fleet", "vehicles: {lifter: {base: hexa}, other: {base: quad}}")
    (site.folder / "fleet/nexus.px4_sitl.ref").write_text("/the/fleets/px4\n")
    (project / CATALOG).write_text("vehicles: {other: {usd: gone.usda}}")
    rows = [line.split() for line in nexus("list").stdout.splitlines()]
    assert ["lifter", "fleet", "0", "layers", "over", "hexa"] in rows
    assert [(row[1], row[-1]) for row in rows if row[0] == "other"] == [("project", "(missing)")]
    listed = list_entries(), json.loads(nexus("list", "--json").stdout)["entries"]
    # The command under test may have a package of its own, with the bundled files elsewhere.
    ours, theirs = ([row["name"] if row["catalog"] == "bundled" else row for row in rows] for rows in listed)
    assert ours == theirs
    plan = Sim("lifter", scene="empty").plan()
    assert [each["kind"] for each in plan["catalogs"]] == ["bundled", "package", "project"]
    assert plan["peers"]["px4_sitl"]["ref"] == "/the/fleets/px4"
    install(site, "rival", "vehicles: {lifter: {base: quad}}")
    assert "another package has the name lifter" in refusal()
    (site.folder / "rival" / CATALOG).unlink()
    assert "holds no nexus.catalog.yaml" in refusal()


def test_packages_that_cannot_be_listed_fail_the_run(site, nexus, refusal):
    install(site, "fleet", "vehicles: {quad: {base: hexa}}")
    for python, words in {"/bin/false": "could not run", "/bin/true": "printed no list"}.items():
        done = nexus("list", env={"NEXUS_PYTHON": python})
        assert (done.returncode, done.stdout, words in done.stderr) == (1, "", True)
    install(site, "broken", "")
    (site.folder / "broken-1.dist-info/entry_points.txt").write_text("[nexus.catalog]\nz\n")
    assert "broken-1.dist-info/entry_points.txt: a line" in refusal()


def test_a_policy_flies_by_its_name(project, fly):
    added = add(POLICY, name="hover", kind="policy")
    flags = ("--waypoint", "0,0,1", "--max-steps", 100, "--policy")
    named, direct = (fly(*flags, each, controller="policy").receipt for each in ("hover", POLICY))
    assert (named["result"], named["policy_file"]["sha256"]) == (direct["result"], added.sha256)


@pytest.mark.parametrize("content", [b"weights", b"PK\3\4", b"\x08junk", POLICY.read_bytes()[:-4]], ids=len)
def test_what_is_no_policy_is_not_pinned(project, content):
    Path("junk.onnx").write_bytes(content)
    with pytest.raises(ValueError, match=r"junk\.onnx: "):
        add("junk.onnx", kind="policy")
    assert not Path(CATALOG).exists()


def test_a_name_that_only_nexus_uav_hosts_says_what_to_use(refusal):
    assert "only nexus-uav hosts that vehicle; fly quad," in refusal(vehicle="astro_max_base")
    assert "only nexus-uav hosts that scene; fly in empty" in refusal(scene="cesium")


@pytest.mark.hands_over
def test_a_packed_vehicle_flies_as_its_files_did(project, nexus):
    done = nexus("catalog", "add", "drones/quad.usda", "--name", "mine")
    assert (done.returncode, done.stderr) == (0, "")
    first = (project / CATALOG).read_text()
    os.utime("drones/parts.usda", (1e9, 1e9))
    add("drones/quad.usda", name="mine")
    assert (project / CATALOG).read_text() == first
    with pytest.raises(ValueError, match="--replace"):
        add("drones/hexa.usda", name="mine")
    Path("drones/parts.usda").unlink()
    with pytest.raises(ValueError, match=r"parts\.usda: no such file"):
        add("drones/hexa.usda")
    assert flown("mine") == flown("quad")
    assert len(list(project.glob("assets/usd/vehicles/*"))) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"vehicles:\n  {NEW}\n"),
        ("# top\nscenes:", f"# top\nscenes:\nvehicles:\n  {NEW}\n"),
        ("vehicles: {}  # none\n", f"vehicles: {{{NEW}}}  # none\n"),
        ("vehicles: {z: {base: a}}\n", f"vehicles: {{{NEW}, z: {{base: a}}}}\n"),
        (
            "---\nvehicles: # ours\n    z:\n# why\n        base: a\n\n# places\nscenes:\n",
            f"---\nvehicles: # ours\n    z:\n# why\n        base: a\n    {NEW}\n\n# places\nscenes:\n",
        ),
        (
            "vehicles:\n  new:  # one\n    usd: 'a #b.usda' # two\n  z: {base: a}\n",
            f"vehicles:\n  {NEW}  # one\n  # two\n  z: {{base: a}}\n",
        ),
        ('{"vehicles": {}}', None),
        ("vehicles:\n  new: &a {base: a}\n  z: *a\n", None),
    ],
)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_an_edit_keeps_the_rest_of_the_catalog(tmp_path, before, after, encoding, end):
    path = tmp_path / CATALOG
    path.write_bytes(before.replace("\n", end).encode(encoding))
    text = CatalogText(path)
    if after is None:
        with pytest.raises(ValueError, match="cannot be edited safely"):
            text.with_entry("vehicle", "new", {"path": "n.usdz"}, HASH, replace=True)
        return
    text.save(text.with_entry("vehicle", "new", {"path": "n.usdz"}, HASH, replace=True))
    assert path.read_bytes() == after.replace("\n", end if before else "\n").encode(encoding)


def test_publishing_to_a_folder_adds_an_upright_preview(project):
    trimesh = pytest.importorskip("trimesh")
    (project / CATALOG).write_text(f"assets: {{base: '{(project / 'the store').as_uri()}'}}\n")
    added = add("drones/quad.usda", name="mine", publish=True)
    assert added.places[0] == Catalog.from_yaml(CATALOG).vehicles["mine"].usd.path
    points = trimesh.load(added.places[1]).to_geometry().vertices
    assert 0 < points[abs(points[:, 0]) > 0.25, 1].min() < 0.1  # the propellers' tips are above the frame
    scene = add(ASSETS / "scenes/slalom.usda", name="poles", publish=True)
    assert (scene.kind, trimesh.load(scene.places[1]).bounds[1, 1]) == ("scene", pytest.approx(2 + 2.5 + 0.4))
    assert add(POLICY, name="hover", kind="policy", publish=True).places == [
        Catalog.from_yaml(CATALOG).policies["hover"].path
    ]


@pytest.mark.parametrize("base", ["file:pub", "file://./pub", "pub"])
def test_a_relative_base_takes_nothing(project, base):
    (project / CATALOG).write_text(f"assets: {{base: '{base}'}}\n")
    with pytest.raises(ValueError, match="no bucket and no whole path"):
        add("drones/quad.usda", publish=True)


def test_a_url_with_no_usd_name_is_refused_at_once():
    with pytest.raises(ValueError, match="give a `filename`"):
        Catalog.from_dict({"scenes": {"a": {"usd": {"url": "https://assets.example/get?id=7", "sha256": HASH}}}})


def test_a_failed_upload_leaves_the_catalog(project, server):
    (project / CATALOG).write_text("assets: {base: s3://bucket/team}\n")
    server.acts = [answering(200), answering(403)]
    with pytest.raises(RuntimeError, match=r"\.glb answers with HTTP status 403"):
        add("drones/quad.usda", publish=True)
    assert [content[:4] for content in server.uploads.values()] == [b"PK\3\4", b"glTF"]
    assert (project / CATALOG).read_text() == "assets: {base: s3://bucket/team}\n"


@pytest.mark.extras
@pytest.mark.skipif(not shutil.which("rclone"), reason="needs rclone, as an S3 server that checks signatures")
def test_publishing_to_s3_and_flying_from_it(project, server, monkeypatch):
    (project / "s3/bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [
        "rclone",
        "serve",
        "s3",
        "s3",
        "--config=",
        "--addr",
        f"127.0.0.1:{port}",
        "--auth-key",
        "tester,right/key+1",
    ]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as s3:
        try:
            assert any("Starting s3 server" in line for line in s3.stderr)
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", "tester")
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
            (project / CATALOG).write_text("assets: {base: s3://bucket/our team+1}\n")
            with pytest.raises(RuntimeError, match="status 403"):
                add("drones/quad.usda", name="grön", publish=True)
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "right/key+1")
            added = add("drones/quad.usda", name="grön", publish=True)
            stored = sorted((project / "s3/bucket/our team+1/assets/usd/vehicles").iterdir())
            assert [path.name for path in stored] == [f"grön-{added.sha256}{suffix}" for suffix in (".glb", ".usdz")]
            server.cache.mkdir()
            (server.cache / f"{added.sha256}.part").write_bytes(stored[1].read_bytes()[:1000])
            monkeypatch.setenv("AWS_SESSION_TOKEN", "token")
            assert flown("grön") == flown("quad")
        finally:
            s3.terminate()
