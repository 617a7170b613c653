"""The launcher's loop.

Every template and worker is held on a lease: a socket whose other end the application has. When
the application shuts it, the process is killed. When the process and all its descendants are dead,
for whatever reason, the launcher says so on the lease, once, and closes it.
"""

import gc
import os
import selectors
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic

import msgspec

from reach_sandbox.confinement import linux
from reach_sandbox.inside.channel import Channel
from reach_sandbox.inside.process import (
    keep_only,
    own_life,
    print_to,
    reap,
    ring_on_child_exit,
    stop_ringing,
)
from reach_sandbox.inside.template import Template
from reach_sandbox.launcher import kinship, scratch
from reach_sandbox.launcher.records import Member, Session
from reach_sandbox.launcher.watchdog import PATROL_SECONDS, TICK_SECONDS, Watchdog
from reach_sandbox.wire.board import Board
from reach_sandbox.wire.messages import (
    Ended,
    Exited,
    Fork,
    Forked,
    Reason,
    StartTemplate,
    StartWorker,
    Wake,
)
from reach_sandbox.wire.packets import packet_pair, receive_packet, send_packet

_REQUEST = msgspec.msgpack.Decoder(StartTemplate | StartWorker | Wake)
_REPORT = msgspec.msgpack.Decoder(Forked | Exited)
_CONFIRM_SECONDS = 2.0
STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class Launcher:
    def __init__(self, control: socket.socket, board: Board, root: str, idle: float) -> None:
        self._control = control
        self._board = board
        self._root = root
        self._watchdog = Watchdog(board, idle)
        self._sessions: dict[int, Session] = {}
        self._ending: dict[Member, Session] = {}
        self._open = True
        self._selector = selectors.DefaultSelector()
        self._selector.register(control, selectors.EVENT_READ, self._on_request)
        self._bell, _ = ring_on_child_exit()
        self._selector.register(self._bell, selectors.EVENT_READ, self._on_child_exit)

    def run(self, application: int) -> None:
        try:
            # A fork of the application can hold the control socket open after its death.
            while self._open and os.getppid() == application:
                self._turn()
        finally:
            self._ignore(self._control)
            for session in self._sessions.values():
                self._end(session, session.template, "abandoned")
            while self._sessions:
                self._turn()

    def _turn(self) -> None:
        longest = TICK_SECONDS if self._ending else PATROL_SECONDS
        timeout = min(self._watchdog.next_look - monotonic(), longest)
        for key, _ in self._selector.select(timeout):
            if self._selector.get_map().get(key.fd) is key:  # not dropped by an earlier event
                key.data()
        if monotonic() >= self._watchdog.next_look:
            for session, member, reason in self._watchdog.look(self._sessions.values()):
                self._end(session, member, reason)
        for member, session in list(self._ending.items()):
            if member in self._ending:
                self._confirm(session, member)

    def _on_request(self) -> None:
        try:
            request, descriptors = receive_packet(self._control, _REQUEST, 4)
        except EOFError:
            self._open = False
            return
        self._watchdog.wake()
        if isinstance(request, Wake):
            return
        lease = socket.socket(fileno=descriptors[0])
        ends = descriptors[1:]
        try:
            if isinstance(request, StartTemplate):
                self._start_template(request, lease, ends)
            else:
                self._start_worker(request, lease, ends)
        except OSError, KeyError:  # no more processes to be had, or no such template any more
            _report(lease, Ended("abandoned"))
        finally:
            for each in ends:
                os.close(each)

    def _start_template(
        self, request: StartTemplate, lease: socket.socket, ends: list[int]
    ) -> None:
        link, mailbox, output = ends
        template = Member(request.id, request.slot, lease, f"{self._root}/{request.id}")
        os.makedirs(template.scratch, 0o700)
        ours, theirs = packet_pair()
        with theirs:
            launcher = os.getpid()
            if not (pid := os.fork()):
                with own_life():
                    self._leave_behind(launcher, [theirs.fileno(), link, mailbox], output)
                    Template(theirs, template.scratch, request.limits).run(Channel(link, mailbox))
        ours.setblocking(False)
        self._board.sessions[request.slot] = pid
        self._sessions[request.id] = session = Session(template, pid, ours, request.limits)
        self._listen(ours, partial(self._on_report, session))
        self._listen(lease, partial(self._end, session, template, "exited"))

    def _leave_behind(self, launcher: int, kept: list[int], output: int) -> None:
        """In a new template: shed all that is the launcher's."""
        os.setsid()
        linux.die_with_parent(launcher)
        gc.freeze()  # the launcher's sockets must never be collected, and so closed, here
        self._board.close()
        stop_ringing()
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        print_to(output)
        keep_only(kept)

    def _start_worker(self, request: StartWorker, lease: socket.socket, ends: list[int]) -> None:
        session = self._sessions[request.template]
        send_packet(session.control, Fork(request.id), ends)
        folder = f"{session.template.scratch}/{request.id}"
        session.workers[request.id] = worker = Member(request.id, request.slot, lease, folder)
        self._listen(lease, partial(self._end, session, worker, "exited"))

    def _on_report(self, session: Session) -> None:
        """A template may be hostile: each worker gets one pid and one exit, or the session ends."""
        try:
            report, _ = receive_packet(session.control, _REPORT)
            worker = session.workers[report.id]
        except EOFError, ValueError, KeyError, OSError:
            self._end(session, session.template, "exited")
            return
        if isinstance(report, Forked) and worker.pid is None:
            worker.pid = report.pid
        elif isinstance(report, Exited) and worker.pid and worker.exit_code is None:
            worker.exit_code = report.exit_code
            self._end(session, worker, "exited")
        else:
            self._end(session, session.template, "exited")

    def _on_child_exit(self) -> None:
        templates = {session.id: session for session in self._sessions.values()}
        for pid, exit_code in reap(self._bell):
            if session := templates.get(pid):
                session.template.exit_code = exit_code
                self._end(session, session.template, "exited")

    def _end(self, session: Session, member: Member, reason: Reason) -> None:
        if member.reason:
            return
        member.reason = reason
        member.confirm_by = monotonic() + _CONFIRM_SECONDS
        self._ending[member] = session
        self._ignore(member.lease)
        if member is session.template:
            self._ignore(session.control)
            if member.exit_code is None:  # still our child, and perhaps not yet in its session
                os.kill(session.id, signal.SIGKILL)

    def _confirm(self, session: Session, member: Member) -> None:
        """Kill what is left of a member, and report it once nothing is."""
        overdue = monotonic() > member.confirm_by
        if member is session.template:
            survivors = kinship.kill_session(session.id)
            if overdue or not (survivors or member.exit_code is None):
                for worker in session.workers.values():
                    worker.reason = worker.reason or "abandoned"
                    self._release(worker)
                self._release(member)
                session.control.close()
                del self._sessions[member.id]
            return
        survivors = member.pid is None or kinship.kill_group(session.id, member.pid)
        if not survivors and member.exit_code is not None:
            self._release(member)
            del session.workers[member.id]
        elif overdue:
            self._end(session, session.template, "abandoned")

    def _release(self, member: Member) -> None:
        self._ending.pop(member, None)
        self._ignore(member.lease)
        _report(member.lease, Ended(member.reason or "exited", member.exit_code))
        if self._open:
            scratch.remove_soon(member.scratch)

    def _listen(self, link: socket.socket, on_readable: Callable[[], None]) -> None:
        self._selector.register(link, selectors.EVENT_READ, on_readable)

    def _ignore(self, link: socket.socket) -> None:
        with suppress(KeyError):
            self._selector.unregister(link)


def _report(lease: socket.socket, ended: Ended) -> None:
    with lease, suppress(OSError):
        send_packet(lease, ended)
