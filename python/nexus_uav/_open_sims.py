"""The Sims that are entered: a client finds one here by its port, and so do the logger and a fork."""

import logging
import os
import weakref
from typing import TYPE_CHECKING

from ._messages import logger

if TYPE_CHECKING:
    from .sim import Sim

open_sims: "weakref.WeakSet[Sim]" = weakref.WeakSet()


def tell_note(line: str) -> None:
    """A run's listener."""
    logger.warning("%s", line, extra={"is_note": True})


def _copy_to_recordings(record: logging.LogRecord) -> bool:
    """A filter, since a handler would keep warnings from being printed. A run logs its own notes."""
    if not hasattr(record, "is_note"):
        for sim in list(open_sims):
            sim._logger.text(record.getMessage(), record.levelno)
    return True


logger.addFilter(_copy_to_recordings)


def _disown_runs() -> None:
    for sim in open_sims:
        sim._run.disown()
        for client in sim._clients:
            client._client = None  # closed, with nothing sent
    open_sims.clear()


os.register_at_fork(after_in_child=_disown_runs)
