"""`nexus sweep`: its table, its report, and going on after a kill."""

import json
import re
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest

import nexus_uav
import sweep_rig
from conftest import COMMAND
from nexus_uav.sweeps._cluster import fly_rows, read_files
from sweep_rig import CHARGE, PLANTED, Page, outputs, rows
from usd_text import over, write
from waiting import until

sweep = sweep_rig.sweep


def test_each_row_has_the_verdict_of_its_values(sweep):
    folder = sweep("run", 1000)
    table = rows(folder)
    assert [int(row["world"]) for row in table] == list(range(1000))
    assert len({row["hash"] for row in table}) == 1000
    assert {row["/quad/airframe.physics:mass"] for row in table} == {"1.2", "1.3", "1.4", "1.5", "1.6"}
    for row in table:
        charge, outcome = float(row[CHARGE]), (row["verdict"], row["cause"], row["failed_checks"])
        if min(abs(charge - 0.5), abs(charge - 0.9)) > 1e-3:
            failed, unfired = ("fail", "battery_above", "battery_above"), ("error", "unfired_event", "")
            assert outcome == (failed if charge < 0.5 else unfired if charge > 0.9 else ("pass", "", ""))
    about = json.loads((folder / "sweep.json").read_text())
    assert about["table_version"] == 1
    assert [each["name"] for each in about["measures"]] == list(table[0])[1:-5]


def test_the_report_counts_errors_apart_and_finds_the_planted_cause(sweep):
    folder = sweep("run", 1000)
    verdicts = [row["verdict"] for row in rows(folder)]
    failed, passed, errors = map(verdicts.count, ("fail", "pass", "error"))
    page = Page(folder)
    assert f"Failure rate{100 * failed / (failed + passed):.1f}%" in page.text
    assert f"No verdict{errors}" in page.text
    assert f"Explains\n{CHARGE}" in page.text
    assert "No effect beyond chance shows for the other 3" in page.text
    assert page.tags.count("svg") == 5
    assert not page.attributes & {"src", "href"}
    worst = min(rows(folder), key=lambda row: float(row["battery"]))
    assert f"The worst flights{page.text.partition('The worst flights')[2]}".count("nexus replay") == 10
    assert page.commands[-10] == f"nexus replay {folder} --world {worst['world']}"


@pytest.mark.parametrize(
    ("change", "code", "said"),
    [
        (("[0.3, 1]", "[0.6, 0.8]"), 0, "No flight failed"),
        (("[0.3, 1]", "[0.2, 0.4]"), 0, "No flight passed"),
        (("[0.3, 1]", "[0.95, 1]"), 1, "no flight had a verdict"),
    ],
)
def test_a_sweep_with_one_verdict(sweep, tmp_path, change, code, said):
    (tmp_path / "s.yaml").write_text(PLANTED.replace(*change))
    sweep("run", 50, code=code)
    text = Page(tmp_path / "run").text
    assert said in text
    assert "nan" not in text


def test_flights_with_no_verdict_widen_the_interval_and_are_explained(sweep, tmp_path):
    (tmp_path / "s.yaml").write_text(PLANTED.replace("[0.3, 1]", "[0.6, 1]"))
    result = nexus_uav.sweep(tmp_path / "s.yaml", 400, run_dir=tmp_path / "run")
    assert result.rate == 0
    assert result.interval[1] > result.counts["error"] / 400 > 0.15
    assert f"driven by {CHARGE}" in result.summary
    assert "no boundary" not in Page(result.folder).text
    assert "<b class=good>" not in result.report.read_text()


def test_a_grid_is_flown_whole(sweep, tmp_path):
    assert "grid's 5 points" in sweep("run", 4, code=1)
    assert not (tmp_path / "run").exists()
    assert len(rows(sweep("run", 6))) == 10


def test_a_hard_touch_counts_however_the_flight_ends(sweep, tmp_path):
    (tmp_path / "s.yaml").write_text(
        "vehicle: quad\ncontroller: pid\nwaypoints: [[0, 0, 9]]\nstart: [0, 0, 1]\nduration: 1\n"
        "vary: {/quad/airframe.physics:mass: {grid: [1.3, 6, 60, 1.4]}}\n"
        "checks: {lands_softer_than: 0.1, speed_below: 0.01}\n"
    )
    folder = sweep("run", 4)
    touched = [float(row["impact"]) > 0.1 for row in rows(folder)]
    assert (
        touched == ["lands_softer_than" in row["failed_checks"] for row in rows(folder)] == [False, True, True, False]
    )
    assert re.search(r"lands_softer_than.*<td class=n>2<td class=n>2<td class=n>100%", outputs(folder)[1])


def test_a_number_that_spans_decades_is_weighed_by_its_logarithm(sweep, tmp_path):
    text = PLANTED.replace("range: [0.3, 1]", "log_uniform: [0.00001, 0.8]").replace("above: 0.5", "above: 0.001")
    (tmp_path / "s.yaml").write_text(text)
    summary = nexus_uav.sweep(tmp_path / "s.yaml", 2000, run_dir=tmp_path / "run").summary
    assert float(re.search(r"explains ([\d.]+)%", summary)[1]) > 90
    assert ">0.001</text>" in outputs(tmp_path / "run")[1]


