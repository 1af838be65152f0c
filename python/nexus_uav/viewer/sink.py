"""Carries the recording's bytes to a file or a viewer."""

import os
import threading
from collections.abc import Iterator
from typing import IO

import rerun as rr

from .entities import APPLICATION
from .feed import Feed, Message
from .gather import gathered
from .recording import record

FILE_PATIENCE = 0.35  # s; with the run's own wait, well within the second that a killed run may lose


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


def write(feed: Feed, destination: IO[bytes], *, live: bool = False) -> None:
    """Raises the OSError of the first write that fails."""
    reader, writer = os.pipe()
    copier = Copier(reader, destination)
    copier.start()
    rr.set_strict_mode(True)
    stream = rr.RecordingStream(APPLICATION, recording_id=APPLICATION)
    # A footer would hold an index of every block in memory until the end.
    stream.set_sinks(rr.FileSink(f"/dev/fd/{writer}", write_footer=False))
    os.close(writer)
    try:
        messages = gathered(feed.messages, 0 if live else FILE_PATIENCE)
        record(stream, Feed(feed.head, copier.while_sound(messages)), live=live)
    finally:
        stream.flush()
        stream.disconnect()
        copier.join()
    if copier.error:
        raise copier.error
