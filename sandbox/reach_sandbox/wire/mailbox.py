"""Shared memory that carries a small message to a peer who is spinning, with no system call.

Anything else goes by the socket. Each direction has a box, and each box two words:

- `listening` is the receiver's: it is spinning, or is about to.
- `state` is the sender's: POSTING, then the size of the mail. The receiver clears it.

The sender sets POSTING and then reads `listening`; the receiver lowers `listening` and then reads
`state`. With a fence between each write and read, one of them sees the other, so no mail is left
for a sleeper. The memory is sealed against resizing, and mail is copied out before it is decoded.
"""

import fcntl
import mmap
import os
import threading

from reach_sandbox.confinement.linux import memory_file
from reach_sandbox.wire.frames import BadFrame

_BOX = 16_384
_WORDS = 64  # bytes: one cache line
_STATE, _LISTENING = 0, 1
_POSTING = -1
_ADD_SEALS, _NO_RESIZING = 1033, 0b111
# Python has no fence, but on x86-64 taking a lock is one, and writes are seen in their order.
_IS_SOUND = os.uname().machine == "x86_64"


def new_mailbox() -> int:
    descriptor = memory_file()
    os.ftruncate(descriptor, 2 * _BOX)
    fcntl.fcntl(descriptor, _ADD_SEALS, _NO_RESIZING)
    return descriptor


class Mailbox:
    def __init__(self, descriptor: int, is_application: bool) -> None:
        self._memory = mmap.mmap(descriptor, 2 * _BOX, trackfd=False)
        outgoing, incoming = (0, _BOX) if is_application else (_BOX, 0)
        with memoryview(self._memory) as whole:
            self.inbox = whole[incoming : incoming + _WORDS].cast("q")
            self._outbox = whole[outgoing : outgoing + _WORDS].cast("q")
        self._write_at = outgoing + _WORDS
        self._read_at = incoming + _WORDS
        self._fence = threading.RLock()

    def post(self, body: bytes, will_spin: bool) -> bool:
        """Whether it went this way. `will_spin` invites the answer to come this way too."""
        outbox, size = self._outbox, len(body)
        self.inbox[_LISTENING] = will_spin and _IS_SOUND
        if size > _BOX - _WORDS:
            return False
        outbox[_STATE] = _POSTING
        with self._fence:
            if not outbox[_LISTENING]:
                outbox[_STATE] = 0
                return False
        self._memory[self._write_at : self._write_at + size] = body
        outbox[_STATE] = size
        return True

    def take(self) -> bytes | None:
        if (size := self.inbox[_STATE]) <= 0:
            return None
        if size > _BOX - _WORDS:
            raise BadFrame(f"a frame of {size:,} bytes")
        self.inbox[_STATE] = 0
        return self._memory[self._read_at : self._read_at + size]

    def stop_listening(self) -> bool:
        """Call before sleeping. If true, mail is here or on its way, so do not sleep long."""
        self.inbox[_LISTENING] = False
        with self._fence:
            return self.inbox[_STATE] != 0

    def is_uncollected(self) -> bool:
        return self._outbox[_STATE] > 0

    def close(self) -> None:
        self.inbox.release()
        self._outbox.release()
        self._memory.close()
