"""A template's or worker's end of its channel to the application."""

import os
import select
import socket
import sys
from functools import partial

import msgspec

from reach_sandbox.wire.frames import FrameReader, encode, frame
from reach_sandbox.wire.mailbox import Mailbox
from reach_sandbox.wire.messages import Call, Confine, Describe, Load, Message
from reach_sandbox.wire.spin import Spinner

type Request = Call | Describe | Confine | Load

_DECODER = msgspec.msgpack.Decoder(Call | Describe | Confine | Load)


class Channel:
    def __init__(self, link: int, mailbox: int) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, link)
        self._socket.setblocking(True)  # whatever default timeout a handler's module has set
        self._socket.set_inheritable(False)
        self._mailbox = Mailbox(mailbox, is_application=False)
        os.close(mailbox)
        self._reader: FrameReader[Request] = FrameReader(_DECODER, 2**32)
        self._poller = select.poll()
        self._poller.register(link, select.POLLIN)
        self._spinner = Spinner(self._mailbox.inbox, partial(self._poller.poll, 0), os.sched_yield)
        self._streams = sys.stdout, sys.stderr

    def receive(self) -> Request:
        """Ends the process once the application has closed its end."""
        self._spinner.spin()
        while not (mail := self._mailbox.take()):
            if not self._mailbox.stop_listening() or self._poller.poll(0.1):
                return self._read_frame()
        return self._reader.decode(mail)

    def send(self, message: Message) -> None:
        for stream in self._streams:
            try:  # noqa: SIM105 (suppress() costs a microsecond)
                stream.flush()
            except OSError, ValueError:  # the handler closed it
                pass
        body = encode(message)
        if not self._mailbox.post(body, not self._spinner.skips):
            self._socket.sendall(frame(body))

    def close(self) -> None:
        self._socket.close()
        self._mailbox.close()

    def _read_frame(self) -> Request:
        size = 16_384
        while chunk := self._socket.recv(size):
            if (request := self._reader.feed(chunk)) is not None:
                return request
            size = 1 << 20
        os._exit(0)
