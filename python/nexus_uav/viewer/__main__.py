"""The writer as a program; see docs/viewer.md. After a failure its stderr holds one line."""

import os
import signal
import site
import sys
import types
from pathlib import Path

PACKAGE = Path(__file__).absolute().parent.parent  # not resolved: a build tree links to the sources
USAGE = "usage: viewer save | view | open FILE | convert FOLDER FILE"
EXPLAINED_EXIT = 3  # tells a run that the line is a whole error, where Python's own failures give 1 or 2


def prepare() -> None:
    # CI is the one switch for Rerun's analytics that leaves the user's own settings as they are.
    os.environ.update(CI="1", RUST_LOG="off", OPENBLAS_NUM_THREADS="1")
    for name in ("FORCE_RERUN_ANALYTICS", "TELEMETRY_ENABLED", "RERUN"):  # the last could switch the recording off
        os.environ.pop(name, None)
    if PACKAGE.parent == Path(site.getusersitepackages()).resolve():  # `pip install --user` put rerun-sdk there too
        sys.path.insert(0, str(PACKAGE.parent))
    # The package's own __init__.py would load the library, which the writer does not need.
    package = sys.modules["nexus_uav"] = types.ModuleType("nexus_uav")
    package.__path__ = [str(PACKAGE)]


def run(words: list[str]) -> str | None:
    from nexus_uav.viewer import modes
    from nexus_uav.viewer.errors import Failure

    try:
        match words:
            case ["save"]:
                modes.save()
            case ["view"]:
                modes.view()
            case ["open", file]:
                modes.open_file(Path(file).absolute())
            case ["convert", folder, file]:
                modes.convert(Path(folder).absolute(), Path(file))
            case _:
                return USAGE
    except Failure as failure:
        return str(failure)
    except OSError as error:
        return f"{error.filename or 'the writer'}: {error.strerror}; check that the run's folder is whole"
    except Exception as error:
        return f"the writer: {error!r}; check that the run's folder is whole and that rerun-sdk is up to date"
    return None


def main() -> None:
    prepare()
    try:
        failure = run(sys.argv[1:])
    except KeyboardInterrupt:
        os._exit(128 + signal.SIGINT)
    if failure:
        os.write(2, os.fsencode(" ".join(failure.splitlines()) + "\n"))
    failed = EXPLAINED_EXIT if sys.argv[1:] in (["save"], ["view"]) else 1
    os._exit(failed if failure else 0)  # all is written, and Rerun's teardown is slow


if __name__ == "__main__":
    main()
