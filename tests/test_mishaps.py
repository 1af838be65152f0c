"""A full disk, a kill, a cache that is damaged, shared or read-only, odd paths and a decimal comma.

Nothing is lost, nothing is left running, and the next run works. NEXUS_MISHAP_ROUNDS asks for more moments.
"""

import argparse
import contextlib
import json
import locale
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import nexus_uav
import px4_rig
from conftest import COMMAND
from mishaps import COMMANDS, QUICK, SAMPLES, assert_done, assert_nothing_runs, assert_whole, clear, contents, lay_out
from sweep_rig import rows
from warm_importer import PYTHON

own_network = px4_rig.own_network
ROUNDS = int(os.environ.get("NEXUS_MISHAP_ROUNDS", "1"))
PAGE = 4096
SLOW = [pytest.mark.extras, pytest.mark.hands_over]
every_command = pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else SLOW) for name in COMMANDS]
)
HOVER = ("run", "--vehicle", "quad", "--scene", "empty", "--controller", "pid", "--max-steps", "50")


class Trial:
    """A command with its own working folder, cache and temporary files. This process finds them under `seen`."""

    def __init__(self, name, inputs, place, seen=None, enter=()):
        self.command, self.inputs, self.place, self.seen, self.enter = (
            COMMANDS[name],
            inputs,
            place,
            seen or place,
            enter,
        )
        self.work = self.seen / "work"
        own = {"NEXUS_CACHE_DIR": place / "cache", "TMPDIR": place / "tmp", "HOME": place, "NEXUS_PYTHON": PYTHON}
        self.env = os.environ | {key: str(value) for key, value in own.items()}
        self.repeats = name not in ("fake", "process")

    def afresh(self):
        for name in "work", "cache", "tmp":
            shutil.rmtree(self.seen / name, ignore_errors=True)
        shutil.copytree(self.inputs, self.work)
        (self.seen / "tmp").mkdir()
        return self

    def start(self):
        words = [*self.enter, "env", "-C", self.place / "work", *self.command.words]
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(words, env=self.env, errors="replace", start_new_session=True, **pipes)

    def finish(self, child):
        said = child.communicate(timeout=120)
        assert_nothing_runs(self.place / "cache")
        return subprocess.CompletedProcess(child.args, child.returncode, *said)

    def succeed(self):
        clear(self.work, self.command)
        assert_done(self.finish(self.start()), self.work, self.command)
        return self.results()

    def results(self):
        return contents(self.work) if self.repeats else set(contents(self.work))


@pytest.fixture
def inputs(name, tmp_path, request):
    if name in ("fake", "process"):
        request.getfixturevalue("own_network")
    return lay_out(tmp_path / "inputs", name)


# ---- A full disk ----


@pytest.fixture
def small_disk(tmp_path):
    """A tmpfs in a mount namespace of its own: its place there and here, and the words that enter it."""
    (place := tmp_path / "disk").mkdir()
    hold = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=32m none "$0" && echo && exec cat', place]
    if not shutil.which("unshare") or not shutil.which("nsenter"):
        pytest.skip("needs unshare and nsenter")
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs a mount namespace")
        yield (
            place,
            Path(f"/proc/{holder.pid}/root{place}"),
            ("nsenter", f"-t{holder.pid}", "-U", "-m", "--preserve-credentials"),
        )


def free_pages(disk):
    return os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize // PAGE


