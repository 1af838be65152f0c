"""Time nexus beside its rivals, and rewrite docs/speed.md and its chart. That page gives the method."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import harness
import page
import timing

# The parts that fly PX4 run last, since they leave the network, which installing a rival needs.
ORDER = ("flying", "joints", "scenes", "stepping", "starting", "gradients", "nmpc", "planners", "learning", "cameras")
ORDER += ("sweeps", "converters", "recording", "soak", "gpu", "gpu_soak", "px4", "px4_soak", "px4_container")
BY_NAME = ("soak", "gpu_soak", "px4_soak", "px4_container")
USUAL = [part for part in ORDER if part not in BY_NAME]
PAGE = timing.ROOT / "docs/speed.md"


def options() -> argparse.Namespace:
    parts = f"The usual parts: {', '.join(USUAL)}. Only by name: {', '.join(BY_NAME)}."
    parser = argparse.ArgumentParser("python bench", description=__doc__, epilog=parts)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="run only these; PART.BENCH runs one function of bench/parts/PART.py")
    add("--repeats", type=int, default=timing.Settings.repeats, metavar="N", help="the most tries of a timing")
    add("--rows", type=Path, metavar="F", help="write the rows to this file, and leave the page alone")
    add("--merge", type=Path, metavar="F", help="time nothing, and put that file's rows on the page")
    add("--compose", type=Path, metavar="D", help="time nothing, and write the GPU parts' model files to this folder")
    add("--models", type=Path, metavar="D", help="fly those, on a machine with no usd-core")
    add("--rehearse", action="store_true", help="with --rows: run the GPU's parts small, on the CPU")
    asked = parser.parse_args()
    if asked.rehearse and not asked.rows:
        parser.error("--rehearse gives no figures for the page; add --rows F")
    if unknown := {name.partition(".")[0] for name in asked.parts} - set(ORDER):
        parser.error(f"no part is named {', '.join(sorted(unknown))}. {parts}")
    return asked


def publish(journal: Path) -> None:
    import chart  # a machine that only writes rows needs no matplotlib

    text = PAGE.read_text(encoding="utf-8")
    tables = harness.updated(page.read(text), journal)
    PAGE.write_text(page.write(text, tables), encoding="utf-8")
    chart.draw(tables, PAGE.with_suffix(".svg"))


def run(asked: argparse.Namespace) -> list[str]:
    """Gives the parts that failed."""
    journal, failed = asked.rows or timing.scratch("rows.jsonl"), []
    journal.write_text("")
    chosen = [name.partition(".") for name in asked.parts or USUAL]
    for part in sorted({part for part, _, _ in chosen}, key=ORDER.index):
        only = [bench for own, _, bench in chosen if own == part and bench]
        failed += [] if harness.run_part(part, journal, only) else [part]
        if not asked.rows:
            publish(journal)
    return failed


def main() -> None:
    asked = options()
    del sys.argv[1:]  # which the examples read
    sys.path.append(str(timing.ROOT / "tests"))  # whose writers of vehicles and flights the benches share
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NEXUS_CACHE_DIR"] = f"{folder}/cache"
        timing.Settings.folder, timing.Settings.repeats = Path(folder), asked.repeats
        timing.Settings.rehearse = asked.rehearse
        timing.Settings.models = (asked.compose or asked.models or Path(folder)).resolve()
        if asked.merge:
            publish(asked.merge)
        elif asked.compose:
            import subjects

            subjects.compose_all()
        elif failed := run(asked):
            sys.exit(f"These failed, and keep the rows that they did not time: {', '.join(failed)}")


if __name__ == "__main__":
    main()
