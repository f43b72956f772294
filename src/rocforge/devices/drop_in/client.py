"""The user's process, as its worker sees it: it makes calls, and serves requests meanwhile."""

import enum
import socket
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

NAME_BYTES, CALL_WORDS = 96, 16

Request = enum.IntEnum(
    "Request",
    "RETURN READ READ_TEXT WRITE FLIP_BITS PRINT MAP UNMAP CALL FIND_FUNCTION NAME_CALLER "
    "NAME_TEST",
)

_CALL = struct.Struct(f"<{NAME_BYTES}sQ8x{CALL_WORDS}Q")
_MESSAGE = struct.Struct("<5Q")
_MAP_FAILED = 2**64 - 1
# So many requests fit into a socket whose reader is busy answering.
_BATCH = 256


class Call(NamedTuple):
    name: str
    thread: int
    words: Sequence[int]


class Client:
    """Raises `ConnectionError` once the process has gone."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def next_call(self) -> Call:
        name, thread, *words = _CALL.unpack(self._receive(_CALL.size))
        return Call(name.rstrip(b"\0").decode(), thread, words)

    def finish_call(self, result: int) -> None:
        self._ask(Request.RETURN, result % 2**64)

    def read(self, address: int, size: int) -> bytes:
        self._ask(Request.READ, address, size)
        return self._receive(size)

    def read_into(self, address: int, data: memoryview) -> None:
        self._ask(Request.READ, address, data.nbytes)
        self._receive_into(data)

    def read_each(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """Reads many addresses and sizes, without waiting for each."""
        values = []
        for start in range(0, len(ranges), _BATCH):
            batch = ranges[start : start + _BATCH]
            self._connection.sendall(b"".join(_message(Request.READ, *each) for each in batch))
            values += [self._receive(size) for _, size in batch]
        return values

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def read_text(self, address: int) -> str:
        self._ask(Request.READ_TEXT, address)
        return self._receive_text()

    def write(self, address: int, data: bytes | memoryview) -> None:
        self._ask(Request.WRITE, address, len(data))
        self._connection.sendall(data)

    def flip_bits(self, address: int, flips: memoryview) -> None:
        self._ask(Request.FLIP_BITS, address, len(flips))
        self._connection.sendall(flips)

    def print(self, text: str, is_error: bool) -> None:
        data = text.encode(errors="surrogateescape")
        self._connection.sendall(_message(Request.PRINT, is_error, len(data)) + data)

    def map(self, size: int) -> int:
        """Gives the process new pages of zeros. Raises `MemoryError` if it has no room."""
        self._ask(Request.MAP, min(size, 2**63))
        if (address := self._receive_word()) == _MAP_FAILED:
            raise MemoryError
        return address

    def unmap(self, address: int, size: int) -> None:
        self._ask(Request.UNMAP, address, size)

    def call(self, function: int, *arguments: int) -> None:
        self._ask(Request.CALL, function, *arguments)
        self._receive_word()

    def find_function(self, name: int) -> int:
        """The address of the library's function whose name is at this address, or 0."""
        self._ask(Request.FIND_FUNCTION, name)
        return self._receive_word()

    def caller(self) -> str:
        """The function that has made the current call, if its library exports it."""
        self._ask(Request.NAME_CALLER)
        return self._receive_text()

    def current_test(self) -> str:
        """The pytest test that the process, or the one that started it, is running."""
        self._ask(Request.NAME_TEST)
        return self._receive_text().rpartition(" (")[0]

    def working_directory(self) -> Path:
        credentials = self._connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        return Path(f"/proc/{struct.unpack('3i', credentials)[0]}/cwd")

    def _ask(self, request: Request, *words: int) -> None:
        self._connection.sendall(_message(request, *words))

    def _receive_word(self) -> int:
        return int.from_bytes(self._receive(8), "little")

    def _receive_text(self) -> str:
        return self._receive(self._receive_word()).decode(errors="surrogateescape")

    def _receive(self, size: int) -> bytes:
        data = bytearray(size)
        self._receive_into(memoryview(data))
        return bytes(data)

    def _receive_into(self, data: memoryview) -> None:
        while data.nbytes:
            if not (count := self._connection.recv_into(data)):
                raise ConnectionResetError
            data = data[count:]


def _message(request: Request, *words: int) -> bytes:
    return _MESSAGE.pack(request, *words, *[0] * (4 - len(words)))
