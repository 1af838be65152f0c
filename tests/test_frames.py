"""When frames come, and whom they reach."""

import gc
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from camera_rig import CAMERA, CORE, LIDAR, RING, SMALL, camera, lidar, moving, thermal
from conftest import ROOT
from nexus_uav import Environment, Image, PointCloud, Registry, RunError, Signal, Sim
from packages import prim, schema
from plant import rotation
from test_python_components import Scripted

pytest_plugins = ["camera_rig"]

DEEP = (*SMALL, "bool nexus:depth = 1")
LATE = "double nexus:delay = 0.06"
TUMBLING = moving((3, -1, 0.5), (0.4, -0.3, 1.1))


def channels(sim):
    frames = map(sim.frames, (key for key in (CAMERA, LIDAR) if key in sim._histories))
    return [each.array(name).copy() for each in frames for name in each.channels]


def same(these, those):
    return all(np.array_equal(one, other, equal_nan=True) for one, other in zip(these, those, strict=True))


# ---- Time ----


@pytest.mark.parametrize("rate", [10, 24])
def test_a_camera_renders_exactly_at_its_rate(rig, rate):
    with rig(camera(*SMALL, f"float nexus:rate = {rate}")) as sim:
        counts = [sim.results()["frames"]]
        for _ in range(3):
            sim.sleep(1)
            counts.append(sim.results()["frames"])
        times = np.unique(sim[CAMERA].history()["time"])[1:]
    assert counts == [1, 1 + rate, 1 + 2 * rate, 1 + 3 * rate]
    assert_allclose(times, np.ceil(np.arange(3 * rate) * 250 / rate) * 0.004)


def test_ticks_between_frames_run_together_with_no_stage_added(rig):
    def calls(*sensors):
        with rig(*sensors, profile=True) as sim:
            sim.step(1000)
            return {(row["component"], row["stage"]): row["calls"] for row in sim.results()["profile"]["rows"]}

    plain, framed = calls(), calls(camera(*SMALL, "float nexus:rate = 10"))
    assert framed.keys() - plain.keys() <= {("loop", "taking frames")}
    assert 2 * 40 <= framed["loop", "taking frames"] < 2 * 100  # before and after each stretch of ticks


@pytest.mark.parametrize("worlds", [1, 17])
def test_frames_change_no_bit_of_the_flight(rig, worlds):
    def hashes(*sensors):
        with rig(*sensors, set=TUMBLING, max_steps=100, worlds=worlds) as sim:
            sim.run()
            return list(sim.outcomes()["hash"])

    assert hashes(camera(*DEEP, LATE), thermal(*SMALL), lidar(*RING)) == hashes()


@pytest.mark.parametrize(("delay", "ticks"), [(0, 1), (0.004, 1), (0.01, 3), (0.1, 25)])
def test_a_frame_arrives_at_a_fixed_tick_with_what_it_shows(rig, delay, ticks):
    arrivals = {}

    def look(tick, camera, controls):
        if frame := camera.read():
            arrivals.setdefault(round(frame.time / 0.004), (tick.t.step_index, frame))

    reader = Scripted(look, reads=(Signal("camera", Image),))
    options = rig.options(camera(*DEEP), set=TUMBLING)
    with Sim(**options | {"controller": reader, "set": options["set"] | {"camera.nexus:delay": delay}}) as sim:
        sim.step(42 + ticks)
    assert {shown: tick for shown, (tick, _) in arrivals.items()} == {0: 1, **{n: n + ticks for n in (11, 21, 32, 42)}}
    with Sim(**options) as prompt:
        for shown, (_, frame) in arrivals.items():
            prompt.step(shown - round(prompt.time / 0.004))
            assert_array_equal(frame.depth, prompt.read("camera").depth)


def test_a_scan_tells_when_each_ray_left(rig):
    with rig(lidar(*RING)) as sim:
        times = sim.read("lidar").ray_times
    fired = (np.arange(90)[:, None] / 900 + (0, 2e-4, 7e-4)).ravel()
    assert_allclose(times, fired - fired[-1], atol=1e-6)


