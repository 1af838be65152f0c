"""Slips that a script's author makes, and habits that they bring, each of which must work or be named."""

import copy
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nexus_uav import (
    Image,
    Mission,
    MissionGuidance,
    PoseTwist,
    Registry,
    Sample,
    Signal,
    Sim,
    SimTime,
    SpeedTarget,
    Tick,
    Waypoints,
    Wrench,
)
from nexus_uav.px4 import OffboardClient
from packages import NO_AUTOPILOT, prim, schema
from test_python_components import AIRFRAME, Scripted, flown
from usd_text import applying, over


def quad(**options):
    return Sim("quad", scene="empty", **options)


def declared(site, role, make, body=""):
    """The options that put one such component on the vehicle."""
    site.install("mine", {"MineAPI": schema(role, body)}, entries={"MineAPI": "mine:no"})
    return {"layer": site.layer(prim("/quad/Mine", "MineAPI")), "registry": Registry({"MineAPI": make})}


def scripted(*args, **options):
    class Mine(Scripted):
        def __init__(self):
            super().__init__(*args, width=0, **options)

    return Mine


# ---- What would else be wrong in silence ----


@pytest.mark.parametrize(
    "points", [[(0, 0), (2, 4), (4, 3)], np.ones((3, 4)), [(0, 0, 1), (2, 4)], [(1, 2, 3, 4, 5, 6)]]
)
def test_a_waypoint_is_three_numbers(points):
    with pytest.raises(ValueError, match="nexus:waypoints"):
        flown(controller="pid", guidance=Mission(waypoints=points))


@pytest.mark.parametrize("text", ["[(0,0),(2,4),(4,3)]", "[[0,0],[2,4],[4,3]]", "(0,0),(2,4),(4,3)"])
def test_so_is_one_on_the_command_line(refusal, text):
    assert "(0, 0, 2)" in refusal("--set", f"mission.nexus:waypoints={text}")


def test_waypoints_fly_alike_however_they_are_given():
    points = [(0, 0, 1), (1, 2, 1)]
    ways = [{"waypoints": points}, {"waypoints": Waypoints(points)}]
    ways += [{"guidance": Mission(waypoints=each)} for each in (points, np.array(points), Waypoints(points))]
    ends = [flown(3000, controller="pid", **way).read(AIRFRAME).position for way in ways]
    assert_allclose(ends, [points[-1]] * len(ways), atol=0.1)


def test_the_dts_of_a_stage_add_up_to_the_time_flown(site):
    of_force, of_controller = [], []
    force = scripted(lambda tick: of_force.append((tick.dt, tick.t.sim_time)))
    controller = Scripted(lambda tick, controls: of_controller.append(tick.dt))
    flown(5, controller=controller, substeps=4, start=(0, 0, 9), **declared(site, "Force", force))
    assert sum(dt for dt, _ in of_force) == pytest.approx(0.02) == of_force[-1][1]
    assert set(of_controller) == {0.004}


@pytest.mark.parametrize(
    ("role", "kind", "name"), [("Force", Wrench, "wrench"), ("Command", SpeedTarget, "speed_target")]
)
def test_what_acts_on_the_vehicle_must_have_its_name(site, role, kind, name):
    misnamed = scripted(writes=(Signal("push", kind, shape=(1,)),))
    with pytest.raises(ValueError, match=f"^/quad/Mine: the signal `push`.*`{name}`"):
        flown(controller="external", **declared(site, role, misnamed))


def test_an_instance_serves_one_open_sim():
    counter = Scripted(lambda tick, controls: controls.write(controls.read() + 0.125))
    with quad(controller=counter) as first:
        first.step()
        with pytest.raises(ValueError, match="another open Sim"):
            flown(controller=counter)
        first.step()
        assert first.signal("controls").read()[0, 0] == 0.375
    with pytest.raises(ValueError, match="worlds"):
        flown(controller=counter, worlds=2)
    assert flown(2, controller=counter).signal("controls").read()[0, 0] == 0.375


def test_so_does_a_mission_guidance():
    guidance = MissionGuidance()
    with quad(controller="pid", guidance=guidance), pytest.raises(ValueError, match="another Sim"):
        flown(controller="pid", guidance=guidance)


