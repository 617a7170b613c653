"""Run steps on the calling thread."""

import math
import os
import select
from collections.abc import Iterable

from reach_sandbox.waiting.steps import POLL_SECONDS, Steps, Wait, suspended

_PATIENCE_SECONDS = 1.0


def run_blocking[T](steps: Steps[T]) -> T:
    try:
        wait = next(steps)
        while True:
            try:
                _block(wait)
            except BaseException as interruption:
                wait = steps.throw(interruption)
            else:
                wait = next(steps)
    except StopIteration as finished:
        value: T = finished.value
        return value
    except BaseException:
        steps.close()  # in case it was this loop that was interrupted
        raise


def ready(readable: Iterable[int], writable: Iterable[int] = (), seconds: float = 0) -> set[int]:
    poller = select.poll()
    events = dict.fromkeys(readable, select.POLLIN)
    for descriptor in writable:
        events[descriptor] = events.get(descriptor, 0) | select.POLLOUT
    for descriptor, mask in events.items():
        poller.register(descriptor, mask)
    # poll() rounds up to whole milliseconds, and the kernel lets long sleeps run 0.1% over.
    return {descriptor for descriptor, _ in poller.poll(seconds * 998)}


def _block(wait: Wait) -> None:
    if not wait.signals:
        ready(wait.readable, wait.writable, wait.seconds_left())
        return
    may_be_stuck = suspended.calls and wait.deadline == math.inf
    seconds = _PATIENCE_SECONDS if may_be_stuck else wait.seconds_left()
    try:
        bell, rope = os.pipe()
    except OSError:
        ready(wait.readable, wait.writable, min(seconds, POLL_SECONDS))
        return
    try:
        with wait.listening(lambda: os.write(rope, b"!")):
            if not ready((bell, *wait.readable), wait.writable, seconds) and may_be_stuck:
                for signal in wait.signals:
                    signal.is_hopeless = True
    finally:
        os.close(bell)
        os.close(rope)
