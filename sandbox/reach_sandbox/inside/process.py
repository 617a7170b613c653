"""The housekeeping of a process that forks, or has just been forked."""

import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


@contextmanager
def own_life() -> Iterator[None]:
    """For a fork: never return into the parent's code, and run none of its exit handlers."""
    try:
        yield
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(1)


def print_to(output: int) -> None:
    os.dup2(output, 1)
    os.dup2(output, 2)


def keep_only(descriptors: list[int]) -> None:
    """Close whatever else was inherited, the standard streams apart."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor > 2 and descriptor not in descriptors:
            with suppress(OSError):  # the listing's own
                os.close(descriptor)


def ring_on_child_exit() -> tuple[int, int]:
    """A pipe that becomes readable when a child ends. Pass its first end to `reap`."""
    bell, rope = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(rope, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return bell, rope


def stop_ringing() -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def reap(bell: int) -> Iterator[tuple[int, int]]:
    """The pid and exit code of each child that has ended."""
    os.read(bell, 4096)
    with suppress(ChildProcessError):
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            yield child[0], os.waitstatus_to_exitcode(child[1])


def move_into(scratch: str) -> None:
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = scratch
    if tempfile := sys.modules.get("tempfile"):
        tempfile.tempdir = scratch  # type: ignore[attr-defined]


def survive_group_signals() -> None:
    """A child cannot leave the worker's group, so one that signals its own would end the worker."""

    def handle_with(action: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, action)

    handle_with(lambda *_: None)  # unlike SIG_IGN, this is not passed on to a program
    os.register_at_fork(after_in_child=lambda: handle_with(signal.SIG_DFL))
