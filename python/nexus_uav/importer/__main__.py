"""The importer as a program.

python -I __main__.py [--start=[X,Y,Z]] [--plugin FOLDER]... OUTPUT VEHICLE SCENE [LAYER]...

It exits with an nx_status, and after a failure its stderr holds one line.
"""

import ctypes
import json
import os
import signal
import site
import sys
import types
from pathlib import Path

PACKAGE = Path(__file__).absolute().parent.parent  # not resolved: a build tree links to the sources
PR_SET_PDEATHSIG = 1


def isolate() -> None:
    """Leaves the named files as the only input, since the cache knows of no other."""
    for name in [name for name in os.environ if name.startswith(("PXR_", "USD", "SDF_", "PCP_", "TF_"))]:
        del os.environ[name]
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy would start a pool that nothing here uses
    os.chdir("/")  # OpenUSD looks for a bare asset path in the working directory too
    if PACKAGE.parent == Path(site.getusersitepackages()).resolve():  # `pip install --user` put usd-core there too
        sys.path.insert(0, str(PACKAGE.parent))
    # The package's own __init__.py would load the library, which the importer does not need.
    package = sys.modules["nexus_uav"] = types.ModuleType("nexus_uav")
    package.__path__ = [str(PACKAGE)]


def run(
    start: list[float] | None, plugins: list[str], output: str, vehicle: str, scene: str, *layers: str
) -> tuple[int, str]:
    from nexus_uav.importer.errors import Refusal, Status
    from nexus_uav.importer.limits import cap_memory

    cap_memory()
    try:
        from nexus_uav.importer.convert import convert

        convert(output, vehicle, scene, layers, start, plugins, PACKAGE)
    except Refusal as refusal:
        return refusal.status, str(refusal)
    except ImportError as error:
        return Status.SYSTEM, f"{sys.executable}: {error}; install usd-core and numpy there, or set NEXUS_PYTHON"
    except MemoryError:
        return Status.SYSTEM, f"{vehicle}, {scene}: unpacked, they take more memory than there is; simplify them"
    except OSError as error:
        return Status.SYSTEM, f"{error.filename or output}: {error.strerror}; check its permissions and the free space"
    except Exception as error:
        return Status.INVALID, f"{vehicle}, {scene}: cannot be imported ({error!r}); check the files with usdchecker"
    return Status.OK, ""


def main() -> None:
    words = sys.argv[1:]
    start = json.loads(words.pop(0).removeprefix("--start=")) if words and words[0].startswith("--start=") else None
    plugins = []
    while len(words) > 1 and words[0] == "--plugin":
        plugins.append(os.path.abspath(words[1]))
        del words[:2]
    if len(words) < 3:
        sys.exit("usage: importer [--start=[X,Y,Z]] [--plugin FOLDER]... OUTPUT VEHICLE SCENE [LAYER]...")
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    paths = [os.path.abspath(path) for path in words]
    isolate()
    stderr = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # OpenUSD prints its warnings; those that matter become refusals
    status, message = run(start, plugins, *paths)
    if status:
        os.write(stderr, os.fsencode(" ".join(message.splitlines()) + "\n"))
    os._exit(status)  # skips the slow teardown of OpenUSD


if __name__ == "__main__":
    main()
