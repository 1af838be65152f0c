"""Runs the importer in forks of one process that has loaded OpenUSD, which is most of an import's time.

A module of tests asks for it with `pytestmark = pytest.mark.usefixtures("warm_importer")`, after naming this one in
`pytest_plugins`. PYTEST_DONT_REWRITE
"""

import os
import socket
import subprocess
import sys

import pytest

# It stands in for NEXUS_PYTHON, and gets back the importer's stderr and then its exit status.
CLIENT = """#!{python} -IS
import _socket, marshal, posix, sys
link = _socket.socket(_socket.AF_UNIX)
link.connect({address!r})
link.sendall(marshal.dumps((sys.argv[2:], posix.environ)))
link.shutdown(_socket.SHUT_WR)
reply = b"".join(iter(lambda: link.recv(4096), b""))
posix.write(2, reply[:-1])
posix._exit(reply[-1])
"""
SERVER = """
import ctypes, hashlib, json, marshal, os, pathlib, runpy, signal, socket, sys, typing
ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy
from pxr import Ar, Gf, Plug, Sdf, Tf, Usd, UsdGeom, UsdShade
listener = socket.socket(fileno=int(sys.argv[1]))
while True:
    link = listener.accept()[0]
    sys.argv, environment = marshal.loads(b"".join(iter(lambda: link.recv(4096), b"")))
    if not (child := os.fork()):
        os.environb.clear()
        os.environb.update(environment)
        os.dup2(link.fileno(), 2)
        runpy.run_path(sys.argv[0], run_name="__main__")
    link.sendall(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
    link.close()
"""


@pytest.fixture(scope="session")
def warm_python(tmp_path_factory):
    folder, python = tmp_path_factory.mktemp("warm"), os.environ.get("NEXUS_PYTHON", sys.executable)
    client = folder / "python"
    client.write_text(CLIENT.format(python=python, address=str(folder / "link")))
    client.chmod(0o700)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "link"))
        listener.listen()
        server = subprocess.Popen([python, "-I", "-c", SERVER, str(listener.fileno())], pass_fds=[listener.fileno()])
    yield client
    server.kill()
    server.wait()


@pytest.fixture(scope="module")
def warm_importer(warm_python):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEXUS_PYTHON", str(warm_python))
        yield
