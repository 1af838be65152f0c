"""Components of every role, written in Python and flown by a script."""

import gc
import hashlib
import sys
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nexus_uav
from nexus_uav import (
    Component,
    GpsSample,
    Image,
    ImuSample,
    PoseTwist,
    Registry,
    RunError,
    Sample,
    Signal,
    Sim,
    SimTime,
    SpeedTarget,
    Stage,
    Tick,
    Wrench,
)
from packages import NO_AUTOPILOT, prim, schema
from usd_text import BODY, applying, over

AIRFRAME = "vehicle/body/airframe"


class Scripted(Component):
    """One stage, which hands `act` its signals by name."""

    def __init__(self, act=lambda tick, **signals: None, reads=(), writes=(), width=4, worlds=1):
        self.reads, self.writes, self.act = reads, writes, act
        if width:
            self.writes = (*writes, Signal("controls", np.float32, shape=(worlds, width)))

    def stages(self):
        named = {signal.name: signal for signal in (*self.reads, *self.writes)}
        return [Stage("act", "host", lambda tick: self.act(tick, **named), self.reads, self.writes)]


def flown(ticks=5, **options):
    with Sim("quad", scene="empty", max_steps=ticks, **options) as sim:
        sim.run()
    return sim


def test_a_stage_fails_by_numpys_false_too():
    with pytest.raises(RunError, match="returned False"):
        flown(controller=Scripted(lambda tick, controls: np.False_))


@pytest.mark.parametrize("kind", [PoseTwist, np.float32, Image, list[PoseTwist]])
def test_a_signal_that_no_stage_lists_is_an_error(kind):
    unlisted = Signal("pose", kind)
    with pytest.raises(ValueError, match=r"^/quad/.*`pose`: the stage `act` reads it.*reads="):
        flown(controller=Scripted(lambda tick, controls: unlisted.read()))
    with pytest.raises(ValueError, match="writes="):
        flown(controller=Scripted(lambda tick, controls: unlisted.write(None)))


def test_writing_an_input_is_an_error():
    reads = (Signal("pose", PoseTwist),)
    with pytest.raises(ValueError, match="writes="):
        flown(controller=Scripted(lambda tick, pose, controls: pose.write(pose.read()), reads))


# ---- Resets and snapshots ----


def throttle_up_on(number, worlds=1):
    """Writes in the start pass and in one tick, and counts on its output to hold."""

    def act(tick, controls):
        if tick.t.step_index in (0, number):
            controls.write(np.full((worlds, 4), 0.75 if tick.t.step_index else 0.5))

    return Scripted(act, worlds=worlds)


def test_a_reset_leaves_the_other_worlds_their_outputs():
    with Sim("quad", scene="empty", worlds=2, controller=throttle_up_on(5, worlds=2)) as sim:
        sim.step(10)
        sim.reset([1])
        sim.step(10)
        assert sim.signal("controls").read()[:, 0].tolist() == [0.75, 0.5]


def test_a_restore_brings_back_the_outputs():
    with Sim("quad", scene="empty", controller=throttle_up_on(50)) as sim:
        sim.step(10)
        snapshot = sim.snapshot()
        sim.step(90)
        end = sim.snapshot()
        sim.restore(snapshot)
        sim.step(90)
        assert sim.snapshot() == end


def test_outputs_start_afresh_after_a_reset_and_in_another_run():
    counter = Scripted(lambda tick, controls: controls.write([controls.read() + 0.125]))
    counter.writes[0].write(np.full((1, 4), 0.25))
    for _ in range(2):
        with Sim("quad", scene="empty", controller=counter) as sim:
            sim.step()
            sim.reset()
            sim.step()
        rows = sim["vehicle/controllers/Scripted/controls"].history()
        assert rows["controls"][:, 0].tolist() == [0.375, 0.5] * 2


def test_a_stage_is_told_which_worlds_were_reset():
    """A sensor skips the start pass, so it hears of both resets at once."""
    told = {"controller": [], "sensor": []}

    def listener(role, **options):
        return Scripted(lambda tick, **_: told[role].append(None if tick.reset is None else [*tick.reset]), **options)

    registry = Registry({"NexusBaroAPI": lambda model, site, **_: listener("sensor", width=0)})
    with Sim("quad", scene="empty", worlds=3, controller=listener("controller", worlds=3), registry=registry) as sim:
        sim.reset([0])
        sim.reset([2])
        sim.step(2)
    assert told == {"controller": [None, [1, 0, 0], [0, 0, 1], None, None], "sensor": [[1, 0, 1], None]}


