"""A force, a sensor, a controller and a cost. twins/twins.c has each again, operation for operation."""

import subprocess
from pathlib import Path

import nexus_uav
from nexus_uav import kernel as k

TWINS = Path(__file__).with_name("twins")
POINT = (0.01, 0.02, 0.03)


def build_twins(folder):
    """The plugin's path."""
    command = Path(nexus_uav.__file__).with_name("bin") / "nexus"
    package = "-Dnexus_DIR=" + subprocess.check_output([command, "config", "--cmake-dir"], text=True).strip()
    subprocess.run(["cmake", "-GNinja", "-S", TWINS, "-B", folder, package], check=True, stdout=subprocess.PIPE)
    subprocess.run(["cmake", "--build", folder, "--", "--quiet"], check=True)
    return folder / "plugin.so"


@k.force
def sail(motion, air, mass, *, gain=0.15, point=POINT):
    arm = point - mass.centre
    velocity = k.air_velocity(motion, air, arm)
    force = velocity * (-0.5 * gain * air.density * k.norm(velocity))
    return k.Wrench(force, k.cross(arm, force))


class Probe(k.Record):
    values: tuple[float, float, float, float, float, float, float, float, float]
    word: k.Int


@k.sensor
def probe(motion, pose, environment, tick, *, gain=0.15, point=POINT):
    place = motion.position + k.point_offset(motion, point)
    key = k.Noise(tick.world, tick.episode)
    sine, cosine = k.sin_cos(place.z * gain)
    turned = (motion.attitude * pose.orientation).matrix.T @ k.point_velocity(motion, point)
    down = motion.rotation @ (0, 0, 1)
    high = (place.z > 0.5) & ~(sine <= cosine)
    word = key.bits(tick.number) >> 3 ^ k.bits(place.x)
    values = [
        k.exp(-abs(turned.x)) / k.log(2 + abs(place.y)),
        k.atan2(sine, turned.z) + k.tanh(turned.z) + k.tan(sine) * k.sign(cosine) + k.floor(place.z),
        (1 + turned @ turned) ** 0.3,
        k.select(high, round(place.z), cosine),
        k.air_density(environment, 400, place.z),
        key.uniform(tick.number),
        k.cast_ray(place, down, 30).distance,
        k.maximum(k.minimum(turned.y, 0.1), k.add_cross(turned, point, down).x),
        k.find_nearest(place, 30, all_shapes=True).distance,
    ]
    return Probe(values, word * 3 + (k.to_int(place.z * 100) << 2))


@k.controller(state={"integral": 0.0})
def lift(pose, imu, tick, state, *, gain=0.15, point=POINT):
    error = point.z - pose.position.z
    state.integral = k.fma(error, tick.dt, state.integral)
    level = 0.55 + gain * (error - pose.linear_velocity.z) + 0.05 * state.integral - 1e-4 * imu.accel.z
    return [k.clamp(level + 0.002 * shaken, 0, 1) for shaken in tick.normals(4)]


@k.cost
def miss(pose, probe, tick, *, gain=0.15, point=POINT):
    error = pose.position - point
    return tick.time * k.dot(error, error) + gain * probe.values[6]
