"""Carries a container's output to ours as it comes and, for a shell, our input to it."""

import contextlib
import os
import signal
import socket
import sys
import termios
import threading
import tty
from collections.abc import Callable
from typing import Any

import docker
from docker.utils.socket import STDOUT, frames_iter


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


class Attachment(contextlib.ExitStack):
    """Made before the container starts, so that no output is missed."""

    def __init__(self, api: docker.APIClient, name: str, with_input: bool, terminal: bool) -> None:
        super().__init__()
        self._api, self._name, self._with_input, self._terminal = api, name, with_input, terminal
        wanted = {"stream": 1, "stdout": 1, "stderr": 1, "stdin": int(with_input)}
        self._stream: Any = api.attach_socket(name, params=wanted)
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        self._socket.settimeout(None)
        self.callback(self._stream._response.close)
        self.callback(self._shut, socket.SHUT_RDWR)

    def relay(self, seconds: float | None, on_stdout: Callable[[bytes], object] | None) -> bool:
        """Returns at the end of the output, or with False once the time is up."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._shut(socket.SHUT_RDWR)

        if seconds:
            timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), expire)
            self.callback(timer.cancel)
            timer.start()
        if self._terminal:
            self._share_terminal()
        if self._with_input:
            threading.Thread(target=self._send_input, daemon=True).start()
        for channel, data in frames_iter(self._stream, self._terminal):  # type: ignore[no-untyped-call]
            if channel == STDOUT and on_stdout:
                on_stdout(data)
            else:
                target = sys.stdout if channel == STDOUT else sys.stderr
                target.flush()
                target.buffer.write(data)
                target.buffer.flush()
        return not expired.is_set()

    def _send_input(self) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, 1 << 16):
                self._socket.sendall(data)
        self._shut(socket.SHUT_WR)

    def _share_terminal(self) -> None:
        """Keys such as Ctrl-C then act in the container, which also follows the window's size."""

        def resize(*_: object) -> None:
            columns, lines = os.get_terminal_size(1)
            with contextlib.suppress(OSError):  # it may have ended already
                self._api.resize(self._name, height=lines, width=columns)

        self.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))
        tty.setraw(0, termios.TCSANOW)
        self.callback(signal.signal, signal.SIGWINCH, signal.signal(signal.SIGWINCH, resize))
        resize()

    def _shut(self, direction: int) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(direction)
