"""The one error that a failed import ends in."""

import enum
import re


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


def usd_reason(error: object) -> str:
    """What OpenUSD said first, without the place in its own source."""
    try:
        reason = str(getattr(error.args[0], "commentary", error) if isinstance(error, Exception) else error)
    except UnicodeDecodeError as undecoded:  # it quotes the file
        reason = undecoded.object.decode(errors="replace").split(" at '")[0] + ", at a byte that is not UTF-8"
    return re.sub(r"parse error matching .*?(?=,? at ['a])", "unexpected text", " ".join(reason.split()))
