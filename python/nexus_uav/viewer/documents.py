"""The receipt and the profile, as pages."""

import json
import os
import re

import rerun as rr

from .feed import Head

DETAILS = (
    "receipt_version",
    "runtime",
    "files",
    "declarations",
    "catalogs",
    "peers",
    "launch",
    "working_dir",
    "vehicle_usd",
    "scene_usd",
    "vehicle_layers",
    "layer",
    "policy_file",
    "result",
)
CHOICES = ("controller", "estimator", "guidance", "set", "vary", "at", "live", "start")


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def receipt_page(head: Head) -> rr.TextDocument:
    """The launch at a glance, then all of receipt.json."""
    launch = {key: value for key, value in head.receipt.items() if key not in DETAILS}
    launch |= {key: head.receipt["launch"][key] for key in CHOICES} | head.receipt["runtime"]
    given = {key: value for key, value in launch.items() if value not in (None, [], {})}
    given["folder"] = os.fsencode(head.folder).decode(errors="replace")
    glance = "\n".join(
        f"{key:<15}{value if isinstance(value, str) else json.dumps(value)}" for key, value in given.items()
    )
    whole = json.dumps(head.receipt, indent=1, ensure_ascii=False)
    return rr.TextDocument(f"{_fenced(glance)}\n### receipt.json\n{_fenced(whole, 'json')}", media_type="text/markdown")


def profile_page(profile: str) -> rr.TextDocument:
    """For a narrow pane: prims go by their last names, and the columns are closed up."""
    title, *rows = re.sub(r"/\S*/", "", profile).rstrip().splitlines()
    used = {index + step for row in rows for index, letter in enumerate(row) if letter != " " for step in (0, 1)}
    table = ["".join(letter for index, letter in enumerate(row) if index in used) for row in rows]
    return rr.TextDocument(_fenced("\n".join([title, *table])), media_type="text/markdown")
