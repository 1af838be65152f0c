"""The package's logger."""

import logging

logger = logging.getLogger("nexus")


class _UntilConfigured(logging.Handler):
    """Prints to stderr while the script has no handler of its own. Python's last resort would drop INFO."""

    def emit(self, record: logging.LogRecord) -> None:
        if logger.handlers == [self] and not logging.root.handlers and logging.lastResort:
            logging.lastResort.emit(record)


logger.addHandler(_UntilConfigured())
logger.setLevel(logger.level or logging.INFO)
