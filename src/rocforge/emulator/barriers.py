"""The state of split barriers. A wave signals one, and may wait for it much later."""

from dataclasses import dataclass, field


@dataclass
class Rendezvous:
    """A barrier that needs every member who has not left. The n-th wait needs n signals of each."""

    signals: dict[int, int] = field(default_factory=dict)

    def join(self, member: int) -> None:
        self.signals[member] = 0

    def leave(self, member: int) -> None:
        del self.signals[member]

    def signal(self, member: int) -> bool:
        """Whether this is the first signal of its round."""
        is_first = self.signals[member] == max(self.signals.values())
        self.signals[member] += 1
        return is_first

    @property
    def rounds(self) -> int:
        return min(self.signals.values())


@dataclass
class NamedBarrier:
    """A barrier that needs a number of signals, and then releases the waves that have joined it."""

    members: int = 0
    signals: int = 0
    joined: set[int] = field(default_factory=set)
    released: set[int] = field(default_factory=set)

    def signal(self) -> bool:
        """Whether this is the first signal of its round."""
        is_first = self.signals == 0
        self.signals += 1
        self._release_if_complete()
        return is_first

    def leave(self) -> None:
        self.members = max(self.members - 1, 0)
        self._release_if_complete()

    def _release_if_complete(self) -> None:
        if self.signals >= self.members > 0:
            self.signals = 0
            self.released |= self.joined
