"""Poll briefly before sleeping, for as long as that pays.

Waking a sleeping core costs several times a whole warm call. A spin that finds nothing, or that
loses its core to other work, is followed by ever more waits without one.
"""

from collections.abc import Callable
from time import monotonic

_SPIN_SECONDS = 150e-6
_LOST_CORE_SECONDS = 1e-3
_MAX_SKIPS = 64


class Spinner:
    def __init__(self, poll: Callable[[], object], give_way: Callable[[], object]) -> None:
        self._poll = poll
        self._give_way = give_way
        self._skips = 0
        self._penalty = 0

    def spin(self) -> bool:
        """Whether `poll` found something."""
        if self._skips:
            self._skips -= 1
            return False
        poll, give_way = self._poll, self._give_way
        give_up = monotonic() + _SPIN_SECONDS
        while True:
            give_way()
            found = poll()
            late = monotonic() - give_up
            if found and late < _LOST_CORE_SECONDS:
                self._penalty >>= 1
                return True
            if late > 0:
                self._skips = self._penalty
                self._penalty = min(2 * self._penalty + 1, _MAX_SKIPS)
                return bool(found)
