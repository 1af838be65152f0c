"""What cameras and lidars measure, against closed forms and OpenCV."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from camera_rig import (
    BASE,
    CORE,
    EXACT,
    LENS_AT,
    LENS_AXES,
    LIDAR_AT,
    RING,
    SMALL,
    START,
    camera,
    cast,
    lidar,
    moving,
    thermal,
)
from nexus_uav import Sim
from plant import FRD, rotation
from scenes import mesh_lines
from vehicles import prim, text

pytest_plugins = ["camera_rig"]

TUMBLING = moving((3, -1, 0.5), (0.4, -0.3, 1.1))
PINHOLE = {"fx": 520, "fy": 505, "cx": 325.5, "cy": 232.25, "k1": -0.2, "k2": 0.06, "p1": 0.001, "p2": -0.0015}
FISHEYE = {"fx": 300, "fy": 296, "cx": 316, "cy": 243, "k1": -0.04, "k2": 0.01}


def distorted(model, values, size=(640, 480)):
    start = f"omni:lensdistortion:{model}"
    lines = [f"float {start}:{name} = {value}" for name, value in values.items()]
    return [f'token omni:lensdistortion:model = "{model}"', f"int2 {start}:imageSize = {size}", *lines]


def lens_pose(row):
    """Its place and axes, from a row of the base's history."""
    turn = rotation(row["orientation"].astype(float))
    return row["position"] + turn @ LENS_AT, turn @ LENS_AXES


def pixel_grid(width, height):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(float)


def check_depth(frame, origin, directions):
    """`directions` are on the world's axes, and reach 1 m along the lens's."""
    depth, on_ball = cast(origin, directions)
    assert 20 < on_ball.sum() < on_ball.size / 2
    grazing = np.abs(frame.depth - depth) > 1e-3
    assert grazing.sum() <= 1, np.abs(frame.depth - depth).max()  # on the ball's very rim
    return on_ball & ~grazing


def test_depth_and_labels_are_those_of_the_prims_optics_at_the_time_shown(rig):
    optics = ("float horizontalApertureOffset = 1.5", "float verticalApertureOffset = -0.75")
    size = ("int nexus:width = 96", "int nexus:height = 64")
    wanted = ("bool nexus:depth = 1", "bool nexus:labels = 1", "double nexus:delay = 0.02")
    with rig(camera(*optics, *size, *wanted), set=TUMBLING) as sim:
        sim.sleep(0.2)
        frame, labels, rows = sim.read("camera"), sim.frames("camera").labels, sim[BASE].history()
    assert frame.time == pytest.approx(0.168)
    assert_allclose(frame.intrinsics.matrix, [[72, 0, 47.5 - 6], [0, 72, 31.5 - 3], [0, 0, 1]])
    origin, axes = lens_pose(rows[42])
    assert_allclose(frame.position, origin, atol=1e-6)
    assert_allclose(rotation(frame.orientation), axes, atol=1e-6)
    # USD's window, in the camera's millimetres: its x is right, and its y up.
    window = ((pixel_grid(96, 64) + 0.5) / 4 - (12, 8)) * (1, -1) + (1.5, -0.75)
    on_ball = check_depth(frame, origin, np.dstack([window * (1, -1) / 18, np.ones((64, 96))]) @ axes.T)
    assert {labels[label] for label in frame.labels[on_ball]} == {"/scene/ball"}
    assert {labels[label] for label in frame.labels.ravel()} == {"/scene/ball", "/scene/room"}
    red, green = frame.pixels[on_ball][:, :2].mean(axis=0)
    assert red > 2 * green


def test_clipping_is_in_the_stages_units_and_hides_what_lies_outside(rig, tmp_path):
    vehicle = tmp_path / "halved.usda"
    vehicle.write_text(rig.vehicle.read_text().replace("metersPerUnit = 1", "metersPerUnit = 0.5"))
    options = rig.options(camera(*SMALL, "bool nexus:depth = 1", "float2 clippingRange = (15, 19)"))
    with Sim(**options | {"vehicle": vehicle}) as sim:
        depth = sim.read("camera").depth
    seen = depth[np.isfinite(depth)]
    assert 7.5 <= seen.min() < seen.max() <= 9.5
    assert np.isinf(depth[12, 16])  # the ball is too near, and the wall too far


