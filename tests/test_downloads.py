"""Remote assets, from a server on loopback that stalls, truncates, redirects and lies."""

# ruff: noqa: F811
import hashlib
import io
import json
import signal
import subprocess
import zipfile

import pytest

from asset_server import answering, certificate, server, serving  # noqa: F401
from conftest import COMMAND
from usd_text import BODY, over
from waiting import until

LAYER = ("#usda 1.0\n" + over(BODY, "float physics:mass = 1.5") + "\n# padding" * 20000).encode()
WRONG = LAYER.replace(b"1.5", b"9.5")
HALF = len(LAYER) // 2
KEYS = {"AWS_ACCESS_KEY_ID": "SECRETID", "AWS_SECRET_ACCESS_KEY": "SECRETKEY", "AWS_SESSION_TOKEN": "SECRETTOKEN"}


class Project:
    """Its vehicle is the quad under a remote layer."""

    def __init__(self, folder, server, nexus):
        self.folder, self.server, self.nexus = folder, server, nexus
        self.words = ["run", "--vehicle", "mine", "--scene", "empty", "--controller", "pid", "--max-steps", "1"]
        self.pin(f"{server.url}/the%20load.usda")

    def pin(self, url, content=LAYER, **more):
        self.sha256 = hashlib.sha256(content).hexdigest()
        self.copy, self.part = (
            self.server.cache / self.sha256 / "the load.usda",
            self.server.cache / f"{self.sha256}.part",
        )
        entry = {"base": "quad", "layers": [{"url": url, "sha256": self.sha256, **more}]}
        (self.folder / "nexus.catalog.yaml").write_text(json.dumps({"vehicles": {"mine": entry}}))

    def run(self, *acts, flags=(), **env):
        self.server.acts = list(acts) or self.server.acts
        done = self.nexus(*self.words, *flags, cwd=self.folder, env=env)
        assert "SECRET" not in done.stdout + done.stderr.replace("AWS_SECRET_ACCESS_KEY", "")
        return done

    def flies(self, *acts, **options):
        done = self.run(*acts, **options)
        assert done.returncode == 0, done.stderr
        assert self.copy.read_bytes() == LAYER
        assert not self.part.exists()
        return done.stderr

    def fails(self, *acts, **options):
        done = self.run(*acts, **options)
        assert done.returncode == 1, done.stderr
        assert not self.copy.exists()
        return done.stderr.splitlines()[-1]

    def start(self):
        return subprocess.Popen(
            [COMMAND, *self.words], cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )

    def await_half(self):
        until(lambda: self.part.exists() and self.part.stat().st_size == HALF)


@pytest.fixture
def project(tmp_path, server, nexus):
    return Project(tmp_path, server, nexus)


def test_an_asset_is_fetched_once_and_again_if_damaged(project, server):
    assert "downloading" in project.flies(serving(LAYER))
    assert project.flies() == ""
    assert len(server.requests) == 1
    project.copy.write_bytes(WRONG)
    assert "damaged" in project.flies()
    project.copy.write_bytes(WRONG)
    assert project.run(answering(503)).returncode == 1


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (serving(WRONG), "so they were dropped"),
        (answering(200, LAYER[:HALF]), "so they were dropped"),
        (answering(200, LAYER[:HALF], Content_Length=None), "run again|dropped"),
        (answering(200, LAYER + b"\n"), "so they were dropped"),
        (answering(206, LAYER[HALF:]), "so they were dropped"),
        (answering(200), "so they were dropped"),
        (answering(404, LAYER), "status 404"),
        (answering(500), "try again later"),
        (serving(LAYER, most=HALF, ranges=False), "run again"),
        (serving(LAYER, most=0, stall=True), "stalled"),
        (lambda handler: handler.server.released.wait(60), "stalled"),
        (answering(302, Location="/again"), "redirects over 5 times"),
        (answering(200, Content_Length=1 << 40), "run again"),
        (answering(200, b"x", Content_Length=1 << 40), "is over 1 MiB"),
        (answering(200, bytes(2 << 20), Content_Length=None), "is over 1 MiB"),
    ],
)
def test_a_bad_answer_is_neither_used_nor_cached(project, act, words):
    message = project.fails(act, NEXUS_STALL_SECONDS="0.2" if words == "stalled" else "", NEXUS_MAX_ASSET_MIB="1")
    assert any(each in message for each in words.split("|")), message
    project.flies(serving(LAYER))


def test_a_server_may_answer_a_range_wrongly(project, server):
    project.flies(serving(LAYER, most=HALF), answering(200, LAYER[HALF:]), serving(LAYER))


def test_a_redirect_stays_on_https(project, server, tmp_path):
    (tmp_path / "right.usda").write_bytes(LAYER)
    for target in (server.url.replace("https", "http"), (tmp_path / "right.usda").as_uri()):
        assert "not https" in project.fails(answering(302, Location=target))
    assert len(server.requests) == 2
    project.flies(answering(307, b"moved", Location="/elsewhere"), serving(LAYER))


def test_an_unknown_certificate_is_refused(project, server):
    assert "certificate" in project.fails(serving(LAYER), CURL_CA_BUNDLE="", SSL_CERT_FILE="")
    assert not server.requests


