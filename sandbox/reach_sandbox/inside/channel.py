"""A template's or worker's end of its channel to the application."""

import os
import select
import socket
import sys
from functools import partial

import msgspec

from reach_sandbox.wire.frames import FrameReader, frame
from reach_sandbox.wire.messages import Call, Confine, Describe, Load, Message
from reach_sandbox.wire.spin import Spinner

type Request = Call | Describe | Confine | Load

_DECODER = msgspec.msgpack.Decoder(Call | Describe | Confine | Load)


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
        self._socket.setblocking(True)  # whatever default timeout a handler's module has set
        self._socket.set_inheritable(False)
        self._reader: FrameReader[Request] = FrameReader(_DECODER, 2**32)
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        self._spin = Spinner(partial(poller.poll, 0), os.sched_yield).spin
        self._streams = sys.stdout, sys.stderr

    def receive(self) -> Request:
        """Ends the process once the application has closed its end."""
        self._spin()
        size = 16_384
        while chunk := self._socket.recv(size):
            if (request := self._reader.feed(chunk)) is not None:
                return request
            size = 1 << 20
        os._exit(0)

    def send(self, message: Message) -> None:
        for stream in self._streams:
            try:  # noqa: SIM105 (suppress() costs a microsecond)
                stream.flush()
            except OSError, ValueError:  # the handler closed it
                pass
        self._socket.sendall(frame(message))

    def close(self) -> None:
        self._socket.close()
