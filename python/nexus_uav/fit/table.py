"""A flight from a CSV file, whose world has z up and whose body axes are forward, left, up."""

import csv
import itertools
import math
import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from .flight import (
    FLIP,
    GRAVITY,
    HALF_TURN_ABOUT_X,
    LONGEST,
    LOWEST,
    Array,
    Commands,
    Flight,
    Refusal,
    Samples,
    inverse,
    product,
    to_body,
    without_flips,
)

MOST_MIB = 256
HEADER_WITHIN_LINES = 200
LONGEST_STEP = 0.045  # s
SPAN = 0.1  # s over which columns are compared
ATTITUDE, VELOCITY, RATE, FORCE = ("qx", "qy", "qz", "qw"), ("vx", "vy", "vz"), ("wx", "wy", "wz"), ("ax", "ay", "az")
NEEDED = ("t", "u0", "z", *ATTITUDE, *VELOCITY, *RATE)
UNITS = {"t": "s", "z": "m", "voltage": "v"} | dict.fromkeys(VELOCITY, "m/s") | dict.fromkeys(RATE, "rad/s")
UNITS |= dict.fromkeys(FORCE, "m/s2")
AXES = "give z up, body axes forward, left, up, and SI units"


def _split(cell: str) -> tuple[str, str]:
    """A header's name, and the unit in brackets after it."""
    name, _, unit = cell.lower().replace("[", "(").partition("(")
    return name.strip().lstrip("# "), re.sub(r"[])^\s]", "", unit).replace("²", "2")


def _is_read(name: str) -> bool:
    return name in NEEDED or name in UNITS or bool(re.fullmatch(r"u(0|[1-9]\d{0,2})", name))


def _find_header(path: Path, file: TextIO) -> tuple[int, str, list[str]]:
    """Its line, its separator and its cells. A title may stand above it."""
    nearest: set[str] = set()
    for number, line in enumerate(itertools.islice(iter(lambda: file.readline(1 << 16), ""), HEADER_WITHIN_LINES), 1):
        if "\0" in line:
            raise Refusal(path, "it is no ULog, and is UTF-16, a workbook or other binary data", "save CSV in UTF-8")
        for separator in ",;\t| ":
            cells = next(csv.reader([line.lstrip("# ")], delimiter=separator, skipinitialspace=True), [])
            nearest = max(nearest, {_split(cell)[0] for cell in cells} & set(NEEDED), key=len)
            if len(nearest) == len(NEEDED):
                return number, separator, cells
    missing = ", ".join(name for name in NEEDED if name not in nearest)
    raise Refusal(path, f"it is no ULog, and as CSV it has no column {missing}", "name the columns as docs/fit.md does")