def test_a_broken_transfer_goes_on(project, server):
    project.flies(serving(LAYER, most=HALF + 1))
    assert [headers["Range"] for _, headers in server.requests] == [None, f"bytes={HALF + 1}-"]


@pytest.mark.parametrize("left", [WRONG[:HALF], LAYER, WRONG, LAYER + b"more"], ids=["half", "all", "wrong", "long"])
def test_what_an_earlier_run_left_is_not_trusted(project, server, left):
    server.cache.mkdir()
    project.part.write_bytes(left)
    project.flies(serving(LAYER))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_runs_take_turns_and_outlive_one_that_is_ended(project, server, number):
    server.acts = [serving(LAYER, most=HALF, stall=True), serving(LAYER)]
    first = project.start()
    project.await_half()
    others = [project.start() for _ in range(3)]
    assert all("waiting for another run" in each.stderr.readline() for each in others)
    assert not project.copy.exists()
    first.send_signal(number)
    for each in (first, *others):
        each.communicate(timeout=60)
    assert [each.returncode == 0 for each in (first, *others)] == [False, True, True, True]
    assert [headers["Range"] for _, headers in server.requests] == [None, f"bytes={HALF}-"]
    assert list(server.cache.iterdir()) == [project.copy.parent]


@pytest.mark.parametrize("link", ["part", "hard", "folder", "copy"])
def test_no_link_leads_a_write_out_of_the_cache(project, server, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "mine").write_text("mine")
    (project.copy.parent if link == "copy" else server.cache).mkdir(parents=True)
    place = {"folder": project.copy.parent, "copy": project.copy}.get(link, project.part)
    (place.hardlink_to if link == "hard" else place.symlink_to)(outside if link == "folder" else outside / "mine")
    said = (project.flies if link == "copy" else project.fails)(serving(LAYER))
    assert ("damaged" if link == "copy" else "is in the way") in said
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"mine": "mine"}


def test_no_name_leads_a_write_out_of_the_cache(project, server, tmp_path):
    project.pin(f"{server.url}/a.usda", filename="../../a.usda")
    assert "no file's name" in project.fails(serving(LAYER))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.usda", LAYER)
        archive.writestr("../../escaped", "text")
    project.pin(f"{server.url}/a.usdz", packed.getvalue())
    project.run(answering(200, packed.getvalue(), Content_Disposition='attachment; filename="../../escaped"'))
    assert [path.name for path in server.cache.rglob("*") if path.is_file()] == ["a.usdz"]
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("scheme", ["https", "s3"])
def test_secrets_follow_no_redirect_and_reach_no_receipt(project, server, nexus, tmp_path, scheme):
    https = server.url.replace("//", "//SECRETUSER:SECRETWORD@") + "/the load.usda?token=SECRET"
    project.pin(https if scheme == "https" else "s3://bucket/a b/the load.usda")
    assert "403" in project.fails(answering(403, b"SECRET"), **KEYS)
    project.flies(answering(302, Location="/moved"), serving(LAYER), flags=("--run-dir", "run"), **KEYS)
    _, (path, first), (_, second) = server.requests
    assert path == ("/the%20load.usda?token=SECRET" if scheme == "https" else "/bucket/a%20b/the%20load.usda")
    assert first["Authorization"].startswith("Basic" if scheme == "https" else "AWS4-HMAC-SHA256 Credential=SECRETID/")
    assert "Authorization" not in second
    assert (
        "SECRET" not in str(second) + (tmp_path / "run/receipt.json").read_text() + nexus("list", cwd=tmp_path).stdout
    )


@pytest.mark.parametrize("url", ["http://me:SECRET@127.0.0.1/a?SECRET", "ftp://me:SECRET/SECRET#SECRET@127.0.0.1/a"])
def test_a_refused_url_keeps_its_secrets(project, url):
    project.pin(url)
    assert "127.0.0.1/a is no https" in project.fails()


def test_s3_takes_a_profile_and_is_anonymous_without_one(project, server, tmp_path):
    project.pin("s3://bucket/the load.usda")
    assert "no keys were found" in project.fails(answering(403))
    (tmp_path / "aws-config").write_text("[default]\nregion = a\n[profile team]\nregion = eu-north-1\n")
    (tmp_path / "aws-credentials").write_bytes(
        b"\xef\xbb\xbf[team]\r\naws_access_key_id=ID\r\naws_secret_access_key = S\r\n"
    )
    project.flies(serving(LAYER), AWS_PROFILE="team")
    anonymous, signed = (headers["Authorization"] for _, headers in server.requests)
    assert anonymous is None
    assert "Credential=ID/" in signed
    assert "/eu-north-1/s3/" in signed


def test_a_receipt_fetches_what_the_catalog_has_since_dropped(project, server, nexus, tmp_path):
    project.flies(serving(LAYER), flags=("--run-dir", "run"))
    project.copy.unlink()
    project.pin(f"{server.url}/newer.usda", WRONG)
    done = nexus("run", "--receipt", "run", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert [path for path, _ in server.requests] == ["/the%20load.usda"] * 2
