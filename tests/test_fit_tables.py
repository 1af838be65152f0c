"""The CSV files that `nexus fit` reads, as people save them."""

import os

import numpy as np
import pytest

from fit_flights import record, write_csv
from nexus_uav.fit.fitting import read_flight
from nexus_uav.fit.table import MOST_MIB, flight_of, read_columns


@pytest.fixture(scope="module")
def columns():
    return record({}, 3)


@pytest.fixture
def path(columns, tmp_path):
    return write_csv(tmp_path / "flight.csv", columns)


def each_line(change):
    return lambda text: "\n".join(map(change, text.splitlines()))


SAVED = {
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "numpy.savetxt": lambda text: "# " + text.replace(",", " "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spare columns": each_line(lambda line: f'"a, note",{line},'),
    "a title, units and empty rows": lambda text: "Flight 3\n\n" + text.replace("t,z", "T (s),Z [m]", 1) + ",,,\n\n",
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_it_reads_alike(path, save):
    plain = read_columns(path)
    path.write_bytes(save(path.read_text()).encode())
    np.testing.assert_equal(read_columns(path), plain)


def test_rows_with_empty_cells_are_a_gap(columns, path):
    lost = (columns["t"] > 2) & (columns["t"] < 2.5)
    write_csv(path, columns | {"vx": np.where(lost, np.nan, columns["vx"])})
    path.write_text(path.read_text().replace("nan", ""))
    assert np.isclose(read_flight(path).left_out, [2, 2.5], atol=0.01).all(axis=1).any()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text.replace("qw", "w", 1), "it has no column qw;"),
        (lambda text: text.replace("u1", "u7", 1), "line 1: it has no column u1"),
        (lambda text: text.replace("voltage", "z", 1), r"line 1: columns 2 and \d+ are both z"),
        (lambda text: text.replace("wx", "wx (deg/s)", 1), "wx is in 'deg/s'; give it in rad/s"),
        (lambda text: text.replace("\n0.008,", "\nsoon,"), "line 4, column t: 'soon' is not a number"),
        (lambda text: text.replace("\n0.008,", "\n0.004,"), "line 4: .* no time after that of the row before"),
        (lambda text: text.replace("\n0.008,", "\n0,008,"), "line 4: the header has 20 cells, and this row 21"),
        (lambda text: text.replace("\n0.008,", '\n"0,008",'), "line 4: the file mixes points and commas"),
        (lambda text: text.encode("utf-16").decode("latin-1"), "UTF-16"),
        (lambda text: text.partition("\n")[0], "it has 0 rows"),
    ],
)
def test_bad_text_is_refused_by_name(path, change, said):
    path.write_text(change(path.read_text()))
    with pytest.raises(ValueError, match=rf"flight\.csv.*{said}"):
        read_flight(path)


@pytest.mark.parametrize(
    ("factors", "said"),
    [
        ({"t": 1000}, "give t in seconds"),
        ({"u0": 2000}, "not between 0 and 1"),
        ({"wx": 57.3}, "not the rates at which its quaternion turns"),
        ({"wy": -1, "wz": -1}, "not the rates at which its quaternion turns"),
        ({"az": 1 / 9.8}, "does not feel about 9.8"),
        ({"qw": 2}, "not a unit quaternion"),
        ({"z": -1}, "its z is below the ground"),
        ({"vz": -1}, "not the velocity"),
        ({"vy": -1}, "not the velocity"),
    ],
)
def test_other_units_and_axes_are_refused(columns, factors, said):
    with pytest.raises(ValueError, match=said):
        flight_of("flight.csv", columns | {name: columns[name] * factor for name, factor in factors.items()})


def test_an_oversized_file_and_a_pipe_are_refused_unread(path, tmp_path):
    os.truncate(path, (MOST_MIB << 20) + 1)
    with pytest.raises(ValueError, match=f"larger than {MOST_MIB} MiB"):
        read_flight(path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="no plain file"):
        read_flight(tmp_path / "pipe")
