"""Logic that waits is written once, as a generator of Waits.

A driver may resume it early, so it rechecks what it was waiting for. When its caller is
interrupted, the exception is thrown in; it may then wait again, briefly, to clean up.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import NamedTuple


class Signal:
    """A one-time event that any thread may set, and any driver can wait for."""

    def __init__(self) -> None:
        self.is_set = False
        self.is_hopeless = False  # whoever would set it is held up by one who waits for it
        self._listeners: list[Callable[[], object]] = []
        self._lock = threading.RLock()

    @property
    def is_settled(self) -> bool:
        return self.is_set or self.is_hopeless

    def set(self) -> None:
        with self._lock:
            self.is_set = True
            while self._listeners:
                self._listeners.pop()()

    @contextmanager
    def calling(self, listener: Callable[[], object]) -> Iterator[None]:
        """Have `listener` called when this is set, but never after the block has ended."""
        with self._lock:
            self._listeners.append(listener)
            if self.is_set:
                self.set()
        try:
            yield
        finally:
            with self._lock:
                if listener in self._listeners:
                    self._listeners.remove(listener)


class Wait(NamedTuple):
    """Ends at the deadline (on the monotonic clock), or when any of the rest is ready."""

    deadline: float
    readable: tuple[int, ...] = ()
    writable: tuple[int, ...] = ()
    signals: tuple[Signal, ...] = ()

    def seconds_left(self) -> float:
        return min(max(self.deadline - monotonic(), 0), 3600)

    def listening(self, listener: Callable[[], object]) -> ExitStack:
        stack = ExitStack()
        for signal in self.signals:
            stack.enter_context(signal.calling(listener))
        return stack


class _Suspended(threading.local):
    calls = 0  # async ones, which cannot go on while this thread blocks


suspended = _Suspended()
POLL_SECONDS = 0.005  # how a driver waits when it has no descriptor to spare

type Steps[T] = Generator[Wait, None, T]


def sleep(seconds: float) -> Steps[None]:
    deadline = monotonic() + seconds
    while monotonic() < deadline:
        yield Wait(deadline)


def wait_for(signal: Signal, deadline: float) -> Steps[bool]:
    while not signal.is_settled and monotonic() < deadline:
        yield Wait(deadline, signals=(signal,))
    return signal.is_set