@pytest.mark.extras
@pytest.mark.parametrize(("model", "values"), [("opencvPinhole", PINHOLE), ("opencvFisheye", FISHEYE)])
def test_a_distorted_lens_sees_along_opencvs_rays(rig, model, values):
    cv2 = pytest.importorskip("cv2")
    size = ("int nexus:width = 80", "int nexus:height = 60", "bool nexus:depth = 1")
    with rig(camera(*size, *distorted(model, values))) as sim:
        frame, row = sim.read("camera"), sim[BASE].history()[0]
    lens = frame.intrinsics
    assert (lens.fx, lens.cy) == pytest.approx((values["fx"] / 8, (values["cy"] + 0.5) / 8 - 0.5))
    pixels, exactly = pixel_grid(80, 60).reshape(-1, 1, 2), (cv2.TERM_CRITERIA_COUNT, 100, 0)
    if model == "opencvFisheye":
        flat = cv2.fisheye.undistortPoints(pixels, lens.matrix, lens.distortion)
    else:
        undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        flat = undistort(pixels, lens.matrix, lens.distortion, R=None, P=None, criteria=exactly)
    origin, axes = lens_pose(row)
    check_depth(frame, origin, np.dstack([flat.reshape(60, 80, 2), np.ones((60, 80))]) @ axes.T)


def chessboard(columns, rows, side, distance):
    """Facing south, around the start's height."""

    def square(left, top, width, height, x):
        corners = [(0, 0), (width, 0), (width, height), (0, height)]
        return [(x, (columns / 2 - left - u) * side, START[2] + (rows / 2 - top - v) * side) for u, v in corners]

    def sheet(name, squares, grey):
        faces = np.arange(4 * len(squares)).reshape(-1, 4)
        lines = mesh_lines(np.concatenate(squares), faces)
        return prim("Mesh", name, *lines, f"color3f[] primvars:displayColor = [{text([grey] * 3)}]")

    cells = [(u, v) for u in range(-1, columns + 1) for v in range(-1, rows + 1)]
    black = {(u, v) for u, v in cells if 0 <= u < columns and 0 <= v < rows and (u + v) % 2 == 0}
    return (
        sheet("black", [square(*cell, 1, 1, distance) for cell in black], 0.05),
        sheet("white", [square(*cell, 1, 1, distance) for cell in cells if cell not in black], 0.9),
    )


@pytest.mark.extras
@pytest.mark.parametrize("lens", [None, PINHOLE])
def test_opencv_calibrates_it_from_chessboards(rig, lens):
    cv2 = pytest.importorskip("cv2")
    views, inner = 40, (9, 6)
    lines = ["int nexus:width = 640", "int nexus:height = 480", "float nexus:rate = 0", "bool nexus:shadows = 0"]
    scene = rig.scene(*chessboard(10, 7, 0.1, 2))
    with rig(camera(*lines, *(distorted("opencvPinhole", lens) if lens else ())), scene=scene, worlds=views) as sim:
        place_around_the_board(sim, views)
        sim.step()
        images, published = sim.frames("camera").array("pixels").copy(), sim.frames("camera").intrinsics
    greys = np.rint(255 * (images[..., 1] / 255) ** 2.2).astype(np.uint8)  # in which an edge's pixel is a mean
    found = [
        (grey, *cv2.findChessboardCorners(grey, inner, flags=cv2.CALIB_CB_FAST_CHECK + cv2.CALIB_CB_ADAPTIVE_THRESH))
        for grey in greys
    ]
    until = (cv2.TERM_CRITERIA_COUNT, 30, 0)
    corners = [cv2.cornerSubPix(grey, points, (8, 8), (-1, -1), until) for grey, whole, points in found if whole]
    assert len(corners) > views / 2
    board = np.dstack([pixel_grid(*inner) * 0.1, np.zeros(inner[::-1])]).reshape(-1, 3).astype(np.float32)
    error, matrix, distortion, *_ = cv2.calibrateCamera(
        [board] * len(corners), corners, (640, 480), None, None, flags=cv2.CALIB_FIX_K3
    )
    authored = lens or {"fx": 480, "fy": 480, "cx": 319.5, "cy": 239.5}
    fitted = {"fx": matrix[0, 0], "fy": matrix[1, 1], "cx": matrix[0, 2], "cy": matrix[1, 2]}
    assert error < 0.15
    assert fitted == pytest.approx({name: authored[name] for name in fitted}, rel=0.002)
    assert_allclose(distortion.ravel()[:4], [authored.get(name, 0) for name in ("k1", "k2", "p1", "p2")], atol=0.005)
    assert_allclose(published.matrix, matrix, rtol=0.002)


