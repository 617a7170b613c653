"""Decide which processes are past a limit.

It ticks while calls run, and only patrols otherwise. It lives outside the application, so that a
thread which holds the GIL there cannot delay it.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from time import monotonic, process_time

import psutil

from reach_sandbox.launcher.kinship import Groups, census
from reach_sandbox.launcher.records import Member, Session
from reach_sandbox.wire.board import Board
from reach_sandbox.wire.messages import MEGABYTE, Reason

TICK_SECONDS = 0.02
PATROL_SECONDS = 1.0
_LINGER_SECONDS = 0.1  # so that a run of calls need not wake it for each
_PATROL_SHARE = 0.002  # of one core, however many processes there are
_DEADLINE_GRACE = 0.1  # the caller acts at the deadline; this is for one that cannot
_IDLE_GRACE = 1.0  # the application stops using an idle worker this long before it is ended
_IDLE_CPU_SECONDS = 0.5


class Watchdog:
    def __init__(self, board: Board, idle_seconds: float) -> None:
        self.next_look = 0.0
        self._board = board
        self._idle_seconds = idle_seconds + _IDLE_GRACE
        self._next_patrol = 0.0
        self._active_at = 0.0
        self._ticks = 0
        self._processes: dict[int, psutil.Process] = {}

    def wake(self) -> None:
        self._board.awake[0] = 1
        self._active_at = now = monotonic()
        self.next_look = min(self.next_look, now + TICK_SECONDS)

    def look(self, sessions: Collection[Session]) -> list[tuple[Session, Member, Reason]]:
        now, cpu, stamps = monotonic(), process_time(), self._board.stamps
        patrol = now >= self._next_patrol
        self._ticks += 1
        due = [
            (session, member)
            for session in sessions
            for member in (session.template, *session.workers.values())
            if not member.reason
            and (patrol or stamps[member.slot] > 0 or stamps[member.slot] != member.stamp)
        ]
        if any(stamps[each.slot] > 0 or stamps[each.slot] != each.stamp for _, each in due):
            self._active_at = now
        found = census({session.id for session in sessions}) if due else {}
        verdicts = [
            (session, member, reason)
            for session, member in due
            if (reason := self._judge(session, member, found[session.id], now, patrol))
        ]
        if patrol:
            self._processes.clear()  # pids are reused
            self._next_patrol = now + max(PATROL_SECONDS, (process_time() - cpu) / _PATROL_SHARE)

        # The flag is lowered a tick before sleeping, so that a call which saw it raised is seen.
        was_awake = self._board.awake[0]
        self._board.awake[0] = awake = now - self._active_at < _LINGER_SECONDS
        self.next_look = now + TICK_SECONDS if awake or was_awake else self._next_patrol
        return verdicts

    def _judge(
        self, session: Session, member: Member, groups: Groups, now: float, patrol: bool
    ) -> Reason | None:
        limits, stamp = session.limits, self._board.stamps[member.slot]
        if 0 < stamp < now - _DEADLINE_GRACE:
            return "timeout"
        if stamp < 0 and now + stamp > self._idle_seconds and not self._is_needed(session, member):
            return "idle"
        processes = list(self._processes_of(session, member, groups))
        if _exceed_memory(processes, limits.memory_mb * MEGABYTE):
            return "memory"

        if not self._board.loaded[member.slot]:
            cpu_limit: float | None = limits.load_seconds
        else:
            cpu_limit = limits.cpu_seconds if stamp > 0 else _IDLE_CPU_SECONDS
        fresh, member.stamp = stamp != member.stamp, stamp
        if cpu_limit is not None:
            total = _total(processes, lambda each: sum(each.cpu_times()[:4]))
            member.cpu_spent = 0 if fresh else member.cpu_spent + max(total - member.cpu_total, 0)
            member.cpu_total = total
            if member.cpu_spent > cpu_limit:
                return "cpu"
        if len(processes) > limits.processes or (
            (patrol or self._ticks % 5 == 0)
            and _total(processes, psutil.Process.num_threads) > limits.processes
        ):
            return "processes"
        return None

    def _is_needed(self, session: Session, member: Member) -> bool:
        """A template stays while it has a worker other than a spare."""
        stamps = self._board.stamps
        return member is session.template and any(
            stamps[worker.slot] for worker in session.workers.values()
        )

    def _processes_of(
        self, session: Session, member: Member, groups: Groups
    ) -> Iterator[psutil.Process]:
        if member is session.template:  # which answers for all that is not a worker's
            claimed = {worker.pid for worker in session.workers.values()} - {session.id}
            pids = [pid for group in groups.keys() - claimed for pid in groups[group]]
        else:
            pids = groups.get(member.pid or 0, [])
        for pid in pids:
            with suppress(psutil.Error):
                if pid not in self._processes:
                    self._processes[pid] = psutil.Process(pid)
                yield self._processes[pid]


def _exceed_memory(processes: list[psutil.Process], limit: float) -> bool:
    """Forks share pages, so for several the dearer PSS decides."""
    if _total(processes, lambda each: each.memory_info().rss) <= limit:
        return False
    return len(processes) == 1 or _total(processes, _share_of_memory) > limit


def _share_of_memory(process: psutil.Process) -> float:
    try:
        return process.memory_full_info().pss
    except psutil.AccessDenied:
        return process.memory_info().rss


def _total(processes: list[psutil.Process], measure: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += measure(process)
    return total
