"""Small control messages, one to a packet, with descriptors attached."""

import socket
from collections.abc import Sequence

import msgspec

from reach_sandbox.wire.frames import encode
from reach_sandbox.wire.messages import Message


def packet_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def send_packet(link: socket.socket, message: Message, descriptors: Sequence[int] = ()) -> None:
    rights = b"".join(each.to_bytes(4, "little") for each in descriptors)
    attached = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, rights)] if rights else []
    link.sendmsg([encode(message)], attached, socket.MSG_NOSIGNAL)


def receive_packet[T](
    link: socket.socket, decoder: msgspec.msgpack.Decoder[T], max_descriptors: int = 0
) -> tuple[T, list[int]]:
    """Raises EOFError once the other end has gone, and ValueError on a malformed packet."""
    try:
        data, descriptors, _, _ = socket.recv_fds(link, 512, max_descriptors)
    except ConnectionError:
        raise EOFError from None
    if not data:
        raise EOFError
    return decoder.decode(data), descriptors