def test_a_snapshot_is_refused_for_another_class():
    class Other(Scripted):
        name = "Scripted"

    snapshot = flown(controller=Scripted()).snapshot()
    with Sim("quad", scene="empty", controller=Other()) as sim, pytest.raises(ValueError, match="another flight"):
        sim.restore(snapshot)


def spec_example(shared, first, last):
    """Its code, with NumPy standing in where Warp is not installed."""
    text = (shared / "spec/own-component.txt").read_text()
    code = text[text.index(first) : text.index(last)]
    try:
        import warp  # noqa: F401
    except ImportError:
        return code.replace("import warp as wp", "import numpy as wp")
    return code


def test_the_examples_of_the_specification_run(shared, site):
    hover = spec_example(shared, "import numpy as np", "The keyword arguments are the attr")
    sensor = spec_example(shared, "class RangeSensor", "The registration¶")
    schemas = {"HoverAPI": schema("Controller", "float nexus:throttle = 0.5")}
    schemas["RangeAPI"] = schema("Sensor", "float nexus:noise = 0.01\nfloat nexus:rate = 0", on="Gprim")
    site.install("mine", schemas, hover + sensor, {"HoverAPI": "mine:HoverController", "RangeAPI": "mine:RangeSensor"})
    pilot = prim("/quad/Pilot", "HoverAPI", "float nexus:throttle = 0.75")
    sim = flown(100, layer=site.layer(NO_AUTOPILOT, pilot, prim(f"{BODY}/Range", "RangeAPI", kind="Sphere")))
    assert (sim["vehicle/controllers/HoverController/controls"].history()["controls"] == 0.75).all()
    assert sim[AIRFRAME].history()[-1]["position"][2] > 0.3


def test_a_stage_reads_what_the_histories_hold(site):
    seen = []
    reads = (Signal("imu", ImuSample, shape=(1,)), Signal("gps", GpsSample), Signal("pose", PoseTwist, shape=(1,)))

    def act(tick, imu, gps, pose, controls):
        seen.append((tick.t, imu.read(), gps.read(), pose.read()))
        controls.write([[0.9] * 4])

    sim = flown(60, controller=Scripted(act, reads))
    keys = ("vehicle/sensors/imu/imu", "vehicle/sensors/gps/gps", AIRFRAME)
    histories = [sim[key].history() for key in keys]
    del sim
    gc.collect()
    assert [t for t, *_ in seen] == [SimTime(4_000_000 * number, number) for number in range(61)]
    for index, history in enumerate(histories, 1):
        for name in history.dtype.names[1:]:
            assert_array_equal([getattr(row[index], name) for row in seen], history[name])


def test_a_row_replaces_a_shipped_sensor_and_takes_its_role_and_values(site, plain):
    made = {}

    class Spoofer(Scripted):
        def __init__(self, model, site, *, seed, fix_type, rate):
            made.update(locals())
            super().__init__(self.spoof, writes=(Signal("gps", GpsSample, shape=(1,)),), width=0)

        def spoof(self, tick, gps):
            latitude, longitude, _ = made["model"].origin
            gps.write([(tick.t.sim_time, latitude + 0.1, longitude - 0.2, 900.5, (1, 2, 3), 4, made["fix_type"])])

    registry = Registry({"NexusGpsAPI": Spoofer})
    with pytest.raises(Exception, match=r"Spoofer does not fit NexusGpsAPI .*delay"):  # which the bundled quad authors
        flown(controller="pid", registry=registry)
    sim = flown(controller="pid", layer=plain["quad"], registry=registry, seed=7, set={f"{BODY}/Gps.nexus:fixType": 6})
    model, rows = made["model"], sim["vehicle/sensors/gps/gps"].history()
    assert (made["site"], model.body, model.gravity[2]) == (f"{BODY}/Gps", BODY, pytest.approx(-9.81))
    assert model.position[2] < 0 < model.mass  # on a mast, and z is down
    assert made["seed"] == int.from_bytes(hashlib.sha256(f"7:{BODY}/Gps".encode()).digest()[:4], "little")
    assert_array_equal(rows["time"], rows["t"])
    assert_array_equal(rows["fix_type"], [0, 6, 6, 6, 6, 6])
    wanted = (model.origin[0] + 0.1, model.origin[1] - 0.2, 900.5)
    assert_allclose([rows[-1]["lat"], rows[-1]["lon"], rows[-1]["alt"]], wanted, rtol=0, atol=1e-10)


