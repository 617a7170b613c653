"""A limit on calls at once, with a first-come queue."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable


class Gate:
    def __init__(self) -> None:
        self._holders: set[Hashable] = set()
        self._queue: OrderedDict[Hashable, Callable[[], None]] = OrderedDict()
        self._limit = 0
        self._lock = threading.RLock()

    def enter(self, call: Hashable, limit: int, on_turn: Callable[[], None] | None = None) -> bool:
        """Take a place if one is free. If not, and given `on_turn`, queue for one."""
        with self._lock:
            self._limit = limit
            if len(self._holders) < limit and not self._queue:
                self._holders.add(call)
                return True
            if on_turn:
                self._queue[call] = on_turn
            return False

    def leave(self, call: Hashable) -> None:
        """Give up a place, or a place in the queue. Doing so twice is harmless."""
        with self._lock:
            self._holders.discard(call)
            if self._queue:
                self._queue.pop(call, None)
                while self._queue and len(self._holders) < self._limit:
                    successor, on_turn = self._queue.popitem(last=False)
                    self._holders.add(successor)
                    on_turn()
