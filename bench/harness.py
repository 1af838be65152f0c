"""Runs the benches of a part. Each of them is a function in its BENCHES that yields rows."""

import importlib
import json
import sys
import time
import traceback
from collections.abc import Collection
from multiprocessing import get_context
from pathlib import Path

import page
from rows import COLUMNS
from timing import ALL_CORES, UnavailableError, pinned

DONE, FAILED, KEPT = range(3)  # how a bench ends


def note(journal: Path, **entry: object) -> None:
    with journal.open("a") as file:
        file.write(json.dumps(entry) + "\n")


def run_bench(part: str, place: int, journal: Path) -> int:
    """A row goes to the journal as soon as it is timed, so that no later failure loses it."""
    bench = importlib.import_module(f"parts.{part}").BENCHES[place]
    try:
        for row in bench():
            cells = row.cells()
            note(journal, part=part, place=place, row=cells)
            said = (f"{name} {cells[name]}" for name in COLUMNS[2:] if name in cells)
            print(f"  {', '.join(filter(None, page.key(cells)))}:", "; ".join(said), flush=True)
    except UnavailableError as reason:
        print(f"  {bench.__name__} keeps the page's rows: {reason}", flush=True)
        return KEPT
    except (Exception, SystemExit):
        print(f"  {bench.__name__} FAILED, and keeps the page's rows\n{traceback.format_exc(-4)}", flush=True)
        return FAILED
    return DONE


def side_by_side(jobs: list[tuple[str, int, Path]]) -> list[int]:
    """Each in a process of its own, whose crash ends no other."""
    children = [get_context("fork").Process(target=lambda job=job: sys.exit(run_bench(*job))) for job in jobs]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return [child.exitcode if child.exitcode in (DONE, KEPT) else FAILED for child in children]


def run_part(part: str, journal: Path, only: Collection[str] = ()) -> bool:
    """Gives whether no bench failed. `only` names some of them.

    A part may name its CORES, which are 1 by default and all for None, and ask that its benches run SIDE_BY_SIDE.
    """
    print(f"{part}:", flush=True)
    began = time.perf_counter()
    try:
        module = importlib.import_module(f"parts.{part}")
        names = [bench.__name__ for bench in module.BENCHES]
        jobs = [(part, names.index(name), journal) for name in only or names]
        with pinned(getattr(module, "CORES", 1) or len(ALL_CORES)):
            ends = side_by_side(jobs) if getattr(module, "SIDE_BY_SIDE", False) else [run_bench(*job) for job in jobs]
    except Exception:
        traceback.print_exc()
        ends = [FAILED]
    if set(ends) == {DONE} and not only:
        note(journal, part=part, whole=True)
    print(f"  ({time.perf_counter() - began:.0f} s)", flush=True)
    return FAILED not in ends


def updated(tables: page.Tables, journal: Path) -> page.Tables:
    """A part that ran whole replaces its table. Any other replaces only the rows that it timed."""
    entries, result = [json.loads(line) for line in journal.read_text().splitlines()], dict(tables)
    for part in {entry["part"] for entry in entries}:
        own = [entry for entry in entries if entry["part"] == part]
        timed = sorted((entry for entry in own if "row" in entry), key=lambda entry: entry["place"])
        kept = [] if any("whole" in entry for entry in own) else tables.get(part, [])
        result[part] = page.merge(kept, [entry["row"] for entry in timed])
    return result
