"""The application's end of a private channel to one template or worker.

Whatever arrives is hostile. Every wait has a deadline, and what the process prints is drained
meanwhile. A small exchange keeps the GIL throughout, since each release can lose 5 ms to a busy
thread; none of the calls made that way can block.
"""

import ctypes
import errno
import select
import socket
from functools import partial
from io import FileIO
from time import monotonic

import msgspec

from reach_sandbox.pool.output import Output
from reach_sandbox.waiting.steps import Steps, Wait
from reach_sandbox.wire.frames import BadFrame, FrameReader, frame
from reach_sandbox.wire.mailbox import Mailbox
from reach_sandbox.wire.messages import Failed, Ready, Returned
from reach_sandbox.wire.spin import Spinner

type Reply = Ready | Returned | Failed

_DECODER = msgspec.msgpack.Decoder(Ready | Returned | Failed)
_FLAGS = int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
_SMALL = 16_384
_LARGE = 1 << 20
_PIPE = 65_536
_MAIL_SECONDS = 100e-6
_libc = ctypes.PyDLL(None)
_send, _poll, _give_way = _libc.send, _libc.poll, _libc.sched_yield
_receive = ctypes.PyDLL(None, use_errno=True).recv
_CHANNEL_EVENTS, _OUTPUT_EVENTS, _LEASE_EVENTS = 3, 7, 11  # the revents of three struct pollfd


class Late(Exception):
    pass


class Gone(Exception):
    def __init__(self, unread: bool = False) -> None:
        self.unread = unread  # it died before it had taken the request


class Channel:
    def __init__(
        self, link: socket.socket, mailbox: int, pipe: FileIO, lease: int, max_bytes: int
    ) -> None:
        self.output = Output()
        self._link = link
        self._unsent: memoryview | None = None
        self._pipe = pipe
        self._descriptor = link.fileno()
        self._watched: tuple[int, ...] = (link.fileno(), pipe.fileno(), lease)
        self._reader: FrameReader[Reply] = FrameReader(_DECODER, max_bytes)
        self._buffer = ctypes.create_string_buffer(_SMALL)
        self._received = memoryview(self._buffer).cast("B")
        self._polled = (ctypes.c_int * 6)(*(n for fd in self._watched for n in (fd, select.POLLIN)))
        self._events = memoryview(self._polled).cast("B").cast("h")
        self._poll = partial(_poll, self._polled, 3, 0)
        self._poll_output = partial(_poll, ctypes.byref(self._polled, 8), 1, 0)
        self._mailbox = Mailbox(mailbox, is_application=True)
        self._spinner = Spinner(self._mailbox.inbox, self._poll, _give_way)

    def exchange_at_once(self, number: int, request: bytes) -> Reply | None:
        """Post a request, if any, and spin for the reply. If this gives None, go on to `finish`."""
        mailbox, spinner = self._mailbox, self._spinner
        if request and not mailbox.post(request, not spinner.skips):
            data = frame(request)
            if (sent := _send(self._descriptor, data, len(data), _FLAGS)) < len(data):
                self._unsent = memoryview(data)[max(sent, 0) :]
                return None
        return self._look(number) if spinner.spin() else None

    def finish(self, number: int, deadline: float) -> Steps[Reply]:
        """Raises Late, Gone or BadFrame."""
        if self._unsent:
            rest, self._unsent = self._unsent, None
            yield from self._send_rest(rest, deadline)
        while True:  # a look comes before the clock, in case the caller itself was held up
            yield self._wait(deadline)
            if (reply := self._look(number)) is not None:
                return reply
            if monotonic() >= deadline:
                raise Late

    def drain(self) -> None:
        chunk = self._pipe.read(_PIPE)
        if chunk:
            self.output.add(chunk)
        elif chunk is not None:  # closed, and so ready for ever
            self._polled[2] = -1
            self._watched = (self._watched[0], self._watched[-1])

    def close(self) -> None:
        self._descriptor = -1
        self._link.close()
        self._pipe.close()
        self._mailbox.close()

    def _look(self, number: int) -> Reply | None:
        mail, events = self._mailbox.take(), self._events
        if (self._poll_output() if mail else self._poll()) > 0 and events[_OUTPUT_EVENTS]:
            self.drain()
        if not mail and events[_CHANNEL_EVENTS]:
            mail = self._mailbox.take()  # posted, perhaps, just before it died
        if mail:
            reply: Reply | None = self._reader.decode(mail)
        elif events[_CHANNEL_EVENTS]:
            reply = self._reader.feed(self._read())
        elif events[_LEASE_EVENTS]:
            raise Gone(unread=self._mailbox.is_uncollected())
        else:
            return None
        if reply is not None and reply.number != number:
            raise BadFrame("a reply to another call")
        return reply

    def _wait(self, deadline: float) -> Wait:
        if self._mailbox.stop_listening():
            deadline = min(deadline, monotonic() + _MAIL_SECONDS)
        return Wait(deadline, self._watched)

    def _read(self) -> bytes | memoryview:
        if self._reader.partial:
            try:
                chunk: bytes | memoryview = self._link.recv(_LARGE, socket.MSG_DONTWAIT)
            except OSError:
                raise Gone from None
        elif (size := _receive(self._descriptor, self._buffer, _SMALL, _FLAGS)) < 0:
            raise Gone(unread=ctypes.get_errno() == errno.ECONNRESET)
        else:
            chunk = self._received[:size]
        if not chunk:
            raise Gone(unread=self._mailbox.is_uncollected())
        return chunk

    def _send_rest(self, rest: memoryview, deadline: float) -> Steps[None]:
        while True:
            try:
                rest = rest[self._link.send(rest, _FLAGS) :]
            except BlockingIOError:
                pass
            except OSError:
                raise Gone(unread=True) from None
            if not rest:
                return
            if monotonic() >= deadline:
                raise Late
            yield Wait(deadline, self._watched[1:], (self._descriptor,))
            self._poll()
            if self._events[_LEASE_EVENTS]:
                raise Gone(unread=True)
            if self._events[_OUTPUT_EVENTS]:
                self.drain()