def _choose_columns(where: str, cells: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, (name, unit) in enumerate(map(_split, cells)):
        if name in columns:
            raise Refusal(where, f"columns {columns[name] + 1} and {column + 1} are both {name}", "rename one")
        if unit and UNITS.get(name, unit) != unit:
            raise Refusal(where, f"{name} is in {unit!r:.40}", f"give it in {UNITS[name]}")
        if _is_read(name):
            columns[name] = column
    commands = [f"u{i}" for i in range(sum(name[0] == "u" for name in columns))]
    for name in [*commands, *(FORCE if columns.keys() & FORCE else ())]:
        if name not in columns:
            raise Refusal(where, f"it has no column {name}, though it has others of that kind", "add it")
    return columns


def _number(cell: str, where: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").strip() or "nan")
    except ValueError:
        raise Refusal(where, f"{cell!r:.40} is not a number", "write one such as 0.5, or leave it empty") from None


def _read_rows(path: Path, file: TextIO) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The names of the columns that are read, and each row's line and cells of those."""
    first, separator, header = _find_header(path, file)
    columns = _choose_columns(f"{path}, line {first}", header)
    least = max(columns.values()) + 1

    def rows() -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=False)
        try:
            for cells in reader:
                if not "".join(cells).strip() or re.match(r"#(?![A-Z/0!?#]{2,}$)", cells[0]):  # #N/A is no comment
                    continue
                if len(cells) < least or "".join(cells[len(header) :]).strip():
                    wrong = f"the header has {len(header)} cells, and this row {len(cells)}"
                    raise Refusal(f"{path}, line {first + reader.line_num}", wrong, "give each column one cell")
                yield first + reader.line_num, [cells[column] for column in columns.values()]
        except csv.Error as error:
            raise Refusal(f"{path}, line {first + reader.line_num}", str(error), "look for a stray quote") from None

    return list(columns), rows()


def read_columns(path: Path) -> dict[str, Array]:
    """By name. An empty cell is NaN."""
    numbers, last = array("d"), -math.inf
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        names, rows = _read_rows(path, file)
        time, marks = names.index("t"), set[str]()
        for line, cells in rows:
            text = "".join(cells)
            marks.update(mark for mark in ".," if mark in text)
            if len(marks) > 1:
                wrong = "the file mixes points and commas in numbers"
                raise Refusal(f"{path}, line {line}", wrong, "use one decimal mark, and no thousands separator")
            try:
                row = list(map(float, cells))
            except ValueError:
                row = [_number(cell, f"{path}, line {line}, column {names[i]}") for i, cell in enumerate(cells)]
            if not last < row[time] < math.inf:
                wrong = f"t is {cells[time]!r:.40}, which is no time after that of the row before"
                raise Refusal(f"{path}, line {line}", wrong, "sort the rows by t, and give each time once")
            last = row[time]
            numbers.extend(row)
    return dict(zip(names, np.array(numbers).reshape(-1, len(names)).T, strict=True))


def _disagree(first: Array, second: Array, noise: float) -> bool:
    return bool((np.abs(first - second).mean(axis=0) > noise + 0.5 * np.abs(second).mean(axis=0)).any())


def _check_conventions(path: Path, flight: Flight) -> None:
    """Other axes or units would give a wrong fit. They show as columns that disagree."""
    if np.abs(flight.commands.samples.values).max() > 1.5:
        raise Refusal(path, "its commands are not between 0 and 1", "scale them so that 0 is the least and 1 is full")
    if np.median(flight.height.values) < -LOWEST:
        raise Refusal(path, "its z is below the ground", "give the height over the ground, with z up")
    times, attitude = flight.attitude.times, flight.attitude.values
    if np.abs(np.linalg.norm(attitude, axis=1) - 1).max() > 0.05:
        raise Refusal(path, "qx, qy, qz and qw are not a unit quaternion", "give one in each row")
    starts = times[times + SPAN < times[-1]][::4]
    if not len(starts):
        raise Refusal(path, f"it lasts only {times[-1] - times[0]:.3g} s", "give at least 10 s of flight")
    edges = np.stack([starts, starts + SPAN])
    turned = 2 / SPAN * product(inverse(flight.attitude.at(edges[0])), flight.attitude.at(edges[1]))[:, :3]
    if _disagree(flight.rate.means(edges)[0], turned, 0.03):
        raise Refusal(path, "wx, wy and wz are not the rates at which its quaternion turns", AXES)
    if not -20 < np.median(flight.force.values[:, 2]) < -5:
        raise Refusal(path, "it does not feel about 9.8 m/s^2 along the body's z", AXES)
    felt = to_body(inverse(flight.attitude.at(starts + SPAN / 2)), flight.force.means(edges)[0]) + GRAVITY
    if _disagree(np.diff(flight.velocity.at(edges), axis=0)[0] / SPAN, felt, 0.7):
        raise Refusal(path, "vx, vy and vz are not the velocity that its attitude and acceleration give", AXES)


def read_table(path: Path) -> Flight:
    return flight_of(path, read_columns(path))


def flight_of(path: Path, columns: dict[str, Array]) -> Flight:
    volts = np.column_stack([columns["t"], columns.get("voltage", np.nan * columns["t"])])
    columns = {name: values for name, values in columns.items() if name != "voltage"}
    volts = volts[np.isfinite(volts[:, 1])]
    whole = (np.abs(list(columns.values())) < 1e18).all(axis=0)
    if whole.sum() < 50:
        raise Refusal(path, f"it has {whole.sum()} rows with every cell filled", "give at least 10 s of flight")

    def read(*names: str) -> Array:
        return np.column_stack([columns[name][whole] for name in names])

    def since_last(values: Array) -> Samples:
        return Samples(times, (values + np.vstack([values[:1], values[:-1]])) / 2)

    times = read("t")[:, 0]
    height, velocity = Samples(times, read("z")), Samples(times, read(*VELOCITY))
    if height.period > LONGEST_STEP or times[-1] - times[0] > LONGEST:
        wrong = f"its rows are {height.period:.3g} s apart, and span {times[-1] - times[0]:.3g} s"
        raise Refusal(path, wrong, "give t in seconds, at 25 Hz or more, for at most a day")
    attitude = without_flips(product(read(*ATTITUDE), HALF_TURN_ABOUT_X))
    if has_imu := "ax" in columns:
        force = since_last(read(*FORCE) * FLIP)
    else:
        felt = np.diff(velocity.values, axis=0) / np.diff(times)[:, None] - GRAVITY
        force = Samples(times[1:], (to_body(attitude[1:], felt) + to_body(attitude[:-1], felt)) / 2)
    commands = read(*(f"u{i}" for i in range(sum(name[0] == "u" for name in columns))))
    held = Samples(times[1:], commands[:-1])  # but slow rows may be samples of a quicker controller
    halved = Samples(times[2::2], commands[:-2:2]).delayed(-held.period / 2)
    is_slow = held.period > 0.005
    shortfalls = [f"it has rows at only {1 / held.period:.0f} Hz"] * is_slow + ["it has no ax, ay and az"] * (
        not has_imu
    )
    flight = Flight(
        commands=Commands(held, alternatives=(held.delayed(-held.period / 2), halved) * is_slow),
        rate=since_last(read(*RATE) * FLIP),
        force=force,
        attitude=Samples(times, attitude),
        velocity=velocity,
        height=height,
        left_out=np.vstack([force.gaps(), height.spans(height.values[:, 0] < LOWEST)]),
        has_imu=has_imu,
        voltage=Samples(volts[:, 0], volts[:, 1:]) if len(volts) > 3 else None,
        may_be_skewed=True,
        shortfalls=shortfalls,
    )
    _check_conventions(path, flight)
    return flight