def test_a_map_of_common_failures_has_even_shades(sweep, tmp_path):
    (tmp_path / "s.yaml").write_text(PLANTED.replace("above: 0.5", "above: 0.8"))
    assert "up to 87.5%" in Page(sweep("run", 1000)).text


@pytest.mark.hands_over
def test_a_controller_in_python_is_swept_until_its_code_changes(sweep, site, nexus, tmp_path):
    site.install_example("geometric")
    (tmp_path / "s.yaml").write_text(PLANTED.replace("pid", "geometric"))
    folder = sweep("run", 20, "--chunk", 7)
    assert outputs(folder) == outputs(sweep("whole", 20))
    assert "the same as then" in nexus("replay", folder, "--world", 13).stdout
    source = next(path for path in (tmp_path / "site").rglob("*.py") if "class " in path.read_text())
    source.write_text(source.read_text() + "\nMENDED = True\n")
    assert f"{source.name} is not the one that began" in sweep("run", 20, code=1)
    assert "is not the one that began" in nexus("sweep", folder, "--worlds", 40).stderr
    assert len(rows(folder)) == 20


def test_chunks_threads_and_extending_change_nothing(sweep):
    whole = outputs(sweep("whole", 300))
    assert outputs(sweep("chunks", 300, "--chunk", 77, "--threads", 1)) == whole
    sweep("extended", 5)
    assert outputs(sweep("extended", 300)) == whole
    assert outputs(sweep("extended", 300)) == whole
    assert "holds 300 flights already" in sweep("extended", 295, code=1)


def test_it_goes_on_from_a_table_that_ends_anywhere(sweep, nexus, tmp_path):
    folder = sweep("run", 40)
    whole = outputs(folder)
    table, header = whole[0], whole[0].index(b"\n")
    for draft in (b"", table[:header], table[: header + 1], table[:-1], table[:-9], table, table[:999] + bytes(5000)):
        (folder / "flights.csv").unlink()
        (folder / "flights.csv.part").write_bytes(draft)
        assert nexus("sweep", folder).returncode == 0
        assert outputs(folder) == whole
    for name in ("flights.csv", "sweep.json", "scenario.json"):  # as if killed before it began
        (folder / name).unlink()
    assert outputs(sweep("run", 40)) == whole


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_sweep_holds_its_folder_until_it_is_ended(sweep, tmp_path, ending):
    command = [COMMAND, "sweep", "s.yaml", "--worlds", "100000000", "--chunk", "50", "--run-dir", "run"]
    draft = tmp_path / "run/flights.csv.part"
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        try:
            until(lambda: draft.exists() and draft.stat().st_size > 5000)
            assert "another sweep is flying into it" in sweep("run", 10, code=1)
        finally:
            process.send_signal(ending)
        said = process.communicate()[0]
    if ending == signal.SIGINT:
        assert process.returncode == 130
        assert f"go on     nexus sweep {draft.parent}\n" in said
    assert not draft.with_suffix("").exists()
    worlds = draft.read_bytes().count(b"\n") + 100
    assert outputs(sweep("run", worlds)) == outputs(sweep("whole", worlds))


def test_a_full_disk_loses_nothing(sweep):
    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    whole = outputs(sweep("whole", 3000))
    assert "flights.csv.part: it cannot be written" in sweep("run", 3000, "--chunk", 700, code=1, preexec_fn=fill_up)
    assert outputs(sweep("run", 3000)) == whole


def test_it_goes_on_with_nothing_that_has_changed(sweep, nexus, tmp_path):
    def wear(drag):
        write(tmp_path / "worn.usda", over("/quad/airframe", f"point3f physics:centerOfMass = ({drag}, 0, 0)"))

    wear(0.001)
    (tmp_path / "s.yaml").write_text(PLANTED + "layers: worn.usda\n")
    folder = sweep("run", 20)
    before = outputs(folder)
    assert "--seed has changed" in sweep("run", 30, "--seed", 1, code=1)
    wear(0.002)
    assert "worn.usda has changed" in sweep("run", 30, code=1)
    (tmp_path / "s.yaml").write_text(PLANTED)
    assert "s.yaml has changed" in sweep("run", 30, code=1)
    assert "folder settles that" in nexus("sweep", folder, "--seed", 1).stderr
    for name, change, said in [
        ("inputs/model.nxmodel", lambda text: text + b" ", "model.nxmodel: it is missing, or has changed"),
        ("scenario.yaml", lambda text: text.replace(b"0.5", b"0.4"), "scenario.yaml: it is missing, or has changed"),
        ("sweep.json", lambda text: text.replace(b'"0x', b'"0x1'), "world 0 flies otherwise here"),
        ("sweep.json", lambda text: text.replace(b'version": 1', b'version": 2'), "its table_version is 2"),
        ("flights.csv", lambda text: text.replace(b"\n7,", b"\n8,"), "flights.csv:9: it is not as the sweep wrote"),
    ]:
        copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
        (copy / name).write_bytes(changed := change((folder / name).read_bytes()))
        assert said in nexus("sweep", copy, "--worlds", 30).stderr
        assert (copy / name).read_bytes() == changed
    assert outputs(folder) == before
    assert nexus("sweep", folder, "--worlds", 30).returncode == 0  # from its own copies


