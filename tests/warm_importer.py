"""Runs the importer in forks of one process that has loaded it and OpenUSD, which is most of an import's time.

Every test gets it, unless it sets NEXUS_PYTHON itself. PYTEST_DONT_REWRITE
"""

import os
import shlex
import socket
import subprocess
import sys

import pytest

PYTHON = os.environ.get("NEXUS_PYTHON", sys.executable)
# It stands in for NEXUS_PYTHON.
SWITCH = """#!/bin/sh
case $2 in */importer/__main__.py) exec {python} -IS {client} "$@";; esac
exec {python} "$@"
"""
# It gets back the importer's stderr and then its exit status.
CLIENT = """import _socket, marshal, posix, sys
link = _socket.socket(_socket.AF_UNIX)
link.connect({address!r})
link.sendall(marshal.dumps((sys.argv[2:], posix.environ, posix.getcwd())))
link.shutdown(_socket.SHUT_WR)
reply = b"".join(iter(lambda: link.recv(4096), b""))
posix.write(2, reply[:-1])
posix._exit(reply[-1])
"""
SERVER = """
import ctypes, gc, marshal, os, pathlib, runpy, signal, socket, sys, types
ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
os.environ["OPENBLAS_NUM_THREADS"] = "1"
from pxr import Usd, Work
Work.SetConcurrencyLimit(1)  # a fork keeps no threads
sys.modules["nexus_uav"] = types.ModuleType("nexus_uav")
sys.modules["nexus_uav"].__path__ = [sys.argv[2]]
from nexus_uav.importer import convert, visuals
convert.register_schemas(pathlib.Path(sys.argv[2]))
Usd.Stage.CreateInMemory().DefinePrim("/first", "Cube")
gc.freeze()
listener = socket.socket(fileno=int(sys.argv[1]))
while True:
    link = listener.accept()[0]
    sys.argv, environment, folder = marshal.loads(b"".join(iter(lambda: link.recv(4096), b"")))
    if not (child := os.fork()):
        os.environb.clear()
        os.environb.update(environment)
        os.chdir(folder)
        os.dup2(link.fileno(), 2)
        runpy.run_path(sys.argv[0], run_name="__main__")
    link.sendall(bytes([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256]))
    link.close()
"""


@pytest.fixture(scope="session", autouse=True)
def warm_importer(tmp_path_factory, nexus):
    folder = tmp_path_factory.mktemp("warm")
    switch, client = folder / "python", folder / "client.py"
    switch.write_text(SWITCH.format(python=shlex.quote(PYTHON), client=shlex.quote(str(client))))
    switch.chmod(0o700)
    client.write_text(CLIENT.format(address=str(folder / "link")))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / "link"))
        listener.listen()
        command = [PYTHON, "-I", "-c", SERVER, str(listener.fileno()), nexus("config").stdout.strip()]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEXUS_PYTHON", str(switch))
        yield
    server.kill()
    server.wait()