class Counted(Sample):
    dtype = np.dtype([("count", "i4")])


@pytest.mark.parametrize(
    "write",
    [
        lambda number: Signal("n", np.int32, shape=(1,)).write([number]),
        lambda number: Signal("n", np.int32, default=number),
        lambda number: Signal("n", Counted).write([(number,)]),
        Counted,
    ],
)
def test_an_integer_does_not_wrap(write):
    for end, beyond in ((2**31 - 1, 2**31), (-(2**31), -(2**31) - 1)):
        write(end)
        with pytest.raises(ValueError, match=f"{beyond} is out of range for int32"):
            write(beyond)


def test_nor_does_a_small_one():
    with pytest.raises(ValueError, match="give 0 to 255"):
        Signal("n", np.uint8, shape=(1,)).write([256])


def test_an_asset_that_is_set_arrives_absolute(site, tmp_path, monkeypatch):
    class Mine(Scripted):
        def __init__(self, table):
            super().__init__(width=0)
            given.append(Path(table))

    given = []
    monkeypatch.chdir(tmp_path)
    Path("table.csv").touch()
    options = declared(site, "Force", Mine, "asset nexus:table = @@")
    flown(controller="external", set={"/quad/Mine.nexus:table": "table.csv"}, **options)
    assert given == [Path.cwd() / "table.csv"]


# ---- A package that is not installed ----


def test_its_attribute_names_its_schema(site, refusal):
    layer = site.layer(prim("/quad/Wind", "GustAPI", "float nexus:rate = 3"))
    assert "schema GustAPI; install" in refusal("--layer", layer)


def test_with_no_attribute_it_gets_a_note_and_other_tools_schemas_none(site, caplog):
    flown(controller="pid", layer=site.layer(prim("/quad/Wind", "GustAPI"), prim("/quad/Other", "PhysxSceneAPI")))
    (note,) = caplog.messages
    assert note.startswith("/quad/Wind: nothing installed defines its schema GustAPI")


def test_it_may_be_the_missing_controller(site, refusal):
    line = refusal("--layer", site.layer(NO_AUTOPILOT, prim("/quad/Mine", "HoverAPI")), controller=None)
    assert "/quad/Mine: the vehicle declares no controller, unless it is this prim's HoverAPI" in line


# ---- Forks ----


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("options", [{"fakes": "px4_sitl"}, {"controller": "external", "worlds": 4096, "threads": 2}])
def test_a_forked_child_cannot_use_or_harm_the_parents_sim(options):
    with quad(**options) as sim:
        client = OffboardClient.connect(sim) if "fakes" in options else None
        sim.step(5)
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)
                with pytest.raises(RuntimeError, match="a fork copied it"):
                    sim.step(50)
                if client:
                    client.close()
                sim.stop()
                vars(sim).clear()  # which frees the run
                os._exit(int(flown(controller="pid").time != 0.02))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        before = sim.time
        sim.step(100)
        assert sim.time == pytest.approx(before + 0.4)


# ---- Habits ----


def test_a_stage_reads_its_sim_and_cannot_step_it():
    def act(tick, pose, controls):
        assert sim.time == tick.t.sim_time
        if tick.t.step_index:
            assert_array_equal(sim.read(AIRFRAME).position, pose.read().position)
            with pytest.raises(RuntimeError, match="stepping"):
                sim.step()
        controls.write(np.full(4, 0.75))

    sim = quad(controller=Scripted(act, (Signal("pose", PoseTwist),)), max_steps=100)
    with sim:
        sim.run()
    assert sim.read(AIRFRAME).position[2] > 0.1


def test_only_one_world_may_drop_its_axis():
    with pytest.raises(ValueError, match="one entry a world"):
        Signal("controls", np.float32, shape=(-1, 4)).write(np.ones(4))


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
@pytest.mark.parametrize(
    ("kind", "shape", "value", "number"),
    [
        (float, (1, 2), lambda n: [n, n], lambda read: read[1]),
        (Counted, None, Counted, lambda read: read.count),
        (np.dtype([("a", "f4")]), None, lambda n: [(n,)], lambda read: read.a),
        (Image, None, lambda n: Image(n, None), lambda read: read.time),
        (list[Counted], None, lambda n: {"a": Counted(n)}, lambda read: read[0].count),
    ],
)
def test_a_signal_copies_with_its_value(twin_of, kind, shape, value, number):
    original = Signal("x", kind, shape=shape)
    original.write(value(1))
    twin = twin_of(original)
    assert number(twin.read()) == 1
    twin.write(value(2))
    assert (number(original.read()), number(twin.read())) == (1, 2)