def test_refusals_leave_no_folder_and_harm_none(sweep, nexus, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/flights.csv").write_text("precious")
    assert "is not empty" in sweep("mine", 5, code=1)
    assert "holds no sweep" in nexus("sweep", tmp_path / "mine").stderr
    assert [each.read_text() for each in (tmp_path / "mine").iterdir()] == ["precious"]
    assert "out of range" in sweep("run", 2**31, code=1)
    (tmp_path / "s.yaml").write_text(PLANTED.replace("grid: [1.2, 1.6], steps: 5", "range: [1, 2]"))
    assert "--worlds: it is missing" in nexus("sweep", "s.yaml", "--run-dir", "run", cwd=tmp_path).stderr
    (tmp_path / "s.yaml").write_text(PLANTED.replace("nexus:charge", "nexus:chrage"))
    assert "s.yaml:7: " in sweep("run", 5, code=1)
    assert not (tmp_path / "run").exists()


def test_names_stay_text_and_commands_work_when_pasted(sweep, tmp_path):
    name = "=cmd|</title><script>alert('&amp;\"')</script>\x1b[2J é"
    (tmp_path / "s.yaml").write_text(f"{PLANTED}name: {json.dumps(name)} # </pre><img src=x>\n")
    folder = sweep("it's <b> $(touch ran) `touch ran`\t&amp;", 60)
    page = Page(folder)
    assert page.text.count(name.replace("\x1b", " ")) == 2
    assert page.tags.count("script") == 1
    assert "img" not in page.tags
    assert all(column[0] == "/" or column[0].isalpha() for column in rows(folder)[0])
    pasted = f'nexus() {{ "$0" "$@"; }}; {page.commands[-1]}'
    done = subprocess.run(["bash", "-c", pasted, COMMAND], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "the same as then" in done.stdout
    assert "\x1b" not in done.stdout
    assert not (tmp_path / "ran").exists()


def test_python_gives_the_commands_sweep(sweep, tmp_path):
    result = nexus_uav.sweep(tmp_path / "s.yaml", 200, run_dir=tmp_path / "python", seed=5, device="cpu")
    assert outputs(result.folder) == outputs(sweep("command", 200, "--seed", 5))
    verdicts = [row["verdict"] for row in rows(result.folder)]
    assert result.counts == {each: verdicts.count(each) for each in ("pass", "fail", "error")}
    assert result.interval[0] < result.rate < result.interval[1]
    assert sum(nexus_uav.sweep(result.folder, 250).counts.values()) == 250
    again = nexus_uav.replay(result.folder, verdicts.index("fail"))
    assert (again.verdict, again.compared) == ("fail", True)
    assert again.metrics["battery"] == np.float32(rows(result.folder)[again.world]["battery"])
    with pytest.raises(FileExistsError, match="--seed has changed"):
        nexus_uav.sweep(tmp_path / "s.yaml", 300, run_dir=result.folder)


@pytest.mark.hands_over
@pytest.mark.parametrize(("flags", "module"), [(["--parquet"], "pyarrow"), (["--ray", "auto"], "ray")])
def test_a_missing_extra_is_named_before_anything_flies(sweep, site, tmp_path, flags, module):
    (tmp_path / "site" / f"{module}.py").write_text("raise ImportError")
    said = sweep("run", 5, *flags, code=1)
    assert said == f"nexus: {flags[0]}: {module} is not installed; pip install {module}\n"
    assert not (tmp_path / "run").exists()


@pytest.mark.extras
@pytest.mark.hands_over
def test_parquet_holds_the_table(sweep):
    parquet = pytest.importorskip("pyarrow.parquet")
    folder = sweep("run", 500, "--parquet")
    table, expected = parquet.read_table(folder / "flights.parquet"), rows(folder)
    assert table.column_names == list(expected[0])
    assert table["hash"].to_pylist() == [int(row["hash"], 16) for row in expected]
    assert table[CHARGE].to_pylist() == [np.float32(row[CHARGE]) for row in expected]
    assert table["cause"].to_pylist() == [row["cause"] for row in expected]
    assert json.loads(table.schema.metadata[b"nexus.sweep"])["table_version"] == 1
    assert not (sweep("run", 505) / "flights.parquet").exists()


def test_a_workers_job_gives_the_tables_rows(sweep):
    folder = sweep("run", 30)
    shipped = nexus_uav.__version__, read_files(folder), []
    job = {"device": "cpu", "threads": 1, "first_world": 20, "worlds": 10}
    assert fly_rows(shipped, job).splitlines() == (folder / "flights.csv").read_bytes().splitlines()[21:]
    shipped[1]["sweep.json"] = shipped[1]["sweep.json"].replace(b'"0x', b'"0x1')
    with pytest.raises(ValueError, match="world 0 flies otherwise"):
        fly_rows(shipped, job)
