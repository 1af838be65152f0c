"""A renderer's end of the render link; see docs/render-link.md. It needs NumPy alone, so it can be copied anywhere."""

import json
import os
import socket
import struct
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

VERSION = 1
PREFIX = struct.Struct("<4sIQ")
MAGIC = b"NXRL"

Head = dict[str, Any]


class CannotRenderError(Exception):
    """Fails the run with its text, which should say what to do."""


class Request(NamedTuple):
    sensor: Head  # its entry in the setup, where a lidar's `rays` has become an array
    time: float  # s
    placings: NDArray[np.float64]  # [moment, 1 + body, 7]: the sensor, then each body
    coldest: float  # K
    hottest: float


Render = Callable[[Request], Mapping[str, ArrayLike]]


def matrix(placing: NDArray[np.float64]) -> NDArray[np.float64]:
    """4 x 4, on column vectors."""
    x, y, z, w = placing[3:] / np.linalg.norm(placing[3:])
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    made = np.eye(4)
    made[:3, :3] += 2 * w * cross + 2 * cross @ cross
    made[:3, 3] = placing[:3]
    return made


def send(link: socket.socket, head: Head, body: bytes = b"") -> None:
    text = json.dumps(head).encode()
    link.sendall(PREFIX.pack(MAGIC, len(text), len(body)) + text + body)


def receive(stream: BinaryIO) -> tuple[Head, bytes]:
    def read(size: int) -> bytes:
        if len(got := stream.read(size)) < size:
            raise EOFError
        return got

    _, head_size, body_size = PREFIX.unpack(read(PREFIX.size))
    return json.loads(read(head_size)), read(body_size)


def packed(sensor: Head, channels: Mapping[str, ArrayLike]) -> bytes:
    arrays = [np.asarray(channels[form["name"]], "<" + form["type"]) for form in sensor["channels"]]
    for form, array in zip(sensor["channels"], arrays, strict=True):
        if list(array.shape) != form["shape"]:
            raise CannotRenderError(
                f"{sensor['prim']}: its {form['name']} is {list(array.shape)}; give {form['shape']}"
            )
    return b"".join(array.tobytes() for array in arrays)


def answer(link: socket.socket, stream: BinaryIO, load: Callable[[Head], Render], name: str) -> None:
    setup, body = receive(stream)
    rays = np.frombuffer(body, "<f4").reshape(-1, 7)
    for sensor in setup["sensors"]:
        sensor["rays"], rays = np.split(rays, [sensor["rays"]])
    render = load(setup)
    send(link, {"type": "ready", "name": name})
    while True:
        head, body = receive(stream)
        sensor, placings = setup["sensors"][head["sensor"]], np.frombuffer(body, "<f8").reshape(head["moments"], -1, 7)
        channels = render(Request(sensor, head["time"], placings, head["coldest"], head["hottest"]))
        send(link, {"type": "frame", "id": head["id"]}, packed(sensor, channels))


def serve(load: Callable[[Head], Render], name: str = "") -> None:
    """Returns when the run ends. `load` gets the setup, and gives the function that renders a frame's channels."""
    port, key = int(os.environ["NEXUS_RENDER_PORT"]), os.environ["NEXUS_RENDER_KEY"]
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as stream:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            send(link, {"type": "hello", "version": VERSION, "key": key})
            answer(link, cast(BinaryIO, stream), load, name)
        except (EOFError, ConnectionError):
            return
        except CannotRenderError as error:
            send(link, {"type": "error", "message": str(error)})
            stream.read()  # so that the run tells this, and not of an exit
