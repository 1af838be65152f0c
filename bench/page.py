"""Reads and rewrites the tables of docs/speed.md, which is the only store of the figures.

A table stands between <!-- NAME --> and <!-- end -->, where NAME is its part's. All other text is left alone.
"""

import re

from rows import COLUMNS, INTERFACES, Cells

Tables = dict[str, list[Cells]]  # by part

BLOCK = re.compile(r"<!-- (\w+) -->\n(.*?)<!-- end -->", re.S)
HEADLINE = {  # a part, a work and a size, and what the headline calls them
    ("flying", "Plain quad, no sensors", "1 world"): "A tick of one plain quad, with no sensors",
    ("flying", "Bundled quad", "1 world"): "The same with four sensors and their errors, drag and a battery",
    ("flying", "Plain quad", "4,096 worlds"): "World-ticks of 4,096 plain quads with four sensors, on one core",
    ("flying", "Bundled quad in wind", "4,096 worlds"): "The same with wind, drag, a battery and sensor errors",
    ("gpu", "Plain quad", "1,000,000 worlds"): "World-ticks of a million plain quads with four sensors, on an H100",
    ("gradients", "Bundled quad, 10 ticks", "1,024 worlds"): "World-ticks of a gradient, on one core",
    ("learning", "Gymnasium steps", "4,096 worlds"): "Gymnasium steps of 4,096 worlds, on two cores",
    ("learning", "`bptt` on `goto`, the whole command", "64 × 64 network"): "Training a go-to policy, on two cores",
    ("px4", "The mission, with the ULog", "400 m"): "A mission under real PX4",
    ("px4", "`powerline`, with a camera", "720p at 24 Hz"): "PX4 with a 720p camera, on two cores",
    ("gpu", "`gusts.yaml`, the whole command", "1,000,000 flights"): "A million 20 s test flights, on an H100",
}


def key(row: Cells) -> tuple[str, str]:
    return row["Work"], row.get("Size", "")


def read(text: str) -> Tables:
    tables = {}
    for part, table in BLOCK.findall(text):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines() if line[:1] == "|"]
        tables[part] = [{name: cell for name, cell in zip(lines[0], line, strict=True) if cell} for line in lines[2:]]
    del tables["headline"]
    return tables


def merge(old: list[Cells], new: list[Cells]) -> list[Cells]:
    """For a part that ran only in part: the rows that it did not time stay."""
    return list({key(row): row for row in old + new}.values())


def markdown(rows: list[Cells], columns: tuple[str, ...] = COLUMNS) -> str:
    used = [column for column in columns if any(column in row for row in rows)]
    head, *body = (" | ".join(cells) for cells in [used, *([row.get(name, "") for name in used] for row in rows)])
    return "".join([f"| {head} |\n", "|---" * len(used), "|\n", *(f"| {line} |\n" for line in body)]) if rows else ""


def headline(tables: Tables) -> str:
    found = {(part, *key(row)): row for part, rows in tables.items() for row in rows}
    chosen = [found[name] | {"Work": title} for name, title in HEADLINE.items() if name in found]
    chosen = [row | {"nexus": next(row[each] for each in INTERFACES if each in row)} for row in chosen]
    targets = "".join(row.get("Target", "") for row in found.values())
    met, missed = targets.count(": met"), targets.count("missed")
    tally = f"Of the {met + missed} targets in the tables below, {met} are met."
    return f"{markdown(chosen, ('Work', 'nexus', 'Rival', 'Ratio'))}\n{tally}\n"


def write(text: str, tables: Tables) -> str:
    if homeless := tables.keys() - read(text).keys():
        raise ValueError(f"the page has no place for {sorted(homeless)}; add <!-- NAME --> and <!-- end --> to it")
    blocks = {part: markdown(rows) for part, rows in tables.items()} | {"headline": headline(tables)}
    return BLOCK.sub(lambda block: f"<!-- {block[1]} -->\n\n{blocks[block[1]]}\n<!-- end -->", text)
