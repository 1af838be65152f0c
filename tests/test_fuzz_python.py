"""Each reader in Python takes damaged files: it accepts them or gives its one message, with no traceback or warning."""

import random
import shutil
import signal
import traceback
import warnings

import pytest

import mutations
from data_sheets import convert
from fit_flights import record, write_csv, write_ulog
from nexus_uav.fit.fitting import read_flight
from nexus_uav.fit.flight import Refusal
from nexus_uav.viewer.__main__ import run as write
from test_fuzz import ROUNDS, SEED
from test_import_vehicles import FRAME, RANGER, URDF, WHOLE, model

pytestmark = pytest.mark.filterwarnings("error")
OPTICS = """<sensor name="eye" type="depth_camera"><update_rate>10</update_rate><camera><clip><near>0.1</near></clip>
<horizontal_fov>1</horizontal_fov><image><width>33</width><height>21</height></image></camera></sensor>
<sensor name="fan" type="gpu_lidar"><ray><range><min>0.1</min><max>9</max></range><scan><horizontal>
<samples>4</samples><min_angle>-0.5</min_angle><max_angle>1</max_angle></horizontal></scan></ray></sensor></link>"""


@pytest.fixture(autouse=True)
def patience():
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it hangs"))
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


def fuzz(path, damage, accepts, rounds=ROUNDS):
    sample, faults = path.read_bytes(), {}
    assert accepts()
    for number in range(rounds):
        path.write_bytes(damaged := damage(random.Random(f"{SEED} {number}"), sample))
        signal.setitimer(signal.ITIMER_VIRTUAL, 5)
        try:
            accepts()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            (kept := path.with_name(f"fault{number}-{path.name}")).write_bytes(damaged)
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "nexus_uav" in frame.filename]
            faults[f"{ours[-1].filename}:{ours[-1].lineno}" if ours else str(error)] = f"{error!r:.200} from {kept}"
    assert not faults, "\n".join(f"{place}: {fault}" for place, fault in faults.items())


@pytest.mark.parametrize("name", ["flight.csv", "flight.ulg"])
def test_flights(tmp_path, name):
    def accepts():
        try:
            return read_flight(tmp_path / name)
        except Refusal:
            return False

    if name.endswith(".csv"):
        fuzz(write_csv(tmp_path / name, record({}, 1)), mutations.of_csv, accepts)
    else:
        pytest.importorskip("pyulog")
        path = write_ulog(tmp_path / name, record({}, 4) | {"altitude": 0})
        fuzz(path, lambda rng, data: mutations.of_words(rng, data, 900), accepts)


def test_a_ulog_with_a_damaged_head(tmp_path):
    pytest.importorskip("pyulog")
    path = write_ulog(tmp_path / "flight.ulg", record({}, 1) | {"altitude": 0})
    whole = path.read_bytes()
    damages = {"IMU_GYRO_RATEMAX is b'": whole.replace(b"float IMU", b"flo!t IMU")}
    damages["its head does not end"] = whole[:16] + bytes(300) + b"\1\0\0"
    for words, damaged in damages.items():
        path.write_bytes(damaged)
        signal.setitimer(signal.ITIMER_VIRTUAL, 5)
        with pytest.raises(Refusal, match=words):
            read_flight(path)


@pytest.mark.extras
def test_the_feed(fly, tmp_path):
    """The writer tells any Exception in one line, which leaves a hang, a crash and a panic of Rerun's."""
    pytest.importorskip("rerun")
    folder = fly("--waypoint", "0,0,2", "--worlds", 2, "--max-steps", 20, "--record").folder

    def accepts():
        with warnings.catch_warnings(action="ignore"):  # the run shows none of the writer's
            return write(["convert", str(folder), str(tmp_path / "nexus.rrd")]) is None

    fuzz(folder / "feed.bin", mutations.of_feed, accepts, ROUNDS // 10)


@pytest.mark.parametrize("name", ["r.urdf", "frame/it.sdf", "whole/it.sdf"])
def test_robots(tmp_path, monkeypatch, name):
    def accepts():
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        (tmp_path / "out").mkdir()
        told = convert(tmp_path / name, tmp_path / "out/out.usda", **{"thrust_to_weight": 3} if "urdf" in name else {})
        assert told.code == 0 or told.error.count("\n") == 1, told.error
        return told.code == 0

    # What reads the layer that it writes is the library.
    monkeypatch.setattr("nexus_uav.convert.import_file.checked", lambda _: None)
    monkeypatch.setattr("nexus_uav.convert.import_file.tell_vehicle", lambda *_: 0)
    (tmp_path / "r.urdf").write_text(URDF)
    for folder, body in {"frame": FRAME.replace("</link>", OPTICS, 1), "ranger": RANGER, "whole": WHOLE}.items():
        model(tmp_path, folder, body)
    fuzz(tmp_path / name, mutations.of_xml, accepts, ROUNDS // 3)
