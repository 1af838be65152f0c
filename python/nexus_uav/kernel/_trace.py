"""Recording what a device stage does. binding/part_recording.c is the other side."""

from __future__ import annotations

import gc
import hashlib
import linecache
import sys
import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from types import FrameType

from .. import _native

NODE = 1 << 32  # a word is a literal's bits, or this plus a node's number


class TraceError(TypeError):
    """A device stage did what cannot be traced. The message has the line, and what to write there."""


def users_line() -> tuple[str, str]:
    """The place and the text of the line that called into this package."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith(("nexus_uav._", "nexus_uav.kernel", "numpy.")):
        frame = frame.f_back
    if not frame:
        return "a device stage", ""
    file = frame.f_code.co_filename
    return f"{file}:{frame.f_lineno}", linecache.getline(file, frame.f_lineno).strip()


def untraceable(wrong: str, remedy: str) -> TraceError:
    return TraceError(f"{users_line()[0]}: {wrong}; {remedy}")


class Recording:
    """One stage's formula. Its digest is of what Python asked for, so no compiler's order of nodes changes it."""

    def __init__(self, scene: object) -> None:
        self.formula = _native.new_formula(scene)
        self.digest = hashlib.sha256()
        self.values: list[weakref.ref[object]] = []  # every traced one
        self._order: dict[int, int] = {}
        self.steps: list[tuple[str, list[int], list[int]]] = []  # what was asked for, of which words, and its words

    def has_survivors(self) -> bool:
        """Whether anything still holds one of its values."""
        if all(value() is None for value in self.values):
            return False
        gc.collect()
        return any(value() is not None for value in self.values)

    def note(self, what: str, words: Sequence[int]) -> None:
        seen = [word if word < NODE else self._order.setdefault(word, NODE + len(self._order)) for word in words]
        self.digest.update(f"{what}{seen}".encode())

    def digest_of(self, words: Sequence[int]) -> str:
        """Of how these alone follow from what the stage reads."""
        known: dict[int, str] = {}

        def digest(what: str, taken: Sequence[int]) -> str:
            return hashlib.sha256(f"{what}{[known.get(word, word) for word in taken]}".encode()).hexdigest()[:12]

        for what, taken, given in self.steps:
            for place, word in enumerate(given):
                if word >= NODE:
                    known.setdefault(word, digest(f"{what}.{place}", taken))
        return digest("", words)

    def read(self, port: int, name: str, slot: int) -> int:
        word = _native.read_slot(self.formula, port, slot)
        self.steps.append((name, [slot], [word]))
        self.note("read", [port, slot, word])
        return word

    def write(self, port: int, slot: int, word: int) -> None:
        self.note("write", [port, slot, word])
        _native.write_slot(self.formula, port, slot, word)


active: ContextVar[Recording | None] = ContextVar("recording", default=None)


def apply(name: str, words: list[int]) -> list[int]:
    """Calls nx_<name>. Outside a recording there are only literals, and it gives literals."""
    recording = active.get()
    given = _native.call_traced(recording and recording.formula, name, words)
    if recording:
        recording.note(name, words + given)
        recording.steps.append((name, words, given))
    return given
