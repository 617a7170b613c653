"""Watch briefly for an answer before sleeping, for as long as that pays.

Waking a sleeping core costs several times a whole warm call. A spin that finds nothing, or that
loses its core to other work, is followed by ever more waits without one.
"""

from collections.abc import Callable
from time import monotonic

_SPIN_SECONDS = 200e-6
_TIGHT_SECONDS = 30e-6
_TIGHT_LOOKS = (None,) * 1000  # about that long
_LOST_CORE_SECONDS = 1e-3
_MAX_SKIPS = 64


class Spinner:
    def __init__(
        self, inbox: memoryview, poll: Callable[[], object], give_way: Callable[[], object]
    ) -> None:
        self.skips = 0  # how many waits are to go without a spin
        self._inbox = inbox
        self._poll = poll
        self._give_way = give_way
        self._penalty = 0
        self._is_tight = False

    def spin(self) -> bool:
        """Whether there is mail, or `poll` found something."""
        inbox = self._inbox
        if self._is_tight:  # the peer has a core of its own and is quick: make no system call
            for _ in _TIGHT_LOOKS:
                if inbox[0] > 0:
                    return True
        elif self.skips:
            self.skips -= 1
            return False
        started = monotonic()
        while True:
            self._give_way()
            found = inbox[0] > 0 or bool(self._poll())
            waited = monotonic() - started
            if found and waited < _LOST_CORE_SECONDS:
                self._is_tight = waited < _TIGHT_SECONDS
                self._penalty >>= 1
                return True
            if waited > _SPIN_SECONDS:
                self._is_tight = False
                self.skips = self._penalty
                self._penalty = min(2 * self._penalty + 1, _MAX_SKIPS)
                return found
