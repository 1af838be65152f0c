"""Reads the feed of docs/viewer.md, from a run or from its folder."""

import json
import os
import struct
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._history_file import load_history
from .errors import Failure, check_version

VERSION = 1
FRAMES_VERSION = 1
MODEL_FILE = "model.nxmodel"
BLOCK_ROWS = 4096
OPENING = struct.Struct("<4sI")
ENTRY = struct.Struct("<dIII")
ROWS = struct.Struct("<QI")
JUMP = struct.Struct("<Qd")
FRAM = struct.Struct("<dI10f")

Array = NDArray[Any]


class Column(NamedTuple):
    name: str
    type: str
    length: int  # 0 for one number
    offset: int
    unit: str


class History(NamedTuple):
    key: str
    prim: str
    columns: list[Column]
    row: np.dtype[np.void]


class Body(NamedTuple):
    key: str
    prim: str
    rotor: bool
    stage_to_body: Array  # 3 x 4


class Sensor(NamedTuple):
    """A camera or a lidar."""

    key: str
    prim: str
    far: float
    intrinsics: dict[str, Any]  # empty for a lidar
    labels: list[str]
    channels: dict[str, np.dtype[Any]]


class Head:
    def __init__(self, said: dict[str, Any], folder: Path, rrd: Path | None = None) -> None:
        check_version(folder, "feed", said["feed_version"], VERSION)
        self.folder = folder
        self.rrd = rrd
        self.receipt: dict[str, Any] = said["receipt"]
        self.debug: bool = said["debug"]
        self.dt: float = said["dt"]
        self.worlds: int = said["worlds"]
        self.shown_worlds: int = said["shown_worlds"]
        self.recorded_world: int = said["recorded_world"]
        self.histories = [_history(history) for history in said["histories"]]
        self.bodies = [
            Body(b["key"], b["prim"], b["rotor"], np.reshape(b["stage_to_body"], (3, 4))) for b in said["bodies"]
        ]
        self.sensors = [_sensor(sensor) for sensor in said["frames"]]
        self.waypoints: Array = np.array(said["waypoints"], float).reshape(-1, 3)
        self.reference: Array = np.array(said["reference"] or self.waypoints, float).reshape(-1, 3)

    def file(self, name: str) -> Path:
        """A feed names no file outside its run's folder."""
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise Failure(self.folder, f"its feed names {name}, which lies outside it", "fly the run again")
        return self.folder / name

    def declaring(self, schema: str) -> set[str]:
        return {row["prim"] for row in self.receipt["declarations"] if row["schema"] == schema}

    def declared(self, attribute: str) -> dict[str, Any]:
        """The attribute's authored value on each prim that has it."""
        found = (row for row in self.receipt["declarations"] if attribute in row["values"])
        return {row["prim"]: row["values"][attribute] for row in found}


@dataclass
class Rows:
    of: dict[str, Array]  # by history key, all of one length
    times: Array  # on the timeline
    reset: bool  # just before the first


@dataclass
class Poses:
    time: float
    poses: Array  # [world][body][position, xyzw]
    reset: bool  # since the last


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
    ulog: Path | None


@dataclass
class Frame:
    sensor: Sensor
    time: float
    pose: Array  # position, xyzw
    channels: dict[str, Array]


Message = Rows | Poses | Logs | Frame | Done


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
    return History(said["key"], said["prim"], columns, np.dtype(layout))


def _sensor(said: dict[str, Any]) -> Sensor:
    check_version(said["key"], "frames", said["version"], FRAMES_VERSION)
    channels = {each["name"]: np.dtype((each["type"], tuple(each["shape"]))) for each in said["channels"]}
    return Sensor(said["key"], said["prim"], said["far"], said["intrinsics"] or {}, said["labels"], channels)


def _rows_in(path: Path) -> Array:
    try:
        return load_history(path)
    except ValueError as error:
        wrong, _, remedy = str(error).removeprefix(f"{path}: ").partition("; ")
        raise Failure(path, wrong, remedy or "copy the run's folder again") from None


