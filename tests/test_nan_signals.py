"""A world that diverges names the signal that brought it a NaN."""

import numpy as np

from nexus_uav import Sim


def test_a_script_is_told_once_when_its_run_stops(caplog):
    goals = np.ones((19, 3))
    with Sim("quad", scene="empty", worlds=19, controller="pid", guidance="external") as sim:
        sim.signal("setpoint").write(goals)
        sim.step(5)
        goals[7, 1] = np.nan
        sim.signal("setpoint").write(goals)
        sim.step(5)
        sim.stop()
    assert caplog.messages == ["world 7 diverged with a NaN in its setpoint; check what writes that signal"]


def test_the_command_names_it_in_its_error(nexus, tmp_path):
    (tmp_path / "u.csv").write_text("t,u0,u1,u2,u3\n0,0.7,0.7,0.7,0.7\n0.1,nan,0,0,0\n1,0,0,0,0\n")
    done = nexus("--vehicle", "quad", "--scene", "empty", "--controls", tmp_path / "u.csv")
    assert (done.returncode, "with a NaN in its controls" in done.stderr) == (1, True), done.stderr


def test_a_divergence_with_another_cause_blames_no_signal(caplog):
    with Sim("quad", scene="empty", controller="pid", start=(0, 0, 5)) as sim:
        sim.set_state("state/rate", (0, 0, 1e5))
        sim.step(5)
        assert sim.outcomes()["ending"] == "diverged"
    assert not caplog.messages