def test_two_forces_add_once_each_substep(site, plain):
    class Push(Component):
        def __init__(self, force):
            self.wrench, self.force = Signal("wrench", Wrench, shape=(1,)), force

        def stages(self):
            push = Stage("push", "host", lambda tick: self.wrench.write([(self.force, (0, 0, 0))]), (), (self.wrench,))
            return [push, Stage("rest", "host", lambda tick: None)]

    site.install("mine", {"PushAPI": schema("Force", "float3 nexus:force = (1, 0, 0)")}, entries={"PushAPI": "mine:no"})
    layer = site.layer(prim("/quad/A", "PushAPI"), prim("/quad/B", "PushAPI", "float3 nexus:force = (2, 0, -3)"))
    options = {
        "layer": [plain["quad"], layer],
        "registry": Registry({"PushAPI": Push}),
        "start": (0, 0, 50),
        "substeps": 2,
    }
    sim = flown(50, controller=Scripted(), **options)
    mass = 1.5
    assert_allclose(
        sim[AIRFRAME].history()[-1]["linear_velocity"], np.array([3, 0, 3 - 9.81 * mass]) / mass * 0.2, atol=1e-3
    )


def test_a_command_element_sets_its_own_rotors_speed():
    class Esc(Scripted):
        def __init__(self, channel):
            target = Signal("speed_target", SpeedTarget, shape=(1,))
            speed = SpeedTarget(speed=100 + 20 * channel)
            super().__init__(lambda tick, speed_target: speed_target.write(speed), writes=(target,), width=0)

    sim = flown(500, controller=Scripted(), registry=Registry({"NexusEscAPI": Esc}))
    speeds = [sim[f"vehicle/joints/rotor_{k}_joint"].history()[-1]["qd"][0] for k in (1, 2, 3, 4)]
    assert_allclose(speeds, [100, 120, 140, 160], rtol=0.03)


def test_an_estimator_and_a_guidance_steer_the_shipped_controller():
    def estimate_high(tick, pose, estimate):
        believed = pose.read()
        believed.position[2] += 1
        estimate.write(believed)

    def guide(tick, setpoint):
        setpoint.write([(1, -1, 3)])
        tick.done = tick.t.step_index == 2000

    estimator = Scripted(estimate_high, (Signal("pose", PoseTwist),), (Signal("estimate", PoseTwist),), width=0)
    guidance = Scripted(guide, writes=(Signal("setpoint", np.float32, shape=(1, 3)),), width=0)
    sim = flown(9000, controller="pid", estimator=estimator, guidance=guidance)
    assert len(sim["guidance/Scripted/setpoint"].history()) == 2001
    assert_allclose(sim[AIRFRAME].history()[-1]["position"], (1, -1, 2), atol=0.05)


class Hit(Sample):
    dtype = np.dtype([("time", "f8"), ("point", "f4", 3), ("count", "u1")])


