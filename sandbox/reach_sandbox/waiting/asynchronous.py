"""Run steps in the calling task, on asyncio or trio."""

import select
import threading
from asyncio import _get_running_loop  # None under trio
from contextlib import suppress
from time import monotonic
from typing import Any

import anyio
import anyio.lowlevel

from reach_sandbox.waiting.steps import POLL_SECONDS, Steps, Wait, suspended

# Warm calls finish without ever waiting, so a run of them yields to the loop this often.
_TURN_SECONDS = 1e-3


class _Turn(threading.local):
    """When this thread's loop is next owed a turn, and anyio's slow look-ups, kept until then."""

    state: tuple[float, object, Any] = (0, None, None)

    def begin(self) -> None:
        check = anyio.lowlevel.current_token().backend_class.checkpoint_if_cancelled
        self.state = monotonic() + _TURN_SECONDS, _get_running_loop(), check


_turn = _Turn()


async def run_async[T](steps: Steps[T]) -> T:
    ends, loop, check_cancelled = _turn.state
    if monotonic() < ends and loop is _get_running_loop():
        await check_cancelled()
    else:
        await anyio.lowlevel.checkpoint()
        _turn.begin()
    cleaning_up = False
    try:
        wait = next(steps)
        while True:
            try:
                await _suspend(wait, shield=cleaning_up)
            except GeneratorExit:
                steps.close()
                raise
            except BaseException as interruption:
                cleaning_up = True
                wait = steps.throw(interruption)
            else:
                _turn.begin()
                wait = next(steps)
    except StopIteration as finished:
        value: T = finished.value
        return value


async def _suspend(wait: Wait, shield: bool) -> None:
    scope = anyio.move_on_after(wait.seconds_left() * 0.998, shield=shield)
    loop = anyio.lowlevel.current_token().native_token
    call_soon = getattr(loop, "call_soon_threadsafe", None) or loop.run_sync_soon  # type: ignore[attr-defined]

    def wake() -> None:
        with suppress(RuntimeError):  # that loop has closed
            call_soon(scope.cancel)

    suspended.calls += 1
    try:
        with scope, wait.listening(wake):
            await (_until_ready(wait) if wait.readable or wait.writable else anyio.sleep_forever())
    finally:
        suspended.calls -= 1


async def _until_ready(wait: Wait) -> None:
    """One epoll descriptor stands for all of them, which spares a task for each."""
    try:
        poller = select.epoll()
    except OSError:
        await anyio.sleep(POLL_SECONDS)
        return
    with poller:
        for descriptor in {*wait.readable, *wait.writable}:
            mask = select.EPOLLIN if descriptor in wait.readable else 0
            poller.register(descriptor, mask | (descriptor in wait.writable) * select.EPOLLOUT)
        await anyio.wait_readable(poller.fileno())
