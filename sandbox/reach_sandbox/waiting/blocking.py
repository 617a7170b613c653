"""Run steps on the calling thread."""

import os
import select
from collections.abc import Iterable

from reach_sandbox.waiting.steps import Steps, Wait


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
    bell, rope = os.pipe()
    try:
        with wait.listening(lambda: os.write(rope, b"!")):
            ready((bell, *wait.readable), wait.writable, wait.seconds_left())
    finally:
        os.close(bell)
        os.close(rope)
