"""Carries the recording's bytes to a file or a viewer."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent import futures
from typing import IO

import rerun as rr

from .entities import APPLICATION
from .feed import Feed, Message, Rows
from .gather import gathered
from .recording import record
from .window import Window

FILE_PATIENCE = 0.35  # s; with the run's own wait, well within the second that a killed run may lose
LIVE_PATIENCE = 0.1  # s; each block costs the viewer the same, however few rows it holds
WATCH_PERIOD = 0.1  # s between looks at whether the window is still open


class Copier(threading.Thread):
    """Rerun only logs a write that fails, so it writes to a pipe and the real writes are ours."""

    def __init__(self, pipe: int, destination: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self._pipe = pipe
        self._destination = destination
        self.error: OSError | None = None

    def run(self) -> None:
        while data := os.read(self._pipe, 1 << 20):
            try:
                while data and not self.error:
                    data = data[os.write(self._destination.fileno(), data) :]
            except OSError as error:
                self.error = error
        os.close(self._pipe)

    def while_sound(self, messages: Iterator[Message]) -> Iterator[Message]:
        for message in messages:
            if self.error:
                return
            yield message


def _stream(sink: rr.FileSink | rr.GrpcSink) -> rr.RecordingStream:
    rr.set_strict_mode(True)
    stream = rr.RecordingStream(APPLICATION, recording_id=APPLICATION)
    stream.set_sinks(sink)
    return stream


def write(feed: Feed, destination: IO[bytes]) -> None:
    """Raises the OSError of the first write that fails."""
    reader, writer = os.pipe()
    copier = Copier(reader, destination)
    copier.start()
    # A footer would hold an index of every block in memory until the end.
    stream = _stream(rr.FileSink(f"/dev/fd/{writer}", write_footer=False))
    os.close(writer)
    try:
        messages = gathered(feed.messages, FILE_PATIENCE)
        record(stream, Feed(feed.head, copier.while_sound(messages)), live=False)
    finally:
        stream.flush()
        stream.disconnect()
        copier.join()
    if copier.error:
        raise copier.error


def _paced(messages: Iterator[Message], stream: rr.RecordingStream) -> Iterator[Message]:
    """What a lagging viewer has yet to take then waits in the feed, where it joins into blocks that catch up."""
    for message in messages:
        yield message
        if isinstance(message, Rows):
            stream.flush()


def _send(feed: Feed, url: str) -> None:
    stream = _stream(rr.GrpcSink(url))
    record(stream, Feed(feed.head, _paced(gathered(feed.messages, LIVE_PATIENCE), stream)), live=True)
    stream.flush()
    stream.disconnect()


def show(feed: Feed, window: Window) -> None:
    """Until the feed ends or the window closes. Rerun blocks while a viewer lags or is gone, so a thread sends."""
    sending = futures.ThreadPoolExecutor(1).submit(_send, feed, window.url)
    while window.is_open() and not sending.done():
        futures.wait([sending], WATCH_PERIOD)
    if sending.done() and sending.exception():
        time.sleep(WATCH_PERIOD)  # a viewer's socket closes just before it exits
    if window.is_open():
        sending.result()
    else:
        window.wait()
