"""The application's hold on one launcher process."""

import fcntl
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec

from reach_sandbox.waiting.blocking import ready
from reach_sandbox.wire.board import Board
from reach_sandbox.wire.messages import Message
from reach_sandbox.wire.packets import packet_pair, send_packet

_PATIENCE_SECONDS = 10.0
_NEEDED = ("reach_sandbox", "msgspec", "psutil", "pyseccomp")
_KEEP_FREED_MEMORY = "glibc.malloc.mmap_threshold=4194304:glibc.malloc.trim_threshold=16777216"
_BOOT = """\
import os, sys
sys.path += [path for path in sys.argv[5:] if path not in sys.path]
from reach_sandbox.launcher.main import main
main(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
os._exit(0)
"""


class LauncherLink:
    def __init__(self, slots: int, idle_seconds: float) -> None:
        self.is_alive = True
        self._owner = os.getpid()
        self._lock = threading.RLock()
        self._root = os.path.realpath(f"{tempfile.gettempdir()}/reach-{os.urandom(8).hex()}")
        self._control, theirs = packet_pair()
        self._control.settimeout(_PATIENCE_SECONDS)
        theirs.setblocking(True)  # whatever default timeout the application has set
        with theirs, tempfile.TemporaryFile() as table:
            self.board = Board(table.fileno(), slots)
            settings = [str(self._owner), self._root, str(slots), str(idle_seconds)]
            self._pid = _spawn(settings, theirs.fileno(), table.fileno())

    def send(self, message: Message, descriptors: Sequence[int] = ()) -> None:
        """A launcher that has died shows on each lease, so that is not reported here."""
        with self._lock:
            try:
                send_packet(self._control, message, descriptors)
            except OSError:
                self.end(patience=0)

    def end(self, patience: float = _PATIENCE_SECONDS) -> None:
        """Have the launcher end every session and exit. If it cannot, do that from here."""
        with self._lock:
            if not self.is_alive or os.getpid() != self._owner:
                return
            self.is_alive = False
            with self._control, suppress(OSError):
                self._control.shutdown(socket.SHUT_WR)
                if not ready([self._control.fileno()], seconds=patience):
                    os.kill(self._pid, signal.SIGKILL)  # its socket is open, so it is still there
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)
            if os.path.exists(self._root):
                self._clean_up_after_it()

    def disown(self) -> None:
        """In a fork of the application: let go, and leave the parent's processes alone."""
        self.is_alive = False
        self._lock = threading.RLock()
        self._control.close()

    def _clean_up_after_it(self) -> None:
        import psutil

        from reach_sandbox.launcher import kinship, scratch

        # The launcher may have died long ago, and a session's number since gone to a stranger.
        # No number is reused while a process bears it, so one old enough vouches for the rest.
        last_used = max(map(abs, self.board.stamps)) - time.monotonic() + time.time()
        for session, groups in kinship.census(set(self.board.sessions) - {0}).items():
            for pid in (pid for pids in groups.values() for pid in pids):
                with suppress(psutil.Error):
                    if psutil.Process(pid).create_time() < last_used + 2:
                        kinship.kill_session(session)
                        break
        scratch.remove_all(self._root)


def _has_stderr() -> bool:
    try:
        return os.get_inheritable(2)  # or else it was closed, and the number reused
    except OSError:
        return False


def _spawn(settings: list[str], control: int, board: int) -> int:
    """Start a fresh interpreter that shares nothing with this one but those two descriptors."""
    origins = (spec.origin for name in _NEEDED if (spec := find_spec(name)) and spec.origin)
    roots = [os.path.dirname(origin.removesuffix("/__init__.py")) for origin in origins]
    environment = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
    # glibc would hand large buffers back to the kernel after each call, and fault them in again.
    environment["GLIBC_TUNABLES"] = _KEEP_FREED_MEMORY
    moved = [fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, 5) for each in (control, board)]
    try:
        return os.posix_spawn(
            sys.executable,
            [sys.executable, "-I", "-X", "utf8", "-c", _BOOT, *settings, *dict.fromkeys(roots)],
            environment,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
                (os.POSIX_SPAWN_DUP2, 2 if _has_stderr() else 1, 2),
                (os.POSIX_SPAWN_DUP2, moved[0], 3),
                (os.POSIX_SPAWN_DUP2, moved[1], 4),
            ],
            setpgroup=0,  # out of reach of the terminal's Ctrl-C
            setsigmask=(),
        )
    finally:
        for each in moved:
            os.close(each)
