"""Files that appear whole or not at all, as those of <nexus/files.h> do."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def _open_draft(draft: Path) -> int:
    """With no name where the disk allows, so that a kill leaves no part of it."""
    try:
        return os.open(draft.parent, os.O_WRONLY | os.O_TMPFILE, 0o666)
    except OSError:
        return os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)


def _put_new(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except PermissionError:  # as on a memory card, whose FAT has no links
        path.touch(exist_ok=False)
        draft.replace(path)


@contextmanager
def whole_file(path: Path, *, replace: bool) -> Iterator[BinaryIO]:
    """What the block writes is on the disk before it gets its name. Without `replace`, the name must be free."""
    draft = path.with_name(f".nexus-{os.urandom(8).hex()}.part")
    try:
        with open(_open_draft(draft), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not draft.exists():
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())  # which makes it follow
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        (Path.replace if replace else _put_new)(draft, path)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
