"""Turns a feed into the recording. A run and a run's folder both come this way."""

import time
from pathlib import Path

import numpy as np
import rerun as rr

from . import documents, entities, layout, scenery
from .entries import Entries
from .feed import MODEL_FILE, Array, Done, Feed, Frame, Head, Logs, Message, Poses, Rows
from .frames import Frames
from .model import Model
from .motion import BatchMotion, RecordedMotion
from .series import Plot, Series
from .ulog import log_ulog

POSE_PERIOD = 0.02  # s of sim time between the poses drawn
LAYOUT_PERIOD = 2.0  # s of wall time between a live page's updates
MOST_HELD_POSES = 64  # a batch's, which go out together


class Recording:
    def __init__(self, stream: rr.RecordingStream, head: Head, *, live: bool) -> None:
        self._stream = stream
        self._head = head
        self._live = live
        self._title = " in ".join(Path(str(head.receipt[key])).stem for key in ("vehicle", "scene"))
        if head.worlds > 1:
            shown = head.shown_worlds or f"world {head.recorded_world}"
            self._title += f", {shown} of {head.worlds:,} worlds"
        stream.send_recording_name(self._title)
        stream.log("/", rr.ViewCoordinates.FLU, static=True)
        stream.log(entities.SETTINGS, documents.receipt_page(head), static=True)
        model = Model(head.folder / MODEL_FILE)
        scenery.log_scene(stream, model)
        scenery.log_waypoints(stream, head.waypoints, head.reference)
        self._vehicle = scenery.log_vehicle(stream, model, head)
        self._series = Series(stream, head)
        self._motion = RecordedMotion(stream, head, self._vehicle)
        self._batch = BatchMotion(stream, head, self._vehicle) if head.shown_worlds else None
        self._entries = Entries(stream)
        self._frames = Frames(stream, head, self._vehicle.radius)
        self._held: list[Poses] = []
        self._px4_plots: list[Plot] = []
        self._profiled = self._ended = False
        self._lay_out(first=True)

    def add(self, message: Message) -> None:
        if isinstance(message, Poses):
            if message.reset:
                self._add_held_poses()
            self._held.append(message)
            if self._live or len(self._held) == MOST_HELD_POSES:
                self._add_held_poses()
        elif isinstance(message, Rows):
            self._add_rows(message)
            self._add_held_poses()
        elif isinstance(message, Logs):
            self._entries.add(message.entries)
        elif isinstance(message, Frame):
            self._frames.add(message)
        else:
            self._add_ending(message)
        if self._live and time.monotonic() > self._laid_at + LAYOUT_PERIOD and self._outgrown():
            self._lay_out()

    def finish(self) -> None:
        self._add_held_poses()
        if not self._ended:  # a killed run leaves its ULog where PX4 was writing it
            self._add_ending(Done(None, max(self._head.folder.glob("*/work/log/*/*.ulg"), default=None)))
        if self._outgrown():
            self._lay_out()

    def _add_ending(self, done: Done) -> None:
        self._ended = True
        if done.profile:
            self._stream.log(entities.PROFILE, documents.profile_page(done.profile), static=True)
            self._profiled = True
        if done.ulog and done.ulog.exists():  # it is large, and a copy of the folder may leave it out
            self._px4_plots = log_ulog(self._stream, self._head, done.ulog)

    def _add_rows(self, rows: Rows) -> None:
        self._series.add(rows.times, rows.of)
        step = max(1, round(POSE_PERIOD / self._head.dt))
        drawn = np.unique([*range(0, len(rows.times), step), len(rows.times) - 1])
        bodies = [rows.of[body.key][drawn] for body in self._head.bodies]
        poses = np.stack([np.hstack([body["position"], body["orientation"]]) for body in bodies], axis=1)
        self._motion.add(rows.times[drawn], poses[:, None], rows.reset)

    def _add_held_poses(self) -> None:
        held, self._held = self._held, []
        if self._batch and held:
            poses = np.array([message.poses for message in held])
            self._batch.add(np.array([message.time for message in held]), poses, held[0].reset)

    def _bounds(self) -> tuple[Array, Array]:
        motions = [self._motion, *([self._batch] if self._batch else [])]
        return np.min([motion.low for motion in motions], axis=0), np.max([motion.high for motion in motions], axis=0)

    def _contents(self) -> object:
        return len(self._entries.plots), len(self._entries.drawings), len(self._px4_plots), self._profiled

    def _outgrown(self) -> bool:
        (low, high), (lowest, highest) = self._framed, self._bounds()
        slack = 0.1 * max(float((high - low).max()), 2)
        left = (lowest < low - slack).any() or (highest > high + slack).any()
        return bool(left) or self._contents() != self._laid

    def _lay_out(self, *, first: bool = False) -> None:
        """In a live viewer a later page is only the new default, which leaves alone what its user has arranged."""
        self._framed = self._bounds()
        self._laid, self._laid_at = self._contents(), time.monotonic()
        scenery.log_grid(self._stream, *self._framed)
        series, entries = self._series, self._entries
        tabs = {"PX4": self._px4_plots, "Rates": series.rate_plots(), **series.sensor_plots()}
        tabs["Components"] = series.component_plots() + entries.plots
        page = layout.Page(
            self._title,
            *self._framed,
            self._vehicle.radius,
            series.flight_plots(),
            tabs,
            entries.drawings + self._frames.drawings,
            self._frames.pictures,
            self._profiled,
            self._batch.width if self._batch else None,
        )
        self._stream.flush()  # what is static would wait in a batch while the columns pass it
        self._stream.send_blueprint(layout.blueprint(page, live=self._live), make_active=first or not self._live)


def record(stream: rr.RecordingStream, feed: Feed, *, live: bool) -> None:
    with np.errstate(all="ignore"):  # a diverged world's values are logged as they are
        recording = Recording(stream, feed.head, live=live)
        for message in feed.messages:
            recording.add(message)
        recording.finish()
