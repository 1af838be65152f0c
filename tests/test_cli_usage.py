"""The command line's grammar. None of these flies."""

import re

import pytest

FLIGHT = ("--vehicle", "quad", "--scene", "empty", "--controller", "pid", "--max-steps", "1")
UNAVAILABLE = ("--benchmark",)

MISTAKES = [
    (["rnu"], "rnu: unknown command; did you mean run?"),
    (["schema"], "did you mean schemas?"),
    (["help"], "did you mean --help?"),
    (["xyzzy"], "nexus --help"),
    (["check", "--xyzzy"], "`nexus check --help` lists them"),
    (["--rtf", "-1"], "--rtf: -1 is below 0"),
    (["--vehicel", "quad"], "--vehicel: unknown flag; did you mean --vehicle?"),
    (["--veh=quad"], "--veh: unknown flag; did you mean --vehicle?"),
    (["-vehicle", "quad"], "did you mean --vehicle?"),
    (["--max_steps", "1"], "did you mean --max-steps?"),
    (["--waypoints", "0,0,1"], "did you mean --waypoint?"),
    (["--vehicle"], "--vehicle: needs a value"),
    (["--vehicle="], "--vehicle: needs a value"),
    (["--vehicle", "--scene", "empty"], "--vehicle: needs a value"),
    (["run", "quad"], '"quad": belongs to no flag'),
    (["--seed", "1", "-2"], '"-2": belongs to no flag'),
    (["--record=no"], "--record: takes no value"),
    (["--seed", "1", "--seed=2"], "--seed: is given twice"),
    (["--start", "0,0,1", "--start", "0,0,2"], "--start: is given twice"),
    (["--worlds", "4k"], '--worlds: "4k" is not a whole number'),
    (["--worlds", "1.5"], "not a whole number"),
    (["--worlds", "9223372036854775808"], "too large"),
    (["--threads", "4294967297"], "too large"),
    (["--seed", "-1"], '--seed: "-1"'),
    (["--seed", "18446744073709551616"], "2^64 - 1"),
    (["--lanes", "0"], "--lanes: 0 is below 1"),
    (["--threads=0"], "--threads: 0 is below 1"),
    (["--max-steps", "-1"], "--max-steps: -1 is below 0"),
    *((["--dt", text], f'--dt: "{text}" is not a finite number') for text in ("nan", "inf", "1e999", "4ms", "0,004")),
    *(
        (["--waypoint", text], "is not three finite numbers")
        for text in ("1,2", "1,2,3,4", "1,,3", "1,2,nan", "1,2,3,")
    ),
    (["--device", "tpu"], "choose one of cpu|cuda|auto"),
    (["--solver", "euler"], "choose one of mujoco|semi_implicit|featherstone"),
    (["compose", "--vehicle", "quad", "--scene", "empty"], "-o: is missing"),
    (["compose", "--worlds", "2"], "--worlds: is not a flag of `nexus compose`"),
    (["--plugin", "out"], "--plugin: is not a flag of `nexus run`"),
    *(([flag], f"{flag}: is not available in this version") for flag in UNAVAILABLE),
]


@pytest.mark.parametrize(("words", "message"), MISTAKES, ids=[" ".join(words) for words, _ in MISTAKES])
def test_bad_usage_gets_one_line_and_exits_2(nexus, words, message):
    done = nexus(*words)
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert line.startswith("nexus: ")
    assert message in line


@pytest.mark.parametrize(
    "words",
    [
        ["--waypoint", "-1,-2.5,3", "--waypoint=-1, 0, 1e0", "--start", "-.5,0,1"],
        ["--set=/a.b=1", "--set", "/a.c=-2", "--layer", "a.usda", "--layer", "b.usda"],
        ["--device", "gpu", "--solver", "semi_implicit", "--seed", "18446744073709551615", "--max-steps", "0"],
    ],
)
def test_good_usage_parses_up_to_a_last_version_flag(nexus, words):
    done = nexus(*words, "--version")
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"nexus \d+\.\d+\.\d+\n", done.stdout)


@pytest.mark.parametrize(("command", "flag"), [("run", "--worlds N"), ("compose", "-o F"), ("schemas", "--plugin DIR")])
def test_help_fits_a_screen_and_has_an_example(nexus, command, flag):
    done = nexus(command, "--help")
    assert done.returncode == 0
    assert f"\n  {flag} " in done.stdout
    assert f"Example:\n  nexus {command}" in done.stdout
    assert len(done.stdout.splitlines()) <= 60
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_the_list_of_commands_fits_a_small_terminal_and_each_has_its_own_help(nexus):
    lines = nexus("--help").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    commands = [line[:17].strip() for line in lines[2:-3]]
    assert {"run", "new vehicle", "config"} <= set(commands)
    for command in commands:
        assert f"Example:\n  nexus {command}" in nexus(*command.split(), "--help").stdout
    assert nexus("--seed", "1", "--help").stdout == nexus("run", "--help").stdout


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("a\nnexus: b", r"a\nnexus: b"), ("\x1b[2J\r\t\x7f", r"\x1b[2J\r\t\x7f"), ("\x9b1mé→", r"\x9b1mé→")],
)
@pytest.mark.parametrize("flag", ["--worlds", "--controls", "--estimator"])
def test_control_characters_in_a_value_are_spelt_out(nexus, flag, typed, shown):
    [line] = nexus(*FLIGHT[:4], flag, typed).stderr.splitlines()
    assert shown in line


def test_stats_do_not_replace_the_launch_file(nexus, tmp_path):
    (file := tmp_path / "launch.yaml").write_text("seed: 1\n")
    assert "other than a run's figures" in nexus(*FLIGHT, "--launch", file, "--stats-json", file).stderr
    assert file.read_text() == "seed: 1\n"


def test_no_arguments_show_the_help(nexus):
    done = nexus()
    assert (done.returncode, done.stderr) == (2, nexus("-h").stdout)


@pytest.mark.parametrize("name", ["missing/stats.json", "."])
def test_unwritable_stats_are_refused_before_the_flight(nexus, tmp_path, name):
    done = nexus(*FLIGHT, "--stats-json", str(tmp_path / name))
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"nexus: --stats-json: {tmp_path / name} cannot be written")