def test_a_camera_on_a_gimbal_follows_its_limb():
    small = {"camera.nexus:width": 16, "camera.nexus:height": 9, "camera.nexus:delay": 0, "gimbal.nexus:pitch": -1.2}
    rare = {"thermal_camera.nexus:width": 8, "thermal_camera.nexus:height": 8, "lidar.nexus:rate": 0.1}
    with Sim(
        "quad_fpv",
        scene="empty",
        controller="pid",
        start=(0, 0, 3),
        waypoints=[(9, 0, 3)],
        set=small | rare | {"camera.nexus:depth": True},
    ) as sim:
        sim.sleep(1)
        frame, base = sim.read("camera"), sim.read("vehicle/body/airframe")
    forward = rotation(frame.orientation)[:, 2]
    assert abs(rotation(base["orientation"])[2, 0]) > 0.1
    assert np.arcsin(forward[2]) == pytest.approx(-1.2, abs=0.02)
    height = frame.position[2] + 0.02  # above the grass, which that scene draws a little below the ground
    assert frame.depth[4, 7:9].mean() == pytest.approx(height / -forward[2], abs=2e-3)


# ---- Worlds ----


@pytest.fixture(params=["", LATE])
def batch(rig, request):
    sensors = camera(*DEEP, request.param), lidar(*RING, request.param)
    return rig.options(*sensors, set=TUMBLING, vary={"/vehicle/base.physics:centerOfMass": (-0.1, 0.1)}, worlds=5)


def test_a_reset_world_has_its_first_frame_at_once_and_leaves_the_others_alone(batch):
    with Sim(**batch) as sim, Sim(**batch) as undisturbed:
        first = sim.frames("camera").array("depth").copy()
        for each in (sim, undisturbed):
            each.step(53)
        sim.reset([1, 3])
        for ticks in (0, 8):
            for each in (sim, undisturbed):
                each.step(ticks)
            assert_array_equal(sim.frames("camera").array("depth")[[1, 3]], first[[1, 3]])
            assert same(*([values[::2] for values in channels(each)] for each in (sim, undisturbed)))
        sim.step(30)
        times = sim.frames("camera").read_all().time
        assert_allclose(times[0] - times[1], 53 * 0.004)
        sim.reset()
        assert_array_equal(sim.frames("camera").array("depth"), first)
        assert sim.read("lidar").time == 0


def test_a_snapshot_brings_back_the_frames_and_those_on_their_way(batch):
    def fly_on(sim):
        return [values for _ in range(6) for values in (channels(sim), sim.step(7))[0]]

    with Sim(**batch) as sim, Sim(**batch | {"lanes": 1}) as other:
        sim.step(58)
        saved, seen = sim.snapshot(), fly_on(sim)
        for each in (sim, other):
            each.restore(saved)
            assert same(fly_on(each), seen)


def test_a_world_that_has_ended_keeps_its_last_frame(rig):
    falling = {"/scene/physics.newton:gravityEnabled": True}
    with rig(camera(*DEEP), lidar(*RING), worlds=2, set=falling, live="/scene/physics.physics:gravityMagnitude") as sim:
        sim.set("/scene/physics.physics:gravityMagnitude", [9.81, 0.5])
        sim.sleep(1.3)
        before, times = channels(sim), sim.frames("camera").read_all().time
        sim.sleep(0.3)
        outcomes = sim.outcomes()
        assert list(outcomes["ending"]) == ["crashed", "flying"]
        assert times[0] == pytest.approx(outcomes["ticks"][0] * 0.004)
        assert [
            same(*([values[world] for values in each] for each in (before, channels(sim)))) for world in (0, 1)
        ] == [True, False]


def test_a_world_that_has_diverged_sees_nothing_and_disturbs_no_other(rig):
    options = rig.options(camera(*DEEP), thermal(*SMALL), lidar(*RING), worlds=2, set=TUMBLING)
    with Sim(**options, record=True) as sim, Sim(**options) as sound:
        sim.set_state("state/velocity", [(np.nan, 0, 0), sim.state("state/velocity")[1]])
        for each in (sim, sound):
            each.sleep(0.2)
        assert list(sim.outcomes()["ending"]) == ["diverged", "flying"]
        assert np.isinf(sim.read("camera").depth).all()
        assert_allclose(sim.read("camera", 1).depth, sound.read("camera", 1).depth, atol=1e-4)


