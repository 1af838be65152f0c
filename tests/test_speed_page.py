"""`python bench` keeps docs/speed.md as the store of its figures. Nothing here is timed."""

import sys
import types
import xml.etree.ElementTree as ET

import pytest

from conftest import ROOT

PAGE = (ROOT / "docs/speed.md").read_text(encoding="utf-8")
MODULES = ("rows", "page", "timing", "harness", "chart")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    yield types.SimpleNamespace(**{name: __import__(name) for name in MODULES[:-1]})
    for name in MODULES:
        sys.modules.pop(name, None)


def test_the_page_is_as_the_harness_would_write_it(bench):
    tables = bench.page.read(PAGE)
    assert bench.page.write(PAGE, tables) == PAGE
    assert set(tables) == {path.stem for path in (ROOT / "bench/parts").glob("*.py")}
    assert set(bench.page.HEADLINE) <= {(part, *bench.page.key(row)) for part in tables for row in tables[part]}


def test_the_worst_interface_decides_the_ratio_and_the_target(bench):
    row, rival = bench.rows.Row, bench.rows.Rival
    assert row("Tick", "1 world", {"C": 1e-7, "Python": 2.5e-7}, "s", rival("R", 1e-6), times=5, most=3e-7).cells() == {
        "Work": "Tick",
        "Size": "1 world",
        "C": "100 ns",
        "Python": "250 ns",
        "Rival": "R: 1 µs",
        "Ratio": "4",
        "Target": "ratio ≥ 5: **missed**; ≤ 300 ns: met",
    }
    batch = row("Batch", "", {"C": 9.9999e8, "Python": 7.25e7}, "/s", rival("R", 5e4), least=1e8).cells()
    assert (batch["C"], batch["Ratio"], batch["Target"]) == ("1 G/s", "1,450", "≥ 100 M/s: **missed**")


@pytest.mark.parametrize("side_by_side", [False, True])
@pytest.mark.parametrize("trouble", [None, "UnavailableError", "AssertionError"])
def test_a_part_keeps_the_rows_that_it_could_not_time(bench, trouble, side_by_side, monkeypatch, tmp_path, capfd):
    def first():
        yield bench.rows.Row("A", "1", {"C": 2}, "s")
        if trouble:
            raise getattr(bench.timing, trouble, AssertionError)("the reason")

    def second():
        yield bench.rows.Row("B", "1", {"C": 3}, "s")

    part = types.SimpleNamespace(BENCHES=(first, second), SIDE_BY_SIDE=side_by_side)
    monkeypatch.setitem(sys.modules, "parts.joints", part)
    assert bench.harness.run_part("joints", tmp_path / "rows") == (trouble != "AssertionError")
    assert ("the reason" in capfd.readouterr().out) == bool(trouble)

    before = bench.page.read(PAGE) | {"joints": [{"Work": work, "Size": "1", "C": "9 s"} for work in ("A", "Old")]}
    after = bench.page.read(bench.page.write(PAGE, bench.harness.updated(before, tmp_path / "rows")))
    assert [row["C"] for row in after["joints"]] == (["2 s", "9 s", "3 s"] if trouble else ["2 s", "3 s"])
    assert after | {"joints": None} == before | {"joints": None}


@pytest.mark.extras
def test_the_chart_names_each_work_that_has_a_ratio(bench, tmp_path):
    pytest.importorskip("matplotlib")
    rows = [{"Work": "`a` & b", "Rival": "R: 1 s", "Ratio": "1,200"}, {"Work": "alone"}]
    __import__("chart").draw({"part": rows}, tmp_path / "chart.svg")
    texts = set(ET.parse(tmp_path / "chart.svg").getroot().itertext())
    assert "part: a & b" in texts and "part: alone" not in texts
