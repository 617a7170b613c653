"""Find and signal a tool's processes. A pid is only signalled after its session is checked."""

import os
import signal
from collections import defaultdict
from collections.abc import Container
from contextlib import suppress

import psutil

type Groups = dict[int, list[int]]  # pids, by process group


def census(sessions: Container[int]) -> dict[int, Groups]:
    found: dict[int, Groups] = defaultdict(lambda: defaultdict(list))
    for pid in psutil.pids():
        try:
            if (session := os.getsid(pid)) in sessions:
                found[session][os.getpgid(pid)].append(pid)
        except OSError:
            continue
    return found


def kill_group(session: int, group: int) -> bool:
    """Whether the group had anyone left in it. Its number may be a template's lie."""
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    try:
        ours = os.getsid(group) == session
    except OSError:  # the leader has gone
        ours = group in census({session})[session]
    if ours:
        _kill(group)
    return ours


def kill_session(session: int) -> bool:
    """Whether the session had anyone left in it."""
    groups = census({session})[session]
    for group in groups:
        _kill(group)
    return bool(groups)


def _kill(group: int) -> None:
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
