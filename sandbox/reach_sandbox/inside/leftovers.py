"""What one call could leave for the next: undo it, or have the worker retired."""

import _thread
import os
import sys
import time
import traceback
from itertools import islice
from types import FrameType
from typing import TYPE_CHECKING

from reach_sandbox.wire.messages import Grants

if TYPE_CHECKING:
    import asyncio

_IN_EXECUTOR = ("concurrent.futures.thread", "_worker")
_IN_ANYIO = [("queue", "get"), ("anyio._backends._asyncio", "run")]


class Leftovers:
    """Whatever exists when this is made belongs to the handler's module or its setup."""

    def __init__(self, grants: Grants, runner: asyncio.Runner | None) -> None:
        self.may_fork = grants.subprocess or not grants.enforce
        self._watch_children = self.may_fork and not _has_children()
        self._folder = os.open(".", os.O_PATH | os.O_CLOEXEC)
        self._variables: dict[bytes, bytes] = os.environb._data  # type: ignore[attr-defined]
        self._saved_variables = self._variables.copy()
        self._threads = set(sys._current_frames())
        self._thread_count = _thread._count()
        self._tasks = _tasks(runner) if runner else set()

    def undo(self) -> None:
        os.fchdir(self._folder)
        if self._variables != self._saved_variables:
            os.environb.clear()
            os.environb.update(self._saved_variables)

    def are_running(self, runner: asyncio.Runner | None) -> bool:
        return (
            (_thread._count() > self._thread_count and self._threads_stay_busy())
            or (runner is not None and not _tasks(runner) <= self._tasks)
            or (self._watch_children and _has_children())
        )

    def _threads_stay_busy(self) -> bool:
        """Threads parked in an executor, as asyncio.to_thread leaves them, do not count."""
        for _ in range(5):
            if all(
                thread in self._threads or _is_parked(frame)
                for thread, frame in sys._current_frames().items()
            ):
                return False
            time.sleep(0.001)  # one may be just finishing
        return True


def _is_parked(innermost: FrameType) -> bool:
    stack = [
        (frame.f_globals.get("__name__"), frame.f_code.co_name)
        for frame, _ in islice(traceback.walk_stack(innermost), 3)
    ]
    return stack[0] == _IN_EXECUTOR or stack[1:] == _IN_ANYIO


def _tasks(runner: asyncio.Runner) -> set[object]:
    tasks: set[object] = sys.modules["asyncio"].all_tasks(runner.get_loop())
    return tasks


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
