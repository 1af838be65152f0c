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


def run_program(work: Callable[[Given], int | None], words: list[str], *mistakes: type[Exception]) -> int:
    """Gives the exit code. A failure of the system, or one of `mistakes`, is told in one line."""
    end = words.index("--") if "--" in words else len(words)
    flags = [(name, value) for name, _, value in (word.partition("=") for word in words[:end])]
    told: tuple[type[Exception], ...] = (OSError, *mistakes)
    try:
        return work(Given(flags, words[end + 1 :])) or 0
    except told as error:
        print(f"nexus: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
