"""Forks a worker for each process that uses HIP. It runs in the emulation's folder.

The emulator is imported for the first of them, so a command that uses no GPU pays for none.
"""

import contextlib
import os
import select
import signal
import socket
import sys
import traceback
from pathlib import Path


def main(listener: socket.socket) -> None:
    """Serves until its input ends. Exits 1 if the journal may be incomplete."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # threads and fork do not mix
    endings: list[int] = []
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            _fork_worker(listener, connection)
        endings += _reap(os.WNOHANG)
    listener.close()
    endings += _reap(0)
    sys.exit(any(endings))


def _fork_worker(listener: socket.socket, connection: socket.socket) -> None:
    from rocforge.devices.drop_in import worker

    if os.fork():
        return
    try:
        listener.close()
        worker.serve(connection, Path.cwd())
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _reap(options: int) -> list[int]:
    """The statuses of the workers that have ended."""
    statuses = []
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, options))[0]:
            statuses.append(ended[1])
            if os.WIFSIGNALED(ended[1]):
                cause = signal.strsignal(os.WTERMSIG(ended[1]))
                print(f"rocforge: an emulator's process has died: {cause}", file=sys.stderr)
    return statuses


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
