"""A client's link to a PX4 that no Sim of this process runs. Sim time is out of reach there, so it keeps wall time."""

import contextlib
import select
import socket
import threading
import time

from .. import _native

PERIOD = 0.005  # s between the client's ticks while nothing comes
LARGEST_DATAGRAM = 65536


def parse_address(conn: str) -> tuple[str, int]:
    scheme, _, rest = conn.partition(":")
    host, _, port = rest.rpartition(":")
    if scheme not in ("udpin", "udp") or not host or not port.isdecimal() or not 0 < int(port) < 65536:
        raise ValueError(f"OffboardClient: {conn!r} is no address to listen on; write udpin:127.0.0.1:14540")
    return host, int(port)


class UdpLink:
    """Listens at an address, and answers whoever spoke last."""

    def __init__(self, address: tuple[str, int], client: _native.Px4Client) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            where = f"udpin:{address[0]}:{address[1]}"
            raise OSError(error.errno, f"{where}: {error.strerror}; close its other client, or name another") from None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._carry, args=(client,), name="nexus offboard link", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._socket.close()

    def _carry(self, client: _native.Px4Client) -> None:
        began, sender = time.monotonic_ns(), None
        while not self._closed.is_set():
            datagram = b""
            frames: list[bytes] = []
            if select.select([self._socket], [], [], PERIOD)[0]:
                datagram, sender = self._socket.recvfrom(LARGEST_DATAGRAM)
            client.exchange(datagram, time.monotonic_ns() - began, frames)
            if sender:
                for frame in frames:
                    with contextlib.suppress(OSError):  # as a lost datagram, which the client sends again
                        self._socket.sendto(frame, sender)
