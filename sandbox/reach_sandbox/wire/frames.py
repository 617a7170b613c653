"""Length-prefixed frames, without I/O.

A channel holds at most one frame at a time, so bytes after a frame's end are a violation. A length
is checked before anything is kept for it.
"""

import struct
from collections.abc import Buffer

import msgspec

_HEADER = struct.Struct("<I")
_pack, _unpack = _HEADER.pack, _HEADER.unpack_from
encode = msgspec.msgpack.Encoder().encode


class BadFrame(Exception):
    pass


def frame(body: bytes) -> bytes:
    return _pack(len(body)) + body


class FrameReader[T]:
    def __init__(self, decoder: msgspec.msgpack.Decoder[T], max_bytes: int) -> None:
        self.partial = bytearray()
        self._decode = decoder.decode
        self._max_bytes = max_bytes

    def decode(self, body: Buffer) -> T:
        try:
            return self._decode(body)
        except (ValueError, RecursionError) as error:
            raise BadFrame("a malformed frame") from error

    def feed(self, chunk: bytes | bytearray | memoryview) -> T | None:
        """The message that this chunk completes, if it does."""
        if self.partial:
            self.partial += chunk
            chunk = self.partial
        received = len(chunk) - 4
        if received >= 0:
            (length,) = _unpack(chunk)
            if length > self._max_bytes:
                raise BadFrame(f"a frame of {length:,} bytes")
            if received > length:
                raise BadFrame("more than one reply")
            if received == length:
                body: Buffer = chunk[4:] if length < 4096 else memoryview(chunk)[4:]
                if self.partial:
                    self.partial = bytearray()
                return self.decode(body)
        if not self.partial:
            self.partial += chunk
        return None