def test_lists_objects_defaults_and_own_types_pass_between_components(site):
    class Camera(Scripted):
        def __init__(self, model, site):
            writes = (
                Signal("frame", Image),
                Signal("hit", Hit, shape=(1,)),
                Signal("grid", np.float64, shape=(1, 2, 3)),
            )
            super().__init__(self.shoot, writes=writes, width=0)
            self.count = len(site)

        def shoot(self, tick, frame, hit, grid):
            frame.write(Image(tick.t.sim_time, np.full((2, 2, 3), self.count, np.uint8)))
            hit.write([(1 / 3, (1, 2, 3), self.count)])
            grid.write(np.arange(6).reshape(1, 2, 3) / 7)

    body = "rel nexus:inputs:frame\nrel nexus:inputs:grid"
    site.install("mine", {"CamAPI": schema("Sensor", on="Gprim"), "PilotAPI": schema("Controller", body)})
    solid = applying("CamAPI", "PhysicsCollisionAPI")
    cameras = [over(BODY, "".join(over(name, "", solid, "def Cube") for name in ("Left", "Right")))]
    aimed = f"rel nexus:inputs:frame = <{BODY}/Right>\nrel nexus:inputs:grid = <{BODY}/Left>"
    absent = Signal("wind", np.float32, shape=(1, 2), default=(4, 5))
    reads = frame, hits, grid, _ = Signal("frame", Image), Signal("hit", list[Hit]), Signal("grid", np.float64), absent
    registry = Registry({"CamAPI": Camera, "PilotAPI": lambda: Scripted(reads=reads)})
    sim = flown(layer=site.layer(NO_AUTOPILOT, *cameras, prim("/quad/P", "PilotAPI", aimed)), registry=registry)
    assert hits.writers == ("left", "right")
    assert [(hit.time, hit.count) for hit in hits.read()] == [(1 / 3, len(BODY) + 5), (1 / 3, len(BODY) + 6)]
    assert frame.read() is sim.read("vehicle/sensors/right/frame")
    assert "vehicle/sensors/right/frame" not in sim
    assert_array_equal(absent.read(), (4, 5))
    assert_array_equal(grid.read(), np.arange(6) / 7)
    assert_array_equal(sim["vehicle/sensors/left/grid"].history()["grid"], [np.zeros(6), *[np.arange(6) / 7] * 5])
    assert sim["vehicle/sensors/left/hit"].history()[-1]["time"] == 1 / 3
    assert sim[AIRFRAME].history()[0]["position"][2] < 0.2  # it does not stand on the cameras' 2 m cubes


def test_each_world_of_a_batch_gets_its_own_entry():
    heights = []

    def act(tick, pose, controls):
        heights[:] = pose.read().position[:, 2]
        controls.write(np.repeat(np.linspace(0.7, 0.9, 19)[:, None], 4, axis=1))

    sim = flown(100, worlds=19, controller=Scripted(act, (Signal("pose", PoseTwist, shape=(-1,)),), worlds=-1))
    assert_array_equal(heights, sim.outcomes()["position"][:, 2])
    assert (np.diff(heights) > 0).all()


class OnDevice(Component):
    def stages(self):
        return [Stage("act", "device", print)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controller": Scripted(), "worlds": 3}, r"shape \(1, 4\) is for 1 of the run's 3 worlds; make it \(-1, 4\)"),
        ({"controller": Scripted(width=3)}, "reads entry 3 of `controls`, but .* writes only 3"),
        ({"controller": Scripted(reads=(Signal("wind", np.float32),))}, "`wind`, which nothing writes"),
        ({"controller": Scripted(reads=(Signal("imu", GpsSample),))}, "as GpsSample, but .*Imu writes it as ImuSample"),
        (
            {"controller": Scripted(reads=(Signal("setpoint", np.float32, shape=(1, 2)),)), "waypoints": [(0, 0, 1)]},
            "read as 2 float32, but /quad/Guidance writes 3 float32",
        ),
        ({"controller": OnDevice}, "its stage `act` writes nothing; write values of nexus_uav.kernel"),
        ({"registry": Registry({"NexusPx4API_2": Scripted})}, "names no schema; did you mean NexusPx4API_1"),
        ({"registry": Registry({"NexusSceneAPI": Scripted})}, "a fixed part"),
        ({"registry": Registry({"NexusImuAPI": OnDevice}), "controller": "pid"}, "constructor that takes model, site"),
    ],
)
def test_a_mistake_stops_the_run_before_it_starts(options, message):
    with pytest.raises(ValueError, match=message):
        flown(**options)


@pytest.mark.parametrize("value", [[0.5] * 3, [[0.5] * 3], [[0.5] * 5], 0.5, [[0.5]], [[0.5] * 4] * 2])
def test_a_write_of_the_wrong_shape_is_never_padded(value):
    with pytest.raises(ValueError, match=r"`controls`: its shape is \(1, 4\)"):
        flown(controller=Scripted(lambda tick, controls: controls.write(value)))