@every_command
def test_a_full_disk(name, inputs, small_disk):
    trial, rng = Trial(name, inputs, *small_disk).afresh(), random.Random(name)
    room = free_pages(trial.seen)
    expected = trial.succeed()
    needed = max(room - free_pages(trial.seen), 4)
    for turn in range(ROUNDS):
        with (trial.afresh().seen / "ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, (room - int((turn + rng.random()) / ROUNDS * needed)) * PAGE)
        done = trial.finish(trial.start())
        (trial.seen / "ballast").unlink()
        assert_whole(trial.work)
        assert not list((trial.seen / "tmp").iterdir())
        if done.returncode == 0:
            assert trial.results() == expected
        else:
            assert done.returncode > 0
            assert "space" in done.stdout + done.stderr, done.stdout + done.stderr
            assert "Traceback" not in done.stderr or name == "script", done.stderr
        assert trial.succeed() == expected


def test_a_disk_with_no_room_at_all(nexus, small_disk, tmp_path):
    place, seen, enter = small_disk

    def run(*more, cache=tmp_path / "cache"):
        env = {"NEXUS_CACHE_DIR": str(cache), "NEXUS_PYTHON": PYTHON}
        return nexus(*enter[1:], COMMAND, *HOVER, *more, command=enter[0], env=env)

    with (seen / "ballast").open("wb") as ballast:
        os.posix_fallocate(ballast.fileno(), 0, free_pages(seen) * PAGE)
    done = run("--run-dir", tmp_path / "run", cache=place / "cache")
    assert done.returncode == 0, done.stderr
    assert "name another place with --run-dir" in run("--run-dir", place / "run").stderr
    assert not list((seen / "run").iterdir())
    (seen / "ballast").unlink()
    assert run("--run-dir", place / "run").returncode == 0


@pytest.mark.parametrize("words", [HOVER, ("plan", *HOVER[1:], "--json"), ("list",), ("--help",), ("schemas",)])
def test_output_that_is_lost_is_an_error(nexus, words):
    done = nexus("-c", '"$0" "$@" > /dev/full', COMMAND, *words, command="sh")
    assert done.returncode == 1
    assert done.stderr.count("nexus: ") == 1, done.stderr


# ---- A slip of the fingers ----


@pytest.mark.parametrize(
    "words", [(*HOVER, "--stats-json"), (*HOVER, "--trace"), ("compose", *HOVER[1:5], "-o")], ids=lambda each: each[-1]
)
def test_a_result_replaces_only_its_like(nexus, tmp_path, words):
    (mine := tmp_path / "package.json").write_text('{\n  "name": "mine"\n}')
    assert "holds something other than" in nexus(*words, mine).stderr
    assert "mine" in mine.read_text()
    mine.write_text("")
    assert [nexus(*words, mine).returncode for _ in range(2)] == [0, 0]


def test_a_script_replaces_no_file_of_another_kind(tmp_path):
    (mine := tmp_path / "notes.txt").write_text("mine")
    with nexus_uav.Sim(model=SAMPLES / "model/1/quad.nxmodel", controller="pid") as sim:
        with pytest.raises(ValueError, match="other than a snapshot"):
            sim.snapshot(mine)
        with pytest.raises(ValueError, match="other than a run's figures"):
            nexus_uav.save_run_artifacts(sim, argparse.Namespace(stats_json=mine))
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("name", ["receipt.json", "worlds.csv"])
def test_figures_replace_no_file_of_their_own_run(nexus, tmp_path, name):
    done = nexus(*HOVER, "--record", "--run-dir", tmp_path / "run", "--stats-json", tmp_path / "run" / name)
    assert "other than a run's figures" in done.stderr


@pytest.mark.parametrize("flag", ["--stats-json", "--trace"])
def test_a_pipe_needs_a_reader(nexus, tmp_path, flag):
    os.mkfifo(pipe := tmp_path / "pipe.json")
    assert "nothing reads it" in nexus(*HOVER, flag, pipe, timeout=60).stderr
    done = nexus(*HOVER, flag, "/dev/stdout")
    assert (done.returncode, done.stdout[0]) == (0, "{")


# ---- A kill ----


@every_command
def test_a_kill(name, inputs, tmp_path):
    trial, rng = Trial(name, inputs, tmp_path).afresh(), random.Random(name)
    began = time.monotonic()
    child = trial.start()
    child.wait()
    seconds = time.monotonic() - began
    assert_done(trial.finish(child), trial.work, trial.command)
    expected = trial.results()
    signals = signal.SIGKILL, signal.SIGTERM, signal.SIGINT
    for turn in range(ROUNDS):
        number = signals[(turn + len(name)) % 3]
        child = trial.afresh().start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait((turn + rng.random()) / ROUNDS * seconds)
        if child.returncode is None:
            (os.killpg if number == signal.SIGINT else os.kill)(child.pid, number)  # as Ctrl-C reaches a whole group
        done = trial.finish(child)
        left = list((trial.seen / "tmp").iterdir())
        assert number == signal.SIGKILL or not left, (number, left, done.stderr)
        assert_whole(trial.work, drafts=number == signal.SIGKILL or name == "script")
        assert trial.succeed() == expected


@pytest.mark.parametrize("line", ["compose --vehicle quad --scene empty -o new.nxmodel", "schemas"])
def test_a_write_past_the_file_size_limit_is_an_error(nexus, tmp_path, line):
    assert nexus(*line.replace("new.", "old.").split(), cwd=tmp_path).returncode == 0  # which fills the cache
    done = nexus("-c", f'ulimit -f 1; exec "$0" {line} > out.txt', COMMAND, command="sh", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert "File too large" in done.stderr
    assert not list(tmp_path.glob("new*"))


# ---- The cache ----


def hash_of_a_hover(nexus, cache, *more, **options):
    stats = cache.with_name("stats.json")
    done = nexus(*HOVER, "--stats-json", stats, *more, env={"NEXUS_CACHE_DIR": str(cache)}, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(stats.read_text())["state_hash"]


def flip_a_bit(data, rng):
    place = rng.randrange(len(data))
    return data[:place] + bytes([data[place] ^ 1 << rng.randrange(8)]) + data[place + 1 :]


DAMAGE = [flip_a_bit, lambda data, rng: data[: rng.randrange(len(data))], lambda data, _: bytes(len(data))]


def test_damaged_cached_files_are_made_again(nexus, tmp_path):
    """Those of downloads and of CUDA have theirs in test_downloads.py and test_cuda.c."""
    cache, rng = tmp_path / "cache", random.Random(0)
    expected = hash_of_a_hover(nexus, cache)
    sound = {path: path.read_bytes() for path in cache.glob("[mp]*/*")}
    assert {path.parent.name for path in sound} == {"models", "packages"}
    for damage in DAMAGE * ROUNDS:
        for path, data in sound.items():
            path.write_bytes(damage(data, rng))
        assert hash_of_a_hover(nexus, cache) == expected
        assert {path: path.read_bytes() for path in sound} == sound


@pytest.mark.extras  # test_import.c has four
def test_eight_runs_share_a_cold_cache(tmp_path):
    env = os.environ | {"NEXUS_CACHE_DIR": str(tmp_path)}
    runs = [subprocess.Popen([COMMAND, *HOVER], env=env, stdout=subprocess.DEVNULL) for _ in range(8)]
    assert [run.wait(120) for run in runs] == [0] * 8
    hashes = [json.loads(path.read_text())["result"]["hash"] for path in tmp_path.glob("logs/*/receipt.json")]
    assert hashes == hashes[:1] * 8
    assert [len(list(tmp_path.glob(f"{folder}/*"))) for folder in ("models", "packages")] == [1, 1]


def test_a_read_only_cache_costs_only_time_or_is_named(nexus, tmp_path):
    (cache := tmp_path / "cache").mkdir(0o555)
    # Root ignores modes until it gives up that right. The warm importer would not see this run's files.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0) + [COMMAND]
    if not shutil.which(plain[0]):
        pytest.skip("as root, it needs setpriv")
    env = {"NEXUS_CACHE_DIR": str(cache), "NEXUS_PYTHON": PYTHON}
    done = nexus(*plain[1:], *HOVER, "--run-dir", tmp_path / "run", command=plain[0], env=env)
    assert done.returncode == 0, done.stderr
    done = nexus(*plain[1:], "run", "--model", SAMPLES / "model/1/quad.nxmodel", *HOVER[5:], command=plain[0], env=env)
    assert "Permission denied" in done.stderr
    assert "NEXUS_CACHE_DIR" in done.stderr
    (tmp := tmp_path / "tmp").mkdir()
    work = lay_out(tmp_path / "work", "record")
    options = {"command": plain[0], "env": env | {"TMPDIR": str(tmp)}, "cwd": work}
    nexus(*plain[1:], "sweep", "low.yaml", "--worlds", 12, "--run-dir", "swept", **options)
    assert len((work / "swept/flights.csv").read_text().splitlines()) == 13
    assert "1 failed" in nexus(*plain[1:], "test", "low.yaml", "--worlds", 12, "--keep", "kept", **options).stdout
    done = nexus(*plain[1:], *COMMANDS["train"].words[1:], **options)
    assert done.returncode == 0, done.stderr
    assert not [*cache.iterdir(), *tmp.iterdir()]


def test_a_training_leaves_no_folders_in_the_cache(nexus, tmp_path):
    work = lay_out(tmp_path / "work", "train")
    done = nexus(*COMMANDS["train"].words[1:], cwd=work, env={"NEXUS_CACHE_DIR": str(tmp_path / "cache")})
    assert done.returncode == 0, done.stderr
    assert not list((tmp_path / "cache/logs").iterdir())


def test_the_cache_is_pruned_of_all_but_results(nexus, tmp_path):
    def put(name, days):
        (path := tmp_path / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        for each in path, path.parent:
            os.utime(each, (time.time() - days * 86400,) * 2)
        return path

    for number in range(1000):
        put(f"logs/recent-{number}/receipt.json", 0)
    for number in range(64):
        put(f"packages/{number}.index", 1)
    gone = [put("logs/a/receipt.json", 8), put("models/killed.part", 2), put("packages/oldest.index", 9)]
    kept = [put("logs/b/receipt.json", 6), put("logs/c/receipt.json", 400), put("logs/c/nexus.rrd", 400)]
    kept.append(put("models/being-written.part", 0))
    hash_of_a_hover(nexus, tmp_path / "cache")
    assert [path for path in gone + kept if path.exists()] == kept


def test_old_downloads_go_only_when_the_cache_is_large(nexus, tmp_path):
    """The files are sparse. The download then fails, as nothing listens on that port."""
    for name, days in ("new", 0), ("used", 20), ("unused", 40):
        (folder := tmp_path / "cache/assets" / name).mkdir(parents=True)
        with (folder / "a.usdz").open("wb") as file:
            file.truncate(6 << 30)
        os.utime(folder, (time.time() - days * 86400,) * 2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        usd = {"url": f"https://127.0.0.1:{closed.getsockname()[1]}/a.usdz", "sha256": "1" * 64}
        (tmp_path / "nexus.catalog.yaml").write_text(json.dumps({"vehicles": {"far": {"usd": usd}}}))
        env = {"NEXUS_CACHE_DIR": str(tmp_path / "cache"), "NEXUS_ASSET_CACHE": "", "no_proxy": "127.0.0.1"}
        nexus("run", "--vehicle", "far", *HOVER[3:], env=env, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("cache/assets/*")) == ["new", "used"]


# ---- Paths ----

PLACES = {"marks": """-é 中 'a' "b" $c;#%41&*[1]\\""", "latin-1": os.fsdecode(b"caf\xe9")}


@pytest.mark.parametrize("place", ["marks", pytest.param("latin-1", marks=pytest.mark.extras)])
@every_command
def test_odd_paths(name, place, inputs, tmp_path):
    """Of the working folder, the cache, the home and the temporary files."""
    trial = Trial(name, inputs, tmp_path / PLACES[place]).afresh()
    done = trial.finish(trial.start())
    if place == "latin-1" and "UTF-8" in done.stdout + done.stderr:  # which OpenUSD and JSON need
        assert done.returncode > 0
        assert "Traceback" not in done.stderr or name == "script", done.stderr
    else:
        assert_done(done, trial.work, trial.command)
    assert_whole(trial.work)


# ---- A decimal comma ----


@pytest.fixture
def german(tmp_path, monkeypatch):
    if not shutil.which("localedef"):
        pytest.skip("needs localedef")
    source = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3;3\nEND LC_NUMERIC\n'
    subprocess.run(["localedef", "-c", tmp_path / "comma"], input=source, text=True, capture_output=True, check=False)
    if not (tmp_path / "comma/LC_NUMERIC").exists():
        pytest.skip("needs localedef's charmaps")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    yield lambda: locale.setlocale(locale.LC_NUMERIC, "comma")
    locale.setlocale(locale.LC_NUMERIC, "C")


def test_a_host_with_a_decimal_comma_gets_the_same_files_and_words(german, tmp_path, monkeypatch):
    def work():
        shutil.rmtree(tmp_path / "work", ignore_errors=True)
        monkeypatch.chdir(lay_out(tmp_path / "work", "record"))
        flight = {"model": "seeing.nxmodel", "controller": "pid", "set": {"/quad.nexus:crashSpeed": "2.5"}}
        varied = {"vary": {"/quad/airframe.physics:mass": (1.25, 1.5)}, "max_steps": 30}
        with nexus_uav.Sim(**flight, **varied, record=True, run_dir="run", trace="trace.json") as sim:
            sim.run()
        with pytest.raises(ValueError, match=r"-0\.5 is out of range"):
            nexus_uav.Sim(**flight | {"set": {"/quad.nexus:crashSpeed": -0.5}}).__enter__()
        nexus_uav.sweep("low.yaml", 40, run_dir="swept")
        failed = next(row for row in rows(Path("sample")) if row["verdict"] == "fail")
        reason = nexus_uav.replay("sample", int(failed["world"]), run_dir="again").reason
        assert_whole(Path())
        texts = "run/receipt.json", "run/frames/cam/frames.csv", "swept/sweep.json", "swept/report.html"
        return reason, contents(Path()), [Path(name).read_text() for name in texts]

    expected = work()
    german()
    assert locale.localeconv()["decimal_point"] == ","
    assert work() == expected