# ---- Readers ----


def test_arrays_are_shared_read_only_and_outlive_the_run(rig):
    with rig(camera(*DEEP), worlds=3, set=TUMBLING) as sim:
        frames = sim.frames(CAMERA)
        depth, first = frames.array("depth"), sim.read(CAMERA, 2)
        assert (depth.shape, frames.array("pixels").shape) == ((3, 24, 32), (3, 24, 32, 3))
        assert np.shares_memory(depth, frames.read_all().depth)
        with pytest.raises(ValueError, match="read-only"):
            depth[0] = 0
        sim.sleep(0.1)
        last = sim.read(CAMERA, 2)
        with pytest.raises(KeyError, match="it gives no `labels`"):
            frames.array("labels")
        with pytest.raises(ValueError, match="there is no world 3"):
            frames.read(3)
        with pytest.raises(ValueError, match=f"give one of: {CAMERA}"):
            sim.frames("lidar")
        assert not sim.signal("camera", "number").writable
    del sim, frames
    gc.collect()
    assert_array_equal(depth[2], first.depth)
    assert not np.array_equal(first.depth, last.depth)


def test_frames_that_are_kept_never_change(batch):
    def fly(take):
        with Sim(**batch) as sim:
            saved, seen = sim.snapshot(), []
            for act, given in [(sim.step, 30)] * 3 + [(sim.reset, [1]), (sim.restore, saved), (sim.step, 30)]:
                act(given)
                seen += [take(sim.frames("camera").read_all().depth), take(sim.frames("lidar").array("ranges"))]
        return seen

    assert same(fly(lambda array: array), fly(np.copy))


@pytest.mark.parametrize("delay", ["", LATE])
def test_a_component_of_many_worlds_can_keep_its_past_frames(rig, delay):
    kept = {}

    def look(tick, camera, controls):
        if frame := camera.read():
            kept.setdefault(frame.time[0], (frame, frame.depth.copy()))

    reader = Scripted(look, reads=(Signal("camera", Image),), worlds=2)
    with rig(camera(*DEEP, delay), controller=reader, worlds=2, set=TUMBLING) as sim:
        sim.sleep(0.3)
    assert len(kept) > 5
    assert all(np.array_equal(frame.depth, then) for frame, then in kept.values())


def test_keeping_the_newest_frame_alone_takes_one_spare(rig):
    with rig(camera(*DEEP), worlds=2) as sim:
        places = set()
        for _ in range(6):
            newest = sim.frames("camera").array("depth")
            places.add(newest.ctypes.data)
            sim.step(11)
    assert len(places) == 2


def test_a_colour_that_the_cameras_would_not_see_is_refused(rig):
    with pytest.raises(ValueError, match="author it in a --layer"):
        rig(camera(*SMALL), set={"/scene/ball.primvars:displayColor": [(0, 1, 0)]}).__enter__()


def test_a_component_reads_every_camera_and_all_worlds(rig):
    seen = {}

    def look(tick, camera, lidar, controls):
        seen.update(cameras=camera.read(), scan=lidar.read())

    reader = Scripted(look, reads=(Signal("camera", list[Image]), Signal("lidar", PointCloud)), worlds=2)
    with rig(
        camera(*SMALL),
        camera("int nexus:width = 8", "int nexus:height = 4", name="Rear"),
        lidar(*RING),
        controller=reader,
        worlds=2,
    ) as sim:
        sim.step(12)
    assert [frame.pixels.shape for frame in seen["cameras"]] == [(2, 24, 32, 3), (2, 4, 8, 3)]
    assert_allclose(seen["cameras"][0].time, [0.044, 0.044])
    assert seen["scan"].points.shape == (2, 270, 3)


def test_a_peer_takes_each_frame_once(rig, site):
    site.install("mine", {"RadioAPI": schema(body="rel nexus:inputs:camera", nexusPeer="radio")})
    taken = []

    class Radio:
        name, clock = "radio", "on_request"
        start = stop = alive = lambda self: True

        def take(self, signal, writer, value):
            taken.append((signal, writer, value.time, value.pixels.shape))

    radio = site.layer(prim("/vehicle/Radio", "RadioAPI", "rel nexus:inputs:camera = </vehicle/base/Cam>"))
    options = rig.options(camera(*SMALL, "float nexus:rate = 10"), registry=Registry({"RadioAPI": Radio}))
    with Sim(**options | {"layer": [options["layer"], radio]}) as sim:
        sim.sleep(0.25)
    assert taken == [("camera", "cam", time, (24, 32, 3)) for time in (0, 0.1, 0.2)]


