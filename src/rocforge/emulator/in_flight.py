"""A wave's unfinished transfers to and from LDS. Each finishes as late as hardware may."""

import functools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rocforge.emulator.lds import Lds, Reservation

# The counters have six bits, and a wave stalls rather than overflow one.
_MAX_COUNT = 63


@dataclass(eq=False, slots=True)
class Operation:
    """On finishing, it moves its data and then arrives at each of the barrier words."""

    reservation: Reservation | None = None
    move: Callable[[], None] | None = None
    barriers: Sequence[int] = ()


class InFlight:
    """The operations that one counter counts. They finish in the order of their issue."""

    def __init__(self, lds: Lds) -> None:
        self._lds = lds
        self._queue: deque[tuple[Operation, Callable[[], None]]] = deque()

    def __len__(self) -> int:
        return len(self._queue)

    def issue(self, operation: Operation) -> None:
        self.finish(keep=_MAX_COUNT - 1)
        if operation.reservation:
            self._lds.reserve(operation.reservation)
        hasten = functools.partial(self._finish_through, operation)
        for address in set(operation.barriers):
            self._lds.check_range(address, address + 8)
            self._lds.due_arrivals.setdefault(address, []).append(hasten)
        self._queue.append((operation, hasten))

    def finish(self, keep: int = 0) -> None:
        while len(self._queue) > keep:
            self._finish_oldest()

    def _finish_through(self, operation: Operation) -> None:
        while self._finish_oldest() is not operation:
            pass

    def _finish_oldest(self) -> Operation:
        lds = self._lds
        operation, hasten = self._queue.popleft()
        if operation.reservation:
            lds.release(operation.reservation)
        if operation.move:
            operation.move()
        for address in operation.barriers:
            lds.arrive(address)
        for address in set(operation.barriers):
            lds.due_arrivals[address].remove(hasten)
            if not lds.due_arrivals[address]:
                del lds.due_arrivals[address]
        return operation