def place_around_the_board(sim, views):
    """Each world looks at the board from its own side, and a little past it."""
    random = np.random.default_rng(1)
    yaw, pitch, roll = random.uniform(-1, 1, (3, views)) * np.array([[0.7], [0.7], [0.5]])
    forward = np.column_stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])
    position = (2, 0, START[2]) - forward * random.uniform(1.3, 1.7, (views, 1))
    yaw, pitch = yaw + random.uniform(-0.2, 0.2, views), pitch + random.uniform(-0.1, 0.1, views)
    (cr, cp, cy), (sr, sp, sy) = (turn(np.array([roll + np.pi, -pitch, yaw]) / 2) for turn in (np.cos, np.sin))
    attitude = [
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    ]
    pieces = {name.rpartition("/")[2]: name for name in sim.state_pieces()}
    sim.set_state(pieces["position"], position)
    sim.set_state(pieces["attitude"], np.column_stack(attitude))


# ---- Heat ----


def planck(kelvin):
    """W / (m^2 sr) from 8 to 14 um, by the trapezium rule."""
    h, c, k, length = 6.62607015e-34, 299792458, 1.380649e-23, np.linspace(8e-6, 14e-6, 2001)
    spectrum = 2 * h * c**2 / length**5 / np.expm1(h * c / (length * k * np.asarray(kelvin, float)[..., None]))
    return (spectrum.sum(axis=-1) - (spectrum[..., 0] + spectrum[..., -1]) / 2) * 3e-9


def test_a_thermal_camera_follows_planck(rig):
    plates = [(-20, 1), (37, 1), (300, 1), (80, 0.5)]  # degrees Celsius and emissivity, from left to right
    heat = "float primvars:nexus:temperature = {}\nfloat primvars:nexus:emissivity = {}"
    scene = rig.scene(
        *(prim("Cube", f"plate{i}", heat.format(*plate), at=(7.2, 3 - 2 * i, 5)) for i, plate in enumerate(plates))
    )
    lines = ("bool nexus:radiance = 1", "float nexus:coldest = 0", "float nexus:hottest = 100")
    with rig(
        thermal("int nexus:width = 64", "int nexus:height = 48", *lines),
        scene=scene,
        set={"scene.nexus:temperature": 15},
    ) as sim:
        frame = sim.read("thermal_camera")
    assert frame.pixels.shape == (24, 32, 3)
    celsius, emissivity = np.transpose(plates)
    radiance = emissivity * planck(celsius + 273.15) + (1 - emissivity) * planck(288.15)
    middles = np.s_[12, 4::8]
    assert_allclose(frame.radiance[middles], radiance, rtol=1e-4)
    assert_allclose(frame.kelvin[middles][:3], celsius[:3] + 273.15, atol=0.02)
    assert_allclose(planck(frame.kelvin[middles]), radiance, rtol=3e-4)
    grey = np.clip(frame.kelvin[middles] - 273.15, 0, 100) * 2.55
    assert_allclose(frame.pixels[middles], np.repeat(grey[:, None], 3, axis=1), atol=0.51)
    with rig(thermal("int nexus:width = 62", "int nexus:height = 46"), scene=scene) as sim:
        frame = sim.read("thermal_camera")
    spanned = 255 * (frame.kelvin - frame.kelvin.min()) / np.ptp(frame.kelvin)
    assert_allclose(frame.pixels[..., 0], spanned, atol=0.51)


# ---- Lidar ----


def directions_of(left, up):
    left, up = np.radians(np.broadcast_arrays(left, up)).reshape(2, -1)
    return np.column_stack([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)])


def check_scan(scan, times, directions, velocity=(0, 0, 0), spin=0):
    """For a base that keeps its velocity and turns about its z, with the lidar on that axis but for 2 cm."""
    cosine, sine = np.cos(-spin * times), np.sin(-spin * times)

    def turned(vectors):
        x, y, z = np.broadcast_to(vectors, directions.shape).T
        return np.column_stack([cosine * x - sine * y, sine * x + cosine * y, z])

    origins, rays = START + times[:, None] * (FRD @ velocity) + turned(FRD @ LIDAR_AT), turned(directions)
    ranges, _ = cast(origins, rays)
    assert_array_equal(scan.rays, np.arange(len(ranges)))
    assert_allclose(scan.ranges, ranges, atol=1e-3)
    assert_allclose(scan.points, origins + ranges[:, None] * rays, atol=1e-3)


