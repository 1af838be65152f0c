"""Logs what components and the run say: text, scalars, points and lines."""

from collections import defaultdict

import numpy as np
import rerun as rr

from .entities import PALETTE, at, entity, name_series, send_series
from .feed import Array, Entry
from .series import Plot

LEVELS = ("DEBUG", "INFO", "WARN", "ERROR")
SCALAR, POINTS, STRIP = 4, 5, 6
TITLES = {"run/rtf": "speed (times real time)"}


class Entries:
    def __init__(self, stream: rr.RecordingStream) -> None:
        self._stream = stream
        self._seen: set[tuple[str, int]] = set()
        self.plots: list[Plot] = []
        self.drawings: list[str] = []

    def add(self, entries: list[Entry]) -> None:
        groups: defaultdict[tuple[str, int], list[Entry]] = defaultdict(list)
        for entry in entries:
            groups[entry.path, entry.kind if entry.kind >= SCALAR else 0].append(entry)
        for (name, kind), group in groups.items():
            if kind >= SCALAR and (name, kind) not in self._seen:
                self._introduce(name, kind)
            self._send(entity(name), kind, np.array([entry.time for entry in group]), group)

    def _introduce(self, name: str, kind: int) -> None:
        self._seen.add((name, kind))
        path, colour = entity(name), PALETTE[(3 + len(self.drawings)) % len(PALETTE)]
        if kind == SCALAR:
            name_series(self._stream, path, [name.split("/")[-1]], PALETTE[2:])
            self.plots.append(Plot(TITLES.get(name, " ".join(name.split("/")[-2:])), [path]))
            return
        shape = rr.Points3D if kind == POINTS else rr.LineStrips3D
        self._stream.log(path, shape.from_fields(colors=colour, radii=-3.0 if kind == POINTS else -1.0), static=True)
        self.drawings.append(path)

    def _send(self, path: str, kind: int, times: Array, group: list[Entry]) -> None:
        if kind == SCALAR:
            send_series(self._stream, path, at(times), np.frombuffer(b"".join(entry.value for entry in group), "<f8"))
            return
        if kind in (POINTS, STRIP):
            points = [np.frombuffer(entry.value, "<f4").reshape(-1, 3) for entry in group]
            if kind == STRIP:
                columns = rr.LineStrips3D.columns(strips=points)
            else:
                columns = rr.Points3D.columns(positions=np.concatenate(points)).partition(list(map(len, points)))
        else:
            # A peer's console repeats the level in its lines.
            texts = [e.value.decode(errors="replace").removeprefix(f"{LEVELS[e.kind]} ").lstrip() for e in group]
            columns = rr.TextLog.columns(text=texts, level=[LEVELS[entry.kind] for entry in group])
        self._stream.send_columns(path, at(times), columns)
