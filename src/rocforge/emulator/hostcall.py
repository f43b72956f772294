"""The host's side of device `printf` and asserts, as ROCm's device library speaks it.

A wave takes a packet from a stack, fills it, puts it on another stack and sends an interrupt.
"""

import re
import struct
from collections.abc import Callable, Iterator

import numpy as np

from rocforge.emulator.memory import GlobalMemory
from rocforge.gpu.faults import unsupported

# s_sendmsg sendmsg(MSG_INTERRUPT), on gfx1250 and on gfx950.
INTERRUPTS = (struct.pack("<I", 0xBFB60001), struct.pack("<I", 0xBF900001))

_PACKETS = 8192  # more than there can be waves at once
# The layout, in qwords. A header has the next packet, the active lanes, and service and control.
_READY_STACK, _SIGNAL, _HEADERS = 4, 8, 16
_PAYLOADS = _HEADERS + 3 * _PACKETS
_PRINTF = 2
_BEGINS, _ENDS = 1, 2
_CONVERSION = re.compile(rb"%([-+ #0]*)(\*|\d*)(\.\*|\.\d*)?(hh|h|ll|l|j|z|t|L)?([a-zA-Z%])")
_INTEGER_BITS = {b"hh": 8, b"h": 16, None: 32}


class Hostcalls:
    """`output` gets each message, and whether it is for stderr."""

    def __init__(self, memory: GlobalMemory, output: Callable[[str, bool], None]) -> None:
        self._words = words = np.zeros(_PAYLOADS + 512 * _PACKETS, np.uint64)
        self.address = base = memory.allocate("the printf buffer", words.view(np.uint8))
        memory.leave_unchecked(base)
        self._headers = words[_HEADERS:_PAYLOADS].reshape(-1, 3)
        self._payloads = words[_PAYLOADS:].reshape(_PACKETS, 64, 8)
        # A stack holds an index under a tag, and is empty when it is 0.
        self._headers[:-1, 0] = np.arange(1, _PACKETS)
        words[:6] = (
            *(base + 8 * n for n in (_HEADERS, _PAYLOADS, _SIGNAL)),
            _PACKETS,
            0,
            _PACKETS - 1,
        )
        words[_SIGNAL + 2] = base + 8 * (_SIGNAL + 4)  # without a mailbox, no interrupt is sent
        self._messages: dict[int, bytes] = {}
        self._count = 0
        self._output = output
        self.last_error = ""

    def serve(self) -> None:
        ready: list[int] = []
        top, self._words[_READY_STACK] = int(self._words[_READY_STACK]), 0
        while top and len(ready) < _PACKETS:
            ready.append(top % _PACKETS)
            top = int(self._headers[ready[-1], 0])
        for packet in reversed(ready):
            _, active, request = self._headers[packet].tolist()
            if (service := request & 0xFFFFFFFF) != _PRINTF:
                raise unsupported(f"the host's service {service}, such as malloc needs")
            for lane in range(64):
                if active >> lane & 1:
                    self._append(packet, lane)
            self._headers[packet, 2] = service

    def _append(self, packet: int, lane: int) -> None:
        """The first qword has the message's number, its length in qwords, and where it stands."""
        payload = self._payloads[packet, lane]
        about = int(payload[0])
        self._count += about & _BEGINS
        number = self._count if about & _BEGINS else about >> 8
        message = self._messages.pop(number, b"") + payload[1 : 1 + (about >> 5 & 7)].tobytes()
        payload[0] = number << 8 | about & 0xFF & ~_BEGINS
        if not about & _ENDS:
            self._messages[number] = message
        elif message:
            text, is_error = format_message(message[8:]), bool(message[0] & 1)
            self.last_error = text.strip() if is_error else self.last_error
            self._output(text, is_error)


def format_message(data: bytes) -> str:
    """A format and then its arguments, each a whole number of qwords."""
    qwords = (data[start : start + 8] for start in range(0, len(data), 8))

    def convert(match: re.Match[bytes]) -> bytes:
        flags, width, precision, size, letter = match.groups()
        if letter == b"%":
            return letter
        shape = re.sub(
            rb"\*", lambda _: b"%d" % _integer(qwords, 32, True), width + (precision or b"")
        )
        value: bytes | float
        if letter == b"s":
            value = _string(qwords)
        elif letter in b"fFeEgGaA":
            (value,) = struct.unpack("<d", next(qwords, bytes(8)))
            if letter in b"aA":
                return float(value).hex().encode()
        elif letter in b"diuoxXc":
            bits = 8 if letter == b"c" else _INTEGER_BITS.get(size, 64)
            value = _integer(qwords, bits, is_signed=letter in b"di")
        else:
            return b"%#x" % _integer(qwords, 64, False)
        return (b"%" + flags + shape[:8] + letter) % value

    return _CONVERSION.sub(convert, _string(qwords)).decode(errors="replace")


def _integer(qwords: Iterator[bytes], bits: int, is_signed: bool) -> int:
    return int.from_bytes(next(qwords, b"")[: bits // 8], "little", signed=is_signed)


def _string(qwords: Iterator[bytes]) -> bytes:
    text = b""
    while b"\0" not in text:
        text += next(qwords, b"\0")
    return text.partition(b"\0")[0]
