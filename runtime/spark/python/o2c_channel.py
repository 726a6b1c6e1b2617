"""The socket to the program, whose side of it is in session.h and spread.h."""

import enum
import socket
import struct

HEAD = struct.Struct("QQ")
PAGE = 4096


class Kind(enum.IntEnum):
    PATCH = 0
    PARTIALS = 1
    OUTPUT = 2
    READ = 3
    DONE = 4
    FAILED = 5
    ABSENT = 6


class Fault(Exception):
    """A failure whose text is meant for the user."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._incoming = connection.makefile("rb")

    def send(self, kind: int, payload: bytes = b"") -> None:
        self._connection.sendall(HEAD.pack(kind, len(payload)) + payload)

    def number(self) -> int:
        return int(struct.unpack("Q", self._take(8))[0])

    def blob(self) -> bytes:
        return self._take(self.number())

    def text(self) -> str:
        return self.blob().decode(errors="replace")

    def read(self, begin: int, end: int) -> bytes:
        """A stretch of device memory."""
        self.send(Kind.READ, HEAD.pack(begin, end))
        return self._take(end - begin)

    def _take(self, length: int) -> bytes:
        data = self._incoming.read(length)
        if len(data) < length:
            raise EOFError
        return data