def test_a_tick_takes_a_state_and_a_control():
    tick = Tick(state="s", t=SimTime(8_000_000, 2), dt=0.004, timeout=None, control="c")
    assert (tick.state, tick.t.sim_time, tick.control) == ("s", 0.008, "c")


@pytest.mark.parametrize(("setup", "printed"), [("", "hello\n"), ("logging.basicConfig()", "INFO:nexus:hello\n")])
def test_the_logger_prints_info_once(setup, printed):
    script = f"import logging, nexus_uav\n{setup}\nnexus_uav.logger.info('hello')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == printed


def test_numpy_takes_a_signal_of_all_worlds():
    with quad(controller="external", worlds=3, start=(1, 2, 3)) as sim:
        assert_allclose(np.asarray(sim.signal(AIRFRAME, "position")), [(1, 2, 3)] * 3, atol=1e-6)


def test_ctrl_c_cuts_a_pacing_sleep_short():
    with quad(controller="pid", rtf=1e-3, dt=0.02) as sim, pytest.raises(KeyboardInterrupt):
        began = time.monotonic()
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        sim.run()
    assert time.monotonic() - began < 15  # a tick lasts 20 s


# ---- Messages ----


@pytest.mark.parametrize(
    "given", [{"worlds": 2.5}, {"max_steps": 1e3}, {"guidance": 3}, {"start": "abc"}, {"waypoints": [(0, 0)]}]
)
def test_a_wrong_type_names_its_argument(given):
    with pytest.raises(TypeError, match=f"^{next(iter(given))}=.*; give"), quad(controller="pid", **given):
        pass


def test_a_plain_signal_goes_by_its_numbers():
    guidance = Scripted(writes=(Signal("setpoint", np.int32, shape=(1,)),), width=0)
    with pytest.raises(ValueError, match=r"as 3 float32, but .* writes it as int32;"):
        flown(controller="pid", guidance=guidance)


def test_two_writers_on_one_prim_get_a_remedy_that_works(site):
    class Esc(Scripted):
        def __init__(self, channel=0):
            super().__init__(writes=(Signal("speed_target", SpeedTarget, shape=(1,)),), width=0)

    site.install("mine", {"MineAPI": schema("Command", on="Xform")}, entries={"MineAPI": "mine:no"})
    options = {"controller": "external", "registry": Registry({"MineAPI": Esc})}
    rotor, applied = "/quad/airframe/rotor_1", applying("MineAPI")
    with pytest.raises(ValueError, match=f"^{rotor}: both its .*MineAPI.*Registry") as refused:
        flown(layer=site.layer(over(rotor, metadata=applied)), **options)
    assert "NexusEscAPI" in str(refused.value)
    flown(controller="external", registry=Registry({"NexusEscAPI": Esc}))


def test_an_unknown_signal_gets_a_key_to_go_by():
    with pytest.raises(ValueError, match=f"a key such as {AIRFRAME}$"):
        flown(controller="pid").signal("nope")


def test_t_is_a_historys_time():
    with pytest.raises(ValueError, match="`t` names the time"):
        flown(controller=Scripted(writes=(Signal("t", np.float32, shape=(1,)),)))


# ---- Long flights ----


@pytest.mark.parametrize("record", [False, True])
def test_rows_that_spill_are_those_that_memory_would_keep(record):
    tour = Mission(waypoints=[(0, 0, 2), (4, 0, 2)], repeat=True)
    spilled = flown(130_000, controller="pid", guidance=tour, record=record)
    kept = flown(130_000, controller="pid", guidance=tour, keep_rows=140_000, lanes=8)
    for key in (AIRFRAME, "vehicle/sensors/imu/imu"):
        assert spilled[key].history().tobytes() == kept[key].history().tobytes()
        if record:
            assert np.load(spilled.run_dir / "histories" / f"{key}.npy").tobytes() == kept[key].history().tobytes()
