"""What the programs share that the command hands over to. It has checked their flags."""

import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Given:
    """The command line, as cli_become_python spells it."""

    flags: list[tuple[str, str]]  # in the order typed; a switch has ""
    words: list[str]

    def __contains__(self, flag: str) -> bool:
        return bool(self.every(flag))

    def every(self, flag: str) -> list[str]:
        return [value for name, value in self.flags if name == flag]

    def one(self, flag: str) -> str | None:
        return dict(self.flags).get(flag)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _spell(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}; check the path, its permissions and the free space"
    return str(error)


def run_program(work: Callable[[Given], int | None], words: list[str], *mistakes: type[Exception]) -> int:
    """Gives the exit code. A failure of the system, or one of `mistakes`, is told in one line."""
    end = words.index("--") if "--" in words else len(words)
    flags = [(name, value) for name, _, value in (word.partition("=") for word in words[:end])]
    told: tuple[type[Exception], ...] = (OSError, *mistakes)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    try:
        return work(Given(flags, words[end + 1 :])) or 0
    except told as error:
        print(f"nexus: {printable(_spell(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