@pytest.mark.parametrize("sense", ["CW", "CCW"])
def test_each_ray_of_a_spinning_lidar_leaves_from_the_pose_at_its_own_time(rig, sense):
    lines = (f'token {CORE}rotationDirection = "{sense}"', f"float {CORE}startAzimuthOffsetDeg = 30")
    velocity, spin = (6, -3, 1), 2.0
    with rig(lidar(*RING, *EXACT, *lines), set=moving(velocity, (0, 0, spin))) as sim:
        first = sim.read("lidar")
        sim.sleep(0.31)
        scan = sim.read("lidar")
    columns = np.arange(90)[:, None]
    directions = directions_of((30 + 4 * columns + (0, 1, -2)) * (-1 if sense == "CW" else 1), (-10, 0, 15))
    fired = (columns / 900 + (0, 2e-4, 7e-4)).ravel()
    assert scan.time == pytest.approx(0.3)
    check_scan(scan, scan.time - fired.max() + fired, directions, velocity, spin)
    check_scan(first, 0 * fired, directions)


def test_a_solid_state_lidar_fires_its_pattern_once_a_scan(rig):
    left, up, fired = [-20, 0, 25, 40], [5, -12, 0, 30], [0, 30_000_000, 60_000_000, 90_000_000]
    arrays = {"float[] azimuthDeg": left, "float[] elevationDeg": up, "uint[] fireTimeNs": fired}
    lines = [f"{name.replace(' ', f' {CORE}emitterState:s001:')} = {values}" for name, values in arrays.items()]
    lines += [f'token {CORE}scanType = "SOLID_STATE"', f'token {CORE}rotationDirection = "CCW"']
    with rig(lidar(*lines, *EXACT), set=moving((5, 0, 0))) as sim:
        sim.sleep(0.2)
        check_scan(sim.read("lidar"), 0.11 + 1e-9 * np.array(fired), directions_of(left, up), (5, 0, 0))


def test_a_lidars_window_turns_with_its_start_and_its_echoes_have_a_least_range(rig, caplog):
    limits = {"startAzimuthOffsetDeg": 180, "validStartAzimuthDeg": 280, "validEndAzimuthDeg": 80}
    limits |= {"minDistBetweenEchosM": 6.5, "intensityScalePercent": 100, "minReflectionRangeM": 200}
    with rig(lidar(*RING, *EXACT, *(f"float {CORE}{name} = {value}" for name, value in limits.items()))) as sim:
        scan = sim.read("lidar")
    assert (scan.points[:, 0] < 0).all()
    assert scan.ranges.min() >= 6.5
    assert "intensityScalePercent: a scan has ranges and no intensities" in caplog.text


def test_a_lidar_keeps_to_its_ranges_and_azimuths(rig):
    limits = {"nearRangeM": 6.5, "farRangeM": 9, "validStartAzimuthDeg": 270, "validEndAzimuthDeg": 90}
    lines = [f"float {CORE}{name} = {value}" for name, value in limits.items()]
    with rig(lidar(*RING, *EXACT, *lines, "bool nexus:labels = 1")) as sim:
        scan, frames = sim.read("lidar"), sim.frames("lidar")
        ranges, points = frames.array("ranges")[0], frames.array("points")[0]
    assert len(ranges) == 45 + 45 + 46
    assert 6.5 <= scan.ranges.min() < scan.ranges.max() <= 9
    assert (scan.points[:, 0] > -1e-3).all()
    assert 0 < len(scan.points) < len(ranges)
    assert_array_equal(np.isnan(points[:, 0]), np.isinf(ranges))
    assert "/scene/room" in {frames.labels[label] for label in scan.labels}


