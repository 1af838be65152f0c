"""`nexus fit`, as a program."""

import itertools
import math
import os
import shlex
import sys
from pathlib import Path

if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its matrices are small, and its idle threads spin

from nexus_uav._files import whole_file
from nexus_uav._native import RunError
from nexus_uav._program import Given, printable, run_program
from nexus_uav.fit.fitting import Request, Result, fit
from nexus_uav.fit.flight import Mistake, Refusal
from nexus_uav.fit.report import describe, layer_text


def _assignment(setting: str) -> tuple[str, str]:
    path, _, value = setting.partition("=")
    return path.strip(), value


def _request(given: Given) -> Request:
    every, one = given.every, dict(given.flags)
    launch = {name: one.get(f"--{name}") for name in ("vehicle", "scene", "catalog")}
    stepping = {name: kind(one[f"--{name}"]) for name, kind in (("dt", float), ("substeps", int)) if f"--{name}" in one}
    if wrong := [setting for setting in every("--set") if "=" not in setting]:
        raise Refusal(f"--set {wrong[0]}", "that is not an assignment", "write /prim/path.attribute=VALUE")
    return Request(
        flight=Path(one["--flight"]),
        fit=every("--fit"),
        launch=launch | stepping | {"layer": every("--layer"), "libraries": every("--library")},
        settings=dict(map(_assignment, every("--set"))),
        first=float(one.get("--from", -math.inf)),
        last=float(one.get("--to", math.inf)),
        window=float(one.get("--window", Request.window)),
    )


def _choose_output(given: str | None) -> Path:
    if given is None:
        names = itertools.chain(["fit.usda"], (f"fit-{number}.usda" for number in itertools.count(2)))
        given = next(name for name in names if not os.path.lexists(name))
    if os.path.lexists(given):
        raise Refusal(f"-o {given}", "it exists already", "name a new file, or remove that one")
    if Path(given).suffix not in (".usda", ".usd"):
        raise Refusal(f"-o {given}", "a layer is written as text", "end its name in .usda")
    if not os.access(Path(given).parent, os.W_OK):
        raise Refusal(f"-o {given}", "its folder is missing or can't be written", "name another")
    return Path(given)


def _write(path: Path, text: str) -> None:
    try:
        with whole_file(path, replace=False) as file:
            file.write(text.encode())
    except OSError as error:
        raise Refusal(f"-o {path}", f"it cannot be written ({error.strerror})", "name another") from None


def _run_command(given: Given, output: Path, result: Result) -> str:
    """With the launch that was fitted, less any --set that would go over the layer."""
    words = ["nexus", "run"] + ["--scene", "empty"] * ("--scene" not in given)
    for flag, value in given.flags:
        if flag == "--set":
            pattern, number = _assignment(value)
            paths = result.attributes.matching(pattern)
            kept = [f"{path}={number}" for path in paths if path not in result.layer]
            words += [word for each in ([value] if len(kept) == len(paths) else kept) for word in (flag, each)]
        elif flag in ("--vehicle", "--scene", "--catalog", "--layer", "--library", "--dt", "--substeps"):
            words += [flag, value]
    return shlex.join([*words, "--layer", str(output)])


def _main(given: Given) -> None:
    request, output = _request(given), _choose_output(given.one("-o"))
    result = fit(request)
    report = describe(result)
    print(report, flush=True)
    if not result.layer:
        raise Refusal(request.flight, "it determines none of those, so no layer is written", "see docs/fit.md")
    _write(output, layer_text(result.layer, f"Fitted to {printable(request.flight.name)}.\n\n{report}\n"))
    print(f"\nWrote {printable(str(output))}. Fly it with:\n  {printable(_run_command(given, output, result))}")


def main(words: list[str]) -> int:
    return run_program(_main, words, Mistake, NotImplementedError, RunError)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
