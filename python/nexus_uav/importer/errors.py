"""The one error that a failed import ends in."""

import enum


class Status(enum.IntEnum):
    """As nx_status."""

    OK = 0
    INVALID = 1
    NOT_FOUND = 2
    UNSUPPORTED = 4
    SYSTEM = 5


class Refusal(Exception):
    def __init__(self, where: object, wrong: str, remedy: str, status: Status = Status.INVALID) -> None:
        super().__init__(f"{where}: {wrong}; {remedy}")
        self.status = status


def usd_reason(error: Exception) -> str:
    """What OpenUSD said first, without the place in its own source."""
    return " ".join(str(getattr(error.args[0], "commentary", error)).split())
