"""What a run asks of its maker and gets back, and how a class is constructed from that."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import _native
from ._layouts import Port
from ._signals import Mistake

Context = dict[str, Any]
Step = Callable[[int, bytes | None], bool]  # takes the tick's number and the reset worlds' mask; true ends the run
News = list[tuple[Any, ...]]


class Request(NamedTuple):
    prim: str
    row: str | None
    entry: str | None
    schema: str
    role: str  # such as "sensor", or "peer"
    peer: str | None
    fake: bool
    values: list[tuple[str, str, int, list[Any] | None, bool]]  # name, USD's type, item's width, items, is it authored
    seed: int
    tick_ns: int
    stage_seconds: float  # between two calls of a stage
    model: tuple[Any, ...]
    mount: tuple[Any, ...]
    scene: object  # a capsule, which holds until the part is made


class Descriptor(NamedTuple):
    part: object
    name: str
    required: Sequence[str] = ()
    ports: list[Port] = []  # noqa: RUF012 (never changed)
    stages: Sequence[str] = ()
    steps: list[Step] = []  # noqa: RUF012
    waits: bool = False
    clock: int = 0
    origin: str | None = None
    formulas: tuple[Any, ...] | None = None  # in place of ports and stages, where those are device stages
    sources: Sequence[Path] = ()


def keyword_of(attribute: str) -> str:
    """nexus:accNoise gives acc_noise."""
    return _native.snake_case(attribute.removeprefix("nexus:")).replace(":", "_")


def keywords(request: Request) -> dict[str, Any]:
    """An attribute with no value leaves the constructor its own default."""
    found = {}
    for name, usd_type, width, items, _ in request.values:
        if items is None:
            continue
        if usd_type.startswith(("bool", "int", "uint", "uchar")):
            items = list(map(bool if usd_type.startswith("bool") else int, items))
        if width > 1:
            items = [tuple(items[at : at + width]) for at in range(0, len(items), width)]
        found[keyword_of(name)] = items if usd_type.endswith("[]") else items[0]
    return found


def construct(
    cls: type, request: Request, *args: Any, offered: Mapping[str, Any], on_request: Mapping[str, Any]
) -> Any:
    """It passes the `offered` keywords that the class can take, and those `on_request` that it names."""
    import inspect  # slow to import

    signature = inspect.signature(cls)
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    # A schema may gain attributes, so the class need take only those that the file authors.
    authored = {keyword_of(name) for name, *_, is_authored in request.values if is_authored}
    given = {name: value for name, value in offered.items() if takes_any or name in signature.parameters}
    given |= {name: value for name, value in on_request.items() if name in signature.parameters}
    taken = authored | signature.parameters.keys()
    given |= {name: value for name, value in keywords(request).items() if takes_any or name in taken}
    try:
        signature.bind(*args, **given)
    except TypeError as error:
        wanted = ", ".join([*("model", "site")[: len(args)], *given]) or "nothing"
        wrong = f"{cls.__name__} does not fit {request.schema} ({error})"
        raise Mistake(f"{request.prim}: {wrong}; give it a constructor that takes {wanted}") from None
    return cls(*args, **given)


def member(of: object, name: str, default: Any = None) -> Any:
    """The value of what may be an attribute, a property or a method."""
    found = getattr(of, name, default)
    return found() if callable(found) else found


def news_of(instance: object) -> News:
    ports, artifacts = member(instance, "ports") or {}, member(instance, "artifacts") or {}
    return [
        *(
            ("port", name, os.fsencode(at["protocol"]), at["port"], at.get("system_id", 0))
            for name, at in ports.items()
        ),
        *(("artifact", name, os.fsencode(path)) for name, path in artifacts.items() if path is not None),
    ]


def module_folders(cls: object) -> list[Path]:
    """The folder of a class's module, then that of its top-level package."""
    name = getattr(cls, "__module__", "")
    files = (getattr(sys.modules.get(each), "__file__", None) for each in (name, name.partition(".")[0]))
    return [Path(file).absolute().parent for file in files if file]


def package_files(package: str) -> list[Path]:
    """The code of a loaded top-level package or module. A script has none, and a receipt has nexus's version."""
    module = None if package in ("__main__", __package__) else sys.modules.get(package)
    within = (file for root in getattr(module, "__path__", ()) for file in Path(root).rglob("*"))
    files = {*within, Path(getattr(module, "__file__", None) or "")}
    return sorted(file for file in files if file.suffix in (".py", ".so") and file.is_file())
