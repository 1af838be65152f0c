"""Which run uses each component and signal. One holds the values of one run, so it serves one at a time."""

import os
import weakref
from collections.abc import Iterable

from ._signals import Mistake

# The maker of each one's run, by its id. A maker keeps them alive until it releases them.
_makers: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_makers.clear)


def claim(maker: object, prim: str, things: Iterable[object]) -> None:
    for thing in things:
        if _makers.setdefault(id(thing), maker) is not maker:
            wrong = "its component, or a signal of it, is in use by another open Sim"
            raise Mistake(f"{prim}: {wrong}; give each Sim an instance of its own, or leave the other first")


def release(maker: object) -> None:
    for key, holder in _makers.copy().items():
        if holder is maker:
            _makers.pop(key, None)
