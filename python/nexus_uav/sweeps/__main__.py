"""`nexus sweep` with --ray or --parquet, and the cluster's side of `nexus test --ray`."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

from nexus_uav import RunError, logger
from nexus_uav._program import Given, printable, run_program
from nexus_uav.sweeps import sweep
from nexus_uav.sweeps._cluster import Cluster, write_files


def own_settings(given: Given) -> dict[str, Any]:
    return {"trust_policy": "--trust-policy" in given, "pins": given.every("--pin"), "device": given.one("--device")}


def fly_sweep(given: Given) -> int:
    numbers = {name: int(text) for name in ("seed", "threads", "chunk", "worlds") if (text := given.one(f"--{name}"))}
    chosen: dict[str, Any] = {**numbers, **own_settings(given)}
    result = sweep(
        given.words[0],
        run_dir=given.one("--run-dir"),
        controller=given.one("--controller"),
        policy=given.one("--policy"),
        fakes=given.every("--fake") or None,
        catalog=given.one("--catalog"),
        libraries=given.every("--library"),
        parquet="--parquet" in given,
        ray=given.one("--ray"),
        **chosen,
    )
    sys.stdout.buffer.write(os.fsencode(result.summary))
    if "--parquet" in given:
        print("  parquet  ", printable(str(result.table.with_suffix(".parquet"))))
    return int(not result.counts["pass"] and not result.counts["fail"])


def fly_suite(given: Given) -> None:
    """Answers as src/cli/cluster.c reads. Each folder gets what was kept of its flight."""
    with os.fdopen(os.dup(1), "wb") as answers, Cluster(given.one("--ray") or "", own_settings(given)) as cluster:
        os.dup2(2, 1)  # for whatever Ray prints
        for index, result, kept in cluster.test(given.words[1:], given.every("--library")):
            write_files(Path(given.words[1 + index]), kept)
            answers.write(json.dumps(result | {"index": index}).encode() + b"\n")
            answers.flush()


def work(given: Given) -> int | None:
    logging.basicConfig(format="nexus: %(message)s")
    logger.setLevel(logging.INFO)
    if len(given.words) > 1:  # "test", and then its folders
        fly_suite(given)
        return None
    return fly_sweep(given)


if __name__ == "__main__":
    sys.exit(run_program(work, sys.argv[1:], ValueError, LookupError, ImportError, RunError))
