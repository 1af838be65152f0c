"""Saving what was converted, and telling the user what comes next."""

import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pxr import Tf

from .._files import whole_file
from .._native import RunError
from .._program import printable
from ..vehicle_check import check_vehicle
from .layer import Layer
from .notes import Refusal

MISSION = ("--waypoint", "0,0,5", "--waypoint", "20,0,5")


class Unreadable(Exception):
    """The library's refusal of a file that was written, in its words."""


def checked(path: Path) -> dict[str, Any]:
    try:
        return check_vehicle(path.absolute())
    except (RunError, ValueError) as error:
        raise Unreadable(error) from None


def check_free(path: Path) -> None:
    if path.suffix != ".usda":
        raise Refusal(path, "it is written as text", "end its name in .usda")
    for place in path.absolute(), Path(tempfile.gettempdir()):
        if re.search("[\ud800-\udfff]", str(place)):
            raise Refusal(place, "its path is not UTF-8, which OpenUSD needs", "rename it")
    if os.path.lexists(path):
        raise Refusal(path, "it exists already", "name a new file, or remove that one")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise Refusal(path, "its folder is missing or can't be written", "name another")


@contextmanager
def saved(layer: Layer) -> Iterator[None]:
    """The files appear whole, over nothing, and go again if the block fails."""
    files = [(layer.meshes, layer.meshes_path)] * bool(layer.meshes.rootPrims) + [(layer.text, layer.path)]
    made = []
    try:
        with tempfile.TemporaryDirectory(prefix="nexus-layer-") as folder:
            for content, path in files:
                draft = Path(folder, f"draft{path.suffix}")
                try:
                    content.Export(str(draft))
                    with draft.open("rb") as source, whole_file(path, replace=False) as file:
                        shutil.copyfileobj(source, file)
                except FileExistsError:
                    raise Refusal(path, "it exists already", "name a new file, or remove that one") from None
                except (Tf.ErrorException, OSError):
                    raise Refusal(
                        path, "it cannot be written", f"check the space on its disk, and in {draft.parents[1]}"
                    ) from None
                made.append(path)
        yield
    except BaseException:
        for path in made:
            path.unlink(missing_ok=True)
        raise


def say(*lines: str) -> None:
    try:
        print("\n".join(map(printable, lines)), flush=True)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)


def command(*words: str) -> str:
    return "  " + shlex.join(["nexus", *words])


def summary(vehicle: dict[str, Any]) -> str:
    parts = [f"{vehicle['mass']:.4g} kg", f"{len(vehicle['rotors'])} rotors"]
    if vehicle["thrust_to_weight"] is not None:
        parts.append(f"thrust to weight {vehicle['thrust_to_weight']:.2f}")
    if vehicle["hover_command"] is not None:
        parts.append(f"hover command {vehicle['hover_command']:.2f}")
    if vehicle["endurance"] is not None:
        parts.append(f"{vehicle['endurance'] / 60:.0f} min of hover")
    return ", ".join(parts)


def tell_vehicle(path: Path, report: dict[str, Any], notes: list[str]) -> int:
    """Gives the exit code."""
    vehicle, named = report["vehicle"], ("--vehicle", as_argument(path))
    say(f"Wrote {path}" + (f": {summary(vehicle)}." if vehicle else "."), *notes)
    for finding in report["findings"]:
        say(f"{'error' if finding['fatal'] else 'warning'}: {finding['message']}")
    if not report["flies"]:
        say("", "It can't fly yet. Mend that in the file, or remove it and give other flags. Then:")
        say(command("check", *named))
        return 1
    flight = ("run", *named, "--scene", "empty", *MISSION)
    say("", "Check it, and fly it under pid" + (" or PX4:" if vehicle["airframe"] else ":"), command("check", *named))
    say(command(*flight, "--controller", "pid"), *[command(*flight)] * bool(vehicle["airframe"]))
    return 0
