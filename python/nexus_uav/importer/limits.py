"""The limits of USD files, as docs/limits.md states them."""

import itertools
import os
import resource
import stat

from .errors import Refusal, Status

MAX_FILE_SIZE = 4 << 30  # of a USD file, and of the model file
MAX_INDEX_SIZE = 128 << 20
MAX_FILES = 10_000
MAX_LAYERS = 256  # over the vehicle and the scene
MAX_BRACKETS = 1000  # open at once in a text
MAX_PRIMS = 200_000
MAX_DEPTH = 256
MAX_OPINIONS = 1_000_000  # prim specs, with every arc written out
MAX_ARCS = 100  # in a chain
MEMORY_SHARE = 0.75

AS_ROUND = bytes.maketrans(b"{[]}", b"(())")
NO_BRACKETS = bytes(set(range(256)) - set(b"{[()]}"))


def too_much(where: object, wrong: str, remedy: str) -> Refusal:
    return Refusal(where, wrong, remedy, Status.UNSUPPORTED)


def check_file(path: str | os.PathLike[str], most: int) -> None:
    try:
        about = os.stat(path)
    except OSError as error:
        raise Refusal(path, f"it cannot be read ({error.strerror})", "check the path") from None
    if not stat.S_ISREG(about.st_mode):
        raise Refusal(path, "it is no plain file", "name one")
    if about.st_size > most:
        size = f"{most >> 30} GiB" if most >> 30 else f"{most >> 20} MiB"
        raise too_much(path, f"it is over {size}", "simplify it, or split it")


def check_brackets(path: str) -> None:
    """OpenUSD's parser recurses, and would overflow its stack."""
    depth = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            brackets = block.translate(AS_ROUND, NO_BRACKETS).replace(b"()", b"")
            depths = list(itertools.accumulate((1 if each == ord("(") else -1 for each in brackets), initial=depth))
            if max(depths) > MAX_BRACKETS:
                raise too_much(path, f"its brackets nest over {MAX_BRACKETS} deep", "flatten what they hold")
            depth = depths[-1]


def cap_memory() -> None:
    """For what no count can foresee, such as a packed array. The kernel would kill some process, and not say why."""
    most = int(MEMORY_SHARE * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > most:
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