@pytest.mark.parametrize("value", [[(0.0, 1.0, (1, 2, 3))], [(0.0, (1, 2, 3))], (0.0, (1, 2, 3), (1, 2, 3)), [None]])
def test_a_sample_of_the_wrong_shape_is_never_padded(value):
    with pytest.raises(ValueError, match=r"write \[\(time, accel, gyro\)\]"):
        Signal("imu", ImuSample, shape=(1,)).write(value)


def test_nan_controls_flag_the_world():
    sim = flown(50, controller=Scripted(lambda tick, controls: controls.write([[np.nan, 0, 0, 0]])))
    assert sim.outcomes()["ending"][0] == "diverged"


def test_an_exception_arrives_with_its_traceback_after_the_teardown():
    class Failing(Scripted):
        closed = False

        def close(self):
            self.closed = True
            raise OSError("and this")

    def divide(tick, controls):
        return 1 / (3 - tick.t.step_index)

    component = Failing(divide)
    with pytest.raises(ZeroDivisionError) as caught, Sim("quad", scene="empty", controller=component) as sim:
        sim.run()
    assert caught.traceback[-1].name == "divide"
    assert component.closed
    assert "and this" in str(caught.value.__notes__)
    assert len(sim[AIRFRAME].history()) == 3
    with pytest.raises(RunError, match="its stage `act` failed in tick 2"):
        flown(controller=Scripted(lambda tick, controls: tick.t.step_index != 2))


def test_a_component_that_holds_its_sim_is_freed():
    component = Scripted()
    component.sim = flown(controller=component)
    held = weakref.ref(component)
    del component
    gc.collect()
    assert held() is None


def test_python_keeps_its_denormals():
    smallest, seen = sys.float_info.min, []
    flown(1, controller=Scripted(lambda tick, controls: seen.append(smallest / 4)))
    assert seen == [smallest / 4] * 2


def test_a_script_brings_a_schema_beside_its_class(site, monkeypatch):
    code = """
    from test_python_components import Scripted

    class Solo(Scripted):
        def __init__(self, n):
            super().__init__(width=n)
    """
    site.install("solo", {"SoloAPI": schema("Controller", "int nexus:n = 6")}, code, entries={})
    monkeypatch.setattr(nexus_uav._registry, "_registered", Registry())
    nexus_uav.register("SoloAPI", "solo:Solo")
    assert flown(controller="solo").read("vehicle/controllers/Solo/controls").shape == (6,)
    assert Registry().resolve("SoloAPI").__name__ == "Solo"
    assert Registry({"SoloAPI": Scripted}).resolve("SoloAPI") is Scripted


def test_a_component_runs_with_no_run():
    imus, ticks = Signal("imu", list[ImuSample], shape=(1,)), []

    def act(tick, imu, controls):
        ticks.append(tick.t.time_usec)
        controls.write([[sample.accel[2] for sample in imu.read()]])

    component = Scripted(act, (imus,), width=2)
    imus.write({"left": [(0.0, (0, 0, 1), (0, 0, 0))], "right": ImuSample(accel=(0, 0, 2))})
    component.stages()[0].run(Tick(SimTime(8_000_000, 2)))
    assert (ticks, imus.writers, list(component.writes[0].read())) == ([8000], ("left", "right"), [1, 2])


def test_warps_types_serve_as_numpys_do():
    wp = pytest.importorskip("warp")

    @wp.struct
    class Pair:
        time: wp.float64
        where: wp.vec3

    def act(tick, where, pair, count, controls):
        where.write([wp.vec3(1, 2, 3)])
        pair.write([(0.1, wp.vec3(4, 5, 6))])
        count.write([7])

    kinds = {"where": wp.vec3, "pair": Pair, "count": wp.int32}
    sim = flown(controller=Scripted(act, writes=[Signal(name, kind, shape=(1,)) for name, kind in kinds.items()]))
    where, pair, count = (sim.read(f"vehicle/controllers/Scripted/{name}") for name in kinds)
    assert (list(where), pair.time, list(pair.where), count) == ([1, 2, 3], 0.1, [4, 5, 6], 7)
