"""The vocabulary of Python's device stages against NumPy, and what it says of code that cannot be traced."""

import math
import operator
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import nexus_uav
from nexus_uav import Component, Signal, Sim, Stage
from nexus_uav import kernel as k
from nexus_uav.kernel import _part, _plant, _ports, _shipped
from nexus_uav.kernel._records import is_one, leaves


def enter(*components, **options):
    with Sim("quad", scene="empty", components=components, **{"controller": "external"} | options) as sim:
        sim.step()
    return sim


def test_importing_the_package_leaves_the_kernel_module_out():
    code = "import sys, nexus_uav; sys.exit('nexus_uav.kernel' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


# Each takes two reals, a vector and a matrix: NumPy's, or ours.
EXPRESSIONS = [
    lambda a, b, v, m: (2 - a) * b / (3 + abs(b)) + 1 / (1 + a * a) - (+a),
    lambda a, b, v, m: a**3 + (1 + a * a) ** -2 + abs(b) ** 0.5 + abs(a) ** 1.7 + 2**b + a**0,
    lambda a, b, v, m: a % 0.7 + b // 0.3 + np.floor(a) + math.ceil(b) + round(a) + np.sign(b),
    lambda a, b, v, m: np.sin(a) * np.cos(b) + np.tan(a / 3) + np.tanh(3 * b) + np.arctan2(a, b) + np.arctan(b),
    lambda a, b, v, m: np.exp(a) + np.log(np.square(b) + 1) + np.sqrt(np.abs(a)) + np.float32(2) * a,
    lambda a, b, v, m: np.where((a < b) & ~(b >= 1) | (a == b), a, 7) + np.where((a > 0) ^ (b >= 0), 1, 2),
    lambda a, b, v, m: np.clip(v * a, -1, b * b) + np.minimum(v, b) - np.maximum(0, v) ** 2,
    lambda a, b, v, m: np.cross(v, (1, 2, 3)) / np.linalg.norm(v) + np.array([1.0, 2, 3]) * v - 1 / (abs(v) + 1),
    lambda a, b, v, m: (m @ m.T * a - m + 2 * m) @ v + np.diag([1.0, 2, 3]) @ v + v @ m,
    lambda a, b, v, m: np.dot(v, v) + np.sum(-v) + v[1] + sum(v) + m[2][0],
    lambda a, b, v, m: np.where(a != b, v, 0),
    lambda a, b, v, m: sum(e * e for e in v[:2] + (-3, -4)) + sum(2 * v[1:]) + sum([1, 2] + v[:2] * 3),  # noqa: RUF005
    lambda a, b, v, m: np.linalg.norm(v[:2] - (3, 4)) + v[:2] @ v[1:] + np.sum(np.clip(-v[:2] / 2, 0, a * a) ** 2),
    lambda a, b, v, m: (
        (-abs(a)) ** round(b * b + 2)
        + (-abs(a)) ** round(b * b + 3)
        + (a - a) ** (b - b)
        + (-1.1) ** round(a)
        + (-abs(b / 2)) ** 17
    ),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_numpy_agrees_with_literals_and_with_a_traced_stage(expression):
    rng = np.random.default_rng(1)
    a, b, v, m = (rng.uniform(-2, 2, shape).astype(np.float32).astype(float) for shape in ((), (), 3, (3, 3)))
    literal = np.asarray(expression(k.Real(a[()]), k.Real(b[()]), k.Vec3(*v), k.Mat3(*m)))
    assert literal == pytest.approx(expression(a[()], b[()], v, m), rel=2e-5, abs=2e-6)

    @k.sensor
    def traced(*, first=a, second=b, vector=v, x=m[0], y=m[1], z=m[2]):
        return expression(first, second, vector, k.Mat3(x, y, z))

    assert enter(traced).read("vehicle/sensors/traced/traced").tobytes() == literal.astype(np.float32).tobytes()


def test_integers_wrap_and_become_reals_beside_reals():
    big, three = k.Int(2**31 - 1), k.Int(3)
    assert [int(each) for each in (big + 1, 5 - three, -three * 2, abs(-three), ~three)] == [-(2**31), 2, -6, 3, -4]
    assert [int(each) for each in (three << 2, -three >> 28, three & 6, 4 | three, three ^ 1)] == [12, -1, 2, 7, 2]
    assert (int(k.Int(-4) >> 1), int(k.shift_right(-three, 28))) == (-2, 15)
    assert [bool(each) for each in (three < 3, three <= 3, three > 2.5, three >= 4, three != 3)] == [0, 1, 1, 0, 0]
    assert [float(each) for each in (three / 2, three * 0.5, k.Real(1) + three)] == [1.5, 1.5, 4]
    assert float(k.Real(1e-30) * 1e-10) == 0  # denormals flush, as in a tick


def test_division_and_rounding_are_pythons_for_large_and_awkward_reals():
    for a, b in np.float32([(5000001, 1), (-8388607.5, 1), (5000001, 7), (1, 0.1), (-1, 0.1), (1, -0.1)]).tolist():
        assert (float(k.Real(a) // b), float(k.Real(a) % b)) == (a // b, np.float32(a % b))
        assert (float(k.floor(a)), float(round(k.Real(a)))) == (math.floor(a), round(a))
    assert float(k.tanh(1e-5)) == pytest.approx(1e-5, rel=2e-7)


def test_powers_and_tanh_have_their_slopes_at_zero_and_below():
    @k.cost
    def bowl(*, x=0.0, power=2):
        return x**power + k.tanh(x)

    path = "/quad/bowl.nexus:x"
    with Sim("quad", scene="empty", controller="external", components=bowl, live=path) as sim:
        rollout = sim.rollout(1, path)
        for x in (-1.5, 0, 0.3):
            assert rollout.gradient({path: x}).gradients[path] == pytest.approx(2 * x + np.cosh(x) ** -2, rel=1e-5)


def test_the_records_and_constants_are_those_of_the_headers():
    """The compiler checks each field's name, place and kind, and that there is no other."""

    def facts(struct, record, prefix="", slot=0):
        for name, kind in record._fields.items():
            member = f"{prefix}{name}{'[0]' * isinstance(kind, tuple)}"
            if isinstance(kind, tuple) or is_one(kind):
                number = "nx_real" if leaves(kind)[0] is k.Real else "nx_int"
                yield f"offsetof({struct}, {member}) == {4 * slot}"
                yield f"_Generic((({struct} *)0)->{member}, {number}: 1, default: 0)"
            else:
                yield from facts(struct, kind, f"{member}.", slot)
            slot += len(leaves(kind))

    records = {each for each in vars(_shipped).values() if getattr(each, "_library_name", None)}
    checks = [f"NX_PORT_{kind.name} == {kind.value}" for kind in _ports.PortKind]
    checks += [f"NX_{name} == {getattr(_part, name)}" for name in ("EACH_TICK", "RESET")]
    checks += [f"NX_{name} == {getattr(_plant, name)}" for name in ("ENABLED_SHAPES", "ALL_SHAPES")]
    for record in (*records, k.Surface, k.Noise):
        struct = "nx" + re.sub("[A-Z]", r"_\g<0>", record.__name__).lower() + "_state" * (record is k.Joint)
        checks += [f"sizeof({struct}) == {4 * len(leaves(record))}", *facts(struct, record)]
    assert len(records) > 20
    source = "".join(f"#include <nexus/{name}.h>\n" for name in ("air", "joint", "obstacles", "power", "task"))
    source += "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    command = ["cc", "-fsyntax-only", f"-I{Path(nexus_uav.__file__).parent}/include", "-xc", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_quaternions_turn_vectors():
    quarter = k.Quat(0, 0, 0.5**0.5, 0.5**0.5)
    assert np.asarray(quarter @ (1, 0, 0)) == pytest.approx([0, 1, 0], abs=1e-6)
    assert np.asarray(quarter * quarter @ (1, 0, 0)) == pytest.approx([-1, 0, 0], abs=1e-6)
    assert np.asarray(quarter.conjugate @ (1, 0, 0)) == pytest.approx([0, -1, 0], abs=1e-6)


def test_a_function_runs_on_its_own():
    @k.cost
    def late(pose, tick, state, *, weight=2):
        state["count"] += 1
        tick.end(pose.position.z < 4)
        return weight * tick.time * k.norm(pose.position)

    tick, state = k.Tick(250), k.State(count=0)
    assert float(late.function(k.PoseTwist(position=(4, 0, 3)), tick, state)) == pytest.approx(10)
    assert (int(state.count), int(tick.ending)) == (1, 1)


UNTRACEABLE = [
    (lambda z, v: 1 if z < 0 else 2, r"cannot branch .* kernel\.select\(z < 0, yes, no\)"),
    (lambda z, v: z > 0 and z < 1, r"& \| ~ for `and`"),
    (lambda z, v: 0 < z < 1, "a < x < b"),
    (lambda z, v: min(z, 1), "kernel.minimum"),
    (lambda z, v: z > 0 & z < 1, r"write \(a < b\) & \(c < d\)"),
    (lambda z, v: float(z), "no Python number"),
    (lambda z, v: math.sin(z), r"kernel\.sin"),
    (lambda z, v: np.arccosh(z), "NumPy's arccosh cannot take a traced value"),
    (lambda z, v: np.array([z, z, z]), r"use kernel\.Vec3"),
    (lambda z, v: np.asarray(v), r"use kernel\.Vec3"),
    (lambda z, v: np.zeros(3).__iadd__(v), r"write a = a \+ b"),
    (lambda z, v: [1, 2][k.to_int(z)], "must be a Python int"),
    (lambda z, v: (z > 0) * z, "a mask is no number"),
    (lambda z, v: z * (z > 0), r"select\(mask, 1, 0\)"),
    (lambda z, v: v < 1, "a Vec3 has no comparison"),
    (lambda z, v: v + (1, 2), "give a Vec3"),  # noqa: RUF005
    (lambda z, v: k.Vec3(z), "give a Vec3"),
    (lambda z, v: k.select(z, 1, 2), "is no mask"),
    (lambda z, v: k.to_int(z) % 5, "no division"),
    (lambda z, v: k.to_int(z) << 32, "give 0 to 31"),
    (lambda z, v: v[:2] + v, r"of 2 values and of 3; .* \[\*a, \*b\]"),
    (lambda z, v: operator.setitem(v[:2], 0, z), "never changes; make another"),
    (lambda z, v: k.Quat(w=1) * v, "write q @ v"),
    (lambda z, v: np.linalg.norm(v, 1), "NumPy's norm, with those options"),
    (lambda z, v: setattr(v, "x", z), r"\.replace\(x="),
]


@pytest.mark.parametrize(("code", "message"), UNTRACEABLE)
def test_what_cannot_be_traced_names_its_line_and_what_to_write(code, message):
    with pytest.raises(k.TraceError, match=f"test_python_kernel.py:{code.__code__.co_firstlineno}: .*{message}"):
        enter(k.sensor(lambda pose: code(pose.position.z, pose.position)))


def test_a_value_of_another_trace_is_refused():
    kept = []

    @k.cost
    def keeper(pose):
        kept.append(pose.position.z)
        return kept[0]

    def in_a_thread(pose):
        with ThreadPoolExecutor() as pool:
            return pool.submit(abs, pose.position.z).result()

    with pytest.raises(ValueError, match="keeps a traced value"):
        enter(keeper)
    for use in (
        lambda: enter(keeper),
        lambda: enter(k.cost(lambda pose: pose.position.z + kept[0])),
        lambda: enter(k.cost(in_a_thread)),
        lambda: kept[0] + 1,
        lambda: float(kept[0]),
    ):
        with pytest.raises((k.TraceError, ValueError), match="outside the call of the device stage that traced it"):
            use()


def test_state_that_hides_in_a_helper_is_refused():
    class Integrator:
        total = 0

        def __call__(self, error):
            self.total += error
            self.cycle = self
            return self.total

    helper = Integrator()
    with pytest.raises(ValueError, match=r"keeps a traced value in an object.* state="):
        enter(k.cost(lambda pose: helper(pose.position.z)))
    enter(k.cost(lambda pose: Integrator()(pose.position.z)))  # this one is garbage


def test_controls_are_scaled_and_not_repeated():
    effort = k.cost(lambda controls: sum(each * each for each in 2 * controls), name="effort")
    assert enter(effort, controller=k.controller(lambda: 0.5)).read("costs/effort/cost") == 4
    with pytest.raises(ValueError, match="it gives 8 controls, and the vehicle has 4 channels"):
        enter(controller=k.controller(lambda: [0.5] * 4 + [0.1] * 4))


class Counting(Component):
    role = "estimator"

    def __init__(self, *kinds, number=np.float32):
        self.calls, self.kinds, self.count = 0, kinds, Signal("count", number, shape=(1,))

    def stages(self):
        return [Stage("count", kind, self.run, writes=(self.count,)) for kind in self.kinds]

    def run(self, tick):
        self.count.write(self.calls)
        self.calls += len(self.kinds) == 1


def sums(state):
    state.total += 0.5
    return state.total


ONE = k.cost(lambda: 1, name="one")
MISTAKES = [
    ([k.cost(lambda poze: 1)], "no signal is named `poze`; name one of tick, .*pose"),
    ([k.cost(lambda pose: None)], "it returns nothing"),
    ([k.cost(lambda pose: pose.position)], "as `cost`, Vec3.* stands where a number belongs"),
    ([k.cost(lambda pose: {"miss": 1})], "a cost writes one real to the signal `cost`"),
    ([k.force(lambda pose: pose.position.z)], "as `wrench`, .* give a Vec3"),
    ([k.force(lambda pose: {"push": pose.position})], "a force writes the signal `wrench`"),
    ([k.force(lambda: (0, 0, 1), rate=10)], "has a rate, and would push only in some ticks"),
    ([k.force(lambda: (0, 0, 1), on="/quad/nothing")], "it cannot ride /quad/nothing"),
    ([k.sensor(lambda: {"wrench": (0, 0, 1)})], "a sensor cannot add to `wrench`"),
    ([k.sensor(lambda baro: baro)], "it reads `baro`, which it also writes"),
    ([k.sensor(lambda range: range.distance)], "reads the signal `range`, which nothing writes"),
    ([k.cost(sums, state={"total": 0})], "start it at 0.0 in place of 0"),
    ([k.cost(sums)], "give the decorator state={'total': 0.0}"),
    ([k.cost(lambda tick: tick.end(True, "bored"))], "no ending 'bored'; give one of: finished"),
    ([k.cost(lambda *, count=3: sum(range(count)))], "annotate its keyword `: int`"),
    ([k.cost(lambda: 1, name="airframe")], "the vehicle has that prim already"),
    ([k.controller(lambda: 1)], "is a controller, and the Sim has another"),
    ([ONE, ONE], "two are named one"),
    ([sums], "is no component; decorate a function"),
    ([Component()], "set its `role` to one of"),
    ([Counting("device")], r"changes self\.calls, and its Python runs only once"),
    ([Counting("device", "host")], "put each kind in a component of its own"),
    ([Counting(*["device"] * 9)], "over 8 device stages"),
    ([Counting("device", number=np.float64)], "float32 and int32 alone"),
]


@pytest.mark.parametrize(("components", "message"), MISTAKES)
def test_a_mistake_stops_the_run_before_it_starts(components, message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        enter(*components)


def test_a_function_keeps_to_its_role_and_its_keywords():
    with pytest.raises(ValueError, match="one has the role cost, and stands in as controller"):
        enter(controller=ONE)
    with pytest.raises(ValueError, match=r"reads entry 2 of `controls`, but /quad/Controller writes only 2"):
        enter(controller=k.controller(lambda: [0, 0]))
    with pytest.raises(TypeError, match="no keyword `gain`"):
        ONE(gain=1)
    with pytest.raises(TypeError, match=r"write one\.function"):
        ONE(k.PoseTwist())