def test_the_receipt_says_where_frames_are_rendered(rig):
    with rig(camera(*SMALL)) as sim, rig() as blind:
        assert sim.receipt["runtime"]["render_device"] == "cpu"  # so few rays are never worth a GPU
        assert "render_device" not in blind.receipt["runtime"]


# ---- Recordings ----


@pytest.fixture(scope="module")
def recorded(rig, tmp_path_factory):
    """A run's folder, and the recorded world's last frames before a reset."""
    pytest.importorskip("rerun")
    sensors = (
        camera(*DEEP, "bool nexus:labels = 1", "float nexus:rate = 10"),
        thermal(*SMALL),
        lidar(*RING, "bool nexus:labels = 1", f"float {CORE}farRangeM = 9"),
    )
    folder = tmp_path_factory.mktemp("recorded") / "run"
    with rig(*sensors, set=TUMBLING, worlds=2, recorded_world=1, record=True, log=True, run_dir=folder) as sim:
        sim.sleep(0.2)
        frames = [sim.read(name, 1) for name in ("camera", "thermal_camera", "lidar")]
        sim.reset([1])
    return folder, *frames


def test_a_record_holds_each_frame_exactly(recorded):
    images = pytest.importorskip("PIL.Image")
    folder, image, heat, scan = recorded

    def read(path):
        return np.asarray(images.open(folder / "frames" / path))

    table = np.genfromtxt(folder / "frames/cam/frames.csv", delimiter=",", names=True)
    assert_allclose([table["time"], table["timeline"]], [[0, 0.1, 0.2, 0], [0, 0.1, 0.2, 0.204]])
    assert_allclose(list(table[2])[3:], [*image.position, *image.orientation], atol=1e-8)
    assert_array_equal(read("cam/pixels/000002.png"), image.pixels)
    assert_array_equal(read("cam/depth/000002.png").view("<f4")[..., 0], image.depth)
    assert_array_equal(read("cam/labels/000002.png").view("<u4")[..., 0], image.labels)
    assert_array_equal(read("heat/grey/000004.png"), heat.grey)
    assert_array_equal(read("heat/kelvin/000004.png").view("<f4")[..., 0], heat.kelvin)
    about = json.loads((folder / "frames/cam/sensor.json").read_text())
    assert (about["version"], about["intrinsics"]["fx"], about["labels"][1]) == (1, 24, "ground")
    header, content = (folder / "frames/lidar/points/000002.ply").read_bytes().split(b"end_header\n")
    assert f"element vertex {len(scan.points)}\n" in header.decode()
    rows = np.frombuffer(content, [("point", "<f4", 3), ("ray", "<u4"), ("range", "<f4"), ("label", "<u4")])
    assert same([rows[name] for name in rows.dtype.names], [scan.points, scan.rays, scan.ranges, scan.labels])
    assert (folder / "feed.bin").stat().st_size < 40_000


@pytest.mark.filterwarnings("ignore:RRD file has no footer")
def test_the_viewer_gets_frames_from_a_run_and_from_its_folder(recorded):
    from nexus_uav.viewer.modes import convert
    from test_viewer import Rrd

    folder, image, _, scan = recorded
    convert(folder, folder / "again.rrd")
    for rrd in map(Rrd, (folder / "nexus.rrd", folder / "again.rrd")):
        times, places = rrd.series("/sim/vehicle/sensors/cam", "Transform3D:translation")
        assert_allclose(times, [0, 0.1, 0.2, 0.204])
        assert_allclose(places[2, 0], image.position, atol=1e-6)
        assert len(rrd.rows(f"/sim/{CAMERA}", "EncodedImage:blob")) == 4
        [depth] = rrd.rows("/sim/vehicle/sensors/cam/depth", "DepthImage:buffer")[2]
        assert bytes(depth) == image.depth.tobytes()
        assert_array_equal(rrd.rows(f"/sim/{LIDAR}", "Points3D:positions")[2], scan.points)


