"""The application's hold on one template or worker."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from io import FileIO
from time import monotonic

import msgspec

from reach_sandbox.fault import Fault
from reach_sandbox.pool.channel import Channel, Gone, Late, Reply
from reach_sandbox.pool.link import LauncherLink
from reach_sandbox.waiting.blocking import ready
from reach_sandbox.waiting.steps import Steps, Wait
from reach_sandbox.wire.frames import BadFrame
from reach_sandbox.wire.mailbox import new_mailbox
from reach_sandbox.wire.messages import MEGABYTE, Ended, Limits, StartTemplate, StartWorker, Wake
from reach_sandbox.wire.packets import packet_pair, receive_packet

_ENDED = msgspec.msgpack.Decoder(Ended)
_CONFIRM_SECONDS = 8.0  # longer than the launcher ever takes


class Child:
    def __init__(
        self,
        launcher: LauncherLink,
        start: StartTemplate | StartWorker,
        limits: Limits,
        template: Child | None,
    ) -> None:
        self.id = start.id
        self.slot = start.slot
        self.launcher = launcher
        self.template = template
        self.is_retiring = False  # a template that goes with its last worker
        self.resting_in: list[Child] = []  # whoever removes a worker from here owns it
        self.stamps = launcher.board.stamps
        self._awake = launcher.board.awake
        self._limits = limits
        self._owner = os.getpid()
        self._ended: Ended | None = None
        self.stamps[self.slot] = 0
        launcher.board.loaded[self.slot] = False
        with ExitStack() as ours, ExitStack() as theirs:
            self._lease, far_lease = packet_pair()
            ours.enter_context(self._lease)
            theirs.enter_context(far_lease)
            link, far_link = socket.socketpair()
            ours.enter_context(link).setblocking(False)
            theirs.enter_context(far_link)
            reader, writer = os.pipe()
            pipe = ours.enter_context(FileIO(reader))
            theirs.callback(os.close, writer)
            os.set_blocking(reader, False)
            mailbox = new_mailbox()
            theirs.callback(os.close, mailbox)
            max_bytes = int((limits.result_mb + 1) * MEGABYTE)
            self.channel = Channel(link, mailbox, pipe, self._lease.fileno(), max_bytes)
            launcher.send(start, [far_lease.fileno(), far_link.fileno(), mailbox, writer])
            ours.pop_all()

    def __del__(self) -> None:
        if hasattr(self, "channel"):  # dropped by its owner, as Ctrl-C can cause
            self.close()

    def ask(self, number: int, request: bytes, seconds: float, printed: list[str]) -> Steps[Reply]:
        """One exchange. If it fails or is interrupted, the process is dead when this ends."""
        try:
            self.stamps[self.slot] = deadline = monotonic() + seconds
            if not self._awake[0]:
                self.launcher.send(Wake())
            reply = self.channel.exchange_at_once(number, request)
            return (
                reply if reply is not None else (yield from self.channel.finish(number, deadline))
            )
        except (Late, Gone, BadFrame) as trouble:
            ended = yield from self.stop()
            raise _fault(trouble, ended, seconds, self._limits) from None
        except GeneratorExit:
            raise
        except BaseException:
            yield from self.stop()
            raise
        finally:
            if self.channel.output.kept:
                printed.append(self.channel.output.take())

    def has_ended(self) -> bool:
        return self._lease.fileno() < 0 or bool(ready([self._lease.fileno()]))

    def stop(self) -> Steps[Ended]:
        """Kill it, and wait for word that it and its descendants are dead."""
        if self._ended:
            return self._ended
        self._shut_lease()
        deadline = monotonic() + _CONFIRM_SECONDS
        while not self.has_ended() and monotonic() < deadline:
            yield Wait(deadline, (self._lease.fileno(),))
        try:
            self._lease.setblocking(False)
            self._ended = receive_packet(self._lease, _ENDED)[0]
        except EOFError, OSError:
            self.launcher.end(patience=0)
            self._ended = Ended("abandoned")
        if self.template and self._ended.reason == "abandoned":
            self.template.is_retiring = True  # it is dying too, though its lease may not say so yet
        with suppress(ValueError):  # closed by a fork of the application
            self.channel.drain()
        return self._ended

    def close(self) -> None:
        """Kill it without waiting; or, in a fork of the application, only let go."""
        self._shut_lease()
        self._lease.close()
        self.channel.close()

    def _shut_lease(self) -> None:
        if os.getpid() == self._owner:
            with suppress(OSError):
                self._lease.shutdown(socket.SHUT_WR)


def _fault(trouble: Exception, ended: Ended, seconds: float, limits: Limits) -> Fault:
    if isinstance(trouble, Gone) and trouble.unread:
        return Fault("worker_crashed", "The worker died before it took the call.", may_pass=True)
    kind, may_pass = "worker_crashed", True
    if ended.reason in ("memory", "cpu", "processes"):
        kind, message, may_pass = "resource_limit", limits.exceeded(ended.reason), False
    elif isinstance(trouble, Late) or ended.reason == "timeout":
        kind, message = "timeout", f"No answer within {seconds * 1000:.10g} ms."
    elif isinstance(trouble, BadFrame):
        message, may_pass = f"The worker sent {trouble}, and was stopped.", False
    elif ended.exit_code is None:
        message = "The worker was lost: the runtime closed, or the process that owned it died."
    elif ended.exit_code >= 0:
        message = f"The worker exited with code {ended.exit_code}."
    else:
        names = {each.value: each.name for each in signal.Signals}
        message = f"The worker was killed by {names.get(-ended.exit_code, 'a signal')}."
    return Fault(kind, message, may_pass=may_pass, started=True, cut_off=True)
