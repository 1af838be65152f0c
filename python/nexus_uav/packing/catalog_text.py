"""Edits a catalog as text, so that its comments, order, encoding and line ends stay. The library checks each edit."""

import codecs
import io
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, BinaryIO

from .. import _native
from .._files import whole_file
from ..config import Catalog

SECTIONS = {"vehicle": "vehicles", "scene": "scenes", "policy": "policies"}
ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be", codecs.BOM_UTF8: "utf-8", b"": "utf-8"}
COMMENT = re.compile(r"""(?:"(?:\\.|[^"])*"|'[^']*')|(?<!\S)(#.*)""")  # a quoted text is passed over


def replace_file(path: Path, content: BinaryIO) -> None:
    with whole_file(path, replace=True) as file:
        shutil.copyfileobj(content, file)


def _scalar(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)


def _indent(line: str) -> int | None:
    """None for a blank line or a comment."""
    return None if line.strip()[:1] in ("", "#") else len(line) - len(line.lstrip(" "))


def _block(lines: list[str], key: str, within: range) -> range | None:
    """The lines of `key: ...`, among the least indented of those `within`."""
    filled = {
        i: depth for i in within if (depth := _indent(lines[i])) is not None and lines[i][:3] not in ("---", "...")
    }
    top = min(filled.values(), default=0)
    start = next((i for i in filled if re.match(rf" {{{top}}}(['\"]?){re.escape(key)}\1\s*:", lines[i])), None)
    if start is None:
        return None
    after = next((i for i in filled if i > start and filled[i] == top), within.stop)
    return range(start, max(i for i in filled if i < after) + 1)


def _put(lines: list[str], section: str, name: str, entry: str) -> None:
    block = _block(lines, section, range(len(lines)))
    if not block:
        end = next((i for i, line in enumerate(lines) if line.startswith("...")), len(lines))
        lines[end:end] = [f"{section}:", f"  {entry}"]
        return
    inner = range(block.start + 1, block.stop)
    indent = " " * next((depth for i in inner if (depth := _indent(lines[i]))), 2)
    if old := _block(lines, name, inner):
        comments = [[each for each in COMMENT.findall(lines[i]) if each] for i in old]
        kept = [indent + comment for line in comments[1:] for comment in line]
        lines[old.start : old.stop] = ["  ".join([indent + entry, *comments[0]]), *kept]
    elif flow := re.match(r"[^#]*?:\s*\{", lines[block.start]):
        rest = lines[block.start][flow.end() :]
        lines[block.start] = f"{flow[0]}{entry}{'' if rest.lstrip().startswith('}') else ', '}{rest}"
    else:
        lines.insert(block.stop, indent + entry)


class CatalogText:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries = Catalog.from_yaml(path) if os.path.lexists(path) else Catalog()
        self._saved = path.read_bytes() if path.exists() else b""
        self._mark = next(mark for mark in ENCODINGS if self._saved.startswith(mark))
        self._text = self._saved[len(self._mark) :].decode(ENCODINGS[self._mark])

    def _read(self, text: str) -> Any:
        return json.loads(_native.catalog_json(os.fsencode(self.path), text, os.fsencode(self.path.parent)))

    def with_entry(self, kind: str, name: str, place: dict[str, str], sha256: str, replace: bool) -> str:
        """`place` is the reference, less its hash."""
        section, before = SECTIONS[kind], self._read(self._text)
        old = before[section].pop(name, None)
        pinned = old and (old if kind == "policy" else old["usd"] or {}).get("sha256")
        if old and pinned != sha256 and not replace:
            raise ValueError(f"{self.path}: it has a {kind} {name} already; give another --name, or --replace")
        value = "{" + ", ".join(f"{key}: {_scalar(text)}" for key, text in {**place, "sha256": sha256}.items()) + "}"
        start = f", start: {old['start']}" if old and old.get("start") else ""
        entry = f"{_scalar(name)}: " + (value if kind == "policy" else f"{{usd: {value}{start}}}")
        ends = re.findall(r"\r\n|\r|\n", self._text)
        lines = re.split(r"\r\n|\r|\n", self._text)
        if not lines[-1]:
            lines.pop()
        _put(lines, section, name, entry)
        edited = "".join(line + (ends[0] if ends else "\n") for line in lines)
        try:
            after = self._read(edited)
        except ValueError:
            after = None
        if not after or sha256 not in str(after[section].pop(name, None)) or after != before:
            raise ValueError(
                f"{self.path}: its layout cannot be edited safely; write `{section}:` on a line of its own, "
                "with each entry on lines below it and no anchor in the one to replace"
            )
        return edited

    def save(self, text: str) -> None:
        if self._saved != (self.path.read_bytes() if self.path.exists() else b""):
            raise ValueError(f"{self.path}: it was saved meanwhile, and stays as it is; run this again")
        replace_file(self.path.resolve(), io.BytesIO(self._mark + text.encode(ENCODINGS[self._mark])))
