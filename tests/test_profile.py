"""--profile and --trace."""

import json
import time

import numpy as np
import pytest

from nexus_uav import Component, Signal, Sim, Stage, sim_argparser

MISSION = ("--waypoint", "0,0,2", "--max-steps", 500)
ODD_NAME = 'a "nap" \\ %s\né'


class Napping(Component):
    def __init__(self, seconds):
        self.controls, self.seconds, self.slept = Signal("controls", np.float32, shape=(1, 4)), seconds, []

    def nap(self, tick):
        began = time.monotonic()
        if self.seconds:
            time.sleep(self.seconds)
        self.slept.append(time.monotonic() - began)

    def stages(self):
        return [Stage("quick", "host", lambda tick: None, (), (self.controls,)), Stage(ODD_NAME, "host", self.nap)]


def profile_of(ticks, **options):
    with Sim("quad", scene="empty", max_steps=ticks, **options) as sim:
        sim.run()
    return sim.results()["profile"]


def nested_spans(path):
    """Each span's names from the outermost in. No two may overlap in part."""
    stack, found = [], []
    for event in json.loads(path.read_text(encoding="utf-8"))["traceEvents"]:
        if event["ph"] == "X":
            begin, length = round(1000 * event["ts"]), round(1000 * event["dur"])
            while stack and stack[-1][1] <= begin:
                stack.pop()
            assert length >= 0
            assert not stack or begin + length <= stack[-1][1]
            stack.append((event["name"], begin + length))
            found.append(tuple(name for name, _ in stack))
    return found


def test_a_slow_host_stage_is_on_top_and_keeps_its_name(tmp_path, capsys):
    controller = Napping(0.005)
    profile = profile_of(20, controller=controller, profile=True, trace=tmp_path / "trace.json")
    top = profile["rows"][0]
    assert (top["kind"], top["stage"], top["calls"]) == ("host", ODD_NAME, 20)
    assert sum(controller.slept[-20:]) <= top["seconds"] <= profile["seconds"]
    assert "exchange" in {row["kind"] for row in profile["rows"]}
    assert capsys.readouterr().err == profile["table"]
    spans = nested_spans(tmp_path / "trace.json")
    assert spans.count(("loop stepping", f"{top['component']} {ODD_NAME}")) == 20


def test_a_paced_run_spends_its_time_on_pacing():
    assert profile_of(25, controller="pid", rtf=1, profile=True)["rows"][0]["stage"] == "pacing"


def test_rotors_share_a_row_and_a_batch_moves_its_worlds():
    rows = profile_of(100, controller="pid", worlds=40, profile=True)["rows"]
    assert {row["calls"] for row in rows if row["component"] == "propeller" and len(row["prims"]) == 4} == {400}
    assert {"moving worlds", "recording"} <= {row["stage"] for row in rows}


def test_samples_are_spread_over_the_flight(tmp_path):
    """Contact is most of a tick on the ground and nothing in the air, so a sample of the start alone would mislead."""
    profile_of(2000, controller="pid", waypoints=[(0, 0, 5)], worlds=16, trace=tmp_path / "trace.json")
    samples = [names for names in nested_spans(tmp_path / "trace.json") if names[-1] == "profile sample, on a copy"]
    assert len(samples) >= 2000 // (32 + 2000 // 16)


def test_without_the_flags_there_are_no_rows():
    assert "rows" not in profile_of(1, controller="pid")


@pytest.mark.parametrize("worlds", [1, 5, 40])
def test_no_bit_changes(fly, tmp_path, worlds):
    flags = (*MISSION, "--record", "--worlds", worlds)
    plain, timed = fly(*flags), fly(*flags, "--profile", "--trace", tmp_path / "trace.json")
    assert (timed.folder / "worlds.csv").read_text() == (plain.folder / "worlds.csv").read_text()
    assert timed["vehicle/body/airframe"].tobytes() == plain["vehicle/body/airframe"].tobytes()
    assert "Profile of" in timed.done.stdout
    assert "Profile of" not in plain.done.stdout
    spans = nested_spans(tmp_path / "trace.json")
    assert ("loop stepping", "segment whole ticks") in spans
    assert any(names[-1].startswith("imu ") and len(names) == 3 for names in spans)


def test_a_trace_stops_at_its_limit(tmp_path):
    profile_of(50_000, controller=Napping(0), keep_rows=0, trace=tmp_path / "trace.json")
    lines = (tmp_path / "trace.json").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 200_000 + 3
    assert json.loads(lines[0] + lines[-1])["otherData"]["spans_left_out"] > 0


def test_a_trace_leaves_its_place_alone_until_the_end(nexus, tmp_path):
    flight = "run", "--vehicle", "quad", "--scene", "empty", "--controller", "pid", *MISSION
    done = nexus(*flight, "--trace", tmp_path / "missing/trace.json")
    assert ("cannot be written (No such file" in done.stderr, done.stdout) == (True, "")
    (folder := tmp_path / "traces").mkdir()
    (trace := folder / "trace.json").touch()
    sim = Sim("quad", scene="empty", controller="pid", trace=trace).__enter__()
    sim.step()
    assert trace.read_bytes() == b""
    trace.unlink()
    folder.rmdir()
    with pytest.raises(Exception, match=r"trace\.json: it cannot be written \(No such file"):
        sim.__exit__(None, None, None)


def test_a_trace_replaces_only_a_trace(fly, refusal, tmp_path):
    layer, trace = tmp_path / "layer.usda", tmp_path / "trace.json"
    layer.write_text("#usda 1.0\n")
    assert "holds something other than a trace" in refusal(*MISSION, "--trace", layer)
    assert layer.read_text() == "#usda 1.0\n"
    args = sim_argparser().parse_args(["--vehicle=quad", "--scene=empty", "--max-steps=1", f"--trace={trace}"])
    with Sim.from_args(args, controller="pid") as sim:
        sim.run()
    earlier = trace.read_text()
    fly(*MISSION, "--trace", trace)
    assert trace.read_text() != earlier