def _contents(source: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Whole messages: a killed run leaves part of one at the end."""
    while len(opening := source.read(OPENING.size)) == OPENING.size:
        tag, size = OPENING.unpack(opening)
        if len(content := source.read(size)) < size:
            return
        yield tag, content


class Jumps:
    """The feed's JUMPs, which say where rows lie on the timeline. Rows and poses each come in order."""

    def __init__(self, head: Head) -> None:
        self._head = head
        self._row, self._time = 0, 0.0  # of the latest that rows have passed
        self._before_rows: deque[tuple[int, float]] = deque()
        self._before_poses: deque[float] = deque()

    def add(self, content: bytes) -> None:
        for row, time in JUMP.iter_unpack(content):
            self._before_rows.append((row, time))
            if self._head.shown_worlds:
                self._before_poses.append(time)

    def rows(self, first: int, count: int, tables: dict[str, Array]) -> Iterator[Rows]:
        start, end, ahead = first, first + count, self._before_rows
        while start < end:
            reset = False
            while ahead and ahead[0][0] <= start:
                (self._row, self._time), reset = ahead.popleft(), True
            stop = min(end, ahead[0][0]) if ahead else end
            times = self._time + self._head.dt * (np.arange(start, stop) - self._row)
            yield Rows({key: table[start - first : stop - first] for key, table in tables.items()}, times, reset)
            start = stop

    def poses(self, time: float, poses: Array) -> Poses:
        reset = False
        while self._before_poses and self._before_poses[0] <= time:
            self._before_poses.popleft()
            reset = True
        return Poses(time, poses, reset)


def _rows(head: Head, jumps: Jumps, content: bytes) -> Iterator[Rows]:
    (first, count), offset = ROWS.unpack_from(content), ROWS.size
    tables = {}
    for history in head.histories:
        tables[history.key] = np.frombuffer(content, history.row, count, offset)
        offset += count * history.row.itemsize
    return jumps.rows(first, count, tables)


def _entries(content: bytes) -> Iterator[Entry]:
    end = 0
    while end < len(content):
        time, kind, path_size, value_size = ENTRY.unpack_from(content, end)
        value = end + ENTRY.size + path_size
        path, end = content[value - path_size : value], value + value_size
        yield Entry(time, kind, path.decode(errors="replace"), content[value:end])


def _frame(head: Head, content: bytes) -> Frame:
    time, index, *placing = FRAM.unpack_from(content)
    sensor = head.sensors[index]
    record = np.frombuffer(content, list(sensor.channels.items()), offset=FRAM.size)[0]
    pose = np.array([*np.add(placing[:3], placing[3:6]), *placing[6:]])
    return Frame(sensor, time, pose, {name: np.array(record[name]) for name in sensor.channels})


def _messages(head: Head, contents: Iterator[tuple[bytes, bytes]]) -> Iterator[Message]:
    jumps = Jumps(head)
    for tag, content in contents:
        if tag == b"JUMP":
            jumps.add(content)
        elif tag == b"ROWS":
            yield from _rows(head, jumps, content)
        elif tag == b"POSE":
            poses = np.frombuffer(content, "<f4", offset=8).reshape(head.shown_worlds, len(head.bodies), 7)
            yield jumps.poses(struct.unpack_from("<d", content)[0], poses)
        elif tag == b"LOGS":
            yield Logs(list(_entries(content)))
        elif tag == b"FRAM":
            yield _frame(head, content)
        elif tag == b"DONE":
            said = json.loads(content)
            yield Done(said.get("profile"), head.file(said["ulog"]) if said.get("ulog") else None)
            return  # a process that the run forked may hold the pipe open


def read_feed(source: BinaryIO) -> Feed | None:
    """From a run. None if it ends before its head and paths, as when the run is refused."""
    contents = _contents(source)
    (_, said), (tag, paths) = next(contents, (b"", b"")), next(contents, (b"", b""))
    if tag != b"PATH":
        return None
    folder, rrd = os.fsdecode(paths).split("\0")
    head = Head(json.loads(said), Path(folder), Path(rrd) if rrd else None)
    return Feed(head, _messages(head, contents))


def _recorded(head: Head, source: BinaryIO) -> Iterator[Message]:
    jumps = Jumps(head)
    for tag, content in _contents(source):
        if tag == b"JUMP":
            jumps.add(content)
    whole = {each.key: _rows_in(head.file(f"histories/{each.key}.npy")) for each in head.histories}
    count = min(map(len, whole.values()))  # a killed run may have written a block to some files alone
    for start in range(0, count, BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, count)
        yield from jumps.rows(start, stop - start, {key: np.array(rows[start:stop]) for key, rows in whole.items()})
    for sensor in head.sensors:
        from .frame_files import recorded_frames  # Pillow is slow to import

        folder = head.file(f"frames/{sensor.key.split('/')[-2]}")
        yield from (Frame(sensor, *frame) for frame in recorded_frames(folder, sensor.channels))
    source.seek(0)
    yield from _messages(head, _contents(source))


def read_folder(folder: Path, source: BinaryIO) -> Feed:
    """Joins the folder's histories to `source`, its feed.bin."""
    tag, content = next(_contents(source), (b"", b""))
    if tag != b"HEAD":
        raise Failure(folder / "feed.bin", "is not a run's feed", "fly the run again with --record or --log")
    head = Head(json.loads(content), folder)
    return Feed(head, _recorded(head, source))