def test_a_lidars_noise_has_its_deviation_and_belongs_to_a_world_and_a_scan(rig):
    noisy = lidar(*RING, f"float {CORE}rangeAccuracyM = 0.05", f"float {CORE}azimuthErrorStd = 0")
    options = rig.options(noisy)

    def ranges(**more):
        with Sim(**options | more) as sim:
            first = sim.frames("lidar").array("ranges").copy()
            sim.sleep(0.1)
            return np.array([first, sim.frames("lidar").array("ranges")])

    batch = ranges(worlds=12)
    errors = batch - ranges(set=options["set"] | {f"lidar.{CORE}rangeAccuracyM": 0})
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.05), abs=0.002)
    assert np.abs(np.corrcoef(errors.reshape(24, -1)) - np.eye(24)).max() < 0.25
    assert_array_equal(ranges(first_world=7)[:, 0], batch[:, 7])
    assert not np.array_equal(ranges(seed=5)[:, 0], batch[:, 0])


def test_a_lidar_with_no_pattern_has_the_schemas_own(rig):
    with rig(lidar(f"float {CORE}rotPatternFiringResDeg = 30", f"uint {CORE}maxReturns = 2")) as sim:
        assert sim.frames("lidar").channels["points"].shape == (12 * 128, 3)


# ---- Refusals ----

REFUSED = {
    "Cam.fStop: depth of field is not simulated": camera("float fStop = 2.8"),
    'Cam.projection: "orthographic" is not simulated': camera('token projection = "orthographic"'),
    "Cam.shutter:close: motion blur": camera("double shutter:close = 0.25"),
    "Cam.focalLength: 0 is out of range": camera("float focalLength = 0"),
    "Cam.clippingRange: (5, 1) holds nothing": camera("float2 clippingRange = (5, 1)"),
    "nexus:width: 9000 is out of range": camera("int nexus:width = 9000"),
    "this camera gives nothing": camera("bool nexus:color = 0"),
    "would keep 24 frames on their way": camera("double nexus:delay = 1"),
    "lens of OmniLensDistortionFthetaAPI is not": camera(schemas=["NexusCameraAPI", "OmniLensDistortionFthetaAPI"]),
    "opencvPinhole:fy: the lens needs it": camera(*distorted("opencvPinhole", {"fx": 500})),
    "opencvFisheye:p1: OmniLensDistortionOpenCvFisheyeAPI has no": camera(*distorted("opencvFisheye", PINHOLE)),
    "nexus:hottest: 280 is not above": thermal("float nexus:coldest = 300", "float nexus:hottest = 280"),
    f"did you mean {CORE}farRangeM?": lidar(f"float {CORE}farRange = 50"),
    "a second emitter state is not simulated": lidar(f"float[] {CORE}emitterState:s002:azimuthDeg = [0]"),
    '"GAUSSIAN_BEAM" is not simulated': lidar(f'token {CORE}rayType = "GAUSSIAN_BEAM"'),
    "losing weak returns past 55 m is not simulated": lidar(f"float {CORE}minReflectionRangeM = 55"),
    "give a finite number for each of the 4 emitters": lidar(*RING, f"uint {CORE}numberOfEmitters = 4"),
    "a scan has 12800000 rays": lidar(f"uint {CORE}reportRateBaseHz = 1000000"),
    "Cam.physicalDistortionCoefficients: they are not read": camera("float[] physicalDistortionCoefficients = [-0.3]"),
    "give the lens in omni:lensdistortion:": camera('token cameraProjectionType = "fisheyePolynomial"'),
    "Cam.focalLength is animated": camera("float focalLength.timeSamples = {0: 18, 9: 50}"),
    "apply NexusLidarAPI": prim("OmniLidar", "Lidar", schemas=["OmniSensorGenericLidarCoreAPI"]),
    "make the prim a Camera": prim("Sphere", "Cam", schemas=["NexusCameraAPI"]),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_wrong_or_not_simulated_is_refused_by_name(rig, words):
    with pytest.raises(ValueError, match=re.escape(words)), rig(REFUSED[words]):
        pass


def test_frames_that_would_not_fit_and_attributes_that_cannot_vary_are_refused(rig):
    with (
        pytest.raises(ValueError, match=r"Cam: with this sensor, the frames of 100000 worlds take 25\d"),
        rig(camera(), worlds=100_000),
    ):
        pass
    with pytest.raises(ValueError, match="it is fixed for the run"), rig(camera(), vary={"camera.nexus:rate": (5, 9)}):
        pass
    with pytest.raises(ValueError, match="give one of: builtin"), rig(camera(), renderer="kit"):
        pass
