"""Joins a live feed's small blocks of rows, since a block costs the same time and bytes however few it holds."""

import queue
import threading
import time
from collections.abc import Iterator

import numpy as np

from .feed import BLOCK_ROWS, Frame, Message, Poses, Rows

READ_AHEAD = 8  # messages

Arrival = Message | Exception | None  # None ends the feed


def _read(messages: Iterator[Message], arrivals: queue.Queue[Arrival]) -> None:
    try:
        for message in messages:
            arrivals.put(message)
        arrivals.put(None)
    except Exception as error:
        arrivals.put(error)


def _joined(held: list[Message]) -> Iterator[Message]:
    blocks = [message for message in held if isinstance(message, Rows)]
    if len(blocks) > 1:
        tables = {key: np.concatenate([block.of[key] for block in blocks]) for key in blocks[0].of}
        blocks = [Rows(tables, np.concatenate([block.times for block in blocks]), blocks[0].reset)]
    yield from (message for message in held if isinstance(message, Poses))  # they go out with the next rows
    yield from blocks
    yield from (message for message in held if not isinstance(message, Rows | Poses))


def gathered(messages: Iterator[Message], patience: float) -> Iterator[Message]:
    """Holds no message for more than `patience` seconds, but takes in all that is waiting."""
    arrivals: queue.Queue[Arrival] = queue.Queue(READ_AHEAD)
    threading.Thread(target=_read, args=(messages, arrivals), daemon=True).start()
    held: list[Message] = []
    rows, due = 0, 0.0
    while True:
        try:
            arrival = arrivals.get(timeout=max(due - time.monotonic(), 0) if held else None)
        except queue.Empty:
            yield from _joined(held)
            held, rows = [], 0
            continue
        if arrival is None or isinstance(arrival, Exception):
            break
        if isinstance(arrival, Frame):  # too large to hold, and nothing depends on its place
            yield arrival
            if held and time.monotonic() > due:
                yield from _joined(held)
                held, rows = [], 0
            continue
        count, reset = (len(arrival.times), arrival.reset) if isinstance(arrival, Rows) else (0, False)
        if rows + count > BLOCK_ROWS or len(held) > BLOCK_ROWS or reset:
            yield from _joined(held)
            held, rows = [], 0
        if not held:
            due = time.monotonic() + patience
        held.append(arrival)
        rows += count
    yield from _joined(held)
    if arrival:
        raise arrival