def test_a_frame_that_cannot_be_written_fails_the_run(rig, tmp_path):
    with (
        pytest.raises(RunError, match=r"pixels/0000\d\d.png: it cannot be written"),
        rig(camera(*SMALL), record=True, run_dir=tmp_path / "run") as sim,
    ):
        (tmp_path / "run/frames/cam/pixels").rename(tmp_path / "moved")
        sim.sleep(1)


# ---- Environments ----

BRIEF = {"goto.nexus:duration": 0.06, "camera.nexus:rate": 50}


def test_an_environments_frames_go_with_its_observations(rig):
    options = {
        "vehicle": rig.vehicle,
        "scene": rig.room,
        "layer": rig.layer(camera(*DEEP)),
        "task": "goto",
        "set": BRIEF,
        "worlds": 19,
        "start": (0, 0, 5),
    }
    action = np.random.default_rng(0).uniform(-0.5, 0.5, (19, 4)).astype(np.float32)
    with Environment(**options, frames="cam/depth") as env, Sim(**options, controller="agent") as sim:
        env.reset()
        kept = env.frames()["cam/depth"]
        for number in range(3):
            assert env.frames()["cam/depth"] is kept
            assert_allclose(kept, sim.frames("camera").array("depth").clip(0, 100), rtol=1e-5)
            sim.signal("action").write(action)
            sim.step(env.ticks)
            step = env.step(action)
            assert step.truncated.all() == (number == 2)
        assert_allclose(
            env.final_frames(step)["cam/depth"], sim.frames("camera").array("depth").clip(0, 100), rtol=1e-5
        )
        sim.reset()
        assert_allclose(env.frames()["cam/depth"], sim.frames("camera").array("depth").clip(0, 100), rtol=1e-5)


def test_gymnasium_observes_a_vehicles_frames(rig):
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.utils.env_checker import check_env

    import nexus_uav.gym  # noqa: F401

    layer = rig.layer(
        camera(*DEEP, "bool nexus:labels = 1"), lidar(*RING, "float nexus:rate = 50", f"bool {CORE}instantLidar = 1")
    )
    options = {"vehicle": rig.vehicle, "layer": layer, "set": BRIEF}
    check_env(gymnasium.make("nexus/Goto-v0", **options).unwrapped, skip_render_check=True)
    envs = gymnasium.make_vec("nexus/Goto-v0", 3, **options)
    assert set(envs.reset(seed=0)[0]) == {"state", "cam/pixels", "cam/depth", "cam/labels", "lidar/ranges"}
    for _ in range(3):
        observation, _, _, truncated, info = envs.step(np.zeros((3, 4), np.float32))
    assert truncated.all()
    assert observation in envs.observation_space
    assert info["final_obs"] in envs.observation_space
    assert not np.array_equal(observation["cam/depth"], info["final_obs"]["cam/depth"])
    assert gymnasium.make("nexus/Goto-v0", vehicle=rig.vehicle, layer=layer, frames=False).observation_space.shape
    assert set(gymnasium.make("nexus/Goto-v0", **options, frames="Cam/depth").reset()[0]) == {"state", "Cam/depth"}
    with pytest.raises(ValueError, match="takes a frame each step; set it to 50"):
        gymnasium.make("nexus/Goto-v0", vehicle=rig.vehicle, layer=layer)


def test_the_pages_example_runs(tmp_path, monkeypatch, capsys):
    layer, script, more = re.findall(r"```(?:usda|python)\n(.*?)```", (ROOT / "docs/cameras.md").read_text(), re.S)
    (tmp_path / "camera.usda").write_text(layer)
    monkeypatch.chdir(tmp_path)
    exec(script.replace("sim.sleep(1)", "sim.sleep(0.1)"), {})
    assert re.fullmatch(r"0.084 \(120, 160, 3\) 91.6\d* \(8, 120, 160\)\n", capsys.readouterr().out)
    (tmp_path / "more.usda").write_text(more)
    with Sim("quad", scene="empty", layer="more.usda", controller="pid", start=(0, 0, 2)) as sim:
        assert (sim.read("thermal_camera").kelvin.shape, len(sim.read("lidar").points)) == ((120, 160), 360)
