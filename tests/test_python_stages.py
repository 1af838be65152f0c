"""Device stages in Python, against closed forms and their twins in C."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mechanisms import Link, write_mechanism
from nexus_uav import BaroSample, Component, PoseTwist, Registry, Signal, Sim, Stage, Wrench
from nexus_uav import kernel as k
from packages import prim, schema
from shell import ROOT
from twin_stages import TWINS, build_twins, lift, miss, probe, sail

BODY = "vehicle/body/airframe"
DT, MASS = 0.004, 1.5


@pytest.fixture
def quad(plain):
    """An ideal plant, which falls from 500 m unless it is given a controller."""

    def make(*components, layer=(), **options):
        options = {"controller": "external", "start": (0, 0, 500), "scene": "empty"} | options
        return Sim("quad", layer=[plain["quad"], *layer], components=components, **options)

    return make


def flown(sim, ticks):
    with sim:
        sim.step(ticks)
    return sim


def hashes(sim, ticks=100):
    with sim:
        sim.step(ticks)
        return sim.outcomes()["hash"].tolist()


# ---- Twins ----


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    return build_twins(tmp_path_factory.mktemp("twins"))


@pytest.mark.parametrize("backend", [{}, {"worlds": 37}, {"worlds": 40, "lanes": 8, "threads": 2, "substeps": 2}])
def test_each_kind_has_the_bits_of_its_twin_in_c(quad, twins, backend):
    options = backend | {
        "start": (0, 0, 1),
        "scene": TWINS / "yard.usda",
        "set": {"lift.nexus:point": (0, 0, 3), "probe.nexus:gain": 2.5, "scene.nexus:wind": (3, 1, 0)},
        "vary": {"sail.nexus:gain": (0.05, 0.2), "lift.nexus:gain": (0.1, 0.2)},
        "at": {0.5: {"miss.nexus:point": (1, 2, 3)}},
    }
    layers = [TWINS / "sail.usda", TWINS / "others.usda"]
    # A draw is keyed by its attribute's path, and the sensor, whose path differs, has none.
    in_c = quad(layer=layers, libraries=twins, controller="lift", **options)
    in_python = quad(sail, probe, miss, controller=lift, **options)
    assert hashes(in_python, 300) == hashes(in_c, 300)
    for key in (BODY, "vehicle/sensors/probe/probe", "vehicle/controllers/lift/controls", "costs/miss/cost"):
        theirs = key.replace("controllers/lift", "controllers/Controller")
        assert in_python[key].history().tobytes() == in_c[theirs].history().tobytes()
    values = in_python["vehicle/sensors/probe/probe"].history()["values"]
    assert np.isfinite(values).all()
    assert (np.ptp(values, axis=0) > 0).all()


def test_gradients_agree_with_the_twins_and_with_differences(quad, twins):
    """The climb is gentle, since differences blur the kinks where a motor saturates."""
    paths = [f"/quad/{prim}.nexus:gain" for prim in ("sail", "Controller", "miss")]
    options = {
        "start": (0, 0, 4),
        "scene": TWINS / "yard.usda",
        "live": paths,
        "set": {"lift.nexus:point": (0, 0, 4.2), "scene.nexus:wind": (0, 0, 3)},
    }
    layers = [TWINS / "sail.usda", TWINS / "others.usda"]
    with (
        quad(sail, probe, miss, controller=lift, **options) as sim,
        quad(layer=layers, libraries=twins, controller="lift", **options) as in_c,
    ):
        rollout = sim.rollout(250, paths)
        ours, theirs = rollout.gradient().gradients, in_c.rollout(250, paths).gradient().gradients
        for path in paths:
            above, below = (rollout({path: 0.15 + step})["cost"] for step in (2e-3, -2e-3))
            assert ours[path] == pytest.approx((above - below) / 4e-3, rel=5e-3)
            assert ours[path] == pytest.approx(theirs[path], rel=1e-4)


def test_every_backend_gives_one_hash(quad):
    def fly(**backend):
        return hashes(
            quad(sail, probe, miss, controller=lift, worlds=19, start=(0, 0, 1), scene=TWINS / "yard.usda", **backend)
        )

    alone = fly(lanes=1)
    assert len(set(alone)) == 19
    assert fly() == fly(lanes=8, threads=2) == alone


def test_the_gpu_gives_that_hash_too(quad):
    def fly(device):
        return hashes(
            quad(
                sail, probe, miss, controller=lift, worlds=19, scene=TWINS / "yard.usda", start=(0, 0, 1), device=device
            )
        )

    if not Path("/dev/nvidiactl").exists():
        pytest.skip("needs a GPU")
    assert fly("cuda") == fly("cpu")


# A driver that shows an H100, and fails once it is handed machine code.
DRIVER = {
    "cuDriverGetVersion": "(int *version) { *version = 13000; return 0; }",
    "cuDeviceGetAttribute": "(int *value, int which) { *value = which == 75 ? 9 : 0; return 0; }",
    "cuModuleLoadData": "() { return 1; }",
    "cuGetExportTable": "() { return 1; }",  # NVRTC asks for the driver's cache
}
ON_THE_GPU = """
import sys
from nexus_uav import Sim
from twin_stages import lift, miss, probe, sail
Sim("quad", scene="empty", layer=sys.argv[1], components=[sail, probe, lift, miss], device="cuda").__enter__()
"""


def test_nvrtc_compiles_the_stages_into_the_runs_kernels(tmp_path, plain):
    names = re.findall(r"X\(int, (cu\w+)", (ROOT / "src/backends/cuda/driver.h").read_text())
    source = "".join(f"int {name}{DRIVER.get(name, '() { return 0; }')}\n" for name in {*names, *DRIVER})
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", tmp_path / "libcuda.so.1"], input=source, text=True, check=True)
    libraries = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])])
    env = os.environ | {"LD_LIBRARY_PATH": libraries, "NEXUS_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ON_THE_GPU, plain["quad"]]
    said = subprocess.run(command, cwd=TWINS.parent, env=env, capture_output=True, text=True, check=False).stderr
    if "found no NVRTC" in said:
        pytest.skip("needs NVRTC")
    assert "the GPU failed while loading the run's kernels" in said
    (cubin,) = (tmp_path / "kernels").iterdir()
    assert b"nx_segment_1" in cubin.read_bytes()


# ---- Closed forms ----


@k.force
def viscous(motion, *, per_speed=0.8):
    return -per_speed * motion.body_velocity


@pytest.mark.parametrize("substeps", [1, 3])
def test_a_linear_drag_gives_each_world_its_own_exponential_fall(quad, substeps):
    path = "/quad/viscous.nexus:perSpeed"
    with quad(viscous, worlds=8, vary={path: (0.5, 2)}, substeps=substeps) as sim:
        sim.step(500)
        rate, speed = sim.get(path) / MASS, sim.signal(BODY, "linear_velocity").read()[:, 2]
    assert np.ptp(rate) > 0.3
    assert speed == pytest.approx(-9.81 / rate * (1 - np.exp(-rate * 2)), rel=3e-3)


def test_an_attribute_is_given_set_changed_and_described(quad):
    @k.force
    def push(*, up=k.Attribute(0, unit="N", meaning="Lift.", low=0), times: int = 1):  # noqa: B008
        return sum([k.Vec3(0, 0, -up)] * times)

    def climb(sim):
        return (flown(sim, 250)[BODY].history()["linear_velocity"][-1, 2] + 9.81) * MASS

    assert climb(quad(push(up=3))) == pytest.approx(3, abs=0.01)
    assert climb(quad(push(up=3), set={"push.nexus:up": 5, "push.nexus:times": 2})) == pytest.approx(10, abs=0.01)
    assert climb(quad(push, at={0.5: {"push.nexus:up": 4}})) == pytest.approx(2, abs=0.03)
    described = quad(push(up=3)).describe()
    assert described["/quad/push.nexus:up"] == {"value": "3", "unit": "N", "meaning": "Lift.", "can_change": True}
    assert not described["/quad/push.nexus:times"]["can_change"]
    with pytest.raises(ValueError, match="nexus:up: -1 is out of range; give a finite number of 0 or more, in N"):
        flown(quad(push, set={"push.nexus:up": -1}), 1)
    with pytest.raises(ValueError, match="did you mean nexus:up"):
        flown(quad(push, set={"push.nexus:upp": 1}), 1)


def test_a_cost_sums_its_ticks_and_leaves_out_the_start(quad):
    @k.cost
    def late(pose, tick, weight=2):
        return {"cost": weight * tick.time + 1, "height": pose.position.z}

    sim = flown(quad(late), 100)
    ticks = np.arange(101)
    assert sim["costs/late/cost"].history()["cost"] == pytest.approx(DT * ticks * (ticks + 1) + ticks, rel=1e-5)
    assert (sim["costs/late/height"].history()["height"] == sim[BODY].history()["position"][:, 2]).all()


def test_a_sensor_has_a_rate_and_noise_of_its_own(quad):
    @k.sensor(rate=50)
    def altimeter(pose, tick, *, sigma=0.5):
        return pose.position.z + sigma * k.Vec3(tick.normal(), tick.normal(), tick.uniform())

    with quad(altimeter, worlds=2000) as sim:
        sim.step(50)
        errors = sim.signal("altimeter").read() - sim.signal(BODY, "position").read()[:, 2:]
    assert errors.mean(axis=0) == pytest.approx([0, 0, 0.25], abs=0.04)
    assert errors.std(axis=0) == pytest.approx([0.5, 0.5, 0.5 / 12**0.5], rel=0.06)
    assert abs(np.corrcoef(errors.T) - np.eye(3)).max() < 0.08

    def fresh(sim):
        return np.flatnonzero(np.diff(sim["vehicle/sensors/altimeter/altimeter"].history()["altimeter"][:, 0])) + 1

    assert fresh(sim).tolist() == list(range(5, 51, 5))
    assert fresh(flown(quad(altimeter(rate=10)), 50)).tolist() == [25, 50]


def test_each_shipped_sample_is_read_by_its_fields(site):
    @k.cost
    def echo(imu, mag, baro, gps, gps_accuracy, range, flow, battery, air, contact, estimate):
        samples = dict(locals())
        return {"cost": 0} | {
            f"{name}__{field}": value for name in samples for field, value in vars(samples[name]).items()
        }

    sensors = (
        prim(f"/quad/airframe/{name}", f"Nexus{name}API", kind="Sphere") for name in ("Rangefinder", "OpticalFlow")
    )
    with Sim(
        "quad", scene="empty", controller="pid", waypoints=[(1, 2, 3)], components=[echo], layer=site.layer(*sensors)
    ) as sim:
        sim.step(300)
    compared = 0
    for key in (key for key in sim if not key.startswith("costs/")):
        rows = sim[key].history()
        for field in rows.dtype.names:
            name = f"{key.rpartition('/')[2]}__{field}"
            if f"costs/echo/{name}" in sim:
                seen = sim[f"costs/echo/{name}"].history()[name]
                assert seen * (DT if field == "time" else 1) == pytest.approx(rows[field], abs=1e-9), name
                compared += 1
    assert compared == 44


def test_a_sensor_rides_a_prim(quad):
    @k.sensor(on="/quad/airframe/Gps")
    def antenna(mount, model):
        return {"at": mount.position, "is_on_base": model.body == "/quad/airframe"}

    with quad(antenna) as sim:
        assert np.linalg.norm(sim.read("vehicle/sensors/antenna/at")) > 0.01
        assert sim.read("vehicle/sensors/antenna/is_on_base") == 1


def test_a_force_on_a_limb_takes_its_joint_and_turns_it(tmp_path):
    @k.force(on="/vehicle/arm")
    def wind_up(joint, *, stiffness=0.02):
        return k.Wrench(torque=(0, 0, stiffness * (1 - joint.q)))

    links = [Link("base", 1e5, (1e5, 1e5, 1e5)), Link("arm", 0.5, (0.003, 0.004, 0.005), parent="base")]
    controls = tmp_path / "idle.csv"
    controls.write_text("t,u0\n0,0\n9,0\n")
    rig = write_mechanism(tmp_path / "rig.usda", links)
    sim = flown(Sim(rig, scene="empty", controls=controls, start=(0, 0, 500), components=wind_up), 500)
    rows = sim["vehicle/joints/arm_joint"].history()
    assert rows["q"].ravel() == pytest.approx(1 - np.cos(2 * rows["t"]), abs=0.01)


@k.controller(state={"integral": 0.3, "ticks": 0, "was_high": False})
def hold(estimate, setpoint, tick, state, *, gain=0.15):
    error = setpoint.z - estimate.position.z
    state.integral += 0.1 * error * tick.dt
    state.ticks += 1
    state.was_high |= error < 0
    level = state.integral + gain * (error - estimate.linear_velocity.z)
    return {"controls": level, "ticks": state.ticks, "was_high": state.was_high}


@k.guidance
def ceiling(*, height=2):
    return 0, 0, height


@k.force
def upright(motion):
    down = motion.rotation.T @ (0, 0, -1)
    return k.Wrench(torque=2 * k.cross((0, 0, 1), down) - 0.5 * motion.rate)


def test_an_integrator_leaves_no_error_whatever_the_mass(quad):
    masses = {"/quad/airframe.physics:mass": (1, 1.6)}
    with quad(ceiling, upright, controller=hold, start=None, worlds=4, vary=masses) as sim:
        sim.step(5000)
        assert sim.signal(BODY, "position").read()[:, 2] == pytest.approx(2, abs=2e-3)
        assert (sim.signal("ticks").read() == 5001).all()
        assert sim.signal("was_high").read().all()


def test_a_stage_ends_each_world_at_its_own_time(quad):
    @k.cost
    def floor(pose, tick, *, drop=1):
        tick.end(pose.position.z < 500 - drop, "crashed")
        return 1

    path = "/quad/floor.nexus:drop"
    with quad(floor, worlds=9, vary={path: (1, 5)}) as sim:
        sim.step(400)
        outcomes, drops = sim.outcomes(), sim.get(path)
        assert (sim.signal("cost").read().ravel() == outcomes["ticks"]).all()
    assert set(outcomes["ending"]) == {"crashed"}
    assert outcomes["ticks"] * DT == pytest.approx(np.sqrt(2 * drops / 9.81), abs=1.5 * DT)


def test_rays_and_distances_find_the_obstacles(quad):
    @k.sensor
    def feeler(pose):
        ray, nearest = k.cast_ray(pose.position, (1, 0, 0), 10), k.find_nearest(pose.position, 10)
        return {"ray": ray.distance, "nearest": nearest.distance, "normal": nearest.normal}

    sim = flown(quad(feeler, scene=TWINS / "yard.usda", start=(0, 0, 4), worlds=9), 150)
    heights = sim[BODY].history()["position"][:, 2].astype(float)
    found = {name: sim[f"vehicle/sensors/feeler/{name}"].history()[name] for name in ("ray", "nearest", "normal")}
    above = heights - 2.5  # the ball's centre, 2 m to the north
    assert found["nearest"] == pytest.approx(np.hypot(2, above) - 1, abs=1e-4)
    assert found["normal"][:, 2] == pytest.approx(above / np.hypot(2, above), abs=1e-4)
    assert found["ray"] == pytest.approx(np.where(above < 1, 2 - np.sqrt(abs(1 - above**2)), 10), abs=1e-3)


# ---- Snapshots, resets and receipts ----


def test_state_is_in_the_hash_a_snapshot_and_a_reset(quad):
    with quad(ceiling, controller=hold, start=None, worlds=3) as sim:
        first = sim.signal("controls").read().copy()
        sim.step(50)
        saved = sim.snapshot()
        sim.step(50)
        later = sim.outcomes()["hash"].tolist()
        sim.restore(saved)
        sim.step(50)
        assert sim.outcomes()["hash"].tolist() == later
        sim.reset([1])
        assert sim.signal("ticks").read().ravel().tolist() == [101, 1, 101]
        assert (sim.signal("controls").read()[1] == first[1]).all()

    def counter(step):
        @k.guidance(state={"count": 0})
        def unread(state):
            state.count += step
            return 0, 0, 0

        return unread

    assert hashes(quad(counter(1))) == hashes(quad(counter(1))) != hashes(quad(counter(2)))


def test_a_changed_function_does_not_restore_an_old_snapshot(quad):
    def drag(factor):
        return k.force(lambda motion: motion.body_velocity * factor, name="slow")

    with quad(drag(-1)) as sim:
        sim.step(10)
        saved = sim.snapshot()
    with quad(drag(-1)) as same:
        same.restore(saved)
        assert same.time == sim.time
    with quad(drag(-2)) as other, pytest.raises(ValueError, match="snapshot"):
        other.restore(saved)


def test_the_receipt_has_its_values(quad):
    with quad(viscous(per_speed=0.25)) as sim:
        (entry,) = (each for each in sim.receipt["declarations"] if each["prim"] == "/quad/viscous")
    assert entry["values"] == {"nexus:perSpeed": 0.25}


# ---- Classes, and schemas ----


class Spring(Component):
    """It pulls toward where its slow stage last saw the vehicle."""

    role = "force"

    def __init__(self, stiffness=0.0):
        self.stiffness, self.rate = k.Attribute(stiffness), k.Attribute(0.1)
        self.motion = Signal("motion", k.Motion)
        self.anchor = Signal("anchor", np.float32, shape=(1,), default=500)
        self.wrench = Signal("wrench", Wrench, shape=(1,))

    def stages(self):
        return [
            Stage("look", "device", self.look, writes=(self.anchor,), rate=self.rate),
            Stage("pull", "device", self.pull, reads=(self.anchor, self.motion), writes=(self.wrench,)),
        ]

    def look(self, tick):
        self.anchor.write(k.select(tick.time > 1, self.motion.read().position.z, self.anchor.read()))

    def pull(self, tick):
        stretch = self.anchor.read() - self.motion.read().position.z
        self.wrench.write(k.Wrench(force=(0, 0, -self.stiffness.read() * stretch)))


def test_a_class_has_device_stages(quad):
    spring = Spring()
    with quad(spring, set={"Spring.nexus:stiffness": 20}) as sim, quad(spring) as other:
        sim.step(500)
        other.step(500)
    rows = sim[BODY].history()
    rate = (20 / MASS) ** 0.5
    assert rows["position"][:, 2] == pytest.approx(500 - 9.81 / rate**2 * (1 - np.cos(rate * rows["t"])), abs=0.02)
    assert other[BODY].history()["position"][-1, 2] == pytest.approx(500 - 9.81 * 2, abs=0.1)


def test_an_output_that_is_read_back_is_state(quad):
    class Counter(Component):
        role = "estimator"

        def __init__(self):
            self.count = Signal("count", k.Int)

        def stages(self):
            return [Stage("count", "device", lambda tick: self.count.write(self.count.read() + 1))]

    assert flown(quad(Counter), 20).read("vehicle/estimators/Counter/count") == 21


def test_a_host_stage_reads_a_stand_in_for_a_shipped_sensor(quad):
    @k.sensor
    def exact(pose, **ignored):
        return k.BaroSample(altitude=pose.position.z)

    class Reader(Component):
        def __init__(self):
            self.baro, self.pose = Signal("baro", BaroSample, shape=(1,)), Signal("pose", PoseTwist, shape=(1,))
            self.controls, self.seen = Signal("controls", np.float32, shape=(1, 4)), []

        def stages(self):
            return [Stage("read", "host", self.read, reads=(self.baro, self.pose), writes=(self.controls,))]

        def read(self, tick):
            self.seen.append(
                (self.baro.read().time - tick.t.sim_time, self.baro.read().altitude - self.pose.read().position[2])
            )

    reader = Reader()
    flown(quad(controller=reader, registry=Registry({"NexusBaroAPI": exact})), 20)
    assert reader.seen == [(0, 0)] * 21


BRAKE = """
    from nexus_uav import kernel as k

    @k.force
    def Brake(motion, mount, *, per_speed=0.0, axes: int = 1):
        return {"wrench": -per_speed * axes * motion.body_velocity, "place": mount.position}
