"""Print our figures beside the rivals', all measured in this one run. docs/speed.md gives the method."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import python_api
import recording
from flights import ROOT, NoDeviceError, Vehicle, c_api, seconds_to_first_tick, world_ticks_per_s
from rivals import RivalFigures, measure_rivals

REFERENCE_QUAD = ROOT.parent / "shared/vehicles/quad.usda"
BUNDLED = Vehicle("the bundled quad", "quad", "quad", 1.45)
QUAD = Vehicle("the reference quad", str(REFERENCE_QUAD), "vehicle", 2.0) if REFERENCE_QUAD.exists() else BUNDLED
DC_QUAD = Vehicle("dc_quad", str(ROOT / "examples/vehicles/dc_quad.usda"), "dc_quad", 1.45)
WIND = [
    f"--set=scene.nexus:{each}"
    for each in ("wind=3,1,0", "roughness=0.03", "gust=2,0,0", "gustPeriod=8", "turbulence=0.3")
]
HEXA = Vehicle("the bundled hexa", "hexa", "hexa", 4.3)
TWENTY_SECONDS = 5000  # ticks
LONG_FLIGHT = 200_000  # which a bundled battery lasts

Row = tuple[str, str, str, str, str]  # work, ours, against, ratio, target


def ratio(value: float, target: float | None) -> tuple[str, str]:
    return f"{value:.2f} x", f"{target:g} x, {'met' if value >= target else 'MISSED'}" if target else ""


def one_world(core: int, rivals: RivalFigures, scratch: Path) -> Iterator[Row]:
    crazyflow, mujoco = rivals["crazyflow"]["one_world_ns_per_tick"], rivals["mujoco"]
    for work, vehicle, flags, rival, theirs, target in (
        ("quad, no sensors", QUAD, ("--layer", QUAD.without_sensors(scratch)), "Crazyflow", crazyflow, 2),
        ("quad, four sensors", QUAD, (), "MuJoCo, rotors on joints", mujoco["quad_jointed_ns"], 8),
        ("quad, four sensors", QUAD, (), "MuJoCo, one body", mujoco["quad_one_body_ns"], None),
        ("hexa, four sensors", HEXA, (), "MuJoCo, rotors on joints", mujoco["hexa_jointed_ns"], None),
    ):
        ours = 1e9 / world_ticks_per_s(vehicle, {core}, 1, LONG_FLIGHT, *flags)
        yield f"1 world: {work}", f"{ours:.0f} ns a tick", f"{rival}: {theirs:.0f} ns", *ratio(theirs / ours, target)
    ours = c_api(QUAD, {core}, 1, LONG_FLIGHT // 4)["one_a_call_ns"]
    theirs = mujoco["quad_jointed_ns"]
    against = f"MuJoCo, rotors on joints: {theirs:.0f} ns"
    yield "1 world: quad, C API, a call a tick", f"{ours:.0f} ns a tick", against, *ratio(theirs / ours, None)


def batches(cores: list[int], rivals: RivalFigures) -> Iterator[Row]:
    theirs = rivals["crazyflow"]["best_world_ticks_per_s"]

    def row(work: str, ours: float, target: float | None = None) -> Row:
        return work, f"{ours / 1e6:.1f} M/s", f"Crazyflow's best: {theirs / 1e6:.2f} M/s", *ratio(ours / theirs, target)

    def rate(vehicle: Vehicle, worlds: int, *flags: object, threads: int = 1) -> float:
        return world_ticks_per_s(vehicle, set(cores[:threads]), worlds, TWENTY_SECONDS, "--threads", threads, *flags)

    single = rate(QUAD, 4096)
    yield row("4,096 worlds: quad", single, 12)
    if len(cores) > 1:
        double = rate(QUAD, 4096, threads=2)
        yield "4,096 worlds: quad, two threads", f"{double / 1e6:.1f} M/s", "one thread", *ratio(double / single, 1.9)
    yield row("4,096 worlds: quad, 8 lanes", rate(QUAD, 4096, "--lanes", 8))
    yield row("4,096 worlds: quad, C API, a call a tick", 4096e9 / c_api(QUAD, {cores[0]}, 4096, 1000)["one_a_call_ns"])
    yield row("4,099 worlds: hexa", rate(HEXA, 4099))
    yield row("17 worlds: quad", rate(QUAD, 17))


def realism(core: int, rivals: RivalFigures) -> Iterator[Row]:
    """The bundled quad has a battery, drag, ground effect and sensor errors."""
    theirs = rivals["crazyflow"]["best_world_ticks_per_s"]
    for work, vehicle, flags, target in (
        ("bundled quad", BUNDLED, [], None),
        ("bundled quad, gusts and turbulence", BUNDLED, WIND, 6),
        ("bundled quad, the same behind the EKF", BUNDLED, [*WIND, "--estimator=ekf"], None),
        ("quad with DC motors", DC_QUAD, [], None),
    ):
        alone = 1e9 / world_ticks_per_s(vehicle, {core}, 1, 100_000, *flags)
        batch = world_ticks_per_s(vehicle, {core}, 4096, TWENTY_SECONDS, "--threads", 1, *flags)
        ours, against = f"{alone:.0f} ns; {batch / 1e6:.1f} M/s", f"Crazyflow's best: {theirs / 1e6:.2f} M/s"
        yield f"1 and 4,096 worlds: {work}", ours, against, *ratio(batch / theirs, target)


def gpu(cores: list[int]) -> Iterator[Row]:
    for work, vehicle, worlds, target in (("quad", QUAD, 1_000_000, 15), ("hexa", HEXA, 1_000_003, None)):
        try:
            ours = world_ticks_per_s(vehicle, set(cores), worlds, TWENTY_SECONDS, "--device", "cuda") / 1e9
        except NoDeviceError:
            yield "GPU", "skipped: there is none", "", "", ""
            return
        yield f"GPU, {worlds:,} worlds: {work}", f"{ours:.1f} G/s", "", "", f"{target} G/s on an H100" if target else ""


def at_most(work: str, value: float, most: float, unit: str, against: str = "") -> Row:
    return work, f"{value:.3g} {unit}", against, "", f"{most:g} {unit}, {'met' if value <= most else 'MISSED'}"


def python(core: int, loop_seconds: dict[str, float], scratch: Path) -> Iterator[Row]:
    """`loop_seconds` are Crazyflow's, which has no sensors."""
    with python_api.pinned(core):
        yield at_most("Python: import nexus_uav", python_api.import_seconds(core), 0.15, "s")
        in_c = 1e-3 * c_api(QUAD, {core}, 1, LONG_FLIGHT // 4)["one_a_call_ns"]
        for kind, rows in (("keeping no rows", 0), ("of a default Sim", None)):  # the C call keeps none
            more = 1e6 * python_api.step_seconds(QUAD, rows) - in_c
            yield at_most(f"Python: step() {kind}, beyond the C call", more, 0.3, "µs", f"the C call: {in_c:.3g} µs")
        yield at_most("Python: a tick with a host stage", 1e6 * python_api.host_stage_seconds(QUAD), 3, "µs")
        for sensors, layer in (("no", QUAD.without_sensors(scratch)), ("four", None)):
            for worlds, theirs in loop_seconds.items():
                ours = python_api.loop_seconds(QUAD, int(worlds), layer=layer)
                work = f"Python: write, step, read {int(worlds):,} x quad, {sensors} sensors"
                yield work, f"{1e6 * ours:.3g} µs", f"Crazyflow: {1e6 * theirs:.0f} µs", *ratio(theirs / ours, 10)
        bare, kept = (python_api.tick_seconds(QUAD, keep_rows=rows) for rows in (0, None))
        yield at_most("Python: a tick, keeping every signal", kept / bare, 2, "x", f"keeping none: {1e9 * bare:.0f} ns")


def start_up(core: int) -> Iterator[Row]:
    yield at_most("start to first tick, model cached", 1e3 * seconds_to_first_tick(QUAD, {core}, cached=True), 20, "ms")
    yield at_most(
        "start to first tick, nothing cached", 1e3 * seconds_to_first_tick(QUAD, {core}, cached=False), 500, "ms"
    )
    one, many = (c_api(QUAD, {core}, worlds, 2)["peak_bytes"] for worlds in (1, 100_001))
    yield at_most("memory, one world", one / 1e6, 20, "MB")
    yield at_most("memory, each world more", (many - one) / 100_000 / 1e3, 2, "KB")


def logged(cores: list[int]) -> Iterator[Row]:
    if not recording.has_rerun():
        yield "--log", "skipped: rerun-sdk is not installed", "", "", ""
        return
    yield at_most("--log: ten minutes under pid, start to exit", recording.pid_seconds(QUAD, set(cores)), 3, "s")
    if not os.environ.get(recording.PX4_PIN):
        yield "--log: PX4", f"skipped: {recording.PX4_PIN} is not set", "", "", ""
        return
    bare, kept = recording.px4_rtfs(set(cores))
    yield at_most("--log: speed that a PX4 flight loses", 100 * (1 - kept / bare), 10, "%", f"without: {bare:.0f} x")


def print_table(rows: list[Row]) -> None:
    rows = [("Work", "nexus", "Against", "Ratio", "Target"), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    cores = sorted(os.sched_getaffinity(0))
    print("Timing the rivals, then nexus; this takes about two minutes.", flush=True)
    rivals = measure_rivals(cores[0])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NEXUS_CACHE_DIR"] = scratch
        rows = [*one_world(cores[0], rivals, Path(scratch)), *batches(cores, rivals), *realism(cores[0], rivals)]
        rows += [*gpu(cores), *start_up(cores[0])]
        rows += python(cores[0], rivals["crazyflow"]["loop_seconds"], Path(scratch))
        rows += logged(cores)
    crazyflow = rivals["crazyflow"]
    print(f"\nThe quad is {QUAD.label}. Crazyflow {crazyflow['version']} on JAX {crazyflow['jax_version']}, ", end="")
    print(f"MuJoCo {rivals['mujoco']['version']}. Rates are world-ticks a second, on one core unless stated.\n")
    print_table(rows)


if __name__ == "__main__":
    main()
