"""The launcher's start and end."""

import os
import resource
import signal
import socket
import sys
from contextlib import suppress

from reach_sandbox.confinement import landlock, linux, seccomp
from reach_sandbox.inside.process import keep_only
from reach_sandbox.launcher import scratch
from reach_sandbox.launcher.loop import STOP_SIGNALS, Launcher
from reach_sandbox.wire.board import Board

CONTROL, BOARD = 3, 4  # the descriptors that it is started with


def main(application: int, root: str, slots: int, idle_seconds: float) -> None:
    keep_only([CONTROL, BOARD])
    os.chdir("/")
    # A service manager signals every process at once. This one stays to clean up.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    sys.stdout.reconfigure(line_buffering=True, errors="replace")  # type: ignore[union-attr]
    linux.adopt_orphans()
    with suppress(OSError, RuntimeError, ImportError):  # a template reports it, if it matters
        seccomp.filters(False, landlock.version())
    board = Board(BOARD, slots)
    os.close(BOARD)
    os.mkdir(root, 0o700)
    try:
        Launcher(socket.socket(fileno=CONTROL), board, root, idle_seconds).run(application)
    finally:
        scratch.remove_all(root)