"""


@pytest.mark.hands_over
def test_an_installed_function_flies_from_the_command(quad, site, fly, nexus, plain):
    body = "float nexus:perSpeed = 0.1\nint nexus:axes = 2"
    site.install("brakes", {"BrakeAPI": schema("Force", body, on="Xform")}, BRAKE)
    placed = "float nexus:perSpeed = 0.4\ndouble3 xformOp:translate = (0.25, 0, 0)\n"
    placed += 'uniform token[] xformOpOrder = ["xformOp:translate"]'
    layers = "--layer", plain["quad"], "--layer", site.layer(prim("/quad/airframe/Brake", "BrakeAPI", placed, "Xform"))
    flags = *layers, "--start", "0,0,500", "--max-steps", 100, "--record"
    flight = fly(*flags, "--worlds", 9, controller="external")
    assert flight[BODY].tobytes() == flown(quad(viscous), 100)[BODY].history().tobytes()
    assert flight["vehicle/forces/Brake/place"]["place"][-1].tolist() == [0.25, 0, 0]
    changed = fly(*flags, "--at", "0:brake.nexus:perSpeed=0", controller="external")
    assert changed[BODY]["linear_velocity"][-1, 2] == pytest.approx(-9.81 * 100 * DT, rel=1e-4)
    listed = nexus("describe", "brake", "--vehicle", "quad", "--controller", "pid", *layers).stdout.splitlines()
    assert [(line.split()[0], "(fixed)" in line) for line in listed] == [
        ("/quad/airframe/Brake.nexus:perSpeed=0.4", False),
        ("/quad/airframe/Brake.nexus:axes=2", True),
    ]
