"""Reads the feed of docs/viewer.md, from a run or from its folder."""

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import Failure

VERSION = 1
BLOCK_ROWS = 4096
FRAME = struct.Struct("<4sI")
ENTRY = struct.Struct("<dIII")

Array = NDArray[Any]


class Column(NamedTuple):
    name: str
    type: str
    length: int  # 0 for one number
    offset: int
    unit: str


class History(NamedTuple):
    key: str
    columns: list[Column]
    row: np.dtype[np.void]


class Body(NamedTuple):
    key: str
    prim: str
    rotor: bool
    stage_to_body: Array  # 3 x 4


class Head:
    def __init__(self, said: dict[str, Any]) -> None:
        if said["feed_version"] != VERSION:
            raise Failure(said["folder"], f"its feed has version {said['feed_version']}", "use the nexus that flew it")
        self.folder = Path(said["folder"])
        self.rrd: str | None = said["rrd"]
        self.model: str = said["model"]
        self.receipt: dict[str, Any] = said["receipt"]
        self.debug: bool = said["debug"]
        self.dt: float = said["dt"]
        self.worlds: int = said["worlds"]
        self.shown_worlds: int = said["shown_worlds"]
        self.histories = [_history(history) for history in said["histories"]]
        self.bodies = [
            Body(b["key"], b["prim"], b["rotor"], np.reshape(b["stage_to_body"], (3, 4))) for b in said["bodies"]
        ]
        self.waypoints: Array = np.array(said["waypoints"], float).reshape(-1, 3)

    def declared(self, attribute: str) -> dict[str, Any]:
        """The attribute's authored value on each prim that has it."""
        found = (row for row in self.receipt["declarations"] if attribute in row["values"])
        return {row["prim"]: row["values"][attribute] for row in found}


@dataclass
class Rows:
    of: dict[str, Array]  # by history key, all of one length


@dataclass
class Poses:
    time: float
    poses: Array  # [world][body][position, xyzw]


class Entry(NamedTuple):
    time: float
    kind: int
    path: str
    value: bytes


@dataclass
class Logs:
    entries: list[Entry]


@dataclass
class Done:
    profile: str | None


Message = Rows | Poses | Logs | Done


class Feed(NamedTuple):
    head: Head
    messages: Iterator[Message]


def _history(said: dict[str, Any]) -> History:
    columns = [Column(*(column[key] for key in Column._fields)) for column in said["columns"]]
    layout: Any = {
        "names": [column.name for column in columns],
        "formats": [(column.type, (column.length,) if column.length else ()) for column in columns],
        "offsets": [column.offset for column in columns],
        "itemsize": said["row_size"],
    }
    return History(said["key"], columns, np.dtype(layout))


def _frames(source: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Whole messages: a killed run leaves part of one at the end."""
    while len(frame := source.read(FRAME.size)) == FRAME.size:
        tag, size = FRAME.unpack(frame)
        if len(content := source.read(size)) < size:
            return
        yield tag, content


def _rows(head: Head, content: bytes) -> Rows:
    count, offset = int.from_bytes(content[:4], "little"), 4
    rows = Rows({})
    for history in head.histories:
        rows.of[history.key] = np.frombuffer(content, history.row, count, offset)
        offset += count * history.row.itemsize
    return rows


def _entries(content: bytes) -> Iterator[Entry]:
    end = 0
    while end < len(content):
        time, kind, path_size, value_size = ENTRY.unpack_from(content, end)
        value = end + ENTRY.size + path_size
        path, end = content[value - path_size : value], value + value_size
        yield Entry(time, kind, path.decode(errors="replace"), content[value:end])


def _messages(head: Head, frames: Iterator[tuple[bytes, bytes]]) -> Iterator[Message]:
    for tag, content in frames:
        if tag == b"ROWS":
            yield _rows(head, content)
        elif tag == b"POSE":
            poses = np.frombuffer(content, "<f4", offset=8).reshape(head.shown_worlds, len(head.bodies), 7)
            yield Poses(struct.unpack_from("<d", content)[0], poses)
        elif tag == b"LOGS":
            yield Logs(list(_entries(content)))
        elif tag == b"DONE":
            yield Done(json.loads(content)["profile"])


def read_feed(source: BinaryIO) -> Feed | None:
    """None if the source ends before its head, as when a run is refused."""
    frames = _frames(source)
    tag, content = next(frames, (b"", b""))
    if tag != b"HEAD":
        return None
    head = Head(json.loads(content))
    return Feed(head, _messages(head, frames))


def _recorded_rows(head: Head) -> Iterator[Rows]:
    paths = {history.key: head.folder / "histories" / f"{history.key}.npy" for history in head.histories}
    whole = {key: np.load(path, mmap_mode="r") for key, path in paths.items()}
    count = min(map(len, whole.values()))  # a killed run may have written a block to some files alone
    for start in range(0, count, BLOCK_ROWS):
        yield Rows({key: np.array(rows[start : min(start + BLOCK_ROWS, count)]) for key, rows in whole.items()})


def read_folder(folder: Path, source: BinaryIO) -> Feed:
    """Joins the folder's histories to `source`, its feed.bin."""
    feed = read_feed(source)
    if feed is None:
        raise Failure(folder / "feed.bin", "is not a run's feed", "fly the run again with --record or --log")
    feed.head.folder = folder  # it may have been moved
    return Feed(feed.head, (message for part in (_recorded_rows(feed.head), feed.messages) for message in part))
